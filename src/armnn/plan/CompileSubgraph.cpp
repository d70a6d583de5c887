#include "plan/CompileSubgraph.hpp"

#include "graph/Order.hpp"
#include "sdk/NamedBackend.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <unordered_map>
#include <unordered_set>

namespace tenon {
namespace {

void Check(bool condition, const char* fault) {
    if (!condition) {
        throw std::logic_error(fault);
    }
}

void CheckWorkload(const Step& step) {
    const Workload& workload = step.workload;
    const bool canBeView = !step.inputs.empty() && step.outputs.size() == 1 &&
                           step.inputs[0].info.GetNumBytes() == step.outputs[0].info.GetNumBytes();
    Check(workload.isView ? canBeView : workload.run != nullptr,
          "a workload has no function to run, or is a view of an input of another size");
    Check(std::ranges::all_of(workload.packedInputs,
                              [&](size_t slot) { return slot < step.inputs.size() && step.inputs[slot].constant; }),
          "a workload has packed an input that is not a constant");
}

/// For each layer, whether one of the steps stands for it.
std::vector<bool> Coverage(const std::vector<Step>& steps, size_t layerCount) {
    std::vector<bool> isCovered(layerCount);
    for (const Step& step : steps) {
        Check(!step.layers.empty(), "a step stands for no layer");
        for (const size_t layer : step.layers) {
            Check(layer < layerCount && !isCovered[layer],
                  "a step names a layer that doesn't exist, or that another step has");
            isCovered[layer] = true;
        }
    }
    return isCovered;
}

/// Checks that all that is read has been written, at that size.
void CheckDataFlow(const std::vector<Step>& steps, const SubgraphView& subgraph) {
    std::unordered_set<TensorId> unwritten;
    for (const Layer& layer : subgraph.layers) {
        for (const Operand& output : layer.outputs) {
            unwritten.insert(output.id);
        }
    }
    std::unordered_map<TensorId, size_t> written;
    for (const Operand& input : subgraph.inputs) {
        written.emplace(input.id, input.info.GetNumBytes());
    }
    const auto has = [](const std::unordered_map<TensorId, size_t>& sizes, const Operand& operand) {
        const auto size = sizes.find(operand.id);
        return size != sizes.end() && size->second == operand.info.GetNumBytes();
    };

    for (const Step& step : steps) {
        for (const Operand& input : step.inputs) {
            Check(input.constant || has(written, input), "a step reads a tensor that no step writes");
        }
        for (const Operand& output : step.outputs) {
            Check(unwritten.erase(output.id) > 0,
                  "a step writes a tensor that is not the subgraph's, or that another step writes");
            written.emplace(output.id, output.info.GetNumBytes());
        }
    }
    for (const Operand& output : subgraph.outputs) {
        Check(has(written, output), "no step writes an output of the subgraph");
    }
}

std::vector<Step> InRunningOrder(std::vector<Step> steps) {
    std::ranges::sort(steps, {}, [](const Step& step) { return std::ranges::max(step.layers); });
    const std::vector<size_t> order =
        Dependencies(steps.size(), [&](size_t index) -> const Step& { return steps[index]; }).Sort();
    Check(order.size() == steps.size(), "its steps depend on each other in a cycle");
    std::vector<Step> sorted;
    sorted.reserve(order.size());
    for (const size_t index : order) {
        sorted.push_back(std::move(steps[index]));
    }
    return sorted;
}

CompiledSubgraph CompileOrThrow(const Backend& backend, const SubgraphView& subgraph) {
    Compilation compilation = backend.compile ? backend.compile(subgraph) : Compilation();
    CompiledSubgraph result;
    for (const auto& [layer, reason] : compilation.handedBack) {
        Check(layer < subgraph.layers.size(), "it handed back a layer that doesn't exist");
        result.refused.emplace(layer, reason);
    }
    if (!result.refused.empty()) {
        return result;
    }

    std::ranges::for_each(compilation.steps, CheckWorkload);
    const std::vector<bool> isCovered = Coverage(compilation.steps, subgraph.layers.size());
    for (size_t index = 0; index < subgraph.layers.size(); ++index) {
        if (isCovered[index]) {
            continue;
        }
        const Layer& layer = subgraph.layers[index];
        const auto failure = FailureOf([&] {
            const auto remake = [&factory = backend.factory](Span<const Layer> resized) {
                return factory.Make(resized[0]);
            };
            CheckWorkload(compilation.steps.emplace_back(
                Step{backend.factory.Make(layer), layer.inputs, layer.outputs, {index}, remake}));
        });
        if (failure) {
            result.refused.emplace(index, "failed while creating its workload: " + *failure);
        }
    }
    result.failed = !result.refused.empty();
    if (!result.failed) {
        result.steps = InRunningOrder(std::move(compilation.steps));
        CheckDataFlow(result.steps, subgraph);
    }
    return result;
}

} // namespace

CompiledSubgraph CompileSubgraph(const Backend& backend, const SubgraphView& subgraph) {
    CompiledSubgraph result;
    if (const auto failure = FailureOf([&] { result = CompileOrThrow(backend, subgraph); })) {
        result.failed = true;
        for (size_t index = 0; index < subgraph.layers.size(); ++index) {
            result.refused.emplace(index, "failed while compiling: " + *failure);
        }
    }
    return result;
}

} // namespace tenon
