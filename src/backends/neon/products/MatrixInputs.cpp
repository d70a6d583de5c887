#include "neon/products/MatrixInputs.hpp"

#include "neon/Machine.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace tenon::neon {
namespace {

/// The remainders that the taps' places leave by the stride, in order.
std::vector<size_t> StridePhasesOf(const Window& window) {
    std::vector<size_t> phases(window.taps);
    for (size_t tap = 0; tap < window.taps; ++tap) {
        phases[tap] = tap * window.dilation % window.stride;
    }
    std::ranges::sort(phases);
    phases.erase(std::unique(phases.begin(), phases.end()), phases.end());
    return phases;
}

/// How many more pixels than outputs a phase has along an axis.
size_t HaloOf(const Window& window) { return (window.Extent() - 1) / window.stride; }

/// Which of some places lie in the image.
struct PlacesInside {
    /// The places are `stride` apart from `start` on, which counts from the start of the padding.
    PlacesInside(const Window& window, size_t start, size_t stride, size_t places) {
        const auto below = [&](size_t end) { return std::min(DivideUp(std::max(end, start) - start, stride), places); };
        before = below(window.padBefore);
        count = below(window.padBefore + window.input) - before;
        first = start + before * stride - window.padBefore;
    }

    size_t before;
    size_t count;
    size_t first; ///< in the image
};

/// An odd count of lines spreads the planes over the cache's sets.
size_t PlaneStrideFor(size_t rows) { return (rows | 1) * kPlaneRowBytes; }

/// After the last plane, for a square that is not full.
constexpr size_t kLastSquareBytes = kSquareSide * kPlaneRowBytes;

} // namespace

bool ReadsOwnPixel(const Convolution& shape) {
    const auto isSingle = [](const Window& window) {
        return window.taps == 1 && window.stride == 1 && window.input == window.output;
    };
    return isSingle(shape.y) && isSingle(shape.x);
}

MatrixInputs::MatrixInputs(const MatrixWeights& weights, const Convolution& shape, const ElementType& input,
                           bool isInPlanes, size_t blockHeight, size_t blockWidth)
    : weights_(weights),
      shape_(shape),
      isSigned_(LaneOf(input.type) == Lane::S8),
      pixelBytes_(isInPlanes ? kPlaneRowBytes : shape.inputChannels * input.Size()),
      inputPlaneStride_(isInPlanes ? shape.batch * shape.y.input * shape.x.input * kPlaneRowBytes : 0) {
    if (isInPlanes && CanReadInPlace(blockWidth)) {
        readsInPlace_ = true;
        pitch_ = blockWidth;
        for (size_t plane = 0; plane < weights.panels->steps.list.size(); ++plane) {
            steps.push_back(plane * inputPlaneStride_);
        }
    } else if (weights.panels->steps.gathers) {
        LayOutPieces(blockHeight, blockWidth);
    } else {
        LayOutPlanes(blockHeight, blockWidth);
    }
    gap = weights.kernels.hasTiles ? pitch_ - blockWidth : 0;
    if (!weights.kernels.hasTiles || weights.panels->zeroPoint != 0) {
        rowOffsets.reserve(blockHeight * (blockWidth + gap));
        for (size_t y = 0; y < blockHeight; ++y) {
            for (size_t x = 0; x < blockWidth + gap; ++x) {
                rowOffsets.push_back((y * pitch_ + x) * kPlaneRowBytes);
            }
        }
    }
}

bool MatrixInputs::CanReadInPlace(size_t blockWidth) const {
    // The last tile must have room to move back.
    if (!ReadsOwnPixel(shape_) || (weights_.kernels.hasTiles && shape_.x.input < 2 * kSquareSide)) {
        return false;
    }
    // A block's parts of planes that are a large power of two apart would all fall into a few of the cache's sets.
    constexpr size_t kWays = 16;
    const size_t period = std::gcd(inputPlaneStride_, machine::L2Bytes() / kWays);
    return 2 * blockWidth * kPlaneRowBytes >= period ||
           weights_.panels->steps.list.size() * period <= machine::L2Bytes() / 2;
}

