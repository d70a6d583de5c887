#pragma once

#include "ops/Lowerings.hpp"

#include <tenon/backend/Convolution.hpp>

// 8-bit products whose bias could take a sum past 32 bits. ONNX Runtime's quantizer gives such a bias to each channel
// whose weights are all but 0.
namespace tenon {

/// The largest bias that no weights and no input can take past 32 bits. It is below 0 for very long sums.
int64_t SafeBiasOf(const Layer& product);

/// The least and the greatest that a channel's sum can be, without the bias. The weights must be readable.
IntegerRange RangeOfSums(const Layer& layer, const QuantizedProduct& product, size_t channel);

/// Layers that give the same bytes, and whose sums fit. None if the layer's own do, or not even those without the bias.
Results LowerLargeBias(Builder& b, const Layer& layer);

} // namespace tenon
