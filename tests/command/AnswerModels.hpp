#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace test {

/// Detectors, segmenters and models of sound, by their files' names. Most pass on as outputs what a test gives them.
std::map<std::string, std::vector<uint8_t>> AnswerModels();

} // namespace test
