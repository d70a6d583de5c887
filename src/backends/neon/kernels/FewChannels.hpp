#pragma once

#include "neon/kernels/Narrow.hpp"

// The matrix product of floats for few output channels. Each channel has Group neighbouring lanes, which take as many
// neighbouring inputs in one step, and are added up at the end.
namespace tenon::neon::TENON_ISA {

template <size_t Group>
HWY_INLINE Vec<float> BroadcastGroup(const std::byte* inputs) {
    if constexpr (Group == 2) {
        return hn::BitCast(kTag<float>, hn::Set(kTag<uint64_t>, ReadScalar<uint64_t>(inputs)));
    } else {
        return hn::LoadDup128(kTag<float>, reinterpret_cast<const float*>(inputs));
    }
}

/// One sum for each channel of the Group vectors from First on. The last vector stands in for those that are missing.
template <size_t Group, size_t First, size_t Vectors>
HWY_INLINE Vec<float> AddUpGroups(const Vec<float> (&sums)[Vectors]) {
    if constexpr (Group == 1) {
        return sums[AtMost(First, Vectors - 1)];
    } else {
        const Vec<float> low = AddUpGroups<Group / 2, First>(sums);
        const Vec<float> high = AddUpGroups<Group / 2, First + Group / 2>(sums);
        return hn::Add(hn::ConcatEven(kTag<float>, high, low), hn::ConcatOdd(kTag<float>, high, low));
    }
}

template <size_t Group, size_t Vectors>
class FewChannelsTile {
public:
    static constexpr size_t kPixels = AtMost(((kHas32Registers ? 31 : 15) - Vectors) / Vectors, 8);

    /// Past the task's end, it takes the last pixel again.
    HWY_INLINE FewChannelsTile(const GemmTask& task, size_t first) {
        Unroll<kPixels>([&](auto pixel) {
            pixels_[pixel] = task.inputs + task.pixels[AtMost(first + pixel, task.pixelCount - 1)];
            Unroll<Vectors>([&](auto vector) { sums_[pixel][vector] = hn::Zero(kTag<float>); });
        });
    }

    HWY_INLINE void Step(size_t offset, const std::byte* weights, auto adjustInputs) {
        Vec<float> row[Vectors];
        Unroll<Vectors>([&](auto vector) { row[vector] = Load(kTag<float>, weights + vector * kVectorBytes); });
        Unroll<kPixels>([&](auto pixel) {
            const Vec<float> inputs = adjustInputs(BroadcastGroup<Group>(pixels_[pixel] + offset));
            Unroll<Vectors>(
                [&](auto vector) { sums_[pixel][vector] = hn::MulAdd(inputs, row[vector], sums_[pixel][vector]); });
        });
    }

    HWY_INLINE void Finish(const GemmTask& task, size_t first) {
        Unroll<kPixels * Vectors>([&](auto index) { KeepInRegister(sums_[index / Vectors][index % Vectors]); });
        const Finisher finisher(task.stage);
        Unroll<(Vectors + Group - 1) / Group>([&](auto part) {
            const size_t count = AtMost(task.channels - part * kLanes<float>, kLanes<float>);
            const Vec<float> biases = LoadFirst(kTag<float>, task.header + part * kVectorBytes, count);
            Unroll<kPixels>([&](auto pixel) {
                const size_t place = AtMost(first + pixel, task.pixelCount - 1) * task.outputStride;
                finisher.Store(hn::Add(AddUpGroups<Group, decltype(part)::value * Group>(sums_[pixel]), biases),
                               task.output + place + part * kVectorBytes, count);
            });
        });
    }

private:
    const std::byte* pixels_[kPixels];
    Vec<float> sums_[kPixels][Vectors];
};

template <size_t Group, size_t Vectors>
[[gnu::flatten]] HWY_NOINLINE void FewChannelsPanel(const GemmTask& given) {
    using OneTile = FewChannelsTile<Group, Vectors>;
    constexpr size_t kStepBytes = Group * sizeof(float);
    constexpr size_t kRowBytes = Vectors * kVectorBytes;
    const GemmTask task = given; // a copy, which the stores can't alias

    // Inputs past a segment's end must not meet even a weight of 0, since they may be infinite.
    const auto places = hn::And(hn::Iota(kTag<int32_t>, 0), hn::Set(kTag<int32_t>, Group - 1));
    const auto isInside = hn::RebindMask(
        kTag<float>, hn::Lt(places, hn::Set(kTag<int32_t>, static_cast<int32_t>(Group - task.spareValues))));
    const size_t wholeSteps = task.spareValues == 0 ? task.steps : task.steps - 1;

    for (size_t first = 0; first < task.pixelCount; first += OneTile::kPixels) {
        OneTile tile(task, first);
        for (size_t segment = 0; segment < task.segmentCount; ++segment) {
            const size_t firstStep = task.firstSteps == nullptr ? segment * task.steps : task.firstSteps[segment];
            const std::byte* weights = task.weights + firstStep * kRowBytes;
            size_t offset = task.segmentOffsets[segment];
            for (const size_t end = offset + wholeSteps * kStepBytes; offset != end; offset += kStepBytes) {
                tile.Step(offset, weights, [](Vec<float> inputs) { return inputs; });
                weights += kRowBytes;
            }
            if (task.spareValues != 0) {
                tile.Step(offset, weights, [&](Vec<float> inputs) { return hn::IfThenElseZero(isInside, inputs); });
            }
        }
        tile.Finish(task, first);
    }
}

template <size_t Group>
ProductKernels FewChannelsKernels() {
    constexpr size_t kMostVectors = kHas32Registers && Group == 2 ? 5 : 3;
    ProductKernels kernels{};
    kernels.lanes = kLanes<float> / Group;
    kernels.panelVectors = kernels.rowVectors = kMostVectors;
    kernels.group = Group;
    kernels.valueBytes = kernels.weightBytes = kernels.sumBytes = sizeof(float);
    kernels.gemm = [](const GemmTask& task) {
        Unroll<kMostVectors / 2 + 1>([&](auto half) {
            if ((task.channels - 1) / (kLanes<float> / Group) == 2 * half) {
                FewChannelsPanel<Group, 2 * half + 1>(task);
            }
        });
    };
    return kernels;
}

} // namespace tenon::neon::TENON_ISA
