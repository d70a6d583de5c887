#pragma once

#include "formats/import/ModelBytes.hpp"
#include "formats/import/ModelSource.hpp"

#include <tenon/Model.hpp>

// What ModelOptions asks of a model's graph: some of its outputs only, and backends for single layers.
namespace tenon {

using LayerBackends = std::map<std::string, std::string>;

/// The same source with only these outputs, in this order; with all if there are no names. `bytes` are those that it
/// was opened from, if any. Reading it throws InvalidArgumentException for a name that no output has.
ModelSource WithOutputs(ModelSource source, const std::vector<std::string>& names, const ModelBytes* bytes);

/// Gives the layers their hints. It comes after the rewrites, so that the names are those of a report, and so that
/// choosing a backend changes no result.
void ChooseBackends(Graph& graph, const LayerBackends& choices);

/// Throws InvalidArgumentException for a backend that is not in the list, and for a name that fits no layer.
void CheckLayerBackends(const ModelOptions& options, const NetworkReport& report, const std::string& origin);

} // namespace tenon
