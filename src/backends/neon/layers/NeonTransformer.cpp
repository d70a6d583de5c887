#include "neon/layers/NeonTransformer.hpp"

#include "neon/Machine.hpp"
#include "neon/TransformerKernels.hpp"

#include <tenon/backend/Transformer.hpp>

#include <fmt/core.h>

#include <algorithm>

// LayerNorm, Rotary and CacheUpdate. Attention has a file of its own.
namespace tenon::neon {
namespace {

/// Lines of floats that take about two passes each, which stay in the cache.
Split SplitLines(const Engine& engine, size_t lines, size_t length) {
    const auto bytes = static_cast<double>(lines * length * sizeof(float));
    return {lines, engine.scheduler->Engage(bytes / machine::kCopiedBytesPerNanosecond, Scheduler::kLeastEachOfRows)};
}

} // namespace

Workload MakeLayerNorm(const Engine& engine, const Layer& layer) {
    const size_t length = DimsOf(layer.Input()).back();
    const Split lines = SplitLines(engine, layer.Input().GetNumElements() / length, length);
    const auto run = [=, descriptor = layer.Parameters<LayerNormDescriptor>()](const TensorPack& pack) {
        engine.scheduler->Run(lines.threads, lines.tasks, [&](size_t task, size_t /*thread*/) {
            const size_t start = lines.Begin(task) * length;
            engine.kernels->transformer->layerNorm({.input = pack.Input<float>(0) + start,
                                                    .scale = pack.Input<float>(1),
                                                    .bias = descriptor.hasBias ? pack.Input<float>(2) : nullptr,
                                                    .output = pack.Output<float>(0) + start,
                                                    .lines = lines.End(task) - lines.Begin(task),
                                                    .length = length,
                                                    .epsilon = descriptor.epsilon,
                                                    .isRms = descriptor.isRms});
        });
    };
    return {WorkloadName("Neon", layer), run};
}

Workload MakeRotary(const Engine& engine, const Layer& layer) {
    const Dims dims = DimsOf(layer.Input());
    const Dims table = DimsOf(layer.Input(1));
    Dims strides = StridesOf(table);
    for (size_t axis = 0; axis < table.size(); ++axis) {
        strides[axis] = table[axis] == 1 ? 0 : strides[axis];
    }
    const size_t planeFloats = dims[2] * dims[3];
    const Split planes = SplitLines(engine, dims[0] * dims[1], planeFloats);
    const auto run = [=, descriptor = layer.Parameters<RotaryDescriptor>()](const TensorPack& pack) {
        engine.scheduler->Run(planes.threads, planes.tasks, [&](size_t task, size_t /*thread*/) {
            for (size_t plane = planes.Begin(task); plane < planes.End(task); ++plane) {
                const size_t entries = plane / dims[1] * strides[0] + plane % dims[1] * strides[1];
                engine.kernels->transformer->rotary({.input = pack.Input<float>(0) + plane * planeFloats,
                                                     .cosines = pack.Input<float>(1) + entries,
                                                     .sines = pack.Input<float>(2) + entries,
                                                     .output = pack.Output<float>(0) + plane * planeFloats,
                                                     .lines = dims[2],
                                                     .length = dims[3],
                                                     .tableStride = strides[2],
                                                     .width = descriptor.width,
                                                     .isInterleaved = descriptor.isInterleaved,
                                                     .hasEntryForEachElement = table[3] == descriptor.width});
            }
        });
    };
    return {WorkloadName("Neon", layer), run};
}

Workload MakeCacheUpdate(const Engine& engine, const Layer& layer) {
    const auto& descriptor = layer.Parameters<CacheUpdateDescriptor>();
    const Dims dims = DimsOf(layer.Output());
    const std::array<size_t, 3> around = AroundAxis(dims, descriptor.axis);
    const size_t batch = dims[0];
    const size_t length = around[1];
    const size_t count = DimsOf(layer.Input(1))[descriptor.axis];
    const size_t entryBytes = around[2] * ElementType(layer.Input()).Size();
    const size_t oldBytes = DimsOf(layer.Input())[descriptor.axis] * entryBytes;
    const Split lines(around[0],
                      engine.scheduler->Engage(layer.Output().GetNumBytes() / machine::kCopiedBytesPerNanosecond));

    const auto run = [=, clearsRest = descriptor.clearsRest](const TensorPack& pack) {
        const Span<const int32_t> starts(pack.Input<int32_t>(2), batch);
        for (const int32_t start : starts) {
            if (count > 0 && (start < 0 || static_cast<size_t>(start) + count > length)) {
                throw armnn::RuntimeException(fmt::format(
                    "{} entries from the index {} on are out of range for a size of {}", count, start, length));
            }
        }
        engine.scheduler->Run(lines.threads, lines.tasks, [&](size_t task, size_t /*thread*/) {
            for (size_t line = lines.Begin(task); line < lines.End(task); ++line) {
                const auto given = static_cast<size_t>(std::max(starts[line * batch / lines.count], 0));
                const size_t start = std::min(given, length) * entryBytes;
                const size_t kept = clearsRest ? std::min(start, oldBytes) : oldBytes;
                std::byte* target = pack.Output<std::byte>(0) + line * length * entryBytes;
                std::copy_n(pack.Input<std::byte>(0) + line * oldBytes, kept, target);
                std::fill(target + kept, target + length * entryBytes, std::byte{0});
                std::copy_n(pack.Input<std::byte>(1) + line * count * entryBytes, count * entryBytes, target + start);
            }
        });
    };
    return {WorkloadName("Neon", layer), run};
}

} // namespace tenon::neon
