#include "run/Executable.hpp"

#include "system/LimitChecks.hpp"
#include "system/Locks.hpp"

#include <tenon/Elements.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace tenon {

WorkspacePool::Lease WorkspacePool::Borrow() {
    const std::scoped_lock lock(ShortLockOf(this));
    if (idle_.empty()) {
        idle_.reserve(count_ + 1);
        idle_.push_back(std::make_unique<Workspace>(hostAllocator_));
        ++count_;
    }
    Lease lease(idle_.back().release(), GiveBack{this});
    idle_.pop_back();
    return lease;
}

void WorkspacePool::GiveBack::operator()(Workspace* workspace) const noexcept {
    const std::scoped_lock lock(ShortLockOf(pool));
    pool->idle_.emplace_back(workspace);
}

void WorkspacePool::DropIdle() {
    std::vector<std::unique_ptr<Workspace>> dropped; // which goes after the lock does
    const std::scoped_lock lock(ShortLockOf(this));
    dropped.assign(std::move_iterator(idle_.begin()), std::move_iterator(idle_.end()));
    idle_.clear();
    count_ -= dropped.size();
}

Executable::Lease Executable::Borrow() const {
    Lease workspace = workspaces_->Borrow();
    workspace->Prepare(*plan_);
    return workspace;
}

void Executable::Reserve() const {
    const Lease workspace = Borrow();
    size_t portBytes = 0;
    for (const std::vector<Port>* ports : {&plan_->inputs, &plan_->outputs}) {
        for (const Port& port : *ports) {
            portBytes += port.info.GetNumBytes();
        }
    }
    CheckRoomFor(portBytes, "a run's inputs and outputs");
}

MemoryId MemoryOf(const Plan& plan, std::string_view backend) {
    const std::vector<Memory>& memories = plan.schedule->memories;
    const auto memory = std::ranges::find(memories, backend.empty() ? "host" : backend, &Memory::owner);
    if (memory == memories.end() && plan.schedule->callee) {
        throw armnn::InvalidArgumentException(WithOrigin(
            plan.Origin(), "a model with branches, loops or sizes that come from data takes only host memory"));
    }
    if (memory == memories.end()) {
        throw armnn::InvalidArgumentException(
            WithOrigin(plan.Origin(),
                       fmt::format("a buffer is on the device of {}, but no layer runs there", Printable(backend))));
    }
    return static_cast<MemoryId>(memory - memories.begin());
}

void CheckFit(const Plan& plan, const char* role, const Port& port, const TensorInfo& given, const void* data) {
    const auto refuse = [&](const std::string& fault) {
        const std::string name =
            port.name.empty() ? std::to_string(port.bindingId) : fmt::format("'{}'", Printable(port.name));
        throw armnn::InvalidArgumentException(
            WithOrigin(plan.Origin(), fmt::format("{} {} must be {}, but {}", role, name, ToString(port.info), fault)));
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
