#include "neon/NeonWorkloads.hpp"
#include "neon/elementwise/Program.hpp"

#include <tenon/backend/Elementwise.hpp>
#include <tenon/backend/Recurrent.hpp>

// A step is the matrix kernel on packed weights, and then one program for all the gates.
namespace tenon::neon {

Objection CheckRecurrent(const WeightStore& store, const Layer& layer) {
    for (const Layer& part : StepOf(layer).layers) {
        if (Objection objection = part.type == LayerType::FullyConnected ? CheckProduct(store, part) : std::nullopt) {
            return objection;
        }
    }
    return std::nullopt;
}

Workload MakeRecurrent(const Engine& engine, const WeightStore& store, const Layer& layer) {
    const SubgraphView step = StepOf(layer);
    const FusionRules rules{
        .isAnchor = nullptr, .create = std::bind_front(MakeElementwise, engine), .maxExpression = Program::kMostLayers};
    return RepeatStep("Neon", layer, step, Fuse(step, rules).steps, [&](const Layer& part) {
        if (part.type == LayerType::FullyConnected) {
            return MakeProduct(engine, store, Precision::Exact, part);
        }
        if (part.type == LayerType::Reduce) {
            return MakeReduction(engine, part);
        }
        return AsElementwise(part) ? MakeElementwise(engine, Alone(part)) : MakeMovement(engine, part);
    });
}

} // namespace tenon::neon
