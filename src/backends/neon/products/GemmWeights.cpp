#include "neon/products/GemmWeights.hpp"

#include "neon/ConvolutionKernels.hpp"
#include "neon/Machine.hpp"

#include <fmt/format.h>

namespace tenon::neon {
namespace {

/// How many neighbouring outputs are best taken as one, so that few channels fill whole vectors. Floats are not, since
/// the zeros in such a filter would spread a NaN.
size_t ChooseMergedPixels(const ProductKernels& kernels, const StageRequest& request) {
    const Convolution& shape = request.product.shape;
    if (!request.product.input.IsQuantized() || shape.groups > 1 || shape.x.dilation > 1 ||
        FreeAxes(request.layer).width) {
        return 1;
    }

    const auto stepsForFourPixels = [&](size_t merged) {
        constexpr size_t kFinishing = 6; // in steps
        return (shape.y.taps * DivideUp(Reach(shape.x, merged) * shape.inputChannels, kernels.group) + kFinishing) *
               DivideUp(merged * shape.outputChannels, kernels.lanes) * (4 / merged);
    };
    size_t best = 1;
    for (const size_t merged : {2, 4}) {
        const bool fits =
            shape.x.output % merged == 0 && merged * shape.outputChannels <= kernels.lanes * kernels.panelVectors;
        if (fits && stepsForFourPixels(merged) < stepsForFourPixels(best)) {
            best = merged;
        }
    }
    return best;
}

/// Each value of padding, as the kernel reads it.
int32_t ZeroOf(const ProductKernels& kernels, const ElementType& input) {
    if (input.type == DataType::QSymmS16) {
        return input.offset;
    }
    return kernels.valueBytes == 1
               ? input.offset - static_cast<int32_t>(RangeOf(input.type).lowest) - (kernels.takesSigned ? 0x80 : 0)
               : 0;
}

/// The kernels of floats that take the fewest instructions for a pixel.
const ProductKernels& ChooseFloatKernels(const Kernels& all, const Convolution& shape) {
    const size_t segmentTaps = shape.groups == 1 && shape.x.dilation == 1 ? shape.x.taps : 1;
    const auto work = [&](const ProductKernels& kernels) {
        constexpr size_t kToAddLanes = 3; // for each vector of sums
        const size_t steps =
            shape.y.taps * shape.x.taps / segmentTaps * DivideUp(segmentTaps * shape.GroupInputs(), kernels.group);
        return (steps + (kernels.group > 1 ? kToAddLanes : 0)) * DivideUp(shape.GroupOutputs(), kernels.lanes);
    };
    const ProductKernels* best = &all.floats;
    for (const ProductKernels& kernels : all.convolutions->fewChannels) {
        const size_t vectors = DivideUp(shape.GroupOutputs(), kernels.lanes);
        if (vectors % 2 == 1 && vectors <= kernels.panelVectors && work(kernels) < work(*best)) {
            best = &kernels;
        }
    }
    return *best;
}

} // namespace

std::shared_ptr<const GemmWeights> PackForGemm(const StageRequest& request) {
    const Product& product = request.product;
    const Kernels& all = *product.engine.kernels;
    const bool isFixed = !FreeAxes(request.layer).any;
    const bool isOnePixel = isFixed && product.Pixels() == 1;
    const ProductKernels& ofType = KernelsFor(all, request.layer);
    const bool fillsTiles = !isFixed || product.Pixels() >= 8;
    const ProductKernels& usual =
        &ofType == &all.floats && fillsTiles ? ChooseFloatKernels(all, product.shape) : ofType;
    const size_t merged = ChooseMergedPixels(usual, request);
    const bool isOneOutput = isFixed && product.Pixels() == merged;

    const std::string layout = fmt::format("gemm {} {} {}", merged, isOneOutput, usual.group);
    return request.constants.WithBias<GemmWeights>(layout, [&](const Filter& filter) {
        const bool isCompact = &usual == &all.quantized && isOnePixel && filter.Shortfall() == 0;
        const ProductKernels& kernels = isCompact ? all.compact : usual;
        const PanelShape panelShape{isOneOutput ? kernels.rowVectors : kernels.panelVectors, merged};
        const int32_t zero = ZeroOf(kernels, product.input);
        return GemmWeights{
            kernels, merged, zero, {all, kernels, request.constants, product.shape, filter, panelShape, zero}};
    });
}

double NanosecondsOfGemm(const Product& product, const GemmWeights& weights) {
    const ProductKernels& kernels = weights.kernels;
    const size_t pixels = product.Pixels() / weights.mergedPixels;
    const size_t weightVectors =
        DivideUp(weights.panels->bytes.Size(), kernels.lanes * kernels.group * kernels.weightBytes);
    const size_t outputVectors = pixels * DivideUp(weights.mergedPixels * product.shape.outputChannels, kernels.lanes);
    const double products = static_cast<double>(weightVectors * pixels) +
                            static_cast<double>(outputVectors) * machine::kProductsPerOutputVector;
    return machine::NanosecondsOfProducts(*product.engine.kernels, products) +
           static_cast<double>(weights.panels->bytes.Size()) / machine::kL2BytesPerNanosecond;
}

bool ConvertsInputs(const ProductKernels& kernels, const ElementType& input) {
    return kernels.valueBytes != input.Size() ||
           (input.Size() == 1 && (LaneOf(input.type) == Lane::S8) != kernels.takesSigned);
}

} // namespace tenon::neon
