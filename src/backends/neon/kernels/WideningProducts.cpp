#include "neon/kernels/NarrowPanel.hpp"

// Floats times narrow weights. One row uses each weight once, and widens it in a register. More rows share the work:
// the weights of a stretch of the depth are widened into scratch, and tiles of rows are multiplied by those.
namespace tenon::neon::TENON_ISA {
namespace {

/// One of the fields of Bits in each lane, which is signed.
template <size_t Bits, size_t Index>
HWY_INLINE Vec<float> SignedField(Vec<int32_t> word) {
    constexpr int kRest = 32 - Bits;
    return hn::ConvertTo(kTag<float>, hn::ShiftRight<kRest>(hn::ShiftLeft<kRest - int{Bits * Index}>(word)));
}

/// One of the eight nibbles in each lane, less 8.
template <size_t Index>
HWY_INLINE Vec<float> CenteredNibble(Vec<int32_t> word) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    // A vector of 16 floats is a table that a lane's lowest four bits index.
    const auto shifted = Index == 0 ? word : hn::ShiftRight<4 * Index>(word);
    const __m512 table = _mm512_setr_ps(-8, -7, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7);
    return {_mm512_permutexvar_ps(shifted.raw, table)};
#else
    return SignedField<4, Index>(hn::Xor(word, hn::Set(kTag<int32_t>, static_cast<int32_t>(0x88888888))));
#endif
}

/// Reads the weights of a block, but for its scales, in steps of kNarrowStep along the depth.
template <Stored Kind, bool HasZeroPoints>
class BlockReader {
public:
    static constexpr bool kHasScales = Kind == Stored::Nibbles || Kind == Stored::Bytes;
    static constexpr size_t kStepBytes = kNarrowWidth * kNarrowStep * BitsOf(Kind) / 8;

    HWY_INLINE BlockReader(const NarrowLayout& layout, const std::byte* block) {
        Unroll<kNarrowVectors>([&](auto vector) {
            zeroPoints_[vector] = HasZeroPoints ? LoadZeroPoints(layout, block, vector) : hn::Zero(kTag<float>);
        });
    }

    template <size_t Index>
    HWY_INLINE Vec<float> Read(const std::byte* step, std::integral_constant<size_t, Index> /*index*/,
                               size_t vector) const {
        const Vec<float> weights = Widen<Index>(step, vector);
        return HasZeroPoints ? hn::Sub(weights, zeroPoints_[vector]) : weights;
    }

private:
    template <size_t Index>
    static HWY_INLINE Vec<float> Widen(const std::byte* step, size_t vector) {
        if constexpr (Kind == Stored::Nibbles) {
            return CenteredNibble<Index>(Load(kTag<int32_t>, step + vector * kVectorBytes));
        } else if constexpr (Kind == Stored::Bytes) {
            const auto word = Load(kTag<int32_t>, step + Index / 4 * kNarrowRowBytes + vector * kVectorBytes);
            const auto flip = hn::Set(kTag<int32_t>, static_cast<int32_t>(0x80808080));
            return SignedField<8, Index % 4>(kSignedWeights ? word : hn::Xor(word, flip));
        } else {
            const std::byte* address = step + (Index * kNarrowRowBytes + vector * kVectorBytes) / 2;
            return Kind == Stored::Halves ? LoadHalves(address) : LoadBrainFloats(address);
        }
    }

