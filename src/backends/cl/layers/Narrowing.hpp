#pragma once

#include <cstdint>
#include <span>

// Rounds weights to fewer bits, a vector at a time.
namespace tenon::opencl {

/// As HalfFromFloat does for each.
void NarrowToHalves(std::span<const float> values, uint16_t* halves);

/// To the 11 significant bits that a matrix instruction reads of a float.
void RoundToTf32(std::span<float> values);

} // namespace tenon::opencl
