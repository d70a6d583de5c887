#include "system/LimitChecks.hpp"

#include <tenon/Array.hpp>
#include <tenon/Elements.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace tenon {
namespace {

/// It saturates, and allocates nothing.
size_t ByteCountOf(const TensorInfo& info) {
    size_t bytes = armnn::GetDataTypeSize(info.GetDataType());
    for (unsigned int axis = 0; axis < info.GetNumDimensions(); ++axis) {
        if (__builtin_mul_overflow(bytes, size_t{info.GetShape()[axis]}, &bytes)) {
            return SIZE_MAX;
        }
    }
    return bytes;
}

} // namespace

Array::Array(const TensorInfo& info) : info_(info) {
    info_.SetConstant(false);
    if (!info.GetShape().AreAllDimensionsSpecified()) {
        throw armnn::InvalidArgumentException("an array needs a complete shape");
    }
    CheckTensorLimits(DimsOf(info), info.GetDataType(), "an array");
    bytes_.resize(info.GetNumBytes());
}

void Array::Reuse(const TensorInfo& info) {
    if (info_ == info) {
        return;
    }
    if (info.GetShape().AreAllDimensionsSpecified() && ByteCountOf(info) <= bytes_.capacity()) {
        bytes_.resize(info.GetNumBytes());
        info_ = info;
        info_.SetConstant(false);
        return;
    }
    *this = Array(); // so that the two are not held at once
    *this = Array(info);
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
