#include "Epilogue.hpp"
#include "FirstFailure.hpp"
#include "NeonWorkloads.hpp"
#include "Panels.hpp"

#include <algorithm>
#include <cstring>

// Convolution2d and FullyConnected. The output is cut into blocks of pixels. For each, the part of the input that it
// needs is padded and converted in scratch, unless it can be read where it is, and then multiplied by each panel.
namespace tenon::neon {
namespace {

/// Where each output depends on one input pixel, all pixels are one long row.
Convolution Flattened(Convolution shape) {
    const auto isPointwise = [](const Window& window) {
        return window.taps == 1 && window.stride == 1 && window.input == window.output;
    };
    if (isPointwise(shape.y) && isPointwise(shape.x)) {
        const size_t pixels = shape.batch * shape.y.input * shape.x.input;
        shape.batch = 1;
        shape.y = {};
        shape.x = {pixels, pixels};
    }
    return shape;
}

/// How much of the padded input a run of outputs spans.
size_t Reach(const Window& window, size_t outputs) { return (outputs - 1) * window.stride + window.Extent(); }

class GemmWorkload {
public:
    GemmWorkload(const Engine& engine, const FusedGroup& group, const Layer& layer, const Filter& filter)
        : scheduler_(engine.scheduler),
          kernels_(KernelsFor(*engine.kernels, layer)),
          shape_(Flattened(Convolution(layer))),
          input_(layer.Input()),
          elementBytes_(input_.Size()),
          zero_(kernels_.valueBytes == 1 ? input_.offset - static_cast<int32_t>(RangeOf(input_.type).lowest) : 0),
          stage_(StageOf(ElementType(layer.Output()), group.clamp)),
          panels_(kernels_, shape_, filter, zero_),
          epilogue_(*engine.kernels, group) {
        ChooseBlocks();
        LayOutInputs();
    }

    size_t ScratchBytes() const { return epilogue_.ScratchBytes() + threads_ * threadBytes_; }

    void operator()(const TensorPack& pack) const {
        FirstFailure failure;
        scheduler_->Run(
            threads_, shape_.batch * blocksDown_ * blocksAcross_ * panelShares_, [&](size_t task, size_t thread) {
                RunTask(pack, task,
                        static_cast<std::byte*>(pack.scratch) + epilogue_.ScratchBytes() + thread * threadBytes_,
                        failure);
            });
        failure.ThrowIfAny();
    }

private:
    /// Outputs that are contiguous: whole rows, or a part of one.
    struct Block {
        size_t image;
        size_t top;
        size_t left;
        size_t height;
        size_t width;
    };

    size_t PixelBytes() const { return shape_.inputChannels * kernels_.valueBytes; }

    void ChooseBlocks() {
        // A core does about two products of whole vectors a nanosecond, or reads one vector of weights that isn't near.
        const size_t pixels = shape_.batch * shape_.y.output * shape_.x.output;
        const double vectors = static_cast<double>(panels_.bytes.size()) /
                               static_cast<double>(kernels_.lanes * kernels_.group * kernels_.weightBytes);
        threads_ = scheduler_->Engage(vectors * (static_cast<double>(pixels) / 5 + 0.5));

        // All weights are read for each block, so the more there are, the larger it should be.
        constexpr size_t kTileMultiple = 24;
        const size_t budget = std::clamp<size_t>(panels_.bytes.size(), 32 << 10, 256 << 10);
        size_t blockPixels =
            std::max(budget / (PixelBytes() + shape_.outputChannels * elementBytes_), 4 * kTileMultiple);
        const bool sharesPanels = threads_ > 1 && panels_.list.size() >= threads_ &&
                                  panels_.bytes.size() > pixels * PixelBytes() && pixels < threads_ * blockPixels;
        panelShares_ = sharesPanels ? std::min(panels_.list.size(), 2 * threads_) / threads_ * threads_ : 1;
        if (threads_ > 1 && !sharesPanels) {
            blockPixels = std::min(blockPixels, DivideUp(pixels, 2 * threads_));
        }

        blocksAcross_ = DivideUp(shape_.x.output, blockPixels);
        blockWidth_ =
            blocksAcross_ == 1 ? shape_.x.output : RoundUp(DivideUp(shape_.x.output, blocksAcross_), kTileMultiple);
        blocksAcross_ = DivideUp(shape_.x.output, blockWidth_);
        blockHeight_ =
            blocksAcross_ == 1
                ? DivideUp(shape_.y.output, DivideUp(shape_.y.output, std::max<size_t>(blockPixels / blockWidth_, 1)))
                : 1;
        blocksDown_ = DivideUp(shape_.y.output, blockHeight_);
    }

