#include "Commands.hpp"
#include "Json.hpp"
#include "OutputFiles.hpp"

#include <tenon/Files.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

// The commands that describe without running: inspect and backends.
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
                               {"size_names", port.sizeNames}})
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

Json Describe(const Model& model) {
    const NetworkReport& report = model.Report();
    Json json = {{"inputs", Describe(model.Inputs())},
                 {"state", Describe(report.state)},
                 {"outputs", Describe(report.outputs)},
                 {"metadata", Describe(model.Metadata())},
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

/// On one line, and cut short if it is long. JSON has all of it.
std::string Excerpt(const std::string& text) {
    constexpr size_t kMostBytes = 300;
    return Printable(text.substr(0, kMostBytes)) + (text.size() > kMostBytes ? " ..." : "");
}

void PrintPortMetadata(const PortMetadata& port) {
    std::vector<std::string> facts = {Excerpt(port.name), Excerpt(port.description)};
    if (port.content != ContentKind::Unknown) {
        facts.push_back(fmt::format("holds {}", NameOf(port.content)));
    }
    if (!port.mean.empty()) {
        facts.push_back(
            fmt::format("mean {} and deviation {}", fmt::join(port.mean, ","), fmt::join(port.deviation, ",")));
    }
    if (const size_t count = port.labels.size() + port.valueLabels.size(); count > 0) {
        facts.push_back(fmt::format("{} labels", count));
    }
    std::erase(facts, "");
    if (!facts.empty()) {
        fmt::print("{:9}{}\n", "", fmt::join(facts, "; "));
    }
}

void PrintPorts(const char* role, const std::vector<Port>& ports, const std::vector<PortMetadata>& metadata = {}) {
    for (size_t index = 0; index < ports.size(); ++index) {
        const Port& port = ports[index];
        const TensorInfo& info = port.info;
        const std::string quantization =
            info.IsQuantized()
                ? fmt::format(", scale {}, offset {}", info.GetQuantizationScale(), info.GetQuantizationOffset())
                : "";
        fmt::print("{:7}{}{}: {}{}{}\n", role, Printable(port.name),
                   port.alias.empty() ? "" : fmt::format(" ({})", Printable(port.alias)), ToString(info), quantization,
                   port.freeAxes.empty() ? "" : ", and may be " + ToString(port));
        if (index < metadata.size()) {
            PrintPortMetadata(metadata[index]);
        }
    }
}

/// Columns as wide as their widest cell. A row of one cell is a note under the row before it.
void PrintTable(const std::vector<std::vector<std::string>>& rows) {
    std::vector<size_t> widths(rows[0].size());
    for (const auto& row : rows) {
        for (size_t column = 0; column + 1 < row.size(); ++column) {
            widths[column] = std::max(widths[column], row[column].size());
        }
    }
    for (const auto& row : rows) {
        for (size_t column = 0; column + 1 < row.size(); ++column) {
            fmt::print("{:{}}  ", row[column], widths[column]);
        }
        fmt::print("{:{}}{}\n", "", row.size() == 1 ? widths[0] + 4 : 0, row.back());
    }
}

/// A row for each layer and each copy between memories, in the order of a run.
void PrintSteps(const NetworkReport& report) {
    std::vector<std::vector<std::string>> rows = {{"layer", "operation", "output", "backend", "workload", "name"}};
    for (const StepReport& step : report.steps) {
        if (step.layers.empty()) {
            rows.push_back({"-", "copy", "", step.backend, step.workload, ""});
        }
        std::vector<size_t> indices = step.layers;
        std::ranges::sort(indices);
        for (const size_t index : indices) {
            const LayerReport& layer = report.layers[index];
            rows.push_back({std::to_string(layer.index), layer.operation, ToString(layer.outputs[0].info),
                            layer.backend, Printable(layer.workload), Printable(layer.name)});
            if (!layer.parameters.empty()) {
                rows.push_back({ToString(layer.parameters)});
            }
            for (const Refusal& refusal : layer.refusals) {
                rows.push_back({Printable(refusal.backend + " " + refusal.reason)});
            }
        }
    }
    PrintTable(rows);
}

void Print(const Model& model) {
    const NetworkReport& report = model.Report();
    PrintPorts("input", model.Inputs(), model.Metadata().inputs);
    PrintPorts("output", report.outputs, model.Metadata().outputs);
    PrintPorts("state", report.state);
    for (const MemoryReport& memory : report.memory) {
        fmt::print("memory {}: {} bytes for each run, and {} of constants that no workload has packed\n", memory.owner,
                   memory.arenaBytes, memory.constantBytes);
    }

    for (const auto& [key, text] : model.Metadata().entries) {
        fmt::print("about  {}: {}\n", Excerpt(key), Excerpt(text));
    }

    fmt::print("\n");
    PrintSteps(report);
}

} // namespace

int Inspect(const Request& request) {
    const Model model = LoadModel(request, request.options);
    if (!request.dot.empty()) {
        RefuseToReplace(FilesRead(request, model), {request.dot});
        std::ostringstream dot;
        WriteDot(model.Report(), dot);
        WriteFiles({{request.dot, dot.view()}});
    }
    if (request.json) {
        fmt::print("{}", ToText(Describe(model)));
    } else {
        Print(model);
    }
    return 0;
}

int Backends(const Request& request) {
    Json list = Json::array();
    std::vector<std::vector<std::string>> rows;
    for (const BackendStatus& backend : ListBackends(request.options)) {
        list.push_back({{"id", backend.id},
                        {"available", backend.available},
                        {"description", backend.description},
                        {"plugin", backend.plugin.empty() ? Json() : Json(backend.plugin)}});
        rows.push_back({backend.id, (backend.available ? "" : "unavailable: ") + Printable(backend.description)});
        if (!backend.plugin.empty()) {
            rows.push_back({"from " + Printable(backend.plugin)});
        }
    }
    if (request.json) {
        fmt::print("{}", ToText({{"backends", std::move(list)}}));
    } else {
        PrintTable(rows);
    }
    return 0;
}

} // namespace tenon::cli
