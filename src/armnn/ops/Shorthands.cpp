#include "ops/Arguments.hpp"
#include "ops/Builder.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>
#include <numeric>

// The functions of Builder that each stand for a layer or two.
namespace tenon {
namespace {

using namespace armnn;

bool HasChannelsFirst(const Operand& x, DataLayout layout) {
    RequireKnown(layout, "the layout");
    return (layout == DataLayout::NCHW || layout == DataLayout::NCDHW) && RankOf(x) > 2;
}

ConvertPolicy PolicyFor(const Operand& x) {
    return IsIntegerType(x.info.GetDataType()) ? ConvertPolicy::Wrap : ConvertPolicy::Saturate;
}

StridedSliceDescriptor SliceBetween(const Sizes& begin, const Sizes& end, std::vector<int> strides) {
    StridedSliceDescriptor slice;
    SetField(slice, "Begin", begin);
    SetField(slice, "End", end);
    slice.m_Stride = std::move(strides);
    return slice;
}

} // namespace

ReshapeDescriptor ReshapeTo(const Sizes& sizes) {
    if (!sizes.HasFree()) {
        return {ShapeOf(sizes.Numbers())};
    }
    ReshapeDescriptor descriptor;
    SetField(descriptor, "TargetShape", sizes);
    return descriptor;
}

OriginsDescriptor ConcatAlong(const std::vector<Operand>& parts, size_t axis) {
    const size_t rank = RankOf(parts.at(0));
    Require(axis < rank, "a concatenation needs an input that has the axis {}", axis);
    OriginsDescriptor descriptor(static_cast<uint32_t>(parts.size()), static_cast<uint32_t>(rank));
    descriptor.SetConcatAxis(static_cast<unsigned int>(axis));
    Sizes origins(parts.size() * rank);
    Size origin = 0;
    for (size_t part = 0; part < parts.size(); ++part) {
        Require(RankOf(parts[part]) == rank, "the inputs {} and {} differ in rank", parts[0], parts[part]);
        origins[part * rank + axis] = origin;
        origin = origin + SizesOf(parts[part])[axis];
    }
    SetField(descriptor, "Origins", origins);
    return descriptor;
}

Operand Builder::Reshape(const Operand& x, const Sizes& sizes) {
    return sizes == SizesOf(x) ? x : Add(LayerType::Reshape, ReshapeTo(sizes), {x});
}

Operand Builder::Transpose(const Operand& x, const Dims& axes) {
    const std::vector<unsigned int> mappings(axes.begin(), axes.end());
    return std::ranges::is_sorted(axes)
               ? x
               : Add(LayerType::Transpose,
                     TransposeDescriptor({mappings.data(), static_cast<unsigned int>(mappings.size())}), {x});
}

Operand Builder::Slice(const Operand& x, const Sizes& begin, const Sizes& sizes) {
    const Sizes whole = SizesOf(x);
    Require(begin.size() == whole.size() && sizes.size() == whole.size(),
            "the slice at {} of size {} must have the rank of {}", begin, sizes, whole);
    Sizes end;
    for (size_t axis = 0; axis < whole.size(); ++axis) {
        end.push_back(begin[axis] + sizes[axis]);
        // One by one, so that the slice's own bounds are then known to change nothing.
        for (const Condition holds : {begin[axis] >= 0, sizes[axis] >= 0, end[axis] >= 0, end[axis] <= whole[axis]}) {
            Require(holds, "the slice at {} of size {} is not within {}", begin, sizes, whole);
        }
    }
    if (sizes == whole) {
        return x;
    }
    const Operand part = Add(LayerType::StridedSlice, SliceBetween(begin, end, std::vector(whole.size(), 1)), {x});
    return Reshape(part, sizes);
}

Operand Builder::SliceAxis(const Operand& x, size_t axis, Size begin, Size count, size_t step) {
    Sizes sizes = SizesOf(x);
    Sizes begins(sizes.size());
    begins.at(axis) = begin;
    if (step == 1 || count == 0 || count == 1) {
        sizes[axis] = count;
        return Slice(x, begins, sizes);
    }
    Sizes ends = sizes;
    ends[axis] = Max(begin + (count - 1) * step + 1, 0);
    std::vector<int> strides(sizes.size(), 1);
    strides[axis] = static_cast<int>(std::min<size_t>(step, INT32_MAX));
    sizes[axis] = count;
    return Reshape(Add(LayerType::StridedSlice, SliceBetween(begins, ends, strides), {x}), sizes);
}

Operand Builder::Concat(const std::vector<Operand>& parts, size_t axis) {
    return parts.size() == 1 ? parts[0] : Add(LayerType::Concat, ConcatAlong(parts, axis), parts);
}

Operand Builder::Pad(const Operand& x, const Margins& margins) {
    PadDescriptor descriptor;
    descriptor.m_PadValue = static_cast<float>(ElementType(x.info).offset);
    SetMargins(descriptor, "PadList", margins);
    return margins == Margins(margins.size()) ? x : Add(LayerType::Pad, descriptor, {x});
}

Operand Builder::PadAxis(const Operand& x, size_t axis, Size before, Size after) {
    Margins margins(RankOf(x));
    margins.at(axis) = {before, after};
    return Pad(x, margins);
}

Operand Builder::BroadcastTo(const Operand& x, const Sizes& sizes) {
    const Sizes own = SizesOf(x);
    Require(own.size() <= sizes.size(), "{} doesn't broadcast to {}", own, sizes);
    Sizes from(sizes.size() - own.size(), 1);
    from.Append(own);
    if (from == sizes) {
        return Reshape(x, from);
    }

    Sizes multiples;
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
        const Condition stays = IsEqual(from[axis], NotNegative(sizes[axis], "a size of the shape"));
        Require(stays | IsEqual(from[axis], 1), "{} doesn't broadcast to {}", own, sizes);
        const bool mayStretch = from[axis].IsFree() || from[axis] == 1;
        multiples.push_back(from[axis] == 1 ? sizes[axis] : Select(stays | !mayStretch, 1, sizes[axis]));
    }
    TileDescriptor tile;
    SetField(tile, "Multiples", multiples);
    const bool repeats = multiples != Sizes(sizes.size(), 1);
    return Reshape(repeats ? Add(LayerType::Tile, tile, {Reshape(x, from)}) : x, sizes);
}

