#pragma once

#include "formats/onnx/Operators.hpp"
#include "ops/Transformer.hpp"

// What the attention operators of ONNX and of ONNX Runtime share.
namespace tenon::onnx {

/// The count of heads in an attribute, which is required.
size_t HeadCount(Importer& in, const std::string& attribute);

/// [batch, tokens, heads * depth] as a view of 4 dimensions.
Heads SplitHeads(Importer& in, const Operand& x, Size count);

/// The other way.
Operand JoinHeads(Importer& in, const Heads& heads);

/// An input that is [batch, heads, tokens, depth].
Heads HeadsFirst(const Operand& x);

/// The node's `scale`. Without one, or with 0, it is 1 over the root of the depth.
float ScaleOfScores(Importer& in, Size depth);

/// The past, if there is one, and then the new tokens, as [batch, heads, tokens, depth].
Operand Present(Importer& in, const std::optional<Heads>& past, const Heads& current);

/// The tables are [batch, tokens, pairs], with a batch that may be 1.
Heads Rotated(Importer& in, const Heads& x, const Operand& cosines, const Operand& sines, bool isInterleaved);

/// The same, with tables of [positions, pairs] and the [batch, tokens] positions to look up.
Heads RotatedAt(Importer& in, const Heads& x, const Operand& cosines, const Operand& sines, const Operand& positions,
                bool isInterleaved);

} // namespace tenon::onnx
