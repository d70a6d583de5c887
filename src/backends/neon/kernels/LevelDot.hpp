#pragma once

#include "neon/kernels/NarrowPanel.hpp"

// The product of a word of levels, as NarrowLayout has them, and staged inputs.
//
// A word is multiplied in kParts parts, each by the next four bytes of staged inputs. With two parts, the first has the
// word's even levels and the second its odd ones, and staging puts the inputs in that order. A lane of sums starts as
// PackStart says, takes up to kLongestRun levels, and is an int32 after End.
namespace tenon::neon::TENON_ISA {

template <size_t Part>
HWY_INLINE Vec<int32_t> NibblesOf(Vec<int32_t> word) {
    return hn::And(Part == 0 ? word : hn::ShiftRight<4>(word), hn::Set(kTag<int32_t>, 0x0F0F0F0F));
}

/// Sums in 32 bits.
struct WholeSums {
    static constexpr size_t kLongestRun = SIZE_MAX;

    static HWY_INLINE int32_t PackStart(uint32_t start) { return static_cast<int32_t>(start); }
    static HWY_INLINE Vec<int32_t> End(Vec<int32_t> sums) { return sums; }
    static HWY_INLINE Vec<int32_t> Broadcast(const std::byte* inputs) {
        return hn::Set(kTag<int32_t>, ReadScalar<int32_t>(inputs));
    }
};

/// Four levels by four int8.
template <Stored Kind>
struct QuadDot : WholeSums {
    static constexpr size_t kLevels = 32 / BitsOf(Kind); ///< in a word
    static constexpr size_t kParts = kLevels / 4;

    template <size_t Part>
    static HWY_INLINE Vec<int32_t> PartOf(Vec<int32_t> word) {
        return kParts == 1 ? word : NibblesOf<Part>(word);
    }

    static HWY_INLINE Vec<int32_t> Add(Vec<int32_t> sums, Vec<int32_t> levels, Vec<int32_t> inputs) {
#if HWY_ARCH_ARM && !defined(__ARM_FEATURE_DOTPROD)
        const int8x16_t left = vreinterpretq_s8_s32(levels.raw);
        const int8x16_t right = vreinterpretq_s8_s32(inputs.raw);
        const int32x4_t low = vpaddlq_s16(vmull_s8(vget_low_s8(left), vget_low_s8(right)));
        const int32x4_t high = vpaddlq_s16(vmull_high_s8(left, right));
        return Vec<int32_t>(vaddq_s32(sums.raw, vpaddq_s32(low, high)));
#else
        // The levels are the unsigned side here, which in other products the inputs are.
        return IntegerDot::Add(sums, levels, inputs); // NOLINT(readability-suspicious-call-argument)
#endif
    }
};

#if HWY_ARCH_ARM || defined(__AVX512VNNI__) || defined(__AVXVNNI__)

using NibbleDot = QuadDot<Stored::Nibbles>;
using ByteDot = QuadDot<Stored::Bytes>;

#else

/// Without VNNI, x86 sums pairs of products in 16 bits. Those hold 16 products of a nibble and an int8.
struct NibbleDot : QuadDot<Stored::Nibbles> {
    static constexpr size_t kLongestRun = 32;

    /// Half in each 16-bit sum. The start is -8 times the sum of the run's inputs, so both end within 15 × 16 × 127.
    static HWY_INLINE int32_t PackStart(uint32_t start) {
        return static_cast<int32_t>((start >> 1 & 0xFFFF) * 0x10001);
    }

    static HWY_INLINE Vec<int32_t> Add(Vec<int32_t> sums, Vec<int32_t> levels, Vec<int32_t> inputs) {
#if HWY_TARGET == HWY_SSE4
        sums.raw = _mm_add_epi16(sums.raw, _mm_maddubs_epi16(levels.raw, inputs.raw));
#elif HWY_TARGET == HWY_AVX2
        sums.raw = _mm256_add_epi16(sums.raw, _mm256_maddubs_epi16(levels.raw, inputs.raw));
#else
        sums.raw = _mm512_add_epi16(sums.raw, _mm512_maddubs_epi16(levels.raw, inputs.raw));
#endif
        asm volatile("" : "+v"(sums.raw)); // as in IntegerDot
        return sums;
    }

    static HWY_INLINE Vec<int32_t> End(Vec<int32_t> sums) {
        return IntegerDot::Add(hn::Zero(kTag<int32_t>), sums, hn::Set(kTag<int32_t>, 0x00010001));
    }
};

/// Pairs of whole bytes would saturate there, so levels are widened in registers, and inputs are staged as int16.
struct ByteDot : QuadDot<Stored::Bytes> {
    static constexpr size_t kParts = 2;

    template <size_t Part>
    static HWY_INLINE Vec<int32_t> PartOf(Vec<int32_t> word) {
        return Part == 0 ? hn::And(word, hn::Set(kTag<int32_t>, 0x00FF00FF))
                         : hn::BitCast(kTag<int32_t>, hn::ShiftRight<8>(hn::BitCast(kTag<uint16_t>, word)));
    }
};

#endif

} // namespace tenon::neon::TENON_ISA
