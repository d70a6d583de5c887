#include "cl/tuning/Tiling.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

namespace tenon::opencl {
namespace {

void SortByCycles(std::vector<Tiling>& tilings) {
    std::ranges::sort(tilings, {}, [](const Tiling& tiling) { return std::tie(tiling.cycles, tiling.size); });
}

std::vector<WorkSize> ListWorkSizes(const Gpu& gpu, ProductShape shape) {
    // A free count of rows is as likely to be of tokens as of images.
    constexpr size_t kFewestTypicalRows = 64;
    if (shape.pixels.isFree) {
        shape.pixels.typical = std::max(shape.pixels.typical, kFewestTypicalRows);
    }
    std::vector<Tiling> tilings = DirectTilings(gpu, shape);
    std::ranges::move(StagedTilings(gpu, shape), std::back_inserter(tilings));
    SortByCycles(tilings);

    // The tuner tries the first few, so those should not be all of a kind.
    constexpr double kPenaltyOfARepeat = 1.15;
    std::map<std::pair<bool, std::array<size_t, 3>>, int> earlierOfItsFamily;
    for (Tiling& tiling : tilings) {
        tiling.cycles *= std::pow(kPenaltyOfARepeat, earlierOfItsFamily[{IsStaged(tiling.size), tiling.family}]++);
    }
    SortByCycles(tilings);

    std::vector<WorkSize> choices;
    choices.reserve(tilings.size());
    for (Tiling& tiling : tilings) {
        choices.push_back(std::move(tiling.size));
    }
    return choices;
}

size_t CountGroups(const ProductShape& shape, const WorkSize& size) {
    const size_t rows = IsStaged(size) ? 16 * size.at("WARP_ROWS") : size.at("TILE_PIXELS");
    const size_t columns = IsStaged(size) ? 8 * size.at("WARP_COLUMNS") : 4 * size.at("TILE_VECTORS");
    return shape.groups.value * DivideUp(shape.pixels.value, rows * size.at("DOWN")) *
           DivideUp(shape.outputs.value, columns * size.at("ACROSS"));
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

WorkSizes ProductWorkSizes(std::shared_ptr<const Gpu> gpu, const ProductShape& shape) {
    return {.list = [gpu = std::move(gpu), shape] { return ListWorkSizes(*gpu, shape); },
            .countGroups = [shape](const WorkSize& size) { return CountGroups(shape, size); }};
}

} // namespace tenon::opencl
