#pragma once

#include <armnn/Types.hpp>

#include <type_traits>

namespace armnnUtils {

/// Whether T is the C++ type of such a tensor's elements. The 16-bit floats have none.
template <typename T>
constexpr bool CompatibleTypes(armnn::DataType type) {
    switch (type) {
    case armnn::DataType::Float32:
        return std::is_same<T, float>::value;
    case armnn::DataType::Boolean:
    case armnn::DataType::QAsymmU8:
    case armnn::DataType::UInt8:
        return std::is_same<T, uint8_t>::value;
    case armnn::DataType::QAsymmS8:
    case armnn::DataType::QSymmS8:
    case armnn::DataType::Int8:
        return std::is_same<T, int8_t>::value;
    case armnn::DataType::QSymmS16:
    case armnn::DataType::Int16:
        return std::is_same<T, int16_t>::value;
    case armnn::DataType::Signed32:
        return std::is_same<T, int32_t>::value;
    case armnn::DataType::Signed64:
        return std::is_same<T, int64_t>::value;
    case armnn::DataType::UInt16:
        return std::is_same<T, uint16_t>::value;
    case armnn::DataType::UInt32:
        return std::is_same<T, uint32_t>::value;
    case armnn::DataType::UInt64:
        return std::is_same<T, uint64_t>::value;
    default:
        return false;
    }
}

} // namespace armnnUtils
