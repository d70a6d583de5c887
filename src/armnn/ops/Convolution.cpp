#include "ops/Inference.hpp"
#include "ops/Operators.hpp"

#include <tenon/backend/Convolution.hpp>

#include <algorithm>
#include <cmath>

// Convolution2d, DepthwiseConvolution2d and FullyConnected.
namespace tenon {
namespace {

/// A Convolution whose sizes may be free. Making one checks the layer's shapes.
struct Convolving {
    Size batch = 1;
    Sliding y;
    Sliding x;
    Size inputChannels;
    Size outputChannels;
    Size groups = 1;
    Sizes output;
};

/// `image` and `weights` are NHWC.
template <typename Descriptor>
Convolving SlideOver(const Descriptor& descriptor, const Sizes& image, const Sizes& weights, Size outputChannels) {
    const auto [above, beside] = ImageMargins(descriptor);
    const Sliding y =
        Slide({image[1], weights[1], descriptor.m_StrideY, descriptor.m_DilationY, above.before, above.after});
    const Sliding x =
        Slide({image[2], weights[2], descriptor.m_StrideX, descriptor.m_DilationX, beside.before, beside.after});
    return {.batch = image[0],
            .y = y,
            .x = x,
            .inputChannels = image[3],
            .outputChannels = outputChannels,
            .output = InLayout({image[0], y.output, x.output, outputChannels}, descriptor.m_DataLayout)};
}

Convolving DescribeFull(const Layer& layer) {
    const auto& descriptor = layer.Parameters<armnn::Convolution2dDescriptor>();
    const Sizes image = ImageSizes(layer.inputs[0], descriptor.m_DataLayout, "input");
    const Sizes weights = ImageSizes(layer.inputs[1], descriptor.m_DataLayout, "weights");
    Convolving shape = SlideOver(descriptor, image, weights, weights[0]);
    Require((image[3] > 0) & IsEqual(image[3] % weights[3], 0),
            "the input has {} channels, which is not a multiple of the weights' {}", image[3], weights[3]);
    shape.groups = image[3] / weights[3];
    Require(IsEqual(weights[0] % shape.groups, 0), "{} output channels don't divide into {} groups", weights[0],
            shape.groups);
    return shape;
}

Convolving DescribeDepthwise(const Layer& layer) {
    const auto& descriptor = layer.Parameters<armnn::DepthwiseConvolution2dDescriptor>();
    const Sizes image = ImageSizes(layer.inputs[0], descriptor.m_DataLayout, "input");
    const Sizes weights = ImageSizes(layer.inputs[1], armnn::DataLayout::NHWC, "weights");
    Require(IsEqual(weights[0], 1) & (image[3] > 0) & IsEqual(weights[3] % image[3], 0),
            "the weights are {}, but must be [1,H,W,I*M] for I = {} input channels", weights, image[3]);
    Convolving shape = SlideOver(descriptor, image, weights, weights[3]);
    shape.groups = image[3];
    return shape;
}

Convolving DescribeDense(const Layer& layer) {
    const Sizes input = SizesOf(layer.inputs[0]);
    const Sizes weights = SizesOf(layer.inputs[1]);
    Require(weights.size() == 2, "the weights are {}, but must have 2 dimensions", weights);
    Convolving shape;
    shape.outputChannels = weights[OutputAxisOfWeights(layer)];
    shape.inputChannels = weights[1 - OutputAxisOfWeights(layer)];

    if (layer.Parameters<armnn::FullyConnectedDescriptor>().m_KeepDimensions) {
        Require(input.empty() ? Condition(false) : IsEqual(input.back(), shape.inputChannels),
                "the input {} must end in the weights' {} to keep its dimensions", input, shape.inputChannels);
        shape.output = input.Part(0, input.size() - 1);
    } else {
        Require(IsEqual(CountOf(input) % shape.inputChannels, 0), "the input {} doesn't divide into rows of {} values",
                input, shape.inputChannels);
        shape.output = {CountOf(input) / shape.inputChannels};
    }
    shape.y.input = CountOf(shape.output);
    shape.y.output = shape.y.input;
    shape.output.push_back(shape.outputChannels);
    return shape;
}

Convolving Describe(const Layer& layer) {
    Require(CountOf(layer.inputs[1]) > 0, "the weights are empty");
    if (layer.type == LayerType::Convolution2d) {
        return DescribeFull(layer);
    }
    return layer.type == LayerType::DepthwiseConvolution2d ? DescribeDepthwise(layer) : DescribeDense(layer);
}

void CheckWeights(const Layer& layer) {
    const DataType input = layer.Input().GetDataType();
    const TensorInfo& weights = layer.Input(1);
    const bool isHybrid = layer.type != LayerType::DepthwiseConvolution2d &&
                          PlainType(weights.GetDataType()) == DataType::Int8 && weights.IsQuantized() &&
                          weights.GetQuantizationOffset() == 0;
    Require(IsFloatType(input) ? IsFloatType(weights.GetDataType()) || isHybrid
                               : IsQuantized8BitType(weights.GetDataType()),
            "the weights are {}, but a {} input needs {} weights", NameOf(weights.GetDataType()), NameOf(input),
            IsFloatType(input) ? "float" : "8-bit quantized");
    if (weights.IsQuantized() && weights.HasMultipleQuantizationScales()) {
        Require(weights.GetQuantizationDim().value() == OutputAxisOfWeights(layer),
                "the weights have scales along dimension {}, but the output channels are dimension {}",
                weights.GetQuantizationDim().value(), OutputAxisOfWeights(layer));
    }
}

void CheckBias(const Layer& layer, Size channels) {
    const TensorInfo& bias = layer.Input(2);
    const DataType type = bias.GetDataType();
    Require(IsEqual(CountOf(layer.inputs[2]), channels), "the bias is {}, but there are {} output channels",
            SizesOf(layer.inputs[2]), channels);
    if (IsFloatType(layer.Input().GetDataType())) {
        Require(IsFloatType(type), "the bias is {}, but must be of a float type", NameOf(type));
    } else {
        Require(type == DataType::Signed32 || type == DataType::Signed64,
                "the bias is {}, but must be Signed32 or Signed64", NameOf(type));
        Require(!bias.HasMultipleQuantizationScales() || channels == bias.GetQuantizationScales().size(),
                "the bias has {} scales, but there are {} output channels", bias.GetQuantizationScales().size(),
                channels);
    }
}

} // namespace

unsigned int OutputAxisOfWeights(const Layer& product) {
    if (product.type == LayerType::FullyConnected) {
        return product.Parameters<armnn::FullyConnectedDescriptor>().m_TransposeWeightMatrix ? 0 : 1;
    }
    return product.type == LayerType::DepthwiseConvolution2d ? 3 : 0;
}

Convolution::Convolution(const Layer& layer) : hasBias(layer.inputs.size() > 2) {
    const Convolving shape = Describe(layer);
    batch = static_cast<size_t>(shape.batch.Number());
    y = shape.y.Numbers();
    x = shape.x.Numbers();
    inputChannels = static_cast<size_t>(shape.inputChannels.Number());
    outputChannels = static_cast<size_t>(shape.outputChannels.Number());
    groups = static_cast<size_t>(shape.groups.Number());

    const bool hasOutputsFirst = OutputAxisOfWeights(layer) == 0;
    outputStride = hasOutputsFirst ? y.taps * x.taps * GroupInputs() : 1;
    if (layer.type != LayerType::FullyConnected) {
        tapStride = hasOutputsFirst ? GroupInputs() : outputChannels;
    }
    if (layer.type != LayerType::DepthwiseConvolution2d) {
        inputStride = hasOutputsFirst ? 1 : outputChannels;
    }
}

bool HasPixels(const Layer& convolution) { return std::ranges::none_of(SizesOf(convolution.inputs[0]), IsZeroNow); }

std::vector<Operand> InferConvolution(const Layer& layer) {
    RequireFloatOrQuantized(layer.Input());
    const Convolving shape = Describe(layer);
    for (const Operand& operand : layer.inputs) {
        Require(operand.info.GetDataType() != DataType::Float64 || layer.Input().GetDataType() == DataType::Float64,
                "the weights or the bias are Float64, but the input is {}", NameOf(layer.Input().GetDataType()));
    }
    CheckWeights(layer);
    if (layer.inputs.size() > 2) {
        CheckBias(layer, shape.outputChannels);
    }
    return {OutputOfInputType(layer, shape.output)};
}

QuantizedProduct::QuantizedProduct(const Layer& layer)
    : input(layer.Input()), weights(layer.Input(1)), output(layer.Output()) {
    const bool hasBias = layer.inputs.size() > 2;
    bias = ElementType(hasBias ? layer.Input(2).GetDataType() : DataType::Signed32);
    const size_t channels = layer.Input(1).GetShape()[OutputAxisOfWeights(layer)];
    const auto forEachChannel = [&](std::vector<float> scales) {
        scales.resize(channels, float{scales[0]});
        return scales;
    };
    const std::vector<float> weightScales = forEachChannel(layer.Input(1).GetQuantizationScales());
    const std::vector<float> biasScales =
        forEachChannel(hasBias ? layer.Input(2).GetQuantizationScales() : std::vector{0.0F});

    multipliers.resize(channels);
    biasFactors.resize(channels);
    for (size_t channel = 0; channel < channels; ++channel) {
        const double unit = double{input.scale} * weightScales[channel];
        multipliers[channel] = Multiplier(unit / output.scale);

        // Converters round the product of the scales when they store it, and programs may leave it unset.
        constexpr double kRoundingSlack = 1e-4;
        const double factor = biasScales[channel] / unit;
        biasFactors[channel] = std::isnormal(factor) && std::abs(factor - 1) > kRoundingSlack ? factor : 1;
    }
}

int64_t QuantizedProduct::Bias(const void* elements, size_t channel) const {
    // The bound leaves room to add any sum of products in 64 bits.
    constexpr int64_t kBound = int64_t{1} << 62;
    const int64_t stored = std::clamp(bias.LoadInteger(elements, channel), -kBound, kBound);
    if (biasFactors[channel] == 1) {
        return stored;
    }
    return Truncate(std::nearbyint(static_cast<double>(stored) * biasFactors[channel]), {-kBound, kBound});
}

double QuantizedProduct::StepsLostByBias(const void* elements, size_t channel) const {
    const double units = static_cast<double>(bias.LoadInteger(elements, channel)) * biasFactors[channel];
    const double lost = (units - std::nearbyint(units)) * multipliers[channel];
    return std::abs(lost) > 0.5 ? lost : 0;
}

} // namespace tenon
