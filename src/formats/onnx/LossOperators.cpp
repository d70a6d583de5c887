#include "formats/onnx/Operators.hpp"

#include <tenon/Elements.hpp>

// The losses that score a classifier's output against its labels.
namespace tenon::onnx {
namespace {

using namespace armnn;

/// `logarithms` has the classes along axis 1. The labels and the classes' weights are inputs 1 and 2.
Operand LossOf(Importer& in, const Operand& logarithms) {
    const Sizes sizes = SizesOf(logarithms);
    const Sizes labelled = SizesOf(in.Input(1));
    Sizes withoutClasses = sizes.Part(std::min<size_t>(sizes.size(), 2), sizes.size());
    withoutClasses.insert(withoutClasses.begin(), sizes.empty() ? 0 : sizes[0]);
    Require(AreEqual(labelled, withoutClasses) & (sizes.size() >= 2 && IsIntegerType(in.Input(1).info.GetDataType())),
            "the labels {} must be integers, one for each set of scores in {}", in.Input(1), sizes);
    const Size count = CountOf(labelled);
    const Operand given = in.Reshape(in.Convert(in.Input(1), DataType::Signed64), {count});
    const Operand counts = in.Attribute("ignore_index", AttributeProto::INT) != nullptr
                               ? Compare(in, ComparisonOperation::NotEqual, given, in.Long(in.Int("ignore_index")))
                               : in.Filled({count}, {{1}, DataType::Boolean}, 1);
    const Operand labels = Choose(in, counts, given, in.Long(0));

    const Operand rows = in.Reshape(in.ToChannelsLast(logarithms, DataLayout::NCHW), {count, sizes[1]});
    const std::optional<Operand> ofClasses = in.Optional(2);
    const Operand weights = ofClasses ? in.Gather(in.Reshape(*ofClasses, {sizes[1]}), 0, labels) : in.Like(rows, 1);
    const Operand zero = in.Like(rows, 0);
    const Operand losses =
        Choose(in, counts, in.Times(in.Unary(UnaryOperation::Neg, GatherInEachRow(in, rows, labels)), weights), zero);

    const std::string reduction = in.Choice("reduction", {"mean", "sum", "none"});
    if (reduction == "none") {
        return in.Reshape(losses, labelled);
    }
    const auto total = [&](const Operand& terms) {
        return in.Reshape(in.Reduce(ReduceOperation::Sum, terms, {0}), {});
    };
    return reduction == "sum" ? total(losses) : in.Over(total(losses), total(Choose(in, counts, weights, zero)));
}

Operand ImportNegativeLogLikelihoodLoss(Importer& in) { return LossOf(in, in.Input()); }

Operand ImportSoftmaxCrossEntropyLoss(Importer& in) {
    LogSoftmaxDescriptor overClasses;
    overClasses.m_Axis = 1;
    const Operand logarithms = in.Add(LayerType::LogSoftmax, overClasses, {in.Input()});
    in.SetOutputs(1, {logarithms});
    return LossOf(in, logarithms);
}

constexpr Operator kLoss[] = {
    {"NegativeLogLikelihoodLoss", ImportNegativeLogLikelihoodLoss},
    {"SoftmaxCrossEntropyLoss", ImportSoftmaxCrossEntropyLoss},
};

} // namespace

std::span<const Operator> LossOperators() { return kLoss; }

} // namespace tenon::onnx
