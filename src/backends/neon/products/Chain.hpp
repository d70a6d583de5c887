#pragma once

#include "neon/products/Stage.hpp"

#include <tenon/backend/Subgraph.hpp>

namespace tenon::neon {

/// Joins steps where that is expected to be faster: one after another on bands of rows, so that what lies between them
/// stays in a core's cache, and threads wait for each other once. `stages` has each step's, or null.
/// It also tells each stage which one runs after it, and where its threads' scratch is.
std::vector<Step> JoinIntoChains(std::vector<Step> steps, const std::vector<std::shared_ptr<Stage>>& stages,
                                 const SubgraphView& subgraph);

} // namespace tenon::neon
