// A plugin whose softmax never returns. Its option Way says why.

#include <tenon/backend/Plugin.hpp>

#include <cstdlib>

#include <unistd.h>

namespace {

tenon::Backend MakeBackend(tenon::BackendSettings& settings) {
    const auto run = [way = settings.GetString("Way", "")](const tenon::TensorPack& /*pack*/) {
        if (way == "exit") {
            _exit(0);
        }
        if (way == "hang") {
            pause();
        }
        std::abort();
    };
    tenon::Backend backend;
    backend.factory.Add(tenon::LayerType::Softmax, {tenon::DataType::Float32},
                        [=](const tenon::Layer& /*layer*/) { return tenon::Workload{"Fatal", run}; });
    return backend;
}

} // namespace

TENON_BACKEND_PLUGIN("Fatal", MakeBackend)
