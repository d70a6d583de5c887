#include "delegate/Settings.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tenon::delegate {
namespace {

constexpr const char* kReference = "CpuRef";

void RefuseIf(bool isSet, const char* option) {
    if (isSet) {
        throw armnn::InvalidArgumentException(fmt::format("the delegate doesn't implement the option {}", option));
    }
}

/// Starts the backends, and no others. Throws InvalidArgumentException if none starts, or if one has a wrong option.
void StartBackends(const ModelOptions& options) {
    const armnn::INetworkPtr network = armnn::INetwork::Create();
    armnn::IOutputSlot& tensor = network->AddInputLayer(0)->GetOutputSlot(0);
    tensor.SetTensorInfo({{1}, DataType::Float32});
    tensor.Connect(network->AddOutputLayer(0)->GetInputSlot(0));
    const Model model(*network, options);
}

/// Arm NN's programs list backends that a machine may lack.
std::vector<std::string> AvailableBackends(const armnnDelegate::DelegateOptions& given) {
    std::vector<std::string> available;
    std::vector<std::string> faults;
    for (const armnn::BackendId& id : given.GetBackends()) {
        if (std::ranges::count(available, id.Get()) > 0) {
            continue;
        }
        try {
            StartBackends({.backends = {id.Get()}, .threads = 1, .backendPaths = {given.GetDynamicBackendsPath()}});
            available.push_back(id.Get());
        } catch (const armnn::InvalidArgumentException& error) {
            faults.emplace_back(error.what());
        }
    }
    if (available.empty()) {
        throw armnn::InvalidArgumentException(faults.empty() ? "the list of backends is empty"
                                                             : fmt::to_string(fmt::join(faults, "\n")));
    }
    for (const std::string& fault : faults) {
        ARMNN_LOG(warning) << fault;
    }
    return available;
}

ModelOptions ModelOptionsOf(const armnnDelegate::DelegateOptions& given) {
    const armnn::OptimizerOptionsOpaque& optimizer = given.GetOptimizerOptions();
    ModelOptions options;
    options.backends = AvailableBackends(given);
    options.backendPaths = {given.GetDynamicBackendsPath()};
    options.fusion = !optimizer.GetDebugEnabled(); // so that each layer's outputs can be shown
    options.reduceFp32ToFp16 = optimizer.GetReduceFp32ToFp16();
    for (const armnn::ModelOptions& groups : {given.GetBackendOptions(), optimizer.GetModelOptions()}) {
        // Arm NN's programs put these two names where a backend's would be. The reader always infers shapes.
        std::ranges::copy_if(
            groups, std::back_inserter(options.backendOptions), [](const armnn::BackendOptions& group) {
                return group.GetBackendId() != "ShapeInferenceMethod" && group.GetBackendId() != "AllowExpandedDims";
            });
    }
    return options;
}

} // namespace

Settings::Settings(armnnDelegate::DelegateOptions options) : given(std::move(options)) {
    RefuseIf(given.GetOptimizerOptions().GetDebugToFileEnabled(), "DebugToFile");
    RefuseIf(given.GetOptimizerOptions().GetReduceFp32ToBf16(), "ReduceFp32ToBf16");
    RefuseIf(!given.GetRuntimeOptions().m_CustomAllocatorMap.empty(), "m_CustomAllocatorMap");
    armnn::IRuntime::Create(given.GetRuntimeOptions()); // which refuses what no runtime has
    if (given.IsLoggingEnabled()) {
        armnn::ConfigureLogging(true, true, given.GetLoggingSeverity());
    }

    running = ModelOptionsOf(given);
    StartBackends(running); // or else a wrong option would only leave all nodes to the host
    claiming = running;
    if (std::ranges::any_of(given.GetBackends(), [](const armnn::BackendId& id) { return id != kReference; })) {
        std::erase(claiming.backends, kReference);
    }
}

bool Settings::PrefersReference() const {
    return std::ranges::count(running.backends, kReference) > 0 && running.backends.back() != kReference;
}

} // namespace tenon::delegate
