#pragma once

#include "rewrite/Rewriter.hpp"

namespace tenon {

/// PyTorch exports a group norm as a norm over the lines of [images, groups, rest], between two reshapes, which no
/// transpose can pass. This Rewriter::Rule for the second reshape computes it with the channels last instead, if its
/// input was transposed from there.
std::optional<Operand> NormalizeGroupsWithChannelsLast(Rewriter& r, const Layer& reshape);

} // namespace tenon
