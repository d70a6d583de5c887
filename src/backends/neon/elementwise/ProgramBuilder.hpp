#pragma once

#include "neon/Engine.hpp"
#include "neon/elementwise/Program.hpp"

#include <tenon/backend/Elementwise.hpp>

#include <span>

namespace tenon::neon {

/// The program for elementwise layers that all write one shape. Its ports are `inputs` and `outputs`, in order.
Program BuildProgram(const Kernels& kernels, std::span<const Layer> layers, std::span<const Operand> inputs,
                     std::span<const Operand> outputs, bool streams = false);

/// A program of one input and one output, of any length, that keeps the real numbers and changes their type.
Program BuildConversion(const Kernels& kernels, const ElementType& from, const ElementType& to);

} // namespace tenon::neon
