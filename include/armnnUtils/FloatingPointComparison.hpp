#pragma once

#include <cmath>

namespace armnnUtils {

/// Whether `actual` is no further from `expected` than that share of `expected`.
inline bool within_percentage_tolerance(float expected, float actual, float percent = 1) {
    return std::abs(actual - expected) <= std::abs(expected * (percent / 100));
}

} // namespace armnnUtils
