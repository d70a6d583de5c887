#pragma once

#include "Destination.hpp"

#include <string_view>
#include <vector>

namespace tenon::cli {

/// Whether a file starts as a PNG, a JPEG or a BMP does.
bool IsImage(std::string_view bytes);

/// The input's shape, with the image's own height and width where those are free.
Dims ShapeForImage(std::string_view bytes, const Destination& destination);

/// Turns an image upright, resizes it to the input and gives it the input's channels. Values are (pixel - mean) *
/// scale, each of which is empty, one number, or one for each channel. If both are empty, pixels span all stored values
/// of an 8-bit input, stay as they are for wider integers, and else span 0 to 1.
Array ReadImage(std::string_view bytes, const Destination& destination, const std::vector<float>& mean,
                const std::vector<float>& scale);

} // namespace tenon::cli
