#include "conform/Case.hpp"

#include "formats/tenon/TenonFormat.hpp"
#include "rewrite/Passes.hpp"

#include <tenon/Files.hpp>
#include <tenon/backend/Conform.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

namespace tenon::conform {
namespace {

std::string DescribeOperands(const std::vector<Operand>& operands) {
    std::vector<std::string> texts;
    for (const Operand& operand : operands) {
        const TensorInfo& info = operand.info;
        std::string& text = texts.emplace_back((operand.constant ? "constant " : "") + ToString(info));
        if (info.HasMultipleQuantizationScales()) {
            text += " with a scale for each channel";
        } else if (info.IsQuantized()) {
            text += fmt::format(" scale {} offset {}", info.GetQuantizationScale(), info.GetQuantizationOffset());
        }
    }
    return fmt::format("{}", fmt::join(texts, ", "));
}

} // namespace

Graph Case::ToGraph() const {
    Graph graph;
    const auto add = [&](Layer layer) {
        layer.index = graph.layers.size();
        for (const Operand& output : layer.outputs) {
            graph.tensorCount = std::max(graph.tensorCount, output.id + 1);
        }
        graph.layers.push_back(std::move(layer));
    };
    armnn::LayerBindingId binding = 0;
    for (const auto& [id, array] : inputs) {
        add({LayerType::Input,
             Share(BindingDescriptor(binding)),
             {},
             {{id, array.Info()}},
             fmt::format("input_{}", binding)});
        ++binding;
    }
    std::set<TensorId> constants;
    for (const Layer& layer : layers) {
        for (const Operand& input : layer.inputs) {
            if (input.constant && constants.insert(input.id).second) {
                add({LayerType::Constant, Share(armnn::NullDescriptor()), {}, {input}});
            }
        }
        add(layer);
    }
    for (const Operand& output : outputs) {
        add({LayerType::Output, Share(BindingDescriptor(binding++)), {output}});
    }
    Resolve(graph, {});
    return graph;
}

std::string Case::Describe() const {
    std::vector<std::string> texts;
    for (const Layer& layer : layers) {
        const std::string parameters = ToString(layer.descriptor->GetFields());
        texts.push_back(fmt::format("{}({}) -> {}{}{}", OperationName(layer), DescribeOperands(layer.inputs),
                                    DescribeOperands(layer.outputs), parameters.empty() ? "" : " with ", parameters));
    }
    return fmt::format("{}", fmt::join(texts, "; "));
}

std::map<std::string, std::string> Case::Files(const std::vector<Array>& expected) const {
    std::map<std::string, std::string> files;
    for (const auto& [id, array] : inputs) {
        files.emplace(fmt::format("input_{}.npy", files.size()), EncodeNpy(array));
    }
    for (size_t port = 0; port < expected.size(); ++port) {
        files.emplace(fmt::format("expected_{}.npy", port), EncodeNpy(expected[port]));
    }
    files.emplace("model.tenon", WriteTenon(ToGraph()));
    return files;
}

} // namespace tenon::conform

void tenon::ConformCase::Save() const {
    std::error_code reportedByWriting;
    std::filesystem::create_directories(folder, reportedByWriting);
    std::vector<FileContent> contents;
    for (const auto& [name, bytes] : files) {
        contents.push_back({folder + "/" + name, bytes});
    }
    WriteFiles(contents);
}
