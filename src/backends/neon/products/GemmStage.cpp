#include "neon/Machine.hpp"
#include "neon/products/Panels.hpp"
#include "neon/products/Stage.hpp"

#include <fmt/format.h>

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
size_t ChooseMergedPixels(const ProductKernels& kernels, const StageRequest& request) {
    const Convolution& shape = request.product.shape;
    if (!request.product.input.IsQuantized() || shape.groups > 1 || shape.x.dilation > 1 ||
        FreeAxes(request.layer).width) {
        return 1;
    }

    const auto stepsForFourPixels = [&](size_t merged) {
        constexpr size_t kFinishing = 6; // in steps
        return (shape.y.taps * DivideUp(Reach(shape.x, merged) * shape.inputChannels, kernels.group) + kFinishing) *
               DivideUp(merged * shape.outputChannels, kernels.lanes) * (4 / merged);
    };
    size_t best = 1;
    for (const size_t merged : {2, 4}) {
        const bool fits =
            shape.x.output % merged == 0 && merged * shape.outputChannels <= kernels.lanes * kernels.panelVectors;
        if (fits && stepsForFourPixels(merged) < stepsForFourPixels(best)) {
            best = merged;
        }
    }
    return best;
}

/// Whether a batch of small images can be taken as one tall image, so that a tile has pixels of several.
bool StacksImages(const Convolution& shape) {
    const Window& y = shape.y;
    return shape.batch > 1 && y.taps == 1 && y.stride == 1 && y.input == y.output && !IsPointwise(shape) &&
           y.output * shape.x.output < 4 * kTileMultiple;
}

/// The convolution as the kernel sees it. Where each output depends on one input pixel, all pixels are one long row.
Convolution AsComputed(Convolution shape, size_t mergedPixels) {
    if (IsPointwise(shape)) {
        const size_t pixels = shape.batch * shape.y.input * shape.x.input;
        shape.batch = 1;
        shape.y = {};
        shape.x = {pixels, pixels};
    } else if (StacksImages(shape)) {
        shape.y.input = shape.y.output = std::exchange(shape.batch, 1) * shape.y.input;
    }
    if (mergedPixels > 1) {
        shape.x.taps = Reach(shape.x, mergedPixels);
        shape.x.stride *= mergedPixels;
        shape.x.output /= mergedPixels;
        shape.outputChannels *= mergedPixels;
    }
    return shape;
}

/// Every byte of padding, as the kernel reads it.
int32_t ZeroOf(const ProductKernels& kernels, const ElementType& input) {
    return kernels.valueBytes == 1
               ? input.offset - static_cast<int32_t>(RangeOf(input.type).lowest) - (kernels.takesSigned ? 0x80 : 0)
               : 0;
}

/// All of a stage that doesn't depend on a free size.
struct GemmWeights {
    const ProductKernels& kernels;
    size_t mergedPixels;
    int32_t zero;
    PanelsWithHeaders panels;
};

std::shared_ptr<const GemmWeights> PackForGemm(const StageRequest& request) {
    const Product& product = request.product;
    const Kernels& all = *product.engine.kernels;
    const ProductKernels& usual = KernelsFor(all, request.layer);
    const bool isFixed = !FreeAxes(request.layer).any;
    const bool isOnePixel = isFixed && product.Pixels() == 1;
    const size_t merged = ChooseMergedPixels(usual, request);
    const bool isOneOutput = isFixed && product.Pixels() == merged;

    const std::string layout = fmt::format("gemm {} {}", merged, isOneOutput);
    return request.constants.WithBias<GemmWeights>(layout, [&](const Filter& filter) {
        const bool isCompact = &usual == &all.quantized && isOnePixel && filter.Shortfall() == 0;
        const ProductKernels& kernels = isCompact ? all.compact : usual;
        const PanelShape panelShape{isOneOutput ? kernels.rowVectors : kernels.panelVectors, merged};
        const int32_t zero = ZeroOf(kernels, product.input);
        return GemmWeights{
            kernels, merged, zero, {all, kernels, request.constants, product.shape, filter, panelShape, zero}};
    });
}

double NanosecondsOfGemm(const Product& product, const GemmWeights& weights) {
    const ProductKernels& kernels = weights.kernels;
    const size_t pixels = product.Pixels() / weights.mergedPixels;
    const size_t weightVectors =
        DivideUp(weights.panels->bytes.Size(), kernels.lanes * kernels.group * kernels.weightBytes);
    const size_t outputVectors = pixels * DivideUp(weights.mergedPixels * product.shape.outputChannels, kernels.lanes);
    return static_cast<double>(weightVectors * pixels) / machine::kVectorProductsPerNanosecond +
           static_cast<double>(weightVectors) * machine::kNanosecondsPerWeightVector +
           static_cast<double>(outputVectors) * machine::kNanosecondsPerOutputVector;
}

