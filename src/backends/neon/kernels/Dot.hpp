#pragma once

#include "neon/kernels/Narrow.hpp"

// The multiply-add of a convolution, for floats and for each instruction set's best integer product.
//
// A Dot has: kGroup values of kValueBytes that each lane multiplies and sums; Broadcast, which gives all lanes the
// same group of inputs; LoadWeights, which gives each lane a group of its own; and Add. AddOne is the depthwise product
// of one input and one weight in each 32-bit lane, where the weight has only the bits of kOneWeightMask.
namespace tenon::neon::TENON_ISA {

/// How sums start and end, from a vector of biases that is `apart` bytes before any multipliers.
template <typename SumType, typename OutputType>
struct Sums {
    using Sum = SumType;
    using Output = OutputType;
    static constexpr size_t kHeaderVectors = std::is_same_v<Sum, float> ? 1 : 2;
    static constexpr bool kTakesSigned = false;
    static constexpr bool kPairsPixels = false;
    static constexpr bool kIsForOnePixel = false;

    static HWY_INLINE Vec<Sum> Start(const std::byte* biases) { return Load(kTag<Sum>, biases); }

    static HWY_INLINE void Finish(const Finisher& finisher, Vec<Sum> sums, const std::byte* biases, size_t apart,
                                  std::byte* address, size_t count) {
        if constexpr (kHeaderVectors == 1) {
            finisher.Store(sums, address, count);
        } else {
            finisher.Store(sums, Load(kTag<hwy::MakeFloat<Sum>>, biases + apart), address, count);
        }
    }
};

/// One float or double by one weight, which is widened to that as it is loaded.
template <typename Real, typename Weight, typename Output>
struct RealDot : Sums<Real, Output> {
    static constexpr size_t kGroup = 1;
    static constexpr size_t kValueBytes = sizeof(Real);
    static constexpr size_t kWeightBytes = sizeof(Weight);

    static HWY_INLINE Vec<Real> Broadcast(const std::byte* inputs) {
        return hn::Set(kTag<Real>, ReadScalar<Real>(inputs));
    }
    static HWY_INLINE Vec<Real> LoadWeights(const std::byte* weights) { return LoadWidened<Real, Weight>(weights); }
    static HWY_INLINE Vec<Real> Add(Vec<Real> sums, Vec<Real> inputs, Vec<Real> weights) {
        return hn::MulAdd(inputs, weights, sums);
    }
    static HWY_INLINE Vec<Real> AddOne(Vec<Real> sums, Vec<Real> inputs, Vec<Real> weights) {
        return Add(sums, inputs, weights);
    }
};

#if HWY_ARCH_ARM_A64
/// By one element, since a load that fills all lanes takes a vector unit's turn.
struct FloatDot : RealDot<float, float, float> {
    static HWY_INLINE float Broadcast(const std::byte* inputs) { return ReadScalar<float>(inputs); }
    static HWY_INLINE Vec<float> Add(Vec<float> sums, float input, Vec<float> weights) {
        asm("fmla %0.4s, %1.4s, %2.s[0]" : "+w"(sums.raw) : "w"(weights.raw), "w"(input));
        return sums;
    }
};
#else
using FloatDot = RealDot<float, float, float>;
#endif
using WideDot = RealDot<double, int16_t, int16_t>;

/// The bias is a real number, so it is added once the sum is one.
struct HybridDot : RealDot<float, int8_t, float> {
    static constexpr size_t kHeaderVectors = 2;

    static HWY_INLINE Vec<float> Start(const std::byte* /*biases*/) { return hn::Zero(kTag<float>); }
    static HWY_INLINE void Finish(const Finisher& finisher, Vec<float> sums, const std::byte* biases, size_t apart,
                                  std::byte* address, size_t count) {
        finisher.Store(hn::MulAdd(sums, Load(kTag<float>, biases + apart), Load(kTag<float>, biases)), address, count);
    }
};

/// A group that fills a 32-bit lane.
template <size_t ValueBytes>
struct WholeLaneGroup : Sums<int32_t, uint8_t> {
    static constexpr size_t kGroup = 4 / ValueBytes;
    static constexpr size_t kValueBytes = ValueBytes;
    static constexpr size_t kWeightBytes = ValueBytes;

    static HWY_INLINE Vec<int32_t> Broadcast(const std::byte* inputs) {
        return hn::Set(kTag<int32_t>, ReadScalar<int32_t>(inputs));
    }
    static HWY_INLINE Vec<int32_t> LoadWeights(const std::byte* weights) { return Load(kTag<int32_t>, weights); }
};

#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)

// AVX-VNNI has the same instructions in the encoding of AVX2, which an assembler must be asked for.
#if defined(__AVX512VNNI__)
#define TENON_VNNI_ENCODING ""
#else
#define TENON_VNNI_ENCODING "%{vex%} "
#endif

/// Four uint8 by four int8. Inline assembly, since GCC 12 copies the sums around each use of the intrinsics.
struct IntegerDot : WholeLaneGroup<1> {
    static constexpr uint32_t kOneWeightMask = 0xFFFF;

    static HWY_INLINE Vec<int32_t> Add(Vec<int32_t> sums, Vec<int32_t> inputs, Vec<int32_t> weights) {
        auto raw = sums.raw;
        asm(TENON_VNNI_ENCODING "vpdpbusd %2, %1, %0" : "+v"(raw) : "v"(inputs.raw), "v"(weights.raw));
        return {raw};
    }

