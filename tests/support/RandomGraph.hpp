#pragma once

#include "Net.hpp"

namespace test {

struct GraphRecipe {
    uint32_t seed = 0;
    DataType type = DataType::Float32;
    TensorShape shape = {1, 5, 7, 3};
    bool hasConvolutions = true;

    /// If there are any, each layer is hinted to one of these backends at random.
    std::vector<std::string> hints = {};
};

/// Up to two dozen layers on tensors of one shape, with diamonds, broadcast side inputs and several outputs. None is
/// transcendental, so but for float convolutions each has one right result.
Net RandomGraph(const GraphRecipe& recipe);

} // namespace test
