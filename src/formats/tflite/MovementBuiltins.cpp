#include "formats/tflite/Builtins.hpp"

#include <tenon/Elements.hpp>
#include <tenon/backend/Broadcast.hpp>

#include <algorithm>
#include <bit>
#include <numeric>

// Operators that cut, join, reorder or pick, and those that make shapes and constants.
namespace tenon::tflite {
namespace {

size_t RankOf(Importer& in, size_t slot) { return DimsOf(in.Input(slot)).size(); }

armnn::fields::Pairs PairsOf(Importer& in, size_t slot, const char* what) {
    armnn::fields::Pairs pairs;
    armnn::fields::Decode(in.Values(slot, what), pairs);
    return pairs;
}

void EmitReshape(Importer& in, const Dims& dims) {
    in.Emit(LayerType::Reshape, armnn::ReshapeDescriptor(ShapeOf(dims)), {in.Input(0)});
}

/// The new shape is input 1 if that is a vector, else the option, else the output's own.
std::vector<int64_t> RequestedShape(Importer& in) {
    if (in.HasInput(1) && RankOf(in, 1) == 1) {
        return in.Values(1, "new shape");
    }
    const std::vector<int> option = in.Options<ReshapeOptions>().new_shape;
    if (option == std::vector{0}) {
        return {}; // how old converters wrote a scalar
    }
    if (!option.empty()) {
        return {option.begin(), option.end()};
    }
    const Dims declared = in.DeclaredShape();
    return {declared.begin(), declared.end()};
}

void Squeeze(Importer& in) {
    const std::vector<int> axes = in.Options<SqueezeOptions>().squeeze_dims;
    EmitReshape(in, Squeezed(DimsOf(in.Input(0)), {axes.begin(), axes.end()}));
}

void ExpandDims(Importer& in) {
    Dims dims = DimsOf(in.Input(0));
    dims.insert(dims.begin() + AxisAmong(IntegerOf(in.Input(1), "axis"), dims.size() + 1), 1);
    EmitReshape(in, dims);
}

void Transpose(Importer& in) {
    const std::vector<int64_t> requested = in.Values(1, "permutation");
    std::vector<unsigned int> axes(requested.size());
    std::ranges::transform(requested, axes.begin(), [&](int64_t axis) { return AxisAmong(axis, requested.size()); });
    in.Emit(LayerType::Transpose, armnn::TransposeDescriptor({axes.data(), static_cast<unsigned int>(axes.size())}),
            {in.Input(0)});
}

void Pad(Importer& in) {
    const float value = in.HasInput(2) ? PadValueOf(in.Input(2), in.OutputType())
                                       : static_cast<float>(ElementType(in.OutputType()).offset);
    in.Emit(LayerType::Pad, armnn::PadDescriptor(PairsOf(in, 1, "paddings"), value), {in.Input(0)});
}

void MirrorPad(Importer& in) {
    const auto mode =
        in.Options<MirrorPadOptions>().is_symmetric ? armnn::PaddingMode::Symmetric : armnn::PaddingMode::Reflect;
    in.Emit(LayerType::Pad, armnn::PadDescriptor(PairsOf(in, 1, "paddings"), 0, mode), {in.Input(0)});
}

void Join(Importer& in) {
    const auto options = in.Options<ConcatenationOptions>();
    in.Yield(Concatenate(in, in.Inputs(), options.axis, in.OutputType()), options.activation);
}

void Pack(Importer& in) {
    const std::vector<Operand> inputs = in.Inputs();
    const armnn::StackDescriptor descriptor(AxisAmong(in.Options<PackOptions>().axis, RankOf(in, 0) + 1),
                                            static_cast<uint32_t>(inputs.size()), inputs[0].info.GetShape());
    in.Emit(LayerType::Stack, descriptor, inputs);
}

void Unpack(Importer& in) {
    const size_t axis = AxisAmong(in.Options<UnpackOptions>().axis, RankOf(in, 0));
    std::vector<Operand> parts = SplitAxis(in, in.Input(0), axis, Dims(in.OutputCount(), 1));
    for (Operand& part : parts) {
        part = in.Reshape(part, Squeezed(DimsOf(part), {static_cast<int64_t>(axis)}));
    }
    in.Yield(parts);
}

void SplitEvenly(Importer& in) {
    const size_t axis = AxisAmong(IntegerOf(in.Input(0), "axis"), RankOf(in, 1));
    in.Yield(SplitAxis(in, in.Input(1), axis,
                       Dims(in.OutputCount(), DimsOf(in.Input(1))[axis] / std::max<size_t>(in.OutputCount(), 1))));
}

/// A size of -1 takes the rest.
void SplitBySizes(Importer& in) {
    const size_t axis = AxisAmong(IntegerOf(in.Input(2), "axis"), RankOf(in, 0));
    Dims sizes;
    size_t rest = DimsOf(in.Input(0))[axis];
    const std::vector<int64_t> given = in.Values(1, "sizes");
    for (const int64_t size : given) {
        rest -= sizes.emplace_back(size == -1 ? 0 : Unsigned(size, "a size"));
    }
    if (const auto free = std::ranges::find(given, -1); free != given.end()) {
        sizes[static_cast<size_t>(free - given.begin())] =
            Unsigned(static_cast<int64_t>(rest), "the size that is left");
    }
    in.Yield(SplitAxis(in, in.Input(0), axis, sizes));
}

void Slice(Importer& in) {
    const std::vector<uint32_t> begin = AllUnsigned(in.Values(1, "begin"), "a begin");
    std::vector<int64_t> sizes = in.Values(2, "size");
    const Dims dims = DimsOf(in.Input(0));
    for (size_t axis = 0; axis < std::min({dims.size(), begin.size(), sizes.size()}); ++axis) {
        sizes[axis] = sizes[axis] == -1 ? static_cast<int64_t>(dims[axis]) - begin[axis] : sizes[axis];
    }
    in.Emit(LayerType::Slice, armnn::SliceDescriptor(begin, AllUnsigned(sizes, "a size")), {in.Input(0)});
}

int Narrowed(int64_t value) { return static_cast<int>(std::clamp<int64_t>(value, -INT32_MAX, INT32_MAX)); }

/// Turns ends that count from where each axis starts, after its mask and its bounds are applied, into plain ones.
void AddStartsToEnds(armnn::StridedSliceDescriptor& slice, const Dims& dims) {
    const size_t entries = std::min({slice.m_Begin.size(), slice.m_End.size(), slice.m_Stride.size(), size_t{32}});
    const auto has = [](int32_t mask, size_t entry) { return (static_cast<uint32_t>(mask) >> entry & 1) != 0; };
    std::vector<size_t> named; // the entries that stand for one axis each
    for (size_t entry = 0; entry < entries; ++entry) {
        if (!has(slice.m_EllipsisMask | slice.m_NewAxisMask, entry)) {
            named.push_back(entry);
        }
    }
    Require(named.size() <= dims.size(), "the slice has more axes than the input {}", ToString(dims));

    const auto ellipsis = static_cast<size_t>(std::countr_zero(static_cast<uint32_t>(slice.m_EllipsisMask)));
    for (size_t index = 0; index < named.size(); ++index) {
        const size_t entry = named[index];
        const auto size = static_cast<int64_t>(dims[entry > ellipsis ? index + dims.size() - named.size() : index]);
        const bool goesUp = slice.m_Stride[entry] > 0;
        const int64_t given = slice.m_Begin[entry];
        int64_t start =
            std::clamp<int64_t>(given < 0 ? given + size : given, goesUp ? 0 : -1, goesUp ? size : size - 1);
        if (has(slice.m_BeginMask, entry)) {
            start = goesUp ? 0 : size - 1;
        }
        const int64_t end = start + slice.m_End[entry];
        slice.m_End[entry] = end < 0 ? -INT32_MAX : Narrowed(end); // before the first place, and not from the last
    }
}

void StridedSlice(Importer& in) {
    const auto options = in.Options<StridedSliceOptions>();
    armnn::StridedSliceDescriptor descriptor;
    std::ranges::transform(in.Values(1, "begin"), std::back_inserter(descriptor.m_Begin), Narrowed);
    std::ranges::transform(in.Values(2, "end"), std::back_inserter(descriptor.m_End), Narrowed);
    std::ranges::transform(in.Values(3, "strides"), std::back_inserter(descriptor.m_Stride), Narrowed);
    descriptor.m_BeginMask = options.begin_mask;
    descriptor.m_EndMask = options.end_mask;
    descriptor.m_EllipsisMask = options.ellipsis_mask;
    descriptor.m_NewAxisMask = options.new_axis_mask;
    descriptor.m_ShrinkAxisMask = options.shrink_axis_mask;
    if (options.ends_are_offsets) {
        AddStartsToEnds(descriptor, DimsOf(in.Input(0)));
    }
    in.Emit(LayerType::StridedSlice, descriptor, {in.Input(0)});
}

/// A table with a scale for each row is dequantized first. Any other stays as small as it is.
void EmitGather(Importer& in, const Operand& table, const Operand& indices, const GatherOptionsT& options) {
    armnn::GatherDescriptor descriptor(options.axis);
    descriptor.m_BatchDims = Unsigned(options.batch_dims + (options.batch_dims < 0 ? std::ssize(DimsOf(indices)) : 0),
                                      "the count of batch dimensions");
    descriptor.m_NegativeFromEnd = false;
    const Operand wide =
        indices.info.GetDataType() == DataType::Int16 ? in.Cast(indices, {{1}, DataType::Signed32}) : indices;
    in.Yield(in.Add(LayerType::Gather, descriptor,
                    {table.info.HasMultipleQuantizationScales() ? in.ToFloat(table) : table, wide}));
}

void LookUp(Importer& in) {
    const Operand table = IsFloatType(in.OutputType().GetDataType()) ? in.HybridWeights(1) : in.Input(1);
    EmitGather(in, table, in.Input(0), {});
}

void Scatter(Importer& in) {
    in.Sizes(2, "shape");
    in.Yield(in.Add(LayerType::ScatterNd, armnn::ScatterNdDescriptor(armnn::ScatterNdFunction::Add, false),
                    {in.Input(2), in.Input(0), in.Input(1)}, in.Input(1).info));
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
    Descriptor descriptor(AllUnsigned(in.Values(1, "block's shape"), "a block's size"), PairsOf(in, 2, "margins"));
    descriptor.m_DataLayout = armnn::DataLayout::NHWC;
    in.Emit(Type, descriptor, {in.Input(0)});
}

template <armnn::ResizeMethod Method, typename Table>
void Resize(Importer& in) {
    const auto options = in.Options<Table>();
    const std::vector<uint32_t> size = AllUnsigned(in.Values(1, "new size"), "a size");
    Require(size.size() == 2, "the new size must be a height and a width");
    armnn::ResizeDescriptor descriptor;
    descriptor.m_TargetHeight = size[0];
    descriptor.m_TargetWidth = size[1];
    descriptor.m_Method = Method;
    descriptor.m_DataLayout = armnn::DataLayout::NHWC;
    descriptor.m_AlignCorners = options.align_corners;
    descriptor.m_HalfPixelCenters = options.half_pixel;
    in.Emit(LayerType::Resize, descriptor, {in.Input(0)});
}

void YieldSizes(Importer& in, const Dims& dims) {
    in.Yield(in.Integers({dims.size()}, {dims.begin(), dims.end()}, DataType::Signed64));
}

void BroadcastShapes(Importer& in) {
    const std::optional<Dims> dims = BroadcastDims(in.Sizes(0, "shape"), in.Sizes(1, "shape"));
    Require(dims.has_value(), "the shapes don't broadcast");
    YieldSizes(in, dims.value_or(Dims()));
}

void MakeOneHot(Importer& in) {
    in.Yield(OneHot(in, in.Input(0), Unsigned(IntegerOf(in.Input(1), "depth"), "the depth"),
                    in.Options<OneHotOptions>().axis, in.Input(2), in.Input(3)));
}

constexpr Builtin kMovement[] = {
    {"BATCH_TO_SPACE_ND", MoveBatches<LayerType::BatchToSpaceNd, armnn::BatchToSpaceNdDescriptor>},
    {"BROADCAST_ARGS", BroadcastShapes},
    {"BROADCAST_TO", [](Importer& in) { in.Yield(in.BroadcastTo(in.Input(0), in.Sizes(1, "shape"))); }},
    {"CONCATENATION", Join},
    {"DENSIFY", [](Importer& in) { in.Yield(in.Input(0)); }},
    {"DEPTH_TO_SPACE", MoveBlocks<LayerType::DepthToSpace, DepthToSpaceOptions>},
    {"EMBEDDING_LOOKUP", LookUp},
    {"EXPAND_DIMS", ExpandDims},
    {"FILL", [](Importer& in) { in.Yield(in.BroadcastTo(in.Input(1), in.Sizes(0, "shape"))); }},
    {"GATHER", [](Importer& in) { EmitGather(in, in.Input(0), in.Input(1), in.Options<GatherOptions>()); }},
    {"GATHER_ND", [](Importer& in) { in.Yield(in.Add(LayerType::GatherNd, armnn::NullDescriptor(), in.Inputs())); }},
    {"MIRROR_PAD", MirrorPad},
    {"ONE_HOT", MakeOneHot},
    {"PACK", Pack},
    {"PAD", Pad},
    {"PADV2", Pad},
    {"RANGE", [](Importer& in) { in.Yield(Range(in, in.Input(0), in.Input(1), in.Input(2), DataType::Float32)); }},
    {"RANK", [](Importer& in) { in.Yield(in.Integers({}, {static_cast<int64_t>(RankOf(in, 0))})); }},
    {"RESHAPE", [](Importer& in) { EmitReshape(in, FitShape(RequestedShape(in), in.Input(0).info.GetNumElements())); }},
    {"RESIZE_BILINEAR", Resize<armnn::ResizeMethod::Bilinear, BilinearOptions>},
    {"RESIZE_NEAREST_NEIGHBOR", Resize<armnn::ResizeMethod::NearestNeighbor, NearestOptions>},
    {"REVERSE_V2", [](Importer& in) { in.Emit(LayerType::ReverseV2, armnn::NullDescriptor(), in.Inputs()); }},
    {"SCATTER_ND", Scatter},
    {"SHAPE", [](Importer& in) { YieldSizes(in, DimsOf(in.Input(0))); }},
    {"SLICE", Slice},
    {"SPACE_TO_BATCH_ND", MoveBatches<LayerType::SpaceToBatchNd, armnn::SpaceToBatchNdDescriptor>},
    {"SPACE_TO_DEPTH", MoveBlocks<LayerType::SpaceToDepth, SpaceToDepthOptions>},
    {"SPLIT", SplitEvenly},
    {"SPLIT_V", SplitBySizes},
    {"SQUEEZE", Squeeze},
    {"STRIDED_SLICE", StridedSlice},
    {"TILE",
     [](Importer& in) {
         in.Emit(LayerType::Tile, armnn::TileDescriptor(AllUnsigned(in.Values(1, "multiples"), "a multiple")),
                 {in.Input(0)});
     }},
    {"TRANSPOSE", Transpose},
    {"UNPACK", Unpack},
    {"ZEROS_LIKE", [](Importer& in) { in.Yield(in.Filled(DimsOf(in.Input(0)), in.OutputType(), 0)); }},
};

} // namespace

std::span<const Builtin> MovementBuiltins() { return kMovement; }

} // namespace tenon::tflite
