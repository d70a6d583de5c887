#pragma once

#include "Layer.hpp"
#include "Window.hpp"

#include <tenon/Elements.hpp>

#include <vector>

namespace tenon {

/// A Convolution2d, a DepthwiseConvolution2d or a FullyConnected layer as a grouped convolution over NHWC images. A
/// depthwise one has a group for each input channel; a dense layer's rows are the pixels of an image of width 1.
struct TENON_API Convolution {
    explicit Convolution(const Layer& layer);

    size_t GroupInputs() const { return inputChannels / groups; }
    size_t GroupOutputs() const { return outputChannels / groups; }

    /// Where a weight is in the layer's input 1. `input` counts within the group.
    size_t WeightIndex(size_t output, size_t tapY, size_t tapX, size_t input) const {
        return output * outputStride + (tapY * x.taps + tapX) * tapStride + input * inputStride;
    }

    size_t batch = 1;
    Window y;
    Window x;
    size_t inputChannels = 0;
    size_t outputChannels = 0;
    size_t groups = 1;
    bool hasBias = false;

    // The weights' strides, in elements.
    size_t outputStride = 0;
    size_t tapStride = 0;
    size_t inputStride = 0;
};

/// The arithmetic of a quantized Convolution. An output is
///
///     output.Requantize(sum of (input - input.offset) * (weight - weights.offset) + Bias(channel),
///     multipliers[channel])
struct TENON_API QuantizedProduct {
    explicit QuantizedProduct(const Layer& layer);

    /// A channel's bias in units of the sum, from the elements of the layer's input 2.
    int64_t Bias(const void* elements, size_t channel) const;

    /// What Bias loses by rounding, in steps of the output, if that is more than half a step, and else 0. It takes a
    /// bias with a scale of its own, and an output whose steps are finer than the sum's. CheckFilter refuses such a
    /// layer.
    double StepsLostByBias(const void* elements, size_t channel) const;

    ElementType input;
    ElementType weights; ///< its scale is the first channel's
    ElementType bias;
    ElementType output;
    std::vector<float> multipliers;

    /// For each channel, the bias's scale over input scale times weight scale. It is 1 in all but hand-made networks.
    std::vector<double> biasFactors;
};

} // namespace tenon
