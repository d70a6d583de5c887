#include "formats/tflite/ReadMetadata.hpp"

#include "MetadataSchema_generated.h"
#include "formats/tflite/Zip.hpp"
#include "ops/Inference.hpp"
#include "system/LimitChecks.hpp"
#include "system/Log.hpp"

#include <algorithm>
#include <cmath>

namespace tenon::tflite {
namespace {

/// A missing vector has no tables.
template <typename Table>
std::vector<const Table*> TablesOf(const flatbuffers::Vector<flatbuffers::Offset<Table>>* tables) {
    std::vector<const Table*> all;
    for (flatbuffers::uoffset_t index = 0; tables != nullptr && index < tables->size(); ++index) {
        all.push_back(tables->Get(index));
    }
    return all;
}

ContentKind KindOfContent(const meta::Content* content) {
    switch (content == nullptr ? meta::Properties::NONE : content->properties_type()) {
    case meta::Properties::Features:
        return ContentKind::Features;
    case meta::Properties::Image:
        return ContentKind::Image;
    case meta::Properties::BoundingBoxes:
        return ContentKind::BoundingBoxes;
    case meta::Properties::Audio:
        return ContentKind::Audio;
    default:
        return ContentKind::Unknown;
    }
}

/// The letters of a box's four numbers in their order, as in "yxyx". Empty if the metadata doesn't say.
std::string BoxFormatOf(const meta::BoundingBoxes& boxes) {
    constexpr const char* kLetters[][4] = {{"x", "y", "x", "y"}, {"x", "y", "w", "h"}, {"cx", "cy", "w", "h"}};
    const std::vector<uint32_t> usual = {0, 1, 2, 3};
    const std::vector<uint32_t> stated = Elements(boxes.places());
    const std::vector<uint32_t>& places = stated.empty() ? usual : stated;
    const size_t kind = static_cast<size_t>(boxes.kind()) - 1;
    if (kind >= std::size(kLetters) || !std::ranges::is_permutation(places, usual)) {
        return "";
    }
    std::string format;
    for (const uint32_t place : usual) {
        format += kLetters[kind][std::ranges::find(places, place) - places.begin()];
    }
    return format;
}

class MetadataReader {
public:
    explicit MetadataReader(const TfLiteFile& file) : file_(file) {}

    ModelMetadata Read() && {
        // Converters describe a model by their own name.
        AddEntry("producer", flatbuffers::GetStringView(file_.Root().description()));
        OrWarn("the metadata", [&] {
            for (const MetadataEntry* entry : TablesOf(file_.Root().metadata())) {
                ReadEntry(Text(entry->name()), file_.BufferAt(entry->buffer()));
            }
        });
        return std::move(metadata_);
    }

private:
    template <typename Action>
    void OrWarn(const std::string& what, Action read) {
        try {
            read();
        } catch (const armnn::Exception& error) {
            Log(armnn::LogSeverity::Warning,
                WithOrigin(file_.Bytes().Origin(), fmt::format("{} can't be read: {}", what, FaultOrRethrow(error))));
        }
    }

    /// A FlatBuffer may name one string many times, and an archive may swell, so all that is copied is counted.
    void Spend(size_t bytes) {
        Require(bytes <= budget_, "it has more than {} bytes", kMostBytes);
        budget_ -= bytes;
    }

    std::string Text(const flatbuffers::String* text) {
        Spend(flatbuffers::GetStringView(text).size());
        return flatbuffers::GetString(text);
    }

    void AddEntry(const std::string& key, std::string_view text) {
        if (!text.empty()) {
            metadata_.entries[key] = text;
        }
    }

    void ReadEntry(const std::string& name, std::string_view bytes) {
        if (name == "TFLITE_METADATA") {
            ReadNotes(bytes);
            return;
        }
        const auto isControl = [](unsigned char byte) { return byte < ' ' && std::isspace(byte) == 0; };
        const std::string_view text(bytes.begin(), std::ranges::find_if(bytes, isControl));
        Spend(text.size());
        // Text may be padded with zeros, as min_runtime_version is.
        constexpr size_t kMostPadding = 64;
        if (bytes.size() - text.size() <= kMostPadding &&
            bytes.find_first_not_of('\0', text.size()) == std::string_view::npos) {
            AddEntry(name, text);
        }
    }

    void ReadNotes(std::string_view bytes) {
        Spend(bytes.size());
        const ModelBytes aligned("", {bytes.begin(), bytes.end()});
        Require(VerifyFlatBuffer(aligned, aligned.Size(), meta::VerifyModelNotesBuffer), "it is damaged");
        const meta::ModelNotes& notes = *meta::GetModelNotes(aligned.Data());
        AddEntry("name", Text(notes.name()));
        AddEntry("description", Text(notes.description()));
        AddEntry("version", Text(notes.version()));
        AddEntry("author", Text(notes.author()));
        AddEntry("license", Text(notes.license()));
        if (const auto subgraphs = TablesOf(notes.subgraphs()); file_.SubgraphIndex() < subgraphs.size()) {
            metadata_.inputs =
                ReadPorts(TablesOf(subgraphs[file_.SubgraphIndex()]->inputs()), Elements(file_.Main().inputs()).size());
            metadata_.outputs = ReadPorts(TablesOf(subgraphs[file_.SubgraphIndex()]->outputs()),
                                          Elements(file_.Main().outputs()).size());
        }
    }

