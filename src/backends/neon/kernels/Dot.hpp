#pragma once

#include "Simd.hpp"

// The multiply-add of a convolution, for floats and for each instruction set's best integer product.
//
// A Dot has: kGroup values of kValueBytes that each lane multiplies and sums; Broadcast, which gives all lanes the
// same group of inputs; LoadWeights, which gives each lane a group of its own; and Add. AddOne is the depthwise product
// of one input and one weight in each 32-bit lane, where the weight has only the bits of kOneWeightMask.
namespace tenon::neon::TENON_ISA {

struct FloatDot {
    using Sum = float;
    static constexpr size_t kGroup = 1;
    static constexpr size_t kValueBytes = 4;

    static HWY_INLINE Vec<float> Broadcast(const std::byte* inputs) {
        return hn::Set(kTag<float>, ReadScalar<float>(inputs));
    }
    static HWY_INLINE Vec<float> LoadWeights(const std::byte* weights) { return Load(kTag<float>, weights); }
    static HWY_INLINE Vec<float> Add(Vec<float> sums, Vec<float> inputs, Vec<float> weights) {
        return hn::MulAdd(inputs, weights, sums);
    }
    static HWY_INLINE Vec<float> AddOne(Vec<float> sums, Vec<float> inputs, Vec<float> weights) {
        return Add(sums, inputs, weights);
    }
};

/// A group that fills a 32-bit lane.
template <size_t ValueBytes>
struct WholeLaneGroup {
    using Sum = int32_t;
    static constexpr size_t kGroup = 4 / ValueBytes;
    static constexpr size_t kValueBytes = ValueBytes;

    static HWY_INLINE Vec<int32_t> Broadcast(const std::byte* inputs) {
        return hn::Set(kTag<int32_t>, ReadScalar<int32_t>(inputs));
    }
    static HWY_INLINE Vec<int32_t> LoadWeights(const std::byte* weights) { return Load(kTag<int32_t>, weights); }
};

#if defined(__AVX512VNNI__)

/// Four uint8 by four int8. Inline assembly, since GCC 12 copies the sums around each use of the intrinsics.
struct IntegerDot : WholeLaneGroup<1> {
    static constexpr uint32_t kOneWeightMask = 0xFFFF;

    static HWY_INLINE Vec<int32_t> Add(Vec<int32_t> sums, Vec<int32_t> inputs, Vec<int32_t> weights) {
        __m512i raw = sums.raw;
        asm("vpdpbusd %2, %1, %0" : "+v"(raw) : "v"(inputs.raw), "v"(weights.raw));
        return {raw};
    }

    static HWY_INLINE Vec<int32_t> AddOne(Vec<int32_t> sums, Vec<int32_t> inputs, Vec<int32_t> weights) {
        __m512i raw = sums.raw;
        asm("vpdpwssd %2, %1, %0" : "+v"(raw) : "v"(inputs.raw), "v"(weights.raw));
        return {raw};
    }
};

#elif HWY_ARCH_X86

/// Two int16 by two int16. The byte product of these sets saturates, so it can't give exact sums.
struct IntegerDot : WholeLaneGroup<2> {
    static constexpr uint32_t kOneWeightMask = 0xFFFF;

    static HWY_INLINE Vec<int32_t> Add(Vec<int32_t> sums, Vec<int32_t> inputs, Vec<int32_t> weights) {
        Vec<int32_t> unusedOnX86 = hn::Zero(kTag<int32_t>);
        return hn::ReorderWidenMulAccumulate(kTag<int32_t>, hn::BitCast(kTag<int16_t>, inputs),
                                             hn::BitCast(kTag<int16_t>, weights), sums, unusedOnX86);
    }

    static HWY_INLINE Vec<int32_t> AddOne(Vec<int32_t> sums, Vec<int32_t> inputs, Vec<int32_t> weights) {
        return Add(sums, inputs, weights);
    }
};

#else

/// One int16 by one int16, widening.
struct IntegerDot {
    using Sum = int32_t;
    static constexpr size_t kGroup = 1;
    static constexpr size_t kValueBytes = 2;
    static constexpr uint32_t kOneWeightMask = 0xFFFFFFFF;

    static HWY_INLINE int16x4_t Broadcast(const std::byte* inputs) { return vdup_n_s16(ReadScalar<int16_t>(inputs)); }
    static HWY_INLINE int16x4_t LoadWeights(const std::byte* weights) {
        return Load(kTagLike<int16_t, int32_t>, weights).raw;
    }
    static HWY_INLINE Vec<int32_t> Add(Vec<int32_t> sums, int16x4_t inputs, int16x4_t weights) {
        return Vec<int32_t>(vmlal_s16(sums.raw, inputs, weights));
    }
    static HWY_INLINE Vec<int32_t> AddOne(Vec<int32_t> sums, Vec<int32_t> inputs, Vec<int32_t> weights) {
        return Vec<int32_t>(vmlaq_s32(sums.raw, inputs.raw, weights.raw));
    }
};

#endif

} // namespace tenon::neon::TENON_ISA
