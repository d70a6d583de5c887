#pragma once

#include "Device.hpp"
#include "Subgraph.hpp"
#include "WeightStore.hpp"
#include "WorkloadFactory.hpp"

#include <armnn/BackendOptions.hpp>

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace tenon {

/// What a backend is made of. One is made for each model, serves all its plans, and lasts as long as its workloads.
struct Backend {
    /// Its device or instruction set, for `tenon backends`.
    std::string description;

    WorkloadFactory factory;

    /// Null for a backend that works in host memory.
    std::shared_ptr<Device> device;

    /// Optional: makes fewer workloads than layers. If it throws, the subgraph's layers go to the next backend.
    std::function<Compilation(const SubgraphView&)> compile;

    /// If every backend of a list sets this, a new choice of free sizes redoes only the workloads that it changes, and
    /// weights take memory once. Without it, each choice is partitioned and compiled afresh, by one thread at a time.
    /// It promises three things: several threads may call the backend's functions at once; they read weights only under
    /// WeightStore::Read; and each Step from `compile` that has a free size can be remade.
    bool plansIncrementally = false;
};

/// The options that the user gave one backend. A value of the wrong type throws InvalidArgumentException, and the core
/// warns of options that the backend never asked for.
class TENON_API BackendSettings {
public:
    BackendSettings() = default;

    /// Takes the options that are addressed to `id`. Later ones override earlier ones.
    BackendSettings(const std::string& id, const std::vector<armnn::BackendOptions>& options);

    bool GetBool(const std::string& name, bool fallback);
    int64_t GetInteger(const std::string& name, int64_t fallback);
    float GetFloat(const std::string& name, float fallback);
    std::string GetString(const std::string& name, const std::string& fallback);

    /// The names that no getter has been asked for.
    const std::set<std::string>& Unread() const { return unread_; }

    /// The ids in the user's list, this backend's among them. Empty while backends are only listed or tested.
    std::vector<std::string> preferences;

    /// The most that the user allows this backend. Layer::precision and Operand::mayBeHalf say where that is safe.
    Precision precision = Precision::Exact;

    /// Whether `precision` is Half.
    bool reduceFp32ToFp16 = false;

    /// The model's, for packed weights.
    WeightStore weights;

private:
    const armnn::BackendOptions::Var* Take(const std::string& name);

    std::map<std::string, armnn::BackendOptions::Var> values_;
    std::set<std::string> unread_;
};

/// Makes a backend, or throws BackendUnavailableException to say why it can't run on this machine.
using BackendMaker = std::function<Backend(BackendSettings&)>;

/// Makes a backend known to the runtimes and models that are created from now on. Throws InvalidArgumentException if
/// the id is taken, or is not made of letters, digits, '_', '-' and '.'.
TENON_API void RegisterBackend(const std::string& id, BackendMaker maker);

/// Networks that use the backend go on working.
TENON_API void DeregisterBackend(const std::string& id);

} // namespace tenon
