#pragma once

#include <tenon/Cancellation.hpp>

#include <doctest/doctest.h>

#include <functional>

namespace test {

/// Does `work` again and again, cancelled at each of its checks in turn, until it gets through. Returns how many there
/// were.
inline size_t CancelAtEachCheck(const std::function<void()>& work, size_t stride = 1) {
    for (size_t allowed = 0;; allowed += stride) {
        size_t checks = 0;
        try {
            const tenon::CancelScope scope([&] { return checks++ == allowed; });
            work();
        } catch (const tenon::CancelledException&) {
            REQUIRE_MESSAGE(checks == allowed + 1, "it went on after it was cancelled");
            continue;
        }
        REQUIRE_MESSAGE(checks <= allowed, "the cancellation was swallowed");
        return checks;
    }
}

} // namespace test
