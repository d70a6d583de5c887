#include "ops/Inference.hpp"

#include "graph/Graph.hpp"

#include <tenon/Elements.hpp>

#include <fmt/format.h>

namespace tenon {

TensorInfo OutputInfo(const Layer& layer, const Dims& dims, const TensorInfo& fallback) {
    TensorInfo info = IsSet(layer.Output()) ? layer.Output() : fallback;
    info.SetShape(ShapeOf(dims));
    info.SetConstant(false);
    return info;
}

TensorInfo OutputOfInputType(const Layer& layer, const Dims& dims) {
    TensorInfo info = OutputInfo(layer, dims, layer.Input());
    Require(IsSameKind(info.GetDataType(), layer.Input().GetDataType()),
            "the output is {}, but must be {} as the input is", NameOf(info.GetDataType()),
            NameOf(layer.Input().GetDataType()));
    return info;
}

bool IsSameKind(DataType left, DataType right) {
    return PlainType(left) == PlainType(right) && IsQuantizedType(left) == IsQuantizedType(right);
}

void RequireFloatOrQuantized(const TensorInfo& info) {
    Require(IsFloatType(info.GetDataType()) || info.IsQuantized(),
            "the input is {}, but must be of a float or a quantized type", NameOf(info.GetDataType()));
}

Dims ImageDims(const TensorInfo& info, armnn::DataLayout layout, const char* what) {
    Require(layout == armnn::DataLayout::NHWC || layout == armnn::DataLayout::NCHW,
            "the layout is {}, but must be NHWC or NCHW", NameOf(layout));
    const Dims dims = DimsOf(info);
    Require(dims.size() == 4, "the shape of the {} is [{}], but must have 4 dimensions", what, fmt::join(dims, ","));
    return layout == armnn::DataLayout::NHWC ? dims : Dims{dims[0], dims[2], dims[3], dims[1]};
}

Dims InLayout(const Dims& nhwc, armnn::DataLayout layout) {
    return layout == armnn::DataLayout::NHWC ? nhwc : Dims{nhwc[0], nhwc[3], nhwc[1], nhwc[2]};
}

size_t AxisOf(int64_t axis, const TensorInfo& info) {
    const int64_t rank = std::ssize(DimsOf(info));
    Require(axis >= -rank && axis < rank, "the input {} has no axis {}", ToString(DimsOf(info)), axis);
    return static_cast<size_t>(axis < 0 ? axis + rank : axis);
}

Window Slide(Window window, armnn::OutputShapeRounding rounding) {
    Require(window.input > 0, "the image is empty");
    Require(window.taps > 0 && window.stride > 0 && window.dilation > 0,
            "the filter's size, stride and dilation are {}, {} and {}, but each must be at least 1", window.taps,
            window.stride, window.dilation);
    const size_t padded = window.padBefore + window.input + window.padAfter;
    Require(window.Extent() <= padded, "the filter spans {}, but the padded image only {}", window.Extent(), padded);

    const bool roundsUp = rounding == armnn::OutputShapeRounding::Ceiling;
    window.output = (padded - window.Extent() + (roundsUp ? window.stride - 1 : 0)) / window.stride + 1;
    return window;
}

} // namespace tenon
