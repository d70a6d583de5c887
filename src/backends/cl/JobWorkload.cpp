#include "cl/JobWorkload.hpp"

#include "cl/device/ClMemory.hpp"

#include <algorithm>

namespace tenon::opencl {
namespace {

struct JobRunner {
    void operator()(const TensorPack& pack) const {
        Channel& channel = ChannelOf(pack.outputs[0]);
        const Launcher::Buffers buffers{
            .inputs = pack.inputs, .outputs = pack.outputs, .placeOf = PlaceOf, .scratch = pack.scratch};
        WithErrorNames([&] {
            if (pack.events == nullptr) {
                Enqueue(channel, buffers);
            } else {
                ReportDeviceTime(pack, Time(channel, buffers));
            }
        });
    }

    void Enqueue(Channel& channel, Launcher::Buffers buffers) const {
        if (slices == 1) {
            channel.transfers.SendBeforeKernels();
            launcher->Enqueue(channel.stream, buffers);
            return;
        }
        const auto enqueueSlice = [&](size_t slice) {
            buffers.slice = slice;
            launcher->Enqueue(channel.stream, buffers);
        };
        channel.transfers.RunInSlices(PlaceOf(buffers.inputs[slicedInput]), slices, std::cref(enqueueSlice));
    }

    /// The device's time for the kernels, and the host's for an upload that was held back for them.
    std::chrono::nanoseconds Time(Channel& channel, Launcher::Buffers buffers) const {
        const auto start = std::chrono::steady_clock::now();
        const bool wasHeldBack = channel.transfers.HoldsLargeUpload();
        channel.transfers.Send();
        std::chrono::nanoseconds time(0);
        if (wasHeldBack) {
            time = std::chrono::steady_clock::now() - start;
        }
        for (buffers.slice = 0; buffers.slice < slices; ++buffers.slice) {
            time += launcher->Time(*gpu, channel.stream, buffers);
        }
        return time;
    }

    std::shared_ptr<const Gpu> gpu;
    std::shared_ptr<const Launcher> launcher;
    size_t slices;
    size_t slicedInput;
};

} // namespace

Workload WorkloadOf(std::shared_ptr<const Gpu> gpu, const Job& job, std::shared_ptr<const Launcher> launcher) {
    const auto sliced = std::ranges::find_if(job.inputs, [](const Operand& input) { return !input.constant; });
    return {.name = job.name,
            .run = JobRunner{.gpu = std::move(gpu),
                             .launcher = std::move(launcher),
                             .slices = job.slices,
                             .slicedInput = static_cast<size_t>(sliced - job.inputs.begin())},
            .scratchBytes = job.scratchBytes};
}

} // namespace tenon::opencl
