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

constexpr size_t kCopyPartBytes = LargeCopy::kFewestBytesToShare / 4;
constexpr unsigned int kMostCopyThreads = 8;

/// Long enough for the next part of the same upload.
constexpr std::chrono::microseconds kTimeAwake(200);

class CopyThreads {
public:
    static CopyThreads& Instance() {
        static CopyThreads& threads = *new CopyThreads(); // never destroyed, since its threads never end
        return threads;
    }

    /// Returns false if they are serving another caller. Otherwise Finish must follow.
    bool Start(void* target, const void* source, size_t bytes) {
        const std::scoped_lock lock(mutex_);
        if (hasCaller_) {
            return false;
        }
        for (; threads_ < std::min(kMostCopyThreads, std::thread::hardware_concurrency() / 2); ++threads_) {
            std::thread([this] { Help(); }).detach();
        }
        hasCaller_ = true;
        target_ = static_cast<std::byte*>(target);
        source_ = static_cast<const std::byte*>(source);
        untaken_ = bytes;
        unfinished_ = bytes;
        hasWork_.notify_all();
        return true;
    }

    void Finish() {
        std::unique_lock lock(mutex_);
        CopyParts(lock);
        lock.unlock();
        while (unfinished_ > 0) {
            std::this_thread::yield();
        }
        hasCaller_ = false;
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

    std::atomic<bool> hasCaller_ = false;
    std::atomic<size_t> unfinished_ = 0;

    std::mutex mutex_; // for all that follows
    std::condition_variable hasWork_;
    unsigned int threads_ = 1; // with the caller's
    std::byte* target_ = nullptr;
    const std::byte* source_ = nullptr;
    std::atomic<size_t> untaken_ = 0; // also read without it
};

} // namespace

LargeCopy::LargeCopy(void* target, const void* source, size_t bytes)
    : target_(target),
      source_(source),
      bytes_(bytes),
      isShared_(bytes >= kFewestBytesToShare && CopyThreads::Instance().Start(target, source, bytes)) {}

LargeCopy::~LargeCopy() {
    if (isShared_) {
        CopyThreads::Instance().Finish();
    } else {
        std::memcpy(target_, source_, bytes_);
    }
}

} // namespace tenon::opencl
