#include "Commands.hpp"
#include "Loading.hpp"
#include "ModelAsJson.hpp"
#include "OutputFiles.hpp"
#include "Terminal.hpp"

#include <tenon/Files.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <sstream>

// The commands that describe without running: inspect and backends.
namespace tenon::cli {
namespace {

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
        PrintWrapped("         ", fmt::format("{}", fmt::join(facts, "; ")));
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
        const std::string freedom = port.freeAxes.empty() ? "" : ", and may be " + ToString(port);
        PrintWrapped(role, fmt::format("{}{}: {}{}{}", Printable(port.name),
                                       port.alias.empty() ? "" : fmt::format(" ({})", Printable(port.alias)),
                                       ToString(info), quantization,
                                       port.isSizedByRun ? ", where a 0 is a size that only a run knows" : freedom));
        if (index < metadata.size()) {
            PrintPortMetadata(metadata[index]);
        }
    }
}

/// As in "40 Convolution2d, 17 Addition", the most frequent first.
std::string Tally(const std::map<std::string, size_t>& counts, const char* between) {
    std::multimap<size_t, std::string, std::greater<>> sorted;
    for (const auto& [name, count] : counts) {
        sorted.emplace(count, name);
    }
    std::vector<std::string> parts;
    for (const auto& [count, name] : sorted) {
        parts.push_back(fmt::format("{}{}{}", count, between, Printable(name)));
    }
    return parts.empty() ? "none" : fmt::format("{}", fmt::join(parts, ", "));
}

void PrintPlacement(const NetworkReport& report) {
    std::map<std::string, size_t> backends;
    std::map<std::string, size_t> operations;
    std::map<std::string, size_t> refusals;
    for (const LayerReport& layer : report.layers) {
        ++backends[layer.backend];
        ++operations[layer.operation];
        for (const Refusal& refusal : layer.refusals) {
            ++refusals[refusal.backend + " " + refusal.reason];
        }
    }
    const auto copies = static_cast<size_t>(
        std::ranges::count_if(report.steps, [](const StepReport& step) { return step.layers.empty(); }));
    PrintWrapped("layers ",
                 fmt::format("{}, in {} and {} between memories", Tally(backends, " on "),
                             Counted(report.steps.size() - copies, "step"), Counted(copies, "copy", "copies")));
    for (const auto& [reason, count] : refusals) {
        PrintWrapped("         ", fmt::format("{} passed on: {}", count, Printable(reason)));
    }
    PrintWrapped("kinds  ", Tally(operations, " "));
}

/// Without paddings of 0 and dilations of 1, which would take half of most lines.
std::string ParametersOf(const LayerReport& layer) {
    armnn::FieldList fields = layer.parameters;
    std::erase_if(fields, [](const auto& field) {
        return (field.first.starts_with("Pad") && field.second == armnn::FieldValue(int64_t{0})) ||
               (field.first.starts_with("Dilation") && field.second == armnn::FieldValue(int64_t{1}));
    });
    return Printable(ToString(fields));
}

/// A row for each layer and each copy between memories, in the order of a run.
void PrintSteps(const NetworkReport& report) {
    TextTable table({"layer", "operation", "output", "backend", "name"});
    for (const StepReport& step : report.steps) {
        if (step.layers.empty()) {
            table.AddRow({"-", "copy", "", Printable(step.backend), Printable(step.workload)});
        }
        std::vector<size_t> indices = step.layers;
        std::ranges::sort(indices);
        for (const size_t index : indices) {
            const LayerReport& layer = report.layers[index];
            table.AddRow({std::to_string(layer.index), layer.operation, ToString(layer.outputs[0].info),
                          Printable(layer.backend), Printable(layer.name)});
            if (const std::string parameters = ParametersOf(layer); !parameters.empty()) {
                table.AddNote(parameters);
            }
            for (const Refusal& refusal : layer.refusals) {
                table.AddNote(Printable(refusal.backend + " " + refusal.reason));
            }
            if (index == indices[0] && indices.size() > 1) {
                table.AddNote(fmt::format("one step with the next {}: {}", Counted(indices.size() - 1, "layer"),
                                          ShortWorkloadName(step.workload)));
            }
        }
    }
    table.Print();
}

