#pragma once

#include "neon/NarrowKernels.hpp"
#include "neon/kernels/Narrow.hpp"

// Products of bytes on Intel's matrix unit. It has eight tiles of up to 16 rows of 64 bytes. Four hold the sums of 32
// pixels by 32 channels, two those pixels' inputs, and two the weights, which are in the order that VNNI has them.
//
// `Unit` stands for its instructions, so that a test can put a model in their place: Configure, Release, Zero, Load,
// Store, and Multiply, whose inputs are signed and weights unsigned or else the other way round.
namespace tenon::neon::TENON_ISA {

constexpr size_t kAmxRows = 16;
constexpr size_t kAmxRowBytes = 64;

/// Of a step of one pixel's inputs, and of one sum.
constexpr size_t kAmxLaneBytes = 4;

/// Between the rows of sums that are stored: a panel of four vectors.
constexpr size_t kAmxSumsStride = 4 * kAmxRowBytes;

// The first of each kind of tile.
constexpr int kAmxSums = 0;
constexpr int kAmxInputs = 4;
constexpr int kAmxWeights = 6;

/// As LDTILECFG reads it.
struct alignas(64) AmxConfiguration {
    uint8_t palette = 1;
    uint8_t reserved[15] = {};
    uint16_t rowBytes[16] = {};
    uint8_t rows[16] = {};
};

/// How many steps a tile takes at once. It divides `steps`, so that nothing is read past a segment's end. 0 if that
/// leaves so few that vectors are as fast.
inline size_t AmxStepsOf(size_t steps) {
    constexpr size_t kFewest = 6;
    size_t some = kAmxRows;
    while (some >= kFewest && steps % some != 0) {
        --some;
    }
    return some >= kFewest ? some : 0;
}

/// What all pixels of a task have in common. The fields are GemmTask's.
struct AmxPanel {
    const std::byte* weights;
    size_t vectors;
    const size_t* segmentOffsets;
    size_t segmentCount;
    size_t steps;
    size_t pixelStride;
    Span<const std::byte> ahead;
};

/// Has the tiles set up for one panel for as long as it lives.
template <typename Unit, bool SignedInputs>
class AmxTiles {
public:
    explicit AmxTiles(const AmxPanel& panel) : panel_(panel), stepsAtOnce_(AmxStepsOf(panel.steps)) {
        AmxConfiguration configuration;
        for (int tile = 0; tile < kAmxWeights + 2; ++tile) {
            const bool holdsInputs = tile >= kAmxInputs && tile < kAmxWeights;
            configuration.rows[tile] = static_cast<uint8_t>(tile >= kAmxWeights ? stepsAtOnce_ : kAmxRows);
            configuration.rowBytes[tile] =
                static_cast<uint16_t>(holdsInputs ? stepsAtOnce_ * kAmxLaneBytes : kAmxRowBytes);
        }
        Unit::Configure(configuration);
    }
    AmxTiles(const AmxTiles&) = delete;
    AmxTiles& operator=(const AmxTiles&) = delete;
    ~AmxTiles() { Unit::Release(); }

    /// Sixteen evenly spaced pixels, and where their sums go.
    struct Pixels {
        const std::byte* inputs;
        std::byte* sums;
    };

    /// `second.inputs` may be null.
    void Sum(const Pixels& first, const Pixels& second) {
        for (size_t vector = 0; vector < panel_.vectors; vector += 2) {
            const bool hasTwoVectors = vector + 1 < panel_.vectors;
            if (second.inputs != nullptr) {
                hasTwoVectors ? SumSquare<2, 2>(first, second, vector) : SumSquare<2, 1>(first, second, vector);
            } else {
                hasTwoVectors ? SumSquare<1, 2>(first, second, vector) : SumSquare<1, 1>(first, second, vector);
            }
        }
    }

private:
    template <size_t Height, size_t Width>
    void SumSquare(const Pixels& first, const Pixels& second, size_t vector) {
        const AmxPanel panel = panel_; // a copy, which the instructions can't change
        const Pixels pixels[] = {first, second};
        const size_t stepBytes = panel.vectors * kAmxRowBytes;
        const size_t some = stepsAtOnce_;
        Unroll<Height * Width>([](auto index) { Unit::template Zero<kAmxSums + index>(); });

        const std::byte* weights = panel.weights + vector * kAmxRowBytes;
        for (size_t segment = 0; segment < panel.segmentCount; ++segment) {
            for (size_t step = 0; step < panel.steps; step += some, weights += some * stepBytes) {
                const size_t offset = panel.segmentOffsets[segment] + step * kAmxLaneBytes;
                Unroll<Height * Width>([&](auto index) {
                    constexpr int kRow = index / Width;
                    constexpr int kColumn = index % Width;
                    if constexpr (kColumn == 0) {
                        Unit::template Load<kAmxInputs + kRow>(pixels[kRow].inputs + offset,
                                                               static_cast<ptrdiff_t>(panel.pixelStride));
                    }
                    if constexpr (kRow == 0) {
                        Unit::template Load<kAmxWeights + kColumn>(weights + kColumn * kAmxRowBytes,
                                                                   static_cast<ptrdiff_t>(stepBytes));
                    }
                    Unit::template Multiply<SignedInputs, kAmxSums + index, kAmxInputs + kRow, kAmxWeights + kColumn>();
                });
                FetchSome();
            }
        }
        Unroll<Height * Width>([&](auto index) {
            Unit::template Store<kAmxSums + index>(pixels[index / Width].sums + (vector + index % Width) * kAmxRowBytes,
                                                   kAmxSumsStride);
        });
    }

