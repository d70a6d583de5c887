#include "neon/elementwise/Program.hpp"

#include <algorithm>
#include <cstring>
#include <map>

namespace tenon::neon {
namespace {

/// Tiles live on the stack, so that a run needs no memory from its caller. The largest program fits at one block a
/// tile.
constexpr size_t kStackBytes = 64 * 1024;
constexpr size_t kMostValues = 4 * Program::kMostLayers + Program::kMostInputs;

/// What a tile of each value may take together: most of a small L1 cache.
constexpr size_t kTileBudget = 24 * 1024;

/// Short tiles keep loads from all inputs in flight together. Much shorter ones would be all overhead.
constexpr size_t kLongestTileBytes = 4096;

constexpr size_t kCacheLine = 64;

/// From this many elements on, it pays to start with a part of a block so that the stores after it are aligned.
constexpr size_t kLeastToAlign = 4096;

} // namespace

/// One call of Run.
class Program::Execution {
public:
    Execution(const Program& program, const void* const* inputs, void* const* outputs)
        : program_(program), listing_(program.listing_), inputs_(inputs), outputs_(outputs) {}

    const std::string* Run(size_t begin, size_t end) {
        if (end - begin >= kLeastToAlign) {
            const size_t pastLine = reinterpret_cast<uintptr_t>(Target(0, begin)) % kCacheLine;
            const size_t head = (kCacheLine - pastLine) % kCacheLine / Width(listing_.outputs[0]);
            RunPartOfBlock(begin, head);
            begin += head;
        }
        const size_t tail = (end - begin) % kBlock;
        RunBlocks(begin, end - tail);
        RunPartOfBlock(end - tail, tail);
        if (program_.streams_) {
            program_.kernels_->endStreaming();
        }
        return failure_;
    }

private:
    size_t Width(ValueId value) const { return SizeOf(listing_.values[value]); }
    std::byte* Buffer(ValueId value) { return stack_ + program_.buffers_[value]; }
    const std::byte* Source(const Input& input) const { return static_cast<const std::byte*>(inputs_[input.port]); }
    std::byte* Target(size_t port, size_t index) const {
        return Displaced(static_cast<std::byte*>(outputs_[port]), index * Width(listing_.outputs[port]));
    }
    bool IsCached(const Input& input) const {
        return input.broadcaster.Period() != 0 && input.broadcaster.Period() <= program_.tile_;
    }

    void PointAtBuffers() {
        for (ValueId value = 0; value < listing_.values.size(); ++value) {
            addresses_[value] = Buffer(value);
        }
    }

    void Compute(size_t count) {
        for (const Instruction& instruction : listing_.instructions) {
            const std::byte* const operands[] = {addresses_[instruction.inputs[0]], addresses_[instruction.inputs[1]],
                                                 addresses_[instruction.inputs[2]]};
            if (!instruction.kernel(instruction.parameters, operands,
                                    const_cast<std::byte*>(addresses_[instruction.output]), count) &&
                failure_ == nullptr) {
                failure_ = &listing_.labels[instruction.label];
            }
        }
    }

    /// Works on copies, filled up with their first element, so that the spare lanes can't fail where no real one does.
    void RunPartOfBlock(size_t begin, size_t count) {
        if (count == 0) {
            return;
        }
        PointAtBuffers();
        for (const Input& input : listing_.inputs) {
            std::byte* block = Buffer(input.value);
            const size_t width = Width(input.value);
            if (input.broadcaster.IsWhole()) {
                std::memcpy(block, TileOf(input, begin, count), count * width);
            } else {
                input.broadcaster.Copy(Source(input), begin, count, block);
            }
            program_.kernels_->repeat(block, block + count * width, 1, kBlock - count, width, nullptr);
        }
        Compute(kBlock);
        for (size_t port = 0; port < listing_.outputs.size(); ++port) {
            const ValueId value = listing_.outputs[port];
            std::memcpy(Target(port, begin), Buffer(value), count * Width(value));
        }
    }

    /// An input that soon starts over is stretched once, far enough that any tile lies within that.
    void FillCaches(size_t longestTile) {
        for (const Input& input : listing_.inputs) {
            if (!IsCached(input)) {
                continue;
            }
            const size_t period = input.broadcaster.Period();
            const size_t width = Width(input.value);
            if (period == 1) {
                program_.kernels_->repeat(Source(input), Buffer(input.value), 1, longestTile, width, nullptr);
            } else {
                input.broadcaster.Copy(Source(input), 0, period, Buffer(input.value));
                RepeatPattern(Buffer(input.value), period * width, (longestTile + period) * width);
            }
        }
    }

    const std::byte* TileOf(const Input& input, size_t begin, size_t count) {
        if (input.broadcaster.IsWhole()) {
            return Displaced(Source(input), begin * Width(input.value));
        }
        if (input.broadcaster.Period() == 1) {
            return Buffer(input.value);
        }
        if (IsCached(input)) {
            return Buffer(input.value) + begin % input.broadcaster.Period() * Width(input.value);
        }
        return input.broadcaster.View(Source(input), begin, count, Buffer(input.value));
    }

    /// Where the first of the inputs' long runs of one element ends, in whole blocks. That is one block at least.
    size_t EndOfRuns(size_t begin, size_t end) const {
        for (const Input& input : listing_.inputs) {
            if (input.broadcaster.HasLongRuns()) {
                end = begin +
                      std::min(end - begin, std::max(input.broadcaster.RestOfRow(begin) / kBlock * kBlock, kBlock));
            }
        }
        return end;
    }

