#pragma once

#include "ops/Lowerings.hpp"

#include <tenon/backend/NarrowProducts.hpp>

// BlockDense and BlockGather.
namespace tenon {

size_t BlockDenseInputs(const Layer& layer);
std::vector<Operand> InferBlockDense(const Layer& layer);
Results LowerBlockDense(Builder& b, const Layer& layer);

size_t BlockGatherInputs(const Layer& layer);
std::vector<Operand> InferBlockGather(const Layer& layer);
Results LowerBlockGather(Builder& b, const Layer& layer);

/// A matrix of blocks as operands. BlockFormat describes them.
struct Blocks {
    unsigned int bits;
    unsigned int depth;
    Operand levels;
    Operand scales;
    std::optional<Operand> zeroPoints;
};

/// The one that a BlockDense or a BlockGather layer reads.
Blocks BlocksOf(const Layer& layer);

/// x times the matrix's transpose.
Operand MultiplyByBlocks(Builder& b, const Operand& x, const Blocks& matrix, const std::optional<Operand>& bias = {},
                         bool quantizesInput = false);

Operand GatherFromBlocks(Builder& b, const Blocks& matrix, const Operand& indices, bool negativeFromEnd = true);

/// The levels of `bits` bits that bytes hold, as floats, along the last axis. A byte's lowest bits come first.
Operand UnpackLevels(Builder& b, const Operand& bytes, unsigned int bits);

} // namespace tenon
