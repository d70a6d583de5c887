#include <tenon/Dims.hpp>

#include <fmt/format.h>

#include <limits>

namespace tenon {

Dims DimsOf(const armnn::TensorShape& shape) {
    Dims dims;
    if (shape.GetDimensionality() == armnn::Dimensionality::Specified) {
        for (unsigned int axis = 0; axis < shape.GetNumDimensions(); ++axis) {
            dims.push_back(shape[axis]);
        }
    }
    return dims;
}

armnn::TensorShape ShapeOf(const Dims& dims) {
    if (dims.empty()) {
        return armnn::TensorShape(armnn::Dimensionality::Scalar);
    }
    std::vector<unsigned int> sizes;
    for (const size_t size : dims) {
        if (size > std::numeric_limits<unsigned int>::max()) {
            throw armnn::InvalidArgumentException(fmt::format("the shape {} has a size past 32 bits", ToString(dims)));
        }
        sizes.push_back(static_cast<unsigned int>(size));
    }
    return {static_cast<unsigned int>(sizes.size()), sizes.data()};
}

size_t ElementCount(const Dims& dims) {
    size_t count = 1;
    for (const size_t size : dims) {
        if (__builtin_mul_overflow(count, size, &count)) {
            count = std::numeric_limits<size_t>::max();
        }
    }
    return count;
}

std::array<size_t, 3> AroundAxis(const Dims& dims, size_t axis) {
    const auto at = dims.begin() + static_cast<ptrdiff_t>(axis);
    return {ElementCount({dims.begin(), at}), *at, ElementCount({at + 1, dims.end()})};
}

Dims StridesOf(const Dims& dims) {
    Dims strides(dims.size());
    size_t stride = 1;
    for (size_t axis = dims.size(); axis-- > 0;) {
        strides[axis] = stride;
        stride *= dims[axis];
    }
    return strides;
}

bool SameButForOnes(const armnn::TensorShape& left, const armnn::TensorShape& right) {
    // Each run checks its inputs with this, so it doesn't allocate.
    if (left == right) {
        return true;
    }
    const auto skipOnes = [](const armnn::TensorShape& shape, unsigned int& axis) {
        while (axis < shape.GetNumDimensions() && shape[axis] == 1) {
            ++axis;
        }
        return axis < shape.GetNumDimensions();
    };
    for (unsigned int leftAxis = 0, rightAxis = 0;; ++leftAxis, ++rightAxis) {
        const bool leftHasMore = skipOnes(left, leftAxis);
        const bool rightHasMore = skipOnes(right, rightAxis);
        if (!leftHasMore || !rightHasMore) {
            return leftHasMore == rightHasMore;
        }
        if (left[leftAxis] != right[rightAxis]) {
            return false;
        }
    }
}

std::string ToString(const Dims& dims) { return fmt::format("[{}]", fmt::join(dims, ",")); }

std::string ToString(const TensorInfo& info) {
    const armnn::TensorShape& shape = info.GetShape();
    const unsigned int rank =
        shape.GetDimensionality() == armnn::Dimensionality::Specified ? shape.GetNumDimensions() : 0;
    std::vector<std::string> sizes;
    for (unsigned int axis = 0; axis < rank; ++axis) {
        sizes.push_back(shape.GetDimensionSpecificity(axis) ? std::to_string(shape[axis]) : "?");
    }
    return fmt::format("{}[{}]", armnn::NameOf(info.GetDataType()), fmt::join(sizes, ","));
}

} // namespace tenon
