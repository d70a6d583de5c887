#pragma once

#include "neon/MatrixKernels.hpp"
#include "neon/kernels/Narrow.hpp"

// Brings inputs into the planes that MatrixKernels.hpp describes. A Conversion makes one vector of a plane's row from
// up to kValues values of kSourceBytes each.
namespace tenon::neon::TENON_ISA {

/// Vector `index` of `count` floats, with zeros past their end.
HWY_INLINE Vec<float> LoadVectorOf(const std::byte* floats, size_t count, size_t index) {
    const size_t first = index * kLanes<float>;
    return first < count
               ? LoadWidened<float, float>(floats + first * sizeof(float), AtMost(count - first, kLanes<float>))
               : hn::Zero(kTag<float>);
}

#if defined(__AVX512F__) || defined(__ARM_FEATURE_BF16_VECTOR_ARITHMETIC)
/// To the nearest bfloat16.
struct ToBrainFloats {
    static constexpr size_t kSourceBytes = sizeof(float);
    static constexpr size_t kValues = kLanes<uint16_t>;

    explicit ToBrainFloats(const StagingTask& /*task*/) {}

    HWY_INLINE Vec<uint8_t> operator()(const std::byte* source, size_t count) const {
        return Round(LoadVectorOf(source, count, 0), LoadVectorOf(source, count, 1));
    }

    static HWY_INLINE Vec<uint8_t> Round(Vec<float> low, Vec<float> high) {
        Vec<uint8_t> both;
#if HWY_ARCH_ARM
        asm("bfcvtn %0.4h, %1.4s\n\tbfcvtn2 %0.8h, %2.4s" : "=&w"(both.raw) : "w"(low.raw), "w"(high.raw));
#else
        asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(both.raw) : "v"(low.raw), "v"(high.raw));
#endif
        return both;
    }
};
#endif

#if defined(__AVX512F__)
/// MatrixKernels::packColumns, for groups of two.
[[gnu::flatten]] inline void PackColumnsInPairs(const ColumnsTask& given) {
    alignas(64) static constexpr uint16_t kPairs[] = {0, 16, 1, 17, 2,  18, 3,  19, 4,  20, 5,  21, 6,  22, 7,  23,
                                                      8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31};
    const ColumnsTask task = given; // a copy, which the stores can't alias
    const auto order = hn::Load(kTag<uint16_t>, kPairs);
    const size_t paddedDepth = (task.depth + kLanes<uint16_t> - 1) / kLanes<uint16_t> * kLanes<uint16_t>;
    for (size_t first = 0; first < task.channels; first += kSquareSide) {
        std::byte* target = task.target + first / kSquareSide * task.panelStride;
        const size_t count = AtMost(task.channels - first, kSquareSide);
        for (size_t row = 0; row < paddedDepth; row += 2, target += 2 * kVectorBytes) {
            Unroll<2>([&](auto half) {
                const auto load = [&](size_t index) {
                    return index < task.depth
                               ? LoadVectorOf(task.source + index * task.sourceStride + first * sizeof(float), count,
                                              half)
                               : hn::Zero(kTag<float>);
                };
                const Vec<uint8_t> rows = ToBrainFloats::Round(load(row), load(row + 1));
                Store(Vec<uint8_t>{_mm512_permutexvar_epi16(order.raw, rows.raw)}, target + half * kVectorBytes);
            });
        }
    }
}
#endif

struct ToUnsignedBytes {
    static constexpr size_t kSourceBytes = 1;
    static constexpr size_t kValues = kVectorBytes;

    explicit ToUnsignedBytes(const StagingTask& task) : flip(hn::Set(kTag<uint8_t>, task.isSigned ? 0x80 : 0)) {}

    HWY_INLINE Vec<uint8_t> operator()(const std::byte* source, size_t count) const {
        return hn::Xor(LoadWidened<uint8_t, uint8_t>(source, count), flip);
    }

    Vec<uint8_t> flip;
};

