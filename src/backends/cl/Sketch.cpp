#include "cl/device/ContextState.hpp"
#include "cl/layers/ClJobs.hpp"

#include <tenon/backend/Elementwise.hpp>
#include <tenon/gpu/Sketch.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace tenon::gpu {
namespace {

std::shared_ptr<const void> Keep(Array values) {
    const auto kept = std::make_shared<const Array>(std::move(values));
    return {kept, kept->Data()};
}

bool IsChannelsFirst(const Layer& layer) {
    const armnn::FieldList fields = layer.descriptor->GetFields();
    return std::ranges::count(fields, armnn::FieldList::value_type("DataLayout", "NCHW")) > 0;
}

/// Completes the layer's output info, if the device takes the layer.
Status Examine(const Context& context, Layer& layer) {
    try {
        ValidateLayer(layer);
    } catch (const armnn::LayerValidationException& error) {
        return Status(error.what());
    }
    if (!AsElementwise(layer) && !opencl::IsAnchor(layer)) {
        return Status(fmt::format("a sketch takes no {}", OperationName(layer)));
    }
    if (IsChannelsFirst(layer)) {
        return Status("a sketch's images must be NHWC");
    }
    const Objection objection = opencl::MakeFactory(context.State().gpu).Refuse(layer);
    return objection ? Status("GpuAcc " + *objection) : Status();
}

Dims WithoutLeadingOnes(const TensorInfo& info) {
    Dims dims = DimsOf(info);
    dims.erase(dims.begin(), std::ranges::find_if(dims, [](size_t size) { return size != 1; }));
    return dims;
}

} // namespace

Tensor Sketch::Input(const TensorInfo& info) {
    return inputs_.emplace_back(tensors_.emplace_back(Tensor{static_cast<TensorId>(tensors_.size()), info}));
}

Tensor Sketch::Constant(const Array& values) {
    return tensors_.emplace_back(Tensor{static_cast<TensorId>(tensors_.size()), values.Info(), Keep(values)});
}

void Sketch::Output(const Tensor& tensor) {
    const auto writer = std::ranges::find(layers_, tensor.id, [](const Layer& layer) { return layer.outputs[0].id; });
    if (writer == layers_.end() || std::ranges::count(outputs_, tensor.id, &Tensor::id) > 0) {
        throw armnn::InvalidArgumentException(
            "an output must be the result of one of the sketch's operators, and be given once");
    }
    outputs_.push_back(writer->outputs[0]);
}

Status Sketch::IsSupported(const Context& context, Layer layer) {
    for (Operand& input : layer.inputs) {
        if (input.info.IsConstant() && !input.constant && input.info.GetShape().AreAllDimensionsSpecified()) {
            input.constant = Keep(Array(input.info));
        }
    }
    return Examine(context, layer);
}

Status Sketch::CanJoin(const Layer& layer) const {
    if (layers_.empty()) {
        return {};
    }
    if (!AsElementwise(layer)) {
        return Status(fmt::format("{} must be a sketch's first operator", OperationName(layer)));
    }
    if (WithoutLeadingOnes(layer.Output()) != WithoutLeadingOnes(layers_[0].Output())) {
        return Status(fmt::format("the result is {}, but those of this sketch are {}", ToString(DimsOf(layer.Output())),
                                  ToString(DimsOf(layers_[0].Output()))));
    }
    const size_t limit = opencl::LongestExpression(*context_.State().gpu);
    return layers_.size() < limit ? Status()
                                  : Status(fmt::format("a sketch has up to {} operators on this device", limit));
}

Status Sketch::Validate(Layer layer) const {
    const auto isOurs = [&](const Operand& input) {
        return input.id < tensors_.size() && tensors_[input.id].info == input.info &&
               tensors_[input.id].constant == input.constant;
    };
    if (!std::ranges::all_of(layer.inputs, isOurs)) {
        return Status("an input is not a tensor of this sketch");
    }
    const Status status = Examine(context_, layer);
    return status ? CanJoin(layer) : status;
}

Tensor Sketch::Create(Layer layer) {
    if (const Status status = Validate(layer); !status) {
        throw armnn::InvalidArgumentException(status.Reason());
    }
    ValidateLayer(layer);
    layer.index = layers_.size();
    layer.outputs[0].id = static_cast<TensorId>(tensors_.size());
    return tensors_.emplace_back(layers_.emplace_back(std::move(layer)).outputs[0]);
}

Kernel Sketch::Build() const {
    if (outputs_.empty()) {
        throw armnn::InvalidArgumentException("the sketch has no output");
    }
    FusedGroup group{.anchor = std::nullopt, .clamp = {}, .expression = layers_, .inputs = {}, .outputs = outputs_};
    if (!AsElementwise(layers_[0])) {
        group.anchor = layers_[0];
        group.inputs = layers_[0].inputs;
        group.expression.erase(group.expression.begin());
    }
    std::vector<bool> isAtHand(tensors_.size());
    for (const Layer& layer : layers_) {
        isAtHand[layer.outputs[0].id] = true;
    }
    for (const Layer& layer : group.expression) {
        for (const Operand& input : layer.inputs) {
            if (!isAtHand[input.id]) {
                group.inputs.push_back(input);
            }
            isAtHand[input.id] = true;
        }
    }
    return {context_, group, inputs_};
}

} // namespace tenon::gpu
