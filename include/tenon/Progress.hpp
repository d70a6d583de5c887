#pragma once

#include <armnn/Export.hpp>

#include <cstddef>
#include <functional>
#include <string_view>

// How far a slow part of a load is, such as a GPU's build or its tuning.
namespace tenon {

struct Progress {
    std::string_view task; ///< as in "GpuAcc tunes its kernels"
    size_t done = 0;
    size_t total = 0; ///< the task has ended once `done` is this
};

/// For a backend: tells the calling thread's innermost ProgressScope, if there is one.
TENON_API void ReportProgress(const Progress& progress);

/// While it lives, `listener` hears of the slow tasks that its thread does in Tenon. Make it a local variable.
class TENON_API ProgressScope {
public:
    using Listener = std::function<void(const Progress&)>;

    explicit ProgressScope(Listener listener);
    ~ProgressScope();
    ProgressScope(const ProgressScope&) = delete;
    ProgressScope& operator=(const ProgressScope&) = delete;

private:
    Listener listener_;
    const Listener* outer_;
};

} // namespace tenon
