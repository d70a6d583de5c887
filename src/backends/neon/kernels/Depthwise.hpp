#pragma once

#include "Dot.hpp"
#include "Narrow.hpp"

// Depthwise convolution. A tile is one vector of channels for several neighbouring outputs of a row, which share the
// inputs that they have in common.
namespace tenon::neon::TENON_ISA {

/// Taps and Stride are those of the filter's rows. Any other filter is taken one tap at a time, as <1, 1>.
template <typename Dot, typename Input, size_t Taps, size_t Stride, size_t Outputs>
// NOLINTNEXTLINE(readability-function-cognitive-complexity): the sums must stay in one function's registers
[[gnu::flatten]] void DepthwiseRow(const DepthwiseTask& given) {
    using Sum = typename Dot::Sum;

    constexpr size_t kColumns = (Outputs - 1) * Stride + Taps;

    const DepthwiseTask task = given; // a copy, which the stores can't alias
    const size_t pixelBytes = task.channels * sizeof(Input);
    const size_t columnStep = Taps == 1 ? task.strideX : 1;
    const size_t tapGroups = Taps == 1 ? task.tapsX : 1;
    const Vec<Sum> padding = hn::Set(kTag<Sum>, static_cast<Sum>(task.paddingValue));
    const Finisher finisher(task.stage);

    for (size_t firstOutput = 0; firstOutput < task.outputWidth; firstOutput += Outputs) {
        const std::byte* weights = task.weights;
        for (size_t channel = 0; channel < task.channels; channel += kLanes<Sum>) {
            const size_t count = AtMost(task.channels - channel, kLanes<Sum>);

            Vec<Sum> sums[Outputs];
            Unroll<Outputs>([&](auto output) { sums[output] = Load(kTag<Sum>, weights); });
            const std::byte* header = weights;
            weights += Dot::kHeaderVectors * kVectorBytes;

            for (size_t tapY = 0; tapY < task.tapsY; ++tapY) {
                const std::byte* inputRow = task.rows[tapY];
                for (size_t tapGroup = 0; tapGroup < tapGroups; ++tapGroup) {
                    Vec<Sum> row[Taps];
                    Unroll<Taps>([&](auto tap) { row[tap] = Load(kTag<Sum>, weights + tap * kVectorBytes); });
                    weights += Taps * kVectorBytes;

                    size_t x = task.left + firstOutput * task.strideX + tapGroup * task.dilationX;
                    size_t offset = x * pixelBytes + channel * sizeof(Input);
                    Unroll<kColumns>([&](auto column) {
                        const Vec<Sum> inputs =
                            HWY_LIKELY(x < task.width) ? LoadWidened<Sum, Input>(inputRow + offset, count) : padding;
                        x += columnStep;
                        offset += columnStep * pixelBytes;
                        Unroll<Taps>([&](auto tap) {
                            constexpr size_t kStart =
                                decltype(column)::value - decltype(tap)::value; // wraps if negative
                            if constexpr (kStart % Stride == 0 && kStart / Stride < Outputs) {
                                sums[kStart / Stride] = Dot::AddOne(sums[kStart / Stride], inputs, row[tap]);
                            }
                        });
                    });
                }
            }

            std::byte* target = task.output + firstOutput * pixelBytes + channel * sizeof(Input);
            Unroll<Outputs>([&](auto output) {
                if (HWY_UNLIKELY(firstOutput + output >= task.outputWidth)) {
                    return;
                }
                Dot::Finish(finisher, sums[output], header, kVectorBytes, target + output * pixelBytes, count);
            });
        }
    }
}

/// For floats and 3 by 3 taps: one vector of channels slides along one or two rows, with its weights in registers. Each
/// column is loaded once, and added to the outputs that are under way.
template <size_t Stride, size_t Rows>
[[gnu::flatten]] void SlideDepthwise(const DepthwiseTask& given) {
    constexpr size_t kInputRows = 3 + (Rows - 1) * Stride;
    const DepthwiseTask task = given; // a copy, which the stores can't alias
    const size_t pixelBytes = task.channels * sizeof(float);
    const Finisher finisher(task.stage);
    const std::byte* rows[kInputRows];
    Unroll<kInputRows>([&](auto row) { rows[row] = task.rows[row]; });

    for (size_t channel = 0; channel < task.channels; channel += kLanes<float>) {
        const size_t count = AtMost(task.channels - channel, kLanes<float>);
        Vec<float> weights[10]; // the first is the bias
        Unroll<10>([&](auto index) {
            weights[index] = Load(kTag<float>, task.weights + (channel / kLanes<float> * 10 + index) * kVectorBytes);
        });

        Vec<float> column[kInputRows];
        size_t x = task.left;
        const auto loadNext = [&] {
            if (HWY_LIKELY(x < task.width)) {
                Unroll<kInputRows>([&](auto row) {
                    column[row] = LoadFirst(kTag<float>, rows[row] + x * pixelBytes + channel * sizeof(float), count);
                });
            } else {
                Unroll<kInputRows>([&](auto row) { column[row] = hn::Zero(kTag<float>); });
            }
            ++x;
        };
        const auto add = [&](Vec<float> sum, auto row, size_t tapX) {
            Unroll<3>(
                [&](auto tapY) { sum = hn::MulAdd(column[row * Stride + tapY], weights[1 + 3 * tapY + tapX], sum); });
            return sum;
        };

        Vec<float> begun[Rows]; // outputs that have their first column
        Vec<float> halfway[Rows] = {};
        loadNext();
        Unroll<Rows>([&](auto row) { begun[row] = add(weights[0], row, 0); });
        std::byte* target = task.output + channel * sizeof(float);
        for (size_t output = 0; output < task.outputWidth; ++output, target += pixelBytes) {
            if (Stride == 2 || output == 0) {
                loadNext();
                Unroll<Rows>([&](auto row) { halfway[row] = add(begun[row], row, 1); });
                Unroll<Stride == 1 ? Rows : 0>([&](auto row) { begun[row] = add(weights[0], row, 0); });
            }
            loadNext();
            Unroll<Rows>([&](auto row) {
                finisher.Store(add(halfway[row], row, 2), target + row * task.outputWidth * pixelBytes, count);
                halfway[row] = add(begun[row], row, 1);
                begun[row] = add(weights[0], row, 0);
            });
        }
    }
}

template <typename Dot, typename Input, size_t Outputs>
DepthwiseKernel FindDepthwiseOfWidth(const DepthwiseTask& shape) {
    const auto is = [&](size_t taps, size_t stride) {
        return shape.tapsX == taps && shape.strideX == stride && shape.dilationX == 1;
    };
    if (is(3, 1)) {
        return DepthwiseRow<Dot, Input, 3, 1, Outputs>;
    }
    if (is(3, 2)) {
        return DepthwiseRow<Dot, Input, 3, 2, Outputs>;
    }
    if (is(5, 1)) {
        return DepthwiseRow<Dot, Input, 5, 1, Outputs>;
    }
    if (is(5, 2)) {
        return DepthwiseRow<Dot, Input, 5, 2, Outputs>;
    }
    return DepthwiseRow<Dot, Input, 1, 1, Outputs>;
}

template <typename Dot, typename Input>
DepthwiseKernel FindDepthwise(const DepthwiseTask& shape) {
    // A tile costs about two outputs more than it has, for its weights and its edges.
    const auto cost = [&](size_t outputs) { return (shape.outputWidth + outputs - 1) / outputs * (outputs + 2); };
    return cost(4) < cost(7) ? FindDepthwiseOfWidth<Dot, Input, 4>(shape) : FindDepthwiseOfWidth<Dot, Input, 7>(shape);
}

} // namespace tenon::neon::TENON_ISA
