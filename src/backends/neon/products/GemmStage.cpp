#include "neon/products/Panels.hpp"
#include "neon/products/Stage.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <span>
#include <utility>

// Convolution2d and FullyConnected. The output is cut into blocks of pixels. For each, the part of the input that it
// needs is padded and converted in scratch, unless it can be read where it is, and then multiplied by each panel.
namespace tenon::neon {
namespace {

/// Pixels that are whole tiles of any kernel.
constexpr size_t kTileMultiple = 24;

bool IsPointwise(const Convolution& shape) {
    const auto isSingle = [](const Window& window) {
        return window.taps == 1 && window.stride == 1 && window.input == window.output;
    };
    return isSingle(shape.y) && isSingle(shape.x);
}

/// How many neighbouring outputs are best taken as one, so that few channels fill whole vectors. Floats are not, since
/// the zeros in such a filter would spread a NaN.
size_t ChooseFold(const ProductKernels& kernels, const Convolution& shape, const Filter& filter) {
    const auto cost = [&](size_t fold) {
        constexpr size_t kFinishing = 6; // in steps
        return (shape.y.taps * DivideUp(Reach(shape.x, fold) * shape.inputChannels, kernels.group) + kFinishing) *
               DivideUp(fold * shape.outputChannels, kernels.lanes) * (4 / fold);
    };
    size_t best = 1;
    for (const size_t fold : {2, 4}) {
        const bool fits = filter.IsQuantized() && shape.groups == 1 && shape.x.dilation == 1 &&
                          shape.x.output % fold == 0 &&
                          fold * shape.outputChannels <= kernels.lanes * kernels.panelVectors;
        best = fits && cost(fold) < cost(best) ? fold : best;
    }
    return best;
}

/// The convolution as the kernel sees it. Where each output depends on one input pixel, all pixels are one long row.
Convolution AsComputed(Convolution shape, size_t fold) {
    if (IsPointwise(shape)) {
        const size_t pixels = shape.batch * shape.y.input * shape.x.input;
        shape.batch = 1;
        shape.y = {};
        shape.x = {pixels, pixels};
    }
    if (fold > 1) {
        shape.x.taps = Reach(shape.x, fold);
        shape.x.stride *= fold;
        shape.x.output /= fold;
        shape.outputChannels *= fold;
    }
    return shape;
}

bool IsOnePixel(const Convolution& shape) { return shape.batch * shape.y.output * shape.x.output == 1; }

const ProductKernels& ChooseKernels(const Kernels& kernels, const Layer& layer, const Filter& filter) {
    const ProductKernels& usual = KernelsFor(kernels, layer);
    const bool isCompact = &usual == &kernels.quantized && IsOnePixel(Convolution(layer)) && filter.Shortfall() == 0;
    return isCompact ? kernels.compact : usual;
}

/// Every byte of padding, as the kernel reads it.
int32_t ZeroOf(const ProductKernels& kernels, const ElementType& input) {
    return kernels.valueBytes == 1
               ? input.offset - static_cast<int32_t>(RangeOf(input.type).lowest) - (kernels.takesSigned ? 0x80 : 0)
               : 0;
}

class GemmStage final : public Stage {
public:
    GemmStage(const Engine& itsEngine, const FusedGroup& group, const Filter& filter)
        : Stage(itsEngine, group),
          kernels_(ChooseKernels(*engine.kernels, group.anchor.value(), filter)),
          fold_(ChooseFold(kernels_, shape, filter)),
          grid_(AsComputed(shape, fold_)),
          elementBytes_(input.Size()),
          zero_(ZeroOf(kernels_, input)),
          panels_(*engine.kernels, kernels_, shape, filter,
                  {IsOnePixel(grid_) ? kernels_.rowVectors : kernels_.panelVectors, zero_, fold_}) {
        reads = IsPointwise(shape) ? Reads::SameRows : Reads::Whole;
        weightBytes = panels_.bytes.Size();

        // A core does about seven products of whole vectors a nanosecond, or reads two vectors of weights.
        const auto pixels = static_cast<double>(Pixels());
        const auto vectors =
            static_cast<double>(DivideUp(weightBytes, kernels_.lanes * kernels_.group * kernels_.weightBytes));
        Expect(vectors * (pixels / 6.5 + 0.35) +
               pixels * static_cast<double>(DivideUp(grid_.outputChannels, kernels_.lanes)) / 3);
        ChooseBlocks();
        LayOutInputs();
    }

