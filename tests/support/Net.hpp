#pragma once

#include <armnn/ArmNN.hpp>
#include <tenon/Elements.hpp>
#include <tenon/Model.hpp>

#include <vector>

namespace test {

using namespace armnn;
using tenon::Array;
using tenon::Model;

using Slot = IOutputSlot*;

/// Builds a network in few words, and keeps an array for each input.
class Net {
public:
    INetwork* operator->() const { return network_.get(); }
    INetwork& operator*() const { return *network_; }

    Slot Input(Array values);
    Slot Constant(const Array& values);

    /// Connects a layer's inputs. Its output is inferred, but for the type if one is given.
    static Slot Then(IConnectableLayer* layer, const std::vector<Slot>& sources, TensorInfo type = {});

    Slot Binary(const ElementwiseBinaryDescriptor& operation, Slot left, Slot right,
                const TensorInfo& type = {}) const {
        return Then(network_->AddElementwiseBinaryLayer(operation), {left, right}, type);
    }

    Slot Activate(const ActivationDescriptor& function, Slot input, const TensorInfo& type = {}) const {
        return Then(network_->AddActivationLayer(function), {input}, type);
    }

    Net& Output(Slot slot);

    Model Load(const tenon::ModelOptions& options = {}) const { return Model(*network_, options); }
    std::vector<Array> Run(const tenon::ModelOptions& options = {}) const { return Load(options).Run(inputs); }

    std::vector<Array> inputs;

private:
    INetworkPtr network_ = INetwork::Create();
    LayerBindingId outputCount_ = 0;
};

Array Reals(const TensorInfo& info, const std::vector<float>& values);
inline Array Floats(const TensorShape& shape, const std::vector<float>& values) {
    return Reals({shape, DataType::Float32}, values);
}

Array Stored(const TensorInfo& info, const std::vector<int64_t>& values);
std::vector<int64_t> StoredValues(const Array& array);

/// Floats from -4 to 4, and any stored value for other types.
Array Random(const TensorInfo& info, uint32_t seed);

/// One backend alone, on one thread.
tenon::ModelOptions On(const std::string& backend);

/// The names of CpuAcc's instruction sets that this machine has.
const std::vector<std::string>& InstructionSets();

tenon::ModelOptions OnCpuAcc(const std::string& instructionSet, unsigned int threads = 1);

/// CpuRef, and CpuAcc with each instruction set.
std::vector<tenon::ModelOptions> EveryCpuPath();

/// Returns a model's bytes, and leaves a copy for the fuzzers in the folder that TENON_SEED_DIR names, if any.
std::vector<uint8_t> AsSeed(const std::string& suffix, std::vector<uint8_t> bytes);

/// As ISerializer writes it.
std::vector<uint8_t> Saved(const INetwork& network);

/// For a test's log: the backends and any instruction set.
std::string Describe(const tenon::ModelOptions& options);

} // namespace test
