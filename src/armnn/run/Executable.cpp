#include "run/Executable.hpp"

#include "run/DeviceCalls.hpp"
#include "system/LimitChecks.hpp"

#include <tenon/Elements.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace tenon {

Executable::Executable(std::shared_ptr<const Plan> plan)
    : plan_(std::move(plan)), deviceConstants_(plan_->memories.size()), constantAddresses_(plan_->buffers.size()) {
    for (BufferId id = 0; id < plan_->buffers.size(); ++id) {
        const Buffer& buffer = plan_->buffers[id];
        if (buffer.home != Buffer::Home::Constant) {
            continue;
        }
        if (buffer.memory == kHost) {
            constantAddresses_[id] = const_cast<void*>(buffer.constant.get()); // only ever passed on as an input
            continue;
        }
        std::unique_ptr<DeviceMemory>& memory = deviceConstants_[buffer.memory];
        if (!memory) {
            memory = AllocateOnDevice(*plan_, buffer.memory, plan_->memories[buffer.memory].constantBytes,
                                      &Device::AllocateForConstants);
        }
        CallDevice(*plan_, buffer.memory, [&] {
            constantAddresses_[id] = memory->Region(buffer.offset, buffer.bytes);
            memory->Upload(constantAddresses_[id], buffer.constant.get(), buffer.bytes);
            memory->Wait();
        });
    }
    size_t runBytes = plan_->memories[kHost].arenaBytes;
    for (const std::vector<Port>* ports : {&plan_->inputs, &plan_->outputs}) {
        for (const Port& port : *ports) {
            runBytes += port.info.GetNumBytes();
        }
    }
    CheckRoomFor(runBytes, "a run's inputs, outputs and working memory");
    Borrow(); // so that a lack of memory shows now, and the first run allocates nothing
}

std::vector<double> Executable::Floors() const {
    std::vector<double> floors;
    for (const Action& action : plan_->actions) {
        floors.push_back(action.workload && action.workload->floor ? action.workload->floor() : 0);
    }
    return floors;
}

Executable::Lease Executable::Borrow() const {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) {
        idle_.reserve(contexts_.size() + 1);
        contexts_.push_back(std::make_unique<Context>(*plan_, constantAddresses_));
        idle_.push_back(contexts_.back().get());
    }
    Lease lease(idle_.back(), GiveBack{this});
    idle_.pop_back();
    lease->Reset();
    return lease;
}

void Executable::GiveBack::operator()(Context* context) const noexcept {
    const std::scoped_lock lock(owner->mutex_);
    owner->idle_.push_back(context);
}

MemoryId Executable::MemoryOf(std::string_view backend) const {
    const auto memory = std::ranges::find(plan_->memories, backend.empty() ? "host" : backend, &Memory::owner);
    if (memory == plan_->memories.end()) {
        throw armnn::InvalidArgumentException(
            WithOrigin(plan_->origin,
                       fmt::format("a buffer is on the device of {}, but no layer runs there", Printable(backend))));
    }
    return static_cast<MemoryId>(memory - plan_->memories.begin());
}

void Executable::CheckFit(const char* role, const Port& port, const TensorInfo& given, const void* data) const {
    const auto refuse = [&](const std::string& fault) {
        const std::string name =
            port.name.empty() ? std::to_string(port.bindingId) : fmt::format("'{}'", Printable(port.name));
        throw armnn::InvalidArgumentException(
            WithOrigin(plan_->origin, fmt::format("{} {} must be {}, but {}", role, name, ToString(port.info), fault)));
    };
    if (!given.GetShape().AreAllDimensionsSpecified()) {
        refuse("the tensor that was given has no complete shape");
    }
    if (PlainType(given.GetDataType()) != PlainType(port.info.GetDataType()) ||
        !SameButForOnes(given.GetShape(), port.info.GetShape())) {
        refuse(ToString(given) + " was given");
    }
    if (data == nullptr && port.info.GetNumElements() > 0) {
        refuse("its memory is null");
    }
}

} // namespace tenon