class GemmStage final : public Stage {
public:
    GemmStage(const Product& product, const std::shared_ptr<const GemmWeights>& weights)
        : Stage(product, NanosecondsOfGemm(product, *weights)),
          weights_(weights),
          kernels_(weights->kernels),
          panels_(weights->panels),
          grid_(AsComputed(shape, weights->mergedPixels)),
          isPointwise_(IsPointwise(shape)),
          elementBytes_(input.Size()) {
        ChooseBlocks();
        LayOutInputs();
    }

    StageNeeds Needs() const override {
        const size_t stagedBytes = RoundUp(Reach(grid_.y, blockHeight_) * rowBytes_, kWidestVector) + kWidestVector;
        return {.reads = isPointwise_ ? StageNeeds::Reads::SameRows : StageNeeds::Reads::Whole,
                .weightBytes = WeightBytes(),
                .threadBytes = correctionBytes_ + (isStaged_ ? stagedBytes : 0)};
    }

    void Run(const TensorPack& pack) const override {
        FirstFailure failure;
        engine.scheduler->Run(sharing.threads, Tasks(), [&](size_t task, size_t thread) {
            const size_t share = shares_.size() == 2 ? 0 : task / blocks_.size();
            const size_t block = task - share * blocks_.size();
            const Span<const std::byte> next = NextWeights(task, Tasks(), thread);
            RunBlock(pack, blocks_[block], {shares_[share], shares_[share + 1]},
                     next.empty() ? NeedsAfter(pack, share, block) : next, ScratchOf(pack, thread), failure);
        });
        failure.ThrowIfAny();
    }

