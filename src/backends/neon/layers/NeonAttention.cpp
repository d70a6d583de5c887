#include "neon/Machine.hpp"
#include "neon/MatrixKernels.hpp"
#include "neon/TransformerKernels.hpp"
#include "neon/layers/NeonTransformer.hpp"
#include "neon/products/MatrixProducts.hpp"

#include <tenon/backend/Transformer.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

// Attention in tiles. A *row* is one query of one head. The rows that share a head of the keys are ordered by token and
// then by head, and a task takes a block of them through the keys, a block at a time. So no more scores exist at once
// than one pair of blocks has.
namespace tenon::neon {
namespace {

constexpr float kHidden = -std::numeric_limits<float>::infinity();

/// If one block has all of a head's rows, as in generation, there may be fewer heads than threads. The keys are then
/// cut into stretches of this many. That doesn't depend on the threads, and so nor does the result.
constexpr size_t kStretchKeys = 512;

/// Few rows wait for memory, which is idle while they weigh a block. Shorter blocks keep it busier.
constexpr size_t kKeyBlockOfFewRows = kKeyBlock / 2;

/// How a layer is cut into tasks, and where those have their arrays. Sizes and offsets count floats.
struct AttentionTiling {
    AttentionTiling(Engine itsEngine, const Layer& layer, Precision allowed)
        : engine(std::move(itsEngine)), kernels(*engine.kernels->transformer), shape(layer) {
        const size_t storedKeys = shape.past.tokens + shape.current.tokens;
        rows = shape.queryTokens * shape.GroupSize();
        isAcross = rows > kernels.lanes / 2;
        width = RoundUp(DivideUp(rows, DivideUp(rows, kernels.mostQueries)), kernels.lanes);
        rowBlocks = DivideUp(rows, width);
        stretches = rowBlocks == 1 ? std::max<size_t>(DivideUp(storedKeys, kStretchKeys), 1) : 1;
        blocks = shape.batch * shape.keyHeads * rowBlocks;
        queryStride = RoundUp(shape.depth, kernels.lanes);
        sumStride = RoundUp(shape.valueDepth, kernels.lanes);

        // A key that few rows share costs the time that it takes to come from memory.
        const auto floats = static_cast<double>(blocks) * static_cast<double>(storedKeys * (queryStride + sumStride));
        const double vectorsEach = static_cast<double>(std::min(rows, width)) / static_cast<double>(kernels.lanes);
        threads =
            engine.scheduler->Engage(floats * std::max(machine::NanosecondsOfProducts(*engine.kernels, vectorsEach),
                                                       sizeof(float) / machine::kCopiedBytesPerNanosecond));

        const auto place = [&](size_t count) {
            return std::exchange(threadFloats, threadFloats + RoundUp(count, kWidestVector / sizeof(float)));
        };
        resultFloats = RoundUp(2 * width + std::min(rows, width) * sumStride, kWidestVector / sizeof(float));
        result = place(resultFloats);
        queryRows = place(width * queryStride);
        termRows = place(width * kKeyBlock);
        scores = place(width * kKeyBlock);
        if (isAcross) {
            queryColumns = place(shape.depth * width);
            termColumns = place(kKeyBlock * width);
            sumColumns = place(RoundUp(shape.valueDepth, kTallestTile) * width);
        }
        if (MayUseBrainFloats(allowed, layer) && GainsByRounding()) {
            rounding = engine.kernels->brainMatrices;
            roundedQueries = place(RoundUp(shape.depth, kSquareSide) * RoundUp(width, kSquareSide) / 2);
            roundedKeys = place(RoundUp(shape.depth, kSquareSide) * kKeyBlock / 2);
            roundedValues = place(sumStride * kKeyBlock / 2);
        }
    }

    /// Each block of rows rounds the keys and values again, and their depth is padded to whole steps.
    bool GainsByRounding() const {
        const MatrixKernels* matrices = engine.kernels->brainMatrices;
        if (matrices == nullptr || matrices->attend == nullptr || shape.descriptor.softcap > 0) {
            return false;
        }
        const size_t least = matrices->hasTiles ? kSquareSide / 2 : kSquareSide;
        return width >= 2 * least && std::min(shape.depth, shape.past.tokens + shape.current.tokens) >= least &&
               std::max(shape.depth, shape.valueDepth) <= kDeepestRoundedHead;
    }

