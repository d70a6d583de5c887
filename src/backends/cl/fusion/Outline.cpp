#include "cl/fusion/Outline.hpp"

#include "cl/layers/ClJobs.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

namespace tenon::opencl {
namespace {

/// A Transpose or the like can be a view at some sizes and not at others, and its kernel must be there for those.
bool IsView(const Layer& layer) {
    return std::ranges::count(kMovementLayers, layer.type) > 0 && Movement(layer).isView &&
           (layer.type == LayerType::Reshape || !HasFreeSize(layer));
}

Part PartOf(const Layer& layer, size_t index) {
    Step step{
        .workload = {WorkloadName("Cl", layer)}, .inputs = layer.inputs, .outputs = layer.outputs, .layers = {index}};
    if (IsView(layer)) {
        step.workload.isView = true;
        return {.kind = Part::Kind::View, .step = std::move(step), .groups = {}};
    }
    return {.kind = Part::Kind::Group, .step = std::move(step), .groups = {Alone(layer)}};
}

/// Keeps as close to the order of the layers as it can.
std::vector<Part> InOrder(std::vector<Part> parts) {
    std::ranges::sort(parts, {}, [](const Part& part) { return part.step.layers.back(); });
    std::unordered_map<TensorId, size_t> writers;
    for (size_t index = 0; index < parts.size(); ++index) {
        for (const Operand& output : parts[index].step.outputs) {
            writers.emplace(output.id, index);
        }
    }

    std::vector<Part> ordered;
    std::vector<bool> isPlaced(parts.size());
    const auto isPending = [&](const Operand& input) {
        return !input.constant && writers.contains(input.id) && !isPlaced[writers.at(input.id)];
    };
    for (size_t next = 0; next < parts.size(); ++next) {
        for (std::vector<size_t> waiting = {next}; !isPlaced[next];) {
            Part& part = parts[waiting.back()];
            if (const auto input = std::ranges::find_if(part.step.inputs, isPending); input != part.step.inputs.end()) {
                waiting.push_back(writers.at(input->id));
            } else {
                ordered.push_back(std::move(part));
                isPlaced[waiting.back()] = true;
                waiting.pop_back();
            }
        }
    }
    return ordered;
}

} // namespace

void ForEachOperand(Part& part, const std::function<void(Operand&)>& change) {
    const auto changeAll = [&](auto& user) {
        std::ranges::for_each(user.inputs, change);
        std::ranges::for_each(user.outputs, change);
    };
    changeAll(part.step);
    for (auto& [result, layers] : part.transposes) {
        std::ranges::for_each(layers, changeAll);
    }
    for (auto& [slot, read] : part.reads) {
        change(read.tensor);
    }
    for (FusedGroup& group : part.groups) {
        changeAll(group);
        if (group.anchor) {
            changeAll(*group.anchor);
        }
        std::ranges::for_each(group.expression, changeAll);
    }
}

std::unordered_map<TensorId, size_t> CountReads(const SubgraphView& subgraph, const std::vector<Part>& parts) {
    std::unordered_map<TensorId, size_t> reads;
    for (const Part& part : parts) {
        for (const Operand& input : part.step.inputs) {
            ++reads[input.id];
        }
    }
    for (const Operand& output : subgraph.outputs) {
        ++reads[output.id];
    }
    return reads;
}

std::vector<Part> OutlineOf(const Target& target, const SubgraphView& subgraph) {
    const size_t mostLayers = LongestExpression(*target.gpu);
    std::vector<FusedGroup> groups;
    const auto keep = [&](const FusedGroup& group) { return Workload{WorkloadName("Cl", groups.emplace_back(group))}; };
    Compilation fusion = Fuse(subgraph, {.isAnchor = IsAnchor, .create = keep, .maxExpression = mostLayers});

    std::vector<Part> parts;
    std::set<size_t> fused;
    for (Step& step : fusion.steps) {
        fused.insert(step.layers.begin(), step.layers.end());
        parts.push_back(
            {.kind = Part::Kind::Group, .step = std::move(step), .groups = {std::move(groups[parts.size()])}});
    }
    for (size_t index = 0; index < subgraph.layers.size(); ++index) {
        if (!fused.contains(index)) {
            parts.push_back(PartOf(subgraph.layers[index], index));
        }
    }
    parts = InOrder(std::move(parts));
    if (subgraph.fusionEnabled) {
        JoinLines(subgraph, parts, mostLayers);
        JoinReads(target, subgraph, parts);
        JoinSiblings(target, parts, mostLayers);
        JoinTransposes(subgraph, parts);
    }
    return parts;
}

} // namespace tenon::opencl
