#include "rewrite/Passes.hpp"

#include <unordered_map>

namespace tenon {
namespace {

/// If the layer has this kind of descriptor and is NCHW, makes the descriptor say NHWC.
template <typename Descriptor>
bool SwitchLayout(Layer& layer) {
    const auto* descriptor = dynamic_cast<const Descriptor*>(layer.descriptor.get());
    if (descriptor == nullptr || descriptor->m_DataLayout != armnn::DataLayout::NCHW) {
        return false;
    }
    Descriptor switched = *descriptor;
    switched.m_DataLayout = armnn::DataLayout::NHWC;
    layer.descriptor = Share(std::move(switched));
    return true;
}

class LayoutSwitcher {
public:
    explicit LayoutSwitcher(Graph& graph) : graph_(graph) {}

    void Run() {
        for (Layer& layer : std::exchange(graph_.layers, {})) {
            if (SwitchLayout<armnn::Convolution2dDescriptor>(layer) ||
                SwitchLayout<armnn::DepthwiseConvolution2dDescriptor>(layer) ||
                SwitchLayout<armnn::Pooling2dDescriptor>(layer)) {
                Surround(std::move(layer));
            } else {
                graph_.layers.push_back(std::move(layer));
            }
        }
    }

private:
    void Surround(Layer layer) {
        layer.inputs[0] = ChannelsLast(layer, layer.inputs[0]);
        if (layer.type == LayerType::Convolution2d) {
            layer.inputs[1] = ChannelsLast(layer, layer.inputs[1]);
        }
        const Operand output = layer.outputs[0];
        layer.outputs[0] = NewTwin(output);
        Layer back = Transpose(layer, layer.outputs[0], output, {0, 3, 1, 2});
        graph_.layers.push_back(std::move(layer));
        graph_.layers.push_back(std::move(back));
    }

    /// A tensor's NHWC twin. If an NCHW layer wrote the tensor the twin exists, and the transpose back may then be
    /// dead.
    Operand ChannelsLast(const Layer& reader, const Operand& tensor) {
        if (const auto twin = twins_.find(tensor.id); twin != twins_.end()) {
            return twin->second;
        }
        Operand twin = NewTwin(tensor);
        graph_.layers.push_back(Transpose(reader, tensor, twin, {0, 2, 3, 1}));
        return twin;
    }

    Operand NewTwin(const Operand& tensor) {
        const Dims dims = DimsOf(tensor.info);
        Operand twin = graph_.NewTensor(tensor.info);
        twin.info.SetShape(ShapeOf({dims[0], dims[2], dims[3], dims[1]}));
        return twins_[tensor.id] = twin;
    }

    static Layer Transpose(const Layer& cause, const Operand& input, const Operand& output,
                           armnn::PermutationVector axes) {
        return {LayerType::Transpose, Share(armnn::TransposeDescriptor(std::move(axes))), {input}, {output}, cause.name,
                cause.index};
    }

    Graph& graph_;
    std::unordered_map<TensorId, Operand> twins_;
};

} // namespace

void MakeChannelsLast(Graph& graph) { LayoutSwitcher(graph).Run(); }

} // namespace tenon
