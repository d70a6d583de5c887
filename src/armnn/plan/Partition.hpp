#pragma once

#include "graph/Graph.hpp"
#include "sdk/NamedBackend.hpp"

#include <string>
#include <vector>

namespace tenon {

struct Placement {
    size_t backend = 0; ///< index into the preference list
    std::vector<Refusal> refusals;
};

struct Partitioning {
    /// One for each layer of the graph. Those of ports and tables mean nothing.
    std::vector<Placement> placements;

    /// In an order in which they can run. Their `layers` index the graph's.
    std::vector<Step> steps;
};

/// Gives each layer to the first backend that takes it, and has the backends compile their subgraphs. What a backend
/// fails to compile goes to the next. Throws InvalidArgumentException with every refusal if layers are left over.
Partitioning Partition(const Graph& graph, const std::vector<NamedBackend>& backends, bool fusionEnabled,
                       const Warn& warn);

} // namespace tenon
