#pragma once

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120

#include <armnn/Exceptions.hpp>

#include <CL/opencl.hpp>

#include <string>

namespace tenon::opencl {

/// As in "clCreateBuffer failed with CL_INVALID_BUFFER_SIZE".
std::string Describe(const cl::Error& error);

/// Calls code that uses OpenCL, and turns its errors into RuntimeException.
template <typename Call>
decltype(auto) WithErrorNames(Call call) {
    try {
        return call();
    } catch (const cl::Error& error) {
        throw armnn::RuntimeException(Describe(error));
    }
}

/// For the calls that the C++ bindings don't have.
inline void Check(cl_int status, const char* function) {
    if (status != CL_SUCCESS) {
        throw cl::Error(status, function);
    }
}

} // namespace tenon::opencl
