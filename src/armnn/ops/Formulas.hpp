#pragma once

#include "ops/Builder.hpp"

// Functions that several formats have, as formulas of elementwise layers.
namespace tenon {

/// t / (1 + sqrt(1 + t^2)), which is the tangent of half the angle.
Operand TangentOfHalf(Builder& b, const Operand& t);

/// The angle of a point that is neither below nor left of the origin.
Operand AngleOf(Builder& b, const Operand& up, const Operand& across);

/// Of integers. Past their width, only the sign is left.
Operand ShiftRight(Builder& b, const Operand& x, const Operand& distance);

} // namespace tenon
