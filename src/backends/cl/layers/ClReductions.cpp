#include "KernelFiles.hpp"
#include "cl/codegen/ClText.hpp"
#include "cl/layers/ClJobs.hpp"

#include <tenon/backend/CumulativeSum.hpp>
#include <tenon/backend/Pooling.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <bit>

// Pooling, reductions, cumulative sums and softmax.
namespace tenon::opencl {
namespace {

/// How many work-items may share the terms of one result.
struct LaneBounds {
    size_t fewest;
    size_t most;
};

/// For `results` that each join `terms` values. Enough work-items share each result to fill the device.
WorkSizes SharedWorkSizes(const Gpu& gpu, const Extent& results, const Extent& terms, LaneBounds bounds) {
    constexpr size_t kItemsToFillAUnit = 512;
    const size_t toFill =
        gpu.isGpu ? std::max(gpu.computeUnits * kItemsToFillAUnit / results.typical, bounds.fewest) : 1;
    const size_t best = std::bit_floor(std::clamp<size_t>(std::min(toFill, terms.typical / 2), 1, bounds.most));
    return LaneWorkSizes(results, best, bounds.most);
}

const char* SumType(const ElementType& input) { return input.IsQuantized() ? "long" : "float"; }

/// For a writer that has defined how terms are joined.
void AddReduction(KernelWriter writer, const Gpu& gpu, const FusedGroup& group, const std::vector<bool>& isReduced,
                  KernelWriter::Anchor anchor) {
    const Layer& layer = group.anchor.value();
    const View kept = AxesView(layer.inputs[0], isReduced, false);
    const View reduced = AxesView(layer.inputs[0], isReduced, true);
    const Extent count = ProductOf(kept.sizes);
    const Extent terms = ProductOf(reduced.sizes);
    const bool termsAreNear = !reduced.strides.empty() && reduced.strides.back().IsAlways(1);

    // Where the terms are far apart, a group must keep enough neighbouring results to read whole cache lines. But
    // a few long sums gain more from having a group on each compute unit.
    constexpr size_t kResultsInALine = 16;
    constexpr size_t kTermsOfALongSum = 1024;
    LaneBounds lanes{.fewest = termsAreNear ? kWarp : 1, .most = kLargestGroup};
    if (!termsAreNear && count.typical >= kResultsInALine) {
        const size_t ofAUnit = terms.typical < kTermsOfALongSum ? kResultsInALine : count.typical / gpu.computeUnits;
        lanes.most = kLargestGroup / std::bit_floor(std::clamp<size_t>(ofAUnit, 1, kResultsInALine));
    }

    writer.Define("COUNT", count);
    writer.Define("TERMS", terms);
    writer.DefineFlag("TERMS_ARE_NEAR", termsAreNear);
    writer.Define("BASE(index)", writer.Offset(kept));
    writer.Define("TERM(index)", writer.Offset(reduced));
    writer.Read("input", layer.inputs[0], 1);
    writer.WriteFinish(group, 1, anchor);
    std::move(writer).Add(kReductionCl,
                          fmt::format("Reduction {} to {}", TensorKey(layer.inputs[0]), TensorKey(layer.outputs[0])),
                          SharedWorkSizes(gpu, count, terms, lanes));
}

/// What a sum is multiplied by, for each divisor from 1 on.
Packing AverageMultipliers(const ElementType& input, const ElementType& output, size_t count) {
    const auto pack = [input, output, count] {
        Array multipliers({ShapeOf({count}), DataType::Float32});
        for (size_t index = 0; index < count; ++index) {
            multipliers.As<float>()[index] = AverageMultiplier(input, output, index + 1);
        }
        return multipliers;
    };
    return {.sources = {},
            .layout = fmt::format("{} averages from {:a} to {:a}", count, input.scale, output.scale),
            .pack = pack};
}

} // namespace

void WritePooling(const Target& target, const FusedGroup& group, Job& job) {
    const Layer& layer = group.anchor.value();
    const Pooling pooling(layer);
    const ElementType input(layer.Input());
    const bool isMax = pooling.algorithm == armnn::PoolingAlgorithm::Max;
    const Extent count = CountOf(layer.outputs[0]);
    const Extent channels = ExtentsOf(layer.outputs[0]).back();
    const size_t width = KernelWriter::WidthOf(group, channels, 4);
    const size_t divisors = isMax ? 1 : pooling.y.taps * pooling.x.taps;

    KernelWriter writer(target, job);
    writer.DefineWindows(layer, pooling.y, pooling.x);
    writer.Define("COUNT", count);
    writer.Define("CHANNELS", channels);
    writer.DefineFlag("IS_MAX", isMax);
    writer.DefineFlag("COUNTS_PADDING", pooling.countsPadding);
    writer.Define("OFFSET", Literal(int64_t{input.offset}));
    writer.Define("TOTAL", VectorOf(IsQuantized8BitType(input.type) ? "int" : SumType(input), width));
    writer.Define("LOWEST", input.IsQuantized() ? "INT_MIN" : "-INFINITY");
    writer.Define("TO_FLOATS", VectorOf("convert_float", width));
    writer.Read("input", layer.inputs[0], width);
    writer.ReadPacked("multipliers", DataType::Float32, 1,
                      AverageMultipliers(input, ElementType(layer.Output()), divisors));
    writer.WriteFinish(group, width);
    std::move(writer).Add(kPoolingCl,
                          fmt::format("Pooling2d {} to {}", TensorKey(layer.inputs[0]), TensorKey(layer.outputs[0])),
                          PlainWorkSizes(count.value / width));
}

void WriteReduction(const Target& target, const FusedGroup& group, Job& job) {
    const Layer& layer = group.anchor.value();
    const Reduction reduction(layer);
    const ElementType input(layer.Input());
    const bool isMax = reduction.operation == armnn::ReduceOperation::Max;
    const char* lowest = input.IsQuantized() ? "INT_MIN" : "-INFINITY";
    const float multiplier = AverageMultiplier(input, ElementType(layer.Output()), reduction.Divisor());
    const bool isDivisorFree = ProductOf(AxesView(layer.inputs[0], reduction.isReduced, true).sizes).isFree;

    KernelWriter writer(target, job);
    writer.Define("TOTAL", SumType(input));
    writer.Define("START", isMax ? lowest : "0");
    writer.Define("VALUE(loaded, term)", fmt::format("(loaded - {})", Literal(int64_t{input.offset})));
    writer.Define("JOIN_TERMS", isMax ? "MAX_OR_NAN" : "SUM_OF");
    writer.Define("RESULT(total)", fmt::format("(float)total * {}", writer.Real(multiplier, isDivisorFree)));
    AddReduction(std::move(writer), *target.gpu, group, reduction.isReduced, KernelWriter::Anchor::Sums);
}

void WriteArgMinMax(const Target& target, const FusedGroup& group, Job& job) {
    const Layer& layer = group.anchor.value();
    const DataType type = layer.Input().GetDataType();
    const bool wantsMax = layer.Parameters<armnn::ArgMinMaxDescriptor>().m_Function == armnn::ArgMinMaxFunction::Max;
    std::vector<bool> isReduced(layer.Input().GetNumDimensions());
    isReduced[AxisOf(layer)] = true;
    const char* integer = type == DataType::Boolean ? "(long)((loaded) != 0)" : "(long)(loaded)";

    // A total is a key, of which the highest wins, and a place.
    KernelWriter writer(target, job);
    writer.Define("TOTAL", "long2");
    writer.Define("START", "(long2)(LONG_MIN, LONG_MAX)");
    writer.Define("VALUE(loaded, term)",
                  fmt::format("(long2)({}, (long)(term))", IsFloatType(type)
                                                               ? fmt::format("KeyOf({}(loaded))", wantsMax ? "" : "-")
                                                               : fmt::format("{}{}", wantsMax ? "" : "~", integer)));
    writer.Define("JOIN_TERMS(a, b)", "(a.x > b.x || (a.x == b.x && a.y < b.y) ? a : b)");
    writer.Define("RESULT(total)", "total.y");
    AddReduction(std::move(writer), *target.gpu, group, isReduced, KernelWriter::Anchor::Stored);
}

Objection CheckCumulativeSum(const Layer& layer) {
    const DataType type = layer.Input().GetDataType();
    const bool isPlain = IsFloatType(type) || IsIntegerType(type);
    return isPlain && layer.Output().GetDataType() == type ? std::nullopt : Objection("takes no quantized sums whole");
}

void WriteCumulativeSum(const Target& target, const FusedGroup& group, Job& job) {
    const Layer& layer = group.anchor.value();
    const auto& descriptor = layer.Parameters<CumulativeSumDescriptor>();
    const Extents sizes = ExtentsOf(layer.inputs[0]);
    const Extent& length = sizes[descriptor.axis];
    const Extent stride = ProductOf(std::span(sizes).subspan(descriptor.axis + 1));
    const Extent lines = ProductOf(std::span(sizes).first(descriptor.axis)) * stride;
    const DataType type = layer.Input().GetDataType();
    const bool isFloat = IsFloatType(type);

    KernelWriter writer(target, job);
    writer.Define("COUNT", lines);
    writer.Define("LENGTH", length);
    writer.Define("STRIDE", stride);
    writer.DefineFlag("IS_EXCLUSIVE", descriptor.isExclusive);
    writer.DefineFlag("IS_REVERSED", descriptor.isReversed);

    // Integers wrap.
    writer.Define("TOTAL", isFloat ? "float" : "ulong");
    writer.Define("RESULT(total)", isFloat ? "total" : fmt::format("({})(total)", StoredType(type)));
    writer.Read("input", layer.inputs[0], 1);
    writer.WriteFinish(group, 1, isFloat ? KernelWriter::Anchor::Sums : KernelWriter::Anchor::Stored);
    std::move(writer).Add(kCumulativeSumCl,
                          fmt::format("CumulativeSum {} along {}", TensorKey(layer.inputs[0]), descriptor.axis),
                          SharedWorkSizes(*target.gpu, lines, length, {.fewest = 1, .most = kLargestGroup}));
}

void WriteSoftmax(const Target& target, const FusedGroup& group, Job& job) {
    const Layer& layer = group.anchor.value();
    const Extents sizes = ExtentsOf(layer.inputs[0]);
    const size_t axis = AxisOf(layer);
    const Extent& length = sizes[axis];
    const Extent stride = ProductOf(std::span(sizes).subspan(axis + 1));
    const Extent lines = ProductOf(std::span(sizes).first(axis)) * stride;
    const float beta = layer.Parameters<armnn::SoftmaxDescriptor>().m_Beta;
    const ElementType input(layer.Input());

    KernelWriter writer(target, job);
    writer.Define("COUNT", lines);
    writer.Define("LENGTH", length);
    writer.Define("STRIDE", stride);
    writer.Define("OFFSET", Literal(int64_t{input.offset}));
    writer.Define("SIGN", Literal(beta < 0 ? -1.0F : 1.0F));
    writer.Define("STEEPNESS", Literal(Multiplier(std::abs(double{beta}) * input.scale)));
    writer.Define("OUTPUT_STEPS", Literal(1 / ElementType(layer.Output()).scale));
    writer.Define("EXP", target.Allows(layer, Precision::Fast) && !input.IsQuantized() ? "native_exp" : "exp");
    writer.Read("input", layer.inputs[0], 1);
    writer.WriteFinish(group, 1);
    std::move(writer).Add(
        kSoftmaxCl, fmt::format("Softmax {} along {}", TensorKey(layer.inputs[0]), axis),
        SharedWorkSizes(*target.gpu, lines, length, {.fewest = stride.IsAlways(1) ? kWarp : 1, .most = kLargestGroup}));
}

} // namespace tenon::opencl
