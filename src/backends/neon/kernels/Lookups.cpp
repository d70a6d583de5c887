#include "neon/kernels/Narrow.hpp"

// Functions of bytes, by table.
namespace tenon::neon::TENON_ISA {
namespace {

#if defined(__AVX512VBMI__)

/// Each permute picks from 128 entries.
class Table {
public:
    explicit Table(const uint8_t* entries) {
        Unroll<4>([&](auto part) { parts_[part] = hn::LoadU(kTag<uint8_t>, entries + part * kVectorBytes); });
    }

    HWY_INLINE Vec<uint8_t> operator[](Vec<uint8_t> index) const {
        const __m512i low = _mm512_permutex2var_epi8(parts_[0].raw, index.raw, parts_[1].raw);
        const __m512i high = _mm512_permutex2var_epi8(parts_[2].raw, index.raw, parts_[3].raw);
        return {_mm512_mask_blend_epi8(_mm512_movepi8_mask(index.raw), low, high)};
    }

private:
    Vec<uint8_t> parts_[4];
};

#elif HWY_ARCH_ARM_A64

/// Each lookup picks from 64 entries, and leaves alone the lanes whose index is past those.
class Table {
public:
    explicit Table(const uint8_t* entries) {
        Unroll<4>([&](auto part) { parts_[part] = vld1q_u8_x4(entries + part * 64); });
    }

    HWY_INLINE Vec<uint8_t> operator[](Vec<uint8_t> index) const {
        uint8x16_t found = vqtbl4q_u8(parts_[0], index.raw);
        Unroll<3>([&](auto part) {
            found = vqtbx4q_u8(found, parts_[part + 1], vsubq_u8(index.raw, vdupq_n_u8((part + 1) * 64)));
        });
        return Vec<uint8_t>(found);
    }

private:
    uint8x16x4_t parts_[4];
};

#elif HWY_ARCH_ARM

/// The same with half a vector and 32 entries at a time. The whole table would take every register.
class Table {
public:
    explicit Table(const uint8_t* entries) : entries_(entries) {}

    HWY_INLINE Vec<uint8_t> operator[](Vec<uint8_t> index) const {
        uint8x8_t low = vdup_n_u8(0);
        uint8x8_t high = low;
        for (const uint8_t* part = entries_; part != entries_ + 256; part += 32) {
            const uint8x8x4_t entries = {{vld1_u8(part), vld1_u8(part + 8), vld1_u8(part + 16), vld1_u8(part + 24)}};
            low = vtbx4_u8(low, entries, vget_low_u8(index.raw));
            high = vtbx4_u8(high, entries, vget_high_u8(index.raw));
            index = hn::Sub(index, hn::Set(kTag<uint8_t>, 32));
        }
        return Vec<uint8_t>(vcombine_u8(low, high));
    }

private:
    const uint8_t* entries_;
};

#else

/// Each shuffle picks from 16 entries, and gives 0 for an index with its top bit set.
class Table {
public:
    explicit Table(const uint8_t* entries) : entries_(entries) {}

    HWY_INLINE Vec<uint8_t> operator[](Vec<uint8_t> index) const {
        auto found = hn::Zero(kTag<uint8_t>);
        for (size_t part = 0; part < 16; ++part) {
            const auto within =
                hn::SaturatedAdd(index, hn::Set(kTag<uint8_t>, 0x70)); // keeps the top bit clear below 16
            found = hn::Or(found, hn::TableLookupBytesOr0(hn::LoadDup128(kTag<uint8_t>, entries_ + part * 16), within));
            index = hn::Sub(index, hn::Set(kTag<uint8_t>, 16));
        }
        return found;
    }

private:
    const uint8_t* entries_;
};

#endif

bool LookUp(const MapParameters& parameters, const std::byte* const* inputs, std::byte* output, size_t count) {
    const Table table(parameters.table);
    const Sink sink(parameters, output);
    const std::byte* input = inputs[0];
    for (size_t index = 0; index < count; index += kVectorBytes) {
        sink.Put(table[Load(kTag<uint8_t>, input + index)], index);
    }
    return true;
}

bool LookUpPair(const MapParameters& parameters, const std::byte* const* inputs, std::byte* output, size_t count) {
    const auto* entries = reinterpret_cast<const int32_t*>(parameters.table);
    for (size_t index = 0; index < count; index += kLanes<int32_t>) {
        const auto load = [&](size_t slot) {
            return hn::PromoteTo(kTag<int32_t>, Load(kTagLike<uint8_t, int32_t>, inputs[slot] + index));
        };
        StoreLowBytes(hn::GatherIndex(kTag<int32_t>, entries, hn::Or(hn::ShiftLeft<8>(load(0)), load(1))),
                      output + index, kLanes<int32_t>);
    }
    return true;
}

template <typename T>
bool ClampAs(const MapParameters& parameters, const std::byte* input, std::byte* output, size_t count) {
    const Sink sink(parameters, output);
    const auto lowest = hn::Set(kTag<T>, static_cast<T>(parameters.alpha));
    const auto highest = hn::Set(kTag<T>, static_cast<T>(parameters.beta));
    for (size_t index = 0; index < count; index += kVectorBytes) {
        sink.Put(hn::Min(hn::Max(Load(kTag<T>, input + index), lowest), highest), index);
    }
    return true;
}

bool ClampBytes(const MapParameters& parameters, const std::byte* const* inputs, std::byte* output, size_t count) {
    return parameters.isSigned ? ClampAs<int8_t>(parameters, inputs[0], output, count)
                               : ClampAs<uint8_t>(parameters, inputs[0], output, count);
}

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallLookups(Kernels& kernels) {
    using namespace TENON_ISA;
    kernels.lookUp = LookUp;
    kernels.lookUpPair = LookUpPair;
    kernels.clampBytes = ClampBytes;
}

template void InstallLookups<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
