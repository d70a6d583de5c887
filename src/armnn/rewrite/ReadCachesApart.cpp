#include "ops/Idioms.hpp"
#include "ops/Transformer.hpp"
#include "rewrite/Passes.hpp"
#include "rewrite/Patterns.hpp"

// A cache of a fixed length is first updated, and attention then reads the result. The same scores come from the old
// cache as the past, with the places that are overwritten hidden, and the entries as the new keys.
namespace tenon {
namespace {

using armnn::ComparisonOperation;

/// The layer that writes entries among these heads' tokens and changes nothing else, or null.
const Layer* UpdateOfTokens(const Rewriter& r, const Heads& heads) {
    const Layer* update = r.Producer(heads.tensor, LayerType::CacheUpdate);
    if (update == nullptr) {
        return nullptr;
    }
    const auto& descriptor = update->Parameters<CacheUpdateDescriptor>();
    const bool onlyOverwrites = !descriptor.clearsRest && SizesOf(update->inputs[0]) == SizesOf(heads.tensor);
    return onlyOverwrites && descriptor.axis == heads.tokenAxis ? update : nullptr;
}

/// The mask for the old cache, followed by that for `count` entries. `starts` is [batch, 1].
Operand MaskOfOldAndNew(Builder& b, const AttentionCall& call, const Operand& starts, Size count) {
    constexpr int kKeyAxis = 3;
    const Size batch = call.keys.Batch();
    const Size length = call.keys.Tokens();
    const Operand given = call.WholeMask(b);
    const Operand mask = b.BroadcastTo(given, {batch, SizesOf(given)[1], SizesOf(given)[2], length});

    armnn::GatherDescriptor inEachBatch(kKeyAxis);
    inEachBatch.m_BatchDims = 1;
    const Operand ofNew = b.Add(LayerType::Gather, inEachBatch, {mask, b.Plus(starts, b.Counting(count))});

    const Operand afterStart = b.Minus(b.Counting(length), b.Reshape(starts, {batch, 1, 1, 1}));
    const Operand isKept =
        Either(b, Compare(b, ComparisonOperation::Less, afterStart, b.SizeTensor({}, {0})),
               Compare(b, ComparisonOperation::GreaterOrEqual, afterStart, b.SizeTensor({}, {count})));
    return b.Concat({HiddenUnless(b, isKept, mask), ofNew}, kKeyAxis);
}

/// How many of the old keys must be read. If none that is there follows the entries, those end at the start.
Operand CountsOfOld(Builder& b, const Operand& counts, const Operand& starts, Size count) {
    const Operand endWithEntries =
        Compare(b, ComparisonOperation::LessOrEqual, counts, b.Plus(starts, b.SizeTensor({}, {count})));
    return Choose(b, endWithEntries, b.Binary(armnn::BinaryOperation::Minimum, counts, starts), counts);
}

std::optional<Operand> ReadCacheApart(Rewriter& r, const Layer& layer) {
    if (layer.type != LayerType::Attention) {
        return std::nullopt;
    }
    const AttentionCall whole = AttentionCall::Of(layer);
    const Layer* keys = UpdateOfTokens(r, whole.keys);
    const Layer* values = UpdateOfTokens(r, whole.values);
    const unsigned int axis = whole.keys.tokenAxis;
    const Heads output{layer.outputs[0], whole.descriptor.outputTokenAxis};
    if (whole.pastKeys || keys == nullptr || values == nullptr || whole.values.tokenAxis != axis ||
        output.Batch() != whole.keys.Batch()) {
        return std::nullopt;
    }
    const Operand& starts = keys->inputs[2];
    const Size count = SizesOf(keys->inputs[1])[axis];
    if (!AreSameTensor(starts, values->inputs[2]) || SizesOf(values->inputs[1])[axis] != count) {
        return std::nullopt;
    }

    AttentionCall apart = whole;
    apart.pastKeys = {keys->inputs[0], axis};
    apart.pastValues = {values->inputs[0], axis};
    apart.keys.tensor = keys->inputs[1];
    apart.values.tensor = values->inputs[1];
    apart.mask = MaskOfOldAndNew(r, whole, r.Reshape(starts, {whole.keys.Batch(), 1}), count);
    apart.descriptor.lookBack = apart.descriptor.lookAhead = AttentionDescriptor::kUnlimited; // the mask has them
    if (whole.counts) {
        apart.counts = CountsOfOld(r, *whole.counts, starts, count);
    }
    return apart.AddTo(r).tensor;
}

} // namespace

void ReadCachesApart(Graph& graph) {
    Rewriter::Run(graph, ReadCacheApart);
    MergeEqualLayers(graph);
}

} // namespace tenon
