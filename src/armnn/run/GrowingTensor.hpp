#pragma once

#include <tenon/Array.hpp>

namespace tenon {

/// From `begin` up to `end`. By default, all.
struct ChangedBytes {
    size_t begin = 0;
    size_t end = SIZE_MAX;
};

/// A tensor that grows along one axis. It is stored with that axis outermost, so its earlier entries stay where they
/// are, and its room doubles when it runs out.
class GrowingTensor {
public:
    /// Converts the values to `type`. It keeps the room that it has.
    void Assign(const Array& values, size_t axis, DataType type);

    /// With its axis where it was, as an array of this type.
    Array ToArray(DataType type) const;

    /// With its axis where it was.
    const armnn::TensorShape& Shape() const { return shape_; }
    Span<const std::byte> Bytes() const { return bytes_; }

    /// After this, Update allocates nothing for such a length.
    void Reserve(size_t length);

    /// Throws RuntimeException unless so many entries fit in a length from each start on.
    static void CheckStarts(Span<const int32_t> starts, size_t count, size_t length);

    /// Takes on a length that is no shorter, and entries that have their axis outermost. They go at each batch's start
    /// or, without starts, at the old end. Returns the bytes that are new or have changed.
    ChangedBytes Update(const Array& entries, Span<const int32_t> starts, size_t length);

private:
    size_t EntryBytes() const { return outer_ * innerBytes_; }

    armnn::TensorShape shape_;
    unsigned int axis_ = 0;
    DataType type_{};
    size_t outer_ = 0;      // the product of the sizes before the axis
    size_t innerBytes_ = 0; // of all after it
    AlignedVector<std::byte> bytes_;
};

} // namespace tenon
