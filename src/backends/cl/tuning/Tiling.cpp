#include "cl/tuning/Tiling.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace tenon::opencl {
namespace {

std::vector<Tiling> AllTilings(const Gpu& gpu, ProductShape shape) {
    // A free count of rows is as likely to be of tokens as of images.
    constexpr size_t kFewestTypicalRows = 64;
    if (shape.pixels.isFree) {
        shape.pixels.typical = std::max(shape.pixels.typical, kFewestTypicalRows);
    }
    std::vector<Tiling> tilings = DirectTilings(gpu, shape);
    std::ranges::move(StagedTilings(gpu, shape), std::back_inserter(tilings));
    std::ranges::move(WarpgroupTilings(gpu, shape), std::back_inserter(tilings));
    return tilings;
}

/// A guest's work-groups take as much room as its host's, so they run in waves.
double CyclesOfGuest(const Gpu& gpu, const Tiling& host, size_t guestItems) {
    constexpr double kCyclesOfAWave = 4000; // a ticket, loads, stores and the count, one after the other
    const size_t groups = DivideUp(guestItems, GroupSizeOf(host.size));
    return kCyclesOfAWave * static_cast<double>(DivideUp(groups, gpu.computeUnits * host.residentGroups));
}

// Below, `guestItems` is set for the host of a chain.

std::vector<Tiling> TilingsWith(const Gpu& gpu, const ProductShape& shape, std::optional<size_t> guestItems) {
    std::vector<Tiling> tilings = AllTilings(gpu, shape);
    if (guestItems) {
        std::erase_if(tilings, [](const Tiling& tiling) { return GroupSizeOf(tiling.size) % kWarp != 0; });
    }
    return tilings;
}

double CyclesOf(const Gpu& gpu, const Tiling& tiling, std::optional<size_t> guestItems) {
    constexpr double kPenaltyIfUnsuitable = 1000;
    const double cycles = tiling.estimate.Cycles() + CyclesOfGuest(gpu, tiling, guestItems.value_or(0));
    return cycles * (tiling.suitsDevice ? 1 : kPenaltyIfUnsuitable);
}

Estimates EstimateWorkSizes(const Gpu& gpu, const ProductShape& shape, std::optional<size_t> guestItems) {
    Estimates estimates;
    for (Tiling& tiling : TilingsWith(gpu, shape, guestItems)) {
        const double cycles = CyclesOf(gpu, tiling, guestItems);
        estimates.emplace_back(std::move(tiling.size), cycles);
    }
    return estimates;
}

std::vector<WorkSize> ListWorkSizes(const Gpu& gpu, const ProductShape& shape, std::optional<size_t> guestItems) {
    std::vector<Tiling> tilings = TilingsWith(gpu, shape, guestItems);
    std::erase_if(tilings, [](const Tiling& tiling) { return tiling.isOnlyForSharing; });
    std::vector<std::pair<double, size_t>> ranking; // cycles, and the tiling's index
    for (const Tiling& tiling : tilings) {
        ranking.emplace_back(CyclesOf(gpu, tiling, guestItems), ranking.size());
    }
    std::ranges::sort(ranking);

    // The tuner tries the first few, so those should not be all of a kind.
    constexpr double kPenaltyOfARepeat = 1.15;
    std::map<std::array<size_t, 4>, int> earlierOfItsFamily;
    for (auto& [cycles, index] : ranking) {
        cycles *= std::pow(kPenaltyOfARepeat, earlierOfItsFamily[tilings[index].family]++);
    }
    std::ranges::sort(ranking);

    std::vector<WorkSize> choices;
    choices.reserve(tilings.size());
    for (const auto& [cycles, index] : ranking) {
        choices.push_back(std::move(tilings[index].size));
    }
    return choices;
}

/// The pixels and the channels of a work-group.
std::pair<size_t, size_t> TileOf(const WorkSize& size) {
    if (UsesWarpgroups(size)) {
        return {64 * size.at("WARPGROUPS"), size.at("COLUMNS")};
    }
    const size_t rows = IsStaged(size) ? 16 * size.at("WARP_ROWS") : size.at("TILE_PIXELS");
    const size_t columns = IsStaged(size) ? 8 * size.at("WARP_COLUMNS") : 4 * size.at("TILE_VECTORS");
    return {rows * size.at("DOWN"), columns * size.at("ACROSS")};
}

size_t CountGroups(const ProductShape& shape, const WorkSize& size) {
    const auto [rows, columns] = TileOf(size);
    return shape.groups.value * DivideUp(shape.pixels.value, rows) * DivideUp(shape.outputs.value, columns);
}

std::string Explain(const Gpu& gpu, const ProductShape& shape, const WorkSize& size) {
    const std::vector<Tiling> tilings = AllTilings(gpu, shape);
    return std::ranges::find(tilings, size, &Tiling::size)->estimate.Terms();
}

} // namespace

size_t ProductShape::ChunkWords() const {
    if (inputBytes == 1) {
        return inputs.factor % 4 == 0 ? std::gcd<size_t>(inputs.factor / 4, 4) : 1;
    }
    return std::gcd<size_t>(inputs.factor, 4);
}

size_t ProductShape::RunBytes() const {
    const size_t storedBytesOfAPiece = kPieceBytes / GetDataTypeSize(factors.value().type) * inputBytes;
    return std::gcd(inputs.factor * inputBytes, std::min(storedBytesOfAPiece, kPieceBytes));
}

Estimate EstimateOfResults(const Gpu& gpu, const ProductShape& shape) {
    const size_t bytes = shape.TypicalTiles(1, 1) * shape.inputBytes * (shape.hasExpression ? 2 : 1);
    Estimate estimate;
    estimate.Add(Estimate::kStart, kLaunch, 1);
    estimate.Add(Estimate::kCache, kResultByte, bytes / gpu.computeUnits);
    return estimate;
}

WorkSizes ProductWorkSizes(const std::shared_ptr<const Gpu>& gpu, const ProductShape& shape) {
    WorkSizes sizes{.list = [gpu, shape] { return ListWorkSizes(*gpu, shape, std::nullopt); },
                    .countGroups = [shape](const WorkSize& size) { return CountGroups(shape, size); },
                    .explain = [gpu, shape](const WorkSize& size) { return Explain(*gpu, shape, size); },
                    .estimate = [gpu, shape] { return EstimateWorkSizes(*gpu, shape, std::nullopt); }};

    // Only the staged template has work sizes of whole warps for every shape.
    if (shape.factors) {
        sizes.asHost = {.list = [gpu, shape](size_t items) { return ListWorkSizes(*gpu, shape, items); },
                        .estimate = [gpu, shape](size_t items) { return EstimateWorkSizes(*gpu, shape, items); },
                        .results = shape.groups.value * shape.pixels.value * shape.outputs.value,
                        .depth = shape.taps * shape.inputs.value};
    }
    return sizes;
}

} // namespace tenon::opencl
