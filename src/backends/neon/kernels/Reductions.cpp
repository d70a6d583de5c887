#include "Narrow.hpp"
#include "VectorMath.hpp"

// Pooling, means and softmax.
namespace tenon::neon::TENON_ISA {
namespace {

/// Floats are summed in runs of this many, and then the runs, so that rounding errors grow slowly.
constexpr size_t kRun = 256;

/// One kind of reduction of one kind of input. Total is the type of the lanes that it works in.
template <typename Input, Reduction Kind>
struct Reducer {
    static constexpr bool kIsFloat = std::is_same_v<Input, float>;
    static constexpr bool kWidens = !kIsFloat && Kind != Reduction::MaxOfSameScale;
    using Total = std::conditional_t<kWidens, int32_t, Input>;

    static HWY_INLINE Vec<Total> Start() {
        using Limits = std::numeric_limits<Total>;
        constexpr auto kLowest = static_cast<Total>(kIsFloat ? -Limits::infinity() : Limits::lowest());
        return hn::Set(kTag<Total>, Kind == Reduction::Sum ? 0 : kLowest);
    }

    static HWY_INLINE Vec<Total> Read(const std::byte* address, size_t count) {
        if constexpr (kWidens) {
            return hn::PromoteTo(kTag<Total>, LoadFirst(kTagLike<Input, Total>, address, count));
        } else {
            return LoadFirst(kTag<Total>, address, count);
        }
    }

    static HWY_INLINE Vec<Total> Join(Vec<Total> a, Vec<Total> b) {
        if constexpr (Kind == Reduction::Sum) {
            return hn::Add(a, b);
        } else if constexpr (kIsFloat) {
            return MaxOrNan(a, b);
        } else {
            return hn::Max(a, b);
        }
    }

    static HWY_INLINE void Write(const PoolTask& task, Vec<Total> total, std::byte* address, size_t count) {
        const auto multiplier = hn::Set(kTag<float>, task.multiplier);
        if constexpr (kWidens) {
            const auto terms = static_cast<int32_t>(Kind == Reduction::Sum ? task.rows * task.columns : 1);
            Finisher(task.stage)
                .Store(hn::Sub(total, hn::Set(kTag<Total>, terms * task.inputOffset)), multiplier, address, count);
        } else if constexpr (Kind == Reduction::Sum) {
            StoreFirst(hn::Mul(total, multiplier), address, count);
        } else {
            StoreFirst(total, address, count);
        }
    }
};

/// Reduces several vectors of channels at once, since each is a chain of dependent operations. The last has `count`.
template <typename Input, Reduction Kind, size_t Vectors>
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
template <typename Input>
void SumAlongRows(const PoolTask& task) {
    using R = Reducer<Input, Reduction::Sum>;
    constexpr size_t kStep = kLanes<typename R::Total>;
    auto total = R::Start();
    for (size_t row = 0; row < task.rows; ++row) {
        for (size_t first = 0; first < task.columns; first += kRun * kStep) {
            auto run = R::Start();
            for (size_t column = first; column < AtMost(first + kRun * kStep, task.columns); column += kStep) {
                run = hn::Add(run, R::Read(task.input + row * task.rowStride + column * sizeof(Input),
                                           AtMost(task.columns - column, kStep)));
            }
            total = hn::Add(total, run);
        }
    }
    R::Write(task, hn::SumOfLanes(kTag<typename R::Total>, total), task.output, 1);
}

template <typename Input, Reduction Kind>
void Pool(const PoolTask& task) {
    if (Kind == Reduction::Sum && task.columnStride == sizeof(Input)) {
        SumAlongRows<Input>(task);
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

template <typename Input>
PoolKernel FindPoolOf(Reduction reduction) {
    if (reduction == Reduction::Sum) {
        return Pool<Input, Reduction::Sum>;
    }
    return reduction == Reduction::Max ? Pool<Input, Reduction::Max> : Pool<Input, Reduction::MaxOfSameScale>;
}

PoolKernel FindPool(Lane lane, Reduction reduction) {
    if (lane == Lane::F32) {
        return FindPoolOf<float>(reduction);
    }
    return lane == Lane::S8 ? FindPoolOf<int8_t>(reduction) : FindPoolOf<uint8_t>(reduction);
}

[[gnu::flatten]] void Softmax(const float* input, float* output, size_t count, float beta) {
    constexpr auto kD = kTag<float>;
    const auto forEachVector = [&](size_t begin, size_t end, auto body) {
        for (size_t index = begin; index < end; index += kLanes<float>) {
            body(index, AtMost(end - index, kLanes<float>));
        }
    };
    const auto load = [](const float* values, size_t lanes) {
        return LoadFirst(kTag<float>, reinterpret_cast<const std::byte*>(values), lanes);
    };

    // Taking the largest logit from each changes nothing, but keeps exp from overflowing.
    const auto sign = hn::Set(kD, beta < 0 ? -1.0F : 1.0F);
    auto largest = hn::Neg(hn::Inf(kD));
    forEachVector(0, count, [&](size_t index, size_t lanes) {
        largest =
            hn::IfThenElse(hn::FirstN(kD, lanes), hn::Max(largest, hn::Mul(load(input + index, lanes), sign)), largest);
    });
    largest = hn::MaxOfLanes(kD, largest);

    const auto steepness = hn::Abs(hn::Set(kD, beta));
    auto sum = hn::Zero(kD);
    for (size_t first = 0; first < count; first += kRun * kLanes<float>) {
        auto run = hn::Zero(kD);
        forEachVector(first, AtMost(first + kRun * kLanes<float>, count), [&](size_t index, size_t lanes) {
            const auto power =
                RealMath<float>::Exp(hn::Mul(hn::Sub(hn::Mul(load(input + index, lanes), sign), largest), steepness));
            StoreFirst(power, reinterpret_cast<std::byte*>(output + index), lanes);
            run = hn::Add(run, hn::IfThenElseZero(hn::FirstN(kD, lanes), power));
        });
        sum = hn::Add(sum, run);
    }

    const auto inverse = hn::Div(hn::Set(kD, 1.0F), hn::SumOfLanes(kD, sum));
    forEachVector(0, count, [&](size_t index, size_t lanes) {
        StoreFirst(hn::Mul(load(output + index, lanes), inverse), reinterpret_cast<std::byte*>(output + index), lanes);
    });
}

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallReductions(Kernels& kernels) {
    using namespace TENON_ISA;
    kernels.findPool = FindPool;
    kernels.softmax = Softmax;
}

template void InstallReductions<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
