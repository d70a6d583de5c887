#include "neon/LineKernels.hpp"
#include "neon/kernels/Copies.hpp"
#include "neon/kernels/FloatLines.hpp"

// Gathers along one or two axes, with or without weights. Products and sums are rounded one by one, as those of the
// layers that these kernels stand for.
namespace tenon::neon::TENON_ISA {
namespace {

/// Compilers vectorize this where `axes` is a constant.
template <typename Index>
HWY_INLINE bool ResolveIndicesOf(const IndexTask& task, auto axes) {
    using Unsigned = std::make_unsigned_t<Index>;
    const auto* indices = reinterpret_cast<const Index*>(task.indices);
    uint32_t* places = task.places;
    const size_t entries = task.entries;
    Unsigned misses = 0;
    for (size_t axis = 0; axis < axes; ++axis) {
        const auto limit = static_cast<Unsigned>(task.limits[axis]);
        const Unsigned wrap = task.negativeFromEnd ? limit : 0;
        for (size_t entry = 0; entry < entries; ++entry) {
            const Index given = indices[entry * axes + axis];
            const Unsigned index = static_cast<Unsigned>(given) + (given < 0 ? wrap : 0);
            misses |= static_cast<Unsigned>(index >= limit);
            places[entry] = static_cast<uint32_t>(axis == 0 ? index : places[entry] * limit + index);
        }
    }
    return misses == 0;
}

bool ResolveIndices(const IndexTask& task) {
    const size_t axes = task.axes;
    if (axes == 1) {
        return task.areLong ? ResolveIndicesOf<int64_t>(task, kConstant<1>)
                            : ResolveIndicesOf<int32_t>(task, kConstant<1>);
    }
    return task.areLong ? ResolveIndicesOf<int64_t>(task, axes) : ResolveIndicesOf<int32_t>(task, axes);
}

/// How many neighbouring floats one shuffle picks from.
constexpr size_t kShuffleWindow = kVectorBytes == 64 ? 2 * kFloatLanes : kFloatLanes;

/// With more shuffles for a vector, it is quicker to load the lanes one by one.
constexpr size_t kMostShuffles = AtMost(4, kFloatLanes / 2);

/// Offsets wrap around within the window.
HWY_INLINE Vec<float> PickFromWindow(const float* window, Vec<int32_t> offsets) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    return {_mm512_permutex2var_ps(LoadFloats(window).raw, offsets.raw, LoadFloats(window + kFloatLanes).raw)};
#else
    const auto within = hn::And(offsets, hn::Set(kTag<int32_t>, kShuffleWindow - 1));
    return hn::TableLookupLanes(LoadFloats(window), hn::IndicesFromVec(kFloatTag, within));
#endif
}

HWY_INLINE Vec<int32_t> LoadPlaces(const uint32_t* places, size_t count) {
    return LoadWidened<int32_t, int32_t>(reinterpret_cast<const std::byte*>(places), count);
}

/// For pixels of four bytes: finds where the inputs of each vector of outputs start, and returns how many windows from
/// there hold all of them. That is 0 if they are too far apart.
size_t PlanShuffles(const ResampledAxis& axis, uint32_t* starts) {
    constexpr auto kD = kTag<int32_t>;
    size_t shuffles = 1;
    for (size_t first = 0; first < axis.to && shuffles <= kMostShuffles; first += kFloatLanes) {
        const size_t count = AtMost(axis.to - first, kFloatLanes);
        auto lowest = hn::Set(kD, INT32_MAX);
        auto highest = hn::Zero(kD);
        for (size_t tap = 0; tap < axis.taps; ++tap) {
            const auto places = LoadPlaces(axis.places + tap * axis.to + first, count);
            lowest = hn::IfThenElse(hn::FirstN(kD, count), hn::Min(lowest, places), lowest);
            highest = hn::Max(highest, places);
        }
        const auto start = static_cast<uint32_t>(hn::GetLane(hn::MinOfLanes(kD, lowest)));
        const auto last = static_cast<uint32_t>(hn::GetLane(hn::MaxOfLanes(kD, highest)));
        const size_t needed = (last - start) / kShuffleWindow + 1;
        shuffles = needed > shuffles ? needed : shuffles;
        starts[first / kFloatLanes] = start;
    }
    return shuffles <= kMostShuffles ? shuffles : 0;
}

/// Loads the lanes one by one, which on AMD's cores is quicker than the gather of AVX2.
HWY_INLINE Vec<float> GatherFloats(const float* input, const uint32_t* places, size_t count) {
#if HWY_TARGET == HWY_AVX2
    if (count == kFloatLanes) {
        __m256 lanes = _mm256_broadcast_ss(input + places[0]);
        Unroll<kFloatLanes - 1>([&](auto before) {
            constexpr int kLane = decltype(before)::value + 1;
            lanes = _mm256_blend_ps(lanes, _mm256_broadcast_ss(input + places[kLane]), 1 << kLane);
        });
        return {lanes};
    }
#endif
    return hn::GatherIndex(kFloatTag, input, LoadPlaces(places, count));
}

/// For Count taps from `tap` on, the inputs of a vector of outputs. With no shuffles it gathers.
template <size_t Count>
HWY_INLINE void PickTaps(const ResampleTask& task, auto shuffles, const float* input, size_t tap, size_t first,
                         size_t count, Vec<float> (&picked)[Count]) {
    constexpr auto kD = kTag<int32_t>;
    const auto placesOf = [&](size_t next) { return task.across.places + (tap + next) * task.across.to + first; };
    if (shuffles == 0) {
        Unroll<Count>([&](auto next) { picked[next] = GatherFloats(input, placesOf(next), count); });
        return;
    }
    const uint32_t start = task.starts[first / kFloatLanes];
    Vec<int32_t> places[Count];
    Unroll<Count>([&](auto next) {
        places[next] = hn::Sub(LoadPlaces(placesOf(next), count), hn::Set(kD, static_cast<int32_t>(start)));
        picked[next] = PickFromWindow(input + start, places[next]);
    });
    for (size_t done = kShuffleWindow; done < shuffles * kShuffleWindow; done += kShuffleWindow) {
        Unroll<Count>([&](auto next) {
            const auto isBefore =
                hn::RebindMask(kFloatTag, hn::Lt(places[next], hn::Set(kD, static_cast<int32_t>(done))));
            picked[next] = hn::IfThenElse(isBefore, picked[next], PickFromWindow(input + start + done, places[next]));
        });
    }
}

/// One row of pixels of four bytes, without weights.
HWY_INLINE void ShuffleRow(const ResampleTask& task, auto shuffles, const float* input, float* output) {
    ForEachVector<float, true>(0, task.across.to, [&](size_t first, size_t count) {
        Vec<float> picked[1];
        PickTaps(task, shuffles, input, 0, first, count, picked);
        StoreFloats(picked[0], output + first, count);
    });
}

/// One row of single floats, with weights. The first two taps share their loads.
HWY_INLINE void InterpolateRow(const ResampleTask& task, size_t shuffles, const float* input, float* output) {
    const ResampledAxis& axis = task.across;
    const float* const weights[] = {axis.weights[0], axis.weights[1]};
    ForEachVector<float, true>(0, axis.to, [&](size_t first, size_t count) __attribute__((always_inline)) {
        Vec<float> pair[2];
        PickTaps(task, shuffles, input, 0, first, count, pair);
        Vec<float> sum = hn::Add(hn::Mul(pair[0], LoadFloats(weights[0] + first, count)),
                                 hn::Mul(pair[1], LoadFloats(weights[1] + first, count)));
        for (size_t tap = 2; tap < axis.taps; ++tap) {
            Vec<float> picked[1];
            PickTaps(task, shuffles, input, tap, first, count, picked);
            sum = hn::Add(sum, hn::Mul(picked[0], LoadFloats(axis.weights[tap] + first, count)));
        }
        StoreFloats(sum, output + first, count);
    });
}

/// Windows may reach into the next rows, but not past the last.
HWY_INLINE bool HasRoomForWindows(const ResampleTask& task, size_t shuffles, const std::byte* row) {
    return (task.across.from + shuffles * kShuffleWindow) * sizeof(float) <= static_cast<size_t>(task.inputEnd - row);
}

/// The output of an axis at `place`, which is `length` floats. `inputOf(tap)` gives as many.
template <typename InputOf>
HWY_INLINE void BlendLines(const ResampledAxis& axis, size_t place, InputOf inputOf, size_t length, float* output) {
    const auto weightOf = [&](size_t tap) { return hn::Set(kFloatTag, axis.weights[tap][place]); };
    const float* const inputs[] = {inputOf(0), inputOf(1)};
    const Vec<float> weights[] = {weightOf(0), weightOf(1)};
    ForEachVector<float, true>(0, length, [&](size_t first, size_t count) {
        Vec<float> sum = hn::Add(hn::Mul(LoadFloats(inputs[0] + first, count), weights[0]),
                                 hn::Mul(LoadFloats(inputs[1] + first, count), weights[1]));
        for (size_t tap = 2; tap < axis.taps; ++tap) {
            sum = hn::Add(sum, hn::Mul(LoadFloats(inputOf(tap) + first, count), weightOf(tap)));
        }
        StoreFloats(sum, output + first, count);
    });
}

/// Resamples one row along its length.
HWY_INLINE void ResampleRow(const ResampleTask& task, size_t plannedShuffles, const std::byte* input,
                            std::byte* output) {
    const ResampledAxis& axis = task.across;
    const auto* source = reinterpret_cast<const float*>(input);
    auto* target = reinterpret_cast<float*>(output);

    const size_t shuffles = HasRoomForWindows(task, plannedShuffles, input) ? plannedShuffles : 0;
    if (axis.weights == nullptr) {
        if (shuffles > 0) {
            ShuffleRow(task, shuffles, source, target);
        } else {
            CopyRows({.source = input,
                      .sourceStride = static_cast<ptrdiff_t>(task.pixelBytes),
                      .picks = axis.places,
                      .target = output,
                      .targetStride = task.pixelBytes,
                      .rows = axis.to,
                      .rowBytes = task.pixelBytes});
        }
    } else if (task.pixelBytes > sizeof(float)) {
        const size_t channels = task.pixelBytes / sizeof(float);
        for (size_t pixel = 0; pixel < axis.to; ++pixel) {
            const auto inputOf = [&](size_t tap) { return source + axis.places[tap * axis.to + pixel] * channels; };
            BlendLines(axis, pixel, inputOf, channels, target + pixel * channels);
        }
    } else {
        InterpolateRow(task, shuffles, source, target);
    }
}

/// Keeps the latest input rows that have been resampled along their length, since neighbouring outputs share them.
class RowCache {
public:
    /// A row of the input, resampled, for one tap of an output row. It stays until the next output row.
    HWY_INLINE const std::byte* Get(const ResampleTask& task, size_t shuffles, size_t inputRow, size_t outputRow,
                                    size_t tap) {
        size_t place = inputRow & (task.slots - 1);
        Slot& slot = slots_[place];
        if (slot.holds == inputRow) {
            slot.serves = outputRow;
            return task.rows + place * task.rowStride;
        }
        if (slot.serves == outputRow) {
            place = task.slots + tap; // an earlier tap has the slot
        } else {
            slot = {inputRow, outputRow};
        }
        std::byte* row = task.rows + place * task.rowStride;
        ResampleRow(task, shuffles, task.input + inputRow * task.across.from * task.pixelBytes, row);
        return row;
    }

private:
    struct Slot {
        size_t holds = SIZE_MAX;
        size_t serves = SIZE_MAX;
    };

