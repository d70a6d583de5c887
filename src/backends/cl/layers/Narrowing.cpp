#include "cl/layers/Narrowing.hpp"

#include <bit>
#include <cstring>

namespace tenon::opencl {
namespace {

// The compiler's own vectors, which are SSE2's or NEON's.
constexpr size_t kVectorLanes = 4;
using FloatLanes = float __attribute__((vector_size(4 * kVectorLanes)));
using BitLanes = int32_t __attribute__((vector_size(4 * kVectorLanes)));
using HalfLanes = uint16_t __attribute__((vector_size(2 * kVectorLanes)));

/// The bits of magnitudes are in their order.
constexpr int32_t BitsOf(float value) { return std::bit_cast<int32_t>(value); }
constexpr int32_t kBitsOfInfinity = 0x7F800000;

/// Both Float16 and TF32 lack so many of a float's last bits.
constexpr int kLostBits = 13;

HalfLanes HalvesOf(BitLanes bits) {
    constexpr int32_t kInfinity = 0x7C00;
    constexpr int32_t kNan = 0x7E00;
    constexpr int32_t kExponentShift = (127 - 15) << 23;
    const BitLanes magnitude = bits & INT32_MAX;

    // In a sum with 0.5, a float's last place is worth as much as a subnormal half's.
    const BitLanes subnormal = std::bit_cast<BitLanes>(std::bit_cast<FloatLanes>(magnitude) + 0.5F) - BitsOf(0.5F);
    const BitLanes toEven = (1 << (kLostBits - 1)) - 1 + (magnitude >> kLostBits & 1);
    const BitLanes normal = (magnitude - kExponentShift + toEven) >> kLostBits;

    BitLanes half = magnitude < BitsOf(0x1p-14F) ? subnormal : normal;
    half = magnitude < BitsOf(0x1p16F) ? half : kInfinity;
    half = magnitude <= kBitsOfInfinity ? half : kNan;
    return __builtin_convertvector(half | (bits >> 16 & 0x8000), HalfLanes);
}

BitLanes Tf32Of(BitLanes bits) {
    const BitLanes isFinite = (bits & INT32_MAX) < kBitsOfInfinity;
    return (bits + (isFinite & 1 << (kLostBits - 1))) & ~(isFinite & ((1 << kLostBits) - 1));
}

/// `results` may be the values themselves.
template <auto Convert, typename Result>
void ConvertAll(std::span<const float> values, Result* results) {
    const auto convert = [&](size_t first, size_t count) {
        BitLanes bits{};
        std::memcpy(&bits, &values[first], count * sizeof(float));
        const auto converted = Convert(bits);
        std::memcpy(results + first, &converted, count * sizeof(Result));
    };
    size_t first = 0;
    for (; first + kVectorLanes <= values.size(); first += kVectorLanes) {
        convert(first, kVectorLanes);
    }
    if (first < values.size()) {
        convert(first, values.size() - first);
    }
}

} // namespace

void NarrowToHalves(std::span<const float> values, uint16_t* halves) { ConvertAll<HalvesOf>(values, halves); }

void RoundToTf32(std::span<float> values) { ConvertAll<Tf32Of>(values, values.data()); }

} // namespace tenon::opencl
