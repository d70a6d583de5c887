#include "neon/kernels/BrainPairs.hpp"
#include "neon/kernels/VectorSquares.hpp"

namespace tenon::neon::TENON_ISA {
namespace {

#if HWY_ARCH_ARM
/// Four bfloat16 by four.
struct BrainDot : PairsOfPixels<float, float> {
    static constexpr size_t kGroup = 4;
    static constexpr size_t kValueBytes = 2;

    static HWY_INLINE Vec<int8_t> LoadWeights(const std::byte* weights) { return Load(kTag<int8_t>, weights); }
    static HWY_INLINE Vec<float> Add(Vec<float> sums, int8x16_t inputs, Vec<int8_t> weights) {
        asm("bfmmla %0.4s, %1.8h, %2.8h" : "+w"(sums.raw) : "w"(inputs), "w"(weights.raw));
        return sums;
    }
};
#else
/// Two bfloat16 by two, which fill a lane as two int16 do.
struct BrainDot : WholeLaneGroup<2> {
    using Sum = float;

    static HWY_INLINE Vec<float> Add(Vec<float> sums, Vec<int32_t> inputs, Vec<int32_t> weights) {
        auto raw = sums.raw;
        asm("vdpbf16ps %2, %1, %0" : "+v"(raw) : "v"(inputs.raw), "v"(weights.raw));
        return {raw};
    }
};
#endif

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallBrainMatrices(Kernels& kernels) {
    using namespace TENON_ISA;
#if HWY_ARCH_X86
    static constexpr MatrixKernels kBrainVectors =
        WithBrainPairs<VectorSummer<BrainDot>>(kVectorMatrices<VectorSummer<BrainDot>, ToBrainFloats>);
#else
    static constexpr MatrixKernels kBrainVectors = kVectorMatrices<VectorSummer<BrainDot>, ToBrainFloats>;
#endif
    kernels.brainMatrices = &kBrainVectors;
}

template void InstallBrainMatrices<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
