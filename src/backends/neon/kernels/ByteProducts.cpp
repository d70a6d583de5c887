#include "neon/kernels/LevelDot.hpp"

#include <cfloat>
#include <cstring>

// IntegerDense, BlockDense with a quantized input, and the quantization before them.
namespace tenon::neon::TENON_ISA {
namespace {

/// Without an instruction that multiplies and adds, each product needs a register too.
constexpr size_t kByteTileRows = kHas32Registers ? 6 : 6 - IntegerDot::kValueBytes;

/// Blocks also need registers for masks and scales. tools/check_inner_loops.py finds none of these tiles on the stack.
constexpr size_t kBlockTileRows = kHas32Registers ? 8 - 2 * IntegerDot::kValueBytes : kByteTileRows - 1;

/// With AVX-512 VNNI, a tile's real totals stay in registers beside its integer sums, so a tall tile takes half a
/// panel. Elsewhere there are too few registers, or a broadcast input is too dear to serve so few products.
constexpr bool kKeepsTotalsInRegisters = kVectorBytes == 64 && IntegerDot::kValueBytes == 1;

template <size_t Rows>
constexpr size_t kBlockTileVectors = kKeepsTotalsInRegisters && Rows > 3 ? kNarrowVectors / 2 : kNarrowVectors;

/// What is known of a run of staged inputs, which is a block or a part of one.
struct RunFacts {
    float scale;
    int32_t start; ///< of its sums, which makes up for levels that don't count from their middle
    int32_t sum;
};

/// Where the parts of a staged row are. It starts with the inputs as the kernel reads them.
template <typename Dot>
struct StagedRow {
    static constexpr bool kIsWidened = 4 * Dot::kParts > Dot::kLevels;

    explicit StagedRow(const NarrowLayout& layout)
        : length(layout.blocks * layout.blockSize),
          plain(kIsWidened ? Room() : 0),
          facts(plain + Room()),
          end(facts + layout.blocks * ((layout.blockSize - 1) / Dot::kLongestRun + 1) * sizeof(RunFacts)) {}

    /// In whole vectors, and one more for a store that starts within the last.
    size_t Room() const { return (length / kWidestVector + 2) * kWidestVector; }

