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

void OriginsDescriptor::ReorderOrigins(const unsigned int* order, unsigned int count) {
    if (count != m_NumViews) {
        throw InvalidArgumentException(fmt::format("the order has {} views, and the descriptor {}", count, m_NumViews));
    }
    std::vector<uint32_t> origins;
    for (unsigned int view = 0; view < count; ++view) {
        const uint32_t* origin = GetViewOrigin(order[view]);
        origins.insert(origins.end(), origin, origin + m_NumDimensions);
    }
    m_Origins = std::move(origins);
}

int StridedSliceDescriptor::GetStartForAxis(const TensorShape& inputShape, unsigned int axis) const {
    const auto size = static_cast<int>(inputShape[axis]);
    const int last = std::max(size - 1, 0);
    if ((m_BeginMask >> axis & 1) != 0) {
        return m_Stride.at(axis) > 0 ? 0 : last;
    }
    const int begin = m_Begin.at(axis);
    return std::clamp(begin < 0 ? begin + size : begin, 0, last);
}

int StridedSliceDescriptor::GetStopForAxis(const TensorShape& inputShape, unsigned int axis, int start) const {
    const auto size = static_cast<int>(inputShape[axis]);
    const bool isForward = m_Stride.at(axis) > 0;
    if ((m_ShrinkAxisMask >> axis & 1) != 0) {
        return start + 1;
    }
    if ((m_EndMask >> axis & 1) != 0) {
        return isForward ? size : -1;
    }
    const int end = m_End.at(axis) < 0 ? m_End[axis] + size : m_End[axis];
    return isForward ? std::clamp(end, 0, size) : std::clamp(end, -1, size - 1);
}

std::pair<unsigned int, unsigned int> BatchMatMulDescriptor::GetAxesToMul(DataLayout layout, const TensorShape& shape) {
    const unsigned int fromEnd = layout == DataLayout::NHWC || layout == DataLayout::NDHWC ? 3 : 2;
    if (shape.GetNumDimensions() < fromEnd) {
        throw InvalidArgumentException(fmt::format("matrices in {} need {} dimensions", NameOf(layout), fromEnd));
    }
    const unsigned int rows = shape.GetNumDimensions() - fromEnd;
    return {rows, rows + 1};
}

std::vector<unsigned int> BatchMatMulDescriptor::GetAxesNotMul(DataLayout layout, const TensorShape& shape) {
    const unsigned int rows = GetAxesToMul(layout, shape).first;
    std::vector<unsigned int> axes(shape.GetNumDimensions());
    std::iota(axes.begin(), axes.end(), 0);
    axes.erase(axes.begin() + rows, axes.begin() + rows + 2);
    return axes;
}

PermutationVector BatchMatMulDescriptor::GetPermuteVec(DataLayout layout, const TensorShape& shape) {
    const auto [rows, columns] = GetAxesToMul(layout, shape);
    std::vector<unsigned int> axes(shape.GetNumDimensions());
    std::iota(axes.begin(), axes.end(), 0);
    std::swap(axes[rows], axes[columns]);
    return {axes.data(), shape.GetNumDimensions()};
}

} // namespace armnn
