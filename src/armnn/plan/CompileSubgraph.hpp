#pragma once

#include <tenon/backend/Backend.hpp>

#include <map>
#include <string>
#include <vector>

namespace tenon {

/// Either steps for every layer of a subgraph, or the layers that must go elsewhere.
struct CompiledSubgraph {
    std::vector<Step> steps;               ///< checked, and in an order in which they can run
    std::map<size_t, std::string> refused; ///< by index into the subgraph's layers, with the reason
    bool failed = false;                   ///< the backend threw or broke the SDK's rules, and didn't just decline
};

/// Runs a backend's `compile`, and its factory for the layers that are left. It trusts neither.
CompiledSubgraph CompileSubgraph(const Backend& backend, const SubgraphView& subgraph);

} // namespace tenon
