#pragma once

#include "Graph.hpp"
#include "ModelBytes.hpp"

namespace tenon {

bool IsTfLite(const ModelBytes& bytes);

/// The graph of a model's first subgraph, valid and in running order. Shapes are inferred from those of the inputs.
/// Custom operators become StandIn layers, and so do unsupported builtin ones if `standInForUnsupported`. Throws
/// ParseException.
Graph ReadTfLite(const ModelBytes& bytes, bool standInForUnsupported = false);

} // namespace tenon
