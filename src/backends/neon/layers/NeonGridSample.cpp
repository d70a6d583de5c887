#include "neon/NeonWorkloads.hpp"

#include <algorithm>

namespace tenon::neon {

Workload MakeGridSample(const Engine& engine, const Layer& layer) {
    constexpr double kNanosecondsPerPoint = 2;
    constexpr double kNanosecondsPerChannel = 0.3;
    const Dims image = DimsOf(layer.Input());
    const size_t channels = image[3];
    const size_t points = DimsOf(layer.Input(1))[1];
    const double each = kNanosecondsPerPoint + kNanosecondsPerChannel * static_cast<double>(channels);
    const Split split(image[0] * points, engine.scheduler->Engage(each * static_cast<double>(image[0] * points)));

    const auto run = [=, pixelBytes = channels * sizeof(float)](const TensorPack& pack) {
        engine.scheduler->Run(split.threads, split.tasks, [&](size_t task, size_t /*thread*/) {
            for (size_t first = split.Begin(task), count = 0; first < split.End(task); first += count) {
                const size_t item = first / points;
                count = std::min(split.End(task), (item + 1) * points) - first;
                engine.kernels->sample({.image = pack.Input<std::byte>(0) + item * image[1] * image[2] * pixelBytes,
                                        .height = image[1],
                                        .width = image[2],
                                        .channels = channels,
                                        .rows = pack.Input<std::byte>(1) + first * sizeof(float),
                                        .columns = pack.Input<std::byte>(2) + first * sizeof(float),
                                        .points = count,
                                        .output = pack.Output<std::byte>(0) + first * pixelBytes});
            }
        });
    };
    return {WorkloadName("Neon", layer), run};
}

} // namespace tenon::neon