void MatrixInputs::LayOutPlanes(size_t blockHeight, size_t blockWidth) {
    const Window& y = shape_.y;
    const Window& x = shape_.x;
    phasesY_ = StridePhasesOf(y);
    phasesX_ = StridePhasesOf(x);
    if (x.stride == 1 && blockWidth == x.output && Reach(x, x.output) >= x.padBefore + x.input) {
        sharedPadding_ = std::min({x.padBefore, Reach(x, x.output) - x.padBefore - x.input, HaloOf(x)});
    }
    pitch_ = blockWidth + HaloOf(x) - sharedPadding_;
    planeStride_ = PlaneStrideFor((blockHeight + HaloOf(y)) * pitch_ + sharedPadding_);

    const size_t values = kPlaneRowBytes / weights_.kernels.valueBytes;
    phaseStride_ = DivideUp(shape_.inputChannels, values) * planeStride_;
    scratchBytes_ = phasesY_.size() * phasesX_.size() * phaseStride_ + kLastSquareBytes;

    const auto indexOf = [](const std::vector<size_t>& phases, size_t phase) {
        return static_cast<size_t>(std::ranges::find(phases, phase) - phases.begin());
    };
    for (const MatrixSteps::Step& step : weights_.panels->steps.list) {
        const size_t tap = step.first / shape_.inputChannels;
        const size_t down = tap / x.taps * y.dilation;
        const size_t across = tap % x.taps * x.dilation;
        const size_t phase =
            indexOf(phasesY_, down % y.stride) * phasesX_.size() + indexOf(phasesX_, across % x.stride);
        steps.push_back(phase * phaseStride_ + step.first % shape_.inputChannels / values * planeStride_ +
                        (down / y.stride * pitch_ + across / x.stride) * kPlaneRowBytes);
    }
}

void MatrixInputs::LayOutPieces(size_t blockHeight, size_t blockWidth) {
    const Window& x = shape_.x;
    const size_t planes = weights_.panels->steps.list.size();
    const size_t tapBytes = shape_.inputChannels * weights_.kernels.valueBytes;
    pitch_ = blockWidth;
    planeStride_ = PlaneStrideFor(blockHeight * blockWidth);
    imageOffset_ = planes * planeStride_ + kLastSquareBytes;
    imageRowBytes_ = Reach(x, blockWidth) * tapBytes;
    scratchBytes_ =
        RoundUp(imageOffset_ + Reach(shape_.y, blockHeight) * imageRowBytes_, kWidestVector) + kWidestVector;
    for (size_t plane = 0; plane < planes; ++plane) {
        steps.push_back(plane * planeStride_);
    }

    const size_t adjacentTaps = x.dilation == 1 ? x.taps : 1;
    size_t done = 0;
    for (size_t tap = 0; tap < shape_.y.taps * x.taps; tap += adjacentTaps) {
        size_t source = tap / x.taps * shape_.y.dilation * imageRowBytes_ + tap % x.taps * x.dilation * tapBytes;
        for (const size_t end = done + adjacentTaps * tapBytes; done < end;) {
            const size_t begin = done % kPlaneRowBytes;
            const size_t count = std::min(end - done, kPlaneRowBytes - begin);
            pieces_.push_back({.source = source, .plane = done / kPlaneRowBytes, .begin = begin, .end = begin + count});
            source += count;
            done += count;
        }
    }
}

