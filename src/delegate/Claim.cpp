#include "delegate/Claim.hpp"

#include <algorithm>
#include <set>

namespace tenon::delegate {
namespace {

/// Such a part loads on any backend, as one does that only computes a shape.
bool IsFoldedAway(const LoadedPart& loaded) {
    const auto hasLayers = [](const StepReport& step) { return !step.layers.empty(); };
    return loaded.model && std::ranges::none_of(loaded.model->Report().steps, hasLayers);
}

class Claimer {
public:
    Claimer(HostGraph& graph, const ModelOptions& options) : graph_(graph), options_(options) {
        for (size_t place = 0; place < graph.Nodes().size(); ++place) {
            if (const std::string& obstacle = graph.Nodes()[place].obstacle; !obstacle.empty()) {
                Refuse(place, obstacle);
            } else if (options.backends.empty()) {
                Refuse(place, "only CpuRef is available");
            }
        }
    }

    Claim Run() && {
        while (!TryPartitions()) {
        }
        return std::move(claim_);
    }

private:
    void Refuse(size_t place, const std::string& reason) {
        if (kept_.insert(place).second) {
            claim_.refusals.emplace_back(place, reason);
        }
    }

    /// Returns whether all have loaded. If not, it has refused at least one more node.
    bool TryPartitions() {
        const std::vector<Places> partitions = graph_.Partitions(Candidates());
        const std::set<Places> current(partitions.begin(), partitions.end());
        std::erase_if(claim_.partitions, [&](const auto& entry) { return !current.contains(entry.first); });
        for (const Places& places : partitions) {
            if (claim_.partitions.contains(places)) {
                continue;
            }
            std::optional<LoadedPart> loaded = LoadOrBlame(places);
            if (loaded && !kept_.empty() && IsFoldedAway(*loaded)) {
                for (const size_t place : places) {
                    Refuse(place, "its partition leaves nothing for a backend to do");
                }
            } else if (loaded) {
                claim_.partitions.emplace(places, std::move(*loaded));
            }
        }
        return claim_.partitions.size() == partitions.size();
    }

    /// The host computes its own weights once, where a partition would copy them out in each run.
    Places Candidates() {
        const auto isKept = [&](size_t place) { return kept_.contains(place); };
        const auto isReadByHost = [&](int tensor) {
            return std::ranges::any_of(graph_.UsesOf(tensor).readers, isKept);
        };
        Places places;
        for (size_t place = graph_.Nodes().size(); place-- > 0;) {
            const HostGraph::Node& node = graph_.Nodes()[place];
            if (node.isOfConstants && std::ranges::any_of(node.op.outputs, isReadByHost)) {
                Refuse(place, "it computes a constant for an operator that the interpreter keeps");
            }
            if (!isKept(place)) {
                places.push_back(place);
            }
        }
        std::ranges::reverse(places);
        return places;
    }

    std::optional<LoadedPart> LoadOrBlame(const Places& places) {
        std::string fault;
        try {
            return Load(places);
        } catch (const armnn::Exception& error) {
            fault = error.what();
        }

        const auto middle = places.begin() + std::ssize(places) / 2;
        bool halvesLoad = true;
        if (places.size() > 1) {
            halvesLoad &= LoadOrBlame({places.begin(), middle}).has_value();
            halvesLoad &= LoadOrBlame({middle, places.end()}).has_value();
        }
        // Nodes that only fail together are parted, by leaving one between them to the host.
        if (halvesLoad) {
            Refuse(*middle, fault);
        }
        return std::nullopt;
    }

    LoadedPart Load(const Places& places) {
        LoadedPart loaded{WritePart(graph_, places), std::nullopt};
        const Part& part = loaded.part;
        if (part.outputs.empty()) {
            return loaded;
        }
        const Model& model = loaded.model.emplace(part.Load(part.inputShapes, options_));
        const std::vector<Port>& outputs = model.Outputs(); // which throws if no sizes suit the model

        bool hasGuesses = false;
        for (size_t port = 0; port < part.inputs.size(); ++port) {
            hasGuesses |=
                ShapeFor(graph_.TensorAt(part.inputs[port]), model.Inputs()[port].info) != part.inputShapes[port];
        }
        for (size_t port = 0; !hasGuesses && port < outputs.size(); ++port) {
            if (!outputs[port].isSizedByRun && !graph_.TensorAt(part.outputs[port]).isVariable) {
                graph_.NoteShape(part.outputs[port], outputs[port].info);
            }
        }
        return loaded;
    }

    HostGraph& graph_;
    const ModelOptions& options_;
    Claim claim_;
    std::set<size_t> kept_; // by the host
};

} // namespace

Claim ClaimNodes(HostGraph& graph, const ModelOptions& options) { return Claimer(graph, options).Run(); }

} // namespace tenon::delegate
