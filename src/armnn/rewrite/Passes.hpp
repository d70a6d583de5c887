#pragma once

#include "graph/Graph.hpp"
#include "ops/Folding.hpp"
#include "ops/Operators.hpp"
#include "sdk/NamedBackend.hpp"

// The passes. All but Resolve take and leave a resolved graph. Optimize.hpp has those that know no backend in order.
namespace tenon {

/// Sorts the layers, validates each, and gives each input the info and the constant of the output that feeds it.
/// Throws GraphValidationException or LayerValidationException.
void Resolve(Graph& graph, const ShapeRules& rules);

/// The part of that which a Builder doesn't do: binding ids are unique, there is an output, and the state keeps its
/// types.
void CheckPorts(const Graph& graph);

/// Resolves it so that the default rules take it from then on: where a declared shape has more or fewer dimensions of
/// size 1 than its layer gives, a Reshape is added.
void ResolveForGood(Graph& graph, const ShapeRules& rules);

/// Drops the layers that no output needs. Inputs stay, since callers pass them; Constant layers go, since their readers
/// hold the constants.
void RemoveDeadLayers(Graph& graph);

/// Makes the readers of a ReLu or BoundedReLu read its input, where the quantized type holds nothing that it would
/// change. TFLite's converter chooses scales so that this is true of nearly every fused activation.
void RemoveIdleClamps(Graph& graph);

/// Makes each NCHW convolution and pooling NHWC, between transposes.
void MakeChannelsLast(Graph& graph);

/// Spares large constants a copy: a dense layer reads transposed weights and Float16 ones as they are, and rows are
/// picked from a Float16 table before they are widened.
void ReadWeightsAsStored(Graph& graph);

/// Computes the layers whose inputs are all constant, now. Throws MemoryLimitException before it starts if their
/// results would be too large.
void FoldConstants(Graph& graph, const Folding& folding);

/// Moves transposes past the layers that don't mind, until they meet and cancel.
void SinkTransposes(Graph& graph);

/// Makes LayerNorm, Rotary and Attention layers where they are spelled out, and spares them the copies before and
/// after.
void FindTransformerLayers(Graph& graph);

/// Computes once what elementwise and moving layers compute several times, as each block of a transformer does its
/// mask.
void MergeEqualLayers(Graph& graph);

/// Where attention reads a cache that has just been overwritten in part, makes it read the old cache and the entries.
/// That takes a larger mask, and pays only if the updated cache is then not needed.
void ReadCachesApart(Graph& graph);

/// Moves constant factors and terms into the weights and biases before them, and makes a spelled-out GELU one layer.
void FoldArithmetic(Graph& graph);

/// Makes quantized layers of float ones between a Dequantize and a Quantize.
void FoldQuantization(Graph& graph);

/// Matrices with fewer weights than this are simply widened.
constexpr size_t kFewestNarrowWeights = 16 << 10;

/// Gives dense layers and Gathers the bytes or blocks that their floats would be widened from. An IntegerDense takes in
/// the quantization before it and the scaling after it, and it and a BlockDense a bias.
void KeepWeightsNarrow(Graph& graph);

/// Replaces a layer by others that compute it, where the first backend that can run it can only run those. Backends are
/// asked with the graph's example in place of free sizes.
void Lower(Graph& graph, const std::vector<NamedBackend>& backends);

/// Sets each layer's `precision` and each tensor's `mayBeHalf`, in a lowered graph. What a norm, a reduction, a mask,
/// an index or an exact sum carries is never narrowed. The marks hold whatever the sizes are.
void MarkPrecision(Graph& graph, Precision allowed);

/// All that an optimized graph needs before it is partitioned: it is lowered, and what is empty is folded.
void LowerFor(Graph& graph, const std::vector<NamedBackend>& backends);

} // namespace tenon