    /// The results of stretches follow the threads' own arrays.
    size_t ScratchFloats() const {
        return threads * threadFloats + (stretches > 1 ? blocks * stretches * resultFloats : 0);
    }

    Engine engine;
    const TransformerKernels& kernels;
    Attention shape;
    const MatrixKernels* rounding = nullptr; ///< if the products are in bfloat16

    size_t rows = 0; ///< of each head of the keys
    bool isAcross = false;
    size_t width = 0; ///< the most rows in a block, in whole vectors
    size_t rowBlocks = 0;
    size_t blocks = 0; ///< of all batches and heads
    size_t stretches = 1;
    size_t threads = 1;
    size_t queryStride = 0;
    size_t sumStride = 0;

    size_t resultFloats = 0;
    size_t threadFloats = 0;
    size_t result = 0;
    size_t queryRows = 0;
    size_t termRows = 0;
    size_t scores = 0;
    size_t queryColumns = 0;
    size_t termColumns = 0;
    size_t sumColumns = 0;
    size_t roundedQueries = 0;
    size_t roundedKeys = 0;
    size_t roundedValues = 0;
};

/// A softmax over some of the keys, for each row of a block. The fields are those of a QueryBlock along the lanes.
struct PartialSoftmax {
    PartialSoftmax(const AttentionTiling& tiling, float* floats)
        : highest(floats), totals(floats + tiling.width), sums(floats + 2 * tiling.width) {}

    float* highest;
    float* totals;
    float* sums;
};

/// One block of rows in one run.
class RowBlock {
public:
    RowBlock(const AttentionTiling& tiling, const TensorPack& pack, size_t block)
        : tiling_(tiling),
          shape_(tiling.shape),
          descriptor_(shape_.descriptor),
          pack_(pack),
          batch_(block / tiling.rowBlocks / shape_.keyHeads),
          keyHead_(block / tiling.rowBlocks % shape_.keyHeads) {
        const size_t group = shape_.GroupSize();
        const size_t first = block % tiling.rowBlocks * tiling.width;
        count_ = std::min(tiling.width, tiling.rows - first);
        width_ = RoundUp(count_, tiling.kernels.lanes);
        for (size_t row = 0, token = first / group, member = first % group; row < count_; ++row) {
            rows_[row] = {.head = keyHead_ * group + member, .token = token};
            if (++member == group) {
                member = 0;
                ++token;
            }
        }
        CountKeys();
    }

    /// Takes in the keys that are stored from `firstKey` up to `endKey`.
    void Attend(size_t firstKey, size_t endKey, float* scratch, const PartialSoftmax& result) {
        scratch_ = scratch;
        const bool isAcross = tiling_.isAcross;
        const QueryBlock queries{.queries = PackQueries(),
                                 .count = count_,
                                 .width = width_,
                                 .depth = shape_.depth,
                                 .valueDepth = shape_.valueDepth,
                                 .softcap = descriptor_.softcap,
                                 .scores = scratch + tiling_.scores,
                                 .highest = result.highest,
                                 .totals = result.totals,
                                 .sums = isAcross ? scratch + tiling_.sumColumns : result.sums};
        std::fill_n(queries.highest, width_, kHidden);
        std::fill_n(queries.totals, width_, 0.0F);
        std::fill_n(queries.sums,
                    isAcross ? RoundUp(shape_.valueDepth, kTallestTile) * width_ : count_ * tiling_.sumStride, 0.0F);

        const Keys past{shape_.past, AttentionDescriptor::kPastSlot, pastCount_, 0, 0};
        const Keys current{shape_.current, 1, currentCount_, static_cast<int64_t>(shape_.past.tokens), pastCount_};
        for (const Keys& keys : {past, current}) {
            AttendTo(queries, keys, static_cast<int64_t>(firstKey), static_cast<int64_t>(endKey));
        }
        if (isAcross) {
            Transpose(queries.sums, shape_.valueDepth, count_, width_, result.sums, tiling_.sumStride);
        }
    }

    /// Writes the output from the results of all stretches, which are `stride` apart.
    void Finish(float* results, size_t stride) const {
        for (size_t row = 0; row < count_; ++row) {
            FinishRow(row, results, stride);
        }
    }

private:
    struct Row {
        size_t head;
        size_t token;
    };

