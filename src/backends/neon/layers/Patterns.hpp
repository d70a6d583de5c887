#pragma once

#include "neon/Engine.hpp"

#include <tenon/backend/ElementwiseTable.hpp>
#include <tenon/backend/Subgraph.hpp>

#include <optional>
#include <unordered_map>
#include <vector>

// Readers and lowerings spell some operators as several layers, each of which would pass over memory. CpuAcc finds
// those that it has one kernel for.
namespace tenon::neon {

/// Leads from a subgraph's tensors back to the layers that write them.
class Writers {
public:
    explicit Writers(const SubgraphView& subgraph);

    /// Null unless a layer of that type writes the tensor in this very shape, and just so many inputs read it.
    const Layer* Of(const Operand& tensor, LayerType type, size_t reads = 1) const;

    /// The same for an elementwise layer that IsOfFloats.
    const Layer* Of(const Operand& tensor, ElementwiseOp op, size_t reads = 1) const;

private:
    const Layer* OfAnyType(const Operand& tensor, size_t reads) const;

    std::unordered_map<TensorId, const Layer*> writers_;
    std::unordered_map<TensorId, size_t> reads_;
};

/// Whether it is an elementwise layer of this operator, with Float32 alone.
bool IsOfFloats(const Layer& layer, ElementwiseOp op);

/// Whether there is a layer, and it is a Transpose of Float32 with these axes.
bool IsTransposeOfFloats(const Layer* layer, const Dims& axes);

/// Layers that run as one workload. Only the last one's output is read by others.
struct Pattern {
    std::vector<const Layer*> layers; ///< in any order
    std::vector<Operand> inputs;
    Workload workload;
};

// Each of these looks for its pattern from the last layer back.

/// Gathers along one axis or two neighbouring ones, or weighted sums of those: resizing, and padding by reflection.
std::optional<Pattern> MatchResampling(const Engine& engine, const Writers& writers, const Layer& last);

/// An interpolation that enlarges images, and then the transpose to channels first, as at the end of a segmenter. It
/// transposes the small images instead.
std::optional<Pattern> MatchEnlargingToPlanes(const Engine& engine, const Writers& writers, const Layer& last);

/// A pooling between the transposes to channels last and back.
std::optional<Pattern> MatchPoolingOfPlanes(const Engine& engine, const Writers& writers, const Layer& last);

/// An instance norm with the channels first, or a group norm.
std::optional<Pattern> MatchNormOfPlanes(const Engine& engine, const Writers& writers, const Layer& last);

struct PatternSteps {
    std::vector<Step> steps;

    /// If there are steps: the subgraph with stand-ins for their layers, which keep its order and fuse with nothing.
    SubgraphView rest;
};

PatternSteps FindPatterns(const Engine& engine, const SubgraphView& subgraph);

} // namespace tenon::neon
