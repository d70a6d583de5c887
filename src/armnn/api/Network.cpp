#include "Network.hpp"

#include "LayerFace.hpp"

#include <fmt/core.h>

#include <deque>
#include <iostream>

namespace tenon {
namespace {

class Network final : public armnn::INetwork {
public:
    explicit Network(const armnn::NetworkOptions& options) {
        // Arm NN's programs give these options the option's own name as their backend, so that is not looked at.
        for (const armnn::BackendOptions& group : options) {
            for (size_t index = 0; index < group.GetOptionCount(); ++index) {
                const auto& option = group.GetOption(index);
                if (option.GetName() == "InferAndValidate" || option.GetName() == "ShapeInferenceMethod") {
                    rules.mayInfer = option.GetValue().AsBool();
                } else if (option.GetName() == "AllowExpandedDims") {
                    rules.allowExpandedDims = option.GetValue().AsBool();
                }
            }
        }
    }

    LayerFace& Adopt(Layer layer) { return faces_.emplace_back(layers.emplace_back(std::move(layer)), this); }

    std::string origin;
    std::deque<Layer> layers; // a deque, since the faces point into it
    TensorId tensorCount = 0;
    ShapeRules rules{.mayInfer = false};

private:
    std::deque<LayerFace> faces_;
};

Network& Self(armnn::INetwork& network) { return static_cast<Network&>(network); }
const Network& Self(const armnn::INetwork& network) { return static_cast<const Network&>(network); }

template <typename Descriptor>
armnn::IConnectableLayer* Add(armnn::INetwork& network, LayerType type, Descriptor descriptor, const char* name) {
    Network& self = Self(network);
    Layer layer{type, Share(std::move(descriptor)), {}, {}, name == nullptr ? "" : name, self.layers.size()};
    layer.inputs.resize(FindOperator(type)->inputCount(layer), {kNoTensor, {}});
    layer.outputs.resize(OutputCount(layer));
    for (Operand& output : layer.outputs) {
        output.id = self.tensorCount++;
    }
    return &self.Adopt(std::move(layer));
}

} // namespace

armnn::INetworkPtr MakeNetwork(Graph graph) {
    armnn::INetworkPtr network = armnn::INetwork::Create();
    Network& self = Self(*network);
    self.origin = std::move(graph.origin);
    self.tensorCount = graph.tensorCount;
    std::vector<armnn::IOutputSlot*> writers(graph.tensorCount);
    for (Layer& layer : graph.layers) {
        LayerFace& face = self.Adopt(std::move(layer));
        const Layer& adopted = self.layers.back();
        for (unsigned int slot = 0; slot < adopted.inputs.size(); ++slot) {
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
    return {self.origin, {self.layers.begin(), self.layers.end()}, self.tensorCount};
}

const ShapeRules& ShapeRulesOf(const armnn::INetwork& network) { return Self(network).rules; }

} // namespace tenon

namespace armnn {

using tenon::Add;
using tenon::BindingDescriptor;

INetworkPtr INetwork::Create(const NetworkOptions& options) { return {CreateRaw(options), Destroy}; }
INetwork* INetwork::CreateRaw(const NetworkOptions& options) { return new tenon::Network(options); }
void INetwork::Destroy(INetwork* network) { delete static_cast<tenon::Network*>(network); }

Status INetwork::PrintGraph() {
    for (const tenon::Layer& layer : tenon::Self(*this).layers) {
        std::cout << Label(layer) << '\n';
    }
    return Status::Success;
}

IConnectableLayer* INetwork::AddConstantLayer(const ConstTensor& tensor, const char* name) {
    if (tensor.GetMemoryArea() == nullptr && tensor.GetNumBytes() > 0) {
        throw InvalidArgumentException("a constant layer's memory is null");
    }
    tenon::Operand constant{0, tensor.GetInfo(), tenon::CopyConstant(tensor.GetMemoryArea(), tensor.GetNumBytes())};
    IConnectableLayer* layer = Add(*this, LayerType::Constant, NullDescriptor(), name);
    tenon::Operand& output = tenon::Self(*this).layers.back().outputs[0];
    constant.id = output.id;
    output = std::move(constant);
    return layer;
}

IConnectableLayer* INetwork::AddInputLayer(LayerBindingId id, const char* name) {
    return Add(*this, LayerType::Input, BindingDescriptor(id), name);
}

IConnectableLayer* INetwork::AddOutputLayer(LayerBindingId id, const char* name) {
    return Add(*this, LayerType::Output, BindingDescriptor(id), name);
}

IConnectableLayer* INetwork::AddActivationLayer(const ActivationDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Activation, descriptor, name);
}

IConnectableLayer* INetwork::AddElementwiseUnaryLayer(const ElementwiseUnaryDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::ElementwiseUnary, descriptor, name);
}

IConnectableLayer* INetwork::AddElementwiseBinaryLayer(const ElementwiseBinaryDescriptor& descriptor,
                                                       const char* name) {
    return Add(*this, LayerType::ElementwiseBinary, descriptor, name);
}

IConnectableLayer* INetwork::AddAdditionLayer(const char* name) {
    return Add(*this, LayerType::Addition, ElementwiseBinaryDescriptor(BinaryOperation::Add), name);
}

IConnectableLayer* INetwork::AddSubtractionLayer(const char* name) {
    return Add(*this, LayerType::Subtraction, ElementwiseBinaryDescriptor(BinaryOperation::Sub), name);
}

IConnectableLayer* INetwork::AddMultiplicationLayer(const char* name) {
    return Add(*this, LayerType::Multiplication, ElementwiseBinaryDescriptor(BinaryOperation::Mul), name);
}

IConnectableLayer* INetwork::AddDivisionLayer(const char* name) {
    return Add(*this, LayerType::Division, ElementwiseBinaryDescriptor(BinaryOperation::Div), name);
}

IConnectableLayer* INetwork::AddMaximumLayer(const char* name) {
    return Add(*this, LayerType::Maximum, ElementwiseBinaryDescriptor(BinaryOperation::Maximum), name);
}

IConnectableLayer* INetwork::AddMinimumLayer(const char* name) {
    return Add(*this, LayerType::Minimum, ElementwiseBinaryDescriptor(BinaryOperation::Minimum), name);
}

IConnectableLayer* INetwork::AddComparisonLayer(const ComparisonDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Comparison, descriptor, name);
}

