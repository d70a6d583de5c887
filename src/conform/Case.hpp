#pragma once

#include "graph/Graph.hpp"

#include <tenon/Array.hpp>

#include <map>
#include <span>
#include <vector>

namespace tenon::conform {

using Tensors = std::map<TensorId, Array>;

/// Valid layers, each after those that it reads from, with all that is needed to run them.
struct Case {
    std::vector<Layer> layers;
    Tensors inputs; ///< all that the layers read and don't write, constants apart
    std::vector<Operand> outputs;

    /// With Input, Constant and Output layers, and resolved. Its ports are in the order of `inputs` and `outputs`.
    Graph ToGraph() const;

    /// As in "Addition(Float32[2,3], Float32[3]) -> Float32[2,3]".
    std::string Describe() const;

    /// Writes model.tenon, input_N.npy and expected_N.npy to a folder, which it makes.
    void Save(const std::string& folder, const std::vector<Array>& expected) const;
};

} // namespace tenon::conform
