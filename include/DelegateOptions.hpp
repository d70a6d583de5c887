#pragma once

#include <armnn/ArmNN.hpp>
#include <armnn/Logging.hpp>
#include <armnn/Optional.hpp>

#include <string>
#include <utility>
#include <vector>

namespace armnnDelegate {

/// What TfLiteArmnnDelegateCreate can be asked for.
class DelegateOptions {
public:
    DelegateOptions() = default;

    DelegateOptions(armnn::Compute backend, const std::vector<armnn::BackendOptions>& backendOptions = {},
                    const armnn::Optional<armnn::LogSeverity>& severity = armnn::EmptyOptional())
        : DelegateOptions(std::vector<armnn::BackendId>{backend}, backendOptions, severity) {}

    DelegateOptions(std::vector<armnn::BackendId> backends,
                    const std::vector<armnn::BackendOptions>& backendOptions = {},
                    const armnn::Optional<armnn::LogSeverity>& severity = armnn::EmptyOptional())
        : DelegateOptions(std::move(backends), armnn::OptimizerOptionsOpaque(), severity) {
        m_RuntimeOptions.m_BackendOptions = backendOptions;
    }

    DelegateOptions(armnn::Compute backend, const armnn::OptimizerOptionsOpaque& optimizerOptions,
                    const armnn::Optional<armnn::LogSeverity>& severity = armnn::EmptyOptional(),
                    const armnn::Optional<armnn::DebugCallbackFunction>& callback = armnn::EmptyOptional())
        : DelegateOptions(std::vector<armnn::BackendId>{backend}, optimizerOptions, severity, callback) {}

    /// With the optimizer's Debug, `callback` gets each layer's outputs. A layer's GUID is its place in its partition.
    DelegateOptions(std::vector<armnn::BackendId> backends, armnn::OptimizerOptionsOpaque optimizerOptions,
                    const armnn::Optional<armnn::LogSeverity>& severity = armnn::EmptyOptional(),
                    const armnn::Optional<armnn::DebugCallbackFunction>& callback = armnn::EmptyOptional())
        : m_Backends(std::move(backends)),
          m_OptimizerOptions(std::move(optimizerOptions)),
          m_Severity(severity),
          m_DebugCallback(callback) {}

    /// From the keys of docs/delegate.md. Throws armnn::InvalidArgumentException, which names the key, for one that is
    /// unknown or refused, or has a wrong value. As in Arm NN, `reportError` is not called.
    TENON_API DelegateOptions(const char* const* keys, const char* const* values, size_t count,
                              void (*reportError)(const char*));

    const std::vector<armnn::BackendId>& GetBackends() const { return m_Backends; }
    void SetBackends(const std::vector<armnn::BackendId>& backends) { m_Backends = backends; }

    const std::string& GetDynamicBackendsPath() const { return m_RuntimeOptions.m_DynamicBackendsPath; }
    void SetDynamicBackendsPath(const std::string& path) { m_RuntimeOptions.m_DynamicBackendsPath = path; }

    bool GetGpuProfilingState() const { return m_RuntimeOptions.m_EnableGpuProfiling; }
    void SetGpuProfilingState(bool enabled) { m_RuntimeOptions.m_EnableGpuProfiling = enabled; }

    const std::vector<armnn::BackendOptions>& GetBackendOptions() const { return m_RuntimeOptions.m_BackendOptions; }
    void AddBackendOption(const armnn::BackendOptions& option) { m_RuntimeOptions.m_BackendOptions.push_back(option); }

    /// Whether a severity is set. Creating the delegate then sends the process's log to standard output.
    bool IsLoggingEnabled() const { return m_Severity.has_value(); }
    armnn::LogSeverity GetLoggingSeverity() const { return m_Severity.value(); }
    void SetLoggingSeverity(const armnn::LogSeverity& level) { m_Severity = level; }
    void SetLoggingSeverity(const std::string& level) { m_Severity = armnn::StringToLogLevel(level); }

    const armnn::OptimizerOptionsOpaque& GetOptimizerOptions() const { return m_OptimizerOptions; }
    void SetOptimizerOptions(const armnn::OptimizerOptionsOpaque& options) { m_OptimizerOptions = options; }

    const armnn::Optional<armnn::DebugCallbackFunction>& GetDebugCallbackFunction() const { return m_DebugCallback; }

    /// Whether each run writes its profile to standard output, as IProfiler::Print does.
    bool GetInternalProfilingState() const { return m_IsProfiled; }
    const armnn::ProfilingDetailsMethod& GetInternalProfilingDetail() const { return m_ProfilingDetail; }
    void SetInternalProfilingParams(bool enabled, const armnn::ProfilingDetailsMethod& detail) {
        m_IsProfiled = enabled;
        m_ProfilingDetail = detail;
    }

    /// A file for Graphviz, with a graph for each partition.
    const std::string& GetSerializeToDot() const { return m_DotFile; }
    void SetSerializeToDot(const std::string& file) { m_DotFile = file; }

    /// They hold the backends' options and their path too. Custom allocators are refused.
    const armnn::IRuntime::CreationOptions& GetRuntimeOptions() const { return m_RuntimeOptions; }
    void SetRuntimeOptions(const armnn::IRuntime::CreationOptions& options) { m_RuntimeOptions = options; }

    /// Whether it is an error that TFLite would keep an operator.
    bool TfLiteRuntimeFallbackDisabled() const { return m_IsFallbackDisabled; }
    void DisableTfLiteRuntimeFallback(bool disabled) { m_IsFallbackDisabled = disabled; }

private:
    std::vector<armnn::BackendId> m_Backends = {armnn::Compute::CpuAcc, armnn::Compute::CpuRef};
    armnn::IRuntime::CreationOptions m_RuntimeOptions;
    armnn::OptimizerOptionsOpaque m_OptimizerOptions;
    armnn::Optional<armnn::LogSeverity> m_Severity;
    armnn::Optional<armnn::DebugCallbackFunction> m_DebugCallback;
    bool m_IsProfiled = false;
    armnn::ProfilingDetailsMethod m_ProfilingDetail = armnn::ProfilingDetailsMethod::DetailsWithEvents;
    std::string m_DotFile;
    bool m_IsFallbackDisabled = false;
};

} // namespace armnnDelegate
