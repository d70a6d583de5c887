#pragma once

#include <tenon/Progress.hpp>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

// Lines on standard error that say how far the work is. They are shown only if that is a terminal.
namespace tenon::cli {

/// For the files of a folder.
class ProgressBar {
public:
    explicit ProgressBar(size_t total);

    void Show(size_t done);
    void Clear();

private:
    size_t total_;
    bool isOnTerminal_;
    bool isShown_ = false;
    std::chrono::steady_clock::time_point shownAt_;
};

/// For the slow tasks that backends report on this thread, such as a GPU's build. A thread of its own counts the
/// seconds, since one call of a driver may take many.
class LoadingProgress {
public:
    LoadingProgress();
    ~LoadingProgress() { EndTask(); }
    LoadingProgress(const LoadingProgress&) = delete;
    LoadingProgress& operator=(const LoadingProgress&) = delete;

private:
    void Note(const Progress& progress);
    void EndTask();
    void Tick();

    std::mutex mutex_;
    std::condition_variable ended_;
    std::string text_; // empty between tasks
    std::thread ticker_;
    ProgressScope scope_;
};

} // namespace tenon::cli
