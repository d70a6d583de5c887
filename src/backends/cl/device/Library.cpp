// The OpenCL functions that GpuAcc calls. Tenon links with no OpenCL library, so that it starts where there is none.
// Each function here is private to Tenon, and calls its namesake in the library that is found when GpuAcc is first
// used.
#include "cl/device/OpenCl.hpp"

#include <dlfcn.h>

#include <optional>

namespace {

using ContextCallback = void (*)(const char*, const void*, size_t, void*);
using BuildCallback = void (*)(cl_program, void*);

/// The ICD loader, and then the names under which Mali's driver has OpenCL without one.
constexpr const char* kOpenClLibraries[] = {"libOpenCL.so.1", "libOpenCL.so", "libGLES_mali.so", "libmali.so",
                                            "libmali.so.1"};

bool HasPlatforms(void* library) {
    const auto getPlatforms = reinterpret_cast<decltype(&clGetPlatformIDs)>(dlsym(library, "clGetPlatformIDs"));
    cl_uint count = 0;
    return getPlatforms != nullptr && getPlatforms(0, nullptr, &count) == CL_SUCCESS && count > 0;
}

/// A handle for dlsym. No library is ever closed, since a driver may have started threads.
std::optional<void*> OpenOpenCl() {
    // A program that has OpenCL already may hand us its queues and buffers, which only that library knows.
    if (dlsym(RTLD_DEFAULT, "clGetPlatformIDs") != nullptr) {
        return RTLD_DEFAULT;
    }
    for (const char* name : kOpenClLibraries) {
        if (void* library = dlopen(name, RTLD_LAZY | RTLD_LOCAL); library != nullptr && HasPlatforms(library)) {
            return library;
        }
    }
    return std::nullopt;
}

void* FindOpenClFunction(const char* name) {
    static const std::optional<void*> library = OpenOpenCl();
    if (!library) {
        throw armnn::BackendUnavailableException("no OpenCL driver is installed");
    }
    void* function = dlsym(*library, name);
    if (function == nullptr) {
        throw armnn::BackendUnavailableException(std::string("the OpenCL library has no ") + name);
    }
    return function;
}

template <auto Function, typename... Arguments>
auto CallDriver(const char* name, Arguments... arguments) {
    static const auto function = reinterpret_cast<decltype(Function)>(FindOpenClFunction(name));
    return function(arguments...);
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

// Platforms, devices and contexts

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
    return CallDriver<clGetPlatformIDs>(__func__, room, platforms, count);
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info what, size_t size, void* value, size_t* sizeOut) {
    return CallDriver<clGetPlatformInfo>(__func__, platform, what, size, value, sizeOut);
}

void* clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char* name) {
    return CallDriver<clGetExtensionFunctionAddressForPlatform>(__func__, platform, name);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id* devices,
                      cl_uint* count) {
    return CallDriver<clGetDeviceIDs>(__func__, platform, type, room, devices, count);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t size, void* value, size_t* sizeOut) {
    return CallDriver<clGetDeviceInfo>(__func__, device, what, size, value, sizeOut);
}

cl_int clRetainDevice(cl_device_id device) { return CallDriver<clRetainDevice>(__func__, device); }

cl_int clReleaseDevice(cl_device_id device) { return CallDriver<clReleaseDevice>(__func__, device); }

cl_context clCreateContext(const cl_context_properties* properties, cl_uint count, const cl_device_id* devices,
                           ContextCallback notify, void* data, cl_int* status) {
    return CallDriver<clCreateContext>(__func__, properties, count, devices, notify, data, status);
}

cl_int clRetainContext(cl_context context) { return CallDriver<clRetainContext>(__func__, context); }

cl_int clReleaseContext(cl_context context) { return CallDriver<clReleaseContext>(__func__, context); }

// Buffers

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* status) {
    return CallDriver<clCreateBuffer>(__func__, context, flags, size, host, status);
}

cl_int clGetMemObjectInfo(cl_mem buffer, cl_mem_info what, size_t size, void* value, size_t* sizeOut) {
    return CallDriver<clGetMemObjectInfo>(__func__, buffer, what, size, value, sizeOut);
}

cl_int clRetainMemObject(cl_mem buffer) { return CallDriver<clRetainMemObject>(__func__, buffer); }

cl_int clReleaseMemObject(cl_mem buffer) { return CallDriver<clReleaseMemObject>(__func__, buffer); }

// Programs and kernels

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** texts, const size_t* sizes,
                                     cl_int* status) {
    return CallDriver<clCreateProgramWithSource>(__func__, context, count, texts, sizes, status);
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id* devices,
                                     const size_t* sizes, const unsigned char** binaries, cl_int* statuses,
                                     cl_int* status) {
    return CallDriver<clCreateProgramWithBinary>(__func__, context, count, devices, sizes, binaries, statuses, status);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                      BuildCallback notify, void* data) {
    return CallDriver<clBuildProgram>(__func__, program, count, devices, options, notify, data);
}

cl_int clGetProgramInfo(cl_program program, cl_program_info what, size_t size, void* value, size_t* sizeOut) {
    return CallDriver<clGetProgramInfo>(__func__, program, what, size, value, sizeOut);
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info what, size_t size,
                             void* value, size_t* sizeOut) {
    return CallDriver<clGetProgramBuildInfo>(__func__, program, device, what, size, value, sizeOut);
}

