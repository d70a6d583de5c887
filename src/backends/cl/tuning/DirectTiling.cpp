#include "cl/tuning/Tiling.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

// The work sizes of kernels/DirectProduct.cl, and its cost model.
namespace tenon::opencl {
namespace {

/// The typical sizes of a product, in the template's terms.
struct DirectShape {
    explicit DirectShape(const ProductShape& shape)
        : pixels(shape.pixels.typical),
          vectors(DivideUp(shape.outputs.typical, 4)),
          groups(shape.groups.typical),
          taps(shape.taps),
          chunkWords(shape.ChunkWords()),
          chunks(DivideUp(shape.Words(), chunkWords)),
          sumBytes(shape.sumBytes) {}

    size_t pixels;
    size_t vectors; ///< of 4 output channels, in a group
    size_t groups;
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
};

/// In cycles of a compute unit, which is held up by issuing instructions, by reading the L2 cache, or by the latency of
/// one work-item's loads.
double CyclesOf(const Gpu& gpu, const DirectShape& shape, const DirectTile& tile) {
    // Cycles, fitted to the layers of MobileNetV2 and ResNet-50 on an H100.
    constexpr double kProduct = 0.25; // these four are for a warp
    constexpr double kLoad = 2.1;
    constexpr double kCacheLine = 0.64;
    constexpr double kStore = 3.3;
    constexpr double kScatteredStore = 80; // shared by the work-items that store side by side
    constexpr double kWordFromL2 = 0.07;
    constexpr double kLoadLatency = 575;
    constexpr double kProductLatency = 3.5;
    constexpr double kStoreLatency = 700;

    constexpr size_t kVectorsInALine = 8;
    const auto real = [](size_t count) { return static_cast<double>(count); };
    const size_t sums = tile.pixels * tile.vectors;
    const double turns = real(shape.taps * DivideUp(shape.chunks, tile.slices));
    const double products = real(sums * 4 * shape.chunkWords);
    const size_t allGroups = DivideUp(shape.pixels, tile.pixels * tile.down) *
                             DivideUp(shape.vectors, tile.vectors * tile.across) * shape.groups;
    const double groups = real(DivideUp(allGroups, gpu.computeUnits));
    const double warps = real(DivideUp(tile.Items(), kWarp));

    // The cache lines that one warp's loads touch in a turn.
    const size_t lanes = std::min(tile.Items(), kWarp);
    const size_t across = std::min(tile.across, lanes);
    const size_t slices = std::min(tile.slices, lanes / across);
    const size_t lines = tile.pixels * (lanes / across / slices) * DivideUp(slices, kVectorsInALine) +
                         tile.vectors * shape.chunkWords * slices * DivideUp(across, kVectorsInALine);
    const size_t loads = tile.pixels + tile.vectors * shape.chunkWords;
    const double turn = kProduct * products + kLoad * real(loads) + kCacheLine * real(lines);
    const double issue = groups * warps * (turns * turn + real(sums) * (kStore + kScatteredStore / real(across)));

    const size_t words =
        (tile.pixels * tile.down + 4 * tile.vectors * tile.across * shape.taps) * shape.chunks * shape.chunkWords;
    const size_t registers = 40 + 8 * sums;
    const double resident = std::max(std::floor(real(kRegistersOfALane) / real(registers) / warps), 1.0);
    const double latencyOfAGroup =
        turns * (kLoadLatency + kProductLatency * products) + kStoreLatency * real(DivideUp(sums, tile.slices));
    return std::hypot(issue, kWordFromL2 * groups * real(words), std::ceil(groups / resident) * latencyOfAGroup);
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
                               .cycles = CyclesOf(gpu, shape, tile) * (SuitsDevice(gpu, tile) ? 1 : kUnsuitable),
                               .family = {tile.pixels, tile.vectors, tile.slices}});
        }
    }
    return tilings;
}

} // namespace tenon::opencl
