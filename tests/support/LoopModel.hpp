#pragma once

#include "Net.hpp"

namespace test {

/// A .tflite model with a loop, a branch and a variable. From `count`, a Signed32, and `x`, a Float32[2], it gives:
/// - `repeated`, which is x and then `count` more of it, every second one negated;
/// - `runs`, which counts a session's runs from 11 on.
std::vector<uint8_t> LoopModelBytes();

Model LoadLoopModel(const tenon::ModelOptions& options = {});
std::vector<Array> LoopInputs(int count);

/// `repeated` for those.
Array Repeated(int count);

} // namespace test