    size_t length;
    size_t plain; ///< the inputs as int8 and in order, until Arrange overwrites them
    size_t facts; ///< for each run
    size_t end;
};

size_t StagedRowBytes(const NarrowLayout& layout) {
    return layout.weights == Stored::Nibbles ? StagedRow<NibbleDot>(layout).end : StagedRow<ByteDot>(layout).end;
}

/// Puts each word's even inputs before its odd ones.
template <typename Dot>
void Arrange(const StagedRow<Dot>& row, std::byte* staged) {
    if constexpr (Dot::kParts == 2) {
        alignas(16) static constexpr uint8_t kOrder[2][16] = {{0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15},
                                                              {0, 1, 4, 5, 2, 3, 6, 7, 8, 9, 12, 13, 10, 11, 14, 15}};
        using Input = std::conditional_t<StagedRow<Dot>::kIsWidened, int16_t, int8_t>;
        const auto order = hn::LoadDup128(kTag<uint8_t>, kOrder[sizeof(Input) - 1]);
        for (size_t done = 0; done < row.length; done += kLanes<Input>) {
            const auto inputs = hn::BitCast(kTag<uint8_t>, LoadWidened<Input, int8_t>(staged + row.plain + done));
            Store(hn::TableLookupBytes(inputs, order), staged + done * sizeof(Input));
        }
    }
}

HWY_INLINE Vec<float> LoadSome(const float* values, size_t first, size_t end) {
    return LoadFirst(kTag<float>, reinterpret_cast<const std::byte*>(values + first),
                     AtMost(end - first, kLanes<float>));
}

/// As signed numbers, the bits of positive floats are in their order. As unsigned ones, those of negative floats are
/// above all others, and in the order of their magnitudes. A NaN is last in either.
RealRange FindRange(const float* values, size_t count) {
    auto highest = hn::Zero(kTag<int32_t>);
    auto lowest = hn::Set(kTag<uint32_t>, 0x80000000U);
    ForEachVector<float, true>(0, count, [&](size_t first, size_t some) {
        const auto floats = LoadSome(values, first, first + some);
        highest = hn::Max(highest, hn::BitCast(kTag<int32_t>, floats));
        lowest = hn::Max(lowest, hn::BitCast(kTag<uint32_t>, floats));
    });
    return {hn::GetLane(hn::BitCast(kTag<float>, hn::MaxOfLanes(kTag<uint32_t>, lowest))),
            hn::GetLane(hn::BitCast(kTag<float>, hn::MaxOfLanes(kTag<int32_t>, highest)))};
}

void QuantizeToBytes(const float* values, size_t count, Quantization quantization, std::byte* bytes) {
    const auto scale = hn::Set(kTag<float>, quantization.scale);
    const auto zero = hn::Set(kTag<int32_t>, quantization.offset);
    const auto lowest = hn::Set(kTag<float>, static_cast<float>(-quantization.offset));
    const auto highest = hn::Set(kTag<float>, static_cast<float>(UINT8_MAX - quantization.offset));
    ForEachVector<float, true>(0, count, [&](size_t first, size_t some) {
        const auto steps = hn::Div(LoadSome(values, first, first + some), scale);
        StoreLowBytes(hn::Add(RoundToInt(hn::Min(hn::Max(steps, lowest), highest)), zero), bytes + first, some);
    });
}

void StageBytes(const NarrowLayout& layout, const std::byte* inputs, bool isSigned, std::byte* staged) {
    const StagedRow<ByteDot> row(layout);
    const auto top = hn::Set(kTag<uint8_t>, 0x80);
    const auto flip = isSigned ? top : hn::Zero(kTag<uint8_t>);
    auto raised = hn::Zero(kTag<uint64_t>);
    size_t done = 0;
    for (; done < row.length; done += kVectorBytes) {
        const size_t count = AtMost(layout.depth - done, kVectorBytes); // the padding is shorter than a vector
        const auto bytes = hn::Xor(LoadFirst(kTag<uint8_t>, inputs + done, count), flip);
        const auto padded = hn::IfThenElse(hn::FirstN(kTag<uint8_t>, count), bytes, top);
        raised = hn::Add(raised, hn::SumsOf8(padded));
        Store(hn::Xor(padded, top), staged + row.plain + done);
    }
    const auto sum = static_cast<int32_t>(hn::GetLane(hn::SumOfLanes(kTag<uint64_t>, raised)) - 0x80 * done);
    const RunFacts facts{1, 0, sum};
    std::memcpy(staged + row.facts, &facts, sizeof(facts));
    Arrange(row, staged);
}

void StageFloats(const NarrowLayout& layout, const float* inputs, Quantization quantization, std::byte* staged) {
    std::byte* plain = staged + StagedRow<ByteDot>(layout).plain;
    QuantizeToBytes(inputs, layout.depth, quantization, plain);
    StageBytes(layout, plain, false, staged);
}

/// What makes the greatest magnitude among some floats 127. It is NaN if one of them is not finite.
HWY_INLINE float ScaleOfBlock(const float* inputs, size_t first, size_t end) {
    auto bits = hn::Zero(kTag<int32_t>); // of magnitudes, among which a NaN is the greatest
    ForEachVector<float, true>(first, end, [&](size_t place, size_t some) {
        bits = hn::Max(bits, hn::BitCast(kTag<int32_t>, hn::Abs(LoadSome(inputs, place, place + some))));
    });
    const float largest = hn::GetLane(hn::BitCast(kTag<float>, hn::MaxOfLanes(kTag<int32_t>, bits)));
    const float scale = largest / INT8_MAX;
    return largest * 0 + (scale < FLT_MIN ? FLT_MIN : scale);
}

template <typename Dot>
void StageBlocksFor(const NarrowLayout& given, const float* inputs, std::byte* staged) {
    const NarrowLayout layout = given; // a copy, which the stores can't alias
    const StagedRow<Dot> row(layout);
    constexpr int32_t kMiddleOfBytes = kSignedWeights ? 0 : 128;
    constexpr int32_t kMiddle = Dot::kLevels == 8 ? 8 : kMiddleOfBytes;
    auto* const facts = reinterpret_cast<RunFacts*>(staged + row.facts);
    const size_t runsInBlock = (layout.blockSize - 1) / Dot::kLongestRun + 1;

    // Finding a scale is a long chain of instructions, so it has a loop of its own, in which blocks overlap.
    for (size_t block = 0; block < layout.blocks; ++block) {
        const size_t first = block * layout.blockSize;
        facts[block * runsInBlock].scale = ScaleOfBlock(inputs, first, AtMost(first + layout.blockSize, layout.depth));
    }

    std::memset(staged + row.plain + layout.depth, 0, row.length - layout.depth);
    for (size_t block = 0, run = 0; block < layout.blocks; ++block) {
        const float scale = facts[run].scale;
        const size_t end = (block + 1) * layout.blockSize;
        for (size_t first = block * layout.blockSize, count = 0; first < end; first += count) {
            count = AtMost(end - first, Dot::kLongestRun);
            auto sums = hn::Zero(kTag<int32_t>);
            ForEachVector<float, true>(first, AtMost(first + count, layout.depth), [&](size_t place, size_t some) {
                const auto steps =
                    RoundToInt(hn::Div(LoadSome(inputs, place, place + some), hn::Set(kTag<float>, scale)));
                StoreLowBytes(steps, staged + row.plain + place, kLanes<float>);
                sums = hn::Add(sums, steps);
            });
            // It wraps around only where the scale is NaN.
            const auto sum = static_cast<uint32_t>(hn::GetLane(hn::SumOfLanes(kTag<int32_t>, sums)));
            facts[run++] = {scale, Dot::PackStart(0 - sum * kMiddle), static_cast<int32_t>(sum)};
        }
    }
    Arrange(row, staged);
}

void StageBlocks(const NarrowLayout& layout, const float* inputs, std::byte* staged) {
    (layout.weights == Stored::Nibbles ? StageBlocksFor<NibbleDot> : StageBlocksFor<ByteDot>)(layout, inputs, staged);
}

/// Some staged rows on their way along a panel, with the sums of its first Vectors of channels in registers.
template <typename Dot, size_t Rows, size_t Vectors = kNarrowVectors>
class ByteTile {
public:
    static constexpr size_t kSums = Rows * Vectors;

