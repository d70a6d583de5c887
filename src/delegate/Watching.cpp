#include "delegate/Watching.hpp"

#include "api/Profiler.hpp"

#include <armnn/backends/ITensorHandle.hpp>

#include <nlohmann/json.hpp>

#include <iostream>
#include <sstream>

namespace tenon::delegate {
namespace {

/// Shows the tensors that a run writes.
class TensorViewer {
public:
    TensorViewer(const NetworkReport& report, const armnnDelegate::DelegateOptions& options)
        : report_(report), callback_(options.GetDebugCallbackFunction()) {
        for (size_t layer = 0; layer < report.layers.size(); ++layer) {
            for (unsigned int slot = 0; slot < report.layers[layer].outputs.size(); ++slot) {
                writers_[report.layers[layer].outputs[slot].id] = {layer, slot};
            }
        }
    }

    void operator()(TensorId tensor, const void* data) const {
        const auto writer = writers_.find(tensor);
        if (writer == writers_.end()) {
            return;
        }
        const auto [layer, slot] = writer->second;
        const TensorInfo& info = report_.layers[layer].outputs[slot].info;
        if (callback_.has_value()) {
            armnn::ITensorHandle handle(info, {std::shared_ptr<const void>(), data});
            callback_.value()(layer, slot, &handle);
            return;
        }
        const nlohmann::ordered_json line = {{"layerGuid", layer},
                                             {"layerName", report_.layers[layer].name},
                                             {"outputSlot", slot},
                                             {"shape", DimsOf(info)},
                                             {"data", Array::FromBytes(info, data, info.GetNumBytes()).ToReals()}};
        std::cout << line.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + "\n" << std::flush;
    }

private:
    const NetworkReport& report_;
    const armnn::Optional<armnn::DebugCallbackFunction>& callback_;
    std::map<TensorId, std::pair<size_t, unsigned int>> writers_; // a layer and its slot
};

bool IsProfiled(const armnnDelegate::DelegateOptions& options) {
    return options.GetInternalProfilingState() || options.GetOptimizerOptions().GetProfilingEnabled();
}

} // namespace

bool AreRunsWatched(const armnnDelegate::DelegateOptions& options) {
    return IsProfiled(options) || options.GetOptimizerOptions().GetDebugEnabled();
}

void RunWatched(const Model& model, Span<const PortBuffer> inputs, std::vector<Array>& outputs,
                const armnnDelegate::DelegateOptions& options) {
    std::vector<Array> arrays;
    for (const Port& port : model.Inputs()) {
        arrays.push_back(Array::FromBytes(port.info, inputs[arrays.size()].address, port.info.GetNumBytes()));
    }
    Profiler profiler(model.Report());
    profiler.EnableProfiling(IsProfiled(options));
    profiler.EnableNetworkDetailsToStdOut(options.GetInternalProfilingDetail());
    Observer observer = IsProfiled(options) ? *profiler.Listener() : Observer();
    if (options.GetOptimizerOptions().GetDebugEnabled()) {
        observer.onTensor = TensorViewer(model.Report(), options);
    }

    const auto start = std::chrono::steady_clock::now();
    model.Run(arrays, outputs, &observer);
    if (IsProfiled(options)) {
        profiler.Record(Profiler::Phase::Run, start);
        std::ostringstream profile; // so that those of several threads don't mix
        profiler.Print(profile);
        std::cout << profile.str() << std::flush;
    }
}

} // namespace tenon::delegate
