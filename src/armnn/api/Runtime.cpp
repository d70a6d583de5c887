#include "api/DeviceSpec.hpp"
#include "api/LoadedNetwork.hpp"
#include "api/OptimizedNetwork.hpp"
#include "system/Log.hpp"

#include <tenon/Model.hpp>

#include <fmt/core.h>

#include <map>
#include <shared_mutex>

namespace armnn {
namespace {

class Runtime final : public IRuntime {
public:
    struct Entry {
        Entry(const tenon::OptimizedNetwork& optimized, const INetworkProperties& properties)
            : network(optimized, properties) {}

        tenon::LoadedNetwork network;
        std::shared_mutex inUse; ///< shared by each call in flight, and taken whole to unload
    };

    /// Keeps a network from being unloaded.
    struct Use {
        tenon::LoadedNetwork* operator->() const { return &entry->network; }

        std::shared_ptr<Entry> entry;
        std::shared_lock<std::shared_mutex> lock;
    };

    explicit Runtime(const CreationOptions& options) : spec(options) {}

    static Runtime& From(IRuntime& runtime) { return static_cast<Runtime&>(runtime); }
    static const Runtime& From(const IRuntime& runtime) { return static_cast<const Runtime&>(runtime); }

    NetworkId Add(std::shared_ptr<Entry> entry) {
        const std::scoped_lock lock(mutex_);
        networks_.emplace(nextId_, std::move(entry));
        return nextId_++;
    }

    /// Its entry is null if there is no such network.
    Use TryToUse(NetworkId id) const {
        const std::scoped_lock lock(mutex_);
        const auto found = networks_.find(id);
        return found == networks_.end() ? Use() : Use{found->second, std::shared_lock(found->second->inUse)};
    }

    Use operator[](NetworkId id) const {
        Use use = TryToUse(id);
        if (!use.entry) {
            throw InvalidArgumentException(fmt::format("no network with the id {} is loaded", id));
        }
        return use;
    }

    std::shared_ptr<Entry> Remove(NetworkId id) {
        const std::scoped_lock lock(mutex_);
        auto node = networks_.extract(id);
        return node ? std::move(node.mapped()) : nullptr;
    }

