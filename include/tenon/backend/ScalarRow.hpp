#pragma once

#include "ScalarMath.hpp"

#include <variant>

namespace tenon {

/// A row of the elementwise table as a function on single numbers. A loop that calls it is compiled once for each kind
/// of number, where one inside VisitScalarRow is compiled for each row too.
template <typename T>
struct ScalarRow {
    size_t arity = 0;
    T (*apply)(ScalarMath<T>& math, const T* operands) = nullptr;

    /// The result for `operand(0)`, `operand(1)` and so on. A predicate gives 0 or 1.
    template <typename Operand>
    T operator()(ScalarMath<T>& math, Operand operand) const {
        const T operands[] = {operand(0), arity > 1 ? operand(1) : T(), arity > 2 ? operand(2) : T()};
        return apply(math, operands);
    }
};

using AnyScalarRow = std::variant<ScalarRow<float>, ScalarRow<double>, ScalarRow<int64_t>>;

/// The operation's row in its domain. Throws InvalidArgumentException for a function of reals in a domain of integers.
TENON_API AnyScalarRow FindScalarRow(const Elementwise& operation);

} // namespace tenon
