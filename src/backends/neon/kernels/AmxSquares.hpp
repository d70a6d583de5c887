#pragma once

#include "neon/kernels/Amx.hpp"
#include "neon/kernels/ByteOutputs.hpp"
#include "neon/kernels/Matrix.hpp"

// Matrix.hpp's squares on Intel's matrix unit. `Unit` is that of Amx.hpp, and also has Stream and
// MultiplyBrainFloats.
namespace tenon::neon::TENON_ISA {

enum class TileNumbers {
    Bytes, ///< unsigned inputs by signed weights
    BrainFloats,
    SplitFloats, ///< as ToSplitFloats makes them
};

/// Has the tiles set up for as long as it lives.
template <typename Unit, TileNumbers Numbers>
class AmxSummer {
public:
    static constexpr bool kHasTiles = true;

    AmxSummer() {
        static constexpr AmxConfiguration kWholeTiles = {.rowBytes = {64, 64, 64, 64, 64, 64, 64, 64},
                                                         .rows = {16, 16, 16, 16, 16, 16, 16, 16}};
        Unit::Configure(kWholeTiles);
    }
    AmxSummer(const AmxSummer&) = delete;
    AmxSummer& operator=(const AmxSummer&) = delete;
    ~AmxSummer() { Unit::Release(); }

    template <typename Meanwhile>
    HWY_INLINE void Sum(const Square& square, Meanwhile& meanwhile) const {
        const bool isTall = square.rows > kAmxRows;
        const bool isWide = square.channels > kHalfPanel;
        const auto forEachTile = [&](const auto& body) {
            Unroll<4>([&](auto tile) {
                if ((tile < 2 || isTall) && (tile % 2 == 0 || isWide)) {
                    body(tile);
                }
            });
        };

        forEachTile([](auto tile) { Unit::template Zero<kAmxSums + tile>(); });
        size_t done = 0; // of each half of the panel
        for (const size_t step : square.steps) {
            // With all loads first, a core whose other thread is busy takes a tenth less time.
            forEachTile([&](auto tile) { LoadFactors<tile / 2, tile % 2>(square, step, done); });
            forEachTile([](auto tile) { Multiply<tile / 2, tile % 2>(); });
            if constexpr (Numbers == TileNumbers::SplitFloats) {
                forEachTile([&](auto tile) { AddCrossTerms<tile / 2, tile % 2>(square, done); });
            }
            done += kHalfPanelStepBytes;
            meanwhile.Fetch(kSquareSide);
            meanwhile.WriteSome();
        }
        forEachTile([&](auto tile) {
            Unit::template Store<kAmxSums + tile>(
                square.sums + tile / 2 * kAmxRows * kSquareSumsStride + tile % 2 * kAmxRowBytes, kSquareSumsStride);
        });
    }

private:
    /// The first product that needs a tile of inputs or of weights loads it.
    template <int Row, int Column>
    static HWY_INLINE void LoadFactors(const Square& square, size_t step, size_t weightsDone) {
        if constexpr (Column == 0) {
            const std::byte* inputs = square.inputs + step + Row * kAmxRows * kPlaneRowBytes;
            if (square.streamsInputs) {
                Unit::template Stream<kAmxInputs + Row>(inputs, kPlaneRowBytes);
            } else {
                Unit::template Load<kAmxInputs + Row>(inputs, kPlaneRowBytes);
            }
        }
        if constexpr (Row == 0) {
            Unit::template Load<kAmxWeights + Column>(HalfOfPanel(square, Column) + weightsDone, kAmxRowBytes);
        }
    }

    template <int Row, int Column>
    static HWY_INLINE void Multiply() {
        constexpr int kSums = kAmxSums + 2 * Row + Column;
        if constexpr (Numbers == TileNumbers::Bytes) {
            Unit::template Multiply<false, kSums, kAmxInputs + Row, kAmxWeights + Column>();
        } else {
            Unit::template MultiplyBrainFloats<kSums, kAmxInputs + Row, kAmxWeights + Column>();
        }
    }

    /// With its rows in reverse, a tile of weights has each leading part where the inputs have their rest.
    template <int Row, int Column>
    static HWY_INLINE void AddCrossTerms(const Square& square, size_t weightsDone) {
        if constexpr (Row == 0) {
            const std::byte* lastRow = HalfOfPanel(square, Column) + weightsDone + kHalfPanelStepBytes - kAmxRowBytes;
            Unit::template Load<kAmxWeights + Column>(lastRow, -static_cast<ptrdiff_t>(kAmxRowBytes));
        }
        Multiply<Row, Column>();
    }

    static HWY_INLINE const std::byte* HalfOfPanel(const Square& square, size_t half) {
        return square.weights + half * square.steps.size() * kHalfPanelStepBytes;
    }
};

/// Each of 16 floats as two bfloat16, which together have 16 bits of precision. The leading parts are in the first
/// eight lanes, and the rests in the others, in reverse.
struct ToSplitFloats {
    static constexpr size_t kSourceBytes = sizeof(float);
    static constexpr size_t kValues = kLanes<float>;

    explicit ToSplitFloats(const StagingTask& /*task*/) {}

    HWY_INLINE Vec<uint8_t> operator()(const std::byte* source, size_t count) const {
        alignas(64) static constexpr int32_t kOrder[] = {0, 1, 2, 3, 4, 5, 6, 7, 15, 14, 13, 12, 11, 10, 9, 8};
        const Vec<float> floats = LoadVectorOf(source, count, 0);
        const Vec<float> leading = hn::And(floats, hn::BitCast(kTag<float>, hn::Set(kTag<uint32_t>, 0xFFFF0000)));
        const auto lanes = hn::BitCast(kTag<int32_t>, ToBrainFloats::Round(leading, hn::Sub(floats, leading)));
        return hn::BitCast(kTag<uint8_t>, hn::TableLookupLanes(lanes, hn::SetTableIndices(kTag<int32_t>, kOrder)));
    }
};

template <typename Unit, TileNumbers Numbers, typename Conversion, RowWriter Write = WriteFloats<Conversion>>
constexpr MatrixKernels kAmxMatrices = {.valueBytes = kVectorBytes / Conversion::kValues,
                                        .groupBytes = kAmxLaneBytes,
                                        .takesSigned = false,
                                        .hasTiles = true,
                                        .writesPlanes =
                                            !kQuantizesFloats<Conversion> && Numbers != TileNumbers::SplitFloats,
                                        .lanes = kHalfPanel,
                                        .stage = StageRows<Conversion>,
                                        .gather = GatherRows,
                                        .multiply = MultiplySquares<AmxSummer<Unit, Numbers>, Write>};

} // namespace tenon::neon::TENON_ISA
