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

/// Calls `write(firstRow, firstPixel, count)` for each run of the summed rows that has no gap.
template <typename Write>
HWY_INLINE void ForEachRunOfPixels(const MatrixTask& task, const SummedRows& summed, const Write& write) {
    const size_t pitch = task.width + task.gap;
    for (size_t done = 0; done < summed.rows;) {
        const size_t row = summed.firstRow + done;
        const size_t y = task.gap == 0 ? 0 : row / pitch;
        const size_t x = row - y * pitch;
        const size_t count = AtMost(summed.rows - done, task.gap == 0 ? SIZE_MAX : task.width - AtMost(x, task.width));
        write(done, y * task.width + x, count);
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
          stride_(layout.pixelStride) {}

    /// It also asks for the lines that the next square has in this row. Those may lie past the buffer, which a fetch
    /// ignores.
    template <size_t Lines = 1>
    HWY_INLINE Byte* Next() {
        Unroll<Lines>([&](auto line) {
            const uintptr_t later =
                reinterpret_cast<uintptr_t>(address_) + kSquareSide * stride_ + line * kPlaneRowBytes;
            __builtin_prefetch(reinterpret_cast<const void*>(later)); // NOLINT(performance-no-int-to-ptr)
            asm volatile("");                                         // as in FetchAhead
        });
        return std::exchange(address_, address_ + stride_);
    }

private:
    Byte* address_ = nullptr;
    size_t stride_ = 0;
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

/// Makes real numbers, with their biases, of two vectors of each row's sums.
template <typename Conversion>
class RealsOfSums {
public:
    RealsOfSums(const MatrixTask& task, const SummedRows& summed, size_t channel)
        : summed_(summed),
          channel_(channel),
          quantizations_(task.quantizations),
          hasOneForEachRow_(task.quantizationStep != 0) {
        Unroll<2>([&](auto part) { biases_[part] = hn::LoadU(kTag<float>, summed.header->biases + ChannelOf(part)); });
        if constexpr (kQuantizesFloats<Conversion>) {
            TurnTo(quantizations_[0]);
        }
    }

    /// `row` counts within the summed ones.
    HWY_INLINE void Get(size_t row, Vec<float> (&reals)[2]) {
        const std::byte* sums = summed_.sums + row * kSquareSumsStride + channel_ * sizeof(float);
        if constexpr (kQuantizesFloats<Conversion>) {
            if (hasOneForEachRow_) {
                TurnTo(quantizations_[summed_.firstRow + row]);
            }
            Unroll<2>([&](auto part) {
                const auto steps = hn::Sub(Load(kTag<int32_t>, sums + part * kVectorBytes), zeros_[part]);
                reals[part] = hn::MulAdd(hn::ConvertTo(kTag<float>, steps), scales_[part], biases_[part]);
            });
        } else {
            Unroll<2>([&](auto part) {
                reals[part] = hn::Add(Load(kTag<float>, sums + part * kVectorBytes), biases_[part]);
            });
        }
    }

private:
    size_t ChannelOf(size_t part) const { return channel_ + part * kLanes<float>; }

    HWY_INLINE void TurnTo(const Quantization& input) {
        const MatrixHeader& header = *summed_.header;
        Unroll<2>([&](auto part) {
            zeros_[part] = hn::Mul(hn::LoadU(kTag<int32_t>, header.integers + ChannelOf(part)),
                                   hn::Set(kTag<int32_t>, input.offset - Conversion::kShift));
            scales_[part] = hn::Mul(hn::LoadU(kTag<float>, header.multipliers + ChannelOf(part)),
                                    hn::Set(kTag<float>, input.scale));
        });
    }

    const SummedRows& summed_;
    size_t channel_;
    const Quantization* quantizations_;
    bool hasOneForEachRow_;
    Vec<float> biases_[2];
    Vec<int32_t> zeros_[2] = {}; // the sums of inputs that stand for 0
    Vec<float> scales_[2] = {};
};

/// Adds the biases to sums of floats where they are, and applies the task's activation.
inline void ActivateInPlace(const MatrixTask& task, const SummedRows& summed) {
    for (size_t channel = 0; channel < summed.channels; channel += kLanes<float>) {
        const auto biases = hn::LoadU(kTag<float>, summed.header->biases + channel);
        for (size_t row = 0; row < summed.rows; ++row) {
            std::byte* sums = summed.sums + row * kSquareSumsStride + channel * sizeof(float);
            Store(hn::Add(Load(kTag<float>, sums), biases), sums);
        }
    }
    static_assert(kBlock == 2 * kSquareSide);
    const std::byte* const operands[] = {summed.sums, summed.sums, summed.sums};
    task.activation(task.activationParameters, operands, summed.sums, (summed.rows + 1) / 2 * kBlock);
}

/// Writes two vectors of each row, from `channel` of the square on.
template <typename Conversion, bool IsOutputInPlanes>
HWY_INLINE void WriteVectorPairs(const MatrixTask& task, const SummedRows& summed, size_t channel) {
    constexpr size_t kLinesOfFloats = (2 * kVectorBytes + 63) / 64;
    using Lanes = FirstLanes<hn::ScalableTag<float>>;
    const size_t both = AtMost(summed.channels - channel, 2 * kLanes<float>);
    const Lanes lanes[] = {Lanes(AtMost(both, kLanes<float>)), Lanes(both - AtMost(both, kLanes<float>))};
    RealsOfSums<Conversion> realsOfSums(task, summed, channel);
    const auto lowest = hn::Set(kTag<float>, task.stage.lowest);
    const auto highest = hn::Set(kTag<float>, task.stage.highest);
    const size_t inOutput = summed.firstChannel + channel;

    ForEachRunOfPixels(task, summed, [&](size_t firstRow, size_t pixel, size_t count) {
        // `add` changes a row's two vectors.
        const auto writeRows = [&](auto add) {
            PixelCursor outputs(task.output, task.outputLayout, pixel, inOutput, IsOutputInPlanes ? 2 : sizeof(float));
            for (size_t row = 0; row < count; ++row) {
                Vec<float> reals[2];
                realsOfSums.Get(firstRow + row, reals);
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
    SummedRows summed = given; // a copy, which the stores can't alias
    if (task.activation != nullptr) {
        ActivateInPlace(task, summed);
        summed.header = &kWithoutBias;
    }
    for (size_t channel = 0; channel < summed.channels; channel += 2 * kLanes<float>) {
        if (kQuantizesFloats<Conversion> || !task.outputLayout.isInPlanes) {
            WriteVectorPairs<Conversion, false>(task, summed, channel);
        } else {
            WriteVectorPairs<Conversion, !kQuantizesFloats<Conversion>>(task, summed, channel);
        }
    }
}

} // namespace tenon::neon::TENON_ISA
