#include "ops/Builder.hpp"

#include "ops/Inference.hpp"
#include "system/LimitChecks.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>
#include <cstring>
#include <numeric>

namespace tenon {
namespace {

using namespace armnn;

bool HasChannelsFirst(const Operand& x, DataLayout layout) {
    RequireKnown(layout, "the layout");
    return (layout == DataLayout::NCHW || layout == DataLayout::NCDHW) && DimsOf(x).size() > 2;
}

ConvertPolicy PolicyFor(const Operand& x) {
    return IsIntegerType(x.info.GetDataType()) ? ConvertPolicy::Wrap : ConvertPolicy::Saturate;
}

} // namespace

Operand Builder::AddShared(LayerType layerType, std::shared_ptr<const BaseDescriptor> descriptor,
                           std::vector<Operand> inputs, TensorInfo type) {
    if (IsSet(type)) {
        type.SetShape(TensorShape(Dimensionality::NotSpecified));
    }
    CheckLayerLimit(++added_);
    return Append({layerType, std::move(descriptor), std::move(inputs), {{0, type}}})[0];
}

Operand Builder::Constant(TensorInfo info, std::shared_ptr<const void> elements) {
    info.SetConstant();
    return Append({LayerType::Constant, Share(NullDescriptor()), {}, {{0, info, std::move(elements)}}})[0];
}

Operand Builder::Constant(Array values) {
    const auto kept = std::make_shared<const Array>(std::move(values));
    return Constant(kept->Info(),
                    kept->Bytes() == 0 ? CopyConstant(nullptr, 0) : std::shared_ptr<const void>(kept, kept->Data()));
}

Operand Builder::Integers(const Dims& dims, const std::vector<int64_t>& values, DataType type) {
    Array array({ShapeOf(dims), type});
    for (size_t index = 0; index < array.Count(); ++index) {
        ElementType(type).StoreInteger(array.Data(), index, values.at(index));
    }
    return Constant(std::move(array));
}

Operand Builder::Filled(const Dims& dims, const TensorInfo& type, double value) {
    TensorInfo info = type;
    info.SetShape(ShapeOf({}));
    Array scalar(info);
    ElementType(info).StoreReal(scalar.Data(), 0, value);
    return BroadcastTo(Constant(std::move(scalar)), dims);
}

Operand Builder::Rearranged(const Operand& weights, const Dims& dims,
                            const std::function<std::optional<size_t>(size_t)>& source) {
    if (!weights.constant) {
        CheckIndexCount(ElementCount(dims));
        const size_t count = weights.info.GetNumElements();
        std::vector<int64_t> places(ElementCount(dims));
        for (size_t index = 0; index < places.size(); ++index) {
            places[index] = static_cast<int64_t>(source(index).value_or(count));
        }
        return Reshape(Gather(Pad(Reshape(weights, {count}), {{0, 1}}), 0, places), dims);
    }
    TensorInfo info = weights.info;
    info.SetShape(ShapeOf(dims));
    CheckTensorLimits(dims, info.GetDataType(), "the rearranged weights' shape");
    if (info.HasMultipleQuantizationScales()) {
        const std::vector<float> before = info.GetQuantizationScales();
        std::vector<float> scales(dims[0]);
        for (size_t channel = 0; channel < scales.size(); ++channel) {
            scales[channel] = before[channel % before.size()];
        }
        info.SetQuantizationScales(scales);
        info.SetQuantizationDim(0U);
    }
    const ElementType type(info);
    Array array(info);
    for (size_t index = 0; index < array.Count(); ++index) {
        if (const std::optional<size_t> old = source(index)) {
            std::memcpy(static_cast<std::byte*>(array.Data()) + index * type.Size(),
                        static_cast<const std::byte*>(weights.constant.get()) + *old * type.Size(), type.Size());
        } else {
            type.StoreInteger(array.Data(), index, type.offset);
        }
    }
    return Constant(std::move(array));
}

Operand Builder::Reshape(const Operand& x, const Dims& dims) {
    return dims == DimsOf(x) ? x : Add(LayerType::Reshape, ReshapeDescriptor(ShapeOf(dims)), {x});
}

Operand Builder::Transpose(const Operand& x, const Dims& axes) {
    const std::vector<unsigned int> mappings(axes.begin(), axes.end());
    return std::ranges::is_sorted(axes)
               ? x
               : Add(LayerType::Transpose,
                     TransposeDescriptor({mappings.data(), static_cast<unsigned int>(mappings.size())}), {x});
}

Operand Builder::Slice(const Operand& x, const Dims& begin, const Dims& sizes) {
    const Dims dims = DimsOf(x);
    Require(begin.size() == dims.size() && sizes.size() == dims.size(),
            "the slice at {} of size {} must have the rank of {}", ToString(begin), ToString(sizes), ToString(dims));
    StridedSliceDescriptor slice;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        Require(begin[axis] + sizes[axis] <= std::min<size_t>(dims[axis], INT32_MAX),
                "the slice at {} of size {} is not within {}", ToString(begin), ToString(sizes), ToString(dims));
        slice.m_Begin.push_back(static_cast<int>(begin[axis]));
        slice.m_End.push_back(static_cast<int>(begin[axis] + sizes[axis]));
        slice.m_Stride.push_back(1);
    }
    return sizes == dims ? x : Add(LayerType::StridedSlice, slice, {x});
}

