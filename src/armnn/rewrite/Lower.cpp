#include "ops/Builder.hpp"
#include "ops/Recurrent.hpp"
#include "rewrite/Passes.hpp"
#include "system/LimitChecks.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tenon {
namespace {

constexpr Folding kForExample = {.usesExample = true};

/// The layers that stand for one, which end in its own outputs. None if it has no lowering.
std::vector<Layer> PartsOf(const Layer& whole, Graph& graph) {
    const auto lower = LoweringOf(whole);
    if (lower == nullptr) {
        return {};
    }
    Graph parts = graph.WithoutLayers();
    Builder b(parts, kForExample);
    b.StandFor(whole);
    const std::vector<Operand> results = lower(b, whole);

    std::unordered_map<TensorId, TensorId> outputIds;
    for (size_t slot = 0; slot < results.size(); ++slot) {
        const Operand& output = whole.outputs[slot];
        const Operand result = b.Reshape(b.As(results[slot], output.info), SizesOf(output));
        if (!result.constant && result.id >= graph.tensorCount && outputIds.emplace(result.id, output.id).second) {
            continue;
        }
        // It is a constant, an input or another of the outputs. If it is a constant, this layer is folded later.
        parts.layers.push_back({LayerType::Reshape,
                                Share(ReshapeTo(SizesOf(output))),
                                {result},
                                {output},
                                whole.name,
                                whole.index,
                                whole.preferredBackend});
    }
    b.NameRequirements([&] { return Label(whole); });
    RenameTensors(parts.layers, outputIds);
    graph.tensorCount = parts.tensorCount;
    return std::move(parts.layers);
}

class Lowerer {
public:
    /// `reference` is CpuRef's, or null.
    Lowerer(Graph& graph, const WorkloadFactory* reference) : graph_(graph), reference_(reference) {}

    /// The first backend that takes a layer, whole or in parts, decides. If none does, it is lowered as far as it goes.
    void Place(Layer layer, const std::vector<const WorkloadFactory*>& backends) {
        const bool isWanted =
            LoweringOf(layer) == nullptr || (!backends.empty() && TakesWhole(*backends[0], layer)) ||
            (IsLongRecurrence(layer) && std::ranges::any_of(backends, [&](const WorkloadFactory* backend) {
                 return backend != reference_ && TakesWhole(*backend, layer);
             }));
        std::vector<Layer> parts = isWanted ? std::vector<Layer>() : Parts(layer);
        const auto takesParts = [&](const WorkloadFactory* backend) {
            return std::ranges::all_of(parts, [&](const Layer& part) { return Takes(*backend, part); });
        };
        const auto decider =
            parts.empty() ? backends.end() : std::ranges::find_if(backends, [&](const WorkloadFactory* backend) {
                return TakesWhole(*backend, layer) || takesParts(backend);
            });
        if (parts.empty() || (decider != backends.end() && TakesWhole(**decider, layer))) {
            graph_.layers.push_back(std::move(layer));
            return;
        }
        for (Layer& part : parts) {
            Place(std::move(part), backends);
        }
    }

private:
    /// A check that throws is reported by the partitioner.
    bool TakesWhole(const WorkloadFactory& backend, const Layer& layer) const {
        if (IsTable(layer) || (layer.type == LayerType::Reshape && layer.inputs[0].constant && !NeedsFloats(layer))) {
            return true; // no backend has to
        }
        bool takes = false;
        FailureOf([&] { takes = !NeedsFloats(layer) && !backend.Refuse(Bound(layer, graph_.sizes->Example())); });
        return takes;
    }

    bool Takes(const WorkloadFactory& backend, const Layer& layer) {
        if (TakesWhole(backend, layer)) {
            return true;
        }
        const std::vector<Layer> parts = Parts(layer);
        return !parts.empty() && std::ranges::all_of(parts, [&](const Layer& part) { return Takes(backend, part); });
    }

    std::vector<Layer> Parts(const Layer& layer) {
        try {
            return PartsOf(layer, graph_);
        } catch (const armnn::Exception& error) {
            throw armnn::LayerValidationException(
                WithOrigin(graph_.origin, fmt::format("{}: {}", Label(layer), FaultOrRethrow(error))));
        }
    }

    Graph& graph_;
    const WorkloadFactory* reference_;
};

} // namespace

void Lower(Graph& graph, const std::vector<NamedBackend>& backends) {
    const auto reference = std::ranges::find(backends, "CpuRef", &NamedBackend::id);
    Lowerer lowerer(graph, reference == backends.end() ? nullptr : &reference->backend.factory);
    std::vector<const WorkloadFactory*> asked;
    std::vector<Layer> layers = std::exchange(graph.layers, {});
    graph.layers.reserve(layers.size());
    for (Layer& layer : layers) {
        asked.clear();
        for (const NamedBackend& backend : backends) {
            asked.insert(backend.id == layer.preferredBackend ? asked.begin() : asked.end(), &backend.backend.factory);
        }
        lowerer.Place(std::move(layer), asked);
        CheckLayerLimit(graph);
    }
}

void LowerFor(Graph& graph, const std::vector<NamedBackend>& backends) {
    // Backends judge a layer by its constants, and lowering makes more.
    FoldConstants(graph, kForExample);
    Lower(graph, backends);
    MakeChannelsLast(graph);
    FoldConstants(graph, kForExample);
    RemoveIdleClamps(graph);
    MarkPrecision(graph, std::ranges::max_element(backends, {}, &NamedBackend::precision)->precision);
}

} // namespace tenon
