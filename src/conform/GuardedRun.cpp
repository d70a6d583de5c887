#include "conform/GuardedRun.hpp"

#include "plan/DeviceCalls.hpp"
#include "plan/Scheduling.hpp"
#include "rewrite/Passes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <deque>

namespace tenon::conform {
namespace {

using Bytes = std::vector<std::byte>;

/// Fills guards, and outputs before they are written. As a float it is huge, so that using it shows.
constexpr std::byte kJunk{0x7B};

class HostMemory final : public DeviceMemory {
public:
    explicit HostMemory(size_t bytes) : bytes_(bytes) {}
    void* Region(size_t offset, size_t /*bytes*/) override { return &bytes_[offset]; }
    void Upload(void* region, const void* host, size_t bytes) override { std::memcpy(region, host, bytes); }
    void Download(void* host, const void* region, size_t bytes) override { std::memcpy(host, region, bytes); }

private:
    AlignedVector<std::byte> bytes_;
};

/// One buffer in an allocation of its own, and a copy of what all of that should hold.
class GuardedBuffer {
public:
    GuardedBuffer(const Plan& plan, BufferId id, size_t guardBytes, size_t hostAlignment)
        : bytes_(plan.extents[id].bytes) {
        const Buffer& buffer = plan.schedule->buffers[id];
        const Device* device = plan.schedule->memories[buffer.memory].device.get();
        const size_t alignment =
            device == nullptr ? CacheAligned<std::byte>::kAlignment : std::max<size_t>(device->Alignment(), 1);
        offset_ = (guardBytes / alignment + 1) * alignment + (device == nullptr ? hostAlignment : 0);
        image_.assign(offset_ + bytes_ + guardBytes, kJunk);
        memory_ = device == nullptr ? std::make_unique<HostMemory>(image_.size())
                                    : AllocateOnDevice(*plan.schedule, buffer.memory, image_.size(), &Device::Allocate);
        whole_ = memory_->Region(0, image_.size());
        region_ = memory_->Region(offset_, bytes_);
        memory_->Upload(whole_, image_.data(), image_.size());
        memory_->Wait();
    }

    void* Region() const { return region_; }
    void Wait() { memory_->Wait(); }
    const std::byte* Content() const { return &image_[offset_]; }

    void Set(const void* content) {
        std::memcpy(&image_[offset_], content, bytes_);
        memory_->Upload(region_, content, bytes_);
        memory_->Wait();
    }

    /// Says what has changed that must not have, and takes note of the rest.
    std::optional<std::string> Inspect(bool isWritable) {
        Bytes now(image_.size());
        memory_->Download(now.data(), whole_, now.size());
        memory_->Wait();
        if (isWritable) {
            std::memcpy(&image_[offset_], &now[offset_], bytes_);
        }
        if (std::memcmp(now.data(), image_.data(), now.size()) == 0) {
            return std::nullopt;
        }
        const auto changed = static_cast<size_t>(std::ranges::mismatch(now, image_).in1 - now.begin());
        if (changed < offset_) {
            return "before the start of";
        }
        return changed < offset_ + bytes_ ? "into" : "past the end of";
    }

private:
    size_t bytes_;
    size_t offset_ = 0;
    Bytes image_;
    std::unique_ptr<DeviceMemory> memory_;
    void* whole_ = nullptr;
    void* region_ = nullptr;
};

class Runner {
public:
    Runner(const Plan& plan, const Case& testCase) : plan_(plan), case_(testCase) {
        // A kernel that takes a small operand for a large one must still land in the guards.
        size_t guardBytes = 1024;
        std::vector<size_t> alignments(plan.schedule->buffers.size(), sizeof(int64_t));
        for (const Extent& extent : plan.extents) {
            guardBytes = std::max(guardBytes, extent.bytes);
        }
        for (const Action& action : plan.schedule->actions) {
            if (action.scratch) {
                alignments[*action.scratch] = 0;
            }
        }
        for (BufferId id = 0; id < plan.schedule->buffers.size(); ++id) {
            const Buffer& buffer = plan.schedule->buffers[id];
            const bool isPort = buffer.home == Buffer::Home::Input || buffer.home == Buffer::Home::Output;
            if (isPort) {
                alignments[id] = GetDataTypeSize(
                    (buffer.home == Buffer::Home::Input ? plan.inputs : plan.outputs)[buffer.index].info.GetDataType());
            }
            GuardedBuffer& guarded = buffers_.emplace_back(plan, id, guardBytes, alignments[id]);
            if (buffer.home == Buffer::Home::Constant) {
                guarded.Set(buffer.constant.get());
            }
            if (buffer.home == Buffer::Home::Input) {
                guarded.Set(testCase.inputs.at(plan.inputs[buffer.index].tensor).Data());
            }
        }
    }

