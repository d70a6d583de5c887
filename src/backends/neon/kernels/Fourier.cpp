#include "neon/FourierKernels.hpp"
#include "neon/kernels/Simd.hpp"

namespace tenon::neon::TENON_ISA {
namespace {

struct ComplexVector {
    Vec<float> real;
    Vec<float> imaginary;
};

HWY_INLINE ComplexVector Plus(ComplexVector a, ComplexVector b) {
    return {hn::Add(a.real, b.real), hn::Add(a.imaginary, b.imaginary)};
}

HWY_INLINE ComplexVector Minus(ComplexVector a, ComplexVector b) {
    return {hn::Sub(a.real, b.real), hn::Sub(a.imaginary, b.imaginary)};
}

HWY_INLINE ComplexVector Times(ComplexVector a, float real, float imaginary) {
    const auto x = hn::Set(kTag<float>, real);
    const auto y = hn::Set(kTag<float>, imaginary);
    return {hn::NegMulAdd(a.imaginary, y, hn::Mul(a.real, x)), hn::MulAdd(a.real, y, hn::Mul(a.imaginary, x))};
}

/// One vector of each of the rows that a butterfly joins.
class Butterfly {
public:
    Butterfly(const FourierPass& pass, size_t row, size_t column, size_t lanes)
        : pass_(pass), row_(row), column_(column), lanes_(lanes) {}

    HWY_INLINE ComplexVector Input(size_t part) const {
        const float* real = pass_.source + (part * pass_.rest + row_) * pass_.width + column_;
        return {LoadFirst(kTag<float>, reinterpret_cast<const std::byte*>(real), lanes_),
                LoadFirst(kTag<float>, reinterpret_cast<const std::byte*>(real + pass_.imaginary), lanes_)};
    }

    /// A power of the root whose order is the radix.
    HWY_INLINE const float* Root(size_t power) const { return pass_.roots + 2 * power * pass_.rest * pass_.rootStep; }

    HWY_INLINE void Output(size_t part, ComplexVector sum) const {
        const float* twiddle = pass_.roots + 2 * part * row_ * pass_.rootStep;
        const ComplexVector turned = Times(sum, twiddle[0] * pass_.scale, twiddle[1] * pass_.scale);
        float* real = pass_.target + (row_ * pass_.radix + part) * pass_.width + column_;
        StoreFirst(turned.real, reinterpret_cast<std::byte*>(real), lanes_);
        StoreFirst(turned.imaginary, reinterpret_cast<std::byte*>(real + pass_.imaginary), lanes_);
    }

    HWY_INLINE void OfFour() const {
        const ComplexVector inputs[] = {Input(0), Input(1), Input(2), Input(3)};
        const ComplexVector evenSum = Plus(inputs[0], inputs[2]);
        const ComplexVector evenDifference = Minus(inputs[0], inputs[2]);
        const ComplexVector oddSum = Plus(inputs[1], inputs[3]);
        const ComplexVector oddDifference = Minus(inputs[1], inputs[3]);
        const auto sign = hn::Set(kTag<float>, Root(1)[1]); // the root is i or -i
        const ComplexVector turned = {hn::Neg(hn::Mul(oddDifference.imaginary, sign)),
                                      hn::Mul(oddDifference.real, sign)};
        Output(0, Plus(evenSum, oddSum));
        Output(1, Plus(evenDifference, turned));
        Output(2, Minus(evenSum, oddSum));
        Output(3, Minus(evenDifference, turned));
    }

    HWY_INLINE void OfAnyRadix() const {
        for (size_t output = 0; output < pass_.radix; ++output) {
            ComplexVector sum = Input(0);
            for (size_t part = 1, power = 0; part < pass_.radix; ++part) {
                power += power + output >= pass_.radix ? output - pass_.radix : output;
                sum = Plus(sum, Times(Input(part), Root(power)[0], Root(power)[1]));
            }
            Output(output, sum);
        }
    }

private:
    const FourierPass& pass_;
    size_t row_;
    size_t column_;
    size_t lanes_;
};

void RunFourierPass(const FourierPass& given) {
    const FourierPass pass = given; // which no store can change
    for (size_t row = 0; row < pass.rest; ++row) {
        ForEachVector<float, false>(0, pass.width, [&](size_t column, size_t lanes) {
            const Butterfly butterfly(pass, row, column, lanes);
            pass.radix == 4 ? butterfly.OfFour() : butterfly.OfAnyRadix();
        });
    }
}

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallFourier(Kernels& kernels) {
    kernels.fourierPass = TENON_ISA::RunFourierPass;
}

template void InstallFourier<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
