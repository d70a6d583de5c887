#pragma once

#include "Graph.hpp"
#include "Operators.hpp"

#include <armnn/INetwork.hpp>

namespace tenon {

/// An INetwork over a resolved graph that a reader has made.
armnn::INetworkPtr MakeNetwork(Graph graph);

/// A copy of the network's graph, which shares its constants.
Graph GraphOf(const armnn::INetwork& network);

/// What the network's own options allow, beside Optimize's.
const ShapeRules& ShapeRulesOf(const armnn::INetwork& network);

} // namespace tenon
