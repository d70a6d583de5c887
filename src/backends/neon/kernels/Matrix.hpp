#pragma once

#include "neon/kernels/MatrixStaging.hpp"

// The one loop of MatrixKernels::multiply. A Summer adds up a square on some hardware, and leaves its sums in memory.
// Outputs turn those of the square before into results, for which a matrix unit leaves the vector units free.
namespace tenon::neon::TENON_ISA {

/// Between the rows of a square's sums.
constexpr size_t kSquareSumsStride = kSquareSide * sizeof(float);

struct Square {
    const std::byte* inputs;
    Span<const size_t> steps;
    const std::byte* weights;
    size_t rows;
    size_t channels;
    std::byte* sums;
};

/// Fetches bytes into the L2 cache evenly over some steps, since a core stalls if many lines are on their way.
class EvenFetcher {
public:
    EvenFetcher(Span<const std::byte> bytes, size_t steps)
        : bytes_(bytes), pace_(AtMost(bytes.size() / steps + 1, kPanelStepBytes)) {}

    /// For one step of so many of a square's rows.
    HWY_INLINE void Advance(size_t rows = kSquareSide) {
        constexpr size_t kCacheLine = 64;
        due_ = AtMost(due_ + (pace_ * rows + kSquareSide - 1) / kSquareSide, bytes_.size());
        for (; done_ < due_; done_ += kCacheLine) {
            __builtin_prefetch(bytes_.data() + done_, 0, 2);
        }
    }

private:
    Span<const std::byte> bytes_;
    size_t pace_;
    size_t due_ = 0;
    size_t done_ = 0;
};

/// A square whose sums are complete.
struct SummedSquare {
    const std::byte* sums = nullptr;
    const MatrixHeader* header = nullptr;
    size_t firstRow = 0;
    size_t rows = 0;
    size_t firstChannel = 0;
    size_t channels = 0;
};

/// Asks for the lines that the next panel has in this row. They may lie past the buffer, which a fetch ignores.
template <size_t Bytes>
HWY_INLINE void FetchNextPanelsRow(const std::byte* row) {
    Unroll<(Bytes + 63) / 64>([&](auto line) {
        const uintptr_t address = reinterpret_cast<uintptr_t>(row) + Bytes + 64 * line;
        __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2); // NOLINT(performance-no-int-to-ptr)
        asm volatile("");                                                 // as in FetchAhead
    });
}

/// From sums of floats or, if `Dequantizes`, of quantized floats that are int8 if `Signed`.
template <bool Dequantizes, bool Signed = false>
struct FloatOutputs {
    static constexpr size_t kRowsAtOnce = 1;

    explicit FloatOutputs(const OutputStage& stage) : finisher(stage) {}

    HWY_INLINE void Write(const MatrixTask& task, const SummedSquare& square, size_t row) const {
        const uint32_t pixel = task.pixels[square.firstRow + row];
        if (pixel == kNoPixel) {
            return;
        }
        const size_t start = pixel * task.outputStride + square.firstChannel * sizeof(float);
        FetchNextPanelsRow<kSquareSumsStride>(task.output + start);
        if (task.addend != nullptr) {
            FetchNextPanelsRow<kSquareSumsStride>(task.addend + start);
        }
        const auto write = [&](size_t channel, size_t count) {
            const size_t offset = start + channel * sizeof(float);
            Vec<float> reals = RealsOf(task, square, row, channel);
            if (task.addend != nullptr) {
                reals = hn::Add(reals, LoadWidened<float, float>(task.addend + offset, count));
            }
            finisher.Store(reals, task.output + offset, count);
        };
        if (square.channels == kSquareSide) {
            Unroll<kSquareSide / kLanes<float>>([&](auto vector) { write(vector * kLanes<float>, kLanes<float>); });
        } else {
            ForEachVector<float, false>(0, square.channels, write);
        }
    }

