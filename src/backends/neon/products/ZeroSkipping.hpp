#pragma once

#include "neon/ConvolutionKernels.hpp"
#include "neon/products/Panels.hpp"

#include <span>

namespace tenon::neon {

/// After a ReLu many inputs are 0. This leaves them out of a block's matrix product of floats, where that is expected
/// to be faster. The product must have one segment and finite weights, and each sum then rounds as it would have.
class ZeroSkipping {
public:
    ZeroSkipping(const Kernels& kernels, const PanelsWithHeaders& panels);

    /// With less work for each input, looking at the inputs would cost too much of it.
    static bool MayPay(size_t inputs, size_t outputs) { return inputs >= 64 && outputs >= 64; }

    /// For each thread; a multiple of 64.
    size_t ScratchBytes() const;

    /// `gemm` is complete but for what depends on the panel, and its `output` is that of channel 0. This either
    /// multiplies by the panels, and returns true, or leaves that to the caller. Then it may have taken from `gemm` the
    /// steps whose inputs are 0 in all pixels.
    bool TryToMultiply(GemmTask& gemm, std::span<const Panels::Panel> panels, std::byte* scratch) const;

private:
    size_t LiveWords() const { return DivideUp(panels_->steps, 64); }
    size_t StepsAtOnce(size_t vectors) const;
    double CostOfSparse(const GemmTask& gemm, size_t vectors) const;
    void MultiplySparse(const GemmTask& gemm, std::span<const Panels::Panel> panels, size_t vectors,
                        std::byte* scratch) const;

    const ConvolutionKernels& kernels_;
    const PanelsWithHeaders& panels_;
    size_t lanes_;
};

} // namespace tenon::neon
