#include "rewrite/Passes.hpp"
#include "rewrite/Rewriter.hpp"

#include <algorithm>

namespace tenon {
namespace {

bool WidensConstant(const Layer& layer) {
    return (layer.type == LayerType::Cast || layer.type == LayerType::Dequantize) && layer.inputs[0].constant &&
           layer.Input().GetDataType() == DataType::Float16;
}

bool TransposesMatrix(const Layer& layer) {
    return layer.type == LayerType::Transpose && KeepsType(layer) && SourceAxesOf(layer) == Dims{1, 0};
}

bool TransposesConstantMatrix(const Layer& layer) { return TransposesMatrix(layer) && layer.inputs[0].constant; }

std::optional<Operand> ReadWeights(Rewriter& r, const Layer& dense) {
    const auto widensMany = [&](const Layer& layer) {
        return WidensConstant(layer) && dense.Input().GetDataType() == DataType::Float32 &&
               layer.Output().GetDataType() == DataType::Float32 &&
               (CountOf(layer.inputs[0]) >= kFewestNarrowWeights).IsSure();
    };
    const Layer& source = r.Producer(dense.inputs[1]);
    auto descriptor = dense.Parameters<armnn::FullyConnectedDescriptor>();
    if (TransposesMatrix(source) && (source.inputs[0].constant || widensMany(r.Producer(source.inputs[0])))) {
        descriptor.m_TransposeWeightMatrix = !descriptor.m_TransposeWeightMatrix;
    } else if (!widensMany(source)) {
        return std::nullopt;
    }
    std::vector<Operand> inputs = dense.inputs;
    inputs[1] = source.inputs[0];
    return r.Add(dense.type, descriptor, inputs, dense.Output());
}

std::optional<Operand> ReadAsStored(Rewriter& r, const Layer& layer) {
    if (layer.type == LayerType::Gather && !layer.inputs[1].constant && WidensConstant(r.Producer(layer.inputs[0]))) {
        const Layer& widening = r.Producer(layer.inputs[0]);
        return r.Again(widening, {r.AddShared(layer.type, layer.descriptor, {widening.inputs[0], layer.inputs[1]})});
    }
    return layer.type == LayerType::FullyConnected ? ReadWeights(r, layer) : std::nullopt;
}

} // namespace

void ReadWeightsAsStored(Graph& graph) {
    if (std::ranges::any_of(graph.layers, WidensConstant) ||
        std::ranges::any_of(graph.layers, TransposesConstantMatrix)) {
        Rewriter::Run(graph, ReadAsStored, Folding::None());
    }
}

} // namespace tenon
