// The libFuzzer targets. TENON_FUZZ_TARGET picks one, and tools/fuzz.py seeds and runs them.
//
// A refusal is no finding. A sanitizer's report, a hang, and an exception of a type that the API doesn't name are.

#include "FuzzedGraph.hpp"
#include "Mutations.hpp"
#include "Scoped.hpp"
#include "TfLiteWriter.hpp"
#include "inputs/Audio.hpp"
#include "inputs/Image.hpp"
#include "inputs/LabelList.hpp"
#include "inputs/Npy.hpp"
#include "inputs/Text.hpp"

#include <DelegateOptions.hpp>
#include <armnnDeserializer/IDeserializer.hpp>
#include <armnnOnnxParser/IOnnxParser.hpp>
#include <tenon/Cancellation.hpp>
#include <tenon/Files.hpp>
#include <tenon/ModelOutline.hpp>

#include <fstream>
#include <sstream>

namespace test {
namespace {

using Bytes = std::vector<uint8_t>;

template <typename Refusal = Exception, typename Action>
void MayRefuse(Action action) {
    try {
        action();
    } catch (const Refusal&) { // NOLINT(bugprone-empty-catch)
    }
}

std::string_view TextOf(const Bytes& bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

void LoadAndRun(const INetwork& network, size_t seed) {
    tenon::ModelOptions fast = OnCpuAcc(InstructionSets()[seed % InstructionSets().size()]);
    fast.backends.emplace_back("CpuRef");
    for (const tenon::ModelOptions& options : {On("CpuRef"), fast}) {
        MayRefuse([&] {
            const Model model(network, options);
            std::vector<Array> inputs;
            for (const tenon::Port& port : model.Inputs()) {
                inputs.push_back(seed % 2 == 0 ? Random(port.info, 1) : Array(port.info));
            }
            model.Run(inputs);
        });
    }
    MayRefuse([&] { Saved(network); });
}

void TfLite(const Bytes& bytes) { LoadAndRun(*Parse(bytes), bytes.size()); }

void Onnx(const Bytes& bytes) {
    LoadAndRun(*armnnOnnxParser::IOnnxParser::Create()->CreateNetworkFromBinary(bytes), bytes.size());
}

void Deserialized(const Bytes& bytes) {
    LoadAndRun(*armnnDeserializer::IDeserializer::Create()->CreateNetworkFromBinary(bytes), bytes.size());
}

/// A model of any format, at sizes that change from run to run. Those that aren't declared free change too.
void Shapes(const Bytes& bytes) {
    static const TemporaryFolder folder;
    std::ofstream(folder / "model") << TextOf(bytes);
    MayRefuse([] { tenon::ReadOutline(folder / "model"); });

    const tenon::ModelOptions options{.threads = 1, .keepsContent = true};
    const Model model = Model::FromBytes(bytes.data(), bytes.size(), options);
    for (const size_t size : {size_t{2}, size_t{0}, 3 + bytes.size() % 7, size_t{1}}) {
        std::vector<tenon::Dims> shapes;
        for (const tenon::Port& port : model.Inputs()) {
            tenon::Dims& dims = shapes.emplace_back(tenon::DimsOf(port.info));
            std::ranges::for_each(port.freeAxes, [&](size_t axis) { dims[axis] = axis == 0 ? size % 3 : size; });
            if (!port.resizableAxes.empty()) {
                dims[port.resizableAxes[bytes.size() % port.resizableAxes.size()]] = size;
            }
        }
        MayRefuse([&] {
            const Model resized = model.ForInputs(shapes);
            std::vector<Array> inputs;
            std::ranges::for_each(resized.Inputs(), [&](const tenon::Port& port) { inputs.emplace_back(port.info); });
            resized.Run(inputs);
        });
    }
    const std::string saved = model.ToBytes();
    Model::FromBytes(saved.data(), saved.size(), options);
}

void Graph(const Bytes& bytes) { LoadAndRun(*FuzzedGraph(bytes), bytes.size()); }

/// Into an input of six values of each type.
template <auto kRead>
void Input(const Bytes& bytes) {
    static const std::vector<Model> models = [] {
        using enum DataType;
        std::vector<Model> all;
        for (const DataType type : {Float32, Float16, Signed32, Signed64, QAsymmS8, QSymmS16, UInt8, Boolean}) {
            Net net;
            all.push_back(net.Output(net.Input(Array({{1, 2, 3}, type, 0.5F, 0}))).Load());
        }
        return all;
    }();
    const std::string values[] = {"", "stored", "real"};
    for (const Model& model : models) {
        MayRefuse<std::runtime_error>(
            [&] { model.Run({kRead(TextOf(bytes), {"file", model.Inputs()[0], values[bytes.size() % 3]})}); });
    }
}

/// Into inputs of each count of channels.
void Image(const Bytes& bytes) {
    constexpr unsigned int kChannels[] = {1, 3, 4};
    const tenon::Port port = {"x", 0, 0, {{1, 4, 6, kChannels[bytes.size() % 3]}, DataType::UInt8}};
    const std::string path = "file";
    const std::string values;
    const tenon::cli::Destination destination{path, port, values};
    MayRefuse<std::runtime_error>([&] { ArrayOfImage(DecodeImage(TextOf(bytes), destination), destination, {}, {}); });
}

Array ReadText(std::string_view text, const tenon::cli::Destination& destination) {
    return ArrayOfNumbers(ParseNumbers(text, destination), destination);
}

Array ReadWav(std::string_view bytes, const tenon::cli::Destination& destination) {
    const tenon::cli::Sound sound = tenon::cli::DecodeWav(bytes);
    return ArrayOfSound(sound, destination, {.rate = sound.rate}, {}, {});
}

void LabelText(const Bytes& bytes) {
    MayRefuse<std::runtime_error>([&] { tenon::cli::ClassCountOfText("file", TextOf(bytes)); });
    for (const size_t classes : {0, 1, 3, 4}) {
        MayRefuse<std::runtime_error>([&] {
            const size_t count = tenon::cli::LabelsFromText("file", TextOf(bytes), classes).size();
            if (count != 0 && count != classes) {
                throw std::logic_error("there are labels, but not one for each class");
            }
        });
    }
}

/// A TFLite model with metadata and packed files, which only a Model reads.
void Metadata(const Bytes& bytes) {
    static const TemporaryFolder folder;
    std::ofstream(folder / "model.tflite") << TextOf(bytes);
    MayRefuse([] { tenon::ReadOutline(folder / "model.tflite"); });
    const Model model(folder / "model.tflite", On("CpuRef"));
    const size_t described = model.Metadata().inputs.size();
    if (described != 0 && described != model.Inputs().size()) {
        throw std::logic_error("the metadata describes other inputs than the model has");
    }
}

void Tuning(const Bytes& bytes) {
    static const TemporaryFolder folder;
    std::ofstream(folder / "tuning.json") << TextOf(bytes);
    tenon::ModelOptions options = On("GpuAcc");
    options.backendOptions = {{"GpuAcc", {{"TuningFile", folder / "tuning.json"}}}};
    Net net;
    const Slot x = net.Input(Random({{1, 2, 3}, DataType::Float32}, 1));
    if (net.Output(net.Binary(BinaryOperation::Add, x, x)).Run(options) != net.Run(On("CpuRef"))) {
        throw std::logic_error("the tuning file has changed the result");
    }
}

/// Lines that are a key and a value in turn. No delegate is made, since a value could name any file.
void DelegateKeys(const Bytes& bytes) {
    std::istringstream lines{std::string(TextOf(bytes))};
    for (std::string key, value; std::getline(lines, key) && std::getline(lines, value);) {
        const char* const keys[] = {key.c_str()};
        const char* const values[] = {value.c_str()};
        MayRefuse<InvalidArgumentException>(
            [&] { const armnnDelegate::DelegateOptions options(keys, values, 1, nullptr); });
    }
}

void (*target)(const Bytes&) = nullptr;

} // namespace
} // namespace test

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
    using namespace test;
    const std::map<std::string, void (*)(const Bytes&)> targets = {
        {"tflite", TfLite},        {"onnx", Onnx},         {"armnn", Deserialized}, {"tenon", Deserialized},
        {"graph", Graph},          {"shapes", Shapes},     {"tuning", Tuning},      {"keys", DelegateKeys},
        {"metadata", Metadata},    {"image", Image},       {"labels", LabelText},   {"npy", Input<tenon::cli::ReadNpy>},
        {"text", Input<ReadText>}, {"wav", Input<ReadWav>}};
    const char* name = std::getenv("TENON_FUZZ_TARGET");
    target = targets.at(name == nullptr ? "graph" : name);

