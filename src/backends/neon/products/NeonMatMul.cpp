#include "neon/LineKernels.hpp"
#include "neon/NeonWorkloads.hpp"
#include "neon/products/Epilogue.hpp"
#include "neon/products/Roofline.hpp"

#include <algorithm>
#include <cstring>

// BatchMatMul. A task packs one panel of the right matrix in scratch, and multiplies a band of the left one by it.
namespace tenon::neon {
namespace {

/// For left matrices of one row.
Workload MakeRowProducts(const Engine& engine, const Layer& layer, size_t threads) {
    const Dims right = DimsOf(layer.Input(1));
    const size_t depth = right[1];
    const size_t width = right[2];
    const Split parts(width, right[0] < threads ? threads : 1, kBlock);
    const auto run = [=, tasks = right[0] * parts.tasks](const TensorPack& pack) {
        engine.scheduler->Run(threads, tasks, [&](size_t task, size_t /*thread*/) {
            const size_t matrix = task / parts.tasks;
            const size_t left = parts.Begin(task % parts.tasks);
            engine.kernels->rowProduct({.row = pack.Input<float>(0) + matrix * depth,
                                        .matrix = pack.Input<float>(1) + matrix * depth * width + left,
                                        .depth = depth,
                                        .matrixStride = width,
                                        .columns = parts.End(task % parts.tasks) - left,
                                        .output = pack.Output<float>(0) + matrix * width + left});
        });
    };
    return {
        .name = WorkloadName("Neon", layer), .run = run, .floor = RooflineOf(engine, layer), .servesEqualLayers = true};
}

} // namespace

Workload MakeMatMul(const Engine& engine, const Layer& layer) {
    const ProductKernels& kernels = engine.kernels->floats;
    const Dims out = DimsOf(layer.Output());
    const size_t height = out[1];
    const size_t width = out[2];
    const size_t depth = DimsOf(layer.Input())[2];
    const size_t threads = engine.scheduler->Engage(
        static_cast<double>(ElementCount({out[0], height + 2, depth, DivideUp(width, kernels.lanes)})) / 5);
    if (height == 1 && depth > 0 && width >= kernels.panelVectors * kernels.lanes) {
        return MakeRowProducts(engine, layer, threads);
    }

    const size_t panelWidth = kernels.panelVectors * kernels.lanes;
    const size_t panels = DivideUp(width, panelWidth);
    const Split bands(height, out[0] * panels < threads ? threads : 1, 6);
    std::vector<size_t> rowOffsets(std::min(bands.step, height));
    for (size_t row = 0; row < rowOffsets.size(); ++row) {
        rowOffsets[row] = row * depth * sizeof(float);
    }
    const size_t threadBytes =
        RoundUp(depth * std::min(panelWidth, RoundUp(width, kernels.lanes)) * sizeof(float), kWidestVector);

    const auto run = [=, tasks = out[0] * panels * bands.tasks, stage = StageOf({})](const TensorPack& pack) {
        engine.scheduler->Run(threads, tasks, [&](size_t task, size_t thread) {
            const size_t matrix = task / bands.tasks / panels;
            const size_t left = task / bands.tasks % panels * panelWidth;
            const size_t top = matrix * height + bands.Begin(task % bands.tasks);
            const size_t rows = matrix * height + bands.End(task % bands.tasks) - top;
            const size_t columns = std::min(panelWidth, width - left);
            const size_t rowBytes = RoundUp(columns, engine.kernels->floats.lanes) * sizeof(float);

            // The lanes past the last column are 0, since stale denormals there would be slow.
            std::byte* panel = static_cast<std::byte*>(pack.scratch) + thread * threadBytes;
            if (rowBytes > columns * sizeof(float)) {
                std::memset(panel, 0, rowBytes * depth);
            }
            engine.kernels->copyRows(
                {.source = pack.Input<std::byte>(1) + (matrix * depth * width + left) * sizeof(float),
                 .sourceStride = static_cast<ptrdiff_t>(width * sizeof(float)),
                 .picks = nullptr,
                 .target = panel,
                 .targetStride = rowBytes,
                 .rows = depth,
                 .rowBytes = columns * sizeof(float)});
            engine.kernels->floats.gemm({.inputs = pack.Input<std::byte>(0) + top * depth * sizeof(float),
                                         .pixels = rowOffsets.data(),
                                         .pixelCount = rows,
                                         .steps = depth,
                                         .weights = panel,
                                         .channels = columns,
                                         .output = pack.Output<std::byte>(0) + (top * width + left) * sizeof(float),
                                         .outputStride = width * sizeof(float),
                                         .stage = stage});
        });
    };
    return {.name = WorkloadName("Neon", layer),
            .run = run,
            .scratchBytes = threads * threadBytes,
            .floor = RooflineOf(engine, layer),
            .servesEqualLayers = true};
}

} // namespace tenon::neon
