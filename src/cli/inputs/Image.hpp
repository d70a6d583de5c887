#pragma once

#include "Destination.hpp"
#include "PixelValues.hpp"
#include "images/Picture.hpp"

#include <optional>
#include <string_view>

namespace tenon::cli {

struct ImageLayout {
    size_t height;
    size_t width;
    size_t channels;
    bool isChannelsFirst = false;
};

/// The image that an input's shape stands for, if any.
std::optional<ImageLayout> ImageLayoutOf(Dims dims);

/// Whether a file starts as a PNG, a JPEG or a BMP does.
bool IsImage(std::string_view bytes);

/// The pixels as they are stored. Its errors name the file.
Picture DecodeImage(std::string_view bytes, const Destination& destination);

/// The input's shape, with the image's own height and width where those are free.
Dims ShapeForImage(const Picture& stored, const Destination& destination);

/// Turns an image upright, gives it the input's channels and size, and makes its pixels the input's values. `stated` is
/// what the model says of the input.
Array ArrayOfImage(const Picture& stored, const Destination& destination, const PixelOptions& options,
                   const PortMetadata& stated);

} // namespace tenon::cli
