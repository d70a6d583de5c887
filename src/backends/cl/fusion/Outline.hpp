#pragma once

#include "cl/codegen/Job.hpp"
#include "cl/device/Gpu.hpp"

#include <tenon/backend/Fusion.hpp>

#include <unordered_map>

// Which of a subgraph's layers share a kernel. That is decided before any code is written.
namespace tenon::opencl {

/// A step, and what its kernels compute.
struct Part {
    enum class Kind {
        View,  ///< it needs no kernel, and has no group
        Group, ///< one group of the fusion pass
        Lines, ///< groups that work along the last axis of one shape, each after those that it reads from
    };

    Kind kind;
    Step step; ///< its workload has only a name so far
    std::vector<FusedGroup> groups;
    TransposedStores transposes = {};
};

/// Each part follows those that it reads from.
std::vector<Part> OutlineOf(const Gpu& gpu, const SubgraphView& subgraph);

/// For each tensor, how many of the parts' inputs it is, and one more if it leaves the subgraph.
std::unordered_map<TensorId, size_t> CountReads(const SubgraphView& subgraph, const std::vector<Part>& parts);

/// Gives the type Float16 to each tensor that the core allows it for and that one part stores for others. Results that
/// stay in a kernel's registers are not rounded.
void StoreAsHalves(const SubgraphView& subgraph, std::vector<Part>& parts);

/// Joins a softmax or a reduction of floats along the last axis with the neighbouring parts that work on the same
/// lines. So a norm is one kernel, however it is spelled. None gets more than `mostLayers`.
void JoinLines(const SubgraphView& subgraph, std::vector<Part>& parts, size_t mostLayers);

/// Where only a transpose reads a result, perhaps through views, has the part that makes it store it transposed.
void JoinTransposes(const SubgraphView& subgraph, std::vector<Part>& parts);

} // namespace tenon::opencl
