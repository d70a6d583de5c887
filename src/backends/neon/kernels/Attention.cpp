#include "neon/kernels/AttentionScores.hpp"
#include "neon/kernels/VectorMath.hpp"

// One step of a softmax that is under way: a block of queries takes in a block of keys. Keys and values are read where
// they are, in any layout.
namespace tenon::neon::TENON_ISA {
namespace {

constexpr size_t kQueryVectors = kHas32Registers ? 4 : 3;
static_assert(kQueryVectors * kFloatLanes <= kMostQueries && kKeyBlock % kFloatLanes == 0);

HWY_INLINE Vec<float> WeightOf(Vec<float> scores, Vec<float> shift) {
    return RealMath<float>::ExpOfNegative(hn::Sub(scores, shift));
}

HWY_NOINLINE void CapScores(float* scores, size_t count, float cap) {
    for (size_t index = 0; index < count; index += kFloatLanes) {
        const auto squashed = RealMath<float>::Tanh(LoadFloats(scores + index));
        hn::StoreU(hn::Mul(squashed, hn::Set(kFloatTag, cap)), kFloatTag, scores + index);
    }
}

/// output[row][lane] = sum over the steps of scalars[row][step] * panel[step][lane]. Only the scalars have strides of
/// their own, so the keys serve as they are, and the values as if they were transposed.
struct PanelProduct {
    const float* scalars;
    size_t rows;
    size_t rowStride;
    size_t steps;
    size_t stepStride;
    const float* panel;
    float* output;
    const float* kept = nullptr; ///< if given, each lane's share of the old output that is added
};

template <size_t Vectors>
[[gnu::flatten]] HWY_NOINLINE void MultiplyPanel(const PanelProduct& given) {
    constexpr size_t kRows = Vectors * kTallestTile <= kQueryVectors * 4 ? kTallestTile : 4;
    constexpr size_t kWidth = Vectors * kFloatLanes;
    const PanelProduct product = given; // a copy, which the stores can't alias
    for (size_t top = 0; top < product.rows; top += kRows) {
        // Rows past the last repeat it.
        const float* rows[kRows];
        Unroll<kRows>(
            [&](auto row) { rows[row] = product.scalars + AtMost(top + row, product.rows - 1) * product.rowStride; });

        Vec<float> sums[kRows * Vectors];
        Unroll<kRows * Vectors>([&](auto index) { sums[index] = hn::Zero(kFloatTag); });
        const float* panel = product.panel;
        const float* const end = panel + product.steps * kWidth;
        size_t offset = 0;
        do {
            Vec<float> lanes[Vectors];
            Unroll<Vectors>([&](auto vector) { lanes[vector] = hn::LoadU(kFloatTag, panel + vector * kFloatLanes); });
            Unroll<kRows>([&](auto row) {
                const auto scalar = hn::Set(kFloatTag, rows[row][offset]);
                Unroll<Vectors>([&](auto vector) {
                    sums[row * Vectors + vector] = hn::MulAdd(scalar, lanes[vector], sums[row * Vectors + vector]);
                });
            });
            offset += product.stepStride;
            panel += kWidth;
        } while (panel != end);
        Unroll<kRows * Vectors>([&](auto index) { KeepInRegister(sums[index]); });

        float* output = product.output + top * kWidth;
        if (product.kept != nullptr) {
            Unroll<kRows * Vectors>([&](auto index) {
                sums[index] = hn::MulAdd(LoadFloats(output + index * kFloatLanes),
                                         LoadFloats(product.kept + index % Vectors * kFloatLanes), sums[index]);
            });
        }
        Unroll<kRows * Vectors>([&](auto index) { hn::StoreU(sums[index], kFloatTag, output + index * kFloatLanes); });
    }
}

void MultiplyPanel(const PanelProduct& product, size_t width) {
    Unroll<kQueryVectors>([&](auto lastVector) {
        if (width == (lastVector + 1) * kFloatLanes) {
            MultiplyPanel<lastVector + 1>(product);
        }
    });
}

/// Turns the scores of one vector of queries into weights. Returns the share that the earlier keys keep of theirs.
[[gnu::flatten]] Vec<float> WeighAcross(const QueryBlock queries, const KeyBlock keys, size_t vector) {
    const size_t lane = vector * kFloatLanes;
    const size_t width = queries.width;
    const size_t vectors = width / kFloatLanes;
    float* scores = queries.scores + lane;

    const auto before = LoadFloats(queries.highest + lane);
    const auto highest = AddTermsAcross(queries, keys, lane, scores, width);
    const auto shift = ShiftFor(highest);
    auto total = hn::Zero(kFloatTag);
    for (size_t key = 0; key < keys.count; ++key) {
        FetchShare(keys.values + key * keys.valueStride, queries.valueDepth, vector, vectors);
        if (key < keys.following) {
            FetchShare(keys.keys + (keys.count + key) * keys.keyStride, queries.depth, vector, vectors);
        }
        const auto weight = WeightOf(LoadFloats(scores + key * width), shift);
        hn::StoreU(weight, kFloatTag, scores + key * width);
        total = hn::Add(total, weight);
    }
    const auto kept = WeightOf(before, shift);
    hn::StoreU(highest, kFloatTag, queries.highest + lane);
    hn::StoreU(hn::MulAdd(LoadFloats(queries.totals + lane), kept, total), kFloatTag, queries.totals + lane);
    return kept;
}

void AttendAcross(const QueryBlock& queries, const KeyBlock& keys) {
    MultiplyPanel({.scalars = keys.keys,
                   .rows = keys.count,
                   .rowStride = keys.keyStride,
                   .steps = queries.depth,
                   .stepStride = 1,
                   .panel = queries.queries,
                   .output = queries.scores},
                  queries.width);
    if (queries.softcap > 0) {
        CapScores(queries.scores, keys.count * queries.width, queries.softcap);
    }
    alignas(kWidestVector) float kept[kMostQueries];
    for (size_t vector = 0; vector * kFloatLanes < queries.width; ++vector) {
        hn::StoreU(WeighAcross(queries, keys, vector), kFloatTag, kept + vector * kFloatLanes);
    }
    MultiplyPanel({.scalars = keys.values,
                   .rows = queries.valueDepth,
                   .rowStride = 1,
                   .steps = keys.count,
                   .stepStride = keys.valueStride,
                   .panel = queries.scores,
                   .output = queries.sums,
                   .kept = kept},
                  queries.width);
}

template <typename V>
HWY_INLINE hn::Vec128<float> SumOfBlocks(V vector) {
    if constexpr (sizeof(V) == 16) {
        return vector;
    } else {
        const hn::Half<hn::DFromV<V>> half;
        return SumOfBlocks(hn::Add(hn::LowerHalf(half, vector), hn::UpperHalf(half, vector)));
    }
}

/// The sum of each vector's lanes, in fewer shuffles than four sums would take one by one.
HWY_INLINE hn::Vec128<float> SumsOfFour(const Vec<float> (&vectors)[4]) {
    const auto fold = [](Vec<float> a, Vec<float> b) {
        return hn::Add(hn::InterleaveLower(kFloatTag, a, b), hn::InterleaveUpper(kFloatTag, a, b));
    };
    return SumOfBlocks(fold(fold(vectors[0], vectors[2]), fold(vectors[1], vectors[3])));
}

/// Neighbouring queries that share each load of a key or a value. Meanwhile the tiles take turns to fetch.
struct QueryTile {
    size_t first;
    size_t index;
    size_t tiles;
};

/// The two passes over a block fetch the next one between them: each step a key or a value, by turns, since memory
/// serves two streams faster than one. The first pass has the first half of the steps.
HWY_INLINE void FetchNextBlock(const QueryBlock& queries, const KeyBlock& keys, const QueryTile& tile, size_t step) {
    const size_t key = step / 2;
    if (key >= keys.following) {
        return;
    }
    if (step % 2 == 0) {
        FetchShare(keys.keys + (keys.count + key) * keys.keyStride, queries.depth, tile.index, tile.tiles);
    } else {
        FetchShare(keys.values + (keys.count + key) * keys.valueStride, queries.valueDepth, tile.index, tile.tiles);
    }
}

template <size_t Queries>
HWY_INLINE void ScoreAlong(const QueryBlock& queries, const KeyBlock& keys, const QueryTile& tile) {
    const size_t stride = InWholeVectors(queries.depth);
    const float* own = queries.queries + tile.first * stride;
    float* scores = queries.scores + tile.first * kKeyBlock;
    for (size_t first = 0; first < keys.count; first += 4) {
        const float* rows[4];
        Vec<float> sums[Queries][4];
        Unroll<4>([&](auto next) {
            const size_t key = AtMost(first + next, keys.count - 1);
            FetchNextBlock(queries, keys, tile, first + next);
            rows[next] = keys.keys + key * keys.keyStride;
            Unroll<Queries>([&](auto query) { sums[query][next] = hn::Zero(kFloatTag); });
        });
        ForEachVector<float>(0, queries.depth, [&](size_t index, size_t lanes) {
            Unroll<4>([&](auto next) {
                const auto key = LoadFloats(rows[next] + index, lanes);
                Unroll<Queries>([&](auto query) {
                    sums[query][next] = hn::MulAdd(LoadFloats(own + query * stride + index), key, sums[query][next]);
                });
            });
        });
        Unroll<Queries>([&](auto query) {
            hn::StoreU(SumsOfFour(sums[query]), hn::Full128<float>(), scores + query * kKeyBlock + first);
        });
    }
}

/// As WeighAcross, for one query.
[[gnu::flatten]] HWY_NOINLINE float WeighAlong(const QueryBlock& queries, const KeyBlock& keys, size_t query) {
    float* scores = queries.scores + query * kKeyBlock;
    if (queries.softcap > 0) {
        CapScores(scores, keys.count, queries.softcap);
    }
    const auto before = hn::Set(kFloatTag, queries.highest[query]);
    auto highest = before;
    for (size_t key = 0; key < keys.count; key += kFloatLanes) {
        auto score = LoadFloats(scores + key);
        if (keys.terms != nullptr) {
            score = WithTerms(score, LoadFloats(keys.terms + (keys.areTermsShared ? 0 : query * kKeyBlock) + key));
        }
        score = hn::IfThenElse(hn::FirstN(kFloatTag, AtMost(keys.count - key, kFloatLanes)), score, MinusInfinity());
        hn::StoreU(score, kFloatTag, scores + key);
        highest = hn::Max(highest, score);
    }
    highest = hn::MaxOfLanes(kFloatTag, highest);

    const auto shift = ShiftFor(highest);
    auto total = hn::Zero(kFloatTag);
    for (size_t key = 0; key < keys.count; key += kFloatLanes) {
        const auto weight = WeightOf(LoadFloats(scores + key), shift);
        hn::StoreU(weight, kFloatTag, scores + key);
        total = hn::Add(total, weight);
    }
    const float kept = hn::GetLane(WeightOf(before, shift));
    queries.highest[query] = hn::GetLane(highest);
    queries.totals[query] = queries.totals[query] * kept + hn::GetLane(hn::SumOfLanes(kFloatTag, total));
    return kept;
}

/// Adds the weighted values to the sums from `first` on, in vectors of `lanes`. The first such pass fetches the next
/// keys.
template <size_t Queries, size_t Vectors>
HWY_INLINE void AddValuesAlong(const QueryBlock& queries, const KeyBlock& keys, const QueryTile& tile,
                               const float* kept, size_t first, size_t lanes = kFloatLanes) {
    const float* weights = queries.scores + tile.first * kKeyBlock;
    Vec<float> sums[Queries * Vectors];
    Unroll<Queries * Vectors>([&](auto index) { sums[index] = hn::Zero(kFloatTag); });
    for (size_t key = 0; key < keys.count; ++key) {
        if (first == 0) {
            FetchNextBlock(queries, keys, tile, keys.count + key);
        }
        Unroll<Vectors>([&](auto vector) {
            const auto value = LoadFloats(keys.values + key * keys.valueStride + first + vector * kFloatLanes, lanes);
            Unroll<Queries>([&](auto query) {
                Vec<float>& sum = sums[query * Vectors + vector];
                sum = hn::MulAdd(hn::Set(kFloatTag, weights[query * kKeyBlock + key]), value, sum);
            });
        });
    }
    const size_t stride = InWholeVectors(queries.valueDepth);
    Unroll<Queries * Vectors>([&](auto index) {
        float* place = queries.sums + (tile.first + index / Vectors) * stride + first + index % Vectors * kFloatLanes;
        hn::StoreU(hn::MulAdd(LoadFloats(place), hn::Set(kFloatTag, kept[index / Vectors]), sums[index]), kFloatTag,
                   place);
    });
}

/// The arguments are copies, which the stores can't alias.
template <size_t Queries>
[[gnu::flatten]] HWY_NOINLINE void AttendTileAlong(const QueryBlock queries, const KeyBlock keys,
                                                   const QueryTile tile) {
    ScoreAlong<Queries>(queries, keys, tile);
    float kept[Queries];
    for (size_t query = 0; query < Queries; ++query) {
        kept[query] = WeighAlong(queries, keys, tile.first + query);
    }
    size_t first = 0;
    for (; first + 4 * kFloatLanes <= queries.valueDepth; first += 4 * kFloatLanes) {
        AddValuesAlong<Queries, 4>(queries, keys, tile, kept, first);
    }
    for (; first < queries.valueDepth; first += kFloatLanes) {
        AddValuesAlong<Queries, 1>(queries, keys, tile, kept, first, AtMost(queries.valueDepth - first, kFloatLanes));
    }
}

/// The first tile reads the block from memory, and any other finds it in the L1 cache.
void AttendAlong(const QueryBlock& queries, const KeyBlock& keys) {
    constexpr size_t kWidestTile = AtMost(kQueryVectors, kFloatLanes / 2);
    const size_t tiles = (queries.count + kWidestTile - 1) / kWidestTile;
    for (size_t index = 0; index < tiles; ++index) {
        const size_t first = queries.count * index / tiles;
        const size_t count = queries.count * (index + 1) / tiles - first;
        Unroll<kWidestTile>([&](auto last) {
            if (count == last + 1) {
                AttendTileAlong<last + 1>(queries, keys, {first, index, tiles});
            }
        });
    }
}

[[gnu::flatten]] void ReadMask(const std::byte* mask, bool isBoolean, size_t count, float* terms,
                               TermSummary& summary) {
    // The lanes in which a statement has failed.
    auto notZero = hn::FirstN(kFloatTag, 0);
    auto notHidden = notZero;
    auto notNegligible = notZero;
    ForEachVector<float, true>(0, count, [&](size_t index, size_t lanes) {
        const auto zero = hn::Zero(kFloatTag);
        const auto read = isBoolean ? hn::IfThenElseZero(hn::Eq(LoadWidened<float, uint8_t>(mask + index, lanes), zero),
                                                         MinusInfinity())
                                    : LoadWidened<float, float>(mask + index * sizeof(float), lanes);
        hn::StoreU(read, kFloatTag, terms + index);
        const auto isThere = hn::FirstN(kFloatTag, lanes);
        notZero = hn::Or(notZero, hn::AndNot(hn::Eq(read, zero), isThere));
        notHidden = hn::Or(notHidden, hn::AndNot(hn::Eq(read, MinusInfinity()), isThere));
        notNegligible = hn::Or(notNegligible, hn::AndNot(hn::Le(read, hn::Set(kFloatTag, kNegligibleTerm)), isThere));
    });
    summary.areZero = summary.areZero && hn::AllFalse(kFloatTag, notZero);
    summary.areHidden = summary.areHidden && hn::AllFalse(kFloatTag, notHidden);
    summary.areNegligible = summary.areNegligible && hn::AllFalse(kFloatTag, notNegligible);
}

[[gnu::flatten]] void ScaleLine(const float* source, float factor, float* target, size_t count, bool adds) {
    ForEachVector<float, true>(0, count, [&](size_t index, size_t lanes) {
        const auto scaled = hn::Mul(LoadFloats(source + index, lanes), hn::Set(kFloatTag, factor));
        StoreFloats(adds ? hn::Add(scaled, LoadFloats(target + index, lanes)) : scaled, target + index, lanes);
    });
}

constexpr TransformerKernels kTransformerKernels = {.lanes = kFloatLanes,
                                                    .mostQueries = kQueryVectors * kFloatLanes,
                                                    .layerNorm = NormalizeLines,
                                                    .rotary = RotateLines,
                                                    .attendAcross = AttendAcross,
                                                    .attendAlong = AttendAlong,
                                                    .readMask = ReadMask,
                                                    .scale = ScaleLine};

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallTransformer(Kernels& kernels) {
    kernels.transformer = &TENON_ISA::kTransformerKernels;
}

template void InstallTransformer<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
