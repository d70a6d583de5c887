#include "cl/tuning/Tiling.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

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

    size_t Warps() const { return down * across * slices; }
    size_t Items() const { return kWarp * Warps(); }
    size_t Rows() const { return 16 * warpRows * down; }
    size_t Columns() const { return 8 * warpColumns * across; }
    size_t StepChunks() const { return slices * turns; }
    size_t Fetches(size_t lines) const { return DivideUp(lines * 4 * StepChunks(), Items()); }
    size_t StageBytes() const { return StepChunks() * (Rows() + Columns() + 1) * kChunkBytes; }
    size_t SumBytes() const { return slices * down * 16 * (Columns() + 8) * sizeof(float); }
};

size_t ChunksOf(const ProductShape& shape) {
    return DivideUp(shape.taps * shape.inputs.typical * GetDataTypeSize(shape.factors.value().type), kChunkBytes);
}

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
    return 4 * (tile.warpRows * tile.warpColumns + tile.warpColumns + 2) + forInputs + forWeights + kForAddresses;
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

/// The cycles of a compute unit for each of these. They were fitted to 16 tilings each of 335 layers of five networks
/// on an H100, and leave the chosen tiling about a tenth slower than the best.
struct StagedCosts {
    // For issuing a warp's instructions.
    double fragmentChunk;
    double lineRead; ///< of 8 lines of a chunk, from local memory
    double globalLoad = 2.6;
    double windowedLoad = 3.7; ///< more, for finding its tap
    double fragmentStore = 6.5;

    // For the L2 cache.
    double lineChunk = 1.05;
    double loneLineChunk = 0.66; ///< more, if a step reads only half of a cache line
    double resultByte = 0.11;

    // For a work-group's latency.
    double start = 1150;
    double step = 370;
    double secondBarrier = 225;
    double fragmentLatency;
    double loadLatency = 21;
    double vectorLatency = 134;
    double expressionLatency = 370; ///< more for each vector
};

constexpr StagedCosts kWithMatrixUnit{.fragmentChunk = 4, .lineRead = 2.9, .fragmentLatency = 0};
constexpr StagedCosts kWithoutMatrixUnit{.fragmentChunk = 15, .lineRead = 13, .fragmentLatency = 67};

/// What a kernel of this template costs beyond one of the other, whatever its size.
constexpr double kCyclesToStart = 2500;

/// A compute unit is held up by issuing instructions, by the L2 cache, or by the latency of a work-group.
double CyclesOf(const Gpu& gpu, const ProductShape& shape, const StagedTile& tile) {
    const auto real = [](size_t count) { return static_cast<double>(count); };
    const StagedCosts& costs = shape.factors.value().usesMatrixUnit ? kWithMatrixUnit : kWithoutMatrixUnit;
    const size_t factorBytes = GetDataTypeSize(shape.factors.value().type);
    const size_t allGroups = DivideUp(shape.pixels.typical, tile.Rows()) *
                             DivideUp(shape.outputs.typical, tile.Columns()) * shape.groups.typical;
    const size_t groups = DivideUp(allGroups, gpu.computeUnits);
    const double steps = real(DivideUp(ChunksOf(shape), tile.StepChunks()));
    const double fragments = real(tile.warpRows * tile.warpColumns);
    const double turns = real(tile.turns);

    const size_t factorsInAPiece = kPieceBytes / factorBytes;
    const double inputLoads = real(tile.Fetches(tile.Rows()) * (factorsInAPiece * shape.inputBytes / shape.RunBytes()));
    const double loads =
        inputLoads + real(tile.Fetches(tile.Columns()) * (shape.hasPackedWeights ? 1 : factorsInAPiece));
    const double issueOfAStep =
        turns * (fragments * costs.fragmentChunk + real(2 * tile.warpRows + tile.warpColumns) * costs.lineRead) +
        loads * costs.globalLoad + (shape.taps > 1 ? inputLoads * costs.windowedLoad : 0);
    const double issue = real(groups * tile.Warps()) * (steps * issueOfAStep + fragments * costs.fragmentStore) +
                         real(groups * tile.Rows() * tile.Columns()) * costs.resultByte;

    const double lines = real(tile.Rows() * shape.inputBytes) / real(factorBytes) + real(tile.Columns());
    const double lineCost = costs.lineChunk + (tile.StepChunks() == 1 ? costs.loneLineChunk : 0);
    const size_t resultBytes = shape.pixels.typical * shape.outputs.typical * shape.groups.typical * shape.inputBytes;
    const double cache = real(groups * ChunksOf(shape)) * lines * lineCost +
                         real(resultBytes * (shape.hasExpression ? 2 : 1)) / real(gpu.computeUnits) * costs.resultByte;

    const size_t stages = StagesOf(gpu, shape, tile);
    const double latencyOfAStep = costs.step + (stages == 1 ? costs.secondBarrier : 0) +
                                  turns * fragments * costs.fragmentLatency + loads * costs.loadLatency;
    const double vectors = real(DivideUp(tile.Rows() * tile.Columns() / 4, tile.Items()));
    const double latency = costs.start + steps * latencyOfAStep +
                           vectors * (costs.vectorLatency + (shape.hasExpression ? costs.expressionLatency : 0));
    return kCyclesToStart +
           std::hypot(issue, cache, real(DivideUp(groups, ResidentGroups(gpu, shape, tile))) * latency);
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
    const bool suitsDevice = gpu.isGpu && gpu.hasOwnLocalMemory;
    std::vector<Tiling> tilings;
    for (const StagedTile& tile : AllStagedTiles()) {
        if (IsSensible(gpu, shape, tile)) {
            tilings.push_back({.size = {{"WARP_ROWS", tile.warpRows},
                                        {"WARP_COLUMNS", tile.warpColumns},
                                        {"DOWN", tile.down},
                                        {"ACROSS", tile.across},
                                        {"SLICES", tile.slices},
                                        {"TURNS", tile.turns},
                                        {"STAGES", StagesOf(gpu, shape, tile)},
                                        {"GROUP_SIZE", tile.Items()}},
                               .cycles = CyclesOf(gpu, shape, tile) * (suitsDevice ? 1 : kUnsuitable),
                               .family = {tile.warpRows, tile.warpColumns, tile.slices}});
        }
    }
    return tilings;
}

} // namespace tenon::opencl
