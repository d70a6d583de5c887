#pragma once

#include <tenon/Report.hpp>

#include <cstddef>
#include <unordered_map>
#include <vector>

namespace tenon {

/// Which nodes, counted from 0, must come before which.
class Dependencies {
public:
    /// Of anything that has operands as `inputs` and `outputs`. `node(i)` gives the i-th.
    template <typename GetNode>
    Dependencies(size_t count, GetNode node) : producers_(count), readers_(count) {
        std::unordered_map<TensorId, size_t> writers;
        for (size_t index = 0; index < count; ++index) {
            for (const auto& output : node(index).outputs) {
                writers.emplace(output.id, index);
            }
        }
        for (size_t index = 0; index < count; ++index) {
            for (const auto& input : node(index).inputs) {
                if (const auto writer = writers.find(input.id); writer != writers.end() && !input.constant) {
                    producers_[index].push_back(writer->second);
                    readers_[writer->second].push_back(index);
                }
            }
        }
    }

    /// The nodes, each after its producers and otherwise in their own order. Those that a cycle holds up are left out.
    ///
    /// With `groups`, which gives each node a number, the order stays within one group for as long as it can.
    std::vector<size_t> Sort(const std::vector<size_t>& groups = {}) const;

    /// A node on a cycle, given a result of Sort that has left some out.
    size_t FindCycle(const std::vector<size_t>& sorted) const;

private:
    std::vector<std::vector<size_t>> producers_;
    std::vector<std::vector<size_t>> readers_;
};

} // namespace tenon
