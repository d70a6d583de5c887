#pragma once

#include "Simulator.hpp"

#include <tenon/backend/Subgraph.hpp>

#include <optional>

namespace accelerator {

/// An Activation's bounds as stored values, if it is a clamp that keeps its input's scale.
std::optional<Limits> LimitsOf(const tenon::Layer& layer);

/// One step, which runs the whole subgraph as a list of commands.
tenon::Step CompileCommandList(const tenon::SubgraphView& subgraph);

} // namespace accelerator
