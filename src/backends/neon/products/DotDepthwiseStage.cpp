#include "neon/Machine.hpp"
#include "neon/products/PaddingRows.hpp"
#include "neon/products/Panels.hpp"
#include "neon/products/Stage.hpp"

#include <fmt/format.h>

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

/// How a layer's rows are cut into vectors, whatever the size of its images.
struct QuadLayout {
    explicit QuadLayout(const Product& product)
        : lanes(product.engine.kernels->quantized.lanes),
          patternWidth(kQuad * lanes),
          zero(product.input.offset - static_cast<int32_t>(RangeOf(product.input.type).lowest) -
               (product.engine.kernels->dotDepthwise.takesSigned ? 0x80 : 0)),
          planes(DivideUp(product.shape.y.taps, kQuad)) {
        const Convolution& shape = product.shape;
        rowsAtOnce = shape.y.dilation == 1 && shape.y.taps + shape.y.stride <= planes * kQuad ? 2 : 1;

        // Patterns run on from one pixel into the next if each vector's inputs are then still contiguous.
        constexpr size_t kMostPixels = 16;
        const size_t channels = shape.outputChannels;
        const size_t period = std::lcm(channels, patternWidth);
        isFlat = (shape.x.stride == 1 || channels % lanes == 0) &&
                 (period <= kMostPixels * channels || period <= kMostPixels * patternWidth);
        outputStep = isFlat ? period : channels;
    }

    size_t PatternsIn(size_t rowElements) const { return DivideUp(std::min(outputStep, rowElements), patternWidth); }
    size_t OutputsOf(size_t pattern) const { return std::min(patternWidth, outputStep - pattern * patternWidth); }

    size_t lanes;
    size_t patternWidth; ///< in outputs
    int32_t zero;        ///< as the kernel reads it
    size_t planes;       ///< of quads, each for four rows
    size_t rowsAtOnce;   ///< of outputs, from the same planes
    bool isFlat;
    size_t outputStep; ///< after so many outputs the patterns recur
};

struct QuadWeights {
    size_t parts;      ///< 2 if some weight is past int8, and so is the sum of two
    PackedBytes bytes; ///< DotDepthwiseTask::weights for each of the rows that are made at once
    std::unique_ptr<PaddingRows> padding;
};

