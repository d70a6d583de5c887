#include "cl/codegen/LaneText.hpp"

#include "cl/codegen/ClText.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tenon::opencl {
namespace {

using Op = ElementwiseOp;
using Text = const std::string&;

/// The elementwise table's primitives on names of variables. ScalarMath.hpp defines what each must give.
class TextMath {
public:
    TextMath(LaneText& lane, const Elementwise& operation, bool isFast, std::string onFailure)
        : lane_(lane),
          operation_(operation),
          isInteger_(operation.domain == Domain::Integer),
          isFast_(isFast),
          onFailure_(std::move(onFailure)) {}

    const char* Type() const {
        if (isInteger_) {
            return "long";
        }
        return operation_.domain == Domain::Float64 ? "double" : "float";
    }

    std::string Constant(double value) const {
        return fmt::format("({}){}", Type(),
                           isInteger_ ? Literal(Truncate(value, RangeOf(DataType::Signed64)))
                                      : Literal(static_cast<float>(value)));
    }
    std::string Alpha() const { return Constant(operation_.alpha); }
    std::string Beta() const { return Constant(operation_.beta); }

    static std::string Equal(Text a, Text b) { return fmt::format("({} == {})", a, b); }
    static std::string Less(Text a, Text b) { return fmt::format("({} < {})", a, b); }
    static std::string AtMost(Text a, Text b) { return fmt::format("({} <= {})", a, b); }
    static std::string IsTrue(Text x) { return fmt::format("({} != 0)", x); }
    static std::string Not(Text a) { return fmt::format("!{}", a); }
    static std::string And(Text a, Text b) { return fmt::format("({} && {})", a, b); }
    static std::string Or(Text a, Text b) { return fmt::format("({} || {})", a, b); }
    std::string Select(Text condition, Text a, Text b) { return Let("{} ? {} : {}", condition, a, b); }
    std::string NoLowerThan(Text x, Text bound) { return Select(Less(x, bound), bound, x); }
    std::string NoHigherThan(Text x, Text bound) { return Select(Less(bound, x), bound, x); }
    std::string Max(Text a, Text b) { return Let("MAX_OR_NAN({}, {})", a, b); }
    std::string Min(Text a, Text b) { return Let("MIN_OR_NAN({}, {})", a, b); }

    /// The terms are sorted, so that layers which differ only in their order have one text.
    std::string Add(Text a, Text b) {
        return isInteger_ ? OnLongs("Add", a, b) : Let("{} + {}", std::min(a, b), std::max(a, b));
    }
    std::string Sub(Text a, Text b) { return isInteger_ ? OnLongs("Sub", a, b) : Let("{} - {}", a, b); }
    std::string Mul(Text a, Text b) { return isInteger_ ? OnLongs("Mul", a, b) : Let("{} * {}", a, b); }
    std::string Neg(Text x) { return isInteger_ ? OnLongs("Sub", "0", x) : Let("-{}", x); }
    std::string Abs(Text x) { return isInteger_ ? Let("max({}, {})", x, Neg(x)) : Let("fabs({})", x); }

    std::string Div(Text a, Text b) {
        if (isInteger_) {
            return OnLongs("Div", a, b, Equal(b, "0"));
        }
        return isFast_ ? Let("FastDivide({}, {})", a, b) : Let("{} / {}", a, b);
    }
    std::string FloorDiv(Text a, Text b) {
        return isInteger_ ? OnLongs("FloorDiv", a, b, Equal(b, "0")) : Let("floor({} / {})", a, b);
    }
    std::string BitAnd(Text a, Text b) { return Let("{} & {}", a, b); }
    std::string BitOr(Text a, Text b) { return Let("{} | {}", a, b); }
    std::string BitXor(Text a, Text b) { return Let("{} ^ {}", a, b); }
    std::string Mod(Text a, Text b) { return Let("fmod({}, {})", a, b); }
    std::string Pow(Text a, Text b) {
        return isInteger_ ? OnLongs("Pow", a, b, And(Equal(a, "0"), Less(b, "0"))) : Let("pow({}, {})", a, b);
    }

    std::string Sqrt(Text x) { return Native("sqrt", x); }
    std::string Exp(Text x) { return Native("exp", x); }
    std::string Log(Text x) { return Native("log", x); }
    std::string Sin(Text x) { return Let("sin({})", x); }
    std::string Cos(Text x) { return Let("cos({})", x); }
    std::string Ceil(Text x) { return Let("ceil({})", x); }
    std::string Floor(Text x) { return Let("floor({})", x); }
    std::string Round(Text x) { return Let("rint({})", x); }
    std::string Expm1(Text x) { return Let("expm1({})", x); }
    std::string Log1p(Text x) { return Let("log1p({})", x); }
    std::string Tanh(Text x) { return Let("tanh({})", x); }
    std::string Erf(Text x) { return Let("erf({})", x); }
    std::string Erfc(Text x) { return Let("{}({})", isFast_ ? "FastErfc" : "erfc", x); }

    std::string Load(const ElementType& type, Text stored) {
        if (type.IsQuantized()) {
            return Let("({})({} - {}) * {}", Type(), stored, Literal(int64_t{type.offset}), Literal(type.scale));
        }
        if (type.type == DataType::Boolean) {
            return Let("{} != 0", stored);
        }
        return std::string_view(RegisterType(type.type)) == Type() ? stored : Let("{}", stored);
    }

private:
    template <typename... Arguments>
    std::string Let(fmt::format_string<Arguments...> value, Arguments&&... arguments) {
        return lane_.Let(Type(), fmt::format(value, std::forward<Arguments>(arguments)...));
    }