Operand Builder::SliceAxis(const Operand& x, size_t axis, size_t begin, size_t count, size_t step) {
    StridedSliceDescriptor slice(std::vector(axis + 1, 0), std::vector(axis + 1, INT32_MAX), std::vector(axis + 1, 1));
    slice.m_Begin[axis] = static_cast<int>(begin);
    slice.m_End[axis] = static_cast<int>(std::min<size_t>(begin + count * step, INT32_MAX));
    slice.m_Stride[axis] = static_cast<int>(step);
    return count == DimsOf(x).at(axis) ? x : Add(LayerType::StridedSlice, slice, {x});
}

Operand Builder::Concat(const std::vector<Operand>& parts, size_t axis) {
    std::vector<TensorShape> shapes(parts.size());
    std::ranges::transform(parts, shapes.begin(), [](const Operand& part) { return part.info.GetShape(); });
    return parts.size() == 1
               ? parts[0]
               : Add(LayerType::Concat,
                     CreateDescriptorForConcatenation(shapes.begin(), shapes.end(), static_cast<unsigned int>(axis)),
                     parts);
}

Operand Builder::Pad(const Operand& x, const fields::Pairs& amounts) {
    return amounts == fields::Pairs(amounts.size())
               ? x
               : Add(LayerType::Pad, PadDescriptor(amounts, static_cast<float>(ElementType(x.info).offset)), {x});
}

Operand Builder::BroadcastTo(const Operand& x, const Dims& dims) {
    Dims from = DimsOf(x);
    Require(from.size() <= dims.size(), "{} doesn't broadcast to {}", ToString(from), ToString(dims));
    from.insert(from.begin(), dims.size() - from.size(), 1);
    TileDescriptor tile;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        Require(from[axis] == 1 || from[axis] == dims[axis], "{} doesn't broadcast to {}", ToString(DimsOf(x)),
                ToString(dims));
        tile.m_Multiples.push_back(from[axis] == 1 ? ShapeOf(dims)[static_cast<unsigned int>(axis)] : 1);
    }
    return from == dims ? Reshape(x, from) : Add(LayerType::Tile, tile, {Reshape(x, from)});
}

Operand Builder::Gather(const Operand& x, size_t axis, const std::vector<int64_t>& indices) {
    bool isIdentity = indices.size() == DimsOf(x).at(axis);
    for (size_t place = 0; isIdentity && place < indices.size(); ++place) {
        isIdentity = std::cmp_equal(indices[place], place);
    }
    return isIdentity ? x
                      : Add(LayerType::Gather, GatherDescriptor(static_cast<int32_t>(axis)),
                            {x, Integers({indices.size()}, indices)});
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
    Dims axes(DimsOf(x).size());
    std::iota(axes.begin(), axes.end(), 0);
    if (HasChannelsFirst(x, layout)) {
        std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
    }
    return Transpose(x, axes);
}

Operand Builder::ToLayout(const Operand& x, DataLayout layout) {
    Dims axes(DimsOf(x).size());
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

void CheckIndexCount(size_t count) { CheckTensorLimits({count}, DataType::Signed64, "a table of indices"); }

std::vector<int64_t> IntegersOf(const Operand& operand, const char* what) {
    Require(IsIntegerType(operand.info.GetDataType()), "the {} must be integers, and not {}", what,
            NameOf(operand.info.GetDataType()));
    Require(operand.constant != nullptr, "the {} must be known at load time, and can't depend on the input's values",
            what);
    const ElementType type(operand.info);
    std::vector<int64_t> values(operand.info.GetNumElements());
    for (size_t index = 0; index < values.size(); ++index) {
        values[index] = type.LoadInteger(operand.constant.get(), index);
    }
    return values;
}

} // namespace tenon
