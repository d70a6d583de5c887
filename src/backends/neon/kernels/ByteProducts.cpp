#include "neon/kernels/LevelDot.hpp"

#include <cfloat>

// IntegerDense, BlockDense with a quantized input, and the quantization before them.
namespace tenon::neon::TENON_ISA {
namespace {

/// Without an instruction that multiplies and adds, each product needs a register too.
constexpr size_t kByteTileRows = kHas32Registers ? 6 : 6 - IntegerDot::kValueBytes;

/// Blocks also need registers for masks and scales. tools/check_inner_loops.py finds none of these tiles on the stack.
constexpr size_t kBlockTileRows = kHas32Registers ? 8 - 2 * IntegerDot::kValueBytes : kByteTileRows - 1;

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

template <typename Dot>
void StageBlocksFor(const NarrowLayout& given, const float* inputs, std::byte* staged) {
    const NarrowLayout layout = given; // a copy, which the stores can't alias
    const StagedRow<Dot> row(layout);
    constexpr int32_t kMiddleOfBytes = kSignedWeights ? 0 : 128;
    constexpr int32_t kMiddle = Dot::kLevels == 8 ? 8 : kMiddleOfBytes;
    std::byte* facts = staged + row.facts;
    for (size_t block = 0; block < row.length; block += layout.blockSize) {
        const size_t end = block + layout.blockSize;
        auto bits = hn::Zero(kTag<int32_t>); // of magnitudes, among which a NaN is the greatest
        for (size_t first = block; first < AtMost(end, layout.depth); first += kLanes<float>) {
            bits =
                hn::Max(bits, hn::BitCast(kTag<int32_t>, hn::Abs(LoadSome(inputs, first, AtMost(end, layout.depth)))));
        }
        const auto largest = hn::BitCast(kTag<float>, hn::MaxOfLanes(kTag<int32_t>, bits));
        const auto scale = NoLowerThan(hn::Div(largest, hn::Set(kTag<float>, INT8_MAX)), hn::Set(kTag<float>, FLT_MIN));
        const float scaleOrNan = hn::GetLane(hn::MulAdd(largest, hn::Zero(kTag<float>), scale));

        for (size_t run = block, runEnd = 0; run < end; run = runEnd) {
            runEnd = run + AtMost(end - run, Dot::kLongestRun);
            const size_t last = AtMost(runEnd, layout.depth);
            auto sums = hn::Zero(kTag<int32_t>);
            for (size_t first = run; first < runEnd; first += kLanes<float>) {
                const auto steps = RoundToInt(hn::Div(LoadSome(inputs, AtMost(first, last), last), scale));
                StoreLowBytes(steps, staged + row.plain + first, kLanes<float>);
                sums = hn::Add(sums, steps);
            }
            const auto sum = hn::SumOfLanes(kTag<int32_t>, sums);
            const RunFacts known{scaleOrNan, hn::GetLane(hn::Mul(sum, hn::Set(kTag<int32_t>, -kMiddle))),
                                 hn::GetLane(sum)};
            std::memcpy(facts, &known, sizeof(known));
            facts += sizeof(known);
        }
    }
    Arrange(row, staged);
}

void StageBlocks(const NarrowLayout& layout, const float* inputs, std::byte* staged) {
    (layout.weights == Stored::Nibbles ? StageBlocksFor<NibbleDot> : StageBlocksFor<ByteDot>)(layout, inputs, staged);
}

/// Some staged rows on their way along a panel, with their sums in registers.
template <typename Dot, size_t Rows>
class ByteTile {
public:
    static constexpr size_t kSums = Rows * kNarrowVectors;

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

