#include "neon/NeonBackend.hpp"
#include "reference/RefBackend.hpp"
#include "sdk/Registry.hpp"

#if defined(TENON_WITH_OPENCL)
#include "cl/ClBackend.hpp"
#endif

namespace tenon {

std::vector<BackendEntry> BuiltInBackends() {
#if defined(TENON_WITH_OPENCL)
    const auto makeGpu = opencl::MakeBackend;
#else
    // Arm NN's programs list GpuAcc first, so it is known, and the list falls through it with the reason.
    const auto makeGpu = [](BackendSettings& /*settings*/) -> Backend {
        throw armnn::BackendUnavailableException("Tenon was built without OpenCL");
    };
#endif
    return {{"CpuRef", reference::MakeBackend}, {"CpuAcc", neon::MakeBackend}, {"GpuAcc", makeGpu}};
}

} // namespace tenon
