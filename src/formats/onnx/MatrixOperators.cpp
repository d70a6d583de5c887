#include "formats/onnx/Operators.hpp"

#include <algorithm>
#include <sstream>

namespace tenon::onnx {
namespace {

using namespace armnn;

/// Those of a dense layer are never empty.
bool CanBeWeights(const Operand& matrix) { return !matrix.HasFreeSize() && CountOf(matrix) != 0; }

Operand ImportMatMul(Importer& in) { return MultiplyMatrices(in, in.Input(), in.Input(1)); }

Operand ImportGemm(Importer& in) {
    Require((RankOf(in.Input()) == 2 || !in.Flag("transA")) && RankOf(in.Input(1)) == 2,
            "the second input, and any that is transposed, must be a matrix");
    const Operand left = in.Flag("transA") ? in.Transpose(in.Input(), {1, 0}) : in.Input();
    const auto scaled = [&](const Operand& x, float factor) {
        return factor == 1 ? x : in.Times(x, in.Scalar(factor));
    };
    const Operand right = in.Input(1);
    const Operand product =
        scaled(in.Flag("transB") && CanBeWeights(right)
                   ? in.Dense(left, right)
                   : MultiplyMatrices(in, left, in.Flag("transB") ? in.Transpose(right, {1, 0}) : right),
               in.Real("alpha", 1));
    const float beta = in.Real("beta", 1);
    const std::optional<Operand> term = in.Optional(2);
    return term && beta != 0 ? in.Plus(product, scaled(*term, beta)) : product;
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

Labelled Contract(Importer& in, const Labelled& x, const Labelled& y, const std::string& wanted) {
    const auto isWanted = [&](char label) { return wanted.find(label) != std::string::npos; };
    const std::string batch = x.Those([&](char label) { return y.Has(label) && isWanted(label); });
    const std::string inner = x.Those([&](char label) { return y.Has(label) && !isWanted(label); });
    const std::string rows = x.Those([&](char label) { return !y.Has(label) && isWanted(label); });
    const std::string columns = y.Those([&](char label) { return !x.Has(label) && isWanted(label); });
    Require(AreEqual(x.SizesAlong(batch + inner), y.SizesAlong(batch + inner)),
            "a label has two sizes, and broadcasting is not supported");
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
        Require(term.size() == rank && std::set(term.begin(), term.end()).size() == rank,
                "the equation must give each input one label for each axis, and none twice");
        operands.push_back({input, term});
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
    for (size_t next = 1, used = result.labels.size(); next < operands.size(); ++next) {
        used += operands[next].labels.size();
        result = Contract(in, result, operands[next], wanted + all.substr(used));
    }
    return result.InOrder(in, wanted);
}

constexpr Operator kMatrix[] = {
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
    if (y.size() == 2 && CanBeWeights(right)) {
        FullyConnectedDescriptor dense;
        dense.m_KeepDimensions = true;
        return in.Add(LayerType::FullyConnected, dense, {left, right});
    }
    const Operand product = in.Add(LayerType::BatchMatMul, BatchMatMulDescriptor(),
                                   {x.size() == 1 ? in.Reshape(left, {1, x[0]}) : left, right});
    return x.size() == 1 ? in.Reshape(product, Squeezed(SizesOf(product), {-2})) : product;
}

std::span<const Operator> MatrixOperators() { return kMatrix; }

} // namespace tenon::onnx
