#include "neon/kernels/FewChannels.hpp"
#include "neon/kernels/Pairs.hpp"
#include "neon/kernels/Planes.hpp"
#include "neon/kernels/Sparse.hpp"

namespace tenon::neon::TENON_ISA {
namespace {

HWY_INLINE Vec<uint32_t> MagnitudeBits(Vec<uint32_t> bits) { return hn::And(bits, hn::Set(kTag<uint32_t>, INT32_MAX)); }

Magnitudes MeasureMagnitudes(const std::byte* floats, size_t count) {
    // Less 1, zero wraps around to the highest number.
    Vec<uint32_t> belowSmallest = hn::Set(kTag<uint32_t>, UINT32_MAX);
    Vec<uint32_t> largest = hn::Zero(kTag<uint32_t>);
    ForEachVector<uint32_t, true>(0, count, [&](size_t first, auto lanes) {
        const Vec<uint32_t> bits = MagnitudeBits(LoadFirst(kTag<uint32_t>, floats + first * sizeof(float), lanes));
        belowSmallest = hn::Min(belowSmallest, hn::Sub(bits, hn::Set(kTag<uint32_t>, 1)));
        largest = hn::Max(largest, bits);
    });
    return {hn::GetLane(hn::MinOfLanes(kTag<uint32_t>, belowSmallest)) + 1,
            hn::GetLane(hn::MaxOfLanes(kTag<uint32_t>, largest))};
}

void MarkLiveSteps(const GemmTask& task, uint64_t* bits) {
    constexpr size_t kPixelsPerLook = 8;
    const std::byte* inputs = task.inputs + task.segmentOffsets[0];
    for (size_t step = 0; step < task.steps; step += kLanes<float>) {
        const size_t count = AtMost(task.steps - step, kLanes<float>);
        Vec<uint32_t> seen = hn::Zero(kTag<uint32_t>);
        const auto live = [&] { return hn::Ne(MagnitudeBits(seen), hn::Zero(kTag<uint32_t>)); };
        for (size_t pixel = 0; pixel < task.pixelCount && !hn::AllTrue(kTag<uint32_t>, live());) {
            for (const size_t end = AtMost(pixel + kPixelsPerLook, task.pixelCount); pixel < end; ++pixel) {
                seen =
                    hn::Or(seen, LoadFirst(kTag<uint32_t>, inputs + task.pixels[pixel] + step * sizeof(float), count));
            }
        }
        uint64_t lanes = 0;
        hn::StoreMaskBits(kTag<uint32_t>, live(), reinterpret_cast<uint8_t*>(&lanes));
        bits[step / 64] = step % 64 == 0 ? lanes : bits[step / 64] | lanes << step % 64;
    }
}

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallConvolutions(Kernels& kernels) {
    using namespace TENON_ISA;
    static const ConvolutionKernels convolutions{.fewChannels = {FewChannelsKernels<2>(), FewChannelsKernels<4>()},
                                                 .measure = MeasureMagnitudes,
                                                 .markLiveSteps = MarkLiveSteps,
                                                 .countNonzeros = CountNonzeros,
                                                 .multiplySparse = SparseKernel(),
                                                 .combine = Combine,
                                                 .findPairs = FindPairs,
                                                 .fillPlane = FillPlane,
                                                 .findPlane = FindPlane};
    kernels.convolutions = &convolutions;
}

template void InstallConvolutions<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
