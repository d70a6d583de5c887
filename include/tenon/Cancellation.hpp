#pragma once

#include <armnn/Export.hpp>

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>

// Stopping a load or a run from another thread, or when its time is up.
//
//     const tenon::CancelScope limit(std::chrono::milliseconds(200));
//     model.Run(inputs, outputs); // throws DeadlineException if it takes longer
//
// A run that is stopped leaves its outputs partly written. The model stays usable, and its state is as it was before.
namespace tenon {

/// Work was stopped at its caller's wish. Like std::bad_alloc it is no armnn::Exception, since nothing is wrong with
/// the model: code that handles a model's faults, such as IRuntime::EnqueueWorkload, lets it through.
class TENON_API CancelledException : public std::exception {
public:
    const char* what() const noexcept override { return "it was cancelled"; }
};

/// Work was stopped because its time was up.
class TENON_API DeadlineException : public CancelledException {
public:
    const char* what() const noexcept override { return "its deadline has passed"; }
};

/// Says whether work is to stop: once Cancel has been called, or once its deadline has passed. Both are final. Threads
/// may share one.
class TENON_API CancelToken {
public:
    using Clock = std::chrono::steady_clock;

    CancelToken() = default;
    explicit CancelToken(Clock::time_point deadline) : deadline_(deadline) {}

    /// With a deadline this long from now. Throws armnn::InvalidArgumentException for NaN.
    explicit CancelToken(std::chrono::duration<double> timeout);

    /// Any thread may call it, and so may a signal handler. It doesn't wait for the work to stop.
    void Cancel() noexcept { isCancelled_ = true; }

    bool ShouldStop() const noexcept {
        return isCancelled_ || (deadline_ != Clock::time_point::max() && Clock::now() >= deadline_);
    }

    /// Throws CancelledException or DeadlineException if ShouldStop.
    void Check() const;

private:
    std::atomic<bool> isCancelled_ = false;
    Clock::time_point deadline_ = Clock::time_point::max();
};

/// Throws CancelledException if a CancelScope of the calling thread says to stop. Without a scope it costs a few
/// instructions. The core calls it between layers and between steps. A backend calls it within work that may take more
/// than a tenth of a second, and lets the exception through.
TENON_API void CheckCancelled();

/// While it lives, it can stop whatever its thread asks of Tenon: loading, planning for new sizes and running, through
/// any interface. Make it a local variable. Scopes nest, and any of them stops the work.
class TENON_API CancelScope {
public:
    /// The token must outlive the scope.
    explicit CancelScope(const CancelToken& token);
    explicit CancelScope(const CancelToken&& token) = delete;

    /// For a time limit alone.
    explicit CancelScope(std::chrono::duration<double> timeout);

    /// For a condition of your own. `shouldStop` is called on this thread, as often as every microsecond, and must not
    /// throw.
    explicit CancelScope(std::function<bool()> shouldStop);

    ~CancelScope();
    CancelScope(const CancelScope&) = delete;
    CancelScope& operator=(const CancelScope&) = delete;

    /// Whether the calling thread has one.
    static bool IsActive() noexcept;

private:
    friend void CheckCancelled();

    CancelToken ownToken_;
    const CancelToken* token_ = &ownToken_;
    std::function<bool()> shouldStop_;
    const CancelScope* outer_;
};

} // namespace tenon