    tenon::DeviceSpec spec;

private:
    mutable std::mutex mutex_;
    std::map<NetworkId, std::shared_ptr<Entry>> networks_;
    NetworkId nextId_ = 0;
};

} // namespace

IRuntimePtr IRuntime::Create(const CreationOptions& options) { return {CreateRaw(options), Destroy}; }

IRuntime* IRuntime::CreateRaw(const CreationOptions& options) {
    if (options.m_ProtectedMode) {
        throw InvalidArgumentException("protected mode is not implemented");
    }
    if (options.m_ProfilingOptions.m_EnableProfiling || options.m_ProfilingOptions.m_TimelineEnabled) {
        throw InvalidArgumentException(
            "external and timeline profiling are not implemented; use IRuntime::GetProfiler");
    }
    if (options.m_GpuAccTunedParameters) {
        throw InvalidArgumentException("m_GpuAccTunedParameters is not implemented; use GpuAcc's option TuningFile");
    }
    return new Runtime(options);
}

void IRuntime::Destroy(IRuntime* runtime) { delete static_cast<Runtime*>(runtime); }

Status IRuntime::LoadNetwork(NetworkId& id, IOptimizedNetworkPtr network) {
    std::string ignored;
    return LoadNetwork(id, std::move(network), ignored);
}

Status IRuntime::LoadNetwork(NetworkId& id, IOptimizedNetworkPtr network, std::string& errorMessage) {
    return LoadNetwork(id, std::move(network), errorMessage, {MemorySource::Undefined, MemorySource::Undefined});
}

Status IRuntime::LoadNetwork(NetworkId& id, IOptimizedNetworkPtr network, std::string& errorMessage,
                             const INetworkProperties& properties) {
    const auto start = std::chrono::steady_clock::now();
    try {
        if (!network) {
            throw InvalidArgumentException("the optimized network is null");
        }
        const auto& optimized = tenon::OptimizedNetwork::From(*network);
        const auto profiler = std::static_pointer_cast<tenon::Profiler>(optimized.profiler);
        profiler->EnableProfiling(properties.m_ProfilingEnabled || profiler->IsProfilingEnabled());
        if (properties.m_OutputNetworkDetailsMethod != ProfilingDetailsMethod::Undefined) {
            profiler->EnableNetworkDetailsToStdOut(properties.m_OutputNetworkDetailsMethod);
        }
        id = Runtime::From(*this).Add(std::make_shared<Runtime::Entry>(optimized, properties));
        profiler->Record(tenon::Profiler::Phase::Load, start);
        return Status::Success;
    } catch (const Exception& error) {
        errorMessage = error.what();
    } catch (const std::bad_alloc&) {
        errorMessage = "there is not enough memory for the network";
    }
    tenon::Log(LogSeverity::Error, errorMessage);
    return Status::Failure;
}

Status IRuntime::UnloadNetwork(NetworkId id) {
    const std::shared_ptr<Runtime::Entry> entry = Runtime::From(*this).Remove(id);
    if (!entry) {
        tenon::Log(LogSeverity::Warning, fmt::format("no network with the id {} is loaded", id));
        return Status::Failure;
    }
    const std::scoped_lock waitForRuns(entry->inUse);
    return Status::Success;
}

TensorInfo IRuntime::GetInputTensorInfo(NetworkId id, LayerBindingId binding) const {
    TensorInfo info = Runtime::From(*this)[id]->inputs.PortOf(binding).info;
    info.SetConstant();
    return info;
}

TensorInfo IRuntime::GetOutputTensorInfo(NetworkId id, LayerBindingId binding) const {
    const Runtime::Use network = Runtime::From(*this)[id];
    return network->sizedOutputs.Info(network->outputs.PortOf(binding));
}

Status IRuntime::EnqueueWorkload(NetworkId id, const InputTensors& inputs, const OutputTensors& outputs,
                                 const std::vector<ImportedInputId>& importedInputs,
                                 const std::vector<ImportedOutputId>& importedOutputs) {
    try {
        const Runtime::Use network = Runtime::From(*this).TryToUse(id);
        if (!network.entry) {
            throw RuntimeException(fmt::format("no network with the id {} is loaded", id));
        }
        const tenon::Observer* listener = network->profiler->Listener();
        const auto start =
            listener == nullptr ? std::chrono::steady_clock::time_point() : std::chrono::steady_clock::now();
        const tenon::Executable::Lease workspace = network->executable->Borrow();
        const auto heldInputs =
            network->inputs.Bind(inputs, importedInputs, workspace->inputs, workspace->inputMemories);
        const auto heldOutputs =
            network->outputs.Bind(outputs, importedOutputs, workspace->outputs, workspace->outputMemories);
        network->sizedOutputs.Run(*workspace, network->state, listener, outputs);
        if (listener != nullptr) {
            network->profiler->Record(tenon::Profiler::Phase::Run, start);
        }
        if (network->debugger) {
            network->debugger->Show(*workspace);
        }
        return Status::Success;
    } catch (const RuntimeException& error) {
        tenon::Log(LogSeverity::Error, error.what());
        return Status::Failure;
    }
}

std::vector<ImportedInputId> IRuntime::ImportInputs(NetworkId id, const InputTensors& inputs, MemorySource source) {
    return Runtime::From(*this)[id]->inputs.Import(inputs, source);
}

std::vector<ImportedOutputId> IRuntime::ImportOutputs(NetworkId id, const OutputTensors& outputs, MemorySource source) {
    return Runtime::From(*this)[id]->outputs.Import(outputs, source);
}

void IRuntime::ClearImportedInputs(NetworkId id, const std::vector<ImportedInputId>& imported) {
    Runtime::From(*this)[id]->inputs.Clear(imported);
}

void IRuntime::ClearImportedOutputs(NetworkId id, const std::vector<ImportedOutputId>& imported) {
    Runtime::From(*this)[id]->outputs.Clear(imported);
}

void IRuntime::RegisterDebugCallback(NetworkId id, const DebugCallbackFunction& callback) {
    const Runtime::Use network = Runtime::From(*this)[id];
    if (network->debugger) {
        network->debugger->SetCallback(callback);
    } else {
        tenon::Log(LogSeverity::Warning,
                   "the debug callback won't be called, since the network was optimized without Debug");
    }
}

const IDeviceSpec& IRuntime::GetDeviceSpec() const { return Runtime::From(*this).spec; }

std::shared_ptr<IProfiler> IRuntime::GetProfiler(NetworkId id) const {
    const Runtime::Use network = Runtime::From(*this).TryToUse(id);
    return network.entry ? network->profiler : nullptr;
}

} // namespace armnn

void tenon::ResetState(armnn::IRuntime& runtime, armnn::NetworkId network) {
    armnn::Runtime::From(runtime)[network]->state.Reset();
}
