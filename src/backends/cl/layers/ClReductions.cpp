#include "KernelFiles.hpp"
#include "cl/codegen/ClText.hpp"
#include "cl/layers/ClJobs.hpp"

#include <tenon/backend/Pooling.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <bit>

// Pooling, reductions and softmax.
namespace tenon::opencl {
namespace {

/// For `results` that each join `terms` values, where up to `mostLanes` work-items may share one. Enough share it to
/// fill the device.
std::vector<WorkSize> SharedWorkSizes(const Gpu& gpu, size_t results, size_t terms, size_t fewestLanes,
                                      size_t mostLanes) {
    const size_t toFill = gpu.isGpu ? std::max(gpu.computeUnits * 512 / results, fewestLanes) : 1;
    const size_t best = std::bit_floor(std::clamp<size_t>(std::min(toFill, terms / 2), 1, mostLanes));
    std::vector<WorkSize> choices;
    for (const size_t lanes : {best, std::min(best * 4, mostLanes), std::max<size_t>(best / 4, 1), size_t{1}}) {
        for (const WorkSize& choice : PlainWorkSizes(results * lanes, {{"LANES", lanes}})) {
            if (choice.GroupSize() >= lanes && std::ranges::count(choices, choice.macros, &WorkSize::macros) == 0) {
                choices.push_back(choice);
            }
        }
    }
    return choices;
}

const char* SumType(const ElementType& input) { return input.IsQuantized() ? "long" : "float"; }

/// For a writer that has defined how terms are joined.
void AddReduction(KernelWriter writer, const Gpu& gpu, const FusedGroup& group, const std::vector<bool>& isReduced,
                  KernelWriter::Anchor anchor) {
    const Layer& layer = group.anchor.value();
    const Dims dims = DimsOf(layer.Input());
    const Dims strides = StridesOf(dims);
    Dims sizesOf[2]; // of the axes that stay, and of those that go
    Dims stridesOf[2];
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        if (dims[axis] == 1) {
            continue;
        }
        sizesOf[isReduced[axis] ? 1 : 0].push_back(dims[axis]);
        stridesOf[isReduced[axis] ? 1 : 0].push_back(strides[axis]);
    }
    const size_t count = ElementCount(sizesOf[0]);
    const size_t terms = ElementCount(sizesOf[1]);
    const bool termsAreNear = !stridesOf[1].empty() && stridesOf[1].back() == 1;

    writer.Define("COUNT", count);
    writer.Define("TERMS", terms);
    writer.Define("TERMS_ARE_NEAR", termsAreNear ? 1 : 0);
    writer.Define("BASE(index)", OffsetText(sizesOf[0], stridesOf[0], "index"));
    writer.Define("TERM(index)", OffsetText(sizesOf[1], stridesOf[1], "index"));
    writer.Read("input", layer.inputs[0], 1);
    writer.WriteFinish(group, 1, anchor);
    std::move(writer).Add(
        kReductionCl, fmt::format("Reduction {} to {}", ToString(layer.Input()), ToString(layer.Output())),
        SharedWorkSizes(gpu, count, terms, termsAreNear ? 32 : 1, termsAreNear || count < 16 ? 256 : 16));
}

} // namespace

void WritePooling(const Target& target, const FusedGroup& group, Job& job) {
    const Layer& layer = group.anchor.value();
    const Pooling pooling(layer);
    const ElementType input(layer.Input());
    const bool isMax = pooling.algorithm == armnn::PoolingAlgorithm::Max;
    const size_t count = layer.Output().GetNumElements();
    const size_t width = KernelWriter::WidthOf(group, pooling.channels, 4);

    // One for each divisor, from 1 on.
    Array multipliers({ShapeOf({isMax ? 1 : pooling.y.taps * pooling.x.taps}), DataType::Float32});
    for (size_t index = 0; index < multipliers.Count(); ++index) {
        multipliers.As<float>()[index] = AverageMultiplier(input, ElementType(layer.Output()), index + 1);
    }

    KernelWriter writer(target, job);
    writer.DefineWindows(pooling.y, pooling.x);
    writer.Define("COUNT", count);
    writer.Define("CHANNELS", pooling.channels);
    writer.Define("IS_MAX", isMax ? 1 : 0);
    writer.Define("COUNTS_PADDING", pooling.countsPadding ? 1 : 0);
    writer.Define("OFFSET", Literal(int64_t{input.offset}));
    writer.Define("TOTAL", VectorOf(IsQuantized8BitType(input.type) ? "int" : SumType(input), width));
    writer.Define("LOWEST", input.IsQuantized() ? "INT_MIN" : "-INFINITY");
    writer.Define("TO_FLOATS", VectorOf("convert_float", width));
    writer.Read("input", layer.inputs[0], width);
    writer.Read("multipliers", std::move(multipliers), 1);
    writer.WriteFinish(group, width);
    std::move(writer).Add(kPoolingCl,
                          fmt::format("Pooling2d {} to {}", ToString(layer.Input()), ToString(layer.Output())),
                          PlainWorkSizes(count / width));
}

void WriteReduction(const Target& target, const FusedGroup& group, Job& job) {
    const Layer& layer = group.anchor.value();
    const Reduction reduction(layer);
    const ElementType input(layer.Input());
    const bool isMax = reduction.operation == armnn::ReduceOperation::Max;
    const char* lowest = input.IsQuantized() ? "INT_MIN" : "-INFINITY";

    KernelWriter writer(target, job);
    writer.Define("TOTAL", SumType(input));
    writer.Define("START", isMax ? lowest : "0");
    writer.Define("VALUE(loaded, term)", fmt::format("(loaded - {})", Literal(int64_t{input.offset})));
    writer.Define("JOIN_TERMS", isMax ? "MAX_OR_NAN" : "SUM_OF");
    writer.Define("RESULT(total)",
                  fmt::format("(float)total * {}",
                              Literal(AverageMultiplier(input, ElementType(layer.Output()), reduction.Divisor()))));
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

void WriteSoftmax(const Target& target, const FusedGroup& group, Job& job) {
    const Layer& layer = group.anchor.value();
    const Dims dims = DimsOf(layer.Input());
    const size_t length = dims[AxisOf(layer)];
    const size_t stride = StridesOf(dims)[AxisOf(layer)];
    const size_t lines = ElementCount(dims) / length;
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
    std::move(writer).Add(kSoftmaxCl, fmt::format("Softmax {} along {}", ToString(layer.Input()), AxisOf(layer)),
                          SharedWorkSizes(*target.gpu, lines, length, stride == 1 ? 32 : 1, 256));
}

} // namespace tenon::opencl
