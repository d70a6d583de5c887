#include "neon/kernels/Halves.hpp"
#include "neon/kernels/Narrow.hpp"

#include <limits>

// From one kind of lane to another.
namespace tenon::neon::TENON_ISA {
namespace {

template <typename From, typename To, typename Function>
[[gnu::flatten]] HWY_INLINE bool Convert(const std::byte* input, std::byte* output, size_t count, Function function) {
    using Wide = std::conditional_t<(sizeof(From) > sizeof(To)), From, To>;
    for (size_t index = 0; index < count; index += kLanes<Wide>) {
        Store(function(Load(kTagLike<From, Wide>, input + index * sizeof(From))), output + index * sizeof(To));
    }
    return true;
}

template <typename From, typename To>
bool Widen(const MapParameters& /*parameters*/, const std::byte* const* inputs, std::byte* output, size_t count) {
    return Convert<From, To>(inputs[0], output, count, [](auto x) { return hn::PromoteTo(kTag<To>, x); });
}

/// The low bits of each lane.
template <typename To, typename V>
HWY_INLINE auto LowBits(V x) {
    using From = hn::TFromV<V>;
    return hn::TruncateTo(kTagLike<hwy::MakeUnsigned<To>, From>, hn::BitCast(kTag<hwy::MakeUnsigned<From>>, x));
}

template <typename From, typename To>
bool KeepLowBits(const MapParameters& /*parameters*/, const std::byte* const* inputs, std::byte* output, size_t count) {
    return Convert<From, To>(inputs[0], output, count, [](auto x) { return LowBits<To>(x); });
}

/// Highway 1.0.3 on x86 drops bit 15 on the way from int32 to uint8, so values are brought below that first.
template <typename To, typename V>
HWY_INLINE auto Demote(V x) {
    if constexpr (std::is_same_v<To, uint8_t>) {
        x = hn::Min(x, hn::Set(kTag<int32_t>, UINT8_MAX));
    }
    return hn::DemoteTo(kTagLike<To, hn::TFromV<V>>, x);
}

template <typename From, typename To>
bool Narrow(const MapParameters& /*parameters*/, const std::byte* const* inputs, std::byte* output, size_t count) {
    return Convert<From, To>(inputs[0], output, count, [](auto x) {
        if constexpr (std::is_same_v<From, int64_t>) {
            return LowBits<To>(hn::Min(hn::Max(x, hn::Set(kTag<From>, INT32_MIN)), hn::Set(kTag<From>, INT32_MAX)));
        } else {
            return Demote<To>(x);
        }
    });
}

/// To the unsigned type of half the width.
template <typename From, typename To>
bool NarrowToUnsigned(const MapParameters& /*parameters*/, const std::byte* const* inputs, std::byte* output,
                      size_t count) {
    const auto highest = hn::Set(kTag<From>, std::numeric_limits<To>::max());
    return Convert<From, To>(inputs[0], output, count,
                             [&](auto x) { return LowBits<To>(hn::Min(hn::Max(x, hn::Zero(kTag<From>)), highest)); });
}

template <typename From, typename Real>
bool Dequantize(const MapParameters& parameters, const std::byte* const* inputs, std::byte* output, size_t count) {
    const auto offset = hn::Set(kTag<Real>, static_cast<Real>(parameters.inputs[0].offset));
    const auto scale = hn::Set(kTag<Real>, parameters.inputs[0].scale);
    return Convert<From, Real>(inputs[0], output, count, [&](auto x) {
        if constexpr (sizeof(From) == sizeof(Real)) {
            return hn::ConvertTo(kTag<Real>, x); // the widest integers have no scale
        } else if constexpr (sizeof(Real) == 8) {
            return hn::Mul(hn::Sub(hn::PromoteTo(kTag<Real>, x), offset), scale);
        } else {
            return hn::Mul(hn::Sub(hn::ConvertTo(kTag<Real>, hn::PromoteTo(kTag<int32_t>, x)), offset), scale);
        }
    });
}

/// By way of doubles, but rounded once: where a double can't hold a number, its lowest 11 bits are first replaced by
/// one above them that says whether any was set.
bool LongsToFloats(const MapParameters& /*parameters*/, const std::byte* const* inputs, std::byte* output,
                   size_t count) {
    constexpr auto kD = kTag<int64_t>;
    const auto low = hn::Set(kD, 0x7FF);
    const auto exact = hn::Set(kD, int64_t{1} << 53);
    return Convert<int64_t, float>(inputs[0], output, count, [&](auto x) {
        const auto sticky = hn::AndNot(low, hn::Or(x, hn::Add(hn::And(x, low), low)));
        const auto isWide = hn::Or(hn::Gt(x, exact), hn::Lt(x, hn::Neg(exact)));
        return Demote<float>(hn::ConvertTo(kTag<double>, hn::IfThenElse(isWide, sticky, x)));
    });
}

/// From float to a quantized type, or from double to int32 on the way to one.
template <typename Real, typename To>
bool Quantize(const MapParameters& parameters, const std::byte* const* inputs, std::byte* output, size_t count) {
    constexpr Real kPastAnyRange = 1 << 17;
    const auto scale = hn::Set(kTag<Real>, parameters.output.scale);
    const auto offset = hn::Set(kTagLike<int32_t, Real>, parameters.output.offset);
    return Convert<Real, To>(inputs[0], output, count, [&](auto x) {
        auto steps = hn::Div(hn::IfThenZeroElse(hn::IsNaN(x), x), scale);
        steps = hn::Min(hn::Max(steps, hn::Set(kTag<Real>, -kPastAnyRange)), hn::Set(kTag<Real>, kPastAnyRange));
        if constexpr (sizeof(Real) == 8) {
            return hn::Add(hn::DemoteTo(kTagLike<int32_t, Real>, hn::Round(steps)), offset);
        } else {
            return Demote<To>(hn::Add(RoundToInt(steps), offset));
        }
    });
}

template <typename Real, typename To>
bool DropFraction(const MapParameters& /*parameters*/, const std::byte* const* inputs, std::byte* output,
                  size_t count) {
    using Limits = std::numeric_limits<To>;
    const auto lowest = hn::Set(kTag<Real>, static_cast<Real>(Limits::min()));
    return Convert<Real, To>(inputs[0], output, count, [&](auto x) {
        x = hn::IfThenZeroElse(hn::IsNaN(x), x);
        const auto isTooHigh = hn::Ge(x, hn::Neg(lowest));
        const auto inRange = hn::ConvertTo(kTag<To>, hn::IfThenZeroElse(isTooHigh, hn::Max(x, lowest)));
        return hn::IfThenElse(hn::RebindMask(kTag<To>, isTooHigh), hn::Set(kTag<To>, Limits::max()), inRange);
    });
}

#if HWY_ARCH_X86 && HWY_TARGET == HWY_SSE4

// Highway's own stand-ins for F16C truncate, and don't know infinity or NaN. A half's exponent is biased by 112 less
// than a float's, and its fraction has 13 bits fewer.

Vec<uint32_t> Bits(uint32_t bits) { return hn::Set(kTag<uint32_t>, bits); }

bool FromHalves(const MapParameters& /*parameters*/, const std::byte* const* inputs, std::byte* output, size_t count) {
    return Convert<uint16_t, float>(inputs[0], output, count, [](auto halves) { return WidenHalves(halves); });
}

bool ToHalves(const MapParameters& /*parameters*/, const std::byte* const* inputs, std::byte* output, size_t count) {
    return Convert<float, uint16_t>(inputs[0], output, count, [](Vec<float> x) {
        // Adding 2^13 times the value's power of two makes the processor round it to a half's precision.
        const auto size = hn::Min(hn::Abs(x), hn::Set(kTag<float>, 0x1p16F));
        const auto power = hn::Max(hn::And(size, hn::Inf(kTag<float>)), hn::Set(kTag<float>, 0x1p-14F));
        const auto shifter = hn::Mul(power, hn::Set(kTag<float>, 0x1p13F));
        const auto rounded = hn::Mul(hn::Sub(hn::Add(size, shifter), shifter), hn::Set(kTag<float>, 0x1p-112F));
        const auto bits = hn::IfThenElse(hn::RebindMask(kTag<uint32_t>, hn::IsNaN(x)), Bits(0x7E00),
                                         hn::ShiftRight<13>(hn::BitCast(kTag<uint32_t>, rounded)));
        return LowBits<uint16_t>(hn::OrAnd(bits, hn::ShiftRight<16>(hn::BitCast(kTag<uint32_t>, x)), Bits(0x8000)));
    });
}

constexpr MapKernel kFromHalves = FromHalves;
constexpr MapKernel kToHalves = ToHalves;

#else

constexpr MapKernel kFromHalves = Widen<hwy::float16_t, float>;
constexpr MapKernel kToHalves = Narrow<float, hwy::float16_t>;

#endif

using enum Lane;
using enum Rounding;

constexpr Conversion kConversions[] = {
    {U8, S16, Nearest, Widen<uint8_t, int16_t>},
    {U8, S32, Nearest, Widen<uint8_t, int32_t>},
    {S8, S32, Nearest, Widen<int8_t, int32_t>},
    {S16, S32, Nearest, Widen<int16_t, int32_t>},
    {S32, S64, Nearest, Widen<int32_t, int64_t>},

    {S32, U8, Nearest, Narrow<int32_t, uint8_t>},
    {S32, S8, Nearest, Narrow<int32_t, int8_t>},
    {S32, S16, Nearest, Narrow<int32_t, int16_t>},
    {S64, S32, Nearest, Narrow<int64_t, int32_t>},
    {S32, U8, Wrap, KeepLowBits<int32_t, uint8_t>},
    {S32, S8, Wrap, KeepLowBits<int32_t, uint8_t>},
    {S32, S16, Wrap, KeepLowBits<int32_t, uint16_t>},
    {S64, S32, Wrap, KeepLowBits<int64_t, uint32_t>},

    {U16, S32, Nearest, Widen<uint16_t, uint32_t>},
    {U32, S64, Nearest, Widen<uint32_t, uint64_t>},
    {S32, U16, Nearest, NarrowToUnsigned<int32_t, uint16_t>},
    {S64, U32, Nearest, NarrowToUnsigned<int64_t, uint32_t>},
    {S32, U16, Wrap, KeepLowBits<int32_t, uint16_t>},
    {S64, U32, Wrap, KeepLowBits<int64_t, uint32_t>},

    {U8, F32, Nearest, Dequantize<uint8_t, float>},
    {S8, F32, Nearest, Dequantize<int8_t, float>},
    {S16, F32, Nearest, Dequantize<int16_t, float>},
    {S32, F32, Nearest, Dequantize<int32_t, float>},
    {S64, F32, Nearest, LongsToFloats},
    {S32, F64, Nearest, Dequantize<int32_t, double>},
    {S64, F64, Nearest, Dequantize<int64_t, double>},

    {F32, U8, Nearest, Quantize<float, uint8_t>},
    {F32, S8, Nearest, Quantize<float, int8_t>},
    {F32, S16, Nearest, Quantize<float, int16_t>},
    {F64, S32, Nearest, Quantize<double, int32_t>},
    {F32, S32, Truncate, DropFraction<float, int32_t>},
    {F64, S64, Truncate, DropFraction<double, int64_t>},

    {F16, F32, Nearest, kFromHalves},
    {F32, F16, Nearest, kToHalves},
    {F32, F64, Nearest, Widen<float, double>},
    {F64, F32, Nearest, Narrow<double, float>},
};

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallConversions(Kernels& kernels) {
    using namespace TENON_ISA;
    kernels.conversions = kConversions;
}

template void InstallConversions<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
