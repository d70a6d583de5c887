#pragma once

#include "formats/onnx/Importer.hpp"
#include "ops/IntegerProducts.hpp"

#include <span>

// The tables of ONNX's operators, and what their files share.
namespace tenon::onnx {

struct Operator {
    std::string_view name;
    Operand (*import)(Importer& in);
};

std::span<const Operator> ActivationOperators();
std::span<const Operator> AttentionOperators();
std::span<const Operator> BlockOperators();
std::span<const Operator> ControlOperators();
std::span<const Operator> CastOperators();
std::span<const Operator> ElementwiseOperators();
std::span<const Operator> FusedAttentionOperators();
std::span<const Operator> GateOperators();
std::span<const Operator> IndexOperators();
std::span<const Operator> IntegerOperators();
std::span<const Operator> InverseOperators();
std::span<const Operator> LayerNormOperators();
std::span<const Operator> LinearAttentionOperators();
std::span<const Operator> LossOperators();
std::span<const Operator> MatrixOperators();
std::span<const Operator> MovementOperators();
std::span<const Operator> PoolOperators();
std::span<const Operator> QLinearOperators();
std::span<const Operator> QuantizedOperators();
std::span<const Operator> RecurrentOperators();
std::span<const Operator> ReductionOperators();
std::span<const Operator> ResizeOperators();
std::span<const Operator> SequenceOperators();
std::span<const Operator> SelectionOperators();
std::span<const Operator> SpectralOperators();
std::span<const Operator> SamplingOperators();
std::span<const Operator> SeriesOperators();
std::span<const Operator> WindowOperators();

/// Null if we lack it.
const Operator* FindOperator(const NodeProto& node);

/// As Conv, with the node's attributes.
Operand Convolve(Importer& in, const Operand& x, const Operand& weights, const std::optional<Operand>& bias = {});
/// The same for floats that are whole numbers. Its sums are exact if fp32 holds them.
Operand ConvolveIntegers(Importer& in, const Operand& x, const Operand& weights);
/// As ConvInteger, for a line or an image whose channels are one group.
Operand ConvolveOneGroupOfBytes(Importer& in, const Bytes& x, const Bytes& weights);
/// As MaxPool's first output or as AveragePool, with the node's attributes.
Operand Pooled(Importer& in, armnn::PoolingAlgorithm algorithm, const Operand& input);
/// As Gemm, with the node's attributes.
Operand Gemm(Importer& in, const Operand& a, const Operand& b, const std::optional<Operand>& term);
/// As MatMul.
Operand MultiplyMatrices(Importer& in, const Operand& left, const Operand& right);

/// The nearest values of a narrow type of floats, as Float32, by the node's attributes 'saturate' and 'round_mode'.
Operand RoundedToFloats(Importer& in, const Operand& given, const NarrowType& type);
/// Where the largest or the smallest value is, as Signed64. The axis stays.
Operand Search(Importer& in, armnn::ArgMinMaxFunction function, const Operand& x, size_t axis);
/// A Gather along axis 1, in which each place along axis 0 has indices of its own.
Operand GatherInEachRow(Importer& in, const Operand& x, const Operand& indices);

/// One value for each place along an axis, shaped to broadcast over a tensor of this rank.
Operand Along(Importer& in, const Operand& values, size_t axis, size_t rank);
/// `count` elements along an axis, from `start` on and `step` apart.
Operand Stepping(Importer& in, const Operand& x, size_t axis, Size start, Size count, int64_t step);
Operand Reversed(Importer& in, const Operand& x, size_t axis);
/// Joins tensors of one shape along a new axis.
Operand Stack(Importer& in, OperandList parts, size_t axis);
/// 0, 1, 2 and so on, as Signed64.
inline Operand Counting(Importer& in, Size count) { return in.Counting(count, DataType::Signed64); }

} // namespace tenon::onnx
