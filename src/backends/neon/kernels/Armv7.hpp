#pragma once

// Highway for 32-bit Arm, completed so that the kernels need no code of their own for it.
//
// Its NEON has no doubles, no conversion of halves on older cores, and only estimates of quotients and roots. The
// floating-point unit has all of those exactly and shares NEON's registers, so it computes them lane by lane.
#include <cstddef>
#include <cstdint>

// Highway's BitCast sees only what is declared before it.
namespace hwy::N_NEON {

template <typename Lane, size_t N, int Pow2>
struct Simd;
template <typename T, size_t N>
class Vec128;

namespace detail {

template <typename T, size_t N>
struct Raw128;
template <>
struct Raw128<double, 2> {
    using type = double __attribute__((vector_size(16)));
};

inline Vec128<uint8_t, 16> BitCastToByte(Vec128<double, 2> v);
inline Vec128<double, 2> BitCastFromByte(Simd<double, 2, 0> d, Vec128<uint8_t, 16> v);

} // namespace detail
} // namespace hwy::N_NEON

#include <hwy/highway.h>

#undef HWY_HAVE_FLOAT64
#define HWY_HAVE_FLOAT64 1

// AArch64's intrinsics that the kernels use.

using float64x2_t = hwy::N_NEON::detail::Raw128<double, 2>::type;

HWY_INLINE int8x16_t vqmovn_high_s16(int8x8_t low, int16x8_t high) { return vcombine_s8(low, vqmovn_s16(high)); }
HWY_INLINE int16x8_t vmull_high_s8(int8x16_t a, int8x16_t b) { return vmull_s8(vget_high_s8(a), vget_high_s8(b)); }

HWY_INLINE int32x4_t vpaddq_s32(int32x4_t a, int32x4_t b) {
    return vcombine_s32(vpadd_s32(vget_low_s32(a), vget_high_s32(a)), vpadd_s32(vget_low_s32(b), vget_high_s32(b)));
}

// A NaN passes through.
HWY_INLINE float64x2_t vmaxq_f64(float64x2_t a, float64x2_t b) { return a < b || b != b ? b : a; }
HWY_INLINE float64x2_t vminq_f64(float64x2_t a, float64x2_t b) { return a > b || b != b ? b : a; }

