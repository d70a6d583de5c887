#include "neon/NeonBackend.hpp"

#include "neon/NeonWorkloads.hpp"
#include "neon/elementwise/Program.hpp"
#include "neon/layers/NeonTransformer.hpp"
#include "neon/layers/Patterns.hpp"
#include "neon/products/AbsorbMoves.hpp"
#include "neon/products/Chain.hpp"
#include "neon/products/MatrixProducts.hpp"
#include "neon/products/NarrowProduct.hpp"

#include <tenon/backend/Elementwise.hpp>
#include <tenon/backend/Movement.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace tenon::neon {
namespace {

constexpr LayerType kProducts[] = {LayerType::Convolution2d, LayerType::DepthwiseConvolution2d,
                                   LayerType::FullyConnected};

constexpr LayerType kNarrowProducts[] = {LayerType::IntegerDense, LayerType::BlockDense};

bool IsProduct(const Layer& layer) {
    return std::ranges::count(kProducts, layer.type) + std::ranges::count(kNarrowProducts, layer.type) > 0;
}

/// A product's stage with the description of its workload or, if it has no stage, its whole workload.
StagedStep PlanProduct(const Engine& engine, const WeightStore& store, Precision allowed, const FusedGroup& group) {
    const std::shared_ptr<const bool> isNarrow = IsNarrowProduct(store, group.anchor.value());
    const std::shared_ptr<Stage> onMatrices = MakeMatrixStage(engine, store, allowed, group, *isNarrow);
    if (*isNarrow && !onMatrices) {
        return {MakeNarrowProduct(engine, store, allowed, group)};
    }
    // Not one nested initializer: if its last part throws, GCC 12 destroys the first twice.
    StagedStep planned;
    planned.step.workload = DescribeWorkload(engine, group);
    planned.stage = onMatrices ? onMatrices : MakeStage(engine, store, allowed, group);
    if (onMatrices) {
        planned.step.workload.floor = RooflineOnMatrices(*onMatrices);
    }
    planned.stage->isNarrow = isNarrow;
    if (std::ranges::any_of(group.inputs, &Operand::HasFreeSize) || group.outputs[0].HasFreeSize()) {
        planned.group = std::make_shared<const FusedGroup>(group);
    }
    return planned;
}

Workload MakeOneElementwise(const Engine& engine, const Layer& layer) { return MakeElementwise(engine, Alone(layer)); }

/// The steps of products, and of elementwise layers that are fused.
std::vector<Step> FuseAndChain(const Engine& engine, const WeightStore& store, Precision allowed,
                               const SubgraphView& subgraph) {
    std::vector<StagedStep> staged; // one for each workload that is created
    const auto create = [&](const FusedGroup& group) {
        staged.push_back(group.anchor ? PlanProduct(engine, store, allowed, group) : StagedStep());
        return group.anchor ? staged.back().step.workload : MakeElementwise(engine, group);
    };
    const FusionRules rules{.isAnchor = IsProduct,
                            .create = create,
                            .maxExpression = Program::kMostLayers,
                            .remake = std::bind_front(MakeElementwise, engine)}; // products have their own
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
        if (staged[index].step.remake) {
            steps[index].remake = std::move(staged[index].step.remake);
        }
        staged[index].step = std::move(steps[index]);
    }
    AbsorbMoves(staged, subgraph);
    KeepInPlanes(staged, subgraph, allowed);
    return JoinIntoChains(std::move(staged), subgraph);
}

Compilation Compile(const Engine& engine, const WeightStore& store, Precision allowed, const SubgraphView& subgraph) {
    if (!subgraph.fusionEnabled) {
        return {};
    }
    PatternSteps patterns = FindPatterns(engine, subgraph);
    std::vector<Step> steps = FuseAndChain(engine, store, allowed, patterns.steps.empty() ? subgraph : patterns.rest);
    std::ranges::move(patterns.steps, std::back_inserter(steps));
    return {std::move(steps), {}};
}

} // namespace

