#pragma once

#include "neon/kernels/Simd.hpp"

// From 32-bit lanes down to bytes.
namespace tenon::neon::TENON_ISA {

/// Halves go to even. Unlike Highway's NearestInt, it spends nothing on values above int32's range, so there must be
/// none. Those below it become its lowest.
HWY_INLINE Vec<int32_t> RoundToInt(Vec<float> x) {
#if HWY_ARCH_ARM
    return hn::NearestInt(x);
#elif HWY_TARGET == HWY_SSE4
    return {_mm_cvtps_epi32(x.raw)};
#elif HWY_TARGET == HWY_AVX2
    return {_mm256_cvtps_epi32(x.raw)};
#else
    return {_mm512_cvtps_epi32(x.raw)};
#endif
}

/// Saturates two vectors into one. Each 128-bit block has its part of `low` and then its part of `high`.
HWY_INLINE Vec<int8_t> PackBlocks(Vec<int16_t> low, Vec<int16_t> high) {
#if HWY_ARCH_ARM
    return Vec<int8_t>(vqmovn_high_s16(vqmovn_s16(low.raw), high.raw));
#elif HWY_TARGET == HWY_SSE4
    return {_mm_packs_epi16(low.raw, high.raw)};
#elif HWY_TARGET == HWY_AVX2
    return {_mm256_packs_epi16(low.raw, high.raw)};
#else
    return {_mm512_packs_epi16(low.raw, high.raw)};
#endif
}

HWY_INLINE Vec<int16_t> PackBlocks(Vec<int32_t> low, Vec<int32_t> high) {
#if HWY_ARCH_ARM_V7
    return Vec<int16_t>(vcombine_s16(vqmovn_s32(low.raw), vqmovn_s32(high.raw))); // Highway swaps them here
#else
    return hn::ReorderDemote2To(kTag<int16_t>, low, high);
#endif
}

/// Adds `offset` to four vectors and saturates them into one, block by block.
HWY_INLINE Vec<int8_t> PackBlocks(const Vec<int32_t> (&parts)[4], Vec<int16_t> offset) {
    const auto low = hn::SaturatedAdd(PackBlocks(parts[0], parts[1]), offset);
    const auto high = hn::SaturatedAdd(PackBlocks(parts[2], parts[3]), offset);
    return PackBlocks(low, high);
}

/// Reorders a result of PackBlocks, so that all of the first vector comes first, and so on.
HWY_INLINE Vec<int8_t> InOrder(Vec<int8_t> packed) {
    if constexpr (kVectorBytes == 16) {
        return packed;
    } else {
        alignas(64) static constexpr int32_t kOfTwoBlocks[] = {0, 4, 1, 5, 2, 6, 3, 7};
        alignas(64) static constexpr int32_t kOfFourBlocks[] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
        const auto order = hn::SetTableIndices(kTag<int32_t>, kVectorBytes == 32 ? kOfTwoBlocks : kOfFourBlocks);
        return hn::BitCast(kTag<int8_t>, hn::TableLookupLanes(hn::BitCast(kTag<int32_t>, packed), order));
    }
}

/// The inverse of InOrder, for a vector that is then interleaved with others block by block.
HWY_INLINE Vec<int8_t> IntoBlocks(Vec<int8_t> bytes) {
    if constexpr (kVectorBytes == 32) {
        alignas(64) static constexpr int32_t kOrder[16] = {0, 2, 4, 6, 1, 3, 5, 7};
        const auto order = hn::SetTableIndices(kTag<int32_t>, kOrder);
        return hn::BitCast(kTag<int8_t>, hn::TableLookupLanes(hn::BitCast(kTag<int32_t>, bytes), order));
    } else {
        return InOrder(bytes);
    }
}

/// Stores the low byte of each of the first `count` lanes.
HWY_INLINE void StoreLowBytes(Vec<int32_t> lanes, std::byte* address, size_t count) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    _mm_mask_storeu_epi8(address, hn::FirstN(kTag<int32_t>, count).raw, _mm512_cvtepi32_epi8(lanes.raw));
#else
    StoreFirst(hn::TruncateTo(kTagLike<uint8_t, int32_t>, hn::BitCast(kTag<uint32_t>, lanes)), address, count);
#endif
}

/// An OutputStage in vectors. It stores the first `count` channels of a vector of sums.
class Finisher {
public:
    explicit Finisher(const OutputStage& stage)
        : lowest_(hn::Set(kTag<float>, stage.lowest)),
          highest_(hn::Set(kTag<float>, stage.highest)),
          offset_(hn::Set(kTag<int32_t>, stage.offset)) {}

    HWY_INLINE void Store(Vec<float> sums, std::byte* address, size_t count) const {
        StoreFirst(NoHigherThan(NoLowerThan(sums, lowest_), highest_), address, count);
    }

    HWY_INLINE void Store(Vec<int32_t> sums, Vec<float> multipliers, std::byte* address, size_t count) const {
        const auto steps = hn::Mul(hn::ConvertTo(kTag<float>, sums), multipliers);
        StoreLowBytes(hn::Add(RoundToInt(hn::Min(hn::Max(steps, lowest_), highest_)), offset_), address, count);
    }

    /// Exact sums, to 16 bits.
    HWY_INLINE void Store(Vec<double> sums, Vec<double> multipliers, std::byte* address, size_t count) const {
        constexpr auto kFloats = kTagLike<float, double>;
        const auto steps = hn::Mul(hn::DemoteTo(kFloats, sums), hn::DemoteTo(kFloats, multipliers));
        const auto rounded = hn::NearestInt(hn::Min(hn::Max(steps, hn::LowerHalf(lowest_)), hn::LowerHalf(highest_)));
        StoreFirst(hn::DemoteTo(kTagLike<int16_t, double>, hn::Add(rounded, hn::LowerHalf(offset_))), address, count);
    }

private:
    Vec<float> lowest_;
    Vec<float> highest_;
    Vec<int32_t> offset_;
};

/// The same for four vectors of sums that become one of bytes, which takes fewer instructions.
class BytePacker {
public:
    explicit BytePacker(const OutputStage& stage)
        : highest_(hn::Set(kTag<float>, stage.highest)),
          offset_(hn::Set(kTag<int16_t>, static_cast<int16_t>(stage.offset - (stage.isSigned ? 0 : 0x80)))),
          lowest_(hn::Set(kTag<int8_t>, static_cast<int8_t>(static_cast<int32_t>(stage.lowest) + stage.offset -
                                                            (stage.isSigned ? 0 : 0x80)))),
          flip_(hn::Set(kTag<int8_t>, stage.isSigned ? 0 : INT8_MIN)) {}

    HWY_INLINE Vec<int32_t> Steps(Vec<int32_t> sums, Vec<float> multipliers) const {
        return RoundToInt(hn::Min(hn::Mul(hn::ConvertTo(kTag<float>, sums), multipliers), highest_));
    }

    /// Unsigned results are saturated as signed ones, and shifted back by their top bit.
    HWY_INLINE Vec<int8_t> Pack(const Vec<int32_t> (&steps)[4]) const {
        return InOrder(hn::Xor(hn::Max(PackBlocks(steps, offset_), lowest_), flip_));
    }

private:
    Vec<float> highest_;
    Vec<int16_t> offset_;
    Vec<int8_t> lowest_;
    Vec<int8_t> flip_;
};

} // namespace tenon::neon::TENON_ISA
