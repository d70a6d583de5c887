#pragma once

#include <string_view>
#include <vector>

namespace tenon::cli {

struct Sound {
    size_t Frames() const { return samples.size() / channels; }

    size_t rate = 0; ///< frames in a second
    size_t channels = 1;
    std::vector<float> samples = {}; ///< from -1 to 1, a frame of all channels after another
};

bool IsWav(std::string_view bytes);

/// Reads integers of 8 to 32 bits, and floats. Throws std::runtime_error for any other kind, and for a damaged file.
Sound DecodeWav(std::string_view bytes);

} // namespace tenon::cli
