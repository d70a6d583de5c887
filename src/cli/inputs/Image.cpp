#include "Image.hpp"

#include "Exif.hpp"
#include "Inputs.hpp"

#include <tenon/Elements.hpp>

#include <fmt/core.h>
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>

#include <climits>
#include <cmath>
#include <cstring>
#include <optional>

namespace tenon::cli {
namespace {

struct Layout {
    size_t height;
    size_t width;
    size_t channels;
    bool isChannelsFirst = false;
};

struct Picture {
    size_t height;
    size_t width;
    std::vector<uint8_t> pixels;
};

/// The image that an input's shape stands for.
std::optional<Layout> LayoutOf(Dims dims) {
    const auto isChannels = [](size_t size) { return size == 1 || size == 3 || size == 4; };
    if (dims.size() == 4 && dims[0] == 1) {
        dims.erase(dims.begin());
    }
    if (ElementCount(dims) == 0 || ElementCount(dims) > INT_MAX) {
        return std::nullopt;
    }
    if (dims.size() == 3 && isChannels(dims[2])) {
        return Layout{dims[0], dims[1], dims[2]};
    }
    if (dims.size() == 3 && isChannels(dims[0])) {
        return Layout{dims[1], dims[2], dims[0], true};
    }
    if (dims.size() == 2 && dims[0] > 1) {
        return Layout{dims[0], dims[1], 1};
    }
    return std::nullopt;
}

/// stb reads on past the end of a BMP, as if the rest were black.
bool IsCutShort(std::string_view bytes) {
    uint32_t declaredSize = 0;
    if (bytes.starts_with("BM") && bytes.size() >= 6) {
        std::memcpy(&declaredSize, &bytes[2], sizeof(declaredSize));
    }
    return declaredSize > bytes.size();
}

Picture Decode(std::string_view bytes, size_t channels, const Destination& destination) {
    if (bytes.size() > INT_MAX || IsCutShort(bytes)) {
        destination.Fail("the image is truncated, or larger than 2 GiB");
    }
    int width = 0;
    int height = 0;
    const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
        stbi_load_from_memory(reinterpret_cast<const stbi_uc*>(bytes.data()), static_cast<int>(bytes.size()), &width,
                              &height, nullptr, static_cast<int>(channels)),
        stbi_image_free);
    if (!pixels || width <= 0 || height <= 0) {
        destination.Fail(fmt::format("the image is damaged, truncated or of a kind that can't be read: {}",
                                     pixels ? "it is empty" : Printable(stbi_failure_reason())));
    }

    const Orientation turn = OrientationOf(bytes);
    const auto columns = static_cast<size_t>(width);
    const auto rows = static_cast<size_t>(height);
    Picture picture{turn.swapsAxes ? columns : rows, turn.swapsAxes ? rows : columns,
                    std::vector<uint8_t>(rows * columns * channels)};
    for (size_t row = 0; row < rows; ++row) {
        for (size_t column = 0; column < columns; ++column) {
            const size_t y = turn.reversesRows ? rows - 1 - row : row;
            const size_t x = turn.reversesColumns ? columns - 1 - column : column;
            std::memcpy(&picture.pixels[(turn.swapsAxes ? x * rows + y : y * columns + x) * channels],
                        pixels.get() + (row * columns + column) * channels, channels);
        }
    }
    return picture;
}

std::vector<uint8_t> Resize(Picture picture, const Layout& layout) {
    if (picture.height == layout.height && picture.width == layout.width) {
        return std::move(picture.pixels);
    }
    std::vector<uint8_t> resized(layout.height * layout.width * layout.channels);
    const auto asInt = [](size_t size) { return static_cast<int>(size); };
    if (stbir_resize_uint8_generic(picture.pixels.data(), asInt(picture.width), asInt(picture.height), 0,
                                   resized.data(), asInt(layout.width), asInt(layout.height), 0, asInt(layout.channels),
                                   STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP, STBIR_FILTER_TRIANGLE,
                                   STBIR_COLORSPACE_LINEAR, nullptr) == 0) {
        throw std::bad_alloc();
    }
    return resized;
}

float ForChannel(const std::vector<float>& values, size_t channel, float fallback) {
    return values.empty() ? fallback : values[channel % values.size()];
}

} // namespace

bool IsImage(std::string_view bytes) {
    return bytes.starts_with("\x89PNG") || bytes.starts_with("\xFF\xD8\xFF") || bytes.starts_with("BM");
}

Dims ShapeForImage(std::string_view bytes, const Destination& destination) {
    const Dims& free = destination.port.freeAxes;
    Dims dims = DimsOf(destination.port.info);
    // A free size stands as 1, which could be taken for channels.
    Dims marked = dims;
    for (const size_t axis : free) {
        marked[axis] = axis == 0 && dims.size() == 4 ? 1 : 2;
    }
    const std::optional<Layout> layout = LayoutOf(marked);
    if (!layout || marked == dims) {
        return dims;
    }
    const Picture picture = Decode(bytes, 1, destination);
    const size_t height = dims.size() - (layout->isChannelsFirst || dims.size() == 2 ? 2 : 3);
    for (const size_t axis : free) {
        if (axis == height || axis == height + 1) {
            dims[axis] = axis == height ? picture.height : picture.width;
        }
    }
    return dims;
}

Array ReadImage(std::string_view bytes, const Destination& destination, const std::vector<float>& mean,
                const std::vector<float>& scale) {
    const TensorInfo& info = destination.port.info;
    const std::optional<Layout> layout = LayoutOf(DimsOf(info));
    if (!layout) {
        destination.Mismatch(
            "an image, which needs an input of the shape [1,H,W,C] or [1,C,H,W] with 1, 3 or 4 channels");
    }
    for (const size_t count : {mean.size(), scale.size()}) {
        if (count > 1 && count != layout->channels) {
            throw WrongCall(
                fmt::format("--mean and --scale take 1 number or {}, one for each channel, but one of them has {}",
                            layout->channels, count));
        }
    }
    const std::vector<uint8_t> pixels = Resize(Decode(bytes, layout->channels, destination), *layout);

    const ElementType type(info);
    const bool spansType = mean.empty() && scale.empty() && type.Size() == 1;
    const float defaultScale = mean.empty() && !IsIntegerType(type.type) ? 1.0F / UINT8_MAX : 1;
    Array array(info);
    for (size_t index = 0; index < pixels.size(); ++index) {
        const size_t channel = index % layout->channels;
        const size_t target =
            layout->isChannelsFirst ? channel * layout->height * layout->width + index / layout->channels : index;
        const float value = (static_cast<float>(pixels[index]) - ForChannel(mean, channel, 0)) *
                            ForChannel(scale, channel, defaultScale);
        if (spansType) {
            type.StoreInteger(array.Data(), target, RangeOf(type.type).lowest + pixels[index]);
        } else {
            type.StoreReal(array.Data(), target, IsIntegerType(type.type) ? std::nearbyint(value) : value);
        }
    }
    return array;
}

} // namespace tenon::cli
