#include "formats/onnx/AttentionParts.hpp"
#include "formats/onnx/ScaledBytes.hpp"

// The attention operators of ONNX Runtime, which its optimizer and its model builder write.
namespace tenon::onnx {
namespace {

using armnn::BinaryOperation;
using armnn::ComparisonOperation;

Operand AsSigned32(Importer& in, const Operand& x) { return in.Cast(x, {{1}, DataType::Signed32}); }

/// Queries, keys and values that follow each other along the last axis.
std::vector<Operand> SplitPacked(Importer& in, const Operand& x, const Sizes& widths) {
    Require(RankOf(x) > 0, "a scalar can't hold queries, keys and values");
    return SplitAxis(in, x, RankOf(x) - 1, widths);
}

/// Where a mask of integers lets queries see keys. A vector has each batch's end, and perhaps then each one's start.
Operand UnpaddedKeys(Importer& in, const Operand& mask, const AttentionCall& call) {
    Sizes sizes = SizesOf(mask);
    Require(!sizes.empty() && sizes.size() <= 3, "the mask {} must have 1, 2 or 3 dimensions", sizes);
    if (sizes.size() > 1) {
        sizes.insert(sizes.begin() + 1, 4 - sizes.size(), 1);
        return Compare(in, ComparisonOperation::Greater, in.Reshape(mask, sizes), in.Like(mask, 0));
    }

    const Size batch = call.queries.Batch();
    const Operand places = in.Counting(call.PastTokens() + call.keys.Tokens(), mask.info.GetDataType());
    const auto bounds = [&](Size first) { return in.Reshape(in.SliceAxis(mask, 0, first, batch), {batch, 1, 1, 1}); };
    Operand isBeforeEnd = Compare(in, ComparisonOperation::Less, places, bounds(0));
    if (sizes[0] == batch || !IsEqual(sizes[0], 2 * batch).Decide()) {
        Require(IsEqual(sizes[0], batch), "the mask {} must have one or two numbers for each of {} batches", sizes,
                batch);
        return isBeforeEnd;
    }
    return Both(in, isBeforeEnd, Compare(in, ComparisonOperation::GreaterOrEqual, places, bounds(batch)));
}

/// What Attention and MultiHeadAttention have in common. Padding adds a finite number to a score, so a query that has
/// nothing but padding still has a result.
Operand AttendWithPadding(Importer& in, AttentionCall& call, const std::optional<Operand>& padding,
                          const std::optional<Operand>& bias) {
    const float filter = in.Real("mask_filter_value", -10000);
    call.mask = bias;
    if (padding) {
        const Operand terms = Choose(in, UnpaddedKeys(in, *padding, call), in.Scalar(0), in.Scalar(filter));
        call.mask = bias ? in.Plus(*bias, terms) : terms;
    }
    call.descriptor.scale = ScaleOfScores(in, call.queries.Depth());
    call.descriptor.lookAhead = in.Flag("unidirectional") ? 0 : AttentionDescriptor::kUnlimited;
    call.descriptor.outputTokenAxis = Heads::kTokensBeforeHeads;
    return JoinHeads(in, call.AddTo(in));
}

/// For an operator that projects its input to queries, keys and values. It sets the present, which like the past has
/// the keys and the values stacked.
AttentionCall HeadsOfProjection(Importer& in, const Operand& projected, const std::optional<Operand>& past) {
    in.Expect("do_rotary", 0);
    in.Expect("past_present_share_buffer", 0);
    in.Ignore("rotary_embedding_dim");
    Require(RankOf(projected) == 3, "the input {} must be [batch, tokens, hidden]", SizesOf(in.Input()));
    const std::optional<Numbers> stated = in.List("qkv_hidden_sizes");
    Require(!stated || stated->size() == 3, "qkv_hidden_sizes must have 3 numbers");
    const std::vector<Operand> parts = SplitPacked(
        in, projected, stated ? Sizes(DimsFrom(*stated, "a hidden size")) : Sizes(3, SizesOf(projected)[2] / 3));

    const size_t count = HeadCount(in, "num_heads");
    AttentionCall call{.queries = SplitHeads(in, parts[0], count),
                       .keys = SplitHeads(in, parts[1], count),
                       .values = SplitHeads(in, parts[2], count)};
    if (past) {
        const Sizes sizes = SizesOf(*past);
        Require(sizes.size() == 5, "the past {} must be [2, batch, heads, tokens, depth]", sizes);
        const std::vector<Operand> halves = SplitAxis(in, *past, 0, {1, 1});
        call.pastKeys = HeadsFirst(in.Reshape(halves[0], sizes.Part(1, 5)));
        call.pastValues = HeadsFirst(in.Reshape(halves[1], sizes.Part(1, 5)));
    }
    if (in.OutputCount() > 1) {
        const Operand keys = Present(in, call.pastKeys, call.keys);
        Sizes stacked = {2};
        stacked.Append(SizesOf(keys));
        in.SetOutputs(1, {in.Reshape(in.Concat({keys, Present(in, call.pastValues, call.values)}, 0), stacked)});
    }
    return call;
}

Operand ImportProjectedAttention(Importer& in) {
    Operand projected = MultiplyMatrices(in, in.Input(), in.Input(1));
    if (const std::optional<Operand> bias = in.Optional(2)) {
        projected = in.Plus(projected, *bias);
    }
    AttentionCall call = HeadsOfProjection(in, projected, in.Optional(4));
    return AttendWithPadding(in, call, in.Optional(3), in.Optional(5));
}

/// Only its projection is of bytes.
Operand ImportQuantizedAttention(Importer& in) {
    const Operand projected = MultiplyScaledBytes(in, {.values = 0, .scale = 3, .zero = 6},
                                                  {.values = 1, .scale = 4, .zero = 7}, in.Optional(2));
    AttentionCall call = HeadsOfProjection(in, projected, in.Optional(8));
    return AttendWithPadding(in, call, in.Optional(5), std::nullopt);
}

/// MultiHeadAttention's queries, keys and values. Some may be packed, as [batch, tokens, heads, 2 or 3, depth].
std::vector<Heads> UnpackedHeads(Importer& in, size_t count) {
    std::vector<Heads> all;
    for (size_t slot = 0; slot < 3; ++slot) {
        const std::optional<Operand> x = in.Optional(slot);
        if (x && RankOf(*x) == 5) {
            const Sizes sizes = SizesOf(*x);
            for (const Operand& part : SplitAxis(in, *x, 3, Sizes(3 - slot, 1))) {
                all.push_back({in.Reshape(part, {sizes[0], sizes[1], sizes[2], sizes[4]}), Heads::kTokensBeforeHeads});
            }
        } else if (x) {
            all.push_back(slot > 0 && RankOf(*x) == 4 ? HeadsFirst(*x) : SplitHeads(in, *x, count));
        }
    }
    Require(all.size() == 3, "it needs queries, keys and values, each once");
    return all;
}

Operand ImportMultiHeadAttention(Importer& in) {
    std::vector<Heads> all = UnpackedHeads(in, HeadCount(in, "num_heads"));
    if (const std::optional<Operand> bias = in.Optional(3)) {
        Sizes widths;
        for (const Heads& heads : all) {
            widths.push_back(heads.Count() * heads.Depth());
        }
        const std::vector<Operand> parts = SplitPacked(in, *bias, widths);
        for (size_t index = 0; index < all.size(); ++index) {
            // Keys and values that come with their heads first are from a cache, and have had their bias.
            if (Heads& heads = all[index]; heads.tokenAxis == Heads::kTokensBeforeHeads) {
                heads = SplitHeads(in, in.Plus(JoinHeads(in, heads), parts[index]), heads.Count());
            }
        }
    }
    AttentionCall call{.queries = all[0], .keys = all[1], .values = all[2]};
    if (in.Optional(6) || in.Optional(7)) {
        call.pastKeys = HeadsFirst(in.Input(6));
        call.pastValues = HeadsFirst(in.Input(7));
    }
    Operand result = AttendWithPadding(in, call, in.Optional(4), in.Optional(5));
    if (in.OutputCount() > 1) {
        in.SetOutputs(1, {Present(in, call.pastKeys, call.keys), Present(in, call.pastValues, call.values)});
    }
    if (in.OutputCount() > 3) {
        in.SetOutputs(3, {call.Scores(in, AttentionCall::Stage::Masked)});
    }
    return result;
}

/// GroupQueryAttention's queries, keys and values, as its inputs have them.
AttentionCall GroupedHeads(Importer& in) {
    const size_t heads = HeadCount(in, "num_heads");
    const size_t keyHeads = HeadCount(in, "kv_num_heads");
    std::vector<Operand> parts;
    if (in.Optional(1) || in.Optional(2)) {
        parts = {in.Input(0), in.Input(1), in.Input(2)};
    } else {
        const Size depth = SplitHeads(in, in.Input(), heads + 2 * keyHeads).Depth();
        parts = SplitPacked(in, in.Input(), {depth * heads, depth * keyHeads, depth * keyHeads});
    }
    return {.queries = SplitHeads(in, parts[0], heads),
            .keys = SplitHeads(in, parts[1], keyHeads),
            .values = SplitHeads(in, parts[2], keyHeads)};
}

/// `starts` has the position of each batch's first new token.
void NormalizeAndRotate(Importer& in, AttentionCall& call, const Operand& starts) {
    LayerNormDescriptor norm;
    norm.isRms = true;
    norm.epsilon = in.Real("qk_norm_epsilon", 1e-6F);
    if (in.Optional(14) || in.Optional(15)) {
        call.queries.tensor = LayerNorm(in, norm, call.queries.tensor, in.Input(14));
        call.keys.tensor = LayerNorm(in, norm, call.keys.tensor, in.Input(15));
    }

    const bool isInterleaved = in.Flag("rotary_interleaved");
    const std::optional<Operand> given = in.Optional(9);
    in.Optional(7);
    in.Optional(8);
    if (!in.Flag("do_rotary")) {
        return;
    }
    const Operand positions =
        given ? *given : in.Plus(in.Reshape(starts, {CountOf(starts), 1}), in.Counting(call.queries.Tokens()));
    for (Heads* heads : {&call.queries, &call.keys}) {
        *heads = RotatedAt(in, *heads, in.Input(7), in.Input(8), positions, isInterleaved);
    }
}

void ReadGroupedAttributes(Importer& in, AttentionCall& call) {
    in.Choice("k_quant_type", {"NONE"});
    in.Choice("v_quant_type", {"NONE"});
    in.Expect("kv_cache_bit_width", 0);
    in.Expect("sliding_window_cache", 0);
    in.Expect("qk_output", 0);

    AttentionDescriptor& descriptor = call.descriptor;
    descriptor.scale = ScaleOfScores(in, call.queries.Depth());
    descriptor.softcap = std::max(in.Real("softcap", 0), 0.0F);
    descriptor.lookAhead = in.Flag("causal", true) ? 0 : AttentionDescriptor::kUnlimited;
    descriptor.outputTokenAxis = Heads::kTokensBeforeHeads;
    descriptor.zeroesEmptyRows = true;

    // The window counts the query's own token.
    const int64_t window = in.Int("local_window_size", -1);
    Require(window == -1 || window > 0, "local_window_size is {}, but must be -1 or above 0", window);
    if (window > 0) {
        descriptor.lookBack = static_cast<int>(std::min<int64_t>(window - 1, INT32_MAX));
    }
    call.sinks = in.Optional(11);
    if (in.Int("smooth_softmax", -1) == 1 && !call.sinks) {
        call.sinks = in.Filled({call.queries.Count()}, call.queries.tensor.info, 0);
    }
}

/// Each batch has a length of its own, and its new tokens follow its last one in the cache.
Operand ImportGroupQueryAttention(Importer& in) {
    AttentionCall call = GroupedHeads(in);
    ReadGroupedAttributes(in, call);
    const Size batch = call.queries.Batch();
    const Size tokens = call.queries.Tokens();

    // The input has each batch's last position. A first prompt is padded at its end, so that may be among the queries.
    const Operand lengths = in.Plus(AsSigned32(in, in.Reshape(in.Input(5), {batch})), in.Integers({}, {1}));
    const Operand starts =
        in.Binary(BinaryOperation::Maximum, in.Minus(lengths, in.SizeTensor({}, {tokens})), in.Integers({}, {0}));
    NormalizeAndRotate(in, call, starts);

    const auto pastOf = [&](size_t slot, const Heads& like) {
        const std::optional<Operand> given = in.Optional(slot);
        return HeadsFirst(given ? *given : in.Filled({batch, like.Count(), 0, like.Depth()}, like.tensor.info, 0));
    };
    const Heads pastKeys = pastOf(3, call.keys);
    const Heads pastValues = pastOf(4, call.values);
    const Size total = SizeIn(in.Known(6), "total_sequence_length");
    const auto updated = [&](const Heads& past, const Heads& current) {
        return UpdateCache(in, past.tensor, current.WithTokensAt(in, past.tokenAxis), starts, past.tokenAxis,
                           Max(total, past.Tokens()), /*clearsRest=*/true);
    };
    const Operand keys = updated(pastKeys, call.keys);
    const Operand values = updated(pastValues, call.values);
    in.SetOutputs(1, {keys, values});

    const bool isCausal = call.descriptor.lookAhead == 0;
    call.mask = in.Optional(10);
    if (isCausal && !call.mask) {
        call.pastKeys = pastKeys;
        call.pastValues = pastValues;
        call.counts = starts;
    } else {
        // A bias has a column for each place in the updated cache.
        call.keys = HeadsFirst(in.SliceAxis(keys, 2, 0, total));
        call.values = HeadsFirst(in.SliceAxis(values, 2, 0, total));
        call.counts = isCausal ? in.Plus(starts, in.SizeTensor({}, {tokens})) : lengths;
    }
    return JoinHeads(in, call.AddTo(in));
}

Operand ImportFusedRotaryEmbedding(Importer& in) {
    in.Expect("is_packed_batching", 0);
    Require(in.Real("scale", 1) == 1, "a scale other than 1 is not supported");
    const Operand x = in.Input();
    const Sizes table = SizesOf(in.Input(2));
    Require(table.size() == 2 && (RankOf(x) == 3 || RankOf(x) == 4),
            "the input {} must have 3 or 4 dimensions, and the cosines {} 2", SizesOf(x), table);
    const int64_t width = in.Int("rotary_embedding_dim", 0);
    in.Ignore("num_heads");

    // Without a stated width, all of a head turns, and so the tables tell its size.
    const auto count = [&] { return width == 0 ? SizesOf(x)[2] / (table[1] * 2) : HeadCount(in, "num_heads"); };
    const Heads heads = RankOf(x) == 3 ? SplitHeads(in, x, count()) : HeadsFirst(x);
    Require(IsEqual(table[1] * 2, width == 0 ? heads.Depth() : width),
            "the cosines {} must end in half of the elements that turn", table);

    Operand positions = in.Input(1);
    if (RankOf(positions) < 2) { // that of the first token
        positions = in.Plus(in.Reshape(positions, {1, 1}), in.Counting(heads.Tokens(), positions.info.GetDataType()));
    }
    return in.Reshape(RotatedAt(in, heads, in.Input(2), in.Input(3), positions, in.Flag("interleaved")).tensor,
                      SizesOf(x));
}

constexpr Operator kFusedAttention[] = {
    {"com.microsoft.Attention", ImportProjectedAttention},
    {"com.microsoft.GroupQueryAttention", ImportGroupQueryAttention},
    {"com.microsoft.MultiHeadAttention", ImportMultiHeadAttention},
    {"com.microsoft.QAttention", ImportQuantizedAttention},
    {"com.microsoft.RotaryEmbedding", ImportFusedRotaryEmbedding},
};

} // namespace

std::span<const Operator> FusedAttentionOperators() { return kFusedAttention; }

} // namespace tenon::onnx
