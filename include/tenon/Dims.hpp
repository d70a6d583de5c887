#pragma once

#include <armnn/Tensor.hpp>
#include <armnn/TypesUtils.hpp>

#include <array>
#include <string>
#include <vector>

namespace tenon {

using armnn::ConvertPolicy;
using armnn::DataType;
using armnn::LayerType;
using armnn::TensorInfo;

/// The most bytes that one tensor may take. Arm NN's API counts them in 32 bits, and a 32-bit process has half as many.
constexpr size_t kMaxTensorBytes = sizeof(size_t) > 4 ? 0xFFFFFFFF : 0x7FFFFFFF;

constexpr size_t DivideUp(size_t value, size_t divisor) { return (value + divisor - 1) / divisor; }
constexpr size_t RoundUp(size_t value, size_t multiple) { return DivideUp(value, multiple) * multiple; }

/// A shape to compute with. A scalar has no dimensions.
using Dims = std::vector<size_t>;

TENON_API Dims DimsOf(const armnn::TensorShape& shape);
inline Dims DimsOf(const TensorInfo& info) { return DimsOf(info.GetShape()); }

/// Throws InvalidArgumentException past rank 6, or if a size doesn't fit in 32 bits.
TENON_API armnn::TensorShape ShapeOf(const Dims& dims);

/// The number of elements. It saturates, so that a check against a limit can't be fooled by overflow.
TENON_API size_t ElementCount(const Dims& dims);

/// A shape as three dimensions: all before an axis, that axis, and all after it.
TENON_API std::array<size_t, 3> AroundAxis(const Dims& dims, size_t axis);

/// Row-major strides, in elements.
TENON_API Dims StridesOf(const Dims& dims);

/// Whether two shapes are the same once dimensions of size 1 are left out. Such tensors have the same layout.
TENON_API bool SameButForOnes(const armnn::TensorShape& left, const armnn::TensorShape& right);

/// As in "[1,28,28,3]".
TENON_API std::string ToString(const Dims& dims);

/// As in "QAsymmS8[1,28,28,3]".
TENON_API std::string ToString(const TensorInfo& info);

} // namespace tenon
