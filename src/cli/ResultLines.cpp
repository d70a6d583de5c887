#include "ResultLines.hpp"

#include "Labels.hpp"

#include <tenon/Elements.hpp>

#include <fmt/format.h>

#include <cmath>

namespace tenon::cli {
namespace {

/// A field that a spreadsheet shows as text, and doesn't take for a formula.
std::string CsvText(std::string_view text) {
    std::string field = "\"";
    const size_t first = text.find_first_not_of(' ');
    if (first != std::string_view::npos && std::string_view("=+-@").find(text[first]) != std::string_view::npos) {
        field += '\'';
    }
    for (const char character : Printable(text)) {
        field.append(character == '"' ? 2 : 1, character);
    }
    return field + '"';
}

std::string OneLine(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }

/// With the digits that a float needs. JSON has no number for NaN or an infinity, so those are words.
Json NumberOf(float value) {
    if (std::isfinite(value)) {
        return std::strtod(fmt::format("{}", value).c_str(), nullptr);
    }
    return std::isnan(value) ? "NaN" : std::string(value < 0 ? "-" : "") + "Infinity";
}

} // namespace

bool ResultLines::IsLabelled(const TensorInfo& info) const {
    return !labels_.empty() && info.GetNumElements() == labels_.size() && ClassCount(info) == labels_.size();
}

Json ResultLines::Describe(const Array& output) const {
    const ElementType type(output.Info());
    const std::vector<float> reals = output.ToReals();
    Json list = Json::array();
    if (IsLabelled(output.Info())) {
        for (const size_t index : TopClasses(reals)) {
            list.push_back({{"label", labels_[index]}, {"score", NumberOf(reals[index])}});
        }
        return list;
    }
    for (size_t index = 0; index < reals.size(); ++index) {
        list.push_back(IsFloatType(type.type) || type.IsQuantized() ? NumberOf(reals[index])
                                                                    : Json(type.LoadInteger(output.Data(), index)));
    }
    return list;
}

void ResultLines::PrintHeader(const std::vector<Port>& ports) {
    std::vector<std::string> names = {"file"};
    for (const Port& port : ports) {
        const bool isLabelled = IsLabelled(port.info);
        const std::string prefix = ports.size() > 1 ? port.name + " " : "";
        names.push_back(CsvText(isLabelled ? prefix + "label" : port.name));
        names.resize(names.size() + (isLabelled ? 1 : 0), CsvText(prefix + "score"));
    }
    fmt::print("{},error\n", fmt::join(names, ","));
    columns_ = names.size() - 1;
    for (const auto& [file, reason] : std::exchange(earlyFailures_, {})) {
        AddFailure(file, reason);
    }
}

void ResultLines::Add(const std::string& file, const std::vector<Port>& ports, const std::vector<Array>& outputs) {
    if (isJson_) {
        Json results = Json::array();
        for (size_t index = 0; index < ports.size(); ++index) {
            results.push_back({{"name", ports[index].name},
                               {"shape", DimsOf(ports[index].info)},
                               {IsLabelled(ports[index].info) ? "classes" : "values", Describe(outputs[index])}});
        }
        fmt::print("{}\n", OneLine({{"file", file}, {"outputs", results}}));
        return;
    }
    if (!columns_) {
        PrintHeader(ports);
    }
    const auto number = [](const Json& value) {
        return value.is_string() ? CsvText(value.get<std::string>()) : value.dump();
    };
    std::vector<std::string> fields;
    for (const Array& output : outputs) {
        const Json list = Describe(output);
        if (IsLabelled(output.Info())) {
            fields.insert(fields.end(), {CsvText(list[0]["label"].get<std::string>()), number(list[0]["score"])});
        } else {
            fields.push_back(list.size() == 1 ? number(list[0]) : CsvText(list.dump()));
        }
    }
    if (fields.size() != columns_) {
        throw std::runtime_error(file + ": the labels don't suit its outputs as they did the first file's");
    }
    fmt::print("{},{},\n", CsvText(file), fmt::join(fields, ","));
}

void ResultLines::AddFailure(const std::string& file, const std::string& reason) {
    if (isJson_) {
        fmt::print("{}\n", OneLine({{"file", file}, {"error", reason}}));
    } else if (columns_) {
        fmt::print("{},{}{}\n", CsvText(file), std::string(*columns_, ','), CsvText(reason));
    } else {
        earlyFailures_.emplace_back(file, reason);
    }
}

void ResultLines::Finish() {
    if (!isJson_ && !columns_) {
        PrintHeader({});
    }
}

} // namespace tenon::cli
