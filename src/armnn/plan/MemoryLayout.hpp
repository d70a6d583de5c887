#pragma once

#include "plan/Plan.hpp"

namespace tenon {

/// Sets the offsets of the buffers that live in arenas, whose sizes `extents` has, and returns each memory's arena's
/// size. Buffers share bytes unless some action uses both.
std::vector<size_t> LayOutMemory(const Schedule& schedule, std::vector<Extent>& extents);

/// The bytes that a buffer takes in a memory.
inline size_t FootprintOf(size_t bytes, const Memory& memory) {
    return RoundUp(std::max<size_t>(bytes, 1), memory.alignment);
}

} // namespace tenon
