#include "neon/kernels/VectorSquares.hpp"

// Products of Float16 for Arm cores without BFMMLA. FMLA on halves has twice the lanes of that on floats, but its sums
// are halves too. So those hold only one step, and are then added to sums in Float32.
namespace tenon::neon::TENON_ISA {
namespace {

/// To the nearest Float16.
struct ToHalves {
    static constexpr size_t kSourceBytes = sizeof(float);
    static constexpr size_t kValues = kLanes<uint16_t>;

    explicit ToHalves(const StagingTask& /*task*/) {}

    HWY_INLINE Vec<uint8_t> operator()(const std::byte* source, size_t count) const {
        return Round(LoadVectorOf(source, count, 0), LoadVectorOf(source, count, 1));
    }

    static HWY_INLINE Vec<uint8_t> Round(Vec<float> low, Vec<float> high) {
        return Vec<uint8_t>(vreinterpretq_u8_f16(vcvt_high_f16_f32(vcvt_f16_f32(low.raw), high.raw)));
    }

    static HWY_INLINE Vec<float> Widen(const std::byte* address) { return LoadHalves(address); }
};

class HalfSummer {
public:
    static constexpr bool kHasTiles = false;
    static constexpr size_t kGroupBytes = sizeof(uint16_t);

    template <typename Meanwhile>
    HWY_INLINE void Sum(const Square& square, Meanwhile& meanwhile) const {
        for (size_t channel = 0; channel < square.channels; channel += kHalfPanel) {
            const auto fetch = [&](size_t rows) { meanwhile.Fetch(channel == 0 ? rows : 0); };
            for (size_t row = 0; row < square.rows;) {
                row += square.rows - row <= 2 ? SumStrip<2>(square, row, channel, fetch)
                                              : SumStrip<8>(square, row, channel, fetch);
            }
        }
    }

private:
    /// Half a panel of each row.
    template <size_t Rows>
    using Run = float16x8_t[Rows][2];

    static constexpr size_t kHalves = kLanes<uint16_t>;

    /// Returns `Rows`.
    template <size_t Rows, typename Fetch>
    static HWY_INLINE size_t SumStrip(const Square& square, size_t firstRow, size_t channel, const Fetch& fetch) {
        const Strip<Rows> strip(square, firstRow, channel, kGroupBytes);
        Unroll<Rows>(
            [&](auto row) { std::memset(strip.sums + row * kSquareSumsStride, 0, kHalfPanel * sizeof(float)); });
        for (size_t step = 0; step < square.steps.size(); ++step) {
            fetch(Rows);
            const size_t first = square.steps[step];
            const std::byte* weights = strip.weights + step * kHalfPanelStepBytes;
            Run<Rows> run;
            Unroll<2 * Rows>([&](auto index) { run[index / 2][index % 2] = vdupq_n_f16(0); });

            // Whole vectors of inputs while all their lanes are live, and then the other live ones.
            constexpr uint32_t kOfVector = (1U << kHalves) - 1;
            uint32_t live = square.liveGroups == nullptr ? UINT32_MAX : square.liveGroups[step];
            size_t done = 0;
            for (; (live & kOfVector) == kOfVector; live >>= kHalves, done += kVectorBytes) {
                AddInputs<kHalves>(run, strip, first + done, weights + done * kHalfPanel);
            }
            for (; live != 0; live &= live - 1) {
                const size_t offset = done + static_cast<size_t>(std::countr_zero(live)) * kGroupBytes;
                AddInputs<1>(run, strip, first + offset, weights + offset * kHalfPanel);
            }
            EndRun(run, strip.sums);
        }
        return Rows;
    }

    /// One input of each row, or a vector of them.
    template <size_t Count, size_t Rows>
    static HWY_INLINE void AddInputs(Run<Rows>& run, const Strip<Rows>& strip, size_t offset,
                                     const std::byte* weights) {
        using Inputs = std::conditional_t<Count == 1, float16_t, float16x8_t>;
        Inputs inputs[Rows];
        Unroll<Rows>([&](auto row) { inputs[row] = ReadScalar<Inputs>(strip.inputs[row] + offset); });
        Unroll<2 * Count>([&](auto vector) {
            const auto loaded = ReadScalar<float16x8_t>(weights + vector * kVectorBytes);
            Unroll<Rows>([&](auto row) { MultiplyByLane<vector / 2>(run[row][vector % 2], loaded, inputs[row]); });
        });
    }

    /// Volatile, or GCC loads all weights first and spills them. The lane must be of one of the first 16 registers.
    template <size_t Lane, typename Inputs>
    static HWY_INLINE void MultiplyByLane(float16x8_t& sums, float16x8_t weights, Inputs inputs) {
        asm volatile("fmla %0.8h, %1.8h, %2.h[%c3]" : "+w"(sums) : "w"(weights), "x"(inputs), "i"(Lane));
    }

    template <size_t Rows>
    static HWY_INLINE void EndRun(const Run<Rows>& run, std::byte* sums) {
        Unroll<2 * Rows>([&](auto index) {
            const float16x8_t halves = run[index / 2][index % 2];
            std::byte* own = sums + index / 2 * kSquareSumsStride + index % 2 * kHalves * sizeof(float);
            Store(hn::Add(Load(kTag<float>, own), Vec<float>(vcvt_f32_f16(vget_low_f16(halves)))), own);
            Store(hn::Add(Load(kTag<float>, own + kVectorBytes), Vec<float>(vcvt_high_f32_f16(halves))),
                  own + kVectorBytes);
        });
    }
};

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

void InstallHalfMatrices(Kernels& kernels) {
    using namespace TENON_ISA;
    kernels.halfMatrices = &kVectorMatrices<HalfSummer, ToHalves>;
}

} // namespace tenon::neon
