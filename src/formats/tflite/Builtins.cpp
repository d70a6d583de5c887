#include "Builtins.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>
#include <utility>

namespace tenon::tflite {
namespace {

using armnn::ActivationFunction;
using armnn::BinaryOperation;
using armnn::ComparisonOperation;
using armnn::UnaryOperation;

uint32_t Unsigned(const Importer& in, int64_t value, const char* what) {
    if (!std::in_range<uint32_t>(value)) {
        in.Fail("{} is {}, which is out of range", what, value);
    }
    return static_cast<uint32_t>(value);
}

/// An axis that may count from the end.
uint32_t Axis(const Importer& in, int64_t axis, size_t rank) {
    const auto count = static_cast<int64_t>(rank);
    if (axis < -count || axis >= count) {
        in.Fail("there is no axis {} among {} dimensions", axis, rank);
    }
    return static_cast<uint32_t>(axis < 0 ? axis + count : axis);
}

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
    in.Emit(LayerType::ElementwiseBinary, armnn::ElementwiseBinaryDescriptor(Operation, PolicyOf(in)), in.Inputs(),
            activation);
}

template <UnaryOperation Operation>
void Unary(Importer& in) {
    in.Emit(LayerType::ElementwiseUnary, armnn::ElementwiseUnaryDescriptor(Operation, PolicyOf(in)), in.Inputs());
}

template <ComparisonOperation Operation>
void Compare(Importer& in) {
    in.Emit(LayerType::Comparison, armnn::ComparisonDescriptor(Operation), in.Inputs());
}

template <armnn::LogicalBinaryOperation Operation>
void Logic(Importer& in) {
    in.Emit(LayerType::LogicalBinary, armnn::LogicalBinaryDescriptor(Operation), in.Inputs());
}

template <ActivationFunction Function, int A = 0, int B = 0>
void Activate(Importer& in) {
    in.Emit(LayerType::Activation, armnn::ActivationDescriptor(Function, A, B), in.Inputs());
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

void Cast(Importer& in) { in.Emit(LayerType::Cast, armnn::CastDescriptor(ConvertPolicy::Wrap), in.Inputs()); }

/// The first version of the operator takes a condition of rank 1 along the first axis, and not the last.
void Select(Importer& in) {
    Operand condition = in.Input(0);
    Dims dims = DimsOf(condition.info);
    const size_t rank = DimsOf(in.Input(1).info).size();
    if (dims.size() == 1 && rank > 1) {
        dims.resize(rank, 1);
        condition = in.AddLayer(LayerType::Reshape, Share(armnn::ReshapeDescriptor(ShapeOf(dims))), {condition},
                                condition.info);
    }
    in.Emit(LayerType::Select, armnn::NullDescriptor(), {condition, in.Input(1), in.Input(2)});
}

Dims Image(Importer& in, size_t slot) {
    Dims dims = DimsOf(in.Input(slot).info);
    if (dims.size() != 4) {
        in.Fail("input {} is {}, but must have 4 dimensions", slot, ToString(dims));
    }
    return dims;
}

/// Sets a descriptor's strides and padding, for a filter that spans `height` by `width` of the image.
template <typename Descriptor, typename Table>
void SetWindow(Importer& in, Descriptor& descriptor, const Table& options, int64_t height, int64_t width) {
    if (options.stride_h < 1 || options.stride_w < 1) {
        in.Fail("the strides are {} and {}, but must be at least 1", options.stride_h, options.stride_w);
    }
    if (options.padding != Padding::Same && options.padding != Padding::Valid) {
        in.Fail("padding {} is unknown", static_cast<int>(options.padding));
    }
    const auto pad = [&](size_t image, int64_t extent, int64_t stride, uint32_t& before, uint32_t& after) {
        // SAME gives ceil(image / stride) outputs. An odd one out goes after the image.
        const auto size = static_cast<int64_t>(image);
        const int64_t total =
            options.padding == Padding::Same ? std::max<int64_t>((size - 1) / stride * stride + extent - size, 0) : 0;
        before = Unsigned(in, total / 2, "the padding");
        after = Unsigned(in, total - total / 2, "the padding");
    };
    const Dims image = Image(in, 0);
    pad(image[1], height, options.stride_h, descriptor.m_PadTop, descriptor.m_PadBottom);
    pad(image[2], width, options.stride_w, descriptor.m_PadLeft, descriptor.m_PadRight);
    descriptor.m_StrideY = static_cast<uint32_t>(options.stride_h);
    descriptor.m_StrideX = static_cast<uint32_t>(options.stride_w);
    descriptor.m_DataLayout = armnn::DataLayout::NHWC;
}

/// The input, the weights and any bias. Quantized weights for a float input are dequantized, which folds at load.
std::vector<Operand> WithWeights(Importer& in) {
    std::vector<Operand> inputs = {in.Input(0), in.Input(1)};
    if (IsFloatType(inputs[0].info.GetDataType()) && inputs[1].info.IsQuantized()) {
        inputs[1] = in.AddLayer(LayerType::Dequantize, Share(armnn::NullDescriptor()), {inputs[1]}, inputs[0].info);
    }
    if (in.HasInput(2)) {
        inputs.push_back(in.Input(2));
    }
    return inputs;
}

template <LayerType Type, typename Descriptor, typename Table>
void Convolve(Importer& in) {
    const auto options = in.Options<Table>();
    const Dims weights = Image(in, 1);
    Descriptor descriptor;
    descriptor.m_DilationY = Unsigned(in, options.dilation_h, "the dilation");
    descriptor.m_DilationX = Unsigned(in, options.dilation_w, "the dilation");
    descriptor.m_BiasEnabled = in.HasInput(2);
    const auto extent = [](size_t taps, int64_t dilation) { return (static_cast<int64_t>(taps) - 1) * dilation + 1; };
    SetWindow(in, descriptor, options, extent(weights[1], options.dilation_h), extent(weights[2], options.dilation_w));
    in.Emit(Type, descriptor, WithWeights(in), options.activation);
}

void FullyConnected(Importer& in) {
    const auto options = in.Options<FullyConnectedOptions>();
    if (options.weights_format != 0) {
        in.Fail("shuffled weights are not supported");
    }
    armnn::FullyConnectedDescriptor descriptor;
    descriptor.m_BiasEnabled = in.HasInput(2);
    descriptor.m_TransposeWeightMatrix = true;
    descriptor.m_KeepDimensions = options.keep_num_dims;
    in.Emit(LayerType::FullyConnected, descriptor, WithWeights(in), options.activation);
}

template <armnn::PoolingAlgorithm Algorithm>
void Pool(Importer& in) {
    const auto options = in.Options<Pool2DOptions>();
    armnn::Pooling2dDescriptor descriptor;
    descriptor.m_PoolType = Algorithm;
    descriptor.m_PoolHeight = Unsigned(in, options.filter_h, "the filter's height");
    descriptor.m_PoolWidth = Unsigned(in, options.filter_w, "the filter's width");
    SetWindow(in, descriptor, options, options.filter_h, options.filter_w);
    in.Emit(LayerType::Pooling2d, descriptor, in.Inputs(), options.activation);
}

void Softmax(Importer& in) {
    armnn::SoftmaxDescriptor descriptor;
    descriptor.m_Beta = in.Options<SoftmaxOptions>().beta;
    in.Emit(LayerType::Softmax, descriptor, in.Inputs());
}

void EmitReshape(Importer& in, const Dims& dims) {
    in.Emit(LayerType::Reshape, armnn::ReshapeDescriptor(ShapeOf(dims)), {in.Input(0)});
}

void Mean(Importer& in) {
    const Dims input = DimsOf(in.Input(0).info);
    armnn::MeanDescriptor descriptor({}, in.Options<ReducerOptions>().keep_dims);
    for (const int64_t axis : in.Integers(1, "axes")) {
        descriptor.m_Axis.push_back(Axis(in, axis, input.size()));
    }
    if (descriptor.m_Axis.empty()) {
        EmitReshape(in, input); // here no axes means none, and in the descriptor all
    } else {
        in.Emit(LayerType::Mean, descriptor, {in.Input(0)});
    }
}

void Pad(Importer& in) {
    const std::vector<int64_t> amounts = in.Integers(1, "paddings");
    armnn::PadDescriptor descriptor;
    for (size_t index = 0; index + 1 < amounts.size(); index += 2) {
        descriptor.m_PadList.emplace_back(Unsigned(in, amounts[index], "a padding"),
                                          Unsigned(in, amounts[index + 1], "a padding"));
    }
    if (in.HasInput(2)) {
        const Operand value = in.Input(2);
        if (!value.constant || value.info.GetNumElements() != 1) {
            in.Fail("the padding's value must be one constant");
        }
        const ElementType type(value.info);
        descriptor.m_PadValue = type.LoadReal<float>(value.constant.get(), 0);
        if (IsIntegerType(type.type) &&
            Truncate(descriptor.m_PadValue, RangeOf(type.type)) != type.LoadInteger(value.constant.get(), 0)) {
            in.Fail("the padding's value {} is not exact as a Float32", type.LoadInteger(value.constant.get(), 0));
        }
    }
    in.Emit(LayerType::Pad, descriptor, {in.Input(0)});
}

void Concatenate(Importer& in) {
    const auto options = in.Options<ConcatenationOptions>();
    const size_t rank = DimsOf(in.Input(0).info).size();
    const uint32_t axis = Axis(in, options.axis, rank);
    std::vector<armnn::TensorShape> shapes;
    for (const Operand& input : in.Inputs()) {
        if (DimsOf(input.info).size() != rank) {
            in.Fail("the inputs {} and {} differ in rank", ToString(in.Input(0).info), ToString(input.info));
        }
        shapes.push_back(input.info.GetShape());
    }
    in.Emit(LayerType::Concat, armnn::CreateDescriptorForConcatenation(shapes.begin(), shapes.end(), axis), in.Inputs(),
            options.activation);
}

/// The new shape is input 1 if that is a vector, else the option, else the output's own.
std::vector<int64_t> RequestedShape(Importer& in) {
    if (in.HasInput(1) && DimsOf(in.Input(1).info).size() == 1) {
        return in.Integers(1, "new shape");
    }
    const std::vector<int> option = in.Options<ReshapeOptions>().new_shape;
    if (option == std::vector{0}) {
        return {}; // how old converters wrote a scalar
    }
    if (!option.empty()) {
        return {option.begin(), option.end()};
    }
    const Dims declared = DimsOf(in.DeclaredOutput());
    return {declared.begin(), declared.end()};
}

void Reshape(Importer& in) {
    const std::vector<int64_t> requested = RequestedShape(in);
    if (std::ranges::count(requested, -1) > 1) {
        in.Fail("the new shape has more than one size of -1");
    }
    Dims dims;
    for (const int64_t size : requested) {
        dims.push_back(size == -1 ? 1 : Unsigned(in, size, "a size of the new shape"));
    }
    if (const auto free = std::ranges::find(requested, -1); free != requested.end()) {
        dims[static_cast<size_t>(free - requested.begin())] =
            in.Input(0).info.GetNumElements() / std::max<size_t>(ElementCount(dims), 1);
    }
    EmitReshape(in, dims);
}

void Squeeze(Importer& in) {
    const Dims input = DimsOf(in.Input(0).info);
    const std::vector<int> axes = in.Options<SqueezeOptions>().squeeze_dims;
    Dims dims;
    for (size_t axis = 0; axis < input.size(); ++axis) {
        const bool isNamed =
            std::ranges::any_of(axes, [&](int named) { return Axis(in, named, input.size()) == axis; });
        if (isNamed && input[axis] != 1) {
            in.Fail("axis {} of {} can't be squeezed", axis, ToString(input));
        }
        if (!isNamed && (!axes.empty() || input[axis] != 1)) {
            dims.push_back(input[axis]);
        }
    }
    EmitReshape(in, dims);
}

void ExpandDims(Importer& in) {
    Dims dims = DimsOf(in.Input(0).info);
    const std::vector<int64_t> axis = in.Integers(1, "axis");
    if (axis.size() != 1) {
        in.Fail("it has {} axes, but must have 1", axis.size());
    }
    dims.insert(dims.begin() + Axis(in, axis[0], dims.size() + 1), 1);
    EmitReshape(in, dims);
}

void Transpose(Importer& in) {
    const std::vector<int64_t> requested = in.Integers(1, "permutation");
    std::vector<unsigned int> axes(requested.size());
    std::ranges::transform(requested, axes.begin(), [&](int64_t axis) { return Axis(in, axis, requested.size()); });
    in.Emit(LayerType::Transpose, armnn::TransposeDescriptor({axes.data(), static_cast<unsigned int>(axes.size())}),
            {in.Input(0)});
}

constexpr std::pair<std::string_view, Import> kBuiltins[] = {
    {"ABS", Unary<UnaryOperation::Abs>},
    {"ADD", Binary<BinaryOperation::Add, AddOptions>},
    {"AVERAGE_POOL_2D", Pool<armnn::PoolingAlgorithm::Average>},
    {"CAST", Cast},
    {"CEIL", Unary<UnaryOperation::Ceil>},
    {"CONCATENATION", Concatenate},
    {"CONV_2D", Convolve<LayerType::Convolution2d, armnn::Convolution2dDescriptor, Conv2DOptions>},
    {"COS", Unary<UnaryOperation::Cos>},
    {"DEPTHWISE_CONV_2D",
     Convolve<LayerType::DepthwiseConvolution2d, armnn::DepthwiseConvolution2dDescriptor, DepthwiseConv2DOptions>},
    {"DEQUANTIZE", Plain<LayerType::Dequantize>},
    {"DIV", Binary<BinaryOperation::Div, DivOptions>},
    {"ELU", Activate<ActivationFunction::Elu, 1>},
    {"EQUAL", Compare<ComparisonOperation::Equal>},
    {"EXP", Unary<UnaryOperation::Exp>},
    {"EXPAND_DIMS", ExpandDims},
    {"FLOOR", Plain<LayerType::Floor>},
    {"FLOOR_DIV", Binary<BinaryOperation::FloorDiv>},
    {"FULLY_CONNECTED", FullyConnected},
    {"GELU", Gelu},
    {"GREATER", Compare<ComparisonOperation::Greater>},
    {"GREATER_EQUAL", Compare<ComparisonOperation::GreaterOrEqual>},
    {"HARD_SWISH", Activate<ActivationFunction::HardSwish>},
    {"L2_POOL_2D", Pool<armnn::PoolingAlgorithm::L2>},
    {"LEAKY_RELU", LeakyRelu},
    {"LESS", Compare<ComparisonOperation::Less>},
    {"LESS_EQUAL", Compare<ComparisonOperation::LessOrEqual>},
    {"LOG", Unary<UnaryOperation::Log>},
    {"LOGICAL_AND", Logic<armnn::LogicalBinaryOperation::LogicalAnd>},
    {"LOGICAL_NOT", Unary<UnaryOperation::LogicalNot>},
    {"LOGICAL_OR", Logic<armnn::LogicalBinaryOperation::LogicalOr>},
    {"LOGISTIC", Activate<ActivationFunction::Sigmoid>},
    {"MAXIMUM", Binary<BinaryOperation::Maximum>},
    {"MAX_POOL_2D", Pool<armnn::PoolingAlgorithm::Max>},
    {"MEAN", Mean},
    {"MINIMUM", Binary<BinaryOperation::Minimum>},
    {"MUL", Binary<BinaryOperation::Mul, MulOptions>},
    {"NEG", Unary<UnaryOperation::Neg>},
    {"NOT_EQUAL", Compare<ComparisonOperation::NotEqual>},
    {"PAD", Pad},
    {"PADV2", Pad},
    {"POW", Binary<BinaryOperation::Power>},
    {"PRELU", Plain<LayerType::Prelu>},
    {"QUANTIZE", Plain<LayerType::Quantize>},
    {"RELU", Activate<ActivationFunction::ReLu>},
    {"RELU6", Activate<ActivationFunction::BoundedReLu, 6, 0>},
    {"RELU_0_TO_1", Activate<ActivationFunction::BoundedReLu, 1, 0>},
    {"RELU_N1_TO_1", Activate<ActivationFunction::BoundedReLu, 1, -1>},
    {"RESHAPE", Reshape},
    {"ROUND", Unary<UnaryOperation::Round>},
    {"RSQRT", Unary<UnaryOperation::Rsqrt>},
    {"SELECT", Select},
    {"SELECT_V2", Plain<LayerType::Select>},
    {"SIN", Unary<UnaryOperation::Sin>},
    {"SOFTMAX", Softmax},
    {"SQRT", Unary<UnaryOperation::Sqrt>},
    {"SQUARE", Square},
    {"SQUARED_DIFFERENCE", Binary<BinaryOperation::SqDiff>},
    {"SQUEEZE", Squeeze},
    {"SUB", Binary<BinaryOperation::Sub, SubOptions>},
    {"TANH", Activate<ActivationFunction::TanH, 1, 1>},
    {"TRANSPOSE", Transpose},
};

} // namespace

Import FindBuiltin(std::string_view name) {
    const auto* found = std::ranges::find(kBuiltins, name, &std::pair<std::string_view, Import>::first);
    return found == std::end(kBuiltins) ? nullptr : found->second;
}

} // namespace tenon::tflite
