#include "KernelFiles.hpp"
#include "cl/codegen/ClText.hpp"
#include "cl/layers/ClJobs.hpp"
#include "cl/tuning/Tiling.hpp"

#include <tenon/backend/Filter.hpp>

#include <fmt/core.h>

#include <numeric>

// Convolutions and matrix products.
namespace tenon::opencl {
namespace {

/// What the two kernels have in common. A group's channels are padded to `groupColumns` in the constants.
struct Product {
    Product(const Target& target, const Layer& itsLayer, size_t columnMultiple)
        : layer(itsLayer),
          shape(layer),
          filter(layer),
          input(layer.Input()),
          groupColumns(RoundUp(shape.GroupOutputs(), columnMultiple)),
          floatType(target.Allows(layer, Precision::Half) || layer.Input(1).GetDataType() == DataType::Float16
                        ? DataType::Float16
                        : DataType::Float32) {}

    size_t Columns() const { return shape.groups * groupColumns; }
    size_t ColumnOf(size_t channel) const {
        return channel / shape.GroupOutputs() * groupColumns + channel % shape.GroupOutputs();
    }
    const char* SumType() const { return input.type == DataType::QSymmS16 ? "long" : RegisterType(input.type); }

    /// `zero` is what the kernel has for an input of 0.
    void WriteBiasAndMultipliers(KernelWriter& writer, int32_t zero, size_t width) const {
        const DataType integer = input.type == DataType::QSymmS16 ? DataType::Signed64 : DataType::Signed32;
        Array bias({ShapeOf({Columns()}), input.IsQuantized() ? integer : DataType::Float32});
        Array multipliers({ShapeOf({Columns()}), DataType::Float32});
        for (size_t channel = 0; channel < shape.outputChannels; ++channel) {
            if (input.IsQuantized()) {
                ElementType(integer).StoreInteger(bias.Data(), ColumnOf(channel), filter.QuantizedBias(channel, zero),
                                                  ConvertPolicy::Wrap);
            } else {
                bias.As<float>()[ColumnOf(channel)] = filter.RealBias(channel);
            }
            multipliers.As<float>()[ColumnOf(channel)] = filter.Multiplier(channel);
        }
        writer.Read("bias", std::move(bias), width);
        if (filter.IsQuantized() || filter.IsHybrid()) {
            writer.Read("multipliers", std::move(multipliers), width);
        }
        writer.Define("MULTIPLIERS(column)", filter.IsQuantized() ? "LOAD_multipliers(column)" : "1");
        writer.Define("RESULT(sums, column)", filter.IsHybrid()
                                                  ? "sums * LOAD_multipliers(column) + LOAD_bias(column)"
                                                  : "convert_float4(sums + LOAD_bias(column)) * MULTIPLIERS(column)");
        writer.Define("IS_QUANTIZED", input.IsQuantized() ? 1 : 0);
    }

    /// An array for weights that are taken one to a word, and the function that stores one.
    Array NewWeights(size_t count) const {
        if (filter.IsHybrid()) {
            return Array({ShapeOf({count}), DataType::Int8});
        }
        return Array({ShapeOf({count}), filter.IsQuantized() ? DataType::Int16 : floatType});
    }

    void StoreWeight(Array& weights, size_t position, size_t index) const {
        if (filter.IsQuantized()) {
            static_cast<int16_t*>(weights.Data())[position] = static_cast<int16_t>(filter.Steps(index));
        } else if (filter.IsHybrid()) {
            static_cast<int8_t*>(weights.Data())[position] = static_cast<int8_t>(filter.Steps(index));
        } else if (floatType == DataType::Float32) {
            static_cast<float*>(weights.Data())[position] = filter.Real(index);
        } else {
            static_cast<uint16_t*>(weights.Data())[position] = HalfFromFloat(filter.Real(index));
        }
    }

    std::string Key() const {
        return fmt::format("{} {} by {} to {}", NameOf(layer.type), ToString(layer.Input()),
                           ToString(DimsOf(layer.Input(1))), ToString(DimsOf(layer.Output())));
    }

