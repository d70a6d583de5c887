#pragma once

#include "rewrite/Rewriter.hpp"

namespace tenon {

/// A transposed convolution is ordinary ones whose pixels are then interleaved, spread out and cropped. This
/// Rewriter::Rule moves an elementwise layer from after those copies to before them, where it can be folded or fused.
/// The layer's other inputs must be constants with a number for each channel, or with one for all.
std::optional<Operand> HoistToConvolution(Rewriter& r, const Layer& layer);

} // namespace tenon
