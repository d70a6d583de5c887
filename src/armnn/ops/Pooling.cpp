#include "Inference.hpp"

#include <tenon/backend/Pooling.hpp>

#include <algorithm>
#include <cmath>

// Pooling2d, Mean and Softmax.
namespace tenon {
namespace {

Window SlidePool(Window window, armnn::OutputShapeRounding rounding) {
    window = Slide(window, rounding);

    // As in Arm NN, a last window that would start past the image is dropped.
    if ((window.output - 1) * window.stride >= window.padBefore + window.input) {
        --window.output;
    }
    return window;
}

} // namespace

Pooling::Pooling(const Layer& layer) {
    const auto& descriptor = layer.Parameters<armnn::Pooling2dDescriptor>();
    RequireKnown(descriptor.m_PoolType, "the algorithm");
    const Dims image = ImageDims(layer.Input(), descriptor.m_DataLayout, "input");
    algorithm = descriptor.m_PoolType;
    countsPadding = descriptor.m_PaddingMethod == armnn::PaddingMethod::IgnoreValue;
    batch = image[0];
    channels = image[3];
    if (descriptor.m_StrideX == 0 && descriptor.m_StrideY == 0) {
        y = Slide({.input = image[1], .taps = image[1]});
        x = Slide({.input = image[2], .taps = image[2]});
    } else {
        y = SlidePool({image[1], 0, descriptor.m_PoolHeight, descriptor.m_StrideY, 1, descriptor.m_PadTop,
                       descriptor.m_PadBottom},
                      descriptor.m_OutputShapeRounding);
        x = SlidePool(
            {image[2], 0, descriptor.m_PoolWidth, descriptor.m_StrideX, 1, descriptor.m_PadLeft, descriptor.m_PadRight},
            descriptor.m_OutputShapeRounding);
    }
}

Pooling::Cover Pooling::CoverOf(const Window& window, size_t outputIndex) const {
    // Positions count from the start of the padding.
    const size_t imageEnd = window.padBefore + window.input;
    const size_t begin = outputIndex * window.stride;
    const size_t end = std::min(begin + window.taps, imageEnd + window.padAfter);
    const size_t first = std::clamp(begin, window.padBefore, imageEnd);
    const size_t count = std::clamp(end, window.padBefore, imageEnd) - first;
    return {first - window.padBefore, count, countsPadding ? end - begin : count};
}

std::vector<TensorInfo> InferPooling(const Layer& layer) {
    RequireFloatOrQuantized(layer.Input());
    const Pooling pooling(layer);
    const Dims image = {pooling.batch, pooling.y.output, pooling.x.output, pooling.channels};
    return {OutputOfInputType(layer, InLayout(image, layer.Parameters<armnn::Pooling2dDescriptor>().m_DataLayout))};
}

std::vector<bool> ReducedAxes(const Layer& mean) {
    const std::vector<unsigned int>& axes = mean.Parameters<armnn::MeanDescriptor>().m_Axis;
    std::vector<bool> isReduced(DimsOf(mean.Input()).size(), axes.empty());
    for (const unsigned int axis : axes) {
        Require(axis < isReduced.size(), "the input {} has no axis {}", ToString(DimsOf(mean.Input())), axis);
        isReduced[axis] = true;
    }
    return isReduced;
}

std::vector<TensorInfo> InferMean(const Layer& layer) {
    RequireFloatOrQuantized(layer.Input());
    const Dims input = DimsOf(layer.Input());
    const std::vector<bool> isReduced = ReducedAxes(layer);
    Dims dims;
    for (size_t axis = 0; axis < input.size(); ++axis) {
        Require(!isReduced[axis] || input[axis] > 0, "the input {} has nothing to average along axis {}",
                ToString(input), axis);
        if (!isReduced[axis] || layer.Parameters<armnn::MeanDescriptor>().m_KeepDims) {
            dims.push_back(isReduced[axis] ? 1 : input[axis]);
        }
    }
    return {OutputOfInputType(layer, dims)};
}

size_t SoftmaxAxis(const Layer& softmax) {
    const auto rank = static_cast<int>(DimsOf(softmax.Input()).size());
    const int axis = softmax.Parameters<armnn::SoftmaxDescriptor>().m_Axis;
    Require(axis >= -rank && axis < rank, "the input {} has no axis {}", ToString(DimsOf(softmax.Input())), axis);
    return static_cast<size_t>(axis < 0 ? axis + rank : axis);
}

std::vector<TensorInfo> InferSoftmax(const Layer& layer) {
    RequireFloatOrQuantized(layer.Input());
    Require(std::isfinite(layer.Parameters<armnn::SoftmaxDescriptor>().m_Beta), "beta is not finite");
    SoftmaxAxis(layer);
    return {OutputOfInputType(layer, DimsOf(layer.Input()))};
}

} // namespace tenon
