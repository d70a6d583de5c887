#include "neon/products/Panels.hpp"
#include "neon/products/Stage.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <span>

// Depthwise convolution of bytes on the dot product. Four input rows are interleaved in scratch, between their padding,
// so that each lane has four vertical taps. A row of outputs is then flat, and any count of channels fills whole
// vectors.
namespace tenon::neon {
namespace {

constexpr size_t kQuad = 4;

class QuadStage final : public Stage {
public:
    QuadStage(const Engine& itsEngine, const FusedGroup& group, const Filter& filter)
        : Stage(itsEngine, group),
          lanes_(engine.kernels->quantized.lanes),
          channels_(shape.outputChannels),
          flips_((LaneOf(input.type) == Lane::S8) != engine.kernels->quads.takesSigned),
          zero_(input.offset - static_cast<int32_t>(RangeOf(input.type).lowest) -
                (engine.kernels->quads.takesSigned ? 0x80 : 0)),
          padding_(shape.x.input * channels_, static_cast<std::byte>(input.offset)),
          planes_(DivideUp(shape.y.taps, kQuad)),
          rowsAtOnce_(shape.y.dilation == 1 && shape.y.taps + shape.y.stride <= planes_ * kQuad ? 2 : 1),
          columns_(std::max(Reach(shape.x, shape.x.output), shape.x.padBefore + shape.x.input)),
          planeBytes_(RoundUp(columns_ * channels_ * kQuad, kWidestVector)) {
        // A weight past int8 is the sum of two.
        for (size_t part = 0; part < (filter.Shortfall() == 0 ? 1 : 2); ++part) {
            for (size_t plane = 0; plane < planes_; ++plane) {
                for (size_t tap = 0; tap < shape.x.taps; ++tap) {
                    terms_.push_back(plane * planeBytes_ + tap * shape.x.dilation * channels_ * kQuad);
                }
            }
        }
        ChoosePatterns();
        Pack(filter);

        reads = Reads::Ring;
        weightBytes = weights_.Size();
        // The spare vectors of a row's last repeat read on, into what would be further pixels.
        threadBytes =
            planes_ * planeBytes_ + RoundUp(shape.x.stride * (channels_ + kWidestVector) * kQuad, kWidestVector);
        Expect(static_cast<double>(DivideUp(shape.batch * shape.y.output * shape.x.output * channels_, lanes_)) *
               (0.5 + 0.15 * static_cast<double>(terms_.size() + shape.x.stride)));
    }

    void RunBand(const TensorPack& pack, const Band& band, std::byte* scratch, FirstFailure& failure) const override {
        const size_t before = shape.x.padBefore * channels_ * kQuad;
        const size_t after = before + padding_.size() * kQuad;
        for (std::byte* plane = scratch; plane < scratch + planes_ * planeBytes_; plane += planeBytes_) {
            std::memset(plane, zero_, before);
            std::memset(plane + after, zero_, planeBytes_ - after);
        }

        const size_t rowElements = shape.x.output * channels_;
        for (size_t y = band.first, count = 0; y < band.end; y += count) {
            count = std::min(rowsAtOnce_, band.end - y);
            const size_t needed = shape.y.taps + (count - 1) * shape.y.stride;
            for (size_t plane = 0; plane < planes_; ++plane) {
                const std::byte* rows[kQuad];
                for (size_t row = 0; row < kQuad; ++row) {
                    rows[row] =
                        InputRow(pack.inputs[0], padding_.size(), band,
                                 shape.y.Position(y, std::min(plane * kQuad + row, needed - 1)), padding_.data());
                }
                engine.kernels->quads.interleave(rows, padding_.size(), flips_, scratch + plane * planeBytes_ + before);
            }
            const size_t start = (band.image * shape.y.output + y) * rowElements;
            for (size_t row = 0; row < count; ++row) {
                engine.kernels->quads.convolve({scratch, terms_, patterns_, quadStep_, outputStep_,
                                                weights_.Data() + row * weights_.Size() / rowsAtOnce_,
                                                Displaced(epilogue_.Target(pack), start + row * rowElements), stage_});
            }
            failure.Note(epilogue_.Run(pack, start, start + count * rowElements));
        }
    }

private:
    void ChoosePatterns() {
        // Patterns run on from one pixel into the next if each vector's inputs are then still contiguous.
        constexpr size_t kMostPixels = 16;
        const size_t width = kQuad * lanes_;
        const size_t period = std::lcm(channels_, width);
        const bool isFlat = (shape.x.stride == 1 || channels_ % lanes_ == 0) &&
                            (period <= kMostPixels * channels_ || period <= kMostPixels * width);
        outputStep_ = isFlat ? period : channels_;
        quadStep_ = outputStep_ * shape.x.stride * kQuad;

        const size_t rowElements = shape.x.output * channels_;
        for (size_t first = 0; first < std::min(outputStep_, rowElements); first += width) {
            QuadTask::Pattern pattern{
                {}, first, DivideUp(rowElements - first, outputStep_), std::min(width, outputStep_ - first), 0};
            pattern.lastCount = std::min(pattern.count, rowElements - first - (pattern.repeats - 1) * outputStep_);
            for (size_t part = 0; part < kQuad; ++part) {
                const size_t element = first + part * lanes_;
                pattern.quads[part] =
                    (isFlat ? element / channels_ * shape.x.stride * channels_ + element % channels_ : element) * kQuad;
            }
            patterns_.push_back(pattern);
        }
    }

