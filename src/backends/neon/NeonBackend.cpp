#include "neon/NeonBackend.hpp"

#include "neon/NeonWorkloads.hpp"
#include "neon/elementwise/Program.hpp"
#include "neon/layers/NeonTransformer.hpp"
#include "neon/products/Chain.hpp"

#include <tenon/backend/Elementwise.hpp>
#include <tenon/backend/Movement.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace tenon::neon {
namespace {

constexpr LayerType kProducts[] = {LayerType::Convolution2d, LayerType::DepthwiseConvolution2d,
                                   LayerType::FullyConnected};

bool IsProduct(const Layer& layer) { return std::ranges::count(kProducts, layer.type) > 0; }

Workload MakeProduct(const Engine& engine, const WeightStore& store, const Layer& layer) {
    const FusedGroup group = Alone(layer);
    Workload workload = DescribeWorkload(engine, group);
    RunAlone(MakeStage(engine, store, group), 0, workload);
    return workload;
}

Workload MakeOneElementwise(const Engine& engine, const Layer& layer) { return MakeElementwise(engine, Alone(layer)); }

Compilation Compile(const Engine& engine, const WeightStore& store, const SubgraphView& subgraph) {
    if (!subgraph.fusionEnabled) {
        return {};
    }
    std::vector<StagedStep> staged; // one for each workload that is created
    const auto create = [&](const FusedGroup& group) {
        StagedStep& next = staged.emplace_back();
        if (!group.anchor) {
            return MakeElementwise(engine, group);
        }
        next.stage = MakeStage(engine, store, group);
        if (std::ranges::any_of(group.inputs, &Operand::HasFreeSize) || group.outputs[0].HasFreeSize()) {
            next.group = std::make_shared<const FusedGroup>(group);
        }
        return DescribeWorkload(engine, group);
    };
    const FusionRules rules{.isAnchor = IsProduct,
                            .create = create,
                            .maxExpression = Program::kMostLayers,
                            .remake = std::bind_front(MakeElementwise, engine)}; // chains set their own
    std::vector<Step> steps = Fuse(subgraph, rules).steps;

    std::vector<bool> isFused(subgraph.layers.size());
    for (const Step& step : steps) {
        for (const size_t layer : step.layers) {
            isFused[layer] = true;
        }
    }
    for (size_t index = 0; index < subgraph.layers.size(); ++index) {
        const Layer& layer = subgraph.layers[index];
        if (!isFused[index] && IsProduct(layer)) {
            steps.push_back({create(Alone(layer)), layer.inputs, layer.outputs, {index}});
        }
    }
    for (size_t index = 0; index < steps.size(); ++index) {
        staged[index].step = std::move(steps[index]);
    }
    return {JoinIntoChains(std::move(staged), subgraph), {}};
}

} // namespace

Backend MakeBackend(BackendSettings& settings) {
    const Engine engine =
        Engine::Choose(settings.GetInteger("NumberOfThreads", 0), settings.GetString("MaxInstructionSet", ""));

    // Arm NN's options that allow more than CpuAcc makes use of.
    for (const char* permission : {"SveEnabled", "SmeEnabled"}) {
        settings.GetBool(permission, false);
    }

    using enum DataType;
    const std::vector<DataType> reals = {Float32, QAsymmS8, QAsymmU8, QSymmS8, QSymmS16};
    const std::vector<DataType> numbers = {Float32, QAsymmS8, QAsymmU8, QSymmS8,  QSymmS16,
                                           UInt8,   Int8,     Int16,    Signed32, Signed64};
    const std::vector<DataType> any(std::begin(kDataTypes), std::end(kDataTypes));
    const std::vector<DataType> allButFloat64;
    const auto on = [&](auto make) { return std::bind_front(make, engine); };
    const auto alike = [&](auto make) {
        return [engine, make](const Layer& layer) {
            Workload workload = make(engine, layer);
            workload.servesEqualLayers = true;
            return workload;
        };
    };

    Backend backend;
    const size_t threads = engine.scheduler->Threads();
    backend.description = fmt::format("{}, {} thread{}", engine.instructionSet, threads, threads == 1 ? "" : "s");
    WorkloadFactory& factory = backend.factory;
    for (const LayerType type : kElementwiseLayers) {
        factory.Add(type, any, on(MakeOneElementwise)).Where(CheckElementwise);
    }
    for (const LayerType type : kProducts) {
        factory.Add(type, reals, std::bind_front(MakeProduct, engine, settings.weights))
            .Where(std::bind_front(CheckProduct, settings.weights));
    }
    factory.Add(LayerType::BatchMatMul, {Float32}, alike(MakeMatMul));
    factory.Add(LayerType::Pooling2d, reals, alike(MakePooling)).Where(CheckPooling);
    factory.Add(LayerType::Mean, reals, alike(MakeReduction)).Where(CheckReduction);
    factory.Add(LayerType::Reduce, reals, alike(MakeReduction)).Where(CheckReduction);
    factory.Add(LayerType::ArgMinMax, numbers, alike(MakeArgMinMax)).Where(CheckAxisIsLast);
    factory.Add(LayerType::Softmax, allButFloat64, alike(MakeSoftmax)).Where(CheckAxisIsLast);
    factory.Add(LayerType::LayerNorm, {Float32}, alike(MakeLayerNorm));
    factory.Add(LayerType::Rotary, {Float32}, alike(MakeRotary));
    factory.Add(LayerType::Attention, {Float32}, alike(MakeAttention));
    factory.Add(LayerType::CacheUpdate, any, alike(MakeCacheUpdate));
    factory.Add(LayerType::Gather, any, on(MakeGather));
    factory.Add(LayerType::GatherNd, any, on(MakeGather));
    factory.Add(LayerType::ScatterNd, any, on(MakeScatter));
    for (const LayerType type : kMovementLayers) {
        factory.Add(type, any, alike(MakeMovement));
    }

    backend.compile = std::bind_front(Compile, engine, settings.weights);
    backend.plansIncrementally = true;
    return backend;
}

} // namespace tenon::neon
