#pragma once

#include "graph/FreeSizes.hpp"

// The numbers that a file's operators take as arguments. Each function throws LayerValidationException, with `what`
// the argument is, if it is out of range.
namespace tenon {

/// The elements of a tensor of integers that is constant, or is computed from sizes.
Sizes SizesIn(const Operand& operand, const char* what);

/// The same as numbers. It goes by Size::Number.
std::vector<int64_t> IntegersOf(const Operand& operand, const char* what);

/// The only element of such a tensor.
Size SizeIn(const Operand& operand, const char* what);
inline int64_t IntegerOf(const Operand& operand, const char* what) { return SizeIn(operand, what).Number(); }

/// A number that a descriptor is to hold.
uint32_t Unsigned(int64_t value, const char* what);
std::vector<uint32_t> AllUnsigned(const std::vector<int64_t>& values, const char* what);

/// The same for one that may be free.
Size NotNegative(Size value, const char* what);
Sizes NoneNegative(Sizes values, const char* what);

/// An axis that may count from the end.
uint32_t AxisAmong(int64_t axis, size_t rank);

/// A requested shape, in which a size of -1 takes up the rest of `count` elements.
Sizes FitShape(Sizes requested, Size count);

/// Without the named axes or, if there are none, without all that have the size 1.
Sizes Squeezed(const Sizes& sizes, const std::vector<int64_t>& axes);

} // namespace tenon
