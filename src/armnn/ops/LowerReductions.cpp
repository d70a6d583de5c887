#include "ops/Inference.hpp"
#include "ops/Lowerings.hpp"

#include <tenon/backend/Pooling.hpp>

#include <algorithm>
#include <limits>
#include <numeric>

// Poolings, reductions and normalizations.
namespace tenon {
namespace {

using namespace armnn;

Operand FloatInput(Builder& b, const Layer& layer) {
    RequireFloatOrQuantized(layer.Input());
    return b.ToFloat(layer.inputs[0]);
}

/// The axes that stay, and then those that go.
Dims ReducedLast(const std::vector<bool>& isReduced) {
    Dims axes(isReduced.size());
    std::iota(axes.begin(), axes.end(), 0);
    std::ranges::sort(axes, {}, [&](size_t axis) { return std::pair(isReduced[axis], axis); });
    return axes;
}

/// What a reduction of nothing gives. That of a mean is ONNX Runtime's.
double ResultOfNothing(ReduceOperation operation) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    constexpr double kResults[] = {0, -kInfinity, 0, kInfinity, 1}; // in ReduceOperation's order
    return kResults[static_cast<size_t>(operation)];
}

/// Joins the rows of a matrix by halves, with an elementwise operator.
Operand FoldRows(Builder& b, Operand x, ReduceOperation operation) {
    constexpr BinaryOperation kJoins[] = {BinaryOperation::Add, BinaryOperation::Maximum, BinaryOperation::Add,
                                          BinaryOperation::Minimum, BinaryOperation::Mul}; // by ReduceOperation
    if (const Sizes sizes = SizesOf(x); sizes[0].IsFree()) {
        // So that one lowering serves all counts between two powers of two.
        size_t padded = 1;
        while ((padded < sizes[0]).Decide()) {
            padded *= 2;
        }
        const Operand filling = b.Filled({padded - sizes[0], sizes[1]}, x.info, ResultOfNothing(operation));
        x = b.Reshape(b.Concat({x, filling}, 0), {padded, sizes[1]});
    }
    for (int64_t rows = SizesOf(x)[0].Number(); rows > 1; rows = SizesOf(x)[0].Number()) {
        const Operand joined = b.Binary(kJoins[static_cast<size_t>(operation)], b.SliceAxis(x, 0, 0, rows / 2),
                                        b.SliceAxis(x, 0, rows / 2, rows / 2));
        x = rows % 2 == 0 ? joined : b.Concat({joined, b.SliceAxis(x, 0, rows - 1, 1)}, 0);
    }
    return x;
}

/// The average over a window of 2 * radius + 1 in each direction, with zeros outside.
Operand LocalAverage(Builder& b, const Operand& image, uint32_t radiusY, uint32_t radiusX) {
    Pooling2dDescriptor window;
    window.m_PoolType = PoolingAlgorithm::Average;
    window.m_PaddingMethod = PaddingMethod::IgnoreValue;
    window.m_DataLayout = DataLayout::NHWC;
    window.m_StrideX = window.m_StrideY = 1;
    window.m_PadTop = window.m_PadBottom = radiusY;
    window.m_PadLeft = window.m_PadRight = radiusX;
    window.m_PoolHeight = 2 * radiusY + 1;
    window.m_PoolWidth = 2 * radiusX + 1;
    return b.Add(LayerType::Pooling2d, window, {image});
}

} // namespace

/// L2 pooling, and Float16 for backends that lack it.
Results LowerPooling(Builder& b, const Layer& layer) {
    Pooling2dDescriptor descriptor = layer.Parameters<Pooling2dDescriptor>();
    if (descriptor.m_PoolType != PoolingAlgorithm::L2) {
        return layer.Input().GetDataType() == DataType::Float16
                   ? Results{b.Add(layer.type, descriptor, {FloatInput(b, layer)})}
                   : Results();
    }
    descriptor.m_PoolType = PoolingAlgorithm::Average;
    const Operand x = FloatInput(b, layer);
    return {b.Unary(UnaryOperation::Sqrt, b.Add(layer.type, descriptor, {b.Times(x, x)}))};
}

