#pragma once

#include "Elementwise.hpp"

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

// The primitives of the elementwise table on single numbers. They define what every backend's primitives must give.
namespace tenon {

/// What reals and integers have in common. A mask is a bool.
template <typename T>
struct ScalarLogic {
    static bool Equal(T a, T b) { return a == b; }
    static bool Less(T a, T b) { return a < b; }
    static bool AtMost(T a, T b) { return a <= b; }
    static bool IsTrue(T x) { return x != 0; }
    static bool Not(bool a) { return !a; }
    static bool And(bool a, bool b) { return a && b; }
    static bool Or(bool a, bool b) { return a || b; }
    static T Select(bool condition, T a, T b) { return condition ? a : b; }

    // NaN in x passes through; the bound is never NaN.
    static T NoLowerThan(T x, T bound) { return x < bound ? bound : x; }
    static T NoHigherThan(T x, T bound) { return x > bound ? bound : x; }

    bool dividedByZero = false;
};

/// For float and double. Transcendental functions are computed in double and rounded once, so that they don't depend on
/// the C library.
template <typename T>
class ScalarMath : public ScalarLogic<T> {
public:
    explicit ScalarMath(const Elementwise& operation)
        : alpha_(operation.alpha), beta_(operation.beta), scalesByInverse_(ScalesByInverse(operation)) {}

    static T Load(const ElementType& type, const void* data, size_t index) { return type.LoadReal<T>(data, index); }
    void Store(const ElementType& type, void* data, size_t index, T value) const {
        if (scalesByInverse_) {
            type.StoreInteger(data, index, type.RoundSteps(value * (1 / type.scale)));
        } else {
            type.StoreReal(data, index, value);
        }
    }

    static T Constant(double value) { return static_cast<T>(value); }
    T Alpha() const { return alpha_; }
    T Beta() const { return beta_; }

    static T Add(T a, T b) { return a + b; }
    static T Sub(T a, T b) { return a - b; }
    static T Mul(T a, T b) { return a * b; }
    static T Div(T a, T b) { return a / b; }
    static T FloorDiv(T a, T b) { return std::floor(a / b); }
    static T Mod(T a, T b) { return std::fmod(a, b); }
    static T Max(T a, T b) { return a > b || std::isnan(a) ? a : b; }
    static T Min(T a, T b) { return a < b || std::isnan(a) ? a : b; }
    static T Abs(T x) { return std::abs(x); }
    static T Neg(T x) { return -x; }
    static T Sqrt(T x) { return std::sqrt(x); }
    static T Ceil(T x) { return std::ceil(x); }
    static T Floor(T x) { return std::floor(x); }
    static T Round(T x) { return std::nearbyint(x); }

    static T Pow(double a, double b) { return static_cast<T>(std::pow(a, b)); }
    static T Exp(double x) { return static_cast<T>(std::exp(x)); }
    static T Expm1(double x) { return static_cast<T>(std::expm1(x)); }
    static T Log(double x) { return static_cast<T>(std::log(x)); }
    static T Log1p(double x) { return static_cast<T>(std::log1p(x)); }
    static T Sin(double x) { return static_cast<T>(std::sin(x)); }
    static T Cos(double x) { return static_cast<T>(std::cos(x)); }
    static T Tanh(double x) { return static_cast<T>(std::tanh(x)); }
    static T Erf(double x) { return static_cast<T>(std::erf(x)); }
    static T Erfc(double x) { return static_cast<T>(std::erfc(x)); }

private:
    T alpha_;
    T beta_;
    bool scalesByInverse_;
};

/// For integers of every width. Wrapping or saturating at 64 bits, and again when storing, equals doing so once.
/// A UInt64 is held by its bits.
template <>
class ScalarMath<int64_t> : public ScalarLogic<int64_t> {
    using T = int64_t;

public:
    explicit ScalarMath(const Elementwise& operation)
        : alpha_(Constant(operation.alpha)),
          beta_(Constant(operation.beta)),
          policy_(operation.policy),
          isUnsigned_(!operation.inputs.empty() && operation.inputs.back().type == DataType::UInt64) {
        if (isUnsigned_) {
            ElementType(DataType::UInt64).StoreReal(&alpha_, 0, operation.alpha);
            ElementType(DataType::UInt64).StoreReal(&beta_, 0, operation.beta);
        }
    }

    static T Load(const ElementType& type, const void* data, size_t index) { return type.LoadInteger(data, index); }
    void Store(const ElementType& type, void* data, size_t index, T value) const {
        if (!isUnsigned_ || value >= 0) {
            type.StoreInteger(data, index, value, policy_);
        } else if (type.type == DataType::Float32) {
            type.StoreReal(data, index,
                           static_cast<float>(Bits(value))); // by way of a double it would be rounded twice
        } else if (IsFloatType(type.type)) {
            type.StoreReal(data, index, static_cast<double>(Bits(value)));
        } else if (policy_ == ConvertPolicy::Wrap || type.type == DataType::UInt64) {
            type.StoreInteger(data, index, value, ConvertPolicy::Wrap);
        } else {
            type.StoreInteger(data, index, std::numeric_limits<T>::max());
        }
    }

