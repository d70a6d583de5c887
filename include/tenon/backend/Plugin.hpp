#pragma once

// Everything that a backend plugin needs. docs/custom-backends.md is the guide.

#include "Backend.hpp"
#include "Broadcast.hpp"
#include "Convolution.hpp"
#include "Elementwise.hpp"
#include "Filter.hpp"
#include "Fusion.hpp"
#include "Indexing.hpp"
#include "Movement.hpp"
#include "PluginAbi.hpp"
#include "Pooling.hpp"

#include <tenon/Elements.hpp>

/// Defines a plugin's entry points. Use it once, outside any namespace, with the backend's id and a function
/// `tenon::Backend (tenon::BackendSettings&)`.
#define TENON_BACKEND_PLUGIN(id, maker)                                                                    \
    extern "C" TENON_API const TenonPluginInfo* TenonPluginInfoV1() {                                      \
        static const TenonPluginInfo info = {tenon::kSdkMajor, tenon::kSdkMinor, tenon::kCppAbi, id};      \
        return &info;                                                                                      \
    }                                                                                                      \
    extern "C" TENON_API void TenonPluginCreateV1(void* settings, void* backend) {                         \
        *static_cast<tenon::Backend*>(backend) = (maker)(*static_cast<tenon::BackendSettings*>(settings)); \
    }
