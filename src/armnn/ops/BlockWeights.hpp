#pragma once

#include "ops/BlockProducts.hpp"

// From the ways in which files store quantized weights to a matrix of blocks.
namespace tenon {

/// Plain bytes with a scale, and perhaps a zero point, for each block along an axis.
struct BlockedBytes {
    Operand values;
    Operand scales; ///< of the values' rank, with one for each block along the axis
    std::optional<Operand> zeroPoints;
    size_t axis;
    size_t blockSize;
};

/// Whether they can be a matrix of blocks.
bool SuitBlocks(const BlockedBytes& weights);

/// Whether they are a constant whose values all fit in 4 bits, signed if its type is.
bool FitNibbles(Builder& b, const Operand& bytes);

/// The matrix whose rows are along their axis. It has 4 bits if the values are constant and fit in those.
Blocks ToBlocks(Builder& b, const BlockedBytes& weights);

/// Their real numbers, as AllRows of that matrix.
Operand DequantizeBlocks(Builder& b, const BlockedBytes& weights);

/// A whole matrix as floats, in a tensor of these sizes whose `axis` is along the matrix's rows. The optimizer gives a
/// dense layer or a Gather that reads it the blocks instead.
Operand AllRows(Builder& b, const Blocks& matrix, const Sizes& sizes, size_t axis);

/// Joins each two UInt8 levels of 4 bits along the last axis into a byte.
Operand PackNibbles(Builder& b, const Operand& levels);

/// With one axis last, and all others before it as one.
Operand AsRowsAlong(Builder& b, const Operand& x, size_t axis);

} // namespace tenon
