#include "cl/device/Gpu.hpp"

#include <tenon/Report.hpp>

#include <fmt/format.h>

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>

namespace tenon::opencl {
namespace {

bool IsOfType(const cl::Device& device, cl_device_type type) { return (device.getInfo<CL_DEVICE_TYPE>() & type) != 0; }

/// Those that can build OpenCL 1.2 programs: GPUs first, and processors last.
std::vector<cl::Device> UsableDevices() {
    std::vector<cl::Platform> platforms;
    cl::Platform::get(&platforms);
    std::multimap<int, cl::Device> byRank;
    for (const cl::Platform& platform : platforms) {
        std::vector<cl::Device> devices;
        try {
            platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
        } catch (const cl::Error&) {
            continue; // a driver without its hardware must not hide the others
        }
        for (const cl::Device& device : devices) {
            if (device.getInfo<CL_DEVICE_AVAILABLE>() == CL_TRUE &&
                device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>() == CL_TRUE &&
                device.getInfo<CL_DEVICE_VERSION>() >= "OpenCL 1.2") {
                const int rankUnlessGpu = IsOfType(device, CL_DEVICE_TYPE_CPU) ? 2 : 1;
                byRank.emplace(IsOfType(device, CL_DEVICE_TYPE_GPU) ? 0 : rankUnlessGpu, device);
            }
        }
    }
    std::vector<cl::Device> devices;
    devices.reserve(byRank.size());
    for (const auto& [rank, device] : byRank) {
        devices.push_back(device);
    }
    return devices;
}

bool HasExtension(const std::string& extensions, const std::string& extension) {
    return fmt::format(" {} ", extensions).find(fmt::format(" {} ", extension)) != std::string::npos;
}

/// Why the kernels would be wrong on a device. OpenCL's embedded profile may leave out what they rely on.
std::optional<std::string> FindLack(const cl::Device& device) {
    const cl_device_fp_config floats = device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>();
    std::vector<std::string> lacks;
    if (device.getInfo<CL_DEVICE_PROFILE>() == "EMBEDDED_PROFILE" &&
        !HasExtension(device.getInfo<CL_DEVICE_EXTENSIONS>(), "cles_khr_int64")) {
        lacks.emplace_back("64-bit integers");
    }
    if ((floats & CL_FP_ROUND_TO_NEAREST) == 0) {
        lacks.emplace_back("rounding to nearest");
    }
    if ((floats & CL_FP_INF_NAN) == 0) {
        lacks.emplace_back("infinities and NaN");
    }
    if (lacks.empty()) {
        return std::nullopt;
    }
    return fmt::format("the OpenCL device '{}' lacks {}", device.getInfo<CL_DEVICE_NAME>(), fmt::join(lacks, ", "));
}

bool IsCalled(const cl::Device& device, const std::string& name) {
    const cl::Platform platform(device.getInfo<CL_DEVICE_PLATFORM>());
    const std::string names[] = {device.getInfo<CL_DEVICE_NAME>(), platform.getInfo<CL_PLATFORM_NAME>(),
                                 platform.getInfo<CL_PLATFORM_VERSION>()};
    return std::ranges::any_of(
        names, [&](const std::string& own) { return strcasestr(own.c_str(), name.c_str()) != nullptr; });
}

cl::Device FindDevice(const std::string& name, bool avoidsProcessor) {
    std::vector<std::string> others;
    std::vector<std::string> objections;
    for (const cl::Device& device : UsableDevices()) {
        if (!IsCalled(device, name)) {
            others.push_back(device.getInfo<CL_DEVICE_NAME>());
        } else if (const std::optional<std::string> lack = FindLack(device)) {
            objections.push_back(*lack);
        } else if (name.empty() && avoidsProcessor && IsOfType(device, CL_DEVICE_TYPE_CPU)) {
            objections.push_back(fmt::format("the OpenCL device '{}' is the processor, which is left to CpuAcc unless "
                                             "the option Device or TENON_GPU_DEVICE names it",
                                             device.getInfo<CL_DEVICE_NAME>()));
        } else {
            return device;
        }
    }
    if (!objections.empty()) {
        throw armnn::BackendUnavailableException(fmt::format("{}", fmt::join(objections, "; ")));
    }
    if (others.empty()) {
        throw armnn::BackendUnavailableException("there is no device for OpenCL 1.2 or newer");
    }
    throw armnn::BackendUnavailableException(fmt::format("no OpenCL device has '{}' in its name; the devices are '{}'",
                                                         Printable(name), fmt::join(others, "', '")));
}

} // namespace

void RefuseIfForked() {
    // Each launch comes here, so it makes no system call.
    static std::atomic<bool> isForked = false;
    [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] { isForked = true; });
    if (isForked) {
        throw armnn::BackendUnavailableException(
            "OpenCL was started before this process was forked, and drivers don't survive that; spawn it instead");
    }
}

