#include "neon/products/GemmWeights.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

// Convolutions with many taps in the padding, as wide dilations have. The outputs are cut into rectangles in which the
// same taps are inside the image. Only those are multiplied, so the input needs no padding.
namespace tenon::neon {
namespace {

/// Outputs along one axis, and their taps that are inside the image.
struct Zone {
    size_t first;
    size_t end;
    size_t firstTap;
    size_t endTap;
};

std::vector<Zone> ZonesOf(const Window& window) {
    std::vector<Zone> zones;
    for (size_t first = 0; first < window.output; first = zones.back().end) {
        // Taps enter and leave the image from the last one down. Places count from the start of the padding.
        const size_t start = first * window.stride;
        const auto tapsBefore = [&](size_t place) {
            return place > start ? std::min(DivideUp(place - start, window.dilation), window.taps) : 0;
        };
        const auto whenLastReaches = [&](size_t taps, size_t place) {
            return taps == 0 ? window.output : DivideUp(place - (taps - 1) * window.dilation, window.stride);
        };
        const size_t imageEnd = window.padBefore + window.input;
        const size_t firstTap = tapsBefore(window.padBefore);
        const size_t endTap = tapsBefore(imageEnd);
        const size_t end =
            std::min({whenLastReaches(firstTap, window.padBefore), whenLastReaches(endTap, imageEnd), window.output});
        zones.push_back({first, end, firstTap, endTap});
    }
    return zones;
}

/// It is infinite if some output has no tap inside, since a kernel needs one.
double ShareInside(const Window& window) {
    double inside = 0;
    for (const Zone& zone : ZonesOf(window)) {
        if (zone.firstTap == zone.endTap) {
            return INFINITY;
        }
        inside += static_cast<double>(zone.end - zone.first) * static_cast<double>(zone.endTap - zone.firstTap);
    }
    return inside / static_cast<double>(window.output) / static_cast<double>(window.taps);
}

class ClippedStage final : public Stage {
public:
    ClippedStage(const Product& product, const std::shared_ptr<const GemmWeights>& weights)
        : Stage(product, NanosecondsOfGemm(product, *weights) * ShareOfTapsMultiplied(product.shape)),
          weights_(weights),
          kernels_(weights->kernels),
          panels_(weights->panels),
          rows_(ZonesOf(shape.y)),
          columns_(ZonesOf(shape.x)),
          isConverted_(ConvertsInputs(kernels_, input)),
          listBytes_(RoundUp((kPixels + 2 * shape.y.taps * shape.x.taps) * sizeof(size_t), kWidestVector)) {}

    StageNeeds Needs() const override {
        const size_t convertedBytes = RoundUp(InputElements() * kernels_.valueBytes, kWidestVector) + kWidestVector;
        return {.weightBytes = panels_->bytes.Size(),
                .sharedBytes = isConverted_ ? convertedBytes : 0,
                .threadBytes = listBytes_ + RoundUp(kPixels * panels_->list[0].channels * input.Size(), kWidestVector)};
    }

    /// A task is one panel for some rows, so that a thread reads few of the weights.
    void Run(const TensorPack& pack) const override {
        if (isConverted_) {
            kernels_.prepare(pack.Input<std::byte>(0), SharedScratch(pack), InputElements(),
                             LaneOf(input.type) == Lane::S8, input.offset);
        }
        const size_t panels = panels_->list.size();
        const size_t parts = std::min(DivideUp(sharing.threads * sharing.tasksEach, panels * shape.batch),
                                      DivideUp(shape.y.output * shape.x.output, kPixels));
        const size_t height = DivideUp(shape.y.output, parts);
        const size_t bands = DivideUp(shape.y.output, height);
        FirstFailure failure;
        engine.scheduler->Run(sharing.threads, panels * shape.batch * bands, [&](size_t task, size_t thread) {
            const size_t top = task % bands * height;
            RunPanel(pack, {task / bands % shape.batch, top, std::min(top + height, shape.y.output)},
                     panels_->list[task / bands / shape.batch], ScratchOf(pack, thread), failure);
        });
        failure.ThrowIfAny();
    }

    void RunBand(const TensorPack& pack, const Band& band, std::byte* scratch, FirstFailure& failure) const override {
        for (const Panels::Panel& panel : panels_->list) {
            RunPanel(pack, band, panel, scratch, failure);
        }
    }

private:
    static constexpr size_t kPixels = 96; // in a call of the kernel

    std::shared_ptr<Stage> Like(const Product& product) const override { return StageOfPanels(product, weights_); }

    size_t InputElements() const { return shape.batch * shape.y.input * shape.x.input * shape.inputChannels; }

    size_t InputOffset(size_t y, size_t x) const {
        return (y * shape.x.input + x) * shape.inputChannels * kernels_.valueBytes;
    }

