#include "api/LoadedNetwork.hpp"

#include <tenon/Elements.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace tenon {
namespace {

void CopyToStart(const Array& array, const Port& port, const armnn::OutputTensors& tensors) {
    const auto given = std::ranges::find(tensors, port.bindingId, &armnn::OutputTensors::value_type::first);
    const bool fits = given != tensors.end() && given->second.GetShape().AreAllDimensionsSpecified() &&
                      PlainType(given->second.GetDataType()) == PlainType(array.Info().GetDataType()) &&
                      given->second.GetNumBytes() >= array.Bytes() &&
                      (given->second.GetMemoryArea() != nullptr || given->second.GetNumBytes() == 0);
    if (!fits) {
        throw armnn::InvalidArgumentException(
            fmt::format("output {} ('{}') is {} in this run, and needs a tensor of that type and at least that size, "
                        "which is not imported",
                        port.bindingId, Printable(port.name), ToString(array.Info())));
    }
    auto* target = static_cast<std::byte*>(given->second.GetMemoryArea());
    std::byte* end = std::copy_n(static_cast<const std::byte*>(array.Data()), array.Bytes(), target);
    std::fill(end, target + given->second.GetNumBytes(), std::byte{0});
}

} // namespace

template <typename Pointer, typename Tensors>
Bindings<Pointer, Tensors>::Bindings(const Executable& executable, const char* role, const std::vector<Port>& ports)
    : executable_(executable), role_(role), ports_(ports) {
    for (size_t index = 0; index < ports.size(); ++index) {
        indices_.emplace(ports[index].bindingId, index);
    }
}

template <typename Pointer, typename Tensors>
size_t Bindings<Pointer, Tensors>::IndexOf(armnn::LayerBindingId id) const {
    const auto index = indices_.find(id);
    if (index == indices_.end()) {
        std::vector<armnn::LayerBindingId> known(ports_.size());
        std::ranges::transform(ports_, known.begin(), &Port::bindingId);
        throw armnn::InvalidArgumentException(
            fmt::format("no {} has the binding id {}; the ids are {}", role_, id, fmt::join(known, ", ")));
    }
    return index->second;
}

template <typename Pointer, typename Tensors>
auto Bindings<Pointer, Tensors>::Check(const typename Tensors::value_type& tensor) const -> Bound {
    const size_t port = IndexOf(tensor.first);
    if (!ports_[port].isSizedByRun) {
        CheckFit(executable_.GetPlan(), role_, ports_[port], tensor.second.GetInfo(), tensor.second.GetMemoryArea());
    }
    return {port, tensor.second.GetMemoryArea()};
}

template <typename Pointer, typename Tensors>
auto Bindings<Pointer, Tensors>::FindImport(unsigned int id) const -> Bound {
    const std::scoped_lock lock(importMutex_);
    const auto found = imports_.find(id);
    if (found == imports_.end()) {
        throw armnn::InvalidArgumentException(fmt::format("no imported {} has the id {}", role_, id));
    }
    return found->second;
}

template <typename Pointer, typename Tensors>
std::vector<unsigned int> Bindings<Pointer, Tensors>::Import(const Tensors& tensors) {
    for (const auto& tensor : tensors) {
        Check(tensor); // so that either all are imported or none
    }
    const std::scoped_lock lock(importMutex_);
    std::vector<unsigned int> ids;
    for (const auto& tensor : tensors) {
        ids.push_back(nextImportId_++);
        imports_.insert_or_assign(ids.back(), Check(tensor));
    }
    return ids;
}

template <typename Pointer, typename Tensors>
void Bindings<Pointer, Tensors>::Clear(const std::vector<unsigned int>& ids) {
    for (const unsigned int id : ids) {
        FindImport(id);
    }
    const std::scoped_lock lock(importMutex_);
    for (const unsigned int id : ids) {
        imports_.erase(id);
    }
}

template <typename Pointer, typename Tensors>
void Bindings<Pointer, Tensors>::Bind(const Tensors& tensors, const std::vector<unsigned int>& importedIds,
                                      std::vector<Pointer>& all) const {
    const std::span addresses(all.data(), ports_.size());
    // Null is a valid address for an empty tensor, so a port that is not bound yet is marked by one that no caller has.
    const Pointer unbound = &all;
    std::ranges::fill(addresses, unbound);
    for (const auto& tensor : tensors) {
        const Bound bound = Check(tensor);
        if (std::exchange(addresses[bound.port], bound.address) != unbound) {
            throw armnn::InvalidArgumentException(fmt::format("{} {} is given twice", role_, tensor.first));
        }
    }
    for (const unsigned int id : importedIds) {
        const Bound bound = FindImport(id);
        addresses[bound.port] = bound.address;
    }
    if (const auto missing = std::ranges::find(addresses, unbound); missing != addresses.end()) {
        const Port& port = ports_[static_cast<size_t>(missing - addresses.begin())];
        throw armnn::InvalidArgumentException(fmt::format("{} {} ('{}', {}) is not given", role_, port.bindingId,
                                                          Printable(port.name), ToString(port.info)));
    }
}

template class Bindings<const void*, armnn::InputTensors>;
template class Bindings<void*, armnn::OutputTensors>;

SizedOutputs::SizedOutputs(const Plan& plan) : isEmpty_(std::ranges::none_of(plan.outputs, &Port::isSizedByRun)) {}

TensorInfo SizedOutputs::Info(const Port& port) const {
    const std::scoped_lock lock(mutex_);
    const auto latest = latest_.find(port.bindingId);
    return latest == latest_.end() ? port.info : latest->second;
}

void SizedOutputs::Run(Workspace& workspace, State& state, const Observer* observer,
                       const armnn::OutputTensors& tensors) {
    if (isEmpty_) {
        state.Run(workspace, observer);
        return;
    }
    const Plan& plan = workspace.CurrentPlan();
    std::vector<Array>& arrays = workspace.ProgramVariables().spareOutputs;
    arrays.resize(plan.outputs.size());
    workspace.sizedOutputs = arrays;
    state.Run(workspace, observer);

    const std::scoped_lock lock(mutex_);
    for (size_t port = 0; port < arrays.size(); ++port) {
        if (plan.outputs[port].isSizedByRun) {
            latest_[plan.outputs[port].bindingId] = arrays[port].Info();
        }
    }
    for (size_t port = 0; port < arrays.size(); ++port) {
        if (plan.outputs[port].isSizedByRun) {
            CopyToStart(arrays[port], plan.outputs[port], tensors);
        }
    }
}

} // namespace tenon
