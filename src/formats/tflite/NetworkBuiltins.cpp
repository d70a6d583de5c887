#include "formats/tflite/Builtins.hpp"
#include "ops/SpreadOut.hpp"

#include <tenon/Elements.hpp>

#include <cstring>

// Products, pooling, reductions and normalizations.
namespace tenon::tflite {
namespace {

using armnn::DataLayout;
using armnn::PoolingAlgorithm;
using armnn::ReduceOperation;

Sizes SizesOfRank(const Operand& operand, size_t rank) {
    Require(RankOf(operand) == rank, "an input is {}, but must have {} dimensions", operand, rank);
    return SizesOf(operand);
}

/// The padding before and after an axis. SAME gives ceil(size / stride) outputs, and an odd one out goes after.
Margin PaddingOf(Padding padding, Size size, Size taps, int64_t stride, int64_t dilation = 1) {
    Require(stride >= 1 && dilation >= 1, "a stride and its dilation are {} and {}, but must be at least 1", stride,
            dilation);
    Require(padding == Padding::Same || padding == Padding::Valid, "padding {} is unknown", static_cast<int>(padding));
    const Sliding window{size, taps, static_cast<size_t>(stride), static_cast<size_t>(dilation)};
    const Size total = padding == Padding::Same ? NotNegative(SamePadding(window), "the padding") : 0;
    return {total / 2, total - total / 2};
}

/// Sets the strides and the padding. `image` and `filter` have their height at 1, and their width at 2.
template <typename Descriptor, typename Table>
Descriptor WithWindow(const Table& options, const Sizes& image, const Sizes& filter) {
    Descriptor descriptor;
    int64_t dilations[] = {1, 1};
    if constexpr (requires { options.dilation_h; }) {
        dilations[0] = descriptor.m_DilationY = Unsigned(options.dilation_h, "the dilation");
        dilations[1] = descriptor.m_DilationX = Unsigned(options.dilation_w, "the dilation");
    }
    const Margin above = PaddingOf(options.padding, image[1], filter[1], options.stride_h, dilations[0]);
    SetImageMargins(descriptor, above, PaddingOf(options.padding, image[2], filter[2], options.stride_w, dilations[1]));
    descriptor.m_StrideY = static_cast<uint32_t>(options.stride_h);
    descriptor.m_StrideX = static_cast<uint32_t>(options.stride_w);
    descriptor.m_DataLayout = DataLayout::NHWC;
    return descriptor;
}

bool AreSymmetricBytes(const Operand& weights) {
    return weights.constant && PlainType(weights.info.GetDataType()) == DataType::Int8 &&
           weights.info.GetQuantizationOffset() == 0;
}

/// The input, the weights and any bias. Quantized weights for a float input are dequantized, which folds at load,
/// unless the layer takes them as bytes.
std::vector<Operand> WithWeights(Importer& in, size_t input, size_t bias, bool takesBytes = false) {
    std::vector<Operand> inputs = {in.Input(input), in.Input(1)};
    if (IsFloatType(inputs[0].info.GetDataType()) && inputs[1].info.IsQuantized()) {
        const Operand weights = in.HybridWeights(1);
        inputs[1] = takesBytes && AreSymmetricBytes(weights) ? weights : in.As(weights, inputs[0].info);
    }
    if (in.HasInput(bias)) {
        inputs.push_back(in.Input(bias));
    }
    return inputs;
}

template <LayerType Type, typename Descriptor, typename Table>
void Convolve(Importer& in) {
    const auto options = in.Options<Table>();
    auto descriptor = WithWindow<Descriptor>(options, SizesOfRank(in.Input(0), 4), SizesOfRank(in.Input(1), 4));
    descriptor.m_BiasEnabled = in.HasInput(2);
    // A convolution of a single pixel is a dense layer in all but name.
    const bool isDense = Type == LayerType::Convolution2d && CountOf(SizesOf(in.Input(0)).Part(1, 3)) == 1;
    in.Emit(Type, descriptor, WithWeights(in, 0, 2, isDense), options.activation);
}

void Convolve3d(Importer& in) {
    const auto options = in.Options<Conv3DOptions>();
    const Sizes volume = SizesOfRank(in.Input(0), 5);
    const Sizes filter = SizesOfRank(in.Input(1), 5);
    auto descriptor = WithWindow<armnn::Convolution3dDescriptor>(options, {volume.begin() + 1, volume.end()}, filter);
    const Margin inDepth = PaddingOf(options.padding, volume[1], filter[0], options.stride_d, options.dilation_d);
    SetField(descriptor, "PadFront", inDepth.before);
    SetField(descriptor, "PadBack", inDepth.after);
    descriptor.m_StrideZ = static_cast<uint32_t>(options.stride_d);
    descriptor.m_DilationZ = static_cast<uint32_t>(options.dilation_d);
    descriptor.m_BiasEnabled = in.HasInput(2);
    descriptor.m_DataLayout = DataLayout::NDHWC;
    in.Emit(LayerType::Convolution3d, descriptor, WithWeights(in, 0, 2), options.activation);
}

/// The padding is that of the convolution that would take the output back.
void EmitTransposeConvolution(Importer& in, const TransposeConvOptionsT& options, const Sizes& output,
                              const std::vector<Operand>& inputs) {
    Require(output.size() == 4, "the output's shape {} must have 4 dimensions", output);
    auto descriptor = WithWindow<armnn::TransposeConvolution2dDescriptor>(options, output, SizesOfRank(inputs[1], 4));
    descriptor.m_BiasEnabled = inputs.size() > 2;
    descriptor.m_OutputShapeEnabled = true;
    SetField(descriptor, "OutputShape", output);
    in.Emit(LayerType::TransposeConvolution2d, descriptor, inputs, options.activation);
}

void TransposeConvolve(Importer& in) {
    const Sizes output = in.Shape(0, "output's shape");
    EmitTransposeConvolution(in, in.Options<TransposeConvOptions>(), output, WithWeights(in, 2, 3));
}

/// MediaPipe's transposed convolution with a bias. Its options are three 32-bit integers.
void TransposeConvolveWithBias(Importer& in) {
    struct {
        int32_t padding; ///< 1 for SAME, and 2 for VALID
        int32_t strideX;
        int32_t strideY;
    } given{};
    const std::vector<uint8_t> bytes = in.CustomOptions();
    Require(bytes.size() >= sizeof(given), "its options are damaged");
    std::memcpy(&given, bytes.data(), sizeof(given));
    Require(given.padding == 1 || given.padding == 2, "its padding is neither SAME nor VALID");
    TransposeConvOptionsT options;
    options.padding = given.padding == 1 ? Padding::Same : Padding::Valid;
    options.stride_w = given.strideX;
    options.stride_h = given.strideY;

    Sizes output = SizesOfRank(in.Input(0), 4);
    const Sizes filter = SizesOfRank(in.Input(1), 4);
    for (const size_t axis : {1, 2}) {
        const int32_t stride = axis == 1 ? given.strideY : given.strideX;
        output[axis] = (output[axis] - 1) * stride + (options.padding == Padding::Same ? stride : filter[axis]);
    }
    output[3] = filter[0];
    EmitTransposeConvolution(in, options, output, WithWeights(in, 0, 2));
}

/// The weights are [D,H,W,O,I].
void TransposeConvolve3d(Importer& in) {
    const auto options = in.Options<Conv3DOptions>();
    const Sizes output = in.Shape(0, "output's shape");
    Require(output.size() == 5, "the output's shape {} must have 5 dimensions", output);
    std::vector<Operand> inputs = WithWeights(in, 2, 3);
    const Sizes volume = SizesOfRank(inputs[0], 5);
    const Sizes filter = SizesOfRank(inputs[1], 5);
    const int strides[] = {options.stride_d, options.stride_h, options.stride_w};
    const int dilations[] = {options.dilation_d, options.dilation_h, options.dilation_w};
    for (size_t axis = 0; axis < 3; ++axis) {
        const Margin cut = PaddingOf(options.padding, output[axis + 1], filter[axis], strides[axis], dilations[axis]);
        const Sliding window{.input = volume[axis + 1],
                             .taps = filter[axis],
                             .stride = static_cast<size_t>(strides[axis]),
                             .dilation = static_cast<size_t>(dilations[axis]),
                             .padBefore = cut.before,
                             .output = output[axis + 1]};
        inputs[0] = SpreadOut(in, inputs[0], axis + 1, window);
    }
    const Operand mirrored =
        in.Add(LayerType::ReverseV2, armnn::NullDescriptor(), {inputs[1], in.Integers({3}, {0, 1, 2})});
    inputs[1] = in.Transpose(mirrored, {0, 1, 2, 4, 3});

    armnn::Convolution3dDescriptor descriptor;
    descriptor.m_DilationZ = static_cast<uint32_t>(options.dilation_d);
    descriptor.m_DilationY = static_cast<uint32_t>(options.dilation_h);
    descriptor.m_DilationX = static_cast<uint32_t>(options.dilation_w);
    descriptor.m_BiasEnabled = inputs.size() > 2;
    in.Emit(LayerType::Convolution3d, descriptor, inputs, options.activation);
}

/// For a quantized product of types that no kernel takes. Its bias counts in units of the sum.
std::vector<Operand> AsRealProduct(Importer& in) {
    std::vector<Operand> inputs = {in.ToFloat(in.Input(0)), in.ToFloat(in.Input(1))};
    if (in.HasInput(2)) {
        const std::vector<float> scales = in.Input(1).info.GetQuantizationScales();
        const Operand units = in.Times(in.Floats({scales.size()}, scales), in.Scalar(in.InputScale(0)));
        inputs.push_back(in.Times(in.ToFloat(in.Input(2)), units));
    }
    return inputs;
}

void FullyConnected(Importer& in) {
    const auto options = in.Options<FullyConnectedOptions>();
    Require(options.weights_format == 0, "shuffled weights are not supported");
    armnn::FullyConnectedDescriptor descriptor;
    descriptor.m_BiasEnabled = in.HasInput(2);
    descriptor.m_TransposeWeightMatrix = true;
    descriptor.m_KeepDimensions = options.keep_num_dims;
    if (ChangesKind(in) || (in.Input(0).info.IsQuantized() && in.Input(1).info.GetDataType() == DataType::QSymmS16)) {
        in.Yield(in.Add(LayerType::FullyConnected, descriptor, AsRealProduct(in)), options.activation);
        return;
    }
    in.Emit(LayerType::FullyConnected, descriptor, WithWeights(in, 0, 2, true), options.activation);
}

void MatMul(Importer& in) {
    const auto options = in.Options<BatchMatMulOptions>();
    const Operand right = in.Input(1);
    const armnn::BatchMatMulDescriptor product(options.adjoint_x, options.adjoint_y);
    if (in.OutputType().GetDataType() == DataType::Signed32) {
        // TFLite gives the sums of the stored values, whatever their scales and zero points.
        const auto stored = [&](const Operand& x) {
            Require(PlainType(x.info.GetDataType()) == DataType::Int8, "sums in Signed32 need inputs of int8");
            return in.Cast(x, {{1}, DataType::QAsymmS8, 1});
        };
        in.Emit(LayerType::BatchMatMul, product, {stored(in.Input(0)), stored(right)});
    } else if (AreSymmetricBytes(right) && RankOf(right) == 2 && !options.adjoint_x) {
        armnn::FullyConnectedDescriptor descriptor;
        descriptor.m_TransposeWeightMatrix = options.adjoint_y;
        descriptor.m_KeepDimensions = true;
        in.Emit(LayerType::FullyConnected, descriptor, in.Inputs());
    } else if (in.Input(0).info.IsQuantized() &&
               !IsSameKind(in.Input(0).info.GetDataType(), right.info.GetDataType())) {
        in.Yield(in.Add(LayerType::BatchMatMul, product, AsRealProduct(in)));
    } else {
        in.Emit(LayerType::BatchMatMul, product, WithWeights(in, 0, 2));
    }
}

template <PoolingAlgorithm Algorithm>
void Pool(Importer& in) {
    const auto options = in.Options<Pool2DOptions>();
    const uint32_t height = Unsigned(options.filter_h, "the filter's height");
    const uint32_t width = Unsigned(options.filter_w, "the filter's width");
    auto descriptor = WithWindow<armnn::Pooling2dDescriptor>(options, SizesOfRank(in.Input(0), 4), {1, height, width});
    descriptor.m_PoolType = Algorithm;
    descriptor.m_PoolHeight = height;
    descriptor.m_PoolWidth = width;
    in.Emit(LayerType::Pooling2d, descriptor, in.Inputs(), options.activation);
}

template <ReduceOperation Operation>
void Reduce(Importer& in) {
    in.Yield(ReduceAxes(in, Operation, in.Input(0), in.Values(1, "axes"), in.Options<ReducerOptions>().keep_dims,
                        in.OutputType()));
}

template <ReduceOperation Operation>
void ReduceBooleans(Importer& in) {
    in.Yield(ReduceAxes(in, Operation, in.ToFloat(in.Input(0)), in.Values(1, "axes"),
                        in.Options<ReducerOptions>().keep_dims));
}

template <armnn::ArgMinMaxFunction Kind>
void FindBest(Importer& in) {
    armnn::ArgMinMaxDescriptor descriptor;
    descriptor.m_Function = Kind;
    descriptor.m_Axis = static_cast<int>(AxisAmong(IntegerOf(in.Known(1), "axis"), RankOf(in.Input(0))));
    in.Emit(LayerType::ArgMinMax, descriptor, {in.Input(0)});
}

void Accumulate(Importer& in) {
    const auto options = in.Options<CumsumOptions>();
    in.Yield(CumulativeSum(in, in.Input(0), AxisAmong(IntegerOf(in.Known(1), "axis"), RankOf(in.Input(0))),
                           options.exclusive, options.reverse, in.OutputType()));
}

void Softmax(Importer& in) {
    armnn::SoftmaxDescriptor descriptor;
    descriptor.m_Beta = in.Options<SoftmaxOptions>().beta;
    if (ChangesKind(in)) {
        in.Yield(in.Add(LayerType::Softmax, descriptor, {in.ToFloat(in.Input(0))}));
    } else {
        in.Emit(LayerType::Softmax, descriptor, in.Inputs());
    }
}

void NormalizeLength(Importer& in) {
    armnn::L2NormalizationDescriptor descriptor;
    descriptor.m_DataLayout = DataLayout::NHWC;
    in.Emit(LayerType::L2Normalization, descriptor, in.Inputs(), in.Options<L2NormOptions>().activation);
}

void NormalizeLocally(Importer& in) {
    const auto options = in.Options<LocalNormOptions>();
    armnn::NormalizationDescriptor descriptor;
    descriptor.m_NormSize = 2 * Unsigned(options.radius, "the radius") + 1;
    descriptor.m_K = options.bias;
    descriptor.m_Alpha = options.alpha;
    descriptor.m_Beta = options.beta;
    descriptor.m_DataLayout = DataLayout::NHWC;
    in.Emit(LayerType::Normalization, descriptor, in.Inputs());
}

constexpr Builtin kNetwork[] = {
    {"ARG_MAX", FindBest<armnn::ArgMinMaxFunction::Max>},
    {"ARG_MIN", FindBest<armnn::ArgMinMaxFunction::Min>},
    {"AVERAGE_POOL_2D", Pool<PoolingAlgorithm::Average>},
    {"BATCH_MATMUL", MatMul},
    {"CONV_2D", Convolve<LayerType::Convolution2d, armnn::Convolution2dDescriptor, Conv2DOptions>},
    {"CONV_3D", Convolve3d},
    {"CONV_3D_TRANSPOSE", TransposeConvolve3d},
    {"Convolution2DTransposeBias", TransposeConvolveWithBias},
    {"CUMSUM", Accumulate},
    {"DEPTHWISE_CONV_2D",
     Convolve<LayerType::DepthwiseConvolution2d, armnn::DepthwiseConvolution2dDescriptor, DepthwiseConv2DOptions>},
    {"FULLY_CONNECTED", FullyConnected},
    {"L2_NORMALIZATION", NormalizeLength},
    {"L2_POOL_2D", Pool<PoolingAlgorithm::L2>},
    {"LOCAL_RESPONSE_NORMALIZATION", NormalizeLocally},
    {"LOG_SOFTMAX", [](Importer& in) { in.Emit(LayerType::LogSoftmax, armnn::LogSoftmaxDescriptor(), in.Inputs()); }},
    {"LSTM", ImportLstm},
    {"MAX_POOL_2D", Pool<PoolingAlgorithm::Max>},
    {"MEAN", Reduce<ReduceOperation::Mean>},
    {"REDUCE_ALL", ReduceBooleans<ReduceOperation::Min>},
    {"REDUCE_ANY", ReduceBooleans<ReduceOperation::Max>},
    {"REDUCE_MAX", Reduce<ReduceOperation::Max>},
    {"REDUCE_MIN", Reduce<ReduceOperation::Min>},
    {"REDUCE_PROD", Reduce<ReduceOperation::Prod>},
    {"SOFTMAX", Softmax},
    {"SUM", Reduce<ReduceOperation::Sum>},
    {"TFLite_Detection_PostProcess", ImportDetection},
    {"TRANSPOSE_CONV", TransposeConvolve},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", ImportSequenceLstm},
};

} // namespace

std::span<const Builtin> NetworkBuiltins() { return kNetwork; }

} // namespace tenon::tflite