    HWY_INLINE ByteTile(const NarrowTask& task, size_t firstRow)
        : weights(task.panel),
          stride_(task.inputStride),
          inputs_(task.inputs + firstRow * stride_),
          facts_(inputs_ + StagedRow<Dot>(*task.layout).facts) {}

    /// Of the current run.
    HWY_INLINE const RunFacts& FactsOf(size_t row) const {
        return *reinterpret_cast<const RunFacts*>(facts_ + row * stride_);
    }

    HWY_INLINE void NextRun() { facts_ += sizeof(RunFacts); }

    /// Sums a run of `count` levels, and calls `fetch` with the address of each word.
    template <typename Fetch>
    HWY_INLINE void Sum(size_t count, Fetch fetch) {
        TENON_UNROLLED for (size_t index = 0; index < kSums; ++index) {
            sums_[index] = Pinned(hn::Set(kTag<int32_t>, FactsOf(index / Vectors).start));
        }
        const std::byte* end = weights + count / Dot::kLevels * kNarrowRowBytes;
        do {
            fetch(weights);
            AddPart<0>();
            if constexpr (Dot::kParts == 2) {
                asm volatile("" ::: "memory"); // the words are loaded again, since no register is left to keep them
                AddPart<1>();
            }
            weights += kNarrowRowBytes;
            inputs_ += Dot::kParts * sizeof(int32_t);
        } while (weights != end);
        TENON_UNROLLED for (size_t index = 0; index < kSums; ++index) { sums_[index] = Pinned(sums_[index]); }
    }

    /// Sums are numbered row by row.
    HWY_INLINE Vec<int32_t> Result(size_t index) const { return Dot::End(sums_[index]); }

    const std::byte* weights;

private:
    template <size_t Part>
    HWY_INLINE void AddPart() {
        Vec<int32_t> levels[Vectors];
        TENON_UNROLLED for (size_t vector = 0; vector < Vectors; ++vector) {
            levels[vector] = Dot::template PartOf<Part>(Load(kTag<int32_t>, weights + vector * kVectorBytes));
        }
        TENON_UNROLLED for (size_t index = 0; index < kSums; ++index) {
            const auto inputs = Dot::Broadcast(inputs_ + index / Vectors * stride_ + Part * sizeof(int32_t));
            sums_[index] = Dot::Add(sums_[index], levels[index % Vectors], inputs);
        }
    }

