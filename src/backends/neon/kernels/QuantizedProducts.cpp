#include "neon/kernels/Depthwise.hpp"
#include "neon/kernels/Shorts.hpp"

namespace tenon::neon::TENON_ISA {
namespace {

template <typename Value>
void Prepare(const std::byte* source, std::byte* target, size_t count, bool isSigned, int32_t offset) {
    constexpr auto kBytes = kTagLike<uint8_t, Value>;
    const auto flip = hn::Set(kBytes, isSigned != IntegerDot::kTakesSigned ? 0x80 : 0);
    const auto convert = [&](auto stored) {
        if constexpr (sizeof(Value) == 1) {
            return hn::Xor(stored, flip);
        } else {
            return hn::Sub(hn::PromoteTo(kTag<Value>, hn::Xor(stored, flip)),
                           hn::Set(kTag<Value>, static_cast<Value>(offset + (isSigned ? 0x80 : 0))));
        }
    };
    size_t done = 0;
    for (; done + kLanes<Value> <= count; done += kLanes<Value>) {
        Store(convert(Load(kBytes, source + done)), target + done * sizeof(Value));
    }
    if (done < count) {
        Store(convert(LoadFirst(kBytes, source + done, count - done)), target + done * sizeof(Value));
    }
}

void SumInputs(const GemmTask& task, size_t segmentLength, int32_t factor, int32_t* corrections) {
    constexpr uint8_t kRaise = IntegerDot::kTakesSigned ? 0x80 : 0;
    for (size_t pixel = 0; pixel < task.pixelCount; ++pixel) {
        auto sums = hn::Zero(kTag<uint64_t>);
        for (size_t segment = 0; segment < task.segmentCount; ++segment) {
            const std::byte* inputs = task.inputs + task.pixels[pixel] + task.segmentOffsets[segment];
            for (size_t done = 0; done < segmentLength; done += kVectorBytes) {
                const auto bytes = LoadFirst(kTag<uint8_t>, inputs + done, AtMost(segmentLength - done, kVectorBytes));
                sums = hn::Sub(hn::Add(sums, hn::SumsOf8(hn::Xor(bytes, hn::Set(kTag<uint8_t>, kRaise)))),
                               hn::Set(kTag<uint64_t>, 8 * kRaise));
            }
        }
        // It may wrap around, as the sums that it corrects may.
        corrections[pixel] =
            static_cast<int32_t>(hn::GetLane(hn::SumOfLanes(kTag<uint64_t>, sums)) * static_cast<uint64_t>(factor));
    }
}

template <typename Dot>
DepthwiseKernel FindQuantizedDepthwise(const DepthwiseTask& shape, bool isSigned) {
    return isSigned ? FindDepthwise<Dot, int8_t>(shape) : FindDepthwise<Dot, uint8_t>(shape);
}

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallQuantizedProducts(Kernels& kernels) {
    using namespace TENON_ISA;
    const auto olderDepthwise = kernels.quantized.findDepthwise;
    kernels.quantized = KernelsOf<IntegerDot>();
    kernels.quantized.prepare = Prepare<std::conditional_t<IntegerDot::kValueBytes == 1, uint8_t, int16_t>>;
    kernels.quantized.sumInputs = SumInputs;
    if constexpr (IntegerDot::kValueBytes == 1) {
        // With a dot product of bytes, nearly all layers go to DotDepthwise.cpp. The rest take one product a lane,
        // which the older set does as well.
        kernels.quantized.findDepthwise = olderDepthwise;
    } else {
        kernels.quantized.findDepthwise = FindQuantizedDepthwise<IntegerDot>;
    }
    kernels.quantized.depthwiseWeightMask = IntegerDot::kOneWeightMask;
    kernels.compact = kernels.quantized;
    kernels.compact.weightBytes = CompactDot::kWeightBytes;
    kernels.compact.gemm = Gemm<CompactDot>;
    InstallShorts<ShortDot>(kernels);
}

template void InstallQuantizedProducts<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
