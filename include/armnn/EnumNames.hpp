#pragma once

#include "Types.hpp"

#include <iterator>

namespace armnn {

/// Each enumeration's names, indexed by value. Saved models hold these names, so they never change.
template <typename Enum>
inline constexpr std::nullptr_t EnumNames = nullptr;

// clang-format off
template <> inline constexpr const char* EnumNames<Status>[] = {"Status::Success", "Status::Failure"};
template <> inline constexpr const char* EnumNames<DataType>[] = {
    "Float16", "Float32", "QAsymmU8", "Signed32", "Boolean", "QSymmS16", "QSymmS8", "QAsymmS8", "BFloat16", "Signed64",
    "UInt8", "Int8", "Int16"};
template <> inline constexpr const char* EnumNames<DataLayout>[] = {"Unknown", "NCHW", "NHWC", "NDHWC", "NCDHW"};
template <> inline constexpr const char* EnumNames<ActivationFunction>[] = {
    "Sigmoid", "TanH", "Linear", "ReLu", "BoundedReLu", "SoftReLu", "LeakyReLu", "Abs", "Sqrt", "Square", "Elu",
    "HardSwish", "Gelu", "GeluTanh"};
template <> inline constexpr const char* EnumNames<UnaryOperation>[] = {
    "Abs", "Exp", "Sqrt", "Rsqrt", "Neg", "LogicalNot", "Log", "Sin", "Ceil", "Floor", "Cos", "Round", "Erf"};
template <> inline constexpr const char* EnumNames<BinaryOperation>[] = {
    "Add", "Div", "Maximum", "Minimum", "Mul", "Sub", "SqDiff", "Power", "FloorDiv"};
template <> inline constexpr const char* EnumNames<ComparisonOperation>[] = {
    "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "NotEqual"};
template <> inline constexpr const char* EnumNames<LogicalBinaryOperation>[] = {"LogicalAnd", "LogicalOr"};
template <> inline constexpr const char* EnumNames<PoolingAlgorithm>[] = {"Max", "Average", "L2"};
template <> inline constexpr const char* EnumNames<OutputShapeRounding>[] = {"Floor", "Ceiling"};
template <> inline constexpr const char* EnumNames<PaddingMode>[] = {"Constant", "Reflect", "Symmetric"};
template <> inline constexpr const char* EnumNames<PaddingMethod>[] = {"IgnoreValue", "Exclude"};
template <> inline constexpr const char* EnumNames<ConvertPolicy>[] = {"Saturate", "Wrap"};
template <> inline constexpr const char* EnumNames<ArgMinMaxFunction>[] = {"Min", "Max"};
template <> inline constexpr const char* EnumNames<ReduceOperation>[] = {"Sum", "Max", "Mean", "Min", "Prod"};
template <> inline constexpr const char* EnumNames<ResizeMethod>[] = {"Bilinear", "NearestNeighbor"};
template <> inline constexpr const char* EnumNames<ScatterNdFunction>[] = {"Update", "Add", "Sub", "Max", "Min", "Mul"};
template <> inline constexpr const char* EnumNames<NormalizationAlgorithmChannel>[] = {"Across", "Within"};
template <> inline constexpr const char* EnumNames<NormalizationAlgorithmMethod>[] = {
    "LocalBrightness", "LocalContrast"};
template <> inline constexpr const char* EnumNames<LayerType>[] = {
    "Activation", "Addition", "ArgMinMax", "BatchNormalization", "BatchToSpaceNd", "Comparison", "Concat", "Constant",
    "ConvertFp16ToFp32", "ConvertFp32ToFp16", "Convolution2d", "Debug", "DepthToSpace", "DepthwiseConvolution2d",
    "Dequantize", "DetectionPostProcess", "Division", "ElementwiseUnary", "FakeQuantization", "Fill", "Floor",
    "FullyConnected", "Gather", "Input", "InstanceNormalization", "L2Normalization", "LogicalBinary", "LogSoftmax",
    "Lstm", "QLstm", "Map", "Maximum", "Mean", "MemCopy", "MemImport", "Merge", "Minimum", "Multiplication",
    "Normalization", "Output", "Pad", "Permute", "Pooling2d", "PreCompiled", "Prelu", "Quantize", "QuantizedLstm",
    "Reshape", "Rank", "Resize", "Reduce", "Slice", "Softmax", "SpaceToBatchNd", "SpaceToDepth", "Splitter", "Stack",
    "StandIn", "StridedSlice", "Subtraction", "Switch", "Transpose", "TransposeConvolution2d", "Unmap", "Cast", "Shape",
    "UnidirectionalSequenceLstm", "ChannelShuffle", "Convolution3d", "Pooling3d", "GatherNd", "BatchMatMul",
    "ElementwiseBinary", "ReverseV2", "Tile", "Fused", "BroadcastTo", "ScatterNd", "Select"};
// clang-format on

/// An enumerator's name, or "Unknown" for a value that has none.
template <typename Enum>
constexpr const char* NameOf(Enum value) {
    const auto index = static_cast<size_t>(value);
    return index < std::size(EnumNames<Enum>) ? EnumNames<Enum>[index] : "Unknown";
}

} // namespace armnn
