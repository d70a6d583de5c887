#include "ops/Inference.hpp"
#include "ops/Lowerings.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tenon {
namespace {

using namespace armnn;

/// Splits the dimensions as `parts`, reorders those, and joins them as `result`.
Operand Regroup(Builder& b, const Operand& x, const Dims& parts, const Dims& order, const Dims& result) {
    return b.Reshape(b.Transpose(b.Reshape(x, parts), order), result);
}

/// A layer's input as NHWC, and its blocks and margins, where one spatial dimension counts as two with a width of 1.
struct Blocked {
    Blocked(Builder& b, const Layer& layer, const std::vector<unsigned int>& blockShape, fields::Pairs amounts,
            DataLayout itsLayout)
        : x(b.ToChannelsLast(layer.inputs[0], itsLayout)),
          dims(DimsOf(x)),
          block(blockShape.begin(), blockShape.end()),
          margins(std::move(amounts)),
          layout(itsLayout),
          isLine(dims.size() == 3) {
        Require((isLine || dims.size() == 4) && block.size() == dims.size() - 2 && margins.size() == block.size() &&
                    ElementCount(block) > 0,
                "the block {} doesn't suit the input {}, which must have one or two spatial dimensions",
                ToString(block), ToString(DimsOf(layer.Input())));
        if (isLine) {
            dims.insert(dims.begin() + 2, 1);
            block.push_back(1);
            margins.emplace_back();
        }
    }

    Results Finish(Builder& b, const Operand& image) const {
        const Dims result = DimsOf(image);
        return {b.ToLayout(isLine ? b.Reshape(image, {result[0], result[1], result[3]}) : image, layout)};
    }

    Operand x;
    Dims dims;
    Dims block;
    fields::Pairs margins;
    DataLayout layout;
    bool isLine;
};

/// Where each output along an axis of a Resize lies in the input, computed in fp32 as TFLite and Arm NN do.
std::vector<float> SamplePoints(const ResizeDescriptor& descriptor, size_t input, size_t output) {
    const size_t corner = descriptor.m_AlignCorners && output > 1 ? 1 : 0;
    const float scale = static_cast<float>(input - corner) / static_cast<float>(output - corner);
    const float centre = descriptor.m_HalfPixelCenters ? 0.5F : 0;
    std::vector<float> points(output);
    for (size_t index = 0; index < output; ++index) {
        points[index] =
            (static_cast<float>(index) + centre) * scale - (descriptor.m_Method == ResizeMethod::Bilinear ? centre : 0);
    }
    return points;
}

Operand ResizeAxis(Builder& b, const Operand& x, size_t axis, size_t output, const ResizeDescriptor& descriptor) {
    const size_t input = DimsOf(x)[axis];
    CheckIndexCount(output);
    std::vector<float> points = SamplePoints(descriptor, input, output);
    const auto pick = [&](float (*round)(float)) {
        std::vector<int64_t> indices(output);
        std::ranges::transform(points, indices.begin(), [&](float point) {
            return std::clamp<int64_t>(static_cast<int64_t>(round(point)), 0, static_cast<int64_t>(input) - 1);
        });
        return b.Gather(x, axis, indices);
    };
    if (descriptor.m_Method == ResizeMethod::NearestNeighbor) {
        return pick(descriptor.m_AlignCorners ? roundf : floorf);
    }
    if (input == 1 || input == output) {
        return pick(floorf);
    }

    const Operand before = pick(floorf);
    const Operand after = pick(ceilf);
    std::ranges::transform(points, points.begin(), [](float point) { return point - std::floor(point); });
    Dims along(4 - axis, 1);
    along[0] = output;

    // Not by the difference of the two, which overflows, and makes NaN of an infinity.
    const Operand share = b.Widened(b.Floats(along, points), x);
    const Operand first = b.Times(before, b.Minus(b.Scalar(1), share));
    return b.Plus(first, b.Times(after, share));
}

Dims RequestedDims(const Layer& layer) {
    if (!layer.inputs[0].constant && layer.Output().GetShape().AreAllDimensionsSpecified()) {
        return DimsOf(layer.Output());
    }
    const std::vector<int64_t> sizes = IntegersOf(layer.inputs[0], "shape");
    return {sizes.begin(), sizes.end()};
}

} // namespace