namespace hwy::N_NEON {

using Doubles = Vec128<double, 2>;
using Floats = Vec128<float, 4>;

HWY_INLINE Vec128<uint8_t, 16> detail::BitCastToByte(Doubles v) { return Vec128<uint8_t, 16>(uint8x16_t(v.raw)); }
HWY_INLINE Doubles detail::BitCastFromByte(Full128<double> /*d*/, Vec128<uint8_t, 16> v) {
    return Doubles(float64x2_t(v.raw));
}

/// A vector of `function` of each lane.
template <typename To, typename From, size_t N, typename Function>
HWY_INLINE Vec128<To, N> ByLane(Vec128<From, N> v, Function function) {
    typename detail::Raw128<To, N>::type lanes = {};
    for (size_t lane = 0; lane < N; ++lane) {
        lanes[lane] = function(v.raw[lane]);
    }
    return Vec128<To, N>(lanes);
}

// Doubles

HWY_INLINE Doubles Set(Full128<double> /*d*/, double value) { return Doubles(float64x2_t{value, value}); }
HWY_INLINE double GetLane(Doubles v) { return v.raw[0]; }

HWY_INLINE Doubles LoadU(Full128<double> d, const double* address) {
    return BitCast(d, LoadU(Full128<uint8_t>(), reinterpret_cast<const uint8_t*>(address)));
}

HWY_INLINE void StoreU(Doubles v, Full128<double> /*d*/, double* address) {
    StoreU(BitCast(Full128<uint8_t>(), v), Full128<uint8_t>(), reinterpret_cast<uint8_t*>(address));
}

HWY_INLINE Doubles operator+(Doubles a, Doubles b) { return Doubles(a.raw + b.raw); }
HWY_INLINE Doubles operator-(Doubles a, Doubles b) { return Doubles(a.raw - b.raw); }
HWY_INLINE Doubles operator*(Doubles a, Doubles b) { return Doubles(a.raw * b.raw); }
HWY_INLINE Doubles operator/(Doubles a, Doubles b) { return Doubles(a.raw / b.raw); }
HWY_INLINE Doubles MulAdd(Doubles a, Doubles b, Doubles sum) { return a * b + sum; }
HWY_INLINE Doubles MulSub(Doubles a, Doubles b, Doubles less) { return a * b - less; }
HWY_INLINE Doubles NegMulAdd(Doubles a, Doubles b, Doubles sum) { return sum - a * b; }
HWY_INLINE Doubles Max(Doubles a, Doubles b) { return Doubles(a.raw > b.raw ? a.raw : b.raw); }
HWY_INLINE Doubles Min(Doubles a, Doubles b) { return Doubles(a.raw < b.raw ? a.raw : b.raw); }
HWY_INLINE Doubles Neg(Doubles v) { return Doubles(-v.raw); }
HWY_INLINE Doubles Abs(Doubles v) {
    return ByLane<double>(v, [](double x) { return __builtin_fabs(x); });
}
HWY_INLINE Doubles Sqrt(Doubles v) {
    return ByLane<double>(v, [](double x) { return __builtin_sqrt(x); });
}
HWY_INLINE Doubles Ceil(Doubles v) {
    return ByLane<double>(v, [](double x) { return __builtin_ceil(x); });
}
HWY_INLINE Doubles Floor(Doubles v) {
    return ByLane<double>(v, [](double x) { return __builtin_floor(x); });
}
HWY_INLINE Doubles Round(Doubles v) {
    return ByLane<double>(v, [](double x) { return __builtin_rint(x); });
}
HWY_INLINE Doubles SumOfLanes(Full128<double> d, Doubles v) { return Set(d, v.raw[0] + v.raw[1]); }

HWY_INLINE Mask128<double> operator==(Doubles a, Doubles b) { return Mask128<double>(uint64x2_t(a.raw == b.raw)); }
HWY_INLINE Mask128<double> operator!=(Doubles a, Doubles b) { return Mask128<double>(uint64x2_t(a.raw != b.raw)); }
HWY_INLINE Mask128<double> operator<(Doubles a, Doubles b) { return Mask128<double>(uint64x2_t(a.raw < b.raw)); }
HWY_INLINE Mask128<double> operator<=(Doubles a, Doubles b) { return Mask128<double>(uint64x2_t(a.raw <= b.raw)); }

HWY_INLINE Doubles IfThenElse(Mask128<double> mask, Doubles yes, Doubles no) {
    return Doubles(float64x2_t(vbslq_u64(mask.raw, uint64x2_t(yes.raw), uint64x2_t(no.raw))));
}

/// Without the fraction. It saturates and makes NaN 0, as AArch64 does.
template <typename Integer>
HWY_INLINE Integer Truncated(double x) {
    constexpr auto kLowest = static_cast<double>(LimitsMin<Integer>());
    if (x >= -kLowest) {
        return LimitsMax<Integer>();
    }
    return x != x ? 0 : static_cast<Integer>(x < kLowest ? kLowest : x);
}

HWY_INLINE Doubles PromoteTo(Full128<double> /*d*/, Vec64<float> v) {
    return ByLane<double>(v, [](float x) { return static_cast<double>(x); });
}

HWY_INLINE Doubles PromoteTo(Full128<double> /*d*/, Vec64<int32_t> v) {
    return ByLane<double>(v, [](int32_t x) { return static_cast<double>(x); });
}

HWY_INLINE Doubles ConvertTo(Full128<double> /*d*/, Vec128<int64_t> v) {
    return ByLane<double>(v, [](int64_t x) { return static_cast<double>(x); });
}

HWY_INLINE Vec64<float> DemoteTo(Full64<float> /*d*/, Doubles v) {
    return ByLane<float>(v, [](double x) { return static_cast<float>(x); });
}

HWY_INLINE Vec64<int32_t> DemoteTo(Full64<int32_t> /*d*/, Doubles v) { return ByLane<int32_t>(v, Truncated<int32_t>); }
HWY_INLINE Vec128<int64_t> ConvertTo(Full128<int64_t> /*d*/, Doubles v) {
    return ByLane<int64_t>(v, Truncated<int64_t>);
}

// Floats. These are chosen before Highway's templates, which estimate, or lose the sign of a zero.

HWY_INLINE Floats operator/(Floats a, Floats b) { return Floats(a.raw / b.raw); }
HWY_INLINE Floats Sqrt(Floats v) {
    return ByLane<float>(v, [](float x) { return __builtin_sqrtf(x); });
}
HWY_INLINE Floats Ceil(Floats v) { return CopySign(Ceil<4>(v), v); }
HWY_INLINE Floats Floor(Floats v) { return CopySign(Floor<4>(v), v); }
HWY_INLINE Floats Round(Floats v) { return CopySign(Round<4>(v), v); }
HWY_INLINE Floats Trunc(Floats v) { return CopySign(Trunc<4>(v), v); }

// Halves. Their exponent is biased by 112 less than a float's, and their fraction has 13 bits fewer. Those below 2^-14
// count steps of 2^-24, which keeps them clear of the denormal floats that NEON takes for 0.

HWY_INLINE Floats PromoteTo(Full128<float> d, Vec64<float16_t> halves) {
    const Full128<int32_t> di;
    const auto bits = PromoteTo(di, Vec64<uint16_t>(halves.raw));
    const auto size = bits & Set(di, 0x7FFF);
    const auto bias = IfThenElse(size < Set(di, 0x7C00), Set(di, 112 << 23), Set(di, 224 << 23));
    const auto small = BitCast(di, ConvertTo(d, size) * Set(d, 0x1p-24F));
    return BitCast(d,
                   IfThenElse(size < Set(di, 0x400), small, ShiftLeft<13>(size) + bias) | ShiftLeft<16>(bits ^ size));
}

HWY_INLINE Vec64<float16_t> DemoteTo(Full64<float16_t> /*d*/, Floats v) {
    const Full128<float> d;
    const Full128<int32_t> di;

    // Adding 2^13 times the value's power of two rounds it to a half's precision.
    const Floats size = Min(Abs(v), Set(d, 0x1p16F));
    const Floats shifter = Max(size & Inf(d), Set(d, 0x1p-14F)) * Set(d, 0x1p13F);
    const Floats rounded = size + shifter - shifter;
    auto bits = IfThenElse(RebindMask(di, rounded < Set(d, 0x1p-14F)), ConvertTo(di, rounded * Set(d, 0x1p24F)),
                           ShiftRight<13>(BitCast(di, rounded)) - Set(di, 112 << 10));
    bits = IfThenElse(RebindMask(di, IsNaN(v)), Set(di, 0x7E00), bits);
    return Vec64<float16_t>(
        DemoteTo(Full64<uint16_t>(), bits | (ShiftRight<16>(BitCast(di, v)) & Set(di, 0x8000))).raw);
}

} // namespace hwy::N_NEON
