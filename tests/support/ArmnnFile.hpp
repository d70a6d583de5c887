#pragma once

#include <cstdint>
#include <vector>

namespace test {

constexpr uint8_t kArmnnReduce = 61;

/// In Arm NN's current layout: a depthwise convolution of Float32[1,1,2,2] with its weights on a slot, squared, and
/// then the layer of the given kind, which sums.
std::vector<uint8_t> ArmnnFile(uint8_t lastKind = kArmnnReduce);

/// A Reshape of Float32[2,3] to the sizes `target`, whose output is declared as [3,2].
std::vector<uint8_t> ArmnnReshapeFile(const std::vector<int32_t>& target);

} // namespace test
