#pragma once

#include "neon/kernels/MatrixOutputs.hpp"

#include <algorithm>
#include <bit>

// The one loop of MatrixKernels::multiply. A Summer adds up a square on some hardware, and leaves its sums in memory.
// Between its steps it turns to a Meanwhile, which fetches what is needed
// next and, since a matrix unit leaves the vector units free, writes the outputs of the square before.
namespace tenon::neon::TENON_ISA {

/// For rows that follow each other.
constexpr auto kAdjacentRows = [] {
    std::array<size_t, kSquareSide> offsets{};
    for (size_t row = 0; row < kSquareSide; ++row) {
        offsets[row] = row * kPlaneRowBytes;
    }
    return offsets;
}();

/// The fields are MatrixTask's.
struct Square {
    const std::byte* inputs;
    Span<const size_t> steps;
    const std::byte* weights = nullptr;
    size_t rows = 0;
    size_t channels = 0;
    std::byte* sums = nullptr;
    bool streamsInputs = false;
    const size_t* rowOffsets = kAdjacentRows.data();
    const uint32_t* liveGroups = nullptr;
};

/// Fetches bytes into the L2 cache evenly over some steps, since a core stalls if many lines are on their way. It
/// takes four stretches of them side by side, which a Xeon's memory delivers a quarter faster than one.
class EvenFetcher {
public:
    EvenFetcher(Span<const std::byte> bytes, size_t steps)
        : bytes_(bytes.data()),
          stretch_(bytes.size() / kStretches),
          pace_(AtMost(stretch_ / steps + 1, kPanelStepBytes / kStretches)) {}

    /// For one step of so many of a square's rows.
    HWY_INLINE void Advance(size_t rows) {
        constexpr size_t kCacheLine = 64;
        due_ = AtMost(due_ + (pace_ * rows + kSquareSide - 1) / kSquareSide, stretch_);
        for (; done_ < due_; done_ += kCacheLine) {
            Unroll<kStretches>([&](auto index) {
                __builtin_prefetch(bytes_ + index * stretch_ + done_, 0, kLocality);
                asm volatile(""); // as in FetchAhead
            });
        }
    }

private:
    static constexpr size_t kStretches = 4;
    static constexpr int kLocality = HWY_ARCH_X86 ? 1 : 2; // on Arm, 1 is the L3 cache

    const std::byte* bytes_;
    size_t stretch_;
    size_t pace_;
    size_t due_ = 0;
    size_t done_ = 0;
};

/// The Meanwhile of MultiplySquares.
template <RowWriter Write>
class SideWork {
public:
    SideWork(const MatrixTask& task, size_t stepsInTask)
        : task_(task),
          rowsInStep_(task.steps.size() < kManySteps ? kSquareSide : kSquareSide / 2),
          nextWeights_({}, 1),
          nextInputs_(task.nextInputs, stepsInTask) {}

    void StartPanel(Span<const std::byte> nextWeights, size_t steps) { nextWeights_ = EvenFetcher(nextWeights, steps); }

    HWY_INLINE void Fetch(size_t rows) {
        nextWeights_.Advance(rows);
        nextInputs_.Advance(rows);
    }

    /// One step's share of the outputs.
    HWY_INLINE void WriteSome() { WriteUpTo(rowsInStep_); }

    /// Writes the rest, and turns to another square.
    HWY_INLINE void TurnTo(const SummedRows& square) {
        WriteUpTo(kSquareSide);
        pending_ = square;
    }

private:
    /// Fewer rows at a time would keep a matrix unit busier, but each call costs as much as several rows.
    static constexpr size_t kManySteps = 12;

    HWY_INLINE void WriteUpTo(size_t rows) {
        if (pending_.rows == 0) {
            return;
        }
        SummedRows some = pending_;
        some.rows = AtMost(rows, pending_.rows);
        pending_.sums += some.rows * kSquareSumsStride;
        pending_.firstRow += some.rows;
        pending_.rows -= some.rows;
        Write(task_, some);
    }

