#pragma once

#include "neon/kernels/Amx.hpp"
#include "neon/kernels/Matrix.hpp"

// Matrix.hpp's squares on Intel's matrix unit. `Unit` is that of Amx.hpp, and also has MultiplyBrainFloats.
namespace tenon::neon::TENON_ISA {

/// Has the tiles set up for as long as it lives. Its inputs are unsigned bytes, or else bfloat16.
template <typename Unit, bool OfBytes>
class AmxSummer {
public:
    AmxSummer() {
        static constexpr AmxConfiguration kWholeTiles = {.rowBytes = {64, 64, 64, 64, 64, 64, 64, 64},
                                                         .rows = {16, 16, 16, 16, 16, 16, 16, 16}};
        Unit::Configure(kWholeTiles);
    }
    AmxSummer(const AmxSummer&) = delete;
    AmxSummer& operator=(const AmxSummer&) = delete;
    ~AmxSummer() { Unit::Release(); }

    template <typename Fetch, typename Pending>
    HWY_INLINE void Sum(const Square& square, const Fetch& fetch, Pending& pending) const {
        const bool isTall = square.rows > kAmxRows;
        const bool isWide = square.channels > kSquareSide / 2;
        const auto forEachTile = [&](const auto& body) {
            Unroll<4>([&](auto tile) {
                if ((tile < 2 || isTall) && (tile % 2 == 0 || isWide)) {
                    body(tile);
                }
            });
        };

        forEachTile([](auto tile) { Unit::template Zero<kAmxSums + tile>(); });
        const std::byte* weights = square.weights;
        for (const size_t step : square.steps) {
            forEachTile([&](auto tile) { AddStep<tile / 2, tile % 2>(square.inputs + step, weights); });
            weights += kPanelStepBytes;
            fetch(kSquareSide);
            pending.WriteSome();
        }
        forEachTile([&](auto tile) {
            Unit::template Store<kAmxSums + tile>(
                square.sums + tile / 2 * kAmxRows * kSquareSumsStride + tile % 2 * kAmxRowBytes, kSquareSumsStride);
        });
    }

private:
    /// The first product that needs a tile of inputs or of weights loads it.
    template <int Row, int Column>
    static HWY_INLINE void AddStep(const std::byte* inputs, const std::byte* weights) {
        constexpr int kSums = kAmxSums + 2 * Row + Column;
        if constexpr (Column == 0) {
            Unit::template Load<kAmxInputs + Row>(inputs + Row * kAmxRows * kPlaneRowBytes, kPlaneRowBytes);
        }
        if constexpr (Row == 0) {
            Unit::template Load<kAmxWeights + Column>(weights + Column * kAmxRowBytes, 2 * kAmxRowBytes);
        }
        if constexpr (OfBytes) {
            Unit::template Multiply<false, kSums, kAmxInputs + Row, kAmxWeights + Column>();
        } else {
            Unit::template MultiplyBrainFloats<kSums, kAmxInputs + Row, kAmxWeights + Column>();
        }
    }
};

/// Requantizes as the vector kernels do. Two rows of a square fill one vector of bytes.
struct ByteOutputs {
    static constexpr size_t kRowsAtOnce = 2;

    explicit ByteOutputs(const OutputStage& stage) : packer(stage) {}

    HWY_INLINE void Write(const MatrixTask& task, const SummedSquare& square, size_t row) const {
        const size_t rows[] = {row, AtMost(row + 1, square.rows - 1)};
        Vec<int32_t> steps[4];
        Unroll<4>([&](auto part) {
            constexpr size_t kChannel = part % 2 * kLanes<int32_t>;
            const std::byte* own = square.sums + rows[part / 2] * kSquareSumsStride + kChannel * sizeof(int32_t);
            auto sums = hn::Add(Load(kTag<int32_t>, own), hn::LoadU(kTag<int32_t>, square.header->integers + kChannel));
            if (task.corrections != nullptr) {
                sums = hn::Add(sums, hn::Set(kTag<int32_t>, task.corrections[square.firstRow + rows[part / 2]]));
            }
            steps[part] = packer.Steps(sums, hn::LoadU(kTag<float>, square.header->multipliers + kChannel));
        });
        const Vec<int8_t> bytes = packer.Pack(steps);
        const hn::Full256<int8_t> half;
        Unroll<2>([&](auto index) {
            if (const uint32_t pixel = task.pixels[square.firstRow + rows[index]]; pixel != kNoPixel) {
                std::byte* output = task.output + pixel * task.outputStride + square.firstChannel;
                FetchNextPanelsRow<2 * kSquareSide>(output);
                StoreFirst(index == 0 ? hn::LowerHalf(half, bytes) : hn::UpperHalf(half, bytes), output,
                           square.channels);
            }
        });
    }

    BytePacker packer;
};

template <typename Unit, size_t ValueBytes, typename Conversion, typename Outputs>
constexpr MatrixKernels kAmxMatrices = {.valueBytes = ValueBytes,
                                        .groupBytes = kAmxLaneBytes,
                                        .takesSigned = false,
                                        .hasTiles = true,
                                        .lanes = kSquareSide / 2,
                                        .stage = StageRows<Conversion>,
                                        .gather = GatherRows,
                                        .multiply = MultiplySquares<AmxSummer<Unit, ValueBytes == 1>, Outputs>};

} // namespace tenon::neon::TENON_ISA