    Slot slots_[kMostTaps];
};

/// Calls `body(row, y, top)` for each of the task's rows of the output: with its place in its image, and the first row
/// of that image in the input.
template <typename Body>
HWY_INLINE void ForEachOutputRow(const ResampleTask& task, Body body) {
    size_t top = task.firstRow / task.down.to * task.down.from;
    size_t y = task.firstRow % task.down.to;
    for (size_t row = task.firstRow; row < task.endRow; ++row) {
        body(row, y, top);
        if (++y == task.down.to) {
            y = 0;
            top += task.down.from;
        }
    }
}

/// Keeps the rare cases out of a loop whose rows are short. The task is a copy, which the stores can't alias.
[[gnu::flatten]] HWY_NOINLINE void ResampleRowApart(const ResampleTask task, size_t shuffles, const std::byte* input,
                                                    std::byte* output) {
    ResampleRow(task, shuffles, input, output);
}

/// Each row of the output comes from one of the input.
[[gnu::flatten]] HWY_NOINLINE void ResamplePickedRows(const ResampleTask task, size_t shuffles) {
    const size_t inputRowBytes = task.across.from * task.pixelBytes;
    const size_t outputRowBytes = task.across.to * task.pixelBytes;
    const bool takesOneShuffle = shuffles == 1 && task.across.weights == nullptr;
    ForEachOutputRow(task, [&](size_t row, size_t y, size_t top) {
        const std::byte* input = task.input + (top + (task.down.taps == 0 ? y : task.down.places[y])) * inputRowBytes;
        std::byte* output = task.output + row * outputRowBytes;
        if (HWY_LIKELY(takesOneShuffle && HasRoomForWindows(task, 1, input))) {
            ShuffleRow(task, kConstant<1>, reinterpret_cast<const float*>(input), reinterpret_cast<float*>(output));
        } else {
            ResampleRowApart(task, shuffles, input, output);
        }
    });
}

/// Each row of the output is a weighted sum of several.
[[gnu::flatten]] HWY_NOINLINE void ResampleBlendedRows(const ResampleTask task, size_t shuffles) {
    const ResampledAxis& down = task.down;
    const size_t inputRowBytes = task.across.from * task.pixelBytes;
    const size_t length = task.across.to * task.pixelBytes / sizeof(float);
    RowCache cache;
    const std::byte* inputs[kMostTaps] = {};
    ForEachOutputRow(task, [&](size_t row, size_t y, size_t top) {
        for (size_t tap = 0; tap < down.taps; ++tap) {
            const size_t inputRow = top + down.places[tap * down.to + y];
            inputs[tap] = task.across.taps == 0 ? task.input + inputRow * inputRowBytes
                                                : cache.Get(task, shuffles, inputRow, row, tap);
        }
        const auto inputOf = [&](size_t tap) { return reinterpret_cast<const float*>(inputs[tap]); };
        BlendLines(down, y, inputOf, length, reinterpret_cast<float*>(task.output) + row * length);
    });
}

void Resample(const ResampleTask& task) {
    const bool mayShuffle = task.across.taps > 0 && task.pixelBytes == sizeof(float);
    const size_t shuffles = mayShuffle ? PlanShuffles(task.across, task.starts) : 0;
    if (task.down.weights == nullptr) {
        ResamplePickedRows(task, shuffles);
    } else {
        ResampleBlendedRows(task, shuffles);
    }
}

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallResampling(Kernels& kernels) {
    kernels.resolveIndices = TENON_ISA::ResolveIndices;
    kernels.resample = TENON_ISA::Resample;
}

template void InstallResampling<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
