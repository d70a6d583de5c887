#pragma once

#include <armnn/TypesUtils.hpp>

#include <utility>
#include <vector>

namespace armnnUtils {

TENON_API armnn::TensorShape GetTensorShape(unsigned int batch, unsigned int channels, unsigned int height,
                                            unsigned int width, armnn::DataLayout layout);
TENON_API armnn::TensorInfo GetTensorInfo(unsigned int batch, unsigned int channels, unsigned int height,
                                          unsigned int width, armnn::DataLayout layout, armnn::DataType type);

/// Inserts a dimension of size 1. A negative axis counts from the end, here and below.
TENON_API armnn::TensorShape ExpandDims(const armnn::TensorShape& shape, int axis);
TENON_API unsigned int GetUnsignedAxis(unsigned int rank, int axis);

TENON_API unsigned int GetNumElementsBetween(const armnn::TensorShape& shape, unsigned int first, unsigned int end);
TENON_API unsigned int GetNumElementsAfter(const armnn::TensorShape& shape, unsigned int axis);

/// How many neighbouring elements share a scale, and the scales.
TENON_API std::pair<unsigned int, std::vector<float>> GetPerAxisParams(const armnn::TensorInfo& info);

} // namespace armnnUtils
