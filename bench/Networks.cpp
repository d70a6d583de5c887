#include "Networks.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace bench {
namespace {

using namespace armnn;

struct Features {
    IOutputSlot* slot;
    unsigned int channels;
};

class Builder { // NOLINT(cert-msc32-c,cert-msc51-cpp): each run is to have the same weights
public:
    Features Input(unsigned int batch) {
        IOutputSlot& slot = network_->AddInputLayer(0, "image")->GetOutputSlot(0);
        slot.SetTensorInfo({{batch, 224, 224, 3}, DataType::Float32});
        return {&slot, 3};
    }

    Features Convolve(Features input, unsigned int channels, unsigned int size, unsigned int stride = 1) {
        IConnectableLayer* layer = network_->AddConvolution2dLayer(Window<Convolution2dDescriptor>(size, stride));
        return WithWeights(layer, input, {channels, size, size, input.channels}, channels);
    }

    Features Depthwise(Features input, unsigned int stride) {
        IConnectableLayer* layer =
            network_->AddDepthwiseConvolution2dLayer(Window<DepthwiseConvolution2dDescriptor>(3, stride));
        return WithWeights(layer, input, {1, 3, 3, input.channels}, input.channels);
    }

    Features MaxPool(Features input) {
        auto descriptor = Window<Pooling2dDescriptor>(3, 2);
        descriptor.m_PoolWidth = descriptor.m_PoolHeight = 3;
        return Connect(network_->AddPooling2dLayer(descriptor), {input});
    }

    Features Relu(Features input) { return Connect(network_->AddActivationLayer(ActivationFunction::ReLu), {input}); }
    Features Relu6(Features input) {
        return Connect(network_->AddActivationLayer({ActivationFunction::BoundedReLu, 6, 0}), {input});
    }
    Features Add(Features left, Features right) { return Connect(network_->AddAdditionLayer(), {left, right}); }

    INetworkPtr Classify(Features input) {
        FullyConnectedDescriptor descriptor;
        descriptor.m_BiasEnabled = descriptor.m_TransposeWeightMatrix = true;
        const Features mean = Connect(network_->AddMeanLayer({{1, 2}, false}), {input});
        const Features logits =
            WithWeights(network_->AddFullyConnectedLayer(descriptor), mean, {1000, input.channels}, 1000);
        logits.slot->Connect(network_->AddOutputLayer(0, "logits")->GetInputSlot(0));
        return std::move(network_);
    }

private:
    template <typename Descriptor>
    static Descriptor Window(unsigned int size, unsigned int stride) {
        Descriptor descriptor;
        descriptor.m_DataLayout = DataLayout::NHWC;
        descriptor.m_PadTop = descriptor.m_PadBottom = descriptor.m_PadLeft = descriptor.m_PadRight = size / 2;
        descriptor.m_StrideX = descriptor.m_StrideY = stride;
        if constexpr (!std::is_same_v<Descriptor, Pooling2dDescriptor>) {
            descriptor.m_BiasEnabled = true;
        }
        return descriptor;
    }

    static Features Connect(IConnectableLayer* layer, const std::vector<Features>& inputs) {
        for (unsigned int slot = 0; slot < inputs.size(); ++slot) {
            inputs[slot].slot->Connect(layer->GetInputSlot(slot));
        }
        return {&layer->GetOutputSlot(0), inputs[0].channels};
    }

    Features Random(const TensorShape& shape, float bound) {
        const TensorInfo info(shape, DataType::Float32, 0, 0, true);
        std::vector<float> values(info.GetNumElements());
        std::ranges::generate(values, [&] { return std::uniform_real_distribution(-bound, bound)(random_); });
        return {&network_->AddConstantLayer({info, values})->GetOutputSlot(0), 0};
    }

    Features WithWeights(IConnectableLayer* layer, Features input, const TensorShape& shape, unsigned int channels) {
        const float terms = static_cast<float>(shape.GetNumElements()) / static_cast<float>(channels);
        return {Connect(layer, {input, Random(shape, std::sqrt(3 / terms)), Random({channels}, 0.1F)}).slot, channels};
    }

    INetworkPtr network_ = INetwork::Create();
    std::mt19937 random_;
};

struct Stage {
    unsigned int channels;
    unsigned int blocks;
    unsigned int stride; ///< of its first block
};

} // namespace

INetworkPtr MobileNetV2(unsigned int batch) {
    Builder b;
    Features x = b.Relu6(b.Convolve(b.Input(batch), 32, 3, 2));
    x = b.Convolve(b.Relu6(b.Depthwise(x, 1)), 16, 1);
    for (const Stage stage : {Stage{24, 2, 2}, {32, 3, 2}, {64, 4, 2}, {96, 3, 1}, {160, 3, 2}, {320, 1, 1}}) {
        for (unsigned int block = 0; block < stage.blocks; ++block) {
            const Features wide = b.Relu6(b.Convolve(x, 6 * x.channels, 1));
            const Features narrow =
                b.Convolve(b.Relu6(b.Depthwise(wide, block == 0 ? stage.stride : 1)), stage.channels, 1);
            x = block == 0 ? narrow : b.Add(narrow, x);
        }
    }
    return b.Classify(b.Relu6(b.Convolve(x, 1280, 1)));
}

INetworkPtr ResNet50(unsigned int batch) {
    Builder b;
    Features x = b.MaxPool(b.Relu(b.Convolve(b.Input(batch), 64, 7, 2)));
    for (const Stage stage : {Stage{64, 3, 1}, {128, 4, 2}, {256, 6, 2}, {512, 3, 2}}) {
        for (unsigned int block = 0; block < stage.blocks; ++block) {
            const Features shortcut = block == 0 ? b.Convolve(x, 4 * stage.channels, 1, stage.stride) : x;
            x = b.Relu(b.Convolve(x, stage.channels, 1));
            x = b.Relu(b.Convolve(x, stage.channels, 3, block == 0 ? stage.stride : 1));
            x = b.Relu(b.Add(b.Convolve(x, 4 * stage.channels, 1), shortcut));
        }
    }
    return b.Classify(x);
}

} // namespace bench
