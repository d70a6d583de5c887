#include "neon/products/Chain.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

namespace tenon::neon {
namespace {

constexpr size_t kMostStages = 8;

/// What the weights and the rows of a chain may take: most of an L2 cache.
constexpr size_t kCacheBudget = 640 << 10;

/// What it costs threads to start and end a job, in nanoseconds.
constexpr double kHandOver = 700;

/// Each thread takes a stretch of the last stage's rows, and each stage asks the one before it for the rows that it
/// needs next. A thread keeps its rings from one task to the next, so only rows at the borders between threads are made
/// twice.
class Chain {
public:
    /// `inputs` is how many the stage's own pack has.
    void Append(std::shared_ptr<Stage> stage, size_t inputs) {
        constexpr size_t kLeastPixels = 96;
        const size_t band = std::min(RoundUp(DivideUp(kLeastPixels, stage->shape.x.output), 2), stage->shape.y.output);
        Link link{std::move(stage), band, inputs};
        if (!links_.empty()) {
            link.firstInput = links_.back().firstInput + links_.back().inputs - 1;
            link.rows = link.stage->reads == Stage::Reads::Ring ? RoundUp(Reach(link.stage->shape.y, band), 2) : band;
            link.rowBytes = links_.back().stage->OutputRowBytes();
        }
        link.buffer = threadBytes_;
        link.scratch = link.buffer + RoundUp(link.rows * link.rowBytes, kWidestVector);
        threadBytes_ = link.scratch + link.stage->threadBytes;
        weightBytes_ += link.stage->weightBytes;
        total_ += link.stage->nanoseconds;
        threads_ = link.stage->engine.scheduler->Engage(total_, Scheduler::kLeastEachOfRows);
        rowMultiple_ = std::max(rowMultiple_, link.stage->rowMultiple);
        units_ = DivideUp(link.stage->shape.y.output, rowMultiple_);
        parts_ = std::min(DivideUp(threads_, link.stage->shape.batch), units_);
        // A task's bands are as tall as in a whole part, so that tasks cost nothing.
        tasksOfPart_ =
            std::clamp<size_t>(units_ / parts_ * rowMultiple_ / band, 1, Scheduler::TasksEach(total_, threads_));
        links_.push_back(std::move(link));
    }

    size_t Length() const { return links_.size(); }
    size_t Threads() const { return threads_; }
    size_t ThreadBytes() const { return threadBytes_; }

    /// Gives a workload the job of running it, with the threads' scratch at least `stride` apart.
    void Serve(Workload& workload, size_t stride) && {
        threadBytes_ = std::max(threadBytes_, stride);
        if (Length() == 1) {
            links_[0].stage->threadBytes = threadBytes_;
            workload.scratchBytes = links_[0].stage->ScratchBytes();
        } else {
            workload.scratchBytes = threads_ * threadBytes_;
            workload.run = std::move(*this);
        }
    }

    /// A dense layer may cut the same bytes into other rows. A ring asks for rows from any one on.
    bool CanFeed(const Stage& next) const {
        const Convolution& last = links_.back().stage->shape;
        const bool takesRows =
            next.reads == Stage::Reads::SameRows || (next.reads == Stage::Reads::Ring && rowMultiple_ == 1);
        return takesRows && next.shape.batch == last.batch && next.shape.y.input == last.y.output;
    }

    bool Fits() const { return Length() <= kMostStages && weightBytes_ + threadBytes_ <= kCacheBudget; }

    /// Until the busiest thread is done.
    double Nanoseconds() const {
        if (Length() == 1) {
            return Alone(*links_[0].stage);
        }
        const Convolution& last = links_.back().stage->shape;
        size_t rows = DivideUp(units_, parts_) * rowMultiple_;
        double time = 0;
        for (size_t index = Length(); index-- > 0;) {
            const Stage& stage = *links_[index].stage;
            rows = std::min(rows, stage.shape.y.output);
            time +=
                stage.nanoseconds * static_cast<double>(rows) / static_cast<double>(stage.shape.y.output * last.batch);
            rows = Reach(stage.shape.y, rows);
        }
        return time * static_cast<double>(DivideUp(last.batch * parts_, threads_)) + (threads_ > 1 ? kHandOver : 0);
    }

