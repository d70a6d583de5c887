#include "formats/onnx/Operators.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>
#include <cmath>
#include <sstream>

namespace tenon::onnx {
namespace {

using namespace armnn;

/// Those of a dense layer are never empty.
bool CanBeWeights(const Operand& matrix) { return !matrix.HasFreeSize() && CountOf(matrix) != 0; }

Operand ImportMatMul(Importer& in) { return MultiplyMatrices(in, in.Input(), in.Input(1)); }

Operand WithMatricesTransposed(Importer& in, const Operand& x) {
    Dims axes = AxesFrom(0, RankOf(x));
    if (axes.size() >= 2) {
        std::swap(axes[axes.size() - 2], axes.back());
    }
    return in.Transpose(x, axes);
}

/// Times one of the node's attributes.
Operand ScaledBy(Importer& in, const Operand& x, const char* name) {
    const float factor = in.Real(name, 1);
    Require(!IsIntegerType(x.info.GetDataType()) || factor == std::trunc(factor),
            "{} must be a whole number for integers", name);
    return factor == 1 ? x : in.Times(x, in.Like(x, factor));
}

/// Integers have no product of their own, so each term is formed and they are summed. They wrap.
Operand MultiplyIntegers(Importer& in, const Operand& left, const Operand& right) {
    Sizes x = SizesOf(left);
    Sizes y = SizesOf(right);
    Require(IsEqual(x.back(), y[y.size() - 2]), "{} can't be multiplied by {}", x, y);
    if (x.size() > 1) {
        y.insert(y.end() - 2, 1);
    }
    x.push_back(1);
    return ReduceAxes(in, ReduceOperation::Sum, in.Times(in.Reshape(left, x), in.Reshape(right, y)), {-2}, false);
}

Operand ImportGemm(Importer& in) { return Gemm(in, in.Input(), in.Input(1), in.Optional(2)); }

/// With 'transBatch', a factor's first axis is that of its matrices' rows.
Operand ImportFusedMatMul(Importer& in) {
    const auto factor = [&](size_t slot, const std::string& letter) {
        Dims axes = AxesFrom(0, RankOf(in.Input(slot)));
        if (in.Flag("transBatch" + letter) && axes.size() > 2) {
            std::rotate(axes.begin(), axes.begin() + 1, axes.end() - 1);
        }
        const Operand x = in.Transpose(in.Input(slot), axes);
        return in.Flag("trans" + letter) ? WithMatricesTransposed(in, x) : x;
    };
    const Operand left = factor(0, "A");
    return ScaledBy(in, MultiplyMatrices(in, left, factor(1, "B")), "alpha");
}

/// By Gauss's elimination, with each column's largest value as its pivot. Each round leaves matrices that are one
/// smaller.
Operand ImportDet(Importer& in) {
    constexpr int64_t kLargest = 256;
    const Sizes sizes = SizesOf(in.Input());
    Require(sizes.size() >= 2 ? IsEqual(sizes[sizes.size() - 2], sizes.back()) & (sizes.back() <= kLargest)
                              : Condition(false),
            "the input {} must have square matrices of up to {} rows", sizes, kLargest);
    const Sizes batch = sizes.Part(0, sizes.size() - 2);
    const int64_t order = sizes.back().Number();
    Operand x = in.Reshape(in.Input(), {CountOf(batch), order, order});
    Operand product = in.Filled({CountOf(batch), 1, 1}, x.info, 1);
    for (int64_t rest = order - 1; rest >= 0; --rest) {
        const Operand place =
            Search(in, ArgMinMaxFunction::Max, in.Unary(UnaryOperation::Abs, in.SliceAxis(x, 2, 0, 1)), 1);
        const Operand row = GatherInEachRow(in, x, in.Reshape(place, {CountOf(batch), 1}));
        const Operand pivot = in.SliceAxis(row, 2, 0, 1);

        // The first row takes the place of the pivot's, and a swap changes the sign.
        const Operand stays = Compare(in, ComparisonOperation::Equal, place, in.Long(0));
        product = in.Times(product, Choose(in, stays, pivot, in.Unary(UnaryOperation::Neg, pivot)));
        const Operand isPivot =
            Compare(in, ComparisonOperation::Equal, place, in.Reshape(Counting(in, rest + 1), {rest + 1, 1}));
        const Operand others = in.SliceAxis(Choose(in, isPivot, in.SliceAxis(x, 1, 0, 1), x), 1, 1, rest);
        const Operand divisor =
            Choose(in, Compare(in, ComparisonOperation::Equal, pivot, in.Like(x, 0)), in.Like(x, 1), pivot);
        const Operand factors = in.Over(in.SliceAxis(others, 2, 0, 1), divisor);
        x = in.Minus(in.SliceAxis(others, 2, 1, rest), in.Times(factors, in.SliceAxis(row, 2, 1, rest)));
    }
    return in.Reshape(product, batch);
}

/// A tensor with a letter for each axis. Those of an ellipsis are digits, which count from its end.
struct Labelled {
    Operand tensor;
    std::string labels;

