#pragma once

#include "Destination.hpp"
#include "PixelValues.hpp"

#include <string_view>

namespace tenon::cli {

/// Whether a file starts as a PNG, a JPEG or a BMP does.
bool IsImage(std::string_view bytes);

/// The input's shape, with the image's own height and width where those are free.
Dims ShapeForImage(std::string_view bytes, const Destination& destination);

/// Turns an image upright, gives it the input's channels and size, and makes its pixels the input's values. `stated` is
/// what the model says of the input.
Array ReadImage(std::string_view bytes, const Destination& destination, const PixelOptions& options,
                const PortMetadata& stated);

} // namespace tenon::cli
