#include "Uninterrupted.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>

// Blocking the signals wouldn't do, since any of a backend's threads may then get them.
namespace tenon::cli {
namespace {

constexpr int kIdle = 0;
constexpr int kBusy = -1;

/// One of those, or the signal that has come.
std::atomic<int> interruption = kIdle;

void EndBy(int signal) {
    static_cast<void>(std::signal(signal, SIG_DFL));
    static_cast<void>(std::raise(signal));
}

void OnInterruption(int signal) {
    constexpr unsigned int kMostSeconds = 5;
    const int before = interruption.exchange(signal);
    if (before == kIdle) {
        EndBy(signal);
    } else if (before == kBusy) {
        alarm(kMostSeconds);
    }
}

void HandleInterruptions() {
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
        if (std::signal(signal, OnInterruption) == SIG_IGN) { // as under nohup
            static_cast<void>(std::signal(signal, SIG_IGN));
        }
    }
}

} // namespace

Uninterrupted::Uninterrupted() {
    static std::once_flag handled;
    std::call_once(handled, HandleInterruptions);
    if (const int signal = interruption.exchange(kBusy); signal > 0) {
        EndBy(signal); // as another thread is about to
    }
}

Uninterrupted::~Uninterrupted() {
    if (const int signal = interruption.exchange(kIdle); signal > 0) {
        EndBy(signal);
    }
}

} // namespace tenon::cli