Results LowerSlice(Builder& b, const Layer& layer) {
    const auto& slice = layer.Parameters<SliceDescriptor>();
    return {b.Slice(layer.inputs[0], {slice.m_Begin.begin(), slice.m_Begin.end()},
                    {slice.m_Size.begin(), slice.m_Size.end()})};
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
    Require(!layer.inputs.empty() && axis <= DimsOf(layer.Input()).size(),
            "it needs an input, and an axis up to that input's rank");
    Dims dims = DimsOf(layer.Input());
    dims.insert(dims.begin() + static_cast<ptrdiff_t>(axis), 1);
    Results parts;
    for (const Operand& input : layer.inputs) {
        Require(SameButForOnes(input.info.GetShape(), layer.Input().GetShape()),
                "the inputs {} and {} must have one shape", ToString(layer.Input()), ToString(input.info));
        parts.push_back(b.As(b.Reshape(input, dims),
                             input.info.IsQuantized() && layer.Output().IsQuantized() ? layer.Output() : input.info));
    }
    return {b.Concat(parts, axis)};
}

Results LowerBroadcastTo(Builder& b, const Layer& layer) {
    return {b.BroadcastTo(layer.inputs[0], DimsOf(layer.Parameters<BroadcastToDescriptor>().m_BroadcastToShape))};
}

Results LowerReverse(Builder& b, const Layer& layer) {
    const size_t rank = DimsOf(layer.Input()).size();
    StridedSliceDescriptor slice(std::vector(rank, 0), std::vector(rank, 0), std::vector(rank, 1));
    slice.m_BeginMask = slice.m_EndMask = -1;
    for (const int64_t axis : IntegersOf(layer.inputs[1], "axes")) {
        slice.m_Stride[AxisOf(axis, layer.Input())] = -1;
    }
    return {b.Add(LayerType::StridedSlice, slice, {layer.inputs[0]})};
}

Results LowerChannelShuffle(Builder& b, const Layer& layer) {
    const auto& descriptor = layer.Parameters<ChannelShuffleDescriptor>();
    const Dims dims = DimsOf(layer.Input());
    const auto [outer, channels, inner] = AroundAxis(dims, AxisOf(descriptor.m_Axis, layer.Input()));
    const size_t groups = descriptor.m_NumGroups;
    Require(groups > 0 && channels % groups == 0, "{} channels don't divide into {} groups", channels, groups);
    return {Regroup(b, layer.inputs[0], {outer, groups, channels / groups, inner}, {0, 2, 1, 3}, dims)};
}

Results LowerDepthToSpace(Builder& b, const Layer& layer) {
    const auto& descriptor = layer.Parameters<DepthToSpaceDescriptor>();
    const Dims in = ImageDims(layer.Input(), descriptor.m_DataLayout, "input");
    const size_t block = descriptor.m_BlockSize;
    Require(block > 0 && in[3] % (block * block) == 0, "{} channels don't divide into blocks of {} by {}", in[3], block,
            block);
    const size_t channels = in[3] / (block * block);
    const Operand x = b.ToChannelsLast(layer.inputs[0], descriptor.m_DataLayout);
    return {b.ToLayout(Regroup(b, x, {in[0] * in[1], in[2], block, block * channels}, {0, 2, 1, 3},
                               {in[0], in[1] * block, in[2] * block, channels}),
                       descriptor.m_DataLayout)};
}

Results LowerSpaceToDepth(Builder& b, const Layer& layer) {
    const auto& descriptor = layer.Parameters<SpaceToDepthDescriptor>();
    const Dims in = ImageDims(layer.Input(), descriptor.m_DataLayout, "input");
    const size_t block = descriptor.m_BlockSize;
    Require(block > 0 && in[1] % block == 0 && in[2] % block == 0,
            "an image of {} by {} doesn't divide into blocks of {}", in[1], in[2], block);
    const Dims out = {in[0], in[1] / block, in[2] / block, in[3] * block * block};
    const Operand x = b.ToChannelsLast(layer.inputs[0], descriptor.m_DataLayout);
    return {b.ToLayout(Regroup(b, x, {out[0] * out[1], block, out[2], block * in[3]}, {0, 2, 1, 3}, out),
                       descriptor.m_DataLayout)};
}

Results LowerSpaceToBatch(Builder& b, const Layer& layer) {
    const auto& descriptor = layer.Parameters<SpaceToBatchNdDescriptor>();
    const Blocked in(b, layer, descriptor.m_BlockShape, descriptor.m_PadList, descriptor.m_DataLayout);
    const Operand padded = b.Pad(b.Reshape(in.x, in.dims), {{}, in.margins[0], in.margins[1], {}});
    const Dims dims = DimsOf(padded);
    Require(dims[1] % in.block[0] == 0 && dims[2] % in.block[1] == 0,
            "the padded image {} doesn't divide into blocks of {}", ToString(dims), ToString(in.block));
    const Dims out = {dims[0] * ElementCount(in.block), dims[1] / in.block[0], dims[2] / in.block[1], dims[3]};
    return in.Finish(
        b, Regroup(b, padded, {dims[0], out[1], in.block[0], out[2], in.block[1], dims[3]}, {2, 4, 0, 1, 3, 5}, out));
}