    Vec<float> zeroPoints_[kNarrowVectors];
};

/// Calls `body` with the type of the reader of a layout's blocks.
template <typename Body>
HWY_INLINE void WithReader(const NarrowLayout& layout, Body body) {
    const auto ofLevels = [&](auto kind) {
        if (layout.hasZeroPoints) {
            body(std::type_identity<BlockReader<kind, true>>());
        } else {
            body(std::type_identity<BlockReader<kind, false>>());
        }
    };
    switch (layout.weights) {
    case Stored::Nibbles:
        ofLevels(std::integral_constant<Stored, Stored::Nibbles>());
        break;
    case Stored::Bytes:
        ofLevels(std::integral_constant<Stored, Stored::Bytes>());
        break;
    case Stored::Halves:
        body(std::type_identity<BlockReader<Stored::Halves, false>>());
        break;
    default:
        body(std::type_identity<BlockReader<Stored::BrainFloats, false>>());
        break;
    }
}

template <typename Reader>
[[gnu::flatten]] HWY_NOINLINE void SumRow(const NarrowTask& task) {
    const NarrowLayout layout = *task.layout;
    const std::byte* inputs = task.inputs;
    const std::byte* weights = task.panel;
    Vec<float> totals[kNarrowVectors];
    Unroll<kNarrowVectors>([&](auto vector) { totals[vector] = hn::Zero(kTag<float>); });
    for (size_t left = layout.blocks; left > 0; --left) {
        const std::byte* block = weights;
        const Reader reader(layout, block);
        FetchAhead<kNarrowRowBytes>(block);
        weights += layout.weightsOffset;

        Vec<float> sums[2][kNarrowVectors]; // so that enough are in flight
        Unroll<kNarrowVectors>([&](auto vector) { sums[0][vector] = sums[1][vector] = hn::Zero(kTag<float>); });
        const std::byte* end = inputs + layout.blockSize * sizeof(float);
        do {
            FetchAhead<Reader::kStepBytes>(weights);
            Unroll<kNarrowStep>([&](auto index) {
                const auto input = FloatDot::Broadcast(inputs + index * sizeof(float));
                Unroll<kNarrowVectors>([&](auto vector) {
                    Vec<float>& sum = sums[index % 2][vector];
                    sum = FloatDot::Add(sum, input, reader.Read(weights, index, vector));
                });
            });
            weights += Reader::kStepBytes;
            inputs += kNarrowStep * sizeof(float);
        } while (inputs != end);

        Unroll<kNarrowVectors>([&](auto vector) {
            const auto sum = hn::Add(sums[0][vector], sums[1][vector]);
            totals[vector] =
                Reader::kHasScales ? hn::MulAdd(sum, LoadScales(layout, block, vector), totals[vector]) : sum;
        });
    }
    Unroll<kNarrowVectors>([&](auto vector) { Store(totals[vector], task.scratch + vector * kVectorBytes); });
}

void MultiplyRow(const NarrowTask& task) {
    WithReader(*task.layout, [&](auto reader) { SumRow<typename decltype(reader)::type>(task); });
    StoreSums(task, task.scratch, 0, 1);
}

/// A place along the depth of a panel.
struct PanelCursor {
    const std::byte* block = nullptr;
    const std::byte* weights;
    size_t stepsLeft = 0; ///< in the block
};

/// Writes the next steps' weights as floats, [depth][channel].
template <typename Reader>
[[gnu::flatten]] HWY_NOINLINE PanelCursor WidenSteps(const NarrowLayout& layout, PanelCursor at, size_t steps,
                                                     std::byte* target) {
    while (steps > 0) {
        if (at.stepsLeft == 0) {
            at = {at.weights, at.weights + layout.weightsOffset, layout.blockSize / kNarrowStep};
        }
        const Reader reader(layout, at.block);
        Vec<float> scales[kNarrowVectors];
        Unroll<kNarrowVectors>([&](auto vector) {
            scales[vector] = Reader::kHasScales ? LoadScales(layout, at.block, vector) : hn::Zero(kTag<float>);
        });
        for (; steps > 0 && at.stepsLeft > 0; --steps, --at.stepsLeft) {
            Unroll<kNarrowVectors>([&](auto vector) {
                Vec<float> widened[kNarrowStep];
                Unroll<kNarrowStep>([&](auto index) { widened[index] = reader.Read(at.weights, index, vector); });
                Unroll<kNarrowStep>([&](auto index) {
                    Store(Reader::kHasScales ? hn::Mul(widened[index], scales[vector]) : widened[index],
                          target + index * kNarrowRowBytes + vector * kVectorBytes);
                });
            });
            at.weights += Reader::kStepBytes;
            target += kNarrowStep * kNarrowRowBytes;
        }
    }
    return at;
}

/// A stretch of the depth, whose weights are floats by now.
struct WidenedStretch {
    const std::byte* weights;
    size_t depth;
    size_t inputStride;
    bool isFirst; ///< so there are no sums yet

