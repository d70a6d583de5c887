#include "rewrite/HoistToConvolution.hpp"
#include "rewrite/Passes.hpp"
#include "rewrite/Rewriter.hpp"

#include <tenon/backend/Elementwise.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tenon {
namespace {

Span<const float> FloatsOf(const Operand& x) {
    const bool hasFloats = x.constant && !x.HasFreeSize() && x.info.GetDataType() == DataType::Float32;
    return {static_cast<const float*>(x.constant.get()), hasFloats ? x.info.GetNumElements() : 0};
}

/// As exporters round it.
bool IsNumber(const Operand& x, float value) {
    return FloatsOf(x).size() == 1 && std::abs(FloatsOf(x)[0] - value) <= value * 1e-6F;
}

/// The other input of a layer of this type that has this number as one.
const Operand* Besides(const Layer* layer, float number) {
    for (size_t slot = 0; layer != nullptr && slot < 2; ++slot) {
        if (IsNumber(layer->inputs[slot], number)) {
            return &layer->inputs[1 - slot];
        }
    }
    return nullptr;
}

/// Whether `gate` is 1 + erf(x / sqrt(2)).
bool IsGateOf(const Rewriter& r, const Operand& gate, const Operand& x) {
    const Operand* erf = Besides(r.Producer(gate, LayerType::Addition), 1);
    const Layer* function = erf == nullptr ? nullptr : r.Producer(*erf, LayerType::ElementwiseUnary);
    if (function == nullptr || AsElementwise(*function).value().op != ElementwiseOp::Erf) {
        return false;
    }
    const Operand& scaled = function->inputs[0];
    const Layer* quotient = r.Producer(scaled, LayerType::Division);
    const Operand* source =
        quotient != nullptr && IsNumber(quotient->inputs[1], std::numbers::sqrt2_v<float>)
            ? quotient->inputs.data()
            : Besides(r.Producer(scaled, LayerType::Multiplication), 1 / std::numbers::sqrt2_v<float>);
    return source != nullptr && source->id == x.id;
}

/// A product of x, its gate and a half, in any order.
std::optional<Operand> FindGelu(Rewriter& r, const Layer& layer) {
    for (size_t slot = 0; slot < 2; ++slot) {
        const Layer* inner = r.Producer(layer.inputs[slot], LayerType::Multiplication);
        if (inner == nullptr) {
            continue;
        }
        const Operand factors[] = {inner->inputs[0], inner->inputs[1], layer.inputs[1 - slot]};
        std::array<size_t, 3> order = {0, 1, 2};
        do {
            if (IsNumber(factors[order[0]], 0.5F) && IsGateOf(r, factors[order[1]], factors[order[2]])) {
                return r.Activate(armnn::ActivationFunction::Gelu, factors[order[2]]);
            }
        } while (std::ranges::next_permutation(order).found);
    }
    return std::nullopt;
}

/// Nothing if a weight would not be finite.
std::optional<Operand> ScaledWeights(Rewriter& r, const Layer& product, const Operand& factors) {
    const Operand& weights = product.inputs[1];
    Sizes along(RankOf(weights) - OutputAxisOfWeights(product), 1);
    along[0] = CountOf(factors);
    const Operand scaled = r.Times(weights, r.Reshape(factors, along));
    const auto reading = r.Constants().Memory().Read(scaled);
    const bool areFinite = std::ranges::all_of(FloatsOf(scaled), [](float weight) { return std::isfinite(weight); });
    return areFinite ? std::optional(scaled) : std::nullopt;
}

/// For a layer whose input at `slot` is a product with the channels last, and whose other has a number for each
/// channel.
std::optional<Operand> FoldIntoProduct(Rewriter& r, const Layer& layer, size_t slot) {
    const Layer& product = r.Producer(layer.inputs[slot]);
    const Operand& other = layer.inputs[1 - slot];
    const bool isHalf = other.constant && !other.HasFreeSize() && other.info.GetDataType() == DataType::Float16;
    const bool scales = layer.type == LayerType::Multiplication || layer.type == LayerType::Division;
    if (!IsProduct(product) || !r.IsReadOnce(layer.inputs[slot]) || (FloatsOf(other).empty() && (scales || !isHalf)) ||
        product.inputs[1].HasFreeSize() || (product.inputs.size() > 2 && !product.inputs[2].constant)) {
        return std::nullopt;
    }
    // Weights that other layers share would be stored once more.
    if (scales && (FloatsOf(product.inputs[1]).empty() || !r.IsReadOnce(product.inputs[1]))) {
        return std::nullopt;
    }
    const Size channels = SizesOf(product.outputs[0]).back();
    const Size count = CountOf(other);
    if (count != 1 && (count != channels || SizesOf(other).back() != channels)) {
        return std::nullopt;
    }
    // Weights must keep their precision, and stay finite.
    const bool areModest = std::ranges::all_of(FloatsOf(other), [&](float number) {
        return std::abs(number) < 1e12F && (layer.type != LayerType::Division || std::abs(number) > 1e-12F);
    });
    if (!areModest) {
        return std::nullopt;
    }

    const Operand row = r.BroadcastTo(r.Reshape(other, {count}), {channels});
    std::vector<Operand> inputs = product.inputs;
    inputs.resize(3, r.Filled({channels}, other.info, 0));
    inputs[2] = r.Again(layer, {r.Reshape(inputs[2], {channels}), row});
    if (scales) {
        const std::optional<Operand> weights = ScaledWeights(r, product, r.Again(layer, {r.Scalar(1), row}));
        if (!weights) {
            return std::nullopt;
        }
        inputs[1] = *weights;
    }
    return ProductOf(r, product, inputs);
}

/// After a product, a batch normalization is worth having as the factor and the term that it is.
std::optional<Operand> OpenNormalization(Rewriter& r, const Layer& layer) {
    const bool hasChannelsLast =
        RankOf(layer.inputs[0]) == 2 ||
        layer.Parameters<armnn::BatchNormalizationDescriptor>().m_DataLayout == armnn::DataLayout::NHWC;
    const bool mayFold = hasChannelsLast && IsProduct(r.Producer(layer.inputs[0])) && r.IsReadOnce(layer.inputs[0]) &&
                         layer.Input().GetDataType() == DataType::Float32;
    return mayFold ? std::optional(LoweringOf(layer)(r, layer)[0]) : std::nullopt;
}

std::optional<Operand> FoldOne(Rewriter& r, const Layer& layer) {
    if (layer.type == LayerType::BatchNormalization) {
        return OpenNormalization(r, layer);
    }
    if (std::optional<Operand> hoisted = HoistToConvolution(r, layer)) {
        return hoisted;
    }
    const bool commutes = layer.type == LayerType::Addition || layer.type == LayerType::Multiplication;
    if ((!commutes && layer.type != LayerType::Subtraction && layer.type != LayerType::Division) ||
        !IsFloatType(layer.Output().GetDataType())) {
        return std::nullopt;
    }
    std::optional<Operand> result = layer.type == LayerType::Multiplication ? FindGelu(r, layer) : std::nullopt;
    result = result ? result : FoldIntoProduct(r, layer, 0);
    return result || !commutes ? result : FoldIntoProduct(r, layer, 1);
}

} // namespace

void FoldArithmetic(Graph& graph) { Rewriter::Run(graph, FoldOne); }

} // namespace tenon
