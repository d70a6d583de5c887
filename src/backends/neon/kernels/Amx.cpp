#include "neon/kernels/AmxSquares.hpp"
#include "neon/kernels/BrainPairs.hpp"

namespace tenon::neon::TENON_ISA {
namespace {

/// In assembly, since the intrinsics of GCC 12 don't say which memory they read.
struct AmxUnit {
    static void Configure(const AmxConfiguration& configuration) {
        asm volatile("ldtilecfg %0" : : "m"(configuration));
    }

    /// The system saves 8 KiB less for a thread whose tiles are released.
    static void Release() { asm volatile("tilerelease"); }

    template <int Tile>
    static HWY_INLINE void Zero() {
        asm volatile("tilezero %%tmm%c0" : : "i"(Tile));
    }

    template <int Tile>
    static HWY_INLINE void Load(const std::byte* rows, ptrdiff_t stride) {
        asm volatile("tileloadd (%0,%1,1), %%tmm%c2" : : "r"(rows), "r"(stride), "i"(Tile) : "memory");
    }

    /// For rows that are not needed again soon.
    template <int Tile>
    static HWY_INLINE void Stream(const std::byte* rows, size_t stride) {
        asm volatile("tileloaddt1 (%0,%1,1), %%tmm%c2" : : "r"(rows), "r"(stride), "i"(Tile) : "memory");
    }

    template <int Tile>
    static HWY_INLINE void Store(std::byte* rows, size_t stride) {
        asm volatile("tilestored %%tmm%c2, (%0,%1,1)" : : "r"(rows), "r"(stride), "i"(Tile) : "memory");
    }

    template <bool SignedInputs, int Totals, int Inputs, int Weights>
    static HWY_INLINE void Multiply() {
        if constexpr (SignedInputs) {
            asm volatile("tdpbsud %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(Totals), "i"(Inputs), "i"(Weights));
        } else {
            asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(Totals), "i"(Inputs), "i"(Weights));
        }
    }

    template <int Totals, int Inputs, int Weights>
    static HWY_INLINE void MultiplyBrainFloats() {
        asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(Totals), "i"(Inputs), "i"(Weights));
    }
};

size_t SpinTiles(size_t rounds) {
    constexpr size_t kRepeats = 32;
    const AmxTiles<AmxUnit, false> tiles({nullptr, 0, nullptr, 0, kAmxRows, 0, {}});
    for (size_t repeat = 0; repeat < rounds * kRepeats; ++repeat) {
        Unroll<4>([](auto index) {
            AmxUnit::Multiply<false, kAmxSums + index, kAmxInputs + index / 2, kAmxWeights + index % 2>();
        });
    }
    return rounds * kRepeats * 4 * kAmxRows * kAmxRows * kAmxRowBytes;
}

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

void InstallAmx(Kernels& kernels) {
    using namespace TENON_ISA;
    kernels.quantized.tryGemmOnTiles = TryGemmOnTiles<AmxUnit>;
    kernels.quantized.spin = SpinTiles;
    kernels.trySumOnTiles = TrySumOnTiles<AmxUnit>;
    using enum TileNumbers;
    static constexpr MatrixKernels kBrainTiles =
        WithBrainPairs<AmxSummer<AmxUnit, BrainFloats>>(kAmxMatrices<AmxUnit, BrainFloats, ToBrainFloats>);
    kernels.brainMatrices = &kBrainTiles;
    kernels.splitMatrices = &kAmxMatrices<AmxUnit, SplitFloats, ToSplitFloats, WriteFloats<ToBrainFloats>>;
    kernels.byteMatrices = &kAmxMatrices<AmxUnit, Bytes, ToUnsignedBytes, WriteBytes>;
    kernels.dynamicMatrices = &kAmxMatrices<AmxUnit, Bytes, ToQuantizedBytes<false>>;
}

} // namespace tenon::neon
