#include "neon/layers/NeonRowPooling.hpp"

#include "neon/LineKernels.hpp"
#include "neon/Machine.hpp"
#include "neon/layers/Patterns.hpp"

#include <algorithm>

// Pooling of floats whose neighbouring outputs have neighbouring inputs: with the channels first, or a stride of 1.
namespace tenon::neon {
namespace {

/// Whether each window has some of the image, and few enough terms to sum them in one run.
bool SuitsRowPooling(const Pooling& pooling, const Window& window) {
    constexpr size_t kWidestWindow = 256;
    return window.taps <= kWidestWindow && pooling.CoverOf(window, 0).count > 0 &&
           pooling.CoverOf(window, window.output - 1).count > 0;
}

/// What each output's sum along one axis is multiplied by, each so many times.
std::vector<float> SharesOfWindows(const Pooling& pooling, const Window& window, size_t repeats) {
    std::vector<float> shares;
    for (size_t output = 0; output < window.output; ++output) {
        shares.insert(shares.end(), repeats, 1 / static_cast<float>(pooling.CoverOf(window, output).divisor));
    }
    return shares;
}

} // namespace

std::optional<Workload> TryToPoolRows(const Engine& engine, const Layer& layer, Pooling pooling) {
    Window& x = pooling.x;
    if (layer.Input().GetDataType() != DataType::Float32 || x.output == 1 || (x.stride > 1 && pooling.channels > 1) ||
        !SuitsRowPooling(pooling, x) || !SuitsRowPooling(pooling, pooling.y)) {
        return std::nullopt;
    }
    std::vector<float> rowShares;
    std::vector<float> shares;
    if (pooling.algorithm != armnn::PoolingAlgorithm::Max) {
        rowShares = SharesOfWindows(pooling, pooling.y, 1);
        shares = SharesOfWindows(pooling, x, pooling.channels);
    }

    constexpr size_t kVectorFloats = kWidestVector / sizeof(float);
    constexpr size_t kMostLines = 16;
    const size_t width = std::max((x.output - 1) * x.stride + x.taps, x.padBefore + x.input);
    const size_t lineLength = RoundUp(width * pooling.channels, kVectorFloats) + 2 * kVectorFloats;
    const size_t rowCount = pooling.batch * pooling.y.output;
    const double loads = static_cast<double>(rowCount) * static_cast<double>(pooling.y.taps + x.taps) *
                         static_cast<double>(DivideUp(lineLength, engine.kernels->floats.lanes));
    const Split rows(rowCount, engine.scheduler->Engage(loads / 3));
    const size_t cachedLines = machine::L1Bytes() / 4 / (lineLength * sizeof(float));
    const size_t lineCount = std::clamp<size_t>(cachedLines, 1, std::min(kMostLines, rows.step));

    const auto run = [=](const TensorPack& pack) {
        engine.scheduler->Run(rows.threads, rows.tasks, [&](size_t task, size_t thread) {
            engine.kernels->poolRows({.input = pack.Input<float>(0),
                                      .output = pack.Output<float>(0),
                                      .y = pooling.y,
                                      .x = pooling.x,
                                      .channels = pooling.channels,
                                      .rowShares = shares.empty() ? nullptr : rowShares.data(),
                                      .shares = shares.empty() ? nullptr : shares.data(),
                                      .firstRow = rows.Begin(task),
                                      .endRow = rows.End(task),
                                      .lines = static_cast<float*>(pack.scratch) + thread * lineCount * lineLength,
                                      .lineLength = lineLength,
                                      .lineCount = lineCount});
        });
    };
    return Workload{WorkloadName("Neon", layer), run, rows.threads * lineCount * lineLength * sizeof(float)};
}

std::optional<Pattern> MatchPoolingOfPlanes(const Engine& engine, const Writers& writers, const Layer& last) {
    if (!IsTransposeOfFloats(&last, {0, 3, 1, 2})) {
        return std::nullopt;
    }
    const Layer* layer = writers.Of(last.inputs[0], LayerType::Pooling2d);
    const Layer* first = layer == nullptr ? nullptr : writers.Of(layer->inputs[0], LayerType::Transpose);
    if (!IsTransposeOfFloats(first, {0, 2, 3, 1})) {
        return std::nullopt;
    }
    Pooling planes(*layer);
    planes.batch *= std::exchange(planes.channels, 1);
    std::optional<Workload> workload = TryToPoolRows(engine, *layer, planes);
    if (!workload) {
        return std::nullopt;
    }
    return Pattern{.layers = {first, layer, &last}, .inputs = first->inputs, .workload = std::move(*workload)};
}

} // namespace tenon::neon
