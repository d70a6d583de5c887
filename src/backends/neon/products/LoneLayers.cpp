#include "neon/products/LoneLayers.hpp"

#include <algorithm>

namespace tenon::neon {

LoneLayers::LoneLayers(const std::vector<StagedStep>& steps, const SubgraphView& subgraph)
    : layers_(subgraph.layers), reads_(subgraph.CountReads()), isTaken_(layers_.size()) {
    for (const StagedStep& staged : steps) {
        for (const size_t index : staged.step.layers) {
            isTaken_[index] = true;
        }
    }
    for (size_t index = 0; index < layers_.size(); ++index) {
        const Layer& layer = layers_[index];
        if (isTaken_[index] || layer.outputs.size() != 1) {
            continue;
        }
        writers_.emplace(layer.outputs[0].id, index);
        if (layer.inputs.size() == 1) {
            readers_.emplace(layer.inputs[0].id, index);
        }
    }
}

std::optional<size_t> LoneLayers::Find(const Neighbours& neighbours, TensorId tensor) const {
    const auto found = neighbours.find(tensor);
    return found != neighbours.end() && Has(found->second) ? std::optional(found->second) : std::nullopt;
}

std::optional<size_t> LoneLayers::WriterOf(TensorId tensor) const { return Find(writers_, tensor); }

std::optional<LoneLayers::Path> LoneLayers::ViewsBefore(const Operand& tensor) const {
    Path path{.layers = {}, .end = tensor.id};
    while (reads_.at(path.end) == 1) {
        const std::optional<size_t> writer = WriterOf(path.end);
        if (!writer || !IsView(layers_[*writer])) {
            return path;
        }
        path.layers.push_back(*writer);
        path.end = layers_[*writer].inputs[0].id;
    }
    return std::nullopt;
}

std::vector<size_t> LoneLayers::Prepend(Placement& placement, Operand& input) const {
    std::optional<Path> path = ViewsBefore(input);
    const std::optional<size_t> writer = path ? WriterOf(path->end) : std::nullopt;
    if (!path || !writer || !placement.TryToPrepend(layers_[*writer])) {
        return {};
    }
    input = layers_[*writer].inputs[0];
    path->layers.push_back(*writer);
    return std::move(path->layers);
}

std::vector<size_t> LoneLayers::Append(Placement& placement, Operand& output) const {
    std::vector<size_t> path;
    size_t taken = 0; // views after the last copy stay layers of their own
    for (TensorId tensor = output.id;; tensor = layers_[path.back()].outputs[0].id) {
        const std::optional<size_t> reader = Find(readers_, tensor);
        if (!reader || reads_.at(tensor) != 1) {
            break;
        }
        path.push_back(*reader);
        if (IsView(layers_[*reader])) {
            continue;
        }
        if (!placement.TryToAppend(layers_[*reader])) {
            break;
        }
        taken = path.size();
        output = layers_[*reader].outputs[0];
    }
    path.resize(taken);
    return path;
}

void LoneLayers::GiveTo(Step& step, const std::vector<size_t>& layers) {
    for (const size_t index : layers) {
        isTaken_[index] = true;
        step.layers.push_back(index);
    }
    std::ranges::sort(step.layers);
}

} // namespace tenon::neon
