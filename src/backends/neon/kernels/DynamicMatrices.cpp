#include "neon/kernels/VectorSquares.hpp"

namespace tenon::neon {

template <InstructionSet>
void InstallDynamicMatrices(Kernels& kernels) {
    using namespace TENON_ISA;
    constexpr bool kSigned = IntegerDot::kTakesSigned;
    kernels.dynamicMatrices = &kVectorMatrices<IntegerDot, ToQuantizedBytes<kSigned>, FloatOutputs<true, kSigned>>;
}

template void InstallDynamicMatrices<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
