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

/// Joins the input rows under some of an image's output rows, from `y` on, each into a line. Returns how many that was:
/// up to `most` if their windows are whole, and else one.
template <bool IsMax>
HWY_INLINE size_t PoolDown(const PoolRowsTask& task, const float* image, size_t y, size_t most, float* lines) {
    const size_t length = task.x.input * task.channels;
    const size_t begin = y * task.y.stride; // from the start of the padding
    const size_t top = begin - AtMost(begin, task.y.padBefore);
    const size_t bottom = AtMost(begin + task.y.taps - task.y.padBefore, task.y.input);
    size_t alike = 1;
    while (alike < most && bottom - top == task.y.taps && bottom + alike * task.y.stride <= task.y.input) {
        ++alike;
    }
    WithTermCount(bottom - top, [&](auto terms) {
        ForEachVector<float, true>(0, length, [&](size_t first, size_t count) {
            for (size_t line = 0; line < alike; ++line) {
                const float* rows = image + (top + line * task.y.stride) * length + first;
                const auto termOf = [&](size_t term) { return LoadFloats(rows + term * length, count); };
                StoreFloats(JoinTerms<IsMax>(terms, termOf), lines + line * task.lineLength + first, count);
            }
        });
    });
    return alike;
}

/// Makes so many output rows from their lines. `rowShares` are theirs.
template <bool IsMax>
HWY_INLINE void PoolAcross(const PoolRowsTask& task, size_t rows, const float* rowShares, float* output) {
    const size_t length = task.x.output * task.channels;
    const size_t stride = task.x.stride;
    const auto run = [&](auto terms, auto load) {
        ForEachVector<float, true>(0, length, [&](size_t first, size_t count) {
            const auto shares = IsMax ? hn::Zero(kFloatTag) : LoadFloats(task.shares + first, count);
            for (size_t row = 0; row < rows; ++row) {
                const float* line = task.lines + row * task.lineLength;
                auto total = JoinTerms<IsMax>(terms, [&](size_t term) { return load(line, term, first, count); });
                if constexpr (!IsMax) {
                    total = hn::Mul(total, hn::Mul(shares, hn::Set(kFloatTag, rowShares[row])));
                }
                StoreFloats(total, output + row * length + first, count);
            }
        });
    };
    const auto neighbours = [&](const float* line, size_t term, size_t first, size_t /*count*/) {
        return LoadFloats(line + first + term * task.channels);
    };
    const auto everyOther = [&](const float* line, size_t term, size_t first, size_t /*count*/) {
        const float* start = line + 2 * first + term;
        return hn::ConcatEven(kFloatTag, LoadFloats(start + kFloatLanes), LoadFloats(start));
    };
    const auto scattered = [&](const float* line, size_t term, size_t first, size_t count) {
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
    size_t y = task.firstRow % task.y.output;
    for (size_t row = task.firstRow, rows = 0; row < task.endRow; row += rows) {
        rows = AtMost(AtMost(task.endRow - row, task.y.output - y), task.lineCount);
        float* lines = task.lines + task.x.padBefore * task.channels;
        for (size_t line = 0; line < rows;) {
            line += PoolDown<IsMax>(task, image, y + line, rows - line, lines + line * task.lineLength);
        }
        PoolAcross<IsMax>(task, rows, IsMax ? nullptr : task.rowShares + y,
                          task.output + row * task.x.output * task.channels);
        y += rows;
        if (y == task.y.output) {
            y = 0;
            image += imageLength;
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
