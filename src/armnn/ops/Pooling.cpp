#include "ops/Inference.hpp"

#include <tenon/backend/Pooling.hpp>

#include <algorithm>
#include <cmath>

// Pooling2d, Mean, Reduce, ArgMinMax and Softmax.
namespace tenon {
namespace {

/// Down and across an NHWC image.
std::array<Sliding, 2> PoolingWindows(const armnn::Pooling2dDescriptor& d, const Sizes& image) {
    if (d.m_StrideX == 0 && d.m_StrideY == 0) {
        return {Slide({.input = image[1], .taps = image[1]}), Slide({.input = image[2], .taps = image[2]})};
    }
    const auto [above, beside] = ImageMargins(d);
    const Size height = FieldOf(d, "PoolHeight", d.m_PoolHeight);
    const Size width = FieldOf(d, "PoolWidth", d.m_PoolWidth);
    return {SlidePool({image[1], height, d.m_StrideY, 1, above.before, above.after}, d.m_OutputShapeRounding),
            SlidePool({image[2], width, d.m_StrideX, 1, beside.before, beside.after}, d.m_OutputShapeRounding)};
}

} // namespace

Pooling::Pooling(const Layer& layer) {
    const auto& descriptor = layer.Parameters<armnn::Pooling2dDescriptor>();
    const Sizes image = ImageSizes(layer.inputs[0], descriptor.m_DataLayout, "input");
    const auto [down, across] = PoolingWindows(descriptor, image);
    algorithm = descriptor.m_PoolType;
    countsPadding = descriptor.m_PaddingMethod == armnn::PaddingMethod::IgnoreValue;
    batch = static_cast<size_t>(image[0].Number());
    channels = static_cast<size_t>(image[3].Number());
    y = down.Numbers();
    x = across.Numbers();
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

std::vector<Operand> InferPooling(const Layer& layer) {
    const auto& descriptor = layer.Parameters<armnn::Pooling2dDescriptor>();
    RequireFloatOrQuantized(layer.Input());
    RequireKnown(descriptor.m_PoolType, "the algorithm");
    const Sizes image = ImageSizes(layer.inputs[0], descriptor.m_DataLayout, "input");
    const auto [y, x] = PoolingWindows(descriptor, image);
    return {OutputOfInputType(layer, InLayout({image[0], y.output, x.output, image[3]}, descriptor.m_DataLayout))};
}

Reducing::Reducing(const Layer& layer) {
    const bool isMean = layer.type == LayerType::Mean;
    const std::vector<unsigned int>& axes =
        isMean ? layer.Parameters<armnn::MeanDescriptor>().m_Axis : layer.Parameters<armnn::ReduceDescriptor>().m_vAxis;
    keepsDims = isMean ? layer.Parameters<armnn::MeanDescriptor>().m_KeepDims
                       : layer.Parameters<armnn::ReduceDescriptor>().m_KeepDims;
    if (!isMean) {
        operation = layer.Parameters<armnn::ReduceDescriptor>().m_ReduceOperation;
    }
    const Sizes sizes = SizesOf(layer.inputs[0]);
    isReduced.assign(sizes.size(), axes.empty());
    for (const unsigned int axis : axes) {
        isReduced[AxisOf(axis, layer.inputs[0])] = true;
    }
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
        terms = isReduced[axis] ? terms * sizes[axis] : terms;
    }
}

Reduction::Reduction(const Layer& layer) {
    Reducing reducing(layer);
    operation = reducing.operation;
    isReduced = std::move(reducing.isReduced);
    terms = static_cast<size_t>(reducing.terms.Number());
}

bool IsBasicReduction(const Layer& layer) {
    const Reducing reduction(layer);
    return reduction.operation <= armnn::ReduceOperation::Mean && !IsIntegerType(layer.Input().GetDataType()) &&
           !IsZeroNow(reduction.terms);
}

std::vector<Operand> InferReduction(const Layer& layer) {
    Require(layer.Input().GetDataType() != DataType::Boolean, "the input is Boolean, but must be of numbers");
    const Reducing reduction(layer);
    RequireKnown(reduction.operation, "the operation");
    const Sizes input = SizesOf(layer.inputs[0]);
    Sizes sizes;
    for (size_t axis = 0; axis < input.size(); ++axis) {
        if (!reduction.isReduced[axis] || reduction.keepsDims) {
            sizes.push_back(reduction.isReduced[axis] ? 1 : input[axis]);
        }
    }
    return {OutputOfInputType(layer, sizes)};
}

size_t AxisOf(const Layer& layer) {
    return AxisOf(layer.type == LayerType::ArgMinMax ? layer.Parameters<armnn::ArgMinMaxDescriptor>().m_Axis
                                                     : layer.Parameters<armnn::SoftmaxDescriptor>().m_Axis,
                  layer.inputs[0]);
}

std::vector<Operand> InferArgMinMax(const Layer& layer) {
    const auto& descriptor = layer.Parameters<armnn::ArgMinMaxDescriptor>();
    RequireKnown(descriptor.m_Function, "the function");
    Sizes sizes = SizesOf(layer.inputs[0]);
    const size_t axis = AxisOf(layer);
    Require((sizes[axis] > 0) & (sizes[axis] <= INT32_MAX), "the input {} must have 1 to 2^31 - 1 values along axis {}",
            sizes, axis);
    sizes.erase(sizes.begin() + static_cast<ptrdiff_t>(axis));
    const Operand output = OutputOf(layer, sizes, {{1}, descriptor.m_Output_Type});
    const DataType type = output.info.GetDataType();
    Require(type == DataType::Signed32 || type == DataType::Signed64,
            "the output is {}, but must be Signed32 or Signed64", NameOf(type));
    return {output};
}

std::vector<Operand> InferSoftmax(const Layer& layer) {
    RequireFloatOrQuantized(layer.Input());
    Require(std::isfinite(layer.Parameters<armnn::SoftmaxDescriptor>().m_Beta), "beta is not finite");
    AxisOf(layer);
    return {OutputOfInputType(layer, SizesOf(layer.inputs[0]))};
}

} // namespace tenon
