#pragma once

namespace armnn {

/// Where a caller's buffer comes from. Tenon takes ordinary host memory (Undefined or Malloc) and refuses the rest.
enum class MemorySource { Undefined = 0, Malloc = 1, DmaBuf = 2, DmaBufProtected = 4, Gralloc = 8 };

using MemorySourceFlags = unsigned int;

template <typename... Sources>
constexpr MemorySourceFlags Combine(MemorySource first, Sources... rest) {
    return (static_cast<MemorySourceFlags>(first) | ... | static_cast<MemorySourceFlags>(rest));
}

constexpr bool CheckFlag(MemorySourceFlags flags, MemorySource source) { return (flags & Combine(source)) != 0; }

} // namespace armnn
