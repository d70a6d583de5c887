#include "api/Network.hpp"

#include "api/LayerFace.hpp"
#include "graph/Order.hpp"
#include "system/LimitChecks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <iostream>
#include <span>
#include <utility>

namespace tenon {
namespace {

class Network final : public armnn::INetwork {
public:
    explicit Network(const armnn::NetworkOptions& options) {
        for (const armnn::BackendOptions& group : options) {
            ReadShapeRules(group, rules);
        }
    }

    LayerFace& Adopt(Layer layer) { return faces.emplace_back(layers.emplace_back(std::move(layer)), this); }

    std::string origin;
    std::deque<Layer> layers; // a deque, since the faces point into it
    TensorId tensorCount = 0;
    ShapeRules rules{.mayInfer = false};

    std::deque<LayerFace> faces;
};

Network& Self(armnn::INetwork& network) { return static_cast<Network&>(network); }
const Network& Self(const armnn::INetwork& network) { return static_cast<const Network&>(network); }

Operand CopyOf(const armnn::ConstTensor& tensor) {
    if (tensor.GetMemoryArea() == nullptr && tensor.GetNumBytes() > 0) {
        throw armnn::InvalidArgumentException("a constant tensor's memory is null");
    }
    CheckTensorLimits(DimsOf(tensor.GetInfo()), tensor.GetDataType(), "a constant");
    return {kNoTensor, tensor.GetInfo(), CopyConstant(tensor.GetMemoryArea(), tensor.GetNumBytes())};
}

/// Gives layers the constants that their Add functions would take, and drops the Constant layers that are then unread.
void AttachConstants(Graph& graph) {
    std::vector<size_t> reads = graph.CountReads();
    for (Layer& layer : graph.layers) {
        const auto last = std::span(layer.inputs).subspan(ConnectedInputCount(layer));
        if (!std::ranges::all_of(last, [](const Operand& input) { return input.constant != nullptr; })) {
            continue;
        }
        for (Operand& input : last) {
            --reads[std::exchange(input.id, kNoTensor)];
        }
    }
    std::erase_if(graph.layers, [&](const Layer& layer) {
        return layer.type == LayerType::Constant && reads[layer.outputs[0].id] == 0;
    });
}

/// Puts layers before an input whose slot has an info of its own: a Cast for its scale, and a Reshape for its shape.
void ApplyOverride(Graph& graph, size_t reader, const armnn::IInputSlot& slot) {
    const TensorInfo& wanted = slot.GetTensorInfo();
    const TensorInfo& given = slot.GetConnection()->GetTensorInfo();
    const auto insert = [&](LayerType type, std::shared_ptr<const armnn::BaseDescriptor> descriptor,
                            const armnn::TensorShape& shape) {
        Operand output = graph.NewTensor(wanted);
        output.info.SetShape(shape);
        Layer& layer = graph.layers[reader];
        const Operand source = std::exchange(layer.inputs[slot.GetSlotIndex()], {output.id, {}});
        graph.layers.push_back(
            {type, std::move(descriptor), {source}, {output}, layer.name, layer.index, layer.preferredBackend});
    };
    if (IsSet(given) && given.GetDataType() != wanted.GetDataType()) {
        throw armnn::LayerValidationException(fmt::format("{}: input slot {} is set to {}, but is connected to {}",
                                                          Label(graph.layers[reader]), slot.GetSlotIndex(),
                                                          NameOf(wanted.GetDataType()), NameOf(given.GetDataType())));
    }
    if (IsSet(given) && !given.IsTypeSpaceMatch(wanted)) {
        insert(LayerType::Cast, Share(armnn::CastDescriptor()), given.GetShape());
    }
    if (given.GetShape() != wanted.GetShape()) {
        insert(LayerType::Reshape, Share(armnn::ReshapeDescriptor(wanted.GetShape())), wanted.GetShape());
    }
}

} // namespace

void ReadShapeRules(const armnn::BackendOptions& group, ShapeRules& rules) {
    for (size_t index = 0; index < group.GetOptionCount(); ++index) {
        const auto& option = group.GetOption(index);
        if (option.GetName() == "InferAndValidate" || option.GetName() == "ShapeInferenceMethod") {
            rules.mayInfer |= option.GetValue().AsBool();
        } else if (option.GetName() == "AllowExpandedDims") {
            rules.allowExpandedDims |= option.GetValue().AsBool();
        }
    }
}

armnn::IConnectableLayer* AddLayer(armnn::INetwork& network, LayerType type,
                                   std::shared_ptr<const armnn::BaseDescriptor> descriptor, const char* name,
                                   const std::vector<const armnn::ConstTensor*>& attached) {
    Network& self = Self(network);
    Layer layer{type, std::move(descriptor), {}, {}, name == nullptr ? "" : name, self.layers.size()};
    CheckLayerLimit(std::max(InputCount(layer), OutputCount(layer)), "slots of one layer");
    layer.inputs.resize(InputCount(layer) - attached.size(), {kNoTensor, {}});
    for (const armnn::ConstTensor* tensor : attached) {
        layer.inputs.push_back(CopyOf(*tensor));
    }
    layer.outputs.resize(OutputCount(layer));
    for (Operand& output : layer.outputs) {
        output.id = self.tensorCount++;
    }
    return &self.Adopt(std::move(layer));
}

std::optional<armnn::LayerGuid> GuidOf(const armnn::INetwork& network, size_t layer) {
    const std::deque<LayerFace>& faces = Self(network).faces;
    return layer < faces.size() ? std::optional(faces[layer].GetGuid()) : std::nullopt;
}

armnn::INetworkPtr MakeNetwork(Graph graph) {
    AddConstantLayers(graph);
    AttachConstants(graph);
    armnn::INetworkPtr network = armnn::INetwork::Create();
    Network& self = Self(*network);
    self.origin = std::move(graph.origin);
    self.tensorCount = graph.tensorCount;
    std::vector<armnn::IOutputSlot*> writers(graph.tensorCount);
    for (Layer& layer : graph.layers) {
        LayerFace& face = self.Adopt(std::move(layer));
        const Layer& adopted = self.layers.back();
        for (unsigned int slot = 0; slot < face.GetNumInputSlots(); ++slot) {
            writers[adopted.inputs[slot].id]->Connect(face.GetInputSlot(slot));
        }
        for (unsigned int slot = 0; slot < adopted.outputs.size(); ++slot) {
            writers[adopted.outputs[slot].id] = &face.GetOutputSlot(slot);
        }
    }
    return network;
}

Graph GraphOf(const armnn::INetwork& network) {
    const Network& self = Self(network);
    Graph graph{self.origin, {self.layers.begin(), self.layers.end()}, self.tensorCount};
    std::vector<Layer> constants;
    for (Layer& layer : graph.layers) {
        for (Operand& input : layer.inputs) {
            if (!IsAttached(input)) {
                continue;
            }
            input.id = graph.tensorCount++;
            constants.push_back(
                {LayerType::Constant, Share(armnn::NullDescriptor()), {}, {input}, layer.name, layer.index});
            input.constant = nullptr;
        }
    }
    std::ranges::move(constants, std::back_inserter(graph.layers));
    for (size_t index = 0; index < self.faces.size(); ++index) {
        for (unsigned int slot = 0; slot < self.faces[index].GetNumInputSlots(); ++slot) {
            const armnn::IInputSlot& input = self.faces[index].GetInputSlot(slot);
            if (input.IsTensorInfoOverridden() && input.GetConnection() != nullptr) {
                ApplyOverride(graph, index, input);
            }
        }
    }
    return graph;
}

const ShapeRules& ShapeRulesOf(const armnn::INetwork& network) { return Self(network).rules; }

} // namespace tenon

