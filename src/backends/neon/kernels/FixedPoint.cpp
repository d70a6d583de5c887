#include "neon/kernels/Dot.hpp"

// One row of floats times int8 weights, on the dot product of integers. FixedPointRow describes the method.
namespace tenon::neon::TENON_ISA {
namespace {

constexpr size_t kDigitBytes = IntegerDot::kValueBytes;
constexpr size_t kDigits = sizeof(int32_t) / kDigitBytes;
constexpr size_t kFixedPointPanelVectors = kHas32Registers || kDigits == 2 ? 4 : 2; // whose sums fit in registers
constexpr size_t kWeightBytes = kLanes<float> * IntegerDot::kGroup;                 // of a vector of channels in a step
constexpr size_t kStepBytes = IntegerDot::kGroup * sizeof(float); // of the floats, and of their digits too

/// So many steps of the largest digits and weights sum to 2^30. For bytes, no row is longer.
constexpr size_t kMostSteps = (size_t{1} << (24 - 8 * kDigitBytes)) / IntegerDot::kGroup;

/// Digits are signed. Where the dot product's first operand isn't, it takes the weights, raised by 128.
constexpr int32_t kWeightRaise = IntegerDot::kTakesSigned || kDigitBytes == 2 ? 0 : static_cast<int32_t>(0x80808080);

HWY_INLINE Vec<float> PowerOfTwo(Vec<int32_t> exponent) {
    return hn::BitCast(kTag<float>, hn::ShiftLeft<23>(hn::Add(exponent, hn::Set(kTag<int32_t>, 127))));
}

FixedPointRow Split(const std::byte* inputs, size_t count, std::byte* floats, std::byte* digits) {
    auto largest = hn::Zero(kTag<int32_t>);
    for (size_t done = 0; done < count; done += kLanes<float>) {
        const auto values = LoadFirst(kTag<float>, inputs + done * sizeof(float), AtMost(count - done, kLanes<float>));
        Store(values, floats + done * sizeof(float));
        largest = hn::Max(largest, hn::BitCast(kTag<int32_t>, hn::Abs(values)));
    }
    // All values are below 2^30 units, which leaves room for the carry between digits. The unit is a normal number.
    const auto exponent =
        hn::Max(hn::Sub(hn::ShiftRight<23>(hn::MaxOfLanes(kTag<int32_t>, largest)), hn::Set(kTag<int32_t>, 127 + 29)),
                hn::Set(kTag<int32_t>, -126));
    const Vec<float> unit = PowerOfTwo(exponent);
    const Vec<float> inverse = PowerOfTwo(hn::Neg(exponent));

    alignas(16) static constexpr uint8_t kByDigit[2][16] = {{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15},
                                                            {0, 1, 4, 5, 2, 3, 6, 7, 8, 9, 12, 13, 10, 11, 14, 15}};
    const auto halves = hn::Set(kTag<int32_t>, kDigitBytes == 1 ? 0x808080 : 0x8000);
    auto lost = hn::Zero(kTag<float>);
    auto raised = hn::Zero(kTag<int32_t>);
    for (size_t offset = 0; offset < count * sizeof(float); offset += kVectorBytes) {
        const auto values = Load(kTag<float>, floats + offset);
        const auto units = RoundToInt(hn::Mul(values, inverse));
        lost = hn::Add(lost, hn::Abs(hn::NegMulAdd(hn::ConvertTo(kTag<float>, units), unit, values)));
        const auto bytes = hn::BitCast(kTag<uint8_t>, hn::Xor(hn::Add(units, halves), halves));
        const auto sorted = hn::BitCast(
            kTag<int32_t>, hn::TableLookupBytes(bytes, hn::LoadDup128(kTag<uint8_t>, kByDigit[kDigitBytes - 1])));
        Store(sorted, digits + offset);
        raised = IntegerDot::Add(raised, hn::Set(kTag<int32_t>, kWeightRaise), sorted);
    }

    FixedPointRow row{floats, digits, hn::GetLane(unit), 128 * hn::GetLane(hn::SumOfLanes(kTag<float>, lost)), {}};
    int32_t lanes[kLanes<int32_t>];
    hn::StoreU(raised, kTag<int32_t>, lanes);
    Unroll<kLanes<int32_t>>([&](auto lane) { row.starts[lane % kDigits] -= lanes[lane]; });
    return row;
}

/// One vector of channels, with each weight as a float.
HWY_NOINLINE Vec<float> SumFloats(const std::byte* floats, size_t steps, const std::byte* weights, size_t stride) {
    Vec<float> sums[IntegerDot::kGroup];
    Unroll<IntegerDot::kGroup>([&](auto index) { sums[index] = hn::Zero(kTag<float>); });
    for (size_t step = 0; step < steps; ++step) {
        const auto group = CompactDot::LoadWeights(weights + step * stride);
        Unroll<IntegerDot::kGroup>([&](auto index) {
            constexpr int kRest = 32 - 8 * kDigitBytes;
            const auto weight = hn::ShiftRight<kRest>(hn::ShiftLeft<kRest - 8 * kDigitBytes * index>(group));
            const auto input = ReadScalar<float>(floats + step * kStepBytes + index * sizeof(float));
            sums[index] = hn::MulAdd(hn::ConvertTo(kTag<float>, weight), hn::Set(kTag<float>, input), sums[index]);
        });
    }
    Unroll<IntegerDot::kGroup - 1>([&](auto index) { sums[0] = hn::Add(sums[0], sums[index + 1]); });
    return sums[0];
}

/// Adds some steps from `first` on to the totals.
template <size_t Vectors>
[[gnu::flatten]] HWY_NOINLINE void SumDigits(const FixedPointRow& row, size_t first, size_t steps,
                                             const std::byte* weights, Vec<float>* totals) {
    Vec<int32_t> sums[kDigits][Vectors];
    Unroll<kDigits * Vectors>([&](auto index) {
        sums[index / Vectors][index % Vectors] = hn::Set(kTag<int32_t>, row.starts[index / Vectors]);
        KeepInRegister(sums[index / Vectors][index % Vectors]);
    });
    const std::byte* digits = row.digits + first * kStepBytes;
    weights += first * Vectors * kWeightBytes;
    do {
        Vec<int32_t> raised[Vectors];
        Unroll<Vectors>([&](auto vector) {
            raised[vector] =
                hn::Xor(CompactDot::LoadWeights(weights + vector * kWeightBytes), hn::Set(kTag<int32_t>, kWeightRaise));
        });
        Unroll<kDigits>([&](auto digit) {
            const auto group = hn::Set(kTag<int32_t>, ReadScalar<int32_t>(digits + digit * sizeof(int32_t)));
            Unroll<Vectors>([&](auto vector) {
                sums[digit][vector] = IntegerDot::Add(sums[digit][vector], raised[vector], group);
            });
        });
        weights += Vectors * kWeightBytes;
        digits += kStepBytes;
    } while (--steps != 0);

    Unroll<Vectors>([&](auto vector) {
        auto units = hn::Zero(kTag<float>);
        Unroll<kDigits>([&](auto place) {
            Vec<int32_t>& sum = sums[kDigits - 1 - place][vector];
            KeepInRegister(sum);
            units = hn::MulAdd(units, hn::Set(kTag<float>, 1 << 8 * kDigitBytes), hn::ConvertTo(kTag<float>, sum));
        });
        totals[vector] = hn::MulAdd(units, hn::Set(kTag<float>, row.unit), totals[vector]);
    });
}

void Multiply(const FixedPointRow& row, const FixedPointTask& task) {
    const size_t vectors = (task.channels - 1) / kLanes<float> + 1;
    const size_t stride = vectors * kVectorBytes;
    const std::byte* weights = task.weights;
    Vec<float> totals[kFixedPointPanelVectors];
    Unroll<kFixedPointPanelVectors>([&](auto vector) { totals[vector] = hn::Zero(kTag<float>); });
    Unroll<kFixedPointPanelVectors>([&](auto less) {
        for (size_t first = 0; vectors == less + 1 && first < task.steps; first += kMostSteps) {
            SumDigits<less + 1>(row, first, AtMost(task.steps - first, kMostSteps), weights, totals);
        }
    });

    const Finisher finisher(task.stage);
    const auto leastTrusted = hn::Set(kTag<float>, row.error * 0x1p17F);
    for (size_t vector = 0; vector < vectors; ++vector) {
        const size_t offset = vector * kVectorBytes;
        const auto biases = Load(kTag<float>, task.header + offset);
        const auto scales = Load(kTag<float>, task.header + stride + offset);
        auto outputs = hn::MulAdd(totals[vector], scales, biases);
        // By a difference, which is NaN if both are infinite.
        const auto margins = hn::NegMulAdd(leastTrusted, scales, hn::Abs(outputs));
        if (!hn::AllTrue(kTag<float>, hn::Ge(margins, hn::Zero(kTag<float>)))) {
            outputs =
                hn::MulAdd(SumFloats(row.floats, task.steps, weights + vector * kWeightBytes, vectors * kWeightBytes),
                           scales, biases);
        }
        finisher.Store(outputs, task.output + offset, AtMost(task.channels - vector * kLanes<float>, kLanes<float>));
    }
}

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallFixedPoint(Kernels& kernels) {
    using namespace TENON_ISA;
    kernels.fixedPoint = {
        {kLanes<float>, kFixedPointPanelVectors, IntegerDot::kGroup, sizeof(float), 1, false, sizeof(float)},
        Split,
        Multiply};
}

template void InstallFixedPoint<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
