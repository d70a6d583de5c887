#include "cl/layers/ClJobs.hpp"

#include "cl/codegen/LaneText.hpp"

#include <tenon/backend/Filter.hpp>
#include <tenon/backend/Indexing.hpp>
#include <tenon/backend/Movement.hpp>
#include <tenon/backend/Pooling.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace tenon::opencl {
namespace {

using Writer = void (*)(const Target&, const FusedGroup&, Job&);

/// Kernels count in 32 bits, and round their work up.
constexpr size_t kMostElements = size_t{1} << 31;

Objection CheckPooling(const Layer& layer) {
    const Pooling pooling(layer);

    const auto padded = [](const Window& window) {
        return window.padBefore + window.input + window.padAfter + window.stride;
    };
    const bool isHuge =
        pooling.y.taps * pooling.x.taps > (1 << 23) || std::max(padded(pooling.y), padded(pooling.x)) > kMostElements;
    return isHuge ? Objection("takes pooling windows of up to 2^23 pixels") : std::nullopt;
}

struct Kind {
    LayerType type;
    Writer write;
    Objection (*check)(const Layer&) = nullptr;
};

constexpr Kind kAnchors[] = {
    {LayerType::Convolution2d, WriteConvolution},
    {LayerType::FullyConnected, WriteConvolution},
    {LayerType::DepthwiseConvolution2d, WriteDepthwise},
    {LayerType::Pooling2d, WritePooling, CheckPooling},
    {LayerType::BatchMatMul, WriteMatMul},
    {LayerType::BlockDense, WriteBlockDense, CheckBlockDense},
    {LayerType::IntegerDense, WriteIntegerDense},
    {LayerType::CumulativeSum, WriteCumulativeSum, CheckCumulativeSum},
    {LayerType::Mean, WriteReduction},
    {LayerType::Reduce, WriteReduction},
    {LayerType::ArgMinMax, WriteArgMinMax},
    {LayerType::Gather, WriteGather},
    {LayerType::GatherNd, WriteGather},
    {LayerType::Softmax, WriteSoftmax},
    {LayerType::Attention, WriteAttention, CheckAttention},
    {LayerType::LayerNorm, WriteLayerNorm},
    {LayerType::Rotary, WriteRotary},
    {LayerType::CacheUpdate, WriteCacheUpdate},
};

Objection CheckSizes(const Gpu& gpu, const Layer& layer) {
    const size_t limit = std::min(gpu.largestAllocation, kMostElements);
    const auto fits = [&](const Operand& operand) { return operand.info.GetNumBytes() <= limit; };
    if (std::ranges::all_of(layer.inputs, fits) && std::ranges::all_of(layer.outputs, fits)) {
        return std::nullopt;
    }
    return fmt::format("takes tensors of up to {} bytes on this device", limit);
}

Objection CheckElementwise(const Gpu& gpu, const Layer& layer) {
    const std::optional<Elementwise> operation = AsElementwise(layer);
    if (!operation) {
        return "takes no scale for each channel here";
    }
    if (operation->domain == Domain::Float64 && !gpu.Has("cl_khr_fp64")) {
        return "needs fp64 for this, which the device lacks";
    }
    if (operation->output.type == DataType::QSymmS16 && IsApproximate(operation->op, gpu.dividesExactly) &&
        !IsApproximate(operation->op, true)) {
        return "needs correctly rounded division for this, which the device lacks";
    }
    return std::nullopt;
}

} // namespace

WorkloadFactory MakeFactory(const std::shared_ptr<const Gpu>& gpu, const WeightStore& store) {
    WorkloadFactory factory;
    const auto add = [&](LayerType type) -> WorkloadFactory::Row& {
        return factory.Add(type, {}).Where([gpu](const Layer& layer) { return CheckSizes(*gpu, layer); });
    };
    for (const LayerType type : kElementwiseLayers) {
        add(type).Where([gpu](const Layer& layer) { return CheckElementwise(*gpu, layer); });
    }
    for (const Kind& kind : kAnchors) {
        WorkloadFactory::Row& row = add(kind.type);
        if (kind.check != nullptr) {
            row.Where(kind.check);
        }
        if (kind.write == WriteConvolution || kind.write == WriteDepthwise) {
            row.Where([store](const Layer& layer) { return CheckStoredFilter(store, layer); });
        } else if (kind.write == WriteIntegerDense) {
            row.Where([store](const Layer& layer) { return CheckIntegerDense(store, layer); });
        }
    }
    std::ranges::for_each(kMovementLayers, add);
    add(LayerType::ScatterNd).Where([gpu](const Layer& layer) {
        const std::optional<Layer> join = ScatterOperation(layer);
        return join ? CheckElementwise(*gpu, *join) : std::nullopt;
    });
    return factory;
}

bool IsAnchor(const Layer& layer) { return std::ranges::count(kAnchors, layer.type, &Kind::type) > 0; }

size_t LongestExpression(const Gpu& gpu) {
    // An anchor has up to 8 arguments, and a layer adds up to two inputs, a table and an output.
    return std::clamp<size_t>((gpu.mostBuffers - 8) / 4, 1, 24);
}

Job WriteJob(const Target& target, const Part& part) {
    const FusedGroup& group = part.groups[0];
    Job job{.name = part.step.workload.name,
            .label = Label(group.anchor ? *group.anchor : group.expression[0]),
            .outputs = part.step.outputs,
            .transposes = part.transposes,
            .reads = part.reads};
    if (part.kind == Part::Kind::Lines) {
        WriteLines(target, part.groups, job);
    } else if (part.kind == Part::Kind::Siblings) {
        WriteSiblings(target, part.groups, job);
    } else if (!group.anchor) {
        WriteElementwise(target, group, job);
    } else if (group.anchor->type == LayerType::ScatterNd) {
        WriteScatter(target, *group.anchor, job);
    } else if (IsAnchor(*group.anchor)) {
        std::ranges::find(kAnchors, group.anchor->type, &Kind::type)->write(target, group, job);
    } else {
        WriteMovement(target, group, job);
    }
    return job;
}

Job WriteJob(const Target& target, const FusedGroup& group) {
    Step step{.workload = {WorkloadName("Cl", group)}, .inputs = group.inputs, .outputs = group.outputs, .layers = {}};
    return WriteJob(target, Part{.kind = Part::Kind::Group, .step = std::move(step), .groups = {group}});
}

} // namespace tenon::opencl
