#include "neon/kernels/FloatLines.hpp"

// The two layers of a transformer that work on one line at a time.
namespace tenon::neon::TENON_ISA {
namespace {

/// The mean of `term(values)` over a line, in each lane.
template <typename Term>
HWY_INLINE Vec<float> MeanOver(const float* line, size_t length, Term term) {
    auto sum = hn::Zero(kFloatTag);
    for (size_t first = 0; first < length; first += kRun * kFloatLanes) {
        const size_t end = AtMost(first + kRun * kFloatLanes, length);
        auto even = hn::Zero(kFloatTag);
        auto odd = hn::Zero(kFloatTag);
        size_t index = first;
        for (; index + 2 * kFloatLanes <= end; index += 2 * kFloatLanes) {
            even = hn::Add(even, term(LoadFloats(line + index)));
            odd = hn::Add(odd, term(LoadFloats(line + index + kFloatLanes)));
        }
        for (; index < end; index += kFloatLanes) {
            const size_t lanes = AtMost(end - index, kFloatLanes);
            even =
                hn::Add(even, hn::IfThenElseZero(hn::FirstN(kFloatTag, lanes), term(LoadFloats(line + index, lanes))));
        }
        sum = hn::Add(sum, hn::Add(even, odd));
    }
    return hn::Div(hn::SumOfLanes(kFloatTag, sum), hn::Set(kFloatTag, static_cast<float>(length)));
}

struct Pairs {
    Vec<float> first;
    Vec<float> second;
};

/// How many of the elements of so many interleaved pairs are in a second vector.
constexpr size_t InSecondVector(size_t pairs) { return 2 * pairs - AtMost(2 * pairs, kFloatLanes); }

/// So many pairs of a line, from the pair `index` on.
HWY_INLINE Pairs LoadPairs(const RotaryTask& task, const float* line, size_t index, size_t count) {
    if (!task.isInterleaved) {
        return {LoadFloats(line + index, count), LoadFloats(line + task.width / 2 + index, count)};
    }
    const auto low = LoadFloats(line + 2 * index, AtMost(2 * count, kFloatLanes));
    const size_t rest = InSecondVector(count);
    const auto high = rest > 0 ? LoadFloats(line + 2 * index + kFloatLanes, rest) : hn::Zero(kFloatTag);
    return {hn::ConcatEven(kFloatTag, high, low), hn::ConcatOdd(kFloatTag, high, low)};
}

HWY_INLINE void StorePairs(const RotaryTask& task, const Pairs& pairs, float* line, size_t index, size_t count) {
    if (!task.isInterleaved) {
        StoreFloats(pairs.first, line + index, count);
        StoreFloats(pairs.second, line + task.width / 2 + index, count);
        return;
    }
    float mixed[2 * kFloatLanes];
    hn::StoreInterleaved2(pairs.first, pairs.second, kFloatTag, mixed);
    StoreFloats(LoadFloats(mixed), line + 2 * index, AtMost(2 * count, kFloatLanes));
    if (const size_t rest = InSecondVector(count); rest > 0) {
        StoreFloats(LoadFloats(mixed + kFloatLanes), line + 2 * index + kFloatLanes, rest);
    }
}

HWY_INLINE Pairs LoadEntries(const RotaryTask& task, const float* table, size_t index, size_t count) {
    if (task.hasEntryForEachElement) {
        return LoadPairs(task, table, index, count);
    }
    const auto entries = LoadFloats(table + index, count);
    return {entries, entries};
}

} // namespace

[[gnu::flatten]] void NormalizeLines(const LayerNormTask& task) {
    const size_t length = task.length;
    const float* scale = task.scale;
    const float* bias = task.bias;
    for (size_t line = 0; line < task.lines; ++line) {
        const float* input = task.input + line * length;
        float* output = task.output + line * length;

        // The variance takes a pass of its own, since the difference of two means would cancel.
        const auto mean = task.isRms ? hn::Zero(kFloatTag) : MeanOver(input, length, [](Vec<float> x) { return x; });
        const auto variance =
            MeanOver(input, length, [&](Vec<float> x) { return hn::Mul(hn::Sub(x, mean), hn::Sub(x, mean)); });
        const auto inverse =
            hn::Div(hn::Set(kFloatTag, 1.0F), hn::Sqrt(hn::Add(variance, hn::Set(kFloatTag, task.epsilon))));
        ForEachVector<float, true>(0, length, [&](size_t index, size_t lanes) {
            const auto unit = hn::Mul(hn::Sub(LoadFloats(input + index, lanes), mean), inverse);
            const auto scaled = hn::Mul(unit, LoadFloats(scale + index, lanes));
            StoreFloats(bias == nullptr ? scaled : hn::Add(scaled, LoadFloats(bias + index, lanes)), output + index,
                        lanes);
        });
    }
}

[[gnu::flatten]] void RotateLines(const RotaryTask& task) {
    const RotaryTask own = task; // a copy, which the stores can't alias
    for (size_t line = 0; line < own.lines; ++line) {
        const float* input = own.input + line * own.length;
        float* output = own.output + line * own.length;
        ForEachVector<float, false>(0, own.width / 2, [&](size_t index, size_t count) {
            const Pairs x = LoadPairs(own, input, index, count);
            const Pairs cosines = LoadEntries(own, own.cosines + line * own.tableStride, index, count);
            const Pairs sines = LoadEntries(own, own.sines + line * own.tableStride, index, count);
            const Pairs turned = {hn::Sub(hn::Mul(x.first, cosines.first), hn::Mul(x.second, sines.first)),
                                  hn::Add(hn::Mul(x.second, cosines.second), hn::Mul(x.first, sines.second))};
            StorePairs(own, turned, output, index, count);
        });
        if (own.length > own.width) {
            std::memcpy(output + own.width, input + own.width, (own.length - own.width) * sizeof(float));
        }
    }
}

} // namespace tenon::neon::TENON_ISA
