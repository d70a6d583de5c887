#include "model/ModelFile.hpp"

#include "formats/armnn/ReadArmnn.hpp"
#include "formats/tenon/TenonFormat.hpp"
#include "formats/tflite/ReadTfLite.hpp"
#include "rewrite/Passes.hpp"
#include "sdk/Registry.hpp"
#include "system/LimitChecks.hpp"
#include "system/Log.hpp"

#ifdef TENON_WITH_ONNX
#include "formats/onnx/ReadOnnx.hpp"
#endif

#include <tenon/Files.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace tenon {
namespace {

std::string DescribeUnknown(const std::vector<Port>& ports, const std::string& name, const char* role) {
    std::vector<std::string> names(ports.size());
    std::ranges::transform(ports, names.begin(), &Port::name);
    return Printable(fmt::format("no {} is named '{}'; the names are '{}'", role, name, fmt::join(names, "', '")));
}

/// A tensor's own name comes before another's alias.
template <typename Ports>
auto Named(Ports& ports, const std::string& name) {
    const auto port = std::ranges::find(ports, name, &Port::name);
    return port != ports.end()
               ? port
               : std::ranges::find_if(ports, [&](const Port& candidate) { return candidate.IsNamed(name); });
}

/// ONNX has no signature, but writers start with its version, which is field 1, and go on with another of its fields.
bool MayBeOnnx(const ModelBytes& bytes) {
    constexpr uint8_t kNextTags[] = {0x12, 0x1A, 0x22, 0x28, 0x32, 0x3A, 0x42};
    return bytes.Size() > 2 && bytes.Data()[0] == 0x08 && bytes.Data()[1] > 0 && bytes.Data()[1] < 0x80 &&
           std::ranges::count(kNextTags, bytes.Data()[2]) > 0;
}

bool IsLeftFree(const Port& port, const InputShapes& shapes) {
    return !port.freeAxes.empty() &&
           std::ranges::none_of(shapes, [&](const auto& shape) { return port.IsNamed(shape.first); });
}

} // namespace

bool FoldWithReference(Layer& layer) { return TryToFoldInParts(layer, ReferenceFactory()); }

std::optional<Graph> ReadSavedNetwork(const ModelBytes& bytes) {
    if (!IsTenonFile(bytes) && !MayBeArmnnFile(bytes)) {
        return std::nullopt;
    }
    return ReadNamingShortage(bytes.Origin(), [&] {
        Graph graph = IsTenonFile(bytes) ? ReadTenon(bytes) : ReadArmnn(bytes);
        try {
            ResolveForGood(graph, {.allowExpandedDims = true});
        } catch (const armnn::Exception& error) {
            throw armnn::ParseException(FaultOrRethrow(error));
        }
        return graph;
    });
}

ModelBytes OpenPath(const char* path) {
    if (path == nullptr) {
        throw armnn::InvalidArgumentException("the model's path is null");
    }
    return ModelBytes::Open(path);
}

ModelSource OpenOnnxIfBuilt(const ModelBytes& bytes, [[maybe_unused]] bool isText) {
#ifdef TENON_WITH_ONNX
    return OpenOnnx(bytes, FoldWithReference, isText);
#else
    bytes.Fail("this Tenon is built without ONNX; the CMake option TENON_WITH_ONNX adds it");
#endif
}

ModelSource OpenModelFile(const std::string& path) {
    const ModelBytes bytes = ModelBytes::Open(path);
    if (IsTfLite(bytes)) {
        return OpenTfLite(bytes, FoldWithReference);
    }
    if (MayBeOnnx(bytes) && !IsTenonFile(bytes)) {
        return OpenOnnxIfBuilt(bytes);
    }
    if (std::optional<Graph> graph = ReadSavedNetwork(bytes)) {
        ModelSource source = SourceOf(*graph);
        source.inputs = PublicPorts(*graph, LayerType::Input);
        return source;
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

std::vector<Port> WithShapes(const ModelSource& source, std::vector<Port> inputs, const InputShapes& shapes) {
    for (const auto& [name, dims] : shapes) {
        const auto port = Named(inputs, name);
        if (port == inputs.end()) {
            throw armnn::InvalidArgumentException(WithOrigin(source.origin, DescribeUnknown(inputs, name, "input")));
        }
        if (!port->Allows(dims)) {
            throw armnn::InvalidArgumentException(
                WithOrigin(source.origin, fmt::format("the input '{}' is {}, and can't take the shape {}",
                                                      Printable(name), ToString(*port), ToString(dims))));
        }
        port->info.SetShape(ShapeOf(dims));
    }
    return inputs;
}

void RequireShapes(const ModelSource& source, const InputShapes& shapes, const char* option) {
    for (const Port& port : source.inputs) {
        if (!source.hasUsableSizes && IsLeftFree(port, shapes)) {
            const std::string name = Printable(port.name);
            throw armnn::InvalidArgumentException(WithOrigin(
                source.origin,
                fmt::format(
                    "the input '{}' is {}: give the free sizes {}", name, ToString(port),
                    option != nullptr
                        ? option
                        : fmt::format("with --shape {}=SIZE,SIZE,... or in ModelOptions::shapes (shapes= in Python)",
                                      name))));
        }
    }
}

const Port& FindPort(const std::vector<Port>& ports, const std::string& name, const char* role) {
    const auto port = Named(ports, name);
    if (port == ports.end()) {
        throw armnn::ParseException(DescribeUnknown(ports, name, role));
    }
    return *port;
}

armnn::BindingPointInfo FindBinding(const std::vector<Port>& ports, const std::string& name, const char* role) {
    const Port& port = FindPort(ports, name, role);
    return {port.bindingId, port.info};
}

std::map<std::string, std::vector<std::string>> ReadableOperators() {
    std::map<std::string, std::vector<std::string>> operators = {{"TFLite", TfLiteOperators()}};
#ifdef TENON_WITH_ONNX
    operators["ONNX"] = OnnxOperators();
#endif
    return operators;
}

std::vector<Port> ReadInputPorts(const std::string& path) { return OpenModelFile(path).inputs; }

void ConvertModel(const std::string& source, const std::string& target, const InputShapes& shapes) {
    const ModelSource model = OpenModelFile(source);
    RefuseToReplace(model.Files(), {target});
    RequireShapes(model, shapes);
    Graph graph = model.read(WithShapes(model, model.inputs, shapes));
    Resolve(graph, {});
    WriteFiles({{target, WriteTenon(graph)}});
    for (const Port& port : model.inputs) {
        if (IsLeftFree(port, shapes)) {
            Log(armnn::LogSeverity::Warning,
                fmt::format("the input '{}' is {}, and is saved as {}; --shape picks other sizes", Printable(port.name),
                            ToString(port), ToString(port.info)));
        }
    }
}

} // namespace tenon
