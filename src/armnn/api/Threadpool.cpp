#include "system/Log.hpp"

#include <armnn/Threadpool.hpp>
#include <armnn/utility/Timer.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>
#include <set>

// Arm NN's asynchronous API. Threads can share any loaded network, so all of it comes down to EnqueueWorkload.
namespace armnn {
namespace {

class WorkingMemHandle final : public IWorkingMemHandle {
public:
    explicit WorkingMemHandle(NetworkId id) : id_(id) {}

    NetworkId GetNetworkId() override { return id_; }
    void Allocate() override { isAllocated_ = true; }
    void Free() override { isAllocated_ = false; }
    bool IsAllocated() override { return isAllocated_; }

private:
    NetworkId id_;
    std::atomic<bool> isAllocated_ = false;
};

} // namespace

// These two are parts of Threadpool::State, which has a name outside this file.
struct ScheduledRun {
    NetworkId network;
    InputTensors inputs;
    OutputTensors outputs;
    IAsyncExecutionCallbackPtr callback;
};

/// Gives out runs by priority, but lets a lower one go after EXPIRE_RATE in a row of a higher one.
class RunQueue {
public:
    void Push(QosExecPriority priority, ScheduledRun run) {
        levels_.at(static_cast<size_t>(priority)).runs.push(std::move(run));
    }

    bool IsEmpty() const { return !HasRunsBelow(levels_.size()); }

    /// It must not be empty.
    ScheduledRun Pop() {
        size_t priority = levels_.size() - 1;
        while (levels_[priority].runs.empty() || (levels_[priority].inARow >= EXPIRE_RATE && HasRunsBelow(priority))) {
            levels_[priority--].inARow = 0;
        }
        Level& level = levels_[priority];
        ++level.inARow;
        ScheduledRun run = std::move(level.runs.front());
        level.runs.pop();
        return run;
    }

private:
    struct Level {
        std::queue<ScheduledRun> runs;
        size_t inARow = 0;
    };

    bool HasRunsBelow(size_t priority) const {
        return std::any_of(levels_.begin(), levels_.begin() + priority,
                           [](const Level& level) { return !level.runs.empty(); });
    }

    std::array<Level, 3> levels_;
};

namespace {

void RunAndNotify(IRuntime& runtime, const ScheduledRun& run) {
    const HighResolutionClock start = GetTimeNow();
    Status status = Status::Failure;
    try {
        status = runtime.EnqueueWorkload(run.network, run.inputs, run.outputs);
    } catch (const std::exception& error) {
        tenon::Log(LogSeverity::Error, error.what());
    }
    if (run.callback) {
        run.callback->Notify(status, {start, GetTimeNow()});
    }
}

} // namespace

std::unique_ptr<IWorkingMemHandle> IRuntime::CreateWorkingMemHandle(NetworkId id) const {
    if (!GetProfiler(id)) {
        throw InvalidArgumentException(fmt::format("no network with the id {} is loaded", id));
    }
    return std::make_unique<WorkingMemHandle>(id);
}

Status IRuntime::Execute(IWorkingMemHandle& handle, const InputTensors& inputs, const OutputTensors& outputs,
                         const std::vector<ImportedInputId>& importedInputs,
                         const std::vector<ImportedOutputId>& importedOutputs) {
    handle.Allocate();
    return EnqueueWorkload(handle.GetNetworkId(), inputs, outputs, importedInputs, importedOutputs);
}

struct Threadpool::State {
    /// Waits for a run. Nothing once the pool is ending and none is left.
    std::optional<ScheduledRun> Next() {
        std::unique_lock lock(mutex);
        changed.wait(lock, [&] { return isEnding || !queue.IsEmpty(); });
        return queue.IsEmpty() ? std::nullopt : std::optional(queue.Pop());
    }

    void End() {
        std::unique_lock lock(mutex);
        isEnding = true;
        std::vector<std::thread> running = std::exchange(threads, {});
        lock.unlock();
        changed.notify_all();
        for (std::thread& thread : running) {
            thread.join();
        }
    }

    ~State() { End(); }

    size_t threadCount = 0;
    std::mutex mutex;
    std::condition_variable changed;
    RunQueue queue;
    std::set<NetworkId> networks;
    bool isEnding = false;
    std::vector<std::thread> threads;
};

Threadpool::Threadpool(size_t numThreads, IRuntime* runtime, const Handles& handles)
    : m_State(std::make_unique<State>()) {
    if (runtime == nullptr) {
        throw RuntimeException("a thread pool's runtime is null");
    }
    m_State->threadCount = numThreads;
    LoadMemHandles(handles);
    for (size_t thread = 0; thread < numThreads; ++thread) {
        m_State->threads.emplace_back([runtime, state = m_State.get()] {
            while (const std::optional<ScheduledRun> run = state->Next()) {
                RunAndNotify(*runtime, *run);
            }
        });
    }
}

Threadpool::~Threadpool() = default;

void Threadpool::TerminateThreadPool() noexcept { m_State->End(); }

void Threadpool::LoadMemHandles(const Handles& handles) {
    if (handles.empty() || handles.size() != m_State->threadCount) {
        throw RuntimeException(fmt::format(
            "a thread pool needs a handle for each thread, and at least one; it has {} threads and got {} handles",
            m_State->threadCount, handles.size()));
    }
    if (!std::ranges::all_of(handles, [&](const auto& handle) {
            return handle && handle->GetNetworkId() == handles[0]->GetNetworkId();
        })) {
        throw RuntimeException("the handles that a thread pool gets at once must be of one network");
    }
    const std::scoped_lock lock(m_State->mutex);
    m_State->networks.insert(handles[0]->GetNetworkId());
}

void Threadpool::UnloadMemHandles(NetworkId id) {
    const std::scoped_lock lock(m_State->mutex);
    if (m_State->networks.erase(id) == 0) {
        throw RuntimeException(fmt::format("the thread pool has no handles of network {}", id));
    }
}

void Threadpool::Schedule(NetworkId id, const InputTensors& inputs, const OutputTensors& outputs,
                          QosExecPriority priority, IAsyncExecutionCallbackPtr callback) {
    const std::scoped_lock lock(m_State->mutex);
    if (m_State->isEnding) {
        throw RuntimeException("the thread pool has been terminated");
    }
    if (!m_State->networks.contains(id)) {
        throw RuntimeException(fmt::format("the thread pool has no handles of network {}", id));
    }
    m_State->queue.Push(priority, {id, inputs, outputs, std::move(callback)});
    m_State->changed.notify_one();
}

} // namespace armnn
