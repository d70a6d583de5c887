#include "Checks.hpp"
#include "Examples.hpp"

#include <armnnDeserializer/IDeserializer.hpp>
#include <tenon/Files.hpp>

#include <algorithm>
#include <map>
#include <set>

namespace test {
namespace {

constexpr DataType kEveryType[] = {DataType::Float32,  DataType::Float16, DataType::QAsymmS8, DataType::QAsymmU8,
                                   DataType::QSymmS16, DataType::Float64, DataType::Signed32, DataType::Signed64,
                                   DataType::Int16,    DataType::Int8,    DataType::UInt8,    DataType::Boolean};

std::string TypeOf(const Example& example) { return example.name.substr(0, example.name.find(' ')); }

/// Those that docs/numerics.md lets differ by a step are composites, or sums of floats within one.
tenon::Tolerance ToleranceFor(const Example& example, DataType type) {
    if (type == DataType::Float64) {
        return {.ofLargest = 1e-14};
    }
    const std::string& name = example.name;
    const bool mayDiffer = name.ends_with("Normalization") || TypeOf(example).ends_with("Softmax") ||
                           name.ends_with("Lstm") || name.ends_with("L2") || name.ends_with("Average") ||
                           (TypeOf(example) == "BatchMatMul" && type == DataType::QSymmS16);
    return {.steps = mayDiffer ? 1 : 0, .absolute = 1e-6, .ofLargest = type == DataType::Float16 ? 4e-3 : 2e-5};
}

template <typename Check>
void ForEachExample(const std::vector<DataType>& types, Check check) {
    for (const Example& example : Examples()) {
        for (const DataType type : types) {
            Net net;
            INFO(example.name, " ", std::string(NameOf(type)));
            if (TryToAdd(net, example, type, false) && TryToAdd(net, example, type, true)) {
                check(example, type, net);
            }
        }
    }
}

std::string Listed(const std::vector<std::string>& names) {
    std::string text;
    size_t lineStart = 0;
    for (const std::string& name : names) {
        const bool wraps = text.size() - lineStart + name.size() > 115;
        lineStart = wraps ? text.size() + 2 : lineStart;
        const char* separator = wraps ? ",\n" : ", ";
        text += text.empty() ? "" : separator;
        text += name;
    }
    return text;
}

/// What a backend does with each example and type, by their names.
std::map<std::string, std::string> Support(const Net& net, const std::string& backend) {
    tenon::ModelOptions options = On(backend);
    options.backends.emplace_back("CpuRef");
    const CapturedLog quiet;
    const Model model = net.Load(options);
    std::map<std::string, std::string> support;
    for (const tenon::LayerReport& layer : model.Report().layers) {
        const auto [entry, isFirst] = support.emplace(layer.name, "lowered");
        if (isFirst && layer.name.substr(0, layer.name.find_first_of(" /")) == NameOf(layer.type)) {
            entry->second = "kernel";
        } else if (entry->second == "kernel") {
            entry->second = "lowered";
        }
        if (layer.backend != backend) {
            entry->second = "no";
        }
    }
    return support;
}

std::string Summary(const std::vector<DataType>& types, const std::function<std::string(DataType)>& way) {
    std::string text = way(types[0]);
    std::map<std::string, std::vector<std::string>> others;
    for (const DataType type : types) {
        if (type != DataType::Float64 && way(type) != text) { // the page has one sentence for Float64
            others[way(type)].emplace_back(NameOf(type));
        }
    }
    for (const auto& [other, names] : others) {
        text.append("; ").append(other).append(" for ").append(Listed(names));
    }
    return text;
}

std::string TypesText(const std::vector<DataType>& types) {
    const std::map<size_t, const char*> groups = {{6, "reals"}, {11, "numbers"}, {12, "all"}};
    if (groups.contains(types.size()) && std::equal(types.begin(), types.end(), kEveryType)) {
        return groups.at(types.size());
    }
    std::vector<std::string> names(types.size());
    std::ranges::transform(types, names.begin(), NameOf<DataType>);
    return Listed(names);
}

std::string OperatorTables() {
    Net net;
    std::map<std::string, std::vector<DataType>> types;
    for (const Example& example : Examples()) {
        std::ranges::copy_if(kEveryType, std::back_inserter(types[example.name]),
                             [&](DataType type) { return TryToAdd(net, example, type, false); });
    }
    std::vector supports = {Support(net, "CpuRef"), Support(net, "CpuAcc"), Support(net, "GpuAcc")};

    std::string text = "| Layer | Types | CpuRef | CpuAcc | GpuAcc |\n| --- | --- | --- | --- | --- |\n";
    for (const auto& row : types) {
        text.append("| ").append(row.first).append(" | ").append(TypesText(row.second));
        for (auto& support : supports) {
            text.append(" | ").append(Summary(row.second, [&](DataType type) {
                return support.emplace(row.first + "/" + NameOf(type), "at load").first->second;
            }));
        }
        text += " |\n";
    }
    for (const auto& [format, names] : tenon::ReadableOperators()) {
        text.append("\n## ").append(format).append("\n\n").append(Listed(names)).append("\n");
    }
    return text;
}

TEST_SUITE_BEGIN("every_layer");

TEST_CASE("There is an example of each layer type that is not refused, or the core's own") {
    std::set<std::string> missing(std::begin(EnumNames<LayerType>), std::end(EnumNames<LayerType>));
    ForEachExample(
        {DataType::Float32, DataType::Float16, DataType::Boolean},
        [&](const Example& example, DataType /*type*/, const Net& /*net*/) { missing.erase(TypeOf(example)); });
    for (const char* onlyFromFiles :
         {"Attention",   "BlockDense",    "BlockGather",     "CacheUpdate",  "Dft",       "NonMaxSuppression",
          "NonZero",     "Random",        "Recurrent",       "TopK",         "Unique",    "LayerNorm",
          "Rotary",      "CumulativeSum", "DynamicQuantize", "IntegerDense", "Iota",      "ResampleTable",
          "ResizeTable", "SizeList",      "BitCast",         "ControlFlow",  "GridSample"}) {
        CHECK(missing.erase(onlyFromFiles) == 1);
    }
    CHECK(std::vector(missing.begin(), missing.end()) ==
          std::vector<std::string>{"Constant", "ConvertFp16ToFp32", "ConvertFp32ToFp16", "Debug", "FakeQuantization",
                                   "Fused", "Input", "Map", "MemCopy", "MemImport", "Merge", "Output", "PreCompiled",
                                   "StandIn", "Switch", "Unmap"});
}

TEST_CASE("CpuAcc runs each layer in each type and layout as CpuRef does, and needs help only with Float64") {
    ForEachExample({std::begin(kEveryType), std::end(kEveryType)},
                   [](const Example& example, DataType type, const Net& net) {
                       const std::vector<Array> expected = net.Run(On("CpuRef"));
                       for (const std::string& name : InstructionSets()) {
                           const CapturedLog quiet;
                           tenon::ModelOptions options = OnCpuAcc(name);
                           if (type == DataType::Float64) {
                               options.backends.emplace_back("CpuRef");
                           }
                           CheckSame(net.Run(options), expected, ToleranceFor(example, type));
                       }
                   });
}

TEST_CASE("Each layer gives the same bytes once it is saved and read, and saves to the same file") {
    ForEachExample({DataType::Float32, DataType::Float64, DataType::QAsymmU8, DataType::Boolean},
                   [](const Example& /*example*/, DataType /*type*/, const Net& net) {
                       const INetworkPtr read =
                           armnnDeserializer::IDeserializer::Create()->CreateNetworkFromBinary(Saved(*net));
                       CheckSame(Model(*read, On("CpuRef")).Run(net.inputs), net.Run(On("CpuRef")));
                       CHECK((Saved(*read) == Saved(*net)));
                   });
}

TEST_CASE("InferOutputShapes gives each layer's shapes") {
    struct Checker : IStrategy {
        void ExecuteStrategy(const IConnectableLayer* layer, const BaseDescriptor& /*descriptor*/,
                             const std::vector<ConstTensor>& /*constants*/, const char* /*name*/,
                             LayerBindingId /*id*/) override {
            std::vector<TensorShape> inputs(layer->GetNumInputSlots());
            for (unsigned int slot = 0; slot < inputs.size(); ++slot) {
                inputs[slot] = layer->GetInputSlot(slot).GetConnection()->GetTensorInfo().GetShape();
            }
            const std::vector<TensorShape> shapes = layer->InferOutputShapes(inputs);
            REQUIRE(shapes.size() == layer->GetNumOutputSlots());
            for (unsigned int slot = 0; slot < shapes.size(); ++slot) {
                CHECK(shapes[slot] == layer->GetOutputSlot(slot).GetTensorInfo().GetShape());
            }
        }
    } checker;
    ForEachExample({DataType::Float32, DataType::QAsymmS8, DataType::Boolean}, [&](const Example& /*example*/,
                                                                                   DataType /*type*/, const Net& net) {
        armnnDeserializer::IDeserializer::Create()->CreateNetworkFromBinary(Saved(*net))->ExecuteStrategy(checker);
    });
}

TEST_SUITE_BEGIN("gpu_layers");

TEST_CASE("GpuAcc alone runs each layer as CpuRef does") {
    // Each kernel takes a while to build here, so the types and the layouts take turns.
    size_t turn = 0;
    for (const Example& example : Examples()) {
        Net net;
        const DataType type = kEveryType[turn++ % 5];
        INFO(example.name, " ", std::string(NameOf(type)));
        if (example.name != "DetectionPostProcess" && TryToAdd(net, example, type, turn % 2 == 0)) {
            CheckSame(net.Run(On("GpuAcc")), net.Run(On("CpuRef")), ToleranceFor(example, type));
        }
    }
}

TEST_CASE("docs/operators.md has what the backends and the readers take") {
    const std::string path = TENON_SOURCE_DIR "/docs/operators.md";
    const tenon::AlignedVector<char> bytes = tenon::ReadFile(path);
    const std::string page(bytes.begin(), bytes.end());
    const std::string wanted = page.substr(0, page.find("| Layer | Types |")) + OperatorTables();
    if (std::getenv("TENON_WRITE_DOCS") != nullptr) {
        tenon::WriteFiles({{path, wanted}});
    } else {
        CHECK_MESSAGE((page == wanted), "run this test with TENON_WRITE_DOCS=1");
    }
}

} // namespace
} // namespace test
