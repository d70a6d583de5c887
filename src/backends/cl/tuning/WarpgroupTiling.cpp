#include "cl/tuning/Tiling.hpp"

#include <algorithm>
#include <bit>

// The work sizes of kernels/WarpgroupProduct.cl, and its cost model.
namespace tenon::opencl {
namespace {

/// A compute unit's local memory, all of which one work-group may take though OpenCL reports less. The driver and the
/// kernel's signals take some for each work-group.
constexpr size_t kLocalBytesOfAUnit = 227 << 10;
constexpr size_t kLocalBytesBesideStages = 3 << 10;

/// The kernel's macros of the same names, and what it derives from them.
struct WarpgroupTile {
    size_t warpgroups;
    size_t columns;
    size_t slices;
    size_t turns;
    size_t sheets;
    size_t stages = 1;

    size_t Warps() const { return 4 * warpgroups * slices; }
    size_t Rows() const { return 64 * warpgroups; }
    size_t StageBytes() const { return (turns * columns + sheets * Rows()) * kTurnBytes; }
    size_t LocalBytes() const {
        return slices * std::max(stages * StageBytes(), Rows() * (columns + 8) * sizeof(float)) +
               kLocalBytesBesideStages;
    }

    /// An estimate of a work-item's.
    size_t Registers() const { return columns / 2 + 16 * turns + 4 * sheets + 36; }

