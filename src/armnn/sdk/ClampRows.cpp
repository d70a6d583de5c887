#include "sdk/ClampRows.hpp"

#include <tenon/backend/Elementwise.hpp>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace tenon {
namespace {

/// For each tensor that one layer alone reads, and only within the subgraph, the index of the layer that writes it.
std::unordered_map<TensorId, size_t> WritersForOneReader(const SubgraphView& subgraph) {
    std::unordered_map<TensorId, size_t> reads = subgraph.CountReads();
    std::unordered_map<TensorId, size_t> writers;
    for (size_t index = 0; index < subgraph.layers.size(); ++index) {
        const std::vector<Operand>& outputs = subgraph.layers[index].outputs;
        if (outputs.size() == 1 && reads[outputs[0].id] == 1) {
            writers.emplace(outputs[0].id, index);
        }
    }
    return writers;
}

/// Adds to what the backend's own `compile` has made.
Compilation JoinClamps(const SubgraphView& subgraph, const WorkloadFactory& ownRows, Compilation compilation) {
    std::unordered_set<size_t> inStep;
    for (const Step& step : compilation.steps) {
        inStep.insert(step.layers.begin(), step.layers.end());
    }
    const std::unordered_map<TensorId, size_t> writers = WritersForOneReader(subgraph);
    std::vector<std::pair<size_t, size_t>> pairs; // a layer and its clamp
    for (size_t index = 0; index < subgraph.layers.size(); ++index) {
        const Layer& clamp = subgraph.layers[index];
        if (inStep.contains(index) || !AsClamp(clamp)) {
            continue;
        }
        const bool runsAlone = !ownRows.Refuse(clamp);
        const auto writer = writers.find(clamp.inputs[0].id);
        const bool mayJoin =
            writer != writers.end() && !inStep.contains(writer->second) && (subgraph.fusionEnabled || !runsAlone);
        const WorkloadFactory::Row* row = mayJoin ? ownRows.RowFor(subgraph.layers[writer->second]) : nullptr;
        if (row != nullptr && row->createWithClamp) {
            pairs.emplace_back(writer->second, index);
            inStep.insert(index);
        } else if (!runsAlone) {
            compilation.handedBack.push_back({index, "takes a clamp only with the layer before it"});
        }
    }
    if (!compilation.handedBack.empty()) {
        return compilation;
    }
    for (const auto& [first, second] : pairs) {
        const Layer& layer = subgraph.layers[first];
        const Layer& clamp = subgraph.layers[second];
        compilation.steps.push_back({.workload = ownRows.RowFor(layer)->createWithClamp(layer, AsClamp(clamp).value()),
                                     .inputs = layer.inputs,
                                     .outputs = clamp.outputs,
                                     .layers = {first, second}});
    }
    return compilation;
}

} // namespace

IntegerRange Clamp::Stored(const TensorInfo& info) const {
    const ElementType type(info);
    const auto store = [&](float bound) {
        return type.IsQuantized() ? type.Quantize(bound) : Truncate(bound, RangeOf(type.type));
    };
    return {store(lowest), store(highest)};
}

std::optional<Clamp> AsClamp(const Layer& layer) {
    const std::optional<Elementwise> operation = AsElementwise(layer);
    if (!operation || !layer.Input().IsTypeSpaceMatch(layer.Output())) {
        return std::nullopt;
    }
    if (operation->op == ElementwiseOp::ReLu) {
        return Clamp{.lowest = 0};
    }
    if (operation->op == ElementwiseOp::BoundedReLu && operation->beta <= operation->alpha) {
        return Clamp{operation->beta, operation->alpha};
    }
    return std::nullopt;
}

WorkloadFactory::Row& WorkloadFactory::AddWithClamp(LayerType layerType, std::vector<DataType> dataTypes,
                                                    CreateWithClamp create) {
    Row& row = Add(layerType, std::move(dataTypes), [create](const Layer& layer) { return create(layer, Clamp()); });
    row.createWithClamp = std::move(create);
    return row;
}

const WorkloadFactory::Row* WorkloadFactory::RowFor(const Layer& layer) const {
    std::string reason;
    return Find(layer, reason);
}

void TakeClampsWithLayers(Backend& backend) {
    const auto takesClamp = [](const WorkloadFactory::Row& row) { return row.createWithClamp != nullptr; };
    if (std::ranges::none_of(backend.factory.Rows(), takesClamp)) {
        return;
    }
    const WorkloadFactory ownRows = backend.factory;
    for (const WorkloadFactory::Row& row : ownRows.Rows()) {
        if (takesClamp(row)) {
            backend.factory.Add(LayerType::Activation, row.dataTypes).Where([](const Layer& layer) {
                return AsClamp(layer) ? Objection() : "takes only a ReLu or a BoundedReLu that keeps its input's scale";
            });
        }
    }
    backend.compile = [ownRows, compile = std::move(backend.compile)](const SubgraphView& subgraph) {
        return JoinClamps(subgraph, ownRows, compile ? compile(subgraph) : Compilation());
    };
}

} // namespace tenon