    const MatrixTask& task_;
    size_t rowsInStep_; // even
    EvenFetcher nextWeights_;
    EvenFetcher nextInputs_;
    SummedRows pending_;
};

/// The groups of each step that a task has to multiply.
template <size_t GroupBytes>
HWY_NOINLINE const uint32_t* FindLiveGroups(const MatrixTask& task) {
    if (task.nonzeroGroups == nullptr) {
        return task.liveGroups;
    }
    constexpr size_t kVectors = kPlaneRowBytes / kVectorBytes;
    for (size_t step = 0; step < task.steps.size(); ++step) {
        Vec<uint8_t> any[kVectors];
        Unroll<kVectors>([&](auto vector) { any[vector] = hn::Zero(kTag<uint8_t>); });
        for (size_t row = 0; row < task.rows; ++row) {
            const std::byte* inputs = task.inputs + task.steps[step] + task.rowOffsets[row];
            Unroll<kVectors>([&](auto vector) {
                any[vector] = hn::Or(any[vector], Load(kTag<uint8_t>, inputs + vector * kVectorBytes));
            });
        }
        hwy::UnsignedFromSize<GroupBytes> groups[kPlaneRowBytes / GroupBytes];
        Unroll<kVectors>(
            [&](auto vector) { Store(any[vector], reinterpret_cast<std::byte*>(groups) + vector * kVectorBytes); });
        uint32_t live = 0;
        for (size_t group = 0; group < std::size(groups); ++group) {
            live |= static_cast<uint32_t>(groups[group] != 0) << group;
        }
        task.nonzeroGroups[step] = std::max(live, 1U);
    }
    return task.nonzeroGroups;
}

/// MatrixKernels::multiply. A panel stays in the nearest cache that holds it while all rows pass.
template <typename Summer, RowWriter Write>
[[gnu::flatten]] void MultiplySquares(const MatrixTask& task) {
    const size_t panelBytes = task.steps.size() * kPanelStepBytes;
    const size_t panels = (task.channels + kSquareSide - 1) / kSquareSide;
    const size_t stepsInPanel = (task.rows + kSquareSide - 1) / kSquareSide * task.steps.size();
    alignas(kWidestVector) std::byte sums[2][(kSquareSide + 1) * kSquareSumsStride];
    if (task.activation != nullptr) {
        std::memset(sums, 0, sizeof(sums)); // it also takes the lanes that have no sums
    }

    Square square{.inputs = task.inputs, .steps = task.steps, .streamsInputs = task.streamsInputs};
    if constexpr (!Summer::kHasTiles) {
        square.liveGroups = FindLiveGroups<Summer::kGroupBytes>(task);
    }

    const Summer summer;
    SideWork<Write> meanwhile(task, panels * stepsInPanel);
    size_t turn = 0;
    for (size_t panel = 0; panel < panels; ++panel) {
        square.weights = task.weights + panel * panelBytes;
        square.channels = AtMost(task.channels - panel * kSquareSide, kSquareSide);
        const Span<const std::byte> nextPanel(square.weights + panelBytes, panelBytes);
        meanwhile.StartPanel(panel + 1 < panels ? nextPanel : task.nextWeights, stepsInPanel);
        for (size_t row = 0; row < task.rows; row += kSquareSide, turn ^= 1) {
            const size_t rows = AtMost(task.rows - row, kSquareSide);
            size_t repeated = 0;
            if constexpr (Summer::kHasTiles) {
                repeated = task.endsFlush ? (kSquareSide - rows) % (kSquareSide / 2) : 0;
                square.inputs = task.inputs + row * kPlaneRowBytes - repeated * kPlaneRowBytes;
            } else {
                square.rowOffsets = task.rowOffsets + row;
            }
            square.rows = repeated + rows;
            square.sums = sums[turn];
            summer.Sum(square, meanwhile);
            meanwhile.TurnTo({.sums = sums[turn] + repeated * kSquareSumsStride,
                              .header = task.headers + panel,
                              .firstRow = row,
                              .rows = rows,
                              .firstChannel = task.firstChannel + panel * kSquareSide,
                              .channels = square.channels});
        }
    }
    meanwhile.TurnTo({});
}

} // namespace tenon::neon::TENON_ISA