    const Layer& layer;
    Convolution shape;
    Filter filter;
    ElementType input;
    size_t groupColumns;
    DataType floatType;
};

/// As [group][tap][word][channel], with `perWord` inputs' weights in a word.
Array PackWeights(const Product& product, size_t perWord, size_t words) {
    const Convolution& shape = product.shape;
    const size_t taps = shape.y.taps * shape.x.taps;
    const size_t count = taps * words * product.Columns();
    Array weights = perWord == 1 ? product.NewWeights(count) : Array({ShapeOf({count}), DataType::Signed32});
    const int32_t shortfall = product.filter.Shortfall();

    // Some channels at a time, so that both sides are passed over in whole cache lines.
    constexpr size_t kChannelsAtOnce = 16;
    const size_t inputs = shape.GroupInputs();
    const size_t outputs = shape.GroupOutputs();
    for (size_t group = 0; group < shape.groups; ++group) {
        for (size_t first = 0; first < outputs; first += kChannelsAtOnce) {
            for (size_t depth = 0; depth < taps * inputs; ++depth) {
                const size_t input = depth % inputs;
                const size_t row = ((group * taps + depth / inputs) * words + input / perWord) * product.groupColumns;
                const size_t source = shape.WeightIndex(group * outputs, 0, depth / inputs, input);
                for (size_t channel = first; channel < std::min(first + kChannelsAtOnce, outputs); ++channel) {
                    if (perWord == 1) {
                        product.StoreWeight(weights, row + channel, source + channel * shape.outputStride);
                    } else {
                        static_cast<int8_t*>(weights.Data())[(row + channel) * 4 + input % 4] = static_cast<int8_t>(
                            product.filter.Steps(source + channel * shape.outputStride) - shortfall);
                    }
                }
            }
        }
    }
    return weights;
}

bool IsPadded(const Window& window) {
    return window.padBefore > 0 || window.Position(window.output - 1, window.taps - 1) >= window.input;
}

} // namespace

void WriteConvolution(const Target& target, const FusedGroup& group, Job& job) {
    const Product product(target, group.anchor.value(), 4);
    const Convolution& shape = product.shape;
    const bool isBytes = IsQuantized8BitType(product.input.type);
    const bool isWholeWords = !isBytes || shape.GroupInputs() % 4 == 0;
    const size_t words = DivideUp(shape.GroupInputs(), isBytes ? 4 : 1);
    const size_t chunkWords = isWholeWords ? std::gcd<size_t>(words, 4) : 1;
    const size_t pixels = shape.batch * shape.y.output * shape.x.output;

    // Bytes are multiplied as signed ones.
    const bool isUnsigned = product.input.type == DataType::QAsymmU8;
    const int32_t zero = product.input.offset - (isUnsigned ? 128 : 0);
    const auto inEachByte = [](int32_t byte) {
        return Literal(int64_t{static_cast<int32_t>(static_cast<uint8_t>(byte) * 0x01010101U)});
    };

    KernelWriter writer(target, job);
    writer.DefineWindows(shape.y, shape.x);
    writer.Define("PIXELS", pixels);
    writer.Define("GROUPS", shape.groups);
    writer.Define("GROUP_INPUTS", shape.GroupInputs());
    writer.Define("GROUP_OUTPUTS", shape.GroupOutputs());
    writer.Define("ROW_OF(pixel, group)", "((pixel) * GROUPS + (group))");
    writer.Define("WEIGHTS(row, vector)", "LOAD_weights((row * VECTORS + vector) * 4)");
    writer.Define("WORDS", words);
    writer.Define("CHUNK", chunkWords);
    writer.Define("WORD", RegisterType(product.input.type));
    writer.Define("SUM", product.SumType());
    writer.Define("IS_BYTES", isBytes ? 1 : 0);
    writer.Define("IS_PADDED", IsPadded(shape.y) || IsPadded(shape.x) ? 1 : 0);
    writer.Define("PADDING", fmt::format("(WORD){}", isBytes ? inEachByte(zero) : Literal(int64_t{zero})));
    writer.Define("SIGN_FLIP", fmt::format("(int){}", inEachByte(isUnsigned ? 0x80 : 0)));
    writer.Define("SHORTFALL", Literal(int64_t{isBytes ? product.filter.Shortfall() : 0}));
    writer.Read("input", product.layer.inputs[0], chunkWords,
                isBytes && isWholeWords ? DataType::Signed32 : product.input.type);
    writer.Read("weights", PackWeights(product, isBytes ? 4 : 1, words), 4);
    product.WriteBiasAndMultipliers(writer, zero, 4);
    writer.WriteFinish(group, KernelWriter::WidthOf(group, shape.GroupOutputs(), 4) == 4 ? 4 : 1);
    const size_t sumBytes = product.input.type == DataType::QSymmS16 ? 8 : 4;
    std::move(writer).Add(
        kConvolutionCl, product.Key(),
        ProductWorkSizes(*target.gpu, {pixels, product.groupColumns / 4, shape.groups, shape.y.taps * shape.x.taps,
                                       words / chunkWords, chunkWords, sumBytes}));
}

void WriteMatMul(const Target& target, const FusedGroup& group, Job& job) {
    const Layer& layer = group.anchor.value();
    const Dims out = DimsOf(layer.Output());
    const size_t depth = DimsOf(layer.Input())[2];
    const size_t chunk = std::gcd<size_t>(depth, 4);
    const bool hasWholeVectors = out[2] % 4 == 0;

    KernelWriter writer(target, job);
    writer.DefineWindows({out[1], out[1]}, {});
    writer.Define("PIXELS", out[1]);
    writer.Define("GROUPS", out[0]);
    writer.Define("GROUP_INPUTS", depth);
    writer.Define("GROUP_OUTPUTS", out[2]);
    writer.Define("WORDS", depth);
    writer.Define("CHUNK", chunk);
    writer.Define("WORD", "float");
    writer.Define("SUM", "float");
    for (const char* absent : {"IS_BYTES", "IS_QUANTIZED", "IS_PADDED", "PADDING", "SHORTFALL"}) {
        writer.Define(absent, "0");
    }
    writer.Define("ROW_OF(pixel, group)", "((group) * PIXELS + (pixel))");
    writer.Define("RESULT(sums, column)", "sums");
    writer.Define("WEIGHT(row, column)", "LOAD_weights(row * GROUP_OUTPUTS + min(column, (uint)GROUP_OUTPUTS - 1))");
    writer.Define("WEIGHTS(r, v)",
                  hasWholeVectors
                      ? "WEIGHT(r, v * 4)"
                      : "(float4)(WEIGHT(r, v * 4), WEIGHT(r, v * 4 + 1), WEIGHT(r, v * 4 + 2), WEIGHT(r, v * 4 + 3))");
    writer.Read("input", layer.inputs[0], chunk);
    writer.Read("weights", layer.inputs[1], hasWholeVectors ? 4 : 1);
    writer.WriteFinish(group, KernelWriter::WidthOf(group, out[2], 4) == 4 ? 4 : 1);
    std::move(writer).Add(
        kConvolutionCl, fmt::format("BatchMatMul {} to {}", ToString(layer.Input()), ToString(out)),
        ProductWorkSizes(*target.gpu, {out[1], DivideUp(out[2], 4), out[0], 1, depth / chunk, chunk, sizeof(float)}));
}

void WriteDepthwise(const Target& target, const FusedGroup& group, Job& job) {
    const Product product(target, group.anchor.value(), 1);
    const Convolution& shape = product.shape;
    const size_t width = shape.GroupOutputs() == 1 ? KernelWriter::WidthOf(group, shape.outputChannels, 4) : 1;
    Array weights = product.NewWeights(product.layer.Input(1).GetNumElements());
    for (size_t index = 0; index < weights.Count(); ++index) {
        product.StoreWeight(weights, index, index);
    }

    KernelWriter writer(target, job);
    writer.DefineWindows(shape.y, shape.x);
    writer.Define("BATCH", shape.batch);
    writer.Define("CHANNELS", shape.outputChannels);
    writer.Define("MULTIPLIER", shape.GroupOutputs());
    writer.Define("WORD", VectorOf(RegisterType(product.input.type), width));
    writer.Define("SUM", VectorOf(product.SumType(), width));
    writer.Define("TO_FLOATS", VectorOf("convert_float", width));
    writer.Define("PADDING", fmt::format("(WORD){}", Literal(int64_t{product.input.offset})));
    writer.Define("UNROLL_TAPS", shape.y.taps * shape.x.taps <= 25 && target.gpu->isGpu ? "UNROLLED" : "");
    writer.Read("input", product.layer.inputs[0], width);
    writer.Read("weights", std::move(weights), width);
    product.WriteBiasAndMultipliers(writer, product.input.offset, width);
    writer.WriteFinish(group, width);

    // Longer runs save loads, once there are work-items to spare.
    const size_t lines = shape.batch * shape.y.output * shape.outputChannels / width;
    const bool isLarge = target.gpu->isGpu && lines * shape.x.output > target.gpu->computeUnits * 2048;
    std::vector<WorkSize> choices;
    for (const size_t run : {isLarge ? 4 : 1, 2, isLarge ? 1 : 4}) {
        std::ranges::copy(PlainWorkSizes(lines * DivideUp(shape.x.output, run), {{"RUN", run}}),
                          std::back_inserter(choices));
    }
    std::move(writer).Add(kDepthwiseCl, product.Key(), std::move(choices));
}

} // namespace tenon::opencl
