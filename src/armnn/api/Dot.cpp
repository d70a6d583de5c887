#include <tenon/Report.hpp>

#include <fmt/format.h>

#include <map>
#include <unordered_map>

namespace tenon {
namespace {

/// Text for the inside of a quoted Graphviz label, where a backslash or an ampersand would start an escape.
std::string Escape(const std::string& text) {
    std::string escaped;
    for (const char character : Printable(text)) {
        if (character == '"' || character == '\\') {
            escaped += '\\';
        }
        escaped += character == '&' ? "&amp;" : std::string(1, character);
    }
    return escaped;
}

struct FieldText {
    std::string operator()(const std::vector<int64_t>& list) const {
        constexpr size_t kLongest = 16;
        return list.size() > kLongest ? fmt::format("{} values", list.size())
                                      : fmt::format("[{}]", fmt::join(list, ","));
    }
    std::string operator()(const auto& value) const { return fmt::format("{}", value); }
};

std::string LabelOf(const LayerReport& layer) {
    std::string label = fmt::format(R"({}\n{}\n{}: {}\n)", NameOf(layer.type), Escape(layer.name), layer.backend,
                                    Escape(layer.workload));
    for (const auto& [name, value] : layer.parameters) {
        label += fmt::format("{} = {}\\l", name, Escape(std::visit(FieldText(), value)));
    }
    return label;
}

} // namespace

void WriteDot(const NetworkReport& report, std::ostream& stream) {
    constexpr const char* kColours[] = {"#a6d8f0", "#f9cb9c", "#b6e2a1", "#e3c1f0", "#fff2a8", "#f4b6c2", "#d0d0d0"};
    std::map<std::string, size_t> colours;
    std::unordered_map<TensorId, std::string> writers;
    const auto writeEdge = [&](TensorId tensor, const TensorInfo& info, const std::string& reader) {
        if (const auto writer = writers.find(tensor); writer != writers.end()) {
            stream << fmt::format("    {} -> {} [label=\"{}\"];\n", writer->second, reader, ToString(info));
        }
    };

    stream << "digraph Optimized {\n    node [shape=box, style=filled, fillcolor=white, fontname=\"sans-serif\"];\n";
    for (size_t index = 0; index < report.inputs.size(); ++index) {
        writers[report.inputs[index].tensor] = fmt::format("input{}", index);
        stream << fmt::format("    input{} [shape=oval, label=\"Input\\n{}\"];\n", index,
                              Escape(report.inputs[index].name));
    }
    for (size_t index = 0; index < report.layers.size(); ++index) {
        const LayerReport& layer = report.layers[index];
        const std::string node = fmt::format("layer{}", index);
        const size_t colour = colours.emplace(layer.backend, colours.size()).first->second;
        stream << fmt::format("    {} [fillcolor=\"{}\", label=\"{}\"];\n", node,
                              kColours[colour % std::size(kColours)], LabelOf(layer));
        for (const TensorReport& input : layer.inputs) {
            writeEdge(input.id, input.info, node);
        }
        for (const TensorReport& output : layer.outputs) {
            writers[output.id] = node;
        }
    }
    for (size_t index = 0; index < report.outputs.size(); ++index) {
        const Port& output = report.outputs[index];
        stream << fmt::format("    output{} [shape=oval, label=\"Output\\n{}\"];\n", index, Escape(output.name));
        writeEdge(output.tensor, output.info, fmt::format("output{}", index));
    }
    stream << "}\n";
}

} // namespace tenon
