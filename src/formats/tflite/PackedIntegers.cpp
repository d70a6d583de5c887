#include "formats/tflite/PackedIntegers.hpp"

#include "graph/ConstantPool.hpp"

#include <tenon/Elements.hpp>

namespace tenon::tflite {

size_t IntegersInByte(TensorType type) {
    if (type == TensorType::Int2) {
        return 4;
    }
    return type == TensorType::Int4 || type == TensorType::UInt4 ? 2 : 1;
}

std::shared_ptr<const void> UnpackIntegers(const uint8_t* packed, size_t inByte, const TensorInfo& info) {
    const size_t bits = 8 / inByte;
    const unsigned int mask = (1U << bits) - 1;
    const unsigned int signBit = PlainType(info.GetDataType()) == DataType::Int8 ? 1U << (bits - 1) : 0;
    Array array(info);
    for (size_t bit = 0; uint8_t& byte : array.As<uint8_t>()) {
        const unsigned int value = packed[bit / 8] >> bit % 8 & mask;
        byte = static_cast<uint8_t>((value ^ signBit) - signBit);
        bit += bits;
    }
    return ConstantOf(std::move(array));
}

} // namespace tenon::tflite
