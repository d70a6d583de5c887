#pragma once

#include "Layer.hpp"

#include <array>

namespace tenon {

/// The discrete Fourier transform of each line. The input is [lines,length,1] for real numbers, or [lines,length,2] for
/// real and imaginary parts. The output is [lines,bins,2]. Both are Float32 or Float64.
struct TENON_API DftDescriptor : armnn::DescriptorWithFields<DftDescriptor> {
    bool isInverse = false;  ///< it turns the other way, and divides by the length
    bool isOneSided = false; ///< there are length / 2 + 1 bins, and not `length`

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("IsInverse", self.isInverse);
        field("IsOneSided", self.isOneSided);
    }
};

/// A Dft layer: bin k is `scale` times the sum, over all j, of input j times Root(j * k).
struct TENON_API Dft {
    explicit Dft(const Layer& layer);

    /// A power of the transform's root of unity, as its real and imaginary parts.
    std::array<double, 2> Root(size_t power) const;

    size_t lines;
    size_t length;
    size_t parts; ///< of an input: 1 or 2
    size_t bins;
    bool isInverse;
    double scale;
};

} // namespace tenon