    /// Sums a run of `count` levels.
    HWY_INLINE void Sum(size_t count) {
        TENON_UNROLLED for (size_t index = 0; index < kSums; ++index) {
            sums_[index] = Pinned(Dot::Start(FactsOf(index / kNarrowVectors).start));
        }
        const std::byte* end = weights + count / Dot::kLevels * kNarrowRowBytes;
        do {
            FetchAhead<kNarrowRowBytes>(weights);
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
    HWY_INLINE Vec<int32_t> Result(size_t index) const {
        return Dot::End(sums_[index], FactsOf(index / kNarrowVectors).start);
    }

    const std::byte* weights;

private:
    template <size_t Part>
    HWY_INLINE void AddPart() {
        Vec<int32_t> levels[kNarrowVectors];
        TENON_UNROLLED for (size_t vector = 0; vector < kNarrowVectors; ++vector) {
            levels[vector] = Dot::template PartOf<Part>(Load(kTag<int32_t>, weights + vector * kVectorBytes));
        }
        TENON_UNROLLED for (size_t index = 0; index < kSums; ++index) {
            const auto inputs = Dot::Broadcast(inputs_ + index / kNarrowVectors * stride_ + Part * sizeof(int32_t));
            sums_[index] = Dot::Add(sums_[index], levels[index % kNarrowVectors], inputs);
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
    tile.Sum(task.layout->blockSize);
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
template <typename Dot, size_t Rows>
HWY_INLINE void AddRun(const ByteTile<Dot, Rows>& tile, const NarrowLayout& layout, const std::byte* block,
                       float* totals) {
    const auto addTo = [totals](size_t index, Vec<float> value, float factor) {
        float* total = totals + index * kLanes<float>;
        hn::StoreU(hn::MulAdd(value, hn::Set(kTag<float>, factor), hn::LoadU(kTag<float>, total)), kTag<float>, total);
    };
    Vec<float> scales[kNarrowVectors];
    TENON_UNROLLED for (size_t vector = 0; vector < kNarrowVectors; ++vector) {
        scales[vector] = LoadScales(layout, block, vector);
    }
    TENON_UNROLLED for (size_t row = 0; row < Rows; ++row) {
        const float scale = tile.FactsOf(row).scale;
        TENON_UNROLLED for (size_t vector = 0; vector < kNarrowVectors; ++vector) {
            const size_t index = row * kNarrowVectors + vector;
            addTo(index, hn::Mul(hn::ConvertTo(kTag<float>, tile.Result(index)), scales[vector]), scale);
        }
    }
    if (!layout.hasZeroPoints) {
        return;
    }
    TENON_UNROLLED for (size_t vector = 0; vector < kNarrowVectors; ++vector) {
        scales[vector] = hn::Mul(scales[vector], LoadZeroPoints(layout, block, vector));
    }
    for (size_t row = 0; row < Rows; ++row) {
        const float lacking = -static_cast<float>(tile.FactsOf(row).sum) * tile.FactsOf(row).scale;
        TENON_UNROLLED for (size_t vector = 0; vector < kNarrowVectors; ++vector) {
            addTo(row * kNarrowVectors + vector, scales[vector], lacking);
        }
    }
}

/// Leaves the real sums in the task's scratch. They are kept there all along, since the integers fill the registers.
template <typename Dot, size_t Rows>
[[gnu::flatten]] HWY_NOINLINE void SumBlocks(const NarrowTask& task, size_t firstRow) {
    const NarrowLayout layout = *task.layout;
    auto* totals = reinterpret_cast<float*>(task.scratch);
    TENON_UNROLLED for (size_t index = 0; index < Rows * kNarrowVectors; ++index) {
        hn::StoreU(hn::Zero(kTag<float>), kTag<float>, totals + index * kLanes<float>);
    }
    ByteTile<Dot, Rows> tile(task, firstRow);
    for (size_t left = layout.blocks; left > 0; --left) {
        const std::byte* block = tile.weights;
        FetchAhead<kNarrowRowBytes>(block);
        tile.weights += layout.weightsOffset;
        for (size_t rest = layout.blockSize, count = 0; rest > 0; rest -= count) {
            count = AtMost(rest, Dot::kLongestRun);
            tile.Sum(count);
            AddRun(tile, layout, block, totals);
            tile.NextRun();
        }
    }
}

void MultiplyBlocks(const NarrowTask& task) {
    ForEachTile<kBlockTileRows>(task.rows, [&](auto rows, size_t first) {
        (task.layout->weights == Stored::Nibbles ? SumBlocks<NibbleDot, rows> : SumBlocks<ByteDot, rows>)(task, first);
        StoreSums(task, task.scratch, first, rows);
    });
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
