#include "neon/SelectionKernels.hpp"
#include "neon/kernels/Simd.hpp"

#include <tenon/backend/Threefry.hpp>

#include <limits>

namespace tenon::neon::TENON_ISA {
namespace {

template <typename T>
size_t ScanOutside(const ScanTask& task) {
    using Limits = std::numeric_limits<T>;
    constexpr auto kD = kTag<T>;
    constexpr T kLowest = Limits::has_infinity ? static_cast<T>(-Limits::infinity()) : Limits::lowest();
    constexpr T kHighest = Limits::has_infinity ? Limits::infinity() : Limits::max();
    const auto lowest = hn::Set(kD, task.lowest != nullptr ? ReadScalar<T>(task.lowest) : kLowest);
    const auto highest = hn::Set(kD, task.highest != nullptr ? ReadScalar<T>(task.highest) : kHighest);

    uint32_t* next = task.places;
    ForEachVector<T, true>(task.first, task.end, [&](size_t index, size_t lanes) {
        const auto x = LoadWidened<T, T>(task.values + index * sizeof(T), lanes);
        Mask<T> isOutside;
        if constexpr (std::is_floating_point_v<T>) {
            isOutside = hn::Not(hn::And(hn::Ge(x, lowest), hn::Le(x, highest)));
        } else {
            isOutside = hn::Or(hn::Lt(x, lowest), hn::Gt(x, highest));
        }
        uint8_t bytes[sizeof(uint64_t)] = {};
        hn::StoreMaskBits(kD, hn::And(isOutside, hn::FirstN(kD, lanes)), bytes);
        for (auto bits = ReadScalar<uint64_t>(reinterpret_cast<std::byte*>(bytes)); bits != 0; bits &= bits - 1) {
            *next++ = static_cast<uint32_t>(index + __builtin_ctzll(bits));
        }
    });
    return static_cast<size_t>(next - task.places);
}

ScanKernel FindScan(Lane lane) {
    switch (lane) {
    case Lane::U8:
        return ScanOutside<uint8_t>;
    case Lane::S8:
        return ScanOutside<int8_t>;
    case Lane::S16:
        return ScanOutside<int16_t>;
    case Lane::S32:
        return ScanOutside<int32_t>;
    case Lane::S64:
        return ScanOutside<int64_t>;
    case Lane::F32:
        return ScanOutside<float>;
    case Lane::F64:
        return ScanOutside<double>;
    default:
        return nullptr;
    }
}

/// Each operation is that of Overlap, so that both give the same answer at the threshold.
bool OverlapsAny(const float* kept, size_t stride, size_t count, const float* box, float threshold) {
    constexpr auto kD = kTag<float>;
    const auto zero = hn::Zero(kD);
    const auto area = hn::Set(kD, (box[2] - box[0]) * (box[3] - box[1]));
    for (size_t index = 0; index < count; index += kLanes<float>) {
        const size_t lanes = AtMost(count - index, kLanes<float>);
        Vec<float> sizes[2];
        Vec<float> commonSizes[2];
        for (size_t axis = 0; axis < 2; ++axis) {
            const auto start = LoadFirst(kD, reinterpret_cast<const std::byte*>(kept + axis * stride + index), lanes);
            const auto end =
                LoadFirst(kD, reinterpret_cast<const std::byte*>(kept + (axis + 2) * stride + index), lanes);
            sizes[axis] = hn::Sub(end, start);
            commonSizes[axis] = hn::Max(
                hn::Sub(hn::Min(end, hn::Set(kD, box[axis + 2])), hn::Max(start, hn::Set(kD, box[axis]))), zero);
        }
        const auto areas = hn::Mul(sizes[0], sizes[1]);
        const auto common = hn::Mul(commonSizes[0], commonSizes[1]);
        const auto overlaps = hn::IfThenZeroElse(hn::Or(hn::Le(areas, zero), hn::Le(area, zero)),
                                                 hn::Div(common, hn::Sub(hn::Add(areas, area), common)));
        if (!hn::AllFalse(kD, hn::And(hn::Gt(overlaps, hn::Set(kD, threshold)), hn::FirstN(kD, lanes)))) {
            return true;
        }
    }
    return false;
}

struct WordMath {
    using V = Vec<uint32_t>;

    static HWY_INLINE V Constant(uint32_t value) { return hn::Set(kTag<uint32_t>, value); }
    static HWY_INLINE V Add(V a, V b) { return hn::Add(a, b); }
    static HWY_INLINE V Xor(V a, V b) { return hn::Xor(a, b); }
    static HWY_INLINE V RotateLeft(V x, int bits) {
        return hn::Or(hn::ShiftLeftSame(x, bits), hn::ShiftRightSame(x, 32 - bits));
    }
};

void Uniform(uint64_t key, size_t first, size_t end, float* output) {
    ForEachVector<float, false>(first, end, [&](size_t index, size_t lanes) {
        const auto words = Threefry(WordMath(), key, hn::Iota(kTag<uint32_t>, static_cast<uint32_t>(index)));
        const auto odd = hn::BitCast(kTag<int32_t>, hn::Or(hn::ShiftRight<8>(words), WordMath::Constant(1)));
        StoreFirst(hn::Mul(hn::ConvertTo(kTag<float>, odd), hn::Set(kTag<float>, 0x1p-24F)),
                   reinterpret_cast<std::byte*>(output + index), lanes);
    });
}

constexpr SelectionKernels kSelectionKernels = {.findScan = FindScan, .overlapsAny = OverlapsAny, .uniform = Uniform};

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallSelection(Kernels& kernels) {
    kernels.selection = &TENON_ISA::kSelectionKernels;
}

template void InstallSelection<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
