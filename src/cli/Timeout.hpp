#pragma once

#include "Commands.hpp"

#include <tenon/Cancellation.hpp>

#include <fmt/core.h>

#include <stdexcept>

namespace tenon::cli {

/// Calls `work`, and stops it with an error if it outlasts --timeout. `what` is as in "a run".
template <typename Work>
auto WithinTimeout(const Request& request, const char* what, Work work) {
    if (request.timeLimit == 0) {
        return work();
    }
    try {
        const CancelScope scope{std::chrono::duration<double>(request.timeLimit)};
        return work();
    } catch (const DeadlineException&) {
        throw std::runtime_error(
            fmt::format("{}: {} was stopped by --timeout after {} s", request.model, what, request.timeLimit));
    }
}

} // namespace tenon::cli
