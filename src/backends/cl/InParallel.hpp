#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace tenon::opencl {

/// Calls `work(index)` for each index below `count`, on threads that last only as long. It is for loading, where each
/// call takes milliseconds. If any throws, so does this.
template <typename Work>
void InParallel(size_t count, Work work) {
    constexpr size_t kMostThreads = 16;
    std::atomic<size_t> next = 0;
    const auto takeTurns = [&] {
        for (size_t index = next++; index < count; index = next++) {
            work(index);
        }
    };
    std::vector<std::future<void>> helpers;
    while (helpers.size() + 1 < std::min({count, kMostThreads, size_t{std::thread::hardware_concurrency()}})) {
        helpers.push_back(std::async(takeTurns));
    }
    takeTurns();
    for (std::future<void>& helper : helpers) {
        helper.get();
    }
}

} // namespace tenon::opencl
