#pragma once

#include "IRuntime.hpp"

#include <condition_variable>
#include <memory>
#include <mutex>
#include <queue>
#include <thread>
#include <tuple>
#include <unordered_map>
#include <vector>

namespace armnn {
namespace experimental {

/// Runs networks on threads of its own, by priority. Any thread may call it. Misuse throws RuntimeException.
class TENON_API Threadpool {
public:
    using Handles = std::vector<std::shared_ptr<IWorkingMemHandle>>;

    /// The runtime must outlast the pool.
    Threadpool(size_t numThreads, IRuntime* runtime, const Handles& handles);
    ~Threadpool();
    Threadpool(const Threadpool&) = delete;
    Threadpool& operator=(const Threadpool&) = delete;

    /// Adds a network. There must be one handle of it for each thread.
    void LoadMemHandles(const Handles& handles);
    void UnloadMemHandles(NetworkId id);

    /// Returns at once. The buffers must stay valid until the callback is called. A run that throws is logged, and
    /// reported as Status::Failure.
    void Schedule(NetworkId id, const InputTensors& inputs, const OutputTensors& outputs, QosExecPriority priority,
                  IAsyncExecutionCallbackPtr callback);

    /// Returns when every scheduled run has ended. The destructor calls it.
    void TerminateThreadPool() noexcept;

private:
    struct State;
    std::unique_ptr<State> m_State;
};

} // namespace experimental
} // namespace armnn
