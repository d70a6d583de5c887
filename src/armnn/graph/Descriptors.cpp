#include "system/LimitChecks.hpp"

#include <armnn/Descriptors.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace armnn {

PermutationVector::PermutationVector(const ValueType* mappings, SizeType size) {
    if (size > MaxNumOfTensorDimensions || (mappings == nullptr && size > 0)) {
        throw InvalidArgumentException(
            fmt::format("a permutation needs up to {} dimensions", MaxNumOfTensorDimensions));
    }
    m_Mappings.assign(mappings, mappings + size);
    std::vector<ValueType> identity(size);
    std::iota(identity.begin(), identity.end(), 0);
    if (!std::ranges::is_permutation(m_Mappings, identity)) {
        throw InvalidArgumentException(
            fmt::format("a permutation of {} dimensions must have each of 0 to {} once", size, size - 1));
    }
}

bool PermutationVector::IsInverse(const PermutationVector& other) const {
    bool inverse = GetSize() == other.GetSize();
    for (SizeType index = 0; inverse && index < GetSize(); ++index) {
        inverse = m_Mappings[other[index]] == index;
    }
    return inverse;
}

OriginsDescriptor::OriginsDescriptor(uint32_t numViews, uint32_t numDimensions)
    : m_NumViews(numViews), m_NumDimensions(numDimensions) {
    tenon::CheckLayerLimit(numViews, "views");
    if (numDimensions > MaxNumOfTensorDimensions) {
        throw InvalidArgumentException(
            fmt::format("a view has {} dimensions; up to {} are allowed", numDimensions, MaxNumOfTensorDimensions));
    }
    m_Origins.resize(size_t{numViews} * numDimensions);
}

Status OriginsDescriptor::SetViewOriginCoord(uint32_t view, uint32_t coord, uint32_t value) {
    if (view >= m_NumViews || coord >= m_NumDimensions) {
        return Status::Failure;
    }
    m_Origins.at(size_t{view} * m_NumDimensions + coord) = value;
    return Status::Success;
}

const uint32_t* OriginsDescriptor::GetViewOrigin(uint32_t view) const {
    if (view >= m_NumViews || m_Origins.size() != size_t{m_NumViews} * m_NumDimensions) {
        throw InvalidArgumentException(fmt::format("the descriptor has no origin for view {}", view));
    }
    return m_Origins.data() + size_t{view} * m_NumDimensions;
}

} // namespace armnn
