#pragma once

#include "neon/Kernels.hpp"

#include <optional>

// The transforms of Winograd's F(2x2,3x3) and F(4x4,3x3). The rules of Kernels.hpp hold here too.
namespace tenon::neon {

/// The most outputs along a tile's side.
constexpr size_t kLargestWinogradTile = 4;

/// One row of tiles, on the way in or out.
struct WinogradTask {
    std::byte* transformed; ///< as [value][tile][channel], with whole vectors of channels
    size_t valueStride;
    size_t tileStride;
    size_t tiles;
    size_t channels;
    size_t width; ///< of the image
    size_t pixelStride;
};

/// Along one axis, a tap's weight is `factor` times one transformed weight, less another if there is one.
struct WinogradTap {
    float factor;
    size_t value;
    std::optional<size_t> subtracted = {};
};

/// For one size of tile.
struct WinogradKernels {
    size_t outputs; ///< along a tile's side
    size_t inputs;  ///< likewise, 2 more
    size_t values;  ///< that a tile's inputs are transformed to: as many as they are

    /// From a tile's input rows, in which the first tile starts at column `left`.
    void (*ofInputs)(const WinogradTask&, const std::byte* const* rows, size_t left);

    /// To a tile's output rows, of which those past the image are null. Returns whether all sums were finite.
    bool (*toOutputs)(const WinogradTask&, std::byte* const* rows, const std::byte* biases, const OutputStage&);

    /// From 9 rows of `count` weights, a multiple of the lanes, to a row for each value. Those are `stride` apart.
    void (*ofWeights)(const std::byte* taps, size_t tapStride, size_t count, std::byte* target, size_t stride);

    std::array<WinogradTap, 3> taps; ///< which undo that
};

} // namespace tenon::neon