    void RunBlocks(size_t begin, size_t end) {
        if (begin == end) {
            return;
        }
        PointAtBuffers();
        FillCaches(std::min(program_.tile_, end - begin));
        size_t endOfRuns = begin; // up to here, an input with long runs keeps its tile
        for (size_t count = 0; begin < end; begin += count) {
            const bool startsRuns = begin == endOfRuns;
            if (startsRuns) {
                endOfRuns = EndOfRuns(begin, end);
            }
            count = std::min(program_.tile_, endOfRuns - begin);
            for (const Input& input : listing_.inputs) {
                if (startsRuns || !input.broadcaster.HasLongRuns()) {
                    addresses_[input.value] = TileOf(input, begin, count);
                }
            }
            for (size_t port = 0; port < listing_.outputs.size(); ++port) {
                addresses_[listing_.outputs[port]] = Target(port, begin);
            }
            Compute(count);
        }
    }

    const Program& program_;
    const Listing& listing_;
    const void* const* inputs_;
    void* const* outputs_;
    const std::string* failure_ = nullptr;
    const std::byte* addresses_[kMostValues]; // of each value's current tile
    alignas(kCacheLine) std::byte stack_[kStackBytes];
};

Program::Program(const Kernels& kernels, Listing listing, bool streams)
    : kernels_(&kernels), listing_(std::move(listing)), streams_(streams) {
    MarkStreams();
    ShareTemporaries();
    LayOutBuffers();
}

/// An output that a later instruction reads must stay in the cache.
void Program::MarkStreams() {
    std::vector<bool> isRead(listing_.values.size());
    for (size_t index = listing_.instructions.size(); index-- > 0;) {
        Instruction& instruction = listing_.instructions[index];
        instruction.parameters.streams = streams_ && !isRead[instruction.output];
        for (const ValueId input : instruction.inputs) {
            isRead[input] = true;
        }
    }
}

/// Renumbers the values, so that a temporary takes the place of an earlier one of its width that is no longer read.
void Program::ShareTemporaries() {
    const std::vector<Lane> lanes = std::exchange(listing_.values, {});
    std::vector<size_t> readsLeft(lanes.size());
    for (const Instruction& instruction : listing_.instructions) {
        for (const ValueId input : instruction.inputs) {
            ++readsLeft[input];
        }
    }
    std::erase_if(listing_.inputs, [&](const Input& input) { return readsLeft[input.value] == 0; });

    std::map<ValueId, ValueId> renumbered;
    const auto add = [&](ValueId& value) {
        listing_.values.push_back(lanes[value]);
        value = renumbered[value] = listing_.values.size() - 1;
    };
    for (Input& input : listing_.inputs) {
        add(input.value);
    }
    std::ranges::for_each(listing_.outputs, add);
    const size_t firstTemporary = listing_.values.size();

    std::multimap<size_t, ValueId> vacantByWidth;
    for (Instruction& instruction : listing_.instructions) {
        for (ValueId& input : instruction.inputs) {
            if (--readsLeft[input] == 0 && renumbered.at(input) >= firstTemporary) {
                vacantByWidth.emplace(SizeOf(lanes[input]), renumbered.at(input));
            }
            input = renumbered.at(input);
        }
        ValueId& output = instruction.output;
        if (const auto vacant = vacantByWidth.find(SizeOf(lanes[output]));
            !renumbered.contains(output) && vacant != vacantByWidth.end()) {
            renumbered[output] = vacantByWidth.extract(vacant).mapped();
        }
        if (renumbered.contains(output)) {
            output = renumbered.at(output);
        } else {
            add(output);
        }
    }
}

void Program::LayOutBuffers() {
    std::vector<size_t> tiles(listing_.values.size(), 1); // how many each value's buffer holds
    for (const Input& input : listing_.inputs) {
        const size_t stretched = input.broadcaster.Period() > 1 ? 2 : 1;
        tiles[input.value] = input.broadcaster.IsWhole() ? 0 : stretched;
    }
    for (const ValueId output : listing_.outputs) {
        tiles[output] = 0;
    }

    size_t tileBytes = 0;
    size_t widest = 1;
    for (ValueId value = 0; value < tiles.size(); ++value) {
        tileBytes += tiles[value] * SizeOf(listing_.values[value]);
        widest = std::max(widest, SizeOf(listing_.values[value]));
    }
    const bool needsNoTiles = tileBytes == 0 && listing_.instructions.size() == 1;
    tile_ = needsNoTiles
                ? kMaxTensorBytes + 1
                : std::max(std::min(kTileBudget / std::max<size_t>(tileBytes, 1), kLongestTileBytes / widest) / kBlock,
                           size_t{1}) *
                      kBlock;

    size_t used = 0;
    for (ValueId value = 0; value < tiles.size(); ++value) {
        buffers_.push_back(used);
        used += std::max(tiles[value] * tile_, kBlock) * SizeOf(listing_.values[value]) + kWidestVector;
    }
    if (used > kStackBytes || tiles.size() > kMostValues) {
        throw armnn::UnimplementedException("the fused expression is too large");
    }
}

const std::string* Program::Run(const void* const* inputs, void* const* outputs, size_t begin, size_t end) const {
    Execution execution(*this, inputs, outputs);
    return execution.Run(begin, end);
}

size_t Program::LastOutput() const {
    return static_cast<size_t>(std::ranges::find(listing_.outputs, listing_.instructions.back().output) -
                               listing_.outputs.begin());
}

double Program::Nanoseconds() const {
    // A core moves about 100 bytes a nanosecond from its L2 cache, and a kernel takes about as long for 150.
    double total = 0;
    for (const Input& input : listing_.inputs) {
        total += static_cast<double>(SizeOf(listing_.values[input.value])) / 100;
    }
    for (const Instruction& instruction : listing_.instructions) {
        total += static_cast<double>(std::max(SizeOf(listing_.values[instruction.output]), sizeof(float))) / 150;
    }
    return total;
}

} // namespace tenon::neon
