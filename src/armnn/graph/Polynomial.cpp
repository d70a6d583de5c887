#include "graph/Polynomial.hpp"

#include <algorithm>

namespace tenon {
namespace {

/// A polynomial past these counts as one factor, so that no file can make products grow without bound.
constexpr size_t kMostTerms = 16;
constexpr size_t kMostFactors = 8;

bool IsTooLargeToExpand(const Formula& polynomial) {
    return polynomial.terms.size() > kMostTerms || polynomial.terms.back().factors.size() > kMostFactors;
}

} // namespace

Polynomial::Polynomial(Size size) {
    const Formula* formula = size.GetFormula();
    if (formula == nullptr) {
        Add({}, size.Number());
    } else if (formula->kind != Formula::Kind::Polynomial || IsTooLargeToExpand(*formula)) {
        Add({formula->index}, 1);
    } else {
        Add({}, formula->constant);
        for (const Term& term : formula->terms) {
            Add(term.factors, term.coefficient);
        }
    }
}

void Polynomial::Add(const Factors& factors, int64_t coefficient) {
    int64_t& sum = terms_[factors];
    sum = (Size(sum) + coefficient).Number();
    if (sum == 0) {
        terms_.erase(factors);
    }
}

Size Polynomial::AsSize(SizeTable& table) const {
    Formula formula{Formula::Kind::Polynomial};
    for (const auto& [factors, coefficient] : terms_) {
        if (factors.empty()) {
            formula.constant = coefficient;
        } else {
            formula.terms.push_back({factors, coefficient});
        }
    }
    if (formula.terms.empty()) {
        return formula.constant;
    }
    const Term& first = formula.terms[0];
    const bool isOneFactor = terms_.size() == 1 && first.coefficient == 1 && first.factors.size() == 1;
    return isOneFactor ? Size(table.Formulas()[first.factors[0]]) : table.Intern(std::move(formula));
}

Polynomial Polynomial::operator+(const Polynomial& other) const {
    Polynomial sum = *this;
    for (const auto& [factors, coefficient] : other.terms_) {
        sum.Add(factors, coefficient);
    }
    return sum;
}

Polynomial Polynomial::operator*(const Polynomial& other) const {
    Polynomial product;
    for (const auto& [left, leftCoefficient] : terms_) {
        for (const auto& [right, rightCoefficient] : other.terms_) {
            Factors factors;
            std::ranges::merge(left, right, std::back_inserter(factors));
            product.Add(factors, (Size(leftCoefficient) * rightCoefficient).Number());
        }
    }
    return product;
}

std::optional<Polynomial> Polynomial::DividedExactly(const Polynomial& divisor) const {
    const auto& [divisorFactors, divisorCoefficient] = *divisor.terms_.rbegin();
    Polynomial quotient;
    Polynomial rest = *this;
    for (size_t round = 0; round <= kMostTerms && !rest.terms_.empty(); ++round) {
        const auto [factors, coefficient] = *rest.terms_.rbegin();
        if (Size(coefficient) % divisorCoefficient != 0 || !std::ranges::includes(factors, divisorFactors)) {
            return std::nullopt;
        }
        Factors left;
        std::ranges::set_difference(factors, divisorFactors, std::back_inserter(left));
        Polynomial step;
        step.Add(left, (Size(coefficient) / divisorCoefficient).Number());
        quotient = quotient + step;
        rest = rest + step * divisor * Polynomial(-1);
    }
    return rest.terms_.empty() ? std::optional(quotient) : std::nullopt;
}

std::pair<Polynomial, Polynomial> Polynomial::SplitByMultiplesOf(int64_t divisor) const {
    Polynomial multiples;
    Polynomial others;
    for (const auto& [factors, coefficient] : terms_) {
        if (factors.empty() || coefficient % divisor == 0) {
            multiples.Add(factors, (Size(coefficient) / divisor).Number());
            others.Add(factors, (Size(coefficient) % divisor).Number());
        } else {
            others.Add(factors, coefficient);
        }
    }
    return {multiples, others};
}

} // namespace tenon
