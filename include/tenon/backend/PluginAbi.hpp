#pragma once

#include <cstdint>
#include <string> // defines the standard library's macros

// The contract between the library and a plugin's file, which has two C functions:
//
//     const TenonPluginInfo* TenonPluginInfoV1(void);
//     void TenonPluginCreateV1(void* settings, void* backend);
//
// The second passes C++ objects, so it is called only if the first shows that both sides lay them out alike.

extern "C" struct TenonPluginInfo {
    uint32_t sdkMajor;
    uint32_t sdkMinor;
    const char* cppAbi;
    const char* id;
};

namespace tenon {

/// A plugin loads if its major version is the library's and its minor version is no higher. A change to the layout of
/// any type in the SDK raises the major version.
constexpr uint32_t kSdkMajor = 2;
constexpr uint32_t kSdkMinor = 0;

#if defined(_LIBCPP_VERSION)
constexpr const char* kCppAbi = "libc++";
#elif defined(_GLIBCXX_DEBUG)
constexpr const char* kCppAbi = "libstdc++ with _GLIBCXX_DEBUG";
#elif _GLIBCXX_USE_CXX11_ABI
constexpr const char* kCppAbi = "libstdc++";
#else
constexpr const char* kCppAbi = "libstdc++ with _GLIBCXX_USE_CXX11_ABI=0";
#endif

} // namespace tenon
