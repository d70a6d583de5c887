#include "cl/device/LargeCopy.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <thread>

namespace tenon::opencl {
namespace {

constexpr size_t kCopyPartBytes = LargeCopy::kFewestBytesToShare / 4;
constexpr unsigned int kMostCopyThreads = 8;

/// As long as CpuAcc's threads stay awake. In a virtual machine, waking takes a good part of that.
constexpr std::chrono::milliseconds kTimeAwake(1);

/// They hold no lock, since a thread that met one would fall asleep in the middle of a copy.
class CopyThreads {
public:
    static CopyThreads& Instance() {
        static CopyThreads& threads = *new CopyThreads(); // never destroyed, since its threads never end
        return threads;
    }

    void Wake() {
        ++alarms_;
        alarms_.notify_all();
    }

    /// Returns false if they are serving another caller. Otherwise Finish must follow.
    bool Start(void* target, const void* source, size_t bytes) {
        if (hasCaller_.exchange(true)) {
            return false;
        }
        target_ = static_cast<std::byte*>(target);
        source_ = static_cast<const std::byte*>(source);
        bytes_ = bytes;
        unfinished_ = bytes;
        untaken_ = bytes;
        Wake();
        return true;
    }

    void Finish() {
        CopyParts();
        while (unfinished_ > 0) {
            std::this_thread::yield();
        }
        hasCaller_ = false;
    }

private:
    CopyThreads() {
        const unsigned int threads = std::min(kMostCopyThreads, std::thread::hardware_concurrency() / 2);
        try {
            for (unsigned int started = 1; started < threads; ++started) {
                std::thread([this] { Help(); }).detach();
            }
        } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): those that there are do the work
        }
    }

    [[noreturn]] void Help() {
        while (true) {
            const uint32_t heard = alarms_;
            const auto bedtime = std::chrono::steady_clock::now() + kTimeAwake;
            while (alarms_ == heard && std::chrono::steady_clock::now() < bedtime) {
                CopyParts();
                std::this_thread::yield();
            }
            alarms_.wait(heard);
        }
    }

    void CopyParts() {
        for (size_t left = untaken_; left > 0; left = untaken_) {
            const size_t part = std::min(left, kCopyPartBytes);
            if (untaken_.compare_exchange_strong(left, left - part)) {
                std::memcpy(target_ + (bytes_ - left), source_ + (bytes_ - left), part);
                unfinished_ -= part;
            }
        }
    }

    std::atomic<uint32_t> alarms_ = 0;
    std::atomic<bool> hasCaller_ = false;
    std::atomic<size_t> untaken_ = 0; // bytes, at the copy's end
    std::atomic<size_t> unfinished_ = 0;

    // The copy. Only a thread that has taken a part of it reads these.
    std::byte* target_ = nullptr;
    const std::byte* source_ = nullptr;
    size_t bytes_ = 0;
};

} // namespace

LargeCopy::LargeCopy(void* target, const void* source, size_t bytes)
    : target_(target),
      source_(source),
      bytes_(bytes),
      isShared_(bytes >= kFewestBytesToShare && CopyThreads::Instance().Start(target, source, bytes)) {}

void LargeCopy::Announce(size_t bytes) {
    if (bytes >= kFewestBytesToShare) {
        CopyThreads::Instance().Wake();
    }
}

LargeCopy::~LargeCopy() {
    if (isShared_) {
        CopyThreads::Instance().Finish();
    } else {
        std::memcpy(target_, source_, bytes_);
    }
}

} // namespace tenon::opencl
