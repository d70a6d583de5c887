#pragma once

namespace tenon {

/// How much accuracy may be traded for speed. Each value allows what those before it do, and no backend has to make use
/// of it. docs/numerics.md states the limits.
enum class Precision {
    Exact, ///< what the model's file says
    Fast,  ///< products with shorter mantissas and fp32 sums, and approximate functions: Arm NN's FastMathEnabled
    Half,  ///< also tensors and products in 16-bit floats: Arm NN's ReduceFp32ToFp16
};

} // namespace tenon
