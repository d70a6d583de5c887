#pragma once

#include "plan/Plan.hpp"

#include <list>
#include <map>

namespace tenon {

/// The plans that a model has used last, up to a bound on their bytes. Any number of threads may use it.
class PlanCache {
public:
    /// So many caches share that bound.
    explicit PlanCache(size_t sharers = 1);

    /// Null if there is none. It allocates nothing.
    std::shared_ptr<const Plan> Find(const SizeChoice& choice);

    /// Makes and keeps a plan from a schedule that it has. Null if none serves the choice. Throws as Replan does.
    std::shared_ptr<const Plan> Derive(const SizeChoice& choice);

    /// Keeps the first plan of a new schedule. `constantBytes` are those that only that schedule needs.
    void AddFirst(const SizeChoice& choice, const std::shared_ptr<const Plan>& plan, size_t constantBytes);

    void Clear();

private:
    struct Entry {
        SizeChoice choice;
        std::shared_ptr<const Plan> plan;
        size_t bytes;
    };

    /// `bytes` is what would be freed with it.
    void Add(const SizeChoice& choice, const std::shared_ptr<const Plan>& plan, size_t bytes);
    std::vector<std::shared_ptr<const Plan>> Bases();

    size_t mostBytes_;
    std::list<Entry> entries_; // the last used first
    std::map<SizeChoice, std::list<Entry>::iterator> places_;
    size_t bytes_ = 0;
    std::list<std::shared_ptr<const Plan>> bases_; // the latest plan of each schedule that can be replanned
};

} // namespace tenon
