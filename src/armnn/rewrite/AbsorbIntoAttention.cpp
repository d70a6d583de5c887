#include "ops/Transformer.hpp"
#include "rewrite/Patterns.hpp"

#include <algorithm>
#include <cmath>

// An Attention layer reads its tensors in several layouts, shares heads among groups, and takes the past apart from the
// new keys. So the transposes, factors, repeats and concatenations that prepare them need not run.
namespace tenon {
namespace {

/// The layout of a tensor that has its batch, heads, tokens and depth at these axes, if the layer takes it.
std::optional<unsigned int> TokenAxisOf(const Dims& axes) {
    const auto tokenAxis = static_cast<unsigned int>(axes[2]);
    return tokenAxis <= Heads::kHeadsBeforeTokens && Heads{{}, tokenAxis}.Axes() == axes ? std::optional(tokenAxis)
                                                                                         : std::nullopt;
}

/// Looks back past transposes and, if there is a `scale` to take them, factors.
bool AbsorbTransposesAndFactors(const Rewriter& r, Heads& heads, float* scale) {
    const TensorId given = heads.tensor.id;
    Operand tensor = heads.tensor;
    Dims axes = heads.Axes();
    float factor = scale != nullptr ? *scale : 1;
    while (true) {
        const std::optional<ScaledTensor> scaled = scale != nullptr ? AsScaled(r, tensor) : std::nullopt;
        if (const Layer* transpose = r.Producer(tensor, LayerType::Transpose)) {
            std::ranges::transform(axes, axes.begin(),
                                   [from = SourceAxesOf(*transpose)](size_t axis) { return from[axis]; });
            tensor = transpose->inputs[0];
        } else if (scaled && std::isnormal(factor * scaled->factor)) {
            factor *= scaled->factor;
            tensor = scaled->source;
        } else {
            return heads.tensor.id != given;
        }
        if (const std::optional<unsigned int> tokenAxis = TokenAxisOf(axes)) {
            heads = {tensor, *tokenAxis};
            if (scale != nullptr) {
                *scale = factor;
            }
        }
    }
}

/// SinkTransposes moves a factor to before a reshape.
bool AbsorbFactorBeforeReshape(Rewriter& r, Heads& heads, float& scale) {
    const Layer* reshape = r.Producer(heads.tensor, LayerType::Reshape);
    const std::optional<ScaledTensor> scaled = reshape != nullptr ? AsScaled(r, reshape->inputs[0]) : std::nullopt;
    // One that follows a product costs nothing there.
    if (!scaled || !std::isnormal(scale * scaled->factor) || IsProduct(r.Producer(scaled->source))) {
        return false;
    }
    scale *= scaled->factor;
    heads.tensor = r.Reshape(scaled->source, SizesOf(heads.tensor));
    return true;
}

/// The heads that each of these is a copy of, where neighbours are equal: [heads] is a reshape of [few, 1] broadcast to
/// [few, group].
std::optional<Heads> BeforeRepeating(Rewriter& r, const Heads& heads) {
    const Layer* join = r.Producer(heads.tensor, LayerType::Reshape);
    if (join == nullptr || RankOf(join->inputs[0]) != 5) {
        return std::nullopt;
    }
    const Operand source = BeforeBroadcast(r, join->inputs[0]);
    const size_t axis = heads.Axes()[1];
    const Sizes grouped = SizesOf(join->inputs[0]);
    Sizes few = SizesOf(heads.tensor);
    few[axis] = grouped[axis];
    Sizes split = few;
    split.insert(split.begin() + static_cast<ptrdiff_t>(axis) + 1, 1);
    if (AreSameTensor(source, join->inputs[0]) || SizesOf(source) != split ||
        grouped[axis] * grouped[axis + 1] != heads.Count()) {
        return std::nullopt;
    }
    const Layer* unsqueeze = r.Producer(source, LayerType::Reshape);
    return Heads{r.Reshape(unsqueeze != nullptr ? unsqueeze->inputs[0] : source, few), heads.tokenAxis};
}

bool AbsorbRepeats(Rewriter& r, AttentionCall& call) {
    const std::optional<Heads> keys = BeforeRepeating(r, call.keys);
    const std::optional<Heads> values = BeforeRepeating(r, call.values);
    if (call.pastKeys || !keys || !values || keys->Count() != values->Count()) {
        return false;
    }
    call.keys = *keys;
    call.values = *values;
    return true;
}

/// The layer that joins two tensors along their tokens, or null.
const Layer* ConcatOfTokens(const Rewriter& r, const Heads& heads) {
    const Layer* concat = r.Producer(heads.tensor, LayerType::Concat);
    const auto isFloat = [](const Operand& part) { return part.info.GetDataType() == DataType::Float32; };
    const bool joinsTokens = concat != nullptr && concat->inputs.size() == 2 &&
                             std::ranges::all_of(concat->inputs, isFloat) &&
                             concat->descriptor->HasSameFields(ConcatAlong(concat->inputs, heads.tokenAxis));
    return joinsTokens ? concat : nullptr;
}

/// A past would move the queries' positions, so they must not matter yet.
bool AbsorbPast(const Rewriter& r, AttentionCall& call) {
    const Layer* keys = ConcatOfTokens(r, call.keys);
    const Layer* values = ConcatOfTokens(r, call.values);
    const unsigned int axis = call.keys.tokenAxis;
    if (call.pastKeys || call.counts || call.descriptor.LimitsSight() || keys == nullptr || values == nullptr ||
        call.values.tokenAxis != axis || SizesOf(keys->inputs[1])[axis] != SizesOf(values->inputs[1])[axis]) {
        return false;
    }
    call.pastKeys = {keys->inputs[0], axis};
    call.pastValues = {values->inputs[0], axis};
    call.keys.tensor = keys->inputs[1];
    call.values.tensor = values->inputs[1];
    return true;
}

/// One step back from each input. Returns whether there was any.
bool AbsorbInputs(Rewriter& r, AttentionCall& call) {
    // With a past, a factor of the new keys is not one of all scores.
    float* scale = &call.descriptor.scale;
    bool hasChanged = AbsorbTransposesAndFactors(r, call.queries, scale);
    hasChanged |= AbsorbTransposesAndFactors(r, call.keys, call.pastKeys ? nullptr : scale);
    hasChanged |= AbsorbTransposesAndFactors(r, call.values, nullptr);
    if (call.pastKeys && call.pastValues) {
        Heads keys = *call.pastKeys;
        Heads values = *call.pastValues;
        if (AbsorbTransposesAndFactors(r, keys, nullptr) && AbsorbTransposesAndFactors(r, values, nullptr) &&
            keys.tokenAxis == values.tokenAxis) {
            call.pastKeys = keys;
            call.pastValues = values;
            hasChanged = true;
        }
    }
    hasChanged |= AbsorbFactorBeforeReshape(r, call.queries, *scale);
    hasChanged |= !call.pastKeys && AbsorbFactorBeforeReshape(r, call.keys, *scale);
    return hasChanged || AbsorbRepeats(r, call) || AbsorbPast(r, call);
}

std::optional<Operand> AbsorbTransposeOfOutput(Rewriter& r, const Layer& transpose) {
    const Operand& x = transpose.inputs[0];
    const Layer* reshape = r.Producer(x, LayerType::Reshape); // converters leave some that change nothing
    const Operand& result = reshape != nullptr && SizesOf(reshape->inputs[0]) == SizesOf(x) ? reshape->inputs[0] : x;
    const Layer* attention = r.Producer(result, LayerType::Attention);
    if (attention == nullptr || !r.IsReadOnce(x) || !r.IsReadOnce(result)) {
        return std::nullopt;
    }
    AttentionCall call = AttentionCall::Of(*attention);
    const Dims from = SourceAxesOf(transpose);
    Dims axes = Heads{{}, call.descriptor.outputTokenAxis}.Axes();
    for (size_t& axis : axes) {
        axis = static_cast<size_t>(std::ranges::find(from, axis) - from.begin());
    }
    const std::optional<unsigned int> tokenAxis = TokenAxisOf(axes);
    if (!tokenAxis) {
        return std::nullopt;
    }
    call.descriptor.outputTokenAxis = *tokenAxis;
    return call.AddTo(r).tensor;
}

} // namespace

std::optional<Operand> AbsorbIntoAttention(Rewriter& r, const Layer& layer) {
    if (MovesAxes(layer)) {
        return AbsorbTransposeOfOutput(r, layer);
    }
    if (layer.type != LayerType::Attention) {
        return std::nullopt;
    }
    AttentionCall call = AttentionCall::Of(layer);
    bool hasChanged = false;
    while (AbsorbInputs(r, call) || SimplifyMask(r, call)) {
        hasChanged = true;
    }
    if (!hasChanged) {
        return std::nullopt;
    }
    // A broadcast that has gone from the mask may have been what gave the result its shape.
    return r.BroadcastTo(call.AddTo(r).tensor, SizesOf(layer.outputs[0]));
}

} // namespace tenon
