#include "neon/LineKernels.hpp"
#include "neon/kernels/Narrow.hpp"

// Pooling and reductions.
namespace tenon::neon::TENON_ISA {
namespace {

/// One kind of reduction of one kind of input. Total is the type of the lanes that it works in.
template <typename Input, PoolKind Kind>
struct Reducer {
    static constexpr bool kIsFloat = std::is_same_v<Input, float>;
    static constexpr bool kWidens = !kIsFloat && Kind != PoolKind::MaxOfSameScale;
    using Total = std::conditional_t<kWidens, std::conditional_t<sizeof(Input) == 1, int32_t, double>, Input>;

    static HWY_INLINE Vec<Total> Start() {
        using Limits = std::numeric_limits<Total>;
        constexpr auto kLowest = static_cast<Total>(kIsFloat ? -Limits::infinity() : Limits::lowest());
        if constexpr (Kind == PoolKind::Min) {
            return hn::Inf(kTag<Total>);
        }
        return hn::Set(kTag<Total>, Kind == PoolKind::Sum ? 0 : kLowest);
    }

    static HWY_INLINE Vec<Total> Read(const std::byte* address, size_t count) {
        return LoadWidened<Total, Input>(address, count);
    }

    static HWY_INLINE Vec<Total> Join(Vec<Total> a, Vec<Total> b) {
        if constexpr (Kind == PoolKind::Sum) {
            return hn::Add(a, b);
        } else if constexpr (Kind == PoolKind::Min) {
            return MinOrNan(a, b);
        } else if constexpr (kIsFloat) {
            return MaxOrNan(a, b);
        } else {
            return hn::Max(a, b);
        }
    }

