#pragma once

#include "formats/onnx/Importer.hpp"

// What ONNX's convolutions and poolings share: their attributes as windows, and their images with the channels last.
namespace tenon::onnx {

using Windows = std::vector<Sliding>;

/// An attribute with `count` numbers.
Dims PerAxis(Importer& in, const char* name, size_t count, size_t otherwise);

/// The sizes after the batch and the channels.
Sizes ImageOf(const Operand& x);

std::string AutoPad(Importer& in);
void SharePadding(Sliding& window, Size total, bool moreAfter);

/// With the padding that the attribute 'pads' gives, and no output size.
Windows StatedWindows(Importer& in, const Sizes& image, const Dims& taps);
/// The same, with the padding of 'auto_pad' if the node has that.
Windows SlidingWindows(Importer& in, const Sizes& image, const Dims& taps);

/// Sets the strides and the padding of the last two axes.
template <typename Descriptor>
Descriptor Described(const Sliding& y, const Sliding& x) {
    const auto narrow = [](size_t value) { return Unsigned(static_cast<int64_t>(value), "a size of the window"); };
    Descriptor descriptor;
    descriptor.m_DataLayout = armnn::DataLayout::NHWC;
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
Operand AsImage(Importer& in, const Operand& x);
Operand FromImage(Importer& in, const Operand& image, size_t rank);

/// Where along its axis each tap of each window is, as Signed64 of [outputs, taps]. The padding before is negative.
Operand PlacesOfTaps(Importer& in, const Sliding& window);

/// For all axes together, as [outputs, taps]: the sum of each axis's places times its step.
Operand TableOfTaps(Importer& in, const std::vector<Operand>& places, const Sizes& steps);

// These two have the channels first, as ONNX does.
Operand ConvolveWith(Importer& in, const Operand& x, const Operand& weights, Windows windows, size_t groups);
Operand WithChannelBias(Importer& in, const Operand& x, const std::optional<Operand>& bias);

} // namespace tenon::onnx
