#include "FakeDriver.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <atomic>

namespace {

std::atomic<test::FakeDriver*> active = nullptr;
thread_local bool hasPendingMap = false;

cl_int ErrorFor(const char* function) {
    test::FakeDriver* driver = active;
    if (driver == nullptr) {
        return CL_SUCCESS;
    }
    if (driver->callsBeforeFailure && (*driver->callsBeforeFailure)-- == 0) {
        return CL_OUT_OF_RESOURCES;
    }
    ++driver->calls[function];
    return driver->errors.contains(function) ? driver->errors[function] : CL_SUCCESS;
}

template <auto Function, typename... Arguments>
auto CallReal(const char* name, Arguments... arguments) {
    return reinterpret_cast<decltype(Function)>(dlsym(RTLD_NEXT, name))(arguments...);
}

template <auto Function, typename Handle>
cl_int Count(const char* name, Handle handle, int change) {
    if (test::FakeDriver* driver = active) {
        driver->references += change;
    }
    return CallReal<Function>(name, handle);
}

template <auto Function, typename... Arguments>
cl_int Forward(const char* name, Arguments... arguments) {
    const cl_int error = ErrorFor(name);
    return error != CL_SUCCESS ? error : CallReal<Function>(name, arguments...);
}

template <auto Function, typename... Arguments>
auto ForwardCreation(const char* name, cl_int* status, Arguments... arguments) {
    const cl_int error = ErrorFor(name);
    if (error != CL_SUCCESS && status != nullptr) {
        *status = error;
    }
    const auto made = error != CL_SUCCESS ? nullptr : CallReal<Function>(name, arguments..., status);
    if (test::FakeDriver* driver = active;
        driver != nullptr && made != nullptr && !std::is_same_v<decltype(made), void* const>) {
        ++driver->references;
    }
    return made;
}

bool IsImported(cl_mem buffer) {
    test::FakeDriver* driver = active;
    return driver != nullptr && driver->imported.contains(buffer);
}

/// Imported memory is the host's own. A discrete GPU keeps a copy of what stands in for it, until that is mapped.
void UpdateImported(cl_command_queue queue) {
    const test::FakeDriver* driver = active;
    if (driver == nullptr) {
        return;
    }
    for (const auto& [buffer, size] : driver->imported) {
        void* address =
            CallReal<clEnqueueMapBuffer>("clEnqueueMapBuffer", queue, buffer, cl_bool{CL_TRUE},
                                         cl_map_flags{CL_MAP_READ}, size_t{0}, size, 0U, nullptr, nullptr, nullptr);
        CallReal<clEnqueueUnmapMemObject>("clEnqueueUnmapMemObject", queue, buffer, address, 0U, nullptr, nullptr);
    }
}

cl_mem ImportMemory(cl_context context, cl_mem_flags flags, const cl_import_properties_arm* properties, void* host,
                    size_t size, cl_int* status) {
    if (properties != nullptr && properties[0] == CL_IMPORT_TYPE_ARM && properties[1] == CL_IMPORT_TYPE_DMA_BUF_ARM) {
        if (!active.load()->knowsConsistency && properties[2] != 0) {
            *status = CL_INVALID_PROPERTY;
            return nullptr;
        }
        CHECK((!active.load()->knowsConsistency ||
               (properties[2] == CL_IMPORT_DMA_BUF_DATA_CONSISTENCY_WITH_HOST_ARM && properties[3] == CL_TRUE)));
        host = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, *static_cast<const int*>(host), 0);
    }
    cl_mem buffer =
        ForwardCreation<clCreateBuffer>("clCreateBuffer", status, context, flags | CL_MEM_USE_HOST_PTR, size, host);
    ++active.load()->calls["clImportMemoryARM"];
    active.load()->imported[buffer] = size;
    return buffer;
}

} // namespace

test::FakeDriver::FakeDriver() {
    gpu::Context::Default(); // which lasts, and so must see the real device
    active = this;
}

