#include "neon/kernels/Depthwise.hpp"
#include "neon/kernels/Gemm.hpp"

namespace tenon::neon {

template <InstructionSet>
void InstallFloatProducts(Kernels& kernels) {
    using namespace TENON_ISA;
    kernels.floats = KernelsOf<FloatDot>();
    kernels.floats.findDepthwise = [](const DepthwiseTask& shape, bool /*isSigned*/) {
        return FindDepthwise<FloatDot, float>(shape);
    };
    kernels.sliding[0][0] = SlideDepthwise<1, 1>;
    kernels.sliding[0][1] = SlideDepthwise<1, 2>;
    kernels.sliding[1][0] = SlideDepthwise<2, 1>;
    kernels.sliding[1][1] = SlideDepthwise<2, 2>;
    kernels.hybrid = KernelsOf<HybridDot>();

    kernels.wide.lanes = kLanes<double>;
    kernels.wide.sumBytes = sizeof(double);
    kernels.wide.findDepthwise = [](const DepthwiseTask& /*shape*/, bool /*isSigned*/) -> DepthwiseKernel {
        return DepthwiseRow<WideDot, int16_t, 1, 1, 4>;
    };
}

template void InstallFloatProducts<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
