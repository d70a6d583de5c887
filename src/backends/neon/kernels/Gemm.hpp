#pragma once

#include "Dot.hpp"
#include "Narrow.hpp"

// The matrix product of convolutions and dense layers, in tiles whose sums stay in registers.
namespace tenon::neon::TENON_ISA {

constexpr size_t kPanelVectors = kHas32Registers ? 4 : 2;

/// Sums take three quarters of the registers at most. Each pixel also takes a general register.
constexpr size_t TilePixels(size_t vectors) { return vectors == kPanelVectors ? 6 : 8; }

template <typename Dot, size_t Pixels, size_t Vectors>
[[gnu::flatten]] HWY_INLINE void GemmTile(const GemmTask& task, size_t first) {
    using Sum = typename Dot::Sum;
    constexpr size_t kWeightBytes = kLanes<Sum> * Dot::kGroup * Dot::kWeightBytes;
    constexpr size_t kStepBytes = Dot::kGroup * Dot::kValueBytes;

    Vec<Sum> sums[Pixels][Vectors];
    const std::byte* pixels[Pixels];
    Unroll<Pixels>([&](auto pixel) {
        pixels[pixel] = task.pixels[first + pixel];
        Unroll<Vectors>([&](auto vector) { sums[pixel][vector] = Dot::Start(task.panel + vector * kVectorBytes); });
    });
    if constexpr (Dot::kValueBytes == 1) {
        if (task.corrections != nullptr) {
            Unroll<Pixels>([&](auto pixel) {
                const auto correction = hn::Set(kTag<Sum>, task.corrections[first + pixel]);
                Unroll<Vectors>([&](auto vector) { sums[pixel][vector] = hn::Add(sums[pixel][vector], correction); });
            });
        }
    }

    const std::byte* panel = task.panel;
    const std::byte* weights = panel + Dot::kHeaderVectors * Vectors * kVectorBytes;
    size_t segment = 0;
    do {
        size_t offset = task.segmentOffsets[segment];
        const size_t end = offset + task.steps * kStepBytes;
        do {
            decltype(Dot::LoadWeights(weights)) row[Vectors];
            Unroll<Vectors>([&](auto vector) { row[vector] = Dot::LoadWeights(weights + vector * kWeightBytes); });
            weights += Vectors * kWeightBytes;
            Unroll<Pixels>([&](auto pixel) {
                const auto inputs = Dot::Broadcast(pixels[pixel] + offset);
                Unroll<Vectors>(
                    [&](auto vector) { sums[pixel][vector] = Dot::Add(sums[pixel][vector], inputs, row[vector]); });
            });
            offset += kStepBytes;
        } while (offset != end);
    } while (++segment != task.segmentCount);

    const Finisher finisher(task.stage);
    const size_t lastCount = task.channels - (Vectors - 1) * kLanes<Sum>;
    const size_t outputStride = task.outputStride;
    std::byte* output = task.output + first * outputStride;
    Unroll<Pixels>([&](auto pixel) {
        Unroll<Vectors>([&](auto vector) {
            const size_t count = vector + 1 == Vectors ? lastCount : kLanes<Sum>;
            Dot::Finish(finisher, sums[pixel][vector], panel + vector * kVectorBytes, Vectors * kVectorBytes,
                        output + vector * kLanes<Sum> * sizeof(typename Dot::Output), count);
        });
        output += outputStride;
    });
}

/// Covers the pixels from `first` on with tiles of this height, and what is left with lower ones.
template <typename Dot, size_t Pixels, size_t Vectors>
HWY_NOINLINE void GemmTiles(const GemmTask& task, size_t first) {
    for (; first + Pixels <= task.pixelCount; first += Pixels) {
        GemmTile<Dot, Pixels, Vectors>(task, first);
    }
    if constexpr (Pixels > 1) {
        if (first < task.pixelCount) {
            GemmTiles<Dot, (Pixels > 4 ? 4 : Pixels / 2), Vectors>(task, first);
        }
    }
}

template <typename Dot>
void Gemm(const GemmTask& task) {
    Unroll<kPanelVectors>([&](auto lastVector) {
        if ((task.channels - 1) / kLanes<typename Dot::Sum> == lastVector) {
            GemmTiles<Dot, TilePixels(lastVector + 1), lastVector + 1>(task, 0);
        }
    });
}

/// With the matrix product alone.
template <typename Dot>
ProductKernels KernelsOf() {
    ProductKernels kernels{};
    kernels.lanes = kLanes<typename Dot::Sum>;
    kernels.panelVectors = kPanelVectors;
    kernels.group = Dot::kGroup;
    kernels.valueBytes = Dot::kValueBytes;
    kernels.weightBytes = Dot::kWeightBytes;
    kernels.sumBytes = sizeof(typename Dot::Sum);
    kernels.gemm = Gemm<Dot>;
    return kernels;
}

} // namespace tenon::neon::TENON_ISA
