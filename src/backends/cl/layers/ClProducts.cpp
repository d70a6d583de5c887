#include "KernelFiles.hpp"
#include "cl/codegen/ClText.hpp"
#include "cl/layers/ClJobs.hpp"
#include "cl/layers/ProductWeights.hpp"
#include "cl/tuning/Tiling.hpp"

#include <fmt/core.h>

#include <numeric>

// Convolutions and matrix products.
namespace tenon::opencl {
namespace {

DataType SumTypeOf(const Layer& layer) {
    if (!layer.Input().IsQuantized()) {
        return DataType::Float32;
    }
    return layer.Input().GetDataType() == DataType::QSymmS16 ? DataType::Signed64 : DataType::Signed32;
}

bool HasHalves(const Layer& layer, size_t slot) { return layer.Input(slot).GetDataType() == DataType::Float16; }

/// For kernels that take one weight at a time.
DataType WeightTypeOf(const Layer& layer, bool mayNarrow) {
    if (layer.Input(1).IsQuantized()) {
        return layer.Input().IsQuantized() ? DataType::Int16 : DataType::Int8;
    }
    return mayNarrow || HasHalves(layer, 1) ? DataType::Float16 : DataType::Float32;
}

/// What StagedProduct.cl would multiply for a layer. Nothing for 16-bit integers, and for floats by bytes.
std::optional<Factors> FactorsOf(const Target& target, const Layer& layer) {
    const bool hasMatrixUnit = target.gpu->HasMatrixUnit();
    if (IsQuantized8BitType(layer.Input().GetDataType())) {
        return Factors{.type = DataType::Int8, .usesMatrixUnit = hasMatrixUnit};
    }
    if (layer.Input(1).IsQuantized()) {
        return std::nullopt;
    }
    if (hasMatrixUnit && (target.Allows(layer, Precision::Half) || (HasHalves(layer, 0) && HasHalves(layer, 1)))) {
        return Factors{.type = DataType::Float16, .usesMatrixUnit = true};
    }
    return Factors{.type = DataType::Float32, .usesMatrixUnit = hasMatrixUnit && target.Allows(layer, Precision::Fast)};
}

const char* MatrixInstructionFor(DataType factor) {
    switch (factor) {
    case DataType::Int8:
        return "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32";
    case DataType::Float16:
        return "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32";
    default:
        return "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32";
    }
}

/// Tuning results for one precision don't hold for another.
const char* KeySuffix(const Target& target, const Layer& layer) {
    if (target.Allows(layer, Precision::Half)) {
        return ", half";
    }
    return target.Allows(layer, Precision::Fast) ? ", fast" : "";
}

std::string KeyOf(const Target& target, const Layer& layer) {
    return fmt::format("{} {} by {} to {}{}", NameOf(layer.type), TensorKey(layer.inputs[0]), ShapeKey(layer.inputs[1]),
                       ShapeKey(layer.outputs[0]), KeySuffix(target, layer));
}

std::string InEachByte(int32_t byte) {
    return Literal(int64_t{static_cast<int32_t>(static_cast<uint8_t>(byte) * 0x01010101U)});
}

/// Defines the macros of Product.cl and its two templates, but for those of windows and weights.
void DefineProduct(KernelWriter& writer, const Layer& layer, const ProductShape& shape) {
    const ElementType input(layer.Input());
    const bool isBytes = IsQuantized8BitType(input.type);
    writer.Define("PIXELS", shape.pixels);
    writer.Define("GROUPS", shape.groups);
    writer.Define("GROUP_INPUTS", shape.inputs);
    writer.Define("GROUP_OUTPUTS", shape.outputs);
    writer.Define("SUM", StoredType(SumTypeOf(layer)));
    writer.DefineFlag("IS_QUANTIZED", input.IsQuantized());
    writer.DefineFlag("IS_BYTES", isBytes);

    // What stands for 0 in the input, and what makes its bytes signed ones.
    writer.Define("PADDING", isBytes ? InEachByte(input.offset) : Literal(int64_t{input.offset}));
    writer.Define("SIGN_FLIP", fmt::format("(int){}", InEachByte(input.type == DataType::QAsymmU8 ? 0x80 : 0)));

    writer.Define("WORD", RegisterType(input.type));
    writer.Define("WORDS", isBytes ? std::to_string(shape.Words()) : "GROUP_INPUTS");
    writer.Define("CHUNK", shape.ChunkWords());
    const bool readsWords = isBytes && shape.inputs.factor % 4 == 0;
    writer.DefineFlag("READS_WORDS", readsWords);
    writer.Read("input", layer.inputs[0], shape.ChunkWords(), readsWords ? DataType::Signed32 : input.type);

    if (shape.factors) {
        const size_t runBytes = shape.RunBytes();
        writer.Define("INPUT_BYTES", shape.inputBytes);
        writer.Define("FACTOR_BYTES", GetDataTypeSize(shape.factors->type));
        writer.Define("RUN_BYTES", runBytes);
        const char* const shortRun = runBytes == 2 ? "ushort" : "uchar";
        writer.Define("RUN_TYPE", runBytes >= 4 ? VectorOf("uint", runBytes / 4) : shortRun);
        if (shape.factors->usesMatrixUnit) {
            writer.Define("MATRIX_INSTRUCTION", fmt::format("\"{}\"", MatrixInstructionFor(shape.factors->type)));
        }
    }
}

/// For a product in which each pixel reads just the input's pixel of the same number.
void DefineNoWindows(KernelWriter& writer) {
    const Layer fixed{.inputs = {{}}, .outputs = {{}}};
    writer.DefineWindows(fixed, {}, {});
    writer.DefineFlag("IS_POINTWISE", true);
    writer.DefineFlag("IS_PADDED", false);
}

void DefineWindows(KernelWriter& writer, const Layer& layer, const Convolution& shape) {
    const auto isPointwise = [](const Window& window) {
        return window.taps == 1 && window.stride == 1 && window.padBefore + window.padAfter == 0;
    };
    const auto isPadded = [&](const Window& window, size_t axis) {
        if (layer.inputs[0].IsFree(axis)) {
            return window.taps > 1 || window.padBefore + window.padAfter > 0;
        }
        return window.padBefore > 0 || window.Position(window.output - 1, window.taps - 1) >= window.input;
    };
    if (isPointwise(shape.y) && isPointwise(shape.x)) {
        DefineNoWindows(writer);
        return;
    }
    writer.DefineWindows(layer, shape.y, shape.x);
    writer.DefineFlag("IS_POINTWISE", false);
    writer.DefineFlag("IS_PADDED", isPadded(shape.y, 1) || isPadded(shape.x, 2));
}

/// `zero` is what the kernel has for an input of 0. Channels are loaded `width` at a time.
void ReadBiasAndMultipliers(KernelWriter& writer, const Layer& layer, const ProductWeights& weights, int32_t zero,
                            size_t width) {
    const size_t columnMultiple = layer.type == LayerType::DepthwiseConvolution2d ? 1 : width;
    writer.ReadPacked("bias", SumTypeOf(layer), width, weights.Bias(SumTypeOf(layer), columnMultiple, zero));
    if (layer.Input(1).IsQuantized()) {
        writer.ReadPacked("multipliers", DataType::Float32, width, weights.Multipliers(columnMultiple));
    }
    writer.Define("MULTIPLIERS(column)", layer.Input().IsQuantized() ? "LOAD_multipliers(column)" : "1");
}

void FinishProduct(KernelWriter writer, const Target& target, const FusedGroup& group, const ProductShape& shape,
                   std::string key) {
    writer.WriteFinish(group, KernelWriter::WidthOf(group, shape.outputs, 4) == 4 ? 4 : 1);
    std::move(writer).Add(kProductCl, std::move(key), ProductWorkSizes(target.gpu, shape));
}

/// The output without its last axis.
Extent PixelsOf(const Layer& layer) {
    Extents sizes = ExtentsOf(layer.outputs[0]);
    sizes.pop_back();
    return ProductOf(sizes);
}

/// A longer run of outputs for each work-item saves loads, once there are work-items to spare.
WorkSizes DepthwiseWorkSizes(const Gpu& gpu, const Extent& lines, const Extent& length) {
    constexpr size_t kItemsToFillAUnit = 2048;
    const bool isLarge = gpu.isGpu && lines.typical * length.typical > gpu.computeUnits * kItemsToFillAUnit;
    const auto list = [isLarge] {
        std::vector<WorkSize> choices;
        for (const size_t run : isLarge ? Dims{4, 2, 1} : Dims{1, 2, 4}) {
            std::ranges::copy(WithGroupSizes({{"RUN", run}}), std::back_inserter(choices));
        }
        return choices;
    };
    return {.list = list, .countGroups = [lines, length](const WorkSize& size) {
                return DivideUp(lines.value * DivideUp(length.value, size.at("RUN")), GroupSizeOf(size));
            }};
}

} // namespace

void WriteConvolution(const Target& target, const FusedGroup& group, Job& job) {
    const Layer& layer = group.anchor.value();
    const Convolution convolution(layer);
    const ElementType input(layer.Input());
    const bool isBytes = IsQuantized8BitType(input.type);
    const ProductWeights weights(target.weights, layer);
    const ProductShape shape{.pixels = PixelsOf(layer),
                             .groups = convolution.groups,
                             .taps = convolution.y.taps * convolution.x.taps,
                             .inputs = convolution.GroupInputs(),
                             .outputs = convolution.GroupOutputs(),
                             .inputBytes = input.Size(),
                             .sumBytes = GetDataTypeSize(SumTypeOf(layer)),
                             .factors = FactorsOf(target, layer),
                             .hasExpression = !group.expression.empty()};

    KernelWriter writer(target, job);
    DefineProduct(writer, layer, shape);
    DefineWindows(writer, layer, convolution);
    writer.Define("ROW_OF(pixel, group)", "((pixel) * GROUPS + (group))");

    const std::shared_ptr<const int32_t> shift = isBytes ? weights.Shift() : nullptr;
    job.stored.push_back(shift);
    writer.Define("WEIGHT_SHIFT", Literal(int64_t{shift ? *shift : 0}));
    const DataType word = isBytes ? DataType::Signed32 : WeightTypeOf(layer, target.Allows(layer, Precision::Half));
    writer.ReadPacked("weights", word, 4, [weights, word, factors = shape.factors](const WorkSize& size) {
        if (!IsStaged(size)) {
            return weights.ForDirectProduct(word);
        }
        return weights.ForStagedProduct(factors.value().type, factors.value().IsTf32());
    });
    writer.Define("WEIGHTS(row, vector)", "LOAD_weights((row * VECTORS + vector) * 4)");

    // Bytes are multiplied as signed ones.
    ReadBiasAndMultipliers(writer, layer, weights, input.offset - (input.type == DataType::QAsymmU8 ? 128 : 0), 4);
    writer.Define("RESULT(sums, column)", weights.IsHybrid()
                                              ? "sums * LOAD_multipliers(column) + LOAD_bias(column)"
                                              : "convert_float4(sums + LOAD_bias(column)) * MULTIPLIERS(column)");
    FinishProduct(std::move(writer), target, group, shape, KeyOf(target, layer));
}

void WriteMatMul(const Target& target, const FusedGroup& group, Job& job) {
    const Layer& layer = group.anchor.value();
    const Extents out = ExtentsOf(layer.outputs[0]);
    const ProductShape shape{.pixels = out[1],
                             .groups = out[0],
                             .inputs = ExtentsOf(layer.inputs[0])[2],
                             .outputs = out[2],
                             .inputBytes = GetDataTypeSize(layer.Input().GetDataType()),
                             .factors = FactorsOf(target, layer),
                             .hasPackedWeights = false,
                             .hasExpression = !group.expression.empty()};

    KernelWriter writer(target, job);
    DefineProduct(writer, layer, shape);
    DefineNoWindows(writer);
    writer.Define("ROW_OF(pixel, group)", "((group) * PIXELS + (pixel))");
    writer.Define("WEIGHT_SHIFT", "0");
    writer.Define("RESULT(sums, column)", "sums");

    const DataType type = layer.Input(1).GetDataType();
    writer.Read("weights", layer.inputs[1], 4);
    writer.Define("WEIGHT(row, column)", LoadText(type, 1, fmt::format("AT(const {}, weights)", StoredType(type)),
                                                  "(row) * GROUP_OUTPUTS + min(column, GROUP_OUTPUTS - 1)"));
    writer.Define("WEIGHTS(r, v)",
                  shape.outputs.factor % 4 == 0
                      ? "LOAD_weights(r * GROUP_OUTPUTS + v * 4)"
                      : "(float4)(WEIGHT(r, v * 4), WEIGHT(r, v * 4 + 1), WEIGHT(r, v * 4 + 2), WEIGHT(r, v * 4 + 3))");
    FinishProduct(std::move(writer), target, group, shape,
                  fmt::format("BatchMatMul {} to {}{}", TensorKey(layer.inputs[0]), ShapeKey(layer.outputs[0]),
                              KeySuffix(target, layer)));
}

void WriteDepthwise(const Target& target, const FusedGroup& group, Job& job) {
    const Layer& layer = group.anchor.value();
    const Convolution shape(layer);
    const ElementType input(layer.Input());
    const Extents out = ExtentsOf(layer.outputs[0]);
    const size_t width = shape.GroupOutputs() == 1 ? KernelWriter::WidthOf(group, shape.outputChannels, 4) : 1;

    // Unrolled loops let neighbouring outputs share their loads, at a price in time to build.
    constexpr size_t kMostUnrolledTaps = 25;
    const auto unrolling = [&](size_t taps) {
        return target.gpu->isGpu && taps <= kMostUnrolledTaps ? "UNROLLED" : "";
    };

    KernelWriter writer(target, job);
    writer.DefineWindows(layer, shape.y, shape.x);
    writer.Define("BATCH", out[0]);
    writer.Define("CHANNELS", shape.outputChannels);
    writer.Define("MULTIPLIER", shape.GroupOutputs());
    writer.DefineFlag("IS_QUANTIZED", input.IsQuantized());
    writer.Define("WORD", VectorOf(RegisterType(input.type), width));
    writer.Define("SUM", VectorOf(StoredType(SumTypeOf(layer)), width));
    writer.Define("TO_FLOATS", VectorOf("convert_float", width));
    writer.Define("PADDING", Literal(int64_t{input.offset}));
    writer.Define("UNROLL_Y", unrolling(shape.y.taps * shape.x.taps));
    writer.Define("UNROLL_X", unrolling(shape.x.taps));
    writer.Read("input", layer.inputs[0], width);

    // Its weights are too few for Float16 to gain anything.
    const ProductWeights weights(target.weights, layer);
    const DataType weightType = WeightTypeOf(layer, false);
    writer.ReadPacked("weights", weightType, width, weights.ForDepthwise(weightType));
    ReadBiasAndMultipliers(writer, layer, weights, input.offset, width);
    writer.WriteFinish(group, width);
    std::move(writer).Add(kDepthwiseCl, KeyOf(target, layer),
                          DepthwiseWorkSizes(*target.gpu, out[0] * out[1] * (shape.outputChannels / width), out[2]));
}

} // namespace tenon::opencl
