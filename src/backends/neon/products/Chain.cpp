#include "neon/products/Chain.hpp"

#include "neon/Machine.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace tenon::neon {
namespace {

constexpr size_t kMostStages = 8;

using Reads = StageNeeds::Reads;

/// Each thread takes a stretch of the last stage's rows, and each stage asks the one before it for the rows that it
/// needs next. A thread keeps its rings from one task to the next, so only rows at the borders between threads are made
/// twice.
class Chain {
public:
    /// `inputs` is how many the stage's own pack has.
    void Append(std::shared_ptr<Stage> stage, size_t inputs) {
        constexpr size_t kLeastPixels = 96;
        const size_t band = std::min(RoundUp(DivideUp(kLeastPixels, stage->shape.x.output), 2), stage->shape.y.output);
        const StageNeeds needs = stage->Needs();
        Link link{.stage = std::move(stage), .reads = needs.reads, .band = band, .inputs = inputs};
        if (!links_.empty()) {
            link.firstInput = links_.back().firstInput + links_.back().inputs - 1;
            link.rows = needs.reads == Reads::Ring ? RoundUp(Reach(link.stage->shape.y, band), 2) : band;
            link.rowBytes = links_.back().stage->OutputRowBytes();
        }
        link.buffer = threadBytes_;
        link.scratch = link.buffer + RoundUp(link.rows * link.rowBytes, kWidestVector);
        threadBytes_ = link.scratch + needs.threadBytes;
        weightBytes_ += needs.weightBytes;
        total_ += link.stage->sharing.nanoseconds;
        threads_ = link.stage->engine.scheduler->Engage(total_, Scheduler::kLeastEachOfRows);
        rowMultiple_ = std::max(rowMultiple_, needs.rowMultiple);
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
        if (Length() == 1) {
            RunAlone(links_[0].stage, stride, workload);
            return;
        }
        threadBytes_ = std::max(threadBytes_, stride);
        workload.scratchBytes = threads_ * threadBytes_;
        workload.run = std::move(*this);
    }

    /// A dense layer may cut the same bytes into other rows. A ring asks for rows from any one on, and a band
    /// from any even one.
    bool CanFeed(const Stage& next) const {
        const Convolution& last = links_.back().stage->shape;
        const Reads reads = next.Needs().reads;
        const bool takesRows = reads == Reads::SameRows || (reads == Reads::Ring && rowMultiple_ == 1);
        return takesRows && !links_.back().stage->placement.MovesOutput() && rowMultiple_ <= 2 &&
               next.SharedBytes() == 0 && links_.back().stage->SharedBytes() == 0 && next.shape.batch == last.batch &&
               next.shape.y.input == last.y.output;
    }

