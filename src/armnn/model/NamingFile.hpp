#pragma once

#include "graph/Graph.hpp"

#include <tenon/Limits.hpp>

namespace tenon {

/// Calls `work`. If a size or the limit on memory is at fault, the message names the file.
template <typename Work>
auto NamingFile(const std::string& origin, Work work) {
    const auto named = [&](const std::string& message) {
        return message.starts_with(WithOrigin(origin, "")) ? message : WithOrigin(origin, message);
    };
    try {
        return work();
    } catch (const SizeFault& fault) {
        throw SizeFault(named(fault.what()));
    } catch (const MemoryLimitException& error) {
        throw MemoryLimitException(named(error.what()));
    }
}

} // namespace tenon
