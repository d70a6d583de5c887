#pragma once

#include "Exif.hpp"

#include <tenon/Array.hpp>

#include <memory>

namespace tenon::cli {

/// Memory that counts against the limit, and that costs nothing until it is written. So a small file that claims to be
/// a huge image is cheap to refuse.
class CountedBytes {
public:
    CountedBytes() = default;
    explicit CountedBytes(size_t size) : bytes_(static_cast<uint8_t*>(AllocateCounted(size)), Free{size}) {}

    uint8_t* Data() const { return bytes_.get(); }

private:
    struct Free {
        void operator()(uint8_t* bytes) const { FreeCounted(bytes, size); }
        size_t size;
    };
    std::unique_ptr<uint8_t, Free> bytes_;
};

/// Pixels in rows without gaps.
struct Picture {
    /// Leaves the samples unset. Throws MemoryLimitException, or std::runtime_error past the limit on pixels.
    Picture(size_t itsHeight, size_t itsWidth, size_t itsChannels, size_t itsSampleBytes);

    uint8_t* Row(size_t row) const { return samples.Data() + row * width * channels * sampleBytes; }

    /// The samples of a picture that has 2 bytes for each.
    uint16_t* WideSamples() const { return reinterpret_cast<uint16_t*>(samples.Data()); }

    size_t height;
    size_t width;
    size_t channels;    ///< gray, gray and alpha, RGB or RGBA
    size_t sampleBytes; ///< 1, or 2 in the machine's byte order
    Orientation orientation;
    CountedBytes samples;
};

/// What an 8-bit sample is multiplied by to become a 16-bit one.
constexpr unsigned int kWidening = UINT16_MAX / UINT8_MAX;

/// The picture upright, with 16-bit samples in 1, 3 or 4 channels. With no channel for alpha, it is laid on white.
Picture Upright(const Picture& stored, size_t channels);

/// Stretches a picture of 16-bit samples with a triangle filter, as Pillow's BILINEAR does.
Picture Resized(Picture picture, size_t height, size_t width);

} // namespace tenon::cli
