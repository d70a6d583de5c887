#include "Answer.hpp"

#include "Terminal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

namespace tenon::cli {
namespace {

/// The output of a layer that one of the model's outputs is, but for its shape and type.
struct Producer {
    const LayerReport* layer = nullptr;
    size_t slot = 0;

    bool Is(LayerType type) const { return layer != nullptr && layer->type == type; }
};

Producer ProducerOf(const Model& model, size_t output) {
    constexpr LayerType kKeepValues[] = {LayerType::Reshape, LayerType::Cast, LayerType::Quantize,
                                         LayerType::Dequantize};
    const NetworkReport& report = model.Report();
    TensorId tensor = report.outputs[output].tensor;
    for (const LayerReport& layer : std::views::reverse(report.layers)) {
        const auto written = std::ranges::find(layer.outputs, tensor, &TensorReport::id);
        if (written == layer.outputs.end()) {
            continue;
        }
        if (std::ranges::count(kKeepValues, layer.type) == 0) {
            return {&layer, static_cast<size_t>(written - layer.outputs.begin())};
        }
        tensor = layer.inputs[0].id;
    }
    return {};
}

std::string EntryOf(const Model& model, const std::string& key) {
    const auto entry = model.Metadata().entries.find(key);
    return entry == model.Metadata().entries.end() ? "" : entry->second;
}

/// That of the input that got the photo, or else of the first that could.
std::optional<ImageLayout> InputLayoutOf(const Model& model, const std::optional<Photo>& photo) {
    for (size_t input = photo ? photo->input : 0; input < model.Inputs().size(); ++input) {
        if (const std::optional<ImageLayout> layout = ImageLayoutOf(DimsOf(model.Inputs()[input].info))) {
            return layout;
        }
    }
    return std::nullopt;
}

/// All that is known of one run.
struct Evidence {
    const PortMetadata& Stated(size_t output) const {
        static const PortMetadata kNothing;
        return output < model.Metadata().outputs.size() ? model.Metadata().outputs[output] : kNothing;
    }

    BoxRole RoleOf(size_t output) const {
        constexpr BoxRole kOfLayer[] = {BoxRole::Boxes, BoxRole::Classes, BoxRole::Scores, BoxRole::Count};
        if (producers[output].Is(LayerType::DetectionPostProcess)) {
            return kOfLayer[producers[output].slot];
        }
        if (Stated(output).content == ContentKind::BoundingBoxes) {
            return BoxRole::Boxes;
        }
        if (!Stated(output).valueLabels.empty()) {
            return BoxRole::Classes;
        }
        // A name such as "model/box_head/Gather" says where the tensor is, and only its last part what it holds.
        const Port& port = model.Outputs()[output];
        return BoxRoleOfName(Stated(output).name + " " + port.alias + " " + port.name.substr(port.name.rfind('/') + 1));
    }

    const LayerReport* DetectionLayer() const {
        const auto found = std::ranges::find_if(
            producers, [](const Producer& producer) { return producer.Is(LayerType::DetectionPostProcess); });
        return found == producers.end() ? nullptr : found->layer;
    }

    std::optional<BoxFormat> FormatOfBoxes() const {
        if (!request.answer.boxes.empty()) {
            return BoxFormat::Parse(request.answer.boxes);
        }
        const bool hasLayer = DetectionLayer() != nullptr;
        std::optional<BoxFormat> format = BoxFormat::Parse(hasLayer ? "yxyx" : EntryOf(model, "box_format"));
        const std::string unit = hasLayer ? "fraction" : EntryOf(model, "box_unit");
        if (format && (unit == "fraction" || unit == "pixel")) {
            format->unit = unit == "pixel" ? BoxFormat::Unit::Pixel : BoxFormat::Unit::Fraction;
        }
        return format;
    }

    /// A segmenter's metadata calls its output an image, and has labels for it.
    bool IsKnownAsMask(size_t output) const {
        const PortMetadata& stated = Stated(output);
        return (stated.content == ContentKind::Image && !(stated.labels.empty() && stated.valueLabels.empty())) ||
               (hasPhoto && producers[output].Is(LayerType::ArgMinMax));
    }