    bool Has(char label) const { return labels.find(label) != std::string::npos; }

    Sizes SizesAlong(const std::string& some) const {
        Sizes sizes;
        std::ranges::transform(some, std::back_inserter(sizes),
                               [&](char label) { return SizesOf(tensor)[labels.find(label)]; });
        return sizes;
    }

    /// The labels that pass a test.
    template <typename Test>
    std::string Those(Test test) const {
        std::string some;
        std::ranges::copy_if(labels, std::back_inserter(some), test);
        return some;
    }

    /// Summed over all other labels.
    Operand InOrder(Importer& in, const std::string& order) const {
        Dims axes;
        for (const char label : order + Those([&](char other) { return order.find(other) == std::string::npos; })) {
            Require(Has(label) && std::ranges::count(axes, labels.find(label)) == 0,
                    "the equation's result has a label twice, or one that no input has");
            axes.push_back(labels.find(label));
        }
        const Operand moved = in.Transpose(tensor, axes);
        return order.size() == axes.size()
                   ? moved
                   : in.Reshape(in.Reduce(ReduceOperation::Sum, moved, AxesFrom(order.size(), axes.size())),
                                SizesAlong(order));
    }
};

std::string WithoutEllipsis(std::string term, size_t count) {
    const size_t place = term.find("...");
    return place == std::string::npos
               ? term
               : term.replace(place, 3, std::string("543210").substr(6 - std::min<size_t>(count, 6)));
}

/// Where two axes have one label, only their diagonal is kept.
Labelled WithoutRepeats(Importer& in, const Labelled& x) {
    const std::string repeated = x.Those([&](char label) { return std::ranges::count(x.labels, label) > 1; });
    if (repeated.empty()) {
        return x;
    }
    const size_t first = x.labels.find(repeated[0]);
    const size_t last = x.labels.rfind(repeated[0]);
    Dims axes = {first, last};
    std::ranges::copy_if(AxesFrom(0, x.labels.size()), std::back_inserter(axes),
                         [&](size_t axis) { return axis != first && axis != last; });
    const Operand moved = in.Transpose(x.tensor, axes);
    Sizes sizes = SizesOf(moved);
    const Size side = sizes[0];
    Require(IsEqual(side, sizes[1]), "the label '{}' has two sizes", Printable(repeated.substr(0, 1)));
    sizes.erase(sizes.begin());
    sizes[0] = side * side;
    const Operand diagonal = in.Gather(in.Reshape(moved, sizes), 0, in.Times(Counting(in, side), in.Long(side + 1)));
    return WithoutRepeats(in, {diagonal, repeated[0] + std::string(x.labels).erase(last, 1).erase(first, 1)});
}

/// With each axis of the size 1 as long as the other's of that label.
Labelled StretchedLike(Importer& in, const Labelled& x, const Labelled& other) {
    Sizes sizes = SizesOf(x.tensor);
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
        if (sizes[axis] == 1 && other.Has(x.labels[axis])) {
            sizes[axis] = other.SizesAlong({x.labels[axis]})[0];
        }
    }
    return {in.BroadcastTo(x.tensor, sizes), x.labels};
}

Labelled Contract(Importer& in, const Labelled& x, const Labelled& y, const std::string& wanted) {
    const auto isWanted = [&](char label) { return wanted.find(label) != std::string::npos; };
    const std::string batch = x.Those([&](char label) { return y.Has(label) && isWanted(label); });
    const std::string inner = x.Those([&](char label) { return y.Has(label) && !isWanted(label); });
    const std::string rows = x.Those([&](char label) { return !y.Has(label) && isWanted(label); });
    const std::string columns = y.Those([&](char label) { return !x.Has(label) && isWanted(label); });
    Require(AreEqual(x.SizesAlong(batch + inner), y.SizesAlong(batch + inner)), "a label has two sizes");
    const auto matrices = [&](const Labelled& side, const std::string& height, const std::string& width) {
        Sizes dims = {CountOf(side.SizesAlong(batch)), CountOf(side.SizesAlong(height)),
                      CountOf(side.SizesAlong(width))};
        return in.Reshape(side.InOrder(in, batch + height + width),
                          {dims.begin() + (batch.empty() ? 1 : 0), dims.end()});
    };
    Sizes dims = x.SizesAlong(batch + rows);
    std::ranges::copy(y.SizesAlong(columns), std::back_inserter(dims));
    const Operand left = matrices(x, rows, inner);
    return {in.Reshape(MultiplyMatrices(in, left, matrices(y, inner, columns)), dims), batch + rows + columns};
}

Operand ImportEinsum(Importer& in) {
    const AttributeProto* attribute = in.Attribute("equation", AttributeProto::STRING);
    std::string equation = attribute != nullptr ? attribute->s() : "";
    std::erase(equation, ' ');
    const size_t arrow = equation.find("->");
    std::istringstream terms(equation.substr(0, arrow));
    std::vector<Labelled> operands;
    std::string all;
    size_t unnamed = 0;
    for (const Operand& input : in.Inputs()) {
        std::string term;
        std::getline(terms, term, ',');
        const size_t rank = RankOf(input);
        const size_t dotted = term.find("...") == std::string::npos ? 0 : rank + 3 - std::min(term.size(), rank + 3);
        unnamed = std::max(unnamed, dotted);
        term = WithoutEllipsis(term, dotted);
        Require(term.size() == rank, "the equation must give each input one label for each axis");
        operands.push_back(WithoutRepeats(in, {input, term}));
        all += term;
    }

    std::string wanted = arrow == std::string::npos ? "..." : equation.substr(arrow + 2);
    for (const char label : std::set(all.begin(), all.end())) {
        if (arrow == std::string::npos && label > '9' && std::ranges::count(all, label) == 1) {
            wanted += label;
        }
    }
    wanted = WithoutEllipsis(wanted, unnamed);
    Labelled result = operands[0];
    for (size_t next = 1; next < operands.size(); ++next) {
        std::string needed = wanted;
        for (size_t later = next + 1; later < operands.size(); ++later) {
            needed += operands[later].labels;
        }
        result = StretchedLike(in, result, operands[next]);
        result = Contract(in, result, StretchedLike(in, operands[next], result), needed);
    }
    return result.InOrder(in, wanted);
}

constexpr Operator kMatrix[] = {
    {"com.microsoft.FusedMatMul", ImportFusedMatMul},
    {"com.microsoft.TransposeMatMul", ImportFusedMatMul},
    {"Det", ImportDet},
    {"Einsum", ImportEinsum},
    {"Gemm", ImportGemm},
    {"MatMul", ImportMatMul},
};

} // namespace

