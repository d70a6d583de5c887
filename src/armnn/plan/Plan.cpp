#include "plan/Plan.hpp"

#include "ops/Operators.hpp"
#include "plan/MemoryLayout.hpp"
#include "plan/ReportOfPlan.hpp"
#include "system/LimitChecks.hpp"
#include "system/Locks.hpp"

#include <algorithm>
#include <atomic>

namespace tenon {
namespace {

std::atomic<uint64_t> plansMade = 0;

std::vector<Extent> SizeBuffers(const Plan& plan) {
    const Schedule& schedule = *plan.schedule;
    std::vector<Extent> extents(schedule.buffers.size());
    for (BufferId id = 0; id < extents.size(); ++id) {
        extents[id].bytes = SaturatedSize(plan.values(schedule.buffers[id].bytes));
    }
    for (const Action& action : schedule.actions) {
        if (action.scratch) {
            size_t& bytes = extents[*action.scratch].bytes;
            bytes = std::max(bytes, plan.WorkloadOf(action).scratchBytes);
        }
    }
    return extents;
}

bool IsRefusedAsBefore(const Schedule& schedule, size_t index, const Layer& layer) {
    return std::ranges::all_of(schedule.placements[index].refusals, [&](const Refusal& refusal) {
        const auto earlier = std::ranges::find(*schedule.backends, refusal.backend, &NamedBackend::id);
        return earlier->backend.factory.Refuse(layer).has_value();
    });
}

/// Null unless the new workload can take the old one's place. `layers` is room to work in.
std::shared_ptr<const Workload> Remake(const Schedule& schedule, const Recipe& recipe, const Workload& old,
                                       const SizeValues& values, std::vector<Layer>& layers) {
    layers.resize(std::max(layers.size(), recipe.layers.size()));
    std::shared_ptr<const Workload> made;
    FailureOf([&] {
        for (size_t member = 0; member < recipe.layers.size(); ++member) {
            layers[member] = schedule.graph.layers[recipe.layers[member]]; // into the vectors that it has
            layers[member] = Bound(std::move(layers[member]), values);
            if (!IsRefusedAsBefore(schedule, recipe.layers[member], layers[member])) {
                return;
            }
        }
        made = std::make_shared<const Workload>(recipe.remake({layers.data(), recipe.layers.size()}));
    });
    const bool fits =
        made && made->isView == old.isView && (made->isView || made->run) && made->packedInputs == old.packedInputs;
    return fits ? made : nullptr;
}

} // namespace

Plan::Plan(std::shared_ptr<const Schedule> itsSchedule, SizeValues itsValues,
           std::vector<std::shared_ptr<const Workload>> itsWorkloads)
    : serial(++plansMade),
      schedule(std::move(itsSchedule)),
      values(std::move(itsValues)),
      workloads(std::move(itsWorkloads)),
      extents(SizeBuffers(*this)),
      arenaBytes(LayOutMemory(*schedule, extents)) {
    const std::vector<Layer>& layers = schedule->graph.layers;
    for (const size_t table : schedule->tables) {
        tables.push_back(FindOperator(layers[table].type)->generate(Bound(layers[table], values)));
    }

    inputs.reserve(schedule->inputs.size());
    for (const ScheduledPort& input : schedule->inputs) {
        Port port = PortOf(*this, input);
        if (layers[input.layer].Parameters<BindingDescriptor>().isState) {
            firstState.push_back(Array::FromReals(port.info, AlignedVector<float>(port.info.GetNumElements())));
        } else {
            inputs.push_back(std::move(port));
        }
    }
    outputs.reserve(schedule->outputs.size());
    for (const ScheduledPort& output : schedule->outputs) {
        if (layers[output.layer].Parameters<BindingDescriptor>().IsPublic()) {
            outputs.push_back(PortOf(*this, output));
        }
    }
}

const NetworkReport& Plan::Report() const {
    std::unique_lock lock(ShortLockOf(this));
    if (!report_) {
        lock.unlock();
        auto made =
            std::make_unique<const NetworkReport>(schedule->callee ? schedule->callee->Report(*this) : ReportOf(*this));
        lock.lock();
        if (!report_) {
            report_ = std::move(made);
        }
    }
    return *report_;
}

std::vector<double> Plan::Floors() const {
    if (schedule->callee) {
        return schedule->callee->Floors(*this);
    }
    std::vector<double> floors;
    for (const Action& action : schedule->actions) {
        floors.push_back(action.step && WorkloadOf(action).floor ? WorkloadOf(action).floor() : 0);
    }
    return floors;
}

const TensorInfo& InputInfo(const Plan& plan, size_t port) {
    return port < plan.inputs.size() ? plan.inputs[port].info : plan.firstState[port - plan.inputs.size()].Info();
}

const TensorInfo& OutputInfo(const Plan& plan, size_t port) {
    return port < plan.outputs.size() ? plan.outputs[port].info : plan.firstState[port - plan.outputs.size()].Info();
}

Port PortOf(const Plan& plan, const ScheduledPort& port) {
    Port bound = port.port;
    bound.info.SetShape(BoundShape(TensorOfPort(plan.schedule->graph.layers[port.layer]), plan.values));
    return bound;
}

void CheckChoice(const Schedule& schedule, const SizeValues& values) {
    const SizeTable& table = *schedule.graph.sizes;
    table.CheckRequirements(values);
    Dims dims;
    for (const auto& [index, slot] : schedule.freeTensors) {
        const Layer& layer = schedule.graph.layers[index];
        const Sizes& sizes = layer.outputs[slot].formulas->sizes;
        dims.resize(sizes.size());
        std::ranges::transform(sizes, dims.begin(), [&](Size size) { return SaturatedSize(values(size)); });
        try {
            CheckTensorLimits(dims, layer.Output(slot).GetDataType(), "an output");
        } catch (const armnn::InvalidArgumentException& error) {
            throw SizeFault(table.WithValues(fmt::format("{}: {}", Label(layer), error.what()), values));
        }
    }
}

std::shared_ptr<const Plan> Replan(const Plan& base, SizeValues values) {
    const Schedule& schedule = *base.schedule;
    CheckChoice(schedule, values);

    std::vector<std::shared_ptr<const Workload>> workloads = base.workloads;
    std::vector<Layer> layers;
    for (size_t index = 0; index < workloads.size(); ++index) {
        const Recipe& recipe = schedule.recipes[index];
        if (std::ranges::all_of(recipe.freeSizes, [&](Size size) { return values(size) == base.values(size); })) {
            continue;
        }
        workloads[index] = Remake(schedule, recipe, *base.workloads[index], values, layers);
        if (!workloads[index]) {
            return nullptr;
        }
    }

    // A device's step that had no scratch has no buffer for any.
    for (const Action& action : schedule.actions) {
        if (action.step && !action.scratch && workloads[schedule.steps[*action.step].recipe]->scratchBytes > 0) {
            return nullptr;
        }
    }
    return std::make_shared<const Plan>(base.schedule, std::move(values), std::move(workloads));
}

} // namespace tenon
