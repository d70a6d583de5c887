#pragma once

#include "TfLiteSchema_generated.h"

#include <tenon/Dims.hpp>

#include <memory>

// Integers of 4 or 2 bits. A tensor packs them without gaps, from the lowest bits of each byte up.
namespace tenon::tflite {

/// 1 for any other type.
size_t IntegersInByte(TensorType type);

/// As the elements of a constant whose type is a byte.
std::shared_ptr<const void> UnpackIntegers(const uint8_t* packed, size_t inByte, const TensorInfo& info);

} // namespace tenon::tflite
