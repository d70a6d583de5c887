#include "system/Locks.hpp"

#include <tenon/Cancellation.hpp>

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <thread>

namespace tenon {
namespace {

struct alignas(64) LockOnItsOwnLine {
    std::mutex mutex;
};

constexpr size_t kShortLocks = 13; // a prime, so that aligned addresses spread over them

/// The slow one comes first, so that a fork holds no other while it waits for that.
std::array<LockOnItsOwnLine, 1 + kShortLocks> allLocks;

void LockAll() {
    for (LockOnItsOwnLine& lock : allLocks) {
        lock.mutex.lock();
    }
}

void UnlockAll() {
    for (LockOnItsOwnLine& lock : allLocks) {
        lock.mutex.unlock();
    }
}

[[gnu::constructor]] void HoldLocksAcrossForks() { pthread_atfork(LockAll, UnlockAll, UnlockAll); }

} // namespace

std::mutex& ShortLockOf(const void* object) {
    return allLocks[1 + reinterpret_cast<uintptr_t>(object) % kShortLocks].mutex;
}

std::mutex& SlowLock() { return allLocks[0].mutex; }

void TurnLock::lock() {
    const int process = getpid();
    while (holder_.exchange(process) == process) {
        if (CancelScope::IsActive()) { // which has no way to wake a waiting thread
            CheckCancelled();
            std::this_thread::sleep_for(std::chrono::microseconds(100));
        } else {
            holder_.wait(process);
        }
    }
}

void TurnLock::unlock() {
    holder_ = 0;
    holder_.notify_one();
}

} // namespace tenon