    void Pack(const Filter& filter) {
        const size_t partBytes = kQuad * lanes_ * sizeof(int32_t);
        const size_t patternBytes = (2 + terms_.size()) * partBytes;
        weights_ = PackedBytes(rowsAtOnce_ * patterns_.size() * patternBytes);
        std::memset(weights_.Data(), 0, weights_.Size());
        for (size_t index = 0; index < patterns_.size(); ++index) {
            std::array<size_t, kWidestVector> list;
            const std::span<size_t> channels(list.data(), patterns_[index].count);
            std::byte* first = weights_.Data() + index * patternBytes;
            for (size_t lane = 0; lane < channels.size(); ++lane) {
                channels[lane] = (patterns_[index].output + lane) % channels_;
                WriteHeader(engine.kernels->quantized, filter, channels[lane], zero_, first + lane * sizeof(int32_t),
                            partBytes);
            }
            for (size_t row = 0; row < rowsAtOnce_; ++row) {
                std::byte* pattern = first + row * patterns_.size() * patternBytes;
                std::memmove(pattern, first, 2 * partBytes);
                PackTerms(filter, channels, row * shape.y.stride, pattern + 2 * partBytes, partBytes);
            }
        }
    }

    /// A lane for each of the channels. `skipped` input rows come before the first tap's.
    void PackTerms(const Filter& filter, std::span<const size_t> channels, size_t skipped, std::byte* terms,
                   size_t termBytes) const {
        const size_t secondPart = planes_ * shape.x.taps * termBytes;
        for (size_t tapY = 0; tapY < shape.y.taps; ++tapY) {
            for (size_t tapX = 0; tapX < shape.x.taps; ++tapX) {
                const size_t tap = shape.WeightIndex(0, tapY, tapX, 0);
                std::byte* weight =
                    terms + ((tapY + skipped) / kQuad * shape.x.taps + tapX) * termBytes + (tapY + skipped) % kQuad;
                for (const size_t channel : channels) {
                    const int32_t steps = filter.Steps(tap + channel * shape.outputStride);
                    const int32_t fitting = std::clamp(steps, INT8_MIN, INT8_MAX);
                    *weight = static_cast<std::byte>(fitting);
                    if (steps != fitting) {
                        weight[secondPart] = static_cast<std::byte>(steps - fitting);
                    }
                    weight += kQuad;
                }
            }
        }
    }

    size_t lanes_;
    size_t channels_;
    bool flips_;
    int32_t zero_;                     // as the kernel reads it
    AlignedVector<std::byte> padding_; // one row, as it is stored
    size_t planes_;                    // of quads, each for four rows
    size_t rowsAtOnce_;                // of outputs, from the same planes
    size_t columns_;
    size_t planeBytes_;

    std::vector<size_t> terms_;
    std::vector<QuadTask::Pattern> patterns_;
    size_t quadStep_ = 0;
    size_t outputStep_ = 0;
    PackedBytes weights_; // for each of those rows
};

} // namespace

std::unique_ptr<Stage> MakeQuadStage(const Engine& engine, const FusedGroup& group, const Filter& filter) {
    const Layer& layer = group.anchor.value();
    const Convolution shape(layer);
    constexpr size_t kLongestStride = 4;
    const bool suits = engine.kernels->quads.convolve != nullptr && IsQuantized8BitType(layer.Input().GetDataType()) &&
                       shape.GroupOutputs() == 1 && shape.x.stride <= kLongestStride && filter.Shortfall() <= INT8_MAX;
    return suits ? std::make_unique<QuadStage>(engine, group, filter) : nullptr;
}

} // namespace tenon::neon
