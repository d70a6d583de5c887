#include "formats/tenon/SavedMetadata.hpp"

#include "formats/import/FlatBuffers.hpp"

#include <algorithm>
#include <cmath>

namespace tenon {
namespace {

using SavedPorts = flatbuffers::Vector<flatbuffers::Offset<saved::PortMetadata>>;

flatbuffers::Offset<SavedPorts> SavePorts(flatbuffers::FlatBufferBuilder& builder,
                                          const std::vector<PortMetadata>& ports) {
    std::vector<flatbuffers::Offset<saved::PortMetadata>> tables;
    for (const PortMetadata& port : ports) {
        const auto name = builder.CreateString(port.name);
        const auto description = builder.CreateString(port.description);
        const auto content = builder.CreateString(NameOf(port.content));
        const auto mean = builder.CreateVector(port.mean);
        const auto deviation = builder.CreateVector(port.deviation);
        const auto labels = builder.CreateVectorOfStrings(port.labels);
        const auto valueLabels = builder.CreateVectorOfStrings(port.valueLabels);
        tables.push_back(
            saved::CreatePortMetadata(builder, name, description, content, mean, deviation, labels, valueLabels));
    }
    return builder.CreateVector(tables);
}

ContentKind ContentNamed(std::string_view name) {
    for (int kind = 0; kind <= static_cast<int>(ContentKind::Audio); ++kind) {
        if (name == NameOf(static_cast<ContentKind>(kind))) {
            return static_cast<ContentKind>(kind);
        }
    }
    return ContentKind::Unknown;
}

bool HasUsableNormalization(const PortMetadata& port) {
    return port.mean.empty() == port.deviation.empty() &&
           std::ranges::all_of(port.mean, [](float mean) { return std::isfinite(mean); }) &&
           std::ranges::all_of(port.deviation, [](float spread) { return std::isfinite(spread) && spread != 0; });
}

std::vector<PortMetadata> LoadPorts(const SavedPorts* tables, size_t count) {
    std::vector<PortMetadata> ports;
    if (tables == nullptr || tables->size() == 0) {
        return ports;
    }
    if (tables->size() != count) {
        throw armnn::InvalidArgumentException("it doesn't describe each port");
    }
    for (const saved::PortMetadata* table : *tables) {
        ports.push_back({.name = table->name()->str(),
                         .description = table->description()->str(),
                         .content = ContentNamed(table->content()->string_view()),
                         .mean = Elements(table->mean()),
                         .deviation = Elements(table->deviation()),
                         .labels = TextsOf(*table->labels()),
                         .valueLabels = TextsOf(*table->value_labels())});
        if (!HasUsableNormalization(ports.back())) {
            throw armnn::InvalidArgumentException("a mean or a deviation can't be used");
        }
    }
    return ports;
}

} // namespace

SavedMetadata SaveMetadata(flatbuffers::FlatBufferBuilder& builder, const ModelMetadata& metadata) {
    std::vector<flatbuffers::Offset<saved::Entry>> entries;
    for (const auto& [key, value] : metadata.entries) {
        const auto savedKey = builder.CreateString(key);
        entries.push_back(saved::CreateEntry(builder, savedKey, builder.CreateString(value)));
    }
    return {builder.CreateVector(entries), SavePorts(builder, metadata.inputs), SavePorts(builder, metadata.outputs)};
}

ModelMetadata LoadMetadata(const saved::Model& model, size_t inputs, size_t outputs) {
    ModelMetadata metadata{{}, LoadPorts(model.input_metadata(), inputs), LoadPorts(model.output_metadata(), outputs)};
    if (model.entries() != nullptr) {
        for (const saved::Entry* entry : *model.entries()) {
            metadata.entries.emplace(entry->key()->str(), entry->value()->str());
        }
    }
    return metadata;
}

std::vector<std::string> TextsOf(const flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>& texts) {
    std::vector<std::string> list;
    for (const flatbuffers::String* text : texts) {
        list.push_back(text->str());
    }
    return list;
}

} // namespace tenon
