#pragma once

#include "neon/kernels/Dot.hpp"
#include "neon/kernels/Matrix.hpp"

namespace tenon::neon::TENON_ISA {

/// Sums a square with a Dot, in strips whose sums stay in registers.
template <typename Dot>
class VectorSummer {
public:
    static constexpr size_t kGroupBytes = Dot::kGroup * Dot::kValueBytes;

    template <typename Fetch, typename Pending>
    HWY_INLINE void Sum(const Square& square, const Fetch& fetch, Pending& /*pending*/) const {
        constexpr size_t kTallest = kHas32Registers ? 8 : 4;
        constexpr size_t kShortest = Dot::kPairsPixels ? 2 : 1;
        for (size_t channel = 0; channel < square.channels; channel += 2 * kLanes<float>) {
            const auto fetchOnce = [&](size_t rows) { fetch(channel == 0 ? rows : 0); };
            for (size_t row = 0; row < square.rows;) {
                if (square.rows - row <= 2) {
                    row += SumStrip<kShortest, 2>(square, row, channel, fetchOnce);
                } else if (square.channels - channel <= kLanes<float>) {
                    row += SumStrip<kTallest, 1>(square, row, channel, fetchOnce);
                } else {
                    row += SumStrip<kTallest, 2>(square, row, channel, fetchOnce);
                }
            }
        }
    }

private:
    using Sums = Vec<typename Dot::Sum>;

    static HWY_INLINE void Unpair([[maybe_unused]] Sums& first, [[maybe_unused]] Sums& second) {
        if constexpr (Dot::kPairsPixels) {
            Dot::Unpair(first, second);
        }
    }

    /// Returns `Rows`.
    template <size_t Rows, size_t Vectors, typename Fetch>
    static HWY_INLINE size_t SumStrip(const Square& square, size_t firstRow, size_t channel, const Fetch& fetch) {
        Sums sums[Rows][Vectors];
        Unroll<Rows * Vectors>(
            [&](auto index) { sums[index / Vectors][index % Vectors] = hn::Zero(kTag<typename Dot::Sum>); });
        const auto settle = [&] {
            Unroll<Rows * Vectors>([&](auto index) { KeepInRegister(sums[index / Vectors][index % Vectors]); });
        };
        const std::byte* weights = square.weights + channel * kGroupBytes;
        const size_t* step = square.steps.data();
        do {
            fetch(Rows);
            const std::byte* inputs = square.inputs + *step + firstRow * kPlaneRowBytes;
            settle();
#pragma GCC unroll 1
            for (size_t offset = 0; offset < kPlaneRowBytes; offset += kGroupBytes) {
                AddGroup(sums, inputs + offset, weights + offset * kSquareSide);
            }
            settle();
            weights += kPanelStepBytes;
        } while (++step != square.steps.data() + square.steps.size());
        Unroll<Rows * Vectors>([&](auto index) {
            constexpr size_t kRow = index / Vectors;
            constexpr size_t kVector = index % Vectors;
            if constexpr (kRow % 2 == 0 && kRow + 1 < Rows) {
                Unpair(sums[kRow][kVector], sums[kRow + 1][kVector]);
            }
            Store(sums[kRow][kVector], square.sums + (firstRow + kRow) * kSquareSumsStride + channel * sizeof(float) +
                                           kVector * kVectorBytes);
        });
        return Rows;
    }

    template <size_t Rows, size_t Vectors>
    static HWY_INLINE void AddGroup(Sums (&sums)[Rows][Vectors], const std::byte* inputs, const std::byte* weights) {
        constexpr size_t kTogether = Dot::kPairsPixels ? 2 : 1;
        constexpr size_t kLoads = kTogether * Vectors;
        decltype(Dot::LoadWeights(weights)) loaded[kLoads];
        Unroll<kLoads>([&](auto load) { loaded[load] = Dot::LoadWeights(weights + load * kVectorBytes); });
        Unroll<Rows / kTogether>([&](auto index) {
            constexpr size_t kRow = index * kTogether;
            const auto values = Dot::Broadcast(inputs + kRow * kPlaneRowBytes);
            Unroll<kLoads>([&](auto load) {
                Sums& sum = sums[kRow + load % kTogether][load / kTogether];
                sum = Dot::Add(sum, values, loaded[load]);
            });
        });
    }
};

template <typename Dot, typename Conversion, typename Outputs>
constexpr MatrixKernels kVectorMatrices = {.valueBytes = Dot::kValueBytes,
                                           .groupBytes = VectorSummer<Dot>::kGroupBytes,
                                           .takesSigned = Dot::kTakesSigned,
                                           .hasTiles = false,
                                           .lanes = kLanes<float>,
                                           .stage = StageRows<Conversion>,
                                           .gather = GatherRows,
                                           .multiply = MultiplySquares<VectorSummer<Dot>, Outputs>};

} // namespace tenon::neon::TENON_ISA
