#pragma once

#include "neon/kernels/Dot.hpp"

// The matrix product of convolutions and dense layers, in tiles whose sums stay in registers.
namespace tenon::neon::TENON_ISA {

constexpr size_t kPanelVectors = kHas32Registers ? 4 : 2;

/// Four of the widest vectors of floats are already all that the caches can deliver.
template <typename Dot>
constexpr size_t kRowVectors = kVectorBytes == 64 && Dot::kWeightBytes == sizeof(float) ? 4 : 8;

/// Sums take three quarters of the registers at most. Each pixel also takes a general register.
constexpr size_t TilePixels(size_t vectors) { return vectors == kPanelVectors ? 6 : 8; }

template <typename Dot, size_t Pixels, size_t Vectors>
class Tile {
public:
    using Sum = typename Dot::Sum;
    static constexpr size_t kStepBytes = Dot::kGroup * Dot::kValueBytes;
    static constexpr size_t kWeightBytes = kLanes<Sum> * Dot::kGroup * Dot::kWeightBytes;
    static constexpr size_t kRows = Dot::kPairsPixels ? Pixels + Pixels % 2 : Pixels;

    HWY_INLINE void Start(const std::byte* header, const int32_t* corrections) {
        Unroll<kRows>([&](auto pixel) {
            Unroll<Vectors>([&](auto vector) {
                sums_[pixel][vector] = Dot::Start(header + vector * kVectorBytes);
                if constexpr (Dot::kValueBytes == 1 && pixel < Pixels) {
                    if (corrections != nullptr) {
                        sums_[pixel][vector] = hn::Add(sums_[pixel][vector], hn::Set(kTag<Sum>, corrections[pixel]));
                    }
                }
            });
        });
        Settle();
    }

    /// Adds one group of each pixel's inputs.
    HWY_INLINE void Step(const std::byte* const (&pixels)[Pixels], size_t offset, const std::byte* weights) {
        if constexpr (Dot::kPairsPixels) {
            decltype(Dot::LoadPair(weights, weights)) pairs[kRows / 2];
            Unroll<kRows / 2>([&](auto pair) {
                pairs[pair] =
                    Dot::LoadPair(pixels[2 * pair] + offset, pixels[AtMost(2 * pair + 1, Pixels - 1)] + offset);
            });
            Unroll<2 * Vectors>([&](auto half) {
                const auto channels = Load(kTag<int8_t>, weights + half * kVectorBytes);
                Unroll<kRows / 2>([&](auto pair) {
                    Vec<Sum>& sum = sums_[2 * pair + half % 2][half / 2];
                    sum = Dot::AddPair(sum, pairs[pair], channels);
                });
            });
        } else if constexpr (Pixels == 1) {
            const auto inputs = Dot::Broadcast(pixels[0] + offset);
            Unroll<Vectors>([&](auto vector) {
                sums_[0][vector] =
                    Dot::Add(sums_[0][vector], inputs, Dot::LoadWeights(weights + vector * kWeightBytes));
            });
        } else {
            decltype(Dot::LoadWeights(weights)) row[Vectors];
            Unroll<Vectors>([&](auto vector) { row[vector] = Dot::LoadWeights(weights + vector * kWeightBytes); });
            Unroll<Pixels>([&](auto pixel) {
                const auto inputs = Dot::Broadcast(pixels[pixel] + offset);
                Unroll<Vectors>(
                    [&](auto vector) { sums_[pixel][vector] = Dot::Add(sums_[pixel][vector], inputs, row[vector]); });
            });
        }
    }

    /// Goes between the form that Step works in and one pixel for each row.
    HWY_INLINE void Settle() {
        Unroll<kRows * Vectors>([&](auto index) { KeepInRegister(sums_[index / Vectors][index % Vectors]); });
        if constexpr (Dot::kPairsPixels) {
            Unroll<kRows / 2 * Vectors>([&](auto index) {
                Dot::Unpair(sums_[index / Vectors * 2][index % Vectors],
                            sums_[index / Vectors * 2 + 1][index % Vectors]);
            });
        }
    }

