#pragma once

#include "neon/kernels/Dot.hpp"
#include "neon/kernels/Matrix.hpp"

namespace tenon::neon::TENON_ISA {

/// Neighbouring rows of a square, by some of its channels. Rows past the square's last repeat that.
template <size_t Rows>
struct Strip {
    HWY_INLINE Strip(const Square& square, size_t firstRow, size_t channel, size_t groupBytes)
        : weights(square.weights + channel / kHalfPanel * square.steps.size() * kHalfPanelStepBytes +
                  channel % kHalfPanel * groupBytes),
          sums(square.sums + firstRow * kSquareSumsStride + channel * sizeof(float)) {
        Unroll<Rows>([&](auto row) {
            inputs[row] = square.inputs + square.rowOffsets[AtMost(firstRow + row, square.rows - 1)];
        });
    }

    const std::byte* inputs[Rows];
    const std::byte* weights;
    std::byte* sums;
};

/// Sums a square with a Dot, in strips whose sums stay in registers.
template <typename Dot>
class VectorSummer {
public:
    static constexpr bool kHasTiles = false;
    static constexpr size_t kGroupBytes = Dot::kGroup * Dot::kValueBytes;

    template <typename Meanwhile>
    HWY_INLINE void Sum(const Square& square, Meanwhile& meanwhile) const {
        constexpr size_t kTallest = kHas32Registers ? 8 : 4;
        for (size_t channel = 0; channel < square.channels; channel += 2 * kLanes<float>) {
            const auto fetch = [&](size_t rows) { meanwhile.Fetch(channel == 0 ? rows : 0); };
            for (size_t row = 0; row < square.rows;) {
                if (square.rows - row <= 2) {
                    row += SumStrip<2, 2>(square, row, channel, fetch);
                } else if (square.channels - channel <= kLanes<float>) {
                    row += SumStrip<kTallest, 1>(square, row, channel, fetch);
                } else {
                    row += SumStrip<kTallest, 2>(square, row, channel, fetch);
                }
            }
        }
    }

private:
    using Sums = Vec<typename Dot::Sum>;

    /// Returns `Rows`.
    template <size_t Rows, size_t Vectors, typename Fetch>
    static HWY_INLINE size_t SumStrip(const Square& square, size_t firstRow, size_t channel, const Fetch& fetch) {
        constexpr uint32_t kAllGroups = (1U << kPlaneRowBytes / kGroupBytes) - 1;
        const Strip<Rows> strip(square, firstRow, channel, kGroupBytes);
        const size_t vectorStride =
            kLanes<float> == kHalfPanel ? square.steps.size() * kHalfPanelStepBytes : kVectorBytes;
        Sums sums[Rows][Vectors];
        Unroll<Rows * Vectors>(
            [&](auto index) { sums[index / Vectors][index % Vectors] = hn::Zero(kTag<typename Dot::Sum>); });
        const auto settle = [&] {
            Unroll<Rows * Vectors>([&](auto index) { KeepInRegister(sums[index / Vectors][index % Vectors]); });
        };

        size_t step = 0;
        do {
            fetch(Rows);
            const size_t first = square.steps[step];
            const std::byte* weights = strip.weights + step * kHalfPanelStepBytes;
            uint32_t groups = square.liveGroups == nullptr ? kAllGroups : square.liveGroups[step];
            settle();
            do {
                const size_t offset = static_cast<size_t>(std::countr_zero(groups)) * kGroupBytes;
                AddGroup(sums, strip, first + offset, weights + offset * kHalfPanel, vectorStride);
                groups &= groups - 1;
            } while (groups != 0);
            settle();
        } while (++step != square.steps.size());

        if constexpr (Dot::kPairsPixels) {
            Unroll<Rows / 2 * Vectors>([&](auto index) {
                Dot::Unpair(sums[index / Vectors * 2][index % Vectors], sums[index / Vectors * 2 + 1][index % Vectors]);
            });
        }
        Unroll<Rows * Vectors>([&](auto index) {
            Store(sums[index / Vectors][index % Vectors],
                  strip.sums + index / Vectors * kSquareSumsStride + index % Vectors * kVectorBytes);
        });
        return Rows;
    }

    template <size_t Rows, size_t Vectors>
    static HWY_INLINE void AddGroup(Sums (&sums)[Rows][Vectors], const Strip<Rows>& strip, size_t offset,
                                    const std::byte* weights, size_t vectorStride) {
        constexpr size_t kTogether = Dot::kPairsPixels ? 2 : 1;
        constexpr size_t kLoads = kTogether * Vectors;
        decltype(Dot::LoadWeights(weights)) loaded[kLoads];
        Unroll<kLoads>([&](auto load) { loaded[load] = Dot::LoadWeights(weights + load * vectorStride); });
        Unroll<Rows / kTogether>([&](auto index) {
            constexpr size_t kRow = index * kTogether;
            const auto values = InputsOf(strip.inputs + kRow, offset);
            Unroll<kLoads>([&](auto load) {
                Sums& sum = sums[kRow + load % kTogether][load / kTogether];
                sum = Dot::Add(sum, values, loaded[load]);
            });
        });
    }

    static HWY_INLINE auto InputsOf(const std::byte* const* rows, size_t offset) {
        if constexpr (Dot::kPairsPixels) {
            return Dot::LoadPair(rows[0] + offset, rows[1] + offset);
        } else {
            return Dot::Broadcast(rows[0] + offset);
        }
    }
};

template <typename Summer, typename Conversion>
constexpr MatrixKernels kVectorMatrices = {.valueBytes = kVectorBytes / Conversion::kValues,
                                           .groupBytes = Summer::kGroupBytes,
                                           .takesSigned = kQuantizesFloats<Conversion> && IntegerDot::kTakesSigned,
                                           .hasTiles = false,
                                           .writesPlanes = !kQuantizesFloats<Conversion>,
                                           .lanes = kLanes<float>,
                                           .stage = StageRows<Conversion>,
                                           .gather = GatherRows,
                                           .multiply = MultiplySquares<Summer, WriteFloats<Conversion>>};

} // namespace tenon::neon::TENON_ISA
