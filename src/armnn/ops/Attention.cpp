#include "ops/Transformer.hpp"

#include <algorithm>
#include <cmath>

// The Attention layer's operands and shapes. LowerAttention.cpp has its arithmetic.
namespace tenon {
namespace {

/// A list for the batch, the heads, the tokens and the depth, in the order of a layout.
Sizes InHeadLayout(const Sizes& logical, unsigned int tokenAxis) {
    Sizes sizes = {logical[0], logical[1], logical[3]};
    sizes.insert(sizes.begin() + tokenAxis, logical[2]);
    return sizes;
}

void CheckKeysAndValues(const Heads& queries, const Heads& keys, const Heads& values) {
    Require(IsEqual(keys.Depth(), queries.Depth()), "the keys have the depth {}, but the queries {}", keys.Depth(),
            queries.Depth());
    Require(IsEqual(keys.Tokens(), values.Tokens()) & IsEqual(keys.Count(), values.Count()),
            "the keys {} and the values {} must have the same heads and tokens", SizesOf(keys.tensor),
            SizesOf(values.tensor));
}

/// The batch, the heads, the queries and the depth of the values.
Sizes CheckedOutputSizes(const AttentionCall& call) {
    const Heads& queries = call.queries;
    CheckKeysAndValues(queries, call.keys, call.values);
    Require(queries.Depth() >= 1, "the queries have no depth");
    Require((call.keys.Count() >= 1) & IsEqual(queries.Count() % call.keys.Count(), 0),
            "the queries' {} heads don't divide among the keys' {}", queries.Count(), call.keys.Count());

    Sizes rows = {queries.Batch(), queries.Count(), queries.Tokens()};
    const auto joinBatch = [&](Size batch) { rows = BroadcastSizes(rows, {batch, 1, 1}); };
    joinBatch(call.keys.Batch());
    joinBatch(call.values.Batch());
    if (call.pastKeys && call.pastValues) {
        CheckKeysAndValues(queries, *call.pastKeys, *call.pastValues);
        Require(IsEqual(call.pastKeys->Count(), call.keys.Count()) &
                    IsEqual(call.pastValues->Depth(), call.values.Depth()),
                "the past values {} must have the heads and the depth of the values {}",
                SizesOf(call.pastValues->tensor), SizesOf(call.values.tensor));
        joinBatch(call.pastKeys->Batch());
        joinBatch(call.pastValues->Batch());
    }
    if (call.mask) {
        const Sizes mask = SizesOf(*call.mask);
        const Size keys = call.PastTokens() + call.keys.Tokens();
        Require(mask.size() == 4, "the mask {} must have 4 dimensions", mask);
        Require(IsEqual(mask[1], rows[1]) | IsEqual(mask[1], 1), "the mask {} doesn't suit {} heads", mask, rows[1]);
        Require(IsEqual(mask[3], keys) | IsEqual(mask[3], 1), "the mask {} doesn't suit {} keys", mask, keys);
        rows = BroadcastSizes(rows, {mask[0], 1, mask[2]});
    }
    if (call.counts) {
        Require(call.counts->info.GetDataType() == DataType::Signed32 && RankOf(*call.counts) == 1,
                "the counts are {}, but must be a vector of Signed32", *call.counts);
        joinBatch(CountOf(*call.counts));
    }
    if (call.sinks) {
        Require(AreEqual(SizesOf(*call.sinks), {rows[1]}), "the sinks are {}, but there are {} heads",
                SizesOf(*call.sinks), rows[1]);
    }
    rows.push_back(call.values.Depth());
    return rows;
}

Attention::Strides StridesOfHeads(const TensorInfo& info, unsigned int tokenAxis) {
    const Dims dims = DimsOf(info);
    const Dims strides = StridesOf(dims);
    const Dims axes = Heads{{}, tokenAxis}.Axes();
    const auto along = [&](size_t role) { return dims[axes[role]] == 1 ? 0 : strides[axes[role]]; };
    return {.batch = along(0), .head = along(1), .token = along(2)};
}

} // namespace

Dims Heads::Axes() const {
    return {tokenAxis == kTokensOutermost ? 1U : 0U, tokenAxis == kHeadsBeforeTokens ? 1U : 2U, tokenAxis, 3};
}

Operand Heads::WithTokensAt(Builder& b, unsigned int axis) const {
    return b.Transpose(tensor, InHeadLayout(Axes(), axis).Numbers());
}

AttentionCall AttentionCall::Of(const Layer& layer) {
    const auto& d = layer.Parameters<AttentionDescriptor>();
    const auto optional = [&](bool isThere, size_t slot) {
        return isThere ? std::optional(layer.inputs[slot]) : std::nullopt;
    };
    AttentionCall call{.descriptor = d,
                       .queries = {layer.inputs[0], d.queryTokenAxis},
                       .keys = {layer.inputs[1], d.keyTokenAxis},
                       .values = {layer.inputs[2], d.valueTokenAxis},
                       .mask = optional(d.hasMask, d.MaskSlot()),
                       .counts = optional(d.hasCounts, d.CountsSlot()),
                       .sinks = optional(d.hasSinks, d.SinksSlot())};
    if (d.hasPast) {
        call.pastKeys = {layer.inputs[AttentionDescriptor::kPastSlot], d.pastTokenAxis};
        call.pastValues = {layer.inputs[AttentionDescriptor::kPastSlot + 1], d.pastTokenAxis};
    }
    return call;
}

Heads AttentionCall::AddTo(Builder& b) const {
    AttentionDescriptor d = descriptor;
    d.queryTokenAxis = queries.tokenAxis;
    d.keyTokenAxis = keys.tokenAxis;
    d.valueTokenAxis = values.tokenAxis;
    d.hasPast = pastKeys.has_value();
    d.hasMask = mask.has_value();
    d.hasCounts = counts.has_value();
    d.hasSinks = sinks.has_value();

    std::vector<Operand> inputs = {queries.tensor, keys.tensor, values.tensor};
    Require(pastKeys.has_value() == pastValues.has_value(), "past keys and past values must be given together");
    if (pastKeys && pastValues) {
        d.pastTokenAxis = pastKeys->tokenAxis;
        inputs.insert(inputs.end(), {pastKeys->tensor, pastValues->tensor});
    }
    if (mask) {
        Sizes sizes = SizesOf(*mask);
        sizes.insert(sizes.begin(), 4 - std::min<size_t>(sizes.size(), 4), 1);
        inputs.push_back(b.Reshape(*mask, sizes));
    }
    for (const std::optional<Operand>& vector : {counts, sinks}) {
        if (vector) {
            inputs.push_back(*vector);
        }
    }
    return {b.Add(LayerType::Attention, d, std::move(inputs)), d.outputTokenAxis};
}

size_t AttentionInputs(const Layer& layer) { return layer.Parameters<AttentionDescriptor>().InputCount(); }

std::vector<Operand> InferAttention(const Layer& layer) {
    const auto& d = layer.Parameters<AttentionDescriptor>();
    RequireWideFloats(layer, d.MaskSlot());
    for (size_t slot = 0; slot < d.MaskSlot(); ++slot) {
        Require(RankOf(layer.inputs[slot]) == 4, "input {} is {}, but must have 4 dimensions", slot,
                layer.inputs[slot]);
    }
    Require(std::max({d.queryTokenAxis, d.keyTokenAxis, d.valueTokenAxis, d.pastTokenAxis, d.outputTokenAxis}) <= 2,
            "a token axis must be 0, 1 or 2");
    Require(std::min(d.lookBack, d.lookAhead) >= AttentionDescriptor::kUnlimited,
            "a window must be -1, which is unlimited, or no less than 0");
    Require(d.softcap >= 0 && std::isfinite(d.softcap) && std::isfinite(d.scale),
            "the scale is {} and the softcap {}, but both must be finite, and the softcap no less than 0", d.scale,
            d.softcap);

    const AttentionCall call = AttentionCall::Of(layer);
    const DataType type = layer.Input().GetDataType();
    if (call.mask) {
        const DataType ofMask = call.mask->info.GetDataType();
        Require(ofMask == type || ofMask == DataType::Boolean, "the mask is {}, but must be Boolean or {}",
                NameOf(ofMask), NameOf(type));
    }
    Require(!call.sinks || call.sinks->info.GetDataType() == type, "the sinks must be {}", NameOf(type));
    return {OutputOfInputType(layer, InHeadLayout(CheckedOutputSizes(call), d.outputTokenAxis))};
}

Attention::Attention(const Layer& layer) : descriptor(layer.Parameters<AttentionDescriptor>()) {
    const AttentionDescriptor& d = descriptor;
    const Dims out = DimsOf(layer.Output());
    const Dims axes = Heads{{}, d.outputTokenAxis}.Axes();
    batch = out[axes[0]];
    heads = out[axes[1]];
    queryTokens = out[axes[2]];
    valueDepth = out[3];
    keyHeads = DimsOf(layer.Input(1))[Heads{{}, d.keyTokenAxis}.Axes()[1]];
    depth = DimsOf(layer.Input()).back();

    const auto segment = [&](size_t slot, unsigned int keyAxis, unsigned int valueAxis) {
        return Segment{.tokens = DimsOf(layer.Input(slot))[keyAxis],
                       .keys = StridesOfHeads(layer.Input(slot), keyAxis),
                       .values = StridesOfHeads(layer.Input(slot + 1), valueAxis)};
    };
    queries = StridesOfHeads(layer.Input(), d.queryTokenAxis);
    current = segment(1, d.keyTokenAxis, d.valueTokenAxis);
    output = StridesOfHeads(layer.Output(), d.outputTokenAxis);
    if (d.hasPast) {
        past = segment(AttentionDescriptor::kPastSlot, d.pastTokenAxis, d.pastTokenAxis);
    }
    if (d.hasMask) {
        const TensorInfo& info = layer.Input(d.MaskSlot());
        mask = StridesOfHeads(info, Heads::kHeadsBeforeTokens);
        maskKeyStride = DimsOf(info).back() == 1 ? 0 : 1;
        isMaskBoolean = info.GetDataType() == DataType::Boolean;
    }
    countStride = d.hasCounts && layer.Input(d.CountsSlot()).GetNumElements() > 1 ? 1 : 0;
}

} // namespace tenon