    HWY_INLINE void Finish(const GemmTask& task, std::byte* output) const {
        const std::byte* header = task.header;
        const size_t stride = task.outputStride;
        const size_t channels = task.channels;
        if constexpr (std::is_same_v<Sum, int32_t>) {
            FinishBytes(BytePacker(task.stage), header + Vectors * kVectorBytes, output, stride, channels);
        } else {
            const Finisher finisher(task.stage);
            Unroll<Pixels * Vectors>([&](auto index) {
                constexpr size_t kVector = index % Vectors;
                Dot::Finish(finisher, sums_[index / Vectors][kVector], header + kVector * kVectorBytes,
                            Vectors * kVectorBytes,
                            output + index / Vectors * stride + kVector * kLanes<Sum> * sizeof(typename Dot::Output),
                            kVector + 1 == Vectors ? channels - kVector * kLanes<Sum> : kLanes<Sum>);
            });
        }
    }

    /// As they are, pixel after pixel.
    HWY_INLINE void StoreSums(std::byte* target) const {
        Unroll<Pixels * Vectors>(
            [&](auto index) { Store(sums_[index / Vectors][index % Vectors], target + index * kVectorBytes); });
    }

private:
    HWY_INLINE void FinishBytes(const BytePacker& packer, const std::byte* multipliers, std::byte* output,
                                size_t stride, size_t channels) const {
        // Count of the sums, pixel after pixel, from First on.
        const auto pack = [&]<size_t First, size_t Count>(std::integral_constant<size_t, First>,
                                                          std::integral_constant<size_t, Count>) {
            Vec<int32_t> steps[4];
            Unroll<4>([&](auto part) {
                constexpr size_t kIndex = First + part;
                if constexpr (part < Count) {
                    steps[part] = packer.Steps(sums_[kIndex / Vectors][kIndex % Vectors],
                                               Load(kTag<float>, multipliers + kIndex % Vectors * kVectorBytes));
                } else {
                    steps[part] = steps[part - Count];
                }
            });
            return packer.Pack(steps);
        };
        if constexpr (Vectors <= 2 && Pixels * Vectors % 4 == 0) {
            if (stride == channels && channels == Vectors * kLanes<Sum>) {
                Unroll<Pixels * Vectors / 4>([&](auto index) {
                    Store(pack(kConstant<4 * index>, kConstant<4>), output + index * kVectorBytes);
                });
                return;
            }
        }
        Unroll<Pixels>([&](auto pixel) {
            Unroll<(Vectors + 3) / 4>([&](auto part) {
                constexpr size_t kFirst = 4 * part;
                StoreFirst(pack(kConstant<pixel * Vectors + kFirst>, kConstant<AtMost(Vectors - kFirst, 4)>),
                           output + pixel * stride + part * kVectorBytes,
                           kFirst + 4 < Vectors ? kVectorBytes : channels - part * kVectorBytes);
            });
        });
    }

