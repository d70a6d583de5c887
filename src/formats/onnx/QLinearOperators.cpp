#include "formats/onnx/Operators.hpp"
#include "formats/onnx/Quantization.hpp"

// The QOperator format: operators of bytes that bring their scales and zero points as inputs. Each is read as its
// operator of floats between a dequantization and a quantization, which the optimizer makes one layer of bytes.
namespace tenon::onnx {
namespace {

using namespace armnn;

/// In the type of the input at `like`, with the scale and zero point from `slot` on.
Operand StoredAt(Importer& in, const Operand& reals, size_t slot, size_t like = 0) {
    return Quantized(in, reals, QuantizationAt(in, slot), in.Input(like).info.GetDataType());
}

/// `function` of input 0 with its channels first, in the layout that the node states.
template <typename Function>
Operand InStatedLayout(Importer& in, Function function) {
    const DataLayout moved = in.Flag("channels_last") ? DataLayout::NCHW : DataLayout::NHWC;
    return in.ToChannelsLast(function(in.ToLayout(RealsAt(in, 0), moved)), moved);
}

/// A bias counts in the product of the scales of the two factors, which are inputs 1 and 4.
std::optional<Operand> RealBiasAt(Importer& in, size_t slot) {
    const std::optional<Operand> bias = in.Optional(slot);
    return bias ? std::optional(in.Times(in.ToFloat(*bias), in.Times(in.Input(1), in.Input(4)))) : std::nullopt;
}

Operand ImportQLinearConv(Importer& in) {
    const auto convolve = [&](const Operand& x) { return Convolve(in, x, RealsAt(in, 3, 0), RealBiasAt(in, 8)); };
    return StoredAt(in, InStatedLayout(in, convolve), 6);
}

Operand ImportQLinearMatMul(Importer& in) {
    const Operand left = RealsAt(in, 0, -2);
    return Quantized(in, MultiplyMatrices(in, left, RealsAt(in, 3, -1)), QuantizationAt(in, 6, -2));
}

/// Alpha scales the bias too. Without a scale for the output, that is floats.
Operand ImportQGemm(Importer& in) {
    std::optional<Operand> bias = RealBiasAt(in, 6);
    if (bias && in.Real("alpha", 1) != 1) {
        bias = in.Times(*bias, in.Scalar(in.Real("alpha", 1)));
    }
    const Operand left = RealsAt(in, 0);
    const Operand sums = Gemm(in, left, RealsAt(in, 3, in.Flag("transB") ? 0 : 1), bias);
    return in.Optional(7) ? StoredAt(in, sums, 7) : sums;
}

template <BinaryOperation Operation>
Operand QuantizedBinary(Importer& in) {
    const Operand left = RealsAt(in, 0);
    return StoredAt(in, in.Binary(Operation, left, RealsAt(in, 3)), 6);
}

Operand ImportQLinearAveragePool(Importer& in) {
    return StoredAt(in, InStatedLayout(in, [&](const Operand& x) { return Pooled(in, PoolingAlgorithm::Average, x); }),
                    3);
}

Operand ImportQLinearGlobalAveragePool(Importer& in) {
    Require(RankOf(in.Input()) > 2, "the input must have 3 dimensions or more");
    const auto mean = [&](const Operand& x) { return in.Reduce(ReduceOperation::Mean, x, AxesFrom(2, RankOf(x))); };
    return StoredAt(in, InStatedLayout(in, mean), 3);
}

Operand ImportNhwcMaxPool(Importer& in) {
    const Operand x = in.ToLayout(in.Input(), DataLayout::NCHW);
    return in.ToChannelsLast(Pooled(in, PoolingAlgorithm::Max, x), DataLayout::NCHW);
}

Operand ImportQLinearReduceMean(Importer& in) {
    const Numbers axes = in.List("axes").value_or(Numbers());
    return StoredAt(in, ReduceAxes(in, ReduceOperation::Mean, RealsAt(in, 0), axes, in.Flag("keepdims", true)), 3);
}

Operand ImportQLinearConcat(Importer& in) {
    std::vector<Operand> parts = {RealsAt(in, 2)};
    for (size_t slot = 5; in.Optional(slot); slot += 3) {
        parts.push_back(RealsAt(in, slot));
    }
    return StoredAt(in, Concatenate(in, parts, in.Int("axis")), 0, 2);
}

Operand ImportQLinearLeakyRelu(Importer& in) {
    return StoredAt(in, in.Activate({ActivationFunction::LeakyReLu, in.Real("alpha", 0.01F)}, RealsAt(in, 0)), 3);
}

Operand ImportQLinearSigmoid(Importer& in) {
    return StoredAt(in, in.Activate(ActivationFunction::Sigmoid, RealsAt(in, 0)), 3);
}

/// For a Softmax from before opset 13, a line is all axes from the named one on.
Operand ImportQLinearSoftmax(Importer& in) {
    const Sizes sizes = SizesOf(in.Input());
    const auto [outer, length, inner] = AroundAxis(sizes, AxisAmong(in.Int("axis", -1), sizes.size()));
    const Sizes lines = in.Int("opset") < 13 || inner == 1 ? Sizes{outer, length * inner} : Sizes{outer, length, inner};
    SoftmaxDescriptor softmax;
    softmax.m_Axis = 1;
    return StoredAt(in, in.Reshape(in.Add(LayerType::Softmax, softmax, {in.Reshape(RealsAt(in, 0), lines)}), sizes), 3);
}

Operand ImportQLinearWhere(Importer& in) {
    const Operand ifSo = RealsAt(in, 1);
    return StoredAt(in, Choose(in, in.Input(), ifSo, RealsAt(in, 4)), 7, 1);
}

constexpr Operator kQLinear[] = {
    {"com.microsoft.NhwcMaxPool", ImportNhwcMaxPool},
    {"com.microsoft.QGemm", ImportQGemm},
    {"com.microsoft.QLinearAdd", QuantizedBinary<BinaryOperation::Add>},
    {"com.microsoft.QLinearAveragePool", ImportQLinearAveragePool},
    {"com.microsoft.QLinearConcat", ImportQLinearConcat},
    {"com.microsoft.QLinearConv", ImportQLinearConv},
    {"com.microsoft.QLinearGlobalAveragePool", ImportQLinearGlobalAveragePool},
    {"com.microsoft.QLinearLeakyRelu", ImportQLinearLeakyRelu},
    {"com.microsoft.QLinearMul", QuantizedBinary<BinaryOperation::Mul>},
    {"com.microsoft.QLinearReduceMean", ImportQLinearReduceMean},
    {"com.microsoft.QLinearSigmoid", ImportQLinearSigmoid},
    {"com.microsoft.QLinearSoftmax", ImportQLinearSoftmax},
    {"com.microsoft.QLinearWhere", ImportQLinearWhere},
    {"QLinearConv", ImportQLinearConv},
    {"QLinearMatMul", ImportQLinearMatMul},
};

} // namespace

std::span<const Operator> QLinearOperators() { return kQLinear; }

} // namespace tenon::onnx
