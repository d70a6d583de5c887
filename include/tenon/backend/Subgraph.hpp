#pragma once

#include "Layer.hpp"
#include "Workload.hpp"

#include <string>
#include <unordered_map>
#include <vector>

namespace tenon {

/// Layers that one backend has taken, and that can run with no other backend's layer in between.
struct SubgraphView {
    std::vector<Layer> layers;    ///< each after those that it reads from; they need not all be connected
    std::vector<Operand> inputs;  ///< read here and written elsewhere, constants apart
    std::vector<Operand> outputs; ///< written here and read elsewhere
    bool fusionEnabled = true;    ///< false if the user wants a workload for each layer

    /// For each tensor, how many inputs read it. All readers outside the subgraph count as one.
    TENON_API std::unordered_map<TensorId, size_t> CountReads() const;
};

/// A workload that stands for some of a subgraph's layers.
struct Step {
    Workload workload;

    /// What its TensorPack holds: operands of the subgraph's layers or, for inputs, constants of the backend's own.
    /// The outputs must include each tensor that a layer outside the step reads. One that stays within the subgraph may
    /// have another type than its layer gives it.
    std::vector<Operand> inputs;
    std::vector<Operand> outputs;

    std::vector<size_t> layers; ///< indices into SubgraphView::layers

    /// For Backend::plansIncrementally: makes the workload for the step's layers, in the order of `layers`, with other
    /// free sizes. A size that was 0 or 1 is so again, and no other is. If it throws, the subgraph is compiled afresh.
    std::function<Workload(Span<const Layer>)> remake = nullptr;
};

/// What a backend makes of a subgraph. Layers that it doesn't mention get their workloads from the factory's rows.
struct Compilation {
    struct HandedBack {
        size_t layer = 0; ///< index into SubgraphView::layers
        std::string reason;
    };

    std::vector<Step> steps; ///< in any order

    /// Layers that go to the next backend in the list. If there are any, `steps` is ignored, and the layers that remain
    /// are offered again in new subgraphs.
    std::vector<HandedBack> handedBack;
};

} // namespace tenon
