#include "neon/products/MatrixCuts.hpp"

#include "neon/Machine.hpp"

#include <algorithm>
#include <cmath>

namespace tenon::neon {
namespace {

/// Threads form a grid of pixels by shares, in which each reads the fewest bytes and all have about as much to do.
size_t ChooseShares(size_t pixels, size_t inputBytes, const MatrixPanels& panels, size_t threads) {
    // In bytes of weights, which are fetched ahead. Inputs are waited for, from the cores that have just written
    // them, and cost 3 to 10 times as much on a Xeon with AMX.
    constexpr double kCostOfInput = 8;
    constexpr double kBytesForStep = 400;
    double least = INFINITY;
    size_t shares = 1;
    for (size_t candidate = 1; candidate <= std::min(threads, panels.Count()); ++candidate) {
        const size_t parts = threads / candidate;
        const auto panelsEach = static_cast<double>(DivideUp(panels.Count(), candidate));
        const double squares = panelsEach * static_cast<double>(DivideUp(DivideUp(pixels, parts), 16)) / 2;
        const double cost = static_cast<double>(DivideUp(inputBytes, parts)) * kCostOfInput +
                            panelsEach * static_cast<double>(panels.PanelBytes()) +
                            squares * static_cast<double>(panels.steps.list.size()) * kBytesForStep;
        if (cost < least) {
            least = cost;
            shares = candidate;
        }
    }
    return shares;
}

} // namespace

MatrixCuts::MatrixCuts(const Convolution& grid, const MatrixPanels& panels, size_t valueBytes, bool isInputInPlanes,
                       size_t threads) {
    const size_t pixels = grid.batch * grid.y.output * grid.x.output;
    const size_t taps = grid.y.taps * grid.x.taps;
    const size_t inputsEach = std::min(grid.y.stride, grid.y.taps) * std::min(grid.x.stride, grid.x.taps);
    shares = ChooseShares(pixels, pixels * inputsEach * grid.inputChannels * valueBytes, panels, threads);

    // Each block reads its share of the weights. If that stays in the L2 cache, a block may be small, so that it is
    // staged into the L1 cache and its outputs are still in the L2 cache for a fused program.
    const MatrixSteps& steps = panels.steps;
    const size_t pixelBytes =
        (steps.gathers ? steps.list.size() : steps.list.size() / taps * inputsEach) * kPlaneRowBytes;
    const bool areWeightsCached = panels.bytes.Size() / shares <= machine::L2Bytes() / 4;
    const bool hasLongRuns = isInputInPlanes || (!steps.gathers && grid.y.taps > 1); // or a halo to stage again
    const size_t mostCached = hasLongRuns ? 16 * kSquareSide : 8 * kSquareSide;
    const size_t rows = areWeightsCached
                            ? mostCached
                            : std::clamp(machine::L2Bytes() * 5 / 8 / pixelBytes, 3 * kSquareSide, 32 * kSquareSide);
    const size_t blocks = RoundUp(DivideUp(pixels, rows), threads / shares);

    const size_t inImage = DivideUp(blocks, grid.batch);
    height = DivideUp(grid.y.output, inImage);
    width = grid.x.output;
    if (inImage >= 2 * grid.y.output) {
        width = std::min(RoundUp(DivideUp(width, inImage / grid.y.output), kSquareSide / 2), width);
    }
    streamsInputs = (steps.gathers || taps == 1) && height * width * pixelBytes > machine::L1Bytes() * 3 / 4;
}

} // namespace tenon::neon
