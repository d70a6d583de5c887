#include "neon/threads/Scheduler.hpp"

#include <tenon/Processor.hpp>

#include <pthread.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <map>
#include <system_error>
#include <utility>

namespace tenon::neon {
namespace {

constexpr uint32_t kOpen = 1;
constexpr uint32_t kEntered = 2;

/// Long enough to bridge the small layers between two large ones, and the wait for a slow core. After that a worker
/// sleeps.
constexpr std::chrono::microseconds kSpinTime{1000};

/// Spins until `isDone`, giving way to other threads now and then. Returns false if `limit` passes first.
template <typename Condition>
bool Spin(Condition isDone, std::chrono::steady_clock::duration limit = std::chrono::steady_clock::duration::max()) {
    constexpr int kChecksPerYield = 128;
    const auto start = std::chrono::steady_clock::now();
    do {
        for (int check = 0; check < kChecksPerYield; ++check) {
            if (isDone()) {
                return true;
            }
#if defined(__x86_64__)
            __builtin_ia32_pause();
#elif defined(__aarch64__)
            asm volatile("isb");
#endif
        }
        std::this_thread::yield();
    } while (std::chrono::steady_clock::now() - start < limit);
    return false;
}

} // namespace

std::shared_ptr<Scheduler> Scheduler::Shared(size_t threads) {
    static std::mutex mutex;
    static auto& pools = *new std::map<size_t, std::weak_ptr<Scheduler>>(); // a fork may come after static objects go
    [[maybe_unused]] static const int handlers =
        pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); },
                       [] {
                           mutex.unlock();
                           for (const auto& entry : pools) {
                               if (const std::shared_ptr<Scheduler> pool = entry.second.lock()) {
                                   pool->ForgetWorkers();
                               }
                           }
                       });
    if (threads == 0) {
        threads = std::min(DefaultThreads(), kMostThreads);
    }
    const std::scoped_lock lock(mutex);
    std::shared_ptr<Scheduler> pool = pools[threads].lock();
    if (!pool) {
        pool = std::make_shared<Scheduler>(threads);
        pools[threads] = pool;
    }
    return pool;
}

Scheduler::Scheduler(size_t threads) : shares_(threads) {}

Scheduler::~Scheduler() {
    isStopping_ = true;
    ++round_;
    round_.notify_all();
    for (std::thread& worker : workers_) {
        worker.join();
    }
}

size_t Scheduler::Engage(double nanoseconds, double leastEach) {
    return Start(static_cast<size_t>(std::clamp(nanoseconds / leastEach, 1.0, static_cast<double>(Threads()))));
}

size_t Scheduler::TasksEach(double nanoseconds, size_t threads) {
    constexpr double kShortest = 5000;
    constexpr double kMost = 16;
    constexpr double kLongest = 100e6; // which a cancelled run has to wait for
    const double each = nanoseconds / static_cast<double>(threads);
    const double forBalance = threads == 1 ? 1 : std::clamp(each / kShortest, 1.0, kMost);
    return static_cast<size_t>(std::max(forBalance, each / kLongest));
}

void Scheduler::ForgetWorkers() {
    // New objects take the place of those that another thread may have held, or that would wait for one.
    std::construct_at(&starting_);
    lostWorkers_ = std::max(lostWorkers_, workers_.size());
    for (std::thread& worker : workers_) {
        std::construct_at(&worker);
    }
    workers_.clear();
    gate_ = 0;
    isBusy_ = false;
}

size_t Scheduler::Start(size_t wanted) {
    const std::scoped_lock lock(starting_);
    try {
        while (workers_.size() + 1 < wanted) {
            workers_.emplace_back(&Scheduler::Work, this, workers_.size() + 1);
        }
    } catch (const std::system_error&) {
        return workers_.size() + 1; // the system allows no more
    }
    return wanted;
}

bool Scheduler::TryToShare(const Job& job) {
    if (isBusy_.exchange(true, std::memory_order_acquire)) {
        return false;
    }
    if (lostWorkers_ > 0) {
        Start(std::exchange(lostWorkers_, 0) + 1);
    }
    job_ = job;
    isJobAbandoned_.store(false, std::memory_order_relaxed);
    for (size_t thread = 0; thread < job.threads; ++thread) {
        shares_[thread].tasks.store({static_cast<uint32_t>(FirstTask(job.count, job.threads, thread)),
                                     static_cast<uint32_t>(FirstTask(job.count, job.threads, thread + 1))},
                                    std::memory_order_relaxed);
    }
    gate_ += kOpen;
    ++round_;
    round_.notify_all();

    try {
        TakeTasks(0);
    } catch (const CancelledException&) {
        isJobAbandoned_ = true;
        EndJob();
        throw;
    }
    EndJob();
    return true;
}

void Scheduler::EndJob() {
    if (gate_.fetch_sub(kOpen) != kOpen) {
        Spin([&] { return gate_ == 0; });
    }
    isBusy_.store(false, std::memory_order_release);
}

void Scheduler::TakeTasks(size_t thread) {
    std::atomic<Stretch>& own = shares_[thread].tasks;
    while (!isJobAbandoned_.load(std::memory_order_relaxed)) {
        Stretch left = own.load(std::memory_order_relaxed);
        if (left.next == left.end) {
            left = Steal(thread);
            if (left.next == left.end) {
                return;
            }
            own.store({left.next + 1, left.end}, std::memory_order_relaxed);
        } else if (!own.compare_exchange_weak(left, {left.next + 1, left.end}, std::memory_order_relaxed)) {
            continue;
        }
        if (thread == 0) {
            CheckCancelled();
        }
        job_.call(job_.body, left.next, thread);
    }
}

Scheduler::Stretch Scheduler::Steal(size_t thread) {
    // Near neighbours come first, since they work on the same weights or rows.
    for (size_t distance = 1; distance < std::bit_ceil(job_.threads); ++distance) {
        if ((thread ^ distance) >= job_.threads) {
            continue;
        }
        std::atomic<Stretch>& theirs = shares_[thread ^ distance].tasks;
        for (Stretch left = theirs.load(std::memory_order_relaxed); left.next != left.end;) {
            const uint32_t middle = left.next + (left.end - left.next) / 2;
            if (theirs.compare_exchange_weak(left, {left.next, middle}, std::memory_order_relaxed)) {
                return {middle, left.end};
            }
        }
    }
    return {};
}

void Scheduler::Work(size_t thread) {
    for (uint32_t seen = round_; !isStopping_;) {
        if (!Spin([&] { return round_ != seen; }, kSpinTime)) {
            round_.wait(seen);
        }
        seen = round_;
        if ((gate_.fetch_add(kEntered) & kOpen) != 0 && thread < job_.threads) {
            TakeTasks(thread);
        }
        gate_ -= kEntered;
    }
}

Split::Split(size_t itemCount, size_t threadCount, size_t multiple) : count(itemCount), threads(threadCount) {
    constexpr size_t kTasksEach = 4;
    step = RoundUp(std::max<size_t>(DivideUp(count, threads == 1 ? 1 : threads * kTasksEach), 1), multiple);
    tasks = DivideUp(count, step);
}

} // namespace tenon::neon
