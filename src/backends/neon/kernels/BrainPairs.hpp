#pragma once

#include "neon/kernels/AttentionScores.hpp"
#include "neon/kernels/Matrix.hpp"
#include "neon/kernels/VectorMath.hpp"

#if defined(__AVX512F__)

// Products whose weights are made in each run, on x86, where a lane of a panel has two bfloat16 that follow each other
// in the depth. Those are BatchMatMul's and attention's.
namespace tenon::neon::TENON_ISA {

/// The depth of a step.
constexpr size_t kBrainStep = kPlaneRowBytes / sizeof(uint16_t);

/// Rounds two vectors, and puts their lanes side by side.
HWY_INLINE Vec<uint8_t> PairUp(Vec<float> first, Vec<float> second) {
    alignas(64) static constexpr uint16_t kPairs[] = {0, 16, 1, 17, 2,  18, 3,  19, 4,  20, 5,  21, 6,  22, 7,  23,
                                                      8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31};
    return {_mm512_permutexvar_epi16(hn::Load(kTag<uint16_t>, kPairs).raw, ToBrainFloats::Round(first, second).raw)};
}

/// One step of half a panel, from a row and a channel of a matrix on. What lies outside the matrix is 0.
[[gnu::flatten]] HWY_NOINLINE inline void PackStep(const ColumnsTask& matrix, size_t firstRow, size_t channel,
                                                   std::byte* target) {
    const auto isThere = hn::FirstN(kFloatTag, AtMost(matrix.channels - AtMost(channel, matrix.channels), kHalfPanel));
    const size_t stride = matrix.sourceStride;
    const size_t rows = AtMost(matrix.depth - firstRow, kBrainStep);
    const std::byte* source = matrix.source + firstRow * stride + channel * sizeof(float);
    const auto load = [&](size_t row) {
        return hn::MaskedLoad(isThere, kFloatTag, reinterpret_cast<const float*>(source + row * stride));
    };
    size_t row = 0;
    for (; row + 2 <= rows; row += 2) {
        Store(PairUp(load(row), load(row + 1)), target + row / 2 * kVectorBytes);
    }
    for (; row < kBrainStep; row += 2) {
        Store(PairUp(row < rows ? load(row) : hn::Zero(kFloatTag), hn::Zero(kFloatTag)),
              target + row / 2 * kVectorBytes);
    }
}

/// MatrixKernels::packColumns.
inline void PackColumnsInPairs(const ColumnsTask& task) {
    const size_t steps = (task.depth + kBrainStep - 1) / kBrainStep;
    const size_t halves = (task.channels + kSquareSide - 1) / kSquareSide * 2;
    for (size_t step = 0; step < steps; ++step) {
        for (size_t half = 0; half < halves; ++half) {
            PackStep(task, step * kBrainStep, half * kHalfPanel,
                     task.target + (half * steps + step) * kHalfPanelStepBytes);
        }
    }
}

/// Four perfect shuffles of sixteen vectors of sixteen lanes.
HWY_INLINE void TransposeLanes(Vec<uint8_t> (&rows)[kHalfPanel]) {
    alignas(64) static constexpr uint32_t kZips[2][16] = {
        {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23},
        {8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31}};
    const Vec<uint32_t> zips[] = {hn::Load(kTag<uint32_t>, kZips[0]), hn::Load(kTag<uint32_t>, kZips[1])};
    Unroll<4>([&](auto /*round*/) {
        Vec<uint8_t> zipped[kHalfPanel];
        Unroll<kHalfPanel>([&](auto row) {
            zipped[row] = {
                _mm512_permutex2var_epi32(rows[row / 2].raw, zips[row % 2].raw, rows[row / 2 + kHalfPanel / 2].raw)};
        });
        Unroll<kHalfPanel>([&](auto row) { rows[row] = zipped[row]; });
    });
}

/// Stages the transpose of a matrix: each column becomes a row of the planes.
[[gnu::flatten]] HWY_NOINLINE inline void StageColumns(const ColumnsTask& task, size_t planeStride) {
    for (size_t first = 0; first < task.depth; first += kBrainStep) {
        for (size_t channel = 0; channel < task.channels; channel += kHalfPanel) {
            std::byte* target = task.target + first / kBrainStep * planeStride + channel * kPlaneRowBytes;
            PackStep(task, first, channel, target);
            Vec<uint8_t> rows[kHalfPanel];
            Unroll<kHalfPanel>([&](auto row) { rows[row] = Load(kTag<uint8_t>, target + row * kPlaneRowBytes); });
            TransposeLanes(rows);
            Unroll<kHalfPanel>([&](auto row) { Store(rows[row], target + row * kPlaneRowBytes); });
        }
    }
}

/// exp(score - shift) within 1e-4 of itself, which is far less than bfloat16 then loses.
HWY_INLINE Vec<float> RoughWeightOf(Vec<float> scores, Vec<float> shift) {
    const auto power = hn::Mul(hn::Sub(scores, shift), hn::Set(kFloatTag, std::numbers::log2e_v<float>));
    const Vec<float> fraction{_mm512_reduce_ps(power.raw, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)};
    const auto mantissa = Polynomial(fraction, {0.0770670F, 0.2276449F, 0.6951168F, 1.0F});
    const __mmask16 isNormal = _mm512_cmp_ps_mask(power.raw, hn::Set(kFloatTag, -126).raw, _CMP_NLT_UQ);
    return {_mm512_maskz_scalef_ps(isNormal, mantissa.raw, power.raw)};
}

/// Turns the scores of one vector of queries into half a panel of weights, with `steps` steps. Returns the share that
/// the earlier keys keep of theirs. The arguments are copies, which the stores can't alias.
[[gnu::flatten]] HWY_NOINLINE inline Vec<float> WeighIntoPairs(const QueryBlock queries, const KeyBlock keys,
                                                               size_t lane, float* scores, std::byte* weights,
                                                               size_t steps) {
    const auto before = LoadFloats(queries.highest + lane);
    const auto highest = AddTermsAcross(queries, keys, lane, scores, kSquareSide);
    const auto shift = ShiftFor(highest);
    if (keys.count % 2 != 0) {
        hn::StoreU(MinusInfinity(), kFloatTag, scores + keys.count * kSquareSide);
    }

    auto total = hn::Zero(kFloatTag);
    size_t key = 0;
    for (; key < keys.count; key += 2) {
        const auto first = RoughWeightOf(LoadFloats(scores + key * kSquareSide), shift);
        const auto second = RoughWeightOf(LoadFloats(scores + (key + 1) * kSquareSide), shift);
        Store(PairUp(first, second), weights + key / 2 * kVectorBytes);
        total = hn::Add(total, hn::Add(first, second));
    }
    for (; key < steps * kBrainStep; key += 2) {
        Store(hn::Zero(kTag<uint8_t>), weights + key / 2 * kVectorBytes);
    }

    const auto kept = RoughWeightOf(before, shift);
    hn::StoreU(highest, kFloatTag, queries.highest + lane);
    hn::StoreU(hn::MulAdd(LoadFloats(queries.totals + lane), kept, total), kFloatTag, queries.totals + lane);
    return kept;
}

/// The one copy of a Summer's loop that attention calls.
template <typename Summer>
[[gnu::flatten]] HWY_NOINLINE void SumAlone(const Summer& summer, const Square square) {
    struct Idle {
        void Fetch(size_t /*rows*/) {}
        void WriteSome() {}
    } idle;
    summer.Sum(square, idle);
}

/// MatrixKernels::attend. The queries are the channels of both products: the keys times them give the scores, and the
/// transposed values times their weights give the sums.
template <typename Summer>
void AttendInPairs(const QueryBlock& queries, const KeyBlock& keys, const RoundedFactors& factors) {
    constexpr size_t kKeyPlaneBytes = kKeyBlock * kPlaneRowBytes;
    constexpr size_t kKeyPlanes[kDeepestRoundedHead / kBrainStep] = {0,
                                                                     kKeyPlaneBytes,
                                                                     2 * kKeyPlaneBytes,
                                                                     3 * kKeyPlaneBytes,
                                                                     4 * kKeyPlaneBytes,
                                                                     5 * kKeyPlaneBytes,
                                                                     6 * kKeyPlaneBytes,
                                                                     7 * kKeyPlaneBytes};
    const size_t valuePlanes[kKeyBlock / kBrainStep] = {0, InWholeVectors(queries.valueDepth) * kPlaneRowBytes};
    const size_t depthSteps = (queries.depth + kBrainStep - 1) / kBrainStep;
    const size_t keySteps = (keys.count + kBrainStep - 1) / kBrainStep;
    StageRows<ToBrainFloats>({.source = reinterpret_cast<const std::byte*>(keys.keys),
                              .sourceStride = keys.keyStride * sizeof(float),
                              .pixels = keys.count,
                              .values = queries.depth,
                              .target = factors.keys,
                              .planeStride = kKeyPlaneBytes});
    StageColumns({.source = reinterpret_cast<const std::byte*>(keys.values),
                  .sourceStride = keys.valueStride * sizeof(float),
                  .depth = keys.count,
                  .channels = queries.valueDepth,
                  .target = factors.values},
                 valuePlanes[1]);

    const Summer summer;
    alignas(kWidestVector) float sums[kKeyBlock * kSquareSide];
    alignas(kWidestVector) std::byte weights[kKeyBlock / kBrainStep * kPanelStepBytes];
    for (size_t lane = 0; lane < queries.width; lane += kSquareSide) {
        const size_t channels = AtMost(queries.width - lane, kSquareSide);
        for (size_t key = 0; key < keys.count; key += kSquareSide) {
            SumAlone(summer, {.inputs = factors.keys + key * kPlaneRowBytes,
                              .steps = {kKeyPlanes, depthSteps},
                              .weights = factors.queries + lane / kSquareSide * depthSteps * kPanelStepBytes,
                              .rows = AtMost(keys.count - key, kSquareSide),
                              .channels = channels,
                              .sums = reinterpret_cast<std::byte*>(sums + key * kSquareSide)});
        }
        Vec<float> kept[2];
        for (size_t half = 0; half < channels / kHalfPanel; ++half) {
            kept[half] = WeighIntoPairs(queries, keys, lane + half * kHalfPanel, sums + half * kHalfPanel,
                                        weights + half * keySteps * kHalfPanelStepBytes, keySteps);
        }
        for (size_t first = 0; first < queries.valueDepth; first += kSquareSide) {
            const size_t rows = AtMost(queries.valueDepth - first, kSquareSide);
            SumAlone(summer, {.inputs = factors.values + first * kPlaneRowBytes,
                              .steps = {valuePlanes, keySteps},
                              .weights = weights,
                              .rows = rows,
                              .channels = channels,
                              .sums = reinterpret_cast<std::byte*>(sums)});
            for (size_t half = 0; half < channels / kHalfPanel; ++half) {
                const size_t width = queries.width;
                float* earlier = queries.sums + first * width + lane + half * kHalfPanel;
                for (size_t row = 0; row < rows; ++row, earlier += width) {
                    const auto added = LoadFloats(sums + row * kSquareSide + half * kHalfPanel);
                    hn::StoreU(hn::MulAdd(LoadFloats(earlier), kept[half], added), kFloatTag, earlier);
                }
            }
        }
    }
}

/// Adds this file's kernels to a row for bfloat16.
template <typename Summer>
constexpr MatrixKernels WithBrainPairs(MatrixKernels row) {
    row.packColumns = PackColumnsInPairs;
    row.attend = AttendInPairs<Summer>;
    return row;
}

} // namespace tenon::neon::TENON_ISA

#endif
