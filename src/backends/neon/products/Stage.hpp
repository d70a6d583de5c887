#pragma once

#include "neon/Engine.hpp"
#include "neon/products/Epilogue.hpp"
#include "neon/products/Placement.hpp"
#include "neon/products/ProductConstants.hpp"
#include "neon/products/WeightTraits.hpp"
#include "neon/threads/FirstFailure.hpp"

#include <tenon/backend/Convolution.hpp>
#include <tenon/backend/Fusion.hpp>

#include <algorithm>
#include <memory>

namespace tenon::neon {

/// Some rows of one image of a stage's output.
struct Band {
    size_t image;
    size_t first;
    size_t end;
    /// If it isn't 0, input 0 is a ring of this many rows, and holds those that the band needs.
    size_t ring = 0;
};

/// A rectangle of one image of a stage's output.
struct Block {
    size_t image;
    size_t top;
    size_t left;
    size_t height;
    size_t width;
};

/// Cuts an area into blocks of at most `height` by `width`, and calls `visit` with each.
template <typename Visit>
void ForEachBlockOf(const Block& area, size_t height, size_t width, const Visit& visit) {
    for (size_t y = 0; y < area.height; y += height) {
        for (size_t x = 0; x < area.width; x += width) {
            visit(Block{area.image, area.top + y, area.left + x, std::min(height, area.height - y),
                        std::min(width, area.width - x)});
        }
    }
}

/// How much of the padded input a run of outputs spans.
inline size_t Reach(const Window& window, size_t outputs) { return (outputs - 1) * window.stride + window.Extent(); }

/// The rows or the columns of the padded input that a run of outputs spans.
struct InputRange {
    InputRange(const Window& window, size_t firstOutput, size_t outputs) : count(Reach(window, outputs)) {
        const size_t begin = firstOutput * window.stride;
        before = std::clamp(window.padBefore, begin, begin + count) - begin;
        inside = std::clamp(window.padBefore + window.input, begin, begin + count) - begin - before;
        firstInside = inside == 0 ? 0 : begin + before - window.padBefore;
    }

    size_t After() const { return count - before - inside; }

    size_t count;
    size_t before = 0; ///< the image
    size_t inside = 0;
    size_t firstInside = 0; ///< as a row or a column of the image
};

/// A convolution of floats whose weights are not constant, and so are packed in each run.
bool HasGivenWeights(const Layer& layer);

/// The share of a convolution's taps that the matrix product multiplies. It leaves out the padding if that is much.
double ShareOfTapsMultiplied(const Convolution& shape);

/// What every kind of stage starts from: a fused convolution or dense layer, but for its weights.
struct Product {
    Product(Engine itsEngine, const FusedGroup& group);

    /// The same product with other free sizes.
    Product(const Product& earlier, const FusedGroup& group);

    size_t Pixels() const { return shape.batch * shape.y.output * shape.x.output; }

    /// An output pixel's place among those of all images.
    size_t PixelIndex(size_t image, size_t y, size_t x) const {
        return (image * shape.y.output + y) * shape.x.output + x;
    }

    Engine engine;
    Convolution shape;
    ElementType input;
    OutputStage outputStage;
    Epilogue epilogue;
    Placement placement;
    WeightTraits traits; ///< nothing is known until MakeStage has looked
};

/// How the work of a stage is shared out.
struct Sharing {
    double nanoseconds; ///< about, on one thread
    size_t threads;
    size_t tasksEach;
};

/// What a stage asks of whoever runs it.
struct StageNeeds {
    /// How it can take its input from the stage before it in a chain.
    enum class Reads { Whole, SameRows, Ring };

    Reads reads = Reads::Whole;
    size_t rowMultiple = 1; ///< where a band must start, for its floats to round the same however the rows are cut
    size_t weightBytes = 0;
    size_t sharedBytes = 0; ///< of scratch, after the epilogue's and before the threads' own
    size_t threadBytes = 0; ///< of scratch, for each thread

    // Whether it does well with a Placement that moves its input, and with one that moves its output.
    bool canMoveInput = false;
    bool canMoveOutput = false;
};

/// A product with its packed weights and its kernels. It runs alone, or band by band in a Chain.
class Stage : public Product {
public:
    Stage(const Stage&) = delete;
    Stage& operator=(const Stage&) = delete;
    virtual ~Stage() = default;

    virtual StageNeeds Needs() const = 0;

    /// All of it, on its own threads. By default those take bands.
    virtual void Run(const TensorPack& pack) const;

    /// On the calling thread, which has StageNeeds::threadBytes at `scratch`.
    virtual void RunBand(const TensorPack& pack, const Band& band, std::byte* scratch, FirstFailure& failure) const = 0;

    /// The stage for the same layers with other free sizes, which shares this one's weights. `layers` are those of
    /// its step, and so also any that its placement stands for.
    std::shared_ptr<Stage> Resized(const FusedGroup& group, Span<const Layer> layers) const;

    /// The same stage with its tensors elsewhere, as far as StageNeeds allows that.
    std::shared_ptr<Stage> Placed(const Placement& other) const;

    /// Has each thread's last task fetch the weights that the thread starts `next` with.
    void Precede(const Stage& next);

    /// The scratch that is not a thread's own. A stage in a chain has none.
    size_t SharedBytes() const { return epilogue.ScratchBytes() + Needs().sharedBytes; }

    /// Puts the threads' scratch at least so far apart, and returns the bytes of all that Run needs.
    size_t LayOutScratch(size_t leastStride);

