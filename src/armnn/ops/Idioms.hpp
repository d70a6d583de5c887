#pragma once

#include "ops/Arguments.hpp"
#include "ops/Builder.hpp"

// Operators that several formats have, and that are a few of our layers.
namespace tenon {

/// Unlike a descriptor, it takes no axes to mean none.
Operand ReduceAxes(Builder& b, armnn::ReduceOperation operation, const Operand& x, const std::vector<int64_t>& axes,
                   bool keepsDims, const TensorInfo& type = {});

std::vector<Operand> SplitAxis(Builder& b, const Operand& x, size_t axis, const Sizes& sizes);
Operand Concatenate(Builder& b, std::vector<Operand> parts, int64_t axis, const TensorInfo& type = {});
Operand Compare(Builder& b, armnn::ComparisonOperation operation, const Operand& x, const Operand& y);
Operand Both(Builder& b, const Operand& one, const Operand& other);
Operand Either(Builder& b, const Operand& one, const Operand& other);
Operand Choose(Builder& b, const Operand& condition, const Operand& x, const Operand& y);

/// From scalars that are constant or follow from sizes. The length of a range of floats is computed in `countedIn`,
/// which is Float32 in TFLite and Float64 in ONNX Runtime. From 0 to 2 by 0.01F there are 200 values in one and 201 in
/// the other.
Operand Range(Builder& b, const Operand& start, const Operand& limit, const Operand& step,
              DataType countedIn = DataType::Float64);
Operand Sign(Builder& b, const Operand& x);
/// The remainder with the dividend's sign.
Operand Mod(Builder& b, const Operand& x, const Operand& y);
/// The remainder with the divisor's sign.
Operand FloorMod(Builder& b, const Operand& x, const Operand& y);
Operand CumulativeSum(Builder& b, const Operand& x, size_t axis, bool isExclusive, bool isReversed,
                      const TensorInfo& type = {});
Operand OneHot(Builder& b, const Operand& indices, Size depth, int64_t axis, const Operand& on, const Operand& off);

/// Whether it is a constant of one element that a descriptor's float can hold.
bool IsExactFloat(const Operand& value);

/// The value of a constant of one element, for a PadDescriptor of a tensor of this type.
float PadValueOf(const Operand& value, const TensorInfo& type);

} // namespace tenon
