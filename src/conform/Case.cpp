#include "conform/Case.hpp"

#include "formats/tenon/TenonFormat.hpp"
#include "rewrite/Passes.hpp"

#include <tenon/Files.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <set>

namespace tenon::conform {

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
        std::vector<std::string> operands(layer.inputs.size());
        std::ranges::transform(layer.inputs, operands.begin(), [](const Operand& input) {
            return (input.constant ? "constant " : "") + ToString(input.info);
        });
        texts.push_back(
            fmt::format("{}({}) -> {}", OperationName(layer), fmt::join(operands, ", "), ToString(layer.Output())));
    }
    return fmt::format("{}", fmt::join(texts, "; "));
}

void Case::Save(const std::string& folder, const std::vector<Array>& expected) const {
    std::error_code reportedByWriting;
    std::filesystem::create_directories(folder, reportedByWriting);
    std::deque<std::string> contents;
    std::vector<FileContent> files;
    const auto add = [&](const std::string& name, std::string bytes) {
        files.push_back({folder + "/" + name, contents.emplace_back(std::move(bytes))});
    };
    for (const auto& [id, array] : inputs) {
        add(fmt::format("input_{}.npy", files.size()), EncodeNpy(array));
    }
    for (size_t port = 0; port < expected.size(); ++port) {
        add(fmt::format("expected_{}.npy", port), EncodeNpy(expected[port]));
    }
    add("model.tenon", WriteTenon(ToGraph()));
    WriteFiles(files);
}

} // namespace tenon::conform
