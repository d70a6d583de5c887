#include "Net.hpp"

#include <armnnSerializer/ISerializer.hpp>

#include <fstream>
#include <random>
#include <sstream>

namespace test {

Slot Net::Input(Array values) {
    Slot slot = &network_->AddInputLayer(static_cast<LayerBindingId>(inputs.size()))->GetOutputSlot(0);
    slot->SetTensorInfo(values.Info());
    inputs.push_back(std::move(values));
    return slot;
}

Slot Net::Constant(const Array& values) {
    TensorInfo info = values.Info();
    info.SetConstant();
    Slot slot = &network_->AddConstantLayer(ConstTensor(info, values.Data()))->GetOutputSlot(0);
    slot->SetTensorInfo(info);
    return slot;
}

Slot Net::Then(IConnectableLayer* layer, const std::vector<Slot>& sources, TensorInfo type) {
    for (unsigned int slot = 0; slot < sources.size(); ++slot) {
        sources[slot]->Connect(layer->GetInputSlot(slot));
    }
    if (type.GetNumDimensions() > 0) {
        type.SetShape(TensorShape(Dimensionality::NotSpecified));
        layer->GetOutputSlot(0).SetTensorInfo(type);
    }
    return &layer->GetOutputSlot(0);
}

Net& Net::Output(Slot slot) {
    slot->Connect(network_->AddOutputLayer(outputCount_++)->GetInputSlot(0));
    return *this;
}

Array Reals(const TensorInfo& info, const std::vector<float>& values) { return Array::FromReals(info, values); }

Array Stored(const TensorInfo& info, const std::vector<int64_t>& values) {
    Array array(info);
    for (size_t index = 0; index < array.Count(); ++index) {
        tenon::ElementType(info).StoreInteger(array.Data(), index, values.at(index));
    }
    return array;
}

std::vector<int64_t> StoredValues(const Array& array) {
    const tenon::ElementType type(array.Info());
    std::vector<int64_t> values(array.Count());
    for (size_t index = 0; index < values.size(); ++index) {
        values[index] = type.LoadInteger(array.Data(), index);
    }
    return values;
}

Array Random(const TensorInfo& info, uint32_t seed) {
    std::mt19937_64 bits(seed);
    const tenon::ElementType type(info);
    Array array(info);
    for (size_t index = 0; index < array.Count(); ++index) {
        if (tenon::IsFloatType(type.type)) {
            type.StoreReal(array.Data(), index, static_cast<float>(bits() % 8001) / 1000 - 4);
        } else {
            type.StoreInteger(array.Data(), index,
                              static_cast<int64_t>(type.type == DataType::Boolean ? bits() % 2 : bits()),
                              ConvertPolicy::Wrap);
        }
    }
    return array;
}

tenon::ModelOptions On(const std::string& backend) {
    tenon::ModelOptions options;
    options.backends = {backend};
    options.threads = 1;
    return options;
}

tenon::ModelOptions OnCpuAcc(const std::string& instructionSet, unsigned int threads) {
    tenon::ModelOptions options = On("CpuAcc");
    options.threads = threads;
    options.backendOptions = {{"CpuAcc", {{"MaxInstructionSet", instructionSet}}}};
    return options;
}

const std::vector<std::string>& InstructionSets() {
    static const std::vector<std::string> present = [] {
        std::vector<std::string> names = {"sse4",        "avx2",        "avx-vnni", "avx512", "avx512-vnni",
                                          "avx512-vbmi", "avx512-bf16", "amx",      "neon",   "neon-dot",
                                          "neon-fp16",   "neon-i8mm",   "neon-bf16"};
        std::erase_if(names, [](const std::string& name) {
            tenon::ModelOptions options = OnCpuAcc(name);
            options.backendOptions.push_back({"GpuAcc", {{"TuningLevel", -1}}}); // refused before OpenCL starts
            return !tenon::ListBackends(options).at(1).description.starts_with(name + ",");
        });
        return names.empty() ? throw std::runtime_error("CpuAcc has no instruction set here") : names;
    }();
    return present;
}

std::vector<tenon::ModelOptions> EveryCpuPath() {
    std::vector<tenon::ModelOptions> paths = {On("CpuRef")};
    for (const std::string& name : InstructionSets()) {
        paths.push_back(OnCpuAcc(name));
    }
    return paths;
}

std::vector<uint8_t> AsSeed(const std::string& suffix, std::vector<uint8_t> bytes) {
    if (const char* folder = std::getenv("TENON_SEED_DIR")) {
        const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
        std::ofstream(folder + ("/" + std::to_string(std::hash<std::string_view>()(text))) + suffix) << text;
    }
    return bytes;
}

std::vector<uint8_t> Saved(const INetwork& network) {
    const auto serializer = armnnSerializer::ISerializer::Create();
    serializer->Serialize(network);
    std::ostringstream stream;
    serializer->SaveSerializedToStream(stream);
    return AsSeed(".tenon", {stream.view().begin(), stream.view().end()});
}

std::string Describe(const tenon::ModelOptions& options) {
    return options.backends.at(0) + " " +
           (options.backendOptions.empty() ? "" : options.backendOptions[0].GetOption(0).GetValue().ToString());
}

} // namespace test
