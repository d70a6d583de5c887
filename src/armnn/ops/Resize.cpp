#include "ops/Inference.hpp"
#include "ops/Lowerings.hpp"
#include "ops/Tables.hpp"

#include <tenon/Elements.hpp>

#include <cmath>

// The Resize layer, and its tables.
namespace tenon {
namespace {

constexpr int64_t kLongestAxis = (1 << 24) - 1; // which fp32 can count

/// Where an output lies in the input, computed in fp32 as TFLite and Arm NN do.
float SamplePoint(const ResizeTableDescriptor& table, size_t index) {
    const size_t corner = table.alignsCorners && table.to > 1 ? 1 : 0;
    const float scale = static_cast<float>(table.from - corner) / static_cast<float>(table.to - corner);
    const float centre = table.hasHalfPixelCentres ? 0.5F : 0;
    return (static_cast<float>(index) + centre) * scale - (table.method == armnn::ResizeMethod::Bilinear ? centre : 0);
}

/// `x` is the layer's input with its channels last, perhaps resized along another axis.
Operand ResizeAxis(Builder& b, const Layer& layer, const Operand& x, size_t axis, Size output) {
    const auto& descriptor = layer.Parameters<armnn::ResizeDescriptor>();
    const Size input = SizesOf(x)[axis];
    if (IsEqual(input, output).Decide() && !(descriptor.m_AlignCorners && descriptor.m_HalfPixelCenters)) {
        return x;
    }
    const auto table = [&](bool isAfter, bool givesWeights) {
        ResizeTableDescriptor fields;
        SetField(fields, "From", input);
        SetField(fields, "To", output);
        fields.method = descriptor.m_Method;
        fields.alignsCorners = descriptor.m_AlignCorners;
        fields.hasHalfPixelCentres = descriptor.m_HalfPixelCenters;
        fields.isAfter = isAfter;
        fields.givesWeights = givesWeights;
        return b.Add(LayerType::ResizeTable, fields, {});
    };
    Operand before = b.Gather(x, axis, table(false, false));
    if (descriptor.m_Method == armnn::ResizeMethod::NearestNeighbor || IsOneNow(input) ||
        IsEqual(input, output).Decide()) {
        return before;
    }

    Sizes along(RankOf(x) - axis, 1);
    along[0] = output;
    const Operand after = b.Gather(x, axis, table(true, false));
    const Operand share = b.Widened(b.Reshape(table(true, true), along), x);
    if (layer.Input().IsQuantized()) {
        return b.Plus(before, b.Times(b.Minus(after, before), share));
    }

    // That is quicker, but the difference of two floats can overflow, and it makes NaN of an infinity.
    const Operand first = b.Times(before, b.Minus(b.Scalar(1), share));
    return b.Plus(first, b.Times(after, share));
}

} // namespace

std::vector<Operand> InferResizeTable(const Layer& layer) {
    const auto& table = layer.Parameters<ResizeTableDescriptor>();
    const Size from = FieldOf(table, "From", table.from);
    const Size to = FieldOf(table, "To", table.to);
    Require((from > 0) & (to <= kLongestAxis), "a size of {} can't be resized to {}", from, to);
    Operand output{0, {{1}, table.givesWeights ? DataType::Float32 : DataType::Signed32}};
    SetSizes(output, {to});
    return {output};
}

Array GenerateResizeTable(const Layer& layer) {
    const auto& table = layer.Parameters<ResizeTableDescriptor>();
    const bool rounds = table.method == armnn::ResizeMethod::NearestNeighbor && table.alignsCorners;
    Array values(layer.Output());
    for (size_t index = 0; index < table.to; ++index) {
        const float point = SamplePoint(table, index);
        if (table.givesWeights) {
            static_cast<float*>(values.Data())[index] = point - std::floor(point);
            continue;
        }
        const float place = table.isAfter ? std::ceil(point) : std::floor(point);
        static_cast<int32_t*>(values.Data())[index] =
            static_cast<int32_t>(Truncate(rounds ? std::round(point) : place, {0, int64_t{table.from} - 1}));
    }
    return values;
}

std::vector<Operand> InferResize(const Layer& layer) {
    const auto& descriptor = layer.Parameters<armnn::ResizeDescriptor>();
    RequireKnown(descriptor.m_Method, "the method");
    const Sizes in = ImageSizes(layer.inputs[0], descriptor.m_DataLayout, "input");
    const Size height = FieldOf(descriptor, "TargetHeight", descriptor.m_TargetHeight);
    const Size width = FieldOf(descriptor, "TargetWidth", descriptor.m_TargetWidth);
    Require((Min(Min(in[1], in[2]), Min(height, width)) > 0) & (Max(height, width) <= kLongestAxis),
            "an image of {} by {} can't be resized to {} by {}", in[1], in[2], height, width);
    if (descriptor.m_Method == armnn::ResizeMethod::Bilinear) {
        RequireFloatOrQuantized(layer.Input());
    }
    return {OutputOfSameNumbers(layer, InLayout({in[0], height, width, in[3]}, descriptor.m_DataLayout))};
}

Results LowerResize(Builder& b, const Layer& layer) {
    const auto& descriptor = layer.Parameters<armnn::ResizeDescriptor>();
    const Sizes in = ImageSizes(layer.inputs[0], descriptor.m_DataLayout, "input");
    const Sizes out = ImageSizes(layer.outputs[0], descriptor.m_DataLayout, "output");
    Operand x = b.ToChannelsLast(layer.inputs[0], descriptor.m_DataLayout);
    if (descriptor.m_Method == armnn::ResizeMethod::Bilinear && !(IsOneNow(in[1]) && IsOneNow(in[2]))) {
        x = b.ToFloat(x);
    }

    // Along the rows first, so that the larger pass moves whole rows.
    const Operand widened = ResizeAxis(b, layer, x, 2, out[2]);
    return {b.ToLayout(ResizeAxis(b, layer, widened, 1, out[1]), descriptor.m_DataLayout)};
}

} // namespace tenon
