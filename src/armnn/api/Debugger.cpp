#include "api/Debugger.hpp"

#include "api/Network.hpp"
#include "graph/Order.hpp"

#include <nlohmann/json.hpp>

#include <iostream>
#include <span>

namespace tenon {

Debugger::Debugger(const armnn::INetwork& network, Graph& graph) {
    BindingDescriptor binding;
    binding.isProbe = true;
    for (const size_t index :
         Dependencies(graph.layers.size(), [&](size_t at) -> const Layer& { return graph.layers[at]; }).Sort()) {
        const Layer layer = graph.layers[index];
        const std::optional<armnn::LayerGuid> guid = GuidOf(network, index);
        if (!guid || layer.type == LayerType::Constant) {
            continue;
        }
        for (unsigned int slot = 0; slot < layer.outputs.size(); ++slot) {
            graph.layers.push_back(
                {LayerType::Output, Share(binding), {{layer.outputs[slot].id, {}}}, {}, layer.name, probes_.size()});
            probes_.push_back({*guid, slot, layer.name});
        }
    }
}

void Debugger::SetCallback(armnn::DebugCallbackFunction callback) {
    const std::scoped_lock lock(mutex_);
    callback_ = std::move(callback);
}

void Debugger::Show(const Workspace& workspace) {
    std::unique_lock lock(mutex_);
    const armnn::DebugCallbackFunction callback = callback_;
    lock.unlock();

    const std::vector<Array> hidden = workspace.HiddenOutputs();
    const auto arrays = std::span(hidden).last(probes_.size());
    for (size_t index = 0; index < probes_.size(); ++index) {
        if (!callback) {
            Print(probes_[index], arrays[index]);
            continue;
        }
        armnn::ITensorHandle handle(arrays[index].Info(), {std::shared_ptr<const void>(), arrays[index].Data()});
        callback(probes_[index].guid, probes_[index].slot, &handle);
    }
}

void Debugger::Print(const Probe& probe, const Array& array) {
    const nlohmann::ordered_json line = {{"layerGuid", probe.guid},
                                         {"layerName", probe.name},
                                         {"outputSlot", probe.slot},
                                         {"shape", DimsOf(array.Info())},
                                         {"data", array.ToReals()}};
    std::cout << line.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + "\n";
}

} // namespace tenon
