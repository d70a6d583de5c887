#include "neon/layers/Patterns.hpp"

#include <tenon/backend/Elementwise.hpp>

#include <algorithm>

namespace tenon::neon {
namespace {

using PatternMatcher = std::optional<Pattern> (*)(const Engine&, const Writers&, const Layer&);

constexpr PatternMatcher kPatternMatchers[] = {MatchResampling, MatchEnlargingToPlanes, MatchPoolingOfPlanes,
                                               MatchNormOfPlanes};

Step StepOfPattern(const Engine& engine, PatternMatcher match, Pattern pattern, const SubgraphView& subgraph) {
    Step step{
        .workload = std::move(pattern.workload), .inputs = std::move(pattern.inputs), .outputs = {}, .layers = {}};
    for (const Layer* layer : pattern.layers) {
        step.layers.push_back(static_cast<size_t>(layer - subgraph.layers.data()));
    }
    std::ranges::sort(step.layers);
    step.outputs = subgraph.layers[step.layers.back()].outputs;

    std::vector<TensorId> inputIds(step.inputs.size());
    std::ranges::transform(step.inputs, inputIds.begin(), &Operand::id);
    step.remake = [engine, match, inputIds](Span<const Layer> layers) {
        SubgraphView own;
        own.layers.assign(layers.begin(), layers.end());
        std::optional<Pattern> again = match(engine, Writers(own), own.layers.back());
        if (!again || again->layers.size() != layers.size() ||
            !std::ranges::equal(again->inputs, inputIds, {}, &Operand::id)) {
            throw armnn::UnimplementedException("with these sizes the layers are not one pattern");
        }
        return std::move(again->workload);
    };
    return step;
}

} // namespace

Writers::Writers(const SubgraphView& subgraph) : reads_(subgraph.CountReads()) {
    for (const Layer& layer : subgraph.layers) {
        if (layer.outputs.size() == 1) {
            writers_.emplace(layer.outputs[0].id, &layer);
        }
    }
}

const Layer* Writers::OfAnyType(const Operand& tensor, size_t reads) const {
    const auto writer = writers_.find(tensor.id);
    const bool isFound = writer != writers_.end() && reads_.at(tensor.id) == reads &&
                         writer->second->Output().GetShape() == tensor.info.GetShape();
    return isFound ? writer->second : nullptr;
}

const Layer* Writers::Of(const Operand& tensor, LayerType type, size_t reads) const {
    const Layer* writer = OfAnyType(tensor, reads);
    return writer != nullptr && writer->type == type ? writer : nullptr;
}

const Layer* Writers::Of(const Operand& tensor, ElementwiseOp op, size_t reads) const {
    const Layer* writer = OfAnyType(tensor, reads);
    return writer != nullptr && IsOfFloats(*writer, op) ? writer : nullptr;
}

bool IsOfFloats(const Layer& layer, ElementwiseOp op) {
    const auto isFloat = [](const Operand& tensor) { return tensor.info.GetDataType() == DataType::Float32; };
    if (!std::ranges::all_of(layer.inputs, isFloat) || !std::ranges::all_of(layer.outputs, isFloat)) {
        return false;
    }
    const std::optional<Elementwise> operation = AsElementwise(layer);
    return operation && operation->op == op;
}

bool IsTransposeOfFloats(const Layer* layer, const Dims& axes) {
    return layer != nullptr && layer->type == LayerType::Transpose &&
           layer->Input().GetDataType() == DataType::Float32 &&
           std::ranges::equal(layer->Parameters<armnn::TransposeDescriptor>().m_DimMappings, axes);
}

PatternSteps FindPatterns(const Engine& engine, const SubgraphView& subgraph) {
    PatternSteps found;
    const Writers writers(subgraph);
    std::vector<bool> isTaken(subgraph.layers.size());
    for (size_t last = subgraph.layers.size(); last-- > 0;) {
        for (const PatternMatcher match : kPatternMatchers) {
            std::optional<Pattern> pattern =
                isTaken[last] ? std::nullopt : match(engine, writers, subgraph.layers[last]);
            if (!pattern) {
                continue;
            }
            found.steps.push_back(StepOfPattern(engine, match, std::move(*pattern), subgraph));
            for (const size_t layer : found.steps.back().layers) {
                isTaken[layer] = true;
            }
        }
    }

    if (!found.steps.empty()) {
        found.rest = subgraph;
    }
    for (const Step& step : found.steps) {
        for (const size_t layer : step.layers) {
            found.rest.layers[layer] = {.type = LayerType::StandIn};
        }
        Layer& last = found.rest.layers[step.layers.back()];
        last.inputs = step.inputs;
        last.outputs = step.outputs;
    }
    return found;
}

} // namespace tenon::neon
