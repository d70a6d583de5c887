#include "cl/device/OpenCl.hpp"

#include <fmt/core.h>

#include <iterator>

namespace tenon::opencl {
namespace {

// Those from -1 down, and from -30 down.
// clang-format off
constexpr const char* kRunTimeErrors[] = {
    "DEVICE_NOT_FOUND", "DEVICE_NOT_AVAILABLE", "COMPILER_NOT_AVAILABLE", "MEM_OBJECT_ALLOCATION_FAILURE",
    "OUT_OF_RESOURCES", "OUT_OF_HOST_MEMORY", "PROFILING_INFO_NOT_AVAILABLE", "MEM_COPY_OVERLAP",
    "IMAGE_FORMAT_MISMATCH", "IMAGE_FORMAT_NOT_SUPPORTED", "BUILD_PROGRAM_FAILURE", "MAP_FAILURE",
    "MISALIGNED_SUB_BUFFER_OFFSET", "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST", "COMPILE_PROGRAM_FAILURE",
    "LINKER_NOT_AVAILABLE", "LINK_PROGRAM_FAILURE", "DEVICE_PARTITION_FAILED", "KERNEL_ARG_INFO_NOT_AVAILABLE"};
constexpr const char* kInvalidThings[] = {
    "VALUE", "DEVICE_TYPE", "PLATFORM", "DEVICE", "CONTEXT", "QUEUE_PROPERTIES", "COMMAND_QUEUE", "HOST_PTR",
    "MEM_OBJECT", "IMAGE_FORMAT_DESCRIPTOR", "IMAGE_SIZE", "SAMPLER", "BINARY", "BUILD_OPTIONS", "PROGRAM",
    "PROGRAM_EXECUTABLE", "KERNEL_NAME", "KERNEL_DEFINITION", "KERNEL", "ARG_INDEX", "ARG_VALUE", "ARG_SIZE",
    "KERNEL_ARGS", "WORK_DIMENSION", "WORK_GROUP_SIZE", "WORK_ITEM_SIZE", "GLOBAL_OFFSET", "EVENT_WAIT_LIST", "EVENT",
    "OPERATION", "GL_OBJECT", "BUFFER_SIZE", "MIP_LEVEL", "GLOBAL_WORK_SIZE", "PROPERTY"};
// clang-format on
static_assert(std::ssize(kRunTimeErrors) == -CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
static_assert(std::ssize(kInvalidThings) == CL_INVALID_VALUE - CL_INVALID_PROPERTY + 1);

std::string NameOfError(cl_int code) {
    if (code < 0 && code >= CL_KERNEL_ARG_INFO_NOT_AVAILABLE) {
        return fmt::format("CL_{}", kRunTimeErrors[-1 - code]);
    }
    if (code <= CL_INVALID_VALUE && code >= CL_INVALID_PROPERTY) {
        return fmt::format("CL_INVALID_{}", kInvalidThings[CL_INVALID_VALUE - code]);
    }
    return code == CL_PLATFORM_NOT_FOUND_KHR ? "CL_PLATFORM_NOT_FOUND_KHR" : fmt::format("the error {}", code);
}

} // namespace

std::string Describe(const cl::Error& error) {
    return fmt::format("{} failed with {}", error.what(), NameOfError(error.err()));
}

} // namespace tenon::opencl
