#pragma once

#include "neon/MatrixKernels.hpp"
#include "neon/kernels/Halves.hpp"
#include "neon/kernels/Narrow.hpp"

// Brings inputs into the planes that MatrixKernels.hpp describes. A Conversion makes one vector of a plane's row from
// up to kValues values of kSourceBytes each. One to 16-bit floats also has Round, for two vectors, and Widen.
namespace tenon::neon::TENON_ISA {

/// Vector `index` of `count` floats, with zeros past their end.
HWY_INLINE Vec<float> LoadVectorOf(const std::byte* floats, size_t count, size_t index) {
    const size_t first = index * kLanes<float>;
    const size_t own = AtMost(count - AtMost(first, count), kLanes<float>);
    if (__builtin_constant_p(own) != 0 && own == kLanes<float>) {
        return Load(kTag<float>, floats + first * sizeof(float));
    }
    return LoadFirst(kTag<float>, floats + first * sizeof(float), own);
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

    static HWY_INLINE Vec<float> Widen(const std::byte* address) { return LoadBrainFloats(address); }
};
#endif

struct ToUnsignedBytes {
    static constexpr size_t kSourceBytes = 1;
    static constexpr size_t kValues = kVectorBytes;

    explicit ToUnsignedBytes(const StagingTask& task) : flip(hn::Set(kTag<uint8_t>, task.isSigned ? 0x80 : 0)) {}

    HWY_INLINE Vec<uint8_t> operator()(const std::byte* source, size_t count) const {
        return hn::Xor(LoadFirst(kTag<uint8_t>, source, count), flip);
    }

    Vec<uint8_t> flip;
};

template <bool Signed>
struct ToQuantizedBytes {
    static constexpr size_t kSourceBytes = sizeof(float);
    static constexpr size_t kValues = kVectorBytes;
    static constexpr int32_t kShift = Signed ? 0x80 : 0; ///< what is taken from each unsigned byte

    explicit ToQuantizedBytes(const StagingTask& task)
        : inverse(hn::Set(kTag<float>, 1 / task.quantization.scale)),
          offset(hn::Set(kTag<int16_t>, static_cast<int16_t>(task.quantization.offset - 0x80))) {}

    HWY_INLINE Vec<uint8_t> operator()(const std::byte* source, size_t count) const {
        Vec<int32_t> steps[4];
        Unroll<4>([&](auto part) { steps[part] = RoundToInt(hn::Mul(LoadVectorOf(source, count, part), inverse)); });
        return hn::Xor(hn::BitCast(kTag<uint8_t>, InOrder(PackBlocks(steps, offset))),
                       hn::Set(kTag<uint8_t>, 0x80 - kShift));
    }

    Vec<float> inverse;
    Vec<int16_t> offset;
};

/// Fills some rows of a staging task's planes with its padding.
inline void PadRows(const StagingTask& task, size_t planes, size_t firstRow, size_t rows) {
    const auto padding = hn::Set(kTag<uint8_t>, task.padding);
    const size_t planeStride = task.planeStride;
    std::byte* target = task.target + firstRow * kPlaneRowBytes;
    for (size_t plane = 0; rows > 0 && plane < planes; ++plane, target += planeStride) {
        for (size_t offset = 0; offset < rows * kPlaneRowBytes; offset += kVectorBytes) {
            Store(padding, target + offset);
        }
    }
}

/// The pixels of a staging task whose source is in planes.
inline void CopyPlanes(const StagingTask& given, size_t planes) {
    const StagingTask task = given; // a copy, which the stores can't alias
    for (size_t plane = 0; plane < planes; ++plane) {
        const std::byte* source = task.source + plane * task.sourcePlaneStride;
        std::byte* target = task.target + plane * task.planeStride + task.before * kPlaneRowBytes;
        for (size_t pixel = 0; pixel < task.pixels; ++pixel) {
            Unroll<kPlaneRowBytes / kVectorBytes>([&](auto vector) {
                Store(Load(kTag<uint8_t>, source + pixel * task.sourceStride + vector * kVectorBytes),
                      target + pixel * kPlaneRowBytes + vector * kVectorBytes);
            });
        }
    }
}

/// The pixels of any other. A last plane that is not full has a loop of its own, whose masks don't change.
template <typename Conversion>
HWY_INLINE void ConvertPixels(const StagingTask& given) {
    constexpr size_t kVectors = kPlaneRowBytes / kVectorBytes;
    constexpr size_t kRowValues = kVectors * Conversion::kValues;
    const StagingTask task = given; // a copy, which the stores can't alias
    const Conversion convert(task);
    const size_t fullPlanes = task.values / kRowValues;
    std::byte* const rows = task.target + task.before * kPlaneRowBytes;

    for (size_t pixel = 0; fullPlanes > 0 && pixel < task.pixels; ++pixel) {
        const std::byte* source = task.source + pixel * task.sourceStride;
        for (size_t plane = 0; plane < fullPlanes; ++plane) {
            Unroll<kVectors>([&](auto vector) {
                const size_t first = plane * kRowValues + vector * Conversion::kValues;
                Store(convert(source + first * Conversion::kSourceBytes, Conversion::kValues),
                      rows + plane * task.planeStride + pixel * kPlaneRowBytes + vector * kVectorBytes);
            });
        }
    }
    for (size_t vector = 0; task.values % kRowValues != 0 && vector < kVectors; ++vector) {
        const size_t first = AtMost(fullPlanes * kRowValues + vector * Conversion::kValues, task.values);
        const size_t count = AtMost(task.values - first, Conversion::kValues);
        const std::byte* source = task.source + first * Conversion::kSourceBytes;
        std::byte* target = rows + fullPlanes * task.planeStride + vector * kVectorBytes;
        for (size_t pixel = 0; pixel < task.pixels; ++pixel) {
            Store(convert(source + pixel * task.sourceStride, count), target + pixel * kPlaneRowBytes);
        }
    }
}

/// MatrixKernels::stage.
template <typename Conversion>
[[gnu::flatten]] void StageRows(const StagingTask& task) {
    constexpr size_t kRowValues = kPlaneRowBytes / kVectorBytes * Conversion::kValues;
    const size_t planes = (task.values + kRowValues - 1) / kRowValues;
    PadRows(task, planes, 0, task.before);
    if (task.sourcePlaneStride != 0) {
        CopyPlanes(task, planes);
    } else {
        ConvertPixels<Conversion>(task);
    }
    PadRows(task, planes, task.before + task.pixels, task.after);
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
