#include "graph/SizeTable.hpp"

#include "graph/FreeSizes.hpp"

#include <algorithm>
#include <set>

namespace tenon {
namespace {

using Kind = Formula::Kind;

/// A bound that has reached the end of 64 bits stands for any larger number too.
int64_t SaturatingProduct(int64_t left, int64_t right) {
    int64_t product = 0;
    if (__builtin_mul_overflow(left, right, &product)) {
        return (left < 0) == (right < 0) ? INT64_MAX : INT64_MIN;
    }
    return product;
}

IntegerRange RangeOfProduct(IntegerRange left, IntegerRange right) {
    const auto [lowest, highest] =
        std::minmax({SaturatingProduct(left.lowest, right.lowest), SaturatingProduct(left.lowest, right.highest),
                     SaturatingProduct(left.highest, right.lowest), SaturatingProduct(left.highest, right.highest)});
    return {lowest, highest};
}

IntegerRange RangeOfSum(IntegerRange left, IntegerRange right) {
    const auto add = [](int64_t a, int64_t b, int64_t endless) {
        int64_t sum = 0;
        return a == endless || b == endless || __builtin_add_overflow(a, b, &sum) ? endless : sum;
    };
    return {add(left.lowest, right.lowest, INT64_MIN), add(left.highest, right.highest, INT64_MAX)};
}

IntegerRange RangeOfEither(std::span<const Size> sizes) {
    IntegerRange range{INT64_MAX, INT64_MIN};
    for (const Size size : sizes) {
        range = {std::min(range.lowest, RangeOf(size).lowest), std::max(range.highest, RangeOf(size).highest)};
    }
    return range;
}

IntegerRange RangeOfPolynomial(const Formula& polynomial, const std::deque<Formula>& formulas) {
    IntegerRange sum{polynomial.constant, polynomial.constant};
    for (const Term& term : polynomial.terms) {
        IntegerRange product{term.coefficient, term.coefficient};
        for (const uint32_t factor : term.factors) {
            product = RangeOfProduct(product, formulas[factor].range);
        }
        sum = RangeOfSum(sum, product);
    }
    return sum;
}

IntegerRange RangeOfFormula(const Formula& formula, const std::deque<Formula>& formulas) {
    constexpr IntegerRange kAny = {INT64_MIN, INT64_MAX};
    const IntegerRange first = formula.operands.empty() ? IntegerRange() : RangeOf(formula.operands.front());
    const IntegerRange last = formula.operands.empty() ? IntegerRange() : RangeOf(formula.operands.back());
    switch (formula.kind) {
    case Kind::Name:
        return formula.table->RangeOfName(static_cast<size_t>(formula.constant));
    case Kind::Polynomial:
        return RangeOfPolynomial(formula, formulas);
    case Kind::Quotient:
        return last.lowest < 0 ? kAny
                               : IntegerRange{std::min<int64_t>(first.lowest, 0), std::max<int64_t>(first.highest, 0)};
    case Kind::Minimum:
        return {std::min(first.lowest, last.lowest), std::min(first.highest, last.highest)};
    case Kind::Maximum:
        return {std::max(first.lowest, last.lowest), std::max(first.highest, last.highest)};
    case Kind::Broadcast:
        return RangeOfEither(formula.operands);
    case Kind::IsEqual:
    case Kind::IsAtMost:
        return {0, 1};
    case Kind::Select:
        return RangeOfEither(std::span(formula.operands).subspan(1));
    default:
        return formula.layer->Output().GetDataType() == DataType::Boolean ? IntegerRange{0, 1} : kAny;
    }
}

template <typename Visit>
void ForEachPart(const Formula& formula, Visit visit) {
    for (const Size operand : formula.operands) {
        if (operand.IsFree()) {
            visit(*operand.GetFormula());
        }
    }
    for (const Term& term : formula.terms) {
        for (const uint32_t factor : term.factors) {
            visit(formula.table->Formulas()[factor]);
        }
    }
}

/// Equal formulas, and no others, have the same.
std::string FingerprintOf(const Formula& formula) {
    std::string text;
    const auto append = [&](auto number) { text.append(reinterpret_cast<const char*>(&number), sizeof(number)); };
    append(formula.kind);
    append(formula.constant);
    for (const Term& term : formula.terms) {
        append(term.coefficient);
        append(term.factors.size());
        std::ranges::for_each(term.factors, append);
    }
    for (const Size operand : formula.operands) {
        append(operand.IsFree());
        append(operand.IsFree() ? int64_t{operand.GetFormula()->index} : operand.Number());
    }
    return formula.layer ? text + DefinitionOf(*formula.layer) : text;
}

int64_t CalculateElement(const Layer& layer, std::span<const int64_t> operands) {
    // An element's bytes are the low bytes of its value.
    std::vector<const void*> inputs;
    for (const int64_t& operand : operands) {
        inputs.push_back(&operand);
    }
    int64_t bits = 0;
    const Elementwise operation = AsElementwise(layer).value();
    EvaluateElementwise(operation, inputs, &bits, 1);
    return IsIntegerType(operation.output.type) ? operation.output.LoadInteger(&bits, 0) : bits;
}

} // namespace

int64_t Calculate(const Formula& formula, std::span<const int64_t> operands) {
    switch (formula.kind) {
    case Kind::Quotient:
        return (Size(operands[0]) / operands[1]).Number();
    case Kind::Minimum:
        return std::min(operands[0], operands[1]);
    case Kind::Maximum:
        return std::max(operands[0], operands[1]);
    case Kind::Broadcast: {
        const auto stretching = std::ranges::find_if(operands, [](int64_t operand) { return operand != 1; });
        return stretching == operands.end() ? 1 : *stretching;
    }
    case Kind::IsEqual:
        return operands[0] == operands[1] ? 1 : 0;
    case Kind::IsAtMost:
        return operands[0] <= operands[1] ? 1 : 0;
    case Kind::Select:
        return operands[0] != 0 ? operands[1] : operands[2];
    default:
        return CalculateElement(*formula.layer, operands);
    }
}

std::vector<uint32_t> PartsOfFormulas(const Sizes& sizes) {
    std::set<uint32_t> found;
    std::vector<const Formula*> waiting;
    const auto note = [&](const Formula& formula) {
        if (found.insert(formula.index).second) {
            waiting.push_back(&formula);
        }
    };
    for (const Size size : sizes) {
        if (size.IsFree()) {
            note(*size.GetFormula());
        }
    }
    while (!waiting.empty()) {
        const Formula* next = waiting.back();
        waiting.pop_back();
        ForEachPart(*next, note);
    }
    return {found.begin(), found.end()};
}

int64_t SizeValues::Sum(const Formula& polynomial) {
    int64_t sum = polynomial.constant;
    for (const Term& term : polynomial.terms) {
        int64_t product = term.coefficient;
        for (const uint32_t factor : term.factors) {
            overflowed_ |= __builtin_mul_overflow(product, values_[factor], &product);
        }
        overflowed_ |= __builtin_add_overflow(sum, product, &sum);
    }
    return sum;
}

void SizeValues::Append(const Formula& formula, std::span<const int64_t> choice) {
    if (formula.choiceLength > choice.size()) {
        values_.push_back(0);
    } else if (formula.kind == Kind::Name) {
        values_.push_back(choice[formula.choiceLength - 1]);
    } else if (formula.kind == Kind::Polynomial) {
        values_.push_back(Sum(formula));
    } else {
        std::array<int64_t, Formula::kMostOperands> operands{};
        std::ranges::transform(formula.operands, operands.begin(), std::cref(*this));
        values_.push_back(Calculate(formula, {operands.data(), formula.operands.size()}));
    }
}

SizeTable::SizeTable(const std::vector<std::string>& names, std::optional<SizeChoice> example)
    : example_(std::move(example)) {
    exampleValues_.choiceLength_ = example_ ? example_->size() : 0;
    for (const std::string& name : names) {
        AddName(name, Giver::Caller);
    }
}

SizeTable::SizeTable(const SizeTable& other, std::optional<SizeChoice> example)
    : names_(other.names_),
      nameFacts_(other.nameFacts_),
      callersNames_(other.callersNames_),
      choiceLength_(other.choiceLength_),
      isLastUnknown_(other.isLastUnknown_),
      example_(std::move(example)),
      exampleValues_(example_ ? other.Evaluate(*example_) : SizeValues()),
      formulas_(other.formulas_),
      marks_(other.marks_),
      indices_(other.indices_),
      requirements_(other.requirements_),
      assumptions_(other.assumptions_) {
    for (Formula& formula : formulas_) {
        formula.table = this;
        for (Size& operand : formula.operands) {
            operand = Adopted(operand);
        }
    }
    for (Requirement& requirement : requirements_) {
        requirement.truth = Adopted(requirement.truth);
    }
    for (Assumption& assumption : assumptions_) {
        assumption.size = Adopted(assumption.size);
    }
}

Size SizeTable::AddName(std::string name, Giver giver, IntegerRange range) {
    callersNames_ += giver == Giver::Caller ? 1 : 0;
    const auto index = static_cast<uint32_t>(names_.size());
    names_.push_back(std::move(name));
    nameFacts_.push_back({static_cast<uint32_t>(formulas_.size()), range});
    return Intern({.kind = Kind::Name,
                   .constant = index,
                   .nameCount = index + 1,
                   .choiceLength = giver == Giver::InnerData ? Formula::kInNoChoice : ++choiceLength_});
}

Size SizeTable::Intern(Formula formula) {
    const auto [known, isNew] = indices_.try_emplace(FingerprintOf(formula), formulas_.size());
    if (isNew) {
        formula.table = this;
        formula.index = known->second;
        formula.range = RangeOfFormula(formula, formulas_);
        if (formula.kind != Kind::Name) {
            formula.nameCount = formula.choiceLength = 0;
            ForEachPart(formula, [&](const Formula& part) {
                formula.nameCount = std::max(formula.nameCount, part.nameCount);
                formula.choiceLength = std::max(formula.choiceLength, part.choiceLength);
            });
        }
        if (example_) {
            exampleValues_.Append(formula, *example_);
        }
        formulas_.push_back(std::move(formula));
        marks_.emplace_back();
    }
    return Size(formulas_[known->second]);
}

bool SizeTable::IsRequired(const Formula& condition) const {
    const auto known = indices_.find(FingerprintOf(condition));
    return known != indices_.end() && marks_[known->second].isRequired;
}

bool SizeTable::Require(Size truth, std::string reason) {
    if (example_ && exampleValues_.Knows(truth) && exampleValues_(truth) == 0) {
        return false;
    }
    if (!std::exchange(marks_[truth.GetFormula()->index].isRequired, true)) {
        requirements_.push_back({truth, std::move(reason)});
    }
    return true;
}

void SizeTable::NameLayer(const std::function<std::string()>& label) {
    for (auto latest = requirements_.rbegin(); latest != requirements_.rend() && !latest->namesItsLayer; ++latest) {
        latest->reason.insert(0, label ? label() + ": " : "");
        latest->namesItsLayer = true;
    }
}

void SizeTable::NoteDimension(Size size) {
    int64_t& lowest = formulas_[size.GetFormula()->index].range.lowest;
    lowest = std::max<int64_t>(lowest, 0);
}

SizeTable::Knowledge SizeTable::Known() const {
    Knowledge known{requirements_.size(), std::vector<IntegerRange>(formulas_.size())};
    std::ranges::transform(formulas_, known.ranges.begin(), &Formula::range);
    return known;
}

void SizeTable::Forget(const Knowledge& earlier) {
    for (const Requirement& requirement : std::span(requirements_).subspan(earlier.requirements)) {
        marks_[requirement.truth.GetFormula()->index].isRequired = false;
    }
    for (Formula& formula : formulas_) {
        const bool isOld = formula.index < earlier.ranges.size();
        formula.range = isOld ? earlier.ranges[formula.index] : RangeOfFormula(formula, formulas_);
    }
}

int64_t SizeTable::Assume(Size size) {
    using enum NeedsExample::Cause;
    if (size.GetFormula()->choiceLength == Formula::kInNoChoice) {
        throw NeedsExample(ToString(size), Varies);
    }
    if (!example_ || !exampleValues_.Knows(size)) {
        throw NeedsExample(ToString(size), example_ ? NotYetRun : NoExample);
    }
    if (!std::exchange(marks_[size.GetFormula()->index].isAssumed, true)) {
        assumptions_.push_back({size, exampleValues_(size)});
    }
    return exampleValues_(size);
}

SizeValues SizeTable::Evaluate(std::span<const int64_t> choice) const {
    SizeValues values;
    Evaluate(choice, values);
    return values;
}

void SizeTable::Evaluate(std::span<const int64_t> choice, SizeValues& values) const {
    values.values_.clear();
    values.values_.reserve(formulas_.size());
    values.choiceLength_ = choice.size();
    values.overflowed_ = false;
    for (const Formula& formula : formulas_) {
        values.Append(formula, choice);
    }
}

bool SizeTable::AssumptionsHold(const SizeValues& values) const {
    const auto holds = [&](const Assumption& one) { return !values.Knows(one.size) || values(one.size) == one.value; };
    const bool endsTooEarly = isLastUnknown_ && values.ChoiceLength() >= choiceLength_;
    return !endsTooEarly && std::ranges::all_of(assumptions_, holds);
}

size_t SizeTable::FirstFailure(const SizeValues& values) const {
    const auto failed = std::ranges::find(requirements_, 0, [&](const Requirement& one) { return values(one.truth); });
    return static_cast<size_t>(failed - requirements_.begin());
}

void SizeTable::CheckRequirements(const SizeValues& values) const {
    if (!values.AreValid()) {
        throw SizeFault(WithValues("a size is past 64 bits", values));
    }
    if (const size_t failed = FirstFailure(values); failed < requirements_.size()) {
        throw SizeFault(WithValues(requirements_[failed].reason, values));
    }
}

std::string SizeTable::WithValues(const std::string& fault, const SizeValues& values) const {
    std::vector<std::string> parts;
    for (size_t index = 0; index < names_.size(); ++index) {
        if (values.Knows(Named(index))) {
            parts.push_back(fmt::format("{} = {}", Printable(names_[index]), values(Named(index))));
        }
    }
    return parts.empty() ? fault : fmt::format("{}, where {}", fault, fmt::join(parts, ", "));
}

} // namespace tenon
