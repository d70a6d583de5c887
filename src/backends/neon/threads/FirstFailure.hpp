#pragma once

#include <tenon/backend/Workload.hpp>

#include <atomic>
#include <string>

namespace tenon::neon {

/// Carries a failure of Program::Run from whichever thread met it to the caller.
class FirstFailure {
public:
    void Note(const std::string* label) {
        const std::string* none = nullptr;
        if (label != nullptr) {
            label_.compare_exchange_strong(none, label);
        }
    }

    void ThrowIfAny() const {
        if (const std::string* label = label_) {
            throw LayerFailure(*label, "an integer is divided by zero");
        }
    }

private:
    std::atomic<const std::string*> label_ = nullptr;
};

} // namespace tenon::neon
