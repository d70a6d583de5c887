#pragma once

#include "conform/Case.hpp"
#include "sdk/NamedBackend.hpp"

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tenon::conform {

struct Verdict {
    bool isRefused = false;
    std::string fault = {}; ///< empty if it passed

    // For a fault: the smallest case that shows it, and the right outputs if there are any.
    Case culprit = {};
    std::vector<Array> expected = {};
};

/// Told of each case that the backend is about to get, with the right outputs if there are any, and of null after it.
using Witness = std::function<void(const Case*, const std::vector<Array>& expected)>;

/// Holds one backend to CpuRef.
struct Judge {
    /// Each layer is run alone and compared with CpuRef on the same inputs, so that errors don't add up. Then all are
    /// run at once, as the backend compiles them, which must give what they gave one by one.
    Verdict Try(const Case& testCase, const Witness& witness) const;

    NamedBackend backend;
    NamedBackend reference;
    bool isExact = false;
};

} // namespace tenon::conform
