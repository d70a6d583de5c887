#include "model/Rehearsal.hpp"

#include "model/InputSizes.hpp"
#include "plan/ReportOfPlan.hpp"

#include <algorithm>

namespace tenon {
namespace {

/// The smallest size that is neither empty nor broadcast, and so has the schedule that most others do.
constexpr int64_t kGuessedSize = 2;

/// Goes through the instructions in their order, without jumping, and follows the variables' shapes.
class DryRun {
public:
    DryRun(FunctionPlans& plans, const Plan& outer)
        : plans_(plans), shapes_(plans.program->variableCount), counters_(plans.program->counterCount) {
        for (size_t port = 0; port < outer.schedule->inputs.size(); ++port) {
            shapes_[port] = DimsOf(InputInfo(outer, port));
        }
    }

    /// For a call, its plan or null.
    std::shared_ptr<const Plan> Follow(const Instruction& instruction) {
        if (instruction.kind == Instruction::Kind::Call) {
            return Call(instruction.place);
        }
        if (instruction.kind == Instruction::Kind::Move) {
            for (size_t slot = 0; slot < instruction.sources.size(); ++slot) {
                shapes_[instruction.targets[slot]] = shapes_[instruction.sources[slot]];
            }
        } else if (instruction.kind == Instruction::Kind::Append) {
            shapes_[instruction.targets[0]].clear();
        } else if (instruction.kind == Instruction::Kind::ReadAxis) {
            const Dims& shape = shapes_[instruction.sources[0]];
            if (instruction.place < shape.size()) {
                counters_[instruction.targets[0]] = static_cast<int64_t>(shape[instruction.place]);
            }
        }
        return nullptr;
    }

private:
    std::shared_ptr<const Plan> Call(size_t index) {
        const Function& function = plans_.program->functions[index];
        const SizeTable& table = *function.graph.sizes;
        PartialChoice given;
        SizeChoice choice;
        for (const uint32_t counter : function.counters) {
            const int64_t guess = std::min(kGuessedSize, table.RangeOfName(given.size()).highest);
            choice.push_back(given.emplace_back(counters_[counter]).value_or(guess));
        }
        // A search takes long where it fails.
        constexpr size_t kMostFailures = 8;
        if (failures_ < kMostFailures) {
            MeetRequirements(table, given, choice);
        }

        std::shared_ptr<const Plan> plan = TryToPlan(index, choice);
        failures_ += plan ? 0 : 1;
        for (size_t name = 0; plan && name < choice.size(); ++name) {
            counters_[function.counters[name]] = choice[name];
        }
        for (size_t port = 0; plan && port < function.outputs.size(); ++port) {
            shapes_[function.outputs[port]] = DimsOf(plan->outputs[port].info);
        }
        return plan;
    }

    /// A function that these sizes don't suit may not be called with them, so only a run can blame it.
    std::shared_ptr<const Plan> TryToPlan(size_t function, const SizeChoice& choice) {
        try {
            return plans_.For(function, choice);
        } catch (const SizeFault&) {
            return nullptr;
        } catch (const armnn::LayerValidationException&) {
            return nullptr;
        }
    }

