#include "formats/onnx/Operators.hpp"
#include "formats/onnx/Windows.hpp"

#include "ops/Lowerings.hpp"
#include "ops/SpreadOut.hpp"

#include <algorithm>

namespace tenon::onnx {
namespace {

using namespace armnn;

/// A convolution of volumes as the sum of one of images for each tap along the depth, since only those take groups.
Operand ConvolveFrames(Importer& in, const Operand& x, const Operand& weights, const Windows& windows, size_t groups) {
    const Sliding depth = Slide(windows[0]);
    const Sizes sizes = SizesOf(x);
    const Operand padded = in.PadAxis(AsImage(in, x), 1, depth.padBefore, depth.padAfter);
    const auto termOf = [&](int64_t tap) {
        const Operand frames = in.SliceAxis(padded, 1, Size(tap) * depth.dilation, depth.output, depth.stride);
        const Operand images = in.Reshape(frames, {sizes[0] * depth.output, sizes[3], sizes[4], sizes[1]});
        const Operand filter = in.SliceAxis(weights, 2, tap, 1);
        return ConvolveWith(in, FromImage(in, images, 2), in.Reshape(filter, Squeezed(SizesOf(filter), {2})),
                            {windows[1], windows[2]}, groups);
    };
    Operand sum = termOf(0);
    for (int64_t tap = 1; tap < depth.taps.Number(); ++tap) {
        sum = in.Plus(sum, termOf(tap));
    }
    const Sizes image = SizesOf(sum);
    return FromImage(in, in.Reshape(AsImage(in, sum), {sizes[0], depth.output, image[2], image[3], image[1]}), 3);
}

Operand ImportConv(Importer& in) { return Convolve(in, in.Input(), in.Input(1), in.Optional(2)); }

/// A transposed convolution by its definition: an ordinary one with mirrored weights, over inputs with zeros between.
Operand SpreadAndConvolve(Importer& in, Operand x, Operand weights, Windows windows, size_t groups) {
    for (size_t axis = 2; Sliding & window : windows) {
        x = SpreadOut(in, x, axis, window);
        const Size wanted = SizesOf(x)[axis];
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

constexpr Operator kWindow[] = {
    {"Conv", ImportConv},
    {"ConvTranspose", ImportConvTranspose},
};

} // namespace

Operand ConvolveWith(Importer& in, const Operand& x, const Operand& weights, Windows windows, size_t groups) {
    const Sizes filter = SizesOf(weights);
    const size_t rank = windows.size();
    Require(IsEqual(SizesOf(x)[1], filter[1] * groups), "the weights {} in {} groups don't suit {}", filter, groups, x);
    if (rank == 3 && groups != 1) {
        return ConvolveFrames(in, x, weights, windows, groups);
    }
    windows.insert(windows.begin(), 3 - rank, Sliding());
    const Operand image = AsImage(in, x);
    const auto convolve = [&](LayerType type, const auto& descriptor, const Operand& moved) {
        return FromImage(in, in.Add(type, descriptor, {image, moved}), rank);
    };
    if (rank == 3) {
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
