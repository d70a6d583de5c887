#pragma once

#include "neon/ConvolutionKernels.hpp"
#include "neon/kernels/Narrow.hpp"

// The transforms of Winograd's method for pairs of outputs, with any filter. products/Pairing.hpp has the algebra.
namespace tenon::neon::TENON_ISA {

/// With so many addends, or with 0 for any count.
template <size_t Addends>
[[gnu::flatten]] HWY_NOINLINE void CombineRuns(const CombineTask& given) {
    const CombineTask task = given; // a copy, which the stores can't alias
    constexpr size_t kHeld = Addends == 0 ? 1 : Addends;
    const std::byte* sources[kHeld];
    Vec<float> factors[kHeld];
    Unroll<kHeld>([&](auto index) {
        sources[index] = task.source + task.addends[index].offset;
        factors[index] = hn::Set(kTag<float>, task.addends[index].factor);
    });
    std::byte* target = task.target;
    for (const size_t place : task.places) {
        for (size_t done = 0; done < task.length * sizeof(float); done += kVectorBytes) {
            Vec<float> sum = hn::Mul(Load(kTag<float>, sources[0] + place + done), factors[0]);
            Unroll<kHeld - 1>([&](auto index) {
                sum = hn::MulAdd(Load(kTag<float>, sources[index + 1] + place + done), factors[index + 1], sum);
            });
            for (size_t index = 1; Addends == 0 && index < task.addends.size(); ++index) {
                const CombineTask::Addend& addend = task.addends[index];
                sum = hn::MulAdd(Load(kTag<float>, task.source + addend.offset + place + done),
                                 hn::Set(kTag<float>, addend.factor), sum);
            }
            Store(sum, target + done);
        }
        target += task.targetStride;
    }
}

inline void Combine(const CombineTask& task) {
    switch (task.addends.size()) {
    case 1:
        CombineRuns<1>(task);
        break;
    case 2:
        CombineRuns<2>(task);
        break;
    case 4:
        CombineRuns<4>(task);
        break;
    default:
        CombineRuns<0>(task);
        break;
    }
}

/// A pair of outputs from the products along one axis. A single product is both.
template <size_t Products>
HWY_INLINE std::array<Vec<float>, 2> PairOf(auto product) {
    const Vec<float> first = product(0);
    if constexpr (Products == 1) {
        return {first, first};
    } else if constexpr (Products == 3) {
        const Vec<float> second = product(1);
        return {hn::Add(first, second), hn::Sub(second, product(2))};
    } else {
        const Vec<float> second = product(1);
        const Vec<float> third = product(2);
        return {hn::Add(hn::Add(first, second), third), hn::Sub(hn::Sub(second, third), product(3))};
    }
}

template <size_t Rows, size_t Columns>
[[gnu::flatten]] bool FinishPairs(const PairsTask& given) {
    const PairsTask task = given; // a copy, which the stores can't alias
    const Finisher finisher(task.stage);
    Vec<float> total = hn::Zero(kTag<float>); // NaN if any output is
    const std::byte* products = task.products;
    for (const PairsTask::Tile tile : task.tiles) {
        for (size_t channel = 0; channel < task.channels; channel += kLanes<float>) {
            const size_t count = AtMost(task.channels - channel, kLanes<float>);
            const size_t offset = channel * sizeof(float);
            std::array<Vec<float>, 2> halves[Rows];
            Unroll<Rows>([&](auto row) {
                halves[row] = PairOf<Columns>([&](size_t column) {
                    return Load(kTag<float>, products + (row * Columns + column) * task.productStride + offset);
                });
            });
            const Vec<float> biases = LoadFirst(kTag<float>, task.biases + offset, count);
            Unroll<Columns == 1 ? 1 : 2>([&](auto x) {
                const auto outputs = PairOf<Rows>([&](size_t row) { return halves[row][x]; });
                total = hn::Add(total, hn::Add(outputs[0], outputs[1]));
                Unroll<Rows == 1 ? 1 : 2>([&](auto y) {
                    if ((y == 0 || tile.hasSecondRow) && (x == 0 || tile.hasSecondColumn)) {
                        finisher.Store(hn::Add(outputs[y], biases),
                                       task.output + tile.output + y * task.rowGap + x * task.columnGap + offset,
                                       count);
                    }
                });
            });
        }
        products += task.tileStride;
    }
    return !hn::AllFalse(kTag<float>, hn::IsNaN(total));
}

template <size_t Rows>
PairsKernel FindPairsOfRows(size_t columns) {
    if (columns == 1) {
        return FinishPairs<Rows, 1>;
    }
    return columns == 3 ? FinishPairs<Rows, 3> : FinishPairs<Rows, 4>;
}

inline PairsKernel FindPairs(size_t rows, size_t columns) {
    if (rows == 1) {
        return FindPairsOfRows<1>(columns);
    }
    return rows == 3 ? FindPairsOfRows<3>(columns) : FindPairsOfRows<4>(columns);
}

} // namespace tenon::neon::TENON_ISA
