// Built once for each way in which a plugin can be wrong, with that way's name defined.

#include <tenon/backend/Plugin.hpp>

#include <cstdlib>
#include <stdexcept>

#if defined(ArmNn)

// It must not even be loaded.
extern "C" [[gnu::constructor]] void Explode() { std::abort(); }

extern "C" TENON_API const char* GetBackendId() { return "Legacy"; }
extern "C" TENON_API void* BackendFactory() { return nullptr; }

#elif defined(Unrelated)

extern "C" TENON_API int Answer() { return 0; }

#elif defined(NewEntryPoints)

extern "C" TENON_API void TenonPluginInfoV2() {}

#elif defined(Throwing)

constexpr auto kMakeBackend = [](tenon::BackendSettings& /*settings*/) -> tenon::Backend {
    throw std::runtime_error("no driver");
};

TENON_BACKEND_PLUGIN("Throwing", kMakeBackend)

#else

extern "C" TENON_API const TenonPluginInfo* TenonPluginInfoV1() {
    static TenonPluginInfo info = {tenon::kSdkMajor, tenon::kSdkMinor, tenon::kCppAbi, "Bad"};
#if defined(NewerSdk)
    info.sdkMinor = tenon::kSdkMinor + 1;
#elif defined(OlderSdk)
    info.sdkMajor = tenon::kSdkMajor - 1;
#elif defined(OtherAbi)
    info.cppAbi = "another library";
#elif defined(Duplicate)
    info.id = "CpuRef";
#endif
    return &info;
}

#if !defined(MissingSymbol)
extern "C" TENON_API void TenonPluginCreateV1(void* /*settings*/, void* /*backend*/) { std::abort(); }
#endif

#endif