    void RunPanel(const TensorPack& pack, const Band& band, const Panels::Panel& panel, std::byte* scratch,
                  FirstFailure& failure) const {
        for (Zone rows : rows_) {
            rows.first = std::max(rows.first, band.first);
            rows.end = std::min(rows.end, band.end);
            for (size_t index = 0; rows.first < rows.end && index < columns_.size(); ++index) {
                RunRectangle(pack, band.image, rows, columns_[index], panel, scratch);
            }
        }
        const size_t top = band.image * shape.y.output;
        for (size_t pixel = (top + band.first) * shape.x.output; pixel < (top + band.end) * shape.x.output; ++pixel) {
            const size_t start = pixel * shape.outputChannels + panel.firstChannel;
            failure.Note(epilogue.Run(pack, start, start + panel.channels));
        }
    }

    /// The kernel writes evenly spaced pixels, so its outputs go by way of scratch.
    void RunRectangle(const TensorPack& pack, size_t image, const Zone& rows, const Zone& columns,
                      const Panels::Panel& panel, std::byte* scratch) const {
        auto* pixels = reinterpret_cast<size_t*>(scratch);
        size_t* offsets = pixels + kPixels;
        size_t* firstSteps = offsets + shape.y.taps * shape.x.taps;
        size_t segments = 0;
        for (size_t tapY = rows.firstTap; tapY < rows.endTap; ++tapY) {
            for (size_t tapX = columns.firstTap; tapX < columns.endTap; ++tapX, ++segments) {
                offsets[segments] = InputOffset((tapY - rows.firstTap) * shape.y.dilation,
                                                (tapX - columns.firstTap) * shape.x.dilation) +
                                    panel.group * shape.GroupInputs() * kernels_.valueBytes;
                firstSteps[segments] = (tapY * shape.x.taps + tapX) * panels_->steps;
            }
        }

        GemmTask gemm{.inputs = isConverted_ ? SharedScratch(pack) : pack.Input<std::byte>(0),
                      .pixels = pixels,
                      .pixelCount = 0,
                      .segmentOffsets = offsets,
                      .segmentCount = segments,
                      .steps = panels_->steps,
                      .firstSteps = firstSteps,
                      .header = panels_.HeaderOf(panel),
                      .weights = panels_->bytes.Data() + panel.offset,
                      .channels = panel.channels,
                      .output = scratch + listBytes_,
                      .outputStride = panel.channels * input.Size(),
                      .stage = outputStage};
        const SubnormalsAsZero mode(traits.hasDeadWeights);
        const size_t width = columns.end - columns.first;
        const size_t count = (rows.end - rows.first) * width;
        for (size_t done = 0; done < count; done += kPixels) {
            const auto rowOf = [&](size_t pixel) { return rows.first + (done + pixel) / width; };
            const auto columnOf = [&](size_t pixel) { return columns.first + (done + pixel) % width; };
            gemm.pixelCount = std::min(count - done, kPixels);
            for (size_t pixel = 0; pixel < gemm.pixelCount; ++pixel) {
                pixels[pixel] = InputOffset(image * shape.y.input + shape.y.Position(rowOf(pixel), rows.firstTap),
                                            shape.x.Position(columnOf(pixel), columns.firstTap));
            }
            kernels_.gemm(gemm);
            for (size_t pixel = 0; pixel < gemm.pixelCount; ++pixel) {
                const size_t place = (image * shape.y.output + rowOf(pixel)) * shape.x.output + columnOf(pixel);
                std::memcpy(Displaced(epilogue.Target(pack),
                                      (place * shape.outputChannels + panel.firstChannel) * input.Size()),
                            gemm.output + pixel * gemm.outputStride, gemm.outputStride);
            }
        }
    }

    std::shared_ptr<const GemmWeights> weights_;
    const ProductKernels& kernels_;
    const PanelsWithHeaders& panels_;
    std::vector<Zone> rows_;
    std::vector<Zone> columns_;
    bool isConverted_;
    size_t listBytes_; // at the start of a thread's scratch, before the kernel's outputs
};

} // namespace

double ShareOfTapsMultiplied(const Convolution& shape) {
    constexpr double kMostThatPays = 0.8;
    constexpr size_t kFewestInputs = 16;
    const bool isEachTapASegment = shape.x.dilation > 1 || (shape.x.taps == 1 && shape.y.taps > 1);
    if (!isEachTapASegment || shape.GroupInputs() < kFewestInputs) {
        return 1;
    }
    const double share = ShareInside(shape.y) * ShareInside(shape.x);
    return share <= kMostThatPays ? share : 1;
}

std::shared_ptr<Stage> MakeClippedStage(const Product& product, const std::shared_ptr<const GemmWeights>& weights) {
    // A quantized layer's biases make up for the padding of all taps, unless that is 0.
    const bool paddingAddsNothing = weights->zero == 0 && weights->panels->zeroPoint == 0;
    const bool readsOnlyItsInputs =
        weights->mergedPixels == 1 && weights->panels->segmentLength % weights->kernels.group == 0;
    if (!paddingAddsNothing || !readsOnlyItsInputs || ShareOfTapsMultiplied(product.shape) == 1) {
        return nullptr;
    }
    return std::make_shared<ClippedStage>(product, weights);
}

} // namespace tenon::neon