void PrintEntries(const ModelMetadata& metadata) {
    for (const auto& [key, text] : metadata.entries) {
        PrintWrapped("about  ", fmt::format("{}: {}", Excerpt(key), Excerpt(text)));
    }
}

void PrintOutlines(const char* role, const std::vector<PortOutline>& ports, const std::vector<PortMetadata>& metadata) {
    for (size_t index = 0; index < ports.size(); ++index) {
        const PortOutline& port = ports[index];
        PrintWrapped(role, Printable(fmt::format("{}{}: {}{}", port.name,
                                                 port.alias.empty() ? "" : " (" + port.alias + ")", port.type,
                                                 port.sizes ? fmt::format("[{}]", fmt::join(*port.sizes, ",")) : "")));
        if (index < metadata.size()) {
            PrintPortMetadata(metadata[index]);
        }
    }
}

/// What can still be said of a model that doesn't load. That is nothing if its file can't be read at all.
void PrintOutline(const Request& request, const std::string& error) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(request.model, ignored)) {
        return; // a pipe can be read only once
    }
    ModelOutline outline;
    try {
        outline = ReadOutline(request.model, request.options.signature);
    } catch (const armnn::Exception&) {
        return;
    }
    if (request.json) {
        Json json = Describe(outline);
        json["error"] = error;
        fmt::print("{}", ToText(json));
        return;
    }
    PrintOutlines("input  ", outline.inputs, outline.metadata.inputs);
    PrintOutlines("output ", outline.outputs, outline.metadata.outputs);
    PrintEntries(outline.metadata);
}

Model LoadOrPrintOutline(const Request& request) {
    try {
        Model model = LoadModel(request, request.options);
        model.Outputs(); // which throws if it needs sizes that no guess has found
        return model;
    } catch (const armnn::Exception& error) {
        PrintOutline(request, error.what());
        throw;
    }
}

void Print(const Model& model) {
    const NetworkReport& report = model.Report();
    PrintPlacement(report);
    for (const MemoryReport& memory : report.memory) {
        PrintWrapped("memory ",
                     fmt::format("{}: {} bytes for each run, and {} of constants that no workload has packed",
                                 Printable(memory.owner), memory.arenaBytes, memory.constantBytes));
    }
    if (model.Signatures().size() > 1) {
        PrintWrapped("shown  ", Printable(fmt::format("the signature '{}'; --signature chooses among '{}'",
                                                      model.Signature(), fmt::join(model.Signatures(), "', '"))));
    }
    PrintPorts("input  ", model.Inputs(), model.Metadata().inputs);
    PrintPorts("output ", report.outputs, model.Metadata().outputs);
    PrintPorts("state  ", report.state);
    PrintEntries(model.Metadata());
    fmt::print("\n");
    PrintSteps(report);
}

} // namespace

int Inspect(const Request& request) {
    const Model model = LoadOrPrintOutline(request);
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
    const std::vector<BackendStatus> backends = ListBackends(request.options);
    size_t longestId = 0;
    for (const BackendStatus& backend : backends) {
        longestId = std::max(longestId, backend.id.size());
    }
    for (const BackendStatus& backend : backends) {
        list.push_back({{"id", backend.id},
                        {"available", backend.available},
                        {"description", backend.description},
                        {"plugin", backend.plugin.empty() ? Json() : Json(backend.plugin)}});
        if (!request.json) {
            const std::string id = fmt::format("{:{}}  ", Printable(backend.id), longestId);
            fmt::print("{}{}{}\n", id, backend.available ? "" : "unavailable: ", Printable(backend.description));
        }
        if (!request.json && !backend.plugin.empty()) {
            fmt::print("{:{}}from {}\n", "", longestId + 4, Printable(backend.plugin));
        }
    }
    if (request.json) {
        fmt::print("{}", ToText({{"backends", std::move(list)}}));
    }
    return 0;
}

} // namespace tenon::cli
