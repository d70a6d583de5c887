// A whole backend: Addition, Subtraction and Comparison, with broadcasting, for Float32 and QAsymmS8.

#include <tenon/backend/Plugin.hpp>

#include <functional>

namespace {

using namespace tenon;

/// ElementType reads and writes real numbers, whether they are stored as floats or quantized. Broadcast finds the
/// element of an input that belongs to an element of the output.
template <typename Function>
Workload MakeBinary(const Layer& layer) {
    const ElementType leftType(layer.Input(0));
    const ElementType rightType(layer.Input(1));
    const ElementType outputType(layer.Output());
    const Broadcast leftIndex(layer, 0);
    const Broadcast rightIndex(layer, 1);
    const size_t count = layer.Output().GetNumElements();

    const auto run = [=](const TensorPack& pack) {
        for (size_t index = 0; index < count; ++index) {
            const auto left = leftType.LoadReal<double>(pack.inputs[0], leftIndex(index));
            const auto right = rightType.LoadReal<double>(pack.inputs[1], rightIndex(index));
            outputType.StoreReal<double>(pack.outputs[0], index, Function()(left, right));
        }
    };
    return {WorkloadName("Minimal", layer), run};
}

/// Quantized values compare as their Float32 values do, so the relations take floats.
Workload MakeComparison(const Layer& layer) {
    using Operation = armnn::ComparisonOperation;
    switch (layer.Parameters<armnn::ComparisonDescriptor>().m_Operation) {
    case Operation::Equal:
        return MakeBinary<std::equal_to<float>>(layer);
    case Operation::NotEqual:
        return MakeBinary<std::not_equal_to<float>>(layer);
    case Operation::Greater:
        return MakeBinary<std::greater<float>>(layer);
    case Operation::GreaterOrEqual:
        return MakeBinary<std::greater_equal<float>>(layer);
    case Operation::Less:
        return MakeBinary<std::less<float>>(layer);
    default:
        return MakeBinary<std::less_equal<float>>(layer);
    }
}

Backend MakeBackend(BackendSettings& /*settings*/) {
    const std::vector<DataType> types = {DataType::Float32, DataType::QAsymmS8};
    Backend backend;
    backend.description = "a sample in plain C++";
    backend.factory.Add(LayerType::Addition, types, MakeBinary<std::plus<>>);
    backend.factory.Add(LayerType::Subtraction, types, MakeBinary<std::minus<>>);
    backend.factory.Add(LayerType::Comparison, types, MakeComparison);
    return backend;
}

} // namespace

TENON_BACKEND_PLUGIN("Minimal", MakeBackend)
