#pragma once

#include "cl/codegen/Extent.hpp"
#include "cl/codegen/Job.hpp"
#include "cl/device/Gpu.hpp"
#include "cl/tuning/Estimate.hpp"

#include <array>
#include <optional>
#include <vector>

// How a matrix product's work is shared out, by each of its templates.
namespace tenon::opencl {

/// The units in which kernels/StagedProduct.cl and kernels/WarpgroupProduct.cl go along the depth.
constexpr size_t kPieceBytes = 16;
constexpr size_t kChunkBytes = 64;
constexpr size_t kTurnBytes = 128;

/// A compute unit's registers, for each lane of a warp.
constexpr size_t kRegistersOfALane = 2048;

/// What the templates that stage their factors multiply.
struct Factors {
    DataType type; ///< Float32, Float16 or Int8
    bool usesMatrixUnit;

    bool IsTf32() const { return usesMatrixUnit && type == DataType::Float32; }
};

/// A matrix product in the terms of kernels/Product.cl.
struct ProductShape {
    /// DirectProduct.cl's words in a tap, and how many it loads at once.
    size_t Words() const { return DivideUp(inputs.typical, inputBytes == 1 ? 4 : 1); }
    size_t ChunkWords() const;

    /// How many bytes of the input the staging templates load at once, and how many a channel's factors take.
    size_t RunBytes() const;
    size_t DepthBytes() const { return taps * inputs.typical * GetDataTypeSize(factors.value().type); }

    size_t TypicalTiles(size_t rows, size_t columns) const {
        return groups.typical * DivideUp(pixels.typical, rows) * DivideUp(outputs.typical, columns);
    }

    Extent pixels;
    Extent groups;
    size_t taps = 1;
    Extent inputs;  ///< of a tap, in a group
    Extent outputs; ///< in a group
    size_t inputBytes = 4;
    size_t sumBytes = 4;
    std::optional<Factors> factors; ///< nothing if only the direct template can do it
    bool hasPackedWeights = true;
    int32_t weightShift = 0;    ///< see ProductWeights::Shift
    bool hasExpression = false; ///< elementwise layers follow within the kernel
};

/// Those of all templates that the device allows, from the one that is expected to be fastest.
WorkSizes ProductWorkSizes(const std::shared_ptr<const Gpu>& gpu, const ProductShape& shape);

inline bool IsStaged(const WorkSize& size) { return size.contains("WARP_ROWS"); }

/// A work size, with what a template's cost model expects of it for the typical sizes.
struct Tiling {
    WorkSize size;
    Estimate estimate;
    size_t residentGroups;         ///< how many a compute unit holds at once
    std::array<size_t, 4> family;  ///< tilings of one family mostly run alike. The first number is the template's.
    bool suitsDevice = true;       ///< if not, the device can run it, but it is no default
    bool isOnlyForSharing = false; ///< another serves this product at least as well, but may be wrong for others
};

/// What all templates have in common: the launch, and the traffic for the results.
Estimate EstimateOfResults(const Gpu& gpu, const ProductShape& shape);

std::vector<Tiling> DirectTilings(const Gpu& gpu, const ProductShape& product);
std::vector<Tiling> StagedTilings(const Gpu& gpu, const ProductShape& shape);
std::vector<Tiling> WarpgroupTilings(const Gpu& gpu, const ProductShape& shape);

} // namespace tenon::opencl
