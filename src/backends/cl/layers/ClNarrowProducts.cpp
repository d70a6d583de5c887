#include "cl/layers/ClJobs.hpp"
#include "cl/layers/ProductMacros.hpp"

#include <tenon/backend/NarrowProducts.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

// BlockDense and IntegerDense, as kernels/Product.cl. Their weights stay as narrow on the device as they are in the
// file.
namespace tenon::opencl {
namespace {

bool AreWeightsConstant(const Layer& layer, size_t end) {
    return std::all_of(layer.inputs.begin() + 1, layer.inputs.begin() + static_cast<ptrdiff_t>(end),
                       [](const Operand& input) { return input.constant != nullptr; });
}

/// From [channel][word] to [word][channel], with channels padded to a multiple of 4.
Packing ChannelsLast(const WeightStore& store, const Operand& constant, DataType word) {
    const auto pack = [store, constant, word] {
        const std::shared_ptr<const void> reading = store.Read(constant);
        const size_t wordBytes = GetDataTypeSize(word);
        const size_t channels = DimsOf(constant.info)[0];
        const size_t columns = RoundUp(channels, 4);
        const size_t words = constant.info.GetNumBytes() / channels / wordBytes;
        Array packed({ShapeOf({words, columns}), word});
        const auto* source = static_cast<const std::byte*>(constant.constant.get());
        for (size_t channel = 0; channel < channels; ++channel) {
            for (size_t index = 0; index < words; ++index, source += wordBytes) {
                std::memcpy(static_cast<std::byte*>(packed.Data()) + (index * columns + channel) * wordBytes, source,
                            wordBytes);
            }
        }
        return packed;
    };
    return {.sources = {constant}, .layout = fmt::format("channels last, in words of {}", NameOf(word)), .pack = pack};
}

/// A word of levels has 4 of one channel.
DataType WordOfLevels(const BlockMatrix& matrix) { return matrix.bits == 4 ? DataType::Int16 : DataType::Signed32; }

/// The real weights of `width` channels from `column` on, at the depth `row`.
std::string BlockWeightsText(const BlockMatrix& matrix, size_t width, const std::string& column) {
    const auto load = [&](const char* name, DataType type, size_t rowsOfAnEntry) {
        return LoadText(type, width, fmt::format("AT(const {}, {})", StoredType(type), name),
                        fmt::format("(row) / 4 / {} * VECTORS * 4 + {}", rowsOfAnEntry / 4, column));
    };
    const std::string zero = matrix.hasZeroPoints ? load("zeros", DataType::UInt8, matrix.blockSize)
                                                  : std::to_string(1U << (matrix.bits - 1));
    return fmt::format("({}(({} >> (int)((row) % 4 * {}) & {}) - {}) * {})", VectorOf("convert_float", width),
                       load("levels", WordOfLevels(matrix), 4), matrix.bits, (1U << matrix.bits) - 1, zero,
                       load("scales", DataType::Float32, matrix.blockSize));
}

/// The quantized dense layer with an IntegerDense's sums, if its input's zero point were the middle of its range.
Layer AsQuantizedDense(const WeightStore& store, const Layer& layer) {
    const auto quantize = [](Operand& operand, int64_t offset) {
        const bool isUnsigned = operand.info.GetDataType() == DataType::UInt8;
        operand.info.SetDataType(isUnsigned ? DataType::QAsymmU8 : DataType::QAsymmS8);
        operand.info.SetQuantizationScale(1);
        operand.info.SetQuantizationOffset(static_cast<int32_t>(offset));
    };
    const std::shared_ptr<const void> reading = store.Read(layer.inputs[2]);
    Layer dense{.type = LayerType::FullyConnected,
                .descriptor = std::make_shared<armnn::FullyConnectedDescriptor>(),
                .inputs = {layer.inputs[0], layer.inputs[1]},
                .outputs = layer.outputs};
    quantize(dense.inputs[0], layer.Input().GetDataType() == DataType::UInt8 ? 128 : 0);
    quantize(dense.inputs[1], ElementType(layer.Input(2)).LoadInteger(layer.inputs[2].constant.get(), 0));
    quantize(dense.outputs[0], 0);
    return dense;
}

} // namespace

Objection CheckBlockDense(const Layer& layer) {
    if (layer.Parameters<BlockDenseDescriptor>().quantizesInput) {
        return "rounds the input in a kernel of its own";
    }
    return AreWeightsConstant(layer, layer.inputs.size()) ? std::nullopt : Objection("needs constant weights");
}

void WriteBlockDense(const Target& target, const FusedGroup& group, Job& job) {
    const Layer& layer = group.anchor.value();
    const BlockMatrix matrix(layer);
    const ProductShape shape{.pixels = PixelsOf(layer),
                             .groups = 1,
                             .inputs = matrix.depth,
                             .outputs = matrix.channels,
                             .inputBytes = GetDataTypeSize(layer.Input().GetDataType()),
                             .factors = FactorsOf(target, layer),
                             .hasPackedWeights = false,
                             .hasExpression = !group.expression.empty()};

    KernelWriter writer(target, job);
    const auto read = [&](const char* name, const Operand& constant, DataType word) {
        writer.ReadPacked(name, word, 4, ChannelsLast(target.weights, constant, word));
    };
    DefineProduct(writer, layer, shape);
    DefineNoWindows(writer);
    read("levels", layer.inputs[1], WordOfLevels(matrix));
    read("scales", layer.inputs[2], DataType::Float32);
    if (matrix.hasZeroPoints) {
        read("zeros", layer.inputs[3], DataType::UInt8);
    }
    writer.Define("WEIGHT(row, column)", BlockWeightsText(matrix, 1, "min(column, GROUP_OUTPUTS - 1)"));
    writer.Define("WEIGHTS(row, vector)", BlockWeightsText(matrix, 4, "(vector) * 4"));

    const bool hasBias = layer.Parameters<BlockDenseDescriptor>().hasBias;
    if (hasBias) {
        read("bias", layer.inputs.back(), DataType::Float32);
    }
    writer.Define("RESULT(sums, column)", hasBias ? "sums + LOAD_bias(column)" : "sums");
    FinishProduct(std::move(writer), {&group, 1}, shape, KeyOf(target, layer));
}

Objection CheckIntegerDense(const WeightStore& store, const Layer& layer) {
    if (layer.Parameters<IntegerDenseDescriptor>().quantizesInput) {
        return "quantizes the input in kernels of its own";
    }
    if (!AreWeightsConstant(layer, 3)) {
        return "needs constant weights";
    }
    const std::shared_ptr<const void> reading = store.Read(layer.inputs[2]);
    const std::span zeros(static_cast<const uint8_t*>(layer.inputs[2].constant.get()), layer.Input(2).GetNumElements());
    if (std::ranges::adjacent_find(zeros, std::not_equal_to()) != zeros.end()) {
        return "multiplies bytes only if all weights have one zero point";
    }
    return std::nullopt;
}

void WriteIntegerDense(const Target& target, const FusedGroup& group, Job& job) {
    const Layer& layer = group.anchor.value();
    const Layer dense = AsQuantizedDense(target.weights, layer);
    const Dims matrix = DimsOf(layer.Input(1));
    const ProductWeights weights(target.weights, dense);
    const std::shared_ptr<const int32_t> shift = weights.Shift();
    job.stored.push_back(shift);
    const ProductShape shape{.pixels = PixelsOf(layer),
                             .groups = 1,
                             .inputs = matrix[0],
                             .outputs = matrix[1],
                             .inputBytes = 1,
                             .factors = FactorsOf(target, dense),
                             .weightShift = *shift,
                             .hasExpression = !group.expression.empty()};

    KernelWriter writer(target, job);
    DefineProduct(writer, dense, shape);
    DefineNoWindows(writer);
    ReadProductWeights(writer, {weights}, shape, DataType::Signed32);

    // The bias is what a zero point of 1 would add. Sums wrap, so they are unsigned here.
    writer.ReadPacked("bias", DataType::Signed32, 4, weights.Bias(DataType::Signed32, 4, 1));
    writer.Read("zero", layer.inputs[3], 1);
    writer.Define("RESULT(sums, column)",
                  fmt::format("as_int4(as_uint4(sums) + as_uint4(LOAD_bias(column)) * (uint)(LOAD_zero(0) - {}))",
                              dense.Input().GetQuantizationOffset()));
    FinishProduct(std::move(writer), {&group, 1}, shape, KeyOf(target, layer));
}

} // namespace tenon::opencl
