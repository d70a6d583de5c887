#include "cl/device/Gpu.hpp"

#include <tenon/Report.hpp>

#include <fmt/format.h>

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

namespace tenon::opencl {
namespace {

/// Those that can build OpenCL 1.2 programs, GPUs first.
std::vector<cl::Device> UsableDevices() {
    std::vector<cl::Platform> platforms;
    cl::Platform::get(&platforms);
    std::vector<cl::Device> gpus;
    std::vector<cl::Device> others;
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
                ((device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0 ? gpus : others).push_back(device);
            }
        }
    }
    gpus.insert(gpus.end(), others.begin(), others.end());
    return gpus;
}

cl::Device FindDevice(const std::string& name) {
    std::vector<std::string> names;
    for (const cl::Device& device : UsableDevices()) {
        if (strcasestr(names.emplace_back(device.getInfo<CL_DEVICE_NAME>()).c_str(), name.c_str()) != nullptr) {
            return device;
        }
    }
    if (names.empty()) {
        throw armnn::BackendUnavailableException("there is no device for OpenCL 1.2 or newer");
    }
    throw armnn::BackendUnavailableException(fmt::format("no OpenCL device has '{}' in its name; the devices are '{}'",
                                                         Printable(name), fmt::join(names, "', '")));
}

} // namespace

void RefuseIfForked() {
    static const pid_t starter = getpid();
    if (getpid() != starter) {
        throw armnn::BackendUnavailableException(
            "OpenCL was started before this process was forked, and drivers don't survive that; spawn it instead");
    }
}

std::shared_ptr<const Gpu> Gpu::Choose(std::string name) {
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
        const cl::Device device = FindDevice(name);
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
      isGpu((device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0),
      sharesHostMemory(device.getInfo<CL_DEVICE_HOST_UNIFIED_MEMORY>() == CL_TRUE),
      dividesExactly((device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0),
      computeUnits(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()),
      mostWorkItems(std::min(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(),
                             device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().at(0))),
      localBytes(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>()),
      mostBuffers(device.getInfo<CL_DEVICE_MAX_PARAMETER_SIZE>() / (2 * sizeof(cl_ulong))),
      largestAllocation(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>()) {
    // The instruction came with compute capability 6.1.
    if (Has("cl_nv_device_attribute_query")) {
        hasDp4a = device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV>() * 10 +
                      device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV>() >=
                  61;
    }
}

bool Gpu::Has(const std::string& extension) const {
    return fmt::format(" {} ", extensions).find(fmt::format(" {} ", extension)) != std::string::npos;
}

} // namespace tenon::opencl
