#pragma once

#include "neon/kernels/VectorMath.hpp"

#include <limits>

namespace tenon::neon::TENON_ISA {

/// The elementwise table's primitives on integer vectors. Lanes of 8 and 16 bits have only sums and comparisons.
template <typename T, bool Wraps>
class IntegerMath : public VectorLogic<T> {
    using V = Vec<T>;
    using M = Mask<T>;
    static constexpr auto kD = kTag<T>;
    static constexpr T kLowest = std::numeric_limits<T>::min();
    static constexpr T kHighest = std::numeric_limits<T>::max();

public:
    explicit IntegerMath(const MapParameters& parameters)
        : alpha_(Constant(parameters.alpha)), beta_(Constant(parameters.beta)), zeroDivisors_(hn::FirstN(kD, 0)) {}

    bool Succeeded() const { return hn::AllFalse(kD, zeroDivisors_); }
    HWY_INLINE V Alpha() const { return alpha_; }
    HWY_INLINE V Beta() const { return beta_; }

    static HWY_INLINE V Constant(float value) {
        if (value >= static_cast<float>(kHighest)) {
            return Splat(kHighest);
        }
        return Splat(value <= static_cast<float>(kLowest) ? kLowest : static_cast<T>(value));
    }

    static HWY_INLINE M AtMost(V a, V b) { return hn::Not(hn::Lt(b, a)); }
    static HWY_INLINE V Max(V a, V b) { return hn::Max(a, b); }
    static HWY_INLINE V Min(V a, V b) { return hn::Min(a, b); }
    static HWY_INLINE V BitAnd(V a, V b) { return hn::And(a, b); }
    static HWY_INLINE V BitOr(V a, V b) { return hn::Or(a, b); }
    static HWY_INLINE V BitXor(V a, V b) { return hn::Xor(a, b); }
    static HWY_INLINE V Neg(V x) { return Sub(Splat(0), x); }
    static HWY_INLINE V Abs(V x) { return hn::IfThenElse(IsNegative(x), Neg(x), x); }

    static HWY_INLINE V Add(V a, V b) {
        if constexpr (!Wraps && sizeof(T) <= 2) {
            return hn::SaturatedAdd(a, b);
        } else {
            const V sum = hn::Add(a, b);
            return Wraps ? sum : SaturateIf(IsNegative(hn::And(hn::Xor(a, sum), hn::Xor(b, sum))), a, sum);
        }
    }

    static HWY_INLINE V Sub(V a, V b) {
        if constexpr (!Wraps && sizeof(T) <= 2) {
            return hn::SaturatedSub(a, b);
        } else {
            const V difference = hn::Sub(a, b);
            return Wraps ? difference
                         : SaturateIf(IsNegative(hn::And(hn::Xor(a, b), hn::Xor(a, difference))), a, difference);
        }
    }

    /// A product that wrapped is at least the type's whole range from the true one, which floats show despite rounding.
    static HWY_INLINE V Mul(V a, V b) {
        const V product = hn::Mul(a, b);
        if constexpr (Wraps) {
            return product;
        } else {
            using Real = hwy::MakeFloat<T>;
            const auto real = [](V x) { return hn::ConvertTo(kTag<Real>, x); };
            const auto error = hn::Abs(hn::Sub(hn::Mul(real(a), real(b)), real(product)));
            return SaturateIf(hn::RebindMask(kD, hn::Gt(error, hn::Set(kTag<Real>, static_cast<Real>(kHighest)))),
                              hn::Xor(a, b), product);
        }
    }

    HWY_INLINE V Div(V a, V b) {
        const M isZero = hn::Eq(b, Splat(0));
        const M isMinusOne = hn::Eq(b, Splat(-1)); // the one divisor that can overflow
        zeroDivisors_ = hn::Or(zeroDivisors_, isZero);
        return hn::IfThenElse(isMinusOne, Neg(a), Quotient(a, hn::IfThenElse(hn::Or(isZero, isMinusOne), Splat(1), b)));
    }

