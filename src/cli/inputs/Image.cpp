#include "Image.hpp"

#include "images/Decode.hpp"

#include <tenon/Elements.hpp>

#include <fmt/core.h>

#include <climits>
#include <cmath>
#include <optional>

namespace tenon::cli {
namespace {

Picture Decode(std::string_view bytes) {
    if (bytes.starts_with("BM")) {
        return DecodeBmp(bytes);
    }
    return bytes.starts_with("\x89PNG") ? DecodePng(bytes) : DecodeJpeg(bytes);
}

template <typename Action>
Picture NamingTheFile(const Destination& destination, Action makePicture) {
    try {
        return makePicture();
    } catch (const MemoryLimitException& error) {
        throw MemoryLimitException(fmt::format("{}: the image is too large: {}", destination.path, error.what()));
    } catch (const std::runtime_error& error) {
        destination.Fail(Printable(error.what()));
    }
}

/// Fails rather than lose a value, but for quantization, which saturates.
void StorePixelValue(Array& array, const ElementType& type, size_t index, double value,
                     const Destination& destination) {
    bool fits = true;
    if (type.IsQuantized()) {
        type.StoreReal(array.Data(), index, static_cast<float>(value));
    } else if (IsFloatType(type.type)) {
        type.StoreReal(array.Data(), index, value);
        fits = std::isfinite(type.LoadReal<double>(array.Data(), index));
    } else {
        const IntegerRange range = RangeOf(type.type);
        value = std::nearbyint(value);
        type.StoreInteger(array.Data(), index, Truncate(value, range));
        fits = value >= static_cast<double>(range.lowest) && value <= static_cast<double>(range.highest);
    }
    if (!fits) {
        destination.Mismatch(fmt::format(
            "a pixel that becomes {}, which that type can't hold; --range LOW,HIGH gives other values", value));
    }
}

} // namespace

std::optional<ImageLayout> ImageLayoutOf(Dims dims) {
    const auto isChannels = [](size_t size) { return size == 1 || size == 3 || size == 4; };
    if (dims.size() == 4 && dims[0] == 1) {
        dims.erase(dims.begin());
    }
    if (ElementCount(dims) == 0 || ElementCount(dims) > INT_MAX) {
        return std::nullopt;
    }
    if (dims.size() == 3 && isChannels(dims[2])) {
        return ImageLayout{dims[0], dims[1], dims[2]};
    }
    if (dims.size() == 3 && isChannels(dims[0])) {
        return ImageLayout{dims[1], dims[2], dims[0], true};
    }
    if (dims.size() == 2 && dims[0] > 1) {
        return ImageLayout{dims[0], dims[1], 1};
    }
    return std::nullopt;
}

bool IsImage(std::string_view bytes) {
    return bytes.starts_with("\x89PNG") || bytes.starts_with("\xFF\xD8\xFF") || bytes.starts_with("BM");
}

Picture DecodeImage(std::string_view bytes, const Destination& destination) {
    return NamingTheFile(destination, [&] { return Decode(bytes); });
}

Dims ShapeForImage(const Picture& stored, const Destination& destination) {
    const Dims& free = destination.port.freeAxes;
    Dims dims = DimsOf(destination.port.info);
    // A free size stands as 1, which could be taken for channels.
    Dims marked = dims;
    for (const size_t axis : free) {
        marked[axis] = axis == 0 && dims.size() == 4 ? 1 : 2;
    }
    const std::optional<ImageLayout> layout = ImageLayoutOf(marked);
    if (!layout || marked == dims) {
        return dims;
    }
    const size_t height = dims.size() - (layout->isChannelsFirst || dims.size() == 2 ? 2 : 3);
    for (const size_t axis : free) {
        if (axis == height || axis == height + 1) {
            dims[axis] = (axis == height) != stored.orientation.swapsAxes ? stored.height : stored.width;
        }
    }
    return dims;
}

Array ArrayOfImage(const Picture& stored, const Destination& destination, const PixelOptions& options,
                   const PortMetadata& stated) {
    const TensorInfo& info = destination.port.info;
    const std::optional<ImageLayout> layout = ImageLayoutOf(DimsOf(info));
    if (!layout) {
        destination.Mismatch(
            "an image, which needs an input of the shape [1,H,W,C] or [1,C,H,W] with 1, 3 or 4 channels");
    }
    const Picture picture = NamingTheFile(
        destination, [&] { return Resized(Upright(stored, layout->channels), layout->height, layout->width); });
    const PixelValues values =
        ChoosePixelValues(destination, layout->channels, stored.sampleBytes == 2, options, stated);

    const ElementType type = values.areStored ? ElementType(PlainType(info.GetDataType())) : ElementType(info);
    const size_t pixels = layout->height * layout->width;
    Array array(info);
    for (size_t channel = 0; channel < layout->channels; ++channel) {
        const bool isSwapped = stated.content == ContentKind::BgrImage && layout->channels >= 3 && channel < 3;
        const uint16_t* samples = picture.WideSamples() + (isSwapped ? 2 - channel : channel);
        for (size_t pixel = 0; pixel < pixels; ++pixel) {
            const double level = samples[pixel * layout->channels] / double{kWidening};
            const size_t index =
                layout->isChannelsFirst ? channel * pixels + pixel : pixel * layout->channels + channel;
            StorePixelValue(array, type, index, values.channels[channel].ValueOf(level), destination);
        }
    }
    return array;
}

} // namespace tenon::cli
