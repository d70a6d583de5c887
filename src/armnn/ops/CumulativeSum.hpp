#pragma once

#include "ops/Lowerings.hpp"

#include <tenon/backend/CumulativeSum.hpp>

namespace tenon {

std::vector<Operand> InferCumulativeSum(const Layer& layer);
Results LowerCumulativeSum(Builder& b, const Layer& layer);

} // namespace tenon
