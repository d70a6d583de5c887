#pragma once

#include <atomic>
#include <cstdint>

// This program's operator new, which the library uses too, counts its calls and can be made to fail.
namespace test {

struct Allocations {
    static inline std::atomic<int64_t> made = 0;
    static inline std::atomic<int64_t> alive = 0;
    /// The one that would bring `made` to this throws std::bad_alloc.
    static inline std::atomic<int64_t> failing = -1;
};

} // namespace test
