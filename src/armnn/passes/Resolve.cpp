#include "Order.hpp"
#include "Passes.hpp"

#include <fmt/core.h>

#include <map>

namespace tenon {
namespace {

void CheckBindings(const Graph& graph) {
    std::map<std::pair<LayerType, armnn::LayerBindingId>, const Layer*> owners;
    bool hasOutput = false;
    for (const Layer& layer : graph.layers) {
        if (layer.type != LayerType::Input && layer.type != LayerType::Output) {
            continue;
        }
        hasOutput = hasOutput || layer.type == LayerType::Output;
        const armnn::LayerBindingId id = layer.Parameters<BindingDescriptor>().id;
        const auto [owner, isNew] = owners.emplace(std::pair(layer.type, id), &layer);
        if (!isNew) {
            throw armnn::GraphValidationException(
                WithOrigin(graph.origin, fmt::format("{} and {} both have the binding id {}", Label(*owner->second),
                                                     Label(layer), id)));
        }
    }
    if (!hasOutput) {
        throw armnn::GraphValidationException(WithOrigin(graph.origin, "the network has no output"));
    }
}

void Sort(Graph& graph) {
    const Dependencies dependencies(graph.layers.size(),
                                    [&](size_t index) -> const Layer& { return graph.layers[index]; });
    const std::vector<size_t> order = dependencies.Sort();
    if (order.size() < graph.layers.size()) {
        const Layer& layer = graph.layers[dependencies.FindCycle(order)];
        throw armnn::GraphValidationException(
            WithOrigin(graph.origin, fmt::format("{} is on a cycle: it depends on its own output", Label(layer))));
    }
    std::vector<Layer> sorted;
    sorted.reserve(order.size());
    for (const size_t index : order) {
        sorted.push_back(std::move(graph.layers[index]));
    }
    graph.layers = std::move(sorted);
}

} // namespace

void Resolve(Graph& graph, const ShapeRules& rules) {
    Sort(graph);

    std::vector<Operand> tensors(graph.tensorCount, Operand{kNoTensor, {}});
    for (Layer& layer : graph.layers) {
        for (size_t slot = 0; slot < layer.inputs.size(); ++slot) {
            const TensorId id = layer.inputs[slot].id;
            if (id >= tensors.size() || tensors[id].id == kNoTensor) {
                throw armnn::GraphValidationException(
                    WithOrigin(graph.origin, fmt::format("{}: input slot {} is not connected", Label(layer), slot)));
            }
            layer.inputs[slot] = tensors[id];
        }

        const std::vector<Operand> declared = layer.outputs;
        try {
            ValidateLayer(layer, rules);
        } catch (const armnn::LayerValidationException& error) {
            throw armnn::LayerValidationException(
                WithOrigin(graph.origin, fmt::format("{}: {}", Label(layer), error.what())));
        }
        for (size_t slot = 0; slot < layer.outputs.size(); ++slot) {
            Operand& tensor = tensors[layer.outputs[slot].id];
            tensor = layer.outputs[slot];

            // Readers see the shape as declared, which may have more or fewer dimensions of size 1 than the layer
            // writes.
            const armnn::TensorShape& shape = declared[slot].info.GetShape();
            if (shape.AreAllDimensionsSpecified()) {
                tensor.info.SetShape(shape);
            }
        }
    }
    CheckBindings(graph);
}

} // namespace tenon
