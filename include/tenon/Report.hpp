#pragma once

#include "Dims.hpp"

#include <armnn/DescriptorFields.hpp>

#include <chrono>
#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

// What a loaded network tells about itself and its runs.
namespace tenon {

/// Names a tensor within one network. The same model has the same ids on every backend list, up to
/// NetworkReport::firstPartId.
using TensorId = uint32_t;

/// An input or an output of a network.
struct Port {
    std::string name;
    armnn::LayerBindingId bindingId = 0;
    TensorId tensor = 0;
    TensorInfo info;
    std::string alias = {}; ///< its name in the model's signature, if that has one

    /// Of an input, the dimensions that the file leaves to the caller. Of an output, those that follow from such sizes.
    Dims freeAxes = {};

    /// Empty, or a name for each dimension, as in "batch" or "past+length". That of a fixed or unnamed one is empty.
    std::vector<std::string> sizeNames = {};

    /// The other dimensions of a TFLite input, which only Model::WithShapes and ModelOptions::shapes change.
    Dims resizableAxes = {};

    /// Whether the first of those is a batch of 1, so that a run may bring more.
    bool takesAnyBatch = false;

    /// Whether it is an output whose shape depends on data. Its info then has 0 for each size that only a run knows.
    bool isSizedByRun = false;

    bool IsNamed(std::string_view wanted) const { return wanted == name || (wanted == alias && !alias.empty()); }

    /// Whether a shape differs from its own in free dimensions, and in a batch that it takes, at most.
    TENON_API bool Allows(const Dims& dims) const;
};

/// As in "Float32[batch,?,?,3]", with a name or a mark for each free dimension.
TENON_API std::string ToString(const Port& port);

/// As in "3", "0.5", "NHWC" or "[1,2]".
TENON_API std::string ToString(const armnn::FieldValue& value);

/// A descriptor, as in "StrideX=2 BiasEnabled=1 DataLayout=NHWC". Long lists are cut short.
TENON_API std::string ToString(const armnn::FieldList& fields);

struct Refusal {
    std::string backend;
    std::string reason;
};

struct TensorReport {
    TensorId id = 0;
    TensorInfo info;
    bool isConstant = false;
};

struct LayerReport {
    size_t index = 0; ///< the operator's place in its file, or the layer's in its INetwork
    std::string name;
    LayerType type{};
    std::string operation; ///< as in "Greater" or "ReLu"; for most layers, their type
    armnn::FieldList parameters;
    std::vector<TensorReport> inputs;
    std::vector<TensorReport> outputs;
    std::string backend;
    std::string workload;          ///< layers that are fused have the same
    std::vector<Refusal> refusals; ///< of the backends that were asked before this one
};

/// One thing that a run does: a workload, or a copy between memories.
struct StepReport {
    std::string workload;
    std::string backend;
    std::vector<size_t> layers; ///< indices into NetworkReport::layers; none for a copy
};

struct MemoryReport {
    std::string owner;        ///< "host", or a backend with memory of its own
    size_t arenaBytes = 0;    ///< needed by each run that is in flight
    size_t constantBytes = 0; ///< without weights that a workload has packed for itself
};

/// The network as it runs: without the layers that were folded into constants or that no output needs.
struct NetworkReport {
    std::vector<Port> inputs;
    std::vector<Port> outputs;
    std::vector<Port> state; ///< the tensors that last between the runs of a Session
    std::vector<LayerReport> layers;
    std::vector<StepReport> steps;
    std::vector<MemoryReport> memory;
    TensorId firstPartId = 0; ///< tensors from here on are within layers that were lowered
};

/// Writes the network for Graphviz, coloured by backend.
TENON_API void WriteDot(const NetworkReport& report, std::ostream& stream);

/// A name from a model as valid UTF-8 that can't act on a terminal: control characters and stray bytes are escaped.
TENON_API std::string Printable(std::string_view text);

/// The time that a step took, or a part of it that its workload has marked.
struct Event {
    size_t step = 0;       ///< index into NetworkReport::steps
    std::string_view part; ///< empty for the whole step
    std::chrono::steady_clock::time_point start;
    std::chrono::steady_clock::duration duration{};
};

/// Watches one run, on the thread that called it. Either function may be left empty.
struct Observer {
    std::function<void(const Event&)> onEvent;

    /// Gets each tensor that a step has written, in host memory that is valid during the call.
    std::function<void(TensorId, const void*)> onTensor;
};

} // namespace tenon
