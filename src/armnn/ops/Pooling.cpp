#include "ops/Inference.hpp"

#include <tenon/backend/Pooling.hpp>

#include <algorithm>
#include <cmath>

// Pooling2d, Mean, Reduce, ArgMinMax and Softmax.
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

Reduction::Reduction(const Layer& layer) {
    const bool isMean = layer.type == LayerType::Mean;
    const std::vector<unsigned int>& axes =
        isMean ? layer.Parameters<armnn::MeanDescriptor>().m_Axis : layer.Parameters<armnn::ReduceDescriptor>().m_vAxis;
    if (!isMean) {
        operation = layer.Parameters<armnn::ReduceDescriptor>().m_ReduceOperation;
    }
    const Dims dims = DimsOf(layer.Input());
    isReduced.assign(dims.size(), axes.empty());
    for (const unsigned int axis : axes) {
        isReduced[AxisOf(axis, layer.Input())] = true;
    }
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        terms *= isReduced[axis] ? dims[axis] : 1;
    }
}

bool IsBasicReduction(const Layer& layer) {
    const Reduction reduction(layer);
    return reduction.operation <= armnn::ReduceOperation::Mean && reduction.terms > 0 &&
           !IsIntegerType(layer.Input().GetDataType());
}

std::vector<TensorInfo> InferReduction(const Layer& layer) {
    using enum armnn::ReduceOperation;
    Require(layer.Input().GetDataType() != DataType::Boolean, "the input is Boolean, but must be of numbers");
    const Reduction reduction(layer);
    RequireKnown(reduction.operation, "the operation");
    const Dims input = DimsOf(layer.Input());
    Require(reduction.terms > 0 || reduction.operation == Sum || reduction.operation == Prod,
            "the input {} has nothing along the axes", ToString(input));
    const bool keeps = layer.type == LayerType::Mean ? layer.Parameters<armnn::MeanDescriptor>().m_KeepDims
                                                     : layer.Parameters<armnn::ReduceDescriptor>().m_KeepDims;
    Dims dims;
    for (size_t axis = 0; axis < input.size(); ++axis) {
        if (!reduction.isReduced[axis] || keeps) {
            dims.push_back(reduction.isReduced[axis] ? 1 : input[axis]);
        }
    }
    return {OutputOfInputType(layer, dims)};
}

size_t AxisOf(const Layer& layer) {
    return AxisOf(layer.type == LayerType::ArgMinMax ? layer.Parameters<armnn::ArgMinMaxDescriptor>().m_Axis
                                                     : layer.Parameters<armnn::SoftmaxDescriptor>().m_Axis,
                  layer.Input());
}

std::vector<TensorInfo> InferArgMinMax(const Layer& layer) {
    const auto& descriptor = layer.Parameters<armnn::ArgMinMaxDescriptor>();
    RequireKnown(descriptor.m_Function, "the function");
    Dims dims = DimsOf(layer.Input());
    const size_t axis = AxisOf(layer);
    Require(dims[axis] > 0 && dims[axis] <= INT32_MAX, "the input {} must have 1 to 2^31 - 1 values along axis {}",
            ToString(dims), axis);
    dims.erase(dims.begin() + static_cast<ptrdiff_t>(axis));
    const TensorInfo output = OutputInfo(layer, dims, {{1}, descriptor.m_Output_Type});
    Require(output.GetDataType() == DataType::Signed32 || output.GetDataType() == DataType::Signed64,
            "the output is {}, but must be Signed32 or Signed64", NameOf(output.GetDataType()));
    return {output};
}

std::vector<TensorInfo> InferSoftmax(const Layer& layer) {
    RequireFloatOrQuantized(layer.Input());
    Require(std::isfinite(layer.Parameters<armnn::SoftmaxDescriptor>().m_Beta), "beta is not finite");
    AxisOf(layer);
    return {OutputOfInputType(layer, DimsOf(layer.Input()))};
}

} // namespace tenon