    size_t OutputRowBytes() const { return shape.x.output * OutputPixelBytes(); }

    const Sharing sharing;

    /// IsNarrowProduct's answer, which is held so that a later schedule needn't look at the weights.
    std::shared_ptr<const bool> isNarrow;

protected:
    /// Where a block's outputs are written: to their tensor or, if the placement moves them, to a thread's scratch.
    class BlockOutputs {
    public:
        /// `room` has RoomForOutputs, from the block's first pixel to its last.
        BlockOutputs(const Stage& stage, const TensorPack& pack, size_t firstPixel, std::byte* room)
            : stage_(stage), pack_(pack), tensor_(pack.Output<std::byte>(0)) {
            if (stage.placement.MovesOutput()) {
                start_ = Displaced(room, 0 - firstPixel * stage.OutputPixelBytes());
                pack_.outputs = {&start_, 1};
            }
        }
        BlockOutputs(const BlockOutputs&) = delete;
        BlockOutputs& operator=(const BlockOutputs&) = delete;

        /// The step's, with such outputs.
        const TensorPack& Pack() const { return pack_; }

        /// Runs the epilogue on neighbouring pixels that have been written, and puts them where they belong.
        void Finish(size_t firstPixel, size_t count, FirstFailure& failure) const;

        /// The same for all of a block.
        void Finish(const Block& block, FirstFailure& failure) const;

    private:
        const Stage& stage_;
        TensorPack pack_;
        std::byte* tensor_;
        void* start_ = nullptr; // where the product's whole result would
    };

    /// `nanoseconds` is what the kernels take on one thread, without the epilogue.
    Stage(const Product& product, double nanoseconds);

    /// A stage of the same kind and with the same weights.
    virtual std::shared_ptr<Stage> Like(const Product& product) const = 0;

    /// The weights that a thread of Run is likely to start with.
    virtual Span<const std::byte> FirstWeights(size_t /*thread*/) const { return {}; }

    /// What to fetch during a task of `count`: the next stage's weights if it is the thread's last, or else nothing.
    Span<const std::byte> NextWeights(size_t task, size_t count, size_t thread) const {
        const bool isLast = task + 1 == Scheduler::FirstTask(count, sharing.threads, thread + 1);
        return isLast && thread < nextWeights_.size() ? nextWeights_[thread] : Span<const std::byte>();
    }

    std::byte* ScratchOf(const TensorPack& pack, size_t thread) const {
        return static_cast<std::byte*>(pack.scratch) + threadsOffset_ + thread * threadStride_;
    }

    size_t OutputPixelBytes() const { return shape.outputChannels * input.Size(); }

    /// What BlockOutputs needs for so many pixels; a multiple of 64.
    size_t RoomForOutputs(size_t pixels) const {
        return placement.MovesOutput() ? RoundUp(pixels * OutputPixelBytes(), kWidestVector) : 0;
    }

    /// Whether runs of so many input pixels are quickly copied from channels first.
    bool TransposesQuickly(size_t pixels) const;

    /// See StageNeeds::sharedBytes.
    std::byte* SharedScratch(const TensorPack& pack) const {
        return static_cast<std::byte*>(pack.scratch) + epilogue.ScratchBytes();
    }

    /// The row of `images` that is at a position of the padded one, or `padding`.
    const std::byte* InputRow(const void* images, size_t rowBytes, const Band& band, size_t y,
                              const std::byte* padding) const {
        return y >= shape.y.input ? padding
                                  : static_cast<const std::byte*>(images) +
                                        (band.ring != 0 ? y % band.ring : band.image * shape.y.input + y) * rowBytes;
    }

private:
    size_t threadsOffset_ = 0; // in the scratch
    size_t threadStride_ = 0;
    std::vector<Span<const std::byte>> nextWeights_; // for each thread; never read, only fetched
};

/// Which of a product's sizes may differ in other plans. The layout of its weights must not depend on those.
struct FreeAxes {
    explicit FreeAxes(const Layer& layer);

    bool any;
    bool height;
    bool width;
};

/// The arguments of the functions that make stages.
struct StageRequest {
    const Layer& layer;
    const Product& product;
    const ProductConstants& constants;
    Precision precision = Precision::Exact; ///< what the layer may give up
};

/// The layer with a usual number in place of each free size, so that its weights have one layout for all.
Convolution WithUsualSizes(const StageRequest& request);

// All but the first two are null for a layer that they don't suit.
std::shared_ptr<Stage> MakeGemmStage(const StageRequest& request);
std::shared_ptr<Stage> MakeDepthwiseStage(const StageRequest& request);
std::shared_ptr<Stage> MakeFixedPointStage(const StageRequest& request);
std::shared_ptr<Stage> MakeDotDepthwiseStage(const StageRequest& request);
std::shared_ptr<Stage> MakeWinogradStage(const StageRequest& request);
std::shared_ptr<Stage> MakePairedStage(const StageRequest& request);
std::shared_ptr<Stage> MakePlaneStage(const StageRequest& request);

/// The one that suits the group's anchor best.
std::shared_ptr<Stage> MakeStage(const Engine& engine, const WeightStore& store, Precision allowed,
                                 const FusedGroup& group);

/// All of a stage's workload but its function and its scratch.
Workload DescribeWorkload(const Engine& engine, const FusedGroup& group);

/// Gives a workload the job of running a stage alone.
void RunAlone(const std::shared_ptr<Stage>& stage, size_t leastStride, Workload& workload);

} // namespace tenon::neon
