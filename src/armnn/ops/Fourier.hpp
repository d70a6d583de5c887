#pragma once

#include "ops/Lowerings.hpp"

#include <tenon/backend/Fourier.hpp>

// A tensor of complex numbers has a last axis of 2, for the real and the imaginary part.
namespace tenon {

std::vector<Operand> InferDft(const Layer& layer);

/// For a backend that has no kernel, or none for this length.
Results LowerDft(Builder& b, const Layer& layer);

/// An axis cut, or padded with zeros, to a length.
Operand WithLength(Builder& b, const Operand& x, size_t axis, Size length);

/// The transform along an axis other than the last, which has the size 1 or 2.
Operand Transform(Builder& b, const DftDescriptor& descriptor, const Operand& x, size_t axis);

/// The first factor may be real, with a last axis of 1.
Operand ComplexTimes(Builder& b, const Operand& x, const Operand& y);

/// The real or the imaginary parts, with a last axis of 1.
Operand ComplexPart(Builder& b, const Operand& x, size_t part);

} // namespace tenon
