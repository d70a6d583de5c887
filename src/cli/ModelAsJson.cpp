#include "ModelAsJson.hpp"

namespace tenon::cli {
namespace {

Json Describe(const TensorInfo& info) {
    Json json = {{"type", NameOf(info.GetDataType())}, {"shape", DimsOf(info)}};
    if (info.IsQuantized() && !info.HasMultipleQuantizationScales()) {
        json.update({{"scale", info.GetQuantizationScale()}, {"offset", info.GetQuantizationOffset()}});
    }
    return json;
}

Json Describe(const std::vector<Port>& ports) {
    Json list = Json::array();
    for (const Port& port : ports) {
        list.emplace_back(Json{{"name", port.name},
                               {"alias", port.alias},
                               {"free_axes", port.freeAxes},
                               {"size_names", port.sizeNames},
                               {"sized_by_run", port.isSizedByRun}})
            .update(Describe(port.info));
    }
    return list;
}

Json Describe(const std::vector<TensorReport>& tensors) {
    Json list = Json::array();
    for (const TensorReport& tensor : tensors) {
        list.emplace_back(Describe(tensor.info))["constant"] = tensor.isConstant;
    }
    return list;
}

Json Describe(const std::vector<PortMetadata>& ports) {
    Json list = Json::array();
    for (const PortMetadata& port : ports) {
        list.push_back({{"name", port.name},
                        {"description", port.description},
                        {"content", NameOf(port.content)},
                        {"mean", port.mean},
                        {"deviation", port.deviation},
                        {"labels", port.labels},
                        {"value_labels", port.valueLabels}});
    }
    return list;
}

Json Describe(const ModelMetadata& metadata) {
    return {
        {"entries", metadata.entries}, {"inputs", Describe(metadata.inputs)}, {"outputs", Describe(metadata.outputs)}};
}

/// A size that is a number is one in JSON too.
Json Describe(const std::vector<PortOutline>& ports) {
    Json list = Json::array();
    for (const PortOutline& port : ports) {
        Json shape = port.sizes ? Json::array() : Json();
        for (const std::string& size : port.sizes.value_or(std::vector<std::string>())) {
            const Json number = Json::parse(size, nullptr, false);
            shape.push_back(number.is_number_unsigned() ? number : Json(size));
        }
        list.push_back({{"name", port.name}, {"alias", port.alias}, {"type", port.type}, {"shape", shape}});
    }
    return list;
}

} // namespace

Json Describe(const ModelOutline& outline) {
    return {{"inputs", Describe(outline.inputs)},
            {"outputs", Describe(outline.outputs)},
            {"metadata", Describe(outline.metadata)}};
}

Json Describe(const Model& model) {
    const NetworkReport& report = model.Report();
    Json json = {{"inputs", Describe(model.Inputs())},
                 {"state", Describe(report.state)},
                 {"outputs", Describe(report.outputs)},
                 {"metadata", Describe(model.Metadata())},
                 {"signatures", model.Signatures()},
                 {"signature", model.Signature()},
                 {"memory", Json::array()},
                 {"layers", Json::array()},
                 {"steps", Json::array()}};
    for (const StepReport& step : report.steps) {
        json["steps"].push_back({{"workload", step.workload}, {"backend", step.backend}, {"layers", step.layers}});
    }
    for (const MemoryReport& memory : report.memory) {
        json["memory"].push_back(
            {{"owner", memory.owner}, {"arena_bytes", memory.arenaBytes}, {"constant_bytes", memory.constantBytes}});
    }
    for (const LayerReport& layer : report.layers) {
        Json refusals = Json::array();
        for (const Refusal& refusal : layer.refusals) {
            refusals.push_back({{"backend", refusal.backend}, {"reason", refusal.reason}});
        }
        Json parameters = Json::object();
        for (const auto& [name, value] : layer.parameters) {
            parameters[name] = std::visit([](const auto& held) { return Json(held); }, value);
        }
        json["layers"].push_back({{"index", layer.index},
                                  {"name", layer.name},
                                  {"type", NameOf(layer.type)},
                                  {"operation", layer.operation},
                                  {"parameters", std::move(parameters)},
                                  {"backend", layer.backend},
                                  {"workload", layer.workload},
                                  {"refusals", std::move(refusals)},
                                  {"inputs", Describe(layer.inputs)},
                                  {"outputs", Describe(layer.outputs)}});
    }
    return json;
}

} // namespace tenon::cli
