#include "formats/tflite/Importer.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>

namespace tenon::tflite {

void Importer::AddInputs(const std::vector<Sizes>& shapes) {
    const std::vector<Port> inputs = file_.Inputs();
    for (size_t port = 0; port < inputs.size(); ++port) {
        Define(static_cast<int>(inputs[port].tensor), AddInput(inputs[port], shapes[port], port));
    }
}

void Importer::Begin(size_t index) {
    operator_ = &file_.OperatorAt(index);
    inputs_ = Elements(operator_->inputs());
    outputs_ = Elements(operator_->outputs());
    SetPlace(index, outputs_.empty() ? "" : file_.TensorName(outputs_[0]));
}

void Importer::AddOutputs() {
    const std::vector<Port> outputs = file_.Outputs();
    if (outputs.empty()) {
        file_.Bytes().Fail("the model has no output");
    }
    SetPlace(file_.OperatorCount(), "");
    for (size_t port = 0; port < outputs.size(); ++port) {
        AddOutput(Read(static_cast<int>(outputs[port].tensor)), outputs[port], port);
    }
    for (size_t index = 0; index < variables_.size(); ++index) {
        AddOutput(Read(variables_[index]), {file_.TensorName(variables_[index]), -1 - static_cast<int>(index), 0, {}},
                  index, true);
    }
}

std::string Importer::OperatorLabel() const {
    return fmt::format("layer {} '{}' ({})", Index(), Printable(Name()), Printable(file_.NameOf(*operator_)));
}

void Importer::Define(int tensor, Operand operand) {
    if (!defined_.emplace(tensor, std::move(operand)).second) {
        file_.Bytes().Fail("{} is written twice", file_.TensorLabel(tensor));
    }
}

Operand Importer::Read(int tensor) {
    if (const auto known = defined_.find(tensor); known != defined_.end()) {
        return known->second;
    }
    if (std::shared_ptr<const void> elements = file_.ConstantOf(tensor)) {
        return defined_[tensor] = Constant(file_.InfoOf(tensor), std::move(elements));
    }

    for (size_t later = Index(); later < file_.OperatorCount(); ++later) {
        Require(std::ranges::count(Elements(file_.OperatorAt(later).outputs()), tensor) == 0,
                "it reads {} before layer {} writes it: the graph has a cycle, or is out of order",
                file_.TensorLabel(tensor), later);
    }
    file_.Bytes().Fail("{} is not connected: it is read, but is no input, no constant and no layer's output",
                       file_.TensorLabel(tensor));
}

Operand Importer::Input(size_t slot) {
    Require(HasInput(slot), "input {} is not connected", slot);
    return Read(inputs_[slot]);
}

std::vector<Operand> Importer::Inputs() {
    std::vector<Operand> operands;
    for (size_t slot = 0; slot < inputs_.size(); ++slot) {
        if (HasInput(slot)) {
            operands.push_back(Input(slot));
        }
    }
    return operands;
}

Operand Importer::HybridWeights(size_t slot) {
    Operand weights = Input(slot);
    if (weights.info.GetDataType() != DataType::QAsymmU8) {
        return weights;
    }
    TensorInfo type = weights.info;
    type.SetDataType(DataType::QAsymmS8);
    type.SetQuantizationOffset(0);
    return weights.constant ? Constant(type, weights.constant)
                            : Add(LayerType::Cast, armnn::CastDescriptor(ConvertPolicy::Wrap), {weights}, type);
}

float Importer::IntermediateScale(size_t index) const {
    const std::vector<int> tensors = Elements(operator_->intermediates());
    return index < tensors.size() ? file_.ScaleOf(tensors[index]) : 0;
}

Operand Importer::Variable(size_t slot, Size batch) {
    if (HasInput(slot) && file_.IsVariable(inputs_[slot]) && !defined_.contains(inputs_[slot])) {
        const int tensor = inputs_[slot];
        const TensorInfo info = file_.InfoOf(tensor);
        const Dims declared = DimsOf(info);
        Define(tensor, AddInput({file_.TensorName(tensor), -1 - static_cast<int>(variables_.size()), 0, info},
                                {batch, declared.empty() ? 1 : declared.back()}, variables_.size(), true));
        variables_.push_back(tensor);
    }
    return Input(slot);
}

void Importer::Update(size_t slot, const Operand& value) {
    if (file_.IsVariable(inputs_[slot])) {
        defined_[inputs_[slot]] = value;
    }
}

int Importer::FirstOutput() const {
    Require(!outputs_.empty(), "it has no output");
    return outputs_[0];
}

void Importer::Yield(const std::vector<Operand>& results) {
    Require(results.size() == outputs_.size(), "it has {} outputs, but must have {}", outputs_.size(), results.size());
    for (size_t slot = 0; slot < results.size(); ++slot) {
        Define(outputs_[slot], As(results[slot], file_.TypeOf(outputs_[slot])));
    }
}

void Importer::Yield(Operand result, Activation activation) {
    // A clamp gives the same result before rounding and after, so the value before it can have the output's scale.
    using enum armnn::ActivationFunction;
    if (activation == Activation::Relu) {
        result = Activate(ReLu, result);
    } else if (activation == Activation::Relu6) {
        result = Activate({BoundedReLu, 6, 0}, result);
    } else if (activation == Activation::ReluMinus1To1) {
        result = Activate({BoundedReLu, 1, -1}, result);
    } else if (activation == Activation::Tanh && IsFloatType(result.info.GetDataType())) {
        result = Activate({TanH, 1, 1}, result);
    } else {
        Require(activation == Activation::None, "the fused activation {} (number {}) is not supported for {}",
                EnumNameActivation(activation), static_cast<int>(activation), NameOf(result.info.GetDataType()));
    }
    Yield(std::vector{result});
}

void Importer::EmitStandIn() {
    Layer layer{LayerType::StandIn, nullptr, Inputs()};
    for (const int output : outputs_) {
        layer.outputs.push_back({0, file_.InfoOf(output)});
    }
    armnn::StandInDescriptor descriptor(static_cast<uint32_t>(layer.inputs.size()),
                                        static_cast<uint32_t>(outputs_.size()));
    descriptor.m_OperatorName = file_.NameOf(*operator_);
    descriptor.m_Options = CustomOptions();
    layer.descriptor = Share(std::move(descriptor));
    Yield(Append(std::move(layer)));
}

} // namespace tenon::tflite
