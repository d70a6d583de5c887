#include "rewrite/Rewriter.hpp"

#include "system/LimitChecks.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tenon {
namespace {

/// How often the layers that an output needs read each tensor.
std::vector<size_t> CountLiveReads(const Graph& graph) {
    std::vector<size_t> reads(graph.tensorCount);
    for (size_t index = graph.layers.size(); index-- > 0;) {
        const Layer& layer = graph.layers[index];
        if (layer.outputs.empty() ||
            std::ranges::any_of(layer.outputs, [&](const Operand& output) { return reads[output.id] > 0; })) {
            std::ranges::for_each(layer.inputs, [&](const Operand& input) { ++reads[input.id]; });
        }
    }
    return reads;
}

template <typename Descriptor>
std::shared_ptr<const armnn::BaseDescriptor> WithBias(const Layer& product, bool hasBias) {
    Descriptor descriptor = product.Parameters<Descriptor>();
    descriptor.m_BiasEnabled = hasBias;
    return Share(std::move(descriptor));
}

} // namespace

Graph Rewriter::Run(Graph graph, const Folder& fold, const Rule& rule) {
    const std::vector<size_t> reads = CountLiveReads(graph);
    std::vector<Operand> successors(graph.tensorCount);
    Rewriter rewriter(fold, rule);
    for (const Layer& original : graph.layers) {
        const auto isRead = [&](const Operand& output) { return reads[output.id] > 0; };
        if (original.type != LayerType::Input && !original.outputs.empty() &&
            std::ranges::none_of(original.outputs, isRead)) {
            continue;
        }
        Layer layer = original;
        for (Operand& input : layer.inputs) {
            input = successors[input.id];
        }
        rewriter.original_ = &original;
        try {
            const std::vector<Operand> outputs =
                layer.inputs.empty() ? rewriter.Keep(std::move(layer)) : rewriter.Append(std::move(layer));
            for (size_t slot = 0; slot < outputs.size(); ++slot) {
                successors[original.outputs[slot].id] = outputs[slot];
                rewriter.tensors_[outputs[slot].id].reads += reads[original.outputs[slot].id];
            }
        } catch (const armnn::Exception& error) {
            throw armnn::ParseException(
                WithOrigin(graph.origin, fmt::format("{}: {}", Label(original), FaultOrRethrow(error))));
        }
    }
    graph.layers.assign(std::move_iterator(rewriter.layers_.begin()), std::move_iterator(rewriter.layers_.end()));
    graph.tensorCount = static_cast<TensorId>(rewriter.tensors_.size());
    return graph;
}

std::vector<Operand> Rewriter::Append(Layer layer) {
    ValidateLayer(layer);
    const bool isConstant =
        std::ranges::all_of(layer.inputs, [](const Operand& input) { return input.constant != nullptr; });
    if (isConstant && layer.type != LayerType::Dequantize && fold_(layer)) {
        for (Operand& output : layer.outputs) {
            output.info.SetConstant();
            output = Keep({LayerType::Constant, Share(armnn::NullDescriptor()), {}, {output}})[0];
        }
        return layer.outputs;
    }

    constexpr size_t kDeepest = 6;
    if (depth_ < kDeepest && layer.outputs.size() == 1) {
        ++depth_;
        std::optional<Operand> better = rule_(*this, layer);
        if (better) {
            better = Reshape(*better, DimsOf(layer.Output()));
        }
        --depth_;
        if (better) {
            return {*better};
        }
    }
    return Keep(std::move(layer));
}

std::vector<Operand> Rewriter::Keep(Layer layer) {
    layer.name = original_->name;
    layer.index = original_->index;
    for (Operand& output : layer.outputs) {
        output.id = static_cast<TensorId>(tensors_.size());
        tensors_.push_back({layers_.size()});
    }
    return layers_.emplace_back(std::move(layer)).outputs;
}

Graph Simplify(Graph graph, const Folder& fold) {
    for (const auto pass : {SinkTransposes, FoldArithmetic, FoldQuantization}) {
        graph = pass(std::move(graph), fold);
    }
    return Rewriter::Run(std::move(graph), fold, [](Rewriter& /*r*/, const Layer& /*layer*/) { return std::nullopt; });
}

bool IsProduct(const Layer& layer) {
    return layer.type == LayerType::Convolution2d || layer.type == LayerType::DepthwiseConvolution2d ||
           layer.type == LayerType::FullyConnected;
}

unsigned int OutputAxisOfWeights(const Layer& product) {
    if (product.type == LayerType::FullyConnected) {
        return product.Parameters<armnn::FullyConnectedDescriptor>().m_TransposeWeightMatrix ? 0 : 1;
    }
    return product.type == LayerType::DepthwiseConvolution2d ? 3 : 0;
}

Operand ProductOf(Builder& b, const Layer& product, std::vector<Operand> inputs, const TensorInfo& type) {
    const auto ofConvolution = product.type == LayerType::Convolution2d
                                   ? WithBias<armnn::Convolution2dDescriptor>
                                   : WithBias<armnn::DepthwiseConvolution2dDescriptor>;
    const auto withBias =
        product.type == LayerType::FullyConnected ? WithBias<armnn::FullyConnectedDescriptor> : ofConvolution;
    auto descriptor = withBias(product, inputs.size() > 2);
    return b.AddShared(product.type, std::move(descriptor), std::move(inputs), type);
}

} // namespace tenon
