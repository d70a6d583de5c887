#pragma once

#include "neon/kernels/Simd.hpp"

#include <hwy/contrib/math/math-inl.h>

#include <cmath>
#include <limits>
#include <numbers>

// The primitives of the elementwise table on vectors. ScalarMath.hpp defines what each must give.
namespace tenon::neon::TENON_ISA {

/// What reals and integers have in common.
template <typename T>
struct VectorLogic {
    using Lane = T;
    using V = Vec<T>;
    using M = Mask<T>;

    static HWY_INLINE M Equal(V a, V b) { return hn::Eq(a, b); }
    static HWY_INLINE M Less(V a, V b) { return hn::Lt(a, b); }
    static HWY_INLINE M IsTrue(V x) { return hn::Not(hn::Eq(x, hn::Zero(kTag<T>))); }
    static HWY_INLINE M Not(M a) { return hn::Not(a); }
    static HWY_INLINE M And(M a, M b) { return hn::And(a, b); }
    static HWY_INLINE M Or(M a, M b) { return hn::Or(a, b); }
    static HWY_INLINE V Select(M condition, V a, V b) { return hn::IfThenElse(condition, a, b); }
    static HWY_INLINE V NoLowerThan(V x, V bound) { return TENON_ISA::NoLowerThan(x, bound); }
    static HWY_INLINE V NoHigherThan(V x, V bound) { return TENON_ISA::NoHigherThan(x, bound); }
};

template <size_t Terms>
HWY_INLINE Vec<float> Polynomial(Vec<float> x, const float (&fromHighestPower)[Terms]) {
    Vec<float> sum = hn::Set(kTag<float>, fromHighestPower[0]);
    Unroll<Terms - 1>([&](auto done) { sum = hn::MulAdd(sum, x, hn::Set(kTag<float>, fromHighestPower[done + 1])); });
    return sum;
}

/// exp(x) as fraction * 2^exponent, where x = exponent * log(2) + rest.
struct SplitExp {
    static constexpr int32_t kBias = 127;      ///< of a float's exponent
    static constexpr float kShift = 0x1.8p23F; ///< adding it leaves the nearest whole number in the lowest bits

    HWY_INLINE explicit SplitExp(Vec<float> x) {
        constexpr auto kD = kTag<float>;
        const Vec<float> shift = hn::Set(kD, kShift + kBias);
        shifted = hn::MulAdd(x, hn::Set(kD, std::numbers::log2e_v<float>), shift);
        exponent = hn::Sub(shifted, shift);
#if HWY_NATIVE_FMA
        const Vec<float> rest = hn::NegMulAdd(exponent, hn::Set(kD, std::numbers::ln2_v<float>), x);
#else
        // NOLINTNEXTLINE(modernize-use-std-numbers): log(2) in two parts, the first short enough for an exact product
        const Vec<float> most = hn::NegMulAdd(exponent, hn::Set(kD, 0.693145752F), x);
        const Vec<float> rest = hn::NegMulAdd(exponent, hn::Set(kD, 1.42860677e-6F), most);
#endif
        // Fitted for the least relative error, which is 9e-8.
        fraction = Polynomial(rest, {0.00829029363F, 0.0418981202F, 0.166676372F, 0.499991477F, 0.999999702F, 1.0F});
    }

    HWY_INLINE Vec<int32_t> BiasedExponent() const {
        return hn::Sub(hn::BitCast(kTag<int32_t>, shifted), hn::BitCast(kTag<int32_t>, hn::Set(kTag<float>, kShift)));
    }

    /// Only the lowest nine bits count.
    static HWY_INLINE Vec<float> PowerOfTwo(Vec<int32_t> biased) {
        return hn::BitCast(kTag<float>, hn::ShiftLeft<23>(biased));
    }

    Vec<float> shifted; ///< has the biased exponent in its lowest bits
    Vec<float> exponent;
    Vec<float> fraction;
};

/// For float and double. Highway's functions are defined on a part of the numbers; these extend them to all.
template <typename T>
class RealMath : public VectorLogic<T> {
    using V = Vec<T>;
    static constexpr auto kD = kTag<T>;

public:
    explicit RealMath(const MapParameters& parameters)
        : alpha_(Constant(parameters.alpha)), beta_(Constant(parameters.beta)) {}

    static bool Succeeded() { return true; }
    static HWY_INLINE V Constant(double value) { return hn::Set(kD, static_cast<T>(value)); }
    HWY_INLINE V Alpha() const { return alpha_; }
    HWY_INLINE V Beta() const { return beta_; }

