#include "ops/Inference.hpp"

#include <tenon/backend/Pooling.hpp>

#include <algorithm>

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

} // namespace tenon
