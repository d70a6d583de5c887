#pragma once

#include "ops/Builder.hpp"

namespace tenon {

/// One axis of a transposed convolution's input, with zeros between its elements and around them. An ordinary
/// convolution of that with the mirrored weights, and without stride or padding, gives `window.output` results.
inline Operand SpreadOut(Builder& b, const Operand& x, size_t axis, const Sliding& window) {
    Sizes sizes = SizesOf(x);
    const auto [outer, length, inner] = AroundAxis(sizes, axis);
    const Operand spaced = b.PadAxis(b.Reshape(x, {outer, length, 1, inner}), 2, 0, window.stride - 1);
    const Operand padded = b.PadAxis(b.Reshape(spaced, {outer, length * window.stride, inner}), 1, window.Extent() - 1,
                                     window.padBefore + window.output);
    sizes[axis] = window.output + window.Extent() - 1;
    return b.Reshape(b.SliceAxis(padded, 1, window.padBefore, sizes[axis]), sizes);
}

} // namespace tenon
