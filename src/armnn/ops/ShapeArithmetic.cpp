#include "ops/ShapeArithmetic.hpp"

#include "ops/Inference.hpp"
#include "ops/Operators.hpp"
#include "ops/Tables.hpp"

#include <tenon/backend/Broadcast.hpp>
#include <tenon/backend/Indexing.hpp>
#include <tenon/backend/Movement.hpp>

#include <algorithm>
#include <cstring>

namespace tenon {
namespace {

/// Shapes, and lists of pads, have far fewer.
constexpr size_t kMostFollowed = 64;

bool IsWholeNumber(const ElementType& type) {
    return type.type == DataType::Signed32 || type.type == DataType::Signed64 || type.type == DataType::Boolean;
}

/// What algebra can say of an operator on integers. Sizes are taken not to wrap around at 32 bits.
std::optional<Size> ComputeWholeNumber(ElementwiseOp op, const Sizes& operands) {
    const Size a = operands.front();
    const Size b = operands.back();
    switch (op) {
    case ElementwiseOp::Convert:
        return a;
    case ElementwiseOp::Neg:
        return 0 - a;
    case ElementwiseOp::Addition:
        return a + b;
    case ElementwiseOp::Subtraction:
        return a - b;
    case ElementwiseOp::Multiplication:
        return a * b;
    case ElementwiseOp::Division:
    case ElementwiseOp::FloorDiv:
        Require(!IsEqual(b, 0), "an integer is divided by zero");
        return op == ElementwiseOp::FloorDiv || ((a >= 0) & (b >= 0)).IsSure() ? std::optional(a / b) : std::nullopt;
    case ElementwiseOp::Minimum:
        return Min(a, b);
    case ElementwiseOp::Maximum:
        return Max(a, b);
    case ElementwiseOp::Equal:
        return IsEqual(a, b).Truth();
    case ElementwiseOp::NotEqual:
        return (!IsEqual(a, b)).Truth();
    case ElementwiseOp::Less:
        return (a < b).Truth();
    case ElementwiseOp::LessOrEqual:
        return (a <= b).Truth();
    case ElementwiseOp::Greater:
        return (a > b).Truth();
    case ElementwiseOp::GreaterOrEqual:
        return (a >= b).Truth();
    case ElementwiseOp::IsNonZero:
        return IsTrue(a).Truth();
    case ElementwiseOp::Select:
        return Select(IsTrue(a), operands[1], b);
    default:
        return std::nullopt;
    }
}

Sizes ComputeElementwise(const Layer& layer, const Elementwise& operation, const std::vector<Sizes>& inputs) {
    const bool isOfWholeNumbers =
        std::ranges::all_of(operation.inputs, IsWholeNumber) && IsWholeNumber(operation.output);
    Sizes results;
    for (size_t index = 0; index < layer.Output().GetNumElements(); ++index) {
        Sizes operands;
        for (size_t slot = 0; slot < inputs.size(); ++slot) {
            operands.push_back(inputs[slot][Broadcast(layer, slot)(index)]);
        }
        // Numbers go the plain way, on which they also wrap around as they should.
        const bool usesAlgebra = isOfWholeNumbers && operands.HasFree();
        const std::optional<Size> result = usesAlgebra ? ComputeWholeNumber(operation.op, operands) : std::nullopt;
        results.push_back(result ? *result : ApplyToElements(layer, operands));
    }
    return results;
}

std::optional<Sizes> ComputeMovement(const Layer& layer, const std::vector<Sizes>& inputs) {
    const Movement movement(layer);
    const ElementType type(layer.Output());
    if (movement.fill && !IsWholeNumber(type)) {
        return std::nullopt;
    }
    Sizes results(layer.Output().GetNumElements(), Truncate(movement.fill.value_or(0), RangeOf(type.type)));
    for (const StridedCopy& copy : movement.copies) {
        for (size_t index = 0; index < ElementCount(copy.sizes); ++index) {
            const StridedCopy::Offsets offsets = copy.Locate(index);
            results[offsets.target] = inputs[copy.input][offsets.source];
        }
    }
    return results;
}

Sizes ComputeGather(const Layer& layer, const Sizes& data) {
    const Indexing shape(layer);
    Sizes results;
    for (size_t line = 0; line < shape.batches * shape.outer; ++line) {
        for (size_t entry = 0; entry < shape.count; ++entry) {
            const size_t run = shape.Resolve(layer.inputs[1].constant.get(), line / shape.outer * shape.count + entry);
            const size_t first = (line * ElementCount(shape.limits) + run) * shape.inner;
            results.Append(data.Part(first, first + shape.inner));
        }
    }
    return results;
}

} // namespace

int64_t ElementAsSize(DataType type, const void* elements, size_t index) {
    const size_t bytes = GetDataTypeSize(type);
    int64_t bits = 0;
    std::memcpy(&bits, static_cast<const std::byte*>(elements) + index * bytes, bytes);
    return IsFloatType(type) ? bits : ElementType(type).LoadInteger(&bits, 0);
}

std::optional<Sizes> ElementsOf(const Operand& tensor) {
    if (tensor.formulas && !tensor.formulas->elements.empty()) {
        return tensor.formulas->elements;
    }
    if (!tensor.constant) {
        return std::nullopt;
    }
    Sizes elements(static_cast<size_t>(CountOf(tensor).Number()));
    for (size_t index = 0; index < elements.size(); ++index) {
        elements[index] = ElementAsSize(tensor.info.GetDataType(), tensor.constant.get(), index);
    }
    return elements;
}

Condition IsTrue(Size value) {
    return RangeOf(value).lowest >= 0 && RangeOf(value).highest <= 1 ? Condition(value) : !IsEqual(value, 0);
}

bool IsShapeArithmetic(const Layer& layer) {
    const auto hasFormulas = [](const Operand& tensor) {
        return tensor.formulas && !tensor.formulas->elements.empty();
    };
    const auto isSmall = [](const Operand& tensor) {
        return !tensor.HasFreeSize() && tensor.info.GetNumElements() <= kMostFollowed && !tensor.info.IsQuantized();
    };
    const auto isKnown = [&](const Operand& tensor) {
        return (hasFormulas(tensor) || tensor.constant) && isSmall(tensor);
    };
    return std::ranges::any_of(layer.inputs, hasFormulas) && std::ranges::all_of(layer.inputs, isKnown) &&
           layer.outputs.size() == 1 && isSmall(layer.outputs[0]) && !HasFreeSizes(layer);
}

std::optional<Sizes> ComputeElements(const Layer& layer) {
    std::vector<Sizes> inputs;
    for (const Operand& input : layer.inputs) {
        inputs.push_back(ElementsOf(input).value());
    }
    if (const std::optional<Elementwise> operation = AsElementwise(layer)) {
        return ComputeElementwise(layer, *operation, inputs);
    }
    if (std::ranges::count(kMovementLayers, layer.type) > 0 && IsBasic(layer)) {
        return ComputeMovement(layer, inputs);
    }
    if ((layer.type == LayerType::Gather || layer.type == LayerType::GatherNd) && layer.inputs[1].constant) {
        return ComputeGather(layer, inputs[0]);
    }
    return std::nullopt;
}

std::vector<Operand> InferSizeList(const Layer& layer) {
    const auto& descriptor = layer.Parameters<SizeListDescriptor>();
    Operand output{0, layer.Output()};
    const Sizes values = FieldOf(descriptor, "Values", descriptor.values);
    Require(output.info.GetShape().AreAllDimensionsSpecified() && CountOf(SizesOf(output)) == values.size(),
            "it needs a shape of {} elements", values.size());
    output.formulas = std::make_shared<const FreeShape>(FreeShape{SizesOf(output), values});
    return {output};
}

Array GenerateSizeList(const Layer& layer) {
    const std::vector<int64_t>& values = layer.Parameters<SizeListDescriptor>().values;
    Array table(layer.Output());
    const size_t bytes = GetDataTypeSize(layer.Output().GetDataType());
    for (size_t index = 0; index < values.size(); ++index) {
        std::memcpy(static_cast<std::byte*>(table.Data()) + index * bytes, &values[index], bytes); // the low ones
    }
    return table;
}

std::vector<Operand> InferIota(const Layer& layer) {
    const auto& descriptor = layer.Parameters<IotaDescriptor>();
    return {OutputOf(layer, {FieldOf(descriptor, "Count", descriptor.count)}, {{1}, DataType::Signed32})};
}

Array GenerateIota(const Layer& layer) {
    Array table(layer.Output());
    const ElementType type(layer.Output());
    for (size_t index = 0, count = table.Count(); index < count; ++index) {
        if (IsFloatType(type.type)) {
            type.StoreReal(table.Data(), index, static_cast<double>(index));
        } else {
            type.StoreInteger(table.Data(), index, static_cast<int64_t>(index));
        }
    }
    return table;
}

} // namespace tenon