    std::vector<PortMetadata> ReadPorts(const std::vector<const meta::TensorNotes*>& tensors, size_t portCount) {
        Require(tensors.empty() || tensors.size() == portCount, "it describes {} tensors where the model has {}",
                tensors.size(), portCount);
        std::vector<PortMetadata> ports;
        for (const meta::TensorNotes* tensor : tensors) {
            Spend(sizeof(PortMetadata));
            PortMetadata& port = ports.emplace_back();
            port.name = Text(tensor->name());
            port.description = Text(tensor->description());
            port.content = KindOfContent(tensor->content());
            if (tensor->content() != nullptr) {
                AddEntriesOf(*tensor->content());
            }
            OrWarn("a normalization in the metadata", [&] { ReadNormalization(*tensor, port); });
            port.labels = ReadLabels(*tensor, meta::FileKind::AxisLabels);
            port.valueLabels = ReadLabels(*tensor, meta::FileKind::ValueLabels);
        }
        return ports;
    }

    /// These are entries, since that is where an ONNX model can say the same.
    void AddEntriesOf(const meta::Content& content) {
        if (const meta::BoundingBoxes* boxes = content.properties_as_BoundingBoxes()) {
            AddEntry("box_format", BoxFormatOf(*boxes));
            AddEntry("box_unit", boxes->unit() == meta::BoxUnit::Pixel ? "pixel" : "fraction");
        }
        if (const meta::Audio* audio = content.properties_as_Audio()) {
            AddEntry("sample_rate", audio->sample_rate() == 0 ? "" : std::to_string(audio->sample_rate()));
            AddEntry("audio_channels", audio->channels() == 0 ? "" : std::to_string(audio->channels()));
        }
    }

    void ReadNormalization(const meta::TensorNotes& tensor, PortMetadata& port) {
        for (const meta::Step* step : TablesOf(tensor.steps())) {
            if (const meta::Normalization* normalization = step->options_as_Normalization()) {
                std::vector<float> mean = Elements(normalization->mean());
                std::vector<float> deviation = Elements(normalization->deviation());
                Spend((mean.size() + deviation.size()) * sizeof(float));
                Require(!mean.empty() && !deviation.empty() &&
                            std::ranges::all_of(mean, [](float value) { return std::isfinite(value); }) &&
                            std::ranges::all_of(deviation, [](float value) { return std::isnormal(value); }),
                        "it needs a finite mean, and a deviation other than 0");
                port.mean = std::move(mean);
                port.deviation = std::move(deviation);
                return;
            }
        }
    }

    /// Of several files, which are then in different languages, the first is the default.
    std::vector<std::string> ReadLabels(const meta::TensorNotes& tensor, meta::FileKind kind) {
        const auto files = TablesOf(tensor.files());
        const auto packed = std::ranges::find(files, kind, &meta::PackedFile::kind);
        std::vector<std::string> labels;
        if (packed != files.end()) {
            // One that fails takes time but none of the budget.
            Require(++labelFiles_ <= kMostLabelFiles, "it names more than {} label files", kMostLabelFiles);
            const std::string name = Text((*packed)->name());
            const std::string_view model(reinterpret_cast<const char*>(file_.Bytes().Data()), file_.Bytes().Size());
            OrWarn(fmt::format("the label file '{}'", Printable(name)),
                   [&] { labels = SplitLines(ReadZipMember(model, name, budget_)); });
        }
        return labels;
    }

    std::vector<std::string> SplitLines(std::string_view text) {
        Spend(text.size());
        Require(text.find('\0') == std::string_view::npos, "it is not UTF-8 text");
        if (text.starts_with("\xEF\xBB\xBF")) {
            text.remove_prefix(3);
        }
        std::vector<std::string> lines;
        while (!text.empty()) {
            Spend(sizeof(std::string));
            const size_t end = std::min(text.find_first_of("\r\n"), text.size());
            lines.emplace_back(text.substr(0, end));
            text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
        }
        return lines;
    }

    static constexpr size_t kMostBytes = size_t{16} << 20;
    static constexpr size_t kMostLabelFiles = 256;

    const TfLiteFile& file_;
    ModelMetadata metadata_;
    size_t budget_ = kMostBytes;
    size_t labelFiles_ = 0;
};

} // namespace

ModelMetadata ReadMetadata(const TfLiteFile& file) { return MetadataReader(file).Read(); }

} // namespace tenon::tflite
