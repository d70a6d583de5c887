#include <armnn/Tensor.hpp>
#include <armnn/TypesUtils.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

namespace armnn {

TensorShape::TensorShape(unsigned int numDimensions, bool initDimensionsSpecificity) {
    SetNumDimensions(numDimensions, initDimensionsSpecificity);
}

TensorShape::TensorShape(Dimensionality dimensionality) : m_Dimensionality(dimensionality) {
    if (dimensionality == Dimensionality::Specified) {
        throw InvalidArgumentException("a specified shape is made from its sizes");
    }
    if (dimensionality == Dimensionality::Scalar) {
        m_NumDimensions = 1;
        m_Sizes[0] = 1;
        m_Specified[0] = true;
    }
}

TensorShape::TensorShape(unsigned int numDimensions, const unsigned int* sizes) : TensorShape(numDimensions) {
    if (sizes == nullptr) {
        throw InvalidArgumentException("a shape's sizes must not be null");
    }
    std::copy_n(sizes, numDimensions, m_Sizes.begin());
}

TensorShape::TensorShape(std::initializer_list<unsigned int> sizes)
    : TensorShape(static_cast<unsigned int>(sizes.size()), sizes.begin()) {}

TensorShape::TensorShape(unsigned int numDimensions, const unsigned int* sizes, const bool* specified)
    : TensorShape(numDimensions, sizes) {
    if (specified == nullptr) {
        throw InvalidArgumentException("a shape's specificities must not be null");
    }
    std::copy_n(specified, numDimensions, m_Specified.begin());
}

TensorShape::TensorShape(std::initializer_list<unsigned int> sizes, std::initializer_list<bool> specified)
    : TensorShape(sizes) {
    if (sizes.size() != specified.size()) {
        throw InvalidArgumentException(
            fmt::format("a shape has {} sizes but {} specificities", sizes.size(), specified.size()));
    }
    std::ranges::copy(specified, m_Specified.begin());
}

void TensorShape::CheckIndex(unsigned int index) const {
    if (index >= m_NumDimensions) {
        throw InvalidArgumentException(fmt::format("a shape of rank {} has no dimension {}", m_NumDimensions, index));
    }
}

unsigned int TensorShape::operator[](unsigned int index) const {
    if (!GetDimensionSpecificity(index)) {
        throw InvalidArgumentException(fmt::format("dimension {} of the shape is not specified", index));
    }
    return m_Sizes[index];
}

unsigned int& TensorShape::operator[](unsigned int index) {
    if (m_Dimensionality == Dimensionality::Scalar) {
        throw InvalidArgumentException("a scalar's shape can't be changed by index");
    }
    CheckIndex(index);
    return m_Sizes[index];
}

bool TensorShape::operator==(const TensorShape& other) const {
    return m_Dimensionality == other.m_Dimensionality && m_Specified == other.m_Specified &&
           std::ranges::equal(std::span(m_Sizes).first(m_NumDimensions),
                              std::span(other.m_Sizes).first(other.m_NumDimensions));
}

unsigned int TensorShape::GetNumElements() const {
    unsigned int count = IsAtLeastOneDimensionSpecified() ? 1 : 0;
    for (unsigned int axis = 0; axis < m_NumDimensions; ++axis) {
        count *= m_Specified[axis] ? m_Sizes[axis] : 1;
    }
    return count;
}

bool TensorShape::GetDimensionSpecificity(unsigned int index) const {
    CheckIndex(index);
    return m_Specified[index];
}

bool TensorShape::AreAllDimensionsSpecified() const {
    return m_NumDimensions > 0 && std::cmp_equal(std::ranges::count(m_Specified, true), m_NumDimensions);
}

bool TensorShape::IsAtLeastOneDimensionSpecified() const { return std::ranges::count(m_Specified, true) > 0; }

void TensorShape::SetNumDimensions(unsigned int numDimensions, bool initDimensionsSpecificity) {
    if (numDimensions < 1 || numDimensions > MaxNumOfTensorDimensions) {
        throw InvalidArgumentException(
            fmt::format("a shape has {} dimensions; 1 to {} are allowed", numDimensions, MaxNumOfTensorDimensions));
    }
    *this = TensorShape();
    m_NumDimensions = numDimensions;
    std::fill_n(m_Specified.begin(), numDimensions, initDimensionsSpecificity);
}

void TensorShape::SetDimensionSize(unsigned int index, unsigned int size) {
    (*this)[index] = size;
    m_Specified[index] = true;
}

std::ostream& operator<<(std::ostream& stream, const TensorShape& shape) {
    stream << '[';
    for (unsigned int axis = 0; axis < shape.GetNumDimensions(); ++axis) {
        stream << (axis > 0 ? "," : "") << (shape.GetDimensionSpecificity(axis) ? std::to_string(shape[axis]) : "?");
    }
    return stream << ']';
}

TensorInfo::TensorInfo(const TensorShape& shape, DataType type, const std::vector<float>& scales,
                       unsigned int quantizationDim, bool isConstant)
    : m_Shape(shape), m_DataType(type), m_QuantizationDim(quantizationDim), m_IsConstant(isConstant) {
    SetQuantizationScales(scales);
}

bool TensorInfo::operator==(const TensorInfo& other) const {
    return m_Shape == other.m_Shape && m_DataType == other.m_DataType &&
           GetQuantizationScale() == other.GetQuantizationScale() && m_Scales == other.m_Scales &&
           m_Offset == other.m_Offset && m_QuantizationDim == other.m_QuantizationDim &&
           m_IsConstant == other.m_IsConstant;
}

unsigned int TensorInfo::GetNumBytes() const { return GetNumElements() * GetDataTypeSize(m_DataType); }

bool TensorInfo::IsQuantized() const { return IsQuantizedType(m_DataType); }

float TensorInfo::GetQuantizationScale() const {
    const bool mayBeBias = m_DataType == DataType::Signed32 || m_DataType == DataType::Signed64;
    return m_Scale == 0 && m_Scales.empty() && !mayBeBias ? 1 : m_Scale;
}

std::vector<float> TensorInfo::GetQuantizationScales() const {
    return m_Scales.empty() ? std::vector{GetQuantizationScale()} : m_Scales;
}

void TensorInfo::SetQuantizationScales(const std::vector<float>& scales) {
    m_Scale = scales.empty() ? 0.0F : scales[0];
    m_Scales = scales.size() > 1 ? scales : std::vector<float>();
}

bool TensorInfo::IsTypeSpaceMatch(const TensorInfo& other) const {
    return m_DataType == other.m_DataType &&
           (!IsQuantized() || (GetQuantizationScale() == other.GetQuantizationScale() && m_Scales == other.m_Scales &&
                               m_Offset == other.m_Offset));
}

} // namespace armnn