Operand Builder::Gather(const Operand& x, size_t axis, const std::vector<int64_t>& indices) {
    return Gather(x, axis, Integers({indices.size()}, indices));
}

Operand Builder::Gather(const Operand& x, size_t axis, const Operand& indices) {
    bool isIdentity = indices.constant && !indices.HasFreeSize() && SizesOf(indices) == Sizes{SizesOf(x).at(axis)};
    for (size_t place = 0; isIdentity && place < indices.info.GetNumElements(); ++place) {
        isIdentity = std::cmp_equal(ElementType(indices.info).LoadInteger(indices.constant.get(), place), place);
    }
    return isIdentity ? x : Add(LayerType::Gather, GatherDescriptor(static_cast<int32_t>(axis)), {x, indices});
}

Operand Builder::Cast(const Operand& x, const TensorInfo& type) {
    return x.info.IsTypeSpaceMatch(type) ? x : Add(LayerType::Cast, CastDescriptor(), {x}, type);
}

Operand Builder::As(const Operand& x, const TensorInfo& type) {
    if (x.info.IsTypeSpaceMatch(type) || !(x.info.IsQuantized() || type.IsQuantized())) {
        return Cast(x, type);
    }
    return Add(type.IsQuantized() ? LayerType::Quantize : LayerType::Dequantize, NullDescriptor(), {x}, type);
}

Operand Builder::ToFloat(const Operand& x) {
    return x.info.GetDataType() == DataType::Float64 ? x : As(x, {{1}, DataType::Float32});
}

Operand Builder::Widened(const Operand& x, const Operand& other) {
    const bool isNarrower = x.info.GetDataType() == DataType::Float32 && other.info.GetDataType() == DataType::Float64;
    return isNarrower ? Cast(x, {{1}, DataType::Float64}) : x;
}

Operand Builder::ToChannelsLast(const Operand& x, DataLayout layout) {
    Dims axes(RankOf(x));
    std::iota(axes.begin(), axes.end(), 0);
    if (HasChannelsFirst(x, layout)) {
        std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
    }
    return Transpose(x, axes);
}

Operand Builder::ToLayout(const Operand& x, DataLayout layout) {
    Dims axes(RankOf(x));
    std::iota(axes.begin(), axes.end(), 0);
    if (HasChannelsFirst(x, layout)) {
        std::rotate(axes.begin() + 1, axes.end() - 1, axes.end());
    }
    return Transpose(x, axes);
}

Operand Builder::Binary(BinaryOperation operation, const Operand& a, const Operand& b) {
    return Add(LayerType::ElementwiseBinary, ElementwiseBinaryDescriptor(operation, PolicyFor(a)),
               {Widened(a, b), Widened(b, a)});
}

Operand Builder::Unary(UnaryOperation operation, const Operand& x) {
    return Add(LayerType::ElementwiseUnary, ElementwiseUnaryDescriptor(operation, PolicyFor(x)), {x});
}

Operand Builder::Reduce(ReduceOperation operation, const Operand& x, const Dims& axes) {
    ReduceDescriptor descriptor;
    descriptor.m_ReduceOperation = operation;
    descriptor.m_vAxis.assign(axes.begin(), axes.end());
    descriptor.m_KeepDims = true;
    return Add(LayerType::Reduce, descriptor, {x});
}

Operand Builder::Dense(const Operand& x, const Operand& weights, const std::optional<Operand>& bias,
                       const TensorInfo& type) {
    FullyConnectedDescriptor descriptor;
    descriptor.m_TransposeWeightMatrix = descriptor.m_KeepDimensions = true;
    descriptor.m_BiasEnabled = bias.has_value();
    return Add(LayerType::FullyConnected, descriptor, bias ? std::vector{x, weights, *bias} : std::vector{x, weights},
               type);
}

} // namespace tenon
