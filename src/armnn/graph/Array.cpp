#include <tenon/Array.hpp>
#include <tenon/Elements.hpp>

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <memory>

namespace tenon {

void AdviseHugePages(void* memory, size_t bytes) {
    // Only whole huge pages within it, so that no more memory is used.
    constexpr size_t kHugePage = 2 << 20;
    if (std::align(kHugePage, kHugePage, memory, bytes) != nullptr) {
        madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
    }
}

Array::Array(const TensorInfo& info) : info_(info) {
    info_.SetConstant(false);
    if (!info.GetShape().AreAllDimensionsSpecified() ||
        ElementCount(DimsOf(info)) > kMaxTensorBytes / armnn::GetDataTypeSize(info.GetDataType())) {
        throw armnn::InvalidArgumentException(
            fmt::format("an array needs a complete shape and at most {} bytes", kMaxTensorBytes));
    }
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
