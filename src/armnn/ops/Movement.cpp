#include "Inference.hpp"

#include <tenon/backend/Movement.hpp>

#include <algorithm>
#include <numeric>

// Concat, Pad, Permute, Reshape and Transpose.
namespace tenon {
namespace {

/// For each dimension of a Transpose's or a Permute's output, the dimension of the input that it is.
Dims SourceAxes(const Layer& layer) {
    if (layer.type == LayerType::Transpose) {
        const auto& mappings = layer.Parameters<armnn::TransposeDescriptor>().m_DimMappings;
        return {mappings.begin(), mappings.end()};
    }
    const auto& mappings = layer.Parameters<armnn::PermuteDescriptor>().m_DimMappings;
    Dims axes(mappings.GetSize());
    for (unsigned int axis = 0; axis < mappings.GetSize(); ++axis) {
        axes[mappings[axis]] = axis;
    }
    return axes;
}

Dims Pick(const Dims& values, const Dims& axes) {
    Dims picked;
    for (const size_t axis : axes) {
        picked.push_back(values[axis]);
    }
    return picked;
}

Dims OriginOf(const Layer& concat, size_t slot) {
    const auto& descriptor = concat.Parameters<armnn::OriginsDescriptor>();
    const uint32_t* origin = descriptor.GetViewOrigin(static_cast<uint32_t>(slot));
    return {origin, origin + descriptor.GetNumDimensions()};
}

/// Drops dimensions of size 1, and merges neighbours that are contiguous on both sides.
StridedCopy Collapse(const StridedCopy& copy) {
    StridedCopy collapsed{copy.input, {1}, {1}, {1}, copy.targetOffset};
    for (size_t axis = 0; axis < copy.sizes.size(); ++axis) {
        const size_t size = copy.sizes[axis];
        if (size == 1) {
            continue;
        }
        const bool continues = collapsed.sourceStrides.back() == size * copy.sourceStrides[axis] &&
                               collapsed.targetStrides.back() == size * copy.targetStrides[axis];
        if (!continues && collapsed.sizes.back() != 1) {
            collapsed.sizes.push_back(1);
            collapsed.sourceStrides.emplace_back();
            collapsed.targetStrides.emplace_back();
        }
        collapsed.sizes.back() *= size;
        collapsed.sourceStrides.back() = copy.sourceStrides[axis];
        collapsed.targetStrides.back() = copy.targetStrides[axis];
    }
    return collapsed;
}

StridedCopy CopyOf(const Layer& layer, size_t slot) {
    const Dims input = DimsOf(layer.Input(slot));
    const Dims target = StridesOf(DimsOf(layer.Output()));
    if (layer.type == LayerType::Reshape) {
        return {slot, {ElementCount(input)}, {1}, {1}, 0};
    }
    if (layer.type == LayerType::Transpose || layer.type == LayerType::Permute) {
        const Dims axes = SourceAxes(layer);
        return {slot, Pick(input, axes), Pick(StridesOf(input), axes), target, 0};
    }
    Dims origin;
    if (layer.type == LayerType::Concat) {
        origin = OriginOf(layer, slot);
    } else {
        for (const auto& [before, after] : layer.Parameters<armnn::PadDescriptor>().m_PadList) {
            origin.push_back(before);
        }
    }
    return {slot, input, StridesOf(input), target,
            std::inner_product(origin.begin(), origin.end(), target.begin(), size_t{0})};
}

/// Inputs that share their extent along all axes but one can't overlap unless they do along that one. Tiles of other
/// kinds are rare and few, so those are compared in pairs.
void RequireNoOverlap(const Layer& layer, const Dims& output) {
    struct Box {
        Dims origin;
        Dims sizes;
    };
    std::vector<Box> boxes;
    for (size_t slot = 0; slot < layer.inputs.size(); ++slot) {
        if (layer.Input(slot).GetNumElements() > 0) {
            boxes.push_back({OriginOf(layer, slot), DimsOf(layer.Input(slot))});
        }
    }
    std::ranges::sort(boxes, {}, &Box::origin);
    size_t sweepAxis = 0;
    while (sweepAxis + 1 < output.size() &&
           std::ranges::all_of(boxes, [&](const Box& box) { return box.origin[sweepAxis] == 0; })) {
        ++sweepAxis;
    }

    for (size_t first = 0; first < boxes.size(); ++first) {
        const Box& a = boxes[first];
        for (size_t second = first + 1;
             second < boxes.size() && boxes[second].origin[sweepAxis] < a.origin[sweepAxis] + a.sizes[sweepAxis];
             ++second) {
            const Box& b = boxes[second];
            bool apart = false;
            for (size_t axis = 0; axis < output.size(); ++axis) {
                apart = apart || a.origin[axis] + a.sizes[axis] <= b.origin[axis] ||
                        b.origin[axis] + b.sizes[axis] <= a.origin[axis];
            }
            Require(apart, "the inputs at {} and {} overlap", ToString(a.origin), ToString(b.origin));
        }
    }
}

} // namespace

Movement::Movement(const Layer& layer) {
    size_t covered = 0;
    for (size_t slot = 0; slot < layer.inputs.size(); ++slot) {
        if (layer.Input(slot).GetNumElements() > 0) {
            copies.push_back(Collapse(CopyOf(layer, slot)));
            covered += layer.Input(slot).GetNumElements();
        }
    }
    if (covered < layer.Output().GetNumElements()) {
        fill = layer.Parameters<armnn::PadDescriptor>().m_PadValue;
    }
    isView = !fill && layer.inputs.size() == 1 && copies.size() == 1 && copies[0].sizes.size() == 1 &&
             layer.Input().IsTypeSpaceMatch(layer.Output());
}

std::vector<TensorInfo> InferConcat(const Layer& layer) {
    const size_t rank = layer.Parameters<armnn::OriginsDescriptor>().GetNumDimensions();
    Require(!layer.inputs.empty() && rank > 0 && rank <= armnn::MaxNumOfTensorDimensions,
            "it needs an input, and 1 to {} dimensions", armnn::MaxNumOfTensorDimensions);
    Dims dims(rank);
    size_t covered = 0;
    for (size_t slot = 0; slot < layer.inputs.size(); ++slot) {
        const TensorInfo& input = layer.Input(slot);
        const Dims sizes = DimsOf(input);
        Require(sizes.size() == rank, "input {} is {}, but must have {} dimensions", slot, ToString(sizes), rank);
        Require(IsSameKind(input.GetDataType(), layer.Input().GetDataType()),
                "the inputs are {} and {}, but must have one type", NameOf(layer.Input().GetDataType()),
                NameOf(input.GetDataType()));
        const Dims origin = OriginOf(layer, slot);
        for (size_t axis = 0; axis < rank; ++axis) {
            dims[axis] = std::max(dims[axis], origin[axis] + sizes[axis]);
        }
        covered += input.GetNumElements();
    }
    RequireNoOverlap(layer, dims);
    Require(covered == ElementCount(dims),
            "the inputs leave gaps in {}: their sizes differ off the axis, or an origin is wrong", ToString(dims));
    return {OutputOfInputType(layer, dims)};
}

std::vector<TensorInfo> InferPad(const Layer& layer) {
    const auto& descriptor = layer.Parameters<armnn::PadDescriptor>();
    Require(descriptor.m_PaddingMode == armnn::PaddingMode::Constant,
            "the padding mode is {}, but only Constant is implemented", NameOf(descriptor.m_PaddingMode));
    Dims dims = DimsOf(layer.Input());
    Require(descriptor.m_PadList.size() == dims.size(), "there is padding for {} dimensions, but the input is {}",
            descriptor.m_PadList.size(), ToString(dims));
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        dims[axis] += size_t{descriptor.m_PadList[axis].first} + descriptor.m_PadList[axis].second;
    }
    return {OutputOfInputType(layer, dims)};
}

std::vector<TensorInfo> InferReshape(const Layer& layer) {
    const armnn::TensorShape& target = layer.Parameters<armnn::ReshapeDescriptor>().m_TargetShape;
    Require(target.AreAllDimensionsSpecified(), "the target shape is not complete");
    const Dims dims = DimsOf(target);
    Require(ElementCount(dims) == layer.Input().GetNumElements(), "the input {} can't take the shape {}",
            ToString(DimsOf(layer.Input())), ToString(dims));
    return {OutputOfInputType(layer, dims)};
}

std::vector<TensorInfo> InferTranspose(const Layer& layer) {
    const Dims axes = SourceAxes(layer);
    const Dims input = DimsOf(layer.Input());
    Require(axes.size() == input.size(), "the permutation has {} dimensions, but the input is {}", axes.size(),
            ToString(input));
    return {OutputOfInputType(layer, Pick(input, axes))};
}

} // namespace tenon
