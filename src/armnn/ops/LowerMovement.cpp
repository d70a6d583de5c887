#include "ops/Arguments.hpp"
#include "ops/Lowerings.hpp"
#include "ops/ShapeArithmetic.hpp"

#include <algorithm>

namespace tenon {
namespace {

using namespace armnn;

/// Splits the dimensions as `parts`, reorders those, and joins them as `result`.
Operand Regroup(Builder& b, const Operand& x, const Sizes& parts, const Dims& order, const Sizes& result) {
    return b.Reshape(b.Transpose(b.Reshape(x, parts), order), result);
}

/// A layer's input as NHWC, and its blocks and margins, where one spatial dimension counts as two with a width of 1.
struct Blocked {
    Blocked(Builder& b, const Layer& layer, const std::vector<unsigned int>& blockShape, Margins itsMargins,
            DataLayout itsLayout)
        : x(b.ToChannelsLast(layer.inputs[0], itsLayout)),
          sizes(SizesOf(x)),
          block(blockShape.begin(), blockShape.end()),
          margins(std::move(itsMargins)),
          layout(itsLayout),
          isLine(sizes.size() == 3) {
        Require((isLine || sizes.size() == 4) && block.size() == sizes.size() - 2 && margins.size() == block.size() &&
                    CountOf(block) != 0,
                "the block {} doesn't suit the input {}, which must have one or two spatial dimensions", block,
                SizesOf(layer.inputs[0]));
        if (isLine) {
            sizes.insert(sizes.begin() + 2, 1);
            block.push_back(1);
            margins.emplace_back();
        }
    }

    Results Finish(Builder& b, const Operand& image) const {
        const Sizes result = SizesOf(image);
        return {b.ToLayout(isLine ? b.Reshape(image, {result[0], result[1], result[3]}) : image, layout)};
    }

