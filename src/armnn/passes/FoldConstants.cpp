#include "Passes.hpp"

#include <tenon/Array.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace tenon {
namespace {

/// Gives the layer's outputs memory of their own, and returns where it is.
std::vector<void*> AllocateOutputs(Layer& layer) {
    std::vector<void*> addresses;
    for (Operand& output : layer.outputs) {
        auto memory = std::make_shared<AlignedVector<std::byte>>(std::max(output.info.GetNumBytes(), 1U));
        addresses.push_back(memory->data());
        output.constant = {memory, memory->data()};
    }
    return addresses;
}

void Evaluate(Layer& layer, const Workload& workload) {
    if (workload.isView) {
        layer.outputs[0].constant = layer.inputs[0].constant;
        return;
    }
    std::vector<const void*> inputs;
    for (const Operand& input : layer.inputs) {
        inputs.push_back(input.constant.get());
    }
    AlignedVector<std::byte> scratch(workload.scratchBytes);
    const std::vector<void*> outputs = AllocateOutputs(layer);
    workload.run({inputs, outputs, scratch.data()});
}

} // namespace

bool TryToFold(Layer& layer, const WorkloadFactory& reference) {
    if (layer.type == LayerType::Input || layer.type == LayerType::Output) {
        return false;
    }
    if (layer.type == LayerType::Constant) {
        return true;
    }

    // An empty tensor has one value only. Folding these spares every backend the case.
    if (std::ranges::all_of(layer.outputs, [](const Operand& output) { return output.info.GetNumElements() == 0; })) {
        AllocateOutputs(layer);
        return true;
    }
    if (!std::ranges::all_of(layer.inputs, [](const Operand& input) { return input.constant != nullptr; }) ||
        reference.Refuse(layer)) {
        return false;
    }
    Evaluate(layer, reference.Make(layer));
    return true;
}

void FoldConstants(Graph& graph, const WorkloadFactory& reference) {
    // A constant is let go with its last reader, so a chain of folds doesn't hold all its intermediates.
    std::vector<size_t> readsLeft = graph.CountReads();
    std::vector<std::shared_ptr<const void>> constants(graph.tensorCount);
    for (Layer& next : std::exchange(graph.layers, {})) {
        Layer layer = std::move(next);
        for (Operand& input : layer.inputs) {
            if (constants[input.id]) {
                input.constant = constants[input.id];
            }
            if (--readsLeft[input.id] == 0) {
                constants[input.id].reset();
            }
        }
        try {
            if (!TryToFoldInParts(layer, reference)) {
                graph.layers.push_back(std::move(layer));
                continue;
            }
        } catch (const LayerFailure& failure) {
            throw armnn::LayerValidationException(WithOrigin(graph.origin, failure.what()));
        } catch (const armnn::Exception& failure) {
            throw armnn::LayerValidationException(
                WithOrigin(graph.origin, fmt::format("{}: {}", Label(layer), failure.what())));
        }
        for (const Operand& output : layer.outputs) {
            constants[output.id] = output.constant;
        }
    }
}

} // namespace tenon
