#include <tenon/Elements.hpp>

#include <bit>
#include <cstring>

namespace tenon {
namespace {

template <typename T>
T Read(const void* data, size_t index) {
    T value;
    std::memcpy(&value, static_cast<const std::byte*>(data) + index * sizeof(T), sizeof(T));
    return value;
}

template <typename T>
void Write(void* data, size_t index, T value) {
    std::memcpy(static_cast<std::byte*>(data) + index * sizeof(T), &value, sizeof(T));
}

// A half has a sign, 5 bits of exponent biased by 15, and 10 bits of fraction.
constexpr uint16_t kHalfSign = 0x8000;
constexpr uint16_t kHalfInfinity = 0x7C00;
constexpr uint16_t kHalfNan = 0x7E00;
constexpr int kHalfFractionBits = 10;
constexpr int kHalfLowestExponent = -14;

} // namespace

float FloatFromHalf(uint16_t bits) {
    const int exponent = (bits & kHalfInfinity) >> kHalfFractionBits;
    const int fraction = bits & ((1 << kHalfFractionBits) - 1);
    float magnitude = fraction == 0 ? std::numeric_limits<float>::infinity() : std::numeric_limits<float>::quiet_NaN();
    if ((bits & kHalfInfinity) != kHalfInfinity) {
        const int significand = exponent == 0 ? fraction : fraction + (1 << kHalfFractionBits);
        magnitude = std::ldexp(static_cast<float>(significand),
                               std::max(exponent - 1, 0) + kHalfLowestExponent - kHalfFractionBits);
    }
    return (bits & kHalfSign) != 0 ? -magnitude : magnitude;
}

uint16_t HalfFromFloat(float value) {
    const int sign = std::signbit(value) ? kHalfSign : 0;
    const float magnitude = std::abs(value);
    if (!(magnitude < 0x1p16F)) {
        return static_cast<uint16_t>(sign | (std::isnan(value) ? kHalfNan : kHalfInfinity));
    }

    // In a sum with 0.5, a float's last place is worth 2^-24, as a subnormal half's is. So the addition does the
    // rounding.
    if (magnitude < 0x1p-14F) {
        return static_cast<uint16_t>(sign | (std::bit_cast<int>(magnitude + 0.5F) - std::bit_cast<int>(0.5F)));
    }

    // Halves go to even. Rounding up past the last fraction adds 1 to the exponent, as it should.
    constexpr int kDroppedBits = 13;
    constexpr int kExponentShift = (127 - 15) << kHalfFractionBits;
    const int bits = std::bit_cast<int>(magnitude);
    const int rounded = (bits + (1 << (kDroppedBits - 1)) - 1 + (bits >> kDroppedBits & 1)) >> kDroppedBits;
    return static_cast<uint16_t>(sign | (rounded - kExponentShift));
}

ElementType::ElementType(const TensorInfo& info) : type(info.GetDataType()) {
    if (IsQuantized()) {
        scale = info.GetQuantizationScale() == 0 ? 1 : info.GetQuantizationScale();
        offset = info.GetQuantizationOffset();
    }
}

int64_t ElementType::LoadInteger(const void* data, size_t index) const {
    switch (PlainType(type)) {
    case DataType::Boolean:
        return Read<uint8_t>(data, index) != 0 ? 1 : 0;
    case DataType::UInt8:
        return Read<uint8_t>(data, index);
    case DataType::Int8:
        return Read<int8_t>(data, index);
    case DataType::Int16:
        return Read<int16_t>(data, index);
    case DataType::Signed32:
        return Read<int32_t>(data, index);
    case DataType::UInt16:
        return Read<uint16_t>(data, index);
    case DataType::UInt32:
        return Read<uint32_t>(data, index);
    default:
        return Read<int64_t>(data, index);
    }
}

template <typename Real>
Real ElementType::LoadReal(const void* data, size_t index) const {
    if (type == DataType::Float32) {
        return Read<float>(data, index);
    }
    if (type == DataType::Float64) {
        return static_cast<Real>(Read<double>(data, index));
    }
    if (type == DataType::Float16) {
        return FloatFromHalf(Read<uint16_t>(data, index));
    }
    if (type == DataType::UInt64) {
        return static_cast<Real>(Read<uint64_t>(data, index));
    }
    return static_cast<Real>(LoadInteger(data, index) - offset) * scale;
}

void ElementType::StoreInteger(void* data, size_t index, int64_t value, ConvertPolicy policy) const {
    if (type == DataType::Float32) {
        Write(data, index, static_cast<float>(value)); // by way of a double it would be rounded twice
        return;
    }
    if (IsFloatType(type) || type == DataType::Boolean) {
        StoreReal(data, index, static_cast<double>(value));
        return;
    }
    if (policy == ConvertPolicy::Saturate) {
        value = std::clamp(value, RangeOf(type).lowest, RangeOf(type).highest);
    }
    static_assert(std::endian::native == std::endian::little, "the low bytes come first, here and in model files");
    std::memcpy(static_cast<std::byte*>(data) + index * Size(), &value, Size());
}

template <typename Real>
void ElementType::StoreReal(void* data, size_t index, Real value) const {
    if (type == DataType::Float32) {
        Write(data, index, static_cast<float>(value));
    } else if (type == DataType::Float64) {
        Write(data, index, static_cast<double>(value));
    } else if (type == DataType::Float16) {
        Write(data, index, HalfFromFloat(static_cast<float>(value)));
    } else if (type == DataType::Boolean) {
        Write<uint8_t>(data, index, value != 0);
    } else if (type == DataType::UInt64 && value >= 0x1p63F) {
        Write<uint64_t>(data, index, value >= 0x1p64F ? UINT64_MAX : static_cast<uint64_t>(value));
    } else {
        StoreInteger(data, index, IsQuantized() ? Quantize(value) : Truncate(value, RangeOf(type)));
    }
}

template float ElementType::LoadReal<float>(const void*, size_t) const;
template double ElementType::LoadReal<double>(const void*, size_t) const;
template void ElementType::StoreReal<float>(void*, size_t, float) const;
template void ElementType::StoreReal<double>(void*, size_t, double) const;

} // namespace tenon