    /// The past keys or the others.
    struct Keys {
        const Attention::Segment& segment;
        size_t slot;
        int64_t count;         ///< that are there
        int64_t firstStored;   ///< among all keys, as the mask counts them
        int64_t firstPosition; ///< as the windows count them
    };

    /// Positions, from `begin` up to `end`.
    struct Sight {
        int64_t begin;
        int64_t end;
    };

    void CountKeys() {
        pastCount_ = static_cast<int64_t>(shape_.past.tokens);
        currentCount_ = static_cast<int64_t>(shape_.current.tokens);
        if (descriptor_.hasCounts) {
            int64_t& counted = descriptor_.hasPast ? pastCount_ : currentCount_;
            const int32_t given = pack_.Input<int32_t>(descriptor_.CountsSlot())[batch_ * shape_.countStride];
            counted = std::clamp<int64_t>(given, 0, counted);
        }
        const bool endsWithKeys = descriptor_.hasCounts && !descriptor_.hasPast;
        firstQueryPosition_ = endsWithKeys ? currentCount_ - static_cast<int64_t>(shape_.queryTokens) : pastCount_;
    }

    Sight SightOf(size_t row) const {
        constexpr int64_t kFar = int64_t{1} << 40;
        const auto reach = [](int window) { return window == AttentionDescriptor::kUnlimited ? kFar : window; };
        const int64_t position = firstQueryPosition_ + static_cast<int64_t>(rows_[row].token);
        return {position - reach(descriptor_.lookBack), position + reach(descriptor_.lookAhead) + 1};
    }

    void Transpose(const float* source, size_t height, size_t length, size_t sourceStride, float* target,
                   size_t targetStride) const {
        tiling_.engine.kernels->transpose({.source = reinterpret_cast<const std::byte*>(source),
                                           .sourceStride = static_cast<ptrdiff_t>(sourceStride * sizeof(float)),
                                           .target = reinterpret_cast<std::byte*>(target),
                                           .targetStride = targetStride * sizeof(float),
                                           .rows = height,
                                           .columns = length,
                                           .elementBytes = sizeof(float)});
    }

    const float* PackQueries() const {
        const size_t stride = tiling_.queryStride;
        const float factor = descriptor_.softcap > 0 ? descriptor_.scale / descriptor_.softcap : descriptor_.scale;
        float* packed = scratch_ + tiling_.queryRows;
        for (size_t row = 0; row < count_; ++row) {
            const size_t offset = shape_.queries.Offset(batch_, rows_[row].head, rows_[row].token);
            tiling_.kernels.scale(pack_.Input<float>(0) + offset, factor, packed + row * stride, shape_.depth, false);
            std::fill(packed + row * stride + shape_.depth, packed + (row + 1) * stride, 0.0F);
        }
        if (!tiling_.isAcross) {
            return packed;
        }
        std::fill(packed + count_ * stride, packed + width_ * stride, 0.0F);
        Transpose(packed, width_, shape_.depth, stride, scratch_ + tiling_.queryColumns, width_);
        if (tiling_.rounding != nullptr) {
            tiling_.rounding->packColumns({.source = BytesAt(tiling_.queryColumns),
                                           .sourceStride = width_ * sizeof(float),
                                           .depth = shape_.depth,
                                           .channels = width_,
                                           .target = BytesAt(tiling_.roundedQueries)});
        }
        return scratch_ + tiling_.queryColumns;
    }

    std::byte* BytesAt(size_t offset) const { return reinterpret_cast<std::byte*>(scratch_ + offset); }

    void TakeIn(const QueryBlock& queries, const KeyBlock& keys) const {
        if (tiling_.rounding != nullptr) {
            tiling_.rounding->attend(queries, keys,
                                     {.queries = BytesAt(tiling_.roundedQueries),
                                      .keys = BytesAt(tiling_.roundedKeys),
                                      .values = BytesAt(tiling_.roundedValues)});
        } else if (tiling_.isAcross) {
            tiling_.kernels.attendAcross(queries, keys);
        } else {
            tiling_.kernels.attendAlong(queries, keys);
        }
    }