    const Request& request;
    const Model& model;
    const std::vector<Array>& outputs;
    const Labels& labels;
    ImageLayout input;
    bool hasPhoto;
    std::vector<Producer> producers = {};
};

std::optional<size_t> ClassCountOf(const LayerReport* detection) {
    if (detection == nullptr) {
        return std::nullopt;
    }
    const auto field = std::ranges::find(detection->parameters, "NumClasses", &armnn::FieldList::value_type::first);
    return field == detection->parameters.end() ? std::nullopt
                                                : std::optional<size_t>(std::get<int64_t>(field->second));
}

std::optional<std::vector<Detection>> LabelledDetections(const Evidence& evidence, const BoxFormat& format) {
    std::vector<BoxRole> roles;
    std::vector<std::string> packed;
    for (size_t output = 0; output < evidence.outputs.size(); ++output) {
        roles.push_back(evidence.RoleOf(output));
        packed = roles.back() == BoxRole::Classes ? evidence.Stated(output).valueLabels : packed;
    }
    auto detections = FindDetections(evidence.outputs, roles, format, {evidence.input.width, evidence.input.height},
                                     evidence.request.answer.threshold);
    if (detections) {
        const OutputLabels names = evidence.labels.OfValues(packed, ClassCountOf(evidence.DetectionLayer()), true);
        for (Detection& found : *detections) {
            found.label = found.classNumber ? names.NameOfValue(*found.classNumber) : "";
        }
    }
    return detections;
}

std::optional<Mask> LabelledMask(const Evidence& evidence, size_t output) {
    std::optional<Mask> mask = FindMask(evidence.outputs[output], evidence.input, evidence.request.answer.threshold);
    if (!mask) {
        return std::nullopt;
    }
    if (const Producer producer = evidence.producers[output]; producer.Is(LayerType::ArgMinMax)) {
        mask->classCount = producer.layer->inputs[0].info.GetNumElements() / mask->classes.size();
    }
    const PortMetadata& stated = evidence.Stated(output);
    const OutputLabels names =
        evidence.labels.OfValues(stated.labels.empty() ? stated.valueLabels : stated.labels, mask->classCount, false);
    for (Segment& segment : mask->segments) {
        segment.label = names.NameOfValue(static_cast<float>(segment.classNumber));
    }
    return mask;
}

[[noreturn]] void RefuseOutputs(const AnswerOptions& options, const Model& model, const std::vector<Array>& outputs) {
    std::vector<std::string> shapes;
    for (size_t index = 0; index < outputs.size(); ++index) {
        shapes.push_back(
            fmt::format("'{}' {}", Printable(model.Outputs()[index].name), ToString(outputs[index].Info())));
    }
    std::string expected =
        fmt::format("--draw expects boxes, whose format --boxes can give, or a mask: {}", kMaskShapes);
    if (!options.boxes.empty()) {
        expected = fmt::format("--boxes expects {}", kDetectorShapes);
    } else if (options.mask) {
        expected = fmt::format("--mask expects {}, in about the image's proportions", kMaskShapes);
    }
    throw WrongCall(fmt::format("{}. The model's outputs are {}", expected, fmt::join(shapes, ", ")));
}

/// To a tenth of a pixel.
std::array<double, 4> InPixels(std::array<double, 4> box, ImageSize size) {
    for (size_t edge = 0; edge < box.size(); ++edge) {
        box[edge] = std::round(box[edge] * static_cast<double>(edge % 2 == 0 ? size.width : size.height) * 10) / 10;
    }
    return box;
}

} // namespace

bool AsksForAnswer(const Request& request) {
    return !request.answer.boxes.empty() || request.answer.mask || !request.answer.drawing.empty();
}

Answer FindAnswer(const Request& request, const Model& model, const std::vector<Array>& outputs,
                  const std::optional<Photo>& photo, const Labels& labels) {
    const bool isAsked = AsksForAnswer(request);
    const std::optional<ImageLayout> input = InputLayoutOf(model, photo);
    if (!input && isAsked) {
        throw WrongCall("--boxes, --mask and --draw expect a model that takes an image, as [1,H,W,C] or [1,C,H,W]");
    }
    if (!input || (request.noLabels && !isAsked)) {
        return {};
    }
    Evidence evidence{request, model, outputs, labels, *input, photo.has_value()};
    for (size_t output = 0; output < outputs.size(); ++output) {
        evidence.producers.push_back(ProducerOf(model, output));
    }

    Answer answer{.size = photo ? ImageSize{photo->width, photo->height} : ImageSize{input->width, input->height},
                  .threshold = request.answer.threshold};
    if (const std::optional<BoxFormat> format = evidence.FormatOfBoxes(); format && !request.answer.mask) {
        answer.detections = LabelledDetections(evidence, *format);
    }
    for (size_t output = 0; output < outputs.size() && !answer && request.answer.boxes.empty(); ++output) {
        if (isAsked || evidence.IsKnownAsMask(output)) {
            answer.mask = LabelledMask(evidence, output);
        }
    }
    if (!answer && isAsked) {
        RefuseOutputs(request.answer, model, outputs);
    }
    return answer;
}

Json Answer::ToJson() const {
    Json list = Json::array();
    for (const Detection& found : detections.value_or(std::vector<Detection>())) {
        Json& entry = list.emplace_back(Json::object());
        if (found.classNumber) {
            const bool isWhole =
                std::abs(*found.classNumber) < 1e9F && *found.classNumber == std::trunc(*found.classNumber);
            entry["label"] = found.label;
            entry["class"] = isWhole ? Json(static_cast<int64_t>(*found.classNumber)) : NumberOf(*found.classNumber);
        }
        entry["score"] = NumberOf(found.score);
        entry["box"] = InPixels(found.box, size);
    }
    for (const Segment& segment : mask ? mask->segments : std::vector<Segment>()) {
        list.push_back({{"label", segment.label},
                        {"class", segment.classNumber},
                        {"share", NumberOf(static_cast<float>(segment.share))}});
    }
    return list;
}

void Answer::Print() const {
    if (mask) {
        fmt::print("{} in a mask of {} by {} pixels\n", Counted(mask->segments.size(), "class", "classes"), mask->width,
                   mask->height);
        for (const Segment& segment : mask->segments) {
            fmt::print("{:7.2f}%  {}\n", segment.share * 100, Printable(segment.label));
        }
        return;
    }
    fmt::print("{} with a score of at least {} (--threshold), in an image of {} by {} pixels\n",
               Counted(detections->size(), "box", "boxes"), threshold, size.width, size.height);
    if (!detections->empty()) {
        fmt::print("{:>8}{:>7}{:>7}{:>7}{:>7}  {}\n", "score", "left", "top", "right", "bottom", "class");
    }
    for (const Detection& found : *detections) {
        fmt::print("{:8.4f}{:7.0f}  {}\n", found.score, fmt::join(InPixels(found.box, size), ""),
                   Printable(found.label));
    }
}

} // namespace tenon::cli
