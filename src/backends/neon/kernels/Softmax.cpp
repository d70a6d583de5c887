#include "neon/kernels/VectorMath.hpp"

// Softmax along contiguous lines of floats.
namespace tenon::neon::TENON_ISA {
namespace {

[[gnu::flatten]] void SoftmaxOfLine(const float* input, float* output, size_t count, float beta) {
    constexpr auto kD = kTag<float>;
    const auto load = [](const float* values, size_t lanes) {
        return LoadWidened<float, float>(reinterpret_cast<const std::byte*>(values), lanes);
    };

    // Taking the largest logit from each changes nothing, but keeps exp from overflowing.
    const auto sign = hn::Set(kD, beta < 0 ? -1.0F : 1.0F);
    auto largest = hn::Neg(hn::Inf(kD));
    ForEachVector<float, true>(0, count, [&](size_t index, size_t lanes) {
        largest =
            hn::IfThenElse(hn::FirstN(kD, lanes), hn::Max(largest, hn::Mul(load(input + index, lanes), sign)), largest);
    });
    largest = hn::MaxOfLanes(kD, largest);

    const auto steepness = hn::Abs(hn::Set(kD, beta));
    auto sum = hn::Zero(kD);
    for (size_t first = 0; first < count; first += kRun * kLanes<float>) {
        auto run = hn::Zero(kD);
        ForEachVector<float, true>(first, AtMost(first + kRun * kLanes<float>, count), [&](size_t index, size_t lanes) {
            const auto power = RealMath<float>::ExpOfNegative(
                hn::Mul(hn::Sub(hn::Mul(load(input + index, lanes), sign), largest), steepness));
            StoreFirst(power, reinterpret_cast<std::byte*>(output + index), lanes);
            run = hn::Add(run, hn::IfThenElseZero(hn::FirstN(kD, lanes), power));
        });
        sum = hn::Add(sum, run);
    }

    const auto inverse = hn::Div(hn::Set(kD, 1.0F), hn::SumOfLanes(kD, sum));
    ForEachVector<float, true>(0, count, [&](size_t index, size_t lanes) {
        StoreFirst(hn::Mul(load(output + index, lanes), inverse), reinterpret_cast<std::byte*>(output + index), lanes);
    });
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
    for (size_t line = 0; line < lines; ++line) {
        SoftmaxOfLine(input + line * length, output + line * length, length, beta);
    }
}

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallSoftmax(Kernels& kernels) {
    kernels.softmax = TENON_ISA::Softmax;
}

template void InstallSoftmax<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
