#pragma once

#include "formats/onnx/Importer.hpp"

// Between ONNX's stored values, with their scales and zero points, and real numbers.
namespace tenon::onnx {

struct Quantization {
    Operand scale;
    std::optional<Operand> zero;
    int64_t axis = 1;
    size_t block = 0;
};

/// From the input at `slot` and the next.
Quantization QuantizationAt(Importer& in, size_t slot, int64_t axis = 1);

Operand Dequantized(Importer& in, const Operand& x, const Quantization& q);

/// The result has the zero point's type or, without one, `stored`.
Operand Quantized(Importer& in, const Operand& x, const Quantization& q, DataType stored = DataType::UInt8);

/// The input at `slot`, whose scale and zero point follow it.
Operand RealsAt(Importer& in, size_t slot, int64_t axis = 1);

} // namespace tenon::onnx