namespace armnn {

INetworkPtr INetwork::Create(const NetworkOptions& options) { return {CreateRaw(options), Destroy}; }
INetwork* INetwork::CreateRaw(const NetworkOptions& options) { return new tenon::Network(options); }
void INetwork::Destroy(INetwork* network) { delete static_cast<tenon::Network*>(network); }

Status INetwork::PrintGraph() {
    for (const tenon::Layer& layer : tenon::Self(*this).layers) {
        std::cout << Label(layer) << '\n';
    }
    return Status::Success;
}

void INetwork::ExecuteStrategy(IStrategy& strategy) const {
    const tenon::Network& self = tenon::Self(*this);
    const tenon::Dependencies dependencies(self.layers.size(),
                                           [&](size_t index) -> const tenon::Layer& { return self.layers[index]; });
    const std::vector<size_t> order = dependencies.Sort();
    if (order.size() < self.layers.size()) {
        throw GraphValidationException(Label(self.layers[dependencies.FindCycle(order)]) + " is on a cycle");
    }
    for (const size_t index : order) {
        self.faces[index].ExecuteStrategy(strategy);
    }
    strategy.FinishStrategy();
}

IConnectableLayer* INetwork::AddConstantLayer(const ConstTensor& tensor, const char* name) {
    tenon::Network& self = tenon::Self(*this);
    tenon::Operand constant = tenon::CopyOf(tensor);
    constant.id = self.tensorCount++;
    return &self.Adopt({LayerType::Constant,
                        tenon::Share(NullDescriptor()),
                        {},
                        {constant},
                        name == nullptr ? "" : name,
                        self.layers.size()});
}

} // namespace armnn