    Operand x;
    Sizes sizes;
    Sizes block;
    Margins margins;
    DataLayout layout;
    bool isLine;
};

Sizes RequestedSizes(const Layer& layer) {
    if (!ElementsOf(layer.inputs[0]) && HasCompleteShape(layer.outputs[0])) {
        return SizesOf(layer.outputs[0]);
    }
    return SizesIn(layer.inputs[0], "shape");
}

} // namespace

Results LowerSlice(Builder& b, const Layer& layer) {
    const auto& slice = layer.Parameters<SliceDescriptor>();
    return {b.Slice(layer.inputs[0], FieldOf(slice, "Begin", slice.m_Begin), FieldOf(slice, "Size", slice.m_Size))};
}

Results LowerSplitter(Builder& b, const Layer& layer) {
    const auto& views = layer.Parameters<ViewsDescriptor>();
    const auto dimsAt = [&](const uint32_t* first) { return Dims(first, first + views.GetNumDimensions()); };
    Results parts;
    for (uint32_t view = 0; view < views.GetNumViews(); ++view) {
        parts.push_back(b.Slice(layer.inputs[0], dimsAt(views.GetViewOrigin(view)), dimsAt(views.GetViewSizes(view))));
    }
    return parts;
}

Results LowerStack(Builder& b, const Layer& layer) {
    const size_t axis = layer.Parameters<StackDescriptor>().m_Axis;
    Require(!layer.inputs.empty() && axis <= RankOf(layer.inputs[0]),
            "it needs an input, and an axis up to that input's rank");
    Sizes dims = SizesOf(layer.inputs[0]);
    dims.insert(dims.begin() + static_cast<ptrdiff_t>(axis), 1);
    Results parts;
    for (const Operand& input : layer.inputs) {
        Require(AreEqualButForOnes(SizesOf(input), SizesOf(layer.inputs[0])),
                "the inputs {} and {} must have one shape", layer.inputs[0], input);
        parts.push_back(b.As(b.Reshape(input, dims),
                             input.info.IsQuantized() && layer.Output().IsQuantized() ? layer.Output() : input.info));
    }
    return {b.Concat(parts, axis)};
}

Results LowerBroadcastTo(Builder& b, const Layer& layer) {
    const auto& descriptor = layer.Parameters<BroadcastToDescriptor>();
    return {b.BroadcastTo(layer.inputs[0], FieldOf(descriptor, "BroadcastToShape", descriptor.m_BroadcastToShape))};
}

Results LowerReverse(Builder& b, const Layer& layer) {
    const size_t rank = RankOf(layer.inputs[0]);
    StridedSliceDescriptor slice(std::vector(rank, 0), std::vector(rank, 0), std::vector(rank, 1));
    slice.m_BeginMask = slice.m_EndMask = -1;
    for (const int64_t axis : IntegersOf(layer.inputs[1], "axes")) {
        slice.m_Stride[AxisOf(axis, layer.inputs[0])] = -1;
    }
    return {b.Add(LayerType::StridedSlice, slice, {layer.inputs[0]})};
}

Results LowerChannelShuffle(Builder& b, const Layer& layer) {
    const auto& descriptor = layer.Parameters<ChannelShuffleDescriptor>();
    const Sizes dims = SizesOf(layer.inputs[0]);
    const auto [outer, channels, inner] = AroundAxis(dims, AxisOf(descriptor.m_Axis, layer.inputs[0]));
    const size_t groups = descriptor.m_NumGroups;
    Require((groups > 0) & IsEqual(channels % groups, 0), "{} channels don't divide into {} groups", channels, groups);
    return {Regroup(b, layer.inputs[0], {outer, groups, channels / groups, inner}, {0, 2, 1, 3}, dims)};
}

Results LowerDepthToSpace(Builder& b, const Layer& layer) {
    const auto& descriptor = layer.Parameters<DepthToSpaceDescriptor>();
    const Sizes in = ImageSizes(layer.inputs[0], descriptor.m_DataLayout, "input");
    const size_t block = descriptor.m_BlockSize;
    Require((block > 0) & IsEqual(in[3] % (block * block), 0), "{} channels don't divide into blocks of {} by {}",
            in[3], block, block);
    const Size channels = in[3] / (block * block);
    const Operand x = b.ToChannelsLast(layer.inputs[0], descriptor.m_DataLayout);
    return {b.ToLayout(Regroup(b, x, {in[0] * in[1], in[2], block, block * channels}, {0, 2, 1, 3},
                               {in[0], in[1] * block, in[2] * block, channels}),
                       descriptor.m_DataLayout)};
}

Results LowerSpaceToDepth(Builder& b, const Layer& layer) {
    const auto& descriptor = layer.Parameters<SpaceToDepthDescriptor>();
    const Sizes in = ImageSizes(layer.inputs[0], descriptor.m_DataLayout, "input");
    const size_t block = descriptor.m_BlockSize;
    Require((block > 0) & IsEqual(in[1] % block, 0) & IsEqual(in[2] % block, 0),
            "an image of {} by {} doesn't divide into blocks of {}", in[1], in[2], block);
    const Sizes out = {in[0], in[1] / block, in[2] / block, in[3] * block * block};
    const Operand x = b.ToChannelsLast(layer.inputs[0], descriptor.m_DataLayout);
    return {b.ToLayout(Regroup(b, x, {out[0] * out[1], block, out[2], block * in[3]}, {0, 2, 1, 3}, out),
                       descriptor.m_DataLayout)};
}

Results LowerSpaceToBatch(Builder& b, const Layer& layer) {
    const auto& descriptor = layer.Parameters<SpaceToBatchNdDescriptor>();
    const Blocked in(b, layer, descriptor.m_BlockShape, MarginsOf(descriptor, "PadList", descriptor.m_PadList),
                     descriptor.m_DataLayout);
    const Operand padded = b.Pad(b.Reshape(in.x, in.sizes), {{}, in.margins[0], in.margins[1], {}});
    const Sizes dims = SizesOf(padded);
    Require(IsEqual(dims[1] % in.block[0], 0) & IsEqual(dims[2] % in.block[1], 0),
            "the padded image {} doesn't divide into blocks of {}", dims, in.block);
    const Sizes out = {dims[0] * CountOf(in.block), dims[1] / in.block[0], dims[2] / in.block[1], dims[3]};
    return in.Finish(
        b, Regroup(b, padded, {dims[0], out[1], in.block[0], out[2], in.block[1], dims[3]}, {2, 4, 0, 1, 3, 5}, out));
}

Results LowerBatchToSpace(Builder& b, const Layer& layer) {
    const auto& descriptor = layer.Parameters<BatchToSpaceNdDescriptor>();
    const Blocked in(b, layer, descriptor.m_BlockShape, MarginsOf(descriptor, "Crops", descriptor.m_Crops),
                     descriptor.m_DataLayout);
    Require(IsEqual(in.sizes[0] % CountOf(in.block), 0), "a batch of {} doesn't divide into blocks of {}", in.sizes[0],
            in.block);
    Sizes out = {in.sizes[0] / CountOf(in.block), in.sizes[1] * in.block[0], in.sizes[2] * in.block[1], in.sizes[3]};
    const Operand whole =
        Regroup(b, in.x, {in.block[0], in.block[1], out[0], in.sizes[1], in.sizes[2], out[3]}, {2, 3, 0, 4, 1, 5}, out);
    for (size_t axis = 0; axis < 2; ++axis) {
        const Size cropped = in.margins[axis].before + in.margins[axis].after;
        Require(cropped <= out[axis + 1], "{} can't be cropped from a size of {}", cropped, out[axis + 1]);
        out[axis + 1] = out[axis + 1] - cropped;
    }
    return in.Finish(b, b.Slice(whole, {0, in.margins[0].before, in.margins[1].before, 0}, out));
}

Results LowerMirrorPad(Builder& b, const Layer& layer) {
    const auto& descriptor = layer.Parameters<PadDescriptor>();
    if (descriptor.m_PaddingMode == PaddingMode::Constant) {
        return {};
    }
    const int repeatsEdge = descriptor.m_PaddingMode == PaddingMode::Symmetric ? 1 : 0;
    const Margins margins = MarginsOf(descriptor, "PadList", descriptor.m_PadList);
    const auto number = [&](Size value) { return b.SizeTensor({}, {value}); };
    Operand x = layer.inputs[0];
    for (size_t axis = 0; axis < margins.size(); ++axis) {
        if (margins[axis] == Margin()) {
            continue;
        }
        const Size size = SizesOf(x)[axis];
        const Operand places = b.Minus(b.Counting(SizesOf(layer.outputs[0])[axis]), number(margins[axis].before));
        const Operand pastStart = b.Binary(BinaryOperation::Maximum, places, b.Minus(number(-repeatsEdge), places));
        const Operand beforeEnd = b.Minus(number(2 * size - 2 + repeatsEdge), places);
        x = b.Gather(x, axis, b.Binary(BinaryOperation::Minimum, pastStart, beforeEnd));
    }
    return {x};
}

Results LowerScatterIntoZeros(Builder& b, const Layer& layer) {
    ScatterNdDescriptor descriptor = layer.Parameters<ScatterNdDescriptor>();
    if (std::exchange(descriptor.m_InputEnabled, true)) {
        return {};
    }
    return {b.Add(LayerType::ScatterNd, descriptor,
                  {b.Filled(RequestedSizes(layer), layer.Input(2), 0), layer.inputs[1], layer.inputs[2]})};
}

Results LowerFill(Builder& b, const Layer& layer) {
    return {b.Filled(RequestedSizes(layer), IsSet(layer.Output()) ? layer.Output() : TensorInfo(),
                     layer.Parameters<FillDescriptor>().m_Value)};
}

Results LowerShape(Builder& b, const Layer& layer) {
    const Sizes dims = SizesOf(layer.inputs[0]);
    const DataType type = layer.Output().GetDataType() == DataType::Signed64 ? DataType::Signed64 : DataType::Signed32;
    return {layer.type == LayerType::Rank ? b.Integers({}, {std::ssize(dims)}, type)
                                          : b.SizeTensor({dims.size()}, dims, type)};
}

} // namespace tenon