    // So that whatever is accepted is quick to run, and an allocation that escapes the limits stands out.
    tenon::SetLimits({.rank = 6, .layers = 2000, .tensorBytes = 16 << 10, .memoryBytes = 64 << 20});
    ConfigureLogging(false, false, LogSeverity::Fatal);
    return 0;
}

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned int seed) {
    using namespace test;
    std::minstd_rand dice(seed);
    const bool keepsStructure = dice() % 4 > 0;
    const bool isFreeOnnx = target == Shapes && size > 0 && data[0] == 8; // the tag of its first field
    if (keepsStructure &&
        ((target == Shapes && !isFreeOnnx) || target == TfLite || target == Deserialized || target == Metadata)) {
        MutateNumbers({data, size}, dice);
        return size;
    }
    if (keepsStructure && target == Image) {
        size = LLVMFuzzerMutate(data, size, room);
        RepairPngChecksums({data, size});
        return size;
    }
    const std::optional<std::string> model =
        keepsStructure && (target == Onnx || isFreeOnnx) ? MutateOnnx({data, size}, dice) : std::nullopt;
    return model ? model->copy(reinterpret_cast<char*>(data), room) : LLVMFuzzerMutate(data, size, room);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    // A loop may be endless. Checks are counted, and not time, so that a finding can be reproduced.
    constexpr size_t kMostChecks = 50'000;
    size_t checks = 0;
    const tenon::CancelScope limit([&] { return ++checks > kMostChecks; });
    test::MayRefuse<tenon::CancelledException>([&] { test::MayRefuse([&] { test::target({data, data + size}); }); });
    return 0;
}