cl_int clRetainProgram(cl_program program) { return CallDriver<clRetainProgram>(__func__, program); }

cl_int clReleaseProgram(cl_program program) { return CallDriver<clReleaseProgram>(__func__, program); }

cl_kernel clCreateKernel(cl_program program, const char* name, cl_int* status) {
    return CallDriver<clCreateKernel>(__func__, program, name, status);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
    return CallDriver<clSetKernelArg>(__func__, kernel, index, size, value);
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info what, size_t size,
                                void* value, size_t* sizeOut) {
    return CallDriver<clGetKernelWorkGroupInfo>(__func__, kernel, device, what, size, value, sizeOut);
}

cl_int clRetainKernel(cl_kernel kernel) { return CallDriver<clRetainKernel>(__func__, kernel); }

cl_int clReleaseKernel(cl_kernel kernel) { return CallDriver<clReleaseKernel>(__func__, kernel); }

// Queues and events

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                                      cl_int* status) {
    return CallDriver<clCreateCommandQueue>(__func__, context, device, properties, status);
}

cl_int clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info what, size_t size, void* value,
                             size_t* sizeOut) {
    return CallDriver<clGetCommandQueueInfo>(__func__, queue, what, size, value, sizeOut);
}

cl_int clRetainCommandQueue(cl_command_queue queue) { return CallDriver<clRetainCommandQueue>(__func__, queue); }

cl_int clReleaseCommandQueue(cl_command_queue queue) { return CallDriver<clReleaseCommandQueue>(__func__, queue); }

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                           void* host, cl_uint waitCount, const cl_event* waitList, cl_event* event) {
    return CallDriver<clEnqueueReadBuffer>(__func__, queue, buffer, blocks, offset, size, host, waitCount, waitList,
                                           event);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                            const void* host, cl_uint waitCount, const cl_event* waitList, cl_event* event) {
    return CallDriver<clEnqueueWriteBuffer>(__func__, queue, buffer, blocks, offset, size, host, waitCount, waitList,
                                            event);
}

cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks, const size_t* origin,
                               const size_t* hostOrigin, const size_t* region, size_t rowPitch, size_t slicePitch,
                               size_t hostRowPitch, size_t hostSlicePitch, void* host, cl_uint waitCount,
                               const cl_event* waitList, cl_event* event) {
    return CallDriver<clEnqueueReadBufferRect>(__func__, queue, buffer, blocks, origin, hostOrigin, region, rowPitch,
                                               slicePitch, hostRowPitch, hostSlicePitch, host, waitCount, waitList,
                                               event);
}

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks, const size_t* origin,
                                const size_t* hostOrigin, const size_t* region, size_t rowPitch, size_t slicePitch,
                                size_t hostRowPitch, size_t hostSlicePitch, const void* host, cl_uint waitCount,
                                const cl_event* waitList, cl_event* event) {
    return CallDriver<clEnqueueWriteBufferRect>(__func__, queue, buffer, blocks, origin, hostOrigin, region, rowPitch,
                                                slicePitch, hostRowPitch, hostSlicePitch, host, waitCount, waitList,
                                                event);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem source, cl_mem target, size_t sourceOffset,
                           size_t targetOffset, size_t size, cl_uint waitCount, const cl_event* waitList,
                           cl_event* event) {
    return CallDriver<clEnqueueCopyBuffer>(__func__, queue, source, target, sourceOffset, targetOffset, size, waitCount,
                                           waitList, event);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void* pattern, size_t patternSize,
                           size_t offset, size_t size, cl_uint waitCount, const cl_event* waitList, cl_event* event) {
    return CallDriver<clEnqueueFillBuffer>(__func__, queue, buffer, pattern, patternSize, offset, size, waitCount,
                                           waitList, event);
}

void* clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags, size_t offset,
                         size_t size, cl_uint waitCount, const cl_event* waitList, cl_event* event, cl_int* status) {
    return CallDriver<clEnqueueMapBuffer>(__func__, queue, buffer, blocks, flags, offset, size, waitCount, waitList,
                                          event, status);
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem buffer, void* address, cl_uint waitCount,
                               const cl_event* waitList, cl_event* event) {
    return CallDriver<clEnqueueUnmapMemObject>(__func__, queue, buffer, address, waitCount, waitList, event);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t* offset,
                              const size_t* global, const size_t* local, cl_uint waitCount, const cl_event* waitList,
                              cl_event* event) {
    return CallDriver<clEnqueueNDRangeKernel>(__func__, queue, kernel, rank, offset, global, local, waitCount, waitList,
                                              event);
}

cl_int clFlush(cl_command_queue queue) { return CallDriver<clFlush>(__func__, queue); }

cl_int clFinish(cl_command_queue queue) { return CallDriver<clFinish>(__func__, queue); }

cl_int clWaitForEvents(cl_uint count, const cl_event* events) {
    return CallDriver<clWaitForEvents>(__func__, count, events);
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info what, size_t size, void* value, size_t* sizeOut) {
    return CallDriver<clGetEventProfilingInfo>(__func__, event, what, size, value, sizeOut);
}

cl_int clRetainEvent(cl_event event) { return CallDriver<clRetainEvent>(__func__, event); }

cl_int clReleaseEvent(cl_event event) { return CallDriver<clReleaseEvent>(__func__, event); }

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
