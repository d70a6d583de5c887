#include "ops/Inference.hpp"

#include "graph/Graph.hpp"

#include <tenon/Elements.hpp>

#include <fmt/format.h>

namespace tenon {

Operand OutputOf(const Layer& layer, const Sizes& sizes, const TensorInfo& fallback) {
    Operand output{0, IsSet(layer.Output()) ? layer.Output() : fallback};
    output.info.SetConstant(false);
    SetSizes(output, sizes);
    return output;
}

Operand OutputOfInputType(const Layer& layer, const Sizes& sizes) {
    Operand output = OutputOf(layer, sizes, layer.Input());
    Require(IsSameKind(output.info.GetDataType(), layer.Input().GetDataType()),
            "the output is {}, but must be {} as the input is", NameOf(output.info.GetDataType()),
            NameOf(layer.Input().GetDataType()));
    return output;
}

Operand OutputOfSameNumbers(const Layer& layer, const Sizes& sizes) {
    Operand output = OutputOf(layer, sizes, layer.Input());
    return HoldsReals(layer.Input()) && HoldsReals(output.info) ? output : OutputOfInputType(layer, sizes);
}

bool IsSameKind(DataType left, DataType right) {
    return PlainType(left) == PlainType(right) && IsQuantizedType(left) == IsQuantizedType(right);
}

bool HoldsReals(const TensorInfo& info) { return IsFloatType(info.GetDataType()) || info.IsQuantized(); }

void RequireFloatOrQuantized(const TensorInfo& info) {
    Require(HoldsReals(info), "the input is {}, but must be of a float or a quantized type",
            NameOf(info.GetDataType()));
}

Sizes BroadcastSizes(const Sizes& left, const Sizes& right) {
    const bool isLeftLonger = left.size() >= right.size();
    const Sizes& shorter = isLeftLonger ? right : left;
    Sizes sizes = isLeftLonger ? left : right;
    for (size_t axis = 0; axis < shorter.size(); ++axis) {
        Size& size = sizes[sizes.size() - shorter.size() + axis];
        const Size other = shorter[axis];
        if (size != other && size != 1 && other != 1) {
            Require(IsEqual(size, other) | IsEqual(size, 1) | IsEqual(other, 1), "shapes {} and {} don't broadcast",
                    left, right);
        }
        size = Broadcasted(size, other);
    }
    return sizes;
}

Sizes ImageSizes(const Operand& image, armnn::DataLayout layout, const char* what) {
    Require(layout == armnn::DataLayout::NHWC || layout == armnn::DataLayout::NCHW,
            "the layout is {}, but must be NHWC or NCHW", NameOf(layout));
    Sizes sizes = SizesOf(image);
    Require(sizes.size() == 4, "the shape of the {} is {}, but must have 4 dimensions", what, sizes);
    return layout == armnn::DataLayout::NHWC ? sizes : Sizes{sizes[0], sizes[2], sizes[3], sizes[1]};
}

Sizes InLayout(const Sizes& nhwc, armnn::DataLayout layout) {
    return layout == armnn::DataLayout::NHWC ? nhwc : Sizes{nhwc[0], nhwc[3], nhwc[1], nhwc[2]};
}

size_t AxisOf(int64_t axis, const Operand& tensor) {
    const auto rank = static_cast<int64_t>(RankOf(tensor));
    if (axis < -rank || axis >= rank) {
        Require(false, "the input {} has no axis {}", SizesOf(tensor), axis);
    }
    return static_cast<size_t>(axis < 0 ? axis + rank : axis);
}

Size PlaceWithin(Size given, Size size, Size lowest, Size highest) {
    // Exporters write the ends of the integers for those of the axis.
    if (size.IsFree() && !given.IsFree() && (given.Number() >= INT32_MAX || given.Number() <= -INT32_MAX)) {
        return given.Number() > 0 ? highest : lowest;
    }
    if (MayBeMark(given)) { // data may hold those ends too, with which sums would overflow
        given = Clamped(given, -kRangeOfDimensions.highest - 1, kRangeOfDimensions.highest);
    }
    return Clamped(Select(given < 0, given + size, given), lowest, highest);
}

Window Sliding::Numbers() const {
    const auto number = [](Size size) { return static_cast<size_t>(size.Number()); };
    return {.input = number(input),
            .output = number(output),
            .taps = number(taps),
            .stride = stride,
            .dilation = dilation,
            .padBefore = number(padBefore),
            .padAfter = number(padAfter)};
}

Sliding Slide(Sliding window, armnn::OutputShapeRounding rounding) {
    Require((window.taps > 0) & (window.stride > 0 && window.dilation > 0),
            "the filter's size, stride and dilation are {}, {} and {}, but each must be at least 1", window.taps,
            window.stride, window.dilation);
    const Size padded = window.padBefore + window.input + window.padAfter;
    const Size extent = window.Extent();

    // Rounding up lets the last window hang over the end, even if it is the only one.
    const size_t overhang = rounding == armnn::OutputShapeRounding::Ceiling ? window.stride - 1 : 0;
    Require((extent <= padded + overhang) & (extent > 0), "the filter spans {}, but the padded image only {}", extent,
            padded);
    window.output = (padded - extent + overhang) / window.stride + 1;
    return window;
}

Sliding SlidePool(Sliding window, armnn::OutputShapeRounding rounding) {
    Require(window.input > 0, "the image is empty");
    window = Slide(window, rounding);

    const bool staysWithin = rounding == armnn::OutputShapeRounding::Floor && (window.padAfter < window.taps).IsSure();
    if (!staysWithin) {
        window.output =
            window.output - ((window.output - 1) * window.stride >= window.padBefore + window.input).Truth();
    }
    return window;
}

Size SamePadding(const Sliding& window) {
    const Size reach = (DivideUp(window.input, Size(window.stride)) - 1) * window.stride + window.Extent();
    return Max(reach - window.input, 0);
}

Margins MarginsOf(const armnn::BaseDescriptor& descriptor, const char* name, const armnn::fields::Pairs& stored) {
    const Sizes* free = FindFreeField(descriptor, name);
    Margins margins;
    for (size_t axis = 0; axis < stored.size(); ++axis) {
        margins.push_back(free != nullptr ? Margin{free->at(2 * axis), free->at(2 * axis + 1)}
                                          : Margin{stored[axis].first, stored[axis].second});
    }
    return margins;
}

void SetMargins(armnn::BaseDescriptor& descriptor, const char* name, const Margins& margins) {
    Sizes list;
    for (const Margin& margin : margins) {
        list.Append({margin.before, margin.after});
    }
    SetField(descriptor, name, list);
}

void SetImageMargins(armnn::BaseDescriptor& descriptor, Margin y, Margin x) {
    SetField(descriptor, "PadTop", y.before);
    SetField(descriptor, "PadBottom", y.after);
    SetField(descriptor, "PadLeft", x.before);
    SetField(descriptor, "PadRight", x.after);
}

void CopyFields(const armnn::BaseDescriptor& source, armnn::BaseDescriptor& target) {
    for (const auto& [name, value] : source.GetFields()) {
        const Sizes* free = FindFreeField(source, name);
        if (target.SetField(name, value) && free != nullptr) {
            std::holds_alternative<int64_t>(value) ? SetField(target, name.c_str(), free->at(0))
                                                   : SetField(target, name.c_str(), *free);
        }
    }
}

} // namespace tenon