/// A lane for each of the channels. `skipped` input rows come before the first tap's.
void PackTerms(const Convolution& shape, const QuadLayout& layout, const Filter& filter,
               std::span<const size_t> channels, size_t skipped, std::byte* terms) {
    const size_t termBytes = layout.patternWidth * sizeof(int32_t);
    const size_t secondPart = layout.planes * shape.x.taps * termBytes;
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

QuadWeights PackQuads(const Product& product, const Filter& filter, size_t patterns) {
    const Convolution& shape = product.shape;
    const QuadLayout layout(product);
    const size_t parts = filter.Shortfall() == 0 ? 1 : 2;
    const size_t termBytes = layout.patternWidth * sizeof(int32_t);
    const size_t headerBytes = 2 * termBytes;
    const size_t patternBytes = headerBytes + parts * layout.planes * shape.x.taps * termBytes;
    PackedBytes bytes(layout.rowsAtOnce * patterns * patternBytes);
    std::memset(bytes.Data(), 0, bytes.Size());
    for (size_t index = 0; index < patterns; ++index) {
        std::array<size_t, kWidestVector> list;
        const std::span<size_t> channels(list.data(), layout.OutputsOf(index));
        std::byte* first = bytes.Data() + index * patternBytes;
        for (size_t lane = 0; lane < channels.size(); ++lane) {
            channels[lane] = (index * layout.patternWidth + lane) % shape.outputChannels;
            WriteHeader(product.engine.kernels->quantized, filter, channels[lane], layout.zero,
                        first + lane * sizeof(int32_t), termBytes);
        }
        for (size_t row = 0; row < layout.rowsAtOnce; ++row) {
            std::byte* pattern = first + row * patterns * patternBytes;
            std::memmove(pattern, first, headerBytes);
            PackTerms(shape, layout, filter, channels, row * shape.y.stride, pattern + headerBytes);
        }
    }
    return {parts, std::move(bytes), std::make_unique<PaddingRows>(product.input)};
}

class DotDepthwiseStage final : public Stage {
public:
    DotDepthwiseStage(const Product& product, const std::shared_ptr<const QuadWeights>& weights)
        : Stage(product, NanosecondsOf(product, weights->parts)),
          layout_(product),
          weights_(weights),
          flips_((LaneOf(input.type) == Lane::S8) != engine.kernels->dotDepthwise.takesSigned),
          padding_(weights->padding->Get(shape.x.input * shape.outputChannels)) {
        const size_t columns = std::max(Reach(shape.x, shape.x.output), shape.x.padBefore + shape.x.input);
        planeBytes_ = RoundUp(columns * shape.outputChannels * kQuad, kWidestVector);
        for (size_t plane = 0; plane < weights->parts * layout_.planes; ++plane) {
            for (size_t tap = 0; tap < shape.x.taps; ++tap) {
                terms_.push_back(plane % layout_.planes * planeBytes_ +
                                 tap * shape.x.dilation * shape.outputChannels * kQuad);
            }
        }
        for (size_t index = 0; index < layout_.PatternsIn(shape.x.output * shape.outputChannels); ++index) {
            patterns_.push_back(PatternAt(index));
        }
    }

    StageNeeds Needs() const override {
        // The spare vectors of a row's last repeat read on, into what would be further pixels.
        const size_t overrun = RoundUp(shape.x.stride * (shape.outputChannels + kWidestVector) * kQuad, kWidestVector);
        return {.reads = StageNeeds::Reads::Ring,
                .weightBytes = weights_->bytes.Size(),
                .threadBytes = layout_.planes * planeBytes_ + overrun};
    }

    void RunBand(const TensorPack& pack, const Band& band, std::byte* scratch, FirstFailure& failure) const override {
        const size_t before = shape.x.padBefore * shape.outputChannels * kQuad;
        const size_t after = before + padding_.size() * kQuad;
        for (std::byte* plane = scratch; plane < scratch + layout_.planes * planeBytes_; plane += planeBytes_) {
            std::memset(plane, layout_.zero, before);
            std::memset(plane + after, layout_.zero, planeBytes_ - after);
        }

        const size_t rowElements = shape.x.output * shape.outputChannels;
        for (size_t y = band.first, count = 0; y < band.end; y += count) {
            count = std::min(layout_.rowsAtOnce, band.end - y);
            const size_t needed = shape.y.taps + (count - 1) * shape.y.stride;
            for (size_t plane = 0; plane < layout_.planes; ++plane) {
                const std::byte* rows[kQuad];
                for (size_t row = 0; row < kQuad; ++row) {
                    rows[row] =
                        InputRow(pack.inputs[0], padding_.size(), band,
                                 shape.y.Position(y, std::min(plane * kQuad + row, needed - 1)), padding_.data());
                }
                engine.kernels->dotDepthwise.interleave(rows, padding_.size(), flips_,
                                                        scratch + plane * planeBytes_ + before);
            }
            const size_t start = (band.image * shape.y.output + y) * rowElements;
            for (size_t row = 0; row < count; ++row) {
                engine.kernels->dotDepthwise.convolve(
                    {.quads = scratch,
                     .terms = terms_,
                     .patterns = patterns_,
                     .quadStep = layout_.outputStep * shape.x.stride * kQuad,
                     .outputStep = layout_.outputStep,
                     .weights = weights_->bytes.Data() + row * weights_->bytes.Size() / layout_.rowsAtOnce,
                     .output = Displaced(epilogue.Target(pack), start + row * rowElements),
                     .stage = outputStage});
            }
            failure.Note(epilogue.Run(pack, start, start + count * rowElements));
        }
    }

private:
    static double NanosecondsOf(const Product& product, size_t parts) {
        constexpr size_t kToRequantize = 3; // in multiply-adds. To interleave a vector of inputs takes one
        const Convolution& shape = product.shape;
        const QuadLayout layout(product);
        const size_t terms = parts * layout.planes * shape.x.taps;
        const auto vectors = static_cast<double>(DivideUp(product.Pixels() * shape.outputChannels, layout.lanes));
        return machine::NanosecondsOfProducts(*product.engine.kernels,
                                              vectors * static_cast<double>(kToRequantize + terms + shape.x.stride));
    }

    std::shared_ptr<Stage> Like(const Product& product) const override {
        return std::make_shared<DotDepthwiseStage>(product, weights_);
    }

    DotDepthwiseTask::Pattern PatternAt(size_t index) const {
        const size_t channels = shape.outputChannels;
        const size_t first = index * layout_.patternWidth;
        const size_t rest = shape.x.output * channels - first;
        const size_t repeats = DivideUp(rest, layout_.outputStep);
        DotDepthwiseTask::Pattern pattern{
            .quads = {},
            .output = first,
            .repeats = repeats,
            .count = layout_.OutputsOf(index),
            .lastCount = std::min(layout_.OutputsOf(index), rest - (repeats - 1) * layout_.outputStep)};
        for (size_t vector = 0; vector < kQuad; ++vector) {
            const size_t element = first + vector * layout_.lanes;
            const size_t strided = element / channels * shape.x.stride * channels + element % channels;
            pattern.quads[vector] = (layout_.isFlat ? strided : element) * kQuad;
        }
        return pattern;
    }

    QuadLayout layout_;
    std::shared_ptr<const QuadWeights> weights_;
    bool flips_;
    Span<const std::byte> padding_; // one row, as it is stored
    size_t planeBytes_;
    std::vector<size_t> terms_;
    std::vector<DotDepthwiseTask::Pattern> patterns_;
};

} // namespace

std::shared_ptr<Stage> MakeDotDepthwiseStage(const StageRequest& request) {
    constexpr size_t kLongestStride = 4;
    const Product& product = request.product;
    const Convolution& shape = product.shape;
    if (product.engine.kernels->dotDepthwise.convolve == nullptr || !IsQuantized8BitType(product.input.type) ||
        shape.GroupOutputs() > 1 || shape.x.stride > kLongestStride) {
        return nullptr;
    }
    const std::shared_ptr<const void> reading = request.constants.Read();
    if (RangeOf(request.layer.Input(1).GetDataType()).highest - request.layer.Input(1).GetQuantizationOffset() >
            2 * INT8_MAX &&
        Filter(request.layer).Shortfall() > INT8_MAX) {
        return nullptr; // a weight is past the sum of two bytes
    }

    // A short row doesn't reach all patterns.
    const size_t longestRow = FreeAxes(request.layer).width ? SIZE_MAX : shape.x.output * shape.outputChannels;
    const size_t patterns = QuadLayout(product).PatternsIn(longestRow);
    const auto weights =
        request.constants.WithBias<QuadWeights>(fmt::format("{} patterns", patterns), [&](const Filter& filter) {
            return PackQuads(product, filter, patterns);
        });
    return std::make_shared<DotDepthwiseStage>(product, weights);
}

} // namespace tenon::neon
