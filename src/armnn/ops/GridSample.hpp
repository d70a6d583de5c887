#pragma once

#include "ops/Lowerings.hpp"

// Reading an image between its pixels. An image is [batch, sizes..., channels], and the places to read it at are one
// tensor of [batch, points] for each of those sizes, in which a whole number is a pixel's centre. The result is
// [batch, points, channels]. What lies outside the image, or at a place that is not finite, counts as 0.
//
// The GridSample layer does that linearly in two dimensions. Its inputs are the image, the rows and the columns.
namespace tenon {

/// For each point, one pixel along one axis and its share of the result.
struct PixelTap {
    Operand place; ///< whole numbers, of the image's type
    Operand weight;
};
using PixelTaps = std::vector<PixelTap>;

/// The pixel before each place and the one after.
PixelTaps LinearTaps(Builder& b, const Operand& places);

/// For each choice of one tap from each axis, its pixels times its weights. `join` makes one result of those.
Operand JoinTaps(Builder& b, const Operand& image, const std::vector<PixelTaps>& axes,
                 armnn::BinaryOperation join = armnn::BinaryOperation::Add);

/// In any number of dimensions.
Operand SampleLinearly(Builder& b, const Operand& image, const std::vector<Operand>& places);

Results LowerGridSample(Builder& b, const Layer& layer);

} // namespace tenon