    static HWY_INLINE Vec<float> RealsOf(const MatrixTask& task, const SummedSquare& square, size_t row,
                                         size_t channel) {
        const MatrixHeader& header = *square.header;
        const std::byte* sums = square.sums + row * kSquareSumsStride + channel * sizeof(float);
        const auto biases = hn::LoadU(kTag<float>, header.biases + channel);
        if constexpr (Dequantizes) {
            const Quantization input = task.quantizations[(square.firstRow + row) * task.quantizationStep];
            const auto zeros = hn::Mul(hn::LoadU(kTag<int32_t>, header.integers + channel),
                                       hn::Set(kTag<int32_t>, input.offset - (Signed ? 0x80 : 0)));
            const auto scales =
                hn::Mul(hn::LoadU(kTag<float>, header.multipliers + channel), hn::Set(kTag<float>, input.scale));
            return hn::MulAdd(hn::ConvertTo(kTag<float>, hn::Sub(Load(kTag<int32_t>, sums), zeros)), scales, biases);
        } else {
            return hn::Add(Load(kTag<float>, sums), biases);
        }
    }

    Finisher finisher;
};

/// Writes a square's outputs a few rows at a time.
template <typename Outputs>
class PendingOutputs {
public:
    explicit PendingOutputs(const MatrixTask& task)
        : task_(task), outputs_(task.stage), rowsInStep_(kSquareSide / (task.steps.size() + 1) + 1) {}

    /// The share of one step.
    HWY_INLINE void WriteSome() { WriteUpTo(AtMost(next_ + rowsInStep_, square_.rows)); }

    /// Writes the rest, and turns to another square.
    HWY_INLINE void Replace(const SummedSquare& square) {
        WriteUpTo(square_.rows);
        square_ = square;
        next_ = 0;
    }

private:
    HWY_INLINE void WriteUpTo(size_t end) {
        for (; next_ < end; next_ += Outputs::kRowsAtOnce) {
            outputs_.Write(task_, square_, next_);
        }
    }

    const MatrixTask& task_;
    Outputs outputs_;
    size_t rowsInStep_;
    SummedSquare square_;
    size_t next_ = 0;
};

/// MatrixKernels::multiply. A panel stays in the nearest cache that holds it while all rows pass.
template <typename Summer, typename Outputs>
[[gnu::flatten]] void MultiplySquares(const MatrixTask& given) {
    const MatrixTask task = given; // a copy, which the stores can't alias
    const size_t panelBytes = task.steps.size() * kPanelStepBytes;
    const size_t panels = (task.channels + kSquareSide - 1) / kSquareSide;
    const size_t stepsInPanel = (task.rows + kSquareSide - 1) / kSquareSide * task.steps.size();
    alignas(kWidestVector) std::byte sums[2][kSquareSide * kSquareSumsStride];

    const Summer summer;
    PendingOutputs<Outputs> pending(task);
    EvenFetcher nextInputs(task.nextInputs, panels * stepsInPanel);
    size_t turn = 0;
    for (size_t panel = 0; panel < panels; ++panel) {
        const std::byte* weights = task.weights + panel * panelBytes;
        const Span<const std::byte> nextPanel(weights + panelBytes, panelBytes);
        EvenFetcher nextWeights(panel + 1 < panels ? nextPanel : task.nextWeights, stepsInPanel);
        const auto fetch = [&](size_t rows) {
            nextWeights.Advance(rows);
            nextInputs.Advance(rows);
        };
        const size_t channels = AtMost(task.channels - panel * kSquareSide, kSquareSide);
        for (size_t row = 0; row < task.rows; row += kSquareSide, turn ^= 1) {
            const size_t rows = AtMost(task.rows - row, kSquareSide);
            summer.Sum({task.inputs + row * kPlaneRowBytes, task.steps, weights, rows, channels, sums[turn]}, fetch,
                       pending);
            pending.Replace({sums[turn], task.headers + panel, row, rows, panel * kSquareSide, channels});
        }
    }
    pending.Replace({});
}

} // namespace tenon::neon::TENON_ISA
