#pragma once

#include "neon/Kernels.hpp"

#if defined(__arm__)
#include "neon/kernels/Armv7.hpp"
#endif

#include <hwy/highway.h>

#include <cstring>
#include <type_traits>
#include <utility>

// Highway, and the few operations that it lacks. The build compiles each file of this folder once for each instruction
// set, with that set's compiler flags and with TENON_ISA as its name, which is also the namespace of all in here.
namespace tenon::neon::TENON_ISA {

namespace hn = hwy::HWY_NAMESPACE;

constexpr InstructionSet kInstructionSet = InstructionSet::TENON_ISA;

template <typename T>
constexpr hn::ScalableTag<T> kTag{};

template <typename T>
using Vec = hn::Vec<hn::ScalableTag<T>>;

template <typename T>
using Mask = hn::Mask<hn::ScalableTag<T>>;

template <typename T>
constexpr size_t kLanes = hn::MaxLanes(kTag<T>);

/// As many lanes of T as a whole vector of Wide has.
template <typename T, typename Wide>
constexpr hn::Rebind<T, hn::ScalableTag<Wide>> kTagLike{};

constexpr size_t kVectorBytes = kLanes<uint8_t>;
constexpr bool kHas32Registers = HWY_ARCH_ARM_A64 || kVectorBytes == 64;

/// Floats are summed in runs of this many, and then the runs, so that rounding errors grow slowly.
constexpr size_t kRun = 256;

template <size_t Value>
constexpr std::integral_constant<size_t, Value> kConstant{};

/// Calls `body` with each index below Count as a constant, so that arrays of vectors stay in registers.
template <size_t Count, typename Body>
HWY_INLINE void Unroll(Body body) {
    [&]<size_t... Index>(std::index_sequence<Index...>) __attribute__((always_inline)) {
        (body(std::integral_constant<size_t, Index>()), ...);
    }(std::make_index_sequence<Count>());
}

/// Hides where a value came from. Without this after a loop, GCC 12 keeps a second copy of each sum within it.
template <typename V>
HWY_INLINE void KeepInRegister(V& vector) {
    auto raw = vector.raw; // GCC would keep an array in memory if one of its elements were the operand
#if HWY_ARCH_ARM
    if constexpr (HWY_ARCH_ARM_A64 || !std::is_same_v<hn::TFromV<V>, double>) { // 32-bit Arm has no vector of those
        asm("" : "+w"(raw));
    }
#else
    asm("" : "+v"(raw));
#endif
    vector.raw = raw;
}

constexpr size_t AtMost(size_t value, size_t limit) { return value < limit ? value : limit; }

/// From any address.
template <typename T>
HWY_INLINE T ReadScalar(const std::byte* address) {
    T value;
    std::memcpy(&value, address, sizeof(T));
    return value;
}

/// From any address. Highway loads part of a vector as scalars of its lane type, so this goes by way of bytes.
template <typename D>
HWY_INLINE hn::Vec<D> Load(D d, const std::byte* address) {
    return hn::BitCast(d, hn::LoadU(hn::Repartition<uint8_t, D>(), reinterpret_cast<const uint8_t*>(address)));
}

template <typename V>
HWY_INLINE void Store(V vector, std::byte* address) {
    const hn::Repartition<uint8_t, hn::DFromV<V>> bytes;
    hn::StoreU(hn::BitCast(bytes, vector), bytes, reinterpret_cast<uint8_t*>(address));
}

/// Where an elementwise kernel stores whole vectors. Arm cores notice a stream of stores by themselves.
class Sink {
public:
    Sink(const MapParameters& parameters, std::byte* output)
        : output_(output),
          streams_(HWY_ARCH_X86 && parameters.streams && reinterpret_cast<uintptr_t>(output) % kVectorBytes == 0) {}