void MatrixInputs::Stage(const std::byte* images, const Block& block, const Quantization* quantizations,
                         size_t quantizationStep, std::byte* scratch) const {
    if (readsInPlace_) {
        return;
    }
    const std::byte* image = Displaced(images, block.image * shape_.y.input * shape_.x.input * pixelBytes_);
    StagingTask task{.source = nullptr,
                     .sourceStride = shape_.x.stride * pixelBytes_,
                     .sourcePlaneStride = inputPlaneStride_,
                     .pixels = 1,
                     .values = shape_.inputChannels,
                     .target = scratch,
                     .planeStride = planeStride_,
                     .padding = weights_.padding,
                     .isSigned = isSigned_};
    if (quantizationStep != 0) { // the rows of a dense layer
        for (size_t row = 0; row < block.width; ++row, task.target += kPlaneRowBytes) {
            task.source = Displaced(image, (block.left + row) * pixelBytes_);
            task.quantization = quantizations[row];
            weights_.kernels.stage(task);
        }
        return;
    }
    if (quantizations != nullptr) {
        task.quantization = *quantizations;
        task.padding = static_cast<uint8_t>(quantizations->offset - (weights_.kernels.takesSigned ? 0x80 : 0));
    }
    if (pieces_.empty()) {
        StagePlanes(image, block, task);
    } else {
        StagePieces(image, block, task);
    }
}

void MatrixInputs::StagePlanes(const std::byte* image, const Block& block, StagingTask task) const {
    const Window& y = shape_.y;
    const Window& x = shape_.x;
    const size_t height = block.height + HaloOf(y);
    const size_t width = block.width + HaloOf(x) - sharedPadding_;
    std::byte* planes = task.target;
    for (const size_t phaseY : phasesY_) {
        for (const size_t phaseX : phasesX_) {
            const PlacesInside columns(x, block.left * x.stride + phaseX, x.stride, width);
            for (size_t row = 0; row < height; ++row) {
                const size_t inputRow = y.Position(block.top + row, 0) + phaseY;
                task.source = Displaced(image, (inputRow * x.input + columns.first) * pixelBytes_);
                task.target = planes + row * pitch_ * kPlaneRowBytes;
                task.before = columns.before;
                task.pixels = inputRow < y.input ? columns.count : 0;
                task.after = width - task.before - task.pixels + (row + 1 == height ? sharedPadding_ : 0);
                weights_.kernels.stage(task);
            }
            planes += phaseStride_;
        }
    }
}

void MatrixInputs::StagePieces(const std::byte* image, const Block& block, StagingTask task) const {
    const Window& y = shape_.y;
    const Window& x = shape_.x;
    const size_t tapBytes = shape_.inputChannels * weights_.kernels.valueBytes;
    const size_t width = Reach(x, block.width);
    const PlacesInside columns(x, block.left * x.stride, 1, width);
    std::byte* const planes = task.target;
    std::byte* const converted = planes + imageOffset_;

    // A row of the image is converted as one pixel whose planes touch.
    task.values = columns.count * shape_.inputChannels;
    task.planeStride = kPlaneRowBytes;
    for (size_t row = 0; row < Reach(y, block.height); ++row) {
        const size_t inputRow = y.Position(block.top, 0) + row;
        const size_t end = inputRow < y.input ? columns.before + columns.count : 0;
        std::byte* target = converted + row * imageRowBytes_;
        if (end > 0) {
            std::memset(target, task.padding, columns.before * tapBytes);
            task.source = Displaced(image, (inputRow * x.input + columns.first) * pixelBytes_);
            task.target = target + columns.before * tapBytes;
            weights_.kernels.stage(task);
        }
        std::memset(target + end * tapBytes, task.padding, (width - end) * tapBytes);
    }
    for (size_t row = 0; row < block.height; ++row) {
        weights_.kernels.gather({.pieces = pieces_,
                                 .source = converted + row * y.stride * imageRowBytes_,
                                 .sourceStride = x.stride * tapBytes,
                                 .pixels = block.width,
                                 .target = planes + row * pitch_ * kPlaneRowBytes,
                                 .planeStride = planeStride_});
    }
}

} // namespace tenon::neon
