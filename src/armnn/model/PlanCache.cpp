#include "model/PlanCache.hpp"

#include "system/Locks.hpp"

#include <algorithm>

// A plan's workloads are a backend's code, so each is destroyed only after the lock has been given up.
namespace tenon {
namespace {

constexpr size_t kMostBytes = 16 << 20;
constexpr size_t kLeastShare = 256 << 10;
constexpr size_t kMostPlans = 256;
constexpr size_t kFewestPlans = 2; // however large, so that two shapes can take turns
constexpr size_t kMostBases = 8;

// Estimates, since a backend doesn't say what its workloads take. kMostPlans bounds what an error in them can cost.
constexpr size_t kBytesOfWorkload = 1024;
constexpr size_t kBytesOfLayer = 1024;

/// About what a plan takes besides its schedule and the workloads that it shares with `base`, which may be null.
size_t BytesOfPlan(const Plan& plan, const Plan* base) {
    size_t bytes = sizeof(Plan) + plan.values.Count() * sizeof(int64_t) + plan.extents.size() * sizeof(Extent) +
                   (plan.inputs.size() + plan.outputs.size()) * 2 * sizeof(Port);
    for (size_t index = 0; index < plan.workloads.size(); ++index) {
        const bool isShared = base != nullptr && base->workloads[index] == plan.workloads[index];
        bytes += sizeof(std::shared_ptr<const Workload>) + (isShared ? 0 : kBytesOfWorkload);
    }
    for (const std::vector<Array>* arrays : {&plan.tables, &plan.firstState}) {
        for (const Array& array : *arrays) {
            bytes += sizeof(Array) + array.Bytes();
        }
    }
    return bytes;
}

} // namespace

PlanCache::PlanCache(size_t sharers) : mostBytes_(std::max(kMostBytes / std::max<size_t>(sharers, 1), kLeastShare)) {}

std::shared_ptr<const Plan> PlanCache::Derive(const SizeChoice& choice) {
    for (const std::shared_ptr<const Plan>& base : Bases()) {
        const SizeTable& table = *base->schedule->graph.sizes;
        SizeValues values = table.Evaluate(choice);
        if (!table.AssumptionsHold(values)) {
            continue;
        }
        if (std::shared_ptr<const Plan> plan = Replan(*base, std::move(values))) {
            Add(choice, plan, BytesOfPlan(*plan, base.get()));
            return plan;
        }
    }
    return nullptr;
}

void PlanCache::AddFirst(const SizeChoice& choice, const std::shared_ptr<const Plan>& plan, size_t constantBytes) {
    const Schedule& schedule = *plan->schedule;
    const size_t ofSchedule = schedule.graph.layers.size() * kBytesOfLayer + constantBytes;
    Add(choice, plan, BytesOfPlan(*plan, nullptr) + (schedule.canBeReplanned ? 0 : ofSchedule));
}

std::shared_ptr<const Plan> PlanCache::Find(const SizeChoice& choice) {
    const std::scoped_lock lock(ShortLockOf(this));
    const auto place = places_.find(choice);
    if (place == places_.end()) {
        return nullptr;
    }
    entries_.splice(entries_.begin(), entries_, place->second);
    return place->second->plan;
}

void PlanCache::Add(const SizeChoice& choice, const std::shared_ptr<const Plan>& plan, size_t bytes) {
    std::list<Entry> outside = {{choice, plan, bytes}};
    std::list<std::shared_ptr<const Plan>> outsideBases = {plan};
    const std::scoped_lock lock(ShortLockOf(this));
    if (!places_.emplace(choice, outside.begin()).second) {
        return; // another thread has made the same
    }
    entries_.splice(entries_.begin(), outside);
    bytes_ += bytes;
    while (entries_.size() > kMostPlans || (bytes_ > mostBytes_ && entries_.size() > kFewestPlans)) {
        places_.erase(entries_.back().choice);
        bytes_ -= entries_.back().bytes;
        outside.splice(outside.end(), entries_, std::prev(entries_.end()));
    }

    if (plan->schedule->canBeReplanned) {
        const auto older = std::ranges::find(bases_, plan->schedule, &Plan::schedule);
        bases_.splice(bases_.begin(), outsideBases);
        if (older != bases_.end() || bases_.size() > kMostBases) {
            outsideBases.splice(outsideBases.end(), bases_, older != bases_.end() ? older : std::prev(bases_.end()));
        }
    }
}

std::vector<std::shared_ptr<const Plan>> PlanCache::Bases() {
    const std::scoped_lock lock(ShortLockOf(this));
    return {bases_.begin(), bases_.end()};
}

void PlanCache::Clear() {
    std::list<Entry> entries;
    std::list<std::shared_ptr<const Plan>> bases;
    const std::scoped_lock lock(ShortLockOf(this));
    entries.swap(entries_);
    bases.swap(bases_);
    places_.clear();
    bytes_ = 0;
}

} // namespace tenon
