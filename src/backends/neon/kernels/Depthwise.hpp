#pragma once

#include "neon/kernels/Dot.hpp"
#include "neon/kernels/Narrow.hpp"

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
        ForEachVector<Sum>(0, task.channels, [&](size_t channel, auto count) {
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
        });
    }
}

/// For floats and 3 by 3 taps: some vectors of channels slide along one or two rows. Each column is loaded once, and
/// added to the outputs that are under way. `count` is of each vector's channels.
template <size_t Stride, size_t Rows, size_t Vectors>
HWY_INLINE void Slide(const DepthwiseTask& task, size_t channel, auto count) {
    constexpr size_t kInputRows = 3 + (Rows - 1) * Stride;
    const size_t pixelBytes = task.channels * sizeof(float);
    const size_t rowBytes = task.width * pixelBytes;
    const Finisher finisher(task.stage);
    const std::byte* rows[kInputRows];
    Unroll<kInputRows>([&](auto row) { rows[row] = task.rows[row] + channel * sizeof(float); });

    // One vector's bias and taps stay in registers.
    const std::byte* weights = task.weights + channel * 10 * sizeof(float);
    Vec<float> held[10];
    Unroll<10>([&](auto index) { held[index] = Load(kTag<float>, weights + index * kVectorBytes); });
    const auto weight = [&](size_t vector, size_t index) {
        return Vectors == 1 ? held[index] : Load(kTag<float>, weights + (10 * vector + index) * kVectorBytes);
    };

    Vec<float> begun[Vectors][Rows]; // outputs that have their first column
    Vec<float> halfway[Vectors][Rows];
    Unroll<Vectors * Rows>([&](auto index) { begun[index / Rows][index % Rows] = hn::Zero(kTag<float>); });
    size_t offset = task.left * pixelBytes; // wraps around in the padding
    std::byte* target = task.output + channel * sizeof(float);
    const auto takeColumn = [&](auto ends) {
        Unroll<Vectors>([&](auto vector) {
            Vec<float> column[kInputRows];
            Unroll<kInputRows>([&](auto row) { column[row] = hn::Zero(kTag<float>); });
            if (HWY_LIKELY(offset < rowBytes)) {
                Unroll<kInputRows>([&](auto row) {
                    column[row] = LoadFirst(kTag<float>, rows[row] + offset + vector * kVectorBytes, count);
                });
            }
            const auto add = [&](Vec<float>(&sums)[Rows], size_t tapX) {
                Unroll<3 * Rows>([&](auto index) {
                    constexpr size_t kTapY = index / Rows;
                    sums[index % Rows] = hn::MulAdd(column[index % Rows * Stride + kTapY],
                                                    weight(vector, 1 + 3 * kTapY + tapX), sums[index % Rows]);
                });
            };
            if constexpr (ends) {
                add(halfway[vector], 2);
                Unroll<Rows>([&](auto row) {
                    finisher.Store(halfway[vector][row],
                                   target + row * task.outputWidth * pixelBytes + vector * kVectorBytes, count);
                });
            }
            add(begun[vector], 1);
            Unroll<Rows>(
                [&](auto row) { halfway[vector][row] = std::exchange(begun[vector][row], weight(vector, 0)); });
            add(begun[vector], 0);
        });
        offset += pixelBytes;
    };
    Unroll<3 - Stride>([&](auto) { takeColumn(std::false_type()); });
    for (size_t output = 0; output < task.outputWidth; ++output, target += pixelBytes) {
        Unroll<Stride - 1>([&](auto) { takeColumn(std::false_type()); });
        takeColumn(std::true_type());
    }
}

template <size_t Stride, size_t Rows>
[[gnu::flatten]] void SlideDepthwise(const DepthwiseTask& given) {
    const DepthwiseTask task = given; // a copy, which the stores can't alias
    size_t done = 0;
    // A row's pixels often share a few of the cache's sets, so half a line would be gone before its turn.
    if constexpr (kVectorBytes == 32) {
        for (; done + 2 * kLanes<float> <= task.channels; done += 2 * kLanes<float>) {
            Slide<Stride, Rows, 2>(task, done, kLanes<float>);
        }
    }
    ForEachVector<float>(done, task.channels,
                         [&](size_t channel, auto count) { Slide<Stride, Rows, 1>(task, channel, count); });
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
