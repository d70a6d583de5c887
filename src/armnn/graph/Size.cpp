#include "graph/Size.hpp"

#include "graph/Polynomial.hpp"
#include "graph/SizeTable.hpp"
#include "system/LimitChecks.hpp"

#include <tenon/Report.hpp>

#include <algorithm>

// Arithmetic on sizes. Each operator gives the simplest form that it can prove, so that equal sizes compare equal.
namespace tenon {
namespace {

using Kind = Formula::Kind;

/// At least one must be free.
SizeTable& TableOf(const Sizes& sizes) { return *std::ranges::find_if(sizes, &Size::IsFree)->GetFormula()->table; }
SizeTable& TableOf(Size left, Size right) { return *(left.IsFree() ? left : right).GetFormula()->table; }

/// For the operands of a formula in which their order doesn't matter: numbers come first.
Sizes InOrder(Sizes operands) {
    std::ranges::sort(operands, {}, [](Size size) { return size.IsFree() ? int64_t{size.GetFormula()->index} : -1; });
    return operands;
}

Size Make(Kind kind, Sizes operands) {
    return TableOf(operands).Intern({.kind = kind, .operands = std::move(operands)});
}

bool IsSurelyAtMost(Size size, Size bound) {
    if (RangeOf(size).highest <= RangeOf(bound).lowest && RangeOf(size).highest < INT64_MAX) {
        return true;
    }
    return (size.IsFree() && bound.IsFree() && RangeOf(bound - size).lowest >= 0) ||
           TableOf(size, bound).IsRequired({.kind = Kind::IsAtMost, .operands = {size, bound}});
}

bool IsSurelyBelow(Size size, Size bound) {
    return RangeOf(size).highest < RangeOf(bound).lowest ||
           (size.IsFree() && bound.IsFree() && RangeOf(bound - size).lowest > 0);
}

/// The sizes that a size is the broadcast of.
Sizes BroadcastSources(Size size) {
    return size.GetFormula()->kind == Kind::Broadcast ? size.GetFormula()->operands : Sizes{size};
}

/// Whether a free size is min(n, whole) with n above 0, as where a table is cut to a length. If the two broadcast, they
/// give `whole`.
bool IsCutFrom(Size cut, Size whole) {
    const Formula& formula = *cut.GetFormula();
    return formula.kind == Kind::Minimum && formula.operands[1] == whole && RangeOf(formula.operands[0]).lowest > 0;
}

std::string Spell(Size size, size_t depth);

std::string SpellPolynomial(const Formula& polynomial, size_t depth) {
    std::string text;
    const auto append = [&](int64_t coefficient, std::vector<std::string> factors) {
        std::string number = std::to_string(coefficient);
        text += coefficient < 0 ? "-" : "+";
        number.erase(0, coefficient < 0 ? 1 : 0);
        if (number != "1" || factors.empty()) {
            factors.insert(factors.begin(), number);
        }
        text += fmt::format("{}", fmt::join(factors, "*"));
    };
    for (const Term& term : polynomial.terms) {
        std::vector<std::string> factors;
        for (const uint32_t index : term.factors) {
            const Formula& factor = polynomial.table->Formulas()[index];
            const bool isAlone = term.factors.size() == 1 && term.coefficient == 1;
            const bool needsBrackets = factor.kind == Kind::Polynomial || (factor.kind == Kind::Quotient && !isAlone);
            factors.push_back(fmt::format(fmt::runtime(needsBrackets ? "({})" : "{}"), Spell(Size(factor), depth)));
        }
        append(term.coefficient, std::move(factors));
    }
    if (polynomial.constant != 0) {
        append(polynomial.constant, {});
    }
    return text.starts_with('+') ? text.substr(1) : text;
}

/// Parts that lie deeper than `depth` are "?".
std::string Spell(Size size, size_t depth) {
    if (!size.IsFree()) {
        return std::to_string(size.Number());
    }
    const Formula& formula = *size.GetFormula();
    if (formula.kind == Kind::Name) {
        return Printable(formula.table->Names()[static_cast<size_t>(formula.constant)]);
    }
    if (depth == 0) {
        return "?";
    }
    std::vector<std::string> operands;
    for (const Size operand : formula.operands) {
        const bool isSum = operand.IsFree() && operand.GetFormula()->kind == Kind::Polynomial;
        operands.push_back(fmt::format(fmt::runtime(isSum && formula.kind == Kind::Quotient ? "({})" : "{}"),
                                       Spell(operand, depth - 1)));
    }
    switch (formula.kind) {
    case Kind::Polynomial:
        return SpellPolynomial(formula, depth - 1);
    case Kind::Quotient:
        return fmt::format("{}/{}", operands[0], operands[1]);
    case Kind::Minimum:
        return fmt::format("min({})", fmt::join(operands, ","));
    case Kind::Maximum:
    case Kind::Broadcast:
        return fmt::format("max({})", fmt::join(operands, ","));
    default:
        return "?";
    }
}

} // namespace

int64_t Size::FreeNumber() const { return formula_->table->Assume(*this); }

Size operator+(Size left, Size right) {
    if (!left.IsFree() && !right.IsFree()) {
        return static_cast<uint64_t>(left.Number()) + static_cast<uint64_t>(right.Number());
    }
    return (Polynomial(left) + Polynomial(right)).AsSize(TableOf(left, right));
}

Size operator-(Size left, Size right) { return left + right * -1; }

Size operator*(Size left, Size right) {
    if (!left.IsFree() && !right.IsFree()) {
        return static_cast<uint64_t>(left.Number()) * static_cast<uint64_t>(right.Number());
    }
    return (Polynomial(left) * Polynomial(right)).AsSize(TableOf(left, right));
}

Size operator/(Size left, Size right) {
    if (right == 0 || right == -1) {
        return left * right;
    }
    if (!left.IsFree() && !right.IsFree()) {
        const int64_t remainder = left.Number() % right.Number();
        return left.Number() / right.Number() - (remainder != 0 && (remainder < 0) != (right.Number() < 0) ? 1 : 0);
    }

    SizeTable& table = TableOf(left, right);
    if (const std::optional<Polynomial> exact = Polynomial(left).DividedExactly(Polynomial(right))) {
        return exact->AsSize(table);
    }
    if (right.IsFree() || right.Number() < 0) {
        return Make(Kind::Quotient, {left, right});
    }
    // (d * q + r) / d is q + r / d.
    const auto [multiples, others] = Polynomial(left).SplitByMultiplesOf(right.Number());
    const Size rest = others.AsSize(table);
    return multiples.AsSize(table) + (rest.IsFree() ? Make(Kind::Quotient, {rest, right}) : rest / right);
}

Size Min(Size one, Size other) {
    if (!one.IsFree() && !other.IsFree()) {
        return std::min(one.Number(), other.Number());
    }
    if (IsSurelyAtMost(one, other) || other == INT64_MAX) {
        return one;
    }
    return IsSurelyAtMost(other, one) || one == INT64_MAX ? other : Make(Kind::Minimum, InOrder({one, other}));
}

Size Max(Size one, Size other) {
    if (!one.IsFree() && !other.IsFree()) {
        return std::max(one.Number(), other.Number());
    }
    if (IsSurelyAtMost(one, other)) {
        return other;
    }
    return IsSurelyAtMost(other, one) ? one : Make(Kind::Maximum, InOrder({one, other}));
}

Size Broadcasted(Size left, Size right) {
    if (left == 1 || left == right) {
        return right;
    }
    if (right == 1 || !left.IsFree()) {
        return left;
    }
    if (!right.IsFree()) {
        return right;
    }
    if (IsCutFrom(left, right) || IsCutFrom(right, left)) {
        return IsCutFrom(left, right) ? right : left;
    }
    Sizes sources = BroadcastSources(left);
    sources.Append(BroadcastSources(right));
    sources = InOrder(std::move(sources));
    sources.erase(std::unique(sources.begin(), sources.end()), sources.end());
    return Make(Kind::Broadcast, sources.size() <= Formula::kMostOperands ? sources : Sizes{left, right});
}

Condition IsEqual(Size left, Size right) {
    if (left == right || (!left.IsFree() && !right.IsFree())) {
        return left == right;
    }
    if (IsSurelyBelow(left, right) || IsSurelyBelow(right, left)) {
        return false;
    }
    return Condition(Make(Kind::IsEqual, InOrder({left, right})));
}

Condition operator<=(Size left, Size right) {
    if (!left.IsFree() && !right.IsFree()) {
        return left.Number() <= right.Number();
    }
    if (IsSurelyAtMost(left, right)) {
        return true;
    }
    return IsSurelyBelow(right, left) ? false : Condition(Make(Kind::IsAtMost, {left, right}));
}

Size Select(Condition condition, Size ifSo, Size otherwise) {
    if (!condition.Truth().IsFree() || ifSo == otherwise) {
        return condition.Truth() == 0 ? otherwise : ifSo;
    }
    return Make(Kind::Select, {condition.Truth(), ifSo, otherwise});
}

Size ApplyToElements(const Layer& layer, const Sizes& operands) {
    Layer scalar{layer.type, layer.descriptor, layer.inputs, layer.outputs};
    for (std::vector<Operand>* list : {&scalar.inputs, &scalar.outputs}) {
        for (Operand& operand : *list) {
            operand = {0, operand.info};
            operand.info.SetShape(ShapeOf({}));
            operand.info.SetConstant(false);
        }
    }
    Formula formula{
        .kind = Kind::Elementwise, .operands = operands, .layer = std::make_shared<Layer>(std::move(scalar))};
    if (operands.HasFree()) {
        return TableOf(operands).Intern(std::move(formula));
    }
    std::vector<int64_t> numbers(operands.size());
    std::ranges::transform(operands, numbers.begin(), &Size::Number);
    return Calculate(formula, numbers);
}

bool Sizes::HasFree() const { return std::ranges::any_of(*this, &Size::IsFree); }

Dims Sizes::Numbers() const {
    Dims dims(size());
    std::ranges::transform(*this, dims.begin(), [](Size one) { return SaturatedSize(one.Number()); });
    return dims;
}

Size CountOf(const Sizes& sizes) {
    int64_t numbers = 1;
    Size free = 1;
    for (const Size size : sizes) {
        if (size.IsFree()) {
            free = free * size;
        } else if (__builtin_mul_overflow(numbers, size.Number(), &numbers)) {
            numbers = INT64_MAX;
        }
    }
    return free * numbers;
}

std::array<Size, 3> AroundAxis(const Sizes& sizes, size_t axis) {
    return {CountOf(sizes.Part(0, axis)), sizes[axis], CountOf(sizes.Part(axis + 1, sizes.size()))};
}

Condition AreEqual(const Sizes& left, const Sizes& right) {
    Condition all = left.size() == right.size();
    for (size_t index = 0; index < std::min(left.size(), right.size()); ++index) {
        all = all & IsEqual(left[index], right[index]);
    }
    return all;
}

Condition AreEqualButForOnes(Sizes left, Sizes right) {
    if (left.size() != right.size() || !(left.HasFree() || right.HasFree())) {
        std::erase(left, Size(1));
        std::erase(right, Size(1));
    }
    return AreEqual(left, right);
}

std::string ToString(Size size) {
    constexpr size_t kDeepest = 4;
    const std::string text = Spell(size, kDeepest);
    const bool isName = size.IsFree() && size.GetFormula()->kind == Kind::Name;
    return isName || text.find('?') == std::string::npos ? text : "?";
}

std::string ToString(const Sizes& sizes) { return fmt::format("[{}]", fmt::join(sizes, ",")); }

} // namespace tenon
