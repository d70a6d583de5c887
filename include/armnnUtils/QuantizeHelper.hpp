#pragma once

#include <armnn/TypesUtils.hpp>
#include <armnn/utility/IgnoreUnused.hpp>
#include <armnn/utility/NumericCast.hpp>

#include <initializer_list>
#include <iterator>
#include <vector>

// For code that is written once for several element types. Integers are quantized, and other types only converted.
namespace armnnUtils {

template <typename T, std::enable_if_t<armnn::IsQuantizedType<T>(), int> = 0>
T SelectiveQuantize(float value, float scale, int32_t offset) {
    return armnn::Quantize<T>(value, scale, offset);
}

template <typename T, std::enable_if_t<!armnn::IsQuantizedType<T>(), int> = 0>
T SelectiveQuantize(float value, float /*scale*/, int32_t /*offset*/) {
    return static_cast<T>(value);
}

template <typename T>
float SelectiveDequantize(T value, float scale, int32_t offset) {
    const auto number = static_cast<float>(value);
    return armnn::IsQuantizedType<T>() ? (number - static_cast<float>(offset)) * scale : number;
}

template <typename T, typename Iterator, typename = typename std::iterator_traits<Iterator>::value_type>
std::vector<T> QuantizedVector(Iterator first, Iterator last, float scale, int32_t offset) {
    std::vector<T> stored;
    for (; first != last; ++first) {
        stored.push_back(SelectiveQuantize<T>(static_cast<float>(*first), scale, offset));
    }
    return stored;
}

template <typename T>
std::vector<T> QuantizedVector(const std::vector<float>& values, float scale = 1, int32_t offset = 0) {
    return QuantizedVector<T>(values.begin(), values.end(), scale, offset);
}

template <typename T>
std::vector<T> QuantizedVector(std::initializer_list<float> values, float scale = 1, int32_t offset = 0) {
    return QuantizedVector<T>(values.begin(), values.end(), scale, offset);
}

} // namespace armnnUtils