    Outcome Run() {
        for (const Action& action : plan_.schedule->actions) {
            if (!action.step) {
                buffers_[action.outputs[0]].Set(buffers_[action.inputs[0].value_or(0)].Content());
                continue;
            }
            std::vector<const void*> inputs(action.inputs.size());
            std::vector<void*> outputs(action.outputs.size());
            std::ranges::transform(action.inputs, inputs.begin(),
                                   [&](std::optional<BufferId> id) { return id ? buffers_[*id].Region() : nullptr; });
            std::ranges::transform(action.outputs, outputs.begin(), [&](BufferId id) { return buffers_[id].Region(); });
            const auto failure = FailureOf([&] {
                plan_.WorkloadOf(action).run(
                    {inputs, outputs, action.scratch ? buffers_[*action.scratch].Region() : nullptr});
                for (const BufferId id : action.outputs) {
                    buffers_[id].Wait();
                }
            });
            if (const auto fault = FindStrayWrite(action)) {
                return {Outcome::Kind::Misbehaved, *fault};
            }
            if (failure) {
                return {Outcome::Kind::Threw, *failure};
            }
        }

        Outcome outcome{.outputs = std::vector<Array>(case_.outputs.size())};
        for (BufferId id = 0; id < plan_.schedule->buffers.size(); ++id) {
            const Buffer& buffer = plan_.schedule->buffers[id];
            if (buffer.home == Buffer::Home::Output) {
                outcome.outputs[buffer.index] =
                    Array::FromBytes(case_.outputs[buffer.index].info, buffers_[id].Content(), plan_.extents[id].bytes);
            }
        }
        return outcome;
    }

private:
    std::optional<std::string> FindStrayWrite(const Action& action) {
        std::optional<std::string> fault;
        const auto inspect = [&](std::optional<BufferId> id, bool isWritable, const std::string& role) {
            if (const auto where = id ? buffers_[*id].Inspect(isWritable) : std::nullopt) {
                fault = fmt::format("it writes {} {}", *where, role);
            }
        };
        inspect(action.scratch, true, "its scratch");
        for (size_t slot = 0; slot < action.inputs.size(); ++slot) {
            inspect(action.inputs[slot], false, fmt::format("input {}", slot));
        }
        for (size_t slot = 0; slot < action.outputs.size(); ++slot) {
            inspect(action.outputs[slot], true, fmt::format("output {}", slot));
        }
        return fault;
    }

    const Plan& plan_;
    const Case& case_;
    std::deque<GuardedBuffer> buffers_;
};

} // namespace

Outcome RunGuarded(const NamedBackend& backend, const Case& testCase) {
    Graph graph = testCase.ToGraph();
    FoldConstants(graph, Folding());
    RemoveIdleClamps(graph);
    MakeChannelsLast(graph);

    // The partitioner warns of a backend that throws, and not of one that declines.
    std::vector<std::string> warnings;
    std::shared_ptr<const Plan> plan;
    const auto backends = std::make_shared<const std::vector<NamedBackend>>(1, backend);
    std::string refusal;
    try {
        plan =
            MakeSchedule(std::move(graph), backends, true, [&](const std::string& text) { warnings.push_back(text); });
    } catch (const armnn::InvalidArgumentException& error) {
        refusal = error.what();
    } catch (const DeviceFailure& failure) {
        return {Outcome::Kind::Misbehaved, "its device failed: " + failure.reason};
    }
    if (!warnings.empty()) {
        return {Outcome::Kind::Misbehaved, warnings[0]};
    }
    if (!plan) {
        return {Outcome::Kind::Refused, refusal};
    }

    Outcome outcome;
    if (const auto failure = FailureOf([&] { outcome = Runner(*plan, testCase).Run(); })) {
        return {Outcome::Kind::Misbehaved, "its device failed: " + *failure};
    }
    return outcome;
}

} // namespace tenon::conform
