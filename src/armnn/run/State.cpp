#include "run/State.hpp"

namespace tenon {

std::vector<Array> FirstState(const NetworkReport& report) {
    std::vector<Array> arrays;
    arrays.reserve(report.state.size());
    for (const Port& port : report.state) {
        arrays.push_back(Array::FromReals(port.info, std::vector<float>(port.info.GetNumElements())));
    }
    return arrays;
}

void State::Run(Context& context, const Observer* observer) {
    if (report_.state.empty()) {
        context.Run(observer);
        return;
    }
    const std::scoped_lock lock(mutex_);
    for (size_t index = 0; index < now_.size(); ++index) {
        context.inputs[report_.inputs.size() + index] = now_[index].Data();
        context.outputs[report_.outputs.size() + index] = next_[index].Data();
    }
    context.Run(observer);
    now_.swap(next_);
}

void State::Reset() {
    const std::scoped_lock lock(mutex_);
    now_ = FirstState(report_);
}

} // namespace tenon
