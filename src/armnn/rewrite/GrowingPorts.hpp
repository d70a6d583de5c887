#pragma once

#include "graph/Graph.hpp"
#include "rewrite/FlaggedBranch.hpp"
#include "rewrite/Optimize.hpp"

#include <compare>
#include <optional>
#include <span>

// A decoder takes its cache as an input, and gives it back with a few more entries. A caller that keeps the cache needs
// only those, and so no run has to copy the rest.
namespace tenon {

/// An output that is an input of the next run, by their places among the public ports.
struct TiedPorts {
    size_t output = 0;
    size_t input = 0;

    auto operator<=>(const TiedPorts& other) const = default;
};

/// How a tied output is its input with new entries.
struct Growth {
    TiedPorts ports;
    size_t axis = 0;
    DataType type{}; ///< that it is computed in, which may be wider than the ports'
    Size length;     ///< of the output along the axis

    /// Unless the entries follow the last one: which of the further outputs has each batch's start.
    std::optional<size_t> starts = {};
};

/// The axes along which a tied output may be longer than its input, and is never shorter. It adds to the table of
/// sizes.
Dims GrowingAxes(const Graph& graph, TiedPorts ports);

/// Those of the ties in which nothing but Attention layers would notice another layout.
std::vector<Growth> FindGrowths(const Graph& graph, std::span<const TiedPorts> ties);

/// Gives their outputs only the new entries, and adds the outputs of starts after all others. Both ports then have the
/// growth's type and its axis outermost, so that a cache can grow without moving.
void GiveOnlyNewEntries(Graph& graph, std::span<const Growth> growths, Rewrites rewrites);

/// How a model's tied tensors grow.
struct GrowingGraph {
    std::vector<Dims> growingAxes = {};           ///< by tie
    std::vector<Growth> growths = {};             ///< of those that can grow in place
    std::shared_ptr<const Graph> graph = nullptr; ///< that gives only their new entries; null if there are none
    std::optional<Flag> flag = {};                ///< if that graph is one branch of the model's
};

/// All of the above, for a plain graph or a merged decoder. The graph stays as it is.
GrowingGraph MakeGrowingGraph(const Graph& graph, std::span<const TiedPorts> ties, Rewrites rewrites);

} // namespace tenon
