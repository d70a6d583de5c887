#include "ops/Inference.hpp"

#include <tenon/backend/Convolution.hpp>

#include <cmath>

// Convolution2d, DepthwiseConvolution2d and FullyConnected.
namespace tenon {
namespace {

template <typename Descriptor>
void SlideOver(Convolution& convolution, const Descriptor& descriptor, const Dims& image, const Dims& weights) {
    convolution.batch = image[0];
    convolution.inputChannels = image[3];
    convolution.y = Slide({image[1], 0, weights[1], descriptor.m_StrideY, descriptor.m_DilationY, descriptor.m_PadTop,
                           descriptor.m_PadBottom});
    convolution.x = Slide({image[2], 0, weights[2], descriptor.m_StrideX, descriptor.m_DilationX, descriptor.m_PadLeft,
                           descriptor.m_PadRight});
}

void DescribeFull(Convolution& convolution, const Layer& layer) {
    const auto& descriptor = layer.Parameters<armnn::Convolution2dDescriptor>();
    const Dims image = ImageDims(layer.Input(), descriptor.m_DataLayout, "input");
    const Dims weights = ImageDims(layer.Input(1), descriptor.m_DataLayout, "weights");
    SlideOver(convolution, descriptor, image, weights);
    Require(image[3] > 0 && image[3] % weights[3] == 0,
            "the input has {} channels, which is not a multiple of the weights' {}", image[3], weights[3]);
    convolution.groups = image[3] / weights[3];
    convolution.outputChannels = weights[0];
    Require(weights[0] % convolution.groups == 0, "{} output channels don't divide into {} groups", weights[0],
            convolution.groups);
    convolution.outputStride = weights[1] * weights[2] * weights[3];
    convolution.tapStride = weights[3];
    convolution.inputStride = 1;
}

void DescribeDepthwise(Convolution& convolution, const Layer& layer) {
    const auto& descriptor = layer.Parameters<armnn::DepthwiseConvolution2dDescriptor>();
    const Dims image = ImageDims(layer.Input(), descriptor.m_DataLayout, "input");
    const Dims weights = ImageDims(layer.Input(1), armnn::DataLayout::NHWC, "weights");
    Require(weights[0] == 1 && image[3] > 0 && weights[3] % image[3] == 0,
            "the weights are {}, but must be [1,H,W,I*M] for I = {} input channels", ToString(weights), image[3]);
    SlideOver(convolution, descriptor, image, weights);
    convolution.groups = image[3];
    convolution.outputChannels = weights[3];
    convolution.outputStride = 1;
    convolution.tapStride = weights[3];
}

void DescribeDense(Convolution& convolution, const Layer& layer) {
    const bool outputsFirst = layer.Parameters<armnn::FullyConnectedDescriptor>().m_TransposeWeightMatrix;
    const Dims weights = DimsOf(layer.Input(1));
    Require(weights.size() == 2, "the weights are {}, but must have 2 dimensions", ToString(weights));
    convolution.outputChannels = weights[outputsFirst ? 0 : 1];
    convolution.inputChannels = weights[outputsFirst ? 1 : 0];
    convolution.outputStride = outputsFirst ? convolution.inputChannels : 1;
    convolution.inputStride = outputsFirst ? 1 : convolution.outputChannels;

    const size_t count = layer.Input().GetNumElements();
    Require(count % convolution.inputChannels == 0, "the input {} doesn't divide into rows of {} values",
            ToString(DimsOf(layer.Input())), convolution.inputChannels);
    convolution.y.input = count / convolution.inputChannels;
    convolution.y.output = convolution.y.input;
}

/// The dimension of the weights that counts output channels.
unsigned int OutputAxis(const Layer& layer) {
    if (layer.type == LayerType::FullyConnected) {
        return layer.Parameters<armnn::FullyConnectedDescriptor>().m_TransposeWeightMatrix ? 0 : 1;
    }
    return layer.type == LayerType::DepthwiseConvolution2d ? 3 : 0;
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
        Require(weights.GetQuantizationDim().value() == OutputAxis(layer),
                "the weights have scales along dimension {}, but the output channels are dimension {}",
                weights.GetQuantizationDim().value(), OutputAxis(layer));
    }
}

void CheckBias(const Layer& layer, size_t channels) {
    const TensorInfo& bias = layer.Input(2);
    const DataType type = bias.GetDataType();
    Require(bias.GetNumElements() == channels, "the bias is {}, but there are {} output channels",
            ToString(DimsOf(bias)), channels);
    if (IsFloatType(layer.Input().GetDataType())) {
        Require(IsFloatType(type), "the bias is {}, but must be of a float type", NameOf(type));
    } else {
        Require(type == DataType::Signed32 || type == DataType::Signed64,
                "the bias is {}, but must be Signed32 or Signed64", NameOf(type));
        Require(!bias.HasMultipleQuantizationScales() || bias.GetQuantizationScales().size() == channels,
                "the bias has {} scales, but there are {} output channels", bias.GetQuantizationScales().size(),
                channels);
    }
}

Dims OutputDims(const Layer& layer, const Convolution& convolution) {
    const Dims image = {convolution.batch, convolution.y.output, convolution.x.output, convolution.outputChannels};
    if (layer.type == LayerType::Convolution2d) {
        return InLayout(image, layer.Parameters<armnn::Convolution2dDescriptor>().m_DataLayout);
    }
    if (layer.type == LayerType::DepthwiseConvolution2d) {
        return InLayout(image, layer.Parameters<armnn::DepthwiseConvolution2dDescriptor>().m_DataLayout);
    }
    if (!layer.Parameters<armnn::FullyConnectedDescriptor>().m_KeepDimensions) {
        return {convolution.y.output, convolution.outputChannels};
    }
    Dims dims = DimsOf(layer.Input());
    Require(!dims.empty() && dims.back() == convolution.inputChannels,
            "the input {} must end in the weights' {} to keep its dimensions", ToString(dims),
            convolution.inputChannels);
    dims.back() = convolution.outputChannels;
    return dims;
}

} // namespace

Convolution::Convolution(const Layer& layer) : hasBias(layer.inputs.size() > 2) {
    Require(layer.Input(1).GetNumElements() > 0, "the weights are empty");
    if (layer.type == LayerType::Convolution2d) {
        DescribeFull(*this, layer);
    } else if (layer.type == LayerType::DepthwiseConvolution2d) {
        DescribeDepthwise(*this, layer);
    } else {
        DescribeDense(*this, layer);
    }
}

std::vector<TensorInfo> InferConvolution(const Layer& layer) {
    RequireFloatOrQuantized(layer.Input());
    const Convolution convolution(layer);
    for (const Operand& operand : layer.inputs) {
        Require(operand.info.GetDataType() != DataType::Float64 || layer.Input().GetDataType() == DataType::Float64,
                "the weights or the bias are Float64, but the input is {}", NameOf(layer.Input().GetDataType()));
    }
    CheckWeights(layer);
    if (convolution.hasBias) {
        CheckBias(layer, convolution.outputChannels);
    }
    return {OutputOfInputType(layer, OutputDims(layer, convolution))};
}

QuantizedProduct::QuantizedProduct(const Layer& layer)
    : input(layer.Input()), weights(layer.Input(1)), output(layer.Output()) {
    const bool hasBias = layer.inputs.size() > 2;
    bias = ElementType(hasBias ? layer.Input(2).GetDataType() : DataType::Signed32);
    const size_t channels = layer.Input(1).GetShape()[OutputAxis(layer)];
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
