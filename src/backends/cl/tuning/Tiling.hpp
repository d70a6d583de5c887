#pragma once

#include "cl/codegen/Extent.hpp"
#include "cl/codegen/Job.hpp"
#include "cl/device/Gpu.hpp"

#include <optional>
#include <vector>

// How a matrix product's work is shared out, by either of its two templates.
namespace tenon::opencl {

/// The units in which kernels/StagedProduct.cl goes along the depth.
constexpr size_t kPieceBytes = 16;
constexpr size_t kChunkBytes = 64;

/// A compute unit's registers, for each lane of a warp.
constexpr size_t kRegistersOfALane = 2048;

/// What kernels/StagedProduct.cl multiplies.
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

    /// How many bytes of the input StagedProduct.cl loads at once.
    size_t RunBytes() const;

    Extent pixels;
    Extent groups;
    size_t taps = 1;
    Extent inputs;  ///< of a tap, in a group
    Extent outputs; ///< in a group
    size_t inputBytes = 4;
    size_t sumBytes = 4;
    std::optional<Factors> factors; ///< nothing if only the direct template can do it
    bool hasPackedWeights = true;
    bool hasExpression = false; ///< elementwise layers follow within the kernel
};

/// Those of both templates that the device allows, from the one that is expected to be fastest.
WorkSizes ProductWorkSizes(std::shared_ptr<const Gpu> gpu, const ProductShape& shape);

inline bool IsStaged(const WorkSize& size) { return size.contains("WARP_ROWS"); }

/// A work size, with what a template's cost model expects of it for the typical sizes.
struct Tiling {
    WorkSize size;
    double cycles;
    std::array<size_t, 3> family; ///< tilings of one family mostly run alike
};

/// The factor on the cycles of a tiling that a device can run, but that is no default for it.
constexpr double kUnsuitable = 1000;

std::vector<Tiling> DirectTilings(const Gpu& gpu, const ProductShape& product);
std::vector<Tiling> StagedTilings(const Gpu& gpu, const ProductShape& shape);

} // namespace tenon::opencl
