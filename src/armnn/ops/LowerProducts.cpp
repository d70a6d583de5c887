#include "ops/Inference.hpp"
#include "ops/LargeBias.hpp"
#include "ops/Lowerings.hpp"
#include "ops/Operators.hpp"

#include <algorithm>

// Convolutions. Quantized ones stay exact sums that are rounded once.
namespace tenon {
namespace {

using namespace armnn;

void RequireScalesAlong(const Operand& weights, unsigned int axis) {
    Require(!weights.info.HasMultipleQuantizationScales() || weights.info.GetQuantizationDim() == Optional(axis),
            "the weights' scales must be along dimension {}, the output channels", axis);
}

/// One axis of a transposed convolution as an ordinary one, which makes `stride` outputs for each input.
struct Upsampling {
    Upsampling(Size input, size_t itsTaps, size_t itsStride, Margin padding, std::optional<Size> wanted)
        : taps(itsTaps), stride(itsStride), cut(padding.before) {
        Require(taps > 0 && stride > 0, "the filter and the strides must not be empty");
        const Size whole = CountOf(Sizes{input - 1, stride}) + taps;
        Require((padding.before + padding.after < whole) | wanted.has_value(),
                "the padding leaves nothing of an output of {}", whole);
        output = wanted.value_or(whole - padding.before - padding.after);
        positions = Max(DivideUp(cut + output, Size(stride)), input);
        extra = positions - input;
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
    Size cut;
    Size output;
    Size positions;
    Size extra;
};

/// Some phases of a transposed convolution of `image`, which is NHWC. The result is
/// [images * y.positions, x.positions, rows.count, columns.count * output channels].
Operand ConvolvePhases(Builder& b, const Layer& layer, const Operand& image, const Upsampling& y,
                       const Upsampling::Phases& rows, const Upsampling& x, const Upsampling::Phases& columns) {
    const auto& d = layer.Parameters<TransposeConvolution2dDescriptor>();
    const Dims filter = ImageSizes(layer.inputs[1], d.m_DataLayout, "weights").Numbers();
    const size_t outputs = filter[0];
    const Dims phases = {ElementCount({rows.count, columns.count, outputs}), rows.taps, columns.taps, filter[3]};
    const Sizes result = {SizesOf(image)[0] * y.positions, x.positions, rows.count, columns.count * outputs};
    std::optional<Operand> bias;
    if (d.m_BiasEnabled) {
        Require(IsEqual(CountOf(layer.inputs[2]), outputs), "the bias is {}, but there are {} output channels",
                layer.inputs[2], outputs);
        bias = b.Rearranged(layer.inputs[2], {phases[0]}, "repeated", [&](size_t index) { return index % outputs; });
    }
    if (rows.taps == 0 || columns.taps == 0) {
        return bias ? b.BroadcastTo(b.Reshape(b.As(*bias, image.info), {result[2], result[3]}), result)
                    : b.Filled(result, image.info, 0);
    }

    const std::string order = fmt::format("phases {}+{} of {} by {}+{} of {} in {}", rows.first, rows.count, y.stride,
                                          columns.first, columns.count, x.stride, NameOf(d.m_DataLayout));
    const Operand weights = b.Rearranged(layer.inputs[1], phases, order, [&](size_t index) -> std::optional<size_t> {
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
    SetImageMargins(plain, {rows.taps - 1, y.extra}, {columns.taps - 1, x.extra});
    const Results inputs = bias ? Results{image, weights, *bias} : Results{image, weights};
    return b.Reshape(b.Add(LayerType::Convolution2d, plain, inputs, OutputTypeOf(layer)), result);
}

/// A convolution of an empty image. The channels are last by now.
Operand OfPaddingAlone(Builder& b, const Layer& layer) {
    Sizes window = SizesOf(layer.inputs[1]);
    window[0] = 1;
    window[3] = SizesOf(layer.inputs[0])[3];
    const std::shared_ptr<BaseDescriptor> unpadded = layer.descriptor->Clone();
    SetImageMargins(*unpadded, {}, {});
    SetField(*unpadded, "DilationX", 1);
    SetField(*unpadded, "DilationY", 1);
    Results inputs = layer.inputs;
    inputs[0] = b.Filled(window, layer.Input(), 0);
    return b.BroadcastTo(b.AddShared(layer.type, unpadded, inputs, layer.Output()), SizesOf(layer.outputs[0]));
}

/// The product, and then the sum with the bias. The channels are last by now.
Operand WithBiasApart(Builder& b, const Layer& layer) {
    const std::shared_ptr<BaseDescriptor> unbiased = layer.descriptor->Clone();
    unbiased->SetField("BiasEnabled", int64_t{0});
    const Operand product = b.AddShared(layer.type, unbiased, {layer.inputs[0], layer.inputs[1]});
    return b.Plus(product, b.As(b.Reshape(layer.inputs[2], {SizesOf(product).back()}), product.info));
}

} // namespace

/// For backends that take Float32 with constant weights only, and sum bytes in 32 bits.
Results LowerConvolution(Builder& b, const Layer& layer) {
    if (layer.type != LayerType::FullyConnected && !IsBasic(layer)) {
        return {OfPaddingAlone(b, layer)};
    }
    if (Results results = LowerLargeBias(b, layer); !results.empty()) {
        return results;
    }
    if (layer.Input().GetDataType() == DataType::Float16 || !IsBasic(layer)) {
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
    const Size outputs = SizesOf(layer.inputs[1])[OutputAxisOfWeights(layer)];
    const Size depth = SizesOf(layer.inputs[1])[1 - OutputAxisOfWeights(layer)];
    const BatchMatMulDescriptor descriptor(false, layer.Parameters<FullyConnectedDescriptor>().m_TransposeWeightMatrix);
    const Operand product =
        b.Add(LayerType::BatchMatMul, descriptor,
              {b.Reshape(layer.inputs[0], {CountOf(layer.inputs[0]) / depth, depth}), layer.inputs[1]}, layer.Output());
    return {layer.inputs.size() > 2 ? b.Plus(product, b.ToFloat(b.Reshape(layer.inputs[2], {outputs}))) : product};
}

Results LowerTransposeConvolution(Builder& b, const Layer& layer) {
    const auto& d = layer.Parameters<TransposeConvolution2dDescriptor>();
    const Sizes in = ImageSizes(layer.inputs[0], d.m_DataLayout, "input");
    const Dims filter = ImageSizes(layer.inputs[1], d.m_DataLayout, "weights").Numbers();
    RequireScalesAlong(layer.inputs[1], 0);
    Require(!d.m_OutputShapeEnabled || d.m_OutputShape.size() == 4, "the output's shape must have 4 dimensions");
    const bool isNhwc = d.m_DataLayout == DataLayout::NHWC;
    const Sizes outputShape = FieldOf(d, "OutputShape", d.m_OutputShape);
    const auto wanted = [&](size_t axis) {
        return d.m_OutputShapeEnabled ? std::optional(outputShape[isNhwc ? axis : axis + 1]) : std::nullopt;
    };
    const auto [above, beside] = ImageMargins(d);
    const Upsampling y(in[1], filter[1], d.m_StrideY, above, wanted(1));
    const Upsampling x(in[2], filter[2], d.m_StrideX, beside, wanted(2));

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
    const Dims filter = DimsOf(layer.inputs[1]);
    Require(RankOf(layer.inputs[0]) == 5 && filter.size() == 5,
            "the input {} and the weights {} must have 5 dimensions", layer.inputs[0], ToString(filter));
    RequireScalesAlong(layer.inputs[1], 4);
    const Operand volume = b.ToChannelsLast(layer.inputs[0], d.m_DataLayout);
    const Sizes in = SizesOf(volume);
    Require(IsEqual(in[4], filter[3]), "the input has {} channels, and the weights {}", in[4], filter[3]);
    const Sliding z = Slide({in[1], filter[0], d.m_StrideZ, d.m_DilationZ, FieldOf(d, "PadFront", d.m_PadFront),
                             FieldOf(d, "PadBack", d.m_PadBack)});
    const Operand padded = b.PadAxis(volume, 1, z.padBefore, z.padAfter);
    Results frames;
    for (size_t tap = 0; tap < filter[0]; ++tap) {
        frames.push_back(b.SliceAxis(padded, 1, tap * z.dilation, z.output, z.stride));
    }

    const size_t channels = filter[3];
    const size_t depth = filter[0] * channels;
    const size_t taps = filter[1] * filter[2];
    Results inputs = layer.inputs;
    inputs[0] = b.Reshape(b.Concat(frames, 4), {in[0] * z.output, in[2], in[3], depth});
    inputs[1] =
        b.Rearranged(layer.inputs[1], {filter[4], filter[1], filter[2], depth}, "frames joined", [&](size_t index) {
            return ((index % depth / channels * taps + index / depth % taps) * channels + index % channels) *
                       filter[4] +
                   index / depth / taps;
        });
    Convolution2dDescriptor plain;
    CopyFields(d, plain);
    plain.m_DataLayout = DataLayout::NHWC;
    const Operand images = b.Add(LayerType::Convolution2d, plain, inputs, OutputTypeOf(layer));
    return {b.ToLayout(b.Reshape(images, {in[0], z.output, SizesOf(images)[1], SizesOf(images)[2], filter[4]}),
                       d.m_DataLayout)};
}

} // namespace tenon
