#include "cl/codegen/Extent.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace tenon::opencl {
namespace {

// Guesses at free sizes. The first axis is mostly a batch, and another one a length or the side of an image.
constexpr size_t kTypicalBatch = 2;
constexpr size_t kTypicalLength = 64;

/// Puts an axis in front of a view, as part of its first one if the two are contiguous.
void Prepend(View& view, const Extent& size, const Extent& stride, bool isContiguous) {
    if (isContiguous && !view.sizes.empty()) {
        view.sizes.front() = view.sizes.front() * size;
    } else {
        view.sizes.insert(view.sizes.begin(), size);
        view.strides.insert(view.strides.begin(), stride);
    }
}

} // namespace

Extent Extent::Of(size_t value, bool isFree) {
    Extent extent(value);
    if (isFree) {
        extent.factor = 1;
        extent.typical = kTypicalLength;
        extent.isFree = true;
    }
    return extent;
}

Extent operator+(const Extent& left, const Extent& right) {
    Extent sum(left.value + right.value);
    sum.factor = std::gcd(left.factor, right.factor);
    sum.typical = left.typical + right.typical;
    sum.isFree = left.isFree || right.isFree;
    return sum;
}

Extent operator*(const Extent& left, const Extent& right) {
    Extent product(left.value * right.value);
    product.factor = left.factor * right.factor;
    product.typical = left.typical * right.typical;
    product.isFree = left.isFree || right.isFree;
    return product;
}

Extent ProductOf(std::span<const Extent> extents) {
    return std::accumulate(extents.begin(), extents.end(), Extent(1), std::multiplies());
}

Extents ExtentsOf(const Operand& tensor) {
    Extents extents;
    for (const size_t size : DimsOf(tensor.info)) {
        extents.push_back(Extent::Of(size, tensor.IsFree(extents.size())));
    }
    if (tensor.IsFree(0)) {
        extents[0].typical = kTypicalBatch;
    }
    return extents;
}

bool IsSameSpace(const Extents& left, const Extents& right) {
    const auto trimmed = [](const Extents& sizes) {
        return std::span(std::ranges::find_if(sizes, [](const Extent& size) { return !size.IsAlways(1); }),
                         sizes.end());
    };
    return std::ranges::equal(trimmed(left), trimmed(right), [](const Extent& a, const Extent& b) {
        return a.value == b.value && a.isFree == b.isFree;
    });
}

bool HasFreeSize(const Layer& layer) {
    return std::ranges::any_of(layer.inputs, &Operand::HasFreeSize) ||
           std::ranges::any_of(layer.outputs, &Operand::HasFreeSize);
}

std::string ShapeKey(const Operand& tensor) {
    std::vector<std::string> sizes;
    for (const Extent& size : ExtentsOf(tensor)) {
        sizes.push_back(size.isFree ? "?" : std::to_string(size.value));
    }
    return fmt::format("[{}]", fmt::join(sizes, ","));
}

std::string TensorKey(const Operand& tensor) {
    return fmt::format("{}{}", NameOf(tensor.info.GetDataType()), ShapeKey(tensor));
}

View BroadcastView(const Operand& tensor, const Operand& space) {
    const Extents own = ExtentsOf(tensor);
    const Extents whole = ExtentsOf(space);
    View view;
    Extent stride = 1;
    for (size_t fromEnd = 1; fromEnd <= whole.size(); ++fromEnd) {
        const Extent& size = whole[whole.size() - fromEnd];
        if (size.IsAlways(1)) {
            continue;
        }

        // A free size that is 1 on both sides is taken to be one and the same.
        const Extent ownSize = fromEnd <= own.size() ? own[own.size() - fromEnd] : Extent(1);
        const bool stretches = ownSize.IsAlways(1) || ownSize.value != size.value;
        const bool nextStretches = !view.strides.empty() && view.strides.front().IsAlways(0);
        Prepend(view, size, stretches ? Extent(0) : stride, stretches == nextStretches);
        if (!stretches) {
            stride = stride * size;
        }
    }
    return view.sizes.empty() ? View{.sizes = {1}, .strides = {1}} : view;
}

Dims TargetAxes(const Layer& layer) {
    if (layer.type == LayerType::Permute) {
        const armnn::PermutationVector& targets = layer.Parameters<armnn::PermuteDescriptor>().m_DimMappings;
        return {targets.begin(), targets.end()};
    }
    const armnn::PermutationVector& sources = layer.Parameters<armnn::TransposeDescriptor>().m_DimMappings;
    Dims targets(sources.GetSize());
    for (unsigned int axis = 0; axis < sources.GetSize(); ++axis) {
        targets[sources[axis]] = axis;
    }
    return targets;
}

View TransposedView(const Layer& layer) {
    const Extents output = ExtentsOf(layer.outputs[0]);
    View view;
    for (const size_t target : TargetAxes(layer)) {
        if (!output[target].IsAlways(1)) {
            view.sizes.push_back(output[target]);
            view.strides.push_back(ProductOf(std::span(output).subspan(target + 1)));
        }
    }
    return view.sizes.empty() ? View{.sizes = {1}, .strides = {1}} : view;
}

View AxesView(const Operand& tensor, const std::vector<bool>& isWanted, bool value) {
    const Extents sizes = ExtentsOf(tensor);
    View view;
    Extent stride = 1;
    bool isContiguous = false;
    for (size_t axis = sizes.size(); axis-- > 0;) {
        if (sizes[axis].IsAlways(1)) {
            continue;
        }
        if (isWanted[axis] == value) {
            Prepend(view, sizes[axis], stride, isContiguous);
        }
        isContiguous = isWanted[axis] == value;
        stride = stride * sizes[axis];
    }
    return view;
}

} // namespace tenon::opencl
