#pragma once

#include "cl/codegen/KernelWriter.hpp"

#include <tenon/backend/Fusion.hpp>

#include <set>
#include <unordered_map>

// Which of a subgraph's layers share a kernel. That is decided before any code is written.
namespace tenon::opencl {

/// A step, and what its kernels compute.
struct Part {
    enum class Kind {
        View,     ///< it needs no kernel, and has no group
        Group,    ///< one group of the fusion pass
        Lines,    ///< groups that work along the last axis of one shape, each after those that it reads from
        Siblings, ///< dense layers of one input, which run as one product
    };

    Kind kind;
    Step step; ///< its workload has only a name so far
    std::vector<FusedGroup> groups;
    TransposedStores transposes = {};
    StridedReads reads = {};
};

bool IsAttention(const Part& part);

/// Calls `change` for each mention of a tensor in a part.
void ForEachOperand(Part& part, const std::function<void(Operand&)>& change);

/// Each part follows those that it reads from.
std::vector<Part> OutlineOf(const Target& target, const SubgraphView& subgraph);

/// For each tensor, how many of the parts' inputs it is, and one more if it leaves the subgraph.
std::unordered_map<TensorId, size_t> CountReads(const SubgraphView& subgraph, const std::vector<Part>& parts);

/// The tensors that the core allows Float16 for, and that one part stores for others. Results that stay in a kernel's
/// registers are not rounded.
std::set<TensorId> FindHalves(const SubgraphView& subgraph, const std::vector<Part>& parts);
void StoreAsHalves(const std::set<TensorId>& halves, std::vector<Part>& parts);

/// Joins a norm, a softmax or a reduction of floats along the last axis with the neighbouring parts that work on the
/// same lines, such as a residual sum. None gets more than `mostLayers`.
void JoinLines(const SubgraphView& subgraph, std::vector<Part>& parts, size_t mostLayers);

/// Has each attention read through the transposes, slices and gathers that only it reads.
void JoinReads(const Target& target, const SubgraphView& subgraph, std::vector<Part>& parts);

/// Joins dense layers of floats that read the same tensor, such as those that make queries, keys and values.
void JoinSiblings(const Target& target, std::vector<Part>& parts, size_t mostLayers);

/// Where only a transpose reads a result, perhaps through views, has the part that makes it store it transposed.
void JoinTransposes(const SubgraphView& subgraph, std::vector<Part>& parts);

} // namespace tenon::opencl
