#include "system/LimitChecks.hpp"

#include <tenon/Array.hpp>
#include <tenon/Elements.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace tenon {

Array::Array(const TensorInfo& info) : info_(info) {
    info_.SetConstant(false);
    if (!info.GetShape().AreAllDimensionsSpecified()) {
        throw armnn::InvalidArgumentException("an array needs a complete shape");
    }
    CheckTensorLimits(DimsOf(info), info.GetDataType(), "an array");
    bytes_.resize(info.GetNumBytes());
}

Array Array::FromReals(const TensorInfo& info, Span<const float> values) {
    Array array(info);
    if (values.size() != array.Count()) {
        throw armnn::InvalidArgumentException(
            fmt::format("{} values were given, but {} has {}", values.size(), ToString(info), array.Count()));
    }
    const ElementType type(info);
    for (size_t index = 0; index < values.size(); ++index) {
        type.StoreReal(array.Data(), index, values[index]);
    }
    return array;
}

Array Array::FromBytes(const TensorInfo& info, const void* bytes, size_t size) {
    Array array(info);
    if (size != array.Bytes()) {
        throw armnn::InvalidArgumentException(
            fmt::format("{} bytes were given, but {} takes {}", size, ToString(info), array.Bytes()));
    }
    std::copy_n(static_cast<const std::byte*>(bytes), size, array.bytes_.data());
    return array;
}

std::vector<double> Array::ToDoubles() const {
    const ElementType type(info_);
    std::vector<double> values(Count());
    for (size_t index = 0; index < values.size(); ++index) {
        values[index] = type.LoadReal<double>(Data(), index);
    }
    return values;
}

std::vector<float> Array::ToReals() const {
    const ElementType type(info_);
    std::vector<float> values(Count());
    for (size_t index = 0; index < values.size(); ++index) {
        values[index] = type.LoadReal<float>(Data(), index);
    }
    return values;
}

void Array::CheckElementSize(size_t size) const {
    if (size != armnn::GetDataTypeSize(info_.GetDataType())) {
        throw armnn::InvalidArgumentException(
            fmt::format("the elements of {} don't have {} bytes each", ToString(info_), size));
    }
}

} // namespace tenon
