#pragma once

#include "cl/tuning/Costs.hpp"

#include <string>
#include <vector>

namespace tenon::opencl {

/// What a cost model expects a kernel to take, in cycles of a compute unit. Three limits overlap in part, and what it
/// takes to start comes on top.
class Estimate {
public:
    enum Limit {
        kIssue,   ///< issuing instructions
        kCache,   ///< traffic with the L2 cache
        kLatency, ///< what the work-groups that run one after another wait for
        kStart,
    };

    template <typename Count>
    void Add(Limit limit, const Cost& cost, Count count) {
        terms_.push_back({.limit = limit, .cost = &cost, .count = static_cast<double>(count)});
    }

    double Cycles() const;

    /// As JSON, for bench/fit_gpu_costs.py: a list of [limit, name of the cost, count].
    std::string Terms() const;

private:
    struct Term {
        Limit limit;
        const Cost* cost;
        double count;
    };

    std::vector<Term> terms_;
};

} // namespace tenon::opencl
