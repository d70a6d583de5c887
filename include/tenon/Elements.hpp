#pragma once

#include "Dims.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

// How single elements are read, written and rounded. These are the formulas of docs/numerics.md: a kernel that is to
// give the same bytes as CpuRef must match them.
namespace tenon {

constexpr bool IsFloatType(DataType type) {
    return type == DataType::Float32 || type == DataType::Float16 || type == DataType::Float64;
}

/// All that a tensor of a valid layer can have.
inline constexpr DataType kDataTypes[] = {
    DataType::Float16,  DataType::Float32,  DataType::QAsymmU8, DataType::Signed32,
    DataType::Boolean,  DataType::QSymmS16, DataType::QSymmS8,  DataType::QAsymmS8,
    DataType::Signed64, DataType::UInt8,    DataType::Int8,     DataType::Int16,
    DataType::Float64,  DataType::UInt16,   DataType::UInt32,   DataType::UInt64};

constexpr bool IsUnsignedType(DataType type) {
    return type == DataType::UInt8 || type == DataType::UInt16 || type == DataType::UInt32 || type == DataType::UInt64;
}

/// Whether a factory's row that names no type takes this one. The others must be named, so that they never reach a
/// kernel that takes every float to fit in fp32, or every integer wider than a byte to have a sign.
constexpr bool IsUsualType(DataType type) {
    return type != DataType::Float64 && (type == DataType::UInt8 || !IsUnsignedType(type));
}

/// The type that stores the same bytes without a scale: Int8 for QAsymmS8, and so on.
constexpr DataType PlainType(DataType type) {
    switch (type) {
    case DataType::QAsymmU8:
        return DataType::UInt8;
    case DataType::QAsymmS8:
    case DataType::QSymmS8:
        return DataType::Int8;
    case DataType::QSymmS16:
        return DataType::Int16;
    default:
        return type;
    }
}

constexpr bool IsIntegerType(DataType type) {
    return IsUnsignedType(type) || type == DataType::Int8 || type == DataType::Int16 || type == DataType::Signed32 ||
           type == DataType::Signed64;
}

struct IntegerRange {
    int64_t lowest;
    int64_t highest;
};

/// The values that an integer, quantized or Boolean type stores. For UInt64, only those that an int64_t holds.
constexpr IntegerRange RangeOf(DataType type) {
    switch (PlainType(type)) {
    case DataType::Boolean:
        return {0, 1};
    case DataType::UInt8:
        return {0, UINT8_MAX};
    case DataType::Int8:
        return {INT8_MIN, INT8_MAX};
    case DataType::Int16:
        return {INT16_MIN, INT16_MAX};
    case DataType::Signed32:
        return {INT32_MIN, INT32_MAX};
    case DataType::UInt16:
        return {0, UINT16_MAX};
    case DataType::UInt32:
        return {0, UINT32_MAX};
    case DataType::UInt64:
        return {0, INT64_MAX};
    default:
        return {INT64_MIN, INT64_MAX};
    }
}

TENON_API float FloatFromHalf(uint16_t bits);

/// Rounds to nearest, halves to even.
TENON_API uint16_t HalfFromFloat(float value);

/// Drops the fraction and saturates. NaN becomes 0.
inline int64_t Truncate(double value, IntegerRange range) {
    if (std::isnan(value)) {
        return 0;
    }
    if (value >= static_cast<double>(range.highest)) {
        return range.highest;
    }
    return value <= static_cast<double>(range.lowest) ? range.lowest : static_cast<int64_t>(value);
}

/// A data type with its scale and offset, which are 1 and 0 unless it is quantized. Buffers need no alignment.
struct TENON_API ElementType {
    ElementType() = default;
    explicit ElementType(DataType plain) : type(plain) {}
    explicit ElementType(const TensorInfo& info);

    bool IsQuantized() const { return armnn::IsQuantizedType(type); }
    size_t Size() const { return armnn::GetDataTypeSize(type); }
    bool operator==(const ElementType& other) const {
        return type == other.type && scale == other.scale && offset == other.offset;
    }

    /// The stored integer, whatever the scale. A Boolean is 0 or 1, and a UInt64 keeps its bits, so the upper half
    /// of its values come out negative. Not for float types.
    int64_t LoadInteger(const void* data, size_t index) const;

    /// The real number that an element stands for, as float or double.
    template <typename Real>
    Real LoadReal(const void* data, size_t index) const;

    /// Stores an integer, whatever the scale. A Boolean becomes true unless the value is 0.
    void StoreInteger(void* data, size_t index, int64_t value, ConvertPolicy policy = ConvertPolicy::Saturate) const;

    /// Stores a float or a double: rounded for float types, quantized for quantized ones and truncated for integers.
    template <typename Real>
    void StoreReal(void* data, size_t index, Real value) const;

    /// The stored integer nearest to `steps` above the offset. Halves go to even, and NaN to the offset.
    int64_t RoundSteps(double steps) const {
        const IntegerRange range = RangeOf(type);
        return offset + Truncate(std::nearbyint(steps), {range.lowest - offset, range.highest - offset});
    }

    /// The stored integer for a real number, as float or double.
    template <typename Real>
    int64_t Quantize(Real value) const {
        return RoundSteps(value / static_cast<Real>(scale));
    }

    /// The stored integer for an exact sum, each unit of which is worth `multiplier` steps.
    int64_t Requantize(int64_t sum, float multiplier) const { return RoundSteps(static_cast<float>(sum) * multiplier); }

    DataType type = DataType::Float32;
    float scale = 1;
    int32_t offset = 0;
};

/// A ratio of scales as a finite multiplier for ElementType::Requantize.
inline float Multiplier(double ratio) {
    return static_cast<float>(std::min<double>(ratio, std::numeric_limits<float>::max()));
}

} // namespace tenon
