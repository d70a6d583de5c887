#pragma once

#include "formats/tflite/TfLiteFile.hpp"
#include "ops/Builder.hpp"

namespace tenon::tflite {

/// The real numbers of a constant whose scales are for blocks, and are a tensor of their own.
Operand DequantizeBlockwise(Builder& b, const TfLiteFile& file, const Operand& values, const Blockwise& blocks);

} // namespace tenon::tflite
