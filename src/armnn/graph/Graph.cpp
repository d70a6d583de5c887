#include "graph/Graph.hpp"

#include "system/LimitChecks.hpp"

#include <tenon/Array.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace tenon {

std::vector<size_t> Graph::CountReads() const {
    std::vector<size_t> reads(tensorCount);
    for (const Layer& layer : layers) {
        for (const Operand& input : layer.inputs) {
            ++reads[input.id];
        }
    }
    return reads;
}

Graph WithExample(Graph graph, std::optional<SizeChoice> example) {
    const std::shared_ptr<const SizeTable> old = graph.sizes; // which the layers point into until they are done
    graph.sizes = std::make_shared<SizeTable>(*old, std::move(example));
    for (Layer& layer : graph.layers) {
        ReplaceSizes(layer, [&](Size size) { return graph.sizes->Adopted(size); });
    }
    return graph;
}

bool Port::Allows(const Dims& dims) const {
    Dims own = DimsOf(info);
    if (own.size() != dims.size()) {
        return false;
    }
    for (const size_t axis : freeAxes) {
        own[axis] = dims[axis];
    }
    if (takesAnyBatch) {
        own[0] = dims[0];
    }
    return own == dims;
}

std::string ToString(const Port& port) {
    std::vector<std::string> sizes;
    for (const size_t size : DimsOf(port.info)) {
        sizes.push_back(std::to_string(size));
    }
    for (const size_t axis : port.freeAxes) {
        sizes[axis] = port.sizeNames.empty() || port.sizeNames[axis].empty() ? "?" : Printable(port.sizeNames[axis]);
    }
    return fmt::format("{}[{}]", NameOf(port.info.GetDataType()), fmt::join(sizes, ","));
}

bool HasLayer(const Graph& graph, LayerType type) {
    return std::ranges::find(graph.layers, type, &Layer::type) != graph.layers.end();
}

Port PortOf(const Layer& layer) {
    Operand tensor = TensorOfPort(layer);
    const auto& binding = layer.Parameters<BindingDescriptor>();
    Port port{.name = layer.name, .bindingId = binding.id, .tensor = tensor.id, .info = {}, .alias = binding.alias};
    port.isSizedByRun = binding.isSizedByRun;
    if (tensor.HasFreeSize() || port.isSizedByRun) {
        Sizes sizes = SizesOf(tensor);
        port.sizeNames.resize(sizes.size());
        for (size_t axis = 0; axis < sizes.size(); ++axis) {
            if (sizes[axis].IsFree()) {
                port.freeAxes.push_back(axis);
                port.sizeNames[axis] = ToString(std::exchange(sizes[axis], 1));
            } else if (port.isSizedByRun && sizes[axis] == 0) {
                port.freeAxes.push_back(axis);
            }
        }
        SetSizes(tensor, sizes);
    }
    port.info = tensor.info;
    port.info.SetConstant(false);
    return port;
}

std::vector<const Layer*> PortLayers(const Graph& graph, LayerType type) {
    std::vector<const Layer*> layers;
    for (const Layer& layer : graph.layers) {
        if (layer.type == type) {
            layers.push_back(&layer);
        }
    }
    std::ranges::sort(layers, {}, [](const Layer* layer) {
        const auto& binding = layer->Parameters<BindingDescriptor>();
        return std::tuple(binding.isProbe, binding.isState, layer->index, layer);
    });
    return layers;
}

std::vector<Port> PublicPorts(const Graph& graph, LayerType type) {
    std::vector<Port> ports;
    for (const Layer* layer : PortLayers(graph, type)) {
        if (layer->Parameters<BindingDescriptor>().IsPublic()) {
            ports.push_back(PortOf(*layer));
        }
    }
    return ports;
}

std::string WithOrigin(const std::string& origin, const std::string& message) {
    return origin.empty() ? message : origin + ": " + message;
}

void CheckLayerLimit(const Graph& graph) {
    try {
        CheckLayerLimit(graph.layers.size());
    } catch (const armnn::InvalidArgumentException& error) {
        throw armnn::GraphValidationException(WithOrigin(graph.origin, error.what()));
    }
}

bool IsSet(const TensorInfo& info) {
    return info.GetNumDimensions() > 0 || info.GetShape().GetDimensionality() == armnn::Dimensionality::NotSpecified;
}

void RenameTensors(std::vector<Layer>& layers, const std::unordered_map<TensorId, TensorId>& newIds) {
    for (Layer& layer : layers) {
        for (std::vector<Operand>* operands : {&layer.inputs, &layer.outputs}) {
            for (Operand& operand : *operands) {
                if (const auto renamed = newIds.find(operand.id); renamed != newIds.end()) {
                    operand.id = renamed->second;
                }
            }
        }
    }
}

void AddConstantLayers(Graph& graph) {
    std::vector<bool> isWritten(graph.tensorCount);
    for (Layer& layer : std::exchange(graph.layers, {})) {
        for (Operand& input : layer.inputs) {
            if (!input.constant) {
                continue;
            }
            input.info.SetConstant();
            if (!isWritten[input.id]) {
                isWritten[input.id] = true;
                graph.layers.push_back(
                    {LayerType::Constant, Share(armnn::NullDescriptor()), {}, {input}, layer.name, layer.index});
            }
        }
        for (const Operand& output : layer.outputs) {
            isWritten[output.id] = true;
        }
        graph.layers.push_back(std::move(layer));
    }
}

} // namespace tenon
