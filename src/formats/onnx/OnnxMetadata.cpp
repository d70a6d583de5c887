#include "formats/onnx/OnnxMetadata.hpp"

#include <strings.h>

#include <algorithm>
#include <filesystem>
#include <set>

namespace tenon::onnx {
namespace {

/// What ONNX's MetadataProps.md says of every tensor that is denoted as an IMAGE. Keys and values ignore case.
PortMetadata ImageMetadata(const ::onnx::ModelProto& model) {
    const auto says = [&](const char* key, const char* value) {
        return std::ranges::any_of(model.metadata_props(), [&](const auto& entry) {
            return strcasecmp(entry.key().c_str(), key) == 0 && strcasecmp(entry.value().c_str(), value) == 0;
        });
    };
    struct PixelRange {
        const char* name;
        float black;
        float white;
    };
    constexpr PixelRange kRanges[] = {{"NominalRange_0_255", 0, 255},
                                      {"Normalized_0_1", 0, 1},
                                      {"Normalized_1_1", -1, 1},
                                      {"NominalRange_16_235", 16, 235}};
    PortMetadata image;
    const bool isBgr = says("Image.BitmapPixelFormat", "Bgr8") || says("Image.BitmapPixelFormat", "Bgra8");
    image.content = isBgr ? ContentKind::BgrImage : ContentKind::Image;
    for (const PixelRange& range : kRanges) {
        if (says("Image.NominalPixelRange", range.name)) {
            const float deviation = UINT8_MAX / (range.white - range.black);
            image.mean = {0 - range.black * deviation};
            image.deviation = {deviation};
        }
    }
    return image;
}

std::vector<PortMetadata> DescribePorts(const std::vector<const ::onnx::ValueInfoProto*>& values,
                                        const PortMetadata& image) {
    std::vector<PortMetadata> ports;
    bool isAnyDescribed = false;
    for (const ::onnx::ValueInfoProto* value : values) {
        const bool isImage = value->type().denotation() == "IMAGE";
        ports.push_back(isImage ? image : PortMetadata());
        ports.back().description = value->doc_string();
        isAnyDescribed = isAnyDescribed || isImage || !value->doc_string().empty();
    }
    return isAnyDescribed ? ports : std::vector<PortMetadata>();
}

void AddLocation(const TensorProto& tensor, std::set<std::string>& locations) {
    for (const auto& entry : tensor.external_data()) {
        if (entry.key() == "location") {
            locations.insert(entry.value());
        }
    }
}

void AddLocations(const GraphProto& graph, std::set<std::string>& locations) {
    for (const TensorProto& tensor : graph.initializer()) {
        AddLocation(tensor, locations);
    }
    for (const NodeProto& node : graph.node()) {
        for (const AttributeProto& attribute : node.attribute()) {
            AddLocation(attribute.t(), locations);
            AddLocations(attribute.g(), locations);
        }
    }
}

} // namespace

std::vector<const ::onnx::ValueInfoProto*> CallersInputs(const GraphProto& graph) {
    std::set<std::string_view> taken;
    for (const TensorProto& tensor : graph.initializer()) {
        taken.insert(tensor.name());
    }
    std::vector<const ::onnx::ValueInfoProto*> inputs;
    for (const ::onnx::ValueInfoProto& input : graph.input()) {
        if (taken.insert(input.name()).second) {
            inputs.push_back(&input);
        }
    }
    return inputs;
}

ModelMetadata ReadMetadata(const ::onnx::ModelProto& model) {
    const GraphProto& graph = model.graph();
    ModelMetadata metadata;
    metadata.entries = {
        {"name", graph.name()},
        {"description", model.doc_string().empty() ? graph.doc_string() : model.doc_string()},
        {"version", model.model_version() == 0 ? "" : std::to_string(model.model_version())},
        {"producer", model.producer_name() + (model.producer_version().empty() ? "" : " " + model.producer_version())}};
    std::erase_if(metadata.entries, [](const auto& entry) { return entry.second.empty(); });
    for (const auto& entry : model.metadata_props()) {
        metadata.entries[entry.key()] = entry.value();
    }

    const PortMetadata image = ImageMetadata(model);
    metadata.inputs = DescribePorts(CallersInputs(graph), image);
    metadata.outputs = DescribePorts({graph.output().pointer_begin(), graph.output().pointer_end()}, image);
    return metadata;
}

std::vector<std::string> ExternalDataFiles(const OnnxFile& file) {
    std::set<std::string> locations;
    AddLocations(file.MainGraph(), locations);
    const std::filesystem::path folder = std::filesystem::path(file.Place().Origin()).parent_path();
    std::vector<std::string> paths;
    paths.reserve(locations.size());
    for (const std::string& location : locations) {
        paths.push_back(folder / std::filesystem::path(location).lexically_normal());
    }
    return paths;
}

} // namespace tenon::onnx