    HWY_INLINE V FloorDiv(V a, V b) {
        const V quotient = Div(a, b);
        const M roundedUp = hn::AndNot(hn::Eq(hn::Mul(quotient, b), a), IsNegative(hn::Xor(a, b)));
        return hn::Add(quotient, hn::VecFromMask(kD, roundedUp));
    }

    HWY_INLINE V Pow(V base, V exponent) {
        // A negative exponent raises 1 / base, which is 0, 1 or -1, so only its parity matters.
        const V one = Splat(1);
        const M divides = IsNegative(exponent);
        zeroDivisors_ = hn::Or(zeroDivisors_, hn::And(divides, hn::Eq(base, Splat(0))));
        base = hn::IfThenZeroElse(hn::AndNot(hn::Or(hn::Eq(base, one), hn::Eq(base, Splat(-1))), divides), base);
        exponent = hn::IfThenElse(divides, hn::Sub(Splat(2), hn::And(exponent, one)), exponent);

        V result = one;
        for (; !hn::AllTrue(kD, hn::Eq(exponent, Splat(0))); exponent = hn::ShiftRight<1>(exponent)) {
            result = hn::IfThenElse(hn::TestBit(exponent, one), Mul(result, base), result);
            base = Mul(base, base);
        }
        return result;
    }

private:
    static HWY_INLINE V Splat(T value) { return hn::Set(kD, value); }
    static HWY_INLINE M IsNegative(V x) { return hn::Lt(x, Splat(0)); }

    static HWY_INLINE V SaturateIf(M overflowed, V sign, V value) {
        return hn::IfThenElse(overflowed, hn::IfThenElse(IsNegative(sign), Splat(kLowest), Splat(kHighest)), value);
    }

    /// Truncated, for a divisor that is neither 0 nor -1. No instruction set divides integer vectors, so doubles do.
    static HWY_INLINE V Quotient(V a, V b) {
        if constexpr (sizeof(T) == 4) {
            constexpr auto kHalf = kTagLike<T, double>;
            const auto divide = [&](auto x, auto y) {
                return hn::DemoteTo(kHalf, hn::Div(hn::PromoteTo(kTag<double>, x), hn::PromoteTo(kTag<double>, y)));
            };
            return hn::Combine(kD, divide(hn::UpperHalf(kHalf, a), hn::UpperHalf(kHalf, b)),
                               divide(hn::LowerHalf(a), hn::LowerHalf(b)));
        } else {
            // A double has 53 bits. Dividing the first estimate's remainder again leaves the quotient off by 1 at most.
            const auto estimate = [&](V x) {
                return hn::ConvertTo(kD, hn::Div(hn::ConvertTo(kTag<double>, x), hn::ConvertTo(kTag<double>, b)));
            };
            V quotient = estimate(a);
            quotient = hn::Add(quotient, estimate(hn::Sub(a, hn::Mul(quotient, b))));
            const V remainder = hn::Sub(a, hn::Mul(quotient, b));

            const auto minusSize = [](V x) {
                return hn::IfThenElse(IsNegative(x), x, hn::Sub(Splat(0), x));
            }; // can't overflow
            const V outward = hn::IfThenElse(IsNegative(hn::Xor(a, b)), Splat(-1), Splat(1));
            const M overshot = hn::AndNot(hn::Eq(remainder, Splat(0)), IsNegative(hn::Xor(remainder, a)));
            const M fellShort = AtMost(minusSize(remainder), minusSize(b));
            return hn::IfThenElse(overshot, hn::Sub(quotient, outward),
                                  hn::Add(quotient, hn::IfThenElseZero(fellShort, outward)));
        }
    }

    V alpha_;
    V beta_;
    M zeroDivisors_;
};

} // namespace tenon::neon::TENON_ISA
