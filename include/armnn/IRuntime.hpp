#pragma once

#include "BackendOptions.hpp"
#include "IAsyncExecutionCallback.hpp"
#include "INetwork.hpp"
#include "IProfiler.hpp"
#include "IWorkingMemHandle.hpp"
#include "MemorySources.hpp"
#include "Tensor.hpp"
#include "Types.hpp"
#include "TypesUtils.hpp"
#include "backends/ICustomAllocator.hpp"
#include "backends/IMemoryOptimizerStrategy.hpp"

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace armnn {

using namespace experimental; // programs say armnn::IWorkingMemHandle

class IRuntime;
class IGpuAccTunedParameters;
using IRuntimePtr = std::unique_ptr<IRuntime, void (*)(IRuntime*)>;

struct INetworkProperties {
    INetworkProperties(MemorySource inputSource, MemorySource outputSource, bool profilingEnabled = false,
                       ProfilingDetailsMethod detailsMethod = ProfilingDetailsMethod::Undefined,
                       bool externalMemoryManagementEnabled = false)
        : m_ProfilingEnabled(profilingEnabled),
          m_OutputNetworkDetailsMethod(detailsMethod),
          m_InputSource(inputSource),
          m_OutputSource(outputSource),
          m_ExternalMemoryManagementEnabled(externalMemoryManagementEnabled) {}

    /// The form that Arm NN had until 25.02.
    INetworkProperties(bool asyncEnabled, MemorySource inputSource, MemorySource outputSource,
                       bool profilingEnabled = false,
                       ProfilingDetailsMethod detailsMethod = ProfilingDetailsMethod::Undefined,
                       bool externalMemoryManagementEnabled = false)
        : INetworkProperties(inputSource, outputSource, profilingEnabled, detailsMethod,
                             externalMemoryManagementEnabled) {
        m_AsyncEnabled = asyncEnabled;
    }

    bool m_AsyncEnabled = false; ///< not needed: threads can share any network
    bool m_ProfilingEnabled;
    ProfilingDetailsMethod m_OutputNetworkDetailsMethod;
    MemorySource m_InputSource;
    MemorySource m_OutputSource;
    bool m_ExternalMemoryManagementEnabled; ///< not needed: the core always plans the memory of all backends
};

/// Holds loaded networks and runs them. Any of its functions may be called from several threads at once, also for the
/// same network.
class TENON_API IRuntime {
public:
    struct CreationOptions {
        /// Folders with backend plugins, separated by colons. They are searched before TENON_BACKEND_PATH.
        std::string m_DynamicBackendsPath;

        /// Options for every network that is optimized with this runtime's device spec. Model options override them.
        std::vector<BackendOptions> m_BackendOptions;

        bool m_EnableGpuProfiling = false; ///< reaches GpuAcc as its option KernelProfilingEnabled
        bool m_ProtectedMode = false;      ///< refused

        /// A network gets its host memory from the allocator of the first of its backends that has one.
        std::map<BackendId, std::shared_ptr<ICustomAllocator>> m_CustomAllocatorMap;
        std::map<BackendId, std::shared_ptr<IMemoryOptimizerStrategy>> m_MemoryOptimizerStrategyMap; ///< not needed
        std::shared_ptr<IGpuAccTunedParameters> m_GpuAccTunedParameters; ///< refused; GpuAcc has the option TuningFile

        /// Arm NN's timeline profiling, which is refused. IProfiler is separate from it.
        struct ExternalProfilingOptions {
            bool m_EnableProfiling = false;
            bool m_TimelineEnabled = false;
            std::string m_OutgoingCaptureFile;
            std::string m_IncomingCaptureFile;
            bool m_FileOnly = false;
            uint32_t m_CapturePeriod = LOWEST_CAPTURE_PERIOD;
            std::string m_FileFormat = "binary";
        };
        ExternalProfilingOptions m_ProfilingOptions;
    };

    static IRuntimePtr Create(const CreationOptions& options);
    static IRuntime* CreateRaw(const CreationOptions& options);
    static void Destroy(IRuntime* runtime);

    IRuntime(const IRuntime&) = delete;
    IRuntime& operator=(const IRuntime&) = delete;

    /// On failure the reason is logged, and put in `errorMessage`.
    Status LoadNetwork(NetworkId& id, IOptimizedNetworkPtr network);
    Status LoadNetwork(NetworkId& id, IOptimizedNetworkPtr network, std::string& errorMessage);
    Status LoadNetwork(NetworkId& id, IOptimizedNetworkPtr network, std::string& errorMessage,
                       const INetworkProperties& properties);

    /// Returns when the runs in flight have ended.
    Status UnloadNetwork(NetworkId id);

    /// It is marked constant, ready for a ConstTensor.
    TensorInfo GetInputTensorInfo(NetworkId id, LayerBindingId binding) const;
    TensorInfo GetOutputTensorInfo(NetworkId id, LayerBindingId binding) const;

    /// Runs the network once. Each input and output is given as a tensor, or by the id that importing it returned. If
    /// both are given, the import is used. Buffers need no alignment, and an output may overlap an input.
    ///
    /// Throws InvalidArgumentException if a tensor is missing or has the wrong shape or type. If the run itself fails,
    /// the reason is logged and the result is Status::Failure.
    Status EnqueueWorkload(NetworkId id, const InputTensors& inputs, const OutputTensors& outputs,
                           const std::vector<ImportedInputId>& importedInputs = {},
                           const std::vector<ImportedOutputId>& importedOutputs = {});

    /// Throws InvalidArgumentException if no such network is loaded.
    std::unique_ptr<IWorkingMemHandle> CreateWorkingMemHandle(NetworkId id) const;

    /// EnqueueWorkload for the handle's network.
    Status Execute(IWorkingMemHandle& handle, const InputTensors& inputs, const OutputTensors& outputs,
                   const std::vector<ImportedInputId>& importedInputs = {},
                   const std::vector<ImportedOutputId>& importedOutputs = {});

    /// Checks buffers once, for many runs. They must stay valid while their ids are used.
    std::vector<ImportedInputId> ImportInputs(NetworkId id, const InputTensors& inputs,
                                              MemorySource source = MemorySource::Undefined);
    std::vector<ImportedOutputId> ImportOutputs(NetworkId id, const OutputTensors& outputs,
                                                MemorySource source = MemorySource::Undefined);
    void ClearImportedInputs(NetworkId id, const std::vector<ImportedInputId>& imported);
    void ClearImportedOutputs(NetworkId id, const std::vector<ImportedOutputId>& imported);

    /// For a network that was optimized with Debug. It is called at the end of a run, for each output slot in turn.
    void RegisterDebugCallback(NetworkId id, const DebugCallbackFunction& callback);

    const IDeviceSpec& GetDeviceSpec() const;

    /// Null if no such network is loaded.
    std::shared_ptr<IProfiler> GetProfiler(NetworkId id) const;

protected:
    IRuntime() = default;
    ~IRuntime() = default;
};

} // namespace armnn
