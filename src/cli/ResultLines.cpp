#include "ResultLines.hpp"

#include <tenon/Elements.hpp>

#include <fmt/format.h>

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

/// A line has room for the top classes of one row of scores.
bool IsLabelled(const TensorInfo& info, const OutputLabels& labels) {
    return !labels.classes.empty() && info.GetNumElements() == labels.classes.size();
}

Json ClassesOf(const Array& output, const OutputLabels& labels) {
    const std::vector<float> scores = output.ToReals();
    Json list = Json::array();
    for (const size_t index : TopClasses(scores)) {
        list.push_back({{"label", labels.classes[index]}, {"score", NumberOf(scores[index])}});
    }
    return list;
}

Json ValuesOf(const Array& output) {
    const ElementType type(output.Info());
    const std::vector<float> reals = output.ToReals();
    Json list = Json::array();
    for (size_t index = 0; index < reals.size(); ++index) {
        if (type.type == DataType::Float64) {
            list.push_back(NumberOf(type.LoadReal<double>(output.Data(), index)));
        } else if (IsFloatType(type.type) || type.IsQuantized()) {
            list.push_back(NumberOf(reals[index]));
        } else if (type.type == DataType::UInt64) {
            list.push_back(output.As<uint64_t>()[index]);
        } else {
            list.push_back(type.LoadInteger(output.Data(), index));
        }
    }
    return list;
}

Json ResultOf(const Port& port, const Array& output, const OutputLabels& labels) {
    Json result = {{"name", port.name}, {"shape", DimsOf(output.Info())}};
    const bool isLabelled = IsLabelled(output.Info(), labels);
    if (isLabelled) {
        result["classes"] = ClassesOf(output, labels);
    }
    if (!isLabelled || labels.arePacked) {
        result["values"] = ValuesOf(output);
    }
    if (!labels.values.empty()) {
        for (const float value : output.ToReals()) {
            result["labels"].push_back(labels.NameOfValue(value));
        }
    }
    return result;
}

} // namespace

void ResultLines::PrintHeader(const RunResult& result) {
    std::vector<std::string> names = {"file"};
    for (size_t index = 0; showsOutputs_ && index < result.outputs.size(); ++index) {
        const std::string& name = result.ports[index].name;
        const bool isLabelled = IsLabelled(result.outputs[index].Info(), result.labels[index]);
        const std::string prefix = result.outputs.size() > 1 ? name + " " : "";
        names.push_back(CsvText(isLabelled ? prefix + "label" : name));
        names.resize(names.size() + (isLabelled ? 1 : 0), CsvText(prefix + "score"));
    }
    hasAnswerColumn_ = static_cast<bool>(result.answer);
    if (hasAnswerColumn_) {
        names.emplace_back(result.answer.Key());
    }
    fmt::print("{},error\n", fmt::join(names, ","));
    columns_ = names.size() - 1;
    for (const auto& [file, reason] : std::exchange(earlyFailures_, {})) {
        AddFailure(file, reason);
    }
}

void ResultLines::AddJson(const std::string& file, const RunResult& result) const {
    Json line = {{"file", file}};
    if (result.answer) {
        line[result.answer.Key()] = result.answer.ToJson();
    }
    if (showsOutputs_) {
        Json& outputs = line["outputs"] = Json::array();
        for (size_t index = 0; index < result.outputs.size(); ++index) {
            outputs.push_back(ResultOf(result.ports[index], result.outputs[index], result.labels[index]));
        }
    }
    fmt::print("{}\n", OneLine(line));
}

void ResultLines::Add(const std::string& file, const RunResult& result) {
    if (isJson_) {
        AddJson(file, result);
        return;
    }
    if (!columns_) {
        PrintHeader(result);
    }
    const auto& [ports, outputs, labels, answer] = result;
    const auto number = [](const Json& value) {
        return value.is_string() ? CsvText(value.get<std::string>()) : value.dump();
    };
    std::vector<std::string> fields;
    for (size_t index = 0; showsOutputs_ && index < outputs.size(); ++index) {
        if (IsLabelled(outputs[index].Info(), labels[index])) {
            const Json list = ClassesOf(outputs[index], labels[index]);
            fields.insert(fields.end(), {CsvText(list[0]["label"].get<std::string>()), number(list[0]["score"])});
        } else {
            const Json list = ValuesOf(outputs[index]);
            fields.push_back(list.size() == 1 ? number(list[0]) : CsvText(list.dump()));
        }
    }
    if (hasAnswerColumn_) {
        fields.push_back(answer ? CsvText(OneLine(answer.ToJson())) : "");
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
