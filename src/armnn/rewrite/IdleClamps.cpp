#include "rewrite/Passes.hpp"

#include <tenon/backend/Clamp.hpp>

#include <unordered_map>

namespace tenon {
namespace {

bool IsIdleClamp(const Layer& layer) {
    if (layer.type != LayerType::Activation || !layer.Input().IsQuantized() || layer.inputs[0].constant) {
        return false;
    }
    const std::optional<Clamp> clamp = AsClamp(layer);
    if (!clamp) {
        return false;
    }
    const IntegerRange bounds = clamp->Stored(layer.Output());
    const IntegerRange range = RangeOf(layer.Output().GetDataType());
    return bounds.lowest == range.lowest && bounds.highest == range.highest;
}

} // namespace

void RemoveIdleClamps(Graph& graph) {
    std::unordered_map<TensorId, TensorId> sources; // of the idle clamps' outputs
    for (Layer& layer : graph.layers) {
        for (Operand& input : layer.inputs) {
            if (const auto source = sources.find(input.id); source != sources.end()) {
                input.id = source->second;
            }
        }
        if (IsIdleClamp(layer)) {
            sources.emplace(layer.outputs[0].id, layer.inputs[0].id);
        }
    }
    std::erase_if(graph.layers, IsIdleClamp);
}

} // namespace tenon
