#include "rewrite/Passes.hpp"
#include "rewrite/Rewriter.hpp"

#include <tenon/backend/Elementwise.hpp>

#include <algorithm>

namespace tenon {
namespace {

/// The bytes that a float tensor was dequantized from, or null.
const Operand* BytesOf(const Rewriter& r, const Operand& x) {
    const Layer* dequantize = r.Producer(x, LayerType::Dequantize);
    const bool isOfBytes = dequantize != nullptr && IsQuantized8BitType(dequantize->Input().GetDataType()) &&
                           x.info.GetDataType() == DataType::Float32 && !NeedsFloats(*dequantize);
    return isOfBytes ? dequantize->inputs.data() : nullptr;
}

bool OnlyPicks(const Layer& layer) {
    constexpr LayerType kPickers[] = {LayerType::Transpose, LayerType::Reshape, LayerType::StridedSlice,
                                      LayerType::Gather, LayerType::Tile};
    return std::ranges::count(kPickers, layer.type) > 0 ||
           (layer.type == LayerType::Pooling2d &&
            layer.Parameters<armnn::Pooling2dDescriptor>().m_PoolType == armnn::PoolingAlgorithm::Max);
}

/// The axis of a transpose's or a reshape's output that is this one of its input.
std::optional<unsigned int> AxisAfter(const Layer& layer, unsigned int axis) {
    const Sizes out = SizesOf(layer.outputs[0]);
    for (unsigned int candidate = 0; candidate < out.size(); ++candidate) {
        if (layer.type == LayerType::Transpose
                ? layer.Parameters<armnn::TransposeDescriptor>().m_DimMappings[candidate] == axis
                : layer.type == LayerType::Reshape &&
                      AroundAxis(out, candidate) == AroundAxis(SizesOf(layer.inputs[0]), axis)) {
            return candidate;
        }
    }
    return std::nullopt;
}

/// A layer that only picks elements can pick bytes instead, and leave the Dequantize to whatever follows.
std::optional<Operand> PickBytes(Rewriter& r, const Layer& layer, const Operand& bytes) {
    std::vector<Operand> inputs = layer.inputs;
    if (!bytes.info.HasMultipleQuantizationScales()) {
        inputs[0] = bytes;
        return r.ToFloat(r.AddShared(layer.type, layer.descriptor, inputs));
    }
    const std::optional<unsigned int> axis = AxisAfter(layer, bytes.info.GetQuantizationDim().value());
    if (!axis || !bytes.constant || HasFreeSizes(layer)) {
        return std::nullopt;
    }
    inputs[0] = r.Constant({bytes.info.GetShape(), PlainType(bytes.info.GetDataType())}, bytes.constant);
    TensorInfo info = bytes.info;
    info.SetShape(layer.Output().GetShape());
    info.SetQuantizationDim(*axis);
    return r.ToFloat(r.Constant(info, r.AddShared(layer.type, layer.descriptor, inputs).constant));
}

std::optional<Operand> QuantizedProductOf(Rewriter& r, const Layer& product, const TensorInfo& type) {
    const Operand* x = BytesOf(r, product.inputs[0]);
    const Operand* weights = BytesOf(r, product.inputs[1]);
    if (x == nullptr || weights == nullptr || !weights->constant || x->info.HasMultipleQuantizationScales() ||
        !IsSameKind(x->info.GetDataType(), type.GetDataType()) ||
        (product.inputs.size() > 2 && !product.inputs[2].constant) ||
        (weights->info.HasMultipleQuantizationScales() &&
         weights->info.GetQuantizationDim().value() != OutputAxisOfWeights(product))) {
        return std::nullopt;
    }
    std::vector<Operand> inputs = {*x, *weights};
    if (product.inputs.size() > 2) {
        const std::vector<float> scales = weights->info.GetQuantizationScales();
        std::vector<int64_t> steps(product.Input(2).GetNumElements());
        for (size_t channel = 0; channel < steps.size(); ++channel) {
            const double unit = double{x->info.GetQuantizationScale()} * scales[channel % scales.size()];
            const double bias =
                ElementType(product.Input(2)).LoadReal<double>(product.inputs[2].constant.get(), channel) / unit;

            // The bias becomes whole units of the sum. Those can be coarse, as for a channel whose weights are all 0.
            constexpr double kMostStepsLost = 1.0 / 16;
            const double stepsLost = std::abs(bias - std::round(bias)) * unit / type.GetQuantizationScale();
            if (!(std::abs(bias) < INT32_MAX) || stepsLost > kMostStepsLost) {
                return std::nullopt;
            }
            steps[channel] = std::llround(bias);
        }
        inputs.push_back(r.Integers({steps.size()}, steps));
    }
    return ProductOf(r, product, inputs, type);
}

/// A float tensor in a quantized type, computed from bytes. It looks back past a few layers that commute with rounding.
std::optional<Operand> ComputedAs(Rewriter& r, const Operand& y, const TensorInfo& type, size_t reach) {
    const Layer& layer = r.Producer(y);
    if (const Operand* bytes = BytesOf(r, y)) {
        return bytes->info.HasMultipleQuantizationScales() ? std::nullopt : std::optional(r.As(*bytes, type));
    }
    if (!r.IsReadOnce(y) || layer.inputs.empty()) {
        return std::nullopt;
    }
    if (IsProduct(layer)) {
        return QuantizedProductOf(r, layer, type);
    }

    const std::optional<Elementwise> operation = AsElementwise(layer);
    const bool clamps =
        operation && (operation->op == ElementwiseOp::ReLu || operation->op == ElementwiseOp::BoundedReLu);
    if (clamps || OnlyPicks(layer)) {
        std::vector<Operand> inputs = layer.inputs;
        const std::optional<Operand> source = reach > 0 ? ComputedAs(r, inputs[0], type, reach - 1) : std::nullopt;
        inputs[0] = source.value_or(Operand());
        return source ? std::optional(r.AddShared(layer.type, layer.descriptor, inputs)) : std::nullopt;
    }

    constexpr LayerType kOthers[] = {LayerType::Concat, LayerType::Pooling2d, LayerType::Reduce, LayerType::Softmax};
    std::vector<Operand> inputs;
    for (const Operand& input : layer.inputs) {
        const Operand* bytes = BytesOf(r, input);
        if (bytes == nullptr || bytes->info.HasMultipleQuantizationScales() ||
            !IsSameKind(bytes->info.GetDataType(), type.GetDataType())) {
            return std::nullopt;
        }
        inputs.push_back(*bytes);
    }
    const bool takesBytes =
        operation ? operation->op != ElementwiseOp::Convert : std::ranges::count(kOthers, layer.type) > 0;
    return takesBytes ? std::optional(r.AddShared(layer.type, layer.descriptor, inputs, type)) : std::nullopt;
}

std::optional<Operand> FoldOnePair(Rewriter& r, const Layer& layer) {
    const Operand& x = layer.inputs[0];
    if (layer.type == LayerType::Quantize) {
        constexpr size_t kReach = 4;
        return ComputedAs(r, x, layer.Output(), kReach);
    }
    if (layer.type == LayerType::Cast) {
        // To plain bytes and back.
        const Layer* before = r.Producer(x, LayerType::Cast);
        const bool undoes = before != nullptr && before->Input().IsTypeSpaceMatch(layer.Output()) &&
                            PlainType(layer.Output().GetDataType()) == x.info.GetDataType();
        return undoes ? std::optional(before->inputs[0]) : std::nullopt;
    }
    const Operand* bytes = BytesOf(r, x);
    if (bytes != nullptr && layer.type == LayerType::Pad && !bytes->info.HasMultipleQuantizationScales()) {
        const auto& pad = layer.Parameters<armnn::PadDescriptor>();
        if (pad != armnn::PadDescriptor(pad.m_PadList)) {
            return std::nullopt;
        }
        return r.ToFloat(r.Pad(*bytes, MarginsOf(pad, "PadList", pad.m_PadList)));
    }
    return bytes != nullptr && OnlyPicks(layer) ? PickBytes(r, layer, *bytes) : std::nullopt;
}

} // namespace

void FoldQuantization(Graph& graph) { Rewriter::Run(graph, FoldOnePair); }

} // namespace tenon
