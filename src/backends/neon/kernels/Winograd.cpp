#include "neon/kernels/Narrow.hpp"

// The transforms of Winograd's F(2x2,3x3). Each is one-dimensional, and is applied down the columns and then along the
// rows.
namespace tenon::neon::TENON_ISA {
namespace {

using Floats = Vec<float>;

HWY_INLINE std::array<Floats, 4> OfInputs(Floats a, Floats b, Floats c, Floats d) {
    return {hn::Sub(a, c), hn::Add(b, c), hn::Sub(c, b), hn::Sub(b, d)};
}

HWY_INLINE std::array<Floats, 4> OfWeights(Floats a, Floats b, Floats c) {
    const Floats half = hn::Set(kTag<float>, 0.5F);
    return {a, hn::Mul(hn::Add(hn::Add(a, c), b), half), hn::Mul(hn::Sub(hn::Add(a, c), b), half), c};
}

HWY_INLINE std::array<Floats, 2> OfProducts(Floats a, Floats b, Floats c, Floats d) {
    return {hn::Add(hn::Add(a, b), c), hn::Sub(hn::Sub(b, c), d)};
}

[[gnu::flatten]] void ToWinograd(const WinogradTask& given, const std::byte* const* givenRows, size_t left) {
    const WinogradTask task = given; // a copy, which the stores can't alias
    const std::byte* const rows[] = {givenRows[0], givenRows[1], givenRows[2], givenRows[3]};
    for (size_t channel = 0; channel < task.channels; channel += kLanes<float>) {
        const size_t count = AtMost(task.channels - channel, kLanes<float>);
        const auto column = [&](size_t x) {
            const auto load = [&](size_t row) {
                return x < task.width
                           ? LoadFirst(kTag<float>, rows[row] + x * task.pixelStride + channel * sizeof(float), count)
                           : hn::Zero(kTag<float>);
            };
            return OfInputs(load(0), load(1), load(2), load(3));
        };
        // Neighbouring tiles have two columns in common.
        auto first = column(left);
        auto second = column(left + 1);
        for (size_t tile = 0; tile < task.tiles; ++tile) {
            const auto third = column(left + 2 * tile + 2);
            const auto fourth = column(left + 2 * tile + 3);
            std::byte* target = task.transformed + tile * task.tileStride + channel * sizeof(float);
            Unroll<4>([&](auto row) {
                const auto values = OfInputs(first[row], second[row], third[row], fourth[row]);
                Unroll<4>([&](auto index) {
                    Store(values[index], target);
                    target += task.valueStride;
                });
            });
            first = third;
            second = fourth;
        }
    }
}

[[gnu::flatten]] bool FromWinograd(const WinogradTask& given, std::byte* const* givenRows, const std::byte* biases,
                                   const OutputStage& stage) {
    const WinogradTask task = given;
    std::byte* const rows[] = {givenRows[0], givenRows[1]};
    const Finisher finisher(stage);
    Floats total = hn::Zero(kTag<float>); // NaN if any output is
    for (size_t tile = 0; tile < task.tiles; ++tile) {
        for (size_t channel = 0; channel < task.channels; channel += kLanes<float>) {
            const std::byte* source = task.transformed + tile * task.tileStride + channel * sizeof(float);
            std::array<Floats, 2> halves[4];
            Unroll<4>([&](auto row) {
                const auto load = [&](size_t index) {
                    return Load(kTag<float>, source + (4 * row + index) * task.valueStride);
                };
                halves[row] = OfProducts(load(0), load(1), load(2), load(3));
            });
            const Floats bias = Load(kTag<float>, biases + channel * sizeof(float));
            Unroll<2>([&](auto x) {
                const auto outputs = OfProducts(halves[0][x], halves[1][x], halves[2][x], halves[3][x]);
                total = hn::Add(total, hn::Add(outputs[0], outputs[1]));
                Unroll<2>([&](auto y) {
                    if (rows[y] != nullptr && 2 * tile + x < task.width) {
                        finisher.Store(hn::Add(outputs[y], bias),
                                       rows[y] + (2 * tile + x) * task.pixelStride + channel * sizeof(float),
                                       AtMost(task.channels - channel, kLanes<float>));
                    }
                });
            });
        }
    }
    return !hn::AllFalse(kTag<float>, hn::IsNaN(total));
}

[[gnu::flatten]] void WinogradWeights(const std::byte* taps, size_t tapStride, size_t count, std::byte* target,
                                      size_t stride) {
    for (size_t offset = 0; offset < count * sizeof(float); offset += kVectorBytes) {
        std::array<Floats, 4> columns[3];
        Unroll<3>([&](auto x) {
            const auto load = [&](size_t y) { return Load(kTag<float>, taps + (3 * y + x) * tapStride + offset); };
            columns[x] = OfWeights(load(0), load(1), load(2));
        });
        Unroll<4>([&](auto row) {
            const auto values = OfWeights(columns[0][row], columns[1][row], columns[2][row]);
            Unroll<4>([&](auto index) { Store(values[index], target + (4 * row + index) * stride + offset); });
        });
    }
}

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallWinograd(Kernels& kernels) {
    using namespace TENON_ISA;
    kernels.toWinograd = ToWinograd;
    kernels.fromWinograd = FromWinograd;
    kernels.winogradWeights = WinogradWeights;
}

template void InstallWinograd<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
