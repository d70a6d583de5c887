#pragma once

#include <armnn/TypesUtils.hpp>

#include <memory>
#include <utility>
#include <vector>

namespace armnnUtils {

TENON_API armnn::TensorShape GetTensorShape(unsigned int batch, unsigned int channels, unsigned int height,
                                            unsigned int width, armnn::DataLayout layout);
TENON_API armnn::TensorInfo GetTensorInfo(unsigned int batch, unsigned int channels, unsigned int height,
                                          unsigned int width, armnn::DataLayout layout, armnn::DataType type);
TENON_API armnn::TensorInfo GetTensorInfo(unsigned int batch, unsigned int channels, unsigned int depth,
                                          unsigned int height, unsigned int width, armnn::DataLayout layout,
                                          armnn::DataType type);

/// The lowest and the highest real value. Throws armnn::InvalidArgumentException for an empty tensor.
TENON_API std::pair<float, float> FindMinMax(armnn::ITensorHandle* tensor);

/// Drops leading dimensions of size 1 while there are more than `rank`.
TENON_API armnn::TensorShape ReduceDims(const armnn::TensorShape& shape, unsigned int rank);
TENON_API armnn::TensorInfo ReduceDims(const armnn::TensorInfo& info, unsigned int rank);

/// Adds leading dimensions of size 1 while there are fewer than `rank`.
TENON_API armnn::TensorShape ExpandDimsToRank(const armnn::TensorShape& shape, unsigned int rank);

/// The sizes that are not 1.
TENON_API std::vector<unsigned int> SqueezeDims(const armnn::TensorShape& shape);

/// Inserts a dimension of size 1. A negative axis counts from the end, here and below.
TENON_API armnn::TensorShape ExpandDims(const armnn::TensorShape& shape, int axis);
TENON_API unsigned int GetUnsignedAxis(unsigned int rank, int axis);

TENON_API unsigned int GetNumElementsBetween(const armnn::TensorShape& shape, unsigned int first, unsigned int end);
TENON_API unsigned int GetNumElementsAfter(const armnn::TensorShape& shape, unsigned int axis);

/// How many neighbouring elements share a scale, and the scales.
TENON_API std::pair<unsigned int, std::vector<float>> GetPerAxisParams(const armnn::TensorInfo& info);

/// Dequantizes a tensor's elements, of the type that the info gives. Throws armnn::InvalidArgumentException unless
/// there are as many bytes as it takes.
TENON_API std::unique_ptr<float[]> ToFloatArray(const void* elements, size_t bytes, const armnn::TensorInfo& info);

template <typename T>
std::unique_ptr<float[]> ToFloatArray(const std::vector<T>& elements, const armnn::TensorInfo& info) {
    return ToFloatArray(elements.data(), elements.size() * sizeof(T), info);
}

} // namespace armnnUtils
