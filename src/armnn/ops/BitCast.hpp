#pragma once

#include "ops/Builder.hpp"

// The BitCast layer, whose output has the bytes of its input and another type of the same width.
namespace tenon {

Operand BitCast(Builder& b, const Operand& x, DataType type);

std::vector<Operand> InferBitCast(const Layer& layer);

} // namespace tenon
