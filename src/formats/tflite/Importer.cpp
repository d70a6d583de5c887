#include "Importer.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>

namespace tenon::tflite {

Importer::Importer(const TfLiteFile& file) : file_(file) {
    graph_.origin = file.Bytes().Origin();
    const std::vector<int> inputs = Elements(file.Main().inputs());
    for (size_t port = 0; port < inputs.size(); ++port) {
        const auto binding = Share(BindingDescriptor(static_cast<armnn::LayerBindingId>(port)));
        Define(inputs[port], Append({LayerType::Input,
                                     binding,
                                     {},
                                     {graph_.NewTensor(file.InfoOf(inputs[port]))},
                                     file.TensorName(inputs[port]),
                                     port})
                                 .outputs[0]);
    }
}

void Importer::Begin(size_t index) {
    index_ = index;
    operator_ = &file_.OperatorAt(index);
    inputs_ = Elements(operator_->inputs());
    outputs_ = Elements(operator_->outputs());
    name_ = outputs_.empty() ? "" : file_.TensorName(outputs_[0]);
}

Graph Importer::Finish() && {
    const std::vector<int> outputs = Elements(file_.Main().outputs());
    if (outputs.empty()) {
        file_.Bytes().Fail("the model has no output");
    }
    index_ = file_.OperatorCount();
    for (size_t port = 0; port < outputs.size(); ++port) {
        const auto binding = Share(BindingDescriptor(static_cast<armnn::LayerBindingId>(port)));
        Append({LayerType::Output, binding, {Read(outputs[port])}, {}, file_.TensorName(outputs[port]), port});
    }
    return std::move(graph_);
}

const Layer& Importer::Append(Layer layer) {
    try {
        ValidateLayer(layer);
    } catch (const armnn::LayerValidationException& error) {
        file_.Bytes().Fail("{}: {}", Label(layer), error.what());
    }
    return graph_.layers.emplace_back(std::move(layer));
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
    for (size_t later = index_; later < file_.OperatorCount() && !file_.ConstantOf(tensor); ++later) {
        if (std::ranges::count(Elements(file_.OperatorAt(later).outputs()), tensor) > 0) {
            Fail("it reads {} before layer {} writes it: the graph has a cycle, or is out of order",
                 file_.TensorLabel(tensor), later);
        }
    }
    Operand constant = graph_.NewTensor(file_.InfoOf(tensor));
    constant.info.SetConstant();
    constant.constant = file_.ConstantOf(tensor);
    if (!constant.constant) {
        file_.Bytes().Fail("{} is not connected: it is read, but is no input, no constant and no layer's output",
                           file_.TensorLabel(tensor));
    }
    constant =
        Append({LayerType::Constant, Share(armnn::NullDescriptor()), {}, {constant}, file_.TensorName(tensor), index_})
            .outputs[0];
    Define(tensor, constant);
    return constant;
}

Operand Importer::Input(size_t slot) {
    if (!HasInput(slot)) {
        Fail("input {} is not connected", slot);
    }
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

std::vector<int64_t> Importer::Integers(size_t slot, const char* what) {
    const Operand operand = Input(slot);
    if (!operand.constant || !IsIntegerType(operand.info.GetDataType())) {
        Fail("the {} must be constant integers", what);
    }
    const ElementType type(operand.info);
    std::vector<int64_t> values(operand.info.GetNumElements());
    for (size_t index = 0; index < values.size(); ++index) {
        values[index] = type.LoadInteger(operand.constant.get(), index);
    }
    return values;
}

int Importer::OnlyOutput() const {
    if (outputs_.size() != 1) {
        Fail("it has {} outputs, but must have 1", outputs_.size());
    }
    return outputs_[0];
}

Operand Importer::AddLayer(LayerType type, std::shared_ptr<const armnn::BaseDescriptor> descriptor,
                           std::vector<Operand> inputs, TensorInfo output) {
    output.SetShape(armnn::TensorShape(armnn::Dimensionality::NotSpecified));
    return Append({type, std::move(descriptor), std::move(inputs), {graph_.NewTensor(output)}, name_, index_})
        .outputs[0];
}

void Importer::EmitShared(LayerType type, std::shared_ptr<const armnn::BaseDescriptor> descriptor,
                          std::vector<Operand> inputs, Activation activation) {
    // A clamp gives the same result before rounding and after, so the value before it can have the output's scale.
    const TensorInfo output = file_.TypeOf(OnlyOutput());
    Operand result = AddLayer(type, std::move(descriptor), std::move(inputs), output);
    const auto activate = [&](armnn::ActivationFunction function, float a, float b) {
        result = AddLayer(LayerType::Activation, Share(armnn::ActivationDescriptor(function, a, b)), {result}, output);
    };
    if (activation == Activation::Relu) {
        activate(armnn::ActivationFunction::ReLu, 0, 0);
    } else if (activation == Activation::Relu6) {
        activate(armnn::ActivationFunction::BoundedReLu, 6, 0);
    } else if (activation == Activation::ReluMinus1To1) {
        activate(armnn::ActivationFunction::BoundedReLu, 1, -1);
    } else if (activation == Activation::Tanh && IsFloatType(output.GetDataType())) {
        activate(armnn::ActivationFunction::TanH, 1, 1);
    } else if (activation != Activation::None) {
        Fail("the fused activation {} (number {}) is not supported for {}", EnumNameActivation(activation),
             static_cast<int>(activation), NameOf(output.GetDataType()));
    }
    Define(OnlyOutput(), result);
}

void Importer::EmitStandIn() {
    Layer layer{LayerType::StandIn, nullptr, Inputs(), {}, name_, index_};
    for (const int output : outputs_) {
        layer.outputs.push_back(graph_.NewTensor(file_.InfoOf(output)));
    }
    armnn::StandInDescriptor descriptor(static_cast<uint32_t>(layer.inputs.size()),
                                        static_cast<uint32_t>(outputs_.size()));
    descriptor.m_OperatorName = file_.NameOf(*operator_);
    descriptor.m_Options = file_.CustomOptionsOf(*operator_);
    layer.descriptor = Share(std::move(descriptor));
    const Layer& added = Append(std::move(layer));
    for (size_t slot = 0; slot < outputs_.size(); ++slot) {
        Define(outputs_[slot], added.outputs[slot]);
    }
}

} // namespace tenon::tflite
