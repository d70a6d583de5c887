#include "api/OptimizedNetwork.hpp"

#include "api/DeviceSpec.hpp"
#include "api/Network.hpp"
#include "model/Compiler.hpp"
#include "rewrite/Passes.hpp"

#include <fmt/core.h>

#include <iostream>

namespace armnn {
namespace {

using tenon::OptimizedNetwork;

void RefuseIf(bool isSet, const char* option) {
    if (isSet) {
        throw InvalidArgumentException(fmt::format("the optimizer option {} is not implemented", option));
    }
}

tenon::CompileOptions Translate(const INetwork& network, const std::vector<BackendId>& preferences,
                                const tenon::DeviceSpec& spec, const OptimizerOptionsOpaque& options) {

    RefuseIf(options.GetDebugToFileEnabled(), "DebugToFile");
    RefuseIf(options.GetReduceFp32ToBf16(), "ReduceFp32ToBf16");

    tenon::CompileOptions translated;
    for (const BackendId& id : preferences) {
        translated.preferences.push_back(id.Get());
        if (const auto allocator = spec.allocators.find(id);
            allocator != spec.allocators.end() && !translated.hostAllocator) {
            translated.hostAllocator = allocator->second;
        }
    }
    translated.shapeRules = tenon::ShapeRulesOf(network);
    for (const ModelOptions& groups : {spec.options, options.GetModelOptions()}) {
        for (const BackendOptions& group : groups) {
            // Arm NN's programs put these two names where a backend's would be.
            if (group.GetBackendId() == "ShapeInferenceMethod" || group.GetBackendId() == "AllowExpandedDims") {
                tenon::ReadShapeRules(group, translated.shapeRules);
            } else {
                translated.backendOptions.push_back(group);
            }
        }
    }
    translated.shapeRules.mayInfer |= options.GetShapeInferenceMethod() == ShapeInferenceMethod::InferAndValidate;
    translated.shapeRules.allowExpandedDims |= options.GetAllowExpandedDims();
    translated.precision = options.GetReduceFp32ToFp16() ? tenon::Precision::Half : tenon::Precision::Exact;
    translated.skipUnknownBackends = true;
    translated.whereToSeeWhy = "Optimize's messages say why";
    return translated;
}

std::string LabelOf(const tenon::LayerReport& layer) {
    return fmt::format("layer {} '{}' ({})", layer.index, tenon::Printable(layer.name), NameOf(layer.type));
}

} // namespace

IOptimizedNetworkPtr Optimize(const INetwork& network, const std::vector<BackendId>& preferences,
                              const IDeviceSpec& deviceSpec, const OptimizerOptionsOpaque& options,
                              Optional<std::vector<std::string>&> messages) {
    const auto* spec = dynamic_cast<const tenon::DeviceSpec*>(&deviceSpec);
    if (spec == nullptr) {
        throw InvalidArgumentException("the device spec must come from IRuntime::GetDeviceSpec");
    }

    const auto start = std::chrono::steady_clock::now();
    std::vector<std::string> said;
    const auto handOver = [&] {
        if (messages) {
            messages.value().insert(messages.value().end(), said.begin(), said.end());
        }
    };
    try {
        const tenon::CompileOptions translated = Translate(network, preferences, *spec, options);
        tenon::Graph graph = tenon::GraphOf(network);
        const auto debugger = options.GetDebugEnabled() ? std::make_shared<tenon::Debugger>(network, graph) : nullptr;
        auto optimized =
            std::make_unique<OptimizedNetwork>(tenon::Compile(std::move(graph), spec->registry, translated, said));
        optimized->source = tenon::GraphOf(network);
        optimized->shapeRules = translated.shapeRules;
        optimized->debugger = debugger;
        optimized->profiler->EnableProfiling(options.GetProfilingEnabled());
        for (const tenon::LayerReport& layer : optimized->executable->Report().layers) {
            for (const tenon::Refusal& refusal : layer.refusals) {
                said.push_back(fmt::format("{} runs on {}: {} {}", LabelOf(layer), layer.backend, refusal.backend,
                                           refusal.reason));
            }
        }
        std::static_pointer_cast<tenon::Profiler>(optimized->profiler)->Record(tenon::Profiler::Phase::Optimize, start);
        handOver();
        return {optimized.release(), IOptimizedNetwork::Destroy};
    } catch (const Exception& error) {
        said.emplace_back(error.what());
        handOver();
        throw;
    }
}

void IOptimizedNetwork::Destroy(IOptimizedNetwork* network) { delete static_cast<OptimizedNetwork*>(network); }

Status IOptimizedNetwork::PrintGraph() const {
    for (const tenon::LayerReport& layer : OptimizedNetwork::From(*this).executable->Report().layers) {
        std::cout << fmt::format("{} on {}: {}\n", LabelOf(layer), layer.backend, layer.workload);
    }
    return Status::Success;
}

Status IOptimizedNetwork::SerializeToDot(std::ostream& stream) const {
    tenon::WriteDot(OptimizedNetwork::From(*this).executable->Report(), stream);
    return stream.good() ? Status::Success : Status::Failure;
}

void IOptimizedNetwork::ExecuteStrategy(IStrategy& strategy) const {
    tenon::Graph graph = OptimizedNetwork::From(*this).source;
    tenon::ResolveForGood(graph, OptimizedNetwork::From(*this).shapeRules);
    tenon::MakeNetwork(std::move(graph))->ExecuteStrategy(strategy);
}

LayerGuid IOptimizedNetwork::GetGuid() const { return OptimizedNetwork::From(*this).guid; }
size_t IOptimizedNetwork::GetNumInputs() const {
    return OptimizedNetwork::From(*this).executable->Report().inputs.size();
}
size_t IOptimizedNetwork::GetNumOutputs() const {
    return OptimizedNetwork::From(*this).executable->Report().outputs.size();
}
const std::shared_ptr<IProfiler>& IOptimizedNetwork::GetProfiler() const {
    return OptimizedNetwork::From(*this).profiler;
}

std::string OptimizerOptions::ToString() const {
    std::string text =
        fmt::format("ReduceFp32ToFp16: {}\nReduceFp32ToBf16: {}\nDebug: {}\nDebugToFile: {}\nShapeInferenceMethod: {}\n"
                    "ImportEnabled: {}\nExportEnabled: {}\nProfilingEnabled: {}\nAllowExpandedDims: {}\n",
                    m_ReduceFp32ToFp16, m_ReduceFp32ToBf16, m_Debug, m_DebugToFile,
                    m_shapeInferenceMethod == ShapeInferenceMethod::ValidateOnly ? "ValidateOnly" : "InferAndValidate",
                    m_ImportEnabled, m_ExportEnabled, m_ProfilingEnabled, m_AllowExpandedDims);
    for (const BackendOptions& group : m_ModelOptions) {
        for (size_t index = 0; index < group.GetOptionCount(); ++index) {
            const auto& option = group.GetOption(index);
            text +=
                fmt::format("{}.{}: {}\n", group.GetBackendId().Get(), option.GetName(), option.GetValue().ToString());
        }
    }
    return text;
}

} // namespace armnn
