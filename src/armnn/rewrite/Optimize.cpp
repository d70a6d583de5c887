#include "rewrite/Optimize.hpp"

#include "rewrite/Passes.hpp"

#include <algorithm>

namespace tenon {
namespace {

/// Such a graph may have layers that FoldQuantization makes quantized, and that then round otherwise than in floats.
bool QuantizesDequantized(const Graph& graph) {
    return HasLayer(graph, LayerType::Quantize) && std::ranges::any_of(graph.layers, [](const Layer& layer) {
               return layer.type == LayerType::Dequantize && layer.Input().IsQuantized();
           });
}

/// A program that says where a layer is to run expects to find that layer there.
bool HasBackendHints(const Graph& graph) {
    return std::ranges::any_of(graph.layers, [](const Layer& layer) { return !layer.preferredBackend.empty(); });
}

} // namespace

void Rewrite(Graph& graph, Rewrites rewrites) {
    graph.firstPartId = graph.tensorCount;
    RemoveDeadLayers(graph);
    const bool improves = (rewrites == Rewrites::All || QuantizesDequantized(graph)) && !HasBackendHints(graph);

    MakeChannelsLast(graph);
    if (improves) {
        ReadWeightsAsStored(graph);
    }
    FoldConstants(graph, {.keepsDequantize = true});
    if (improves) {
        // Sinking takes patterns apart, but also brings more of them, and of their transposes, within reach.
        FindTransformerLayers(graph);
        SinkTransposes(graph);
        FindTransformerLayers(graph);
        FoldArithmetic(graph);
    }
    if (improves && HasLayer(graph, LayerType::Attention)) {
        MergeEqualLayers(graph);
    }
    if (improves && HasLayer(graph, LayerType::Dequantize)) {
        FoldQuantization(graph);
    }
    if (improves) {
        KeepWeightsNarrow(graph);
    }
}

void Optimize(Graph& graph, Rewrites rewrites) {
    Rewrite(graph, rewrites);
    FoldConstants(graph, Folding());
    RemoveIdleClamps(graph);
}

} // namespace tenon
