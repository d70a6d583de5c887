#include "sdk/Registry.hpp"

#include <armnn/BackendHelper.hpp>
#include <armnn/BackendRegistry.hpp>

#include <fmt/format.h>

// What Arm NN's programs ask about backends as a whole. BackendHelper.cpp has the questions about layers.
namespace armnn {
namespace {

/// None for an unknown backend.
BackendCapabilities CapabilitiesOf(const BackendId& backend) {
    const LayerSupportHandle support(backend);
    if (!support.IsBackendRegistered()) {
        return BackendCapabilities(backend);
    }
    const TensorInfo floats({2, 2}, DataType::Float32);
    const TensorInfo halves({2, 2}, DataType::Float16);
    return {backend,
            {{"AsyncExecution", true},
             {"ConstantTensorsAsInputs", true},
             {"PreImportIOTensors", true},
             {"SingleAxisPacking", true},
             {"ExternallyManagedMemory", false},
             {"MultiAxisPacking", false},
             {"ProtectedContentAllocation", false},
             {"NonConstWeights", support.IsFullyConnectedSupported(floats, floats, floats, {}, {})},
             {"HasFp16", support.IsAdditionSupported(halves, halves, halves)}}};
}

} // namespace

BackendRegistry& BackendRegistryInstance() {
    static BackendRegistry registry;
    return registry;
}

BackendIdSet BackendRegistry::GetBackendIds() {
    BackendIdSet ids;
    for (const tenon::BackendEntry& entry : tenon::BackendsOfProcess()) {
        ids.insert(entry.id);
    }
    return ids;
}

bool BackendRegistry::IsBackendRegistered(const BackendId& id) { return GetBackendIds().contains(id); }
size_t BackendRegistry::Size() { return GetBackendIds().size(); }

std::string BackendRegistry::GetBackendIdsAsString() {
    std::set<std::string> sorted;
    for (const BackendId& id : GetBackendIds()) {
        sorted.insert(id.Get());
    }
    return fmt::format("{}", fmt::join(sorted, ", "));
}

Optional<const BackendOptions::BackendOption> GetCapability(const std::string& name,
                                                            const BackendCapabilities& capabilities) {
    for (size_t index = 0; index < capabilities.GetOptionCount(); ++index) {
        if (capabilities.GetOption(index).GetName() == name) {
            return capabilities.GetOption(index);
        }
    }
    return EmptyOptional();
}

Optional<const BackendOptions::BackendOption> GetCapability(const std::string& name, const BackendId& backend) {
    return GetCapability(name, CapabilitiesOf(backend));
}

bool HasCapability(const std::string& name, const BackendCapabilities& capabilities) {
    return GetCapability(name, capabilities).has_value();
}

bool HasCapability(const std::string& name, const BackendId& backend) {
    return GetCapability(name, backend).has_value();
}

bool HasMatchingCapability(const BackendOptions::BackendOption& wanted, const BackendCapabilities& capabilities) {
    const auto found = GetCapability(wanted.GetName(), capabilities);
    return found && found.value().GetValue() == wanted.GetValue();
}

bool HasMatchingCapability(const BackendOptions::BackendOption& wanted, const BackendId& backend) {
    return HasMatchingCapability(wanted, CapabilitiesOf(backend));
}

bool HasCapability(const BackendOptions::BackendOption& wanted, const BackendCapabilities& capabilities) {
    return HasMatchingCapability(wanted, capabilities);
}

bool HasCapability(const BackendOptions::BackendOption& wanted, const BackendId& backend) {
    return HasMatchingCapability(wanted, backend);
}

} // namespace armnn
