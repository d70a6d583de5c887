#include "neon/Machine.hpp"
#include "neon/products/GemmWeights.hpp"
#include "neon/products/ZeroSkipping.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <optional>
#include <span>
#include <utility>

// Convolution2d and FullyConnected. The output is cut into blocks: whole rows, or a part of one. For each, the part of
// the input that it needs is padded and converted in scratch, unless it can be read where it is, and then multiplied by
// each panel.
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
        const bool takesRows = isPointwise_ && !placement.MovesInput();
        const bool keepsWidth = kernels_.valueBytes == elementBytes_;
        return {.reads = takesRows ? StageNeeds::Reads::SameRows : StageNeeds::Reads::Whole,
                .weightBytes = WeightBytes(),
                .threadBytes = outputsOffset_ + RoomForOutputs(pixelOffsets_.size() * weights_->mergedPixels),
                .canMoveInput = keepsWidth && shares_.size() == 2 &&
                                TransposesQuickly(std::min(grid_.x.input, Reach(grid_.x, blockWidth_))),
                .canMoveOutput = shares_.size() == 2};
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
    std::shared_ptr<Stage> Like(const Product& product) const override {
        if (IsPointwise(product.shape) != isPointwise_) {
            throw armnn::UnimplementedException("its rows would be read in another way");
        }
        return StageOfPanels(product, weights_);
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
        if (!isPointwise_ || placement.MovesInput()) {
            return {};
        }
        const Block& next = blocks_[block + 1];
        return {InputAt(pack, 0, 0, next.left * grid_.x.stride),
                next.width * grid_.x.stride * grid_.inputChannels * elementBytes_};
    }

    void ForEachBlock(const Block& area, const auto& visit) const {
        ForEachBlockOf(area, blockHeight_, blockWidth_, visit);
    }

    /// Threads take some panels each if there are more weights than inputs, unless reading all of them costs less than
    /// passing rows between cores. Several take the same if they don't share out well.
    size_t PanelShares() const {
        const size_t cheapWeightBytes = 3 * machine::L1Bytes();
        const size_t threads = sharing.threads;
        const size_t panels = panels_->list.size();
        const bool areEven = RoundUp(panels, threads) * 8 <= panels * 9; // within an eighth
        const bool arePixelsFew = GridPixels() < kTileMultiple / 2 * threads;
        if (placement.MovesOutput() || WeightBytes() <= GridPixels() * PixelBytes() ||
            (WeightBytes() <= cheapWeightBytes && !arePixelsFew)) {
            return 1;
        }
        return areEven || arePixelsFew ? std::min(threads, panels) : std::gcd(threads, panels);
    }

    /// All weights are read for each block. If they stay in the L2 cache, a block is to stay in L1; else in L2.
    size_t PixelsThatStayCached(size_t shares) const {
        const size_t blockBytesInL2 = machine::RoomInL2() * 5 / 8; // beside a panel and the block's outputs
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
        while (!placement.MovesOutput() && shares >= threads && 2 * shares <= mostShares) {
            shares *= 2;
        }
        shares_.reserve(shares + 1);
        for (size_t share = 0; share <= shares; ++share) {
            shares_.push_back(panels_->list.data() + panels_->list.size() * share / shares);
        }

        // More blocks let threads help each other out, but each block reads its share of the weights again.
        const size_t sharers = DivideUp(threads, shares);
        const size_t leastPixels = kTileMultiple * (shares > 1 ? 2 : 1);
        const size_t forHelping = WeightBytes() / shares > machine::RoomInL2()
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
        isConverted_ = ConvertsInputs(kernels_, input);
        isStaged_ = isConverted_ || placement.MovesInput() || !isInside(grid_.y) || !isInside(grid_.x) ||
                    panels_->segmentLength % kernels_.group != 0;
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
            listBytes_ = RoundUp(pixelOffsets_.size() * sizeof(int32_t), kWidestVector);
        }

        if (&kernels_ == &engine.kernels->floats && traits.areFinite && segmentOffsets_.size() == 1 &&
            ZeroSkipping::MayPay(panels_->steps, grid_.outputChannels)) {
            listBytes_ = zeroSkipping_.emplace(*engine.kernels, panels_).ScratchBytes();
        }
        const size_t stagedBytes = RoundUp(Reach(grid_.y, blockHeight_) * rowBytes_, kWidestVector) + kWidestVector;
        outputsOffset_ = listBytes_ + (isStaged_ ? stagedBytes : 0);
    }

    size_t InputPixel(size_t image, size_t y, size_t x) const {
        return (image * grid_.y.input + y) * grid_.x.input + x;
    }

    const std::byte* InputAt(const TensorPack& pack, size_t image, size_t y, size_t x) const {
        return Displaced(pack.Input<std::byte>(0), InputPixel(image, y, x) * grid_.inputChannels * elementBytes_);
    }

    /// Copies neighbouring pixels, as the kernel reads them.
    void CopyInputs(const TensorPack& pack, size_t firstPixel, size_t count, std::byte* target) const {
        const std::byte* source = InputAt(pack, 0, 0, firstPixel);
        if (placement.MovesInput() || !isConverted_) {
            placement.Read(*engine.kernels, pack.Input<std::byte>(0), firstPixel, count, target);
            source = target;
        }
        if (isConverted_) {
            kernels_.prepare(source, target, count * grid_.inputChannels, LaneOf(input.type) == Lane::S8, input.offset);
        }
    }

    const std::byte* StageInputs(const TensorPack& pack, const Block& block, std::byte* staged) const {
        const InputRange columns(grid_.x, block.left, block.width);
        const auto pad = [&](std::byte* target, size_t pixels) {
            if (kernels_.valueBytes == sizeof(int16_t) && weights_->zero != 0) {
                std::fill_n(reinterpret_cast<int16_t*>(target), pixels * grid_.inputChannels,
                            static_cast<int16_t>(weights_->zero));
            } else if (pixels > 0) {
                std::memset(target, weights_->zero, pixels * PixelBytes());
            }
        };

        for (size_t row = 0; row < Reach(grid_.y, block.height); row += grid_.y.taps == 1 ? grid_.y.stride : 1) {
            std::byte* target = staged + row * rowBytes_;
            const size_t y = grid_.y.Position(block.top, 0) + row;
            if (y >= grid_.y.input || columns.inside == 0) {
                pad(target, columns.count);
                continue;
            }
            std::byte* inside = target + columns.before * PixelBytes();
            CopyInputs(pack, InputPixel(block.image, y, columns.firstInside), columns.inside, inside);
            pad(target, columns.before);
            pad(inside + columns.inside * PixelBytes(), columns.After());
        }
        return staged;
    }

    /// Among the grid's.
    size_t FirstPixelOf(const Block& block) const {
        return (block.image * grid_.y.output + block.top) * grid_.x.output + block.left;
    }

    void Multiply(const TensorPack& pack, const Block& block, std::span<const Panels::Panel> panels,
                  Span<const std::byte> ahead, std::byte* scratch) const {
        const SubnormalsAsZero mode(traits.hasDeadWeights);
        const std::byte* inputs =
            isStaged_ ? StageInputs(pack, block, scratch + listBytes_)
                      : InputAt(pack, block.image, block.top * grid_.y.stride, block.left * grid_.x.stride);
        auto* corrections = panels_->zeroPoint == 0 ? nullptr : reinterpret_cast<int32_t*>(scratch);
        const size_t start = FirstPixelOf(block) * grid_.outputChannels;

        GemmTask gemm{.inputs = inputs,
                      .pixels = pixelOffsets_.data(),
                      .pixelCount = block.height * block.width,
                      .corrections = corrections,
                      .segmentOffsets = segmentOffsets_.data(),
                      .segmentCount = segments_,
                      .steps = panels_->steps,
                      .spareValues = panels_->steps * kernels_.group - panels_->segmentLength,
                      .output = Displaced(epilogue.Target(pack), start * elementBytes_),
                      .outputStride = grid_.outputChannels * elementBytes_,
                      .stage = outputStage};
        // After the first block, few weights are in the L2 cache already.
        const bool fetchesResidual = epilogue.HasResidual() && start > 0 && panels.size() == panels_->list.size() &&
                                     WeightBytes() <= machine::L2Bytes() / 3;
        if (zeroSkipping_ && zeroSkipping_->TryToMultiply(gemm, panels, scratch)) {
            return;
        }
        for (const Panels::Panel& panel : panels) {
            if (grid_.groups > 1) {
                gemm.segmentOffsets = &segmentOffsets_[panel.group * segments_];
            }
            if (corrections != nullptr && (&panel == panels.data() || (&panel)[-1].group != panel.group)) {
                kernels_.sumInputs(gemm, panels_->segmentLength, panels_->zeroPoint, corrections);
            }
            gemm.header = panels_.HeaderOf(panel);
            gemm.weights = panels_->bytes.Data() + panel.offset;
            gemm.ahead = &panel == &panels.back() ? ahead : panels_->BytesOf((&panel)[1]);
            if (fetchesResidual && &panel != &panels.back()) {
                const size_t part = DivideUp(gemm.pixelCount * grid_.outputChannels, panels.size() - 1);
                const size_t first = start + static_cast<size_t>(&panel - panels.data()) * part;
                gemm.ahead = epilogue.Residual(pack, first, first + part);
            }
            gemm.channels = panel.channels;
            gemm.output = Displaced(epilogue.Target(pack), (start + panel.firstChannel) * elementBytes_);
            if (kernels_.tryGemmOnTiles == nullptr || !kernels_.tryGemmOnTiles(gemm)) {
                kernels_.gemm(gemm);
            }
        }
    }

    void RunBlock(const TensorPack& pack, const Block& block, std::span<const Panels::Panel> panels,
                  Span<const std::byte> ahead, std::byte* scratch, FirstFailure& failure) const {
        const size_t merged = weights_->mergedPixels;
        const size_t first = FirstPixelOf(block);
        const size_t pixels = block.height * block.width;
        const BlockOutputs outputs(*this, pack, first * merged, scratch + outputsOffset_);
        Multiply(outputs.Pack(), block, panels, ahead, scratch);
        if (epilogue.IsEmpty() && !placement.MovesOutput()) {
            return;
        }
        if (panels.size() == panels_->list.size()) {
            outputs.Finish(first * merged, pixels * merged, failure);
            return;
        }
        const size_t channels = grid_.outputChannels;
        for (size_t row = first * channels; row < (first + pixels) * channels; row += channels) {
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
    std::optional<ZeroSkipping> zeroSkipping_;
    // A thread's scratch has the corrections or what ZeroSkipping needs, the staged inputs, and RoomForOutputs.
    size_t listBytes_ = 0;
    size_t outputsOffset_ = 0;
};

} // namespace

std::shared_ptr<Stage> StageOfPanels(const Product& product, const std::shared_ptr<const GemmWeights>& weights) {
    const bool isMoved = product.placement.MovesInput() || product.placement.MovesOutput();
    const std::shared_ptr<Stage> clipped = isMoved ? nullptr : MakeClippedStage(product, weights);
    return clipped ? clipped : std::make_shared<GemmStage>(product, weights);
}

std::shared_ptr<Stage> MakeGemmStage(const StageRequest& request) {
    return StageOfPanels(request.product, PackForGemm(request));
}

} // namespace tenon::neon