    void LayOutInputs() {
        // The kernel reads whole groups of values, so past a segment's end unless that is a multiple.
        const auto isInside = [](const Window& window) {
            return window.padBefore == 0 && Reach(window, window.output) <= window.input;
        };
        const bool isConverted = kernels_.valueBytes != elementBytes_ || LaneOf(input_.type) == Lane::S8;
        isStaged_ =
            isConverted || !isInside(shape_.y) || !isInside(shape_.x) || panels_.segmentLength % kernels_.group != 0;
        rowBytes_ = (isStaged_ ? Reach(shape_.x, blockWidth_) : shape_.x.input) * PixelBytes();

        for (size_t group = 0; group < shape_.groups; ++group) {
            for (size_t tapY = 0; tapY < shape_.y.taps; ++tapY) {
                for (size_t tapX = 0; tapX < shape_.x.taps; tapX += panels_.segmentTaps) {
                    segmentOffsets_.push_back(tapY * shape_.y.dilation * rowBytes_ +
                                              tapX * shape_.x.dilation * PixelBytes() +
                                              group * shape_.GroupInputs() * kernels_.valueBytes);
                }
            }
        }
        listBytes_ = RoundUp(blockHeight_ * blockWidth_ * sizeof(void*), kWidestVector);
        threadBytes_ =
            2 * listBytes_ +
            (isStaged_ ? RoundUp(Reach(shape_.y, blockHeight_) * rowBytes_, kWidestVector) + kWidestVector : 0);
    }

    Block BlockAt(size_t index) const {
        const size_t top = index / blocksAcross_ % blocksDown_ * blockHeight_;
        const size_t left = index % blocksAcross_ * blockWidth_;
        return {index / blocksAcross_ / blocksDown_, top, left, std::min(blockHeight_, shape_.y.output - top),
                std::min(blockWidth_, shape_.x.output - left)};
    }

    const std::byte* InputAt(const TensorPack& pack, size_t image, size_t y, size_t x) const {
        return pack.Input<std::byte>(0) +
               ((image * shape_.y.input + y) * shape_.x.input + x) * shape_.inputChannels * elementBytes_;
    }

    void Stage(const TensorPack& pack, const Block& block, std::byte* target) const {
        // Columns count from the start of the padding.
        const Window& x = shape_.x;
        const size_t begin = block.left * x.stride;
        const size_t end = begin + Reach(x, block.width);
        const size_t first = std::clamp(x.padBefore, begin, end);
        const size_t last = std::clamp(x.padBefore + x.input, begin, end);
        const auto pad = [&](std::byte* row, size_t from, size_t to) {
            if (from < to) {
                std::memset(row + (from - begin) * PixelBytes(), zero_, (to - from) * PixelBytes());
            }
        };

        for (size_t row = 0; row < Reach(shape_.y, block.height); ++row, target += rowBytes_) {
            const size_t y = shape_.y.Position(block.top, 0) + row;
            if (y >= shape_.y.input || first == last) {
                pad(target, begin, end);
                continue;
            }
            const std::byte* source = InputAt(pack, block.image, y, first - x.padBefore);
            std::byte* inside = target + (first - begin) * PixelBytes();
            if (kernels_.prepare == nullptr) {
                std::memcpy(inside, source, (last - first) * PixelBytes());
            } else {
                kernels_.prepare(source, inside, (last - first) * shape_.inputChannels, LaneOf(input_.type) == Lane::S8,
                                 input_.offset);
            }
            pad(target, begin, first);
            pad(target, last, end);
        }
    }

    void ListPixels(const TensorPack& pack, const Block& block, std::byte* staged, const std::byte** pixels) const {
        if (isStaged_) {
            Stage(pack, block, staged);
        }
        const std::byte* corner =
            isStaged_ ? staged : InputAt(pack, block.image, block.top * shape_.y.stride, block.left * shape_.x.stride);
        const size_t step = shape_.x.stride * PixelBytes();
        for (size_t y = 0; y < block.height; ++y) {
            const std::byte* row = corner + y * shape_.y.stride * rowBytes_;
            for (size_t x = 0; x < block.width; ++x) {
                pixels[y * block.width + x] = row + x * step;
            }
        }
    }

