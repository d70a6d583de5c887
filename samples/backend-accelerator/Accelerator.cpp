// A backend for a simulated int8 accelerator: what it takes, and why it refuses the rest.

#include "Compiler.hpp"

#include <tenon/backend/Plugin.hpp>

#include <algorithm>
#include <string>

namespace {

using namespace tenon;

Objection CheckConstants(const Layer& layer) {
    const auto isConstant = [](const Operand& input) { return input.constant != nullptr; };
    if (!std::all_of(layer.inputs.begin() + 1, layer.inputs.end(), isConstant)) {
        return "needs constant weights and a constant bias";
    }
    if (layer.inputs[0].constant) {
        return "needs an image that is not a constant";
    }
    if (PlainType(layer.Input(1).GetDataType()) != DataType::Int8 || layer.Input(1).GetQuantizationOffset() != 0) {
        return "needs signed weights without an offset";
    }
    const QuantizedProduct product(layer);
    for (size_t channel = 0; layer.inputs.size() > 2 && channel < product.multipliers.size(); ++channel) {
        if (std::abs(product.Bias(layer.inputs[2].constant.get(), channel)) > INT32_MAX) {
            return "needs a bias that fits in 32 bits";
        }
    }
    return std::nullopt;
}

Objection CheckShape(const Layer& layer, size_t widestFilter) {
    const Convolution shape(layer);
    if (shape.y.dilation > 1 || shape.x.dilation > 1) {
        return "has no dilation";
    }
    if (shape.groups > 1 && (shape.GroupInputs() > 1 || shape.GroupOutputs() > 1)) {
        return "has no groups and no depth multiplier";
    }
    if (std::max(shape.y.taps, shape.x.taps) > widestFilter) {
        return "takes filters up to " + std::to_string(widestFilter) + " wide";
    }
    return std::nullopt;
}

Objection IsClamp(const Layer& layer) {
    return accelerator::LimitsOf(layer) ? std::nullopt
                                        : Objection("has only ReLu and BoundedReLu, without a change of scale");
}

/// A row's check sees one layer. Whether a subgraph is worth its copies shows only here.
Compilation Compile(const SubgraphView& subgraph) {
    Compilation compilation;
    if (std::all_of(subgraph.layers.begin(), subgraph.layers.end(),
                    [](const Layer& layer) { return layer.type == LayerType::Activation; })) {
        for (size_t layer = 0; layer < subgraph.layers.size(); ++layer) {
            compilation.handedBack.push_back({layer, "takes an activation only beside a convolution"});
        }
    } else {
        compilation.steps.push_back(accelerator::CompileCommandList(subgraph));
    }
    return compilation;
}

Backend MakeBackend(BackendSettings& settings) {
    const auto widestFilter = static_cast<size_t>(settings.GetInteger("WidestFilter", 7));
    Backend backend;
    backend.description = "a simulated int8 accelerator";
    backend.device = std::make_shared<accelerator::Simulator>();
    backend.compile = Compile;
    for (const LayerType type : {LayerType::Convolution2d, LayerType::DepthwiseConvolution2d}) {
        backend.factory.Add(type, {DataType::QAsymmS8}).Where(CheckConstants).Where([=](const Layer& layer) {
            return CheckShape(layer, widestFilter);
        });
    }
    backend.factory.Add(LayerType::Activation, {DataType::QAsymmS8}).Where(IsClamp);
    return backend;
}

} // namespace

TENON_BACKEND_PLUGIN("Accelerator", MakeBackend)
