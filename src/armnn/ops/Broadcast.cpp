#include <tenon/backend/Broadcast.hpp>

#include <algorithm>

namespace tenon {
namespace {

/// A shape's size along an axis of a shape of higher rank, with which it shares its last axis.
size_t AlignedSize(const Dims& dims, size_t axis, size_t rank) {
    return axis + dims.size() < rank ? 1 : dims[axis + dims.size() - rank];
}

} // namespace

std::optional<Dims> BroadcastDims(const Dims& left, const Dims& right) {
    Dims dims(std::max(left.size(), right.size()));
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        const size_t leftSize = AlignedSize(left, axis, dims.size());
        const size_t rightSize = AlignedSize(right, axis, dims.size());
        if (leftSize != rightSize && leftSize != 1 && rightSize != 1) {
            return std::nullopt;
        }
        dims[axis] = leftSize == 1 ? rightSize : leftSize;
    }
    return dims;
}

Broadcast::Broadcast(const Dims& input, const Dims& output) {
    size_t stride = 1;
    for (size_t axis = output.size(); axis-- > 0;) {
        if (output[axis] == 1) {
            continue;
        }
        const bool stretches = AlignedSize(input, axis, output.size()) == 1;
        if (!sizes.empty() && stretches == (strides.front() == 0)) {
            sizes.front() *= output[axis];
        } else {
            sizes.insert(sizes.begin(), output[axis]);
            strides.insert(strides.begin(), stretches ? 0 : stride);
        }
        stride *= stretches ? 1 : output[axis];
    }
    if (sizes.empty()) {
        sizes = {1};
        strides = {1};
    }
}

} // namespace tenon