    void AttendTo(const QueryBlock& queries, const Keys& keys, int64_t firstStored, int64_t endStored) const {
        const int64_t begin =
            std::max({int64_t{0}, firstStored - keys.firstStored, SightOf(0).begin - keys.firstPosition});
        const int64_t end =
            std::min({keys.count, endStored - keys.firstStored, SightOf(count_ - 1).end - keys.firstPosition});
        const Attention::Segment& segment = keys.segment;
        const size_t step = tiling_.isAcross ? kKeyBlock : kKeyBlockOfFewRows;
        for (int64_t first = begin; first < end; first += static_cast<int64_t>(step)) {
            const auto index = static_cast<size_t>(first);
            const auto left = static_cast<size_t>(end - first);
            const size_t count = std::min(left, step);
            KeyBlock block{.keys = pack_.Input<float>(keys.slot) + segment.keys.Offset(batch_, keyHead_, index),
                           .values = pack_.Input<float>(keys.slot + 1) + segment.values.Offset(batch_, keyHead_, index),
                           .keyStride = segment.keys.token,
                           .valueStride = segment.values.token,
                           .count = count,
                           .following = left - count};
            if (SetTerms(queries, block, static_cast<size_t>(keys.firstStored + first), keys.firstPosition + first)) {
                TakeIn(queries, block);
            }
        }
    }

    size_t MaskOffset(size_t row) const { return shape_.mask.Offset(batch_, rows_[row].head, rows_[row].token); }

    TermSummary ReadMaskRows(size_t rowCount, size_t firstStored, size_t keyCount) const {
        const size_t elementBytes = shape_.isMaskBoolean ? 1 : sizeof(float);
        const bool isSameForAllKeys = shape_.maskKeyStride == 0;
        TermSummary summary;
        for (size_t row = 0; row < rowCount; ++row) {
            float* terms = scratch_ + tiling_.termRows + row * kKeyBlock;
            const size_t offset = MaskOffset(row) + firstStored * shape_.maskKeyStride;
            tiling_.kernels.readMask(pack_.Input<std::byte>(descriptor_.MaskSlot()) + offset * elementBytes,
                                     shape_.isMaskBoolean, isSameForAllKeys ? 1 : keyCount, terms, summary);
            if (isSameForAllKeys) {
                std::fill(terms + 1, terms + kKeyBlock, terms[0]);
            }
        }
        return summary;
    }

    /// Gives the block its terms, from the mask and the windows. Returns false if no key of it can have any weight.
    bool SetTerms(const QueryBlock& queries, KeyBlock& block, size_t firstStored, int64_t firstPosition) const {
        const auto keyCount = static_cast<int64_t>(block.count);
        const bool isAllInSight =
            SightOf(count_ - 1).begin <= firstPosition && firstPosition + keyCount <= SightOf(0).end;
        const bool isMaskShared = (shape_.mask.token == 0 || rows_[0].token == rows_[count_ - 1].token) &&
                                  (shape_.mask.head == 0 || shape_.GroupSize() == 1);
        block.areTermsShared = isAllInSight && isMaskShared;

        float* terms = scratch_ + tiling_.termRows;
        if (descriptor_.hasMask) {
            const TermSummary summary = ReadMaskRows(block.areTermsShared ? 1 : count_, firstStored, block.count);
            const auto isOrdinary = [](float highest) { return highest > kNegligibleTerm / 2; };
            if (summary.areHidden ||
                (summary.areNegligible && std::all_of(queries.highest, queries.highest + count_, isOrdinary))) {
                return false;
            }
            if (summary.areZero && isAllInSight) {
                return true;
            }
        } else if (isAllInSight) {
            return true;
        } else {
            std::fill_n(terms, count_ * kKeyBlock, 0.0F);
        }

        for (size_t row = 0; !isAllInSight && row < count_; ++row) {
            const Sight sight = SightOf(row);
            float* own = terms + row * kKeyBlock;
            std::fill(own, own + std::clamp<int64_t>(sight.begin - firstPosition, 0, keyCount), kHidden);
            std::fill(own + std::clamp<int64_t>(sight.end - firstPosition, 0, keyCount), own + keyCount, kHidden);
        }
        block.terms = terms;
        if (tiling_.isAcross && !block.areTermsShared) {
            std::fill(terms + count_ * kKeyBlock, terms + width_ * kKeyBlock, 0.0F);
            Transpose(terms, width_, RoundUp(block.count, 4), kKeyBlock, scratch_ + tiling_.termColumns, width_);
            block.terms = scratch_ + tiling_.termColumns;
        }
        return true;
    }

