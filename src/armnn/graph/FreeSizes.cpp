#include "graph/FreeSizes.hpp"

#include <algorithm>
#include <utility>

namespace tenon {
namespace {

template <typename AnyLayer, typename Visit>
void ForEachOperand(AnyLayer& layer, Visit visit) {
    std::ranges::for_each(layer.inputs, visit);
    std::ranges::for_each(layer.outputs, visit);
}

template <typename ValueOf>
armnn::FieldValue NumbersOf(const FreeField& field, const ValueOf& valueOf) {
    if (!field.isList) {
        return valueOf(field.values[0]);
    }
    std::vector<int64_t> numbers(field.values.size());
    std::ranges::transform(field.values, numbers.begin(), std::cref(valueOf));
    return numbers;
}

/// The descriptor's own member gets 0 for each free size, so that it has the right length.
void StoreField(armnn::BaseDescriptor& descriptor, FreeField field) {
    descriptor.SetField(field.name, NumbersOf(field, [](Size size) { return size.IsFree() ? 0 : size.Number(); }));
    if (!descriptor.m_FreeFields && !field.values.HasFree()) {
        return;
    }
    FreeFields fields = descriptor.m_FreeFields ? *descriptor.m_FreeFields : FreeFields();
    std::erase_if(fields.list, [&](const FreeField& other) { return other.name == field.name; });
    if (field.values.HasFree()) {
        fields.list.push_back(std::move(field));
    }
    descriptor.m_FreeFields = fields.list.empty() ? nullptr : std::make_shared<const FreeFields>(std::move(fields));
}

template <typename T>
void AppendRaw(std::string& text, const T& value) {
    text.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

template <typename List>
void AppendList(std::string& text, const List& list) {
    AppendRaw(text, list.size());
    text.append(reinterpret_cast<const char*>(list.data()), list.size() * sizeof(list[0]));
}

void AppendSizes(std::string& text, const Sizes& sizes) {
    AppendRaw(text, sizes.size());
    for (const Size size : sizes) {
        AppendRaw(text, size.IsFree());
        AppendRaw(text, size.IsFree() ? int64_t{size.GetFormula()->index} : size.Number());
    }
}

} // namespace

Sizes SizesOf(const Operand& tensor) {
    if (tensor.formulas) {
        return tensor.formulas->sizes;
    }
    Sizes sizes(RankOf(tensor));
    for (unsigned int axis = 0; axis < sizes.size(); ++axis) {
        sizes[axis] = tensor.info.GetShape()[axis];
    }
    return sizes;
}

Size CountOf(const Operand& tensor) {
    return tensor.formulas ? CountOf(tensor.formulas->sizes) : Size(tensor.info.GetNumElements());
}

Dims DimsOf(const Operand& tensor) { return tensor.formulas ? tensor.formulas->sizes.Numbers() : DimsOf(tensor.info); }

void SetSizes(Operand& tensor, const Sizes& sizes) {
    armnn::TensorShape shape(armnn::Dimensionality::Scalar);
    if (!sizes.empty()) {
        shape.SetNumDimensions(static_cast<unsigned int>(sizes.size()), false);
    }
    tensor.freeAxes = 0;
    for (unsigned int axis = 0; axis < sizes.size(); ++axis) {
        if (sizes[axis].IsFree()) {
            tensor.freeAxes |= 1U << axis;
        } else if (std::in_range<unsigned int>(sizes[axis].Number())) {
            shape.SetDimensionSize(axis, static_cast<unsigned int>(sizes[axis].Number()));
        } else {
            throw armnn::InvalidArgumentException(fmt::format("the shape {} has a size {}", sizes,
                                                              sizes[axis].Number() < 0 ? "below 0" : "past 32 bits"));
        }
    }
    tensor.info.SetShape(shape);
    tensor.formulas = tensor.HasFreeSize() ? std::make_shared<const FreeShape>(FreeShape{sizes}) : nullptr;
}

std::string ToString(const Operand& tensor) { return NameOf(tensor.info.GetDataType()) + ToString(SizesOf(tensor)); }

void SetField(armnn::BaseDescriptor& descriptor, const char* name, const Sizes& values) {
    StoreField(descriptor, {name, values});
}

void SetField(armnn::BaseDescriptor& descriptor, const char* name, Size value) {
    StoreField(descriptor, {name, {value}, false});
}

bool MayBeFree(std::string_view field) {
    constexpr std::string_view kFields[] = {
        "Begin",        "BroadcastToShape", "Count",       "Crops",     "End",        "From",      "IsIdentity",
        "Multiples",    "Origins",          "OutputShape", "PadBack",   "PadBottom",  "PadFront",  "PadLeft",
        "PadList",      "PadRight",         "PadTop",      "PoolDepth", "PoolHeight", "PoolWidth", "Size",
        "TargetHeight", "TargetShape",      "TargetWidth", "To",        "Values"};
    return std::ranges::count(kFields, field) > 0;
}

const Sizes* FindFreeField(const armnn::BaseDescriptor& descriptor, std::string_view name) {
    if (!descriptor.m_FreeFields) {
        return nullptr;
    }
    const auto field = std::ranges::find(descriptor.m_FreeFields->list, name, &FreeField::name);
    return field == descriptor.m_FreeFields->list.end() ? nullptr : &field->values;
}

bool HasFreeSizes(const Layer& layer) {
    bool hasFree = layer.descriptor->m_FreeFields != nullptr;
    ForEachOperand(layer, [&](const Operand& tensor) { hasFree |= tensor.formulas && tensor.HasFreeSize(); });
    return hasFree;
}

void CollectFreeSizes(const Layer& layer, Sizes& list) {
    const auto collect = [&](const Sizes& sizes) {
        for (const Size size : sizes) {
            if (size.IsFree() && std::ranges::find(list, size) == list.end()) {
                list.push_back(size);
            }
        }
    };
    ForEachOperand(layer, [&](const Operand& tensor) {
        if (tensor.formulas) {
            collect(tensor.formulas->sizes);
        }
    });
    if (layer.descriptor->m_FreeFields) {
        std::ranges::for_each(layer.descriptor->m_FreeFields->list, collect, &FreeField::values);
    }
}

armnn::TensorShape BoundShape(const Operand& tensor, const SizeValues& values) {
    armnn::TensorShape shape = tensor.info.GetShape();
    for (unsigned int axis = 0; tensor.formulas && axis < shape.GetNumDimensions(); ++axis) {
        if (tensor.IsFree(axis)) {
            shape.SetDimensionSize(axis, static_cast<unsigned int>(values(tensor.formulas->sizes[axis])));
        }
    }
    return shape;
}

Layer Bound(Layer layer, const SizeValues& values) {
    ForEachOperand(layer, [&](Operand& tensor) {
        if (tensor.formulas) {
            tensor.info.SetShape(BoundShape(tensor, values));
            tensor.formulas = nullptr;
        }
    });
    if (layer.descriptor->m_FreeFields) {
        const std::shared_ptr<armnn::BaseDescriptor> bound = layer.descriptor->Clone();
        for (const FreeField& field : layer.descriptor->m_FreeFields->list) {
            bound->SetField(field.name, NumbersOf(field, values));
        }
        bound->m_FreeFields = nullptr;
        layer.descriptor = bound;
    }
    return layer;
}

Layer Assumed(Layer layer) {
    Sizes free;
    CollectFreeSizes(layer, free);
    if (free.empty()) {
        return layer;
    }
    free.Numbers();
    layer = Bound(std::move(layer), free[0].GetFormula()->table->Example());
    ForEachOperand(layer, [](Operand& tensor) { tensor.freeAxes = 0; });
    return layer;
}

void ReplaceSizes(Layer& layer, const std::function<Size(Size)>& replacement) {
    const auto move = [&](Sizes& sizes) { std::ranges::transform(sizes, sizes.begin(), std::cref(replacement)); };
    ForEachOperand(layer, [&](Operand& tensor) {
        if (tensor.formulas) {
            FreeShape moved = *tensor.formulas;
            move(moved.sizes);
            move(moved.elements);
            tensor.formulas = std::make_shared<const FreeShape>(std::move(moved));
        }
    });
    if (layer.descriptor->m_FreeFields) {
        FreeFields fields = *layer.descriptor->m_FreeFields;
        std::ranges::for_each(fields.list, move, &FreeField::values);
        const std::shared_ptr<armnn::BaseDescriptor> moved = layer.descriptor->Clone();
        moved->m_FreeFields = std::make_shared<const FreeFields>(std::move(fields));
        layer.descriptor = moved;
    }
}

std::string DefinitionOf(const Layer& layer) {
    std::string text;
    AppendRaw(text, layer.type);
    AppendRaw(text, layer.precision);
    AppendRaw(text, layer.errorsGrow);
    for (const auto& [name, value] : layer.descriptor->GetFields()) {
        const Sizes* free = FindFreeField(*layer.descriptor, name);
        AppendSizes(text, free != nullptr ? *free : Sizes());
        std::visit(
            [&]<typename Value>(const Value& held) {
                if constexpr (std::is_arithmetic_v<Value>) {
                    AppendRaw(text, held);
                } else {
                    AppendList(text, held);
                }
            },
            value);
    }
    ForEachOperand(layer, [&](const Operand& tensor) {
        const TensorInfo& info = tensor.info;
        AppendRaw(text, info.GetDataType());
        AppendSizes(text, SizesOf(tensor));
        AppendList(text, info.GetQuantizationScales());
        AppendRaw(text, info.GetQuantizationOffset());
        AppendRaw(text, info.GetQuantizationDim().has_value() ? info.GetQuantizationDim().value() : 0);
        AppendRaw(text, tensor.constant != nullptr);
        AppendRaw(text, tensor.mayBeHalf);
    });
    return text;
}

} // namespace tenon