    static HWY_INLINE Mask<T> AtMost(V a, V b) { return hn::Le(a, b); }
    static HWY_INLINE V Add(V a, V b) { return hn::Add(a, b); }
    static HWY_INLINE V Sub(V a, V b) { return hn::Sub(a, b); }
    static HWY_INLINE V Mul(V a, V b) { return hn::Mul(a, b); }
    static HWY_INLINE V Div(V a, V b) { return hn::Div(a, b); }
    static HWY_INLINE V FloorDiv(V a, V b) { return hn::Floor(hn::Div(a, b)); }
    static HWY_INLINE V Max(V a, V b) { return MaxOrNan(a, b); }
    static HWY_INLINE V Min(V a, V b) { return MinOrNan(a, b); }
    static HWY_INLINE V Abs(V x) { return hn::Abs(x); }
    static HWY_INLINE V Neg(V x) { return hn::Neg(x); }
    static HWY_INLINE V Sqrt(V x) { return hn::Sqrt(x); }
    static HWY_INLINE V Ceil(V x) { return hn::Ceil(x); }
    static HWY_INLINE V Floor(V x) { return hn::Floor(x); }
    static HWY_INLINE V Round(V x) { return hn::Round(x); }

    /// As C's fmod, by long division. Doubling, halving what was doubled, and taking from a number one that is at least
    /// half as large are all exact.
    static HWY_INLINE V Mod(V a, V b) {
        const auto isDefined = hn::And(hn::IsFinite(a), hn::Gt(hn::Abs(b), hn::Zero(kD)));
        const V divisor = hn::IfThenElse(isDefined, hn::Abs(b), Constant(1));
        V rest = hn::IfThenElseZero(isDefined, hn::Abs(a));
        V multiple = divisor;
        for (V twice = Add(multiple, multiple); !hn::AllFalse(kD, hn::Le(twice, rest));
             twice = Add(multiple, multiple)) {
            multiple = hn::IfThenElse(hn::Le(twice, rest), twice, multiple);
        }
        while (!hn::AllTrue(kD, hn::Lt(rest, divisor))) {
            rest = hn::IfThenElse(hn::Le(multiple, rest), hn::Sub(rest, multiple), rest);
            multiple = hn::Max(hn::Mul(multiple, Constant(0.5)), divisor);
        }
        return hn::IfThenElse(isDefined, hn::CopySignToAbs(rest, a), hn::NaN(kD));
    }

    // exp(104) overflows a float, and its inverse rounds to 0. Doubles are used only on the way to a float.
    static HWY_INLINE V Exp(V x) {
        if constexpr (std::is_same_v<T, double>) {
            return KeepNan(x, hn::Exp(kD, Within(x, 104)));
        } else {
            const V bounded = TENON_ISA::NoHigherThan(TENON_ISA::NoLowerThan(x, Constant(-104)), Constant(104));
            const SplitExp split(bounded);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
            return V{_mm512_scalef_ps(split.fraction.raw, split.exponent.raw)};
#else
            // The power of two may be out of range by itself, so it is applied in halves.
            const auto twice = hn::Add(split.BiasedExponent(), hn::Set(kTag<int32_t>, SplitExp::kBias));
            const auto half = hn::ShiftRight<1>(twice);
            return hn::Mul(hn::Mul(split.fraction, SplitExp::PowerOfTwo(half)),
                           SplitExp::PowerOfTwo(hn::Sub(twice, half)));
#endif
        }
    }

    /// A shorter way for floats up to 0, which gives 0 in place of a denormal.
    static HWY_INLINE V ExpOfNegative(V x) {
        const SplitExp split(x);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
        const __mmask16 isNormal = _mm512_cmp_ps_mask(x.raw, Constant(-87).raw, _CMP_NLT_UQ);
        return V{_mm512_maskz_scalef_ps(isNormal, split.fraction.raw, split.exponent.raw)};
#else
        const V power = SplitExp::PowerOfTwo(hn::BitCast(kTag<int32_t>, split.shifted));
        return hn::IfThenZeroElse(hn::Lt(x, Constant(-87)), hn::Mul(split.fraction, power));
#endif
    }

    static HWY_INLINE V Expm1(V x) { return KeepNan(x, hn::Expm1(kD, Within(x, 104))); }

    /// x * P(x^2) / Q(x^2), fitted for the least relative error up to 9, which is 2e-8. Beyond, it rounds to 1.
    static HWY_INLINE V Tanh(V x) {
        const V size = hn::Abs(x);
        const V square = hn::Mul(x, x);
        const V above = Polynomial(square, {1.33839961e-08F, 2.06356108e-05F, 0.00349744502F, 0.133826762F, 1.0F});
        const V below = Polynomial(square, {7.79012908e-07F, 0.000328849652F, 0.0258843116F, 0.467159986F, 1.0F});
        const V ratio = TENON_ISA::NoHigherThan(hn::Div(hn::Mul(size, above), below), Constant(1));
        return hn::CopySign(hn::IfThenElse(hn::Gt(size, Constant(9)), Constant(1), ratio), x);
    }

    /// Only for x from 0 to 1.
    static HWY_INLINE V Log1p(V x) { return KeepNan(x, hn::Log1p(kD, x)); }

