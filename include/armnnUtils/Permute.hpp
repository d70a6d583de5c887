#pragma once

#include <armnn/Tensor.hpp>

// Dimension i goes to mappings[i].
namespace armnnUtils {

TENON_API armnn::TensorShape Permuted(const armnn::TensorShape& shape, const armnn::PermutationVector& mappings);
TENON_API armnn::TensorInfo Permuted(const armnn::TensorInfo& info, const armnn::PermutationVector& mappings);
TENON_API void Permute(const armnn::TensorShape& targetShape, const armnn::PermutationVector& mappings,
                       const void* source, void* target, size_t elementSize);

} // namespace armnnUtils
