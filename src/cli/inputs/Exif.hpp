#pragma once

#include <string_view>

namespace tenon::cli {

/// What makes stored pixels upright. The axes are swapped last.
struct Orientation {
    bool reversesRows = false;
    bool reversesColumns = false;
    bool swapsAxes = false;
};

/// From a JPEG's Exif data. Cameras store a photo as their sensor lay, and note there how to turn it.
Orientation OrientationOf(std::string_view file);

} // namespace tenon::cli
