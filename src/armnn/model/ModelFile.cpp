#include "model/ModelFile.hpp"

#include "formats/armnn/ReadArmnn.hpp"
#include "formats/onnx/OutlineOnnx.hpp"
#include "formats/onnx/ReadOnnx.hpp"
#include "formats/tenon/TenonFormat.hpp"
#include "formats/tflite/OutlineTfLite.hpp"
#include "formats/tflite/ReadTfLite.hpp"
#include "graph/Program.hpp"
#include "model/ModelGraphs.hpp"
#include "model/NamingFile.hpp"
#include "rewrite/Passes.hpp"
#include "system/LimitChecks.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tenon {
namespace {

/// ONNX has no signature, but writers start with its version, which is field 1, and go on with another of its fields.
bool MayBeOnnx(const ModelBytes& bytes) {
    constexpr uint8_t kNextTags[] = {0x12, 0x1A, 0x22, 0x28, 0x32, 0x3A, 0x42};
    return bytes.Size() > 2 && bytes.Data()[0] == 0x08 && bytes.Data()[1] > 0 && bytes.Data()[1] < 0x80 &&
           std::ranges::count(kNextTags, bytes.Data()[2]) > 0;
}

Graph ResolvedAsSaved(Graph graph) {
    try {
        ResolveForGood(graph, {.allowExpandedDims = true});
        if (ProgramOf(graph)) {
            ForEachPlainGraph(graph, [](Graph& function) { Resolve(function, {}); });
            CheckProgram(graph);
        }
    } catch (const armnn::Exception& error) {
        throw armnn::ParseException(FaultOrRethrow(error));
    }
    return graph;
}

ModelSource WithoutSignatures(ModelSource source, const std::string& signature) {
    FindSignature({}, signature, source.origin);
    return source;
}

std::vector<PortOutline> OutlinesOfPorts(const std::vector<Port>& ports) {
    std::vector<PortOutline> outlines;
    for (const Port& port : ports) {
        std::vector<std::string> sizes;
        for (const size_t size : DimsOf(port.info)) {
            const bool isFree = std::ranges::count(port.freeAxes, sizes.size()) > 0 || (port.isSizedByRun && size == 0);
            sizes.push_back(isFree ? "?" : std::to_string(size));
        }
        outlines.push_back({port.name, port.alias, NameOf(port.info.GetDataType()), sizes});
    }
    return outlines;
}

} // namespace

std::optional<ModelSource> OpenSavedNetwork(const ModelBytes& bytes, const std::string& signature) {
    if (IsTenonFile(bytes)) {
        if (const std::optional<ModelBytes> original = OriginalInTenon(bytes)) {
            return OpenModel(*original, signature);
        }
        ModelSource source = OpenTenon(bytes, signature);
        source.read = [read = std::move(source.read)](Graph empty, const std::vector<Sizes>& shapes) {
            return ResolvedAsSaved(read(std::move(empty), shapes));
        };
        return source;
    }
    if (!MayBeArmnnFile(bytes)) {
        return std::nullopt;
    }
    Graph graph = NamingFile(bytes.Origin(), [&] { return ResolvedAsSaved(ReadArmnn(bytes)); });
    graph.constants = bytes.Constants();
    return WithoutSignatures(SourceOf(std::move(graph)), signature);
}

ModelBytes OpenPath(const char* path) {
    if (path == nullptr) {
        throw armnn::InvalidArgumentException("the model's path is null");
    }
    return ModelBytes::Open(path);
}

ModelSource OpenModel(const ModelBytes& bytes, const std::string& signature) {
    if (IsTfLite(bytes)) {
        return OpenTfLite(bytes, false, signature);
    }
    if (MayBeOnnx(bytes) && !IsTenonFile(bytes)) {
        return WithoutSignatures(OpenOnnx(bytes), signature);
    }
    if (std::optional<ModelSource> source = OpenSavedNetwork(bytes, signature)) {
        return *std::move(source);
    }
    if (bytes.Size() == 0) {
        bytes.Fail("the file is empty");
    }
    if (bytes.Has(0, "version https://git-lfs")) {
        bytes.Fail("this is a Git LFS pointer, and not the model: fetch it with 'git lfs pull'");
    }
    bytes.Fail("not a model that Tenon reads: it is no TFLite (.tflite), ONNX (.onnx), Arm NN (.armnn) or Tenon "
               "(.tenon) file");
}

ModelOutline OutlineOf(const ModelBytes& bytes, const std::string& signature) {
    if (IsTfLite(bytes)) {
        return OutlineTfLite(bytes, signature);
    }
    if (IsTenonFile(bytes)) {
        if (const std::optional<ModelBytes> original = OriginalInTenon(bytes)) {
            return OutlineOf(*original, signature);
        }
    }
    if (MayBeOnnx(bytes) && !IsTenonFile(bytes)) {
        return OutlineOnnx(bytes);
    }

    // The other formats hold nothing but Tenon's own layers, so their graphs can be read.
    const ModelSource source = OpenModel(bytes, signature);
    const InputSizes sizes(source);
    std::vector<bool> isFree;
    for (size_t size = 0; size < sizes.Count(); ++size) {
        isFree.push_back(sizes.IsDeclared(size));
    }
    const Graph graph = ReadGraph(source, sizes, isFree, sizes.Guesses(sizes.Stored())[0]);
    return {OutlinesOfPorts(source.inputs), OutlinesOfPorts(PublicPorts(graph, LayerType::Output)), source.metadata};
}

ModelOutline ReadOutline(const std::string& path, const std::string& signature) {
    return OutlineOf(ModelBytes::Open(path), signature);
}

Graph ReadWithFixedSizes(const ModelSource& source, const InputShapes& shapes, std::string_view how) {
    const InputSizes sizes(source);
    SizeChoice choice;
    try {
        const PartialChoice given = sizes.With(sizes.Stored(), shapes);
        for (const std::optional<int64_t> size : given) {
            choice.push_back(
                size ? *size
                     : throw armnn::InvalidArgumentException(WithOrigin(source.origin, sizes.AskFor(given, how))));
        }
    } catch (const armnn::InvalidArgumentException& error) {
        throw armnn::ParseException(error.what());
    }
    Graph graph =
        NamingFile(source.origin, [&] { return ReadGraph(source, sizes, std::vector<bool>(sizes.Count()), choice); });
    if (const std::shared_ptr<const Program> program = ProgramOf(graph); program && !program->dependence.empty()) {
        throw armnn::ParseException(WithOrigin(source.origin, program->dependence + ", so it needs tenon::Model"));
    }
    graph.sizes = Graph().sizes;
    source.constants->Memory().DetachFiles();
    return graph;
}

armnn::BindingPointInfo FindBinding(const std::vector<Port>& ports, const std::string& name, const char* role) {
    const Port& port = FindPort(ports, name, role);
    return {port.bindingId, port.info};
}

std::map<std::string, std::vector<std::string>> ReadableOperators() {
    std::map<std::string, std::vector<std::string>> operators = {{"ONNX", OnnxOperators()},
                                                                 {"TFLite", TfLiteOperators()}};
    std::erase_if(operators, [](const auto& format) { return format.second.empty(); }); // left out of this build
    return operators;
}

std::vector<Port> ReadInputPorts(const std::string& path, const std::string& signature) {
    return OpenModel(ModelBytes::Open(path), signature).inputs;
}

} // namespace tenon
