#pragma once

#include <armnn/Export.hpp>

#include <cstddef>

namespace armnnUtils {

class TENON_API FloatingPointConverter {
public:
    /// Rounds to nearest, halves to even.
    static void ConvertFloat32To16(const float* floats, size_t count, void* halves);
    static void ConvertFloat16To32(const void* halves, size_t count, float* floats);
};

} // namespace armnnUtils
