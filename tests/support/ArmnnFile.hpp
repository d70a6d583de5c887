#pragma once

#include <cstdint>
#include <vector>

namespace test {

constexpr uint8_t kArmnnReduce = 61;

/// In Arm NN's current layout: a depthwise convolution of Float32[1,1,2,2] with its weights on a slot, squared, and
/// then the layer of the given kind, which sums.
std::vector<uint8_t> ArmnnFile(uint8_t lastKind = kArmnnReduce);

} // namespace test
