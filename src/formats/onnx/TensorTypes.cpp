#include "formats/onnx/TensorTypes.hpp"

#include "ops/Inference.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace tenon::onnx {
namespace {

struct NamedType {
    const char* name;
    std::optional<DataType> own = {}; ///< if Tenon has the very type
};

/// By number. The schema that we build with may be too old to name the later ones.
// clang-format off
constexpr NamedType kNamedTypes[] = {
    {"UNDEFINED"}, {"FLOAT", DataType::Float32}, {"UINT8", DataType::UInt8}, {"INT8", DataType::Int8},
    {"UINT16", DataType::UInt16}, {"INT16", DataType::Int16}, {"INT32", DataType::Signed32},
    {"INT64", DataType::Signed64}, {"STRING"}, {"BOOL", DataType::Boolean}, {"FLOAT16", DataType::Float16},
    {"DOUBLE", DataType::Float64}, {"UINT32", DataType::UInt32}, {"UINT64", DataType::UInt64}, {"COMPLEX64"},
    {"COMPLEX128"}, {"BFLOAT16"}, {"FLOAT8E4M3FN"}, {"FLOAT8E4M3FNUZ"}, {"FLOAT8E5M2"}, {"FLOAT8E5M2FNUZ"}, {"UINT4"},
    {"INT4"}, {"FLOAT4E2M1"}, {"FLOAT8E8M0"}, {"UINT2"}, {"INT2"}, {"FLOAT6E2M3"}, {"FLOAT6E3M2"}};
// clang-format on

constexpr int64_t NumberOfType(std::string_view name) {
    return std::ranges::find(kNamedTypes, name, &NamedType::name) - std::begin(kNamedTypes);
}

constexpr NarrowType kNarrowTypes[] = {
    {NumberOfType("BFLOAT16"), DataType::Float32, 16, {{8, 7, 127, SpecialCodes::InfinityAndNan, 0x1.FEp127F}}},
    {NumberOfType("FLOAT8E4M3FN"), DataType::Float32, 8, {{4, 3, 7, SpecialCodes::LastIsNan, 448}}},
    {NumberOfType("FLOAT8E4M3FNUZ"), DataType::Float32, 8, {{4, 3, 8, SpecialCodes::MinusZeroIsNan, 240}}},
    {NumberOfType("FLOAT8E5M2"), DataType::Float32, 8, {{5, 2, 15, SpecialCodes::InfinityAndNan, 57344}}},
    {NumberOfType("FLOAT8E5M2FNUZ"), DataType::Float32, 8, {{5, 2, 16, SpecialCodes::MinusZeroIsNan, 57344}}},
    {NumberOfType("FLOAT8E8M0"), DataType::Float32, 8, {{8, 0, 127, SpecialCodes::LastIsNan, 0x1p127F}}},
    {NumberOfType("FLOAT4E2M1"), DataType::Float32, 4, {{2, 1, 1, SpecialCodes::None, 6}}},
    {NumberOfType("UINT4"), DataType::UInt8, 4},
    {NumberOfType("INT4"), DataType::Int8, 4},
    {NumberOfType("UINT2"), DataType::UInt8, 2},
    {NumberOfType("INT2"), DataType::Int8, 2},
};

bool IsNamedType(int64_t type) { return type >= 0 && type < std::ssize(kNamedTypes); }

float FloatOfCode(const FloatLayout& layout, int code) {
    const int signBit = 1 << (layout.exponentBits + layout.fractionBits);
    const int one = 1 << layout.fractionBits;
    const int exponent = code % signBit / one;
    const int fraction = code % one;
    const bool isTop = layout.specials == SpecialCodes::InfinityAndNan && exponent == (1 << layout.exponentBits) - 1;
    if ((isTop && fraction != 0) || (layout.specials == SpecialCodes::LastIsNan && code % signBit == signBit - 1) ||
        (layout.specials == SpecialCodes::MinusZeroIsNan && code == signBit)) {
        return std::numeric_limits<float>::quiet_NaN();
    }
    float size = std::numeric_limits<float>::infinity();
    if (exponent == 0 && layout.fractionBits > 0) {
        size = std::ldexp(static_cast<float>(fraction), 1 - layout.bias - layout.fractionBits);
    } else if (!isTop) {
        size = std::ldexp(static_cast<float>(one + fraction), exponent - layout.bias - layout.fractionBits);
    }
    return code >= signBit ? -size : size;
}

int CodeAt(const uint8_t* packed, size_t index, int bits) {
    if (bits == 16) {
        return packed[2 * index] | packed[2 * index + 1] << 8;
    }
    const size_t firstBit = index * static_cast<size_t>(bits);
    return packed[firstBit / 8] >> firstBit % 8 & ((1 << bits) - 1);
}

} // namespace

const NarrowType* FindNarrowType(int64_t type) {
    const NarrowType* found = std::ranges::find(kNarrowTypes, type, &NarrowType::number);
    return found == std::end(kNarrowTypes) ? nullptr : found;
}

DataType TypeOf(int64_t type) {
    if (const NarrowType* narrow = FindNarrowType(type)) {
        return narrow->held;
    }
    Require(IsNamedType(type),
            "it has a type that no ONNX release up to 1.24 defines, so the file is newer or damaged");
    const std::optional<DataType> own = kNamedTypes[type].own;
    Require(own.has_value(), "the type {} is not supported", TypeName(type));
    return own.value_or(DataType::Float32);
}

std::string TypeName(int64_t type) { return kNamedTypes[IsNamedType(type) ? type : 0].name; }

Array Widen(const NarrowType& type, const void* packed, const TensorInfo& info) {
    const auto* bytes = static_cast<const uint8_t*>(packed);
    Array values(info);
    if (type.layout) {
        for (size_t index = 0; float& value : values.As<float>()) {
            value = FloatOfCode(*type.layout, CodeAt(bytes, index++, type.bits));
        }
        return values;
    }
    const int signBit = -type.Lowest();
    for (size_t index = 0; uint8_t& value : values.As<uint8_t>()) {
        value = static_cast<uint8_t>((CodeAt(bytes, index++, type.bits) ^ signBit) - signBit);
    }
    return values;
}

} // namespace tenon::onnx
