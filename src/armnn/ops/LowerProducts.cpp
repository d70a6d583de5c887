#include "ops/Inference.hpp"
#include "ops/Lowerings.hpp"
#include "ops/Operators.hpp"

#include <tenon/backend/Broadcast.hpp>
#include <tenon/backend/Convolution.hpp>

#include <algorithm>
#include <numeric>

// Convolutions and matrix products. Quantized ones stay exact sums that are rounded once.
namespace tenon {
namespace {

using namespace armnn;

TensorInfo OutputTypeOf(const Layer& layer) { return IsSet(layer.Output()) ? layer.Output() : layer.Input(); }

void RequireScalesAlong(const Operand& weights, unsigned int axis) {
    Require(!weights.info.HasMultipleQuantizationScales() || weights.info.GetQuantizationDim() == Optional(axis),
            "the weights' scales must be along dimension {}, the output channels", axis);
}

/// One axis of a transposed convolution as an ordinary one, which makes `stride` outputs for each input.
struct Upsampling {
    Upsampling(size_t input, size_t itsTaps, size_t itsStride, size_t padBefore, size_t padAfter,
               std::optional<size_t> wanted)
        : taps(itsTaps), stride(itsStride), cut(padBefore) {
        Require(input > 0 && taps > 0 && stride > 0, "the image, the filter and the strides must not be empty");
        const size_t whole = (input - 1) * stride + taps;
        Require(wanted || padBefore + padAfter < whole, "the padding leaves nothing of an output of {}", whole);
        output = wanted.value_or(whole - padBefore - padAfter);
        positions = std::max(DivideUp(cut + output, stride), input);
        extra = static_cast<uint32_t>(positions - input);
    }

    /// Neighbouring phases, which are places of an output within a stride, and the count of taps that each has.
    struct Phases {
        size_t first;
        size_t count;
        size_t taps;
    };

    /// If the stride doesn't divide the taps, later phases have one tap fewer. With `mayPad`, they get one of weight 0
    /// instead, which is not for floats: it would spread a NaN or an infinity to outputs that don't depend on it.
    std::vector<Phases> Groups(bool mayPad) const {
        const size_t longer = taps % stride;
        if (longer == 0 || mayPad) {
            return {{0, stride, DivideUp(taps, stride)}};
        }
        return {{0, longer, taps / stride + 1}, {longer, stride - longer, taps / stride}};
    }

    /// Which of the layer's taps a tap of a group's phase is. It may be past the last.
    size_t TapOf(const Phases& group, size_t phase, size_t tap) const {
        return group.first + phase + (group.taps - 1 - tap) * stride;
    }

