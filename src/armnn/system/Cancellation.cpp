#include <armnn/Exceptions.hpp>
#include <tenon/Cancellation.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

namespace tenon {
namespace {

thread_local const CancelScope* innermostScope = nullptr;

CancelToken::Clock::time_point DeadlineAfter(std::chrono::duration<double> timeout) {
    using Clock = CancelToken::Clock;
    constexpr std::chrono::years kAsGoodAsNever{100}; // the clock's nanoseconds overflow after 292
    if (std::isnan(timeout.count())) {
        throw armnn::InvalidArgumentException("a timeout can't be NaN");
    }
    if (timeout > kAsGoodAsNever) {
        return Clock::time_point::max();
    }
    return Clock::now() + std::chrono::ceil<Clock::duration>(std::max(timeout, std::chrono::duration<double>(0)));
}

} // namespace

CancelToken::CancelToken(std::chrono::duration<double> timeout) : deadline_(DeadlineAfter(timeout)) {}

void CancelToken::Check() const {
    if (!ShouldStop()) {
        return;
    }
    if (isCancelled_) {
        throw CancelledException();
    }
    throw DeadlineException();
}

CancelScope::CancelScope(const CancelToken& token) : token_(&token), outer_(std::exchange(innermostScope, this)) {}

CancelScope::CancelScope(std::chrono::duration<double> timeout)
    : ownToken_(timeout), outer_(std::exchange(innermostScope, this)) {}

CancelScope::CancelScope(std::function<bool()> shouldStop)
    : shouldStop_(std::move(shouldStop)), outer_(std::exchange(innermostScope, this)) {}

CancelScope::~CancelScope() { innermostScope = outer_; }

bool CancelScope::IsActive() noexcept { return innermostScope != nullptr; }

void CheckCancelled() {
    for (const CancelScope* scope = innermostScope; scope != nullptr; scope = scope->outer_) {
        scope->token_->Check();
        if (scope->shouldStop_ && scope->shouldStop_()) {
            throw CancelledException();
        }
    }
}

} // namespace tenon
