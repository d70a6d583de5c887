#include "reference/RefWorkloads.hpp"

#include <tenon/Cancellation.hpp>
#include <tenon/backend/Convolution.hpp>

#include <span>

// Convolutions and matrix products. Floats are summed in double, and quantized values exactly.
namespace tenon::reference {
namespace {

/// The input and the weights as real numbers or as steps from their offsets, which live in the workload's scratch.
template <typename Number>
struct Operands {
    std::span<Number> input;
    std::span<Number> weights;
};

template <typename Number>
void Decode(const ElementType& type, const void* elements, std::span<Number> numbers) {
    for (size_t index = 0; index < numbers.size(); ++index) {
        numbers[index] = type.IsQuantized() ? static_cast<Number>(type.LoadInteger(elements, index) - type.offset)
                                            : static_cast<Number>(type.LoadReal<double>(elements, index));
    }
}

template <typename Number>
Number SumOfProducts(const Convolution& shape, const Operands<Number>& operands, size_t pixel, size_t channel) {
    const size_t outputX = pixel % shape.x.output;
    const size_t outputY = pixel / shape.x.output % shape.y.output;
    const size_t image = pixel / shape.x.output / shape.y.output;
    const size_t groupInputs = shape.GroupInputs();
    const size_t firstInput = channel / shape.GroupOutputs() * groupInputs;

    Number sum = 0;
    for (size_t tapY = 0; tapY < shape.y.taps; ++tapY) {
        for (size_t tapX = 0; tapX < shape.x.taps; ++tapX) {
            const size_t y = shape.y.Position(outputY, tapY);
            const size_t x = shape.x.Position(outputX, tapX);
            const bool isPadding = y >= shape.y.input || x >= shape.x.input;
            const size_t start = ((image * shape.y.input + y) * shape.x.input + x) * shape.inputChannels + firstInput;
            for (size_t input = 0; input < groupInputs; ++input) {
                sum += (isPadding ? 0 : operands.input[start + input]) *
                       operands.weights[shape.WeightIndex(channel, tapY, tapX, input)];
            }
        }
    }
    return sum;
}

/// `store(pack, index, channel, sum)` adds the bias and writes one output.
template <typename Number, typename Store>
Workload MakeConvolution(const Layer& layer, const Store& store) {
    const size_t inputCount = layer.Input().GetNumElements();
    const size_t weightCount = layer.Input(1).GetNumElements();
    const auto run = [=, shape = Convolution(layer), input = ElementType(layer.Input()),
                      weights = ElementType(layer.Input(1)),
                      outputCount = layer.Output().GetNumElements()](const TensorPack& pack) {
        auto* scratch = static_cast<Number*>(pack.scratch);
        const Operands<Number> operands{{scratch, inputCount}, {scratch + inputCount, weightCount}};
        Decode(input, pack.inputs[0], operands.input);
        Decode(weights, pack.inputs[1], operands.weights);
        for (size_t index = 0; index < outputCount; ++index) {
            CheckCancelled();
            const size_t channel = index % shape.outputChannels;
            store(pack, index, channel, SumOfProducts(shape, operands, index / shape.outputChannels, channel));
        }
    };
    return {WorkloadName("Ref", layer), run, (inputCount + weightCount) * sizeof(Number)};
}

} // namespace

Workload MakeFloatConvolution(const Layer& layer) {
    const bool hasBias = layer.inputs.size() > 2;
    const ElementType bias(layer.inputs.back().info);
    const ElementType output(layer.Output());
    const std::vector<float> scales =
        layer.Input(1).IsQuantized() ? layer.Input(1).GetQuantizationScales() : std::vector{1.0F};
    return MakeConvolution<double>(layer, [=](const TensorPack& pack, size_t index, size_t channel, double sum) {
        output.StoreReal(pack.outputs[0], index,
                         sum * scales[channel % scales.size()] +
                             (hasBias ? bias.LoadReal<double>(pack.inputs[2], channel) : 0));
    });
}

Workload MakeQuantizedConvolution(const Layer& layer) {
    const bool hasBias = layer.inputs.size() > 2;
    const QuantizedProduct product(layer);
    return MakeConvolution<int64_t>(layer, [=](const TensorPack& pack, size_t index, size_t channel, int64_t sum) {
        const int64_t total = sum + (hasBias ? product.Bias(pack.inputs[2], channel) : 0);
        const float multiplier = product.multipliers[channel];
        const double lost = hasBias ? product.StepsLostByBias(pack.inputs[2], channel) : 0;
        product.output.StoreInteger(pack.outputs[0], index,
                                    lost == 0
                                        ? product.output.Requantize(total, multiplier)
                                        : product.output.RoundSteps(static_cast<double>(total) * multiplier + lost));
    });
}

Workload MakeMatMul(const Layer& layer) {
    const Dims out = DimsOf(layer.Output());
    const auto run = [count = ElementCount(out), rows = out[1], columns = out[2], depth = DimsOf(layer.Input())[2],
                      type = ElementType(layer.Input())](const TensorPack& pack) {
        const auto multiply = [&]<typename Real>(const Real* left, const Real* right, Real* product) {
            for (size_t index = 0; index < count; ++index) {
                CheckCancelled();
                const Real* row = left + index / columns * depth;
                const Real* column = right + index / (rows * columns) * depth * columns + index % columns;
                double sum = 0;
                for (size_t term = 0; term < depth; ++term) {
                    sum += double{row[term]} * column[term * columns];
                }
                product[index] = static_cast<Real>(sum);
            }
        };
        if (type.type == DataType::Float64) {
            multiply(pack.Input<double>(0), pack.Input<double>(1), pack.Output<double>(0));
        } else {
            multiply(pack.Input<float>(0), pack.Input<float>(1), pack.Output<float>(0));
        }
    };
    return {WorkloadName("Ref", layer), run};
}

} // namespace tenon::reference
