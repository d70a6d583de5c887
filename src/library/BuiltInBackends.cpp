#include "NeonBackend.hpp"
#include "RefBackend.hpp"
#include "Registry.hpp"

namespace tenon {

std::vector<BackendEntry> BuiltInBackends() {
    // Arm NN's programs list GpuAcc first, so it is known, and the list falls through it with the reason.
    const auto noGpu = [](BackendSettings& /*settings*/) -> Backend {
        throw armnn::BackendUnavailableException("this version of Tenon has no OpenCL backend");
    };
    return {{"CpuRef", reference::MakeBackend}, {"CpuAcc", neon::MakeBackend}, {"GpuAcc", noGpu}};
}

} // namespace tenon
