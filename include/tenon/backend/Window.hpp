#pragma once

#include <cstddef>

namespace tenon {

/// A filter sliding along one axis of an image.
struct Window {
    size_t input = 1; ///< the image's size
    size_t output = 1;
    size_t taps = 1;
    size_t stride = 1;
    size_t dilation = 1;
    size_t padBefore = 0;
    size_t padAfter = 0;

    /// How much of the image one placement spans.
    size_t Extent() const { return (taps - 1) * dilation + 1; }

    /// Where a tap of an output reads. In the padding it is `input` or more, by unsigned wrap-around before the image.
    size_t Position(size_t outputIndex, size_t tap) const { return outputIndex * stride + tap * dilation - padBefore; }
};

} // namespace tenon
