#include "FakeDriver.hpp"

#include <dlfcn.h>

#include <atomic>

namespace {

std::atomic<test::FakeDriver*> active = nullptr;

cl_int ErrorFor(const char* function) {
    test::FakeDriver* driver = active;
    if (driver == nullptr) {
        return CL_SUCCESS;
    }
    ++driver->calls[function];
    return driver->errors.contains(function) ? driver->errors[function] : CL_SUCCESS;
}

template <auto Function, typename... Arguments>
auto CallReal(const char* name, Arguments... arguments) {
    return reinterpret_cast<decltype(Function)>(dlsym(RTLD_NEXT, name))(arguments...);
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
    return error != CL_SUCCESS ? nullptr : CallReal<Function>(name, arguments..., status);
}

} // namespace

test::FakeDriver::FakeDriver() { active = this; }
test::FakeDriver::~FakeDriver() { active = nullptr; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t size, void* value, size_t* sizeOut) {
    const cl_int status = CallReal<clGetDeviceInfo>(__func__, device, what, size, value, sizeOut);
    test::FakeDriver* driver = active;
    if (driver != nullptr && value != nullptr && driver->limits.contains(what)) {
        std::memcpy(value, &driver->limits[what], size);
    }
    return status;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** texts, const size_t* sizes,
                                     cl_int* status) {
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
    return Forward<clEnqueueWriteBuffer>(__func__, queue, buffer, blocks, offset, size, host, count, after, event);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                           void* host, cl_uint count, const cl_event* after, cl_event* event) {
    return Forward<clEnqueueReadBuffer>(__func__, queue, buffer, blocks, offset, size, host, count, after, event);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t* offset,
                              const size_t* global, const size_t* local, cl_uint count, const cl_event* after,
                              cl_event* event) {
    test::FakeDriver* driver = active;
    if (driver != nullptr && driver->limits.contains(CL_DEVICE_MAX_WORK_GROUP_SIZE)) {
        CHECK(*local <= driver->limits[CL_DEVICE_MAX_WORK_GROUP_SIZE]);
    }
    return Forward<clEnqueueNDRangeKernel>(__func__, queue, kernel, rank, offset, global, local, count, after, event);
}

cl_int clFinish(cl_command_queue queue) {
    const cl_int status = CallReal<clFinish>(__func__, queue);
    const cl_int error = ErrorFor(__func__);
    return error != CL_SUCCESS ? error : status;
}

#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