    FunctionPlans& plans_;
    std::vector<Dims> shapes_; // by variable; empty if it is unknown
    PartialChoice counters_;
    size_t failures_ = 0;
};

/// Workloads' scratch and arenas serve one function after another.
void AddMemory(std::vector<MemoryReport>& all, const MemoryReport& memory) {
    const auto known = std::ranges::find(all, memory.owner, &MemoryReport::owner);
    if (known == all.end()) {
        all.push_back(memory);
        return;
    }
    known->arenaBytes = std::max(known->arenaBytes, memory.arenaBytes);
    known->constantBytes += memory.constantBytes;
}

/// Those that the reader has made, which are the same for each list of backends.
TensorId OwnTensorCount(const Graph& function) { return std::min(function.firstPartId, function.tensorCount); }

bool HaveSameChoice(const Plan& one, const Plan& other) {
    const SizeTable& table = *one.schedule->graph.sizes;
    for (size_t name = 0; name < table.Names().size(); ++name) {
        if (one.values(table.Named(name)) != other.values(table.Named(name))) {
            return false;
        }
    }
    return true;
}

/// The step of `shown` that has the first layer of a step of another schedule, or else its first.
size_t StepLike(const NetworkReport& shown, const NetworkReport& running, size_t step) {
    if (running.steps[step].layers.empty()) {
        return 0;
    }
    const LayerReport& wanted = running.layers[running.steps[step].layers[0]];
    const auto isWanted = [&](size_t layer) {
        return shown.layers[layer].name == wanted.name && shown.layers[layer].type == wanted.type;
    };
    const auto like = std::ranges::find_if(
        shown.steps, [&](const StepReport& one) { return std::ranges::any_of(one.layers, isWanted); });
    return like == shown.steps.end() ? 0 : static_cast<size_t>(like - shown.steps.begin());
}

} // namespace

Rehearsal::Rehearsal(FunctionPlans& plans, const Plan& outer)
    : serial_(outer.serial), parts_(plans.program->functions.size()), report_(ReportOfPorts(outer)) {
    const Program& program = *plans.program;
    DryRun run(plans, outer);
    for (const Instruction& instruction : program.instructions) {
        if (std::shared_ptr<const Plan> plan = run.Follow(instruction)) {
            parts_[instruction.place].plan = std::move(plan);
        }
    }

    // The ports' tensors come first, then each function's own, and then those that rewrites have added.
    report_.firstPartId = outer.schedule->graph.tensorCount;
    for (size_t function = 0; function < parts_.size(); ++function) {
        parts_[function].firstTensor = report_.firstPartId;
        report_.firstPartId += OwnTensorCount(program.functions[function].graph);
    }
    Numbering numbering{std::vector<TensorId>(program.variableCount, kNoTensor), report_.firstPartId};
    for (size_t port = 0; port < outer.inputs.size(); ++port) {
        numbering.ofVariables[port] = outer.inputs[port].tensor;
    }
    for (size_t function = 0; function < parts_.size(); ++function) {
        if (parts_[function].plan) {
            AddToReport(parts_[function], program.functions[function], numbering);
        }
    }
    for (size_t port = 0; port < report_.outputs.size(); ++port) {
        if (const TensorId tensor = numbering.ofVariables[program.results[port]]; tensor != kNoTensor) {
            report_.outputs[port].tensor = tensor;
        }
    }
}

void Rehearsal::AddToReport(Part& part, const Function& function, Numbering& numbering) {
    const NetworkReport& own = part.plan->Report();
    std::map<TensorId, TensorId> ofInputs;
    for (size_t port = 0; port < function.inputs.size(); ++port) {
        if (const TensorId tensor = numbering.ofVariables[function.inputs[port]]; tensor != kNoTensor) {
            ofInputs[own.inputs[port].tensor] = tensor;
        }
    }
    const auto renumbered = [&](TensorId id) {
        if (const auto input = ofInputs.find(id); input != ofInputs.end()) {
            return input->second;
        }
        return id + (id < OwnTensorCount(function.graph) ? part.firstTensor : numbering.next);
    };

    part.firstStep = report_.steps.size();
    for (StepReport step : own.steps) {
        std::ranges::for_each(step.layers, [&](size_t& layer) { layer += report_.layers.size(); });
        report_.steps.push_back(std::move(step));
    }
    for (LayerReport layer : own.layers) {
        for (std::vector<TensorReport>* tensors : {&layer.inputs, &layer.outputs}) {
            std::ranges::for_each(*tensors, [&](TensorReport& tensor) { tensor.id = renumbered(tensor.id); });
        }
        report_.layers.push_back(std::move(layer));
    }
    std::ranges::for_each(own.memory, [&](const MemoryReport& memory) { AddMemory(report_.memory, memory); });
    for (size_t port = 0; port < function.outputs.size(); ++port) {
        numbering.ofVariables[function.outputs[port]] = renumbered(own.outputs[port].tensor);
    }
    numbering.next += part.plan->schedule->graph.tensorCount;
}

std::vector<double> Rehearsal::Floors() const {
    std::vector<double> floors;
    for (const Part& part : parts_) {
        if (part.plan) {
            std::ranges::copy(part.plan->Floors(), std::back_inserter(floors));
        }
    }
    return floors;
}

Observer Rehearsal::Translating(const Observer& observer, size_t function, const Plan& running) const {
    const Part& part = parts_[function];
    Observer translating;
    if (!part.plan || part.plan->schedule->actions.empty()) {
        return translating;
    }
    if (observer.onEvent) {
        translating.onEvent = [&](Event event) {
            const bool isAsShown = running.schedule == part.plan->schedule;
            event.step = isAsShown ? event.step : StepLike(part.plan->Report(), running.Report(), event.step);
            event.step += part.firstStep;
            observer.onEvent(event);
        };
    }

    // The report has the tensors' sizes, so only those that have the same are shown.
    if (observer.onTensor && HaveSameChoice(running, *part.plan)) {
        translating.onTensor = [&](TensorId id, const void* data) {
            if (id < OwnTensorCount(running.schedule->graph)) {
                observer.onTensor(part.firstTensor + id, data);
            }
        };
    }
    return translating;
}

} // namespace tenon
