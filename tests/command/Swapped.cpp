// A plugin that subtracts the wrong way round.

#include <tenon/backend/Plugin.hpp>

namespace {

tenon::Workload MakeSubtraction(const tenon::Layer& layer) {
    const auto run = [left = tenon::Broadcast(layer, 0), right = tenon::Broadcast(layer, 1),
                      count = layer.Output().GetNumElements()](const tenon::TensorPack& pack) {
        for (size_t index = 0; index < count; ++index) {
            pack.Output<float>(0)[index] = pack.Input<float>(1)[right(index)] - pack.Input<float>(0)[left(index)];
        }
    };
    return {"Swapped", run};
}

tenon::Backend MakeBackend(tenon::BackendSettings& /*settings*/) {
    tenon::Backend backend;
    backend.factory.Add(tenon::LayerType::Subtraction, {tenon::DataType::Float32}, MakeSubtraction);
    return backend;
}

} // namespace

TENON_BACKEND_PLUGIN("Swapped", MakeBackend)
