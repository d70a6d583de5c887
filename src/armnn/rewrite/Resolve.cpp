#include "graph/Order.hpp"
#include "graph/Program.hpp"
#include "rewrite/Passes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

namespace tenon {
namespace {

void CheckBindings(const Graph& graph) {
    std::map<std::pair<LayerType, armnn::LayerBindingId>, const Layer*> owners;
    bool hasOutput = false;
    for (const Layer& layer : graph.layers) {
        if (!IsPort(layer) || !layer.Parameters<BindingDescriptor>().IsPublic()) {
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

/// Such a port gets no memory before the run, and only a program's interpreter makes up for that.
void CheckSizedByRun(const Graph& graph) {
    const bool isProgram = ProgramOf(graph) != nullptr;
    for (const Layer& layer : graph.layers) {
        if (!IsPort(layer) || !layer.Parameters<BindingDescriptor>().isSizedByRun) {
            continue;
        }
        if (!isProgram || layer.type != LayerType::Output || !layer.Parameters<BindingDescriptor>().IsPublic()) {
            throw armnn::GraphValidationException(
                WithOrigin(graph.origin, Label(layer) + " can't have a shape that only a run knows"));
        }
    }
}

void CheckState(const Graph& graph) {
    std::vector<TensorInfo> infos[2];
    for (const LayerType type : {LayerType::Input, LayerType::Output}) {
        for (const Layer* layer : PortLayers(graph, type)) {
            if (layer->Parameters<BindingDescriptor>().isState) {
                infos[type == LayerType::Input ? 0 : 1].push_back(PortOf(*layer).info);
            }
        }
    }
    if (infos[0] != infos[1]) {
        throw armnn::GraphValidationException(WithOrigin(
            graph.origin, "the state that a run leaves is not of the types and shapes that the next one takes"));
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

void CheckPorts(const Graph& graph) {
    CheckBindings(graph);
    CheckSizedByRun(graph);
    CheckState(graph);
}

void Resolve(Graph& graph, const ShapeRules& rules) {
    CheckLayerLimit(graph);
    Sort(graph);

    std::vector<Operand> tensors(graph.tensorCount, Operand{kNoTensor, {}});
    for (Layer& layer : graph.layers) {
        for (size_t slot = 0; slot < layer.inputs.size(); ++slot) {
            const TensorId id = layer.inputs[slot].id;
            const bool isWritten = id < tensors.size() && tensors[id].id != kNoTensor;
            if (!isWritten && layer.inputs[slot].constant) {
                continue;
            }
            if (!isWritten) {
                throw armnn::LayerValidationException(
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
        graph.sizes->NameLayer([&] { return Label(layer); });
        for (size_t slot = 0; slot < layer.outputs.size(); ++slot) {
            Operand& tensor = tensors[layer.outputs[slot].id];
            tensor = layer.outputs[slot];

            // Readers see the shape as declared, which may have more or fewer dimensions of size 1 than the layer
            // writes.
            const armnn::TensorShape& shape = declared[slot].info.GetShape();
            if (shape.AreAllDimensionsSpecified() && !tensor.formulas) {
                tensor.info.SetShape(shape);
            }
        }
    }
    CheckPorts(graph);
}

void ResolveForGood(Graph& graph, const ShapeRules& rules) {
    Resolve(graph, rules);
    std::vector<armnn::TensorShape> asRead(graph.tensorCount);
    for (const Layer& layer : graph.layers) {
        for (const Operand& input : layer.inputs) {
            asRead[input.id] = input.info.GetShape();
        }
    }
    for (Layer& layer : std::exchange(graph.layers, {})) {
        std::vector<Layer> reshapes;
        for (Operand& output : layer.outputs) {
            const armnn::TensorShape& shape = asRead[output.id];
            if (output.formulas || shape.GetNumDimensions() == 0 || shape == output.info.GetShape()) {
                continue;
            }
            Operand declared = output;
            declared.info.SetShape(shape);
            output.id = graph.tensorCount++;
            reshapes.push_back({LayerType::Reshape,
                                Share(armnn::ReshapeDescriptor(shape)),
                                {output},
                                {declared},
                                layer.name,
                                layer.index,
                                layer.preferredBackend});
        }
        graph.layers.push_back(std::move(layer));
        std::ranges::move(reshapes, std::back_inserter(graph.layers));
    }
}

} // namespace tenon
