#pragma once

#include "neon/Engine.hpp"
#include "neon/elementwise/Program.hpp"

#include <tenon/backend/Elementwise.hpp>

#include <span>

namespace tenon::neon {

/// The program for elementwise layers that all write one shape. Its ports are `inputs` and `outputs`, in order.
Program BuildProgram(const Kernels& kernels, std::span<const Layer> layers, std::span<const Operand> inputs,
                     std::span<const Operand> outputs, bool streams = false);

/// Whether a program with these inputs is the same for other free sizes: each has the output's shape, or is one fixed
/// block that repeats.
bool ServesAllSizes(std::span<const Operand> inputs, const Operand& output);

/// A program of one input and one output, of any length, that keeps the real numbers and changes their type.
Program BuildConversion(const Kernels& kernels, const ElementType& from, const ElementType& to);

} // namespace tenon::neon
