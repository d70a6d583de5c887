#include "rewrite/Patterns.hpp"

#include "rewrite/Passes.hpp"

#include <tenon/backend/Elementwise.hpp>

#include <algorithm>
#include <cmath>

namespace tenon {
namespace {

/// LayerNorm and Rotary work on lines, whatever their order. So a transpose that leaves the lines whole can follow
/// them, where it may cancel or be absorbed.
std::optional<Operand> WorkBeforeTranspose(Rewriter& r, const Layer& layer) {
    const bool isRotary = layer.type == LayerType::Rotary;
    const Layer* transpose = r.Producer(layer.inputs[0], LayerType::Transpose);
    if ((!isRotary && layer.type != LayerType::LayerNorm) || transpose == nullptr) {
        return std::nullopt;
    }
    const Dims axes = SourceAxesOf(*transpose);
    if (axes.back() + 1 != axes.size()) {
        return std::nullopt;
    }
    Dims inverse(axes.size());
    for (size_t axis = 0; axis < axes.size(); ++axis) {
        inverse[axes[axis]] = axis;
    }
    std::vector<Operand> inputs = layer.inputs;
    inputs[0] = transpose->inputs[0];
    for (size_t table = 1; isRotary && table < inputs.size(); ++table) {
        inputs[table] = r.Transpose(inputs[table], inverse);
    }
    return r.Transpose(r.Again(layer, inputs), axes);
}

std::optional<Operand> FindTransformerLayer(Rewriter& r, const Layer& layer) {
    if (layer.Output().GetDataType() != DataType::Float32) {
        return std::nullopt;
    }
    for (const auto rule : {FindLayerNorm, FindRotary, FindAttention, WorkBeforeTranspose, AbsorbIntoAttention}) {
        if (std::optional<Operand> better = rule(r, layer)) {
            return better;
        }
    }
    return std::nullopt;
}

} // namespace

std::optional<float> SingleFloatOf(const Operand& x) {
    const bool isOne = x.constant && x.info.GetDataType() == DataType::Float32 && CountOf(x) == 1;
    return isOne ? std::optional(*static_cast<const float*>(x.constant.get())) : std::nullopt;
}

std::optional<float> UniformFloatOf(const Rewriter& r, const Operand& x) {
    for (const LayerType type : {LayerType::Reshape, LayerType::Tile}) {
        if (const Layer* copy = r.Producer(x, type)) {
            return UniformFloatOf(r, copy->inputs[0]);
        }
    }
    const ElementType type(x.info);
    if (!x.constant || x.HasFreeSize() || CountOf(x) == 0 ||
        (type.type != DataType::Float32 && type.type != DataType::Boolean)) {
        return std::nullopt;
    }
    const auto reading = r.Constants().Memory().Read(x);
    const auto first = type.LoadReal<float>(reading.get(), 0);
    for (size_t index = 1, count = x.info.GetNumElements(); index < count; ++index) {
        if (type.LoadReal<float>(reading.get(), index) != first) {
            return std::nullopt;
        }
    }
    return first;
}

const Layer* MadeBy(const Rewriter& r, const Operand& x, ElementwiseOp op) {
    const Layer& producer = r.Producer(x);
    const std::optional<Elementwise> operation = AsElementwise(producer);
    const auto isQuantized = [](const Operand& input) { return input.info.IsQuantized(); };
    return operation && operation->op == op && std::ranges::none_of(producer.inputs, isQuantized) ? &producer : nullptr;
}

std::optional<ScaledTensor> AsScaled(const Rewriter& r, const Operand& x) {
    const auto scaled = [&](const Operand& source, std::optional<float> factor) {
        const bool fits = factor && std::isnormal(*factor) && SizesOf(source) == SizesOf(x) &&
                          source.info.GetDataType() == DataType::Float32;
        return fits ? std::optional(ScaledTensor{source, *factor}) : std::nullopt;
    };
    if (const Layer* product = MadeBy(r, x, ElementwiseOp::Multiplication)) {
        return InEitherOrder(*product, [&](const Operand& source, const Operand& factor) {
            return scaled(source, SingleFloatOf(factor));
        });
    }
    const Layer* quotient = MadeBy(r, x, ElementwiseOp::Division);
    const std::optional<float> divisor = quotient != nullptr ? SingleFloatOf(quotient->inputs[1]) : std::nullopt;
    return divisor && *divisor != 0 ? scaled(quotient->inputs[0], 1 / *divisor) : std::nullopt;
}

Operand BeforeBroadcast(const Rewriter& r, const Operand& x) {
    const Layer* reshape = r.Producer(x, LayerType::Reshape);
    const Layer* tile = r.Producer(reshape != nullptr ? reshape->inputs[0] : x, LayerType::Tile);
    if (tile == nullptr || !KeepsType(*tile) || RankOf(tile->inputs[0]) != RankOf(x)) {
        return x;
    }
    const auto& descriptor = tile->Parameters<armnn::TileDescriptor>();
    const Sizes multiples = FieldOf(descriptor, "Multiples", descriptor.m_Multiples);
    const Sizes from = SizesOf(tile->inputs[0]);
    const Sizes to = SizesOf(x);
    for (size_t axis = 0; axis < to.size(); ++axis) {
        // The last is how Builder::BroadcastTo stretches a free size, which it requires to be 1 where it differs.
        const bool stays = multiples[axis] == 1 && from[axis] == to[axis];
        const bool stretches = from[axis] == 1 && multiples[axis] == to[axis];
        const bool mayStretch =
            from[axis].IsFree() && multiples[axis] == Select(IsEqual(from[axis], to[axis]), 1, to[axis]);
        if (!stays && !stretches && !mayStretch) {
            return x;
        }
    }
    return tile->inputs[0];
}

void FindTransformerLayers(Graph& graph) { Rewriter::Run(graph, FindTransformerLayer); }

} // namespace tenon
