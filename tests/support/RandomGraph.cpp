#include "RandomGraph.hpp"

#include <random>

namespace test {
namespace {

class Generator {
public:
    explicit Generator(const GraphRecipe& recipe) : recipe_(recipe), bits_(recipe.seed) {}

    Net Run() && {
        tensors_.push_back(net_.Input(Random(Info(recipe_.shape), Below(1000))));
        for (size_t layers = 2 + Below(22); layers > 0; --layers) {
            tensors_.push_back(AddLayer());
        }
        for (Slot tensor : tensors_) {
            if (tensor->GetNumConnections() == 0 || Below(8) == 0) {
                net_.Output(tensor);
            }
        }
        return std::move(net_);
    }

private:
    uint32_t Below(size_t limit) { return static_cast<uint32_t>(bits_() % limit); }

    TensorInfo Info(const TensorShape& shape) {
        const int32_t offset = static_cast<int32_t>(Below(40)) + (recipe_.type == DataType::QAsymmU8 ? 100 : -20);
        const float scale = 0.02F + static_cast<float>(Below(100)) / 2000;
        return IsQuantizedType(recipe_.type) ? TensorInfo(shape, recipe_.type, scale, offset)
                                             : TensorInfo(shape, recipe_.type);
    }

    Slot Old() { return Below(3) == 0 ? tensors_[Below(tensors_.size())] : tensors_.back(); }

    Slot Side() {
        if (Below(2) == 0) {
            return tensors_[Below(tensors_.size())];
        }
        TensorShape shape = recipe_.shape;
        for (unsigned int axis = 0; axis < shape.GetNumDimensions(); ++axis) {
            shape[axis] = Below(2) == 0 ? 1 : shape[axis];
        }
        const Array values = Random(Info(shape), Below(1000));
        return Below(2) == 0 ? net_.Constant(values) : net_.Input(values);
    }

    Slot Then(IConnectableLayer* layer, const std::vector<Slot>& sources, const TensorInfo& type) {
        if (!recipe_.hints.empty()) {
            layer->BackendSelectionHint(BackendId(recipe_.hints[Below(recipe_.hints.size())]));
        }
        return Net::Then(layer, sources, type);
    }

    Slot Convolve() {
        const unsigned int channels = recipe_.shape[3];
        const bool isDepthwise = Below(2) == 0;
        TensorInfo info = Info({isDepthwise ? 1 : channels, 3, 3, channels});
        info.SetQuantizationScale(0.001F);
        const std::vector<Slot> sources = {Old(), net_.Constant(Random(info, Below(1000)))};
        const auto padded = [](auto descriptor) {
            descriptor.m_PadTop = descriptor.m_PadBottom = descriptor.m_PadLeft = descriptor.m_PadRight = 1;
            descriptor.m_DataLayout = DataLayout::NHWC;
            return descriptor;
        };
        return Then(isDepthwise ? net_->AddDepthwiseConvolution2dLayer(padded(DepthwiseConvolution2dDescriptor()))
                                : net_->AddConvolution2dLayer(padded(Convolution2dDescriptor())),
                    sources, Info({1}));
    }

    Slot AddLayer() {
        using enum BinaryOperation;
        constexpr BinaryOperation kOperations[] = {Add, Sub, Mul, Maximum, Minimum, SqDiff};
        const ActivationDescriptor functions[] = {{ActivationFunction::ReLu},
                                                  {ActivationFunction::BoundedReLu, 3, -1},
                                                  {ActivationFunction::Abs},
                                                  {ActivationFunction::HardSwish}};
        const uint32_t kind = Below(recipe_.hasConvolutions ? 10 : 8);
        if (kind >= 8) {
            return Convolve();
        }
        const Slot first = Old();
        if (kind < 4) {
            return Then(net_->AddElementwiseBinaryLayer(kOperations[Below(std::size(kOperations))]), {first, Side()},
                        Info({1}));
        }
        if (kind < 7) {
            return Then(net_->AddActivationLayer(functions[Below(std::size(functions))]), {first},
                        Below(2) == 0 ? Info({1}) : TensorInfo());
        }
        const Slot condition = Then(net_->AddComparisonLayer(ComparisonOperation::Greater), {first, Side()}, {});
        return Then(net_->AddSelectLayer(), {condition, Old(), Side()}, Info({1}));
    }

    const GraphRecipe& recipe_;
    std::mt19937 bits_;
    Net net_;
    std::vector<Slot> tensors_;
};

} // namespace

Net RandomGraph(const GraphRecipe& recipe) { return Generator(recipe).Run(); }

} // namespace test