    void Run(const TensorPack& pack) const override {
        FirstFailure failure;
        engine.scheduler->Run(threads, Tasks(), [&](size_t task, size_t thread) {
            const size_t share = shares_.size() == 2 ? 0 : task / blocks_.size();
            const size_t block = task - share * blocks_.size();
            RunBlock(pack, blocks_[block], {shares_[share], shares_[share + 1]},
                     IsLastOfThread(task, Tasks(), thread) ? nextWeights_[thread] : NeedsAfter(pack, share, block),
                     ScratchOf(pack, thread), failure);
        });
        failure.ThrowIfAny();
    }

    void RunBand(const TensorPack& pack, const Band& band, std::byte* scratch, FirstFailure& failure) const override {
        const auto run = [&](const Block& block) { RunBlock(pack, block, panels_.list, {}, scratch, failure); };
        if (reads == Reads::SameRows) {
            const size_t width = shape.x.output / fold_;
            ForEachBlock({0, 0, (band.image * shape.y.output + band.first) * width, 1, (band.end - band.first) * width},
                         run);
        } else {
            ForEachBlock({band.image, band.first, 0, band.end - band.first, grid_.x.output}, run);
        }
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

    size_t Pixels() const { return grid_.batch * grid_.y.output * grid_.x.output; }
    size_t PixelBytes() const { return grid_.inputChannels * kernels_.valueBytes; }
    size_t Tasks() const { return blocks_.size() * (shares_.size() - 1); }

    Span<const std::byte> FirstOfShare(size_t share) const {
        return share + 1 < shares_.size() ? panels_.BytesOf(*shares_[share]) : Span<const std::byte>();
    }

    Span<const std::byte> FirstWeights(size_t thread) const override {
        return FirstOfShare(Scheduler::FirstTask(Tasks(), threads, thread) / blocks_.size());
    }

    /// What the task after this one needs anew, if that is contiguous.
    Span<const std::byte> NeedsAfter(const TensorPack& pack, size_t share, size_t block) const {
        if (block + 1 == blocks_.size()) {
            return FirstOfShare(share + 1);
        }
        if (reads != Reads::SameRows) {
            return {};
        }
        const Block& next = blocks_[block + 1];
        return {InputAt(pack, 0, 0, next.left * grid_.x.stride),
                next.width * grid_.x.stride * grid_.inputChannels * elementBytes_};
    }

    template <typename Visit>
    void ForEachBlock(const Block& area, const Visit& visit) const {
        for (size_t y = 0; y < area.height; y += blockHeight_) {
            for (size_t x = 0; x < area.width; x += blockWidth_) {
                visit(Block{area.image, area.top + y, area.left + x, std::min(blockHeight_, area.height - y),
                            std::min(blockWidth_, area.width - x)});
            }
        }
    }

    /// Threads take some panels each if there are more weights than inputs, unless reading all of them costs less than
    /// passing rows between cores. Several take the same if they don't share out well.
    size_t PanelShares() const {
        const size_t panels = panels_.list.size();
        const bool areEven = RoundUp(panels, threads) * 8 <= panels * 9;
        const bool arePixelsFew = Pixels() < 12 * threads;
        if (weightBytes <= Pixels() * PixelBytes() || (weightBytes <= (96 << 10) && !arePixelsFew)) {
            return 1;
        }
        return areEven || arePixelsFew ? std::min(threads, panels) : std::gcd(threads, panels);
    }

    void ChooseBlocks() {
        constexpr size_t kCachedWeights = 600 << 10;
        const size_t tasks = threads * tasksEach;
        // Taking over another thread's panels costs their weights, so those tasks are longer.
        const size_t mostShares = std::min(threads * DivideUp(tasksEach, 4), panels_.list.size());
        size_t shares = PanelShares();
        while (shares >= threads && 2 * shares <= mostShares) {
            shares *= 2;
        }
        for (size_t share = 0; share <= shares; ++share) {
            shares_.push_back(panels_.list.data() + panels_.list.size() * share / shares);
        }

        // All weights are read for each block. If they stay in the L2 cache, a block is to stay in L1; else in L2.
        const size_t fitting = weightBytes > (256 << 10) || shares > 1
                                   ? (400 << 10) / PixelBytes()
                                   : (32 << 10) / (PixelBytes() + grid_.outputChannels * elementBytes_);
        const size_t sharers = DivideUp(threads, shares);
        const size_t leastPixels = kTileMultiple * (shares > 1 ? 2 : 1);
        const size_t helped =
            weightBytes / shares > kCachedWeights ? 1 : std::min(Pixels() / leastPixels, tasks / shares);
        const size_t count = RoundUp(
            std::max(DivideUp(Pixels(), std::max(fitting, 4 * kTileMultiple)), helped / sharers * sharers), sharers);
        if (grid_.batch * grid_.y.output == 1) {
            CutRow(count, sharers);
        } else {
            CutImages(count);
        }
    }

    /// The threads that share the weights get as many pixels each, and their blocks are of whole tiles but for the
    /// last.
    void CutRow(size_t count, size_t sharers) {
        blockHeight_ = 1;
        for (size_t sharer = 0; sharer < sharers; ++sharer) {
            const size_t first = Pixels() * sharer / sharers;
            const size_t end = Pixels() * (sharer + 1) / sharers;
            const size_t each = count / sharers;
            const auto border = [&](size_t block) {
                return block == each ? end : first + (end - first) / kTileMultiple * block / each * kTileMultiple;
            };
            for (size_t block = 0; block < each; ++block) {
                if (const size_t width = border(block + 1) - border(block); width > 0) {
                    blocks_.push_back({0, 0, border(block), 1, width});
                    blockWidth_ = std::max(blockWidth_, width);
                }
            }
        }
    }

    void CutImages(size_t count) {
        const size_t across = std::max<size_t>(grid_.x.output / DivideUp(Pixels(), count), 1);
        blockWidth_ =
            std::min(RoundUp(DivideUp(grid_.x.output, across), across > 2 ? kTileMultiple : 1), grid_.x.output);
        blockHeight_ = across > 1 ? 1 : DivideUp(grid_.y.output, DivideUp(count, grid_.batch));
        for (size_t image = 0; image < grid_.batch; ++image) {
            ForEachBlock({image, 0, 0, grid_.y.output, grid_.x.output},
                         [&](const Block& block) { blocks_.push_back(block); });
        }
    }

    void LayOutInputs() {
        // The kernel reads whole groups of values, so past a segment's end unless that is a multiple.
        const auto isInside = [](const Window& window) {
            return window.padBefore == 0 && Reach(window, window.output) <= window.input;
        };
        isConverted_ = kernels_.valueBytes != elementBytes_ ||
                       (elementBytes_ == 1 && (LaneOf(input.type) == Lane::S8) != kernels_.takesSigned);
        isStaged_ =
            isConverted_ || !isInside(grid_.y) || !isInside(grid_.x) || panels_.segmentLength % kernels_.group != 0;
        rowBytes_ = (isStaged_ ? Reach(grid_.x, blockWidth_) : grid_.x.input) * PixelBytes();

        for (size_t group = 0; group < grid_.groups; ++group) {
            for (size_t tapY = 0; tapY < grid_.y.taps; ++tapY) {
                for (size_t tapX = 0; tapX < grid_.x.taps; tapX += panels_.segmentTaps) {
                    segmentOffsets_.push_back(tapY * grid_.y.dilation * rowBytes_ +
                                              tapX * grid_.x.dilation * PixelBytes() +
                                              group * grid_.GroupInputs() * kernels_.valueBytes);
                }
            }
        }
        segments_ = segmentOffsets_.size() / grid_.groups;
        for (size_t pixel = 0; pixel < blockHeight_ * blockWidth_; ++pixel) {
            pixelOffsets_.push_back(pixel / blockWidth_ * grid_.y.stride * rowBytes_ +
                                    pixel % blockWidth_ * grid_.x.stride * PixelBytes());
        }
        correctionBytes_ = panels_.shortfall == 0 ? 0 : RoundUp(pixelOffsets_.size() * sizeof(int32_t), kWidestVector);
        threadBytes =
            correctionBytes_ +
            (isStaged_ ? RoundUp(Reach(grid_.y, blockHeight_) * rowBytes_, kWidestVector) + kWidestVector : 0);
    }

    const std::byte* InputAt(const TensorPack& pack, size_t image, size_t y, size_t x) const {
        return Displaced(pack.Input<std::byte>(0),
                         ((image * grid_.y.input + y) * grid_.x.input + x) * grid_.inputChannels * elementBytes_);
    }

    const std::byte* StageInputs(const TensorPack& pack, const Block& block, std::byte* staged) const {
        // Columns count from the start of the padding.
        const Window& x = grid_.x;
        const size_t begin = block.left * x.stride;
        const size_t end = begin + Reach(x, block.width);
        const size_t first = std::clamp(x.padBefore, begin, end);
        const size_t last = std::clamp(x.padBefore + x.input, begin, end);
        const auto pad = [&](std::byte* row, size_t from, size_t to) {
            if (from < to) {
                std::memset(row + (from - begin) * PixelBytes(), zero_, (to - from) * PixelBytes());
            }
        };

        for (size_t row = 0; row < Reach(grid_.y, block.height); row += grid_.y.taps == 1 ? grid_.y.stride : 1) {
            std::byte* target = staged + row * rowBytes_;
            const size_t y = grid_.y.Position(block.top, 0) + row;
            if (y >= grid_.y.input || first == last) {
                pad(target, begin, end);
                continue;
            }
            const std::byte* source = InputAt(pack, block.image, y, first - x.padBefore);
            std::byte* inside = target + (first - begin) * PixelBytes();
            if (isConverted_) {
                kernels_.prepare(source, inside, (last - first) * grid_.inputChannels, LaneOf(input.type) == Lane::S8,
                                 input.offset);
            } else {
                std::memcpy(inside, source, (last - first) * PixelBytes());
            }
            pad(target, begin, first);
            pad(target, last, end);
        }
        return staged;
    }

    void RunBlock(const TensorPack& pack, const Block& block, std::span<const Panels::Panel> panels,
                  Span<const std::byte> ahead, std::byte* scratch, FirstFailure& failure) const {
        const std::byte* inputs =
            isStaged_ ? StageInputs(pack, block, scratch + correctionBytes_)
                      : InputAt(pack, block.image, block.top * grid_.y.stride, block.left * grid_.x.stride);
        auto* corrections = correctionBytes_ == 0 ? nullptr : reinterpret_cast<int32_t*>(scratch);
        const size_t channels = grid_.outputChannels;
        const size_t start = ((block.image * grid_.y.output + block.top) * grid_.x.output + block.left) * channels;

        GemmTask gemm{inputs,
                      pixelOffsets_.data(),
                      block.height * block.width,
                      corrections,
                      nullptr,
                      segments_,
                      panels_.steps,
                      nullptr,
                      0,
                      nullptr,
                      channels * elementBytes_,
                      stage_};
        for (const Panels::Panel& panel : panels) {
            const size_t* offsets = &segmentOffsets_[panel.group * segments_];
            if (std::exchange(gemm.segmentOffsets, offsets) != offsets && corrections != nullptr) {
                kernels_.sumInputs(gemm, panels_.segmentLength, panels_.shortfall, corrections);
            }
            gemm.panel = panels_.bytes.Data() + panel.offset;
            gemm.ahead = &panel == &panels.back() ? ahead : panels_.BytesOf((&panel)[1]);
            gemm.channels = panel.channels;
            gemm.output = Displaced(epilogue_.Target(pack), (start + panel.firstChannel) * elementBytes_);
            kernels_.gemm(gemm);
        }

        if (epilogue_.IsEmpty()) {
            return;
        }
        if (panels.size() == panels_.list.size()) {
            failure.Note(epilogue_.Run(pack, start, start + gemm.pixelCount * channels));
            return;
        }
        for (size_t row = start; row < start + gemm.pixelCount * channels; row += channels) {
            failure.Note(epilogue_.Run(pack, row + panels.front().firstChannel,
                                       row + panels.back().firstChannel + panels.back().channels));
        }
    }

    const ProductKernels& kernels_;
    size_t fold_;
    Convolution grid_;
    size_t elementBytes_; // of the input and the output
    int32_t zero_;
    Panels panels_;

    std::vector<const Panels::Panel*> shares_; // where each starts, and the last ends
    size_t blockHeight_ = 0;
    size_t blockWidth_ = 0;
    std::vector<Block> blocks_;

    bool isConverted_ = false;
    bool isStaged_ = false;
    size_t rowBytes_ = 0;
    size_t segments_ = 0;
    std::vector<size_t> segmentOffsets_; // [group][segment]
    std::vector<size_t> pixelOffsets_;   // in a block
    size_t correctionBytes_ = 0;         // at the start of a thread's scratch, before the staged input
};

} // namespace

std::unique_ptr<Stage> MakeGemmStage(const Engine& engine, const FusedGroup& group, const Filter& filter) {
    return std::make_unique<GemmStage>(engine, group, filter);
}

} // namespace tenon::neon