Results LowerBatchToSpace(Builder& b, const Layer& layer) {
    const auto& descriptor = layer.Parameters<BatchToSpaceNdDescriptor>();
    const Blocked in(b, layer, descriptor.m_BlockShape, descriptor.m_Crops, descriptor.m_DataLayout);
    Require(in.dims[0] % ElementCount(in.block) == 0, "a batch of {} doesn't divide into blocks of {}", in.dims[0],
            ToString(in.block));
    Dims out = {in.dims[0] / ElementCount(in.block), in.dims[1] * in.block[0], in.dims[2] * in.block[1], in.dims[3]};
    const Operand whole =
        Regroup(b, in.x, {in.block[0], in.block[1], out[0], in.dims[1], in.dims[2], out[3]}, {2, 3, 0, 4, 1, 5}, out);
    for (size_t axis = 0; axis < 2; ++axis) {
        const size_t cropped = size_t{in.margins[axis].first} + in.margins[axis].second;
        Require(cropped <= out[axis + 1], "{} can't be cropped from a size of {}", cropped, out[axis + 1]);
        out[axis + 1] -= cropped;
    }
    return in.Finish(b, b.Slice(whole, {0, in.margins[0].first, in.margins[1].first, 0}, out));
}

Results LowerMirrorPad(Builder& b, const Layer& layer) {
    const auto& descriptor = layer.Parameters<PadDescriptor>();
    if (descriptor.m_PaddingMode == PaddingMode::Constant) {
        return {};
    }
    const int64_t repeatsEdge = descriptor.m_PaddingMode == PaddingMode::Symmetric ? 1 : 0;
    Operand x = layer.inputs[0];
    for (size_t axis = 0; axis < descriptor.m_PadList.size(); ++axis) {
        if (descriptor.m_PadList[axis] == std::pair(0U, 0U)) {
            continue;
        }
        CheckIndexCount(DimsOf(layer.Output())[axis]);
        const auto size = static_cast<int64_t>(DimsOf(x)[axis]);
        std::vector<int64_t> indices;
        for (int64_t place = -int64_t{descriptor.m_PadList[axis].first};
             place < size + descriptor.m_PadList[axis].second; ++place) {
            indices.push_back(place < 0 ? -place - repeatsEdge : std::min(place, 2 * size - 2 + repeatsEdge - place));
        }
        x = b.Gather(x, axis, indices);
    }
    return {x};
}

Results LowerResize(Builder& b, const Layer& layer) {
    const auto& descriptor = layer.Parameters<ResizeDescriptor>();
    RequireKnown(descriptor.m_Method, "the method");
    const Dims in = ImageDims(layer.Input(), descriptor.m_DataLayout, "input");
    const Dims out = {in[0], descriptor.m_TargetHeight, descriptor.m_TargetWidth, in[3]};
    Require(ElementCount({in[1], in[2], out[1], out[2]}) > 0 && std::max(out[1], out[2]) < (1 << 24),
            "an image of {} by {} can't be resized to {} by {}", in[1], in[2], out[1], out[2]);
    if (descriptor.m_Method == ResizeMethod::Bilinear) {
        RequireFloatOrQuantized(layer.Input());
    }
    Operand x = b.ToChannelsLast(layer.inputs[0], descriptor.m_DataLayout);
    if (descriptor.m_Method == ResizeMethod::Bilinear && in[1] * in[2] > 1) {
        x = b.ToFloat(x);
    }

    // Along the rows first, so that the larger pass moves whole rows.
    return {b.ToLayout(ResizeAxis(b, ResizeAxis(b, x, 2, out[2], descriptor), 1, out[1], descriptor),
                       descriptor.m_DataLayout)};
}

Results LowerScatterIntoZeros(Builder& b, const Layer& layer) {
    ScatterNdDescriptor descriptor = layer.Parameters<ScatterNdDescriptor>();
    if (std::exchange(descriptor.m_InputEnabled, true)) {
        return {};
    }
    return {b.Add(LayerType::ScatterNd, descriptor,
                  {b.Filled(RequestedDims(layer), layer.Input(2), 0), layer.inputs[1], layer.inputs[2]})};
}

Results LowerFill(Builder& b, const Layer& layer) {
    return {b.Filled(RequestedDims(layer), IsSet(layer.Output()) ? layer.Output() : TensorInfo(),
                     layer.Parameters<FillDescriptor>().m_Value)};
}

Results LowerShape(Builder& b, const Layer& layer) {
    const Dims dims = DimsOf(layer.Input());
    const DataType type = layer.Output().GetDataType() == DataType::Signed64 ? DataType::Signed64 : DataType::Signed32;
    return {layer.type == LayerType::Rank ? b.Integers({}, {std::ssize(dims)}, type)
                                          : b.Integers({dims.size()}, {dims.begin(), dims.end()}, type)};
}

} // namespace tenon