    static HWY_INLINE Vec<int32_t> AddOne(Vec<int32_t> sums, Vec<int32_t> inputs, Vec<int32_t> weights) {
        auto raw = sums.raw;
        asm(TENON_VNNI_ENCODING "vpdpwssd %2, %1, %0" : "+v"(raw) : "v"(inputs.raw), "v"(weights.raw));
        return {raw};
    }
};

#elif HWY_ARCH_X86

/// Two int16 by two int16. The byte product of these sets saturates, so it can't give exact sums.
struct IntegerDot : WholeLaneGroup<2> {
    static constexpr uint32_t kOneWeightMask = 0xFFFF;

    static HWY_INLINE Vec<int32_t> Add(Vec<int32_t> sums, Vec<int32_t> inputs, Vec<int32_t> weights) {
        Vec<int32_t> unusedOnX86 = hn::Zero(kTag<int32_t>);
        sums = hn::ReorderWidenMulAccumulate(kTag<int32_t>, hn::BitCast(kTag<int16_t>, inputs),
                                             hn::BitCast(kTag<int16_t>, weights), sums, unusedOnX86);
        // Or GCC does all of a tile's products first, and spills them.
        asm volatile("" : "+v"(sums.raw));
        return sums;
    }

    static HWY_INLINE Vec<int32_t> AddOne(Vec<int32_t> sums, Vec<int32_t> inputs, Vec<int32_t> weights) {
        return Add(sums, inputs, weights);
    }
};

#elif defined(__ARM_FEATURE_MATMUL_INT8)

/// Eight bytes of two pixels by those of two channels. So two vectors of sums hold two pixels in halves, until Unpair.
template <typename Sum, typename Output>
struct PairsOfPixels : Sums<Sum, Output> {
    static constexpr bool kPairsPixels = true;

    static HWY_INLINE int8x16_t LoadPair(const std::byte* first, const std::byte* second) {
        return vcombine_s8(vld1_s8(reinterpret_cast<const int8_t*>(first)),
                           vld1_s8(reinterpret_cast<const int8_t*>(second)));
    }
    /// It is its own inverse.
    static HWY_INLINE void Unpair(Vec<Sum>& first, Vec<Sum>& second) {
        const Vec<Sum> lower = hn::ConcatLowerLower(kTag<Sum>, second, first);
        second = hn::ConcatUpperUpper(kTag<Sum>, second, first);
        first = lower;
    }
};

/// Eight int8 by eight int8.
struct IntegerDot : PairsOfPixels<int32_t, uint8_t> {
    static constexpr size_t kGroup = 8;
    static constexpr size_t kValueBytes = 1;
    static constexpr size_t kWeightBytes = 1;
    static constexpr bool kTakesSigned = true;
    static constexpr uint32_t kOneWeightMask = 0xFFFFFFFF;

    static HWY_INLINE Vec<int32_t> AddPair(Vec<int32_t> sums, int8x16_t inputs, Vec<int8_t> weights) {
        asm("smmla %0.4s, %1.16b, %2.16b" : "+w"(sums.raw) : "w"(inputs), "w"(weights.raw));
        return sums;
    }
    static HWY_INLINE Vec<int32_t> AddOne(Vec<int32_t> sums, Vec<int32_t> inputs, Vec<int32_t> weights) {
        return Vec<int32_t>(vmlaq_s32(sums.raw, inputs.raw, weights.raw));
    }
};

#elif defined(__ARM_FEATURE_DOTPROD)

/// Four int8 by four int8.
struct IntegerDot : WholeLaneGroup<1> {
    static constexpr bool kTakesSigned = true;
    static constexpr uint32_t kOneWeightMask = 0xFFFFFFFF;

    /// Only its bits matter.
    static HWY_INLINE float Broadcast(const std::byte* inputs) { return ReadScalar<float>(inputs); }
    static HWY_INLINE Vec<int32_t> Add(Vec<int32_t> sums, float inputs, Vec<int32_t> weights) {
        asm("sdot %0.4s, %1.16b, %2.4b[0]" : "+w"(sums.raw) : "w"(weights.raw), "w"(inputs));
        return sums;
    }
    static HWY_INLINE Vec<int32_t> Add(Vec<int32_t> sums, Vec<int32_t> inputs, Vec<int32_t> weights) {
        asm("sdot %0.4s, %1.16b, %2.16b" : "+w"(sums.raw) : "w"(weights.raw), "w"(inputs.raw));
        return sums;
    }
    static HWY_INLINE Vec<int32_t> AddOne(Vec<int32_t> sums, Vec<int32_t> inputs, Vec<int32_t> weights) {
        return Vec<int32_t>(vmlaq_s32(sums.raw, inputs.raw, weights.raw));
    }
};

#else

/// One int16 by one int16, widening.
struct IntegerDot : Sums<int32_t, uint8_t> {
    static constexpr size_t kGroup = 1;
    static constexpr size_t kValueBytes = 2;
    static constexpr size_t kWeightBytes = 2;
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

/// Pairs of int16 by pairs of int8, which are widened as they are loaded.
template <typename PairDot>
struct WideningDot : PairDot {
    static constexpr size_t kWeightBytes = 1;
    static constexpr bool kIsForOnePixel = true;

    static HWY_INLINE Vec<int32_t> LoadWeights(const std::byte* weights) {
        return hn::BitCast(kTag<int32_t>, LoadWidened<int16_t, int8_t>(weights));
    }
};

/// For weights that are used once, and so cost more to read than to multiply.
using CompactDot = std::conditional_t<IntegerDot::kGroup == 2, WideningDot<IntegerDot>, IntegerDot>;

} // namespace tenon::neon::TENON_ISA
