#include "graph/SizeCopies.hpp"

#include <algorithm>

namespace tenon {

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

} // namespace tenon
