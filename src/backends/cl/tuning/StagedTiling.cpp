#include "cl/tuning/Tiling.hpp"

#include <algorithm>
#include <bit>

// The work sizes of kernels/StagedProduct.cl, and its cost model.
namespace tenon::opencl {
namespace {

/// The kernel's macros of the same names, and what it derives from them.
struct StagedTile {
    size_t warpRows;
    size_t warpColumns;
    size_t down;
    size_t across;
    size_t slices;
    size_t turns;
    bool isInDoubles = false;

    size_t Warps() const { return down * across * slices; }
    size_t Items() const { return kWarp * Warps(); }
    size_t Rows() const { return 16 * warpRows * down; }
    size_t Columns() const { return 8 * warpColumns * across; }
    size_t StepChunks() const { return slices * turns; }
    size_t Fetches(size_t lines) const { return DivideUp(lines * 4 * StepChunks(), Items()); }
    size_t StageBytes() const { return StepChunks() * (Rows() + Columns() + 1) * kChunkBytes; }
    size_t SumBytes() const { return slices * down * 16 * (Columns() + 8) * sizeof(float); }
};

size_t ChunksOf(const ProductShape& shape) { return DivideUp(shape.DepthBytes(), kChunkBytes); }

/// The driver takes a little local memory for itself.
size_t UsableLocalBytes(const Gpu& gpu) { return std::min<size_t>(gpu.localBytes, 48 << 10) * 15 / 16; }

/// With two, a step needs one barrier.
size_t StagesOf(const Gpu& gpu, const ProductShape& shape, const StagedTile& tile) {
    return ChunksOf(shape) > tile.StepChunks() && 2 * tile.StageBytes() <= UsableLocalBytes(gpu) ? 2 : 1;
}

/// An estimate of a work-item's.
size_t RegistersOf(const ProductShape& shape, const StagedTile& tile) {
    constexpr size_t kForAddresses = 24;
    const size_t factorsInAPiece = kPieceBytes / GetDataTypeSize(shape.factors.value().type);
    const size_t forInputs =
        tile.Fetches(tile.Rows()) * (factorsInAPiece * shape.inputBytes / 4 + (shape.taps > 1 ? 3 : 1));
    const size_t forWeights = tile.Fetches(tile.Columns()) * (shape.hasPackedWeights ? 5 : factorsInAPiece);
    const size_t forFragments = (tile.isInDoubles ? 8 : 4) * (tile.warpRows * tile.warpColumns + tile.warpColumns + 2);
    return forFragments + forInputs + forWeights + kForAddresses;
}

/// How many work-groups a compute unit holds at once. It has a few times the local memory that one may ask for.
size_t ResidentGroups(const Gpu& gpu, const ProductShape& shape, const StagedTile& tile) {
    const size_t localBytes = std::max(StagesOf(gpu, shape, tile) * tile.StageBytes(), tile.SumBytes());
    const size_t byRegisters = kRegistersOfALane / (RegistersOf(shape, tile) * tile.Warps());
    return std::max<size_t>(std::min(byRegisters, 4 * gpu.localBytes / localBytes), 1);
}

bool IsSensible(const Gpu& gpu, const ProductShape& shape, const StagedTile& tile) {
    constexpr size_t kMostRegisters = 255;
    const size_t mostFragments = shape.factors.value().usesMatrixUnit ? 32 : 16;
    return tile.Items() <= kLargestGroup && tile.warpRows * tile.warpColumns <= mostFragments &&
           std::max(tile.StageBytes(), tile.SumBytes()) <= UsableLocalBytes(gpu) &&
           RegistersOf(shape, tile) <= kMostRegisters && tile.StepChunks() <= std::bit_ceil(ChunksOf(shape)) &&
           tile.Rows() <= std::max<size_t>(std::bit_ceil(shape.pixels.typical), 16) &&
           tile.Columns() <= std::max<size_t>(std::bit_ceil(shape.outputs.typical), 16);
}

/// The costs that depend on which instructions multiply.
struct Multiplying {
    const Cost* issue;
    const Cost* read;
    const Cost* latency;
};

Multiplying MultiplyingOf(const ProductShape& shape, const StagedTile& tile) {
    if (tile.isInDoubles) {
        return {.issue = &kDoubleMultiply, .read = &kDoubleRead, .latency = &kDoubleLatency};
    }
    if (shape.factors.value().usesMatrixUnit) {
        return {.issue = &kMatrixMultiply, .read = &kMatrixRead, .latency = &kMatrixLatency};
    }
    return {.issue = &kPlainMultiply, .read = &kPlainRead, .latency = &kPlainLatency};
}

Estimate EstimateOf(const Gpu& gpu, const ProductShape& shape, const StagedTile& tile) {
    const Multiplying multiplying = MultiplyingOf(shape, tile);
    const size_t factorBytes = GetDataTypeSize(shape.factors.value().type);
    const size_t factorsInAPiece = kPieceBytes / factorBytes;
    const size_t groups = DivideUp(shape.TypicalTiles(tile.Rows(), tile.Columns()), gpu.computeUnits);
    const size_t warps = groups * tile.Warps();
    const size_t steps = DivideUp(ChunksOf(shape), tile.StepChunks());
    const size_t turns = steps * tile.turns;
    const size_t fragments = tile.warpRows * tile.warpColumns;
    const size_t inputLoads = steps * tile.Fetches(tile.Rows()) * factorsInAPiece * shape.inputBytes / shape.RunBytes();
    const size_t loads =
        inputLoads + steps * tile.Fetches(tile.Columns()) * (shape.hasPackedWeights ? 1 : factorsInAPiece);

    Estimate estimate = EstimateOfResults(gpu, shape);
    estimate.Add(Estimate::kStart, kStagedLaunch, 1);
    estimate.Add(Estimate::kIssue, *multiplying.issue, warps * turns * fragments);
    estimate.Add(Estimate::kIssue, *multiplying.read, warps * turns * (2 * tile.warpRows + tile.warpColumns));
    estimate.Add(Estimate::kIssue, kStagedLoad, warps * loads);
    estimate.Add(Estimate::kIssue, kStagedWindow, shape.taps > 1 ? warps * inputLoads : 0);
    estimate.Add(Estimate::kIssue, kStagedStore, warps * fragments);
    estimate.Add(Estimate::kIssue, kStagedResult, groups * tile.Rows() * tile.Columns());

    const size_t chunks = groups * ChunksOf(shape) * (tile.Rows() * shape.inputBytes / factorBytes + tile.Columns());
    estimate.Add(Estimate::kCache, kStagedChunk, chunks);
    estimate.Add(Estimate::kCache, kStagedLoneChunk, tile.StepChunks() == 1 ? chunks : 0);

    const size_t waves = DivideUp(groups, ResidentGroups(gpu, shape, tile));
    const size_t vectors = waves * DivideUp(tile.Rows() * tile.Columns() / 4, tile.Items());
    estimate.Add(Estimate::kLatency, kStagedFirstStep, waves);
    estimate.Add(Estimate::kLatency, kStagedStep, waves * steps);
    estimate.Add(Estimate::kLatency, kStagedSecondBarrier, StagesOf(gpu, shape, tile) == 1 ? waves * steps : 0);
    estimate.Add(Estimate::kLatency, *multiplying.latency, waves * turns * fragments);
    estimate.Add(Estimate::kLatency, kStagedLoadLatency, waves * loads);
    estimate.Add(Estimate::kLatency, kStagedVectorLatency, vectors);
    estimate.Add(Estimate::kLatency, kStagedExpressionLatency, shape.hasExpression ? vectors : 0);
    return estimate;
}

Tiling TilingOf(const Gpu& gpu, const ProductShape& shape, const StagedTile& tile) {
    WorkSize size = {{"WARP_ROWS", tile.warpRows},
                     {"WARP_COLUMNS", tile.warpColumns},
                     {"DOWN", tile.down},
                     {"ACROSS", tile.across},
                     {"SLICES", tile.slices},
                     {"TURNS", tile.turns},
                     {"STAGES", StagesOf(gpu, shape, tile)},
                     {"GROUP_SIZE", tile.Items()}};
    if (tile.isInDoubles) {
        size["IN_DOUBLES"] = 1;
    }
    return {.size = std::move(size),
            .estimate = EstimateOf(gpu, shape, tile),
            .residentGroups = ResidentGroups(gpu, shape, tile),
            .family = {tile.isInDoubles ? 3U : 1U, tile.warpRows, tile.warpColumns, tile.slices},
            .suitsDevice = gpu.isGpu && gpu.hasOwnLocalMemory};
}

std::vector<StagedTile> AllStagedTiles() {
    constexpr std::pair<size_t, size_t> kWarpTiles[] = {{4, 8}, {4, 4}, {2, 8}, {2, 4}, {2, 2}, {1, 4}, {1, 2}};
    constexpr std::pair<size_t, size_t> kGrids[] = {{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}, {1, 4}, {4, 2}, {2, 4}};
    std::vector<StagedTile> tiles;
    for (const auto& [warpRows, warpColumns] : kWarpTiles) {
        for (const auto& [down, across] : kGrids) {
            for (const size_t slices : {1, 2, 4, 8}) {
                for (const size_t turns : {1, 2, 4}) {
                    tiles.push_back({.warpRows = warpRows,
                                     .warpColumns = warpColumns,
                                     .down = down,
                                     .across = across,
                                     .slices = slices,
                                     .turns = turns});
                }
            }
        }
    }
    return tiles;
}

} // namespace

std::vector<Tiling> StagedTilings(const Gpu& gpu, const ProductShape& shape) {
    if (!shape.factors) {
        return {};
    }
    std::vector<Tiling> tilings;
    for (StagedTile tile : AllStagedTiles()) {
        if (IsSensible(gpu, shape, tile)) {
            tilings.push_back(TilingOf(gpu, shape, tile));
        }
        tile.isInDoubles = true;
        if (gpu.hasFastDoubles && !shape.factors->usesMatrixUnit && IsSensible(gpu, shape, tile)) {
            tilings.push_back(TilingOf(gpu, shape, tile));
        }
    }
    return tilings;
}

} // namespace tenon::opencl
