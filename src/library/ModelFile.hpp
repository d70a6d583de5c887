#pragma once

#include "Graph.hpp"

#include <string>

namespace tenon {

/// Reads a model in any format, which is told from its content. Throws FileNotFoundException or ParseException.
Graph ReadModelFile(const std::string& path);

} // namespace tenon
