#pragma once

#include "ops/Lowerings.hpp"

#include <tenon/backend/NarrowProducts.hpp>

// DynamicQuantize and IntegerDense, and the exact sums that are built from them.
namespace tenon {

std::vector<Operand> InferDynamicQuantize(const Layer& layer);
Results LowerDynamicQuantize(Builder& b, const Layer& layer);

size_t IntegerDenseInputs(const Layer& layer);
std::vector<Operand> InferIntegerDense(const Layer& layer);
Results LowerIntegerDense(Builder& b, const Layer& layer);

/// A layer's output of a type that is not its to choose.
Operand OutputOfType(const Layer& layer, size_t slot, const Sizes& sizes, DataType type);

/// Refuses an operand of another type or shape.
void RequireTensor(const Operand& operand, const char* what, DataType type, const Sizes& sizes);

inline bool IsOfPlainBytes(const Operand& x) {
    return x.info.GetDataType() == DataType::UInt8 || x.info.GetDataType() == DataType::Int8;
}

/// The bytes, the scale and the zero point.
Results QuantizeDynamically(Builder& b, const Operand& x);

/// Plain bytes, and the zero point that they count from.
struct Bytes {
    Operand values;
    Operand zero;
};

/// The Signed32 sums of x times weights that are [depth, channels]. Those have one zero point, or one for each channel.
Operand MultiplyBytes(Builder& b, const Bytes& x, const Bytes& weights);

/// The same for a convolution of an NHWC image in one group, with weights that are [channels, H, W, inputs].
Operand ConvolveBytes(Builder& b, const Bytes& image, const Bytes& weights, const Sliding& y, const Sliding& x);

/// Fp32 holds any sum of so many products of up to 255 * 255.
constexpr size_t kExactProducts = 256;
constexpr size_t kDeepestExactSum = 1 << 20;

/// Adds up `part(first, count)` over `depth` in Signed32. A part is floats, each the sum of `count * productsEach`
/// products of two differences of bytes, and is short enough for fp32 to hold it exactly.
Operand SumExactly(Builder& b, size_t depth, size_t productsEach, const std::function<Operand(size_t, size_t)>& part);

} // namespace tenon
