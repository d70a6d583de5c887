#include "KernelFiles.hpp"
#include "cl/codegen/ClText.hpp"
#include "cl/layers/ClJobs.hpp"
#include "cl/layers/ProductMacros.hpp"
#include "cl/layers/ProductWeights.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

// Convolutions and matrix products.
namespace tenon::opencl {
namespace {

/// For kernels that take one weight at a time.
DataType WeightTypeOf(const Layer& layer, bool mayNarrow) {
    if (layer.Input(1).IsQuantized()) {
        return layer.Input().IsQuantized() ? DataType::Int16 : DataType::Int8;
    }
    return mayNarrow || layer.Input(1).GetDataType() == DataType::Float16 ? DataType::Float16 : DataType::Float32;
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
    writer.DefineWindows(layer, shape.y, shape.x, KernelWriter::Strides::Shareable);
    writer.DefineShareable("IS_POINTWISE", 0);
    writer.DefineFlag("IS_PADDED", isPadded(shape.y, 1) || isPadded(shape.x, 2));
}

/// `zero` is what the kernel has for an input of 0. Channels are loaded `width` at a time.
void ReadBiasAndMultipliers(KernelWriter& writer, const Layer& layer, std::span<const ProductWeights> siblings,
                            int32_t zero, size_t width) {
    const size_t columnMultiple = layer.type == LayerType::DepthwiseConvolution2d ? 1 : width;
    std::vector<Packing> biases;
    for (const ProductWeights& weights : siblings) {
        biases.push_back(weights.Bias(SumTypeOf(layer), columnMultiple, zero));
    }
    writer.ReadPacked("bias", SumTypeOf(layer), width, SideBySide(std::move(biases), 1));
    if (layer.Input(1).IsQuantized()) {
        writer.ReadPacked("multipliers", DataType::Float32, width, siblings[0].Multipliers(columnMultiple));
    }
    writer.Define("MULTIPLIERS(column)", layer.Input().IsQuantized() ? "LOAD_multipliers(column)" : "1");
}

/// Lets DirectProduct.cl multiply in Float16, where the device has that arithmetic but no matrix instructions for it.
void DefineHalfArithmetic(KernelWriter& writer, const Layer& layer, const ProductShape& shape) {
    const Target& target = writer.ItsTarget();
    if (!target.gpu->Has("cl_khr_fp16") || !target.Allows(layer, Precision::Half) || layer.Input(1).IsQuantized() ||
        shape.ChunkWords() != 4) {
        return;
    }
    writer.Define("HALVES_OF_INPUT(index)", layer.Input().GetDataType() == DataType::Float16
                                                ? "(*(global const half4*)(AT(const half, input) + (index)))"
                                                : "convert_half4(LOAD_input(index))");
}

/// A longer run of outputs for each work-item saves loads, once there are work-items to spare. Until then, the
/// rows of a tall filter are shared out. `tallRows` is their count, or 0.
WorkSizes DepthwiseWorkSizes(const Gpu& gpu, const Extent& lines, const Extent& length, size_t tallRows) {
    constexpr size_t kItemsToFillAUnit = 2048;
    const bool isLarge = gpu.isGpu && lines.typical * length.typical > gpu.computeUnits * kItemsToFillAUnit;
    const auto list = [isLarge, tallRows, sharesFirst = gpu.isGpu && gpu.hasOwnLocalMemory && !isLarge] {
        std::vector<WorkSize> choices;
        for (const size_t run : isLarge ? Dims{4, 2, 1} : Dims{1, 2, 4}) {
            std::ranges::copy(WithGroupSizes({{"RUN", run}}), std::back_inserter(choices));
        }
        if (tallRows > 0) {
            const auto sharing = [&](size_t run) {
                return WorkSize{{"RUN", run}, {"SHARES_ROWS", 1}, {"GROUP_SIZE", tallRows * kWarp}};
            };
            choices.insert(choices.begin() + (sharesFirst ? 0 : 1), {sharing(2), sharing(4)});
        }
        return choices;
    };
    const auto countItems = [lines, length](size_t run) { return lines.value * DivideUp(length.value, run); };
    WorkSizes sizes{.list = list, .countGroups = [countItems](const WorkSize& size) {
                        return DivideUp(countItems(size.at("RUN")),
                                        size.contains("SHARES_ROWS") ? kWarp : GroupSizeOf(size));
                    }};
    if (tallRows == 0) {
        // A unit holds fewer of a guest's work-items, since they take as much room as its host's.
        constexpr size_t kGuestItemsOfAUnit = 128;
        const size_t toFit = DivideUp(lines.typical * length.typical, gpu.computeUnits * kGuestItemsOfAUnit);
        const size_t run = std::min<size_t>(std::bit_ceil(toFit), 4);
        sizes.asGuest = {.macros = {{"RUN", run}}, .items = countItems(run)};
    }
    return sizes;
}

} // namespace

void WriteSiblings(const Target& target, std::span<const FusedGroup> groups, Job& job) {
    const Layer& layer = groups[0].anchor.value();
    const Convolution convolution(layer);
    const ElementType input(layer.Input());
    std::vector<ProductWeights> weights;
    size_t outputs = 0;
    for (const FusedGroup& group : groups) {
        weights.emplace_back(target.weights, group.anchor.value());
        outputs += Convolution(group.anchor.value()).GroupOutputs();
    }
    const std::shared_ptr<const int32_t> shift = IsQuantized8BitType(input.type) ? weights[0].Shift() : nullptr;
    job.stored.push_back(shift);
    const ProductShape shape{.pixels = PixelsOf(layer),
                             .groups = convolution.groups,
                             .taps = convolution.y.taps * convolution.x.taps,
                             .inputs = convolution.GroupInputs(),
                             .outputs = outputs,
                             .inputBytes = input.Size(),
                             .sumBytes = GetDataTypeSize(SumTypeOf(layer)),
                             .factors = FactorsOf(target, layer),
                             .weightShift = shift ? *shift : 0,
                             .hasExpression = !groups[0].expression.empty()};

    KernelWriter writer(target, job);
    DefineProduct(writer, layer, shape);
    DefineWindows(writer, layer, convolution);
    DefineHalfArithmetic(writer, layer, shape);
    ReadProductWeights(writer, weights, shape,
                       shift ? DataType::Signed32 : WeightTypeOf(layer, target.Allows(layer, Precision::Half)));

    // Bytes are multiplied as signed ones.
    ReadBiasAndMultipliers(writer, layer, weights, input.offset - (input.type == DataType::QAsymmU8 ? 128 : 0), 4);
    writer.Define("RESULT(sums, column)", weights[0].IsHybrid()
                                              ? "sums * LOAD_multipliers(column) + LOAD_bias(column)"
                                              : "convert_float4(sums + LOAD_bias(column)) * MULTIPLIERS(column)");
    const std::string siblings = groups.size() == 1 ? "" : fmt::format("{} channels from ", outputs);
    FinishProduct(std::move(writer), groups, shape, siblings + KeyOf(target, layer));
}

void WriteConvolution(const Target& target, const FusedGroup& group, Job& job) {
    WriteSiblings(target, {&group, 1}, job);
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
    writer.Define("RESULT(sums, column)", "sums");

    const DataType type = layer.Input(1).GetDataType();
    writer.Read("weights", layer.inputs[1], 4);
    writer.Define("WEIGHT(row, column)", LoadText(type, 1, fmt::format("AT(const {}, weights)", StoredType(type)),
                                                  "(row) * GROUP_OUTPUTS + min(column, GROUP_OUTPUTS - 1)"));
    writer.Define("WEIGHTS(r, v)",
                  shape.outputs.factor % 4 == 0
                      ? "LOAD_weights(r * GROUP_OUTPUTS + v * 4)"
                      : "(float4)(WEIGHT(r, v * 4), WEIGHT(r, v * 4 + 1), WEIGHT(r, v * 4 + 2), WEIGHT(r, v * 4 + 3))");
    FinishProduct(std::move(writer), {&group, 1}, shape,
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

    const bool isTall =
        shape.y.taps * shape.x.taps > kMostUnrolledTaps && shape.y.taps > 1 && shape.y.taps * kWarp <= kLargestGroup;

    KernelWriter writer(target, job);
    writer.DefineWindows(layer, shape.y, shape.x);
    writer.Define("BATCH", out[0]);
    writer.DefineShareable("CHANNELS", shape.outputChannels);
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
    ReadBiasAndMultipliers(writer, layer, {&weights, 1}, input.offset, width);
    writer.WriteFinish(group, width);
    std::move(writer).Add(kDepthwiseCl, KeyOf(target, layer),
                          DepthwiseWorkSizes(*target.gpu, out[0] * out[1] * (shape.outputChannels / width), out[2],
                                             isTall ? shape.y.taps : 0));
}

} // namespace tenon::opencl