    static double Alone(const Stage& stage) {
        return stage.nanoseconds / static_cast<double>(stage.threads) + (stage.threads > 1 ? kHandOver : 0);
    }

    void operator()(const TensorPack& pack) const {
        const Stage& last = *links_.back().stage;
        std::array<Progress, Scheduler::kMostThreads> progress;
        std::fill_n(progress.begin(), threads_, Progress{});
        FirstFailure failure;
        last.engine.scheduler->Run(threads_, last.shape.batch * parts_ * tasksOfPart_, [&](size_t task, size_t thread) {
            if (task != progress[thread].nextTask || task % (parts_ * tasksOfPart_) == 0) {
                progress[thread].filled = {};
            }
            progress[thread].nextTask = task + 1;
            Pass pass{pack, static_cast<std::byte*>(pack.scratch) + thread * threadBytes_, failure,
                      progress[thread].filled};
            Produce(pass, Length() - 1, RowsOf(task), pack.outputs);
        });
        failure.ThrowIfAny();
    }

private:
    struct Link {
        std::shared_ptr<Stage> stage;
        size_t band; ///< rows at a time
        size_t inputs;
        size_t firstInput = 0; ///< where its input 0 would be in the chain's pack
        // Its input, but for the first stage's.
        size_t rows = 0;
        size_t rowBytes = 0;
        // In a thread's scratch.
        size_t buffer = 0;
        size_t scratch = 0;
    };

    using Filled = std::array<size_t, kMostStages>; ///< up to which row each ring is

    struct alignas(64) Progress {
        size_t nextTask; ///< which can go on with the rings as they are
        Filled filled;
    };

    /// One thread's way down its rows.
    struct Pass {
        const TensorPack& pack;
        std::byte* scratch;
        FirstFailure& failure;
        Filled& filled;
    };

    Band RowsOf(size_t task) const {
        const size_t height = links_.back().stage->shape.y.output;
        const size_t part = task / tasksOfPart_ % parts_;
        const size_t first = DivideUp(units_ * part, parts_) * rowMultiple_;
        const size_t end = std::min(DivideUp(units_ * (part + 1), parts_) * rowMultiple_, height);
        const size_t bands = (end - first) / links_.back().band;
        const auto border = [&](size_t index) {
            return index == tasksOfPart_ ? end : first + bands * index / tasksOfPart_ * links_.back().band;
        };
        return {task / tasksOfPart_ / parts_, border(task % tasksOfPart_), border(task % tasksOfPart_ + 1)};
    }

    /// Has the stage before put rows at `target`, and returns where their tensor would start.
    void* Fill(Pass& pass, size_t index, const Band& rows, std::byte* target) const {
        const size_t height = links_[index].stage->shape.y.input;
        void* const tensor[] = {Displaced(target, 0 - (rows.image * height + rows.first) * links_[index].rowBytes)};
        Produce(pass, index - 1, rows, tensor);
        return tensor[0];
    }

    void Produce(Pass& pass, size_t index, const Band& rows, Span<void* const> outputs) const {
        const Link& link = links_[index];
        const Window& y = link.stage->shape.y;
        const void* inputs[Program::kMostInputs + 3];
        std::copy_n(pass.pack.inputs.data() + link.firstInput, link.inputs, inputs);

        for (size_t first = rows.first; first < rows.end; first += link.band) {
            Band band{rows.image, first, std::min(first + link.band, rows.end)};
            std::byte* buffer = pass.scratch + link.buffer;
            if (index > 0 && link.stage->reads == Stage::Reads::SameRows) {
                inputs[0] = Fill(pass, index, band, buffer);
            } else if (index > 0) {
                const auto inImage = [&](size_t padded) {
                    return std::clamp(padded, y.padBefore, y.padBefore + y.input) - y.padBefore;
                };
                const size_t end = inImage(first * y.stride + Reach(y, band.end - first));
                size_t& next = pass.filled[index];
                for (next = std::max(next, inImage(first * y.stride)); next < end;) {
                    const size_t stop = std::min(end, RoundUp(next + 1, link.rows));
                    Fill(pass, index, {rows.image, next, stop}, buffer + next % link.rows * link.rowBytes);
                    next = stop;
                }
                inputs[0] = buffer;
                band.ring = link.rows;
            }
            link.stage->RunBand({{inputs, link.inputs}, outputs}, band, pass.scratch + link.scratch, pass.failure);
        }
    }

