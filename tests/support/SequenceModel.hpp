#pragma once

#include "Net.hpp"

namespace test {

constexpr unsigned int kSequenceWidth = 128;

/// A .tflite file from x, which is Float32[1,?,kSequenceWidth]: dense layers that all share one matrix, and then
/// attention.
std::vector<uint8_t> SequenceModel(size_t denseLayers = 2);
Model LoadSequenceModel(const tenon::ModelOptions& options, size_t denseLayers = 2);

/// Its input.
std::vector<Array> Sequence(unsigned int length, unsigned int batch = 1);

} // namespace test
