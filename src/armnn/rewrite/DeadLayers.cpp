#include "rewrite/Passes.hpp"

#include <algorithm>

namespace tenon {

void RemoveDeadLayers(Graph& graph) {
    std::vector<bool> isNeeded(graph.tensorCount);
    std::vector<Layer> live;
    live.reserve(graph.layers.size());
    for (size_t index = graph.layers.size(); index-- > 0;) {
        Layer& layer = graph.layers[index];
        if (IsPort(layer) ||
            std::ranges::any_of(layer.outputs, [&](const Operand& output) { return isNeeded[output.id]; })) {
            for (const Operand& input : layer.inputs) {
                isNeeded[input.id] = !input.constant;
            }
            live.push_back(std::move(layer));
        }
    }
    std::ranges::reverse(live);
    graph.layers = std::move(live);
}

} // namespace tenon
