#pragma once

#include "neon/kernels/MatrixStaging.hpp"

// Turns a square's sums into outputs.
namespace tenon::neon::TENON_ISA {

/// Between the rows of a square's sums.
constexpr size_t kSquareSumsStride = kSquareSide * sizeof(float);

/// Some rows of a square whose sums are complete.
struct SummedRows {
    std::byte* sums = nullptr; ///< may be overwritten, and has room for one more row
    const MatrixHeader* header = nullptr;
    size_t firstRow = 0;
    size_t rows = 0;
    size_t firstChannel = 0;
    size_t channels = 0;
};

using RowWriter = void (*)(const MatrixTask&, const SummedRows&);

/// Calls `write(sums, firstPixel, count)` for each run of rows that has no gap.
template <typename Write>
HWY_INLINE void ForEachRunOfPixels(const MatrixTask& task, const SummedRows& summed, const Write& write) {
    const size_t pitch = task.width + task.gap;
    for (size_t done = 0; done < summed.rows;) {
        const size_t row = summed.firstRow + done;
        const size_t y = task.gap == 0 ? 0 : row / pitch;
        const size_t x = row - y * pitch;
        const size_t count = AtMost(summed.rows - done, task.gap == 0 ? SIZE_MAX : task.width - AtMost(x, task.width));
        write(summed.sums + done * kSquareSumsStride, y * task.width + x, count);
        done += task.gap == 0 ? count : pitch - x;
    }
}

/// Goes down the pixels of an output or an addend, at some of their channels.
template <typename Byte>
class PixelCursor {
public:
    PixelCursor() = default;
    PixelCursor(Byte* tensor, const MatrixLayout& layout, size_t pixel, size_t channel, size_t valueBytes)
        : address_(tensor + pixel * layout.pixelStride + layout.OffsetOf(channel * valueBytes)),
          stride_(layout.pixelStride),
          ahead_(layout.planeStride * (valueBytes == sizeof(float) ? 2 : 1)) {}

    /// It also asks for the lines that a later panel has in this pixel. Those may lie past the buffer, which a fetch
    /// ignores.
    template <size_t Lines = 1>
    HWY_INLINE Byte* Next() {
        Unroll<Lines>([&](auto line) {
            const uintptr_t later = reinterpret_cast<uintptr_t>(address_) + ahead_ + line * kPlaneRowBytes;
            __builtin_prefetch(reinterpret_cast<const void*>(later), 0, 2); // NOLINT(performance-no-int-to-ptr)
            asm volatile("");                                               // as in FetchAhead
        });
        return std::exchange(address_, address_ + stride_);
    }

private:
    Byte* address_ = nullptr;
    size_t stride_ = 0;
    size_t ahead_ = 0;
};

/// Loads and stores the first lanes of vectors. Where there are masks, it makes its own only once.
template <typename D>
class FirstLanes {
public:
    explicit FirstLanes(size_t count) : count_(count), mask_(hn::FirstN(D(), count)) {}

    HWY_INLINE hn::Vec<D> Load(const std::byte* address) const {
        if constexpr (kVectorBytes == 64) {
            return hn::MaskedLoad(mask_, D(), reinterpret_cast<const hn::TFromD<D>*>(address));
        } else {
            return LoadFirst(D(), address, count_);
        }
    }

