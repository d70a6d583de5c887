#include "cl/device/LargeCopy.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <thread>
#include <utility>

namespace tenon::opencl {
namespace {

/// Waking a thread takes about as long as copying a part.
constexpr size_t kCopyPartBytes = 256 << 10;
constexpr size_t kFewestPartsToShare = 4;
constexpr unsigned int kMostCopyThreads = 8;

/// Long enough for the next part of the same upload.
constexpr std::chrono::microseconds kTimeAwake(200);

class CopyThreads {
public:
    void Copy(void* target, const void* source, size_t bytes) {
        const std::unique_lock turn(callerMutex_, std::try_to_lock);
        if (!turn) {
            std::memcpy(target, source, bytes);
            return;
        }
        for (; threads_ < std::min(kMostCopyThreads, std::thread::hardware_concurrency() / 2); ++threads_) {
            std::thread([this] { Help(); }).detach();
        }

        std::unique_lock lock(mutex_);
        target_ = static_cast<std::byte*>(target);
        source_ = static_cast<const std::byte*>(source);
        untaken_ = bytes;
        unfinished_ = bytes;
        hasWork_.notify_all();
        CopyParts(lock);
        lock.unlock();
        while (unfinished_ > 0) {
            std::this_thread::yield();
        }
    }

private:
    [[noreturn]] void Help() {
        std::unique_lock lock(mutex_);
        while (true) {
            hasWork_.wait(lock, [this] { return untaken_ > 0; });
            CopyParts(lock);
            lock.unlock();
            const auto bedtime = std::chrono::steady_clock::now() + kTimeAwake;
            while (untaken_ == 0 && std::chrono::steady_clock::now() < bedtime) {
                std::this_thread::yield();
            }
            lock.lock();
        }
    }

    void CopyParts(std::unique_lock<std::mutex>& lock) {
        while (untaken_ > 0) {
            const size_t part = std::min(untaken_.load(), kCopyPartBytes);
            std::byte* target = std::exchange(target_, target_ + part);
            const std::byte* source = std::exchange(source_, source_ + part);
            untaken_ -= part;
            lock.unlock();
            std::memcpy(target, source, part);
            unfinished_ -= part;
            lock.lock();
        }
    }

    std::mutex callerMutex_;
    unsigned int threads_ = 1; // with the caller's
    std::atomic<size_t> unfinished_ = 0;

    std::mutex mutex_; // for all that follows
    std::condition_variable hasWork_;
    std::byte* target_ = nullptr;
    const std::byte* source_ = nullptr;
    std::atomic<size_t> untaken_ = 0; // also read without it
};

} // namespace

void CopyLarge(void* target, const void* source, size_t bytes) {
    if (bytes < kFewestPartsToShare * kCopyPartBytes) {
        std::memcpy(target, source, bytes);
        return;
    }
    static CopyThreads& threads = *new CopyThreads(); // never destroyed, since its threads never end
    threads.Copy(target, source, bytes);
}

} // namespace tenon::opencl
