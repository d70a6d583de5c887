#pragma once

#include "graph/Graph.hpp"
#include "plan/Partition.hpp"

#include <armnn/backends/ICustomAllocator.hpp>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tenon {

/// Index into Plan::memories. The host's is the first.
using MemoryId = size_t;
constexpr MemoryId kHost = 0;

/// Index into Plan::buffers.
using BufferId = size_t;

struct Memory {
    std::shared_ptr<Device> device; ///< null for the host
    std::string owner;              ///< "host", or a backend's id
    std::string label;              ///< how messages name the owner
    size_t arenaBytes = 0;
    size_t constantBytes = 0;
};

/// Room for a tensor, or for scratch, in one memory.
struct Buffer {
    enum class Home { Arena, Constant, Input, Output };

    MemoryId memory = kHost;
    size_t bytes = 0;
    Home home = Home::Arena;
    size_t offset = 0; ///< in the arena or among a device's constants; for a caller's buffer, the port's index
    std::shared_ptr<const void> constant = nullptr;

    // The actions between which it holds something.
    size_t firstUse = 0;
    size_t lastUse = 0;
};

/// Runs a workload, or else copies its one input to its one output.
struct Action {
    std::optional<Workload> workload;
    std::vector<std::optional<BufferId>> inputs; ///< none for one that the workload has packed
    std::vector<BufferId> outputs;
    std::optional<BufferId> scratch;
    std::vector<TensorId> tensors; ///< what the outputs hold; kNoTensor for a form of the backend's own
    std::string culprit;           ///< the layer and the backend to name if it fails
};

/// A compiled network. Nothing in it changes once it is made, so any number of runs can share it.
struct Plan {
    std::string origin;
    std::vector<NamedBackend> backends; ///< before the workloads, which may refer to them, so as to outlast those
    std::vector<Memory> memories;
    std::vector<Buffer> buffers;
    std::vector<Action> actions; ///< one for each of report.steps
    /// The report's, then the state's, and then the probes.
    std::vector<Port> inputs;
    std::vector<Port> outputs;
    std::shared_ptr<armnn::ICustomAllocator> hostAllocator; ///< of the host's arenas; null for our own
    NetworkReport report;
};

/// Gives each step its buffers, adds the copies between memories, and lays out the arenas.
Plan MakePlan(const Graph& graph, std::vector<NamedBackend> backends, Partitioning partitioning);

} // namespace tenon