    static HWY_INLINE V Log(V x) {
        const V infinity = hn::Inf(kD);
        const V atTheEnds = hn::IfThenElse(hn::Eq(x, hn::Zero(kD)), hn::Neg(infinity),
                                           hn::IfThenElse(hn::Eq(x, infinity), x, hn::NaN(kD)));
        return hn::IfThenElse(hn::And(hn::Gt(x, hn::Zero(kD)), hn::Lt(x, infinity)), hn::Log(kD, x), atTheEnds);
    }

    static HWY_INLINE V Sin(V x) { return HWY_LIKELY(IsSmallAngle(x)) ? hn::Sin(kD, x) : EachLane(x, std::sin); }
    static HWY_INLINE V Cos(V x) { return HWY_LIKELY(IsSmallAngle(x)) ? hn::Cos(kD, x) : EachLane(x, std::cos); }

    /// erfc(z) = exp(-z^2) * t * P(t) for z >= 0, with t = 2 / (2 + z). P is a least-squares fit of the relative error,
    /// at Chebyshev points, for z up to 10.5, past which erfc rounds to 0.
    static HWY_INLINE V Erfc(V x) {
        constexpr float kFromHighestPower[] = {-0.0602044128F, 0.289900959F,   -0.497743964F,
                                               0.289526969F,   -0.0340704285F, 0.205632851F,
                                               0.242413655F,   0.282462418F,   0.282081902F};
        const V z = hn::Abs(x);
        const V t = hn::Div(Constant(2), hn::Add(Constant(2), z));
        const V polynomial = Polynomial(t, kFromHighestPower);
        const V tail = hn::Mul(ExpOfNegative(hn::Neg(hn::Mul(z, z))), hn::Mul(t, polynomial));
        return hn::IfThenElse(hn::Lt(x, hn::Zero(kD)), hn::Sub(Constant(2), tail), tail);
    }

    /// Near 0, where 1 - erfc(x) cancels, it is Taylor's series.
    static HWY_INLINE V Erf(V x) {
        constexpr float kSlope = 2 * std::numbers::inv_sqrtpi_v<float>;
        const V square = Mul(x, x);
        V series = Constant(-kSlope / 42);
        for (const float coefficient : {kSlope / 10, -kSlope / 3, kSlope}) {
            series = Add(Mul(series, square), Constant(coefficient));
        }
        return hn::IfThenElse(hn::Lt(square, Constant(0.0625)), Mul(x, series), Sub(Constant(1), Erfc(x)));
    }

    /// As C's pow. The product in exp(y * log|x|) magnifies errors, so that part is done in double.
    static HWY_INLINE V Pow(V x, V y) {
        constexpr auto kHalf = kTagLike<T, double>;
        const auto power = [&](auto base, auto exponent) {
            using Wide = RealMath<double>;
            return hn::DemoteTo(kHalf, Wide::Exp(hn::Mul(hn::PromoteTo(kTag<double>, exponent),
                                                         Wide::Log(hn::PromoteTo(kTag<double>, base)))));
        };
        const V size = hn::Abs(x);
        V result = hn::Combine(kD, power(hn::UpperHalf(kHalf, size), hn::UpperHalf(kHalf, y)),
                               power(hn::LowerHalf(size), hn::LowerHalf(y)));

        const V one = Constant(1);
        const V half = hn::Mul(y, Constant(0.5F));
        const auto isWhole = hn::Eq(hn::Floor(y), y);
        const auto isOdd = hn::AndNot(hn::Eq(hn::Floor(half), half), isWhole);
        result = hn::IfThenElse(hn::Or(hn::Eq(y, hn::Zero(kD)), hn::Eq(size, one)), one, result);
        result = hn::IfThenElse(isOdd, hn::CopySignToAbs(result, x), result);
        return hn::IfThenElse(hn::AndNot(isWhole, hn::And(hn::Lt(x, hn::Zero(kD)), hn::IsFinite(x))), hn::NaN(kD),
                              result);
    }

private:
    static HWY_INLINE V KeepNan(V x, V result) { return hn::IfThenElse(hn::IsNaN(x), x, result); }
    static HWY_INLINE V Within(V x, float bound) { return hn::Min(hn::Max(x, Constant(-bound)), Constant(bound)); }

    /// Whether Highway can reduce these angles accurately. Beyond that it takes hundreds of bits of pi.
    static HWY_INLINE bool IsSmallAngle(V x) { return hn::AllTrue(kD, hn::Le(hn::Abs(x), Constant(8192))); }

    static HWY_NOINLINE V EachLane(V x, double (*function)(double)) {
        T lanes[kLanes<T>];
        hn::StoreU(x, kD, lanes);
        for (T& lane : lanes) {
            lane = static_cast<T>(function(lane));
        }
        return hn::LoadU(kD, lanes);
    }

    V alpha_;
    V beta_;
};

} // namespace tenon::neon::TENON_ISA
