#include "plan/Scheduling.hpp"

#include "ops/Operators.hpp"
#include "plan/AssignBuffers.hpp"
#include "plan/PlaceConstants.hpp"
#include "rewrite/Passes.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

namespace tenon {
namespace {

/// Lists each free shape once.
void NoteFreeTensors(Schedule& schedule) {
    std::set<std::pair<DataType, std::vector<std::pair<const Formula*, int64_t>>>> seen;
    for (size_t index = 0; index < schedule.graph.layers.size(); ++index) {
        const std::vector<Operand>& outputs = schedule.graph.layers[index].outputs;
        for (size_t slot = 0; slot < outputs.size(); ++slot) {
            if (!outputs[slot].HasFreeSize()) {
                continue;
            }
            std::vector<std::pair<const Formula*, int64_t>> shape;
            for (const Size size : outputs[slot].formulas->sizes) {
                shape.emplace_back(size.GetFormula(), size.IsFree() ? 0 : size.Number());
            }
            if (seen.emplace(outputs[slot].info.GetDataType(), std::move(shape)).second) {
                schedule.freeTensors.emplace_back(index, slot);
            }
        }
    }
}

/// What is empty, what broadcasts and what is a mere view all follow from which sizes are 0 and which are 1.
void AssumeZerosAndOnes(const Schedule& schedule) {
    for (const auto& [index, slot] : schedule.freeTensors) {
        std::ranges::for_each(schedule.graph.layers[index].outputs[slot].formulas->sizes, IsZeroNow);
    }
}

/// Only weights may be evicted while backends read a graph.
std::vector<std::shared_ptr<const void>> ReadAllButWeights(const Graph& graph) {
    std::vector<std::shared_ptr<const void>> readings;
    for (const Layer& layer : graph.layers) {
        for (size_t slot = 0; slot < layer.inputs.size(); ++slot) {
            if (layer.inputs[slot].constant && RoleOf(layer, slot) != OperandRole::Weights) {
                readings.push_back(graph.constants->Memory().Read(layer.inputs[slot]));
            }
        }
    }
    return readings;
}

Graph BoundToExample(const Graph& graph) {
    Graph bound = graph;
    for (Layer& layer : bound.layers) {
        layer = Bound(std::move(layer), graph.sizes->Example());
    }
    return bound;
}

/// Two steps have the same if their layers are equal and are joined in the same way.
std::string DefinitionOfStep(const Step& step, const Graph& graph) {
    std::string text;
    std::unordered_map<TensorId, size_t> numbers;
    const auto append = [&](const std::vector<Operand>& operands) {
        for (const Operand& operand : operands) {
            text += std::to_string(numbers.emplace(operand.id, numbers.size()).first->second) + ',';
            text += NameOf(operand.info.GetDataType()); // a step may store a tensor otherwise than its layer says
        }
        text += ';';
    };
    for (const size_t index : step.layers) {
        text += DefinitionOf(graph.layers[index]);
        append(graph.layers[index].inputs);
        append(graph.layers[index].outputs);
    }
    append(step.inputs);
    append(step.outputs);
    return text;
}

/// Moves the steps' workloads out, and returns one for each recipe.
std::vector<std::shared_ptr<const Workload>> WriteRecipes(Schedule& schedule, std::vector<Step>& steps) {
    const Graph& graph = schedule.graph;
    std::vector<std::shared_ptr<const Workload>> workloads;
    std::unordered_map<std::string, size_t> shared; // recipes, by their steps' definition
    for (Step& step : steps) {
        Recipe recipe{.backend = schedule.placements[step.layers[0]].backend};
        const bool isAlwaysView =
            step.workload.isView && step.layers.size() == 1 && graph.layers[step.layers[0]].type == LayerType::Reshape;
        for (const size_t index : isAlwaysView ? std::span<size_t>() : step.layers) {
            CollectFreeSizes(graph.layers[index], recipe.freeSizes);
        }

        size_t place = schedule.recipes.size();
        if (!recipe.freeSizes.empty()) {
            schedule.canBeReplanned &= step.remake != nullptr;
            recipe.layers = step.layers;
            recipe.remake = std::move(step.remake);
            if (step.workload.servesEqualLayers && recipe.backend == 0) { // no other backend has had a say
                place = shared.emplace(DefinitionOfStep(step, graph), place).first->second;
            }
        }
        if (place == schedule.recipes.size()) {
            schedule.recipes.push_back(std::move(recipe));
            workloads.push_back(std::make_shared<const Workload>(std::move(step.workload)));
        }
        schedule.steps.push_back({step.layers, place});
    }
    return workloads;
}

/// What is left says which operands were constants, for the report.
void LetGoOfConstants(Graph& graph) {
    static const char kStandIn = 0;
    for (Layer& layer : graph.layers) {
        for (Operand& input : layer.inputs) {
            if (input.constant) {
                input.constant = {std::shared_ptr<const void>(), &kStandIn};
            }
        }
    }
}

} // namespace

bool PlanIncrementally(const std::vector<NamedBackend>& backends) {
    return std::ranges::all_of(backends, [](const NamedBackend& named) { return named.backend.plansIncrementally; });
}

std::shared_ptr<const Plan> SchedulePorts(Graph graph, std::shared_ptr<Callee> callee) {
    const auto schedule = std::make_shared<Schedule>();
    schedule->graph = std::move(graph);
    schedule->callee = std::move(callee);
    schedule->canBeReplanned = true;
    schedule->memories.push_back({nullptr, "host", "the host"});
    const std::vector<Layer>& layers = schedule->graph.layers;
    const auto addPorts = [&](LayerType type, Buffer::Home home, std::vector<ScheduledPort>& ports) {
        for (const Layer* layer : PortLayers(schedule->graph, type)) {
            const Port port = PortOf(*layer);
            const Size count = port.isSizedByRun ? 0 : CountOf(TensorOfPort(*layer));
            schedule->buffers.push_back({kHost, count * GetDataTypeSize(port.info.GetDataType()), home, ports.size()});
            ports.push_back({port, static_cast<size_t>(layer - layers.data()), schedule->buffers.size() - 1});
        }
    };
    addPorts(LayerType::Input, Buffer::Home::Input, schedule->inputs);
    addPorts(LayerType::Output, Buffer::Home::Output, schedule->outputs);
    NoteFreeTensors(*schedule);

    const SizeValues& values = schedule->graph.sizes->Example();
    CheckChoice(*schedule, values);
    return std::make_shared<const Plan>(schedule, values, std::vector<std::shared_ptr<const Workload>>());
}

std::shared_ptr<const Plan> MakeSchedule(Graph graph, const Backends& backends, bool fusionEnabled, const Warn& warn) {
    LowerFor(graph, *backends);
    const auto schedule = std::make_shared<Schedule>();
    schedule->backends = backends;
    schedule->graph = std::move(graph);
    NoteFreeTensors(*schedule);
    AssumeZerosAndOnes(*schedule);
    SizeTable& table = *schedule->graph.sizes;
    CheckChoice(*schedule, table.Example());

    const auto readings = ReadAllButWeights(schedule->graph);
    const bool hasFreeSizes = std::ranges::any_of(schedule->graph.layers, HasFreeSizes);
    Partitioning partitioning = hasFreeSizes
                                    ? Partition(BoundToExample(schedule->graph), *backends, fusionEnabled, warn)
                                    : Partition(schedule->graph, *backends, fusionEnabled, warn);
    schedule->placements = std::move(partitioning.placements);
    schedule->canBeReplanned = hasFreeSizes && PlanIncrementally(*backends);
    std::vector<std::shared_ptr<const Workload>> workloads = WriteRecipes(*schedule, partitioning.steps);
    AssignBuffers(*schedule, partitioning.steps, workloads);
    PlaceConstants(*schedule);

    if (!schedule->canBeReplanned) {
        LetGoOfConstants(schedule->graph);
        for (Recipe& recipe : schedule->recipes) {
            recipe.remake = nullptr;
        }
    }
    return std::make_shared<const Plan>(schedule, table.Example(), std::move(workloads));
}

} // namespace tenon
