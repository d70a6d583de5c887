#include "formats/onnx/Operators.hpp"

#include "ops/Lowerings.hpp"
#include "ops/Transformer.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>

namespace tenon::onnx {
namespace {

using namespace armnn;

/// Reduces with `reduce(x, axes)`, which keeps the axes.
template <typename Reduce>
Operand OverAxes(Importer& in, Reduce reduce) {
    Operand x = in.Input();
    const Sizes dims = SizesOf(x);
    Dims axes = AxesAmong(in.List("axes", 1).value_or(Numbers()), dims.size());
    const bool keepsDims = in.Flag("keepdims", true);
    if (!in.Flag("noop_with_empty_axes") && axes.empty()) {
        axes = AxesFrom(0, dims.size());
    }
    if (axes.empty()) {
        return in.Reshape(reduce(in.Reshape(x, {CountOf(dims), 1}), Dims{1}), dims);
    }
    x = reduce(x, axes);
    return keepsDims ? x : in.Reshape(x, Squeezed(SizesOf(x), {axes.begin(), axes.end()}));
}

template <ReduceOperation Operation>
Operand Plain(Importer& in) {
    return OverAxes(in, [&](const Operand& x, const Dims& axes) {
        const DataType type = x.info.GetDataType();
        return in.Convert(in.Reduce(Operation, in.Convert(x, type == DataType::Boolean ? DataType::UInt8 : type), axes),
                          type);
    });
}

Operand SumOfSizes(Importer& in, const Operand& x, const Dims& axes) {
    return in.Reduce(ReduceOperation::Sum, in.Unary(UnaryOperation::Abs, x), axes);
}

Operand SumOfSquares(Importer& in, const Operand& x, const Dims& axes) {
    return in.Reduce(ReduceOperation::Sum, in.Times(x, x), axes);
}

Operand Length(Importer& in, const Operand& x, const Dims& axes) {
    return in.Unary(UnaryOperation::Sqrt, SumOfSquares(in, x, axes));
}

Operand LogOfSum(Importer& in, const Operand& x, const Dims& axes) {
    return in.Unary(UnaryOperation::Log, in.Reduce(ReduceOperation::Sum, x, axes));
}

Operand LogOfExponentials(Importer& in, const Operand& x, const Dims& axes) {
    // An infinity is not taken from the terms, since that would leave NaN.
    const Operand highest = in.Reduce(ReduceOperation::Max, x, axes);
    const Operand isFinite = Compare(in, ComparisonOperation::Less, in.Unary(UnaryOperation::Abs, highest),
                                     in.Like(x, std::numeric_limits<double>::infinity()));
    const Operand largest = Choose(in, isFinite, highest, in.Like(x, 0));
    return in.Plus(LogOfSum(in, in.Unary(UnaryOperation::Exp, in.Minus(x, largest)), axes), largest);
}

template <Operand (*Reduce)(Importer&, const Operand&, const Dims&)>
Operand Composed(Importer& in) {
    return OverAxes(in, std::bind_front(Reduce, std::ref(in)));
}

/// For a reduction with a root or a logarithm. That of integers is computed in doubles, and truncated.
template <Operand (*Reduce)(Importer&, const Operand&, const Dims&)>
Operand ComposedOfReals(Importer& in) {
    return OverAxes(in, [&](const Operand& x, const Dims& axes) {
        const DataType type = x.info.GetDataType();
        return in.Convert(Reduce(in, IsIntegerType(type) ? in.Convert(x, DataType::Float64) : x, axes), type);
    });
}

template <ReduceOperation Operation>
Operand Global(Importer& in) {
    Require(RankOf(in.Input()) > 2, "the input must have 3 dimensions or more");
    return in.Reduce(Operation, in.Input(), AxesFrom(2, RankOf(in.Input())));
}

template <ArgMinMaxFunction Function>
Operand Arg(Importer& in) {
    const Operand x = in.Input();
    const uint32_t axis = AxisAmong(in.Int("axis", 0), RankOf(x));
    const bool wantsLast = in.Flag("select_last_index");
    Operand place = Search(in, Function, wantsLast ? Reversed(in, x, axis) : x, axis);
    place = wantsLast ? in.Minus(in.Long(SizesOf(x)[axis] - 1), place) : place;
    return in.Flag("keepdims", true) ? place : in.Reshape(place, Squeezed(SizesOf(place), {axis}));
}

/// Before opset 13, a line is all axes from the named one on.
template <typename Function>
Operand AlongLines(Importer& in, Function function) {
    const Sizes dims = SizesOf(in.Input());
    const size_t axis = AxisAmong(in.Int("axis", in.Opset() < 13 ? 1 : -1), dims.size());
    const auto [outer, length, inner] = AroundAxis(dims, axis);
    return in.Opset() >= 13 || inner == 1
               ? function(in.Input(), axis)
               : in.Reshape(function(in.Reshape(in.Input(), {outer, length * inner}), 1), dims);
}

template <LayerType Type>
Operand Exponential(Importer& in) {
    return AlongLines(in, [&](const Operand& x, size_t axis) {
        SoftmaxDescriptor softmax;
        softmax.m_Axis = static_cast<int>(axis);
        return in.Add(Type, softmax, {x});
    });
}

Operand ImportHardmax(Importer& in) {
    return AlongLines(in, [&](const Operand& x, size_t axis) {
        const Operand places = Along(in, Counting(in, SizesOf(x)[axis]), axis, RankOf(x));
        return in.Convert(Compare(in, ComparisonOperation::Equal, Search(in, ArgMinMaxFunction::Max, x, axis), places),
                          x.info.GetDataType());
    });
}

Operand ImportCumSum(Importer& in) {
    const size_t axis = AxisAmong(IntegerOf(in.Known(1), "axis"), RankOf(in.Input()));
    return CumulativeSum(in, in.Input(), axis, in.Flag("exclusive"), in.Flag("reverse"));
}

Operand Standardized(Importer& in, const Operand& x, const Dims& axes) {
    Require(!axes.empty(), "the input {} has no axis to normalize", x);
    in.Ignore("stash_type"); // nothing is less precise than Float32
    const Operand centred = in.Minus(x, in.Reduce(ReduceOperation::Mean, x, axes));
    return in.Times(centred, InverseSpread(in, centred, axes, in.Real("epsilon", 1e-5F)));
}

Operand ScaledByChannel(Importer& in, const Operand& x) {
    const size_t rank = RankOf(x);
    return in.Plus(in.Times(x, Along(in, in.Input(1), 1, rank)), Along(in, in.Input(2), 1, rank));
}

/// With the batch's own mean and variance. PyTorch writes this where a network standardizes its weights, as NFNets do.
Operand NormalizedAsInTraining(Importer& in) {
    const Operand x = in.Input();
    Require(RankOf(x) >= 2, "the input {} has no channels", x);
    Dims axes = AxesFrom(0, RankOf(x));
    axes.erase(axes.begin() + 1);

    const float momentum = in.Real("momentum", 0.9F);
    const auto running = [&](size_t slot, const Operand& current) {
        const Operand before = in.Input(slot);
        return in.Plus(in.Times(before, in.Like(before, momentum)),
                       in.Times(in.Reshape(current, SizesOf(before)), in.Like(current, 1 - momentum)));
    };
    const Operand mean = in.Reduce(ReduceOperation::Mean, x, axes);
    const Operand centred = in.Minus(x, mean);
    in.SetOutputs(1,
                  {running(3, mean), running(4, in.Reduce(ReduceOperation::Mean, in.Times(centred, centred), axes))});
    return ScaledByChannel(in, Standardized(in, x, axes));
}

Operand ImportBatchNormalization(Importer& in) {
    in.Expect("spatial", 1);
    if (in.Flag("training_mode")) {
        return NormalizedAsInTraining(in);
    }
    in.Ignore("momentum");
    BatchNormalizationDescriptor descriptor;
    descriptor.m_Eps = in.Real("epsilon", 1e-5F);
    return LowerBatchNormalization(in, {LayerType::BatchNormalization,
                                        Share(descriptor),
                                        {in.Input(), in.Input(3), in.Input(4), in.Input(2), in.Input(1)}})[0];
}

Operand ImportGroupNormalization(Importer& in) {
    const Sizes dims = SizesOf(in.Input());
    const size_t groups = Unsigned(in.Int("num_groups"), "num_groups");
    Require(dims.size() >= 2 && groups > 0 ? IsEqual(dims[1] % groups, 0) : Condition(false),
            "the channels of {} don't divide into {} groups", dims, groups);
    const Operand unit =
        Standardized(in, in.Reshape(in.Input(), {dims[0], groups, dims[1] / groups, AroundAxis(dims, 1)[2]}), {2, 3});
    return in.Opset() < 21 ? in.Reshape(ScaledByChannel(in, unit), dims) : ScaledByChannel(in, in.Reshape(unit, dims));
}

Operand ImportInstanceNormalization(Importer& in) {
    return ScaledByChannel(in, Standardized(in, in.Input(), AxesFrom(2, RankOf(in.Input()))));
}

Operand ImportLpNormalization(Importer& in) {
    const int64_t order = in.Int("p", 2);
    Require(order == 1 || order == 2, "p = {} is not supported, but only 1 and 2", order);
    const Operand norm =
        (order == 1 ? SumOfSizes : Length)(in, in.Input(), {AxisAmong(in.Int("axis", -1), RankOf(in.Input()))});
    return Choose(in, Compare(in, ComparisonOperation::Equal, norm, in.Scalar(0)), in.Scalar(0),
                  in.Over(in.Input(), norm));
}

Operand ImportLRN(Importer& in) {
    const Operand x = in.Input();
    NormalizationDescriptor window;
    window.m_NormSize = Unsigned(in.Int("size"), "the size");
    Require(window.m_NormSize > 0 && RankOf(x) >= 2, "the size must be positive, and the input have channels");
    window.m_Alpha = in.Real("alpha", 1e-4F) / static_cast<float>(window.m_NormSize);
    window.m_Beta = in.Real("beta", 0.75F);
    window.m_K = in.Real("bias", 1);
    if (window.m_NormSize % 2 == 1 && RankOf(x) == 4) {
        return in.Add(LayerType::Normalization, window, {x});
    }

    // A window of an even size reaches one channel further up than down.
    const Operand squares = in.PadAxis(in.Times(x, x), 1, (window.m_NormSize - 1) / 2, window.m_NormSize / 2);
    Operand sum = in.SliceAxis(squares, 1, 0, SizesOf(x)[1]);
    for (size_t tap = 1; tap < window.m_NormSize; ++tap) {
        sum = in.Plus(sum, in.SliceAxis(squares, 1, tap, SizesOf(x)[1]));
    }
    const Operand base = in.Activate({ActivationFunction::Linear, window.m_Alpha, window.m_K}, sum);
    return in.Times(x, in.Binary(BinaryOperation::Power, base, in.Scalar(-window.m_Beta)));
}

Operand ImportMeanVarianceNormalization(Importer& in) {
    const Operand x = in.Input();
    const Numbers named = in.List("axes").value_or(Numbers{0, 2, 3});
    const Dims axes = named.empty() ? AxesFrom(0, RankOf(x)) : AxesAmong(named, RankOf(x));
    const Operand centred = in.Minus(x, in.Reduce(ReduceOperation::Mean, x, axes));
    const Operand variance = in.Reduce(ReduceOperation::Mean, in.Times(centred, centred), axes);
    return in.Over(centred, in.Plus(in.Unary(UnaryOperation::Sqrt, variance), in.Scalar(in.Real("epsilon", 1e-9F))));
}

constexpr Operator kReduction[] = {
    {"ArgMax", Arg<ArgMinMaxFunction::Max>},
    {"ArgMin", Arg<ArgMinMaxFunction::Min>},
    {"BatchNormalization", ImportBatchNormalization},
    {"CumSum", ImportCumSum},
    {"GlobalAveragePool", Global<ReduceOperation::Mean>},
    {"GlobalMaxPool", Global<ReduceOperation::Max>},
    {"GroupNormalization", ImportGroupNormalization},
    {"Hardmax", ImportHardmax},
    {"InstanceNormalization", ImportInstanceNormalization},
    {"LogSoftmax", Exponential<LayerType::LogSoftmax>},
    {"LpNormalization", ImportLpNormalization},
    {"LRN", ImportLRN},
    {"MeanVarianceNormalization", ImportMeanVarianceNormalization},
    {"ReduceL1", Composed<SumOfSizes>},
    {"ReduceL2", ComposedOfReals<Length>},
    {"ReduceLogSum", ComposedOfReals<LogOfSum>},
    {"ReduceLogSumExp", ComposedOfReals<LogOfExponentials>},
    {"ReduceMax", Plain<ReduceOperation::Max>},
    {"ReduceMean", Plain<ReduceOperation::Mean>},
    {"ReduceMin", Plain<ReduceOperation::Min>},
    {"ReduceProd", Plain<ReduceOperation::Prod>},
    {"ReduceSum", Plain<ReduceOperation::Sum>},
    {"ReduceSumSquare", Composed<SumOfSquares>},
    {"Softmax", Exponential<LayerType::Softmax>},
};

} // namespace

Operand Search(Importer& in, ArgMinMaxFunction function, const Operand& x, size_t axis) {
    ArgMinMaxDescriptor search;
    search.m_Function = function;
    search.m_Axis = static_cast<int>(axis);
    search.m_Output_Type = DataType::Signed64;
    Sizes dims = SizesOf(x);
    dims[axis] = 1;
    return in.Reshape(in.Add(LayerType::ArgMinMax, search, {x}), dims);
}

std::span<const Operator> ReductionOperators() { return kReduction; }

} // namespace tenon::onnx
