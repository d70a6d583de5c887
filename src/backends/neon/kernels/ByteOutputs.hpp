#pragma once

#include "neon/kernels/MatrixOutputs.hpp"

// Turns a square's sums into bytes, as the vector kernels do. It needs AVX-512, where two rows fill one vector.
namespace tenon::neon::TENON_ISA {

using RowOfBytes = hn::Full256<int8_t>;

/// Computes a ByteAddition, up to the steps of its sum.
class ByteAdder {
public:
    explicit ByteAdder(const MatrixTask& task)
        : lowest_(hn::Set(kTag<float>, task.byteAddition.productStage.lowest)),
          highest_(hn::Set(kTag<float>, task.byteAddition.productStage.highest)),
          productScale_(hn::Set(kTag<float>, task.byteAddition.productScale)),
          addendOffset_(hn::Set(kTag<float>, kUnitsInLowestBits +
                                                 static_cast<float>(task.byteAddition.addend.offset +
                                                                    (task.byteAddition.isAddendSigned ? 0x80 : 0)))),
          addendScale_(hn::Set(kTag<float>, task.byteAddition.addend.scale)),
          inverseScale_(hn::Set(kTag<float>, task.byteAddition.inverseScale)),
          highestOfSum_(hn::Set(kTag<float>, task.stage.highest)) {}

    /// `product` is in steps, before it is rounded. The addend's bytes have been made unsigned.
    HWY_INLINE Vec<int32_t> Add(Vec<float> product, const std::byte* addend) const {
        const auto own = hn::Mul(hn::Round(hn::Min(hn::Max(product, lowest_), highest_)), productScale_);
        const auto other = hn::Mul(hn::Sub(ShiftedBytesAt(addend), addendOffset_), addendScale_);
        return RoundToInt(hn::Min(hn::Mul(hn::Add(own, other), inverseScale_), highestOfSum_));
    }

private:
    static constexpr float kUnitsInLowestBits = 0x1p23F;

    /// Sixteen bytes plus kUnitsInLowestBits, which takes one instruction where widening and converting take two.
    static HWY_INLINE Vec<float> ShiftedBytesAt(const std::byte* address) {
        alignas(64) static constexpr uint32_t kOrder[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
        constexpr __mmask64 kLowestOfEachLane = 0x1111111111111111;
        const auto bytes = hn::LoadDup128(kTag<uint8_t>, reinterpret_cast<const uint8_t*>(address));
        const auto shift = hn::BitCast(kTag<uint8_t>, hn::Set(kTag<float>, kUnitsInLowestBits));
        const auto order = hn::Load(kTag<uint32_t>, kOrder);
        return hn::BitCast(kTag<float>,
                           Vec<uint8_t>{_mm512_mask_shuffle_epi8(shift.raw, kLowestOfEachLane, bytes.raw, order.raw)});
    }

    Vec<float> lowest_;
    Vec<float> highest_;
    Vec<float> productScale_;
    Vec<float> addendOffset_;
    Vec<float> addendScale_;
    Vec<float> inverseScale_;
    Vec<float> highestOfSum_;
};

/// Adds each row's correction to its sums.
inline void CorrectInPlace(const int32_t* corrections, const SummedRows& summed) {
    for (size_t row = 0; row < summed.rows; ++row) {
        const auto correction = hn::Set(kTag<int32_t>, corrections[summed.firstRow + row]);
        Unroll<2>([&](auto half) {
            std::byte* sums = summed.sums + row * kSquareSumsStride + half * kVectorBytes;
            Store(hn::Add(Load(kTag<int32_t>, sums), correction), sums);
        });
    }
}

/// The addends of neighbouring pixels, as unsigned bytes for all channels of a square. Unless their tensor has them so,
/// they are copied to `room`.
HWY_INLINE PixelCursor<const std::byte> FindAddends(const MatrixTask& task, const SummedRows& summed, size_t pixel,
                                                    size_t count, std::byte* room) {
    PixelCursor stored(task.addend, task.addendLayout, pixel, summed.firstChannel, 1);
    if (!task.byteAddition.isAddendSigned && summed.channels == kSquareSide) {
        return stored;
    }
    const FirstLanes<RowOfBytes> lanes(summed.channels);
    const auto flip = hn::Set(RowOfBytes(), task.byteAddition.isAddendSigned ? INT8_MIN : 0);
    for (size_t row = 0; row < count; ++row) {
        Store(hn::Xor(lanes.Load(stored.Next()), flip), room + row * kSquareSide);
    }
    return {room, {.pixelStride = kSquareSide}, 0, 0, 1};
}

template <bool Adds>
HWY_INLINE void WriteRowPairs(const MatrixTask& task, const SummedRows& summed) {
    const FirstLanes<RowOfBytes> lanes(summed.channels);
    const BytePacker packer(task.stage);
    const ByteAdder adder(task);
    Vec<int32_t> biases[2];
    Vec<float> multipliers[2];
    Unroll<2>([&](auto half) {
        biases[half] = hn::LoadU(kTag<int32_t>, summed.header->integers + half * kHalfPanel);
        multipliers[half] = hn::LoadU(kTag<float>, summed.header->multipliers + half * kHalfPanel);
    });

    ForEachRunOfPixels(task, summed, [&](size_t firstRow, size_t pixel, size_t count) {
        const std::byte* sums = summed.sums + firstRow * kSquareSumsStride;
        alignas(kWidestVector) std::byte room[kSquareSide * kSquareSide];
        auto addends = Adds ? FindAddends(task, summed, pixel, count, room) : PixelCursor<const std::byte>();
        PixelCursor outputs(task.output, task.outputLayout, pixel, summed.firstChannel, 1);
        for (size_t row = 0; row < count; row += 2) {
            // After an odd count comes a row that is computed for nothing.
            const bool hasSecond = row + 1 < count;
            const std::byte* addendRows[2] = {};
            if constexpr (Adds) {
                addendRows[0] = addends.Next();
                addendRows[1] = hasSecond ? addends.Next() : addendRows[0];
            }
            Vec<int32_t> steps[4];
            Unroll<4>([&](auto part) {
                const auto own = hn::Add(Load(kTag<int32_t>, sums + row * kSquareSumsStride + part * kVectorBytes),
                                         biases[part % 2]);
                if constexpr (Adds) {
                    steps[part] = adder.Add(hn::Mul(hn::ConvertTo(kTag<float>, own), multipliers[part % 2]),
                                            addendRows[part / 2] + part % 2 * kHalfPanel);
                } else {
                    steps[part] = packer.Steps(own, multipliers[part % 2]);
                }
            });
            const Vec<int8_t> bytes = packer.Pack(steps);
            lanes.Store(hn::LowerHalf(RowOfBytes(), bytes), outputs.Next());
            if (hasSecond) {
                lanes.Store(hn::UpperHalf(RowOfBytes(), bytes), outputs.Next());
            }
        }
    });
}

/// The RowWriter for a quantized product.
[[gnu::flatten]] HWY_NOINLINE inline void WriteBytes(const MatrixTask& task, const SummedRows& given) {
    const SummedRows summed = given; // a copy, which the stores can't alias
    if (task.corrections != nullptr) {
        CorrectInPlace(task.corrections, summed);
    }
    if (task.addend != nullptr) {
        WriteRowPairs<true>(task, summed);
    } else {
        WriteRowPairs<false>(task, summed);
    }
}

} // namespace tenon::neon::TENON_ISA
