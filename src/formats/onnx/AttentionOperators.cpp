#include "formats/onnx/AttentionParts.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

// ONNX's own operators for attention and its caches.
namespace tenon::onnx {
namespace {

int WindowSize(Importer& in, const std::string& attribute) {
    const int64_t size = in.Int(attribute, AttentionDescriptor::kUnlimited);
    Require(size >= AttentionDescriptor::kUnlimited, "{} is {}, but must be -1 or more", attribute, size);
    return static_cast<int>(std::min<int64_t>(size, INT32_MAX));
}

/// From opset 24 on, a mask that is too short hides the keys past its end.
Operand MaskForKeys(Importer& in, Operand mask, const AttentionCall& call) {
    const bool isBoolean = mask.info.GetDataType() == DataType::Boolean;
    mask = isBoolean ? mask : in.Convert(mask, call.queries.tensor.info.GetDataType());
    const Sizes sizes = SizesOf(mask);
    const Size keys = call.PastTokens() + call.keys.Tokens();
    if (in.Opset() < 24 || sizes.empty() || sizes.back() == keys) {
        return mask;
    }
    Require(sizes.back() <= keys, "the mask {} is longer than the {} keys", sizes, keys);
    Margins margins(sizes.size());
    margins.back().after = keys - sizes.back();
    armnn::PadDescriptor pad;
    pad.m_PadValue = isBoolean ? 0 : -std::numeric_limits<float>::infinity();
    SetMargins(pad, "PadList", margins);
    return in.Add(LayerType::Pad, pad, {mask});
}

void SetScale(Importer& in, AttentionCall& call) {
    call.descriptor.scale = ScaleOfScores(in, call.queries.Depth());
    if (Operand& queries = call.queries.tensor;
        queries.info.GetDataType() == DataType::Float64 && in.Real("scale", 0) == 0) {
        // The descriptor's float would round the root.
        queries = in.Over(queries, in.Like(queries, std::sqrt(static_cast<double>(call.queries.Depth().Number()))));
        call.descriptor.scale = 1;
    }
}

Operand ImportAttention(Importer& in) {
    const bool hasJoinedHeads = RankOf(in.Input()) == 3;
    const auto heads = [&](size_t slot, const std::string& attribute) {
        in.Ignore(attribute);
        return hasJoinedHeads ? SplitHeads(in, in.Input(slot), HeadCount(in, attribute)) : HeadsFirst(in.Input(slot));
    };
    AttentionCall call{
        .queries = heads(0, "q_num_heads"), .keys = heads(1, "kv_num_heads"), .values = heads(2, "kv_num_heads")};
    if (in.Optional(4) || in.Optional(5)) {
        call.pastKeys = HeadsFirst(in.Input(4));
        call.pastValues = HeadsFirst(in.Input(5));
    }
    if (const std::optional<Operand> mask = in.Optional(3)) {
        call.mask = MaskForKeys(in, *mask, call);
    }
    if (const std::optional<Operand> counts = in.Optional(6)) {
        Require(!call.pastKeys, "nonpad_kv_seqlen can't be given with past keys");
        call.counts = in.Cast(*counts, {{1}, DataType::Signed32});
    }

    AttentionDescriptor& descriptor = call.descriptor;
    SetScale(in, call);
    descriptor.softcap = std::max(in.Real("softcap", 0), 0.0F);
    descriptor.lookBack = WindowSize(in, "left_window_size");
    descriptor.lookAhead = WindowSize(in, "right_window_size");
    if (in.Flag("is_causal")) {
        descriptor.lookAhead = 0;
    }
    descriptor.zeroesEmptyRows = true;
    descriptor.outputTokenAxis = call.queries.tokenAxis;
    in.Ignore("softmax_precision"); // nothing is less precise than Float32
    const Heads result = call.AddTo(in);

    if (in.OutputCount() > 1) {
        in.SetOutputs(1, {Present(in, call.pastKeys, call.keys), Present(in, call.pastValues, call.values)});
    }
    const int64_t stage = in.Int("qk_matmul_output_mode", 0);
    Require(stage >= 0 && stage <= 3, "qk_matmul_output_mode is {}, but must be from 0 to 3", stage);
    if (in.OutputCount() > 3) {
        in.SetOutputs(3, {call.Scores(in, static_cast<AttentionCall::Stage>(stage))});
    }
    return hasJoinedHeads ? JoinHeads(in, result) : result.tensor;
}

/// Graphs of the node's own may change the scores and the probabilities, which must then exist whole.
Operand ImportFlexAttention(Importer& in) {
    in.Ignore("softmax_precision");
    AttentionCall call{
        .queries = HeadsFirst(in.Input(0)), .keys = HeadsFirst(in.Input(1)), .values = HeadsFirst(in.Input(2))};
    SetScale(in, call);
    Operand plain = call.AddTo(in).tensor; // which also checks the shapes
    const AttributeProto* ofScores = in.Attribute("score_mod", AttributeProto::GRAPH);
    const AttributeProto* ofProbabilities = in.Attribute("prob_mod", AttributeProto::GRAPH);
    if (ofScores == nullptr && ofProbabilities == nullptr) {
        return plain;
    }
    const auto modified = [&](const AttributeProto* modifier, const Operand& x) {
        const Values results = modifier != nullptr ? in.Inline(modifier->g(), {Value::Of(x)}) : Values{Value::Of(x)};
        Require(results.size() == 1 ? AreEqual(SizesOf(results[0].Tensor()), SizesOf(x)) : Condition(false),
                "a modifier must give one tensor of the shape {}", SizesOf(x));
        return results[0].Tensor();
    };
    const Operand scores = modified(ofScores, call.Scores(in, AttentionCall::Stage::Scaled));
    const Operand probabilities = in.Add(LayerType::Softmax, armnn::SoftmaxDescriptor(), {scores});
    return call.Weighted(in, modified(ofProbabilities, probabilities)).tensor;
}

Operand ImportRotaryEmbedding(Importer& in) {
    const Operand x = in.Input();
    in.Ignore("num_heads");
    const Heads heads = RankOf(x) == 3 ? SplitHeads(in, x, HeadCount(in, "num_heads")) : HeadsFirst(x);
    const int64_t stated = in.Int("rotary_embedding_dim", 0);
    const Size width = stated == 0 ? heads.Depth() : stated;
    const Sizes table = SizesOf(in.Input(1));
    Require(table.empty() ? Condition(false) : IsEqual(table.back() * 2, width),
            "the cosines {} must end in half of the {} elements that turn", table, width);

    const bool isInterleaved = in.Flag("interleaved");
    const std::optional<Operand> positions = in.Optional(3);
    const Heads turned = positions ? RotatedAt(in, heads, in.Input(1), in.Input(2), *positions, isInterleaved)
                                   : Rotated(in, heads, in.Input(1), in.Input(2), isInterleaved);
    return in.Reshape(turned.tensor, SizesOf(x));
}

Operand ImportTensorScatter(Importer& in) {
    const Operand cache = in.Input();
    const Operand entries = in.Input(1);
    const size_t axis = AxisAmong(in.Int("axis", -2), RankOf(cache));
    Require(axis > 0 && RankOf(entries) == RankOf(cache),
            "the update {} must have the rank of the cache {}, and the axis can't be the first", entries, cache);
    const Size batch = SizesOf(cache)[0];
    const Size length = SizesOf(cache)[axis];
    const std::optional<Operand> given = in.Optional(2);
    const Operand starts = given ? *given : in.Filled({batch}, {{1}, DataType::Signed64}, 0);
    if (in.Choice("mode", {"linear", "circular"}) == "linear") {
        return UpdateCache(in, cache, entries, starts, axis, length, /*clearsRest=*/false);
    }
    const Operand places = in.Plus(in.Reshape(starts, {batch, 1}), Counting(in, SizesOf(entries)[axis]));
    const Operand wrapped = in.Cast(FloorMod(in, places, in.Long(length)), {{1}, DataType::Signed32});
    return ScatterEntries(in, cache, entries, wrapped, axis);
}

constexpr Operator kAttentionOperators[] = {
    {"Attention", ImportAttention},
    {"RotaryEmbedding", ImportRotaryEmbedding},
    {"TensorScatter", ImportTensorScatter},
    {"ai.onnx.preview.FlexAttention", ImportFlexAttention},
};

} // namespace

std::span<const Operator> AttentionOperators() { return kAttentionOperators; }

} // namespace tenon::onnx
