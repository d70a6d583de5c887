#pragma once

#include "plan/Plan.hpp"

#include <list>
#include <map>

namespace tenon {

/// The plans that a model has used last, up to a bound on their bytes. Any number of threads may use it.
class PlanCache {
public:
    /// Null if there is none. It allocates nothing.
    std::shared_ptr<const Plan> Find(const SizeChoice& choice);

    /// `bytes` is what would be freed with it.
    void Add(const SizeChoice& choice, const std::shared_ptr<const Plan>& plan, size_t bytes);

    /// The latest plan of each schedule that can be replanned, the latest first.
    std::vector<std::shared_ptr<const Plan>> Bases();

    void Clear();

private:
    struct Entry {
        SizeChoice choice;
        std::shared_ptr<const Plan> plan;
        size_t bytes;
    };

    std::list<Entry> entries_; // the last used first
    std::map<SizeChoice, std::list<Entry>::iterator> places_;
    size_t bytes_ = 0;
    std::list<std::shared_ptr<const Plan>> bases_;
};

/// About what a plan takes besides its schedule and the workloads that it shares with `base`, which may be null.
size_t BytesOfPlan(const Plan& plan, const Plan* base);

/// About what a schedule takes besides its constants.
size_t BytesOfSchedule(const Schedule& schedule);

} // namespace tenon