    /// As much of what is needed next as memory delivers during four products.
    void FetchSome() {
        constexpr size_t kLines = 8;
        const size_t end = AtMost(fetched_ + kLines * kLineBytes, panel_.ahead.size());
        for (; fetched_ < end; fetched_ += kLineBytes) {
            __builtin_prefetch(panel_.ahead.data() + fetched_, 0, 2);
        }
    }

    AmxPanel panel_;
    size_t stepsAtOnce_;
    size_t fetched_ = 0;
};

/// Those of a task's pixels that one tile has. Its other rows lie in the gaps between rows of the image, or are pixels
/// that are done already, so they may be read but are of no use.
struct AmxPixelRun {
    /// From pixel `from` on. The task's pixels span at least 16 strides.
    AmxPixelRun(const GemmTask& task, size_t from, size_t stride) : first(from), end(from) {
        if (from == task.pixelCount) {
            return;
        }
        start = task.pixels[from];
        while (start + (kAmxRows - 1) * stride > task.pixels[task.pixelCount - 1]) {
            start -= stride;
        }
        for (size_t row = 0; row < kAmxRows && end < task.pixelCount; ++row) {
            if (task.pixels[end] == start + row * stride) {
                rows[end++ - first] = static_cast<uint8_t>(row);
            }
        }
    }

    size_t first;
    size_t end;
    size_t start = 0;            ///< of the tile in the task's inputs
    uint8_t rows[kAmxRows] = {}; ///< of each pixel in the tile
};

/// Requantizes a tile's sums as the vector kernels do.
template <size_t Vectors>
void FinishAmxRun(const GemmTask& given, const AmxPixelRun& run, const std::byte* sums) {
    const GemmTask task = given; // a copy, which the stores can't alias
    const BytePacker packer(task.stage);
    for (size_t pixel = run.first; pixel < run.end; ++pixel) {
        const std::byte* row = sums + run.rows[pixel - run.first] * kAmxSumsStride;
        const auto correction = hn::Set(kTag<int32_t>, task.corrections == nullptr ? 0 : task.corrections[pixel]);
        const auto stepsOf = [&](size_t vector) {
            const size_t offset = AtMost(vector, Vectors - 1) * kVectorBytes;
            const auto start = hn::Add(Load(kTag<int32_t>, task.header + offset), correction);
            return packer.Steps(hn::Add(Load(kTag<int32_t>, row + offset), start),
                                Load(kTag<float>, task.header + Vectors * kVectorBytes + offset));
        };
        const Vec<int32_t> steps[] = {stepsOf(0), stepsOf(1), stepsOf(2), stepsOf(3)};
        StoreFirst(packer.Pack(steps), task.output + pixel * task.outputStride, task.channels);
    }
}

/// ProductKernels::tryGemmOnTiles.
template <typename Unit>
bool TryGemmOnTiles(const GemmTask& task) {
    const size_t vectors = (task.channels - 1) / kLanes<int32_t> + 1;
    if (task.pixelCount <= kAmxRows || vectors > 4 || AmxStepsOf(task.steps) == 0) {
        return false;
    }
    const size_t stride = task.pixels[1] - task.pixels[0];
    if (task.pixels[task.pixelCount - 1] - task.pixels[0] < kAmxRows * stride) {
        return false;
    }

    constexpr std::array kFinish = {FinishAmxRun<1>, FinishAmxRun<2>, FinishAmxRun<3>, FinishAmxRun<4>};
    AmxTiles<Unit, false> tiles(
        {task.weights, vectors, task.segmentOffsets, task.segmentCount, task.steps, stride, task.ahead});
    alignas(kWidestVector) std::byte sums[2][kAmxRows * kAmxSumsStride];
    for (size_t pixel = 0; pixel < task.pixelCount;) {
        const AmxPixelRun upper(task, pixel, stride);
        const AmxPixelRun lower(task, upper.end, stride);
        tiles.Sum({task.inputs + upper.start, sums[0]},
                  {lower.end > lower.first ? task.inputs + lower.start : nullptr, sums[1]});
        kFinish[vectors - 1](task, upper, sums[0]);
        kFinish[vectors - 1](task, lower, sums[1]);
        pixel = lower.end;
    }
    return true;
}

/// Kernels::trySumOnTiles. The last tile overlaps the one before it.
template <typename Unit>
bool TrySumOnTiles(const NarrowTask& task) {
    const size_t steps = task.layout->blockSize / kAmxLaneBytes;
    if (task.rows < kAmxRows || AmxStepsOf(steps) == 0) {
        return false;
    }
    using Tiles = AmxTiles<Unit, true>;
    const Span<const std::byte> nextPanel(task.panel + steps * kAmxSumsStride, steps * kAmxSumsStride);
    Tiles tiles({task.panel, 4, kOnlySegment, 1, steps, task.inputStride, nextPanel});
    const auto from = [&](size_t row) {
        const size_t first = AtMost(row, task.rows - kAmxRows);
        return typename Tiles::Pixels{row < task.rows ? task.inputs + first * task.inputStride : nullptr,
                                      task.scratch + first * kAmxSumsStride};
    };
    for (size_t row = 0; row < task.rows; row += 2 * kAmxRows) {
        tiles.Sum(from(row), from(row + kAmxRows));
    }
    return true;
}

} // namespace tenon::neon::TENON_ISA
