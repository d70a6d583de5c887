#pragma once

#include "graph/Graph.hpp"
#include "ops/Operators.hpp"
#include "sdk/NamedBackend.hpp"

#include <tenon/backend/WorkloadFactory.hpp>

// The clean-up passes. All but Resolve take and leave a resolved graph.
namespace tenon {

/// Sorts the layers, validates each, and gives each input the info and the constant of the output that feeds it.
/// Throws GraphValidationException or LayerValidationException.
void Resolve(Graph& graph, const ShapeRules& rules);

/// Resolves it so that the default rules take it from then on: where a declared shape has more or fewer dimensions of
/// size 1 than its layer gives, a Reshape is added.
void ResolveForGood(Graph& graph, const ShapeRules& rules);

/// Drops the layers that no output needs. Inputs stay, since callers pass them; Constant layers go, since their readers
/// hold the constants.
void RemoveDeadLayers(Graph& graph);

/// Makes the readers of a ReLu or BoundedReLu read its input, where the quantized type holds nothing that it would
/// change. TFLite's converter chooses scales so that this is true of nearly every fused activation.
void RemoveIdleClamps(Graph& graph);

/// Makes each NCHW layer NHWC, between transposes, and cancels those that undo each other.
void MakeChannelsLast(Graph& graph);

/// Runs each layer whose inputs are all constant, now, with the reference's workloads.
void FoldConstants(Graph& graph, const WorkloadFactory& reference);

/// The same for one layer. Returns whether its outputs are constants now.
bool TryToFold(Layer& layer, const WorkloadFactory& reference);

/// The same for a layer that may have to be lowered first.
bool TryToFoldInParts(Layer& layer, const WorkloadFactory& reference);

/// Replaces a layer by others that compute it, where the first backend that can run it can only run those.
void Lower(Graph& graph, const std::vector<NamedBackend>& backends, const WorkloadFactory& reference);

/// Sets each layer's `precision` and each tensor's `mayBeHalf`, in a lowered graph. What a norm, a reduction, a mask,
/// an index or an exact sum carries is never narrowed. The marks hold whatever the sizes are.
void MarkPrecision(Graph& graph, Precision allowed);

/// All of the above but Resolve.
void CleanUp(Graph& graph, const std::vector<NamedBackend>& backends, const WorkloadFactory& reference);

} // namespace tenon
