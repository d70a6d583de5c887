#pragma once

#include "neon/kernels/Simd.hpp"

// From 16-bit floats of both kinds to fp32.
namespace tenon::neon::TENON_ISA {

HWY_INLINE Vec<float> WidenHalves(hn::Vec<std::remove_const_t<decltype(kTagLike<uint16_t, float>)>> halves) {
#if HWY_ARCH_X86 && HWY_TARGET == HWY_SSE4
    // Highway's own stand-in for F16C doesn't know infinity or NaN. A half's exponent is biased by 112 less than a
    // float's, and its fraction has 13 bits fewer.
    const auto all = [](uint32_t value) { return hn::Set(kTag<uint32_t>, value); };
    const auto bits = hn::PromoteTo(kTag<uint32_t>, halves);
    const auto size = hn::And(bits, all(0x7FFF));
    const auto finite = hn::BitCast(
        kTag<uint32_t>, hn::Mul(hn::BitCast(kTag<float>, hn::ShiftLeft<13>(size)), hn::Set(kTag<float>, 0x1p112F)));
    return hn::BitCast(kTag<float>, hn::Or3(finite, hn::IfThenElseZero(hn::Gt(size, all(0x7BFF)), all(0x7F800000)),
                                            hn::ShiftLeft<16>(hn::Xor(bits, size))));
#else
    return hn::PromoteTo(kTag<float>, hn::BitCast(kTagLike<hwy::float16_t, float>, halves));
#endif
}

HWY_INLINE Vec<float> LoadHalves(const std::byte* address) {
    return WidenHalves(Load(kTagLike<uint16_t, float>, address));
}

/// A bfloat16 is the upper half of a float.
HWY_INLINE Vec<float> LoadBrainFloats(const std::byte* address) {
    return hn::BitCast(kTag<float>, hn::ShiftLeft<16>(LoadWidened<uint32_t, uint16_t>(address)));
}

} // namespace tenon::neon::TENON_ISA
