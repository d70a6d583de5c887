#include "plan/Partition.hpp"

#include "graph/Order.hpp"
#include "ops/Operators.hpp"
#include "plan/CompileSubgraph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

namespace tenon {
namespace {

/// Indices of layers of the graph, each after those that it reads from.
using Members = std::vector<size_t>;

class Partitioner {
public:
    Partitioner(const Graph& graph, const std::vector<NamedBackend>& backends, bool fusionEnabled, const Warn& warn)
        : graph_(graph), backends_(backends), fusionEnabled_(fusionEnabled), warn_(warn), reads_(graph.CountReads()) {
        result_.placements.resize(graph.layers.size());
    }

    Partitioning Run() && {
        Members all;
        for (size_t index = 0; index < graph_.layers.size(); ++index) {
            if (!IsPort(graph_.layers[index]) && !IsTable(graph_.layers[index])) {
                all.push_back(index);
            }
        }
        Place(all);
        Split(all);
        while (!pending_.empty()) {
            const Members members = std::move(pending_.back());
            pending_.pop_back();
            Compile(members);
        }
        for (const size_t index : all) {
            WarnIfHintWasMissed(index);
        }
        return std::move(result_);
    }

private:
    /// The backend to ask once `refused` have said no: the hinted one, and then the list in order.
    size_t Candidate(const Layer& layer, size_t refused) const {
        const auto hinted = static_cast<size_t>(
            std::ranges::find(backends_, layer.preferredBackend, &NamedBackend::id) - backends_.begin());
        if (hinted == backends_.size() || refused > hinted) {
            return refused;
        }
        return refused == 0 ? hinted : refused - 1;
    }

    bool TryToPlace(size_t index) {
        const Layer& layer = graph_.layers[index];
        Placement& placement = result_.placements[index];
        while (placement.refusals.size() < backends_.size()) {
            placement.backend = Candidate(layer, placement.refusals.size());
            const NamedBackend& candidate = backends_[placement.backend];
            Objection objection;
            if (const auto failure = FailureOf([&] { objection = candidate.backend.factory.Refuse(layer); })) {
                objection = "failed while checking it: " + *failure;
                WarnOnce(candidate, layer, *objection);
            }
            if (!objection) {
                return true;
            }
            placement.refusals.push_back({candidate.id, *objection});
        }
        return false;
    }

    /// Moves each layer to its next backend. Layers that are left over for the same reasons are reported once.
    void Place(const Members& members) {
        std::string message;
        std::set<std::string> reported;
        size_t leftOver = 0;
        for (const size_t index : members) {
            if (TryToPlace(index)) {
                continue;
            }
            ++leftOver;
            std::string reasons;
            for (const Refusal& refusal : result_.placements[index].refusals) {
                reasons += fmt::format("\n  {} {}", refusal.backend, refusal.reason);
            }
            if (reported.insert(reasons).second) {
                message += fmt::format("{}no backend takes {}:{}", message.empty() ? "" : "\n",
                                       Label(graph_.layers[index]), reasons);
            }
        }
        if (leftOver > reported.size()) {
            message += fmt::format("\nand {} more, for the same reasons", leftOver - reported.size());
        }
        if (leftOver > 0) {
            throw armnn::InvalidArgumentException(WithOrigin(graph_.origin, message));
        }
    }

    /// Orders layers so as to change backend seldom, and cuts where it changes. Since each piece is a stretch of one
    /// valid order, no two can depend on each other.
    void Split(const Members& members) {
        std::vector<size_t> backends(members.size());
        std::ranges::transform(members, backends.begin(),
                               [&](size_t index) { return result_.placements[index].backend; });
        const Dependencies dependencies(members.size(),
                                        [&](size_t member) -> const Layer& { return graph_.layers[members[member]]; });

        std::vector<Members> pieces;
        size_t current = backends_.size();
        for (const size_t member : dependencies.Sort(backends)) {
            if (std::exchange(current, backends[member]) != backends[member]) {
                pieces.emplace_back();
            }
            pieces.back().push_back(members[member]);
        }
        pending_.insert(pending_.end(), pieces.rbegin(), pieces.rend());
    }

    SubgraphView ViewOf(const Members& members) const {
        SubgraphView view;
        view.fusionEnabled = fusionEnabled_;
        std::unordered_map<TensorId, size_t> readsInside;
        std::unordered_set<TensorId> seen;
        for (const size_t index : members) {
            const Layer& layer = view.layers.emplace_back(graph_.layers[index]);
            for (const Operand& input : layer.inputs) {
                ++readsInside[input.id];
                if (!input.constant && seen.insert(input.id).second) {
                    view.inputs.push_back(input);
                }
            }
            for (const Operand& output : layer.outputs) {
                seen.insert(output.id);
            }
        }
        for (const Layer& layer : view.layers) {
            std::ranges::copy_if(layer.outputs, std::back_inserter(view.outputs),
                                 [&](const Operand& output) { return reads_[output.id] > readsInside[output.id]; });
        }
        return view;
    }

    void Compile(const Members& members) {
        const NamedBackend& backend = backends_[result_.placements[members[0]].backend];
        CompiledSubgraph compiled = CompileSubgraph(backend.backend, ViewOf(members));
        if (compiled.refused.empty()) {
            for (Step& step : compiled.steps) {
                for (size_t& layer : step.layers) {
                    layer = members[layer];
                }
                result_.steps.push_back(std::move(step));
            }
            return;
        }

        Members moved;
        for (const auto& [member, reason] : compiled.refused) {
            moved.push_back(members[member]);
            result_.placements[moved.back()].refusals.push_back({backend.id, reason});
            if (compiled.failed) {
                WarnOnce(backend, graph_.layers[moved.back()], reason);
            }
        }
        Place(moved);
        Split(members);
    }

    void WarnOnce(const NamedBackend& backend, const Layer& layer, const std::string& reason) {
        if (warned_.emplace(backend.id, reason).second) {
            warn_(fmt::format("{}: {} {}", Label(layer), Label(backend), reason));
        }
    }

    void WarnIfHintWasMissed(size_t index) {
        const Layer& layer = graph_.layers[index];
        const Placement& placement = result_.placements[index];
        const std::string& hint = layer.preferredBackend;
        if (hint.empty() || hint == backends_[placement.backend].id) {
            return;
        }
        const bool wasAsked = !placement.refusals.empty() && placement.refusals[0].backend == hint;
        warn_(fmt::format(
            "{} runs on {} despite its hint: {} {}", Label(layer), backends_[placement.backend].id, Printable(hint),
            wasAsked ? placement.refusals[0].reason : "is not an available backend of the preference list"));
    }

    const Graph& graph_;
    const std::vector<NamedBackend>& backends_;
    bool fusionEnabled_;
    const Warn& warn_;
    std::set<std::pair<std::string, std::string>> warned_;
    std::vector<size_t> reads_;
    std::vector<Members> pending_; // subgraphs to compile, the next one last
    Partitioning result_;
};

} // namespace

Partitioning Partition(const Graph& graph, const std::vector<NamedBackend>& backends, bool fusionEnabled,
                       const Warn& warn) {
    return Partitioner(graph, backends, fusionEnabled, warn).Run();
}

} // namespace tenon
