#pragma once

#include "graph/SizeTable.hpp"

#include <map>

namespace tenon {

/// A Size as a sum of products, which is the form in which sizes are added, multiplied and divided.
class Polynomial {
public:
    explicit Polynomial(Size size);

    Size AsSize(SizeTable& table) const;

    Polynomial operator+(const Polynomial& other) const;
    Polynomial operator*(const Polynomial& other) const;

    /// Nothing if it would leave a remainder.
    std::optional<Polynomial> DividedExactly(const Polynomial& divisor) const;

    /// q and r, such that it is divisor * q + r, and r has no term that is a multiple of the divisor.
    std::pair<Polynomial, Polynomial> SplitByMultiplesOf(int64_t divisor) const;

private:
    using Factors = std::vector<uint32_t>;

    /// More factors come later, which long division needs.
    struct ByDegree {
        bool operator()(const Factors& left, const Factors& right) const {
            return left.size() != right.size() ? left.size() < right.size() : left < right;
        }
    };

    Polynomial() = default;
    void Add(const Factors& factors, int64_t coefficient);

    std::map<Factors, int64_t, ByDegree> terms_; // no coefficient is 0, and the constant has no factors
};

} // namespace tenon
