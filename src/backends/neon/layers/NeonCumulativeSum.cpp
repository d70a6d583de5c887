#include "neon/LineKernels.hpp"
#include "neon/Machine.hpp"
#include "neon/NeonWorkloads.hpp"

#include <tenon/backend/CumulativeSum.hpp>

#include <cstring>

namespace tenon::neon {

Workload MakeCumulativeSum(const Engine& engine, const Layer& layer) {
    const auto& descriptor = layer.Parameters<CumulativeSumDescriptor>();
    const std::array<size_t, 3> around = AroundAxis(DimsOf(layer.Input()), descriptor.axis);
    const size_t length = around[1];
    const Lane lane = LaneOf(layer.Input().GetDataType());
    const size_t rowBytes = around[2] * SizeOf(lane);
    const size_t threads = engine.scheduler->Engage(layer.Input().GetNumBytes() / machine::kCopiedBytesPerNanosecond);
    const Split parts(around[2], around[0] < threads ? threads : 1, kBlock);
    const Split split(around[0] * parts.tasks, threads);

    // An exclusive sum starts with 0, and goes on with the sums of all rows but the last.
    const size_t rows = descriptor.isExclusive ? length - 1 : length;
    const size_t skippedBytes = (length - rows) * rowBytes;
    const auto run = [=, isReversed = descriptor.isReversed](const TensorPack& pack) {
        engine.scheduler->Run(threads, split.tasks, [&](size_t task, size_t /*thread*/) {
            for (size_t item = split.Begin(task); item < split.End(task); ++item) {
                const size_t part = item % parts.tasks;
                const size_t columns = parts.End(part) - parts.Begin(part);
                const size_t start = item / parts.tasks * length * rowBytes + parts.Begin(part) * SizeOf(lane);
                std::byte* output = pack.Output<std::byte>(0) + start;
                if (rows < length) {
                    std::memset(output + (isReversed ? rows * rowBytes : 0), 0, columns * SizeOf(lane));
                }
                engine.kernels->runningSums(
                    lane, {.input = pack.Input<std::byte>(0) + start + (isReversed ? skippedBytes : 0),
                           .output = output + (isReversed ? 0 : skippedBytes),
                           .rows = rows,
                           .rowStride = rowBytes,
                           .columns = columns,
                           .isReversed = isReversed});
            }
        });
    };
    return {WorkloadName("Neon", layer), run};
}

} // namespace tenon::neon
