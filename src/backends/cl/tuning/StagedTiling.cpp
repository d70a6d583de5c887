#include "cl/tuning/Tiling.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

// The work sizes of kernels/StagedProduct.cl, and its cost model.
namespace tenon::opencl {
namespace {

constexpr size_t kChunkBytes = 64;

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
    const size_t factorsInAPiece = 16 / GetDataTypeSize(shape.factors.value().type);
    const size_t forInputs =
        tile.Fetches(tile.Rows()) * (factorsInAPiece * shape.inputBytes / 4 + (shape.taps > 1 ? 3 : 1));
    const size_t forWeights = tile.Fetches(tile.Columns()) * (shape.hasPackedWeights ? 5 : factorsInAPiece);
    return 4 * (tile.warpRows * tile.warpColumns + tile.warpColumns + 2) + forInputs + forWeights + kForAddresses;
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

/// In cycles of a compute unit.
double CyclesOf(const Gpu& gpu, const ProductShape& shape, const StagedTile& tile) {
    const auto real = [](size_t count) { return static_cast<double>(count); };
    const bool usesMatrixUnit = shape.factors.value().usesMatrixUnit;
    const size_t allGroups = DivideUp(shape.pixels.typical, tile.Rows()) *
                             DivideUp(shape.outputs.typical, tile.Columns()) * shape.groups.typical;
    const double groups = real(DivideUp(allGroups, gpu.computeUnits));
    const double steps = real(DivideUp(ChunksOf(shape), tile.StepChunks()));
    const double fragments = real(tile.turns * tile.warpRows * tile.warpColumns) * (usesMatrixUnit ? 3.4 : 19);
    const double issue =
        groups * steps *
        (real(tile.Warps()) * (fragments + real(tile.turns * (2 * tile.warpRows + tile.warpColumns)) * 2));
    const double resident = std::max(std::floor(2048 / real(RegistersOf(shape, tile) * tile.Warps())), 1.0);
    return std::hypot(issue, groups * steps * real(tile.StageBytes()) / 40,
                      std::ceil(groups / resident) * (steps * (500 + 4 * fragments) + 700 * real(tile.warpRows)));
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
