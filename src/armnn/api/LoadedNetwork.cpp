#include "api/LoadedNetwork.hpp"

#include <tenon/Elements.hpp>
#include <tenon/backend/DmaBuf.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <span>

namespace tenon {
namespace {

DmaBufImporter* ImporterOf(const Memory& memory) { return dynamic_cast<DmaBufImporter*>(memory.device.get()); }

/// The host's for ordinary memory, and else that of the first device that imports it.
MemoryId MemoryFor(const Plan& plan, armnn::MemorySource source) {
    if (source == armnn::MemorySource::Undefined || source == armnn::MemorySource::Malloc) {
        return kHost;
    }
    if (source != armnn::MemorySource::DmaBuf) {
        throw armnn::MemoryImportException(
            "DmaBufProtected and Gralloc memory are not implemented; use MemorySource::Malloc or MemorySource::DmaBuf");
    }
    const std::vector<Memory>& memories = plan.schedule->memories;
    const auto importer = std::ranges::find_if(memories, ImporterOf);
    if (importer == memories.end()) {
        throw armnn::MemoryImportException(
            plan.schedule->callee ? "a network with branches, loops or sizes that come from data takes no DmaBuf memory"
                                  : "no layer runs on a device that imports DmaBuf memory, as GpuAcc does where its "
                                    "driver has cl_arm_import_memory_dma_buf; use MemorySource::Malloc");
    }
    return static_cast<MemoryId>(importer - memories.begin());
}

void CopyToStart(const Variables::Value& value, const Port& port, const armnn::OutputTensors& tensors) {
    const auto given = std::ranges::find(tensors, port.bindingId, &armnn::OutputTensors::value_type::first);
    const bool fits = given != tensors.end() && given->second.GetShape().AreAllDimensionsSpecified() &&
                      PlainType(given->second.GetDataType()) == PlainType(value.info->GetDataType()) &&
                      given->second.GetNumBytes() >= value.bytes &&
                      (given->second.GetMemoryArea() != nullptr || given->second.GetNumBytes() == 0);
    if (!fits) {
        throw armnn::InvalidArgumentException(
            fmt::format("output {} ('{}') is {} in this run, and needs a tensor of that type and at least that size, "
                        "which is not imported",
                        port.bindingId, Printable(port.name), ToString(*value.info)));
    }
    auto* target = static_cast<std::byte*>(given->second.GetMemoryArea());
    std::byte* end = std::copy_n(static_cast<const std::byte*>(value.data), value.bytes, target);
    std::fill(end, target + given->second.GetNumBytes(), std::byte{0});
}

} // namespace

template <typename Pointer, typename Tensors>
Bindings<Pointer, Tensors>::Bindings(const Executable& executable, const char* role, const std::vector<Port>& ports,
                                     armnn::MemorySource source)
    : executable_(executable), role_(role), ports_(ports), memory_(MemoryFor(executable.GetPlan(), source)) {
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
auto Bindings<Pointer, Tensors>::Check(const typename Tensors::value_type& tensor, MemoryId memory) const -> Bound {
    const size_t port = IndexOf(tensor.first);
    if (!ports_[port].isSizedByRun) {
        CheckFit(executable_.GetPlan(), role_, ports_[port], tensor.second.GetInfo(), tensor.second.GetMemoryArea());
    }
    if (memory == kHost || ports_[port].info.GetNumBytes() == 0) {
        return {port, tensor.second.GetMemoryArea()};
    }

    // As in Arm NN, such a tensor points at the file descriptor.
    int descriptor = -1;
    std::memcpy(&descriptor, tensor.second.GetMemoryArea(), sizeof(descriptor));
    const std::shared_ptr<void> handle = ImporterOf(executable_.GetPlan().schedule->memories[memory])
                                             ->ImportDmaBuf(descriptor, ports_[port].info.GetNumBytes());
    return {port, handle.get(), memory, handle};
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
std::vector<unsigned int> Bindings<Pointer, Tensors>::Import(const Tensors& tensors, armnn::MemorySource source) {
    const MemoryId memory =
        source == armnn::MemorySource::Undefined ? memory_ : MemoryFor(executable_.GetPlan(), source);
    std::vector<Bound> checked; // so that either all are imported or none
    for (const auto& tensor : tensors) {
        checked.push_back(Check(tensor, memory));
    }
    const std::scoped_lock lock(importMutex_);
    std::vector<unsigned int> ids;
    for (Bound& bound : checked) {
        ids.push_back(nextImportId_++);
        imports_.insert_or_assign(ids.back(), std::move(bound));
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
std::vector<std::shared_ptr<void>>
Bindings<Pointer, Tensors>::Bind(const Tensors& tensors, const std::vector<unsigned int>& importedIds,
                                 std::vector<Pointer>& all, std::vector<MemoryId>& memories) const {
    const std::span addresses(all.data(), ports_.size());
    // Null is a valid address for an empty tensor, so a port that is not bound yet is marked by one that no caller has.
    const Pointer unbound = &all;
    std::ranges::fill(addresses, unbound);
    std::vector<std::shared_ptr<void>> dmaBufs;
    const auto replace = [&](const Bound& bound) {
        if (bound.dmaBuf) {
            dmaBufs.push_back(bound.dmaBuf);
        }
        memories[bound.port] = bound.memory;
        return std::exchange(addresses[bound.port], bound.address);
    };
    for (const auto& tensor : tensors) {
        if (replace(Check(tensor, memory_)) != unbound) {
            throw armnn::InvalidArgumentException(fmt::format("{} {} is given twice", role_, tensor.first));
        }
    }
    for (const unsigned int id : importedIds) {
        replace(FindImport(id));
    }
    if (const auto missing = std::ranges::find(addresses, unbound); missing != addresses.end()) {
        const Port& port = ports_[static_cast<size_t>(missing - addresses.begin())];
        throw armnn::InvalidArgumentException(fmt::format("{} {} ('{}', {}) is not given", role_, port.bindingId,
                                                          Printable(port.name), ToString(port.info)));
    }
    return dmaBufs;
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
    const auto take = [&](Span<const Variables::Value> values) { Take(workspace.CurrentPlan(), values, tensors); };
    workspace.takeSizedOutputs = std::ref(take);
    state.Run(workspace, observer);
}

void SizedOutputs::Take(const Plan& plan, Span<const Variables::Value> values, const armnn::OutputTensors& tensors) {
    const std::scoped_lock lock(mutex_);
    for (size_t port = 0; port < plan.outputs.size(); ++port) {
        if (plan.outputs[port].isSizedByRun) {
            latest_[plan.outputs[port].bindingId] = *values[port].info;
        }
    }
    for (size_t port = 0; port < plan.outputs.size(); ++port) {
        if (plan.outputs[port].isSizedByRun) {
            CopyToStart(values[port], plan.outputs[port], tensors);
        }
    }
}

} // namespace tenon
