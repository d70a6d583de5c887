#pragma once

#include "graph/Graph.hpp"
#include "plan/Callee.hpp"
#include "plan/Partition.hpp"

#include <optional>

namespace tenon {

/// A model's, in the order of preference.
using Backends = std::shared_ptr<const std::vector<NamedBackend>>;

/// Index into Schedule::memories. The host's is the first.
using MemoryId = size_t;
constexpr MemoryId kHost = 0;

/// Index into Schedule::buffers.
using BufferId = size_t;

struct Memory {
    std::shared_ptr<Device> device; ///< null for the host
    std::string owner;              ///< "host", or a backend's id
    std::string label;              ///< how messages name the owner
    size_t alignment = CacheAligned<std::byte>::kAlignment;
    size_t constantBytes = 0;
};

/// Room for a tensor, or for scratch, in one memory.
struct Buffer {
    enum class Home {
        Arena,
        Constant,
        Table, ///< the plan's own: a tensor that follows from the free sizes alone
        Input,
        Output,
    };

    MemoryId memory = kHost;
    Size bytes = 0; ///< 0 for scratch, whose size is the workloads'
    Home home = Home::Arena;
    size_t index = 0; ///< of the port, or into Schedule::tables

    std::shared_ptr<const void> constant = nullptr; ///< its elements on the host
    std::shared_ptr<const void> region = nullptr;   ///< where workloads find a constant, in its memory

    // The actions between which it holds something.
    size_t firstUse = 0;
    size_t lastUse = 0;
};

/// How the workload for some layers is made. Steps that are alike may have the same.
struct Recipe {
    size_t backend = 0;
    std::vector<size_t> layers = {}; ///< of the first such step
    Sizes freeSizes = {};            ///< all that those layers have
    std::function<Workload(Span<const Layer>)> remake = nullptr;
};

/// Layers that run as one workload.
struct ScheduledStep {
    std::vector<size_t> layers;
    size_t recipe = 0;
};

/// Runs a step's workload, or else copies its one input to its one output.
struct Action {
    std::optional<size_t> step;
    std::vector<std::optional<BufferId>> inputs; ///< none for one that the workload has packed
    std::vector<BufferId> outputs;
    std::optional<BufferId> scratch = std::nullopt;
    std::vector<TensorId> tensors = {}; ///< what the outputs hold; kNoTensor for a form of the backend's own
};

/// A port's buffer on a device, which an action copies to or from the caller's.
struct Twin {
    BufferId buffer;
    size_t action;
    bool isOnlyUse; ///< nothing else reads the caller's
};

struct ScheduledPort {
    Port port;    ///< with 1 for each free size
    size_t layer; ///< an Input or an Output
    BufferId buffer;
    std::optional<Twin> twin = std::nullopt;
};

/// What runs where, in which order and between which buffers, with sizes that are still free. It serves every choice
/// of those for which its graph's assumptions hold, and a Plan is a schedule with one such choice. It never changes.
struct Schedule {
    /// Before all that may refer to them, so as to outlast that.
    Backends backends;

    Graph graph; ///< lowered. Unless there are free sizes, it has let go of its constants.
    std::vector<Placement> placements;
    std::vector<ScheduledStep> steps; ///< views too, which have no action
    std::vector<Recipe> recipes;
    std::vector<size_t> tables; ///< layers

    std::vector<Memory> memories;
    std::vector<Buffer> buffers; ///< in order of first use
    std::vector<BufferId> arenaBuffersByLastUse;
    std::vector<Action> actions;

    /// The public ones, then the state's, and then the probes.
    std::vector<ScheduledPort> inputs;
    std::vector<ScheduledPort> outputs;

    /// A layer and an output for each free shape and type, whose limits a choice must keep.
    std::vector<std::pair<size_t, size_t>> freeTensors;

    /// Whether it can serve more than the one choice that it was made for.
    bool canBeReplanned = false;

    /// For a model with control flow, whose schedule has only ports. Null for any other.
    std::shared_ptr<Callee> callee;
};

/// How a failure of an action starts: the layer and the backend to blame.
std::string CulpritOf(const Schedule& schedule, size_t action);

} // namespace tenon
