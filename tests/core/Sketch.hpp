#pragma once

#include "ops/Builder.hpp"

#include <algorithm>

namespace tenon {

/// A small graph with the free size n, for a test of one pass.
struct Sketch {
    Operand Input(const Sizes& sizes, const TensorInfo& type = {{1}, DataType::Float32}) {
        return b.AddInput({.name = "x", .bindingId = ports++, .info = type}, sizes, 0);
    }
    void Output(const Operand& y) { b.AddOutput(y, {.name = "y", .bindingId = ports++, .info = {}}, 0); }

    Operand Weights(const Dims& dims) { return b.Floats(dims, std::vector(ElementCount(dims), 0.5F)); }

    Operand Convolve(const Operand& x, armnn::DataLayout layout) {
        armnn::Convolution2dDescriptor descriptor;
        descriptor.m_DataLayout = layout;
        return b.Add(LayerType::Convolution2d, descriptor, {x, Weights({2, 2, 2, 2})});
    }

    std::string Layers() const {
        std::string names;
        for (const Layer& layer : graph.layers) {
            names += IsPort(layer) ? "" : (names.empty() ? "" : " ") + OperationName(layer);
        }
        return names;
    }

    const Layer& Find(LayerType type) const { return *std::ranges::find(graph.layers, type, &Layer::type); }

    Graph graph{.sizes = std::make_shared<SizeTable>(std::vector<std::string>{"n"}, std::nullopt)};
    Size n = graph.sizes->Named(0);
    Builder b{graph, Folding::None()};
    armnn::LayerBindingId ports = 0;
};

} // namespace tenon
