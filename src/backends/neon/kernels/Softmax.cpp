#include "neon/kernels/FloatLines.hpp"
#include "neon/kernels/VectorMath.hpp"

// Softmax and its logarithm along contiguous lines of floats.
namespace tenon::neon::TENON_ISA {
namespace {

/// The value that gives the largest logit. Taking it from each changes nothing, but keeps exp from overflowing.
HWY_INLINE float PeakOfLine(const float* line, size_t length, float beta) {
    const float sign = beta < 0 ? -1.0F : 1.0F;
    const auto signBit = hn::Set(kFloatTag, beta < 0 ? -0.0F : 0.0F);
    Vec<float> largest[4];
    Unroll<4>([&](auto part) { largest[part] = hn::Neg(hn::Inf(kFloatTag)); });
    size_t first = 0;
    for (; first + 4 * kFloatLanes <= length; first += 4 * kFloatLanes) {
        Unroll<4>([&](auto part) {
            largest[part] = hn::Max(largest[part], hn::Xor(LoadFloats(line + first + part * kFloatLanes), signBit));
        });
    }
    auto all = hn::Max(hn::Max(largest[0], largest[1]), hn::Max(largest[2], largest[3]));
    ForEachVector<float, true>(first, length, [&](size_t index, size_t lanes) {
        const auto next = hn::Xor(LoadFloats(line + index, lanes), signBit);
        all = hn::IfThenElse(hn::FirstN(kFloatTag, lanes), hn::Max(all, next), all);
    });
    return sign * hn::GetLane(hn::MaxOfLanes(kFloatTag, all));
}

HWY_INLINE Vec<float> LogitsOf(const float* values, size_t lanes, float peak, float beta) {
    return hn::Mul(hn::Sub(LoadFloats(values, lanes), hn::Set(kFloatTag, peak)), hn::Set(kFloatTag, beta));
}

/// Returns the sum of a line's exponentials, and writes them unless IsLog. Meanwhile it fetches the input that is so
/// far ahead.
template <bool IsLog>
HWY_INLINE float SumOfPowers(const float* input, float* output, size_t length, float peak, float beta, size_t ahead) {
    auto sum = hn::Zero(kFloatTag);
    for (size_t first = 0; first < length; first += kRun * kFloatLanes) {
        auto run = hn::Zero(kFloatTag);
        ForEachVector<float, true>(first, AtMost(first + kRun * kFloatLanes, length), [&](size_t index, auto lanes) {
            FetchFloat(input, index + ahead);
            auto power = RealMath<float>::ExpOfNegative(LogitsOf(input + index, lanes, peak, beta));
            FetchFloat(output, IsLog ? index : index + ahead);
            if constexpr (!IsLog) {
                StoreFloats(power, output + index, lanes);
            }
            if (lanes < kFloatLanes) {
                power = hn::IfThenElseZero(hn::FirstN(kFloatTag, lanes), power);
            }
            run = hn::Add(run, power);
        });
        sum = hn::Add(sum, run);
    }
    return hn::GetLane(hn::SumOfLanes(kFloatTag, sum));
}

/// There are kMostLinesAtOnce lines at most.
template <bool IsLog>
[[gnu::flatten]] void SoftmaxAlong(const float* input, float* output, size_t lines, size_t length, float beta) {
    float peaks[kMostLinesAtOnce];
    for (size_t line = 0; line < lines; ++line) {
        peaks[line] = PeakOfLine(input + line * length, length, beta);
    }
    alignas(kWidestVector) float sums[kMostLinesAtOnce] = {};
    for (size_t line = 0; line < lines; ++line) {
        const size_t start = line * length;
        sums[line] = SumOfPowers<IsLog>(input + start, output + start, length, peaks[line], beta, lines * length);
    }
    for (size_t line = 0; line < lines; ++line) {
        const size_t start = line * length;
        const auto term =
            IsLog ? RealMath<float>::Log(hn::Set(kFloatTag, sums[line])) : hn::Set(kFloatTag, 1 / sums[line]);
        const float peak = peaks[line];
        ForEachVector<float, true>(start, start + length, [&](size_t index, size_t lanes) {
            StoreFloats(IsLog ? hn::Sub(LogitsOf(input + index, lanes, peak, beta), term)
                              : hn::Mul(LoadFloats(output + index, lanes), term),
                        output + index, lanes);
        });
    }
}

template <bool IsLog>
void SoftmaxOfLines(const float* input, float* output, size_t lines, size_t length, float beta) {
    const size_t batch = LinesAtOnce(length);
    for (size_t line = 0; line < lines; line += batch) {
        SoftmaxAlong<IsLog>(input + line * length, output + line * length, AtMost(lines - line, batch), length, beta);
    }
}

constexpr size_t kShortLine = 12;

/// A line in each lane, since a short one would leave most of a vector empty. There are kBlock lines at most.
[[gnu::flatten]] void SoftmaxAcross(const float* input, float* output, size_t lines, size_t length, float beta) {
    constexpr auto kD = kTag<float>;
    alignas(kWidestVector) float columns[kShortLine][kBlock];
    for (size_t index = 0; index < length; ++index) {
        hn::Store(hn::Zero(kD), kD, &columns[index][(lines - 1) / kLanes<float> * kLanes<float>]);
        for (size_t line = 0; line < lines; ++line) {
            columns[index][line] = input[line * length + index];
        }
    }

    const auto sign = hn::Set(kD, beta < 0 ? -1.0F : 1.0F);
    const auto steepness = hn::Abs(hn::Set(kD, beta));
    for (size_t line = 0; line < lines; line += kLanes<float>) {
        Vec<float> values[kShortLine];
        auto largest = hn::Neg(hn::Inf(kD));
        for (size_t index = 0; index < length; ++index) {
            values[index] = hn::Mul(hn::Load(kD, &columns[index][line]), sign);
            largest = hn::Max(largest, values[index]);
        }
        auto sum = hn::Zero(kD);
        for (size_t index = 0; index < length; ++index) {
            values[index] = RealMath<float>::ExpOfNegative(hn::Mul(hn::Sub(values[index], largest), steepness));
            sum = hn::Add(sum, values[index]);
        }
        const auto inverse = hn::Div(hn::Set(kD, 1.0F), sum);
        for (size_t index = 0; index < length; ++index) {
            hn::Store(hn::Mul(values[index], inverse), kD, &columns[index][line]);
        }
    }

    for (size_t index = 0; index < length; ++index) {
        for (size_t line = 0; line < lines; ++line) {
            output[line * length + index] = columns[index][line];
        }
    }
}

void Softmax(const float* input, float* output, size_t lines, size_t length, float beta) {
    if (length <= kShortLine) {
        for (size_t line = 0; line < lines; line += kBlock) {
            SoftmaxAcross(input + line * length, output + line * length, AtMost(lines - line, kBlock), length, beta);
        }
        return;
    }
    SoftmaxOfLines<false>(input, output, lines, length, beta);
}

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallSoftmax(Kernels& kernels) {
    kernels.softmax = TENON_ISA::Softmax;
    kernels.logSoftmax = TENON_ISA::SoftmaxOfLines<true>;
}

template void InstallSoftmax<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
