#include "neon/WinogradKernels.hpp"
#include "neon/kernels/Narrow.hpp"

// Each of Winograd's transforms is one-dimensional, and is applied down the columns and then along the rows.
namespace tenon::neon::TENON_ISA {
namespace {

using Floats = Vec<float>;

template <size_t Count>
using Vectors = std::array<Floats, Count>;

/// F(2,3), which only adds and halves.
struct SmallWinograd {
    static constexpr size_t kOutputs = 2;
    static constexpr size_t kInputs = 4;
    static constexpr std::array<WinogradTap, 3> kTaps = {{{1, 0}, {1, 1, 2}, {1, 3}}};

    static HWY_INLINE Vectors<4> OfInputs(const Vectors<4>& d) {
        return {hn::Sub(d[0], d[2]), hn::Add(d[1], d[2]), hn::Sub(d[2], d[1]), hn::Sub(d[1], d[3])};
    }

    static HWY_INLINE Vectors<4> OfWeights(const Vectors<3>& g) {
        const Floats half = hn::Set(kTag<float>, 0.5F);
        const Floats outer = hn::Add(g[0], g[2]);
        return {g[0], hn::Mul(hn::Add(outer, g[1]), half), hn::Mul(hn::Sub(outer, g[1]), half), g[2]};
    }

    static HWY_INLINE Vectors<2> OfProducts(const Vectors<4>& m) {
        return {hn::Add(hn::Add(m[0], m[1]), m[2]), hn::Sub(hn::Sub(m[1], m[2]), m[3])};
    }

    /// A whole tile fits in registers.
    template <size_t Count>
    static HWY_INLINE void ForEachLine(auto body) {
        Unroll<Count>(body);
    }
};

/// F(4,3), from the polynomials' values at 0, 1, -1, 2, -2 and infinity.
struct LargeWinograd {
    static constexpr size_t kOutputs = 4;
    static constexpr size_t kInputs = 6;
    static constexpr std::array<WinogradTap, 3> kTaps = {{{4, 0}, {3, 2, 1}, {1, 5}}};

    /// factor * x + term
    static HWY_INLINE Floats Scaled(float factor, Floats x, Floats term) {
        return hn::MulAdd(hn::Set(kTag<float>, factor), x, term);
    }

    static HWY_INLINE Vectors<6> OfInputs(const Vectors<6>& d) {
        const Floats evenAtOne = Scaled(-4, d[2], d[4]);
        const Floats oddAtOne = Scaled(-4, d[1], d[3]);
        const Floats evenAtTwo = hn::Sub(d[4], d[2]);
        const Floats oddAtTwo = hn::Sub(d[3], d[1]);
        return {Scaled(-4, hn::Sub(d[2], d[0]), evenAtTwo),
                hn::Add(evenAtOne, oddAtOne),
                hn::Sub(evenAtOne, oddAtOne),
                Scaled(2, oddAtTwo, evenAtTwo),
                Scaled(-2, oddAtTwo, evenAtTwo),
                Scaled(-4, oddAtTwo, hn::Sub(d[5], d[3]))};
    }

    static HWY_INLINE Vectors<6> OfWeights(const Vectors<3>& g) {
        const auto over = [](Floats x, float divisor) { return hn::Mul(x, hn::Set(kTag<float>, 1 / divisor)); };
        const Floats evenAtOne = hn::Add(g[0], g[2]);
        const Floats evenAtTwo = Scaled(4, g[2], g[0]);
        return {over(g[0], 4),
                over(hn::Add(evenAtOne, g[1]), -6),
                over(hn::Sub(evenAtOne, g[1]), -6),
                over(Scaled(2, g[1], evenAtTwo), 24),
                over(Scaled(-2, g[1], evenAtTwo), 24),
                g[2]};
    }

    static HWY_INLINE Vectors<4> OfProducts(const Vectors<6>& m) {
        const Floats evenAtOne = hn::Add(m[1], m[2]);
        const Floats oddAtOne = hn::Sub(m[1], m[2]);
        const Floats evenAtTwo = hn::Add(m[3], m[4]);
        const Floats oddAtTwo = hn::Sub(m[3], m[4]);
        return {hn::Add(hn::Add(m[0], evenAtOne), evenAtTwo), Scaled(2, oddAtTwo, oddAtOne),
                Scaled(4, evenAtTwo, evenAtOne), hn::Add(Scaled(8, oddAtTwo, oddAtOne), m[5])};
    }

