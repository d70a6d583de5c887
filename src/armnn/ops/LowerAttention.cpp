#include "ops/Idioms.hpp"
#include "ops/Transformer.hpp"

#include <limits>

// Attention from simpler layers, which is also its definition. It stores the whole score matrix.
namespace tenon {
namespace {

using armnn::ComparisonOperation;

Operand MinusInfinity(Builder& b, const Operand& like) {
    return b.Filled({}, like.info, -std::numeric_limits<double>::infinity());
}

/// As [batch, heads, tokens, depth].
Operand AfterPast(Builder& b, const std::optional<Heads>& past, const Heads& current) {
    const Size batch = past ? Broadcasted(past->Batch(), current.Batch()) : current.Batch();
    const auto part = [&](const Heads& heads) {
        return b.BroadcastTo(heads.WithTokensAt(b, Heads::kHeadsBeforeTokens),
                             {batch, heads.Count(), heads.Tokens(), heads.Depth()});
    };
    return past ? b.Concat({part(*past), part(current)}, 2) : part(current);
}

/// The rows of a group's heads form one matrix, so that the head of `shared` is not repeated for them.
Operand MultiplyGroups(Builder& b, const Operand& rows, const Operand& shared, bool transposesShared) {
    const Sizes own = SizesOf(rows);
    const Size groups = SizesOf(shared)[1];
    armnn::BatchMatMulDescriptor product;
    product.m_TransposeY = transposesShared;
    const Operand result = b.Add(LayerType::BatchMatMul, product,
                                 {b.Reshape(rows, {own[0], groups, own[1] / groups * own[2], own[3]}), shared});
    return b.Reshape(result, {SizesOf(result)[0], own[1], own[2], SizesOf(result)[3]});
}

/// Which keys each query sees by the counts and the windows, as a Boolean that broadcasts to the scores.
Operand KeysInSight(Builder& b, const AttentionCall& call, Size queryCount) {
    const auto number = [&](Size value) { return b.SizeTensor({}, {value}); };
    const Size pastTokens = call.PastTokens();
    const Operand stored = b.Counting(pastTokens + call.keys.Tokens());
    Operand keyPositions = stored;
    Operand firstPosition = number(pastTokens);
    std::optional<Operand> isSeen;
    if (call.counts) {
        Operand counts = b.Reshape(*call.counts, {CountOf(*call.counts), 1, 1, 1});
        counts = b.Binary(armnn::BinaryOperation::Maximum, counts, number(0));
        counts =
            b.Binary(armnn::BinaryOperation::Minimum, counts, number(call.pastKeys ? pastTokens : call.keys.Tokens()));
        isSeen = Compare(b, ComparisonOperation::Less, stored, counts);
        firstPosition = call.pastKeys ? counts : b.Minus(counts, number(queryCount));
        if (call.pastKeys) {
            const Operand isNew = Compare(b, ComparisonOperation::GreaterOrEqual, stored, number(pastTokens));
            isSeen = Either(b, *isSeen, isNew);
            keyPositions = Choose(b, isNew, b.Plus(stored, b.Minus(counts, number(pastTokens))), stored);
        }
    }

    const Operand ahead =
        b.Minus(keyPositions, b.Plus(firstPosition, b.Reshape(b.Counting(queryCount), {queryCount, 1})));
    const auto limit = [&](ComparisonOperation operation, int bound) {
        const Operand isWithin = Compare(b, operation, ahead, number(bound));
        isSeen = isSeen ? Both(b, *isSeen, isWithin) : isWithin;
    };
    if (call.descriptor.lookAhead != AttentionDescriptor::kUnlimited) {
        limit(ComparisonOperation::LessOrEqual, call.descriptor.lookAhead);
    }
    if (call.descriptor.lookBack != AttentionDescriptor::kUnlimited) {
        limit(ComparisonOperation::GreaterOrEqual, -call.descriptor.lookBack);
    }
    return isSeen.value();
}

Operand MaskedScores(Builder& b, const AttentionCall& call, Operand scores) {
    if (call.mask) {
        const bool isBoolean = call.mask->info.GetDataType() == DataType::Boolean;
        scores = isBoolean ? HiddenUnless(b, *call.mask, scores) : b.Plus(scores, *call.mask);
    }
    if (call.counts || call.descriptor.LimitsSight()) {
        scores = HiddenUnless(b, KeysInSight(b, call, SizesOf(scores)[2]), scores);
    }
    return scores;
}

Operand ProbabilitiesOf(Builder& b, const AttentionCall& call, Operand scores) {
    const Sizes sizes = SizesOf(scores);
    if (call.sinks) {
        const Operand column =
            b.BroadcastTo(b.Reshape(*call.sinks, {sizes[1], 1, 1}), {sizes[0], sizes[1], sizes[2], 1});
        scores = b.Concat({scores, column}, 3);
    }
    Operand shares = b.Add(LayerType::Softmax, armnn::SoftmaxDescriptor(), {scores});

    const AttentionDescriptor& d = call.descriptor;
    const bool mayBeEmpty = call.mask || call.counts || d.lookBack != AttentionDescriptor::kUnlimited;
    if (d.zeroesEmptyRows && mayBeEmpty) {
        const Operand highest = b.Reduce(armnn::ReduceOperation::Max, scores, {3});
        shares = Choose(b, Compare(b, ComparisonOperation::Equal, highest, MinusInfinity(b, scores)),
                        b.Filled({}, scores.info, 0), shares);
    }
    return b.SliceAxis(shares, 3, 0, sizes[3]);
}

} // namespace

Operand HiddenUnless(Builder& b, const Operand& isSeen, const Operand& x) {
    return x.info.GetDataType() == DataType::Boolean ? Both(b, isSeen, x) : Choose(b, isSeen, x, MinusInfinity(b, x));
}

Operand AttentionCall::WholeMask(Builder& b) const {
    Operand given = mask ? *mask : b.Filled({1, 1, 1, 1}, {{1}, DataType::Boolean}, 1);
    if (!counts && !descriptor.LimitsSight()) {
        return given;
    }
    return HiddenUnless(b, KeysInSight(b, *this, Broadcasted(queries.Tokens(), SizesOf(given)[2])), given);
}

Operand AttentionCall::Scores(Builder& b, Stage stage) const {
    Operand scores = MultiplyGroups(b, queries.WithTokensAt(b, Heads::kHeadsBeforeTokens), AfterPast(b, pastKeys, keys),
                                    /*transposesShared=*/true);
    if (descriptor.scale != 1) {
        scores = b.Times(scores, b.Scalar(descriptor.scale));
    }
    if (stage >= Stage::Capped && descriptor.softcap > 0) {
        const Operand cap = b.Scalar(descriptor.softcap);
        scores = b.Times(b.Activate({armnn::ActivationFunction::TanH, 1, 1}, b.Over(scores, cap)), cap);
    }
    if (stage >= Stage::Masked) {
        scores = MaskedScores(b, *this, scores);
    }
    return stage == Stage::Probabilities ? ProbabilitiesOf(b, *this, scores) : scores;
}

Heads AttentionCall::Weighted(Builder& b, const Operand& probabilities) const {
    return {MultiplyGroups(b, probabilities, AfterPast(b, pastValues, values), /*transposesShared=*/false)};
}

Results LowerAttention(Builder& b, const Layer& layer) {
    const AttentionCall call = AttentionCall::Of(layer);
    if (IsZeroNow(call.PastTokens() + call.keys.Tokens())) {
        return {b.Filled(SizesOf(layer.outputs[0]), layer.Input(), 0)};
    }
    const Heads result = call.Weighted(b, call.Scores(b, AttentionCall::Stage::Probabilities));
    return {result.WithTokensAt(b, call.descriptor.outputTokenAxis)};
}

} // namespace tenon
