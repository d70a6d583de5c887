#include "cl/ClBackend.hpp"
#include "neon/NeonBackend.hpp"
#include "reference/RefBackend.hpp"
#include "sdk/Registry.hpp"

namespace tenon {

// Arm NN's programs list all three backends. So one that a build leaves out is known, and a list falls through it with
// the reason.
#if !TENON_WITH_CPUACC
Backend neon::MakeBackend(BackendSettings& /*settings*/) {
    throw armnn::BackendUnavailableException("Tenon was built without it");
}
#endif
#if !TENON_WITH_OPENCL
Backend opencl::MakeBackend(BackendSettings& /*settings*/) {
    throw armnn::BackendUnavailableException("Tenon was built without OpenCL");
}
#endif

std::vector<BackendEntry> BuiltInBackends() {
    return {{"CpuRef", reference::MakeBackend}, {"CpuAcc", neon::MakeBackend}, {"GpuAcc", opencl::MakeBackend}};
}

} // namespace tenon
