#pragma once

#include "EnumNames.hpp"
#include "Tensor.hpp"
#include "Types.hpp"

#include <cmath>
#include <ostream>
#include <set>
#include <type_traits>

namespace armnn {

constexpr const char* GetStatusAsCString(Status value) { return NameOf(value); }
constexpr const char* GetDataTypeName(DataType value) { return NameOf(value); }
constexpr const char* GetDataLayoutName(DataLayout value) { return NameOf(value); }
constexpr const char* GetLayerTypeAsCString(LayerType value) { return NameOf(value); }
constexpr const char* GetActivationFunctionAsCString(ActivationFunction value) { return NameOf(value); }
constexpr const char* GetUnaryOperationAsCString(UnaryOperation value) { return NameOf(value); }
constexpr const char* GetBinaryOperationAsCString(BinaryOperation value) { return NameOf(value); }
constexpr const char* GetComparisonOperationAsCString(ComparisonOperation value) { return NameOf(value); }
constexpr const char* GetLogicalBinaryOperationAsCString(LogicalBinaryOperation value) { return NameOf(value); }
constexpr const char* GetPoolingAlgorithmAsCString(PoolingAlgorithm value) { return NameOf(value); }
constexpr const char* GetOutputShapeRoundingAsCString(OutputShapeRounding value) { return NameOf(value); }
constexpr const char* GetPaddingMethodAsCString(PaddingMethod value) { return NameOf(value); }
constexpr const char* GetPaddingModeAsCString(PaddingMode value) { return NameOf(value); }

constexpr const char* GetArgMinMaxFunctionAsCString(ArgMinMaxFunction value) { return NameOf(value); }
constexpr const char* GetReduceOperationAsCString(ReduceOperation value) { return NameOf(value); }
constexpr const char* GetResizeMethodAsCString(ResizeMethod value) { return NameOf(value); }
constexpr const char* GetScatterNdFunctionAsCString(ScatterNdFunction value) { return NameOf(value); }
constexpr const char* GetNormalizationAlgorithmChannelAsCString(NormalizationAlgorithmChannel value) {
    return NameOf(value);
}
constexpr const char* GetNormalizationAlgorithmMethodAsCString(NormalizationAlgorithmMethod value) {
    return NameOf(value);
}

constexpr const char* GetMemBlockStrategyTypeName(MemBlockStrategyType value) {
    return value == MemBlockStrategyType::SingleAxisPacking ? "SingleAxisPacking" : "MultiAxisPacking";
}

constexpr bool StrEqual(const char* left, const char* right) {
    while (*left != '\0' && *left == *right) {
        ++left;
        ++right;
    }
    return *left == *right;
}

/// Compute::Undefined for a name that is none of the built-in backends'.
constexpr Compute ParseComputeDevice(const char* name) {
    for (const Compute device : {Compute::CpuRef, Compute::CpuAcc, Compute::GpuAcc}) {
        if (StrEqual(name, GetComputeDeviceAsCString(device))) {
            return device;
        }
    }
    return Compute::Undefined;
}

/// The bytes that one element takes.
constexpr unsigned int GetDataTypeSize(DataType type) {
    switch (type) {
    case DataType::Float64:
    case DataType::Signed64:
    case DataType::UInt64:
        return 8;
    case DataType::Float32:
    case DataType::Signed32:
    case DataType::UInt32:
        return 4;
    case DataType::Float16:
    case DataType::BFloat16:
    case DataType::QSymmS16:
    case DataType::Int16:
    case DataType::UInt16:
        return 2;
    default:
        return 1;
    }
}

constexpr bool IsQuantized8BitType(DataType type) {
    return type == DataType::QAsymmU8 || type == DataType::QAsymmS8 || type == DataType::QSymmS8;
}

constexpr bool IsQuantizedType(DataType type) { return IsQuantized8BitType(type) || type == DataType::QSymmS16; }

template <typename T>
constexpr bool IsQuantizedType() {
    return std::is_integral<T>::value;
}

template <typename T>
struct IsHalfType : std::integral_constant<bool, std::is_floating_point<T>::value && sizeof(T) == 2> {};

/// Rounds halves away from zero, as Arm NN's function does, and saturates. For int8_t, uint8_t, int16_t and int32_t.
template <typename QuantizedType>
TENON_API QuantizedType Quantize(float value, float scale, int32_t offset);

template <typename QuantizedType>
float Dequantize(QuantizedType value, float scale, int32_t offset) {
    return static_cast<float>(static_cast<int64_t>(value) - offset) * scale;
}

inline void VerifyTensorInfoDataType(const TensorInfo& info, DataType type) {
    if (info.GetDataType() != type) {
        throw InvalidArgumentException(std::string("the tensor is ") + NameOf(info.GetDataType()) + ", but must be " +
                                       NameOf(type));
    }
}

inline std::ostream& operator<<(std::ostream& stream, Status status) { return stream << NameOf(status); }
TENON_API std::ostream& operator<<(std::ostream& stream, const TensorShape& shape);

} // namespace armnn