    /// A tile doesn't fit in registers, so unrolling would only make the code longer.
    template <size_t Count>
    static HWY_INLINE void ForEachLine(auto body) {
#pragma GCC unroll 1
        for (size_t index = 0; index < Count; ++index) {
            body(index);
        }
    }
};

/// The line of `at(0)`, `at(1)` and so on.
template <size_t Count>
HWY_INLINE Vectors<Count> LineOf(auto at) {
    Vectors<Count> line;
    Unroll<Count>([&](auto index) { line[index] = at(index); });
    return line;
}

template <typename Form>
[[gnu::flatten]] void TransformInputs(const WinogradTask& given, const std::byte* const* givenRows, size_t left) {
    constexpr size_t kSide = Form::kInputs;
    const WinogradTask task = given; // a copy, which the stores can't alias
    const std::byte* rows[kSide];
    Unroll<kSide>([&](auto row) { rows[row] = givenRows[row]; });
    for (size_t channel = 0; channel < task.channels; channel += kLanes<float>) {
        const size_t count = AtMost(task.channels - channel, kLanes<float>);
        const auto columnAt = [&](size_t x) {
            if (x >= task.width) {
                return LineOf<kSide>([](size_t /*row*/) { return hn::Zero(kTag<float>); });
            }
            return Form::OfInputs(LineOf<kSide>([&](size_t row) {
                return LoadFirst(kTag<float>, rows[row] + x * task.pixelStride + channel * sizeof(float), count);
            }));
        };
        // Neighbouring tiles have two columns in common.
        Vectors<kSide> columns[kSide];
        Form::template ForEachLine<2>([&](size_t x) { columns[Form::kOutputs + x] = columnAt(left + x); });
        for (size_t tile = 0; tile < task.tiles; ++tile) {
            Unroll<2 * kSide>([&](auto index) {
                columns[index / kSide][index % kSide] = columns[Form::kOutputs + index / kSide][index % kSide];
            });
            Form::template ForEachLine<Form::kOutputs>(
                [&](size_t x) { columns[2 + x] = columnAt(left + Form::kOutputs * tile + 2 + x); });
            std::byte* target = task.transformed + tile * task.tileStride + channel * sizeof(float);
            Form::template ForEachLine<kSide>([&](size_t row) {
                const auto values = Form::OfInputs(LineOf<kSide>([&](size_t x) { return columns[x][row]; }));
                Unroll<kSide>([&](auto index) {
                    Store(values[index], target);
                    target += task.valueStride;
                });
            });
        }
    }
}

template <typename Form>
[[gnu::flatten]] bool TransformProducts(const WinogradTask& given, std::byte* const* givenRows, const std::byte* biases,
                                        const OutputStage& stage) {
    constexpr size_t kSide = Form::kInputs;
    const WinogradTask task = given;
    std::byte* rows[Form::kOutputs];
    Unroll<Form::kOutputs>([&](auto row) { rows[row] = givenRows[row]; });
    const Finisher finisher(stage);
    Floats nans = hn::Zero(kTag<float>); // 0 times each sum that has been made
    for (size_t tile = 0; tile < task.tiles; ++tile) {
        for (size_t channel = 0; channel < task.channels; channel += kLanes<float>) {
            const std::byte* source = task.transformed + tile * task.tileStride + channel * sizeof(float);
            Vectors<Form::kOutputs> halfway[kSide];
            Form::template ForEachLine<kSide>([&](size_t row) {
                halfway[row] = Form::OfProducts(LineOf<kSide>([&](size_t index) {
                    return Load(kTag<float>, source + (kSide * row + index) * task.valueStride);
                }));
            });
            const Floats bias = Load(kTag<float>, biases + channel * sizeof(float));
            Form::template ForEachLine<Form::kOutputs>([&](size_t x) {
                const size_t column = Form::kOutputs * tile + x;
                const auto sums = Form::OfProducts(LineOf<kSide>([&](size_t row) { return halfway[row][x]; }));
                Floats total = sums[0];
                Unroll<Form::kOutputs - 1>([&](auto y) { total = hn::Add(total, sums[y + 1]); });
                nans = hn::MulAdd(total, hn::Zero(kTag<float>), nans);
                Unroll<Form::kOutputs>([&](auto y) {
                    if (rows[y] != nullptr && column < task.width) {
                        finisher.Store(hn::Add(sums[y], bias),
                                       rows[y] + column * task.pixelStride + channel * sizeof(float),
                                       AtMost(task.channels - channel, kLanes<float>));
                    }
                });
            });
        }
    }
    return hn::AllFalse(kTag<float>, hn::IsNaN(nans));
}

template <typename Form>
[[gnu::flatten]] void TransformWeights(const std::byte* taps, size_t tapStride, size_t count, std::byte* target,
                                       size_t stride) {
    constexpr size_t kSide = Form::kInputs;
    for (size_t offset = 0; offset < count * sizeof(float); offset += kVectorBytes) {
        Vectors<kSide> columns[3];
        Form::template ForEachLine<3>([&](size_t x) {
            columns[x] = Form::OfWeights(
                LineOf<3>([&](size_t y) { return Load(kTag<float>, taps + (3 * y + x) * tapStride + offset); }));
        });
        Form::template ForEachLine<kSide>([&](size_t row) {
            const auto values = Form::OfWeights(LineOf<3>([&](size_t x) { return columns[x][row]; }));
            Unroll<kSide>([&](auto index) { Store(values[index], target + (kSide * row + index) * stride + offset); });
        });
    }
}

template <typename Form>
constexpr WinogradKernels kKernelsOfTile = {.outputs = Form::kOutputs,
                                            .inputs = Form::kInputs,
                                            .values = Form::kInputs * Form::kInputs,
                                            .ofInputs = TransformInputs<Form>,
                                            .toOutputs = TransformProducts<Form>,
                                            .ofWeights = TransformWeights<Form>,
                                            .taps = Form::kTaps};

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallWinograd(Kernels& kernels) {
    using namespace TENON_ISA;
    kernels.smallWinograd = &kKernelsOfTile<SmallWinograd>;
    kernels.largeWinograd = &kKernelsOfTile<LargeWinograd>;
}

template void InstallWinograd<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