    // The next stretch's packed weights are fetched evenly over all steps of all tiles.
    const std::byte* ahead;
    size_t pace;
};

template <size_t Rows>
[[gnu::flatten]] HWY_NOINLINE void AddStretch(WidenedStretch& stretch, const std::byte* inputs, std::byte* totals) {
    const std::byte* rows[Rows];
    Vec<float> sums[Rows * kNarrowVectors];
    Unroll<Rows>([&](auto row) { rows[row] = inputs + row * stretch.inputStride; });
    TENON_UNROLLED for (size_t index = 0; index < Rows * kNarrowVectors; ++index) {
        sums[index] = Pinned(hn::Zero(kTag<float>));
    }
    const std::byte* weights = stretch.weights;
    const std::byte* ahead = stretch.ahead;
    const size_t pace = stretch.pace;
    const size_t end = stretch.depth * sizeof(float);
    size_t offset = 0;
    do {
        __builtin_prefetch(ahead, 0, 2);
        ahead += pace;
        Vec<float> step[kNarrowVectors];
        TENON_UNROLLED for (size_t vector = 0; vector < kNarrowVectors; ++vector) {
            step[vector] = Load(kTag<float>, weights + vector * kVectorBytes);
        }
        TENON_UNROLLED for (size_t index = 0; index < Rows * kNarrowVectors; ++index) {
            const auto input = FloatDot::Broadcast(rows[index / kNarrowVectors] + offset);
            sums[index] = FloatDot::Add(sums[index], input, step[index % kNarrowVectors]);
        }
        weights += kNarrowRowBytes;
        offset += sizeof(float);
    } while (offset != end);
    stretch.ahead = ahead;

    const bool isFirst = stretch.isFirst;
    TENON_UNROLLED for (size_t index = 0; index < Rows * kNarrowVectors; ++index) {
        const Vec<float> sum = Pinned(sums[index]);
        std::byte* total = totals + index * kVectorBytes;
        Store(isFirst ? sum : hn::Add(sum, Load(kTag<float>, total)), total);
    }
}

void MultiplyRows(const NarrowTask& task) {
    constexpr size_t kTileRows = 6;
    constexpr size_t kStretch = kWidenedBytes / kNarrowRowBytes;
    static_assert(kStretch % kNarrowStep == 0);
    const NarrowLayout& layout = *task.layout;
    std::byte* totals = task.scratch + kWidenedBytes;
    const size_t tiles = (task.rows + kTileRows - 1) / kTileRows;
    const size_t packedRowBytes = kNarrowWidth * BitsOf(layout.weights) / 8 + layout.weightsOffset / layout.blockSize;
    const size_t pace = AtMost(packedRowBytes / tiles + 2, kLineBytes);

    PanelCursor at{.weights = task.panel};
    for (size_t done = 0; done < layout.depth; done += kStretch) {
        const size_t depth = AtMost(layout.depth - done, kStretch);
        WithReader(layout, [&](auto reader) {
            at = WidenSteps<typename decltype(reader)::type>(layout, at, (depth - 1) / kNarrowStep + 1, task.scratch);
        });
        WidenedStretch stretch{task.scratch, depth, task.inputStride, done == 0, at.weights, pace};
        ForEachTile<kTileRows>(task.rows, [&](auto rows, size_t first) {
            AddStretch<rows>(stretch, task.inputs + first * task.inputStride + done * sizeof(float),
                             totals + first * kNarrowRowBytes);
        });
    }
    StoreSums(task, totals, 0, task.rows);
}

constexpr WideningKernels kWideningKernels{kNarrowWidth, MultiplyRow, MultiplyRows};

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallWideningProducts(Kernels& kernels) {
    kernels.widening = &TENON_ISA::kWideningKernels;
}

template void InstallWideningProducts<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
