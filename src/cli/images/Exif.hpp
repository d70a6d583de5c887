#pragma once

#include <string_view>

namespace tenon::cli {

/// What makes stored pixels upright. The axes are swapped last.
struct Orientation {
    bool reversesRows = false;
    bool reversesColumns = false;
    bool swapsAxes = false;
};

/// What comes before Exif data in a JPEG, and by some programs' mistake in a PNG.
constexpr std::string_view kExifPrefix("Exif\0\0", 6);

/// Cameras store a photo as their sensor lay, and note in its Exif data how to turn it.
Orientation OrientationOf(std::string_view exif);

} // namespace tenon::cli