/// Over each frame, and then over the frames.
Results LowerPooling3d(Builder& b, const Layer& layer) {
    const auto& d = layer.Parameters<Pooling3dDescriptor>();
    Require(RankOf(layer.inputs[0]) == 5, "the input {} must have 5 dimensions", layer.inputs[0]);
    const bool isL2 = d.m_PoolType == PoolingAlgorithm::L2;
    Operand x = b.ToChannelsLast(d.m_PoolType == PoolingAlgorithm::Max ? layer.inputs[0] : FloatInput(b, layer),
                                 d.m_DataLayout);
    x = isL2 ? b.Times(x, x) : x;
    const Sizes in = SizesOf(x);

    Pooling2dDescriptor window;
    CopyFields(d, window);
    window.m_DataLayout = DataLayout::NHWC;
    window.m_PoolType = isL2 ? PoolingAlgorithm::Average : d.m_PoolType;
    x = b.Add(LayerType::Pooling2d, window, {b.Reshape(x, {in[0] * in[1], in[2], in[3], in[4]})});
    const Sizes frame = SizesOf(x);
    SetField(window, "PoolHeight", FieldOf(d, "PoolDepth", d.m_PoolDepth));
    SetField(window, "PoolWidth", 1);
    SetImageMargins(window, {FieldOf(d, "PadFront", d.m_PadFront), FieldOf(d, "PadBack", d.m_PadBack)}, {});
    window.m_StrideY = d.m_StrideZ;
    window.m_StrideX = d.m_StrideZ == 0 ? 0 : 1;
    x = b.Add(LayerType::Pooling2d, window, {b.Reshape(x, {in[0], in[1], 1, frame[1] * frame[2] * in[4]})});
    x = b.Reshape(x, {in[0], SizesOf(x)[1], frame[1], frame[2], in[4]});
    return {b.ToLayout(isL2 ? b.Unary(UnaryOperation::Sqrt, x) : x, d.m_DataLayout)};
}

Results LowerReduction(Builder& b, const Layer& layer) {
    const Reducing reduction(layer);
    const Size terms = reduction.terms;
    const Size results = CountOf(layer.outputs[0]);
    const DataType type = layer.Input().GetDataType();
    const Dims order = ReducedLast(reduction.isReduced);
    if (type == DataType::Float16) {
        return {b.AddShared(layer.type, layer.descriptor, {FloatInput(b, layer)})};
    }
    if (IsBasicReduction(layer)) {
        // For backends that take only few runs of axes.
        if (std::ranges::is_sorted(order)) {
            return {};
        }
        ReduceDescriptor rows;
        rows.m_ReduceOperation = reduction.operation;
        rows.m_vAxis = {1};
        return {b.Add(LayerType::Reduce, rows, {b.Reshape(b.Transpose(layer.inputs[0], order), {results, terms})},
                      layer.Output())};
    }

    if (IsZeroNow(terms)) {
        return {b.Filled({results}, layer.Output(), ResultOfNothing(reduction.operation))};
    }
    if (reduction.operation == ReduceOperation::Min && type == DataType::Float32) {
        // Unlike folding by halves, this takes the same layers for any count of terms.
        ReduceDescriptor largest = layer.Parameters<ReduceDescriptor>();
        largest.m_ReduceOperation = ReduceOperation::Max;
        const Operand negated = b.Unary(UnaryOperation::Neg, layer.inputs[0]);
        return {b.Unary(UnaryOperation::Neg, b.Add(LayerType::Reduce, largest, {negated}))};
    }
    const bool isProduct = reduction.operation == ReduceOperation::Prod;
    const bool isMean = reduction.operation == ReduceOperation::Mean;
    Operand x = isProduct && layer.Input().IsQuantized() ? FloatInput(b, layer) : layer.inputs[0];
    const DataType widest = type == DataType::UInt64 ? type : DataType::Signed64;
    x = isMean ? b.Cast(x, {{1}, widest}) : x;
    x = FoldRows(b, b.Transpose(b.Reshape(b.Transpose(x, order), {results, terms}), {1, 0}), reduction.operation);
    return {isMean ? b.Binary(BinaryOperation::Div, x, b.SizeTensor({}, {terms}, widest)) : x};
}

/// Softmax and ArgMinMax, for backends that take the last axis only.
Results LowerAlongLastAxis(Builder& b, const Layer& layer) {
    const auto [outer, length, inner] = AroundAxis(SizesOf(layer.inputs[0]), AxisOf(layer));
    const DataType type = layer.Input().GetDataType();
    if (layer.type == LayerType::ArgMinMax && (type == DataType::Float16 || type == DataType::Boolean)) {
        return {b.AddShared(layer.type, layer.descriptor, {b.ToFloat(layer.inputs[0])}, layer.Output())};
    }
    if (IsOneNow(inner)) {
        return {};
    }
    const Operand lines = b.Transpose(b.Reshape(layer.inputs[0], {outer, length, inner}), {0, 2, 1});
    const auto alongLast = [&](auto descriptor) {
        descriptor.m_Axis = -1;
        return b.Add(layer.type, descriptor, {lines}, layer.Output());
    };
    return {layer.type == LayerType::Softmax ? b.Transpose(alongLast(layer.Parameters<SoftmaxDescriptor>()), {0, 2, 1})
                                             : alongLast(layer.Parameters<ArgMinMaxDescriptor>())};
}

