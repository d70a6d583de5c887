#include "graph/Order.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace tenon {

std::vector<size_t> Dependencies::Sort(const std::vector<size_t>& groups) const {
    const auto groupOf = [&](size_t node) { return groups.empty() ? 0 : groups[node]; };
    std::vector<size_t> waitingFor(producers_.size());
    std::set<std::pair<size_t, size_t>> ready; // group and node
    for (size_t node = 0; node < producers_.size(); ++node) {
        waitingFor[node] = producers_[node].size();
        if (waitingFor[node] == 0) {
            ready.emplace(groupOf(node), node);
        }
    }

    std::vector<size_t> order;
    size_t group = 0;
    while (!ready.empty()) {
        auto next = ready.lower_bound({group, 0});
        if (next == ready.end()) {
            next = ready.begin();
        }
        group = next->first;
        order.push_back(next->second);
        ready.erase(next);
        for (const size_t reader : readers_[order.back()]) {
            if (--waitingFor[reader] == 0) {
                ready.emplace(groupOf(reader), reader);
            }
        }
    }
    return order;
}

size_t Dependencies::FindCycle(const std::vector<size_t>& sorted) const {
    std::vector<bool> isSorted(producers_.size());
    for (const size_t node : sorted) {
        isSorted[node] = true;
    }

    // Each node that was left out has a producer that was left out too, so a walk along those must come round.
    std::vector<bool> seen(producers_.size());
    auto node = static_cast<size_t>(std::ranges::find(isSorted.begin(), isSorted.end(), false) - isSorted.begin());
    while (!seen[node]) {
        seen[node] = true;
        node = *std::ranges::find_if(producers_[node], [&](size_t producer) { return !isSorted[producer]; });
    }
    return node;
}

} // namespace tenon