Operand MultiplyMatrices(Importer& in, const Operand& left, const Operand& right) {
    const Sizes x = SizesOf(left);
    const Sizes y = SizesOf(right);
    Require(!x.empty() && !y.empty(), "a scalar is no matrix");
    if (y.size() == 1) {
        return in.Reshape(MultiplyMatrices(in, left, in.Reshape(right, {y[0], 1})), x.Part(0, x.size() - 1));
    }
    if (IsIntegerType(left.info.GetDataType())) {
        return MultiplyIntegers(in, left, right);
    }
    if (y.size() == 2 && CanBeWeights(right)) {
        FullyConnectedDescriptor dense;
        dense.m_KeepDimensions = true;
        return in.Add(LayerType::FullyConnected, dense, {left, right});
    }
    const Operand product = in.Add(LayerType::BatchMatMul, BatchMatMulDescriptor(),
                                   {x.size() == 1 ? in.Reshape(left, {1, x[0]}) : left, right});
    return x.size() == 1 ? in.Reshape(product, Squeezed(SizesOf(product), {-2})) : product;
}

Operand Gemm(Importer& in, const Operand& a, const Operand& b, const std::optional<Operand>& term) {
    Require(RankOf(b) == 2, "the second input must be a matrix");
    const Operand left = in.Flag("transA") ? WithMatricesTransposed(in, a) : a;
    const bool isDense = in.Flag("transB") && CanBeWeights(b) && !IsIntegerType(b.info.GetDataType());
    const Operand product = ScaledBy(
        in, isDense ? in.Dense(left, b) : MultiplyMatrices(in, left, in.Flag("transB") ? in.Transpose(b, {1, 0}) : b),
        "alpha");
    return in.Real("beta", 1) != 0 && term ? in.Plus(product, ScaledBy(in, *term, "beta")) : product;
}

std::span<const Operator> MatrixOperators() { return kMatrix; }

} // namespace tenon::onnx
