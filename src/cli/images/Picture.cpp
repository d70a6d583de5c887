#include "Picture.hpp"

#include <fmt/core.h>
#include <stb/stb_image_resize.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace tenon::cli {
namespace {

using Rgba = std::array<uint32_t, 4>;

constexpr uint32_t kWhite = UINT16_MAX;

/// stb counts bytes in an int, and a pixel takes up to 8.
constexpr size_t kMostPixels = 250'000'000;

Rgba PixelAt(const Picture& picture, size_t pixel) {
    const auto sample = [&](size_t channel) -> uint32_t {
        const size_t index = pixel * picture.channels + channel;
        return picture.sampleBytes == 2 ? picture.WideSamples()[index] : picture.samples.Data()[index] * kWidening;
    };
    const uint32_t alpha = picture.channels % 2 == 0 ? sample(picture.channels - 1) : kWhite;
    return picture.channels < 3 ? Rgba{sample(0), sample(0), sample(0), alpha}
                                : Rgba{sample(0), sample(1), sample(2), alpha};
}

Rgba OnWhite(Rgba pixel) {
    for (size_t channel = 0; channel < 3; ++channel) {
        pixel[channel] = kWhite - ((kWhite - pixel[channel]) * pixel[3] + kWhite / 2) / kWhite;
    }
    return pixel;
}

/// By ITU-R BT.601, in thousandths.
uint32_t Luma(const Rgba& pixel) { return (299 * pixel[0] + 587 * pixel[1] + 114 * pixel[2] + 500) / 1000; }

} // namespace

Picture::Picture(size_t itsHeight, size_t itsWidth, size_t itsChannels, size_t itsSampleBytes)
    : height(itsHeight), width(itsWidth), channels(itsChannels), sampleBytes(itsSampleBytes) {
    try {
        samples = CountedBytes(ElementCount({height, width, channels, sampleBytes}));
    } catch (const MemoryLimitException& error) {
        throw MemoryLimitException(fmt::format("it has {} by {} pixels, and {}", width, height, error.what()));
    }
    if (ElementCount({height, width}) > kMostPixels) {
        throw std::runtime_error(
            fmt::format("the image has {} by {} pixels, and the limit is {} in all", width, height, kMostPixels));
    }
}

Picture Upright(const Picture& stored, size_t channels) {
    const Orientation turn = stored.orientation;
    Picture upright(turn.swapsAxes ? stored.width : stored.height, turn.swapsAxes ? stored.height : stored.width,
                    channels, 2);
    for (size_t row = 0; row < stored.height; ++row) {
        for (size_t column = 0; column < stored.width; ++column) {
            Rgba pixel = PixelAt(stored, row * stored.width + column);
            if (channels < 4 && pixel[3] != kWhite) {
                pixel = OnWhite(pixel);
            }
            if (channels == 1) {
                pixel[0] = Luma(pixel);
            }
            const size_t y = turn.reversesRows ? stored.height - 1 - row : row;
            const size_t x = turn.reversesColumns ? stored.width - 1 - column : column;
            const size_t place = turn.swapsAxes ? x * stored.height + y : y * stored.width + x;
            std::copy_n(pixel.begin(), channels, upright.WideSamples() + place * channels);
        }
    }
    return upright;
}

Picture Resized(Picture picture, size_t height, size_t width) {
    if (picture.height == height && picture.width == width) {
        return picture;
    }
    Picture resized(height, width, picture.channels, 2);
    CountedBytes scratch;
    const auto asInt = [](size_t size) { return static_cast<int>(size); };
    const int alphaChannel = picture.channels == 4 ? 3 : STBIR_ALPHA_CHANNEL_NONE;
    if (stbir_resize_uint16_generic(picture.WideSamples(), asInt(picture.width), asInt(picture.height), 0,
                                    resized.WideSamples(), asInt(width), asInt(height), 0, asInt(picture.channels),
                                    alphaChannel, 0, STBIR_EDGE_CLAMP, STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR,
                                    &scratch) == 0) {
        throw std::bad_alloc();
    }
    return resized;
}

} // namespace tenon::cli
