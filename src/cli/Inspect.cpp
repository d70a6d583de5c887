#include "Commands.hpp"
#include "Json.hpp"

#include <tenon/Files.hpp>

#include <fmt/core.h>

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
        list.emplace_back(Json{{"name", port.name}, {"alias", port.alias}, {"free_axes", port.freeAxes}})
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

Json Describe(const Model& model) {
    const NetworkReport& report = model.Report();
    Json json = {{"inputs", Describe(model.Inputs())},
                 {"state", Describe(report.state)},
                 {"outputs", Describe(report.outputs)},
                 {"memory", Json::array()},
                 {"layers", Json::array()}};
    for (const MemoryReport& memory : report.memory) {
        json["memory"].push_back(
            {{"owner", memory.owner}, {"arena_bytes", memory.arenaBytes}, {"constant_bytes", memory.constantBytes}});
    }
    for (const LayerReport& layer : report.layers) {
        Json refusals = Json::array();
        for (const Refusal& refusal : layer.refusals) {
            refusals.push_back({{"backend", refusal.backend}, {"reason", refusal.reason}});
        }
        json["layers"].push_back({{"index", layer.index},
                                  {"name", layer.name},
                                  {"type", NameOf(layer.type)},
                                  {"operation", layer.operation},
                                  {"backend", layer.backend},
                                  {"workload", layer.workload},
                                  {"refusals", std::move(refusals)},
                                  {"inputs", Describe(layer.inputs)},
                                  {"outputs", Describe(layer.outputs)}});
    }
    return json;
}

void PrintPorts(const char* role, const std::vector<Port>& ports) {
    for (const Port& port : ports) {
        const TensorInfo& info = port.info;
        const std::string quantization =
            info.IsQuantized()
                ? fmt::format(", scale {}, offset {}", info.GetQuantizationScale(), info.GetQuantizationOffset())
                : "";
        fmt::print("{:7}{}{}: {}{}{}\n", role, Printable(port.name),
                   port.alias.empty() ? "" : fmt::format(" ({})", Printable(port.alias)), ToString(info), quantization,
                   port.freeAxes.empty() ? "" : ", and may be " + ToString(port));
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

void Print(const Model& model) {
    const NetworkReport& report = model.Report();
    PrintPorts("input", model.Inputs());
    PrintPorts("output", report.outputs);
    PrintPorts("state", report.state);
    for (const MemoryReport& memory : report.memory) {
        fmt::print("memory {}: {} bytes for each run, and {} of constants that no workload has packed\n", memory.owner,
                   memory.arenaBytes, memory.constantBytes);
    }

    std::vector<std::vector<std::string>> rows = {{"layer", "operation", "output", "backend", "workload", "name"}};
    for (const LayerReport& layer : report.layers) {
        rows.push_back({std::to_string(layer.index), layer.operation, ToString(layer.outputs[0].info), layer.backend,
                        Printable(layer.workload), Printable(layer.name)});
        for (const Refusal& refusal : layer.refusals) {
            rows.push_back({Printable(refusal.backend + " " + refusal.reason)});
        }
    }
    fmt::print("\n");
    PrintTable(rows);
}

} // namespace

int Inspect(const Request& request) {
    const Model model = LoadModel(request, request.options);
    if (!request.dot.empty()) {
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
