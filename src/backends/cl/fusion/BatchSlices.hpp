#pragma once

#include "cl/fusion/JoinLaunches.hpp"
#include "cl/fusion/Outline.hpp"

// A large input takes as long to upload as the first few layers take to run. So those layers run for one slice of the
// batch at a time, while the next slices are on their way. A slice is a stretch of each tensor's first axis.
namespace tenon::opencl {

/// How many of the first parts run in slices: none, unless the first reads a large input of the subgraph. The parts
/// include no views.
size_t CountSlicedParts(const Gpu& gpu, const SubgraphView& subgraph, std::span<const Part> parts,
                        const ViewSources& views);

/// One job for as many parts as CountSlicedParts has given, at any free sizes. The tensors in `scratch` are no outputs
/// of it, and take only the room of one slice.
Job WriteInSlices(const Target& target, std::vector<Part> parts, const ViewSources& views,
                  const std::set<TensorId>& scratch);

} // namespace tenon::opencl