    void RunBand(const TensorPack& pack, const Band& band, std::byte* scratch, FirstFailure& failure) const override {
        const auto run = [&](const Block& block) { RunBlock(pack, block, panels_->list, {}, scratch, failure); };
        if (isPointwise_) {
            const size_t width = shape.x.output / weights_->mergedPixels;
            ForEachBlock({0, 0, (band.image * shape.y.output + band.first) * width, 1, (band.end - band.first) * width},
                         run);
        } else if (grid_.batch < shape.batch) {
            ForEachBlock({0, band.image * shape.y.output + band.first, 0, band.end - band.first, grid_.x.output}, run);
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

    std::shared_ptr<Stage> Like(const Product& product) const override {
        if (IsPointwise(product.shape) != isPointwise_) {
            throw armnn::UnimplementedException("its rows would be read in another way");
        }
        return std::make_shared<GemmStage>(product, weights_);
    }

    size_t WeightBytes() const { return panels_->bytes.Size(); }
    size_t GridPixels() const { return grid_.batch * grid_.y.output * grid_.x.output; }
    size_t PixelBytes() const { return grid_.inputChannels * kernels_.valueBytes; }
    size_t Tasks() const { return blocks_.size() * (shares_.size() - 1); }

    Span<const std::byte> FirstOfShare(size_t share) const {
        return share + 1 < shares_.size() ? panels_->BytesOf(*shares_[share]) : Span<const std::byte>();
    }

    Span<const std::byte> FirstWeights(size_t thread) const override {
        return FirstOfShare(Scheduler::FirstTask(Tasks(), sharing.threads, thread) / blocks_.size());
    }

    /// What the task after this one needs anew, if that is contiguous.
    Span<const std::byte> NeedsAfter(const TensorPack& pack, size_t share, size_t block) const {
        if (block + 1 == blocks_.size()) {
            return FirstOfShare(share + 1);
        }
        if (!isPointwise_) {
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
        const size_t cheapWeightBytes = 3 * machine::L1Bytes();
        const size_t threads = sharing.threads;
        const size_t panels = panels_->list.size();
        const bool areEven = RoundUp(panels, threads) * 8 <= panels * 9; // within an eighth
        const bool arePixelsFew = GridPixels() < kTileMultiple / 2 * threads;
        if (WeightBytes() <= GridPixels() * PixelBytes() || (WeightBytes() <= cheapWeightBytes && !arePixelsFew)) {
            return 1;
        }
        return areEven || arePixelsFew ? std::min(threads, panels) : std::gcd(threads, panels);
    }

    /// All weights are read for each block. If they stay in the L2 cache, a block is to stay in L1; else in L2.
    size_t PixelsThatStayCached(size_t shares) const {
        const size_t blockBytesInL2 = machine::L2Bytes() * 25 / 64;
        if (WeightBytes() > machine::L2Bytes() / 4 || shares > 1) {
            return blockBytesInL2 / (PixelBytes() * (StacksImages(shape) ? grid_.x.stride : 1));
        }
        return machine::L1Bytes() / (PixelBytes() + grid_.outputChannels * elementBytes_);
    }

    void ChooseBlocks() {
        // Taking over another thread's panels costs their weights, so those tasks are longer.
        const size_t threads = sharing.threads;
        const size_t mostShares = std::min(threads * DivideUp(sharing.tasksEach, 4), panels_->list.size());
        size_t shares = PanelShares();
        while (shares >= threads && 2 * shares <= mostShares) {
            shares *= 2;
        }
        shares_.reserve(shares + 1);
        for (size_t share = 0; share <= shares; ++share) {
            shares_.push_back(panels_->list.data() + panels_->list.size() * share / shares);
        }

        // More blocks let threads help each other out, but each block reads its share of the weights again.
        const size_t cachedWeightBytes = machine::L2Bytes() * 75 / 128;
        const size_t sharers = DivideUp(threads, shares);
        const size_t leastPixels = kTileMultiple * (shares > 1 ? 2 : 1);
        const size_t forHelping = WeightBytes() / shares > cachedWeightBytes
                                      ? 1
                                      : std::min(GridPixels() / leastPixels, threads * sharing.tasksEach / shares);
        const size_t forCaching = DivideUp(GridPixels(), std::max(PixelsThatStayCached(shares), 4 * kTileMultiple));
        const size_t count = RoundUp(std::max(forCaching, forHelping / sharers * sharers), sharers);
        blocks_.reserve(count);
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
            const size_t first = GridPixels() * sharer / sharers;
            const size_t end = GridPixels() * (sharer + 1) / sharers;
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
        const size_t across = std::max<size_t>(grid_.x.output / DivideUp(GridPixels(), count), 1);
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
            isConverted_ || !isInside(grid_.y) || !isInside(grid_.x) || panels_->segmentLength % kernels_.group != 0;
        rowBytes_ = (isStaged_ ? Reach(grid_.x, blockWidth_) : grid_.x.input) * PixelBytes();

        for (size_t group = 0; group < grid_.groups; ++group) {
            for (size_t tapY = 0; tapY < grid_.y.taps; ++tapY) {
                for (size_t tapX = 0; tapX < grid_.x.taps; tapX += panels_->segmentTaps) {
                    segmentOffsets_.push_back(tapY * grid_.y.dilation * rowBytes_ +
                                              tapX * grid_.x.dilation * PixelBytes() +
                                              group * grid_.GroupInputs() * kernels_.valueBytes);
                }
            }
        }
        segments_ = segmentOffsets_.size() / grid_.groups;
        pixelOffsets_.resize(blockHeight_ * blockWidth_);
        for (size_t y = 0; y < blockHeight_; ++y) {
            for (size_t x = 0; x < blockWidth_; ++x) {
                pixelOffsets_[y * blockWidth_ + x] = y * grid_.y.stride * rowBytes_ + x * grid_.x.stride * PixelBytes();
            }
        }
        if (panels_->zeroPoint != 0) {
            correctionBytes_ = RoundUp(pixelOffsets_.size() * sizeof(int32_t), kWidestVector);
        }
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
                std::memset(row + (from - begin) * PixelBytes(), weights_->zero, (to - from) * PixelBytes());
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

        GemmTask gemm{.inputs = inputs,
                      .pixels = pixelOffsets_.data(),
                      .pixelCount = block.height * block.width,
                      .corrections = corrections,
                      .segmentOffsets = nullptr,
                      .segmentCount = segments_,
                      .steps = panels_->steps,
                      .outputStride = channels * elementBytes_,
                      .stage = outputStage};
        for (const Panels::Panel& panel : panels) {
            const size_t* offsets = &segmentOffsets_[panel.group * segments_];
            if (std::exchange(gemm.segmentOffsets, offsets) != offsets && corrections != nullptr) {
                kernels_.sumInputs(gemm, panels_->segmentLength, panels_->zeroPoint, corrections);
            }
            gemm.header = panels_.HeaderOf(panel);
            gemm.weights = panels_->bytes.Data() + panel.offset;
            gemm.ahead = &panel == &panels.back() ? ahead : panels_->BytesOf((&panel)[1]);
            gemm.channels = panel.channels;
            gemm.output = Displaced(epilogue.Target(pack), (start + panel.firstChannel) * elementBytes_);
            if (kernels_.tryGemmOnTiles == nullptr || !kernels_.tryGemmOnTiles(gemm)) {
                kernels_.gemm(gemm);
            }
        }

        if (epilogue.IsEmpty()) {
            return;
        }
        if (panels.size() == panels_->list.size()) {
            failure.Note(epilogue.Run(pack, start, start + gemm.pixelCount * channels));
            return;
        }
        for (size_t row = start; row < start + gemm.pixelCount * channels; row += channels) {
            failure.Note(epilogue.Run(pack, row + panels.front().firstChannel,
                                      row + panels.back().firstChannel + panels.back().channels));
        }
    }

    std::shared_ptr<const GemmWeights> weights_;
    const ProductKernels& kernels_;
    const PanelsWithHeaders& panels_;
    Convolution grid_;
    bool isPointwise_;
    size_t elementBytes_; // of the input and the output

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

std::shared_ptr<Stage> MakeGemmStage(const StageRequest& request) {
    return std::make_shared<GemmStage>(request.product, PackForGemm(request));
}

} // namespace tenon::neon
