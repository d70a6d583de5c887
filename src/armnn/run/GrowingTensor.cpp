#include "run/GrowingTensor.hpp"

#include <armnn/Exceptions.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace tenon {
namespace {

Array InType(const Array& values, DataType type) {
    return values.Info().GetDataType() == type ? values
                                               : Array::FromReals({values.Info().GetShape(), type}, values.ToReals());
}

/// From [rows, columns, bytes] to [columns, rows, bytes].
void SwapOuterAxes(const std::byte* source, size_t rows, size_t columns, size_t bytes, std::byte* target) {
    for (size_t row = 0; row < rows; ++row) {
        for (size_t column = 0; column < columns; ++column) {
            std::copy_n(source + (row * columns + column) * bytes, bytes, target + (column * rows + row) * bytes);
        }
    }
}

} // namespace

void GrowingTensor::Assign(const Array& values, size_t axis, DataType type) {
    const Array converted = InType(values, type);
    bytes_.resize(converted.Bytes());
    shape_ = values.Info().GetShape();
    axis_ = static_cast<unsigned int>(axis);
    type_ = type;
    const auto [outer, length, inner] = AroundAxis(DimsOf(shape_), axis);
    outer_ = outer;
    innerBytes_ = inner * GetDataTypeSize(type);
    SwapOuterAxes(static_cast<const std::byte*>(converted.Data()), outer, length, innerBytes_, bytes_.data());
}

Array GrowingTensor::ToArray(DataType type) const {
    Array values({shape_, type_});
    SwapOuterAxes(bytes_.data(), shape_[axis_], outer_, innerBytes_, static_cast<std::byte*>(values.Data()));
    return InType(values, type);
}

void GrowingTensor::Reserve(size_t length) {
    if (const size_t needed = length * EntryBytes(); needed > bytes_.capacity()) {
        bytes_.reserve(std::max(needed, 2 * bytes_.capacity()));
    }
}

void GrowingTensor::CheckStarts(Span<const int32_t> starts, size_t count, size_t length) {
    for (const int32_t start : starts) {
        if (count > 0 && (start < 0 || static_cast<size_t>(start) + count > length)) {
            throw armnn::RuntimeException(
                fmt::format("{} entries from the index {} on are out of range for a size of {}", count, start, length));
        }
    }
}

ChangedBytes GrowingTensor::Update(const Array& entries, Span<const int32_t> starts, size_t length) {
    const size_t oldLength = std::exchange(shape_[axis_], static_cast<unsigned int>(length));
    bytes_.resize(length * EntryBytes());

    const size_t batches = std::max<size_t>(starts.size(), 1);
    const size_t batchBytes = EntryBytes() / batches;
    const auto* source = static_cast<const std::byte*>(entries.Data());
    size_t firstChanged = oldLength;
    size_t endOfChanged = length > oldLength ? length : 0;
    for (size_t entry = 0; entry < entries.Info().GetShape()[0]; ++entry) {
        for (size_t batch = 0; batch < batches; ++batch, source += batchBytes) {
            const size_t place = (starts.empty() ? oldLength : static_cast<size_t>(starts[batch])) + entry;
            std::copy_n(source, batchBytes, bytes_.data() + place * EntryBytes() + batch * batchBytes);
            firstChanged = std::min(firstChanged, place);
            endOfChanged = std::max(endOfChanged, place + 1);
        }
    }
    return {firstChanged * EntryBytes(), endOfChanged * EntryBytes()};
}

} // namespace tenon
