#pragma once

#include "delegate/Part.hpp"

namespace tenon::delegate {

struct LoadedPart {
    Part part;
    std::optional<Model> model; ///< nothing if the part has no outputs
};

struct Claim {
    /// The host makes just these partitions of their nodes.
    std::map<Places, LoadedPart> partitions;

    /// The place of each node that the host keeps, and the reason. Some follow from earlier ones.
    std::vector<std::pair<size_t, std::string>> refusals;
};

/// Finds the nodes that the options' backends take. The only test is to load a partition, so what is claimed is ready
/// to run. A partition that doesn't load is halved until the nodes to blame are found.
Claim ClaimNodes(HostGraph& graph, const ModelOptions& options);

} // namespace tenon::delegate
