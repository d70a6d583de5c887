#include "Wav.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <stdexcept>

// After a header of 12 bytes, a WAV file is a list of chunks: a name of 4 letters, a size, and that many bytes, padded
// to an even count. All numbers are little-endian.
namespace tenon::cli {
namespace {

constexpr uint64_t kIntegerCoding = 1;
constexpr uint64_t kFloatCoding = 3;
constexpr uint64_t kCodingInExtension = 0xFFFE;

[[noreturn]] void RefuseWav(std::string_view fault) {
    throw std::runtime_error(fmt::format("the WAV file is damaged or cut short: {}", fault));
}

uint64_t WavNumber(std::string_view bytes, size_t offset, size_t size) {
    if (bytes.size() < offset + size) {
        RefuseWav("a header ends early");
    }
    uint64_t number = 0;
    for (size_t index = 0; index < size; ++index) {
        number |= uint64_t{static_cast<uint8_t>(bytes[offset + index])} << (8 * index);
    }
    return number;
}

struct WavFormat {
    explicit WavFormat(std::string_view chunk)
        : coding(WavNumber(chunk, 0, 2)),
          channels(WavNumber(chunk, 2, 2)),
          rate(WavNumber(chunk, 4, 4)),
          sampleBytes((WavNumber(chunk, 14, 2) + 7) / 8) {
        if (coding == kCodingInExtension) {
            coding = WavNumber(chunk, 24, 2);
        }
        const bool isInteger = coding == kIntegerCoding && sampleBytes >= 1 && sampleBytes <= 4;
        const bool isFloat = coding == kFloatCoding && (sampleBytes == 4 || sampleBytes == 8);
        if (!isInteger && !isFloat) {
            throw std::runtime_error(
                "the WAV file's samples are compressed, or of a size that Tenon doesn't read; save "
                "it as PCM of 8 to 32 bits, or as floats");
        }
        if (channels == 0 || rate == 0 || WavNumber(chunk, 12, 2) != channels * sampleBytes) {
            RefuseWav("its channels, rate and sample size don't fit together");
        }
    }

    float SampleAt(std::string_view data, size_t index) const {
        const uint64_t bits = WavNumber(data, index * sampleBytes, sampleBytes);
        if (coding == kFloatCoding) {
            return sampleBytes == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                                    : static_cast<float>(std::bit_cast<double>(bits));
        }
        if (sampleBytes == 1) { // the only unsigned size
            return (static_cast<float>(bits) - 128) / 128;
        }
        return static_cast<float>(static_cast<int32_t>(bits << (32 - 8 * sampleBytes))) / 0x1p31F;
    }

    uint64_t coding;
    size_t channels;
    size_t rate;
    size_t sampleBytes;
};

/// `rest` is all that follows the header of the chunk of samples.
Sound ReadSamples(const WavFormat& format, std::string_view rest, size_t statedSize) {
    // A program that writes to a pipe can't go back to fill in the size, and leaves 0 or a number near the largest.
    constexpr size_t kLeastPlaceholder = 0x7FFF0000;
    const bool isStreamed = statedSize == 0 || statedSize >= kLeastPlaceholder;
    if (statedSize > rest.size() && !isStreamed) {
        RefuseWav(fmt::format("it has {} of {} bytes of samples", rest.size(), statedSize));
    }
    const std::string_view data = statedSize == 0 ? rest : rest.substr(0, statedSize);
    Sound sound{.rate = format.rate, .channels = format.channels};
    sound.samples.resize(data.size() / (format.channels * format.sampleBytes) * format.channels);
    for (size_t index = 0; index < sound.samples.size(); ++index) {
        sound.samples[index] = format.SampleAt(data, index);
    }
    return sound;
}

} // namespace

bool IsWav(std::string_view bytes) {
    return bytes.starts_with("RIFF") && bytes.size() >= 12 && bytes.substr(8).starts_with("WAVE");
}

Sound DecodeWav(std::string_view bytes) {
    constexpr size_t kChunkHeader = 8;
    std::optional<WavFormat> format;
    for (size_t start = 12; start < bytes.size();) {
        const std::string_view name = bytes.substr(start, 4);
        const size_t size = WavNumber(bytes, start + 4, 4);
        const std::string_view rest = bytes.substr(start + kChunkHeader);
        if (name == "fmt ") {
            format.emplace(rest.substr(0, size));
        } else if (name == "data" && format) {
            return ReadSamples(*format, rest, size);
        }
        start += kChunkHeader + size + size % 2;
    }
    RefuseWav("it has no format with samples after it");
}

} // namespace tenon::cli