    Vec<Sum> sums_[kRows][Vectors];
};

/// How tiles fetch GemmTask::ahead: evenly over all of the task's steps, since a core stalls if many lines are on their
/// way.
struct Fetching {
    const std::byte* start;
    size_t sixteenths; // of a byte, for each step of each pixel
};

inline Fetching PlanFetching(const GemmTask& task) {
    constexpr size_t kMost = 16 * 64 / 6; // a line for a tile of six
    const size_t steps = task.pixelCount * task.segmentCount * task.steps;
    return task.ahead.empty() ? Fetching{task.weights, 0}
                              : Fetching{task.ahead.data(), AtMost(16 * task.ahead.size() / steps + 1, kMost)};
}

/// Computes whole tiles from pixel `first` on, for as long as they end by `end`. Returns where they do.
template <typename Dot, size_t Pixels, size_t Vectors>
[[gnu::flatten]] HWY_NOINLINE size_t GemmTiles(const GemmTask& task, size_t first, size_t end, Fetching fetching = {}) {
    using OneTile = Tile<Dot, Pixels, Vectors>;
    constexpr size_t kRowBytes = Vectors * OneTile::kWeightBytes;
    constexpr bool kFetches = Pixels >= 3 && Vectors > 1;
    const std::byte* ahead = fetching.start + first * task.segmentCount * task.steps * fetching.sixteenths / 16;
    const size_t pace = AtMost((Pixels * fetching.sixteenths + 15) / 16, 64);
    for (; first + Pixels <= end; first += Pixels) {
        const std::byte* pixels[Pixels];
        Unroll<Pixels>([&](auto pixel) { pixels[pixel] = task.inputs + task.pixels[first + pixel]; });
        OneTile tile;
        tile.Start(task.header, task.corrections == nullptr ? nullptr : task.corrections + first);

        const std::byte* weights = task.weights;
        size_t segment = 0;
        do {
            if (task.firstSteps != nullptr) {
                weights = task.weights + task.firstSteps[segment] * kRowBytes;
            }
            size_t offset = task.segmentOffsets[segment];
            const size_t segmentEnd = offset + task.steps * OneTile::kStepBytes;
            do {
                if constexpr (kFetches) {
                    __builtin_prefetch(ahead, 0, 2);
                    ahead += pace;
                }
                tile.Step(pixels, offset, weights);
                weights += kRowBytes;
                offset += OneTile::kStepBytes;
            } while (offset != segmentEnd);
        } while (++segment != task.segmentCount);
        tile.Settle();
        tile.Finish(task, task.output + first * task.outputStride);
    }
    return first;
}

template <typename Dot, size_t Vectors>
void GemmPanel(const GemmTask& task) {
    constexpr size_t kTallest = TilePixels(Vectors);
    const size_t count = task.pixelCount;
    const Fetching fetching = PlanFetching(task);
    if constexpr (Vectors > kPanelVectors || Dot::kIsForOnePixel) {
        GemmTiles<Dot, 1, Vectors>(task, 0, count);
    } else {
        // A tile of one or two pixels waits for its weights, so such a rest takes some from the tile before.
        const bool borrows = kTallest == 6 && count > kTallest && (count % kTallest) % 4 != 0 && count % kTallest != 3;
        size_t done = count < kTallest
                          ? 0
                          : GemmTiles<Dot, kTallest, Vectors>(task, 0, count - (borrows ? kTallest : 0), fetching);
        done = count - done < 4 ? done : GemmTiles<Dot, 4, Vectors>(task, done, count, fetching);
        Unroll<3>([&](auto less) {
            if (count - done == less + 1) {
                GemmTiles<Dot, less + 1, Vectors>(task, done, count, fetching);
            }
        });
    }
}

template <typename Dot>
void Gemm(const GemmTask& task) {
    Unroll<kRowVectors<Dot>>([&](auto lastVector) {
        if ((task.channels - 1) / kLanes<typename Dot::Sum> == lastVector) {
            GemmPanel<Dot, lastVector + 1>(task);
        }
    });
}

/// The widest tile, over and over on bytes that stay in the first cache. Returns how many products that was.
template <typename Dot>
size_t Spin(size_t rounds) {
    constexpr size_t kSteps = 128;
    constexpr size_t kPixels = TilePixels(kPanelVectors);
    alignas(kWidestVector) const std::byte zeros[(kSteps + 1) * 2 * kPanelVectors * kVectorBytes] = {};
    alignas(kWidestVector) std::byte output[kPanelVectors * kVectorBytes];
    const size_t offsets[kPixels] = {};
    const size_t channels = kPanelVectors * kLanes<typename Dot::Sum>;
    const GemmTask task{.inputs = zeros,
                        .pixels = offsets,
                        .pixelCount = kPixels,
                        .steps = kSteps,
                        .weights = zeros,
                        .channels = channels,
                        .output = output};
    for (size_t round = 0; round < rounds; ++round) {
        GemmTiles<Dot, kPixels, kPanelVectors>(task, 0, kPixels, {zeros, 0});
    }
    return rounds * kSteps * kPixels * channels * Dot::kGroup;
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
    kernels.takesSigned = Dot::kTakesSigned;
    kernels.sumBytes = sizeof(typename Dot::Sum);
    kernels.rowVectors = kRowVectors<Dot>;
    kernels.gemm = Gemm<Dot>;
    kernels.spin = Spin<Dot>;
    return kernels;
}

} // namespace tenon::neon::TENON_ISA