    void FinishRow(size_t row, float* results, size_t stride) const {
        const auto part = [&](size_t stretch) { return PartialSoftmax(tiling_, results + stretch * stride); };
        const float sink =
            descriptor_.hasSinks ? pack_.Input<float>(descriptor_.SinksSlot())[rows_[row].head] : kHidden;
        float highest = sink;
        for (size_t stretch = 0; stretch < tiling_.stretches; ++stretch) {
            highest = std::max(highest, part(stretch).highest[row]);
        }
        const auto weightOf = [&](float score) {
            if (score == kHidden) {
                return 0.0F;
            }
            return score == highest ? 1.0F : std::exp(score - highest);
        };
        float total = weightOf(sink);
        for (size_t stretch = 0; stretch < tiling_.stretches; ++stretch) {
            total += weightOf(part(stretch).highest[row]) * part(stretch).totals[row];
        }

        float* output = pack_.Output<float>(0) + shape_.output.Offset(batch_, rows_[row].head, rows_[row].token);
        if (total == 0) {
            const bool isZero = descriptor_.zeroesEmptyRows || shape_.past.tokens + shape_.current.tokens == 0;
            std::fill_n(output, shape_.valueDepth, isZero ? 0 : std::numeric_limits<float>::quiet_NaN());
            return;
        }
        for (size_t stretch = 0; stretch < tiling_.stretches; ++stretch) {
            tiling_.kernels.scale(part(stretch).sums + row * tiling_.sumStride,
                                  weightOf(part(stretch).highest[row]) / total, output, shape_.valueDepth, stretch > 0);
        }
    }

    const AttentionTiling& tiling_;
    const Attention& shape_;
    const AttentionDescriptor& descriptor_;
    const TensorPack& pack_;
    size_t batch_;
    size_t keyHead_;
    size_t count_ = 0;
    size_t width_ = 0;                   // `count_` in whole vectors
    std::array<Row, kMostQueries> rows_; // the first `count_` are set
    int64_t pastCount_ = 0;
    int64_t currentCount_ = 0;
    int64_t firstQueryPosition_ = 0;
    float* scratch_ = nullptr; // the thread's own
};

void RunAttention(const AttentionTiling& tiling, const TensorPack& pack) {
    auto* scratch = static_cast<float*>(pack.scratch);
    Scheduler& scheduler = *tiling.engine.scheduler;
    if (tiling.stretches == 1) {
        const size_t keys = tiling.shape.past.tokens + tiling.shape.current.tokens;
        scheduler.Run(tiling.threads, tiling.blocks, [&](size_t block, size_t thread) {
            float* own = scratch + thread * tiling.threadFloats;
            RowBlock rows(tiling, pack, block);
            rows.Attend(0, keys, own, {tiling, own + tiling.result});
            rows.Finish(own + tiling.result, 0);
        });
        return;
    }

    // Heads change fastest, since a cache with its tokens outermost has them side by side.
    float* results = scratch + tiling.threads * tiling.threadFloats;
    scheduler.Run(tiling.threads, tiling.stretches * tiling.blocks, [&](size_t task, size_t thread) {
        const size_t firstKey = task / tiling.blocks * kStretchKeys;
        RowBlock(tiling, pack, task % tiling.blocks)
            .Attend(firstKey, firstKey + kStretchKeys, scratch + thread * tiling.threadFloats,
                    {tiling, results + task * tiling.resultFloats});
    });
    for (size_t block = 0; block < tiling.blocks; ++block) {
        RowBlock(tiling, pack, block)
            .Finish(results + block * tiling.resultFloats, tiling.blocks * tiling.resultFloats);
    }
}

} // namespace

Workload MakeAttention(Precision allowed, const Engine& engine, const Layer& layer) {
    const AttentionTiling tiling(engine, layer, allowed);
    return {.name = WorkloadName("Neon", layer),
            .run = [tiling](const TensorPack& pack) { RunAttention(tiling, pack); },
            .scratchBytes = tiling.ScratchFloats() * sizeof(float)};
}

} // namespace tenon::neon