test::FakeDriver::~FakeDriver() { active = nullptr; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t size, void* value, size_t* sizeOut) {
    test::FakeDriver* driver = active;
    if (driver != nullptr && driver->texts.contains(what)) {
        const std::string& text = driver->texts[what];
        if (value != nullptr) {
            std::memcpy(value, text.c_str(), std::min(size, text.size() + 1));
        }
        if (sizeOut != nullptr) {
            *sizeOut = text.size() + 1;
        }
        return CL_SUCCESS;
    }
    const cl_int status = Forward<clGetDeviceInfo>(__func__, device, what, size, value, sizeOut);
    if (driver != nullptr && value != nullptr && driver->limits.contains(what)) {
        std::memcpy(value, &driver->limits[what], size);
        return status == CL_INVALID_VALUE ? CL_SUCCESS : status; // the real device may not know the question
    }
    return status;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** texts, const size_t* sizes,
                                     cl_int* status) {
    test::FakeDriver* driver = active;
    if (driver != nullptr && !driver->builtIns.empty()) {
        const std::string source = driver->builtIns + std::string(texts[0], sizes[0]);
        const char* text = source.c_str();
        return ForwardCreation<clCreateProgramWithSource>(__func__, status, context, 1U, &text, nullptr);
    }
    return ForwardCreation<clCreateProgramWithSource>(__func__, status, context, count, texts, sizes);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                      void (*notify)(cl_program, void*), void* data) {
    return Forward<clBuildProgram>(__func__, program, count, devices, options, notify, data);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* status) {
    test::FakeDriver* driver = active;
    if (driver != nullptr && driver->limits.contains(CL_DEVICE_MAX_MEM_ALLOC_SIZE)) {
        CHECK(size <= driver->limits[CL_DEVICE_MAX_MEM_ALLOC_SIZE]);
    }
    return ForwardCreation<clCreateBuffer>(__func__, status, context, flags, size, host);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                            const void* host, cl_uint count, const cl_event* after, cl_event* event) {
    if (IsImported(buffer)) {
        return CL_INVALID_OPERATION;
    }
    return Forward<clEnqueueWriteBuffer>(__func__, queue, buffer, blocks, offset, size, host, count, after, event);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                           void* host, cl_uint count, const cl_event* after, cl_event* event) {
    if (IsImported(buffer)) {
        return CL_INVALID_OPERATION;
    }
    hasPendingMap = hasPendingMap && blocks == CL_FALSE;
    return Forward<clEnqueueReadBuffer>(__func__, queue, buffer, blocks, offset, size, host, count, after, event);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t* offset,
                              const size_t* global, const size_t* local, cl_uint count, const cl_event* after,
                              cl_event* event) {
    test::FakeDriver* driver = active;
    if (driver != nullptr && local != nullptr && driver->limits.contains(CL_DEVICE_MAX_WORK_GROUP_SIZE)) {
        CHECK(*local <= driver->limits[CL_DEVICE_MAX_WORK_GROUP_SIZE]);
    }
    return Forward<clEnqueueNDRangeKernel>(__func__, queue, kernel, rank, offset, global, local, count, after, event);
}

cl_int clFinish(cl_command_queue queue) {
    UpdateImported(queue);
    const cl_int status = CallReal<clFinish>(__func__, queue);
    const cl_int error = ErrorFor(__func__);
    hasPendingMap = false;
    return error != CL_SUCCESS ? error : status;
}

void* clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char* name) {
    if (active != nullptr && std::string_view(name) == "clImportMemoryARM") {
        return reinterpret_cast<void*>(&ImportMemory);
    }
    return CallReal<clGetExtensionFunctionAddressForPlatform>(__func__, platform, name);
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info what, size_t size,
                                void* value, size_t* sizeOut) {
    const cl_int status = Forward<clGetKernelWorkGroupInfo>(__func__, kernel, device, what, size, value, sizeOut);
    test::FakeDriver* driver = active;
    if (driver != nullptr && status == CL_SUCCESS && what == CL_KERNEL_LOCAL_MEM_SIZE) {
        size_t items[3] = {};
        CallReal<clGetKernelWorkGroupInfo>(__func__, kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof(items),
                                           items, nullptr);
        *static_cast<cl_ulong*>(value) += items[0] * driver->localBytesOfAnItem;
    }
    return status;
}

void* clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags, size_t offset,
                         size_t size, cl_uint count, const cl_event* after, cl_event* event, cl_int* status) {
    hasPendingMap = blocks == CL_FALSE;
    return ForwardCreation<clEnqueueMapBuffer>(__func__, status, queue, buffer, blocks, flags, offset, size, count,
                                               after, event);
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem buffer, void* address, cl_uint count,
                               const cl_event* after, cl_event* event) {
    if (active != nullptr) {
        CHECK_FALSE(hasPendingMap);
    }
    return CallReal<clEnqueueUnmapMemObject>(__func__, queue, buffer, address, count, after, event);
}