    static T Constant(double value) { return Truncate(value, RangeOf(DataType::Signed64)); }
    T Alpha() const { return alpha_; }
    T Beta() const { return beta_; }

    T Add(T a, T b) const {
        if (uint64_t sum = 0; isUnsigned_) {
            const bool overflows = __builtin_add_overflow(Bits(a), Bits(b), &sum);
            return overflows ? Overflow(static_cast<T>(sum), false) : static_cast<T>(sum);
        }
        T wrapped = 0;
        return __builtin_add_overflow(a, b, &wrapped) ? Overflow(wrapped, a < 0) : wrapped;
    }

    T Sub(T a, T b) const {
        if (isUnsigned_) {
            const auto difference = static_cast<T>(Bits(a) - Bits(b));
            return Less(a, b) ? Overflow(difference, true) : difference;
        }
        T wrapped = 0;
        return __builtin_sub_overflow(a, b, &wrapped) ? Overflow(wrapped, a < 0) : wrapped;
    }

    T Mul(T a, T b) const {
        if (uint64_t product = 0; isUnsigned_) {
            const bool overflows = __builtin_mul_overflow(Bits(a), Bits(b), &product);
            return overflows ? Overflow(static_cast<T>(product), false) : static_cast<T>(product);
        }
        T wrapped = 0;
        return __builtin_mul_overflow(a, b, &wrapped) ? Overflow(wrapped, (a < 0) != (b < 0)) : wrapped;
    }

    T Div(T a, T b) {
        if (b == 0) {
            dividedByZero = true;
            return 0;
        }
        if (isUnsigned_) {
            return static_cast<T>(Bits(a) / Bits(b));
        }
        return b == -1 ? Neg(a) : a / b;
    }

    T FloorDiv(T a, T b) {
        const T quotient = Div(a, b);
        const bool roundedUp = !isUnsigned_ && b != 0 && b != -1 && a % b != 0 && (a < 0) != (b < 0);
        return roundedUp ? quotient - 1 : quotient;
    }

    /// A negative exponent divides, and so truncates.
    T Pow(T base, T exponent) {
        if (Less(exponent, 0)) {
            return Pow(Div(1, base), exponent % 2 == 0 ? 2 : 1);
        }
        T result = 1;
        for (uint64_t rest = Bits(exponent); rest != 0; rest /= 2) {
            result = rest % 2 != 0 ? Mul(result, base) : result;
            base = Mul(base, base);
        }
        return result;
    }

    static T BitAnd(T a, T b) { return a & b; }
    static T BitOr(T a, T b) { return a | b; }
    static T BitXor(T a, T b) { return a ^ b; }

    bool Less(T a, T b) const { return isUnsigned_ ? Bits(a) < Bits(b) : a < b; }
    bool AtMost(T a, T b) const { return !Less(b, a); }
    T Max(T a, T b) const { return Less(a, b) ? b : a; }
    T Min(T a, T b) const { return Less(a, b) ? a : b; }
    T NoLowerThan(T x, T bound) const { return Max(x, bound); }
    T NoHigherThan(T x, T bound) const { return Min(x, bound); }
    T Neg(T x) const { return Sub(0, x); }
    T Abs(T x) const { return Less(x, 0) ? Neg(x) : x; }

private:
    static uint64_t Bits(T x) { return static_cast<uint64_t>(x); }

    T Overflow(T wrapped, bool isNegative) const {
        if (policy_ == ConvertPolicy::Wrap) {
            return wrapped;
        }
        if (isUnsigned_) {
            return isNegative ? 0 : ~T{0};
        }
        return isNegative ? std::numeric_limits<T>::min() : std::numeric_limits<T>::max();
    }

    T alpha_;
    T beta_;
    ConvertPolicy policy_;
    bool isUnsigned_; ///< the operands are UInt64; narrower types need nothing special
};

/// Calls `visit(signature, expression, math)` with an operation's row and the ScalarMath of its domain.
template <typename Visit>
void VisitScalarRow(const Elementwise& operation, Visit visit) {
    VisitElementwiseRow(operation.op, [&](auto signature, auto expression) {
        if constexpr (decltype(signature)::kOperands == Operands::Integers) {
            visit(signature, expression, ScalarMath<int64_t>(operation));
        } else if (operation.domain == Domain::Float32) {
            visit(signature, expression, ScalarMath<float>(operation));
        } else if (operation.domain == Domain::Float64) {
            visit(signature, expression, ScalarMath<double>(operation));
        } else if constexpr (decltype(signature)::kOperands != Operands::Reals) {
            visit(signature, expression, ScalarMath<int64_t>(operation));
        }
    });
}

} // namespace tenon
