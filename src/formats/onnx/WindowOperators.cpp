#include "formats/onnx/Operators.hpp"

#include "ops/Lowerings.hpp"

#include <algorithm>

namespace tenon::onnx {
namespace {

using namespace armnn;

using Windows = std::vector<Window>;

/// An attribute with `count` numbers.
Dims PerAxis(Importer& in, const char* name, size_t count, size_t otherwise) {
    const std::optional<Numbers> given = in.List(name);
    Require(!given || given->size() == count, "the attribute '{}' must have {} numbers", name, count);
    Require(!given || std::ranges::all_of(*given, [](int64_t value) { return value <= INT32_MAX; }),
            "the attribute '{}' is out of range", name);
    return given ? SizesOf(*given, name) : Dims(count, otherwise);
}

Dims ImageOf(const Operand& x) {
    const Dims dims = DimsOf(x);
    Require(dims.size() >= 3 && dims.size() <= 5, "{} must have 3 to 5 dimensions", ToString(dims));
    return {dims.begin() + 2, dims.end()};
}

std::string AutoPad(Importer& in) { return in.Choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}); }

void SharePadding(Window& window, size_t total, bool moreAfter) {
    window.padBefore = moreAfter ? total / 2 : total - total / 2;
    window.padAfter = total - window.padBefore;
}

/// With the padding that the attribute 'pads' gives, and no output size.
Windows StatedWindows(Importer& in, const Dims& image, const Dims& taps) {
    const size_t rank = image.size();
    const Dims strides = PerAxis(in, "strides", rank, 1);
    const Dims dilations = PerAxis(in, "dilations", rank, 1);
    const Dims pads = PerAxis(in, "pads", 2 * rank, 0);
    Require(taps.size() == rank && (!in.List("kernel_shape") || PerAxis(in, "kernel_shape", rank, 0) == taps),
            "the weights don't suit the input or the attribute 'kernel_shape'");
    Windows windows;
    for (size_t axis = 0; axis < rank; ++axis) {
        Require(taps[axis] > 0 && strides[axis] > 0 && dilations[axis] > 0 && image[axis] > 0,
                "a size, a stride or a dilation is 0");
        windows.push_back({image[axis], 0, taps[axis], strides[axis], dilations[axis], pads[axis], pads[rank + axis]});
    }
    return windows;
}

Windows SlidingWindows(Importer& in, const Dims& image, const Dims& taps) {
    Windows windows = StatedWindows(in, image, taps);
    const std::string padding = AutoPad(in);
    for (Window& window : windows) {
        const size_t reach = (DivideUp(window.input, window.stride) - 1) * window.stride + window.Extent();
        if (padding != "NOTSET") {
            SharePadding(window, padding == "VALID" ? 0 : reach - std::min(reach, window.input),
                         padding == "SAME_UPPER");
        }
    }
    return windows;
}

/// Sets the strides and the padding of the last two axes.
template <typename Descriptor>
Descriptor Described(const Window& y, const Window& x) {
    const auto narrow = [](size_t value) { return Unsigned(static_cast<int64_t>(value), "a size of the window"); };
    Descriptor descriptor;
    descriptor.m_DataLayout = DataLayout::NHWC;
    descriptor.m_StrideY = narrow(y.stride);
    descriptor.m_StrideX = narrow(x.stride);
    descriptor.m_PadTop = narrow(y.padBefore);
    descriptor.m_PadBottom = narrow(y.padAfter);
    descriptor.m_PadLeft = narrow(x.padBefore);
    descriptor.m_PadRight = narrow(x.padAfter);
    if constexpr (requires { descriptor.m_DilationX; }) {
        descriptor.m_DilationY = narrow(y.dilation);
        descriptor.m_DilationX = narrow(x.dilation);
    }
    return descriptor;
}

/// With the channels last. A line becomes an image of one row.
Operand AsImage(Importer& in, const Operand& x) {
    const Dims dims = DimsOf(x);
    return in.ToChannelsLast(dims.size() == 3 ? in.Reshape(x, {dims[0], dims[1], 1, dims[2]}) : x, DataLayout::NCHW);
}

Operand FromImage(Importer& in, const Operand& image, size_t rank) {
    const Operand x = in.ToLayout(image, DataLayout::NCHW);
    return rank == 1 ? in.Reshape(x, Squeezed(DimsOf(x), {2})) : x;
}

