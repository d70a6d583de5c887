#include "ops/Folding.hpp"

#include "ops/Builder.hpp"
#include "ops/Operators.hpp"
#include "ops/Random.hpp"

#include <tenon/backend/Movement.hpp>

#include <algorithm>

namespace tenon {
namespace {

/// Whether every backend gives the very bytes that CpuRef does.
bool IsExactEverywhere(const Layer& layer) {
    if (const std::optional<Elementwise> operation = AsElementwise(layer)) {
        return !IsTranscendental(operation->op);
    }
    return std::ranges::count(kMovementLayers, layer.type) > 0 || layer.type == LayerType::Gather;
}

/// For a layer that CpuRef takes whole.
std::vector<Array> Compute(const Layer& layer, ConstantPool& pool) {
    constexpr size_t kFewestForVectors = 1024; // elements, below which making a fast workload costs more than it saves
    const bool isFast = layer.Output().GetNumElements() >= kFewestForVectors && IsExactEverywhere(layer) &&
                        !FastFactory().Refuse(layer);

    std::vector<std::shared_ptr<const void>> readings;
    std::vector<const void*> inputs;
    for (const Operand& input : layer.inputs) {
        inputs.push_back(readings.emplace_back(pool.Memory().Read(input)).get());
    }
    const Workload workload = (isFast ? FastFactory() : ReferenceFactory()).Make(layer);

    std::vector<Array> results;
    results.reserve(layer.outputs.size());
    std::vector<void*> outputs;
    for (const Operand& output : layer.outputs) {
        outputs.push_back(results.emplace_back(output.info).Data());
    }
    AlignedVector<std::byte> scratch(workload.scratchBytes);
    workload.run({inputs, outputs, scratch.data()});
    return results;
}

void ComputeOnce(Layer& layer, ConstantPool& pool) {
    if (std::ranges::count(kMovementLayers, layer.type) > 0 && Movement(layer).isView) {
        layer.outputs[0].constant = layer.inputs[0].constant;
    } else if (layer.outputs.size() == 1 && layer.Output().GetNumBytes() >= ConstantMemory::kLargeBytes) {
        layer.outputs[0].constant =
            pool.Computed(DefinitionOf(layer), layer.inputs, [&] { return std::move(Compute(layer, pool)[0]); });
    } else {
        std::vector<Array> results = Compute(layer, pool);
        for (size_t slot = 0; slot < results.size(); ++slot) {
            layer.outputs[slot].constant = ConstantOf(std::move(results[slot]));
        }
    }
}

bool TryToComputeInParts(Layer& layer, const Graph& graph) {
    const auto lower = LoweringOf(layer);
    if (lower == nullptr) {
        return false;
    }
    Graph unused = graph.WithoutLayers();
    Builder parts(unused, Folding());
    const std::vector<Operand> results = lower(parts, layer);
    for (size_t slot = 0; slot < results.size(); ++slot) {
        layer.outputs[slot].constant = parts.As(results[slot], layer.Output(slot)).constant;
    }
    return !results.empty() && std::ranges::all_of(layer.outputs, IsConstant);
}

bool IsEmpty(const Operand& tensor, const Folding& folding) {
    if (!tensor.formulas) {
        return tensor.info.GetNumElements() == 0;
    }
    return std::ranges::any_of(tensor.formulas->sizes,
                               [&](Size size) { return size == 0 || (folding.usesExample && IsZeroNow(size)); });
}

} // namespace

bool TryToFold(Layer& layer, const Graph& graph, const Folding& folding) {
    if (layer.type == LayerType::Constant) {
        return true;
    }
    if (IsPort(layer) || folding.mostElements == 0 || layer.outputs.empty()) {
        return false;
    }

    // An empty tensor has one value only. Folding these spares every backend the case.
    const auto isEmpty = [&](const Operand& tensor) { return IsEmpty(tensor, folding); };
    if (std::ranges::all_of(layer.outputs, isEmpty) && (folding.usesExample || !HasFreeSizes(layer))) {
        std::ranges::for_each(layer.outputs, [](Operand& output) { output.constant = CopyConstant(nullptr, 0); });
        return true;
    }
    const bool widens = layer.type == LayerType::Dequantize || layer.type == LayerType::BlockGather;
    if (!std::ranges::all_of(layer.inputs, IsConstant) || IsFreshlyRandom(layer) ||
        (folding.keepsDequantize && widens)) {
        return false;
    }
    if (HasFreeSizes(layer)) {
        // What is made of nothing, such as the padding around an empty tensor, is not for backends either.
        if (!folding.usesExample || std::ranges::none_of(layer.inputs, isEmpty)) {
            return false;
        }
        layer = Assumed(std::move(layer));
    }
    if (std::ranges::any_of(layer.outputs, [&](const Operand& output) {
            return output.info.GetNumElements() > folding.mostElements;
        })) {
        return false;
    }

    if (IsTable(layer)) {
        layer.outputs[0].constant = ConstantOf(FindOperator(layer.type)->generate(layer));
        layer.outputs[0].formulas = nullptr;
        return true;
    }
    if (NeedsFloats(layer) || ReferenceFactory().Refuse(layer)) {
        return TryToComputeInParts(layer, graph);
    }
    ComputeOnce(layer, *graph.constants);
    return true;
}

} // namespace tenon
