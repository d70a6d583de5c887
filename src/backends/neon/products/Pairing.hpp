#pragma once

#include <tenon/backend/Window.hpp>

#include <vector>

namespace tenon::neon {

/// Winograd's method for two outputs, along one axis of a filter with any taps, stride and dilation.
///
/// The outputs are so far apart that the second reads, with each tap, what the first reads with a later one. That cuts
/// the taps into runs of up to three weights g, over inputs d. Each run adds a term to some of four products:
///
///     taps   m0             m1                           m2                           m3
///     3      (d0 - d2) g0   (d1 + d2) (g0 + g1 + g2)/2   (d2 - d1) (g0 - g1 + g2)/2   (d1 - d3) g2
///     2      (d0 - d1) g0   d1 (g0 + g1)                                              (d1 - d2) g1
///     1      d0 g0                                                                    -d1 g0
///
/// The outputs are m0 + m1 + m2 and m1 - m2 - m3. So three taps take 4 multiplications in place of 6, and two take 3
/// in place of 4. An image's filter is the product of two such axes.
struct Pairing {
    struct Addend {
        size_t index;
        float factor;
    };

    /// A sum of inputs times a sum of weights.
    struct Term {
        std::vector<Addend> inputs; ///< by their distance from the first output's first tap
        std::vector<Addend> taps;
    };

    /// A term whose weight is a part of a tap's.
    struct Source {
        size_t product;
        size_t term;
        float factor;
    };

    /// Each output alone: one product, with a term for each tap.
    static Pairing Plain(const Window& window);

    /// It is plain if no two taps share an input.
    static Pairing Paired(const Window& window);

    bool IsPaired() const { return products.size() > 1; }
    size_t Terms() const;

    /// The outputs after which the pairs start over. The first `gap` of them each start a tile.
    size_t Period() const { return IsPaired() ? 2 * gap : 1; }
    size_t TilesIn(size_t outputs) const;

    size_t gap = 1;                           ///< between a pair's outputs
    std::vector<std::vector<Term>> products;  ///< those that have terms
    std::vector<std::vector<Source>> sources; ///< for each tap, what adds up to its weight again
};

} // namespace tenon::neon
