#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace tenon::conform {

/// The largest magnitude among the values that are finite, or 0.
inline double LargestFinite(const std::vector<double>& values) {
    double largest = 0;
    for (const double value : values) {
        largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
    }
    return largest;
}

} // namespace tenon::conform
