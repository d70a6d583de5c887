#include "neon/products/Pairing.hpp"

#include <tenon/Dims.hpp>

#include <algorithm>
#include <numeric>

namespace tenon::neon {
namespace {

/// Adds the terms of `count` taps that are `step` apart to a pairing with four products.
void AddRunOfTaps(Pairing& pairing, size_t first, size_t step, size_t count, size_t dilation) {
    const auto g = [&](size_t place, float factor = 1) { return Pairing::Addend{first + place * step, factor}; };
    const auto d = [&](size_t place, float factor = 1) { return Pairing::Addend{g(place).index * dilation, factor}; };
    const auto add = [&](size_t product, Pairing::Term term) {
        pairing.products[product].push_back(std::move(term));
        return Pairing::Source{product, pairing.products[product].size() - 1, 1};
    };
    const auto sourcesOf = [&](size_t place) -> auto& { return pairing.sources[g(place).index]; };

    if (count == 1) {
        sourcesOf(0) = {add(0, {{d(0)}, {g(0)}})};
        add(3, {{d(1, -1)}, {g(0)}});
    } else if (count == 2) {
        sourcesOf(0) = {add(0, {{d(0), d(1, -1)}, {g(0)}})};
        add(1, {{d(1)}, {g(0), g(1)}});
        sourcesOf(1) = {add(3, {{d(1), d(2, -1)}, {g(1)}})};
    } else {
        sourcesOf(0) = {add(0, {{d(0), d(2, -1)}, {g(0)}})};
        sourcesOf(1) = {add(1, {{d(1), d(2)}, {g(0, 0.5F), g(2, 0.5F), g(1, 0.5F)}}),
                        add(2, {{d(2), d(1, -1)}, {g(0, 0.5F), g(2, 0.5F), g(1, -0.5F)}})};
        sourcesOf(1)[1].factor = -1;
        sourcesOf(2) = {add(3, {{d(1), d(3, -1)}, {g(2)}})};
    }
}

} // namespace

Pairing Pairing::Plain(const Window& window) {
    Pairing plain;
    plain.products.resize(1);
    for (size_t tap = 0; tap < window.taps; ++tap) {
        plain.products[0].push_back({{{tap * window.dilation, 1}}, {{tap, 1}}});
        plain.sources.push_back({{0, tap, 1}});
    }
    return plain;
}

Pairing Pairing::Paired(const Window& window) {
    const size_t common = std::gcd(window.stride, window.dilation);
    const size_t step = window.stride / common; // between the taps of a run
    if (window.taps <= step) {
        return Plain(window);
    }
    Pairing paired;
    paired.gap = window.dilation / common;
    paired.products.resize(4);
    paired.sources.resize(window.taps);
    for (size_t phase = 0; phase < step; ++phase) {
        for (size_t first = phase; first < window.taps; first += 3 * step) {
            const size_t count = std::min<size_t>(DivideUp(window.taps - first, step), 3);
            AddRunOfTaps(paired, first, step, count, window.dilation);
        }
    }

    if (paired.products[2].empty()) {
        paired.products.erase(paired.products.begin() + 2);
        for (std::vector<Source>& ofTap : paired.sources) {
            ofTap[0].product = std::min<size_t>(ofTap[0].product, 2);
        }
    }
    return paired;
}

size_t Pairing::Terms() const {
    size_t count = 0;
    for (const std::vector<Term>& terms : products) {
        count += terms.size();
    }
    return count;
}

size_t Pairing::TilesIn(size_t outputs) const { return outputs / Period() * gap + std::min(outputs % Period(), gap); }

} // namespace tenon::neon
