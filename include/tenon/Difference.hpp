#pragma once

#include "Array.hpp"
#include "Precision.hpp"

#include <optional>
#include <string>

namespace tenon {

/// How far two results may be apart and still agree. The default is not at all. NaN agrees only with NaN.
struct Tolerance {
    int64_t steps = 0;    ///< for quantized values
    double absolute = 0;  ///< for floats, as are the next two, which add to it
    double relative = 0;  ///< of the expected value
    double ofLargest = 0; ///< of the largest finite one that is expected, for sums whose terms cancel
    double outliers = 0;  ///< the share of values that may be past all this
};

/// What docs/numerics.md allows between two built-in backends for one layer, given the same inputs. `operation` is
/// its OperationName.
TENON_API Tolerance ToleranceOf(const std::string& operation, DataType output, Precision precision = Precision::Exact);

/// Says how `actual` differs from `expected`, or nothing if they agree.
TENON_API std::optional<std::string> Difference(const Array& actual, const Array& expected,
                                                const Tolerance& tolerance = {});

} // namespace tenon