    bool Fits(size_t budget) const { return Length() <= kMostStages && weightBytes_ + threadBytes_ <= budget; }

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
            time += stage.sharing.nanoseconds * static_cast<double>(rows) /
                    static_cast<double>(stage.shape.y.output * last.batch);
            rows = Reach(stage.shape.y, rows);
        }
        return time * static_cast<double>(DivideUp(last.batch * parts_, threads_)) +
               (threads_ > 1 ? machine::kHandOverNanoseconds : 0);
    }

    static double Alone(const Stage& stage) {
        return stage.sharing.nanoseconds / static_cast<double>(stage.sharing.threads) +
               (stage.sharing.threads > 1 ? machine::kHandOverNanoseconds : 0);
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
        Reads reads;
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
            if (index > 0 && link.reads == Reads::SameRows) {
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
    return each > machine::RoomInL2() / 2 ? static_cast<double>(each) / machine::kCopiedBytesPerNanosecond : 0;
}

/// Makes `workload`, which has so many inputs, stand for `next` too, but for its function and its scratch.
void AppendWorkload(Workload& workload, size_t inputs, Workload next) {
    for (const size_t slot : next.packedInputs) {
        workload.packedInputs.push_back(inputs + slot - 1);
    }
    workload.name.append(">").append(next.name);
    workload.floor = [before = std::move(workload.floor), after = std::move(next.floor)] { return before() + after(); };
}

/// What it takes to make a chain's stage again for other free sizes.
struct Member {
    std::shared_ptr<const Stage> stage;
    std::shared_ptr<const FusedGroup> group;
    size_t layers;
};

Workload RemakeChain(const std::vector<Member>& members, size_t stride, Span<const Layer> layers) {
    Chain chain;
    Workload workload;
    size_t inputs = 0;
    const Layer* first = layers.data();
    for (const Member& member : members) {
        const Span<const Layer> own(std::exchange(first, first + member.layers), member.layers);
        const FusedGroup group = Resized(*member.group, own);
        std::shared_ptr<Stage> stage = member.stage->Resized(group, own);
        Workload next = DescribeWorkload(stage->engine, group);
        next.name += stage->placement.Suffix();
        if (chain.Length() == 0) {
            workload = std::move(next);
            inputs = group.inputs.size();
        } else if (chain.CanFeed(*stage)) {
            AppendWorkload(workload, inputs, std::move(next));
            inputs += group.inputs.size() - 1;
        } else {
            throw armnn::UnimplementedException("the stages no longer have the same rows");
        }
        chain.Append(std::move(stage), group.inputs.size());
    }
    // A little past the budget it still beats planning afresh.
    if (chain.Length() > 1 && !chain.Fits(2 * machine::RoomInL2())) {
        throw armnn::UnimplementedException("the rows no longer stay in the cache");
    }
    const size_t leastStride = chain.Threads() > 1 ? stride : 0;
    std::move(chain).Serve(workload, leastStride);
    return workload;
}

/// A step that others may join. Its chain is empty unless it is of products.
struct ChainedStep {
    /// Joins the next step, which reads this one's only output, if that is expected to be faster.
    bool TryToAppend(StagedStep& next) {
        const Stage& stage = *next.stage;
        if (!chain.CanFeed(stage) || (members[0].group == nullptr) != (next.group == nullptr)) {
            return false;
        }
        Chain longer = chain;
        longer.Append(next.stage, next.step.inputs.size());
        const double apart =
            chain.Nanoseconds() + Chain::Alone(stage) + TrafficOf(next.step.inputs[0], stage.sharing.threads);
        if (!longer.Fits(machine::RoomInL2()) || longer.Nanoseconds() > apart - machine::kHandOverNanoseconds / 2) {
            return false;
        }

        chain = std::move(longer);
        members.push_back({next.stage, next.group, next.step.layers.size()});
        AppendWorkload(step.workload, step.inputs.size(), std::move(next.step.workload));
        step.inputs.insert(step.inputs.end(), next.step.inputs.begin() + 1, next.step.inputs.end());
        step.outputs = std::move(next.step.outputs);
        step.layers.insert(step.layers.end(), next.step.layers.begin(), next.step.layers.end());
        return true;
    }

    Step step;
    Chain chain = {};
    std::vector<Member> members = {};
};

/// A thread has the same part of the scratch in every step, or its lines would go from core to core.
std::vector<Step> ShareOutScratch(std::vector<ChainedStep> joined) {
    size_t stride = 0;
    for (const ChainedStep& one : joined) {
        if (one.chain.Threads() > 1) {
            stride = std::max(stride, one.chain.ThreadBytes());
        }
    }

    std::vector<Step> steps;
    for (ChainedStep& one : joined) {
        Step& step = steps.emplace_back(std::move(one.step));
        if (one.members.empty()) {
            continue;
        }
        std::move(one.chain).Serve(step.workload, stride);
        step.remake = nullptr;
        if (one.members[0].group) {
            step.remake = std::bind_front(RemakeChain, std::move(one.members), stride);
        }
    }
    return steps;
}

} // namespace

std::vector<Step> JoinIntoChains(std::vector<StagedStep> steps, const SubgraphView& subgraph) {
    const std::unordered_map<TensorId, size_t> reads = subgraph.CountReads();
    std::ranges::sort(steps, {}, [](const StagedStep& staged) { return staged.step.layers.back(); });

    std::vector<ChainedStep> joined;
    std::unordered_map<TensorId, size_t> ends; // the places of chains that could go on, by their only output
    Stage* previous = nullptr;
    for (StagedStep& next : steps) {
        if (!next.stage) {
            joined.push_back({std::move(next.step)});
            continue;
        }
        if (previous != nullptr) {
            previous->Precede(*next.stage);
        }
        previous = next.stage.get();

        const auto before = ends.extract(next.step.inputs[0].id);
        const bool hasJoined = before && joined[before.mapped()].TryToAppend(next);
        const size_t place = hasJoined ? before.mapped() : joined.size();
        if (!hasJoined) {
            ChainedStep& first = joined.emplace_back(ChainedStep{std::move(next.step)});
            first.chain.Append(next.stage, first.step.inputs.size());
            first.members.push_back({next.stage, next.group, first.step.layers.size()});
        }

        const std::vector<Operand>& outputs = joined[place].step.outputs;
        if (outputs.size() == 1 && reads.at(outputs[0].id) == 1) {
            ends.emplace(outputs[0].id, place);
        }
    }
    return ShareOutScratch(std::move(joined));
}

} // namespace tenon::neon
