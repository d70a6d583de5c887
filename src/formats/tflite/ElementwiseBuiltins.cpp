#include "formats/tflite/Builtins.hpp"

#include <tenon/Elements.hpp>

namespace tenon::tflite {
namespace {

using armnn::ActivationFunction;
using armnn::BinaryOperation;
using armnn::ComparisonOperation;
using armnn::UnaryOperation;

/// TFLite's integers wrap around, as C's do.
ConvertPolicy PolicyOf(Importer& in) {
    return IsIntegerType(in.Input(0).info.GetDataType()) ? ConvertPolicy::Wrap : ConvertPolicy::Saturate;
}

template <LayerType Type>
void Plain(Importer& in) {
    in.Emit(Type, armnn::NullDescriptor(), in.Inputs());
}

template <BinaryOperation Operation, typename Table = void>
void Binary(Importer& in) {
    Activation activation = Activation::None;
    if constexpr (!std::is_void_v<Table>) {
        activation = in.Options<Table>().activation;
    }
    if (ChangesKind(in)) {
        in.Yield(in.Binary(Operation, in.ToFloat(in.Input(0)), in.ToFloat(in.Input(1))), activation);
        return;
    }
    in.Emit(LayerType::ElementwiseBinary, armnn::ElementwiseBinaryDescriptor(Operation, PolicyOf(in)), in.Inputs(),
            activation);
}

template <UnaryOperation Operation>
void Unary(Importer& in) {
    in.Emit(LayerType::ElementwiseUnary, armnn::ElementwiseUnaryDescriptor(Operation, PolicyOf(in)), in.Inputs());
}

template <ComparisonOperation Operation>
void Relate(Importer& in) {
    in.Emit(LayerType::Comparison, armnn::ComparisonDescriptor(Operation), in.Inputs());
}

template <armnn::LogicalBinaryOperation Operation>
void Logic(Importer& in) {
    in.Emit(LayerType::LogicalBinary, armnn::LogicalBinaryDescriptor(Operation), in.Inputs());
}

template <ActivationFunction Kind, int A = 0, int B = 0>
void Function(Importer& in) {
    in.Emit(LayerType::Activation, armnn::ActivationDescriptor(Kind, A, B), in.Inputs());
}

void LeakyRelu(Importer& in) {
    in.Emit(LayerType::Activation,
            armnn::ActivationDescriptor(ActivationFunction::LeakyReLu, in.Options<LeakyReluOptions>().alpha),
            in.Inputs());
}

void Gelu(Importer& in) {
    const bool isApproximate = in.Options<GeluOptions>().approximate;
    in.Emit(LayerType::Activation,
            armnn::ActivationDescriptor(isApproximate ? ActivationFunction::GeluTanh : ActivationFunction::Gelu),
            in.Inputs());
}

void Square(Importer& in) {
    // An Activation has no policy, and integers must wrap.
    in.Emit(LayerType::ElementwiseBinary, armnn::ElementwiseBinaryDescriptor(BinaryOperation::Mul, PolicyOf(in)),
            {in.Input(0), in.Input(0)});
}

void Convert(Importer& in) { in.Emit(LayerType::Cast, armnn::CastDescriptor(ConvertPolicy::Wrap), in.Inputs()); }

/// The first version of the operator takes a condition of rank 1 along the first axis, and not the last.
void Select(Importer& in) {
    Operand condition = in.Input(0);
    Sizes dims = SizesOf(condition);
    const size_t rank = RankOf(in.Input(1));
    if (dims.size() == 1 && rank > 1) {
        dims.resize(rank, 1);
        condition = in.Reshape(condition, dims);
    }
    in.Emit(LayerType::Select, armnn::NullDescriptor(), {condition, in.Input(1), in.Input(2)});
}

void AddAll(Importer& in) {
    const auto term = [&](size_t slot) {
        return in.Input(slot).info.IsQuantized() ? in.ToFloat(in.Input(slot)) : in.Input(slot);
    };
    Operand sum = term(0);
    for (size_t slot = 1; in.HasInput(slot); ++slot) {
        sum = in.Plus(sum, term(slot));
    }
    in.Yield(sum);
}

/// Blockwise weights are floats as soon as they are read.
void ImportDequantize(Importer& in) {
    if (in.Input(0).info.GetDataType() == DataType::Float32) {
        in.Yield(in.Input(0));
    } else {
        Plain<LayerType::Dequantize>(in);
    }
}

constexpr Builtin kElementwise[] = {
    {"ABS", Unary<UnaryOperation::Abs>},
    {"ADD", Binary<BinaryOperation::Add, AddOptions>},
    {"ADD_N", AddAll},
    {"CAST", Convert},
    {"CEIL", Unary<UnaryOperation::Ceil>},
    {"COS", Unary<UnaryOperation::Cos>},
    {"DEQUANTIZE", ImportDequantize},
    {"DIV", Binary<BinaryOperation::Div, DivOptions>},
    {"ELU", Function<ActivationFunction::Elu, 1>},
    {"EQUAL", Relate<ComparisonOperation::Equal>},
    {"EXP", Unary<UnaryOperation::Exp>},
    {"FAKE_QUANT", ImportFakeQuantize},
    {"FLOOR", Plain<LayerType::Floor>},
    {"FLOOR_DIV", Binary<BinaryOperation::FloorDiv>},
    {"FLOOR_MOD", [](Importer& in) { in.Yield(FloorMod(in, in.Input(0), in.Input(1))); }},
    {"GELU", Gelu},
    {"GREATER", Relate<ComparisonOperation::Greater>},
    {"GREATER_EQUAL", Relate<ComparisonOperation::GreaterOrEqual>},
    {"HARD_SWISH", Function<ActivationFunction::HardSwish>},
    {"LEAKY_RELU", LeakyRelu},
    {"LESS", Relate<ComparisonOperation::Less>},
    {"LESS_EQUAL", Relate<ComparisonOperation::LessOrEqual>},
    {"LOG", Unary<UnaryOperation::Log>},
    {"LOGICAL_AND", Logic<armnn::LogicalBinaryOperation::LogicalAnd>},
    {"LOGICAL_NOT", Unary<UnaryOperation::LogicalNot>},
    {"LOGICAL_OR", Logic<armnn::LogicalBinaryOperation::LogicalOr>},
    {"LOGISTIC", Function<ActivationFunction::Sigmoid>},
    {"MAXIMUM", Binary<BinaryOperation::Maximum>},
    {"MINIMUM", Binary<BinaryOperation::Minimum>},
    {"MUL", Binary<BinaryOperation::Mul, MulOptions>},
    {"NEG", Unary<UnaryOperation::Neg>},
    {"NOT_EQUAL", Relate<ComparisonOperation::NotEqual>},
    {"POW", Binary<BinaryOperation::Power>},
    {"PRELU", Plain<LayerType::Prelu>},
    {"QUANTIZE", ImportQuantize},
    {"RELU", Function<ActivationFunction::ReLu>},
    {"RELU6", Function<ActivationFunction::BoundedReLu, 6, 0>},
    {"RELU_0_TO_1", Function<ActivationFunction::BoundedReLu, 1, 0>},
    {"RELU_N1_TO_1", Function<ActivationFunction::BoundedReLu, 1, -1>},
    {"ROUND", Unary<UnaryOperation::Round>},
    {"RSQRT", Unary<UnaryOperation::Rsqrt>},
    {"SELECT", Select},
    {"SELECT_V2", Plain<LayerType::Select>},
    {"SIGN", [](Importer& in) { in.Yield(Sign(in, in.Input(0))); }},
    {"SIN", Unary<UnaryOperation::Sin>},
    {"SQRT", Unary<UnaryOperation::Sqrt>},
    {"SQUARE", Square},
    {"SQUARED_DIFFERENCE", Binary<BinaryOperation::SqDiff>},
    {"SUB", Binary<BinaryOperation::Sub, SubOptions>},
    {"TANH", Function<ActivationFunction::TanH, 1, 1>},
};

} // namespace

std::span<const Builtin> ElementwiseBuiltins() { return kElementwise; }

} // namespace tenon::tflite
