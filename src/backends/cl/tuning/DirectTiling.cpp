#include "cl/tuning/Tiling.hpp"

#include <algorithm>
#include <bit>

// The work sizes of kernels/DirectProduct.cl, and its cost model.
namespace tenon::opencl {
namespace {

/// The typical sizes of a product, in the template's terms.
struct DirectShape {
    explicit DirectShape(const ProductShape& shape)
        : pixels(shape.pixels.typical),
          vectors(DivideUp(shape.outputs.typical, 4)),
          taps(shape.taps),
          chunkWords(shape.ChunkWords()),
          chunks(DivideUp(shape.Words(), chunkWords)),
          sumBytes(shape.sumBytes) {}

    size_t pixels;
    size_t vectors; ///< of 4 output channels, in a group
    size_t taps;
    size_t chunkWords;
    size_t chunks; ///< in a tap
    size_t sumBytes;
};

struct DirectTile {
    size_t pixels; ///< of a work-item's tile
    size_t vectors;
    size_t across; ///< tiles in a work-group
    size_t down;
    size_t slices;

    size_t Items() const { return across * down * slices; }

    size_t ResidentGroups() const {
        const size_t registers = 40 + 8 * pixels * vectors;
        return std::max<size_t>(kRegistersOfALane / registers / DivideUp(Items(), kWarp), 1);
    }
};

Estimate EstimateOf(const Gpu& gpu, const ProductShape& product, const DirectTile& tile) {
    constexpr size_t kVectorsInALine = 8;
    const DirectShape shape(product);
    const size_t sums = tile.pixels * tile.vectors;
    const size_t turns = shape.taps * DivideUp(shape.chunks, tile.slices);
    const size_t products = turns * sums * 4 * shape.chunkWords;
    const size_t groups =
        DivideUp(product.TypicalTiles(tile.pixels * tile.down, 4 * tile.vectors * tile.across), gpu.computeUnits);
    const size_t warps = DivideUp(tile.Items(), kWarp);

    // The cache lines that one warp's loads touch in a turn.
    const size_t lanes = std::min(tile.Items(), kWarp);
    const size_t across = std::min(tile.across, lanes);
    const size_t slices = std::min(tile.slices, lanes / across);
    const size_t lines = tile.pixels * (lanes / across / slices) * DivideUp(slices, kVectorsInALine) +
                         tile.vectors * shape.chunkWords * slices * DivideUp(across, kVectorsInALine);
    const size_t loads = tile.pixels + tile.vectors * shape.chunkWords;
    const size_t words =
        (tile.pixels * tile.down + 4 * tile.vectors * tile.across * shape.taps) * shape.chunks * shape.chunkWords;

    Estimate estimate = EstimateOfResults(gpu, product);
    estimate.Add(Estimate::kIssue, kDirectMultiply, groups * warps * products);
    estimate.Add(Estimate::kIssue, kDirectLoad, groups * warps * turns * loads);
    estimate.Add(Estimate::kIssue, kDirectCacheLine, groups * warps * turns * lines);
    estimate.Add(Estimate::kIssue, kDirectStore, groups * warps * sums);
    estimate.Add(Estimate::kIssue, kDirectScatteredStore, DivideUp(groups * warps * sums, across));
    estimate.Add(Estimate::kCache, kDirectWord, groups * words);

    const size_t waves = DivideUp(groups, tile.ResidentGroups());
    estimate.Add(Estimate::kLatency, kDirectLoadLatency, waves * turns);
    estimate.Add(Estimate::kLatency, kDirectMultiplyLatency, waves * products);
    estimate.Add(Estimate::kLatency, kDirectStoreLatency, waves * DivideUp(sums, tile.slices));
    return estimate;
}

bool IsSensible(const Gpu& gpu, const DirectShape& shape, const DirectTile& tile) {
    constexpr size_t kMostLocalBytes = 32 << 10;
    const size_t localBytes = tile.slices == 1 ? 0 : tile.Items() * tile.pixels * tile.vectors * 4 * shape.sumBytes;
    return tile.Items() <= kLargestGroup && localBytes <= std::min(gpu.localBytes, kMostLocalBytes) &&
           tile.slices <= shape.chunks && tile.pixels * tile.down <= std::bit_ceil(shape.pixels) &&
           tile.vectors * tile.across <= std::bit_ceil(shape.vectors);
}

/// On a CPU, large tiles and barriers cost more to compile than they gain. Slices meet in local memory.
bool SuitsDevice(const Gpu& gpu, const DirectTile& tile) {
    return (gpu.isGpu || tile.pixels * tile.vectors <= 4) && (tile.slices == 1 || (gpu.isGpu && gpu.hasOwnLocalMemory));
}

std::vector<DirectTile> AllDirectTiles() {
    constexpr std::pair<size_t, size_t> kTiles[] = {{8, 2}, {4, 2}, {8, 1}, {4, 1}, {2, 1}, {1, 1}};
    constexpr size_t kCounts[] = {1, 2, 4, 8, 16, 32, 64};
    std::vector<DirectTile> tiles;
    for (const auto& [pixels, vectors] : kTiles) {
        for (const size_t slices : kCounts) {
            for (const size_t down : kCounts) {
                for (const size_t across : kCounts) {
                    tiles.push_back(
                        {.pixels = pixels, .vectors = vectors, .across = across, .down = down, .slices = slices});
                }
            }
        }
    }
    return tiles;
}

} // namespace

std::vector<Tiling> DirectTilings(const Gpu& gpu, const ProductShape& product) {
    const DirectShape shape(product);
    std::vector<Tiling> tilings;
    for (const DirectTile& tile : AllDirectTiles()) {
        if (IsSensible(gpu, shape, tile)) {
            tilings.push_back({.size = {{"TILE_PIXELS", tile.pixels},
                                        {"TILE_VECTORS", tile.vectors},
                                        {"ACROSS", tile.across},
                                        {"DOWN", tile.down},
                                        {"SLICES", tile.slices},
                                        {"GROUP_SIZE", tile.Items()}},
                               .estimate = EstimateOf(gpu, product, tile),
                               .residentGroups = tile.ResidentGroups(),
                               .family = {0, tile.pixels, tile.vectors, tile.slices},
                               .suitsDevice = SuitsDevice(gpu, tile)});
        }
    }
    return tilings;
}

} // namespace tenon::opencl
