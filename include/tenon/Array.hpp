#pragma once

#include "Dims.hpp"
#include "Limits.hpp"
#include "Span.hpp"

#include <cstddef>

#include <vector>

namespace tenon {

/// Memory that counts against Limits::memoryBytes. Throws MemoryLimitException past it.
TENON_API void* AllocateCounted(size_t bytes);
TENON_API void FreeCounted(void* memory, size_t bytes) noexcept;

/// Starts every allocation on a cache line, which is also as wide as the widest vector.
template <typename T>
struct CacheAligned {
    using value_type = T;
    static constexpr size_t kAlignment = 64;

    CacheAligned() = default;
    template <typename Other>
    CacheAligned(const CacheAligned<Other>& /*other*/) {}

    T* allocate(size_t count) { return static_cast<T*>(AllocateCounted(count * sizeof(T))); }
    void deallocate(T* memory, size_t count) { FreeCounted(memory, count * sizeof(T)); }
    bool operator==(const CacheAligned& /*other*/) const { return true; }
    bool operator!=(const CacheAligned& /*other*/) const { return false; }
};

template <typename T>
using AlignedVector = std::vector<T, CacheAligned<T>>;

/// A tensor that owns its elements.
class TENON_API Array {
public:
    Array() = default;

    /// All bytes 0.
    explicit Array(const TensorInfo& info);

    /// Converts real numbers to the info's type, quantizing them if it is quantized. Throws InvalidArgumentException if
    /// their count is wrong.
    static Array FromReals(const TensorInfo& info, Span<const float> values);

    /// Copies elements that have the info's type already. Throws InvalidArgumentException if the size is wrong.
    static Array FromBytes(const TensorInfo& info, const void* bytes, size_t size);

    /// Takes another type and shape, and leaves the elements unspecified. It allocates only to grow.
    void Reuse(const TensorInfo& info);

    /// The real numbers that the elements stand for.
    std::vector<float> ToReals() const;

    /// The same without rounding a Float64.
    std::vector<double> ToDoubles() const;

    const TensorInfo& Info() const { return info_; }
    size_t Count() const { return info_.GetNumElements(); }
    size_t Bytes() const { return bytes_.size(); }
    const void* Data() const { return bytes_.data(); }
    void* Data() { return bytes_.data(); }

    /// The stored elements. Throws InvalidArgumentException if T has another size than they have.
    template <typename T>
    Span<const T> As() const {
        CheckElementSize(sizeof(T));
        return {static_cast<const T*>(Data()), Count()};
    }

    template <typename T>
    Span<T> As() {
        CheckElementSize(sizeof(T));
        return {static_cast<T*>(Data()), Count()};
    }

    /// The same info and the same bytes.
    bool operator==(const Array& other) const { return info_ == other.info_ && bytes_ == other.bytes_; }

private:
    void CheckElementSize(size_t size) const;

    TensorInfo info_;
    AlignedVector<std::byte> bytes_;
};

} // namespace tenon
