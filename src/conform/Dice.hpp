#pragma once

#include <tenon/Array.hpp>

#include <initializer_list>
#include <random>

namespace tenon::conform {

/// Seeded choices. The standard's distributions differ between libraries, so these are made from the raw bits.
class Dice {
public:
    explicit Dice(std::seed_seq& seed) : bits_(seed) {}

    size_t Below(size_t limit) { return bits_() % limit; }
    size_t Between(size_t lowest, size_t highest) { return lowest + Below(highest - lowest + 1); }
    bool OneIn(size_t odds) { return Below(odds) == 0; }
    double Real(double lowest, double highest) {
        return lowest + (highest - lowest) * static_cast<double>(bits_() >> 11) * 0x1p-53;
    }

    /// Evenly over the orders of magnitude.
    double Magnitude(double lowest, double highest);

    template <typename T>
    T Pick(std::initializer_list<T> choices) {
        return choices.begin()[Below(choices.size())];
    }

    template <typename Container>
    const auto& Pick(const Container& choices) {
        return choices[Below(std::size(choices))];
    }

    /// Random elements. With `hasExtremes`, some are the type's limits, 0, infinities and NaN.
    Array Fill(const TensorInfo& info, bool hasExtremes);

private:
    std::mt19937_64 bits_;
};

} // namespace tenon::conform
