#include "neon/NeonWorkloads.hpp"
#include "neon/elementwise/ProgramBuilder.hpp"

#include <tenon/backend/Pooling.hpp>

#include <algorithm>

namespace tenon::neon {

Objection CheckAxisIsLast(const Layer& layer) {
    return StridesOf(DimsOf(layer.Input()))[AxisOf(layer)] == 1 ? std::nullopt
                                                                : Objection("works along the last axis only");
}

Workload MakeSoftmax(const Engine& engine, const Layer& layer) {
    constexpr double kNanosecondsEach = 0.4;
    const size_t count = layer.Input().GetNumElements();
    const size_t length = DimsOf(layer.Input())[AxisOf(layer)];
    const float beta = layer.Parameters<armnn::SoftmaxDescriptor>().m_Beta;
    const auto kernel = layer.type == LayerType::LogSoftmax ? engine.kernels->logSoftmax : engine.kernels->softmax;
    const Split lines(count / length, engine.scheduler->Engage(kNanosecondsEach * static_cast<double>(count)));
    const ElementType input(layer.Input());
    if (input.type == DataType::Float32) {
        const auto run = [=](const TensorPack& pack) {
            engine.scheduler->Run(lines.threads, lines.tasks, [&](size_t task, size_t /*thread*/) {
                const size_t start = lines.Begin(task) * length;
                kernel(pack.Input<float>(0) + start, pack.Output<float>(0) + start, lines.End(task) - lines.Begin(task),
                       length, beta);
            });
        };
        return {WorkloadName("Neon", layer), run};
    }

    // Other types go through floats in scratch, as many lines at a time as stay in the L1 cache.
    const size_t batch = std::max<size_t>(2048 / length, 1);
    const size_t threadFloats = RoundUp(batch * length, kBlock);
    const auto run = [=, toFloats = BuildConversion(*engine.kernels, input, {}),
                      fromFloats =
                          BuildConversion(*engine.kernels, {}, ElementType(layer.Output()))](const TensorPack& pack) {
        engine.scheduler->Run(lines.threads, lines.tasks, [&](size_t task, size_t thread) {
            float* floats = static_cast<float*>(pack.scratch) + thread * threadFloats;
            void* scratch = floats;
            for (size_t first = lines.Begin(task); first < lines.End(task); first += batch) {
                const size_t elements = std::min(batch, lines.End(task) - first) * length;
                const void* source = pack.Input<std::byte>(0) + first * length * input.Size();
                void* target = pack.Output<std::byte>(0) + first * length * input.Size();
                toFloats.Run(&source, &scratch, 0, elements);
                kernel(floats, floats, elements / length, length, beta);
                fromFloats.Run(&scratch, &target, 0, elements);
            }
        });
    };
    return {WorkloadName("Neon", layer), run, lines.threads * threadFloats * sizeof(float)};
}

} // namespace tenon::neon
