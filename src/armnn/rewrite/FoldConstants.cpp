#include "rewrite/Passes.hpp"
#include "system/LimitChecks.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tenon {
namespace {

/// The most that the results of folding take at one time, so that too much is refused before any of it is computed.
size_t PeakOfFolding(const Graph& graph, const Folding& folding) {
    std::vector<size_t> readsLeft = graph.CountReads();
    std::vector<std::optional<size_t>> made(graph.tensorCount); // the new bytes of each constant
    size_t held = 0;
    size_t peak = 0;
    for (const Layer& layer : graph.layers) {
        if (IsPort(layer) || (folding.keepsDequantize && layer.type == LayerType::Dequantize) || HasFreeSizes(layer) ||
            !std::ranges::all_of(layer.inputs,
                                 [&](const Operand& input) { return input.constant || made[input.id]; })) {
            continue;
        }
        const bool isNew = layer.type != LayerType::Constant && layer.type != LayerType::Reshape;
        for (const Operand& output : layer.outputs) {
            held += made[output.id].emplace(isNew ? output.info.GetNumBytes() : 0);
        }
        peak = std::max(peak, held);
        for (const Operand& input : layer.inputs) {
            const size_t bytes = --readsLeft[input.id] == 0 ? made[input.id].value_or(0) : 0;
            if (layer.type == LayerType::Reshape) {
                made[layer.outputs[0].id] = bytes; // a view keeps them
            } else {
                held -= bytes;
            }
        }
    }
    return peak;
}

/// TryToFold, with the layer in any message.
bool FoldOrBlame(Layer& layer, const Graph& graph, const Folding& folding) {
    try {
        return TryToFold(layer, graph, folding);
    } catch (const LayerFailure& failure) {
        throw armnn::LayerValidationException(WithOrigin(graph.origin, failure.what()));
    } catch (const MemoryLimitException& failure) {
        throw MemoryLimitException(fmt::format("{}: {}", Label(layer), failure.what()));
    } catch (const armnn::Exception& failure) {
        throw armnn::LayerValidationException(
            WithOrigin(graph.origin, fmt::format("{}: {}", Label(layer), failure.what())));
    }
}

} // namespace

void FoldConstants(Graph& graph, const Folding& folding) {
    RemoveDeadLayers(graph);
    CheckRoomFor(PeakOfFolding(graph, folding), "the constants that are computed at load time");

    // A constant is let go with its last reader, so a chain of folds doesn't hold all its intermediates.
    std::vector<size_t> readsLeft = graph.CountReads();
    std::unordered_map<TensorId, Operand> folded;
    for (Layer& next : std::exchange(graph.layers, {})) {
        Layer layer = std::move(next);
        for (Operand& input : layer.inputs) {
            if (const auto known = folded.find(input.id); known != folded.end()) {
                input = known->second;
                if (--readsLeft[input.id] == 0) {
                    folded.erase(known);
                }
            }
        }
        if (!FoldOrBlame(layer, graph, folding)) {
            graph.layers.push_back(std::move(layer));
            continue;
        }
        for (Operand& output : layer.outputs) {
            folded.emplace(output.id, std::move(output));
        }
    }
    RemoveDeadLayers(graph);
}

} // namespace tenon
