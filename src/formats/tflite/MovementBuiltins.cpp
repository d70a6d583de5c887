#include "formats/tflite/Builtins.hpp"
#include "ops/SpreadOut.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>
#include <bit>
#include <numeric>

// Operators that cut, join, reorder or pick, and those that make shapes and constants.
namespace tenon::tflite {
namespace {

/// Sets a descriptor's list of pairs from an input.
void SetPairs(Importer& in, armnn::BaseDescriptor& descriptor, const char* field, size_t slot, const char* what) {
    SetField(descriptor, field, in.FreeValues(slot, what));
}

void EmitReshape(Importer& in, const Sizes& sizes) { in.Emit(LayerType::Reshape, ReshapeTo(sizes), {in.Input(0)}); }

/// The new shape is input 1 if that is a vector, else the option, else the output's own.
Sizes RequestedShape(Importer& in) {
    if (in.HasInput(1) && RankOf(in.Input(1)) == 1) {
        return in.FreeValues(1, "new shape");
    }
    const std::vector<int> option = in.Options<ReshapeOptions>().new_shape;
    if (option == std::vector{0}) {
        return {}; // how old converters wrote a scalar
    }
    if (!option.empty()) {
        return {option.begin(), option.end()};
    }
    return in.DeclaredShape();
}

void Squeeze(Importer& in) {
    const std::vector<int> axes = in.Options<SqueezeOptions>().squeeze_dims;
    EmitReshape(in, Squeezed(SizesOf(in.Input(0)), {axes.begin(), axes.end()}));
}

void ExpandDims(Importer& in) {
    Sizes dims = SizesOf(in.Input(0));
    dims.insert(dims.begin() + AxisAmong(IntegerOf(in.Known(1), "axis"), dims.size() + 1), 1);
    EmitReshape(in, dims);
}

void Transpose(Importer& in) {
    const std::vector<int64_t> requested = in.Values(1, "permutation");
    std::vector<unsigned int> axes(requested.size());
    std::ranges::transform(requested, axes.begin(), [&](int64_t axis) { return AxisAmong(axis, requested.size()); });
    in.Emit(LayerType::Transpose, armnn::TransposeDescriptor({axes.data(), static_cast<unsigned int>(axes.size())}),
            {in.Input(0)});
}

/// Puts `value` wherever `move` would put zeros. It is for a value that a PadDescriptor can't hold.
template <typename Move>
void YieldWithFill(Importer& in, const Operand& value, Move move) {
    const Operand x = in.Input(0);
    const Operand isOwn = move(in.Filled(SizesOf(x), {{1}, DataType::Boolean}, 1));
    in.Yield(Choose(in, isOwn, move(x), in.As(in.Reshape(value, {}), x.info)));
}

void Dilate(Importer& in) {
    const std::vector<uint32_t> steps = AllUnsigned(in.Values(1, "dilations"), "a dilation");
    Require(steps.size() == RankOf(in.Input(0)) && std::ranges::count(steps, 0) == 0,
            "each axis needs a dilation above 0");
    YieldWithFill(in, in.Input(2), [&](Operand x) {
        for (size_t axis = 0; axis < steps.size(); ++axis) {
            const Size length = Max((SizesOf(x)[axis] - 1) * steps[axis] + 1, 0);
            x = SpreadOut(in, x, axis, {.stride = steps[axis], .output = length});
        }
        return x;
    });
}

void Pad(Importer& in) {
    if (in.HasInput(2) && !IsExactFloat(in.Input(2))) {
        armnn::PadDescriptor zeros;
        SetPairs(in, zeros, "PadList", 1, "paddings");
        YieldWithFill(in, in.Input(2), [&](const Operand& x) { return in.Add(LayerType::Pad, zeros, {x}); });
        return;
    }
    const float value = in.HasInput(2) ? PadValueOf(in.Input(2), in.OutputType())
                                       : static_cast<float>(ElementType(in.OutputType()).offset);
    armnn::PadDescriptor pad({}, value);
    SetPairs(in, pad, "PadList", 1, "paddings");
    in.Emit(LayerType::Pad, pad, {in.Input(0)});
}

void MirrorPad(Importer& in) {
    const auto mode =
        in.Options<MirrorPadOptions>().is_symmetric ? armnn::PaddingMode::Symmetric : armnn::PaddingMode::Reflect;
    armnn::PadDescriptor pad({}, 0, mode);
    SetPairs(in, pad, "PadList", 1, "paddings");
    in.Emit(LayerType::Pad, pad, {in.Input(0)});
}

void Join(Importer& in) {
    const auto options = in.Options<ConcatenationOptions>();
    in.Yield(Concatenate(in, in.Inputs(), options.axis, in.OutputType()), options.activation);
}

void Pack(Importer& in) {
    const std::vector<Operand> inputs = in.Inputs();
    const armnn::StackDescriptor descriptor(AxisAmong(in.Options<PackOptions>().axis, RankOf(in.Input(0)) + 1),
                                            static_cast<uint32_t>(inputs.size()),
                                            inputs[0].HasFreeSize() ? armnn::TensorShape() : inputs[0].info.GetShape());
    in.Emit(LayerType::Stack, descriptor, inputs);
}

void Unpack(Importer& in) {
    const size_t axis = AxisAmong(in.Options<UnpackOptions>().axis, RankOf(in.Input(0)));
    std::vector<Operand> parts = SplitAxis(in, in.Input(0), axis, Sizes(in.OutputCount(), 1));
    for (Operand& part : parts) {
        part = in.Reshape(part, Squeezed(SizesOf(part), {static_cast<int64_t>(axis)}));
    }
    in.Yield(parts);
}

void SplitEvenly(Importer& in) {
    const size_t axis = AxisAmong(IntegerOf(in.Known(0), "axis"), RankOf(in.Input(1)));
    in.Yield(SplitAxis(in, in.Input(1), axis,
                       Sizes(in.OutputCount(), SizesOf(in.Input(1))[axis] / std::max<size_t>(in.OutputCount(), 1))));
}

/// A size of -1 takes the rest.
void SplitBySizes(Importer& in) {
    const size_t axis = AxisAmong(IntegerOf(in.Known(2), "axis"), RankOf(in.Input(0)));
    Sizes sizes = in.FreeValues(1, "sizes");
    if (const auto rest = std::ranges::find(sizes, Size(-1)); rest != sizes.end()) {
        *rest = 0;
        const Size others = std::accumulate(sizes.begin(), sizes.end(), Size(0));
        *rest = NotNegative(SizesOf(in.Input(0))[axis] - others, "the size that is left");
    }
    in.Yield(SplitAxis(in, in.Input(0), axis, NoneNegative(sizes, "a size")));
}

void Slice(Importer& in) {
    const Sizes begin = NoneNegative(in.FreeValues(1, "begin"), "a begin");
    Sizes sizes = in.FreeValues(2, "size");
    const Sizes whole = SizesOf(in.Input(0));
    for (size_t axis = 0; axis < std::min({whole.size(), begin.size(), sizes.size()}); ++axis) {
        sizes[axis] = tenon::Select(IsMark(sizes[axis], -1), whole[axis] - begin[axis], sizes[axis]);
    }
    armnn::SliceDescriptor slice;
    SetField(slice, "Begin", begin);
    SetField(slice, "Size", NoneNegative(sizes, "a size"));
    in.Emit(LayerType::Slice, slice, {in.Input(0)});
}

Sizes Narrowed(Sizes values) {
    for (Size& value : values) {
        value = value.IsFree() ? value : Clamped(value, -INT32_MAX, INT32_MAX);
    }
    return values;
}

/// Turns ends that count from where each axis starts, after its mask and its bounds are applied, into plain ones.
void AddStartsToEnds(const armnn::StridedSliceDescriptor& slice, const Sizes& dims, const Sizes& begins, Sizes& ends) {
    const size_t entries = std::min({begins.size(), ends.size(), slice.m_Stride.size(), size_t{32}});
    const auto has = [](int32_t mask, size_t entry) { return (static_cast<uint32_t>(mask) >> entry & 1) != 0; };
    std::vector<size_t> named; // the entries that stand for one axis each
    for (size_t entry = 0; entry < entries; ++entry) {
        if (!has(slice.m_EllipsisMask | slice.m_NewAxisMask, entry)) {
            named.push_back(entry);
        }
    }
    Require(named.size() <= dims.size(), "the slice has more axes than the input {}", dims);

    const auto ellipsis = static_cast<size_t>(std::countr_zero(static_cast<uint32_t>(slice.m_EllipsisMask)));
    for (size_t index = 0; index < named.size(); ++index) {
        const size_t entry = named[index];
        const Size size = dims[entry > ellipsis ? index + dims.size() - named.size() : index];
        const bool goesUp = slice.m_Stride[entry] > 0;
        Size start = PlaceWithin(begins[entry], size, goesUp ? 0 : -1, goesUp ? size : size - 1);
        if (has(slice.m_BeginMask, entry)) {
            start = goesUp ? 0 : size - 1;
        }
        const Size end = start + ends[entry];
        ends[entry] = tenon::Select(end < 0, -INT32_MAX, end); // before the first place, and not from the last
    }
}

void StridedSlice(Importer& in) {
    const auto options = in.Options<StridedSliceOptions>();
    const Sizes begins = Narrowed(in.FreeValues(1, "begin"));
    Sizes ends = Narrowed(in.FreeValues(2, "end"));
    const std::vector<int64_t> strides = in.Values(3, "strides");
    armnn::StridedSliceDescriptor descriptor;
    SetField(descriptor, "Stride", Narrowed({strides.begin(), strides.end()}));
    descriptor.m_BeginMask = options.begin_mask;
    descriptor.m_EndMask = options.end_mask;
    descriptor.m_EllipsisMask = options.ellipsis_mask;
    descriptor.m_NewAxisMask = options.new_axis_mask;
    descriptor.m_ShrinkAxisMask = options.shrink_axis_mask;
    if (options.ends_are_offsets) {
        AddStartsToEnds(descriptor, SizesOf(in.Input(0)), begins, ends);
    }
    SetField(descriptor, "Begin", begins);
    SetField(descriptor, "End", Narrowed(ends));
    in.Emit(LayerType::StridedSlice, descriptor, {in.Input(0)});
}

Operand WideIndices(Importer& in, const Operand& indices) {
    return indices.info.GetDataType() == DataType::Int16 ? in.Cast(indices, {{1}, DataType::Signed32}) : indices;
}

void GatherByLists(Importer& in) {
    in.Yield(in.Add(LayerType::GatherNd, armnn::NullDescriptor(), {in.Input(0), WideIndices(in, in.Input(1))}));
}

/// A table with a scale for each row is dequantized first. Any other stays as small as it is.
void EmitGather(Importer& in, const Operand& table, const Operand& indices, const GatherOptionsT& options) {
    armnn::GatherDescriptor descriptor(options.axis);
    descriptor.m_BatchDims = Unsigned(options.batch_dims + (options.batch_dims < 0 ? std::ssize(SizesOf(indices)) : 0),
                                      "the count of batch dimensions");
    descriptor.m_NegativeFromEnd = false;
    const Operand wide = WideIndices(in, indices);
    in.Yield(in.Add(LayerType::Gather, descriptor,
                    {table.info.HasMultipleQuantizationScales() ? in.ToFloat(table) : table, wide}));
}

void LookUp(Importer& in) {
    const Operand table = IsFloatType(in.OutputType().GetDataType()) ? in.HybridWeights(1) : in.Input(1);
    EmitGather(in, table, in.Input(0), {});
}

void Scatter(Importer& in) {
    in.Shape(2, "shape");
    in.Yield(in.Add(LayerType::ScatterNd, armnn::ScatterNdDescriptor(armnn::ScatterNdFunction::Add, false),
                    {in.Known(2), in.Input(0), in.Input(1)}, in.Input(1).info));
}

template <LayerType Type, typename Table>
void MoveBlocks(Importer& in) {
    in.Emit(Type,
            armnn::SpaceToDepthDescriptor(Unsigned(in.Options<Table>().block_size, "the block's size"),
                                          armnn::DataLayout::NHWC),
            in.Inputs());
}

template <LayerType Type, typename Descriptor>
void MoveBatches(Importer& in) {
    Descriptor descriptor(AllUnsigned(in.Values(1, "block's shape"), "a block's size"), {});
    SetPairs(in, descriptor, Type == LayerType::SpaceToBatchNd ? "PadList" : "Crops", 2, "margins");
    descriptor.m_DataLayout = armnn::DataLayout::NHWC;
    in.Emit(Type, descriptor, {in.Input(0)});
}

template <armnn::ResizeMethod Method, typename Table>
void Resize(Importer& in) {
    const auto options = in.Options<Table>();
    const Sizes size = in.Shape(1, "new size");
    Require(size.size() == 2, "the new size must be a height and a width");
    armnn::ResizeDescriptor descriptor;
    SetField(descriptor, "TargetHeight", size[0]);
    SetField(descriptor, "TargetWidth", size[1]);
    descriptor.m_Method = Method;
    descriptor.m_DataLayout = armnn::DataLayout::NHWC;
    descriptor.m_AlignCorners = options.align_corners;
    descriptor.m_HalfPixelCenters = options.half_pixel;
    in.Emit(LayerType::Resize, descriptor, {in.Input(0)});
}

void Tile(Importer& in) {
    armnn::TileDescriptor tile;
    SetField(tile, "Multiples", NoneNegative(in.FreeValues(1, "multiples"), "a multiple"));
    in.Emit(LayerType::Tile, tile, {in.Input(0)});
}

void YieldSizes(Importer& in, const Sizes& sizes) {
    in.Yield(in.SizeTensor({sizes.size()}, sizes, DataType::Signed64));
}

void BroadcastShapes(Importer& in) { YieldSizes(in, BroadcastSizes(in.Shape(0, "shape"), in.Shape(1, "shape"))); }

void MakeOneHot(Importer& in) {
    in.Yield(OneHot(in, in.Input(0), NotNegative(SizeIn(in.Known(1), "depth"), "the depth"),
                    in.Options<OneHotOptions>().axis, in.Input(2), in.Input(3)));
}

constexpr Builtin kMovement[] = {
    {"BATCH_TO_SPACE_ND", MoveBatches<LayerType::BatchToSpaceNd, armnn::BatchToSpaceNdDescriptor>},
    {"BROADCAST_ARGS", BroadcastShapes},
    {"BROADCAST_TO", [](Importer& in) { in.Yield(in.BroadcastTo(in.Input(0), in.Shape(1, "shape"))); }},
    {"CONCATENATION", Join},
    {"DENSIFY", [](Importer& in) { in.Yield(in.Input(0)); }},
    {"DEPTH_TO_SPACE", MoveBlocks<LayerType::DepthToSpace, DepthToSpaceOptions>},
    {"DILATE", Dilate},
    {"EMBEDDING_LOOKUP", LookUp},
    {"EXPAND_DIMS", ExpandDims},
    {"FILL", [](Importer& in) { in.Yield(in.BroadcastTo(in.Input(1), in.Shape(0, "shape"))); }},
    {"GATHER", [](Importer& in) { EmitGather(in, in.Input(0), in.Input(1), in.Options<GatherOptions>()); }},
    {"GATHER_ND", GatherByLists},
    {"MIRROR_PAD", MirrorPad},
    {"ONE_HOT", MakeOneHot},
    {"PACK", Pack},
    {"PAD", Pad},
    {"PADV2", Pad},
    {"RANGE", [](Importer& in) { in.Yield(Range(in, in.Input(0), in.Input(1), in.Input(2), DataType::Float32)); }},
    {"RANK", [](Importer& in) { in.Yield(in.Integers({}, {static_cast<int64_t>(RankOf(in.Input(0)))})); }},
    {"RESHAPE", [](Importer& in) { EmitReshape(in, FitShape(RequestedShape(in), CountOf(in.Input(0)))); }},
    {"RESIZE_BILINEAR", Resize<armnn::ResizeMethod::Bilinear, BilinearOptions>},
    {"RESIZE_NEAREST_NEIGHBOR", Resize<armnn::ResizeMethod::NearestNeighbor, NearestOptions>},
    {"REVERSE_V2",
     [](Importer& in) {
         in.Emit(LayerType::ReverseV2, armnn::NullDescriptor(), {in.Input(0), in.AsNumbers(in.Input(1))});
     }},
    {"SCATTER_ND", Scatter},
    {"SHAPE", [](Importer& in) { YieldSizes(in, SizesOf(in.Input(0))); }},
    {"SLICE", Slice},
    {"SPACE_TO_BATCH_ND", MoveBatches<LayerType::SpaceToBatchNd, armnn::SpaceToBatchNdDescriptor>},
    {"SPACE_TO_DEPTH", MoveBlocks<LayerType::SpaceToDepth, SpaceToDepthOptions>},
    {"SPLIT", SplitEvenly},
    {"SPLIT_V", SplitBySizes},
    {"SQUEEZE", Squeeze},
    {"STRIDED_SLICE", StridedSlice},
    {"TILE", Tile},
    {"TRANSPOSE", Transpose},
    {"UNPACK", Unpack},
    {"ZEROS_LIKE", [](Importer& in) { in.Yield(in.Filled(SizesOf(in.Input(0)), in.OutputType(), 0)); }},
};

} // namespace

std::span<const Builtin> MovementBuiltins() { return kMovement; }

} // namespace tenon::tflite
