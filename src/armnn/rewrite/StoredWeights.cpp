#include "rewrite/Passes.hpp"
#include "rewrite/Rewriter.hpp"

#include <algorithm>

namespace tenon {
namespace {

bool WidensConstant(const Layer& layer) {
    return (layer.type == LayerType::Cast || layer.type == LayerType::Dequantize) && layer.inputs[0].constant &&
           layer.Input().GetDataType() == DataType::Float16;
}

bool TransposesConstantMatrix(const Layer& layer) {
    return layer.type == LayerType::Transpose && layer.inputs[0].constant && KeepsType(layer) &&
           SourceAxesOf(layer) == Dims{1, 0};
}

std::optional<Operand> ReadAsStored(Rewriter& r, const Layer& layer) {
    if (layer.type == LayerType::Gather && !layer.inputs[1].constant && WidensConstant(r.Producer(layer.inputs[0]))) {
        const Layer& widening = r.Producer(layer.inputs[0]);
        return r.Again(widening, {r.AddShared(layer.type, layer.descriptor, {widening.inputs[0], layer.inputs[1]})});
    }
    if (layer.type == LayerType::FullyConnected && TransposesConstantMatrix(r.Producer(layer.inputs[1]))) {
        auto descriptor = layer.Parameters<armnn::FullyConnectedDescriptor>();
        descriptor.m_TransposeWeightMatrix = !descriptor.m_TransposeWeightMatrix;
        std::vector<Operand> inputs = layer.inputs;
        inputs[1] = r.Producer(layer.inputs[1]).inputs[0];
        return r.Add(layer.type, descriptor, inputs, layer.Output());
    }
    return std::nullopt;
}

} // namespace

void ReadWeightsAsStored(Graph& graph) {
    if (std::ranges::any_of(graph.layers, WidensConstant) ||
        std::ranges::any_of(graph.layers, TransposesConstantMatrix)) {
        Rewriter::Run(graph, ReadAsStored, Folding::None());
    }
}

} // namespace tenon