    HWY_INLINE void Store(hn::Vec<D> vector, std::byte* address) const {
        if constexpr (kVectorBytes == 64) {
            hn::BlendedStore(vector, mask_, D(), reinterpret_cast<hn::TFromD<D>*>(address));
        } else {
            StoreFirst(vector, address, count_);
        }
    }

private:
    size_t count_;
    hn::Mask<D> mask_;
};

template <typename Conversion>
constexpr bool kQuantizesFloats = Conversion::kSourceBytes == sizeof(float) && Conversion::kValues == kVectorBytes;

/// Makes real numbers of the sums where they are, with the bias.
template <typename Conversion>
HWY_INLINE void MakeRealsInPlace(const MatrixTask& task, const SummedRows& summed) {
    const MatrixHeader& header = *summed.header;
    const size_t rowsAlike = task.quantizationStep == 0 ? summed.rows : 1;
    for (size_t first = 0; first < summed.rows; first += rowsAlike) {
        for (size_t channel = 0; channel < summed.channels; channel += kLanes<float>) {
            const auto biases = hn::LoadU(kTag<float>, header.biases + channel);
            std::byte* sums = summed.sums + first * kSquareSumsStride + channel * sizeof(float);
            const std::byte* const end = sums + rowsAlike * kSquareSumsStride;
            if constexpr (kQuantizesFloats<Conversion>) {
                const Quantization input = task.quantizations[(summed.firstRow + first) * task.quantizationStep];
                const auto zeros = hn::Mul(hn::LoadU(kTag<int32_t>, header.integers + channel),
                                           hn::Set(kTag<int32_t>, input.offset - Conversion::kShift));
                const auto scales =
                    hn::Mul(hn::LoadU(kTag<float>, header.multipliers + channel), hn::Set(kTag<float>, input.scale));
                for (; sums != end; sums += kSquareSumsStride) {
                    const auto steps = hn::ConvertTo(kTag<float>, hn::Sub(Load(kTag<int32_t>, sums), zeros));
                    Store(hn::MulAdd(steps, scales, biases), sums);
                }
            } else {
                for (; sums != end; sums += kSquareSumsStride) {
                    Store(hn::Add(Load(kTag<float>, sums), biases), sums);
                }
            }
        }
    }
}

/// Writes two vectors of each row, from `channel` of the square on.
template <typename Conversion, bool IsOutputInPlanes>
HWY_INLINE void WriteVectorPairs(const MatrixTask& task, const SummedRows& summed, size_t channel,
                                 const float* biasesOfPanel) {
    constexpr size_t kLinesOfFloats = (2 * kVectorBytes + 63) / 64;
    using Lanes = FirstLanes<hn::ScalableTag<float>>;
    const size_t both = AtMost(summed.channels - channel, 2 * kLanes<float>);
    const Lanes lanes[] = {Lanes(AtMost(both, kLanes<float>)), Lanes(both - AtMost(both, kLanes<float>))};
    const Vec<float> biases[] = {hn::LoadU(kTag<float>, biasesOfPanel + channel),
                                 hn::LoadU(kTag<float>, biasesOfPanel + channel + kLanes<float>)};
    const auto lowest = hn::Set(kTag<float>, task.stage.lowest);
    const auto highest = hn::Set(kTag<float>, task.stage.highest);
    const size_t inOutput = summed.firstChannel + channel;

    ForEachRunOfPixels(task, summed, [&](const std::byte* sums, size_t pixel, size_t count) {
        // `add` changes a row's two vectors.
        const auto writeRows = [&](auto add) {
            PixelCursor outputs(task.output, task.outputLayout, pixel, inOutput, IsOutputInPlanes ? 2 : sizeof(float));
            for (size_t row = 0; row < count; ++row) {
                const std::byte* own = sums + row * kSquareSumsStride + channel * sizeof(float);
                Vec<float> reals[] = {hn::Add(Load(kTag<float>, own), biases[0]),
                                      hn::Add(Load(kTag<float>, own + kVectorBytes), biases[1])};
                add(reals);
                Unroll<2>([&](auto part) { reals[part] = NoHigherThan(NoLowerThan(reals[part], lowest), highest); });
                if constexpr (IsOutputInPlanes) {
                    Store(Conversion::Round(reals[0], reals[1]), outputs.Next());
                } else {
                    std::byte* output = outputs.template Next<kLinesOfFloats>();
                    Unroll<2>([&](auto part) { lanes[part].Store(reals[part], output + part * kVectorBytes); });
                }
            }
        };
        if (task.addend == nullptr) {
            writeRows([](auto& /*reals*/) {});
        } else if (!task.addendLayout.isInPlanes) {
            PixelCursor addends(task.addend, task.addendLayout, pixel, inOutput, sizeof(float));
            writeRows([&](auto& reals) {
                const std::byte* addend = addends.template Next<kLinesOfFloats>();
                Unroll<2>([&](auto part) {
                    reals[part] = hn::Add(reals[part], lanes[part].Load(addend + part * kVectorBytes));
                });
            });
        } else if constexpr (!kQuantizesFloats<Conversion>) {
            PixelCursor addends(task.addend, task.addendLayout, pixel, inOutput, 2);
            writeRows([&](auto& reals) {
                const std::byte* addend = addends.Next();
                Unroll<2>([&](auto part) {
                    reals[part] = hn::Add(reals[part], Conversion::Widen(addend + part * kVectorBytes / 2));
                });
            });
        }
    });
}

/// The RowWriter for a product of floats, which were staged with this conversion.
template <typename Conversion>
[[gnu::flatten]] HWY_NOINLINE void WriteFloats(const MatrixTask& task, const SummedRows& given) {
    static constexpr MatrixHeader kWithoutBias = {};
    const SummedRows summed = given; // a copy, which the stores can't alias
    const float* biases = summed.header->biases;
    if (kQuantizesFloats<Conversion> || task.activation != nullptr) {
        MakeRealsInPlace<Conversion>(task, summed);
        biases = kWithoutBias.biases;
    }
    if (task.activation != nullptr) {
        const std::byte* const operands[] = {summed.sums, summed.sums, summed.sums};
        task.activation(task.activationParameters, operands, summed.sums, (summed.rows + 1) / 2 * kBlock);
    }
    for (size_t channel = 0; channel < summed.channels; channel += 2 * kLanes<float>) {
        if (kQuantizesFloats<Conversion> || !task.outputLayout.isInPlanes) {
            WriteVectorPairs<Conversion, false>(task, summed, channel, biases);
        } else {
            WriteVectorPairs<Conversion, !kQuantizesFloats<Conversion>>(task, summed, channel, biases);
        }
    }
}

} // namespace tenon::neon::TENON_ISA
