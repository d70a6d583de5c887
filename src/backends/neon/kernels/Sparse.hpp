#pragma once

#include "neon/ConvolutionKernels.hpp"
#include "neon/kernels/Narrow.hpp"

#include <bit>
#include <cmath>

// The matrix product of floats for inputs of which many are 0, as they are after a ReLu. A tile is one pixel by many
// vectors of channels, and takes only that pixel's other inputs. So each product loads a vector of weights, which the
// L1 cache can just deliver.
namespace tenon::neon::TENON_ISA {

/// A bit for each of up to 64 floats that isn't 0.
HWY_INLINE uint64_t MarkNonzeros(const std::byte* floats, size_t count) {
    uint64_t bits = 0;
    ForEachVector<uint32_t, true>(0, count, [&](size_t first, auto lanes) {
        const auto values = LoadFirst(kTag<uint32_t>, floats + first * sizeof(float), lanes);
        const auto isZero = hn::Eq(hn::ShiftLeft<1>(values), hn::Zero(kTag<uint32_t>));
        uint64_t word = 0;
        hn::StoreMaskBits(kTag<uint32_t>, hn::Not(isZero), reinterpret_cast<uint8_t*>(&word));
        bits |= word << first;
    });
    return bits;
}

inline size_t CountNonzeros(const std::byte* floats, size_t count) {
    size_t nonzeros = 0;
    for (size_t first = 0; first < count; first += 64) {
        nonzeros += hwy::PopCount(MarkNonzeros(floats + first * sizeof(float), AtMost(count - first, 64)));
    }
    return nonzeros;
}

/// Adds some steps to each pixel's sums, which are kept in the output. Their weights are in the task's scratch.
template <size_t Vectors>
HWY_INLINE void AddSparseSteps(const SparseTask& task, size_t first, size_t count) {
    const bool isLast = first + count == task.steps;
    const Finisher finisher(isLast ? task.stage : OutputStage{-HUGE_VALF, HUGE_VALF});
    const size_t lastCount = task.channels - (Vectors - 1) * kLanes<float>;
    const auto inputsOf = [&](size_t pixel) {
        return task.inputs + task.pixels[AtMost(pixel, task.pixelCount - 1)] + first * sizeof(float);
    };
    const size_t endOfNext = AtMost(first + 2 * count, task.steps);
    const size_t fetchedEach = (count + task.pixelCount - 1) / task.pixelCount;
    size_t fetched = first + count;

    uint64_t nextBits = MarkNonzeros(inputsOf(0), count);
    for (size_t pixel = 0; pixel < task.pixelCount; ++pixel) {
        // The next pixel's bits are made early, since the end of the inner loop is seldom predicted.
        uint64_t bits = std::exchange(nextBits, MarkNonzeros(inputsOf(pixel + 1), count));
        for (const size_t end = AtMost(fetched + fetchedEach, endOfNext); fetched < end; ++fetched) {
            Unroll<Vectors>([&](auto vector) { __builtin_prefetch(task.weights[vector].At(fetched), 0, 2); });
        }
        std::byte* output = task.output + pixel * task.outputStride;
        const std::byte* starts = first == 0 ? task.biases : output;
        Vec<float> sums[Vectors];
        Unroll<Vectors>([&](auto vector) {
            sums[vector] = LoadFirst(kTag<float>, starts + vector * kVectorBytes,
                                     vector + 1 < Vectors ? kLanes<float> : lastCount);
        });
        for (const std::byte* inputs = inputsOf(pixel); bits != 0; bits &= bits - 1) {
            const auto step = static_cast<size_t>(std::countr_zero(bits));
            const Vec<float> input = hn::Set(kTag<float>, ReadScalar<float>(inputs + step * sizeof(float)));
            const std::byte* weights = task.scratch + step * Vectors * kVectorBytes;
            Unroll<Vectors>([&](auto vector) {
                sums[vector] = hn::MulAdd(input, Load(kTag<float>, weights + vector * kVectorBytes), sums[vector]);
            });
        }
        Unroll<Vectors>([&](auto vector) {
            finisher.Store(sums[vector], output + vector * kVectorBytes,
                           vector + 1 < Vectors ? kLanes<float> : lastCount);
        });
    }
}

template <size_t Vectors>
[[gnu::flatten]] HWY_NOINLINE void MultiplySparseTiles(const SparseTask& given) {
    const SparseTask task = given; // a copy, which the stores can't alias
    for (size_t first = 0; first < task.steps; first += task.stepsAtOnce) {
        const size_t count = AtMost(task.steps - first, task.stepsAtOnce);
        for (size_t step = 0; step < count; ++step) {
            Unroll<Vectors>([&](auto vector) {
                Store(Load(kTag<float>, task.weights[vector].At(first + step)),
                      task.scratch + (step * Vectors + vector) * kVectorBytes);
            });
        }
        AddSparseSteps<Vectors>(task, first, count);
    }
}

/// Null for narrower vectors, with which it has not been seen to gain.
template <size_t VectorBytes = kVectorBytes>
constexpr auto SparseKernel() -> void (*)(const SparseTask&) {
    if constexpr (VectorBytes < 32) {
        return nullptr;
    } else {
        return [](const SparseTask& task) {
            Unroll<SparseTask::kMostVectors - SparseTask::kFewestVectors + 1>([&](auto more) {
                constexpr size_t kVectors = SparseTask::kFewestVectors + more;
                if ((task.channels - 1) / kLanes<float> + 1 == kVectors) {
                    MultiplySparseTiles<kVectors>(task);
                }
            });
        };
    }
}

} // namespace tenon::neon::TENON_ISA
