#pragma once

#include "TfLiteSchema_generated.h"
#include "formats/import/FlatBuffers.hpp"

#include <span>

namespace tenon::tflite {

/// All the elements of a sparse tensor, from those that are stored. Throws LayerValidationException if it is damaged.
std::shared_ptr<const void> Densify(const Sparsity& sparsity, const TensorInfo& info, std::span<const uint8_t> stored);

} // namespace tenon::tflite
