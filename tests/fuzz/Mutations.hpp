#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <span>
#include <string>

// libFuzzer's own mutations mostly break a file's structure, and are refused at once. These keep it.
namespace test {

/// For FlatBuffers: changes a few aligned numbers to small or extreme ones.
void MutateNumbers(std::span<uint8_t> bytes, std::minstd_rand& dice);

/// Gives each chunk the checksum that suits it, if the bytes are a PNG.
void RepairPngChecksums(std::span<uint8_t> bytes);

/// Changes, drops or repeats a few fields. Nothing if the bytes are no ONNX model.
std::optional<std::string> MutateOnnx(std::span<const uint8_t> bytes, std::minstd_rand& dice);

} // namespace test
