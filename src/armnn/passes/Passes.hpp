#pragma once

#include "Graph.hpp"
#include "Operators.hpp"

#include <tenon/backend/WorkloadFactory.hpp>

// The clean-up passes, in the order in which they run. All but Resolve take and leave a resolved graph.
namespace tenon {

/// Sorts the layers, validates each, and gives each input the info and the constant of the output that feeds it.
/// Throws GraphValidationException or LayerValidationException.
void Resolve(Graph& graph, const ShapeRules& rules);

/// Drops the layers that no output needs. Inputs stay, since callers pass them; Constant layers go, since their readers
/// hold the constants.
void RemoveDeadLayers(Graph& graph);

/// Makes each NCHW layer NHWC, between transposes, and cancels those that undo each other.
void MakeChannelsLast(Graph& graph);

/// Runs each layer whose inputs are all constant, now, with the reference's workloads.
void FoldConstants(Graph& graph, const WorkloadFactory& reference);

} // namespace tenon