template <bool Signed>
struct ToQuantizedBytes {
    static constexpr size_t kSourceBytes = sizeof(float);
    static constexpr size_t kValues = kVectorBytes;

    explicit ToQuantizedBytes(const StagingTask& task)
        : inverse(hn::Set(kTag<float>, 1 / task.quantization.scale)),
          offset(hn::Set(kTag<int16_t>, static_cast<int16_t>(task.quantization.offset - 0x80))) {}

    HWY_INLINE Vec<uint8_t> operator()(const std::byte* source, size_t count) const {
        Vec<int32_t> steps[4];
        Unroll<4>([&](auto part) { steps[part] = RoundToInt(hn::Mul(LoadVectorOf(source, count, part), inverse)); });
        return hn::Xor(hn::BitCast(kTag<uint8_t>, InOrder(PackBlocks(steps, offset))),
                       hn::Set(kTag<uint8_t>, Signed ? 0 : 0x80));
    }

    Vec<float> inverse;
    Vec<int16_t> offset;
};

/// MatrixKernels::stage.
template <typename Conversion>
[[gnu::flatten]] void StageRows(const StagingTask& given) {
    constexpr size_t kVectors = kPlaneRowBytes / kVectorBytes;
    constexpr size_t kRowValues = kVectors * Conversion::kValues;
    const StagingTask task = given; // a copy, which the stores can't alias
    const Conversion convert(task);
    std::byte* row = task.target;

    const auto pad = [&](size_t count) {
        for (; count > 0; --count, row += kPlaneRowBytes) {
            for (size_t plane = 0; plane * kRowValues < task.values; ++plane) {
                Unroll<kVectors>([&](auto vector) {
                    Store(hn::Set(kTag<uint8_t>, task.padding), row + plane * task.planeStride + vector * kVectorBytes);
                });
            }
        }
    };
    pad(task.before);
    for (size_t pixel = 0; pixel < task.pixels; ++pixel, row += kPlaneRowBytes) {
        const std::byte* source = task.source + pixel * task.sourceStride;
        std::byte* target = row;
        size_t done = 0;
        for (; done + kRowValues <= task.values; done += kRowValues, target += task.planeStride) {
            Unroll<kVectors>([&](auto vector) {
                const size_t first = done + vector * Conversion::kValues;
                Store(convert(source + first * Conversion::kSourceBytes, Conversion::kValues),
                      target + vector * kVectorBytes);
            });
        }
        for (size_t vector = 0; done < task.values && vector < kVectors; ++vector) {
            const size_t first = AtMost(done + vector * Conversion::kValues, task.values);
            const size_t count = AtMost(task.values - first, Conversion::kValues);
            Store(count == 0 ? hn::Zero(kTag<uint8_t>) : convert(source + first * Conversion::kSourceBytes, count),
                  target + vector * kVectorBytes);
        }
    }
    pad(task.after);
}

/// MatrixKernels::gather.
inline void GatherRows(const GatherTask& given) {
    const GatherTask task = given; // a copy, which the stores can't alias
    for (const RowPiece& piece : task.pieces) {
        for (size_t first = 0; first < kPlaneRowBytes; first += kVectorBytes) {
            const auto upTo = [&](size_t end) {
                return hn::FirstN(kTag<uint8_t>, AtMost(end - AtMost(first, end), kVectorBytes));
            };
            const auto isEarlier = upTo(piece.begin);
            const auto isSet = upTo(piece.end);
            const std::byte* source = task.source + piece.source - piece.begin + first;
            std::byte* target = task.target + piece.plane * task.planeStride + first;
            for (size_t pixel = 0; pixel < task.pixels; ++pixel) {
                const auto own = hn::IfThenElseZero(isSet, Load(kTag<uint8_t>, source + pixel * task.sourceStride));
                std::byte* row = target + pixel * kPlaneRowBytes;
                Store(hn::IfThenElse(isEarlier, Load(kTag<uint8_t>, row), own), row);
            }
        }
    }
}

} // namespace tenon::neon::TENON_ISA
