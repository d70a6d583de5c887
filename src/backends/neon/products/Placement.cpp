#include "neon/products/Placement.hpp"

#include "neon/elementwise/Program.hpp"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

namespace tenon::neon {
namespace {

/// All that a layer does, if it is of that type and converts nothing.
std::optional<StridedCopy> OnlyCopyOf(const Layer& layer, LayerType type) {
    if (layer.type != type || !(ElementType(layer.Input()) == ElementType(layer.Output()))) {
        return std::nullopt;
    }
    Movement movement(layer);
    return movement.copies.size() == 1 ? std::optional(std::move(movement.copies[0])) : std::nullopt;
}

/// A transpose from [any, rows, columns, run] to [any, columns, rows, run].
struct AxisSwap {
    size_t rows;
    size_t columns;
    size_t run;
};

std::optional<AxisSwap> AsAxisSwap(const Layer& layer) {
    const std::optional<StridedCopy> copy =
        OnlyCopyOf(layer, layer.type == LayerType::Permute ? LayerType::Permute : LayerType::Transpose);
    if (!copy) {
        return std::nullopt;
    }
    const Dims& sizes = copy->sizes;
    const Dims& strides = copy->sourceStrides;
    const bool hasRun = strides.back() == 1;
    const size_t axes = sizes.size() - (hasRun ? 1 : 0);
    if (axes != 2 && axes != 3) {
        return std::nullopt;
    }
    const AxisSwap swap{.rows = sizes[axes - 1], .columns = sizes[axes - 2], .run = hasRun ? sizes.back() : 1};
    const bool isSwap = strides[axes - 2] == swap.run && strides[axes - 1] == swap.columns * swap.run;
    return isSwap ? std::optional(swap) : std::nullopt;
}

/// Calls `visit` with the first index and the count of each part of a range, which is cut at multiples of `period`.
template <typename Visit>
void ForEachPeriod(size_t first, size_t count, size_t period, const Visit& visit) {
    for (const size_t end = first + count; first < end; first += count) {
        count = std::min(end - first, period - first % period);
        visit(first, count);
    }
}

bool MovesData(const Layer& layer) {
    return layer.type != LayerType::Pad && std::ranges::count(kMovementLayers, layer.type) > 0;
}

} // namespace

bool IsView(const Layer& layer) { return MovesData(layer) && layer.inputs.size() == 1 && Movement(layer).isView; }

Placement::Placement(const Convolution& shape, size_t elementBytes)
    : elementBytes_(elementBytes),
      inputChannels_(shape.inputChannels),
      images_(shape.batch),
      height_(shape.y.output),
      width_(shape.x.output),
      run_(shape.outputChannels),
      keptRows_(height_),
      keptLength_(width_ * run_) {}

bool Placement::TryToPrepend(const Layer& layer) {
    const std::optional<AxisSwap> swap = AsAxisSwap(layer);
    if (MovesInput() || !swap || swap->run != 1 || swap->rows != inputChannels_) {
        return false;
    }
    inputPlane_ = swap->columns;
    return true;
}

bool Placement::TryToAppend(const Layer& layer) {
    if (const std::optional<StridedCopy> slice = OnlyCopyOf(layer, LayerType::StridedSlice)) {
        return TryToCrop(layer, *slice);
    }
    const std::optional<AxisSwap> swap = AsAxisSwap(layer);
    if (!swap || done_ == Done::Transposing) {
        return false;
    }

    const auto hasWholePixels = [&](size_t elements) { return elements % swap->columns == 0; };
    if (swap->run == 1 && hasWholePixels(run_) && hasWholePixels(left_) && hasWholePixels(keptLength_)) {
        outputChannels_ = swap->columns;
        outputPlane_ = swap->rows;
        if (done_ == Done::Nothing) { // all pixels are one row then, so that short rows cost nothing
            width_ *= std::exchange(images_, 1) * std::exchange(height_, 1);
            keptRows_ = 1;
            keptLength_ = width_ * run_;
        }
        for (size_t element = 0; down_ > 1 && element < width_ * run_; element += outputChannels_) {
            spreadOffsets_.push_back((element / run_ * down_ * run_ + element % run_) * elementBytes_);
        }
        done_ = Done::Transposing;
        return true;
    }
    if (done_ != Done::Nothing || swap->rows != width_ || swap->columns * swap->run != run_) {
        return false;
    }
    down_ = swap->columns;
    run_ = swap->run;
    keptRows_ = height_ * down_;
    keptLength_ = width_ * run_;
    done_ = Done::Spreading;
    return true;
}

void Placement::TakeOver(Span<const Layer> layers, LayerType product) {
    bool isAfter = false;
    for (const Layer& layer : layers) {
        isAfter = isAfter || layer.type == product;
        if (MovesData(layer) && !IsView(layer) && !(isAfter ? TryToAppend(layer) : TryToPrepend(layer))) {
            throw armnn::UnimplementedException("with these sizes its tensors are moved in another way");
        }
    }
}

bool Placement::TryToCrop(const Layer& layer, const StridedCopy& copy) {
    const auto& slice = layer.Parameters<armnn::StridedSliceDescriptor>();
    const Dims whole = DimsOf(layer.Input());
    const Dims kept = DimsOf(layer.Output());
    const bool keepsAxes = whole.size() == 4 && slice.m_ShrinkAxisMask == 0 && slice.m_NewAxisMask == 0 &&
                           std::ranges::all_of(slice.m_Stride, [](int step) { return step == 1; });
    if (done_ > Done::Spreading || !keepsAxes || whole[0] != images_ || whole[1] != keptRows_ || kept[0] != whole[0] ||
        kept[3] != whole[3]) {
        return false;
    }
    top_ = copy.sourceOffset / keptLength_;
    left_ = copy.sourceOffset % keptLength_;
    keptRows_ = kept[1];
    keptLength_ = kept[2] * kept[3];
    done_ = Done::Cropping;
    return true;
}

std::string Placement::Suffix() const {
    return std::string(MovesInput() ? "+FromChannelsFirst" : "") + (down_ > 1 ? "+DepthToSpace" : "") +
           (keptRows_ * keptLength_ < height_ * down_ * width_ * run_ ? "+Crop" : "") +
           (outputPlane_ != 0 ? "+ToChannelsFirst" : "");
}

void Placement::Read(const Kernels& kernels, const std::byte* input, size_t firstPixel, size_t count,
                     std::byte* target) const {
    const size_t pixelBytes = inputChannels_ * elementBytes_;
    if (MovesInput()) {
        ReadChannels(kernels, input, {firstPixel, count, 0, inputChannels_, target, pixelBytes});
    } else {
        std::memcpy(target, Displaced(input, firstPixel * pixelBytes), count * pixelBytes);
    }
}

void Placement::ReadChannels(const Kernels& kernels, const std::byte* input, const Extract& extract) const {
    ForEachPeriod(extract.firstPixel, extract.pixels, inputPlane_, [&](size_t first, size_t pixels) {
        const size_t plane = first / inputPlane_ * inputChannels_ + extract.firstChannel;
        kernels.transpose({.source = input + (plane * inputPlane_ + first % inputPlane_) * elementBytes_,
                           .sourceStride = static_cast<ptrdiff_t>(inputPlane_ * elementBytes_),
                           .target = extract.target + (first - extract.firstPixel) * extract.pixelStride,
                           .targetStride = extract.pixelStride,
                           .rows = extract.channels,
                           .columns = pixels,
                           .elementBytes = elementBytes_});
    });
}

void Placement::Write(const Kernels& kernels, const std::byte* pixels, size_t firstPixel, size_t count,
                      std::byte* output) const {
    ForEachPeriod(firstPixel, count, width_, [&](size_t first, size_t inRow) {
        const size_t image = first / width_ / height_;
        const size_t y = first / width_ % height_;
        const size_t x = first % width_;
        const size_t begin = std::max(x * run_, left_);
        const size_t end = std::min((x + inRow) * run_, left_ + keptLength_);
        for (size_t phase = 0; begin < end && phase < down_; ++phase) {
            const size_t row = y * down_ + phase - top_; // it wraps around above the crop
            if (row >= keptRows_) {
                continue;
            }
            const size_t firstRun = (first - firstPixel + begin / run_ - x) * down_ + phase;
            const Stretch stretch{pixels + firstRun * run_ * elementBytes_, begin % run_, end - begin};
            const size_t target = (image * keptRows_ + row) * keptLength_ + begin - left_;
            if (outputPlane_ == 0) {
                Gather(kernels, stretch, output + target * elementBytes_);
            } else {
                ToPlanes(kernels, stretch, target, output);
            }
        }
    });
}

/// Makes a stretch contiguous.
void Placement::Gather(const Kernels& kernels, Stretch stretch, std::byte* target) const {
    const size_t pixelBytes = down_ * run_ * elementBytes_;
    const auto copy = [&](size_t runs, size_t length) {
        if (runs * length == 0) {
            return;
        }
        kernels.copyRows({.source = stretch.source + stretch.skipped * elementBytes_,
                          .sourceStride = static_cast<ptrdiff_t>(pixelBytes),
                          .picks = nullptr,
                          .target = target,
                          .targetStride = length * elementBytes_,
                          .rows = runs,
                          .rowBytes = length * elementBytes_});
        stretch = {Displaced(stretch.source, runs * pixelBytes), 0, stretch.count - runs * length};
        target += runs * length * elementBytes_;
    };
    if (down_ == 1) {
        copy(1, stretch.count);
    } else if (stretch.skipped > 0) {
        copy(1, std::min(run_ - stretch.skipped, stretch.count));
    }
    copy(stretch.count / run_, run_);
    copy(1, stretch.count);
}

/// `first` is where the elements would start in an output with its channels last.
void Placement::ToPlanes(const Kernels& kernels, const Stretch& stretch, size_t first, std::byte* output) const {
    const size_t pixelBytes = outputChannels_ * elementBytes_;
    const size_t firstPixel = first / outputChannels_;
    ForEachPeriod(firstPixel, stretch.count / outputChannels_, outputPlane_, [&](size_t pixel, size_t pixels) {
        const size_t place = pixel % outputPlane_;
        const size_t skipped = stretch.skipped / outputChannels_ + pixel - firstPixel;
        kernels.transpose({.source = stretch.source + (down_ > 1 ? 0 : skipped * pixelBytes),
                           .sourceStride = static_cast<ptrdiff_t>(pixelBytes),
                           .target = output + (pixel - place) * pixelBytes + place * elementBytes_,
                           .targetStride = outputPlane_ * elementBytes_,
                           .rows = pixels,
                           .columns = outputChannels_,
                           .elementBytes = elementBytes_,
                           .rowOffsets = down_ > 1 ? &spreadOffsets_[skipped] : nullptr});
    });
}

} // namespace tenon::neon
