#pragma once

#include "ops/Operators.hpp"
#include "rewrite/Rewriter.hpp"

#include <tenon/backend/ElementwiseTable.hpp>

// The rules that find a transformer's layers where exporters spell them out, and what those rules are written with.
namespace tenon {

/// The value of a Float32 constant of one element.
std::optional<float> SingleFloatOf(const Operand& x);

/// The value that all elements of a constant have, or of one that is only broadcast. A true Boolean is 1.
std::optional<float> UniformFloatOf(const Rewriter& r, const Operand& x);

/// The elementwise layer that makes a tensor with this operator, or null.
const Layer* MadeBy(const Rewriter& r, const Operand& x, ElementwiseOp op);

inline bool AreSameTensor(const Operand& one, const Operand& other) { return one.id == other.id; }

/// A tensor that is another one times a number.
struct ScaledTensor {
    Operand source;
    float factor;
};

/// If it is a product with a constant of one element, or a quotient by one, and has the shape of its source.
std::optional<ScaledTensor> AsScaled(const Rewriter& r, const Operand& x);

/// The first result of `match(one, other)` for a layer's two inputs, in either order.
template <typename Match>
auto InEitherOrder(const Layer& layer, Match match) {
    auto result = match(layer.inputs[0], layer.inputs[1]);
    return result ? result : match(layer.inputs[1], layer.inputs[0]);
}

// Each is a Rewriter::Rule for any layer of Float32.
std::optional<Operand> FindLayerNorm(Rewriter& r, const Layer& layer);
std::optional<Operand> FindRotary(Rewriter& r, const Layer& layer);
std::optional<Operand> FindAttention(Rewriter& r, const Layer& layer);

/// Takes into an Attention layer what only prepares its inputs or its output.
std::optional<Operand> AbsorbIntoAttention(Rewriter& r, const Layer& layer);

struct AttentionCall;

/// A part of that: the mask in its smallest form, with causality in the descriptor. Returns whether it has changed.
bool SimplifyMask(Rewriter& r, AttentionCall& call);

/// The source of a tensor of the same rank that is only broadcast, or else the tensor itself.
Operand BeforeBroadcast(const Rewriter& r, const Operand& x);

} // namespace tenon
