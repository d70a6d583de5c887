#pragma once

#include "Net.hpp"

#include <map>

namespace test {

/// By name, functions that make a network with about so many layers. Its inputs are Float32 ones, and the elements of
/// its outputs add up to that number.
const std::map<std::string, Net (*)(unsigned int layers)>& LargeGraphs();

} // namespace test