std::shared_ptr<const Gpu> Gpu::Choose(std::string name, bool avoidsProcessor) {
    RefuseIfForked();
    const char* variable = std::getenv("TENON_GPU_DEVICE");
    if (name.empty() && variable != nullptr) {
        name = variable;
    }

    // Never destroyed, since a driver may be gone by the time that static objects are.
    static auto& chosen = *new std::map<cl_device_id, std::shared_ptr<const Gpu>>();
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    try {
        const cl::Device device = FindDevice(name, avoidsProcessor);
        std::shared_ptr<const Gpu>& gpu = chosen[device()];
        if (!gpu) {
            gpu = std::make_shared<const Gpu>(cl::Context(device), device);
        }
        return gpu;
    } catch (const cl::Error& error) {
        throw armnn::BackendUnavailableException(
            error.err() == CL_PLATFORM_NOT_FOUND_KHR ? "no OpenCL driver is installed" : Describe(error));
    }
}

Gpu::Gpu(cl::Context itsContext, cl::Device itsDevice)
    : context(std::move(itsContext)),
      device(std::move(itsDevice)),
      timedQueue(context, device, CL_QUEUE_PROFILING_ENABLE),
      name(device.getInfo<CL_DEVICE_NAME>()),
      driver(cl::Platform(device.getInfo<CL_DEVICE_PLATFORM>()).getInfo<CL_PLATFORM_VERSION>() + ", driver " +
             device.getInfo<CL_DRIVER_VERSION>()),
      extensions(device.getInfo<CL_DEVICE_EXTENSIONS>()),
      isGpu(IsOfType(device, CL_DEVICE_TYPE_GPU)),
      buildsInParallel(!IsOfType(device, CL_DEVICE_TYPE_CPU)),
      sharesHostMemory(device.getInfo<CL_DEVICE_HOST_UNIFIED_MEMORY>() == CL_TRUE),
      dividesExactly((device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0),
      hasFma((device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_FMA) != 0),
      hasOwnLocalMemory(device.getInfo<CL_DEVICE_LOCAL_MEM_TYPE>() == CL_LOCAL),
      computeUnits(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()),
      mostWorkItems(std::min(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(),
                             device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().at(0))),
      localBytes(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>()),
      cacheLineBytes(device.getInfo<CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE>()),
      mostBuffers(device.getInfo<CL_DEVICE_MAX_PARAMETER_SIZE>() / (2 * sizeof(cl_ulong))),
      largestAllocation(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>()) {
    if (const std::optional<std::string> lack = FindLack(device)) {
        throw armnn::BackendUnavailableException(*lack);
    }
    if (Has("cl_nv_device_attribute_query")) {
        computeCapability = static_cast<int>(device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV>() * 10 +
                                             device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV>());
    }
    if (computeCapability == 90) {
        // That driver is the oldest that was seen to give OpenCL these instructions, and the local memory for them.
        hasWarpgroups = std::strtol(device.getInfo<CL_DRIVER_VERSION>().c_str(), nullptr, 10) >= 580;

        // The H800 and the H20 are the same chip with slow doubles, and only the name tells.
        hasFastDoubles = name.find("H100") != std::string::npos || name.find("H200") != std::string::npos;
    }
}

bool Gpu::Has(const std::string& extension) const { return HasExtension(extensions, extension); }

cl::CommandQueue Gpu::QueueForRuns() const {
    // PoCL 3.1 aborts if one kernel is running with two global sizes at once: it miscounts the users of its code.
    if (!isGpu && driver.find("PoCL") != std::string::npos) {
        return timedQueue;
    }
    return {context, device};
}

} // namespace tenon::opencl