    template <typename V>
    HWY_INLINE void Put(V vector, size_t offset) const {
        if (streams_) {
            hn::Stream(hn::BitCast(kTag<uint8_t>, vector), kTag<uint8_t>, reinterpret_cast<uint8_t*>(output_ + offset));
        } else {
            Store(vector, output_ + offset);
        }
    }

private:
    std::byte* output_;
    bool streams_;
};

/// Copies fewer than Limit bytes without a call, which would spill every vector register.
template <size_t Limit>
HWY_INLINE void CopyFew(void* target, const void* source, size_t bytes) {
    if constexpr (Limit > 1) {
        constexpr size_t kHalf = Limit / 2;
        if (bytes >= kHalf) {
            std::memcpy(target, source, kHalf);
            std::memcpy(static_cast<std::byte*>(target) + bytes - kHalf,
                        static_cast<const std::byte*>(source) + bytes - kHalf, kHalf);
        } else {
            CopyFew<kHalf>(target, source, bytes);
        }
    }
}

/// Loads fewer lanes than a vector has, half by half. A load of the whole from a copy would wait for the copy's stores.
template <typename D>
HWY_INLINE hn::Vec<D> LoadInHalves(D d, const std::byte* address, size_t count) {
    if constexpr (hn::MaxLanes(D()) == 1) {
        return hn::Zero(d);
    } else {
        constexpr hn::Half<D> kHalf;
        const size_t rest = count % hn::MaxLanes(kHalf);
        const auto last = LoadInHalves(kHalf, address + (count - rest) * sizeof(hn::TFromD<D>), rest);
        return count == rest ? hn::ZeroExtendVector(d, last) : hn::Combine(d, last, Load(kHalf, address));
    }
}

/// Touches only the first `count` lanes' memory, which is aligned to their type. The other lanes are 0.
template <typename D>
HWY_INLINE hn::Vec<D> LoadFirst(D d, const std::byte* address, size_t count) {
    using T = hn::TFromD<D>;
    if constexpr (kVectorBytes == 64) {
        return hn::MaskedLoad(hn::FirstN(d, count), d, reinterpret_cast<const T*>(address));
    } else {
        if (HWY_LIKELY(count == hn::MaxLanes(d))) {
            return Load(d, address);
        }
        if constexpr (sizeof(T) == sizeof(float)) {
            return LoadInHalves(d, address, count);
        } else {
            T lanes[hn::MaxLanes(d)] = {};
            CopyFew<sizeof(lanes)>(lanes, address, count * sizeof(T));
            return hn::LoadU(d, lanes);
        }
    }
}

template <typename V>
HWY_INLINE void StoreFirst(V vector, std::byte* address, size_t count) {
    const hn::DFromV<V> d;
    using T = hn::TFromV<V>;
    if constexpr (kVectorBytes == 64) {
        hn::BlendedStore(vector, hn::FirstN(d, count), d, reinterpret_cast<T*>(address));
    } else if (HWY_LIKELY(count == hn::MaxLanes(d))) {
        Store(vector, address);
    } else {
        T lanes[hn::MaxLanes(d)];
        hn::StoreU(vector, d, lanes);
        CopyFew<sizeof(lanes)>(address, lanes, count * sizeof(T));
    }
}

/// Calls `body` with the first index and the count of each vector of a range. If it Peels, a whole vector's count is a
/// constant, so that its loads and stores have nothing to test. Where there are masks, that pays only for a short body.
template <typename T, bool Peels = (kVectorBytes < 64), typename Body>
HWY_INLINE void ForEachVector(size_t first, size_t end, Body body) {
    if constexpr (Peels) {
        for (; first + kLanes<T> <= end; first += kLanes<T>) {
            body(first, kConstant<kLanes<T>>);
        }
    }
    for (; first < end; first += kLanes<T>) {
        body(first, AtMost(end - first, kLanes<T>));
    }
}

/// The first `count` elements, each in a lane of a type that is at least as wide.
template <typename Wide, typename Stored>
HWY_INLINE Vec<Wide> LoadWidened(const std::byte* address, size_t count = kLanes<Wide>) {
    const auto stored = count == kLanes<Wide> && __builtin_constant_p(count)
                            ? Load(kTagLike<Stored, Wide>, address)
                            : LoadFirst(kTagLike<Stored, Wide>, address, count);
    if constexpr (std::is_same_v<Wide, Stored>) {
        return stored;
    } else if constexpr (std::is_same_v<Wide, float>) {
        return hn::ConvertTo(kTag<float>, hn::PromoteTo(kTag<int32_t>, stored));
    } else if constexpr (std::is_same_v<Wide, double>) {
        return hn::PromoteTo(kTag<double>, hn::PromoteTo(kTagLike<int32_t, double>, stored));
    } else {
        return hn::PromoteTo(kTag<Wide>, stored);
    }
}

/// max(x, bound) that keeps a NaN in x. x86 returns the second operand then; Highway's NEON Max would drop it.
template <typename V>
HWY_INLINE V NoLowerThan(V x, V bound) {
#if HWY_ARCH_ARM
    if constexpr (std::is_same_v<hn::TFromV<V>, float>) {
        return V(vmaxq_f32(x.raw, bound.raw));
    }
    if constexpr (std::is_same_v<hn::TFromV<V>, double>) {
        return V(vmaxq_f64(x.raw, bound.raw));
    }
#endif
    return hn::Max(bound, x);
}

template <typename V>
HWY_INLINE V NoHigherThan(V x, V bound) {
#if HWY_ARCH_ARM
    if constexpr (std::is_same_v<hn::TFromV<V>, float>) {
        return V(vminq_f32(x.raw, bound.raw));
    }
    if constexpr (std::is_same_v<hn::TFromV<V>, double>) {
        return V(vminq_f64(x.raw, bound.raw));
    }
#endif
    return hn::Min(bound, x);
}

/// NaN in either operand passes through.
template <typename V>
HWY_INLINE V MaxOrNan(V a, V b) {
    return hn::IfThenElse(hn::IsNaN(a), a, NoLowerThan(b, a));
}

template <typename V>
HWY_INLINE V MinOrNan(V a, V b) {
    return hn::IfThenElse(hn::IsNaN(a), a, NoHigherThan(b, a));
}

} // namespace tenon::neon::TENON_ISA
