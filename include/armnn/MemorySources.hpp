#pragma once

#include "Types.hpp"

namespace armnn {

using MemorySourceFlags = unsigned int;

constexpr MemorySourceFlags Combine(MemorySource source) { return static_cast<MemorySourceFlags>(source); }

template <typename... Sources>
constexpr MemorySourceFlags Combine(MemorySource first, MemorySource second, Sources... rest) {
    return Combine(first) | Combine(second, rest...);
}

constexpr bool CheckFlag(MemorySourceFlags flags, MemorySource source) { return (flags & Combine(source)) != 0; }

} // namespace armnn