    void RunTask(const TensorPack& pack, size_t task, std::byte* scratch, FirstFailure& failure) const {
        const size_t blocks = shape_.batch * blocksDown_ * blocksAcross_;
        const Block block = BlockAt(task % blocks);
        const size_t share = task / blocks;
        auto* pixels = reinterpret_cast<const std::byte**>(scratch);
        auto* corrections = panels_.shortfall == 0 ? nullptr : reinterpret_cast<int32_t*>(scratch + listBytes_);
        ListPixels(pack, block, scratch + 2 * listBytes_, pixels);

        const size_t channels = shape_.outputChannels;
        const size_t start = ((block.image * shape_.y.output + block.top) * shape_.x.output + block.left) * channels;
        const size_t segments = segmentOffsets_.size() / shape_.groups;
        const std::span mine(&panels_.list[panels_.list.size() * share / panelShares_],
                             panels_.list.data() + panels_.list.size() * (share + 1) / panelShares_);
        GemmTask gemm{pixels,  block.height * block.width, corrections, nullptr, segments, panels_.steps, nullptr, 0,
                      nullptr, channels * elementBytes_,   stage_};
        for (const Panels::Panel& panel : mine) {
            const size_t* offsets = &segmentOffsets_[panel.group * segments];
            if (std::exchange(gemm.segmentOffsets, offsets) != offsets && corrections != nullptr) {
                kernels_.sumInputs(gemm, panels_.segmentLength, panels_.shortfall, corrections);
            }
            gemm.panel = &panels_.bytes[panel.offset];
            gemm.channels = panel.channels;
            gemm.output = epilogue_.Target(pack) + (start + panel.firstChannel) * elementBytes_;
            kernels_.gemm(gemm);
        }

        if (panelShares_ == 1) {
            failure.Note(epilogue_.Run(pack, start, start + gemm.pixelCount * channels));
            return;
        }
        for (size_t pixel = 0; !epilogue_.IsEmpty() && pixel < gemm.pixelCount; ++pixel) {
            const size_t row = start + pixel * channels;
            failure.Note(epilogue_.Run(pack, row + mine.front().firstChannel,
                                       row + mine.back().firstChannel + mine.back().channels));
        }
    }

    std::shared_ptr<Scheduler> scheduler_;
    const ProductKernels& kernels_;
    Convolution shape_;
    ElementType input_;
    size_t elementBytes_; // of the input and the output
    int32_t zero_;        // every byte of padding, as the kernel reads it
    OutputStage stage_;
    Panels panels_;
    Epilogue epilogue_;

    size_t threads_ = 1;
    size_t panelShares_ = 1; // with few pixels and many weights, threads take some panels each
    size_t blockHeight_ = 0;
    size_t blockWidth_ = 0;
    size_t blocksDown_ = 0;
    size_t blocksAcross_ = 0;

    bool isStaged_ = false;
    size_t rowBytes_ = 0;
    std::vector<size_t> segmentOffsets_; // [group][segment]

    // A thread's scratch has a list of pixels, a list of corrections, and the staged input.
    size_t listBytes_ = 0;
    size_t threadBytes_ = 0;
};

} // namespace

Objection CheckProduct(const Layer& layer) {
    if (Objection objection = CheckFilter(layer)) {
        return objection;
    }
    if (layer.Input().GetDataType() != DataType::QSymmS16) {
        return std::nullopt;
    }

    // Each product is below 2^24, and doubles count exactly up to 2^53.
    const Filter filter(layer);
    const size_t channels = Convolution(layer).outputChannels;
    const size_t terms = layer.Input(1).GetNumElements() / channels;
    for (size_t channel = 0; channel < channels; ++channel) {
        if (terms > (1 << 27) || std::abs(filter.QuantizedBias(channel, 0)) > int64_t{1} << 52) {
            return "sums in 53 bits, which these weights and this bias could overflow";
        }
    }
    return std::nullopt;
}

Workload MakeGemm(const Engine& engine, const FusedGroup& group) {
    const Layer& layer = group.anchor.value();
    const Filter filter(layer);
    GemmWorkload gemm(engine, group, layer, filter);
    const size_t scratchBytes = gemm.ScratchBytes();
    return {WorkloadName("Neon", group), std::move(gemm), scratchBytes, filter.Slots()};
}

} // namespace tenon::neon
