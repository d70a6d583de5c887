#include "cl/SubgraphCompiler.hpp"

#include "cl/device/ClMemory.hpp"
#include "cl/layers/ClJobs.hpp"

#include <algorithm>

namespace tenon::opencl {
namespace {

void RunJob(const Gpu& gpu, const Launcher& launcher, const TensorPack& pack) {
    Stream& stream = StreamOf(pack.outputs[0]);
    const Launcher::Buffers buffers{.inputs = pack.inputs, .outputs = pack.outputs, .placeOf = PlaceOf};
    if (pack.events == nullptr) {
        launcher.Enqueue(stream, buffers);
    } else {
        ReportDeviceTime(pack, launcher.Time(gpu, stream, buffers));
    }
}

bool AreSameTensors(const std::vector<Operand>& left, const std::vector<Operand>& right) {
    return std::ranges::equal(left, right, {}, &Operand::id, &Operand::id);
}

void RequireSameJoins(bool areSame) {
    if (!areSame) {
        throw armnn::UnimplementedException("the layers are joined otherwise at these sizes");
    }
}

ViewSources ViewSourcesOf(const std::vector<Part>& parts) {
    ViewSources sources;
    for (const Part& part : parts) {
        if (part.kind == Part::Kind::View) {
            const auto earlier = sources.find(part.step.inputs[0].id);
            sources.emplace(part.step.outputs[0].id,
                            earlier == sources.end() ? part.step.inputs[0].id : earlier->second);
        }
    }
    return sources;
}

/// Kernels may be written for what a constant holds, a failure names its layer, and the core doesn't see which of a
/// chain's outputs a view stands for.
bool ServesEqualLayers(const SubgraphView& subgraph, const Step& step, const Job& job, const ViewSources& views) {
    const auto isParticular = [&](const Operand& input) {
        const auto view = views.find(input.id);
        return input.constant ||
               (view != views.end() && std::ranges::count(job.outputs, view->second, &Operand::id) > 0);
    };
    return job.failures.empty() && std::ranges::none_of(step.layers, [&](size_t layer) {
               return std::ranges::any_of(subgraph.layers[layer].inputs, isParticular);
           });
}

} // namespace

SubgraphCompiler::SubgraphCompiler(const Target& target, ProgramCache cache, Tuner tuner)
    : target_(target),
      factory_(MakeFactory(target.gpu, target.weights)),
      library_(target, std::move(cache), std::move(tuner)) {}

std::vector<Workload> SubgraphCompiler::WorkloadsOf(std::span<const Job> jobs) {
    std::vector<Workload> workloads;
    for (const auto& launcher : WithErrorNames([&] { return library_.Prepare(jobs); })) {
        const auto run = [gpu = target_.gpu, launcher](const TensorPack& pack) {
            WithErrorNames([&] { RunJob(*gpu, *launcher, pack); });
        };
        workloads.push_back({.name = jobs[workloads.size()].name, .run = run});
    }
    return workloads;
}

Step SubgraphCompiler::StepOf(std::vector<Step> members, std::shared_ptr<const Setting> setting) {
    Step step = members[0];
    for (const Step& member : std::span(members).subspan(1)) {
        std::ranges::copy(member.layers, std::back_inserter(step.layers));
    }
    step.remake = [self = shared_from_this(), members = std::move(members),
                   setting = std::move(setting)](Span<const Layer> layers) {
        return self->Remake(members, {layers.data(), layers.size()}, *setting);
    };
    return step;
}

Compilation SubgraphCompiler::Compile(const SubgraphView& subgraph) {
    std::vector<Part> parts = OutlineOf(target_, subgraph);
    StoreAsHalves(FindHalves(subgraph, parts), parts);
    const auto setting = std::make_shared<const Setting>(Setting{ViewSourcesOf(parts), subgraph.fusionEnabled});

    std::vector<Step> views;
    std::vector<Step> members;
    std::vector<Job> jobs; // of those
    for (Part& part : parts) {
        if (part.kind == Part::Kind::View) {
            views.push_back(StepOf({std::move(part.step)}, setting));
        } else {
            part.step.inputs = jobs.emplace_back(WriteJob(target_, part)).inputs;
            members.push_back(std::move(part.step));
        }
    }

    std::vector<Step> steps;
    std::vector<Job> joinedJobs; // of those
    for (size_t first = 0, count = 0; first < jobs.size(); first += count) {
        count = subgraph.fusionEnabled ? CountChainedJobs(*target_.gpu, std::span(jobs).subspan(first)) : 1;
        const Job& job =
            joinedJobs.emplace_back(JoinLaunches(*target_.gpu, std::span(jobs).subspan(first, count), setting->views));
        const std::span own = std::span(members).subspan(first, count);
        Step& step = steps.emplace_back(StepOf({own.begin(), own.end()}, setting));
        step.inputs = job.inputs;
        step.outputs = job.outputs;
    }
    for (size_t index = 0; Workload & workload : WorkloadsOf(joinedJobs)) {
        workload.servesEqualLayers = ServesEqualLayers(subgraph, steps[index], joinedJobs[index], setting->views);
        steps[index++].workload = std::move(workload);
    }
    std::ranges::move(views, std::back_inserter(steps));
    return {.steps = std::move(steps), .handedBack = {}};
}

Part SubgraphCompiler::Reoutline(const Step& first, std::span<const Layer> layers, bool fusionEnabled) const {
    for (const Layer& layer : layers) {
        if (const Objection objection = factory_.Refuse(layer)) {
            throw armnn::UnimplementedException(*objection);
        }
    }
    std::set<TensorId> halves;
    for (const std::vector<Operand>* operands : {&first.inputs, &first.outputs}) {
        for (const Operand& operand : *operands) {
            if (operand.info.GetDataType() == DataType::Float16) {
                halves.insert(operand.id);
            }
        }
    }

    // The layers are joined anew, as a subgraph of their own, so nothing rests on sizes that happened to be equal.
    std::vector<Part> parts = OutlineOf(target_, {.layers = {layers.begin(), layers.end()},
                                                  .inputs = first.inputs,
                                                  .outputs = first.outputs,
                                                  .fusionEnabled = fusionEnabled});
    RequireSameJoins(parts.size() == 1 && (parts[0].kind == Part::Kind::View) == first.workload.isView);
    StoreAsHalves(halves, parts);
    RequireSameJoins(AreSameTensors(parts[0].step.outputs, first.outputs));
    return std::move(parts[0]);
}

Workload SubgraphCompiler::Remake(std::span<const Step> members, std::span<const Layer> layers,
                                  const Setting& setting) {
    std::vector<Job> jobs;
    for (const Step& member : members) {
        Part part = Reoutline(member, layers.first(member.layers.size()), setting.fusionEnabled);
        if (part.kind == Part::Kind::View) {
            return std::move(part.step.workload);
        }
        RequireSameJoins(AreSameTensors(jobs.emplace_back(WriteJob(target_, part)).inputs, member.inputs));
        layers = layers.subspan(member.layers.size());
    }
    RequireSameJoins(CountChainedJobs(*target_.gpu, jobs) == jobs.size());
    const Job job = JoinLaunches(*target_.gpu, jobs, setting.views);
    return std::move(WorkloadsOf({&job, 1})[0]);
}

} // namespace tenon::opencl
