#include "neon/LineKernels.hpp"
#include "neon/kernels/Simd.hpp"

#include <bit>

// Cumulative sums. Each run of terms is summed from 0 and then added to what came before, so that rounding errors grow
// slowly. Integers are unsigned here, since they wrap.
namespace tenon::neon::TENON_ISA {
namespace {

/// Gives each lane the sum of itself and of those below it or, in reverse, above it.
template <typename T>
class LaneScan {
public:
    explicit LaneScan(bool isReversed) {
        const auto words = hn::Iota(kWordTag, 0);
        const auto inVector = hn::Set(kWordTag, kLanes<int32_t> - 1);
        Unroll<kRounds>([&](auto round) {
            constexpr int32_t kDistance = kWords << round;
            const auto sources = hn::Add(words, hn::Set(kWordTag, isReversed ? kDistance : -kDistance));
            sources_[round] = hn::And(sources, inVector);
            areThere_[round] = hn::Eq(sources, sources_[round]);
        });
        const int32_t last = isReversed ? 0 : static_cast<int32_t>(kLanes<int32_t>) - kWords;
        lastLane_ = hn::Add(hn::And(words, hn::Set(kWordTag, kWords - 1)), hn::Set(kWordTag, last));
    }

    HWY_INLINE Vec<T> Sums(Vec<T> values) const {
        Unroll<kRounds>([&](auto round) {
            const auto moved = hn::IfThenElseZero(areThere_[round], Shuffled(values, sources_[round]));
            values = hn::Add(values, hn::BitCast(kTag<T>, moved));
        });
        return values;
    }

    /// The last of the sums, in each lane.
    HWY_INLINE Vec<T> Total(Vec<T> sums) const { return hn::BitCast(kTag<T>, Shuffled(sums, lastLane_)); }

private:
    static constexpr auto kWordTag = kTag<int32_t>;
    static constexpr int32_t kWords = sizeof(T) / sizeof(int32_t); // in a lane
    static constexpr size_t kRounds = std::bit_width(kLanes<T>) - 1;

    static HWY_INLINE Vec<int32_t> Shuffled(Vec<T> values, Vec<int32_t> sources) {
        return hn::TableLookupLanes(hn::BitCast(kWordTag, values), hn::IndicesFromVec(kWordTag, sources));
    }

    Vec<int32_t> sources_[kRounds];
    Mask<int32_t> areThere_[kRounds];
    Vec<int32_t> lastLane_;
};

/// Calls `advance(index, run, earlier)` for each of `count` steps. It adds to `run`, and stores that plus `earlier`.
template <typename T, typename Advance>
HWY_INLINE void InRuns(size_t count, bool isReversed, Advance advance) {
    Vec<T> earlier = hn::Zero(kTag<T>);
    for (size_t first = 0; first < count; first += kRun) {
        Vec<T> run = hn::Zero(kTag<T>);
        for (size_t step = first; step < AtMost(first + kRun, count); ++step) {
            advance(isReversed ? count - 1 - step : step, run, earlier);
        }
        earlier = hn::Add(earlier, run);
    }
}

template <typename T>
[[gnu::flatten]] void RunningSums(const RunningSumTask& given) {
    const RunningSumTask task = given; // a copy, which the stores can't alias
    if (task.rowStride == sizeof(T)) {
        const LaneScan<T> scan(task.isReversed);
        const size_t vectors = (task.rows + kLanes<T> - 1) / kLanes<T>;
        InRuns<T>(vectors, task.isReversed, [&](size_t vector, Vec<T>& run, Vec<T> earlier) {
            const size_t count = AtMost(task.rows - vector * kLanes<T>, kLanes<T>);
            const Vec<T> sums = scan.Sums(LoadFirst(kTag<T>, task.input + vector * kVectorBytes, count));
            StoreFirst(hn::Add(earlier, hn::Add(run, sums)), task.output + vector * kVectorBytes, count);
            run = hn::Add(run, scan.Total(sums));
        });
        return;
    }
    ForEachVector<T, false>(0, task.columns, [&](size_t column, size_t count) {
        InRuns<T>(task.rows, task.isReversed, [&](size_t row, Vec<T>& run, Vec<T> earlier) {
            const size_t offset = row * task.rowStride + column * sizeof(T);
            run = hn::Add(run, LoadFirst(kTag<T>, task.input + offset, count));
            StoreFirst(hn::Add(earlier, run), task.output + offset, count);
        });
    });
}

void RunningSumsOf(Lane lane, const RunningSumTask& task) {
    if (lane == Lane::F32) {
        RunningSums<float>(task);
    } else if (lane == Lane::S32) {
        RunningSums<uint32_t>(task);
    } else {
        RunningSums<uint64_t>(task);
    }
}

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallRunningSums(Kernels& kernels) {
    kernels.runningSums = TENON_ISA::RunningSumsOf;
}

template void InstallRunningSums<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
