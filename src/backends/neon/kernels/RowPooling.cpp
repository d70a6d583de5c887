#include "neon/LineKernels.hpp"
#include "neon/kernels/FloatLines.hpp"

#include <limits>

// Pooling with a row's neighbouring outputs in the lanes. A window costs its height plus its width, not their product.
namespace tenon::neon::TENON_ISA {
namespace {

/// The largest or the sum of `terms` vectors.
template <bool IsMax, typename TermOf>
HWY_INLINE Vec<float> JoinTerms(auto terms, TermOf termOf) {
    Vec<float> total = termOf(0);
    for (size_t term = 1; term < terms; ++term) {
        total = IsMax ? MaxOrNan(termOf(term), total) : hn::Add(total, termOf(term));
    }
    return total;
}

/// Calls `body` with the count as a constant if it is that of the usual windows.
template <typename Body>
HWY_INLINE void WithTermCount(size_t terms, Body body) {
    if (terms == 3) {
        body(kConstant<3>);
    } else if (terms == 2) {
        body(kConstant<2>);
    } else {
        body(terms);
    }
}

/// Joins the input rows under output row `y` of an image.
template <bool IsMax>
HWY_INLINE void PoolDown(const PoolRowsTask& task, const float* image, size_t y, float* line) {
    const size_t length = task.x.input * task.channels;
    const size_t begin = y * task.y.stride; // from the start of the padding
    const size_t top = begin - AtMost(begin, task.y.padBefore);
    const size_t bottom = AtMost(begin + task.y.taps - task.y.padBefore, task.y.input);
    const float* rows = image + top * length;
    WithTermCount(bottom - top, [&](auto terms) {
        ForEachVector<float, true>(0, length, [&](size_t first, size_t count) {
            const auto termOf = [&](size_t term) { return LoadFloats(rows + term * length + first, count); };
            StoreFloats(JoinTerms<IsMax>(terms, termOf), line + first, count);
        });
    });
}

/// Makes output row `y` from its line.
template <bool IsMax>
HWY_INLINE void PoolAcross(const PoolRowsTask& task, const float* line, size_t y, float* output) {
    const size_t length = task.x.output * task.channels;
    const size_t stride = task.x.stride;
    const auto run = [&](auto terms, auto load) {
        ForEachVector<float, true>(0, length, [&](size_t first, size_t count) {
            Vec<float> total = JoinTerms<IsMax>(terms, [&](size_t term) { return load(term, first, count); });
            if constexpr (!IsMax) {
                const auto share =
                    hn::Mul(LoadFloats(task.shares + first, count), hn::Set(kFloatTag, task.rowShares[y]));
                total = hn::Mul(total, share);
            }
            StoreFloats(total, output + first, count);
        });
    };
    const auto neighbours = [&](size_t term, size_t first, size_t /*count*/) {
        return LoadFloats(line + first + term * task.channels);
    };
    const auto everyOther = [&](size_t term, size_t first, size_t /*count*/) {
        const float* start = line + 2 * first + term;
        return hn::ConcatEven(kFloatTag, LoadFloats(start + kFloatLanes), LoadFloats(start));
    };
    const auto scattered = [&](size_t term, size_t first, size_t count) {
        constexpr auto kD = kTag<int32_t>;
        const auto lanes = hn::IfThenElseZero(hn::FirstN(kD, count), hn::Iota(kD, 0));
        return hn::GatherIndex(kFloatTag, line + first * stride + term,
                               hn::Mul(lanes, hn::Set(kD, static_cast<int32_t>(stride))));
    };
    if (stride == 1) {
        WithTermCount(task.x.taps, [&](auto terms) { run(terms, neighbours); });
    } else if (stride == 2) {
        WithTermCount(task.x.taps, [&](auto terms) { run(terms, everyOther); });
    } else {
        run(task.x.taps, scattered);
    }
}

/// Several rows go through each pass together, since a load that overlaps recent stores has to wait for them.
template <bool IsMax>
[[gnu::flatten]] void PoolRowsAs(const PoolRowsTask& given) {
    const PoolRowsTask task = given; // a copy, which the stores can't alias
    const auto padding = hn::Set(kFloatTag, IsMax ? -std::numeric_limits<float>::infinity() : 0.0F);
    ForEachVector<float, true>(0, task.lineCount * task.lineLength,
                               [&](size_t first, size_t count) { StoreFloats(padding, task.lines + first, count); });

    const size_t imageLength = task.y.input * task.x.input * task.channels;
    const float* image = task.input + task.firstRow / task.y.output * imageLength;
    size_t top = task.firstRow % task.y.output;
    for (size_t row = task.firstRow; row < task.endRow; row += task.lineCount) {
        const size_t rows = AtMost(task.endRow - row, task.lineCount);
        size_t y = top;
        for (size_t line = 0; line < rows; ++line) {
            PoolDown<IsMax>(task, image, y, task.lines + line * task.lineLength + task.x.padBefore * task.channels);
            if (++y == task.y.output) {
                y = 0;
                image += imageLength;
            }
        }
        for (size_t line = 0; line < rows; ++line) {
            PoolAcross<IsMax>(task, task.lines + line * task.lineLength, top,
                              task.output + (row + line) * task.x.output * task.channels);
            top = top + 1 == task.y.output ? 0 : top + 1;
        }
    }
}

void PoolRows(const PoolRowsTask& task) {
    if (task.shares == nullptr) {
        PoolRowsAs<true>(task);
    } else {
        PoolRowsAs<false>(task);
    }
}

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallRowPooling(Kernels& kernels) {
    kernels.poolRows = TENON_ISA::PoolRows;
}

template void InstallRowPooling<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
