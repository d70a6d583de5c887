#include "ops/Transformer.hpp"
#include "rewrite/Patterns.hpp"

// Finds Rotary as Hugging Face's models spell it: x * cos + concat(-second half of x, first half of x) * sin.
namespace tenon {
namespace {

/// Whether a tensor is the first (0) or the second (1) half of each of x's lines.
bool IsHalfOf(const Rewriter& r, const Operand& part, const Operand& x, int which) {
    const Layer* slice = r.Producer(part, LayerType::StridedSlice);
    if (slice == nullptr || !AreSameTensor(slice->inputs[0], x)) {
        return false;
    }
    const auto& d = slice->Parameters<armnn::StridedSliceDescriptor>();
    Sizes half = SizesOf(x);
    half.back() = half.back() / 2;
    Sizes begin(half.size());
    begin.back() = half.back() * which;
    const bool isPlain = d == armnn::StridedSliceDescriptor(d.m_Begin, d.m_End, std::vector(half.size(), 1));
    return isPlain && SizesOf(part) == half && FieldOf(d, "Begin", d.m_Begin) == begin;
}

bool IsQuarterTurnOf(const Rewriter& r, const Operand& turned, const Operand& x) {
    const Layer* concat = r.Producer(turned, LayerType::Concat);
    if (concat == nullptr || concat->inputs.size() != 2 || SizesOf(turned) != SizesOf(x) ||
        !concat->descriptor->HasSameFields(ConcatAlong(concat->inputs, RankOf(x) - 1))) {
        return false;
    }
    const Layer* negation = MadeBy(r, concat->inputs[0], ElementwiseOp::Neg);
    return negation != nullptr && IsHalfOf(r, negation->inputs[0], x, 1) && IsHalfOf(r, concat->inputs[1], x, 0);
}

std::optional<Operand> AddRotary(Rewriter& r, const Operand& x, const Operand& cosines, const Operand& sines,
                                 const Sizes& result) {
    Sizes table = SizesOf(cosines);
    const Size width = SizesOf(x).back();
    if (result.size() != 4 || table.empty() || table != SizesOf(sines) || table.back() != width || width.IsFree()) {
        return std::nullopt;
    }
    table.insert(table.begin(), 4 - table.size(), 1);
    RotaryDescriptor descriptor;
    descriptor.width = static_cast<unsigned int>(width.Number());
    return r.Add(LayerType::Rotary, descriptor,
                 {r.BroadcastTo(x, result), r.Reshape(cosines, table), r.Reshape(sines, table)});
}

} // namespace

std::optional<Operand> FindRotary(Rewriter& r, const Layer& layer) {
    if (layer.type != LayerType::Addition || RankOf(layer.outputs[0]) != 4) {
        return std::nullopt;
    }
    return InEitherOrder(layer, [&](const Operand& one, const Operand& other) -> std::optional<Operand> {
        const Layer* straight = MadeBy(r, one, ElementwiseOp::Multiplication);
        const Layer* crossed = MadeBy(r, other, ElementwiseOp::Multiplication);
        if (straight == nullptr || crossed == nullptr) {
            return std::nullopt;
        }
        return InEitherOrder(*straight, [&](const Operand& x, const Operand& cosines) {
            return InEitherOrder(*crossed, [&](const Operand& turned, const Operand& sines) {
                return IsQuarterTurnOf(r, turned, x) ? AddRotary(r, x, cosines, sines, SizesOf(layer.outputs[0]))
                                                     : std::nullopt;
            });
        });
    });
}

} // namespace tenon
