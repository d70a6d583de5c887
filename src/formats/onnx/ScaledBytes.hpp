#pragma once

#include "formats/onnx/Importer.hpp"

// ONNX Runtime's quantized operators take bytes, their scale and their zero point as three inputs.
namespace tenon::onnx {

/// The slots of those inputs. A zero point that is left out is 0.
struct ScaledBytes {
    size_t values;
    size_t scale;
    size_t zero;
};

/// The real product of two matrices, from exact sums of their bytes.
Operand MultiplyScaledBytes(Importer& in, ScaledBytes left, ScaledBytes right, const std::optional<Operand>& bias);

/// The real numbers of bytes that have one scale and one zero point, or those of some of their rows.
Operand RealsOf(Importer& in, ScaledBytes slots, const std::optional<Operand>& rows = {});

} // namespace tenon::onnx
