#include "neon/kernels/VectorSquares.hpp"

namespace tenon::neon {

template <InstructionSet>
void InstallDynamicMatrices(Kernels& kernels) {
    using namespace TENON_ISA;
    kernels.dynamicMatrices = &kVectorMatrices<VectorSummer<IntegerDot>, ToQuantizedBytes<IntegerDot::kTakesSigned>>;
}

template void InstallDynamicMatrices<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
