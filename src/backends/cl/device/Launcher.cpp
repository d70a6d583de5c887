#include "cl/device/Launcher.hpp"

#include "cl/device/DeviceConstant.hpp"

namespace tenon::opencl {

Launcher::Launcher(const Gpu& gpu, const WeightStore& store, const Job& job,
                   std::span<const std::shared_ptr<const BuiltKernel>> kernels)
    : failures_(job.failures), stored_(job.stored) {
    for (size_t index = 0; index < kernels.size(); ++index) {
        const KernelText& text = job.kernels[index];
        const WorkSize& size = kernels[index]->ItsWorkSize();
        Launch& launch = launches_.emplace_back(Launch{.built = kernels[index],
                                                       .arguments = text.arguments,
                                                       .packed = {},
                                                       .numbers = text.numbers,
                                                       .groups = text.workSizes.countGroups(size)});
        std::vector<std::shared_ptr<const DeviceConstant>> constants;
        for (const auto& packingFor : text.packings) {
            constants.push_back(DeviceConstant::Of(store, packingFor(size)));
        }
        launch.packed = DeviceConstant::PlacesOn(gpu, constants);
        stored_.insert(stored_.end(), constants.begin(), constants.end());
    }
}

Place Launcher::PlaceOf(const Argument& argument, const Launch& launch, const Stream& stream, Place status,
                        const Buffers& buffers) {
    switch (argument.kind) {
    case Argument::Kind::Input:
        return buffers.placeOf(buffers.inputs[argument.index]) + buffers.slice * argument.sliceBytes;
    case Argument::Kind::Output:
        return buffers.placeOf(buffers.outputs[argument.index]) + buffers.slice * argument.sliceBytes;
    case Argument::Kind::Scratch:
        return buffers.placeOf(buffers.scratch) + argument.index;
    case Argument::Kind::Packed:
        return launch.packed[argument.index];
    case Argument::Kind::Counters:
        return stream.Counters();
    default:
        return status + argument.index;
    }
}

void Launcher::EnqueueOn(const cl::CommandQueue& queue, Stream& stream, Place status, const Buffers& buffers,
                         std::vector<cl::Event>* events) const {
    for (const Launch& launch : launches_) {
        if (launch.groups == 0) {
            continue;
        }
        const auto placeOf = [&](const Argument& argument) {
            return PlaceOf(argument, launch, stream, status, buffers);
        };
        BuiltKernel::Call call(*launch.built);
        for (const Argument& argument : launch.arguments) {
            const Place place = placeOf(argument);
            const bool isRepeated =
                argument.fallback && place.buffer == placeOf(launch.arguments[*argument.fallback]).buffer;
            call.PassBuffer(isRepeated ? nullptr : place.buffer, place.offset);
        }
        call.PassNumbers(launch.numbers);
        call.Enqueue(queue, launch.groups, events == nullptr ? nullptr : &events->emplace_back());
        if (launch.arguments[0].kind == Argument::Kind::Counters) {
            stream.SwapCounters();
        }
    }
}

Place Launcher::StatusIn(Stream& stream) const { return {stream.Status()(), CanFail() ? stream.Expect(failures_) : 0}; }

void Launcher::Enqueue(Stream& stream, const Buffers& buffers) const {
    const Place status = StatusIn(stream);
    EnqueueOn(stream.Queue(), stream, status, buffers, nullptr);
}

std::chrono::nanoseconds Launcher::Time(const Gpu& gpu, Stream& stream, const Buffers& buffers) const {
    const Place status = StatusIn(stream);
    stream.Queue().finish();
    std::vector<cl::Event> events;
    EnqueueOn(gpu.timedQueue, stream, status, buffers, &events);
    cl::WaitForEvents(events);
    cl_ulong total = 0;
    for (const cl::Event& event : events) {
        total +=
            event.getProfilingInfo<CL_PROFILING_COMMAND_END>() - event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
    }
    return std::chrono::nanoseconds(total);
}

} // namespace tenon::opencl