IConnectableLayer* INetwork::AddLogicalBinaryLayer(const LogicalBinaryDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::LogicalBinary, descriptor, name);
}

IConnectableLayer* INetwork::AddFloorLayer(const char* name) {
    return Add(*this, LayerType::Floor, NullDescriptor(), name);
}

IConnectableLayer* INetwork::AddPreluLayer(const char* name) {
    return Add(*this, LayerType::Prelu, NullDescriptor(), name);
}

IConnectableLayer* INetwork::AddSelectLayer(const char* name) {
    return Add(*this, LayerType::Select, NullDescriptor(), name);
}

IConnectableLayer* INetwork::AddCastLayer(const char* name) {
    return Add(*this, LayerType::Cast, CastDescriptor(), name);
}

IConnectableLayer* INetwork::AddCastLayer(const CastDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Cast, descriptor, name);
}

IConnectableLayer* INetwork::AddQuantizeLayer(const char* name) {
    return Add(*this, LayerType::Quantize, NullDescriptor(), name);
}

IConnectableLayer* INetwork::AddDequantizeLayer(const char* name) {
    return Add(*this, LayerType::Dequantize, NullDescriptor(), name);
}

IConnectableLayer* INetwork::AddConvolution2dLayer(const Convolution2dDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Convolution2d, descriptor, name);
}

IConnectableLayer* INetwork::AddDepthwiseConvolution2dLayer(const DepthwiseConvolution2dDescriptor& descriptor,
                                                            const char* name) {
    return Add(*this, LayerType::DepthwiseConvolution2d, descriptor, name);
}

IConnectableLayer* INetwork::AddFullyConnectedLayer(const FullyConnectedDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::FullyConnected, descriptor, name);
}

IConnectableLayer* INetwork::AddPooling2dLayer(const Pooling2dDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Pooling2d, descriptor, name);
}

IConnectableLayer* INetwork::AddMeanLayer(const MeanDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Mean, descriptor, name);
}

IConnectableLayer* INetwork::AddSoftmaxLayer(const SoftmaxDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Softmax, descriptor, name);
}

IConnectableLayer* INetwork::AddConcatLayer(const ConcatDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Concat, descriptor, name);
}

IConnectableLayer* INetwork::AddPadLayer(const PadDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Pad, descriptor, name);
}

IConnectableLayer* INetwork::AddPermuteLayer(const PermuteDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Permute, descriptor, name);
}

IConnectableLayer* INetwork::AddReshapeLayer(const ReshapeDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Reshape, descriptor, name);
}

IConnectableLayer* INetwork::AddTransposeLayer(const TransposeDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Transpose, descriptor, name);
}

IConnectableLayer* INetwork::AddStandInLayer(const StandInDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::StandIn, descriptor, name);
}

} // namespace armnn