    size_t taps;
    size_t stride;
    size_t cut;
    size_t output;
    size_t positions;
    uint32_t extra;
};

/// Some phases of a transposed convolution of `image`, which is NHWC. The result is
/// [images * y.positions, x.positions, rows.count, columns.count * output channels].
Operand ConvolvePhases(Builder& b, const Layer& layer, const Operand& image, const Upsampling& y,
                       const Upsampling::Phases& rows, const Upsampling& x, const Upsampling::Phases& columns) {
    const auto& d = layer.Parameters<TransposeConvolution2dDescriptor>();
    const Dims filter = ImageDims(layer.Input(1), d.m_DataLayout, "weights");
    const size_t outputs = filter[0];
    const Dims phases = {ElementCount({rows.count, columns.count, outputs}), rows.taps, columns.taps, filter[3]};
    const Dims result = {DimsOf(image)[0] * y.positions, x.positions, rows.count, columns.count * outputs};
    std::optional<Operand> bias;
    if (d.m_BiasEnabled) {
        Require(layer.Input(2).GetNumElements() == outputs, "the bias is {}, but there are {} output channels",
                ToString(layer.Input(2)), outputs);
        bias = b.Rearranged(layer.inputs[2], {phases[0]}, [&](size_t index) { return index % outputs; });
    }
    if (rows.taps == 0 || columns.taps == 0) {
        return bias ? b.BroadcastTo(b.Reshape(b.As(*bias, image.info), {result[2], result[3]}), result)
                    : b.Filled(result, image.info, 0);
    }

    const Operand weights = b.Rearranged(layer.inputs[1], phases, [&](size_t index) -> std::optional<size_t> {
        const size_t input = index % filter[3];
        const size_t tap = index / filter[3];
        const size_t channel = tap / (rows.taps * columns.taps);
        const size_t tapY = y.TapOf(rows, channel / outputs / columns.count, tap / columns.taps % rows.taps);
        const size_t tapX = x.TapOf(columns, channel / outputs % columns.count, tap % columns.taps);
        if (tapY >= y.taps || tapX >= x.taps) {
            return std::nullopt;
        }
        const size_t taps = y.taps * x.taps;
        const size_t place = tapY * x.taps + tapX;
        return channel % outputs * taps * filter[3] +
               (d.m_DataLayout == DataLayout::NHWC ? place * filter[3] + input : input * taps + place);
    });
    Convolution2dDescriptor plain;
    plain.m_DataLayout = DataLayout::NHWC;
    plain.m_BiasEnabled = d.m_BiasEnabled;
    plain.m_PadTop = static_cast<uint32_t>(rows.taps - 1);
    plain.m_PadLeft = static_cast<uint32_t>(columns.taps - 1);
    plain.m_PadBottom = y.extra;
    plain.m_PadRight = x.extra;
    const Results inputs = bias ? Results{image, weights, *bias} : Results{image, weights};
    return b.Reshape(b.Add(LayerType::Convolution2d, plain, inputs, OutputTypeOf(layer)), result);
}

/// An operand of a BatchMatMul with its matrices last, and not transposed.
Operand Matrices(Builder& b, const Operand& x, bool isTransposed, DataLayout layout) {
    Dims axes(DimsOf(x).size());
    std::iota(axes.begin(), axes.end(), 0);
    const bool hasChannels = layout == DataLayout::NHWC || layout == DataLayout::NDHWC;
    Require(axes.size() >= (hasChannels ? 3 : 2), "an input is {}, and has no matrices", ToString(x.info));
    if (hasChannels) {
        std::rotate(axes.end() - 3, axes.end() - 1, axes.end());
    }
    if (isTransposed) {
        std::swap(axes[axes.size() - 2], axes.back());
    }
    return b.Transpose(x, axes);
}

/// Of [B,M,K] by [B,K,N]. Quantized steps are multiplied as floats, in parts that are too short for fp32 to round.
/// If `type` is Signed32, the result is the sums themselves.
Operand MultiplyExactly(Builder& b, const Operand& left, const Operand& right, const TensorInfo& type) {
    const auto multiply = [&](const Operand& x, const Operand& y) {
        return b.Add(LayerType::BatchMatMul, BatchMatMulDescriptor(), {x, y});
    };
    if (!IsQuantized8BitType(left.info.GetDataType())) {
        return multiply(b.Widened(b.ToFloat(left), right), b.Widened(b.ToFloat(right), left));
    }

    constexpr size_t kExactDepth = 256;
    const TensorInfo floats({1}, DataType::Float32);
    const auto stepsOf = [&](const Operand& x) {
        return b.Minus(b.Cast(x, floats), b.Scalar(static_cast<float>(x.info.GetQuantizationOffset())));
    };
    const Operand x = stepsOf(left);
    const Operand y = stepsOf(right);
    const size_t depth = DimsOf(x)[2];
    std::optional<Operand> sum;
    for (size_t first = 0; first < depth; first += kExactDepth) {
        const size_t count = std::min(kExactDepth, depth - first);
        const Operand part = b.Cast(multiply(b.SliceAxis(x, 2, first, count), b.SliceAxis(y, 1, first, count)),
                                    {{1}, depth > kExactDepth ? DataType::Signed64 : DataType::Float32});
        sum = sum ? b.Plus(*sum, part) : part;
    }
    if (type.GetDataType() == DataType::Signed32) {
        return b.Cast(sum.value(), type);
    }
    const ElementType output(type);
    const Operand steps =
        b.Times(b.Cast(sum.value(), floats), b.Scalar(Multiplier(double{left.info.GetQuantizationScale()} *
                                                                 right.info.GetQuantizationScale() / output.scale)));
    return b.Cast(b.As(steps, {{1}, output.type, 1, output.offset}), type);
}

/// The product, and then the sum with the bias. The channels are last by now.
Operand WithBiasApart(Builder& b, const Layer& layer) {
    const std::shared_ptr<BaseDescriptor> unbiased = FindOperator(layer.type)->newDescriptor();
    for (const auto& [name, value] : layer.descriptor->GetFields()) {
        unbiased->SetField(name, name == "BiasEnabled" ? int64_t{0} : value);
    }
    const Operand product = b.AddShared(layer.type, unbiased, {layer.inputs[0], layer.inputs[1]});
    return b.Plus(product, b.As(b.Reshape(layer.inputs[2], {DimsOf(product).back()}), product.info));
}

} // namespace

/// For backends that take Float32 with constant weights only.
Results LowerConvolution(Builder& b, const Layer& layer) {
    if (layer.Input().GetDataType() == DataType::Float16) {
        Results inputs(layer.inputs.size());
        std::ranges::transform(layer.inputs, inputs.begin(), [&](const Operand& input) { return b.ToFloat(input); });
        return {b.AddShared(layer.type, layer.descriptor, inputs)};
    }
    if (layer.inputs.size() > 2 && layer.inputs[1].constant && !layer.inputs[2].constant &&
        !layer.Input().IsQuantized()) {
        return {WithBiasApart(b, layer)};
    }
    if (layer.type != LayerType::FullyConnected || layer.inputs[1].constant ||
        !IsSameKind(layer.Input().GetDataType(), layer.Input(1).GetDataType()) ||
        (layer.Input().IsQuantized() && (layer.inputs.size() > 2 || layer.Input(1).HasMultipleQuantizationScales()))) {
        return {};
    }
    const Convolution shape(layer);
    const BatchMatMulDescriptor descriptor(false, layer.Parameters<FullyConnectedDescriptor>().m_TransposeWeightMatrix);
    const Operand product =
        b.Add(LayerType::BatchMatMul, descriptor,
              {b.Reshape(layer.inputs[0], {shape.y.input, shape.inputChannels}), layer.inputs[1]}, layer.Output());
    return {shape.hasBias ? b.Plus(product, b.ToFloat(b.Reshape(layer.inputs[2], {shape.outputChannels}))) : product};
}

Results LowerTransposeConvolution(Builder& b, const Layer& layer) {
    const auto& d = layer.Parameters<TransposeConvolution2dDescriptor>();
    const Dims in = ImageDims(layer.Input(), d.m_DataLayout, "input");
    const Dims filter = ImageDims(layer.Input(1), d.m_DataLayout, "weights");
    RequireScalesAlong(layer.inputs[1], 0);
    Require(!d.m_OutputShapeEnabled || d.m_OutputShape.size() == 4, "the output's shape must have 4 dimensions");
    const bool isNhwc = d.m_DataLayout == DataLayout::NHWC;
    const auto wanted = [&](size_t axis) {
        return d.m_OutputShapeEnabled ? std::optional<size_t>(d.m_OutputShape[isNhwc ? axis : axis + 1]) : std::nullopt;
    };
    const Upsampling y(in[1], filter[1], d.m_StrideY, d.m_PadTop, d.m_PadBottom, wanted(1));
    const Upsampling x(in[2], filter[2], d.m_StrideX, d.m_PadLeft, d.m_PadRight, wanted(2));

    const Operand source = b.ToChannelsLast(layer.inputs[0], d.m_DataLayout);
    Results bands;
    for (const Upsampling::Phases& rows : y.Groups(source.info.IsQuantized())) {
        Results parts;
        for (const Upsampling::Phases& columns : x.Groups(source.info.IsQuantized())) {
            parts.push_back(ConvolvePhases(b, layer, source, y, rows, x, columns));
        }
        bands.push_back(b.Concat(parts, 3));
    }
    const size_t outputs = filter[0];
    const Operand image = b.Reshape(b.Transpose(b.Concat(bands, 2), {0, 2, 1, 3}),
                                    {in[0], y.positions * y.stride, x.positions * x.stride, outputs});
    return {b.ToLayout(b.Slice(image, {0, y.cut, x.cut, 0}, {in[0], y.output, x.output, outputs}), d.m_DataLayout)};
}

/// The frames under each tap of the depth are joined along the channels, and then convolved as a batch of images.
Results LowerConvolution3d(Builder& b, const Layer& layer) {
    const auto& d = layer.Parameters<Convolution3dDescriptor>();
    const Dims filter = DimsOf(layer.Input(1));
    Require(DimsOf(layer.Input()).size() == 5 && filter.size() == 5,
            "the input {} and the weights {} must have 5 dimensions", ToString(layer.Input()), ToString(filter));
    RequireScalesAlong(layer.inputs[1], 4);
    const Operand volume = b.ToChannelsLast(layer.inputs[0], d.m_DataLayout);
    const Dims in = DimsOf(volume);
    Require(in[4] == filter[3], "the input has {} channels, and the weights {}", in[4], filter[3]);
    const Window z = Slide({in[1], 0, filter[0], d.m_StrideZ, d.m_DilationZ, d.m_PadFront, d.m_PadBack});
    const Operand padded = b.Pad(volume, {{}, {d.m_PadFront, d.m_PadBack}, {}, {}, {}});
    Results frames;
    for (size_t tap = 0; tap < z.taps; ++tap) {
        frames.push_back(b.SliceAxis(padded, 1, tap * z.dilation, z.output, z.stride));
    }

    const size_t depth = z.taps * in[4];
    const size_t taps = filter[1] * filter[2];
    Results inputs = layer.inputs;
    inputs[0] = b.Reshape(b.Concat(frames, 4), {in[0] * z.output, in[2], in[3], depth});
    inputs[1] = b.Rearranged(layer.inputs[1], {filter[4], filter[1], filter[2], depth}, [&](size_t index) {
        return ((index % depth / in[4] * taps + index / depth % taps) * in[4] + index % in[4]) * filter[4] +
               index / depth / taps;
    });
    Convolution2dDescriptor plain;
    for (const auto& [name, value] : d.GetFields()) {
        plain.SetField(name, value);
    }
    plain.m_DataLayout = DataLayout::NHWC;
    const Operand images = b.Add(LayerType::Convolution2d, plain, inputs, OutputTypeOf(layer));
    return {b.ToLayout(b.Reshape(images, {in[0], z.output, DimsOf(images)[1], DimsOf(images)[2], filter[4]}),
                       d.m_DataLayout)};
}

Results LowerMatMul(Builder& b, const Layer& layer) {
    if (IsPlainMatMul(layer)) {
        return {};
    }
    const auto& d = layer.Parameters<BatchMatMulDescriptor>();
    RequireFloatOrQuantized(layer.Input());
    Require(!d.m_AdjointX && !d.m_AdjointY,
            "m_AdjointX and m_AdjointY ask for a matrix's adjugate, which Tenon doesn't compute; "
            "for TFLite's adj_x and adj_y, set m_TransposeX and m_TransposeY");
    const Operand left = Matrices(b, layer.inputs[0], d.m_TransposeX, d.m_DataLayoutX);
    const Operand right = Matrices(b, layer.inputs[1], d.m_TransposeY, d.m_DataLayoutY);
    const Dims x = DimsOf(left);
    const Dims y = DimsOf(right);
    const size_t rows = x[x.size() - 2];
    const size_t depth = x.back();
    const auto batch = BroadcastDims({x.begin(), x.end() - 2}, {y.begin(), y.end() - 2});
    Require(batch && depth == y[y.size() - 2] && depth > 0, "{} can't be multiplied by {}", ToString(x), ToString(y));
    const auto withBatch = [&](size_t height, size_t width) {
        Dims dims = batch.value();
        dims.insert(dims.end(), {height, width});
        return dims;
    };

    Operand product;
    const bool areWeights = layer.inputs[1].constant && ElementCount(y) == depth * y.back() &&
                            right.info.GetDataType() != DataType::QSymmS16 &&
                            OutputTypeOf(layer).GetDataType() != DataType::Signed32;
    if (areWeights) {
        product = b.Dense(left, b.Transpose(b.Reshape(right, {depth, y.back()}), {1, 0}), {}, OutputTypeOf(layer));
    } else {
        Require(left.info.IsQuantized()
                    ? IsQuantized8BitType(left.info.GetDataType()) == IsQuantized8BitType(right.info.GetDataType())
                    : !IsIntegerType(right.info.GetDataType()),
                "the inputs are {} and {}, but must have one type", NameOf(left.info.GetDataType()),
                NameOf(right.info.GetDataType()));
        const auto stacked = [&](const Operand& operand, size_t height, size_t width) {
            return b.Reshape(b.BroadcastTo(operand, withBatch(height, width)), {ElementCount(*batch), height, width});
        };
        product = MultiplyExactly(b, stacked(left, rows, depth), stacked(right, depth, y.back()), OutputTypeOf(layer));
    }
    product = b.Reshape(product, withBatch(rows, y.back()));

    Dims axes(batch->size() + 2);
    std::iota(axes.begin(), axes.end(), 0);
    if (d.m_DataLayoutX == DataLayout::NHWC || d.m_DataLayoutX == DataLayout::NDHWC) {
        std::rotate(axes.end() - 3, axes.end() - 2, axes.end());
    }
    return {b.Transpose(product, axes)};
}

bool IsPlainMatMul(const Layer& layer) {
    const Dims x = DimsOf(layer.Input());
    const Dims y = DimsOf(layer.Input(1));
    const DataType type = layer.Input().GetDataType();
    const bool areFloats =
        (type == DataType::Float32 || type == DataType::Float64) && layer.Input(1).GetDataType() == type;
    return areFloats && x.size() == 3 && y.size() == 3 && x[0] == y[0] && x[2] == y[1] && x[2] > 0 &&
           layer.Parameters<BatchMatMulDescriptor>() == BatchMatMulDescriptor();
}

std::vector<TensorInfo> InferMatMul(const Layer& layer) {
    if (!IsPlainMatMul(layer)) {
        return InferByLowering(layer);
    }
    const Dims x = DimsOf(layer.Input());
    return {OutputOfInputType(layer, {x[0], x[1], DimsOf(layer.Input(1))[2]})};
}

} // namespace tenon
