#pragma once

#include <tenon/Cancellation.hpp>
#include <tenon/Dims.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace tenon::neon {

/// A pool of threads that share out the tasks of one kernel at a time.
///
/// The caller works too, and never waits for a thread that hasn't started: it takes that thread's tasks instead. If
/// another run has the pool, the caller does all the tasks. So no kernel's result may depend on who runs what.
class Scheduler {
public:
    static constexpr size_t kMostThreads = 64;

    /// The nanoseconds of work that pay for handing it to a thread, and for moving its data between cores.
    static constexpr double kLeastEach = 2000;
    /// Less is enough where each thread goes on with the rows that it has just made.
    static constexpr double kLeastEachOfRows = 900;

    /// The pool of this size that networks and operators have in common. 0 means the cores that the process may use.
    static std::shared_ptr<Scheduler> Shared(size_t threads);

    explicit Scheduler(size_t threads);
    ~Scheduler();
    Scheduler(const Scheduler&) = delete;
    Scheduler& operator=(const Scheduler&) = delete;

    size_t Threads() const { return shares_.size(); }

    /// How many threads are worth it for work that takes one about this long. It starts them, so that a run needn't.
    size_t Engage(double nanoseconds, double leastEach = kLeastEach);

    /// How many tasks each thread should get of work that takes one about this long. With several, a core that is slow
    /// or shared is helped out, and a long layer can be cancelled.
    static size_t TasksEach(double nanoseconds, size_t threads);

    /// Where a thread's own stretch of a job's tasks starts. It takes them in order, and then the ends of others'
    /// stretches.
    static size_t FirstTask(size_t count, size_t threads, size_t thread) { return DivideUp(count * thread, threads); }

    /// Calls `body(task, thread)` for each task below `count`, which is below 2^32. `thread` is below `threads`, and no
    /// two calls have the same one at once. `body` must not throw. Between tasks the caller's thread checks for
    /// cancellation, and then throws once the others have finished the tasks that they are in.
    template <typename Body>
    void Run(size_t threads, size_t count, const Body& body) {
        const Job job{threads, count, &body, [](const void* erased, size_t task, size_t thread) {
                          (*static_cast<const Body*>(erased))(task, thread);
                      }};
        if (threads < 2 || count < 2 || !TryToShare(job)) {
            for (size_t task = 0; task < count; ++task) {
                if (task > 0) {
                    CheckCancelled();
                }
                body(task, size_t{0});
            }
        }
    }

private:
    struct Job {
        size_t threads;
        size_t count;
        const void* body;
        void (*call)(const void* body, size_t task, size_t thread);
    };

    /// Tasks that nobody has started.
    struct alignas(8) Stretch {
        uint32_t next;
        uint32_t end;
    };

    /// A thread's own. It gets the same part of each layer, which is then likely in its cache.
    struct alignas(64) Share {
        std::atomic<Stretch> tasks;
    };

    /// Returns how many threads there are then, the caller among them, up to `wanted`.
    size_t Start(size_t wanted);
    /// In a forked process, which has none of the workers.
    void ForgetWorkers();
    bool TryToShare(const Job& job);
    void TakeTasks(size_t thread);
    /// Waits for the workers to leave the job, and frees the pool.
    void EndJob();
    /// The later half of what another thread has left; empty if none has any.
    Stretch Steal(size_t thread);
    void Work(size_t thread);

    std::vector<Share> shares_;
    std::mutex starting_;
    std::vector<std::thread> workers_;
    size_t lostWorkers_ = 0; // to a fork; the next job starts as many
    std::atomic<bool> isBusy_ = false;
    std::atomic<bool> isStopping_ = false;

    alignas(64) std::atomic<uint32_t> round_ = 0; // counts jobs; workers wait for it to change
    std::atomic<uint32_t> gate_ = 0; // kOpen while workers may join the job, plus kEntered for each that has
    Job job_{};
    std::atomic<bool> isJobAbandoned_ = false; // so that workers take no more of its tasks
};

/// Cuts `count` items into tasks: one for one thread, and else a few for each, so that a slow thread is helped out.
struct Split {
    Split(size_t itemCount, size_t threadCount, size_t multiple = 1);

    size_t Begin(size_t task) const { return task * step; }
    size_t End(size_t task) const { return task + 1 == tasks ? count : Begin(task + 1); }

    size_t count;
    size_t threads;
    size_t step;
    size_t tasks;
};

} // namespace tenon::neon
