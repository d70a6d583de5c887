#pragma once

#include "neon/ConvolutionKernels.hpp"
#include "neon/kernels/Narrow.hpp"

// Depthwise convolutions of floats, and those with small groups, from a plane in scratch. Since the plane is
// padded and has whole vectors, the loop over the taps has nothing to test.
namespace tenon::neon::TENON_ISA {

[[gnu::flatten]] inline void FillPlane(const FillPlaneTask& given) {
    const FillPlaneTask task = given; // a copy, which the stores can't alias
    for (size_t y = 0; y < task.height; ++y) {
        const std::byte* row = task.rows[y];
        std::byte* target = task.target + y * task.rowStride;
        for (size_t x = 0; x < task.width; ++x) {
            Store(LoadFirst(kTag<float>, row + task.offset + x * task.pixelStride, task.channels),
                  target + x * kVectorBytes);
        }
    }
}

constexpr size_t kStripsAtOnce = kHas32Registers ? 2 : 1;

/// Adds Taps neighbouring taps to a strip's sums. `load` gives the inputs of a column, and each is loaded once.
template <size_t Stride, size_t Taps, size_t Outputs>
HWY_INLINE void AddTapsToStrip(Vec<float> (&sums)[Outputs], const Vec<float> (&weights)[Taps], auto load) {
    Unroll<(Outputs - 1) * Stride + Taps>([&](auto column) {
        Vec<float> inputs = load(column);
        KeepInRegister(inputs);
        Unroll<Taps>([&](auto tap) {
            constexpr size_t kStart = decltype(column)::value - decltype(tap)::value; // wraps if negative
            if constexpr (kStart % Stride == 0 && kStart / Stride < Outputs) {
                sums[kStart / Stride] = hn::MulAdd(inputs, weights[tap], sums[kStart / Stride]);
            }
        });
    });
}

template <size_t Outputs>
HWY_INLINE void StoreStrip(Vec<float> (&sums)[Outputs], const PlaneTask& task, const PlaneTask::Strip& strip,
                           const Finisher& finisher) {
    Unroll<Outputs>([&](auto output) { KeepInRegister(sums[output]); });
    std::byte* target = task.output + strip.output;
    const size_t channels = kVectorBytes == 64 ? task.channels : kLanes<float>; // only masks store fewer at no cost
    if (HWY_LIKELY(strip.count == Outputs && channels == task.channels)) {
        Unroll<Outputs>([&](auto output) {
            finisher.Store(sums[output], target, channels);
            target += task.outputStride;
        });
        return;
    }

    // By way of memory, so that the code of a partial store exists only once.
    alignas(kWidestVector) std::byte finished[Outputs][kVectorBytes];
    Unroll<Outputs>([&](auto output) { Store(sums[output], finished[output]); });
#pragma GCC unroll 1
    for (size_t output = 0; output < strip.count; ++output) {
        finisher.Store(Load(kTag<float>, finished[output]), target + output * task.outputStride, task.channels);
    }
}

/// Taps and Stride are those of the filter's rows. Any other filter is taken one tap at a time, as <1, 1>.
template <size_t Taps, size_t Stride, size_t Outputs, bool HasGroups>
// NOLINTNEXTLINE(readability-function-cognitive-complexity): the sums must stay in one function's registers
[[gnu::flatten]] void ConvolvePlane(const PlaneTask& given) {
    const PlaneTask task = given; // a copy, which the stores can't alias
    const Finisher finisher(task.stage);
    const size_t columnBytes = Taps == 1 ? task.inputStride : kVectorBytes;
    for (size_t first = 0; first < task.strips.size(); first += kStripsAtOnce) {
        const std::byte* inputs[kStripsAtOnce];
        Vec<float> sums[kStripsAtOnce][Outputs];
        Unroll<kStripsAtOnce>([&](auto strip) {
            inputs[strip] = task.plane + task.strips[AtMost(first + strip, task.strips.size() - 1)].input;
            Unroll<Outputs>([&](auto output) { sums[strip][output] = Load(kTag<float>, task.weights); });
        });

        const std::byte* weights = task.weights + kVectorBytes;
        const auto addRow = [&](size_t tapY, auto arrange) {
            for (size_t tapX = 0; tapX < (Taps == 1 ? task.tapsX : 1); ++tapX, weights += Taps * kVectorBytes) {
                Vec<float> row[Taps];
                Unroll<Taps>([&](auto tap) { row[tap] = Load(kTag<float>, weights + tap * kVectorBytes); });
                Unroll<kStripsAtOnce>([&](auto strip) {
                    const std::byte* start = inputs[strip] + tapY * task.tapStrideY + tapX * task.tapStrideX;
                    AddTapsToStrip<Stride>(sums[strip], row, [&](size_t column) {
                        return arrange(Load(kTag<float>, start + column * columnBytes));
                    });
                });
            }
        };
        for (size_t tapY = 0; tapY < task.tapsY; ++tapY) {
            if constexpr (HasGroups) {
                Vec<int32_t> lanes = hn::LoadU(kTag<int32_t>, task.firstLanes);
                for (size_t input = 0; input < task.groupInputs; ++input) {
                    const auto table = hn::IndicesFromVec(kTag<float>, lanes);
                    addRow(tapY, [&](Vec<float> all) { return hn::TableLookupLanes(all, table); });
                    lanes = hn::Add(lanes, hn::Set(kTag<int32_t>, 1));
                }
            } else {
                addRow(tapY, [](Vec<float> own) { return own; });
            }
        }

        Unroll<kStripsAtOnce>([&](auto strip) {
            if (first + strip < task.strips.size()) {
                StoreStrip(sums[strip], task, task.strips[first + strip], finisher);
            }
        });
    }
}

template <size_t Outputs>
PlaneKernel FindPlaneOfWidth(const PlaneTask& shape) {
    const auto is = [&](size_t taps, size_t stride) {
        return shape.tapsX == taps && shape.inputStride == stride * kVectorBytes && shape.tapStrideX == kVectorBytes;
    };
    if (shape.firstLanes != nullptr) {
        return is(3, 1) ? ConvolvePlane<3, 1, Outputs, true> : ConvolvePlane<1, 1, Outputs, true>;
    }
    if (is(5, 1)) {
        return ConvolvePlane<5, 1, Outputs, false>;
    }
    if (is(5, 2)) {
        return ConvolvePlane<5, 2, Outputs, false>;
    }
    return is(7, 1) ? ConvolvePlane<7, 1, Outputs, false> : ConvolvePlane<1, 1, Outputs, false>;
}

inline PlaneKernel FindPlane(const PlaneTask& shape, size_t stripWidth) {
    return stripWidth == 7 ? FindPlaneOfWidth<7>(shape) : FindPlaneOfWidth<8>(shape);
}

} // namespace tenon::neon::TENON_ISA