Operand ConvolveWith(Importer& in, const Operand& x, const Operand& weights, Windows windows, size_t groups) {
    const Dims filter = DimsOf(weights);
    const size_t rank = windows.size();
    Require(DimsOf(x)[1] == filter[1] * groups, "the weights {} in {} groups don't suit {}", ToString(filter), groups,
            ToString(x.info));
    windows.insert(windows.begin(), 3 - rank, Window());
    const Operand image = AsImage(in, x);
    const auto convolve = [&](LayerType type, const auto& descriptor, const Operand& moved) {
        return FromImage(in, in.Add(type, descriptor, {image, moved}), rank);
    };
    if (rank == 3) {
        Require(groups == 1, "groups are not supported in 3 dimensions");
        auto volume = Described<Convolution3dDescriptor>(windows[1], windows[2]);
        const auto depth = Described<Convolution3dDescriptor>(windows[0], windows[0]);
        volume.m_DataLayout = DataLayout::NDHWC;
        std::tie(volume.m_StrideZ, volume.m_DilationZ, volume.m_PadFront, volume.m_PadBack) =
            std::tie(depth.m_StrideY, depth.m_DilationY, depth.m_PadTop, depth.m_PadBottom);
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
    return bias ? in.Plus(x, Along(in, *bias, 1, DimsOf(x).size())) : x;
}

Operand ImportConv(Importer& in) { return Convolve(in, in.Input(), in.Input(1), in.Optional(2)); }

/// A transposed convolution by its definition: an ordinary one with mirrored weights, over inputs with zeros between.
Operand SpreadAndConvolve(Importer& in, Operand x, Operand weights, Windows windows, size_t groups) {
    for (size_t axis = 2; Window & window : windows) {
        Dims dims = DimsOf(x);
        const auto [outer, length, inner] = AroundAxis(dims, axis);
        const auto narrow = [](size_t value) { return Unsigned(static_cast<int64_t>(value), "a size"); };
        x = in.Pad(in.Reshape(x, {outer, length, 1, inner}), {{}, {}, {0, narrow(window.stride - 1)}, {}});
        const size_t wanted = window.output + window.Extent() - 1;
        x = in.Pad(in.Reshape(x, {outer, length * window.stride, inner}),
                   {{}, {narrow(window.Extent() - 1), narrow(window.padBefore + window.output)}, {}});
        dims[axis] = wanted;
        x = in.Reshape(in.SliceAxis(x, 1, window.padBefore, wanted), dims);
        weights = Reversed(in, weights, axis++);
        window = {.input = wanted, .taps = window.taps, .dilation = window.dilation};
    }
    Dims filter = DimsOf(weights);
    weights = in.Transpose(in.Reshape(weights, {groups, filter[0] / groups, filter[1], AroundAxis(filter, 1)[2]}),
                           {0, 2, 1, 3});
    filter[1] = std::exchange(filter[0], filter[1] * groups) / groups;
    return ConvolveWith(in, x, in.Reshape(weights, filter), windows, groups);
}

Operand ImportConvTranspose(Importer& in) {
    const Operand x = in.Input();
    const Operand weights = in.Input(1);
    Windows windows = StatedWindows(in, ImageOf(x), ImageOf(weights));
    const size_t rank = windows.size();
    const size_t groups = Unsigned(in.Int("group", 1), "the count of groups");
    Require(groups > 0, "there must be a group");
    const std::string padding = AutoPad(in);
    const Dims extra = PerAxis(in, "output_padding", rank, 0);
    const Dims stated = PerAxis(in, "output_shape", rank, 0);
    for (size_t axis = 0; Window & window : windows) {
        const size_t whole = (window.input - 1) * window.stride + window.Extent() + extra[axis];
        window.output = stated[axis] == 0 && padding.starts_with("SAME") ? window.input * window.stride : stated[axis];
        ++axis;
        if (window.output > 0) {
            SharePadding(window, whole - std::min(whole, window.output), padding == "SAME_UPPER");
        } else {
            window.output =
                Unsigned(static_cast<int64_t>(whole - window.padBefore - window.padAfter), "the output's size");
        }
    }
    if (rank == 3 || groups > 1 ||
        std::ranges::any_of(windows, [](const Window& window) { return window.dilation > 1; })) {
        return WithChannelBias(in, SpreadAndConvolve(in, x, weights, windows, groups), in.Optional(2));
    }

    windows.insert(windows.begin(), 2 - rank, Window());
    auto descriptor = Described<TransposeConvolution2dDescriptor>(windows[0], windows[1]);
    descriptor.m_OutputShapeEnabled = true;
    descriptor.m_OutputShape = AllUnsigned(
        {1, static_cast<int64_t>(windows[0].output), static_cast<int64_t>(windows[1].output), 1}, "the output's size");
    Require(DimsOf(x)[1] == DimsOf(weights)[0], "the weights {} don't suit {}", ToString(weights.info),
            ToString(x.info));
    const Operand image = AsImage(in, x);
    const Layer layer{LayerType::TransposeConvolution2d,
                      Share(descriptor),
                      {image, in.Transpose(AsImage(in, weights), {3, 1, 2, 0})},
                      {{}}};
    return WithChannelBias(in, FromImage(in, LowerTransposeConvolution(in, layer)[0], rank), in.Optional(2));
}

/// Over one axis, as the largest of a strided slice for each tap.
Operand DilatedMaximum(Importer& in, const Operand& x, size_t axis, Window window, OutputShapeRounding rounding) {
    window = Slide(window, rounding);
    window.output -= (window.output - 1) * window.stride >= window.padBefore + window.input ? 1 : 0;
    Require(window.taps <= 256, "a dilated window of {} is not supported", window.taps);
    fields::Pairs amounts(DimsOf(x).size());
    amounts[axis] = {window.padBefore, window.padAfter + window.stride};
    const Operand padded = in.Add(LayerType::Pad, PadDescriptor(amounts, -std::numeric_limits<float>::infinity()), {x});
    Operand largest = in.SliceAxis(padded, axis, 0, window.output, window.stride);
    for (size_t tap = 1; tap < window.taps; ++tap) {
        largest = in.Binary(BinaryOperation::Maximum, largest,
                            in.SliceAxis(padded, axis, tap * window.dilation, window.output, window.stride));
    }
    return largest;
}

template <PoolingAlgorithm Algorithm>
Operand Pool(Importer& in) {
    Operand x = in.ToFloat(in.Input());
    const Dims image = ImageOf(x);
    const Windows windows = SlidingWindows(in, image, PerAxis(in, "kernel_shape", image.size(), 0));
    in.Ignore("storage_order"); // of the indices, which are refused
    const auto rounding =
        in.Flag("ceil_mode") && AutoPad(in) == "NOTSET" ? OutputShapeRounding::Ceiling : OutputShapeRounding::Floor;
    const auto pool = [&](const Operand& pixels, const Window& y, const Window& across) {
        auto descriptor = Described<Pooling2dDescriptor>(y, across);
        descriptor.m_PoolType = Algorithm;
        descriptor.m_PoolHeight = static_cast<uint32_t>(y.taps);
        descriptor.m_PoolWidth = static_cast<uint32_t>(across.taps);
        descriptor.m_OutputShapeRounding = rounding;
        descriptor.m_PaddingMethod = in.Flag("count_include_pad") ? PaddingMethod::IgnoreValue : PaddingMethod::Exclude;
        return in.Add(LayerType::Pooling2d, descriptor, {pixels});
    };

    if (std::ranges::any_of(windows, [](const Window& window) { return window.dilation > 1; })) {
        Require(Algorithm == PoolingAlgorithm::Max, "dilations are not supported");
        for (size_t axis = 2; const Window& window : windows) {
            x = DilatedMaximum(in, x, axis++, window, rounding);
        }
    } else if (windows.size() == 3) {
        x = AsImage(in, x);
        for (size_t axis = 1; const Window& window : windows) {
            Dims dims = DimsOf(x);
            const auto [outer, length, inner] = AroundAxis(dims, axis);
            x = pool(in.Reshape(x, {outer, length, 1, inner}), window, {});
            dims[axis++] = DimsOf(x)[1];
            x = in.Reshape(x, dims);
        }
        x = FromImage(in, x, 3);
    } else {
        x = FromImage(in, pool(AsImage(in, x), windows.size() == 1 ? Window() : windows[0], windows.back()),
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
    const Windows windows = SlidingWindows(in, ImageOf(x), ImageOf(weights));
    return WithChannelBias(
        in, ConvolveWith(in, x, weights, windows, Unsigned(in.Int("group", 1), "the count of groups")), bias);
}

Operand ConvolveIntegers(Importer& in, const Operand& x, const Operand& weights) {
    Windows windows = SlidingWindows(in, ImageOf(x), ImageOf(weights));
    fields::Pairs amounts(DimsOf(weights).size());

    // A backend may take a 3 by 3 window by Winograd's method, which rounds. A column of zeros makes it 3 by 4.
    if (windows.size() >= 2 && windows.back().taps == 3 && windows[windows.size() - 2].taps == 3) {
        amounts.back().second = 1;
        ++windows.back().taps;
        windows.back().padAfter += windows.back().dilation;
    }
    return ConvolveWith(in, x, in.Pad(weights, amounts), windows, Unsigned(in.Int("group", 1), "the count of groups"));
}

std::span<const Operator> WindowOperators() { return kWindow; }

} // namespace tenon::onnx