    size_t ResidentGroups() const {
        return std::min(kLocalBytesOfAUnit / LocalBytes(), kRegistersOfALane / (Registers() * Warps()));
    }
};

size_t TurnsOf(const ProductShape& shape) { return DivideUp(shape.DepthBytes(), kTurnBytes); }

size_t StepsOf(const ProductShape& shape, const WarpgroupTile& tile) {
    return TurnsOf(shape) / tile.turns / tile.slices;
}

size_t GroupsOfAUnit(const Gpu& gpu, const ProductShape& shape, const WarpgroupTile& tile) {
    return DivideUp(shape.TypicalTiles(tile.Rows(), tile.columns), gpu.computeUnits);
}

Estimate EstimateOf(const Gpu& gpu, const ProductShape& shape, const WarpgroupTile& tile) {
    const size_t groups = GroupsOfAUnit(gpu, shape, tile);
    const size_t steps = StepsOf(shape, tile);
    const size_t copies = steps * tile.sheets * 4 * kPieceBytes / shape.RunBytes();
    const size_t windowedCopies = shape.taps > 1 ? copies : 0;
    const size_t products = TurnsOf(shape) * tile.warpgroups * tile.columns;
    const size_t vectors = tile.columns / 8 / tile.slices;
    const size_t expressions = shape.hasExpression ? vectors : 0;

    Estimate estimate = EstimateOfResults(gpu, shape);
    estimate.Add(Estimate::kStart, kWarpgroupLaunch, 1);
    estimate.Add(Estimate::kIssue, kWarpgroupMultiply, groups * products);
    estimate.Add(Estimate::kIssue, kWarpgroupCopy, groups * tile.Warps() * copies);
    estimate.Add(Estimate::kIssue, kWarpgroupWindow, groups * tile.Warps() * windowedCopies);
    estimate.Add(Estimate::kIssue, kWarpgroupStore, groups * tile.Warps() * vectors);
    estimate.Add(Estimate::kIssue, kWarpgroupExpression, groups * tile.Warps() * expressions);
    estimate.Add(Estimate::kCache, kWarpgroupInputLine, groups * tile.slices * steps * tile.sheets * tile.Rows());
    estimate.Add(Estimate::kCache, kWarpgroupWeightLine, groups * TurnsOf(shape) * tile.columns);

    const size_t waves = DivideUp(groups, tile.ResidentGroups());
    const size_t stepsAhead = std::max<size_t>(tile.stages - 1, 1);
    const size_t laterSteps = steps - std::min(steps, tile.stages);
    estimate.Add(Estimate::kLatency, kWarpgroupFirstStep, waves);
    estimate.Add(Estimate::kLatency, kWarpgroupSliceLatency, waves * (tile.slices - 1));
    estimate.Add(Estimate::kLatency, kWarpgroupStep, waves * steps);
    estimate.Add(Estimate::kLatency, kWarpgroupCopyLatency, DivideUp(waves * laterSteps, stepsAhead));
    estimate.Add(Estimate::kLatency, kWarpgroupTurnLatency, waves * products);
    estimate.Add(Estimate::kLatency, kWarpgroupSheetLatency, waves * copies);
    estimate.Add(Estimate::kLatency, kWarpgroupWindowLatency, waves * windowedCopies);
    estimate.Add(Estimate::kLatency, kWarpgroupVectorLatency, waves * vectors);
    estimate.Add(Estimate::kLatency, kWarpgroupExpressionLatency, waves * expressions);
    return estimate;
}

Tiling TilingOf(const Gpu& gpu, const ProductShape& shape, const WarpgroupTile& tile) {
    return {.size = {{"WARPGROUPS", tile.warpgroups},
                     {"COLUMNS", tile.columns},
                     {"SLICES", tile.slices},
                     {"TURNS", tile.turns},
                     {"STAGES", tile.stages},
                     {"GROUP_SIZE", tile.Warps() * kWarp}},
            .estimate = EstimateOf(gpu, shape, tile),
            .residentGroups = tile.ResidentGroups(),
            .family = {2, tile.warpgroups, tile.columns, tile.slices}};
}

/// Adds the tile with each count of stages. A product's own kernel has as many as leave room for one work-group on a
/// unit, for two, and so on.
void AddWithStages(const Gpu& gpu, const ProductShape& shape, WarpgroupTile tile, std::vector<Tiling>& tilings) {
    constexpr size_t kMostStages = 8;
    const size_t steps = StepsOf(shape, tile);
    size_t resident = 0;

    // The kernel copies a stage's weights again one step after it has used them, so a ring needs two.
    for (tile.stages = kMostStages; tile.stages >= std::min<size_t>(steps, 2); --tile.stages) {
        if (tile.ResidentGroups() == 0) {
            continue;
        }
        Tiling& tiling = tilings.emplace_back(TilingOf(gpu, shape, tile));
        if (tile.stages <= steps && tile.ResidentGroups() > resident && resident < GroupsOfAUnit(gpu, shape, tile)) {
            resident = tile.ResidentGroups();
        } else {
            tiling.isOnlyForSharing = true;
        }
    }
}

/// The kernel copies inputs in whole words, doesn't widen them, and keeps no sums of them for shifted weights.
bool SuitsWarpgroups(const ProductShape& shape) {
    return shape.factors && shape.factors->usesMatrixUnit && shape.hasPackedWeights && shape.weightShift == 0 &&
           shape.RunBytes() >= 4 && shape.inputBytes >= GetDataTypeSize(shape.factors->type);
}

} // namespace

std::vector<Tiling> WarpgroupTilings(const Gpu& gpu, const ProductShape& shape) {
    constexpr size_t kMostRegisters = 240;
    if (!gpu.hasWarpgroups || !SuitsWarpgroups(shape)) {
        return {};
    }
    const size_t sheetsOfATurn = shape.inputBytes / GetDataTypeSize(shape.factors.value().type);
    std::vector<Tiling> tilings;
    constexpr std::pair<size_t, size_t> kWarpgroupsAndSlices[] = {{1, 1}, {2, 1}, {1, 2}, {1, 3}, {2, 2}, {1, 4}};
    for (const auto& [warpgroups, slices] : kWarpgroupsAndSlices) {
        for (const size_t columns : {16, 32, 48, 64, 96, 128, 192, 256}) {
            for (const size_t turns : {1, 2, 3, 4}) {
                const WarpgroupTile tile{.warpgroups = warpgroups,
                                         .columns = columns,
                                         .slices = slices,
                                         .turns = turns,
                                         .sheets = turns * sheetsOfATurn};
                if (TurnsOf(shape) % (turns * slices) == 0 && columns / 8 % slices == 0 &&
                    tile.Registers() <= kMostRegisters &&
                    columns <= std::max<size_t>(std::bit_ceil(shape.outputs.typical), 16)) {
                    AddWithStages(gpu, shape, tile, tilings);
                }
            }
        }
    }
    return tilings;
}

} // namespace tenon::opencl
