#include "ProgressLines.hpp"

#include "Terminal.hpp"

#include <tenon/Report.hpp>

#include <fmt/core.h>

#include <unistd.h>

#include <cstdio>
#include <utility>

namespace tenon::cli {
namespace {

/// Replaces the line that the cursor is in. A terminal that has gone is no reason to fail.
void ShowLine(const std::string& text) { static_cast<void>(std::fprintf(stderr, "\r%s\x1B[K", text.c_str())); }

std::string BarOf(size_t done, size_t total) {
    constexpr size_t kWidth = 30;
    return fmt::format("[{:<{}}] {} of {}", std::string(done * kWidth / total, '#'), kWidth, done, total);
}

} // namespace

ProgressBar::ProgressBar(size_t total) : total_(total), isOnTerminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::Show(size_t done) {
    const auto now = std::chrono::steady_clock::now();
    if (isOnTerminal_ && total_ > 1 && (!isShown_ || now - shownAt_ > std::chrono::milliseconds(100))) {
        ShowLine(BarOf(done, total_));
        isShown_ = true;
        shownAt_ = now;
    }
}

void ProgressBar::Clear() {
    if (std::exchange(isShown_, false)) {
        ShowLine("");
    }
}

LoadingProgress::LoadingProgress()
    : scope_(isatty(STDERR_FILENO) != 0 ? [this](const Progress& progress) { Note(progress); }
                                        : ProgressScope::Listener()) {}

void LoadingProgress::Note(const Progress& progress) {
    if (progress.done >= progress.total) {
        EndTask();
        return;
    }
    const std::scoped_lock lock(mutex_);
    text_ = fmt::format("{} {}", Elided(Printable(progress.task), kColumns / 3), BarOf(progress.done, progress.total));
    if (!ticker_.joinable()) {
        ticker_ = std::thread(&LoadingProgress::Tick, this);
    }
}

void LoadingProgress::EndTask() {
    std::unique_lock lock(mutex_);
    text_.clear();
    lock.unlock();
    ended_.notify_one();
    if (ticker_.joinable()) {
        ticker_.join();
    }
}

void LoadingProgress::Tick() {
    constexpr std::chrono::milliseconds kBetweenTicks{250};
    const auto start = std::chrono::steady_clock::now();
    bool isShown = false;
    std::unique_lock lock(mutex_);
    while (!ended_.wait_for(lock, kBetweenTicks, [&] { return text_.empty(); })) {
        const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
        ShowLine(fmt::format("{}, {:.0f} s", text_, spent.count()));
        isShown = true;
    }
    if (isShown) {
        ShowLine("");
    }
}

} // namespace tenon::cli
