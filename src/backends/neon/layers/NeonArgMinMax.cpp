#include "neon/LineKernels.hpp"
#include "neon/NeonWorkloads.hpp"

#include <tenon/backend/Pooling.hpp>

#include <algorithm>

namespace tenon::neon {
namespace {

/// An ArgMinMax on an input of [outer][length][inner].
class BestPlaces {
public:
    /// Outputs are found so many at a time.
    static constexpr size_t kMostAtOnce = 128;

    BestPlaces(const Kernels& kernels, const Layer& layer)
        : kernels_(&kernels),
          lane_(LaneOf(layer.Input().GetDataType())),
          length_(DimsOf(layer.Input())[AxisOf(layer)]),
          inner_(StridesOf(DimsOf(layer.Input()))[AxisOf(layer)]),
          wantsMax_(layer.Parameters<armnn::ArgMinMaxDescriptor>().m_Function == armnn::ArgMinMaxFunction::Max) {}

    /// Finds some of the outputs from `first` up to `end`, and returns how many.
    size_t Find(const std::byte* input, size_t first, size_t end, uint32_t* places) const {
        const size_t width = SizeOf(lane_);
        const size_t count = std::min(end - first, kMostAtOnce);
        const std::byte* values = input + (first / inner_ * length_ * inner_ + first % inner_) * width;
        if (inner_ > 1) {
            const size_t columns = std::min(count, inner_ - first % inner_);
            kernels_->argColumns(
                lane_, wantsMax_,
                {.values = values, .rows = length_, .rowStride = inner_ * width, .columns = columns, .places = places});
            return columns;
        }

        // A short line would leave most of a vector empty, so each gets a lane.
        constexpr size_t kShortLength = 32;
        if (length_ <= kShortLength && lane_ != Lane::S64) {
            constexpr size_t kStride = kMostAtOnce * sizeof(float);
            alignas(kWidestVector) std::byte turned[kShortLength * kStride];
            kernels_->transpose({.source = values,
                                 .sourceStride = static_cast<ptrdiff_t>(length_ * width),
                                 .target = turned,
                                 .targetStride = kStride,
                                 .rows = count,
                                 .columns = length_,
                                 .elementBytes = width});
            kernels_->argColumns(
                lane_, wantsMax_,
                {.values = turned, .rows = length_, .rowStride = kStride, .columns = count, .places = places});
            return count;
        }
        const ArgKernel kernel = kernels_->findArg(lane_, wantsMax_);
        for (size_t line = 0; line < count; ++line) {
            places[line] = static_cast<uint32_t>(kernel(values + line * length_ * width, length_));
        }
        return count;
    }

private:
    const Kernels* kernels_;
    Lane lane_;
    size_t length_;
    size_t inner_;
    bool wantsMax_;
};

} // namespace

Objection CheckArgMinMax(const Layer& layer) {
    return layer.Input().GetDataType() == DataType::Signed64 ? CheckAxisIsLast(layer) : std::nullopt;
}

Workload MakeArgMinMax(const Engine& engine, const Layer& layer) {
    const size_t count = layer.Output().GetNumElements();
    const double nanoseconds = static_cast<double>(layer.Input().GetNumElements()) / 8 + static_cast<double>(count);
    const Split split(count, engine.scheduler->Engage(nanoseconds), count >= 16 * kBlock ? kBlock : 1);
    const auto run = [=, best = BestPlaces(*engine.kernels, layer),
                      isLong = layer.Output().GetDataType() == DataType::Signed64](const TensorPack& pack) {
        engine.scheduler->Run(split.threads, split.tasks, [&](size_t task, size_t /*thread*/) {
            uint32_t places[BestPlaces::kMostAtOnce];
            for (size_t first = split.Begin(task), found = 0; first < split.End(task); first += found) {
                found = best.Find(pack.Input<std::byte>(0), first, split.End(task), places);
                if (isLong) {
                    std::copy_n(places, found, pack.Output<uint64_t>(0) + first);
                } else {
                    std::copy_n(places, found, pack.Output<uint32_t>(0) + first);
                }
            }
        });
    };
    return {WorkloadName("Neon", layer), run};
}

} // namespace tenon::neon
