#pragma once

#include "run/Context.hpp"

#include <mutex>

namespace tenon {

/// The real number 0 in each tensor of a network's state.
std::vector<Array> FirstState(const NetworkReport& report);

/// What lasts from one run of a network to the next.
class State {
public:
    explicit State(const NetworkReport& report) : report_(report), now_(FirstState(report)), next_(now_) {}

    /// Runs a context whose public ports are bound. If the network has a state, runs take turns. A failed one leaves it
    /// as it was.
    void Run(Context& context, const Observer* observer);
    void Reset();

private:
    const NetworkReport& report_;
    std::mutex mutex_;
    std::vector<Array> now_;
    std::vector<Array> next_;
};

} // namespace tenon
