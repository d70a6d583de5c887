#include "rewrite/Passes.hpp"
#include "system/LimitChecks.hpp"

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

/// The most that the results of folding take at one time, so that too much is refused before any of it is computed.
size_t PeakOfFolding(const Graph& graph) {
    std::vector<size_t> readsLeft = graph.CountReads();
    std::vector<std::optional<size_t>> made(graph.tensorCount); // the new bytes of each constant
    size_t held = 0;
    size_t peak = 0;
    for (const Layer& layer : graph.layers) {
        if (layer.type == LayerType::Input || layer.type == LayerType::Output ||
            !std::ranges::all_of(layer.inputs,
                                 [&](const Operand& input) { return input.constant || made[input.id]; })) {
            continue;
        }
        const bool isNew = layer.type != LayerType::Constant && layer.type != LayerType::Reshape;
        for (const Operand& output : layer.outputs) {
            held += made[output.id].emplace(isNew ? output.info.GetNumBytes() : 0);
        }
        peak = std::max(peak, held);
        for (const Operand& input : layer.inputs) {
            const size_t bytes = --readsLeft[input.id] == 0 ? made[input.id].value_or(0) : 0;
            if (layer.type == LayerType::Reshape) {
                made[layer.outputs[0].id] = bytes; // a view keeps them
            } else {
                held -= bytes;
            }
        }
    }
    return peak;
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
    CheckRoomFor(PeakOfFolding(graph), "the constants that are computed at load time");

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
        } catch (const MemoryLimitException& failure) {
            throw MemoryLimitException(fmt::format("{}: {}", Label(layer), failure.what()));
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
