#pragma once

#include "Types.hpp"

#include <cstddef>
#include <iterator>

namespace armnn {

/// Each enumeration's names, indexed by value. Saved models hold these names, so they never change.
/// The second parameter makes each list a partial specialization, which C++14 allows in a header.
template <typename Enum, typename T = void>
constexpr std::nullptr_t EnumNames = nullptr;

// clang-format off
template <typename T> constexpr const char* EnumNames<Status, T>[] = {"Status::Success", "Status::Failure"};
template <typename T> constexpr const char* EnumNames<DataType, T>[] = {
    "Float16", "Float32", "QAsymmU8", "Signed32", "Boolean", "QSymmS16", "QSymmS8", "QAsymmS8", "BFloat16", "Signed64",
    "UInt8", "Int8", "Int16", "Float64", "UInt16", "UInt32", "UInt64"};
template <typename T> constexpr const char* EnumNames<DataLayout, T>[] = {"Unknown", "NCHW", "NHWC", "NDHWC", "NCDHW"};
template <typename T> constexpr const char* EnumNames<ActivationFunction, T>[] = {
    "Sigmoid", "TanH", "Linear", "ReLu", "BoundedReLu", "SoftReLu", "LeakyReLu", "Abs", "Sqrt", "Square", "Elu",
    "HardSwish", "Gelu", "GeluTanh"};
template <typename T> constexpr const char* EnumNames<UnaryOperation, T>[] = {
    "Abs", "Exp", "Sqrt", "Rsqrt", "Neg", "LogicalNot", "Log", "Sin", "Ceil", "Floor", "Cos", "Round", "Erf",
    "Sinh", "Cosh"};
template <typename T> constexpr const char* EnumNames<BinaryOperation, T>[] = {
    "Add", "Div", "Maximum", "Minimum", "Mul", "Sub", "SqDiff", "Power", "FloorDiv", "Mod", "FloorMod",
    "BitwiseAnd", "BitwiseOr", "BitwiseXor"};
template <typename T> constexpr const char* EnumNames<ComparisonOperation, T>[] = {
    "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "NotEqual"};
template <typename T> constexpr const char* EnumNames<LogicalBinaryOperation, T>[] = {"LogicalAnd", "LogicalOr"};
template <typename T> constexpr const char* EnumNames<PoolingAlgorithm, T>[] = {"Max", "Average", "L2"};
template <typename T> constexpr const char* EnumNames<OutputShapeRounding, T>[] = {"Floor", "Ceiling"};
template <typename T> constexpr const char* EnumNames<PaddingMode, T>[] = {"Constant", "Reflect", "Symmetric"};
template <typename T> constexpr const char* EnumNames<PaddingMethod, T>[] = {"IgnoreValue", "Exclude"};
template <typename T> constexpr const char* EnumNames<ConvertPolicy, T>[] = {"Saturate", "Wrap"};
template <typename T> constexpr const char* EnumNames<ArgMinMaxFunction, T>[] = {"Min", "Max"};
template <typename T> constexpr const char* EnumNames<ReduceOperation, T>[] = {"Sum", "Max", "Mean", "Min", "Prod"};
template <typename T> constexpr const char* EnumNames<ResizeMethod, T>[] = {"Bilinear", "NearestNeighbor"};
template <typename T> constexpr const char* EnumNames<ScatterNdFunction, T>[] = {
    "Update", "Add", "Sub", "Max", "Min", "Mul"};
template <typename T> constexpr const char* EnumNames<NormalizationAlgorithmChannel, T>[] = {"Across", "Within"};
template <typename T> constexpr const char* EnumNames<NormalizationAlgorithmMethod, T>[] = {
    "LocalBrightness", "LocalContrast"};
template <typename T> constexpr const char* EnumNames<LayerType, T>[] = {
    "Activation", "Addition", "ArgMinMax", "BatchNormalization", "BatchToSpaceNd", "Comparison", "Concat", "Constant",
    "ConvertFp16ToFp32", "ConvertFp32ToFp16", "Convolution2d", "Debug", "DepthToSpace", "DepthwiseConvolution2d",
    "Dequantize", "DetectionPostProcess", "Division", "ElementwiseUnary", "FakeQuantization", "Fill", "Floor",
    "FullyConnected", "Gather", "Input", "InstanceNormalization", "L2Normalization", "LogicalBinary", "LogSoftmax",
    "Lstm", "QLstm", "Map", "Maximum", "Mean", "MemCopy", "MemImport", "Merge", "Minimum", "Multiplication",
    "Normalization", "Output", "Pad", "Permute", "Pooling2d", "PreCompiled", "Prelu", "Quantize", "QuantizedLstm",
    "Reshape", "Rank", "Resize", "Reduce", "Slice", "Softmax", "SpaceToBatchNd", "SpaceToDepth", "Splitter", "Stack",
    "StandIn", "StridedSlice", "Subtraction", "Switch", "Transpose", "TransposeConvolution2d", "Unmap", "Cast", "Shape",
    "UnidirectionalSequenceLstm", "ChannelShuffle", "Convolution3d", "Pooling3d", "GatherNd", "BatchMatMul",
    "ElementwiseBinary", "ReverseV2", "Tile", "Fused", "BroadcastTo", "ScatterNd", "Select", "CumulativeSum",
    "Recurrent", "Dft", "Random",
    "TopK", "NonMaxSuppression", "NonZero", "Unique",
    "GridSample", "BitCast",
    "LayerNorm", "Attention", "Rotary", "CacheUpdate",
    "DynamicQuantize", "IntegerDense", "BlockDense", "BlockGather",
    "ControlFlow",
    "SizeList", "Iota", "ResizeTable", "ResampleTable"};
// clang-format on

/// How many values an enumeration has, counted from 0.
template <typename Enum>
constexpr size_t EnumCount() {
    return sizeof(EnumNames<Enum>) / sizeof(const char*);
}

/// An enumerator's name, or "Unknown" for a value that has none.
template <typename Enum>
constexpr const char* NameOf(Enum value) {
    const auto index = static_cast<size_t>(value);
    return index < EnumCount<Enum>() ? EnumNames<Enum>[index] : "Unknown";
}

} // namespace armnn
