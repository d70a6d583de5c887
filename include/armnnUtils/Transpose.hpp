#pragma once

#include <armnn/Tensor.hpp>

// Dimension i comes from mappings[i].
namespace armnnUtils {

TENON_API armnn::TensorShape TransposeTensorShape(const armnn::TensorShape& shape,
                                                  const armnn::PermutationVector& mappings);
TENON_API armnn::TensorInfo TransposeTensorShape(const armnn::TensorInfo& info,
                                                 const armnn::PermutationVector& mappings);
TENON_API void Transpose(const armnn::TensorShape& sourceShape, const armnn::PermutationVector& mappings,
                         const void* source, void* target, size_t elementSize);

} // namespace armnnUtils
