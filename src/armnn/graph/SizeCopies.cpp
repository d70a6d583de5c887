#include "graph/SizeCopies.hpp"

#include <algorithm>
#include <numeric>

namespace tenon {
namespace {

/// `earlier` has what the formulas before it have become.
Size Rebuilt(const Formula& formula, const Sizes& earlier) {
    Sizes operands = formula.operands;
    for (Size& operand : operands) {
        operand = operand.IsFree() ? earlier[operand.GetFormula()->index] : operand;
    }
    switch (formula.kind) {
    case Formula::Kind::Polynomial: {
        Size sum = formula.constant;
        for (const Term& term : formula.terms) {
            Size product = term.coefficient;
            for (const uint32_t factor : term.factors) {
                product = product * earlier[factor];
            }
            sum = sum + product;
        }
        return sum;
    }
    case Formula::Kind::Quotient:
        return operands[0] / operands[1];
    case Formula::Kind::Minimum:
        return Min(operands[0], operands[1]);
    case Formula::Kind::Maximum:
        return Max(operands[0], operands[1]);
    case Formula::Kind::Broadcast:
        return std::accumulate(operands.begin(), operands.end(), Size(1), Broadcasted);
    case Formula::Kind::IsEqual:
        return IsEqual(operands[0], operands[1]).Truth();
    case Formula::Kind::IsAtMost:
        return (operands[0] <= operands[1]).Truth();
    case Formula::Kind::Select:
        return Select(Condition(operands[0]), operands[1], operands[2]);
    default:
        return ApplyToElements(*formula.layer, operands);
    }
}

} // namespace

// The copies keep their order, and so the normal form of sums and products.
SizeCopies::SizeCopies(const SizeTable& from, const Sizes& wanted) {
    for (const uint32_t index : PartsOfFormulas(wanted)) {
        Formula formula = from.Formulas()[index];
        if (formula.kind == Formula::Kind::Name) {
            const auto name = static_cast<uint32_t>(formula.constant);
            origins_.push_back(name);
            const auto giver = name < from.CallersNameCount() ? SizeTable::Giver::Caller : SizeTable::Giver::Data;
            copies_[index] = table_->AddName(from.Names()[name], giver, from.RangeOfName(name));
            continue;
        }
        std::ranges::transform(formula.operands, formula.operands.begin(), std::cref(*this));
        for (Term& term : formula.terms) {
            for (uint32_t& factor : term.factors) {
                factor = copies_.at(factor).GetFormula()->index;
            }
        }
        copies_[index] = table_->Intern(std::move(formula));
    }
}

void SizeCopies::Require(const SizeTable::Requirement& requirement) const {
    table_->Require((*this)(requirement.truth), requirement.reason);
    table_->NameLayer(nullptr);
}

Sizes WithNamesReplaced(const SizeTable& table, const Sizes& names) {
    Sizes replaced;
    for (const Formula& formula : table.Formulas()) {
        const bool isName = formula.kind == Formula::Kind::Name;
        replaced.push_back(isName ? names[static_cast<size_t>(formula.constant)] : Rebuilt(formula, replaced));
    }
    return replaced;
}

} // namespace tenon
