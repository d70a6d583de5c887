#include "neon/NeonWorkloads.hpp"
#include "neon/SelectionKernels.hpp"

#include <tenon/backend/Random.hpp>
#include <tenon/backend/Selection.hpp>

#include <algorithm>

// TopK, NonZero and Random.
namespace tenon::neon {
namespace {

/// Keeps the best elements so far, and scans the rest of the line with vectors for those that beat the worst of them.
/// Unless the line rises steadily, few do.
class BestFinder {
public:
    BestFinder(const Engine& engine, const Layer& layer)
        : shape(layer),
          scan_(engine.kernels->selection->findScan(LaneOf(shape.type.type))),
          enough_(std::min(shape.length, std::max<size_t>(2 * shape.count, 32))) {}

    size_t ScratchBytes() const { return RoundUp((enough_ + kPortion) * sizeof(RankedElement), kWidestVector); }

    void Run(const TensorPack& pack, size_t line, RankedElement* best) const {
        const std::byte* values = pack.Input<std::byte>(0) + line * shape.length * shape.type.Size();
        size_t found = 0;
        const auto add = [&](size_t place) {
            best[found++] = {OrderKey(shape.type, values, place), shape.wantsLargest, place};
        };
        while (found < enough_) {
            add(found);
        }

        uint32_t places[kPortion];
        ScanTask task{.values = values, .first = found, .end = found, .places = places};
        for (; task.first < shape.length; task.first = task.end) {
            if (found >= enough_) {
                std::nth_element(best, best + shape.count - 1, best + found);
                found = shape.count;
                (shape.wantsLargest ? task.highest : task.lowest) = values + best[found - 1].place * shape.type.Size();
            }
            // The bound is still poor at first, so the portions start small.
            task.end = std::min(task.first + std::min(task.first, kPortion), shape.length);
            std::for_each_n(places, scan_(task), add);
        }
        std::nth_element(best, best + shape.count - 1, best + found);
        std::sort(best, best + shape.count);
        shape.Write(best, line, pack.inputs[0], pack.outputs[0], pack.Output<int32_t>(1));
    }

    TopK shape;

private:
    static constexpr size_t kPortion = 1024;

    ScanKernel scan_;
    size_t enough_; // so many candidates are cut down to the best
};

} // namespace

Workload MakeTopK(const Engine& engine, const Layer& layer) {
    constexpr double kNanosecondsToScan = 0.1;
    constexpr double kNanosecondsForResult = 150;
    const BestFinder finder(engine, layer);
    const TopK& shape = finder.shape;
    const double eachLine = kNanosecondsToScan * static_cast<double>(shape.length) +
                            kNanosecondsForResult * static_cast<double>(shape.count);
    const Split lines(shape.lines,
                      std::min(shape.lines, engine.scheduler->Engage(eachLine * static_cast<double>(shape.lines))));
    const auto run = [=](const TensorPack& pack) {
        engine.scheduler->Run(lines.threads, lines.tasks, [&](size_t task, size_t thread) {
            std::byte* scratch = static_cast<std::byte*>(pack.scratch) + thread * finder.ScratchBytes();
            for (size_t line = lines.Begin(task); line < lines.End(task); ++line) {
                finder.Run(pack, line, reinterpret_cast<RankedElement*>(scratch));
            }
        });
    };
    return {WorkloadName("Neon", layer), run, lines.threads * finder.ScratchBytes()};
}

Workload MakeNonZero(const Engine& engine, const Layer& layer) {
    const auto run = [scan = engine.kernels->selection->findScan(LaneOf(layer.Input().GetDataType())),
                      count = layer.Input().GetNumElements()](const TensorPack& pack) {
        constexpr std::byte kZero[sizeof(double)] = {};
        auto* const places = pack.Output<uint32_t>(0);
        const size_t found = scan({.values = pack.Input<std::byte>(0),
                                   .first = 0,
                                   .end = count,
                                   .lowest = kZero,
                                   .highest = kZero,
                                   .places = places});
        std::fill(places + found, places + count, 0);
        *pack.Output<int32_t>(1) = static_cast<int32_t>(found);
    };
    return {WorkloadName("Neon", layer), run};
}

Workload MakeRandom(const Engine& engine, const Layer& layer) {
    constexpr double kNanosecondsEach = 1;
    const size_t count = layer.Output().GetNumElements();
    const Split split(count, engine.scheduler->Engage(kNanosecondsEach * static_cast<double>(count)), kBlock);
    const auto run = [=, isFresh = layer.Parameters<RandomDescriptor>().isFresh](const TensorPack& pack) {
        const uint64_t key = RandomKey(*pack.Input<int64_t>(0), isFresh);
        engine.scheduler->Run(split.threads, split.tasks, [&](size_t task, size_t /*thread*/) {
            engine.kernels->selection->uniform(key, split.Begin(task), split.End(task), pack.Output<float>(0));
        });
    };
    return {WorkloadName("Neon", layer), run};
}

} // namespace tenon::neon
