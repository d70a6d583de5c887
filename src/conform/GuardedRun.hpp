#pragma once

#include "conform/Case.hpp"
#include "sdk/NamedBackend.hpp"

#include <optional>
#include <string>
#include <vector>

namespace tenon::conform {

struct Outcome {
    enum class Kind {
        Ran,
        Refused,
        Threw,      ///< a workload failed the run, as it must for some inputs
        Misbehaved, ///< it failed to compile, or touched memory that isn't its own
    };

    Kind kind = Kind::Ran;
    std::string reason = {};
    std::vector<Array> outputs = {};
};

/// Compiles a case for one backend alone and runs it, with each buffer between guard bytes.
Outcome RunGuarded(const NamedBackend& backend, const Case& testCase);

} // namespace tenon::conform
