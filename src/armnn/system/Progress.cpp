#include <tenon/Progress.hpp>

#include <utility>

namespace tenon {
namespace {

thread_local const ProgressScope::Listener* progressListener = nullptr;

} // namespace

ProgressScope::ProgressScope(Listener listener)
    : listener_(std::move(listener)), outer_(std::exchange(progressListener, &listener_)) {}

ProgressScope::~ProgressScope() { progressListener = outer_; }

void ReportProgress(const Progress& progress) {
    if (progressListener != nullptr && *progressListener) {
        (*progressListener)(progress);
    }
}

} // namespace tenon
