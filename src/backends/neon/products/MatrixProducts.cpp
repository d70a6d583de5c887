#include "neon/products/MatrixProducts.hpp"

#include "neon/Machine.hpp"
#include "neon/products/MatrixStage.hpp"
#include "neon/products/Roofline.hpp"

#include <algorithm>

namespace tenon::neon {
namespace {

/// Whether the sums of a layer's floats, once they are bytes, fit in 32 bits.
bool SumsFitAsBytes(const Convolution& shape) {
    return shape.y.taps * shape.x.taps * shape.inputChannels <= INT32_MAX / (UINT8_MAX * 128);
}

/// The fastest that keep enough bits of a layer's floats.
const MatrixKernels* RoundingKernelsFor(const Kernels& kernels, Precision allowed, const Layer& layer) {
    if (kernels.brainMatrices != nullptr && MayUseBrainFloats(allowed, layer)) {
        return kernels.brainMatrices;
    }
    if (kernels.halfMatrices != nullptr && std::min(allowed, layer.precision) == Precision::Half) {
        return kernels.halfMatrices;
    }
    return kernels.splitMatrices;
}

/// For the types that the layer has.
const MatrixKernels* MatrixKernelsFor(const Kernels& kernels, Precision allowed, const Layer& layer,
                                      const Convolution& shape) {
    const ElementType weights(layer.Input(1));
    if (layer.Input().IsQuantized()) {
        return ElementType(layer.Input()).Size() == 1 ? kernels.byteMatrices : nullptr;
    }
    if (!weights.IsQuantized()) {
        return RoundingKernelsFor(kernels, allowed, layer);
    }
    const bool areSignedBytes = LaneOf(weights.type) == Lane::S8 && weights.offset == 0;
    return areSignedBytes && SumsFitAsBytes(shape) ? kernels.dynamicMatrices : nullptr;
}

/// Whether the kernels beat those that the layer would have otherwise. No free size counts, so that all plans agree.
bool MatricesPay(const MatrixKernels& kernels, const Layer& layer, const Convolution& shape, bool isNarrow) {
    const FreeAxes free(layer);
    const size_t pixels = shape.batch * shape.y.output * shape.x.output;
    const size_t depth = shape.y.taps * shape.x.taps * shape.inputChannels;
    const size_t weights = depth * shape.outputChannels;

    // A few rows only wait for their weights. Those are the same bytes here, unless floats are rounded.
    const size_t fewestRows = kernels.hasTiles ? kSquareSide / 4 : kSquareSide / 2;
    const bool mayBeOneRow = free.any ? layer.type == LayerType::FullyConnected : pixels < fewestRows;
    const bool splits = kernels.valueBytes == sizeof(float);
    const bool halvesWeights = layer.Input(1).GetDataType() == DataType::Float32 && !isNarrow && !splits;
    if (mayBeOneRow && halvesWeights && weights * sizeof(float) < machine::L2Bytes() / (free.any ? 4 : 1)) {
        return false;
    }
    if (mayBeOneRow && !halvesWeights && (!free.any || isNarrow || weights < machine::L1Bytes())) {
        return false;
    }

    // The bytes of factors that the kernels multiply, with all that is padded, for each product that is needed.
    const MatrixSteps steps(kernels, shape);
    const double padded = static_cast<double>(steps.multipliedBytes) *
                          static_cast<double>(RoundUp(shape.outputChannels, kernels.lanes)) /
                          static_cast<double>(weights);
    if (splits) {
        return padded <= 6 && depth >= 32 && !steps.gathers; // a value's two parts are not side by side
    }
    if (kernels.hasTiles) {
        return padded <= (layer.Input().IsQuantized() ? 2.5 : 8) && depth >= 16;
    }

    // Vectors take four bytes in the time of a float, and must also make up for the staging. In 16 bits they don't
    // beat Winograd's method, nor the skipping of dilated taps in the padding.
    const bool isWinograds = shape.y.taps == 3 && shape.x.taps == 3 && shape.x.stride == 1 && shape.inputChannels >= 16;
    const double mostPadded = isWinograds ? 1.4 : 2.3;
    const size_t leastDepth = kernels.valueBytes == 1 ? 24 : 64;
    return padded <= mostPadded && depth >= leastDepth && std::max(shape.y.dilation, shape.x.dilation) <= 2;
}

/// As the exact product does, after a ReLu that leaves many channels 0.
bool SkipsZeros(const Engine& engine, const WeightStore& store, const MatrixKernels& kernels, const Layer& layer) {
    const Convolution shape(layer);
    return !kernels.hasTiles && kernels.valueBytes == 2 && shape.y.taps * shape.x.taps == 1 &&
           shape.outputChannels >= 2 * kSquareSide && WeightTraits(*engine.kernels, store, layer).areFinite;
}

} // namespace

std::shared_ptr<Stage> MakeMatrixStage(const Engine& engine, const WeightStore& store, Precision allowed,
                                       const FusedGroup& group, bool isNarrow) {
    const Layer& layer = group.anchor.value();
    if ((layer.type != LayerType::Convolution2d && layer.type != LayerType::FullyConnected) ||
        !std::all_of(layer.inputs.begin() + 1, layer.inputs.end(),
                     [](const Operand& input) { return input.constant != nullptr; })) {
        return nullptr;
    }
    const Convolution shape(layer);
    const bool isOfFloats = !layer.Input().IsQuantized();
    if (shape.groups > 1 || shape.inputChannels == 0 ||
        (isOfFloats && std::min(allowed, layer.precision) == Precision::Exact)) {
        return nullptr;
    }
    const auto pay = [&](const MatrixKernels* kernels) {
        return kernels != nullptr && MatricesPay(*kernels, layer, shape, isNarrow);
    };

    // A matrix unit is fast enough in bfloat16, which needs no pass for the range and is more accurate.
    const MatrixKernels* dynamic = engine.kernels->dynamicMatrices;
    const bool mayHideBytes = layer.type == LayerType::Convolution2d && isOfFloats &&
                              layer.Input(1).GetDataType() == DataType::Float32 && pay(dynamic) && !dynamic->hasTiles &&
                              SumsFitAsBytes(shape);
    const std::vector<float> scales = mayHideBytes ? FindScalesOfBytes(store, layer) : std::vector<float>();
    const MatrixKernels* kernels = scales.empty() ? MatrixKernelsFor(*engine.kernels, allowed, layer, shape) : dynamic;
    if (!pay(kernels)) {
        return nullptr;
    }
    const Product product(engine, group);
    const ProductConstants constants(store, layer);
    MatrixStage::Recipe recipe{.weights = MatrixWeights::Of(*kernels, {layer, product, constants}, scales),
                               .fusion = MatrixFusion(*engine.kernels, *kernels, group),
                               .scales = MatrixStage::Scales::None,
                               .skipsZeros = SkipsZeros(engine, store, *kernels, layer),
                               .inPlanes = {}};
    if (kernels == dynamic) {
        using enum MatrixStage::Scales;
        recipe.scales = layer.type == LayerType::FullyConnected ? ForRows : ForImages;
    }
    return std::make_shared<MatrixStage>(product, recipe);
}

std::function<double()> RooflineOnMatrices(const Stage& stage) {
    const Convolution& shape = stage.shape;
    const double products = static_cast<double>(shape.y.taps * shape.x.taps * shape.inputChannels) *
                            static_cast<double>(stage.Pixels() * shape.outputChannels);
    // Each kind of hardware takes as long for a product of 16-bit floats as for two of bytes. One of split floats is
    // four.
    const size_t valueBytes = dynamic_cast<const MatrixStage&>(stage).recipe.weights->kernels.valueBytes;
    const size_t cost = valueBytes == sizeof(float) ? 8 : valueBytes;
    return RooflineOf(stage.engine.kernels->quantized, products * static_cast<double>(cost));
}

} // namespace tenon::neon
