#pragma once

#include "neon/Engine.hpp"
#include "neon/products/Epilogue.hpp"
#include "neon/threads/FirstFailure.hpp"

#include <tenon/backend/Filter.hpp>

namespace tenon::neon {

/// Some rows of one image of a stage's output.
struct Band {
    size_t image;
    size_t first;
    size_t end;
    /// If it isn't 0, input 0 is a ring of this many rows, and holds those that the band needs.
    size_t ring = 0;
};

/// How much of the padded input a run of outputs spans.
inline size_t Reach(const Window& window, size_t outputs) { return (outputs - 1) * window.stride + window.Extent(); }

/// A convolution or a dense layer with its epilogue. It runs alone, or band by band in a Chain.
class Stage {
public:
    /// How it can take its input from the stage before it in a chain.
    enum class Reads { Whole, SameRows, Ring };

    Stage(const Stage&) = delete;
    Stage& operator=(const Stage&) = delete;
    virtual ~Stage() = default;

    /// All of it, on its own threads. By default those take bands.
    virtual void Run(const TensorPack& pack) const;

    /// On the calling thread, which has `threadBytes` at `scratch`.
    virtual void RunBand(const TensorPack& pack, const Band& band, std::byte* scratch, FirstFailure& failure) const = 0;

    /// Has each thread's last task fetch the weights that the thread starts `next` with.
    void Precede(const Stage& next);

    size_t ScratchBytes() const { return sharedBytes + threads * threadBytes; }
    size_t OutputRowBytes() const { return shape.x.output * shape.outputChannels * input.Size(); }

    Engine engine;
    Convolution shape;
    ElementType input;
    Reads reads = Reads::Whole;
    size_t rowMultiple = 1; ///< where a band must start, for its floats to round the same however the rows are cut
    double nanoseconds = 0; ///< about, on one thread
    size_t threads = 1;
    size_t tasksEach = 1;
    size_t weightBytes = 0;
    size_t sharedBytes; ///< of scratch, before the threads' own; a chain has none
    size_t threadBytes = 0;

protected:
    Stage(Engine itsEngine, const FusedGroup& group);

    /// The weights that a thread of Run is likely to start with.
    virtual Span<const std::byte> FirstWeights(size_t /*thread*/) const { return {}; }

    bool IsLastOfThread(size_t task, size_t count, size_t thread) const {
        return task + 1 == Scheduler::FirstTask(count, threads, thread + 1);
    }

    /// Sets `nanoseconds`, `threads` and `tasksEach`.
    void Expect(double time);

    std::byte* ScratchOf(const TensorPack& pack, size_t thread) const {
        return static_cast<std::byte*>(pack.scratch) + sharedBytes + thread * threadBytes;
    }

    /// The row of `images` that is at a position of the padded one, or `padding`.
    const std::byte* InputRow(const void* images, size_t rowBytes, const Band& band, size_t y,
                              const std::byte* padding) const {
        return y >= shape.y.input ? padding
                                  : static_cast<const std::byte*>(images) +
                                        (band.ring != 0 ? y % band.ring : band.image * shape.y.input + y) * rowBytes;
    }

    Epilogue epilogue_;
    OutputStage stage_;
    std::vector<Span<const std::byte>> nextWeights_; // for each thread; never read, only fetched
};

// Each of the last three is null for a layer that it doesn't suit.
std::unique_ptr<Stage> MakeGemmStage(const Engine& engine, const FusedGroup& group, const Filter& filter);
std::unique_ptr<Stage> MakeDepthwiseStage(const Engine& engine, const FusedGroup& group, const Filter& filter);
std::unique_ptr<Stage> MakeDigitStage(const Engine& engine, const FusedGroup& group, const Filter& filter);
std::unique_ptr<Stage> MakeQuadStage(const Engine& engine, const FusedGroup& group, const Filter& filter);
std::unique_ptr<Stage> MakeWinogradStage(const Engine& engine, const FusedGroup& group, const Filter& filter);

/// The one that suits the group's anchor best.
std::shared_ptr<Stage> MakeStage(const Engine& engine, const FusedGroup& group);

Workload WorkloadOf(const std::shared_ptr<const Stage>& stage, const FusedGroup& group);

} // namespace tenon::neon