    static HWY_INLINE void Write(const PoolTask& task, Vec<Total> total, std::byte* address, size_t count) {
        if constexpr (kWidens) {
            const auto terms = static_cast<Total>(Kind == PoolKind::Sum ? task.rows * task.columns : 1);
            Finisher(task.stage)
                .Store(hn::Sub(total, hn::Set(kTag<Total>, terms * task.inputOffset)),
                       hn::Set(kTag<hwy::MakeFloat<Total>>, task.multiplier), address, count);
        } else if constexpr (Kind == PoolKind::Sum) {
            StoreFirst(hn::Mul(total, hn::Set(kTag<float>, task.multiplier)), address, count);
        } else {
            StoreFirst(total, address, count);
        }
    }
};

/// Reduces several vectors of channels at once, since each is a chain of dependent operations. The last has `count`.
template <typename Input, PoolKind Kind, size_t Vectors>
[[gnu::flatten]] void PoolChannels(const PoolTask& task, size_t channel, size_t count) {
    using R = Reducer<Input, Kind>;
    using Total = typename R::Total;
    constexpr size_t kInputBytes = kLanes<Total> * sizeof(Input);
    Vec<Total> totals[Vectors];
    Unroll<Vectors>([&](auto vector) { totals[vector] = R::Start(); });
    for (size_t row = 0; row < task.rows; ++row) {
        const std::byte* inputs = task.input + row * task.rowStride + channel * sizeof(Input);
        for (size_t first = 0; first < task.columns; first += kRun) {
            Vec<Total> run[Vectors];
            Unroll<Vectors>([&](auto vector) { run[vector] = R::Start(); });
            for (size_t column = first; column < AtMost(first + kRun, task.columns); ++column) {
                Unroll<Vectors>([&](auto vector) {
                    run[vector] = R::Join(run[vector],
                                          R::Read(inputs + column * task.columnStride + vector * kInputBytes, count));
                });
            }
            Unroll<Vectors>([&](auto vector) { totals[vector] = R::Join(totals[vector], run[vector]); });
        }
    }
    Unroll<Vectors>([&](auto vector) {
        R::Write(task, totals[vector], task.output + channel * sizeof(Input) + vector * kInputBytes, count);
    });
}

/// With one channel, a row's columns are contiguous, and fill the lanes instead.
template <typename Input, PoolKind Kind>
void PoolAlongRows(const PoolTask& task) {
    using R = Reducer<Input, Kind>;
    constexpr auto kD = kTag<typename R::Total>;
    constexpr size_t kStep = kLanes<typename R::Total>;
    auto total = R::Start();
    for (size_t row = 0; row < task.rows; ++row) {
        for (size_t first = 0; first < task.columns; first += kRun * kStep) {
            const std::byte* inputs = task.input + row * task.rowStride;
            const size_t end = AtMost(first + kRun * kStep, task.columns);
            auto run = R::Start();
            size_t column = first;
            for (; column + 4 * kStep <= end; column += 4 * kStep) {
                // Only the last of these has to wait for the turn before.
                const auto read = [&](size_t part) {
                    return R::Read(inputs + (column + part * kStep) * sizeof(Input), kStep);
                };
                run = R::Join(R::Join(R::Join(read(0), read(1)), R::Join(read(2), read(3))), run);
            }
            for (; column < end; column += kStep) {
                const size_t count = AtMost(end - column, kStep);
                const auto values = R::Read(inputs + column * sizeof(Input), count);
                run = R::Join(run, Kind == PoolKind::Sum ? values
                                                         : hn::IfThenElse(hn::FirstN(kD, count), values, R::Start()));
            }
            total = R::Join(total, run);
        }
    }
    // Only NaN differs from itself, and a sum keeps it.
    const bool adds = Kind == PoolKind::Sum || !hn::AllTrue(kD, hn::Eq(total, total));
    const auto extreme = Kind == PoolKind::Min ? hn::MinOfLanes(kD, total) : hn::MaxOfLanes(kD, total);
    R::Write(task, adds ? hn::SumOfLanes(kD, total) : extreme, task.output, 1);
}

template <typename Input, PoolKind Kind>
HWY_INLINE void PoolPixel(const PoolTask& task) {
    if (task.columnStride == sizeof(Input)) {
        PoolAlongRows<Input, Kind == PoolKind::MaxOfSameScale ? PoolKind::Max : Kind>(task);
        return;
    }
    constexpr size_t kStep = kLanes<typename Reducer<Input, Kind>::Total>;
    size_t channel = 0;
    for (; channel + 4 * kStep <= task.channels; channel += 4 * kStep) {
        PoolChannels<Input, Kind, 4>(task, channel, kStep);
    }
    for (; channel < task.channels; channel += kStep) {
        PoolChannels<Input, Kind, 1>(task, channel, AtMost(task.channels - channel, kStep));
    }
}

template <typename Input, PoolKind Kind>
[[gnu::flatten]] void Pool(const PoolTask& given) {
    PoolTask task = given; // a copy, which the stores can't alias
    for (size_t pixel = 0; pixel < task.pixels; ++pixel) {
        task.input = given.input + pixel * task.inputStep;
        task.output = given.output + pixel * task.channels * sizeof(Input);
        PoolPixel<Input, Kind>(task);
    }
}

template <typename Input>
PoolKernel FindPoolOf(PoolKind reduction) {
    if (reduction == PoolKind::Sum) {
        return Pool<Input, PoolKind::Sum>;
    }
    return reduction == PoolKind::Max ? Pool<Input, PoolKind::Max> : Pool<Input, PoolKind::MaxOfSameScale>;
}

PoolKernel FindPool(Lane lane, PoolKind reduction) {
    if (lane == Lane::F32) {
        if (reduction == PoolKind::Min) {
            return Pool<float, PoolKind::Min>;
        }
        return reduction == PoolKind::Sum ? Pool<float, PoolKind::Sum> : Pool<float, PoolKind::Max>;
    }
    if (lane == Lane::S16) {
        return FindPoolOf<int16_t>(reduction);
    }
    return lane == Lane::S8 ? FindPoolOf<int8_t>(reduction) : FindPoolOf<uint8_t>(reduction);
}

/// Finds the best value, and then the first place that has it.
template <typename Input, bool WantsMax>
size_t ArgBest(const std::byte* values, size_t count) {
    using Wide = std::conditional_t<(sizeof(Input) < 4), int32_t, Input>;
    constexpr auto kD = kTag<Wide>;
    auto best = hn::Set(kD, static_cast<Wide>(ReadScalar<Input>(values)));
    for (size_t done = 0; done < count; done += kLanes<Wide>) {
        const size_t lanes = AtMost(count - done, kLanes<Wide>);
        const auto next =
            hn::IfThenElse(hn::FirstN(kD, lanes), LoadWidened<Wide, Input>(values + done * sizeof(Input), lanes), best);
        if constexpr (std::is_same_v<Input, float>) {
            if (!hn::AllFalse(kD, hn::IsNaN(next))) {
                return done + static_cast<size_t>(hn::FindFirstTrue(kD, hn::IsNaN(next)));
            }
        }
        best = WantsMax ? hn::Max(best, next) : hn::Min(best, next);
    }
    best = WantsMax ? hn::MaxOfLanes(kD, best) : hn::MinOfLanes(kD, best);
    for (size_t done = 0;; done += kLanes<Wide>) {
        const auto found = hn::FindFirstTrue(
            kD,
            hn::Eq(LoadWidened<Wide, Input>(values + done * sizeof(Input), AtMost(count - done, kLanes<Wide>)), best));
        if (found >= 0) {
            return done + static_cast<size_t>(found);
        }
    }
}

template <bool WantsMax>
ArgKernel FindArg(Lane lane) {
    // In Lane's order.
    constexpr ArgKernel kKernels[] = {ArgBest<uint8_t, WantsMax>, ArgBest<int8_t, WantsMax>,
                                      ArgBest<int16_t, WantsMax>, ArgBest<int32_t, WantsMax>,
                                      ArgBest<int64_t, WantsMax>, nullptr,
                                      ArgBest<float, WantsMax>,   nullptr};
    return kKernels[static_cast<size_t>(lane)];
}

/// As in ArgBest, the first of equal values wins, and a NaN is the best of all.
template <typename Input>
[[gnu::flatten]] void ArgColumnsOf(const ArgColumnsTask& given, bool wantsMax) {
    using Wide = std::conditional_t<std::is_same_v<Input, float>, float, int32_t>;
    constexpr auto kPlaces = kTag<int32_t>;
    const ArgColumnsTask task = given; // a copy, which the stores can't alias

    // Flipping a float's sign, or all of an integer's bits, reverses their order.
    constexpr int32_t kReversing = std::is_same_v<Input, float> ? INT32_MIN : -1;
    const auto flip = hn::BitCast(kTag<Wide>, hn::Set(kPlaces, wantsMax ? 0 : kReversing));
    ForEachVector<Wide>(0, task.columns, [&](size_t column, size_t count) {
        const auto read = [&](size_t row) {
            return hn::Xor(LoadWidened<Wide, Input>(task.values + row * task.rowStride + column * sizeof(Input), count),
                           flip);
        };
        auto best = read(0);
        auto places = hn::Zero(kPlaces);
        for (size_t row = 1; row < task.rows; ++row) {
            const auto next = read(row);
            auto isBetter = hn::Gt(next, best);
            if constexpr (std::is_same_v<Input, float>) {
                isBetter = hn::AndNot(hn::Le(next, best), hn::Eq(best, best));
            }
            best = hn::IfThenElse(isBetter, next, best);
            places =
                hn::IfThenElse(hn::RebindMask(kPlaces, isBetter), hn::Set(kPlaces, static_cast<int32_t>(row)), places);
        }
        StoreFirst(places, reinterpret_cast<std::byte*>(task.places + column), count);
    });
}

void ArgColumns(Lane lane, bool wantsMax, const ArgColumnsTask& task) {
    // In Lane's order.
    constexpr void (*kKernels[])(const ArgColumnsTask&, bool) = {
        ArgColumnsOf<uint8_t>, ArgColumnsOf<int8_t>, ArgColumnsOf<int16_t>, ArgColumnsOf<int32_t>, nullptr, nullptr,
        ArgColumnsOf<float>};
    kKernels[static_cast<size_t>(lane)](task, wantsMax);
}

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallReductions(Kernels& kernels) {
    using namespace TENON_ISA;
    kernels.findPool = FindPool;
    kernels.argColumns = ArgColumns;
    kernels.findArg = [](Lane lane, bool wantsMax) { return wantsMax ? FindArg<true>(lane) : FindArg<false>(lane); };
}

template void InstallReductions<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
