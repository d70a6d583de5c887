#include "run/State.hpp"

#include <fmt/format.h>

namespace tenon {

void State::Run(Workspace& workspace, const Observer* observer) {
    const Plan& plan = workspace.CurrentPlan();
    if (plan.firstState.empty()) {
        workspace.Run(observer);
        return;
    }

    const std::scoped_lock lock(turn_);
    now_.resize(plan.firstState.size());
    next_.resize(now_.size());
    for (size_t index = 0; index < now_.size(); ++index) {
        const Array& first = plan.firstState[index];
        if (hasRun_ && now_[index].Info() != first.Info()) {
            throw armnn::InvalidArgumentException(WithOrigin(
                plan.Origin(), fmt::format("the session's state is {}, and these inputs need {}: reset it first",
                                           ToString(now_[index].Info()), ToString(first.Info()))));
        }
        if (!hasRun_) {
            now_[index] = first;
            next_[index] = first;
        }
        workspace.inputs[plan.inputs.size() + index] = now_[index].Data();
        workspace.outputs[plan.outputs.size() + index] = next_[index].Data();
    }
    workspace.Run(observer);
    now_.swap(next_);
    hasRun_ = true;
}

void State::Reset() {
    const std::scoped_lock lock(turn_);
    hasRun_ = false;
}

} // namespace tenon
