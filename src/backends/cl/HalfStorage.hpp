#pragma once

#include <tenon/backend/Fusion.hpp>

namespace tenon::opencl {

/// Gives the type Float16 to each tensor that the core allows it for and that one of the subgraph's kernels stores for
/// others. Results that stay in a kernel's registers are not rounded. `views` are in the subgraph's order.
void StoreAsHalves(const SubgraphView& subgraph, std::vector<FusedGroup>& groups, std::vector<Step>& views);

} // namespace tenon::opencl