Results LowerLogSoftmax(Builder& b, const Layer& layer) {
    const Dims axis = {AxisOf(layer)};
    const Operand logits = b.Times(FloatInput(b, layer), b.Scalar(layer.Parameters<LogSoftmaxDescriptor>().m_Beta));
    const Operand lowered = b.Minus(logits, b.Reduce(ReduceOperation::Max, logits, axis));
    return {b.Minus(lowered, b.Unary(UnaryOperation::Log,
                                     b.Reduce(ReduceOperation::Sum, b.Unary(UnaryOperation::Exp, lowered), axis)))};
}

Results LowerBatchNormalization(Builder& b, const Layer& layer) {
    const auto& d = layer.Parameters<BatchNormalizationDescriptor>();
    const Sizes dims = SizesOf(layer.inputs[0]);
    Require(dims.size() >= 2, "the input {} has no channels", dims);
    Sizes along(d.m_DataLayout == DataLayout::NCHW || d.m_DataLayout == DataLayout::NCDHW ? dims.size() - 1 : 1, 1);
    along[0] = dims[dims.size() - along.size()];
    const auto perChannel = [&](size_t slot) { return b.Reshape(b.ToFloat(layer.inputs[slot]), along); };
    const Operand factor =
        b.Times(perChannel(4), b.Unary(UnaryOperation::Rsqrt, b.Plus(perChannel(2), b.Scalar(d.m_Eps))));
    const Operand shift = b.Minus(perChannel(3), b.Times(perChannel(1), factor));
    return {b.Plus(b.Times(FloatInput(b, layer), factor), shift)};
}

Results LowerInstanceNormalization(Builder& b, const Layer& layer) {
    const auto& d = layer.Parameters<InstanceNormalizationDescriptor>();
    ImageSizes(layer.inputs[0], d.m_DataLayout, "input");
    const Dims axes = d.m_DataLayout == DataLayout::NHWC ? Dims{1, 2} : Dims{2, 3};
    const Operand x = FloatInput(b, layer);
    const Operand centred = b.Minus(x, b.Reduce(ReduceOperation::Mean, x, axes));
    const Operand variance = b.Reduce(ReduceOperation::Mean, b.Times(centred, centred), axes);
    const Operand unit = b.Times(centred, b.Unary(UnaryOperation::Rsqrt, b.Plus(variance, b.Scalar(d.m_Eps))));
    return {b.Activate({ActivationFunction::Linear, d.m_Gamma, d.m_Beta}, unit)};
}

Results LowerL2Normalization(Builder& b, const Layer& layer) {
    const auto& d = layer.Parameters<L2NormalizationDescriptor>();
    Sizes dims = SizesOf(layer.inputs[0]);
    dims.insert(dims.begin(), 4 - std::min<size_t>(dims.size(), 4), 1);
    const Operand x = b.Reshape(FloatInput(b, layer), dims);
    const Operand squares =
        b.Reduce(ReduceOperation::Sum, b.Times(x, x), {d.m_DataLayout == DataLayout::NCHW ? 1 : dims.size() - 1});
    return {b.Reshape(
        b.Times(x, b.Unary(UnaryOperation::Rsqrt, b.Binary(BinaryOperation::Maximum, squares, b.Scalar(d.m_Eps)))),
        SizesOf(layer.inputs[0]))};
}

Results LowerLocalNormalization(Builder& b, const Layer& layer) {
    const auto& d = layer.Parameters<NormalizationDescriptor>();
    Require(d.m_NormMethodType == NormalizationAlgorithmMethod::LocalBrightness,
            "the method is {}, but only LocalBrightness is implemented", NameOf(d.m_NormMethodType));
    const Sizes image = ImageSizes(layer.inputs[0], d.m_DataLayout, "input");
    const bool isAcross = d.m_NormChannelType == NormalizationAlgorithmChannel::Across;
    const uint32_t radius = d.m_NormSize / 2;
    const auto side = static_cast<float>(2 * radius + 1);

    // Across channels, those become the height of an image, with a pixel's values in each of its channels.
    const Operand x = FloatInput(b, layer);
    const DataLayout other = d.m_DataLayout == DataLayout::NHWC ? DataLayout::NCHW : DataLayout::NHWC;
    Operand average = b.Times(x, x);
    if (isAcross) {
        const Operand planes = b.ToLayout(average, other);
        average = b.ToChannelsLast(
            b.Reshape(LocalAverage(b, b.Reshape(planes, {image[0], image[3], 1, image[1] * image[2]}), radius, 0),
                      SizesOf(planes)),
            other);
    } else {
        average =
            b.ToLayout(LocalAverage(b, b.ToChannelsLast(average, d.m_DataLayout), radius, radius), d.m_DataLayout);
    }
    const Operand base =
        b.Activate({ActivationFunction::Linear, d.m_Alpha * side * (isAcross ? 1 : side), d.m_K}, average);
    return {b.Times(x, b.Binary(BinaryOperation::Power, base, b.Scalar(-d.m_Beta)))};
}

} // namespace tenon
