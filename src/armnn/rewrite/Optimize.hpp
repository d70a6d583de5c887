#pragma once

#include "graph/Graph.hpp"

namespace tenon {

enum class Rewrites {
    Needed, ///< those that backends count on, and those that decide which bytes a quantized tensor gets
    All,
};

/// The one optimizer, for a resolved graph from any source. It knows no backend, and what it makes holds for all
/// values of the free sizes. Quantized and Float16 weights stay as they are stored, so the result is fit to be saved.
void Rewrite(Graph& graph, Rewrites rewrites);

/// Rewrites it, and then folds all that is constant.
void Optimize(Graph& graph, Rewrites rewrites);

} // namespace tenon
