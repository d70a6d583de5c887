#include "ops/Builder.hpp"
#include "rewrite/Passes.hpp"
#include "system/LimitChecks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace tenon {
namespace {

/// The layers that stand for one. Those of constants are folded as they come.
class Parts final : public Builder {
public:
    Parts(Graph& graph, const Layer& whole, const WorkloadFactory& reference)
        : graph_(graph), whole_(whole), reference_(reference) {}

    /// Makes a result the whole's output. A constant one stays as a Constant layer.
    void Bind(const Operand& made, const Operand& output) {
        const Operand result = Reshape(As(made, output.info), DimsOf(output));
        const bool isFree = !result.constant && result.id >= firstId_;
        if (!isFree) {
            layers.push_back(Named(result.constant ? Layer{LayerType::Constant,
                                                           Share(armnn::NullDescriptor()),
                                                           {},
                                                           {{output.id, output.info, result.constant}}}
                                                   : Layer{LayerType::Reshape,
                                                           Share(armnn::ReshapeDescriptor(output.info.GetShape())),
                                                           {result},
                                                           {output}}));
        } else if (!renames_.emplace(result.id, output.id).second) {
            layers.push_back(Named(
                {LayerType::Reshape, Share(armnn::ReshapeDescriptor(output.info.GetShape())), {result}, {output}}));
        }
    }

    std::vector<Layer> Finish() && {
        for (Layer& layer : layers) {
            for (std::vector<Operand>* operands : {&layer.inputs, &layer.outputs}) {
                for (Operand& operand : *operands) {
                    operand.id = renames_.contains(operand.id) ? renames_[operand.id] : operand.id;
                }
            }
        }
        return std::move(layers);
    }

    std::vector<Layer> layers;

private:
    Layer Named(Layer layer) const {
        layer.name = whole_.name;
        layer.index = whole_.index;
        layer.preferredBackend = whole_.preferredBackend;
        return layer;
    }

    std::vector<Operand> Append(Layer layer) override {
        for (Operand& output : layer.outputs) {
            output.id = graph_.tensorCount++;
        }
        ValidateLayer(layer);
        layer = Named(std::move(layer));
        return TryToFoldInParts(layer, reference_) ? layer.outputs : layers.emplace_back(std::move(layer)).outputs;
    }

    Graph& graph_;
    const Layer& whole_;
    const WorkloadFactory& reference_;
    TensorId firstId_ = graph_.tensorCount;
    std::map<TensorId, TensorId> renames_;
};

class Lowerer {
public:
    Lowerer(Graph& graph, const WorkloadFactory& reference) : graph_(graph), reference_(reference) {}

    /// The first backend that takes a layer, whole or in parts, decides. If none does, it is lowered as far as it goes.
    void Place(Layer layer, const std::vector<const WorkloadFactory*>& backends, std::vector<Layer>& placed) {
        const bool isWanted = !backends.empty() && TakesWhole(*backends[0], layer);
        std::vector<Layer> parts = isWanted ? std::vector<Layer>() : PartsOf(layer);
        const auto takesParts = [&](const WorkloadFactory* backend) {
            return std::ranges::all_of(parts, [&](const Layer& part) { return Takes(*backend, part); });
        };
        const auto decider =
            parts.empty() ? backends.end() : std::ranges::find_if(backends, [&](const WorkloadFactory* backend) {
                return TakesWhole(*backend, layer) || takesParts(backend);
            });
        if (parts.empty() || (decider != backends.end() && TakesWhole(**decider, layer))) {
            placed.push_back(std::move(layer));
            return;
        }
        for (Layer& part : parts) {
            Place(std::move(part), backends, placed);
        }
    }

private:
    /// A check that throws is reported by the partitioner.
    static bool TakesWhole(const WorkloadFactory& backend, const Layer& layer) {
        bool takes = false;
        FailureOf(
            [&] { takes = layer.type == LayerType::Constant || (!NeedsFloats(layer) && !backend.Refuse(layer)); });
        return takes;
    }

    bool Takes(const WorkloadFactory& backend, const Layer& layer) {
        if (TakesWhole(backend, layer)) {
            return true;
        }
        const std::vector<Layer> parts = PartsOf(layer);
        return !parts.empty() && std::ranges::all_of(parts, [&](const Layer& part) { return Takes(backend, part); });
    }

    /// None if it has no lowering.
    std::vector<Layer> PartsOf(const Layer& layer) {
        const auto lower = LoweringOf(layer);
        if (lower == nullptr) {
            return {};
        }
        try {
            Parts parts(graph_, layer, reference_);
            const std::vector<Operand> results = lower(parts, layer);
            for (size_t slot = 0; slot < results.size(); ++slot) {
                parts.Bind(results[slot], layer.outputs[slot]);
            }
            return std::move(parts).Finish();
        } catch (const armnn::Exception& error) {
            throw armnn::LayerValidationException(
                WithOrigin(graph_.origin, fmt::format("{}: {}", Label(layer), FaultOrRethrow(error))));
        }
    }

    Graph& graph_;
    const WorkloadFactory& reference_;
};

} // namespace

bool TryToFoldInParts(Layer& layer, const WorkloadFactory& reference) {
    if (TryToFold(layer, reference)) {
        return true;
    }
    const auto lower = LoweringOf(layer);
    if (lower == nullptr ||
        !std::ranges::all_of(layer.inputs, [](const Operand& input) { return input.constant != nullptr; })) {
        return false;
    }

    Graph unused;
    Parts parts(unused, layer, reference);
    const std::vector<Operand> results = lower(parts, layer);
    for (size_t slot = 0; slot < results.size(); ++slot) {
        layer.outputs[slot].constant = parts.As(results[slot], layer.Output(slot)).constant;
    }
    return !results.empty();
}

void Lower(Graph& graph, const std::vector<NamedBackend>& backends, const WorkloadFactory& reference) {
    graph.firstPartId = graph.tensorCount;
    Lowerer lowerer(graph, reference);
    for (Layer& layer : std::exchange(graph.layers, {})) {
        std::vector<const WorkloadFactory*> asked;
        for (const NamedBackend& backend : backends) {
            asked.insert(backend.id == layer.preferredBackend ? asked.begin() : asked.end(), &backend.backend.factory);
        }
        lowerer.Place(std::move(layer), asked, graph.layers);
        CheckLayerLimit(graph);
    }
}

void CleanUp(Graph& graph, const std::vector<NamedBackend>& backends, const WorkloadFactory& reference) {
    const auto simplify = [&] {
        RemoveIdleClamps(graph);
        MakeChannelsLast(graph);
        RemoveDeadLayers(graph);
        FoldConstants(graph, reference);
        RemoveDeadLayers(graph);
    };

    // Backends judge a layer by its constants, and lowering makes more.
    simplify();
    Lower(graph, backends, reference);
    simplify();
    MarkPrecision(graph, std::ranges::max_element(backends, {}, &NamedBackend::precision)->precision);
}

} // namespace tenon
