#include "formats/onnx/Windows.hpp"

#include <algorithm>

namespace tenon::onnx {

using armnn::DataLayout;

Dims PerAxis(Importer& in, const char* name, size_t count, size_t otherwise) {
    const std::optional<Numbers> given = in.List(name);
    Require(!given || given->size() == count, "the attribute '{}' must have {} numbers", name, count);
    Require(!given || std::ranges::all_of(*given, [](int64_t value) { return value <= INT32_MAX; }),
            "the attribute '{}' is out of range", name);
    return given ? DimsFrom(*given, name) : Dims(count, otherwise);
}

Sizes ImageOf(const Operand& x) {
    const Sizes dims = SizesOf(x);
    Require(dims.size() >= 3 && dims.size() <= 5, "{} must have 3 to 5 dimensions", dims);
    return {dims.begin() + 2, dims.end()};
}

std::string AutoPad(Importer& in) { return in.Choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}); }

void SharePadding(Sliding& window, Size total, bool moreAfter) {
    window.padBefore = moreAfter ? total / 2 : total - total / 2;
    window.padAfter = total - window.padBefore;
}

Windows StatedWindows(Importer& in, const Sizes& image, const Dims& taps) {
    const size_t rank = image.size();
    const Dims strides = PerAxis(in, "strides", rank, 1);
    const Dims dilations = PerAxis(in, "dilations", rank, 1);
    const Dims pads = PerAxis(in, "pads", 2 * rank, 0);
    Require(taps.size() == rank && (!in.List("kernel_shape") || PerAxis(in, "kernel_shape", rank, 0) == taps),
            "the weights don't suit the input or the attribute 'kernel_shape'");
    Windows windows;
    for (size_t axis = 0; axis < rank; ++axis) {
        Require(taps[axis] > 0 && strides[axis] > 0 && dilations[axis] > 0, "a size, a stride or a dilation is 0");
        windows.push_back({image[axis], taps[axis], strides[axis], dilations[axis], pads[axis], pads[rank + axis]});
    }
    return windows;
}

Windows SlidingWindows(Importer& in, const Sizes& image, const Dims& taps) {
    Windows windows = StatedWindows(in, image, taps);
    const std::string padding = AutoPad(in);
    for (Sliding& window : windows) {
        if (padding != "NOTSET") {
            SharePadding(window, padding == "VALID" ? 0 : SamePadding(window), padding == "SAME_UPPER");
        }
    }
    return windows;
}

Operand AsImage(Importer& in, const Operand& x) {
    const Sizes dims = SizesOf(x);
    return in.ToChannelsLast(dims.size() == 3 ? in.Reshape(x, {dims[0], dims[1], 1, dims[2]}) : x, DataLayout::NCHW);
}

Operand FromImage(Importer& in, const Operand& image, size_t rank) {
    const Operand x = in.ToLayout(image, DataLayout::NCHW);
    return rank == 1 ? in.Reshape(x, Squeezed(SizesOf(x), {2})) : x;
}

Operand PlacesOfTaps(Importer& in, const Sliding& window) {
    const Operand starts = in.Times(in.Counting(window.output, DataType::Signed64), in.Long(window.stride));
    const Operand taps = in.Times(in.Counting(window.taps, DataType::Signed64), in.Long(window.dilation));
    return in.Plus(in.Reshape(starts, {window.output, 1}), in.Minus(taps, in.Long(window.padBefore)));
}

Operand TableOfTaps(Importer& in, const std::vector<Operand>& places, const Sizes& steps) {
    Operand table = in.Integers({1, 1}, {0}, DataType::Signed64);
    for (size_t axis = 0; axis < places.size(); ++axis) {
        const Sizes before = SizesOf(table);
        const Sizes own = SizesOf(places[axis]);
        const Operand term = in.Reshape(in.Times(places[axis], in.Long(steps[axis])), {own[0], 1, own[1]});
        table = in.Reshape(in.Plus(in.Reshape(table, {before[0], 1, before[1], 1}), term),
                           {before[0] * own[0], before[1] * own[1]});
    }
    return table;
}

} // namespace tenon::onnx