    size_t stride_;
    const std::byte* inputs_;
    const std::byte* facts_;
    Vec<int32_t> sums_[kSums];
};

/// Leaves the sums in the task's scratch.
template <size_t Rows>
[[gnu::flatten]] HWY_NOINLINE void SumIntegers(const NarrowTask& task, size_t firstRow) {
    std::byte* scratch = task.scratch;
    ByteTile<ByteDot, Rows> tile(task, firstRow);
    tile.Sum(task.layout->blockSize, [](const std::byte* word) { FetchAhead<kNarrowRowBytes>(word); });
    TENON_UNROLLED for (size_t index = 0; index < Rows * kNarrowVectors; ++index) {
        Store(tile.Result(index), scratch + index * kVectorBytes);
    }
}

/// All its arithmetic on integers may wrap around, as the sums may.
HWY_NOINLINE void StoreIntegerSums(const NarrowTask& given, const IntegerTerms& terms, size_t first, size_t rows) {
    const NarrowTask task = given; // a copy, which the stores can't alias
    const Finisher finisher(task.stage);
    const std::byte* facts = task.inputs + first * task.inputStride + StagedRow<ByteDot>(*task.layout).facts;
    const bool areReal = terms.weightScales != nullptr;
    ForEachStoredVector(task, [&](size_t offset, size_t count) {
        const size_t channel = offset / sizeof(float);
        const auto zeros = hn::LoadU(kTag<int32_t>, terms.weightZeros + channel);
        const auto excess =
            hn::Mul(hn::LoadU(kTag<int32_t>, terms.weightTotals + channel), hn::Set(kTag<int32_t>, terms.inputZero));
        const auto biases = hn::LoadU(kTag<float>, task.biases + channel);
        const auto scales = areReal ? hn::Mul(hn::Set(kTag<float>, terms.inputScale),
                                              hn::LoadU(kTag<float>, terms.weightScales + channel))
                                    : hn::Zero(kTag<float>);
        for (size_t row = 0; row < rows; ++row) {
            const auto total = hn::Set(kTag<int32_t>, ReadScalar<RunFacts>(facts + row * task.inputStride).sum);
            const auto sums = hn::Sub(Load(kTag<int32_t>, task.scratch + row * kNarrowRowBytes + offset),
                                      hn::Add(excess, hn::Mul(zeros, total)));
            std::byte* output = task.output + (first + row) * task.outputStride + offset;
            if (areReal) {
                finisher.Store(hn::Add(hn::Mul(hn::ConvertTo(kTag<float>, sums), scales), biases), output, count);
            } else {
                StoreFirst(sums, output, count);
            }
        }
    });
}

void MultiplyIntegers(const NarrowTask& task, const IntegerTerms& terms) {
    ForEachTile<kByteTileRows>(task.rows, [&](auto rows, size_t first) {
        SumIntegers<rows>(task, first);
        StoreIntegerSums(task, terms, first, rows);
    });
}

/// Adds the sums of a tile's run to its totals, as real numbers.
template <typename Dot, size_t Rows, size_t Vectors>
HWY_INLINE void AddRun(const ByteTile<Dot, Rows, Vectors>& tile, const NarrowLayout& layout, const std::byte* block,
                       size_t firstVector, Vec<float>* totals) {
    Vec<float> scales[Vectors];
    TENON_UNROLLED for (size_t vector = 0; vector < Vectors; ++vector) {
        scales[vector] = LoadScales(layout, block, firstVector + vector);
    }
    TENON_UNROLLED for (size_t index = 0; index < Rows * Vectors; ++index) {
        const auto sums = hn::Mul(hn::ConvertTo(kTag<float>, tile.Result(index)), scales[index % Vectors]);
        totals[index] = hn::MulAdd(sums, hn::Set(kTag<float>, tile.FactsOf(index / Vectors).scale), totals[index]);
    }
    if (!layout.hasZeroPoints) {
        return;
    }
    TENON_UNROLLED for (size_t vector = 0; vector < Vectors; ++vector) {
        scales[vector] = hn::Mul(scales[vector], LoadZeroPoints(layout, block, firstVector + vector));
    }
    TENON_UNROLLED for (size_t index = 0; index < Rows * Vectors; ++index) {
        const RunFacts& facts = tile.FactsOf(index / Vectors);
        const auto lacking = hn::Set(kTag<float>, -static_cast<float>(facts.sum) * facts.scale);
        totals[index] = hn::MulAdd(scales[index % Vectors], lacking, totals[index]);
    }
}

/// Where several tiles go along one panel, they fetch the next panel between them, a little for each word.
struct SlowFetch {
    const std::byte* next;
    size_t step;
};

/// Leaves the real sums of some vectors of channels in the task's scratch.
template <typename Dot, size_t Rows>
[[gnu::flatten]] HWY_NOINLINE void SumBlocks(const NarrowTask& task, size_t firstRow, size_t firstVector,
                                             SlowFetch& slowFetch) {
    constexpr size_t kVectors = kBlockTileVectors<Rows>;
    const NarrowLayout layout = *task.layout;
    SlowFetch slow = slowFetch; // a copy, in registers
    ByteTile<Dot, Rows, kVectors> tile(task, firstRow);
    tile.weights += firstVector * kVectorBytes;
    const auto fetch = [&]([[maybe_unused]] const std::byte* word) {
        if constexpr (kVectors == kNarrowVectors) {
            FetchAhead<kNarrowRowBytes>(word);
        } else {
            __builtin_prefetch(slow.next += slow.step, 0, 2);
        }
    };

    Vec<float> inRegisters[Rows * kVectors];
    Vec<float>* totals = kKeepsTotalsInRegisters ? inRegisters : reinterpret_cast<Vec<float>*>(task.scratch);
    TENON_UNROLLED for (size_t index = 0; index < Rows * kVectors; ++index) { totals[index] = hn::Zero(kTag<float>); }
    for (size_t left = layout.blocks; left > 0; --left) {
        const std::byte* block = tile.weights - firstVector * kVectorBytes;
        fetch(block);
        tile.weights += layout.weightsOffset;
        for (size_t rest = layout.blockSize, count = 0; rest > 0; rest -= count) {
            count = AtMost(rest, Dot::kLongestRun);
            tile.Sum(count, fetch);
            AddRun(tile, layout, block, firstVector, totals);
            tile.NextRun();
        }
    }
    if constexpr (kKeepsTotalsInRegisters) {
        std::byte* sums = task.scratch + firstVector * kVectorBytes;
        TENON_UNROLLED for (size_t index = 0; index < Rows * kVectors; ++index) {
            Store(totals[index], sums + index / kVectors * kNarrowRowBytes + index % kVectors * kVectorBytes);
        }
    }
    slowFetch = slow;
}

template <typename Dot>
void MultiplyBlocksWith(const NarrowTask& task) {
    const NarrowLayout& layout = *task.layout;
    const size_t blockBytes = layout.weightsOffset + layout.blockSize / Dot::kLevels * kNarrowRowBytes;
    const size_t passes = (task.rows + kBlockTileRows - 1) / kBlockTileRows * 2;
    SlowFetch slowFetch{.next = task.panel + layout.blocks * blockBytes, .step = kNarrowRowBytes / passes + 1};
    ForEachTile<kBlockTileRows>(task.rows, [&](auto rows, size_t first) {
        for (size_t vector = 0; vector < kNarrowVectors; vector += kBlockTileVectors<rows>) {
            SumBlocks<Dot, rows>(task, first, vector, slowFetch);
        }
        StoreSums(task, task.scratch, first, rows);
    });
}

void MultiplyBlocks(const NarrowTask& task) {
    (task.layout->weights == Stored::Nibbles ? MultiplyBlocksWith<NibbleDot> : MultiplyBlocksWith<ByteDot>)(task);
}

constexpr ByteKernels kByteKernels{.takesSignedWeights = kSignedWeights,
                                   .stagedRowBytes = StagedRowBytes,
                                   .findRange = FindRange,
                                   .quantize = QuantizeToBytes,
                                   .stageBytes = StageBytes,
                                   .stageFloats = StageFloats,
                                   .multiplyIntegers = MultiplyIntegers,
                                   .storeIntegerSums = StoreIntegerSums,
                                   .stageBlocks = StageBlocks,
                                   .multiplyBlocks = MultiplyBlocks};

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallByteProducts(Kernels& kernels) {
    kernels.bytes = &TENON_ISA::kByteKernels;
}

template void InstallByteProducts<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
