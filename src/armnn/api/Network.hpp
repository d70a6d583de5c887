#pragma once

#include "graph/Graph.hpp"
#include "ops/Operators.hpp"

#include <armnn/INetwork.hpp>

#include <optional>

namespace tenon {

/// An INetwork over a resolved graph.
armnn::INetworkPtr MakeNetwork(Graph graph);

/// A copy of the network's graph, which shares its constants.
Graph GraphOf(const armnn::INetwork& network);

/// What the network's own options allow, beside Optimize's.
const ShapeRules& ShapeRulesOf(const armnn::INetwork& network);

/// Adds what a group's options InferAndValidate and AllowExpandedDims allow. The group's own name is not looked at.
void ReadShapeRules(const armnn::BackendOptions& group, ShapeRules& rules);

/// `attached` are its last inputs, which are copied and have no slots.
armnn::IConnectableLayer* AddLayer(armnn::INetwork& network, LayerType type,
                                   std::shared_ptr<const armnn::BaseDescriptor> descriptor, const char* name,
                                   const std::vector<const armnn::ConstTensor*>& attached);

/// The guid of the layer at this place in GraphOf's list, or nothing for one that GraphOf has added.
std::optional<armnn::LayerGuid> GuidOf(const armnn::INetwork& network, size_t layer);

} // namespace tenon
