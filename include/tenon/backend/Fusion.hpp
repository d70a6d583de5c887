#pragma once

#include "Clamp.hpp"
#include "Subgraph.hpp"

#include <functional>
#include <limits>
#include <optional>
#include <vector>

namespace tenon {

/// Layers that can run in one pass over memory. The outputs of all of them have one shape.
struct FusedGroup {
    /// A convolution or the like, or none. Zero padding before it has joined its own padding, and if it has
    /// weights, a ReLu or BoundedReLu after it has become `clamp`.
    std::optional<Layer> anchor;
    Clamp clamp;

    /// Elementwise layers, each after those that it reads from. Each result is rounded to its own type, as if it were
    /// stored, so fusing changes no byte.
    std::vector<Layer> expression;

    std::vector<Operand> inputs;  ///< the anchor's inputs, then those that the expression broadcasts from outside
    std::vector<Operand> outputs; ///< every result that is read outside the group, the anchor's too
};

/// A layer as a group of its own: its expression if it is elementwise, and else its anchor.
TENON_API FusedGroup Alone(const Layer& layer);

/// A group with other free sizes, from the layers that Step::remake gets.
TENON_API FusedGroup Resized(const FusedGroup& group, Span<const Layer> layers);

/// As in "NeonConvolution2dFloat32+Addition". A clamp is not named.
TENON_API std::string WorkloadName(const std::string& prefix, const FusedGroup& group);

struct FusionRules {
    /// Which layers can be anchors. Without it, none can.
    std::function<bool(const Layer&)> isAnchor;

    /// Makes the workload for a group of two or more layers.
    std::function<Workload(const FusedGroup&)> create;

    /// The most layers that an expression may have.
    size_t maxExpression = 16;

    /// For Backend::plansIncrementally: as `create`, for the same group with other free sizes. It outlives the call of
    /// Fuse, and becomes each step's Step::remake.
    std::function<Workload(const FusedGroup&)> remake = nullptr;
};

/// The fusion pass, for a backend's `compile`. It does nothing if the user has turned fusion off.
TENON_API Compilation Fuse(const SubgraphView& subgraph, const FusionRules& rules);

} // namespace tenon
