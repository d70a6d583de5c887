#pragma once

#include "graph/Graph.hpp"

#include <tenon/backend/WorkloadFactory.hpp>

namespace tenon {

/// Which layers are computed now, and not in each run. Only those whose inputs are all constant can be.
struct Folding {
    /// In each output. While a file is read it is few, since a layer may yet turn out to be dead.
    size_t mostElements = SIZE_MAX;

    /// Leaves quantized and Float16 weights as they are, for a rewrite to find or a file to save.
    bool keepsDequantize = false;

    /// Also folds what is empty for the example of the graph's free sizes, and assumes that it is.
    bool usesExample = false;

    /// Only the results' shapes and types are wanted, so constants may be left with the wrong elements.
    bool isDryRun = false;

    static Folding DryRun() { return {.mostElements = 0, .isDryRun = true}; }
    static Folding None() { return {.mostElements = 0}; }
    static Folding OfShapes() { return {.mostElements = 4096}; }
};

/// Gives a valid layer's outputs their constants, if it can and may. A large one is computed once for a model: the
/// graph's pool has it by the operator and its inputs' keys.
bool TryToFold(Layer& layer, const Graph& graph, const Folding& folding);

/// CpuRef's. It and the next are defined beside the registry, so that this part of the core knows no backend.
const WorkloadFactory& ReferenceFactory();

/// CpuAcc's on one thread, or an empty one if it can't run here.
const WorkloadFactory& FastFactory();

} // namespace tenon
