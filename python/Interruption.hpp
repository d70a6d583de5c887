#pragma once

#include <tenon/Cancellation.hpp>

#include <nanobind/nanobind.h>

#include <chrono>
#include <optional>
#include <vector>

namespace tenon::python {

/// Watches, while the GIL is released, for what stops a call: a signal whose handler raises, as that of Ctrl-C does,
/// and the tenon.Cancellation objects whose `with` blocks the caller is in.
class StopWatcher {
public:
    /// Call it with the GIL.
    StopWatcher();

    /// Whether anything could stop the call.
    bool IsNeeded() const { return getsSignals_ || !addresses_.empty(); }

    /// Call it without the GIL.
    bool ShouldStop();

    /// Throws the reason for which ShouldStop was true, if it was. Call it with the GIL.
    void ThrowReason() const;

private:
    nanobind::tuple tokens_;
    std::vector<const CancelToken*> addresses_; // of those, for use without the GIL
    bool getsSignals_;
    bool hasHandlerRaised_ = false;
    std::optional<std::chrono::nanoseconds> nextLookAtSignals_;
};

/// Calls `work` without the GIL, in a way that Python can stop.
template <typename Work>
auto Interruptibly(Work work) {
    StopWatcher watcher;
    try {
        const nanobind::gil_scoped_release release;
        std::optional<CancelScope> scope;
        if (watcher.IsNeeded()) {
            scope.emplace([&watcher] { return watcher.ShouldStop(); });
        }
        return work();
    } catch (const CancelledException&) {
        watcher.ThrowReason();
        throw;
    }
}

/// Adds CancelToken, the context variable `active_tokens` and CancelledError to the module.
void DefineInterruption(nanobind::module_& module);

} // namespace tenon::python
