#pragma once

#include "api/OptimizedNetwork.hpp"
#include "run/Executable.hpp"
#include "run/State.hpp"

#include <armnn/IRuntime.hpp>

#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace tenon {

/// A network's inputs or its outputs, as IRuntime's callers name them: by binding id, or by the id of an import.
/// Pointer is `const void*` or `void*`. Every misuse throws InvalidArgumentException.
template <typename Pointer, typename Tensors>
class Bindings {
public:
    /// `source` is the kind of memory that tensors are in, unless an import names another. Throws MemoryImportException
    /// if the network can't take that kind.
    Bindings(const Executable& executable, const char* role, const std::vector<Port>& ports,
             armnn::MemorySource source);

    const Port& PortOf(armnn::LayerBindingId id) const { return ports_[IndexOf(id)]; }

    std::vector<unsigned int> Import(const Tensors& tensors, armnn::MemorySource source);
    void Clear(const std::vector<unsigned int>& ids);

    /// Fills the starts of `all` and `memories` for each port, and checks that each is given. An import wins over a
    /// tensor. The result must outlive the run.
    [[nodiscard]] std::vector<std::shared_ptr<void>> Bind(const Tensors& tensors,
                                                          const std::vector<unsigned int>& importedIds,
                                                          std::vector<Pointer>& all,
                                                          std::vector<MemoryId>& memories) const;

private:
    struct Bound {
        size_t port;
        Pointer address;
        MemoryId memory = kHost;
        std::shared_ptr<void> dmaBuf = nullptr; ///< keeps the handle that `address` is
    };

    size_t IndexOf(armnn::LayerBindingId id) const;
    Bound Check(const typename Tensors::value_type& tensor, MemoryId memory) const;
    Bound FindImport(unsigned int id) const;

    const Executable& executable_;
    const char* role_;
    const std::vector<Port>& ports_;
    MemoryId memory_; // which takes the tensors
    std::unordered_map<armnn::LayerBindingId, size_t> indices_;

    mutable std::mutex importMutex_;
    std::map<unsigned int, Bound> imports_;
    unsigned int nextImportId_ = 0;
};

/// A network's outputs whose shapes only a run knows. IRuntime's callers give each a tensor that is large enough.
class SizedOutputs {
public:
    explicit SizedOutputs(const Plan& plan);

    /// That of the latest run. Any other output's is its port's.
    TensorInfo Info(const Port& port) const;

    /// Runs a workspace whose public ports are bound, and copies such outputs to the starts of their tensors. The rest
    /// of each becomes 0. Throws InvalidArgumentException if one is too small.
    void Run(Workspace& workspace, State& state, const Observer* observer, const armnn::OutputTensors& tensors);

private:
    void Take(const Plan& plan, Span<const Variables::Value> values, const armnn::OutputTensors& tensors);

    mutable std::mutex mutex_;
    std::map<armnn::LayerBindingId, TensorInfo> latest_;
    bool isEmpty_ = true;
};

struct LoadedNetwork {
    LoadedNetwork(const OptimizedNetwork& optimized, const armnn::INetworkProperties& properties)
        : executable(optimized.executable),
          profiler(std::static_pointer_cast<Profiler>(optimized.profiler)),
          debugger(optimized.debugger),
          state(executable->GetPlan().firstState),
          inputs(*executable, "input", executable->GetPlan().inputs, properties.m_InputSource),
          outputs(*executable, "output", executable->GetPlan().outputs, properties.m_OutputSource),
          sizedOutputs(executable->GetPlan()) {}

    std::shared_ptr<const Executable> executable;
    std::shared_ptr<Profiler> profiler;
    std::shared_ptr<Debugger> debugger;
    State state;
    Bindings<const void*, armnn::InputTensors> inputs;
    Bindings<void*, armnn::OutputTensors> outputs;
    SizedOutputs sizedOutputs;
};

} // namespace tenon