    std::string Native(const char* function, Text x) { return Let("{}{}({})", isFast_ ? "native_" : "", function, x); }

    std::string OnLongs(const char* function, Text a, Text b, Text failsIf = "") {
        if (!failsIf.empty()) {
            lane_.lines.push_back(fmt::format("if {} {};", failsIf, onFailure_));
        }
        return Let("{}Longs({}, {}, {})", function, a, b, operation_.policy == ConvertPolicy::Wrap);
    }

    LaneText& lane_;
    const Elementwise& operation_;
    bool isInteger_;
    bool isFast_;
    std::string onFailure_;
};

} // namespace

std::string LaneText::Let(const std::string& type, const std::string& value) {
    std::string name = fmt::format("t{}", lines.size());
    lines.push_back(fmt::format("const {} {} = {};", type, name, value));
    return name;
}

std::string LaneText::Compute(const Elementwise& operation, bool isFast, const std::vector<std::string>& inputs,
                              const std::string& onFailure) {
    TextMath math(*this, operation, isFast && IsFloatType(operation.output.type) && operation.domain == Domain::Float32,
                  onFailure);
    std::vector<std::string> values(inputs.size());
    std::ranges::transform(operation.inputs, inputs, values.begin(),
                           [&](const ElementType& type, Text input) { return math.Load(type, input); });

    std::string result;
    VisitElementwiseRow(operation.op, [&](auto signature, auto expression) {
        result = ApplyRow<decltype(signature)::kArity>(expression, math, [&](size_t slot) { return values[slot]; });
    });
    if (operation.output.type == DataType::Boolean) {
        return Let("int", result);
    }
    return operation.domain == Domain::Integer ? StoreInteger(operation.output, result, operation.policy)
                                               : StoreReal(operation, result);
}

std::string LaneText::Round(const ElementType& type, const std::string& value, float lowest, float highest) {
    if (type.IsQuantized()) {
        const auto steps = [&](float bound) { return Literal(static_cast<float>(type.Quantize(bound) - type.offset)); };
        return Let("int", fmt::format("ROUND_STEPS({}, {}, {}) + {}", value, steps(lowest), steps(highest),
                                      Literal(int64_t{type.offset})));
    }
    std::string result = value;
    if (std::isfinite(lowest)) {
        result = Let("float", fmt::format("{0} < {1} ? {1} : {0}", result, Literal(lowest)));
    }
    if (std::isfinite(highest)) {
        result = Let("float", fmt::format("{0} > {1} ? {1} : {0}", result, Literal(highest)));
    }
    if (type.type != DataType::Float16) {
        return result;
    }
    std::string rounded = Let("float", fmt::format("RoundToHalf({})", result));
    unrounded_[rounded] = result;
    return rounded;
}

std::string LaneText::Unrounded(const std::string& value) const {
    const auto found = unrounded_.find(value);
    return found == unrounded_.end() ? value : found->second;
}

std::string LaneText::StoreReal(const Elementwise& operation, const std::string& value) {
    const ElementType& type = operation.output;
    if (IsIntegerType(type.type)) {
        return Let(RegisterType(type.type),
                   fmt::format("isnan({0}) ? 0 : convert_{1}_sat_rtz({0})", value, StoredType(type.type)));
    }
    std::string result = value;
    if (operation.domain == Domain::Float64) {
        result = Let("float", type.IsQuantized() ? fmt::format("rint({} / {:a})", value, double{type.scale}) : value);
    } else if (ScalesByInverse(operation)) {
        result = Let("float", fmt::format("{} * {}", value, Literal(1 / type.scale)));
    } else if (type.IsQuantized()) {
        const float power = std::ldexp(1.0F, -std::ilogb(type.scale));
        const float fraction = type.scale * power;
        result = Let("float", fmt::format("StepsOf({} * {}, {}, {})", value, Literal(power), Literal(fraction),
                                          Literal(1 / fraction)));
    }
    return Round(type, result, -INFINITY, INFINITY);
}

std::string LaneText::StoreInteger(const ElementType& type, const std::string& value, ConvertPolicy policy) {
    if (IsFloatType(type.type)) {
        return Round(type, Let("float", value), -INFINITY, INFINITY);
    }
    if (policy == ConvertPolicy::Wrap) {
        return Let(RegisterType(type.type), fmt::format("convert_{}({})", StoredType(type.type), value));
    }

    // Not convert_char_sat, which Mesa 22.3 gets wrong for a negative long.
    const auto [lowest, highest] = RangeOf(type.type);
    return Let(RegisterType(type.type),
               fmt::format("clamp((long){}, (long){}, (long){})", value, Literal(lowest), Literal(highest)));
}

bool IsApproximate(ElementwiseOp op, bool dividesExactly) {
    return IsTranscendental(op) || (!dividesExactly && (op == Op::Division || op == Op::Sqrt || op == Op::Rsqrt));
}

bool CanDivideByZero(const Elementwise& operation) {
    return operation.domain == Domain::Integer &&
           (operation.op == Op::Division || operation.op == Op::FloorDiv || operation.op == Op::Power);
}

} // namespace tenon::opencl
