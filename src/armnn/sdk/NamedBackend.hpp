#pragma once

#include <tenon/Cancellation.hpp>
#include <tenon/Limits.hpp>
#include <tenon/backend/Backend.hpp>

#include <new>
#include <optional>
#include <string>

namespace tenon {

/// A backend as it was made for one network.
struct NamedBackend {
    std::string id;
    std::string plugin; ///< its file, if it came from one
    Backend backend;
    Precision precision = Precision::Exact; ///< the most that the user allows it
};

/// Takes a warning for the user.
using Warn = std::function<void(const std::string&)>;

/// How messages name a backend.
inline std::string Label(const std::string& id, const std::string& plugin) {
    return plugin.empty() ? "backend " + id : "backend " + id + " (" + plugin + ")";
}

inline std::string Label(const NamedBackend& backend) { return Label(backend.id, backend.plugin); }

/// Calls a backend's code, and returns the message of whatever that throws. The host running out of memory and a
/// cancellation are not the backend's failures, and pass through.
template <typename Call>
std::optional<std::string> FailureOf(Call call) {
    try {
        call();
        return std::nullopt;
    } catch (const std::bad_alloc&) {
        throw;
    } catch (const MemoryLimitException&) {
        throw;
    } catch (const CancelledException&) {
        throw;
    } catch (const std::exception& error) {
        return error.what();
    } catch (...) {
        return "it threw something that is not a std::exception";
    }
}

} // namespace tenon
