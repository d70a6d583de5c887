#pragma once

#include <tenon/Model.hpp>

#include <random>

namespace tenon::cli {

/// Values that the network can run on. Floats are from -1 to 1. Plain integers are from 1 to 9, which is safe to divide
/// by, but stay within any table that they index, and a mask's are 1.
Array RandomInput(const Port& port, const NetworkReport& network, std::mt19937& random);

} // namespace tenon::cli
