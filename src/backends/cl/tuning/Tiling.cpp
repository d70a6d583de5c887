#include "cl/tuning/Tiling.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

namespace tenon::opencl {
namespace {

struct Tiling {
    size_t pixels; ///< of a work-item's tile
    size_t vectors;
    size_t across; ///< tiles in a work-group
    size_t down;
    size_t slices;

    size_t Items() const { return across * down * slices; }
    size_t Groups(const ProductShape& shape) const {
        return DivideUp(shape.pixels, pixels * down) * DivideUp(shape.vectors, vectors * across) * shape.groups;
    }
};

/// In cycles of a compute unit, which is held up by issuing instructions, by reading the L2 cache, or by the latency of
/// one work-item's loads. The factors are fitted to the layers of MobileNetV2 and ResNet-50 on an H100.
double Cost(const Gpu& gpu, const ProductShape& shape, const Tiling& tiling) {
    constexpr size_t kWarp = 32;
    const auto real = [](size_t count) { return static_cast<double>(count); };
    const size_t tile = tiling.pixels * tiling.vectors;
    const double turns = real(shape.taps * DivideUp(shape.chunks, tiling.slices));
    const double products = real(tile * 4 * shape.chunkWords);
    const double groups = real(DivideUp(tiling.Groups(shape), gpu.computeUnits));
    const double warps = real(DivideUp(tiling.Items(), kWarp));

    // The cache lines that one warp's loads touch in a turn.
    const size_t lanes = std::min(tiling.Items(), kWarp);
    const size_t across = std::min(tiling.across, lanes);
    const size_t slices = std::min(tiling.slices, lanes / across);
    const size_t lines = tiling.pixels * (lanes / across / slices) * DivideUp(slices, 8) +
                         tiling.vectors * shape.chunkWords * slices * DivideUp(across, 8);
    const double turn =
        products / 4 + 2.1 * real(tiling.pixels + tiling.vectors * shape.chunkWords) + 0.64 * real(lines);
    const double issue = groups * warps * (turns * turn + real(tile) * (3.3 + 80 / real(across)));

    const size_t words = (tiling.pixels * tiling.down + 4 * tiling.vectors * tiling.across * shape.taps) *
                         shape.chunks * shape.chunkWords;
    const double resident = std::max(std::floor(2048 / real(40 + 8 * tile) / warps), 1.0);
    const double latency =
        std::ceil(groups / resident) * (turns * (575 + 3.5 * products) + 700 * real(DivideUp(tile, tiling.slices)));
    return std::hypot(issue, 0.07 * groups * real(words), latency);
}

bool IsSensible(const Gpu& gpu, const ProductShape& shape, const Tiling& tiling) {
    const size_t localBytes =
        tiling.slices == 1 ? 0 : tiling.Items() * tiling.pixels * tiling.vectors * 4 * shape.sumBytes;
    return tiling.Items() <= std::min<size_t>(gpu.mostWorkItems, 256) &&
           localBytes <= std::min<size_t>(gpu.localBytes, 32 << 10) && tiling.slices <= shape.chunks &&
           tiling.pixels * tiling.down <= std::bit_ceil(shape.pixels) &&
           tiling.vectors * tiling.across <= std::bit_ceil(shape.vectors);
}

} // namespace

std::vector<WorkSize> ProductWorkSizes(const Gpu& gpu, const ProductShape& shape) {
    constexpr std::pair<size_t, size_t> kTiles[] = {{8, 2}, {4, 2}, {8, 1}, {4, 1}, {2, 1}, {1, 1}};
    constexpr size_t kCounts[] = {1, 2, 4, 8, 16, 32, 64};
    std::multimap<double, Tiling> byCost;
    for (const auto& [pixels, vectors] : kTiles) {
        for (size_t index = 0; index < std::size(kCounts) * std::size(kCounts) * std::size(kCounts); ++index) {
            const auto count = [&](size_t place) { return kCounts[index / place % std::size(kCounts)]; };
            const Tiling tiling{pixels, vectors, count(1), count(std::size(kCounts)),
                                count(std::size(kCounts) * std::size(kCounts))};

            // On a CPU, large tiles and barriers cost more to compile than they gain. Slices meet in local memory.
            const bool suitsDevice =
                (gpu.isGpu || pixels * vectors <= 4) && (tiling.slices == 1 || (gpu.isGpu && gpu.hasOwnLocalMemory));
            if (IsSensible(gpu, shape, tiling)) {
                byCost.emplace(Cost(gpu, shape, tiling) * (suitsDevice ? 1 : 1000), tiling);
            }
        }
    }

    // The tuner tries the first few, so those should not be all of a kind.
    std::map<std::tuple<size_t, size_t, size_t>, int> earlierOfItsKind;
    for (const auto& [cost, tiling] : std::exchange(byCost, {})) {
        byCost.emplace(cost * std::pow(1.15, earlierOfItsKind[{tiling.pixels, tiling.vectors, tiling.slices}]++),
                       tiling);
    }
    std::vector<WorkSize> choices;
    choices.reserve(byCost.size());
    for (const auto& [cost, tiling] : byCost) {
        choices.push_back({{{"TILE_PIXELS", tiling.pixels},
                            {"TILE_VECTORS", tiling.vectors},
                            {"ACROSS", tiling.across},
                            {"DOWN", tiling.down},
                            {"SLICES", tiling.slices},
                            {"GROUP_SIZE", tiling.Items()}},
                           tiling.Groups(shape)});
    }
    return choices;
}

} // namespace tenon::opencl