    std::vector<Link> links_;
    size_t threadBytes_ = 0;
    size_t weightBytes_ = 0;
    double total_ = 0;
    size_t threads_ = 1;
    size_t rowMultiple_ = 1;
    size_t units_ = 1; // so many rows each, in an image
    size_t parts_ = 1; // of an image
    size_t tasksOfPart_ = 1;
};

/// What it costs to write a tensor whole and read it again, if it doesn't stay in the threads' L2 caches.
double TrafficOf(const Operand& tensor, size_t threads) {
    const size_t each = tensor.info.GetNumBytes() / threads;
    return each > kCacheBudget / 2 ? static_cast<double>(each) / 30 : 0;
}

/// Makes `step` stand for `next` too, but for its function.
void Absorb(Step& step, Step next) {
    for (const size_t slot : next.workload.packedInputs) {
        step.workload.packedInputs.push_back(step.inputs.size() + slot - 1);
    }
    step.inputs.insert(step.inputs.end(), next.inputs.begin() + 1, next.inputs.end());
    step.outputs = std::move(next.outputs);
    step.layers.insert(step.layers.end(), next.layers.begin(), next.layers.end());
    step.workload.name.append(">").append(next.workload.name);
    step.workload.floor = [before = std::move(step.workload.floor), after = std::move(next.workload.floor)] {
        return before() + after();
    };
}

/// A thread has the same part of the scratch in every step, or its lines would go from core to core.
void ShareOutScratch(std::map<size_t, Chain> chains, std::vector<Step>& steps) {
    size_t stride = 0;
    for (const auto& [place, chain] : chains) {
        stride = std::max(stride, chain.Threads() > 1 ? chain.ThreadBytes() : 0);
    }
    for (auto& [place, chain] : chains) {
        std::move(chain).Serve(steps[place].workload, stride);
    }
}

} // namespace

std::vector<Step> JoinIntoChains(std::vector<Step> steps, const std::vector<std::shared_ptr<Stage>>& stages,
                                 const SubgraphView& subgraph) {
    std::unordered_map<TensorId, size_t> reads;
    for (const Layer& layer : subgraph.layers) {
        for (const Operand& input : layer.inputs) {
            ++reads[input.id];
        }
    }
    for (const Operand& output : subgraph.outputs) {
        ++reads[output.id];
    }

    std::vector<size_t> order(steps.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t index) { return steps[index].layers.back(); });

    std::vector<Step> joined;
    std::map<size_t, Chain> chains;            // by their places in that
    std::unordered_map<TensorId, size_t> ends; // the places of those that could go on, by their only output
    Stage* previous = nullptr;
    for (const size_t index : order) {
        const std::shared_ptr<Stage>& stage = stages[index];
        if (stage) {
            if (previous != nullptr) {
                previous->Precede(*stage);
            }
            previous = stage.get();
        }
        if (!stage || stage->sharedBytes > 0) {
            joined.push_back(std::move(steps[index]));
            continue;
        }
        const Operand input = steps[index].inputs[0];
        const auto before = ends.extract(input.id);
        Chain chain;
        if (before && chains.at(before.mapped()).CanFeed(*stage)) {
            chain = chains.at(before.mapped());
            const double apart = chain.Nanoseconds() + Chain::Alone(*stage) + TrafficOf(input, stage->threads);
            chain.Append(stage, steps[index].inputs.size());
            if (!chain.Fits() || chain.Nanoseconds() > apart - kHandOver / 2) {
                chain = {};
            }
        }

        size_t place = joined.size();
        if (chain.Length() == 0) {
            chain.Append(stage, steps[index].inputs.size());
            joined.push_back(std::move(steps[index]));
        } else {
            place = before.mapped();
            Absorb(joined[place], std::move(steps[index]));
        }
        chains[place] = std::move(chain);
        const std::vector<Operand>& outputs = joined[place].outputs;
        if (outputs.size() == 1 && reads[outputs[0].id] == 1) {
            ends.emplace(outputs[0].id, place);
        }
    }
    ShareOutScratch(std::move(chains), joined);
    return joined;
}

} // namespace tenon::neon
