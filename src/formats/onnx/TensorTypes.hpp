#pragma once

#include <tenon/Array.hpp>

#include <optional>

// The types of ONNX's tensors, by their numbers in TensorProto.
namespace tenon::onnx {

/// What a float type does with the codes at the top of its range.
enum class SpecialCodes {
    InfinityAndNan, ///< as IEEE 754
    LastIsNan,
    MinusZeroIsNan,
    None,
};

struct FloatLayout {
    int exponentBits;
    int fractionBits;
    int bias;
    SpecialCodes specials;
    float largest;
};

/// A type that Tenon holds in a wider one, in tensors and at a model's ports: small integers in bytes, and small floats
/// in Float32.
struct NarrowType {
    int64_t number;
    DataType held;
    int bits;
    std::optional<FloatLayout> layout = {}; ///< of floats

    // Of integers.
    int Lowest() const { return held == DataType::Int8 ? -(1 << (bits - 1)) : 0; }
    int Highest() const { return Lowest() + (1 << bits) - 1; }
};

/// Null if it is not one.
const NarrowType* FindNarrowType(int64_t type);

/// The type that Tenon holds it in. Throws LayerValidationException if there is none.
DataType TypeOf(int64_t type);

/// As in "FLOAT8E5M2".
std::string TypeName(int64_t type);

/// Elements that are packed from the low bits up, in the type that holds them.
Array Widen(const NarrowType& type, const void* packed, const TensorInfo& info);

} // namespace tenon::onnx
