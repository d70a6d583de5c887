#pragma once

#include "Array.hpp"
#include "Metadata.hpp"
#include "Precision.hpp"
#include "Report.hpp"

#include <armnn/BackendOptions.hpp>
#include <armnn/IRuntime.hpp>

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace tenon {

/// An input's shape by its name, or one size by its own: {{"image", {1, 3, 224, 224}}} or {{"batch", {8}}}.
using InputShapes = std::map<std::string, Dims>;

/// Whose names a message uses when it says how to mend a fault: `ModelOptions::shapes`, `--shape` or `shapes=`.
enum class Wording { Cpp, Command, Python };

struct ModelOptions {
    /// Each layer goes to the first of these that takes it. An unknown one is an error; an unavailable one is skipped
    /// with a warning.
    std::vector<std::string> backends = {"CpuAcc", "CpuRef"};

    /// CpuAcc's threads. 0 means as many as the process has cores to use.
    unsigned int threads = 0;

    bool fusion = true;
    /// The sizes that the model starts with. Those of a TFLite model are otherwise the file's. A run may bring others.
    InputShapes shapes = {};

    /// The same as Precision::Half.
    bool reduceFp32ToFp16 = false;

    /// Folders with backend plugins. They are searched before TENON_BACKEND_PATH.
    std::vector<std::string> backendPaths = {};

    std::vector<armnn::BackendOptions> backendOptions = {};

    /// How much accuracy the backends may trade for speed.
    Precision precision = Precision::Exact;

    /// Keeps what Model::ToBytes needs. A model without free sizes otherwise frees all that its workloads don't use.
    bool keepsContent = false;

    /// Which of a TFLite file's signatures is loaded. Empty means "serving_default" or, without that, the first.
    std::string signature = {};

    /// The names of the only outputs that the model is to have, in their order. Layers that serve only the others are
    /// left out, unless it has branches, loops or sizes that come from data. Empty means all.
    std::vector<std::string> outputs = {};

    /// For a layer's name in the report, the backend of the list that is asked first: {{"conv1", "CpuRef"}}. A name
    /// that ends in '*' stands for all that start that way. One that fits no layer is an error.
    std::map<std::string, std::string> layerBackends = {};

    Wording wording = Wording::Cpp;
};

/// Where an input or an output is.
struct PortBuffer {
    /// In host memory or, if `backend` is given, that backend's kind of handle: a cl_mem for GpuAcc.
    void* address = nullptr;
    std::string_view backend = {};
};

/// A model that is ready to run. Copies share it, and any number of threads may run it at once.
///
///     tenon::Model model("digits.tflite");
///     auto outputs = model.Run({tenon::Array::FromReals(model.Inputs()[0].info, pixels)});
///     std::vector<float> scores = outputs[0].ToReals();
///
/// Failures are thrown as armnn::Exception.
class TENON_API Model {
public:
    /// Loads a .tflite, .onnx, .armnn or .tenon file, which the model doesn't need afterwards. It plans for ordinary
    /// values of any free sizes, so a model that can never run fails here.
    explicit Model(const std::string& path, const ModelOptions& options = {});

    /// Output infos that the network leaves unset are inferred.
    explicit Model(const armnn::INetwork& network, const ModelOptions& options = {});

    /// From the content of such a file, which it copies.
    static Model FromBytes(const void* bytes, size_t size, const ModelOptions& options = {});

    /// From a TFLite file that leaves its buffers out. `buffers` has them by their index. They are not copied, so they
    /// must last as long as the model, and ToBytes is refused.
    static Model FromTfLiteParts(std::string_view file, std::vector<std::string_view> buffers,
                                 const ModelOptions& options = {});

    /// The model, for FromBytes. It needs no other file, and is in the format of its own file or in Tenon's.
    std::string ToBytes() const;

    /// The same model, with the same weights, planned for other sizes. Those that aren't named stay as they are.
    Model WithShapes(const InputShapes& shapes) const;

    /// The same, with a shape for each input.
    Model ForInputs(const std::vector<Dims>& shapes) const;

    /// Their infos have the present sizes, and Port::freeAxes says which of those may change. The shape of an output
    /// with Port::isSizedByRun is that of the Array which a run gives.
    const std::vector<Port>& Inputs() const;
    const std::vector<Port>& Outputs() const;

    /// What the model's file says of it, such as how its images are normalized and what its classes are called.
    const ModelMetadata& Metadata() const;

    /// The names that ModelOptions::signature may have, the default first, and that of this model. A file may have
    /// none.
    const std::vector<std::string>& Signatures() const;
    const std::string& Signature() const;

    /// The files that it was read from: its own, and then any of external data. None for an INetwork.
    std::vector<std::string> Files() const;

    /// Where each layer runs, and why not on an earlier backend. It has each branch and each loop's body once, with
    /// guesses for the sizes that come from data.
    const NetworkReport& Report() const;

    /// For each of the report's steps, the seconds that its multiplications would take at the hardware's peak; 0 if its
    /// backend doesn't say.
    std::vector<double> Floors() const;

    /// Inputs and outputs are in the model's order. An input must have the stored type and the shape of its port,
    /// dimensions of size 1 apart. Free sizes follow the arrays. Any state starts from 0; a Session keeps it.
    std::vector<Array> Run(const std::vector<Array>& inputs) const;

    /// Reuses `outputs` if they fit, so a run with shapes that were seen before allocates nothing.
    void Run(const std::vector<Array>& inputs, std::vector<Array>& outputs, const Observer* observer = nullptr) const;

    /// Runs on the caller's own buffers, which must be as large as their ports: ForInputs gives those of other shapes.
    /// Those on a device must be ready when it is called, and are when it returns.
    void Run(Span<const PortBuffer> inputs, Span<const PortBuffer> outputs) const;

    /// The same with arrays for the outputs, as a model needs if any is sized by the run.
    void Run(Span<const PortBuffer> inputs, std::vector<Array>& outputs) const;

private:
    friend class Session;
    class Planned;
    explicit Model(std::shared_ptr<const Planned> planned) : planned_(std::move(planned)) {}

    std::shared_ptr<const Planned> planned_;
};

class State;
class TiedTensors;

/// For each of some outputs, the input that it is in the next run: {{"next_state", "state"}}.
using Ties = std::map<std::string, std::string>;

/// Runs a model so that its state, such as an LSTM's, lasts from each run to the next. Copies share the state, and
/// their runs take turns.
///
/// It also keeps the outputs that are *tied* to inputs, such as a decoder's cache, which it grows in place.
class TENON_API Session {
public:
    /// Ties the ports whose names differ as "present.0.key" and "past_key_values.0.key" do, or "present_0" and
    /// "past_0".
    explicit Session(Model model);

    /// Ties these, and no others. A tied input starts as zeros, and empty along an axis that grows.
    Session(Model model, const Ties& ties);

    /// The model's ports that are not tied.
    const std::vector<Port>& Inputs() const;
    const std::vector<Port>& Outputs() const;

    /// A session with the same state, for what WithShapes or ForInputs has made of its model, or for another signature
    /// of its file that has the same variables.
    Session For(Model resized) const;

    /// As Model's. Sizes may change between runs, unless the state's shape would. A run that fails leaves the state as
    /// it was.
    ///
    /// These two take the session's own inputs, and give its own outputs. A run with all of the model's inputs gives
    /// all of its outputs, and leaves the tied tensors alone.
    std::vector<Array> Run(const std::vector<Array>& inputs);
    void Run(const std::vector<Array>& inputs, std::vector<Array>& outputs);

    /// With all of the model's ports.
    void Run(Span<const PortBuffer> inputs, Span<const PortBuffer> outputs);
    void Run(Span<const PortBuffer> inputs, std::vector<Array>& outputs);

    /// A copy of what the next run gets for a tied input.
    Array Tied(const std::string& input) const;

    /// Replaces that, as to go back to an earlier token.
    void SetTied(const std::string& input, const Array& values);

    /// The next run is as the first.
    void Reset();

private:
    /// Null if its model has none.
    TiedTensors* OwnTies() const;
    TiedTensors& TiesWith(const std::string& input) const;

    Model model_;
    std::shared_ptr<State> state_;
    std::shared_ptr<TiedTensors> ties_;
};

/// EnqueueWorkload keeps one state for each network. This makes its next run start from 0.
TENON_API void ResetState(armnn::IRuntime& runtime, armnn::NetworkId network);

/// The inputs of the model in a file, without planning it. `signature` is as in ModelOptions.
TENON_API std::vector<Port> ReadInputPorts(const std::string& path, const std::string& signature = {});

/// Saves any readable model in Tenon's format. It keeps metadata, all signatures, and the free sizes that `shapes`
/// doesn't set for the default one. The target is replaced whole or not at all, and can't be a file of the source.
TENON_API void ConvertModel(const std::string& source, const std::string& target, const InputShapes& shapes = {});

struct BackendStatus {
    std::string id;
    std::string plugin; ///< its file, if it came from one
    bool available = false;
    std::string description; ///< its device or instruction set, or why it is unavailable
};

/// Every backend that is built in, registered or found in the options' paths.
TENON_API std::vector<BackendStatus> ListBackends(const ModelOptions& options = {});

/// The operators that are read from each format, by the format's name.
TENON_API std::map<std::string, std::vector<std::string>> ReadableOperators();

/// Tenon's own version, as in "0.2.0".
TENON_API const char* Version();

} // namespace tenon
