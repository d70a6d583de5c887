#include "neon/Machine.hpp"
#include "neon/MatrixKernels.hpp"
#include "neon/NeonWorkloads.hpp"
#include "neon/products/MatrixProducts.hpp"
#include "neon/products/Roofline.hpp"

#include <algorithm>
#include <cmath>

// BatchMatMul in bfloat16. A task stages a band of the left matrix, and packs some columns of the right one.
namespace tenon::neon {
namespace {

/// The most rows, and the most columns, in a task.
constexpr size_t kWidestBrainTask = 8 * kSquareSide;

constexpr MatrixHeader kHeadersWithoutBias[kWidestBrainTask / kSquareSide] = {};

} // namespace

Workload MakeMatMulAtPrecision(Precision allowed, const Engine& engine, const Layer& layer) {
    const Dims out = DimsOf(layer.Output());
    const size_t height = out[1];
    const size_t width = out[2];
    const size_t depth = DimsOf(layer.Input())[2];

    // Each factor must be used often enough to pay for its rounding. Vectors gain less than tiles do.
    const MatrixKernels* kernels = engine.kernels->brainMatrices;
    if (!MayUseBrainFloats(allowed, layer) || kernels == nullptr || kernels->packColumns == nullptr ||
        std::min({height, width, depth}) < (kernels->hasTiles ? 1 : 3) * kSquareSide) {
        return MakeMatMul(engine, layer);
    }

    const size_t steps = DivideUp(depth, kPlaneRowBytes / kernels->valueBytes);
    const auto products = static_cast<double>(layer.Output().GetNumElements()) * static_cast<double>(depth);
    const size_t threads =
        engine.scheduler->Engage(machine::NanosecondsOfProducts(*engine.kernels, products / kSquareSide));
    const size_t cached = std::clamp(machine::L2Bytes() / 3 / (steps * kPlaneRowBytes), kSquareSide, kWidestBrainTask);
    const size_t side = cached / kSquareSide * kSquareSide;
    const size_t columnParts = DivideUp(width, side);
    const size_t leastBands = std::max(DivideUp(height, side), DivideUp(threads, out[0] * columnParts));
    const size_t bandRows = RoundUp(DivideUp(height, leastBands), kSquareSide);
    const size_t bands = DivideUp(height, bandRows);

    std::vector<size_t> rowOffsets(bandRows);
    for (size_t row = 0; row < bandRows; ++row) {
        rowOffsets[row] = row * kPlaneRowBytes;
    }
    const size_t planeStride = (bandRows + 1) * kPlaneRowBytes; // an odd count of lines, for the cache's sets
    std::vector<size_t> planeOffsets(steps);
    for (size_t step = 0; step < steps; ++step) {
        planeOffsets[step] = step * planeStride;
    }
    const size_t threadBytes =
        steps * planeStride + DivideUp(std::min(side, width), kSquareSide) * steps * kPanelStepBytes;
    const auto run = [=, tasks = out[0] * columnParts * bands](const TensorPack& pack) {
        engine.scheduler->Run(threads, tasks, [&](size_t task, size_t thread) {
            const size_t matrix = task / bands / columnParts;
            const size_t left = task / bands % columnParts * side;
            const size_t top = matrix * height + task % bands * bandRows;
            const size_t rows = std::min(bandRows, (matrix + 1) * height - top);
            const size_t columns = std::min(side, width - left);
            std::byte* planes = static_cast<std::byte*>(pack.scratch) + thread * threadBytes;
            std::byte* panels = planes + steps * planeStride;
            kernels->stage({.source = pack.Input<std::byte>(0) + top * depth * sizeof(float),
                            .sourceStride = depth * sizeof(float),
                            .pixels = rows,
                            .values = depth,
                            .target = planes,
                            .planeStride = planeStride});
            kernels->packColumns({.source = pack.Input<std::byte>(1) + (matrix * depth * width + left) * sizeof(float),
                                  .sourceStride = width * sizeof(float),
                                  .depth = depth,
                                  .channels = columns,
                                  .target = panels});
            kernels->multiply({.inputs = planes,
                               .steps = planeOffsets,
                               .rows = rows,
                               .rowOffsets = rowOffsets.data(),
                               .weights = panels,
                               .headers = kHeadersWithoutBias,
                               .channels = columns,
                               .output = pack.Output<std::byte>(0) + (top * width + left) * sizeof(float),
                               .outputLayout = {.pixelStride = width * sizeof(float)},
                               .stage = {.lowest = -INFINITY, .highest = INFINITY}});
        });
    };
    return {.name = WorkloadName("Neon", layer),
            .run = run,
            .scratchBytes = threads * threadBytes,
            .floor = RooflineOf(engine.kernels->quantized, 2 * products), // bytes are twice as fast
            .servesEqualLayers = true};
}

} // namespace tenon::neon
