#include "rewrite/Rewriter.hpp"

#include <tenon/backend/Elementwise.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tenon {
namespace {

Span<const float> FloatsOf(const Operand& x) {
    const bool hasFloats = x.constant && x.info.GetDataType() == DataType::Float32;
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
    if (erf == nullptr || AsElementwise(r.Producer(*erf)).value_or(Elementwise()).op != ElementwiseOp::Erf) {
        return false;
    }
    const Operand& scaled = r.Producer(*erf).inputs[0];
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
std::optional<Operand> ScaledWeights(Rewriter& r, const Layer& product, Span<const float> factors) {
    const auto [outer, channels, inner] = AroundAxis(DimsOf(product.Input(1)), OutputAxisOfWeights(product));
    Array scaled(product.Input(1));
    const float* source = FloatsOf(product.inputs[1]).data();
    float* target = scaled.As<float>().data();
    for (size_t line = 0; line < outer * channels; ++line) {
        std::transform(source + line * inner, source + (line + 1) * inner, target + line * inner,
                       [factor = factors[line % channels]](float weight) { return weight * factor; });
    }
    const bool areFinite = std::ranges::all_of(scaled.As<float>(), [](float weight) { return std::isfinite(weight); });
    return areFinite ? std::optional(r.Constant(std::move(scaled))) : std::nullopt;
}

/// For a layer whose input at `slot` is a product with the channels last, and whose other has a number for each
/// channel.
std::optional<Operand> FoldIntoProduct(Rewriter& r, const Layer& layer, size_t slot) {
    const Layer& product = r.Producer(layer.inputs[slot]);
    const Operand& other = layer.inputs[1 - slot];
    const Span<const float> numbers = FloatsOf(other);
    const bool scales = layer.type == LayerType::Multiplication || layer.type == LayerType::Division;
    if (!IsProduct(product) || !r.IsReadOnce(layer.inputs[slot]) || numbers.empty() ||
        (product.inputs.size() > 2 && !product.inputs[2].constant) || (scales && FloatsOf(product.inputs[1]).empty())) {
        return std::nullopt;
    }
    // Weights must keep their precision, and stay finite.
    const bool areModest = std::all_of(numbers.begin(), numbers.end(), [&](float number) {
        return std::abs(number) < 1e12F && (layer.type != LayerType::Division || std::abs(number) > 1e-12F);
    });
    const size_t channels = DimsOf(product.Output()).back();
    if (!areModest || (numbers.size() != 1 && (numbers.size() != channels || DimsOf(other).back() != channels))) {
        return std::nullopt;
    }

    const Operand row = r.BroadcastTo(r.Reshape(other, {numbers.size()}), {channels});
    std::vector<Operand> inputs = product.inputs;
    inputs.resize(3, r.Filled({channels}, other.info, 0));
    inputs[2] = r.Again(layer, {r.Reshape(inputs[2], {channels}), row});
    if (scales) {
        const std::optional<Operand> weights = ScaledWeights(r, product, FloatsOf(r.Again(layer, {r.Scalar(1), row})));
        if (!weights) {
            return std::nullopt;
        }
        inputs[1] = *weights;
    }
    return ProductOf(r, product, inputs);
}

std::optional<Operand> FoldOne(Rewriter& r, const Layer& layer) {
    const bool commutes = layer.type == LayerType::Addition || layer.type == LayerType::Multiplication;
    if (!commutes && layer.type != LayerType::Subtraction && layer.type != LayerType::Division) {
        return std::nullopt;
    }
    std::optional<Operand> result = layer.type == LayerType::Multiplication ? FindGelu(r, layer) : std::nullopt;
    result = result ? result : FoldIntoProduct(r, layer, 0);
    return result || !commutes ? result : FoldIntoProduct(r, layer, 1);
}

} // namespace

Graph FoldArithmetic(Graph graph, const Folder& fold) { return Rewriter::Run(std::move(graph), fold, FoldOne); }

} // namespace tenon
