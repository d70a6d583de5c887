#pragma once

#include "neon/kernels/Gemm.hpp"

// The matrix product of 16-bit inputs. It sums in 32 bits for as long as that can't overflow, and adds those runs up in
// doubles, where they are exact too.
namespace tenon::neon::TENON_ISA {

#if HWY_ARCH_X86
/// Two int16 by two int16, which a depthwise product is too.
struct ShortDot : WholeLaneGroup<2> {
    static HWY_INLINE Vec<int32_t> Add(Vec<int32_t> sums, Vec<int32_t> inputs, Vec<int32_t> weights) {
        return IntegerDot::AddOne(sums, inputs, weights);
    }
};
#else
using ShortDot = IntegerDot; // of int16 only in plain NEON
#endif

/// An input is at most 2^15 in size, and a weight less its offset below 2^8.
constexpr size_t kShortProductsInRun = 256;

HWY_NOINLINE inline void AddToExactSums(const std::byte* run, std::byte* sums, size_t count) {
    for (size_t done = 0; done < count; done += kLanes<double>) {
        const Vec<double> widened =
            hn::PromoteTo(kTag<double>, Load(kTagLike<int32_t, double>, run + done * sizeof(int32_t)));
        std::byte* place = sums + done * sizeof(double);
        Store(hn::Add(Load(kTag<double>, place), widened), place);
    }
}

HWY_NOINLINE inline void FinishExactSums(const GemmTask& task, const std::byte* sums, size_t width, std::byte* output) {
    const Finisher finisher(task.stage);
    for (size_t channel = 0; channel < task.channels; channel += kLanes<double>) {
        const std::byte* biases = task.header + channel * sizeof(double);
        finisher.Store(hn::Add(Load(kTag<double>, sums + channel * sizeof(double)), Load(kTag<double>, biases)),
                       Load(kTag<double>, biases + width * sizeof(double)), output + channel * sizeof(int16_t),
                       AtMost(task.channels - channel, kLanes<double>));
    }
}

/// Pixels from `first` on. Past the task's end, it takes the last one again.
template <typename Dot, size_t Pixels, size_t Vectors>
[[gnu::flatten]] HWY_NOINLINE void ShortsTile(const GemmTask& task, size_t first) {
    using OneTile = Tile<Dot, Pixels, Vectors>;
    constexpr size_t kWidth = Vectors * kLanes<int32_t>;
    constexpr size_t kRowBytes = Vectors * OneTile::kWeightBytes;
    const std::byte* pixels[Pixels];
    Unroll<Pixels>(
        [&](auto pixel) { pixels[pixel] = task.inputs + task.pixels[AtMost(first + pixel, task.pixelCount - 1)]; });

    alignas(kWidestVector) std::byte sums[Pixels * kWidth * sizeof(double)] = {};
    size_t segment = 0;
    size_t step = 0; // in the segment
    while (segment < task.segmentCount) {
        OneTile tile;
        tile.Start(kZeroHeader, nullptr);
        size_t room = kShortProductsInRun / Dot::kGroup;
        do {
            const size_t firstStep = task.firstSteps == nullptr ? segment * task.steps : task.firstSteps[segment];
            const size_t count = AtMost(task.steps - step, room);
            const std::byte* weights = task.weights + (firstStep + step) * kRowBytes;
            size_t offset = task.segmentOffsets[segment] + step * OneTile::kStepBytes;
            const size_t end = offset + count * OneTile::kStepBytes;
            do {
                tile.Step(pixels, offset, weights);
                weights += kRowBytes;
                offset += OneTile::kStepBytes;
            } while (offset != end);
            tile.Settle();
            room -= count;
            step += count;
            if (step == task.steps) {
                step = 0;
                ++segment;
            }
        } while (room > 0 && segment < task.segmentCount);
        alignas(kWidestVector) std::byte run[Pixels * Vectors * kVectorBytes];
        tile.StoreSums(run);
        AddToExactSums(run, sums, Pixels * kWidth);
    }
    for (size_t pixel = 0; pixel < AtMost(task.pixelCount - first, Pixels); ++pixel) {
        FinishExactSums(task, sums + pixel * kWidth * sizeof(double), kWidth,
                        task.output + (first + pixel) * task.outputStride);
    }
}

template <typename Dot>
void ShortsGemm(const GemmTask& task) {
    Unroll<kPanelVectors>([&](auto lastVector) {
        constexpr size_t kVectors = decltype(lastVector)::value + 1;
        if ((task.channels - 1) / kLanes<int32_t> != lastVector) {
            return;
        }
        size_t first = 0;
        for (; first + 1 < task.pixelCount; first += TilePixels(kVectors)) {
            ShortsTile<Dot, TilePixels(kVectors), kVectors>(task, first);
        }
        if (first < task.pixelCount) {
            ShortsTile<Dot, 1, kVectors>(task, first);
        }
    });
}

template <typename Dot>
ProductKernels ShortsKernels() {
    ProductKernels kernels{};
    kernels.lanes = kLanes<int32_t>;
    kernels.panelVectors = kernels.rowVectors = kPanelVectors;
    kernels.group = Dot::kGroup;
    kernels.valueBytes = kernels.weightBytes = sizeof(int16_t);
    kernels.sumBytes = sizeof(double);
    kernels.gemm = ShortsGemm<Dot>;
    // An instruction takes as long as one of IntegerDot's.
    kernels.spin = [](size_t rounds) { return Spin<IntegerDot>(rounds) / IntegerDot::kGroup * Dot::kGroup; };
    return kernels;
}

/// Arm's sets with a dot product of bytes keep plain NEON's kernels.
template <typename Dot>
void InstallShorts(Kernels& kernels) {
    if constexpr (Dot::kValueBytes == sizeof(int16_t)) {
        kernels.shorts = ShortsKernels<Dot>();
    }
}

} // namespace tenon::neon::TENON_ISA
