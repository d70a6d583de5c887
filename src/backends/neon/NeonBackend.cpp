#include "neon/NeonBackend.hpp"

#include "neon/NeonWorkloads.hpp"
#include "neon/elementwise/Program.hpp"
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

Workload MakeAlone(const Engine& engine, const Layer& layer) {
    const FusedGroup group = Alone(layer);
    return group.anchor ? WorkloadOf(MakeStage(engine, group), group) : MakeElementwise(engine, group);
}

Compilation Compile(const Engine& engine, const SubgraphView& subgraph) {
    if (!subgraph.fusionEnabled) {
        return {};
    }
    std::vector<std::shared_ptr<Stage>> stages; // one for each step
    const auto create = [&](const FusedGroup& group) {
        stages.push_back(group.anchor ? MakeStage(engine, group) : nullptr);
        return group.anchor ? WorkloadOf(stages.back(), group) : MakeElementwise(engine, group);
    };
    std::vector<Step> steps = Fuse(subgraph, {IsProduct, create, Program::kMostLayers}).steps;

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
    return {JoinIntoChains(std::move(steps), stages, subgraph), {}};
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
    const auto on = [&](auto make) { return [engine, make](const auto& what) { return make(engine, what); }; };

    Backend backend;
    const size_t threads = engine.scheduler->Threads();
    backend.description = fmt::format("{}, {} thread{}", engine.instructionSet, threads, threads == 1 ? "" : "s");
    WorkloadFactory& factory = backend.factory;
    for (const LayerType type : kElementwiseLayers) {
        factory.Add(type, any, on(MakeAlone)).Where(CheckElementwise);
    }
    for (const LayerType type : kProducts) {
        factory.Add(type, reals, on(MakeAlone)).Where(CheckProduct);
    }
    factory.Add(LayerType::BatchMatMul, {Float32}, on(MakeMatMul));
    factory.Add(LayerType::Pooling2d, reals, on(MakePooling)).Where(CheckPooling);
    factory.Add(LayerType::Mean, reals, on(MakeReduction)).Where(CheckReduction);
    factory.Add(LayerType::Reduce, reals, on(MakeReduction)).Where(CheckReduction);
    factory.Add(LayerType::ArgMinMax, numbers, on(MakeArgMinMax)).Where(CheckAxisIsLast);
    factory.Add(LayerType::Softmax, allButFloat64, on(MakeSoftmax)).Where(CheckAxisIsLast);
    factory.Add(LayerType::Gather, any, on(MakeGather));
    factory.Add(LayerType::GatherNd, any, on(MakeGather));
    factory.Add(LayerType::ScatterNd, any, on(MakeScatter));
    for (const LayerType type : kMovementLayers) {
        factory.Add(type, any, on(MakeMovement));
    }

    backend.compile = on(Compile);
    return backend;
}

} // namespace tenon::neon
