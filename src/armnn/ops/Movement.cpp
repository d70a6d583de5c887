#include "ops/Inference.hpp"
#include "ops/Operators.hpp"

#include <tenon/Elements.hpp>
#include <tenon/backend/Movement.hpp>

#include <algorithm>
#include <bit>
#include <numeric>

// Concat, Pad, Permute, Reshape, StridedSlice, Tile and Transpose.
namespace tenon {
namespace {

template <typename List>
List Pick(const List& values, const Dims& axes) {
    List picked;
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

/// What a StridedSlice reads, and its output's sizes.
class Sliced {
public:
    explicit Sliced(const Layer& layer)
        : slice_(layer.Parameters<armnn::StridedSliceDescriptor>()),
          input_(SizesOf(layer.inputs[0])),
          begins_(FieldOf(slice_, "Begin", slice_.m_Begin)),
          ends_(FieldOf(slice_, "End", slice_.m_End)) {
        const size_t entries = begins_.size();
        Require(entries == ends_.size() && entries == slice_.m_Stride.size() && entries < 32,
                "the begins, the ends and the strides must be as many");
        size_t named = 0; // axes that entries stand for one by one
        for (size_t entry = 0; entry < entries; ++entry) {
            named += Has(slice_.m_EllipsisMask | slice_.m_NewAxisMask, entry) ? 0 : 1;
        }
        Require(named <= input_.size() && std::popcount(static_cast<uint32_t>(slice_.m_EllipsisMask)) <= 1,
                "the slice has more axes than the input {}", input_);

        for (size_t entry = 0; entry < entries; ++entry) {
            if (Has(slice_.m_EllipsisMask, entry)) {
                TakeWhole(input_.size() - named);
            } else if (Has(slice_.m_NewAxisMask, entry)) {
                output.push_back(1);
            } else {
                Take(entry);
            }
        }
        TakeWhole(input_.size() - runs_.size());
    }

    /// For a layer without free sizes.
    StridedCopy Copy() const {
        const Dims strides = StridesOf(input_.Numbers());
        StridedCopy copy;
        for (size_t axis = 0; axis < runs_.size(); ++axis) {
            copy.sizes.push_back(static_cast<size_t>(runs_[axis].count.Number()));
            copy.sourceStrides.push_back(strides[axis] * static_cast<size_t>(runs_[axis].step));
            copy.sourceOffset += strides[axis] * static_cast<size_t>(runs_[axis].begin.Number());
        }
        copy.targetStrides = StridesOf(copy.sizes);
        return copy;
    }

    Sizes output;

private:
    /// What is read along one axis of the input.
    struct Run {
        Size begin;
        Size count;
        int64_t step;
    };

    static bool Has(int32_t mask, size_t entry) { return (static_cast<uint32_t>(mask) >> entry & 1) != 0; }

    void TakeWhole(size_t axes) {
        for (; axes > 0; --axes) {
            output.push_back(input_[runs_.size()]);
            runs_.push_back({0, output.back(), 1});
        }
    }

    void Take(size_t entry) {
        const Size size = input_[runs_.size()];
        const int64_t step = slice_.m_Stride[entry];
        Require(step != 0, "a stride is 0");
        const int64_t lowest = step > 0 ? 0 : -1;
        const Size start = step > 0 ? 0 : size - 1;
        const Size finish = step > 0 ? size : -1;
        const Size begin =
            Has(slice_.m_BeginMask, entry) ? start : PlaceWithin(begins_[entry], size, lowest, size + lowest);
        if (Has(slice_.m_ShrinkAxisMask, entry)) {
            Require((begin >= 0) & (begin < size), "the index {} is out of range for a size of {}", begins_[entry],
                    size);
            runs_.push_back({begin, 1, step});
            return;
        }
        const Size end = Has(slice_.m_EndMask, entry) ? finish : PlaceWithin(ends_[entry], size, lowest, size + lowest);
        output.push_back(DivideUp(Max(step > 0 ? end - begin : begin - end, 0), Size(std::abs(step))));
        runs_.push_back({begin, output.back(), step});
    }

    const armnn::StridedSliceDescriptor& slice_;
    Sizes input_;
    Sizes begins_;
    Sizes ends_;
    std::vector<Run> runs_;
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
        return Sliced(layer).Copy();
    }
    if (layer.type == LayerType::Tile) {
        return TileCopy(layer);
    }
    if (layer.type == LayerType::Reshape) {
        return {slot, {ElementCount(input)}, {1}, {1}, 0};
    }
    if (layer.type == LayerType::Transpose || layer.type == LayerType::Permute) {
        const Dims axes = SourceAxesOf(layer);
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

/// With free sizes, the inputs must follow each other along the descriptor's axis.
Sizes SizesAlongAxis(const Layer& concat) {
    const auto& descriptor = concat.Parameters<armnn::OriginsDescriptor>();
    const size_t axis = descriptor.GetConcatAxis();
    Require(axis < descriptor.GetNumDimensions(), "the inputs have no axis {}", axis);
    OriginOf(concat, 0); // which throws unless there is one for each input
    const Sizes* origins = FindFreeField(descriptor, "Origins");
    Sizes sizes = SizesOf(concat.inputs[0]);
    sizes[axis] = 0;
    for (size_t slot = 0; slot < concat.inputs.size(); ++slot) {
        const Sizes part = SizesOf(concat.inputs[slot]);
        const Sizes origin =
            origins == nullptr ? OriginOf(concat, slot) : origins->Part(slot * part.size(), (slot + 1) * part.size());
        for (size_t other = 0; other < sizes.size(); ++other) {
            Require(IsEqual(origin[other], other == axis ? sizes[axis] : 0), "input {} has the origin {}", slot,
                    origin);
            if (other != axis) {
                Require(IsEqual(part[other], sizes[other]), "the inputs {} and {} differ off axis {}",
                        SizesOf(concat.inputs[0]), part, axis);
                sizes[other] = part[other].IsFree() ? sizes[other] : part[other];
            }
        }
        sizes[axis] = sizes[axis] + part[axis];
    }
    return sizes;
}

/// The box that the inputs must fill.
Dims DimsOfTiles(const Layer& concat) {
    Dims dims(RankOf(concat.inputs[0]));
    size_t covered = 0;
    for (size_t slot = 0; slot < concat.inputs.size(); ++slot) {
        const Dims part = DimsOf(concat.Input(slot));
        const Dims origin = OriginOf(concat, slot);
        for (size_t axis = 0; axis < dims.size(); ++axis) {
            dims[axis] = std::max(dims[axis], origin[axis] + part[axis]);
        }
        covered += ElementCount(part);
    }
    RequireNoOverlap(concat, dims);
    Require(covered == ElementCount(dims),
            "the inputs leave gaps in {}: their sizes differ off the axis, or an origin is wrong", ToString(dims));
    return dims;
}

} // namespace

Dims SourceAxesOf(const Layer& layer) {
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

std::vector<Operand> InferConcat(const Layer& layer) {
    const size_t rank = layer.Parameters<armnn::OriginsDescriptor>().GetNumDimensions();
    Require(!layer.inputs.empty() && rank > 0 && rank <= armnn::MaxNumOfTensorDimensions,
            "it needs an input, and 1 to {} dimensions", armnn::MaxNumOfTensorDimensions);
    for (size_t slot = 0; slot < layer.inputs.size(); ++slot) {
        const Operand& input = layer.inputs[slot];
        Require(RankOf(input) == rank, "input {} is {}, but must have {} dimensions", slot, SizesOf(input), rank);
        Require(IsSameKind(input.info.GetDataType(), layer.Input().GetDataType()),
                "the inputs are {} and {}, but must have one type", NameOf(layer.Input().GetDataType()),
                NameOf(input.info.GetDataType()));
    }
    return {OutputOfInputType(layer, HasFreeSizes(layer) ? SizesAlongAxis(layer) : DimsOfTiles(layer))};
}

std::vector<Operand> InferPad(const Layer& layer) {
    const auto& descriptor = layer.Parameters<armnn::PadDescriptor>();
    RequireKnown(descriptor.m_PaddingMode, "the padding mode");
    const Margins margins = MarginsOf(descriptor, "PadList", descriptor.m_PadList);
    Sizes sizes = SizesOf(layer.inputs[0]);
    Require(margins.size() == sizes.size(), "there is padding for {} dimensions, but the input is {}", margins.size(),
            sizes);
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
        const auto [before, after] = margins[axis];
        Require(Min(before, after) >= 0, "the padding is {} and {}, but can't be below 0", before, after);
        if (descriptor.m_PaddingMode != armnn::PaddingMode::Constant) {
            const Size widest = Max(before, after);
            const int skipped = descriptor.m_PaddingMode == armnn::PaddingMode::Reflect ? 1 : 0;
            Require(IsEqual(widest, 0) | (widest + skipped <= sizes[axis]),
                    "a size of {} is too small to mirror {} of it", sizes[axis], widest);
        }
        sizes[axis] = sizes[axis] + before + after;
    }
    return {OutputOfInputType(layer, sizes)};
}

std::vector<Operand> InferStridedSlice(const Layer& layer) { return {OutputOfInputType(layer, Sliced(layer).output)}; }

std::vector<Operand> InferTile(const Layer& layer) {
    const auto& descriptor = layer.Parameters<armnn::TileDescriptor>();
    const Sizes multiples = FieldOf(descriptor, "Multiples", descriptor.m_Multiples);
    Sizes sizes = SizesOf(layer.inputs[0]);
    Require(multiples.size() == sizes.size(), "there are {} multiples, but the input is {}", multiples.size(), sizes);
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
        Require(multiples[axis] >= 0, "a multiple is {}, which is below 0", multiples[axis]);
        sizes[axis] = CountOf(Sizes{sizes[axis], multiples[axis]});
    }
    return {OutputOfInputType(layer, sizes)};
}

std::vector<Operand> InferReshape(const Layer& layer) {
    const auto& descriptor = layer.Parameters<armnn::ReshapeDescriptor>();
    Require(descriptor.m_TargetShape.AreAllDimensionsSpecified(), "the target shape is not complete");
    const Sizes sizes = FieldOf(descriptor, "TargetShape", descriptor.m_TargetShape);
    const Sizes input = SizesOf(layer.inputs[0]);
    Require(IsEqual(CountOf(sizes), CountOf(input)), "the input {} can't take the shape {}", input, sizes);
    return {OutputOfInputType(layer, sizes)};
}

std::vector<Operand> InferTranspose(const Layer& layer) {
    const Dims axes = SourceAxesOf(layer);
    const Sizes input = SizesOf(layer.inputs[0]);
    Require(axes.size() == input.size(), "the permutation has {} dimensions, but the input is {}", axes.size(), input);
    return {OutputOfInputType(layer, Pick(input, axes))};
}

} // namespace tenon
