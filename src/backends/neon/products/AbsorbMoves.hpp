#pragma once

#include "neon/products/Chain.hpp"

namespace tenon::neon {

/// Gives each stage the layers before and after it that its Placement can stand for.
void AbsorbMoves(std::vector<StagedStep>& steps, const SubgraphView& subgraph);

} // namespace tenon::neon
