#include "api/LoadedNetwork.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace tenon {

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
    CheckFit(executable_.GetPlan(), role_, ports_[port], tensor.second.GetInfo(), tensor.second.GetMemoryArea());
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

} // namespace tenon
