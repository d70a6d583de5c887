#include "ops/Inference.hpp"

#include <tenon/Elements.hpp>
#include <tenon/backend/Movement.hpp>

#include <algorithm>
#include <bit>
#include <numeric>

// Concat, Pad, Permute, Reshape, StridedSlice, Tile and Transpose.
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
    StridedCopy collapsed{copy.input, {1}, {1}, {1}, copy.targetOffset, copy.sourceOffset};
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

/// What a StridedSlice reads, and its output's dimensions.
struct Sliced {
    explicit Sliced(const Layer& layer)
        : slice(layer.Parameters<armnn::StridedSliceDescriptor>()),
          input(DimsOf(layer.Input())),
          strides(StridesOf(input)) {
        const size_t entries = slice.m_Begin.size();
        Require(entries == slice.m_End.size() && entries == slice.m_Stride.size() && entries < 32,
                "the begins, the ends and the strides must be as many");
        size_t named = 0; // axes that entries stand for one by one
        for (size_t entry = 0; entry < entries; ++entry) {
            named += Has(slice.m_EllipsisMask | slice.m_NewAxisMask, entry) ? 0 : 1;
        }
        Require(named <= input.size() && std::popcount(static_cast<uint32_t>(slice.m_EllipsisMask)) <= 1,
                "the slice has more axes than the input {}", ToString(input));

        for (size_t entry = 0; entry < entries; ++entry) {
            if (Has(slice.m_EllipsisMask, entry)) {
                TakeWhole(input.size() - named);
            } else if (Has(slice.m_NewAxisMask, entry)) {
                dims.push_back(1);
            } else {
                Take(entry);
            }
        }
        TakeWhole(input.size() - copy.sizes.size());
        copy.targetStrides = StridesOf(copy.sizes);
    }

    static bool Has(int32_t mask, size_t entry) { return (static_cast<uint32_t>(mask) >> entry & 1) != 0; }

    void TakeWhole(size_t axes) {
        for (; axes > 0; --axes) {
            copy.sourceStrides.push_back(strides[copy.sizes.size()]);
            dims.push_back(copy.sizes.emplace_back(input[copy.sizes.size()]));
        }
    }

    void Take(size_t entry) {
        const size_t axis = copy.sizes.size();
        const auto size = static_cast<int64_t>(input[axis]);
        const int64_t step = slice.m_Stride[entry];
        Require(step != 0, "a stride is 0");
        const int64_t lowest = step > 0 ? 0 : -1;
        const auto place = [&](int64_t given, bool isLeftOut, bool isLow) {
            const int64_t edge = isLow ? lowest : size + lowest;
            return isLeftOut ? edge : std::clamp(given < 0 ? given + size : given, lowest, size + lowest);
        };
        const int64_t begin = place(slice.m_Begin[entry], Has(slice.m_BeginMask, entry), step > 0);
        const int64_t span =
            (place(slice.m_End[entry], Has(slice.m_EndMask, entry), step < 0) - begin) * (step > 0 ? 1 : -1);
        if (Has(slice.m_ShrinkAxisMask, entry)) {
            Require(begin >= 0 && begin < size, "the index {} is out of range for a size of {}", slice.m_Begin[entry],
                    size);
            copy.sizes.push_back(1);
        } else {
            dims.push_back(copy.sizes.emplace_back(
                DivideUp(static_cast<size_t>(std::max<int64_t>(span, 0)), static_cast<size_t>(std::abs(step)))));
        }
        copy.sourceStrides.push_back(strides[axis] * static_cast<size_t>(step));
        copy.sourceOffset += strides[axis] * static_cast<size_t>(begin);
    }

    const armnn::StridedSliceDescriptor& slice;
    Dims input;
    Dims strides;
    StridedCopy copy;
    Dims dims;
};

StridedCopy TileCopy(const Layer& layer) {
    const Dims input = DimsOf(layer.Input());
    const Dims strides = StridesOf(input);
    StridedCopy copy;
    for (size_t axis = 0; axis < input.size(); ++axis) {
        copy.sizes.insert(copy.sizes.end(), {layer.Parameters<armnn::TileDescriptor>().m_Multiples[axis], input[axis]});
        copy.sourceStrides.insert(copy.sourceStrides.end(), {0, strides[axis]});
    }
    copy.targetStrides = StridesOf(copy.sizes);
    return copy;
}

StridedCopy CopyOf(const Layer& layer, size_t slot) {
    const Dims input = DimsOf(layer.Input(slot));
    const Dims target = StridesOf(DimsOf(layer.Output()));
    if (layer.type == LayerType::StridedSlice) {
        return Sliced(layer).copy;
    }
    if (layer.type == LayerType::Tile) {
        return TileCopy(layer);
    }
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
            covered += ElementCount(copies.back().sizes);
        }
    }
    if (covered < layer.Output().GetNumElements()) {
        const ElementType output(layer.Output());
        const float stored = layer.Parameters<armnn::PadDescriptor>().m_PadValue;
        fill = output.IsQuantized() ? (std::trunc(stored) - static_cast<float>(output.offset)) * output.scale : stored;
    }
    isView = !fill && layer.inputs.size() == 1 && copies.size() == 1 && copies[0].sourceStrides == Dims{1} &&
             covered == layer.Input().GetNumElements() && layer.Input().IsTypeSpaceMatch(layer.Output());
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
    RequireKnown(descriptor.m_PaddingMode, "the padding mode");
    Dims dims = DimsOf(layer.Input());
    Require(descriptor.m_PadList.size() == dims.size(), "there is padding for {} dimensions, but the input is {}",
            descriptor.m_PadList.size(), ToString(dims));
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        const auto [before, after] = descriptor.m_PadList[axis];
        const size_t mirrored =
            size_t{std::max(before, after)} + (descriptor.m_PaddingMode == armnn::PaddingMode::Reflect ? 1 : 0);
        Require(descriptor.m_PaddingMode == armnn::PaddingMode::Constant || before + after == 0 ||
                    mirrored <= dims[axis],
                "a size of {} is too small to mirror {} of it", dims[axis], std::max(before, after));
        dims[axis] += size_t{before} + after;
    }
    return {OutputOfInputType(layer, dims)};
}

std::vector<TensorInfo> InferStridedSlice(const Layer& layer) { return {OutputOfInputType(layer, Sliced(layer).dims)}; }

std::vector<TensorInfo> InferTile(const Layer& layer) {
    const std::vector<unsigned int>& multiples = layer.Parameters<armnn::TileDescriptor>().m_Multiples;
    Dims dims = DimsOf(layer.Input());
    Require(multiples.size() == dims.size(), "there are {} multiples, but the input is {}", multiples.size(),
            ToString(dims));
    std::ranges::transform(dims, multiples, dims.begin(), std::multiplies());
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