// The rest only fail when told to, or keep count of references.

cl_int clGetPlatformIDs(cl_uint count, cl_platform_id* platforms, cl_uint* countOut) {
    return Forward<clGetPlatformIDs>(__func__, count, platforms, countOut);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint count, cl_device_id* devices,
                      cl_uint* countOut) {
    return Forward<clGetDeviceIDs>(__func__, platform, type, count, devices, countOut);
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info what, size_t size, void* value, size_t* sizeOut) {
    return Forward<clGetPlatformInfo>(__func__, platform, what, size, value, sizeOut);
}

cl_int clGetProgramInfo(cl_program program, cl_program_info what, size_t size, void* value, size_t* sizeOut) {
    return Forward<clGetProgramInfo>(__func__, program, what, size, value, sizeOut);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                                      cl_int* status) {
    return ForwardCreation<clCreateCommandQueue>(__func__, status, context, device, properties);
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id* devices,
                                     const size_t* sizes, const unsigned char** binaries, cl_int* statuses,
                                     cl_int* status) {
    return ForwardCreation<clCreateProgramWithBinary>(__func__, status, context, count, devices, sizes, binaries,
                                                      statuses);
}

cl_kernel clCreateKernel(cl_program program, const char* name, cl_int* status) {
    return ForwardCreation<clCreateKernel>(__func__, status, program, name);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint slot, size_t size, const void* value) {
    return Forward<clSetKernelArg>(__func__, kernel, slot, size, value);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem source, cl_mem target, size_t from, size_t to, size_t size,
                           cl_uint count, const cl_event* after, cl_event* event) {
    return Forward<clEnqueueCopyBuffer>(__func__, queue, source, target, from, to, size, count, after, event);
}

cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks, const size_t* origin,
                               const size_t* hostOrigin, const size_t* region, size_t rowPitch, size_t slicePitch,
                               size_t hostRowPitch, size_t hostSlicePitch, void* host, cl_uint count,
                               const cl_event* after, cl_event* event) {
    return Forward<clEnqueueReadBufferRect>(__func__, queue, buffer, blocks, origin, hostOrigin, region, rowPitch,
                                            slicePitch, hostRowPitch, hostSlicePitch, host, count, after, event);
}

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks, const size_t* origin,
                                const size_t* hostOrigin, const size_t* region, size_t rowPitch, size_t slicePitch,
                                size_t hostRowPitch, size_t hostSlicePitch, const void* host, cl_uint count,
                                const cl_event* after, cl_event* event) {
    return Forward<clEnqueueWriteBufferRect>(__func__, queue, buffer, blocks, origin, hostOrigin, region, rowPitch,
                                             slicePitch, hostRowPitch, hostSlicePitch, host, count, after, event);
}

cl_int clRetainCommandQueue(cl_command_queue queue) { return Count<clRetainCommandQueue>(__func__, queue, 1); }
cl_int clReleaseCommandQueue(cl_command_queue queue) { return Count<clReleaseCommandQueue>(__func__, queue, -1); }
cl_int clRetainMemObject(cl_mem buffer) { return Count<clRetainMemObject>(__func__, buffer, 1); }
cl_int clReleaseMemObject(cl_mem buffer) {
    cl_uint references = 0;
    if (IsImported(buffer) &&
        clGetMemObjectInfo(buffer, CL_MEM_REFERENCE_COUNT, sizeof(references), &references, nullptr) == CL_SUCCESS &&
        references == 1) {
        active.load()->imported.erase(buffer);
    }
    return Count<clReleaseMemObject>(__func__, buffer, -1);
}
cl_int clRetainProgram(cl_program program) { return Count<clRetainProgram>(__func__, program, 1); }
cl_int clReleaseProgram(cl_program program) { return Count<clReleaseProgram>(__func__, program, -1); }
cl_int clRetainKernel(cl_kernel kernel) { return Count<clRetainKernel>(__func__, kernel, 1); }
cl_int clReleaseKernel(cl_kernel kernel) { return Count<clReleaseKernel>(__func__, kernel, -1); }

#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
