#include "rewrite/Passes.hpp"
#include "rewrite/Rewriter.hpp"

#include <algorithm>

namespace tenon {
namespace {

/// Whether it is an NCHW layer that backends take, whole or in parts, as NHWC only.
bool IsChannelsFirst(const Layer& layer) {
    switch (layer.type) {
    case LayerType::Convolution2d:
        return layer.Parameters<armnn::Convolution2dDescriptor>().m_DataLayout == armnn::DataLayout::NCHW;
    case LayerType::DepthwiseConvolution2d:
        return layer.Parameters<armnn::DepthwiseConvolution2dDescriptor>().m_DataLayout == armnn::DataLayout::NCHW;
    case LayerType::Pooling2d:
        return layer.Parameters<armnn::Pooling2dDescriptor>().m_DataLayout == armnn::DataLayout::NCHW;
    case LayerType::TransposeConvolution2d:
        return layer.Parameters<armnn::TransposeConvolution2dDescriptor>().m_DataLayout == armnn::DataLayout::NCHW;
    default:
        return false;
    }
}

/// The transpose is not validated, since weights may have a scale for each output channel, whose axis stays.
Operand NhwcTwin(Rewriter& r, const Operand& x) {
    const Layer* before = r.Producer(x, LayerType::Transpose);
    if (before != nullptr && SourceAxesOf(*before) == Dims{0, 3, 1, 2}) {
        return before->inputs[0];
    }
    const Sizes sizes = SizesOf(x);
    Operand twin{0, x.info};
    twin.info.SetConstant(false);
    SetSizes(twin, {sizes[0], sizes[2], sizes[3], sizes[1]});
    return r.AddAsItIs({LayerType::Transpose, Share(armnn::TransposeDescriptor({0, 2, 3, 1})), {x}, {twin}});
}

std::optional<Operand> SwitchLayout(Rewriter& r, const Layer& layer) {
    if (!IsChannelsFirst(layer)) {
        return std::nullopt;
    }
    std::vector<Operand> inputs = layer.inputs;
    inputs[0] = NhwcTwin(r, inputs[0]);
    if (layer.type == LayerType::Convolution2d || layer.type == LayerType::TransposeConvolution2d) {
        inputs[1] = NhwcTwin(r, inputs[1]);
    }
    const std::shared_ptr<armnn::BaseDescriptor> descriptor = layer.descriptor->Clone();
    descriptor->SetField("DataLayout", "NHWC");
    if (const auto* transposed = dynamic_cast<const armnn::TransposeConvolution2dDescriptor*>(descriptor.get())) {
        const Sizes wanted = FieldOf(*transposed, "OutputShape", transposed->m_OutputShape);
        SetField(*descriptor, "OutputShape",
                 wanted.size() == 4 ? Sizes{wanted[0], wanted[2], wanted[3], wanted[1]} : wanted);
    }
    return r.ToLayout(r.AddShared(layer.type, descriptor, inputs, layer.Output()), armnn::DataLayout::NCHW);
}

} // namespace

void MakeChannelsLast(Graph& graph) {
    if (std::ranges::any_of(graph.layers, IsChannelsFirst)) {
        Rewriter::Run(graph, SwitchLayout, Folding::None());
    }
}

} // namespace tenon
