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
            const auto loadInputs = [&](size_t offset) { return LoadWidened<Sum, Input>(task.image + offset, count); };

            Vec<Sum> sums[Outputs];
            Unroll<Outputs>([&](auto output) { sums[output] = Load(kTag<Sum>, weights); });
            const std::byte* header = weights;
            weights += Dot::kHeaderVectors * kVectorBytes;

            for (size_t tapY = 0; tapY < task.tapsY; ++tapY) {
                const size_t y = task.top + tapY * task.dilationY;
                const size_t width = y < task.height ? task.width : 0;
                for (size_t tapGroup = 0; tapGroup < tapGroups; ++tapGroup) {
                    Vec<Sum> row[Taps];
                    Unroll<Taps>([&](auto tap) { row[tap] = Load(kTag<Sum>, weights + tap * kVectorBytes); });
                    weights += Taps * kVectorBytes;

                    size_t x = task.left + firstOutput * task.strideX + tapGroup * task.dilationX;
                    size_t offset = (y * task.width + x) * pixelBytes + channel * sizeof(Input);
                    Unroll<kColumns>([&](auto column) {
                        const Vec<Sum> inputs = HWY_LIKELY(x < width) ? loadInputs(offset) : padding;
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
