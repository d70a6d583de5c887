#include "graph/Graph.hpp"
#include "ops/Inference.hpp"

#include <tenon/backend/Elementwise.hpp>

#include <algorithm>
#include <cmath>

// From Arm NN's elementwise layers to the rows of the table, and the types and shapes that those take.
namespace tenon {
namespace {

using Op = ElementwiseOp;

/// The row for an enumerator, from a list in the enumeration's order.
template <typename Enum, size_t Count>
Op RowFor(Enum value, const Op (&rows)[Count]) {
    static_assert(Count == std::size(armnn::EnumNames<Enum>));
    RequireKnown(value, "the operation");
    return rows[static_cast<size_t>(value)];
}

/// The operation without its types, or nothing if the layer is not elementwise.
std::optional<Elementwise> OperationOf(const Layer& layer) {
    switch (layer.type) {
    case LayerType::Addition:
    case LayerType::Subtraction:
    case LayerType::Multiplication:
    case LayerType::Division:
    case LayerType::Maximum:
    case LayerType::Minimum:
    case LayerType::ElementwiseBinary: {
        const auto& binary = layer.Parameters<armnn::ElementwiseBinaryDescriptor>();
        const Op op =
            RowFor(binary.m_Operation, {Op::Addition, Op::Division, Op::Maximum, Op::Minimum, Op::Multiplication,
                                        Op::Subtraction, Op::SquaredDifference, Op::Power, Op::FloorDiv, Op::Mod,
                                        Op::FloorMod, Op::BitwiseAnd, Op::BitwiseOr, Op::BitwiseXor});
        return Elementwise{.op = op, .policy = binary.m_ConvertPolicy};
    }
    case LayerType::ElementwiseUnary: {
        const auto& unary = layer.Parameters<armnn::ElementwiseUnaryDescriptor>();
        const Op op =
            RowFor(unary.m_Operation, {Op::Abs, Op::Exp, Op::Sqrt, Op::Rsqrt, Op::Neg, Op::LogicalNot, Op::Log, Op::Sin,
                                       Op::Ceil, Op::Floor, Op::Cos, Op::Round, Op::Erf, Op::Sinh, Op::Cosh});
        return Elementwise{.op = op, .policy = unary.m_ConvertPolicy};
    }
    case LayerType::Activation: {
        const auto& activation = layer.Parameters<armnn::ActivationDescriptor>();
        const Op op = RowFor(activation.m_Function,
                             {Op::Sigmoid, Op::TanH, Op::Linear, Op::ReLu, Op::BoundedReLu, Op::SoftReLu, Op::LeakyReLu,
                              Op::Abs, Op::Sqrt, Op::Square, Op::Elu, Op::HardSwish, Op::Gelu, Op::GeluTanh});
        return Elementwise{.op = op, .alpha = activation.m_A, .beta = activation.m_B};
    }
    case LayerType::Comparison:
        return Elementwise{
            RowFor(layer.Parameters<armnn::ComparisonDescriptor>().m_Operation,
                   {Op::Equal, Op::Greater, Op::GreaterOrEqual, Op::Less, Op::LessOrEqual, Op::NotEqual})};
    case LayerType::LogicalBinary:
        return Elementwise{
            RowFor(layer.Parameters<armnn::LogicalBinaryDescriptor>().m_Operation, {Op::LogicalAnd, Op::LogicalOr})};
    case LayerType::Cast:
        return Elementwise{.op = layer.Output().GetDataType() == DataType::Boolean ? Op::IsNonZero : Op::Convert,
                           .policy = layer.Parameters<armnn::CastDescriptor>().m_ConvertPolicy};
    case LayerType::Quantize:
    case LayerType::Dequantize:
        return Elementwise{Op::Convert};
    case LayerType::Prelu:
        return Elementwise{Op::Prelu};
    case LayerType::Select:
        return Elementwise{Op::Select};
    case LayerType::Floor:
        return Elementwise{Op::Floor};
    default:
        return std::nullopt;
    }
}

Sizes BroadcastInputs(const Layer& layer) {
    Sizes sizes;
    for (const Operand& input : layer.inputs) {
        sizes = BroadcastSizes(sizes, SizesOf(input));
    }
    return sizes;
}

Operand ConversionOutput(const Layer& layer, const Sizes& sizes) {
    Operand output = OutputOf(layer, sizes, TensorInfo({1}, DataType::Float32));
    const DataType from = layer.Input().GetDataType();
    const DataType to = output.info.GetDataType();
    Require(IsSet(layer.Output()) || layer.type == LayerType::Dequantize, "the output's type must be set");
    if (layer.type == LayerType::Quantize) {
        RequireFloatOrQuantized(layer.Input());
        Require(IsQuantizedType(to), "the output is {}, but must be quantized", NameOf(to));
    } else if (layer.type == LayerType::Dequantize) {
        Require(IsQuantizedType(from) || from == DataType::Float16, "the input is {}, but must be quantized or Float16",
                NameOf(from));
        Require(IsFloatType(to), "the output is {}, but must be of a float type", NameOf(to));
    }
    return output;
}

void CheckOperandType(DataType type, Operands allowed) {
    const bool isReal = IsFloatType(type) || IsQuantizedType(type);
    Require(allowed != Operands::Reals || isReal, "an input is {}, but must be of a float or a quantized type",
            NameOf(type));
    Require(allowed != Operands::Integers || IsIntegerType(type), "an input is {}, but must be of integers",
            NameOf(type));
    Require(allowed != Operands::Numbers || type != DataType::Boolean, "an input is Boolean, but must be a number");
    Require(allowed != Operands::Booleans || type == DataType::Boolean, "an input is {}, but must be Boolean",
            NameOf(type));
}

/// Sums, differences and products of UInt8 and Int16, in any mix, may be stored as Int16.
bool MayWiden(Op op, DataType left, DataType right) {
    const auto fits = [](DataType type) { return type == DataType::UInt8 || type == DataType::Int16; };
    return (op == Op::Addition || op == Op::Subtraction || op == Op::Multiplication) && fits(left) && fits(right);
}

Operand OperationOutput(const Layer& layer, const Elementwise& operation, const Sizes& sizes) {
    Operands allowed{};
    bool isPredicate = false;
    VisitElementwiseRow(operation.op, [&](auto signature, auto /*expression*/) {
        allowed = decltype(signature)::kOperands;
        isPredicate = decltype(signature)::kIsPredicate;
    });
    const bool isSelect = operation.op == Op::Select;
    Require(!isSelect || layer.Input().GetDataType() == DataType::Boolean, "the condition is {}, but must be Boolean",
            NameOf(layer.Input().GetDataType()));

    const TensorInfo& first = layer.Input(isSelect ? 1 : 0);
    const DataType left = first.GetDataType();
    const DataType right = layer.inputs.back().info.GetDataType();
    const bool mayWiden = MayWiden(operation.op, left, right);
    CheckOperandType(left, allowed);
    Require(IsSameKind(left, right) || mayWiden, "the inputs are {} and {}, but must have one type", NameOf(left),
            NameOf(right));

    TensorInfo natural = first;
    if (isPredicate || !IsSameKind(left, right)) {
        natural = TensorInfo({1}, isPredicate ? DataType::Boolean : DataType::Int16);
    }
    Operand result = OutputOf(layer, sizes, natural);
    const TensorInfo& output = result.info;
    Require(IsSameKind(output.GetDataType(), natural.GetDataType()) ||
                (mayWiden && output.GetDataType() == DataType::Int16),
            "the output is {}, but must be {}", NameOf(output.GetDataType()), NameOf(natural.GetDataType()));
    Require(operation.policy != ConvertPolicy::Wrap || !output.IsQuantized(),
            "ConvertPolicy::Wrap is for integers; {} always saturates", NameOf(output.GetDataType()));
    return result;
}

/// The largest real number, in magnitude, that a quantized type holds.
double Reach(const ElementType& type) {
    const IntegerRange range = RangeOf(type.type);
    return static_cast<double>(std::max(range.highest - type.offset, type.offset - range.lowest)) * type.scale;
}

/// Whether rounding the operands to fp32 could move a quantized result by more than 1/16 of a step.
bool CancelsTooMuch(const Elementwise& operation) {
    const bool isSquared = operation.op == Op::SquaredDifference;
    if (!operation.output.IsQuantized() || !MayNeedFloat64(operation.op)) {
        return false;
    }
    const double operands = Reach(operation.inputs[0]) + Reach(operation.inputs[1]);
    const double slope = isSquared ? 2 * std::min(operands, std::sqrt(Reach(operation.output))) : 1;
    return operands * 0x1p-24 * slope > operation.output.scale / 16.0;
}

Domain DomainOf(const Elementwise& operation) {
    const DataType type = operation.inputs.back().type;
    if (!IsFloatType(type) && !IsQuantizedType(type)) {
        return Domain::Integer;
    }
    if (type == DataType::Float64 || operation.output.type == DataType::Float64) {
        return Domain::Float64;
    }

    // A quotient that fp32 rounds up to a whole number would have the wrong floor.
    return operation.op == Op::FloorDiv || CancelsTooMuch(operation) ? Domain::Float64 : Domain::Float32;
}

} // namespace

std::vector<Operand> InferElementwise(const Layer& layer) {
    const Elementwise operation = OperationOf(layer).value_or(Elementwise());
    RequireKnown(operation.policy, "the policy");
    Require(!std::isnan(operation.alpha) && !std::isnan(operation.beta), "a parameter of the function is NaN");
    const Sizes sizes = BroadcastInputs(layer);
    const bool converts = operation.op == Op::Convert || operation.op == Op::IsNonZero;
    return {converts ? ConversionOutput(layer, sizes) : OperationOutput(layer, operation, sizes)};
}

std::optional<Elementwise> AsElementwise(const Layer& layer) {
    std::optional<Elementwise> operation = OperationOf(layer);
    if (!operation || (layer.Input().IsQuantized() && layer.Input().HasMultipleQuantizationScales())) {
        return std::nullopt;
    }
    const auto typeOf = [&](const TensorInfo& info) {
        return layer.type == LayerType::Cast ? ElementType(PlainType(info.GetDataType())) : ElementType(info);
    };
    for (const Operand& input : layer.inputs) {
        operation->inputs.push_back(typeOf(input.info));
    }
    operation->output = typeOf(layer.Output());
    operation->domain = DomainOf(*operation);
    return operation;
}

} // namespace tenon
