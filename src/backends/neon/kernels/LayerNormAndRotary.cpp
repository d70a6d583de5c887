#include "neon/kernels/FloatLines.hpp"

#include <cfloat>

// The two layers of a transformer that work on one line at a time.
namespace tenon::neon::TENON_ISA {
namespace {

/// The sum of `term(index, values)` over a line.
template <typename Term>
HWY_INLINE float SumOver(const float* line, size_t length, Term term) {
    auto sum = hn::Zero(kFloatTag);
    for (size_t first = 0; first < length; first += kRun * kFloatLanes) {
        const size_t end = AtMost(first + kRun * kFloatLanes, length);
        Vec<float> runs[4];
        Unroll<4>([&](auto run) { runs[run] = hn::Zero(kFloatTag); });
        size_t index = first;
        for (; index + 4 * kFloatLanes <= end; index += 4 * kFloatLanes) {
            Unroll<4>([&](auto run) {
                const size_t place = index + run * kFloatLanes;
                runs[run] = hn::Add(runs[run], term(place, LoadFloats(line + place)));
            });
        }
        ForEachVector<float, true>(index, end, [&](size_t place, size_t lanes) {
            const auto terms = term(place, LoadFloats(line + place, lanes));
            sum = hn::Add(sum, hn::IfThenElseZero(hn::FirstN(kFloatTag, lanes), terms));
        });
        sum = hn::Add(sum, hn::Add(hn::Add(runs[0], runs[1]), hn::Add(runs[2], runs[3])));
    }
    return hn::GetLane(hn::SumOfLanes(kFloatTag, sum));
}

/// For a line whose squares overflow in their sum, though their mean may not.
HWY_NOINLINE float LargeVariance(const float* line, size_t length, float mean) {
    double squares = 0;
    for (size_t index = 0; index < length; ++index) {
        const float square = (line[index] - mean) * (line[index] - mean);
        squares += square;
    }
    return static_cast<float>(squares / static_cast<double>(length));
}

/// Writes (input - mean) * inverse * scale + bias for one line.
HWY_INLINE void WriteNormalized(const LayerNormTask& task, size_t line, float mean, float inverse) {
    const float* input = task.input + line * task.length;
    float* output = task.output + line * task.length;
    const auto write = [&](auto finish) {
        ForEachVector<float, true>(0, task.length, [&](size_t index, size_t lanes) {
            const auto centred = hn::Sub(LoadFloats(input + index, lanes), hn::Set(kFloatTag, mean));
            StoreFloats(finish(hn::Mul(centred, hn::Set(kFloatTag, inverse)), index, lanes), output + index, lanes);
        });
    };
    if (task.scalesWholeLines) {
        const auto scale = hn::Set(kFloatTag, task.scale == nullptr ? 1.0F : task.scale[line]);
        const auto bias = hn::Set(kFloatTag, task.bias == nullptr ? 0.0F : task.bias[line]);
        write([&](Vec<float> unit, size_t /*index*/, size_t /*lanes*/) { return hn::Add(hn::Mul(unit, scale), bias); });
        return;
    }
    write([&](Vec<float> unit, size_t index, size_t lanes) {
        const auto scaled = hn::Mul(unit, LoadFloats(task.scale + index, lanes));
        return task.bias == nullptr ? scaled : hn::Add(scaled, LoadFloats(task.bias + index, lanes));
    });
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

[[gnu::flatten]] void NormalizeLines(const LayerNormTask& given) {
    const LayerNormTask task = given; // a copy, which the stores can't alias
    const size_t length = task.length;
    const auto count = static_cast<float>(length);
    const size_t batch = LinesAtOnce(length);
    for (size_t first = 0; first < task.lines; first += batch) {
        const size_t lines = AtMost(task.lines - first, batch);
        const float* input = task.input + first * length;
        float means[kMostLinesAtOnce] = {};
        for (size_t line = 0; line < lines && !task.isRms; ++line) {
            means[line] =
                SumOver(input + line * length, length, [](size_t /*index*/, Vec<float> x) { return x; }) / count;
        }

        // The variance takes a pass of its own, since the difference of two means would cancel.
        float inverses[kMostLinesAtOnce];
        for (size_t line = 0; line < lines; ++line) {
            const auto mean = hn::Set(kFloatTag, means[line]);
            const float squares = SumOver(input + line * length, length, [&](size_t index, Vec<float> x) {
                FetchFloat(input, (line + lines) * length + index);
                return hn::Mul(hn::Sub(x, mean), hn::Sub(x, mean));
            });
            const float variance = HWY_LIKELY(squares <= FLT_MAX)
                                       ? squares / count
                                       : LargeVariance(input + line * length, length, means[line]);
            inverses[line] = 1 / __builtin_sqrtf(variance + task.epsilon);
        }
        for (size_t line = 0; line < lines; ++line) {
            WriteNormalized(task, first + line, means[line], inverses[line]);
        }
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
