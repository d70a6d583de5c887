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

    /// As in "Softmax(Float32[2,3]) -> Float32[2,3] with Beta=1 Axis=-1". Quantized types have their scales and
    /// offsets.
    std::string Describe() const;

    /// model.tenon, input_N.npy and expected_N.npy, by name.
    std::map<std::string, std::string> Files(const std::vector<Array>& expected) const;
};

} // namespace tenon::conform
