#include "cl/tuning/Trials.hpp"

#include "cl/device/Launcher.hpp"

#include <armnn/Logging.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>

namespace tenon::opencl {

WorkSize FindFastest(const Gpu& gpu, const WeightStore& store, const KernelRequest& request, size_t count) {
    Job job = *request.job;
    job.kernels = {*request.text};
    std::vector<KernelRequest> trials(std::min(count, request.choices.size()), request);
    for (size_t trial = 0; trial < trials.size(); ++trial) {
        std::vector<WorkSize>& choices = trials[trial].choices;
        choices.erase(choices.begin(), choices.begin() + static_cast<ptrdiff_t>(trial));
    }
    ProgramCache none = ProgramCache::None();
    const BuiltKernels kernels = Build(gpu, none, trials);
    std::vector<Launcher> launchers;
    launchers.reserve(kernels.size());
    for (const auto& kernel : kernels) {
        launchers.emplace_back(gpu, store, job, std::span(&kernel, 1));
    }

    Stream stream(gpu, {gpu.context, gpu.device});
    std::vector<cl::Buffer> buffers;
    const auto zeros = [&](size_t wanted) -> void* {
        const size_t bytes = std::max<size_t>(wanted, 1);
        const cl::Buffer& buffer = buffers.emplace_back(gpu.context, CL_MEM_READ_WRITE, bytes);
        stream.Queue().enqueueFillBuffer(buffer, cl_uchar{0}, 0, bytes);
        return buffer();
    };
    const auto allocate = [&](const std::vector<Operand>& operands) {
        std::vector<void*> handles(operands.size());
        std::ranges::transform(operands, handles.begin(),
                               [&](const Operand& operand) { return zeros(operand.info.GetNumBytes()); });
        return handles;
    };
    const std::vector<void*> inputs = allocate(job.inputs);
    const std::vector<void*> outputs = allocate(job.outputs);
    const Launcher::Buffers tensors{
        .inputs = inputs, .outputs = outputs, .placeOf = AsBuffer, .scratch = zeros(job.scratchBytes)};

    constexpr int kRounds = 5;
    std::vector<std::chrono::nanoseconds> times(launchers.size(), std::chrono::nanoseconds::max());
    for (int round = 0; round < kRounds; ++round) {
        for (size_t trial = 0; trial < times.size(); ++trial) {
            times[trial] = std::min(times[trial], launchers[trial].Time(gpu, stream, tensors));
        }
    }
    stream.Abandon();
    for (size_t trial = 0; request.text->workSizes.explain && trial < times.size(); ++trial) {
        const WorkSize& size = kernels[trial]->ItsWorkSize();
        ARMNN_LOG(debug) << "GpuAcc's trial: "
                         << nlohmann::json{{"shape", request.text->shape},
                                           {"size", size},
                                           {"nanoseconds", times[trial].count()},
                                           {"terms", nlohmann::json::parse(request.text->workSizes.explain(size))}}
                                .dump();
    }
    return kernels[static_cast<size_t>(std::ranges::min_element(times) - times.begin())]->ItsWorkSize();
}

} // namespace tenon::opencl
