#pragma once

#include "plan/Plan.hpp"

#include <vector>

namespace tenon {

/// Sets the offsets of the buffers that live in arenas or among a device's constants, and each memory's sizes. Arena
/// buffers share bytes unless some action uses both. The buffers are in order of first use.
void LayOutMemory(std::vector<Buffer>& buffers, std::vector<Memory>& memories);

} // namespace tenon
