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
      part_{.phases = 1, .length = run_},
      keptRows_(height_),
      keptLength_(width_ * run_) {}

Placement Placement::OfParts(Convolution shape, size_t elements) {
    shape.outputChannels = elements;
    Placement placement(shape, sizeof(float));
    placement.isOfParts_ = true;
    return placement;
}

Placement Placement::Only(const Part& part) const {
    Placement placement = *this;
    placement.part_ = part;
    return placement;
}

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
    if (!isOfParts_ && swap->run == 1 && hasWholePixels(run_) && hasWholePixels(left_) && hasWholePixels(keptLength_)) {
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
    part_ = {.phases = down_, .length = run_};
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
        for (size_t phase = 0; phase < part_.phases; ++phase) {
            const size_t row = y * down_ + part_.firstPhase + phase - top_; // it wraps around above the crop
            if (row >= keptRows_) {
                continue;
            }
            const Runs runs{.source =
                                pixels + ((first - firstPixel) * part_.phases + phase) * part_.length * elementBytes_,
                            .x = first % width_,
                            .count = inRow,
                            .row = image * keptRows_ + row};
            if (outputPlane_ == 0) {
                CopyRuns(kernels, runs, output);
            } else {
                ToPlanes(kernels, runs, output);
            }
        }
    });
}

void Placement::CopyRuns(const Kernels& kernels, const Runs& runs, std::byte* output) const {
    const size_t right = left_ + keptLength_;
    const size_t pixel = part_.phases * part_.length;
    // The crop must keep as much of each of these runs as of the first.
    const auto copy = [&](size_t x, size_t count) {
        const size_t start = x * run_ + part_.offset;
        const size_t begin = std::max(start, left_);
        const size_t end = std::min(start + part_.length, right);
        if (count > 0 && begin < end) {
            kernels.copyRows({.source = runs.source + ((x - runs.x) * pixel + begin - start) * elementBytes_,
                              .sourceStride = static_cast<ptrdiff_t>(pixel * elementBytes_),
                              .picks = nullptr,
                              .target = output + (runs.row * keptLength_ + begin - left_) * elementBytes_,
                              .targetStride = run_ * elementBytes_,
                              .rows = count,
                              .rowBytes = (end - begin) * elementBytes_});
        }
    };
    const size_t end = runs.x + runs.count;
    const size_t firstWhole = std::clamp(DivideUp(left_ - std::min(left_, part_.offset), run_), runs.x, end);
    const size_t endWhole = std::clamp((right + run_ - part_.offset - part_.length) / run_, firstWhole, end);
    copy(firstWhole - 1, firstWhole > runs.x ? 1 : 0);
    copy(firstWhole, endWhole - firstWhole);
    copy(endWhole, endWhole < end ? 1 : 0);
}

void Placement::ToPlanes(const Kernels& kernels, const Runs& runs, std::byte* output) const {
    // Here pixels are those of the output, and count along the spread row.
    const size_t pixelBytes = outputChannels_ * elementBytes_;
    const size_t start = runs.x * run_ / outputChannels_;
    const size_t left = left_ / outputChannels_;
    const size_t kept = keptLength_ / outputChannels_;
    const size_t begin = std::max(start, left);
    const size_t end = std::clamp(start + runs.count * run_ / outputChannels_, begin, std::max(begin, left + kept));
    const size_t firstTarget = runs.row * kept + begin - left;
    ForEachPeriod(firstTarget, end - begin, outputPlane_, [&](size_t target, size_t pixels) {
        const size_t place = target % outputPlane_;
        const size_t skipped = begin - start + target - firstTarget;
        kernels.transpose({.source = runs.source + (down_ > 1 ? 0 : skipped * pixelBytes),
                           .sourceStride = static_cast<ptrdiff_t>(pixelBytes),
                           .target = output + (target - place) * pixelBytes + place * elementBytes_,
                           .targetStride = outputPlane_ * elementBytes_,
                           .rows = pixels,
                           .columns = outputChannels_,
                           .elementBytes = elementBytes_,
                           .rowOffsets = down_ > 1 ? &spreadOffsets_[skipped] : nullptr});
    });
}

} // namespace tenon::neon
