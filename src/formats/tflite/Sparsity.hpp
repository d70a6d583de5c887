#pragma once

#include "FlatBuffers.hpp"
#include "TfLiteSchema_generated.h"

#include <span>

namespace tenon::tflite {

/// All the elements of a sparse tensor, from those that are stored. Throws LayerValidationException if it is damaged.
std::shared_ptr<const void> Densify(const Sparsity& sparsity, const TensorInfo& info, std::span<const uint8_t> stored);

} // namespace tenon::tflite
