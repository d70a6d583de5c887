#include "formats/onnx/Operators.hpp"

#include "ops/Lowerings.hpp"

#include <algorithm>

namespace tenon::onnx {
namespace {

using namespace armnn;

using Windows = std::vector<Sliding>;

/// An attribute with `count` numbers.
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

/// With the padding that the attribute 'pads' gives, and no output size.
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

/// Sets the strides and the padding of the last two axes.
template <typename Descriptor>
Descriptor Described(const Sliding& y, const Sliding& x) {
    const auto narrow = [](size_t value) { return Unsigned(static_cast<int64_t>(value), "a size of the window"); };
    Descriptor descriptor;
    descriptor.m_DataLayout = DataLayout::NHWC;
    descriptor.m_StrideY = narrow(y.stride);
    descriptor.m_StrideX = narrow(x.stride);
    SetImageMargins(descriptor, {y.padBefore, y.padAfter}, {x.padBefore, x.padAfter});
    if constexpr (requires { descriptor.m_DilationX; }) {
        descriptor.m_DilationY = narrow(y.dilation);
        descriptor.m_DilationX = narrow(x.dilation);
    }
    return descriptor;
}

/// With the channels last. A line becomes an image of one row.
Operand AsImage(Importer& in, const Operand& x) {
    const Sizes dims = SizesOf(x);
    return in.ToChannelsLast(dims.size() == 3 ? in.Reshape(x, {dims[0], dims[1], 1, dims[2]}) : x, DataLayout::NCHW);
}

Operand FromImage(Importer& in, const Operand& image, size_t rank) {
    const Operand x = in.ToLayout(image, DataLayout::NCHW);
    return rank == 1 ? in.Reshape(x, Squeezed(SizesOf(x), {2})) : x;
}

Operand ConvolveWith(Importer& in, const Operand& x, const Operand& weights, Windows windows, size_t groups) {
    const Sizes filter = SizesOf(weights);
    const size_t rank = windows.size();
    Require(IsEqual(SizesOf(x)[1], filter[1] * groups), "the weights {} in {} groups don't suit {}", filter, groups, x);
    windows.insert(windows.begin(), 3 - rank, Sliding());
    const Operand image = AsImage(in, x);
    const auto convolve = [&](LayerType type, const auto& descriptor, const Operand& moved) {
        return FromImage(in, in.Add(type, descriptor, {image, moved}), rank);
    };
    if (rank == 3) {
        Require(groups == 1, "groups are not supported in 3 dimensions");
        auto volume = Described<Convolution3dDescriptor>(windows[1], windows[2]);
        volume.m_DataLayout = DataLayout::NDHWC;
        SetField(volume, "StrideZ", windows[0].stride);
        SetField(volume, "DilationZ", windows[0].dilation);
        SetField(volume, "PadFront", windows[0].padBefore);
        SetField(volume, "PadBack", windows[0].padAfter);
        return convolve(LayerType::Convolution3d, volume, in.Transpose(weights, {2, 3, 4, 1, 0}));
    }
    if (groups > 1 && filter[1] == 1) {
        return convolve(LayerType::DepthwiseConvolution2d,
                        Described<DepthwiseConvolution2dDescriptor>(windows[1], windows[2]),
                        in.Transpose(AsImage(in, weights), {3, 1, 2, 0}));
    }
    return convolve(LayerType::Convolution2d, Described<Convolution2dDescriptor>(windows[1], windows[2]),
                    AsImage(in, weights));
}

Operand WithChannelBias(Importer& in, const Operand& x, const std::optional<Operand>& bias) {
    return bias ? in.Plus(x, Along(in, *bias, 1, RankOf(x))) : x;
}

Operand ImportConv(Importer& in) { return Convolve(in, in.Input(), in.Input(1), in.Optional(2)); }

/// A transposed convolution by its definition: an ordinary one with mirrored weights, over inputs with zeros between.
Operand SpreadAndConvolve(Importer& in, Operand x, Operand weights, Windows windows, size_t groups) {
    for (size_t axis = 2; Sliding & window : windows) {
        Sizes dims = SizesOf(x);
        const auto [outer, length, inner] = AroundAxis(dims, axis);
        x = in.PadAxis(in.Reshape(x, {outer, length, 1, inner}), 2, 0, window.stride - 1);
        const Size wanted = window.output + window.Extent() - 1;
        x = in.PadAxis(in.Reshape(x, {outer, length * window.stride, inner}), 1, window.Extent() - 1,
                       window.padBefore + window.output);
        dims[axis] = wanted;
        x = in.Reshape(in.SliceAxis(x, 1, window.padBefore, wanted), dims);
        weights = Reversed(in, weights, axis++);
        window = {.input = wanted, .taps = window.taps, .dilation = window.dilation};
    }
    Sizes filter = SizesOf(weights);
    weights = in.Transpose(in.Reshape(weights, {groups, filter[0] / groups, filter[1], AroundAxis(filter, 1)[2]}),
                           {0, 2, 1, 3});
    filter[1] = std::exchange(filter[0], filter[1] * groups) / groups;
    return ConvolveWith(in, x, in.Reshape(weights, filter), windows, groups);
}

Operand ImportConvTranspose(Importer& in) {
    const Operand x = in.Input();
    const Operand weights = in.Input(1);
    Windows windows = StatedWindows(in, ImageOf(x), ImageOf(weights).Numbers());
    const size_t rank = windows.size();
    const size_t groups = Unsigned(in.Int("group", 1), "the count of groups");
    Require(groups > 0, "there must be a group");
    const std::string padding = AutoPad(in);
    const Dims extra = PerAxis(in, "output_padding", rank, 0);
    const Dims stated = PerAxis(in, "output_shape", rank, 0);
    for (size_t axis = 0; Sliding & window : windows) {
        const Size whole = (window.input - 1) * window.stride + window.Extent() + extra[axis];
        window.output = stated[axis] == 0 && padding.starts_with("SAME") ? window.input * window.stride : stated[axis];
        ++axis;
        if (window.output != 0) {
            SharePadding(window, Max(whole - window.output, 0), padding == "SAME_UPPER");
        } else {
            window.output = NotNegative(whole - window.padBefore - window.padAfter, "the output's size");
        }
    }
    if (rank == 3 || groups > 1 ||
        std::ranges::any_of(windows, [](const Sliding& window) { return window.dilation > 1; })) {
        return WithChannelBias(in, SpreadAndConvolve(in, x, weights, windows, groups), in.Optional(2));
    }

    windows.insert(windows.begin(), 2 - rank, Sliding());
    auto descriptor = Described<TransposeConvolution2dDescriptor>(windows[0], windows[1]);
    descriptor.m_OutputShapeEnabled = true;
    SetField(descriptor, "OutputShape",
             NoneNegative({1, windows[0].output, windows[1].output, 1}, "the output's size"));
    Require(IsEqual(SizesOf(x)[1], SizesOf(weights)[0]), "the weights {} don't suit {}", weights, x);
    const Operand image = AsImage(in, x);
    const Layer layer{LayerType::TransposeConvolution2d,
                      Share(descriptor),
                      {image, in.Transpose(AsImage(in, weights), {3, 1, 2, 0})},
                      {{}}};
    return WithChannelBias(in, FromImage(in, LowerTransposeConvolution(in, layer)[0], rank), in.Optional(2));
}

/// Over one axis, as the largest of a strided slice for each tap.
Operand DilatedMaximum(Importer& in, const Operand& x, size_t axis, Sliding window, OutputShapeRounding rounding) {
    window = SlidePool(window, rounding);
    Require(window.taps <= 256, "a dilated window of {} is not supported", window.taps);
    Margins margins(RankOf(x));
    margins[axis] = {window.padBefore, window.padAfter + window.stride};
    PadDescriptor pad;
    pad.m_PadValue = -std::numeric_limits<float>::infinity();
    SetMargins(pad, "PadList", margins);
    const Operand padded = in.Add(LayerType::Pad, pad, {x});
    Operand largest = in.SliceAxis(padded, axis, 0, window.output, window.stride);
    for (int64_t tap = 1; tap < window.taps.Number(); ++tap) {
        largest = in.Binary(BinaryOperation::Maximum, largest,
                            in.SliceAxis(padded, axis, Size(tap) * window.dilation, window.output, window.stride));
    }
    return largest;
}

template <PoolingAlgorithm Algorithm>
Operand Pool(Importer& in) {
    Operand x = in.ToFloat(in.Input());
    const Sizes image = ImageOf(x);
    const Windows windows = SlidingWindows(in, image, PerAxis(in, "kernel_shape", image.size(), 0));
    in.Ignore("storage_order"); // of the indices, which are refused
    const auto rounding =
        in.Flag("ceil_mode") && AutoPad(in) == "NOTSET" ? OutputShapeRounding::Ceiling : OutputShapeRounding::Floor;
    const auto pool = [&](const Operand& pixels, const Sliding& y, const Sliding& across) {
        auto descriptor = Described<Pooling2dDescriptor>(y, across);
        descriptor.m_PoolType = Algorithm;
        SetField(descriptor, "PoolHeight", y.taps);
        SetField(descriptor, "PoolWidth", across.taps);
        descriptor.m_OutputShapeRounding = rounding;
        descriptor.m_PaddingMethod = in.Flag("count_include_pad") ? PaddingMethod::IgnoreValue : PaddingMethod::Exclude;
        return in.Add(LayerType::Pooling2d, descriptor, {pixels});
    };

    if (std::ranges::any_of(windows, [](const Sliding& window) { return window.dilation > 1; })) {
        Require(Algorithm == PoolingAlgorithm::Max, "dilations are not supported");
        for (size_t axis = 2; const Sliding& window : windows) {
            x = DilatedMaximum(in, x, axis++, window, rounding);
        }
    } else if (windows.size() == 3) {
        x = AsImage(in, x);
        for (size_t axis = 1; const Sliding& window : windows) {
            Sizes dims = SizesOf(x);
            const auto [outer, length, inner] = AroundAxis(dims, axis);
            x = pool(in.Reshape(x, {outer, length, 1, inner}), window, {});
            dims[axis++] = SizesOf(x)[1];
            x = in.Reshape(x, dims);
        }
        x = FromImage(in, x, 3);
    } else {
        x = FromImage(in, pool(AsImage(in, x), windows.size() == 1 ? Sliding() : windows[0], windows.back()),
                      windows.size());
    }
    return in.Convert(x, in.Input().info.GetDataType());
}

constexpr Operator kWindow[] = {
    {"AveragePool", Pool<PoolingAlgorithm::Average>},
    {"Conv", ImportConv},
    {"ConvTranspose", ImportConvTranspose},
    {"MaxPool", Pool<PoolingAlgorithm::Max>},
};

} // namespace

Operand Convolve(Importer& in, const Operand& x, const Operand& weights, const std::optional<Operand>& bias) {
    const Windows windows = SlidingWindows(in, ImageOf(x), ImageOf(weights).Numbers());
    return WithChannelBias(
        in, ConvolveWith(in, x, weights, windows, Unsigned(in.Int("group", 1), "the count of groups")), bias);
}

Operand ConvolveIntegers(Importer& in, const Operand& x, const Operand& weights) {
    Windows windows = SlidingWindows(in, ImageOf(x), ImageOf(weights).Numbers());
    Margins amounts(RankOf(weights));

    // A backend may take a 3 by 3 window by Winograd's method, which rounds. A column of zeros makes it 3 by 4.
    if (windows.size() >= 2 && windows.back().taps == 3 && windows[windows.size() - 2].taps == 3) {
        amounts.back().after = 1;
        windows.back().taps = 4;
        windows.back().padAfter = windows.back().padAfter + windows.back().dilation;
    }
    return ConvolveWith(in, x, in.Pad(weights, amounts), windows, Unsigned(in.Int("group", 1), "the count of groups"));
}

Operand ConvolveOneGroupOfBytes(Importer& in, const Bytes& x, const Bytes& weights) {
    const Windows windows = SlidingWindows(in, ImageOf(x.values), ImageOf(weights.values).Numbers());
    Require(IsEqual(SizesOf(x.values)[1], SizesOf(weights.values)[1]), "the weights {} don't suit {}", weights.values,
            x.values);
    const Bytes image{AsImage(in, x.values), x.zero};
    const Bytes filter{AsImage(in, weights.values), weights.zero};
    const Sliding down = windows.size() == 2 ? windows[0] : Sliding();
    return FromImage(in, ConvolveBytes(in, image, filter, down, windows.back()), windows.size());
}

std::span<const Operator> WindowOperators() { return kWindow; }

} // namespace tenon::onnx
