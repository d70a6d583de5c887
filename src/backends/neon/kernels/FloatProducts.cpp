#include "Depthwise.hpp"
#include "Gemm.hpp"

namespace tenon::neon {

template <InstructionSet>
void InstallFloatProducts(Kernels& kernels) {
    using namespace TENON_ISA;
    kernels.floats = {
        .lanes = kLanes<float>,
        .panelVectors = kPanelVectors,
        .group = FloatDot::kGroup,
        .valueBytes = FloatDot::kValueBytes,
        .gemm = Gemm<FloatDot>,
        .prepare = nullptr,
        .sumInputs = nullptr,
        .findDepthwise = [](const DepthwiseTask& shape,
                            bool /*isSigned*/) { return FindDepthwise<FloatDot, float>(shape); },
        .depthwiseWeightMask = 0,
    };
}

template void InstallFloatProducts<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
