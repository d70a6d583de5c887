// A plugin with the habits that the delegate must cope with.

#include <tenon/backend/Plugin.hpp>

namespace {

using namespace tenon;

constexpr unsigned int kMostElements = 8;

/// The custom operator "Scale", whose factor is its last byte of options.
Workload MakeScale(const Layer& layer) {
    const float factor = layer.Parameters<armnn::StandInDescriptor>().m_Options.back();
    return {"PickyScale", [factor, count = layer.Output().GetNumElements()](const TensorPack& pack) {
                for (size_t index = 0; index < count; ++index) {
                    pack.Output<float>(0)[index] = pack.Input<float>(0)[index] * factor;
                }
            }};
}

Workload MakeAddition(const Layer& layer) {
    return {"PickyAddition", [count = layer.Output().GetNumElements()](const TensorPack& pack) {
                for (size_t index = 0; index < count; ++index) {
                    pack.Output<float>(0)[index] = pack.Input<float>(0)[index] + pack.Input<float>(1)[index];
                }
            }};
}

Objection IsSmallAndEven(const Layer& layer) {
    const bool isTaken =
        layer.Input(0).GetShape() == layer.Input(1).GetShape() && layer.Output().GetNumElements() <= kMostElements;
    return isTaken ? std::nullopt : Objection("takes only small tensors of one shape");
}

Workload FailToMake(const Layer& /*layer*/) { throw armnn::RuntimeException("its compiler has crashed"); }

Backend MakeBackend(BackendSettings& /*settings*/) {
    Backend backend;
    backend.factory.AddCustom("Scale", {DataType::Float32}, MakeScale);
    backend.factory.Add(LayerType::Addition, {DataType::Float32}, MakeAddition).Where(IsSmallAndEven);
    backend.factory.Add(LayerType::Subtraction, {DataType::Float32}, FailToMake);
    return backend;
}

} // namespace

TENON_BACKEND_PLUGIN("Picky", MakeBackend)
