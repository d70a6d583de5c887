#include "ops/Builder.hpp"

#include "ops/Operators.hpp"
#include "ops/ShapeArithmetic.hpp"
#include "ops/Tables.hpp"
#include "system/LimitChecks.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>
#include <cstring>

// How a Builder takes in layers and constants. Shorthands.cpp has the functions that each stand for a layer or two.
namespace tenon {
namespace {

/// Its scales, if it has several, are along its first dimension.
TensorInfo InfoOfRearranged(const TensorInfo& weights, const Dims& dims) {
    TensorInfo info = weights;
    info.SetShape(ShapeOf(dims));
    CheckTensorLimits(dims, info.GetDataType(), "the rearranged weights' shape");
    if (info.HasMultipleQuantizationScales()) {
        const std::vector<float> before = info.GetQuantizationScales();
        std::vector<float> scales(dims[0]);
        for (size_t channel = 0; channel < scales.size(); ++channel) {
            scales[channel] = before[channel % before.size()];
        }
        info.SetQuantizationScales(scales);
        info.SetQuantizationDim(0U);
    }
    return info;
}

Array Rearrange(const void* elements, const TensorInfo& info,
                const std::function<std::optional<size_t>(size_t)>& source) {
    const ElementType type(info);
    Array array(info);
    for (size_t index = 0, count = array.Count(); index < count; ++index) {
        if (const std::optional<size_t> old = source(index)) {
            std::memcpy(static_cast<std::byte*>(array.Data()) + index * type.Size(),
                        static_cast<const std::byte*>(elements) + *old * type.Size(), type.Size());
        } else {
            type.StoreInteger(array.Data(), index, type.offset);
        }
    }
    return array;
}

} // namespace

void Builder::StandFor(const Layer& whole) {
    SetPlace(whole.index, whole.name);
    place_.preferredBackend = whole.preferredBackend;
}

void Builder::SetPlace(size_t index, std::string name) {
    place_.index = index;
    place_.name = std::move(name);
}

void Builder::CountLayer() { CheckLayerLimit(++added_); }

void Builder::Place(Layer& layer) {
    CountLayer();
    layer.name = place_.name;
    layer.index = place_.index;
    layer.preferredBackend = place_.preferredBackend;
    for (Operand& output : layer.outputs) {
        output.id = graph_.tensorCount++;
    }
}

void Builder::Prepare(Layer& layer) {
    Place(layer);
    ValidateLayer(layer);
}

std::optional<Operand> Builder::FollowElements(const Layer& layer) {
    if (const std::optional<Sizes> elements = ComputeElements(layer)) {
        return SizeTensor(DimsOf(layer.Output()), *elements, layer.Output().GetDataType());
    }
    const auto lower = IsBasic(layer) ? nullptr : LoweringOf(layer);
    const std::vector<Operand> results = lower == nullptr ? std::vector<Operand>() : lower(*this, layer);
    if (results.empty()) {
        return std::nullopt;
    }
    return Reshape(As(results[0], layer.Output()), SizesOf(layer.outputs[0]));
}

bool Builder::TryToFoldNow(Layer& layer) {
    if (IsShapeArithmetic(layer)) {
        if (std::optional<Operand> result = FollowElements(layer)) {
            layer.outputs[0] = *std::move(result);
            return true;
        }
    }
    return TryToFold(layer, graph_, folding_);
}

std::vector<Operand> Builder::Append(Layer layer) {
    Prepare(layer);
    if (TryToFoldNow(layer)) {
        return std::move(layer.outputs);
    }
    std::vector<Operand> outputs = layer.outputs;
    Keep(std::move(layer));
    return outputs;
}

Operand Builder::AddShared(LayerType layerType, std::shared_ptr<const armnn::BaseDescriptor> descriptor,
                           std::vector<Operand> inputs, TensorInfo type) {
    if (IsSet(type)) {
        type.SetShape(armnn::TensorShape(armnn::Dimensionality::NotSpecified));
    }
    return Append({layerType, std::move(descriptor), std::move(inputs), {{0, std::move(type)}}})[0];
}

Operand Builder::AddPort(Layer layer, const Port& port, bool isState) {
    BindingDescriptor binding(port.bindingId);
    binding.alias = port.alias;
    binding.isState = isState;
    layer.descriptor = Share(std::move(binding));
    const size_t index = layer.index;
    Place(layer);
    layer.index = index;
    layer.name = port.name;
    try {
        ValidateLayer(layer);
    } catch (const armnn::LayerValidationException& error) {
        throw armnn::LayerValidationException(fmt::format("{}: {}", Label(layer), error.what()));
    }
    Operand tensor = TensorOfPort(layer);
    Keep(std::move(layer));
    return tensor;
}

Operand Builder::AddInput(const Port& port, const Sizes& sizes, size_t index, bool isState) {
    Operand tensor{0, port.info};
    SetSizes(tensor, sizes);
    return AddPort({.type = LayerType::Input, .outputs = {tensor}, .index = index}, port, isState);
}

void Builder::AddOutput(const Operand& tensor, const Port& port, size_t index, bool isState) {
    AddPort({.type = LayerType::Output, .inputs = {tensor}, .index = index}, port, isState);
}

Operand Builder::Constant(TensorInfo info, std::shared_ptr<const void> elements) {
    static const auto kNoFields = Share(armnn::NullDescriptor());
    info.SetConstant();
    return Append({LayerType::Constant, kNoFields, {}, {{0, std::move(info), std::move(elements)}}})[0];
}

Operand Builder::Constant(Array values) {
    TensorInfo info = values.Info();
    return Constant(std::move(info), ConstantOf(std::move(values)));
}

Operand Builder::Integers(const Dims& dims, const std::vector<int64_t>& values, DataType type) {
    Array array({ShapeOf(dims), type});
    for (size_t index = 0, count = array.Count(); index < count; ++index) {
        ElementType(type).StoreInteger(array.Data(), index, values.at(index));
    }
    return Constant(std::move(array));
}

Operand Builder::Filled(const Sizes& sizes, const TensorInfo& type, double value) {
    TensorInfo info = type;
    info.SetShape(ShapeOf({}));
    Array scalar(info);
    ElementType(info).StoreReal(scalar.Data(), 0, value);
    return BroadcastTo(Constant(std::move(scalar)), sizes);
}

Operand Builder::SizeTensor(const Dims& dims, const Sizes& values, DataType type) {
    SizeListDescriptor descriptor;
    SetField(descriptor, "Values", values);
    Layer list{LayerType::SizeList, Share(std::move(descriptor)), {}, {{0, {ShapeOf(dims), type}}}};
    return values.HasFree() ? Append(std::move(list))[0] : Constant(GenerateSizeList(list));
}

Operand Builder::AsNumbers(const Operand& x) {
    std::optional<Sizes> elements = x.constant ? std::nullopt : ElementsOf(Known(x));
    if (!elements) {
        return x;
    }
    std::ranges::transform(*elements, elements->begin(), [](Size element) { return Size(element.Number()); });
    return SizeTensor(DimsOf(x), *elements, x.info.GetDataType());
}

Operand Builder::Counting(Size count, DataType type) {
    IotaDescriptor descriptor;
    SetField(descriptor, "Count", count);
    return Add(LayerType::Iota, descriptor, {}, {{1}, type});
}

Operand Builder::Rearranged(const Operand& weights, const Dims& dims, const std::string& order,
                            const std::function<std::optional<size_t>(size_t)>& source) {
    if (!weights.constant) {
        CheckIndexCount(ElementCount(dims));
        const size_t count = ElementCount(DimsOf(weights));
        std::vector<int64_t> places(ElementCount(dims));
        for (size_t index = 0; index < places.size(); ++index) {
            places[index] = static_cast<int64_t>(source(index).value_or(count));
        }
        return Reshape(Gather(PadAxis(Reshape(weights, {count}), 0, 0, 1), 0, places), dims);
    }

    const TensorInfo info = InfoOfRearranged(weights.info, dims);
    if (folding_.isDryRun) {
        return Constant(info, weights.constant);
    }
    return Constant(info, Constants().Computed(order + ToString(dims), {weights}, [&] {
        return Rearrange(Constants().Memory().Read(weights).get(), info, source);
    }));
}

void CheckIndexCount(size_t count) { CheckTensorLimits({count}, DataType::Signed64, "a table of indices"); }

} // namespace tenon
