#include "api/LayerFace.hpp"

#include "ops/Operators.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <span>

namespace tenon {
namespace {

/// Whether an input is a shape, axes or indices.
bool TakesIntegers(const Layer& layer, size_t slot) {
    const bool isScatter = layer.type == LayerType::ScatterNd;
    if (slot == 0) {
        return layer.type == LayerType::Fill ||
               (isScatter && !layer.Parameters<armnn::ScatterNdDescriptor>().m_InputEnabled);
    }
    return slot == 1 && (isScatter || layer.type == LayerType::Gather || layer.type == LayerType::GatherNd ||
                         layer.type == LayerType::ReverseV2);
}

/// Infos with these shapes and with types that the layer accepts. Shapes don't depend on types, but validation checks
/// both.
void GivePlausibleTypes(Layer& layer, const std::vector<armnn::TensorShape>& inputShapes) {
    const bool isLogic =
        layer.type == LayerType::LogicalBinary ||
        (layer.type == LayerType::ElementwiseUnary &&
         layer.Parameters<armnn::ElementwiseUnaryDescriptor>().m_Operation == armnn::UnaryOperation::LogicalNot);
    for (size_t slot = 0; slot < inputShapes.size(); ++slot) {
        const bool isBoolean = isLogic || (layer.type == LayerType::Select && slot == 0);
        const DataType number = TakesIntegers(layer, slot) ? DataType::Signed32 : DataType::Float32;
        layer.inputs[slot].info = TensorInfo(inputShapes[slot], isBoolean ? DataType::Boolean : number);
    }
    for (Operand& attached : std::span(layer.inputs).subspan(inputShapes.size())) {
        attached = {0, {attached.info.GetShape(), DataType::Float32}};
    }
    if (layer.type == LayerType::Dequantize) {
        layer.inputs[0].info.SetDataType(DataType::Float16);
    }
    if (!layer.inputs.empty() && layer.type != LayerType::StandIn && !TakesIntegers(layer, 0)) {
        const bool needsType = layer.type == LayerType::Quantize || layer.type == LayerType::Cast;
        for (Operand& output : layer.outputs) {
            output.info = needsType ? TensorInfo(inputShapes[0], DataType::QAsymmS8) : TensorInfo();
        }
    }
}

} // namespace

armnn::LayerGuid NewGuid() {
    static std::atomic<armnn::LayerGuid> last = 0;
    return ++last;
}

const armnn::IOutputSlot* InputFace::GetConnection() const { return source_; }
armnn::IOutputSlot* InputFace::GetConnection() { return source_; }
const armnn::IConnectableLayer& InputFace::GetOwningIConnectableLayer() const { return owner_; }
armnn::IConnectableLayer& InputFace::GetOwningIConnectableLayer() { return owner_; }

const TensorInfo& InputFace::GetTensorInfo() const {
    if (!override_ && source_ == nullptr) {
        throw armnn::LayerValidationException(
            fmt::format("{}: input slot {} is not connected", Label(owner_.layer_), slot_));
    }
    return override_ ? *override_ : source_->GetTensorInfo();
}

bool InputFace::IsTensorInfoSet() const { return override_ || (source_ != nullptr && source_->IsTensorInfoSet()); }

int OutputFace::Connect(armnn::IInputSlot& destination) {
    auto& input = dynamic_cast<InputFace&>(destination);
    if (input.source_ != nullptr || input.owner_.network_ != owner_.network_) {
        throw armnn::InvalidArgumentException(
            fmt::format("{}: input slot {} {}", Label(input.owner_.layer_), input.slot_,
                        input.source_ != nullptr ? "is connected already" : "belongs to another network"));
    }
    readers_.push_back(&input);
    input.source_ = this;
    input.owner_.layer_.inputs[input.slot_] = {Tensor().id, {}};
    return static_cast<int>(readers_.size() - 1);
}

void OutputFace::Disconnect(armnn::IInputSlot& destination) {
    auto& input = dynamic_cast<InputFace&>(destination);
    if (std::erase(readers_, &input) > 0) {
        input.source_ = nullptr;
        input.owner_.layer_.inputs[input.slot_] = {kNoTensor, {}};
    }
}

void OutputFace::SetTensorInfo(const TensorInfo& info) {
    Operand& tensor = Tensor();
    if (tensor.constant && !IsSet(tensor.info)) {
        return; // an empty ConstTensor has no bytes for any info, and Optimize will say so
    }
    if (tensor.constant &&
        (info.GetNumBytes() != tensor.info.GetNumBytes() || info.GetNumElements() != tensor.info.GetNumElements())) {
        throw armnn::InvalidArgumentException(fmt::format("{}: its tensor is {}, and the new info has another size",
                                                          Label(owner_.layer_), ToString(tensor.info)));
    }
    tensor.info = info;
}

armnn::LayerGuid OutputFace::GetOwningLayerGuid() const { return owner_.GetGuid(); }
const armnn::IConnectableLayer& OutputFace::GetOwningIConnectableLayer() const { return owner_; }
armnn::IConnectableLayer& OutputFace::GetOwningIConnectableLayer() { return owner_; }
Operand& OutputFace::Tensor() const { return owner_.layer_.outputs[slot_]; }
InputFace* OutputFace::Reader(unsigned int index) const {
    if (index >= readers_.size()) {
        throw armnn::InvalidArgumentException(
            fmt::format("{} has no connection {}; it has {}", Label(owner_.layer_), index, readers_.size()));
    }
    return readers_[index];
}

LayerFace::LayerFace(Layer& layer, const void* network) : layer_(layer), network_(network), guid_(NewGuid()) {
    for (unsigned int slot = 0; slot < layer.inputs.size(); ++slot) {
        if (const Operand& input = layer.inputs[slot]; IsAttached(input)) {
            constants_.push_back(std::make_shared<armnn::ConstTensorHandle>(input.info, input.constant));
        } else {
            inputs_.emplace_back(*this, slot);
        }
    }
    if (layer.type == LayerType::Constant) {
        constants_.push_back(std::make_shared<armnn::ConstTensorHandle>(layer.Output(), layer.outputs[0].constant));
    }

    for (unsigned int slot = 0; slot < layer.outputs.size(); ++slot) {
        outputs_.emplace_back(*this, slot);
    }
}

size_t LayerFace::CheckSlot(const char* kind, unsigned int index, size_t count) const {
    if (index >= count) {
        throw std::out_of_range(fmt::format("{} has no {} {}; it has {}", Label(layer_), kind, index, count));
    }
    return index;
}

const armnn::IInputSlot& LayerFace::GetInputSlot(unsigned int index) const {
    return inputs_[CheckSlot("input slot", index, inputs_.size())];
}
armnn::IInputSlot& LayerFace::GetInputSlot(unsigned int index) {
    return inputs_[CheckSlot("input slot", index, inputs_.size())];
}
const armnn::IOutputSlot& LayerFace::GetOutputSlot(unsigned int index) const {
    return outputs_[CheckSlot("output slot", index, outputs_.size())];
}
armnn::IOutputSlot& LayerFace::GetOutputSlot(unsigned int index) {
    return outputs_[CheckSlot("output slot", index, outputs_.size())];
}

std::vector<armnn::TensorShape> LayerFace::InferOutputShapes(const std::vector<armnn::TensorShape>& inputShapes) const {
    // Arm NN's callers leave out the shape of a bias, which says nothing about the output.
    // And they give those of weights that have no slot.
    const bool omitsBias = HasWeights(layer_.type) && inputShapes.size() == 2;
    if ((inputShapes.size() < inputs_.size() && !omitsBias) || inputShapes.size() > layer_.inputs.size()) {
        throw armnn::InvalidArgumentException(fmt::format("{} has {} inputs, but {} shapes were given", Label(layer_),
                                                          inputs_.size(), inputShapes.size()));
    }
    if (layer_.type == LayerType::ReverseV2) {
        return {inputShapes[0]};
    }
    Layer layer = layer_;
    layer.inputs.resize(inputShapes.size() < inputs_.size() ? inputShapes.size() : layer.inputs.size());
    GivePlausibleTypes(layer, inputShapes);
    std::vector<armnn::TensorShape> shapes;
    for (const Operand& output : FindOperator(layer.type)->infer(layer)) {
        shapes.push_back(output.info.GetShape());
    }
    return shapes;
}

void LayerFace::ExecuteStrategy(armnn::IStrategy& strategy) const {
    std::vector<armnn::ConstTensor> tensors;
    for (const auto& constant : constants_) {
        TensorInfo info = layer_.type == LayerType::Constant ? layer_.Output() : constant->GetTensorInfo();
        info.SetConstant();
        tensors.emplace_back(info, constant->Map());
    }
    const auto* binding = dynamic_cast<const BindingDescriptor*>(layer_.descriptor.get());
    strategy.ExecuteStrategy(this, *layer_.descriptor, tensors, GetName(), binding == nullptr ? 0 : binding->id);
}

LayerFace::ImmutableConstantTensors LayerFace::GetConstantTensorsByRef() const {
    return {constants_.begin(), constants_.end()};
}

void LayerFace::BackendSelectionHint(armnn::Optional<armnn::BackendId> backend) {
    layer_.preferredBackend = backend ? backend.value().Get() : "";
}

} // namespace tenon
