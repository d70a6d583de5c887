#pragma once

#include <atomic>
#include <mutex>

// Locks that a forked process never finds held by a thread that it doesn't have.
namespace tenon {

/// The mutex that guards an object for a few instructions. A fork waits until none is held. Objects may share one, so
/// while you hold it take no other, and destroy nothing that might.
std::mutex& ShortLockOf(const void* object);

/// The same for work that may take milliseconds, so that no run waits for it.
std::mutex& SlowLock();

/// A mutex for long work, such as a call into a plugin. A fork doesn't wait for it, and the child finds it free.
class TurnLock {
public:
    /// Throws CancelledException if the thread is cancelled while it waits.
    void lock();
    void unlock();

private:
    std::atomic<int> holder_ = 0; // the id of the process in which it was taken
};

} // namespace tenon