Workload MakeProduct(const Engine& engine, const WeightStore& store, Precision allowed, const Layer& layer) {
    StagedStep planned = PlanProduct(engine, store, allowed, Alone(layer));
    if (planned.stage) {
        RunAlone(planned.stage, 0, planned.step.workload);
    }
    return std::move(planned.step.workload);
}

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
    std::vector<DataType> computed = any; // no kernel compares, divides or converts UInt64
    std::erase(computed, UInt64);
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
        factory.Add(type, computed, on(MakeOneElementwise)).Where(CheckElementwise);
    }
    const auto makeProduct = std::bind_front(MakeProduct, engine, settings.weights, settings.precision);
    for (const LayerType type : kProducts) {
        WorkloadFactory::Row& row = factory.Add(type, reals, makeProduct);
        row.Where(std::bind_front(CheckProduct, settings.weights));
        row.takesAnyForm = type == LayerType::FullyConnected;
    }
    factory.Add(LayerType::IntegerDense, {Float32, UInt8, Int8, Signed32}, makeProduct).Where(CheckNarrowProduct);
    factory.Add(LayerType::BlockDense, {Float32}, makeProduct).Where(CheckNarrowProduct);
    factory.Add(LayerType::DynamicQuantize, {Float32, UInt8}, on(MakeDynamicQuantize));
    factory.Add(LayerType::BatchMatMul, {Float32}, alike(std::bind_front(MakeMatMulAtPrecision, settings.precision)));
    factory.Add(LayerType::Pooling2d, reals, alike(MakePooling)).Where(CheckPooling);
    factory.Add(LayerType::Mean, reals, alike(MakeReduction)).Where(CheckReduction);
    factory.Add(LayerType::Reduce, reals, alike(MakeReduction)).Where(CheckReduction).InAnyForm();
    factory.Add(LayerType::ArgMinMax, numbers, alike(MakeArgMinMax)).Where(CheckArgMinMax);
    factory.Add(LayerType::Softmax, allButFloat64, alike(MakeSoftmax)).Where(CheckAxisIsLast);
    factory.Add(LayerType::LogSoftmax, {Float32}, alike(MakeSoftmax)).Where(CheckAxisIsLast);
    factory.Add(LayerType::CumulativeSum, {Float32, Signed32, Signed64}, alike(MakeCumulativeSum));
    factory.Add(LayerType::LayerNorm, {Float32}, alike(MakeLayerNorm));
    factory.Add(LayerType::Rotary, {Float32}, alike(MakeRotary));
    factory.Add(LayerType::Attention, {Float32}, alike(std::bind_front(MakeAttention, settings.precision)));
    std::vector<DataType> cached = any; // the layer makes each true Boolean 1, which a copy doesn't
    std::erase(cached, Boolean);
    factory.Add(LayerType::CacheUpdate, cached, alike(MakeCacheUpdate));
    factory.Add(LayerType::Recurrent, {Float32}, std::bind_front(MakeRecurrent, engine, settings.weights))
        .Where(std::bind_front(CheckRecurrent, settings.weights));
    factory.Add(LayerType::Dft, {Float32}, alike(MakeDft)).Where(CheckDft);
    const std::vector<DataType> scanned = {Float32, Float64, UInt8, Int8, Int16, Signed32, Signed64, Boolean};
    factory.Add(LayerType::TopK, scanned, alike(MakeTopK));
    factory.Add(LayerType::NonZero, scanned, alike(MakeNonZero));
    factory.Add(LayerType::Random, {Signed64, Float32}, alike(MakeRandom));
    factory.Add(LayerType::NonMaxSuppression, {Float32, Signed32}, alike(MakeSuppression)).Where(CheckSuppression);
    factory.Add(LayerType::DetectionPostProcess, {}, alike(MakeDetection)).Where(CheckDetection);
    factory.Add(LayerType::GridSample, {Float32}, alike(MakeGridSample));
    factory.Add(LayerType::BitCast, any, MakeBitCast);
    factory.Add(LayerType::Gather, any, on(MakeGather));
    factory.Add(LayerType::GatherNd, any, on(MakeGather));
    factory.Add(LayerType::ScatterNd, computed, on(MakeScatter));
    for (const LayerType type : kMovementLayers) {
        factory.Add(type, any, alike(MakeMovement));
    }

    backend.compile = std::bind_front(Compile, engine, settings.weights, settings.precision);
    backend.plansIncrementally = true;
    return backend;
}

} // namespace tenon::neon
