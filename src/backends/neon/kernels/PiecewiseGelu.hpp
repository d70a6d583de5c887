#pragma once

#include "neon/kernels/Simd.hpp"

#include <cmath>
#include <numbers>

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
#define TENON_HAS_PIECEWISE_GELU

namespace tenon::neon::TENON_ISA {

/// GELU for AVX-512, where one shuffle looks up 32 floats, so that it needs neither an exponential nor a division.
/// The normal distribution's tail beyond |x| is a polynomial on each of 32 pieces. On the last, from 6.67 on, it is 0,
/// which is off by less than 1e-10.
class PiecewiseGelu {
public:
    static bool Run(const MapParameters& parameters, const std::byte* const* inputs, std::byte* output, size_t count) {
        static const PiecewiseGelu table;
        Vec<float> coefficients[kTerms][2];
        Unroll<2 * kTerms>([&](auto index) {
            coefficients[index / 2][index % 2] =
                hn::LoadU(kD, table.coefficients_[index / 2] + index % 2 * kPieces / 2);
        });
        const Sink sink(parameters, output);
        const std::byte* input = inputs[0];
        const auto shift = hn::Set(kD, 0x1.8p23F); // adding it leaves the nearest whole number in the lowest bits
#pragma GCC unroll 2
        for (size_t offset = 0; offset < count * sizeof(float); offset += kVectorBytes) {
            const auto x = Load(kD, input + offset);
            const auto size = hn::Min(hn::Abs(x), hn::Set(kD, (kPieces - 1) * kWidth));
            const auto shifted = hn::MulAdd(size, hn::Set(kD, 1 / kWidth), shift);
            const auto fromCentre = hn::NegMulAdd(hn::Sub(shifted, shift), hn::Set(kD, kWidth), size);
            const auto coefficient = [&](size_t power) {
                return Vec<float>{_mm512_permutex2var_ps(coefficients[power][0].raw, _mm512_castps_si512(shifted.raw),
                                                         coefficients[power][1].raw)};
            };
            auto tail = coefficient(kTerms - 1);
            Unroll<kTerms - 1>([&](auto done) { tail = hn::MulAdd(tail, fromCentre, coefficient(kTerms - 2 - done)); });
            const auto share = hn::IfThenElse(hn::Gt(x, hn::Zero(kD)), hn::Sub(hn::Set(kD, 1), tail), tail);
            sink.Put(hn::Mul(x, share), offset);
        }
        return true;
    }

private:
    static constexpr auto kD = kTag<float>;
    static constexpr size_t kPieces = 32;
    static constexpr size_t kTerms = 6;
    static constexpr float kWidth = 7.0F / 32; // of a piece; its multiples are their centres

    /// Interpolates at Chebyshev's points, by Newton's divided differences.
    PiecewiseGelu() {
        double points[kTerms];
        for (size_t point = 0; point < kTerms; ++point) {
            points[point] = kWidth / 2 * std::cos(std::numbers::pi * (static_cast<double>(point) + 0.5) / kTerms);
        }
        for (size_t piece = 0; piece + 1 < kPieces; ++piece) {
            double terms[kTerms];
            for (size_t point = 0; point < kTerms; ++point) {
                terms[point] =
                    std::erfc((static_cast<double>(piece) * kWidth + points[point]) / std::numbers::sqrt2) / 2;
            }
            for (size_t order = 1; order < kTerms; ++order) {
                for (size_t point = kTerms - 1; point >= order; --point) {
                    terms[point] = (terms[point] - terms[point - 1]) / (points[point] - points[point - order]);
                }
            }
            // From Newton's form to powers.
            for (size_t point = kTerms - 1; point-- > 0;) {
                for (size_t power = point; power + 1 < kTerms; ++power) {
                    terms[power] -= points[point] * terms[power + 1];
                }
            }
            for (size_t power = 0; power < kTerms; ++power) {
                coefficients_[power][piece] = static_cast<float>(terms[power]);
            }
        }
    }

    float coefficients_[kTerms][kPieces] = {};
};

} // namespace tenon::neon::TENON_ISA

#endif
