#include "neon/layers/NeonIndexing.hpp"

#include "neon/LineKernels.hpp"
#include "neon/Machine.hpp"
#include "neon/NeonWorkloads.hpp"
#include "neon/elementwise/ProgramBuilder.hpp"

#include <algorithm>
#include <cstring>

// Gather, GatherNd and ScatterNd.
namespace tenon::neon {
namespace {

/// For any number of a ScatterNd's updates. Nothing if they replace what is there.
std::optional<Program> JoinOfScatter(const Kernels& kernels, const Layer& scatter) {
    std::optional<Layer> join = ScatterOperation(scatter);
    if (!join) {
        return std::nullopt;
    }
    for (std::vector<Operand>* operands : {&join->inputs, &join->outputs}) {
        for (Operand& operand : *operands) {
            operand.info.SetShape(ShapeOf({scatter.Input(2).GetNumElements()}));
        }
    }
    return BuildProgram(kernels, {&*join, 1}, join->inputs, join->outputs);
}

} // namespace

void ResolvePlaces(const Kernels& kernels, const Indexing& shape, const void* indices, uint32_t* places) {
    const bool suitsKernel = !shape.limits.empty() && std::ranges::max(shape.limits) <= INT32_MAX;
    if (!suitsKernel || !kernels.resolveIndices({.indices = static_cast<const std::byte*>(indices),
                                                 .areLong = shape.hasLongIndices,
                                                 .negativeFromEnd = shape.negativeFromEnd,
                                                 .limits = shape.limits.data(),
                                                 .axes = shape.limits.size(),
                                                 .entries = shape.batches * shape.count,
                                                 .places = places})) {
        shape.ResolveAll(indices, places); // which names an index that is out of range
    }
}

Workload MakeGather(const Engine& engine, const Layer& layer) {
    const Indexing shape(layer);
    const size_t rowBytes = shape.inner * ElementType(layer.Input()).Size();
    const size_t entries = shape.batches * shape.count;
    const size_t rows = entries * shape.outer;
    const Split split(rows, engine.scheduler->Engage(static_cast<double>(rows * (rowBytes + 30)) / 30));

    // The indices are checked and resolved once, into scratch, unless that was done at load.

    std::vector<uint32_t> known;
    if (layer.inputs[1].constant && shape.AreInRange(layer.inputs[1].constant.get())) {
        known.resize(entries);
        shape.ResolveAll(layer.inputs[1].constant.get(), known.data());
    }

    const auto run = [=, lineBytes = ElementCount(shape.limits) * rowBytes](const TensorPack& pack) {
        const uint32_t* picks = known.empty() ? static_cast<const uint32_t*>(pack.scratch) : known.data();
        if (known.empty()) {
            ResolvePlaces(*engine.kernels, shape, pack.inputs[1], static_cast<uint32_t*>(pack.scratch));
        }
        engine.scheduler->Run(split.threads, split.tasks, [&](size_t task, size_t /*thread*/) {
            size_t line = split.Begin(task) / shape.count;
            size_t entry = split.Begin(task) % shape.count;
            for (size_t row = split.Begin(task); row < split.End(task); ++line) {
                const size_t count = std::min(split.End(task) - row, shape.count - entry);
                const size_t batch = shape.outer == 1 ? line : line / shape.outer;
                engine.kernels->copyRows({pack.Input<std::byte>(0) + line * lineBytes, static_cast<ptrdiff_t>(rowBytes),
                                          picks + batch * shape.count + entry,
                                          pack.Output<std::byte>(0) + row * rowBytes, rowBytes, count, rowBytes});
                row += count;
                entry = 0;
            }
        });
    };
    return {WorkloadName("Neon", layer), run, known.empty() ? entries * sizeof(uint32_t) : 0};
}

Workload MakeScatter(const Engine& engine, const Layer& layer) {
    const Indexing shape(layer);
    const std::optional<Program> join = JoinOfScatter(*engine.kernels, layer);

    const size_t all = layer.Output().GetNumBytes();
    const Split bytes(all, engine.scheduler->Engage(static_cast<double>(all) / machine::kCopiedBytesPerNanosecond),
                      kWidestVector);
    const auto run = [=, rowBytes = shape.inner * ElementType(layer.Input()).Size()](const TensorPack& pack) {
        engine.scheduler->Run(bytes.threads, bytes.tasks, [&](size_t task, size_t /*thread*/) {
            engine.kernels->copyRows({.source = pack.Input<std::byte>(0) + bytes.Begin(task),
                                      .sourceStride = 0,
                                      .picks = nullptr,
                                      .target = pack.Output<std::byte>(0) + bytes.Begin(task),
                                      .targetStride = 0,
                                      .rows = 1,
                                      .rowBytes = bytes.End(task) - bytes.Begin(task)});
        });

        // PyTorch assigns to a slice element by element, so entries often follow each other, and then go together.
        auto* const places = static_cast<uint32_t*>(pack.scratch);
        ResolvePlaces(*engine.kernels, shape, pack.inputs[1], places);
        for (size_t first = 0, end = 1; first < shape.count; first = end++) {
            while (end < shape.count && places[end] == places[end - 1] + 1) {
                ++end;
            }
            void* target = pack.Output<std::byte>(0) + places[first] * rowBytes;
            const void* operands[] = {target, pack.Input<std::byte>(2) + first * rowBytes};
            if (join) {
                join->Run(operands, &target, 0, (end - first) * shape.inner);
            } else {
                std::memcpy(target, operands[1], (end - first) * rowBytes);
            }
        }
    };
    return {WorkloadName("Neon", layer), run, shape.count * sizeof(uint32_t)};
}

} // namespace tenon::neon
