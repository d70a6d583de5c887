#include "cl/SubgraphCompiler.hpp"

#include "cl/JobWorkload.hpp"
#include "cl/fusion/BatchSlices.hpp"
#include "cl/layers/ClJobs.hpp"

#include <algorithm>

namespace tenon::opencl {
namespace {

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
            sources.emplace(part.step.outputs[0].id, SourceOf(sources, part.step.inputs[0].id));
        }
    }
    return sources;
}

/// The tensors that only these parts read. `reads` counts those of all parts.
std::set<TensorId> PrivateTensorsOf(std::span<const Part> parts, std::unordered_map<TensorId, size_t> reads) {
    std::set<TensorId> tensors;
    for (const Part& part : parts) {
        for (const Operand& input : part.step.inputs) {
            if (--reads.at(input.id) == 0) {
                tensors.insert(input.id);
            }
        }
    }
    return tensors;
}

/// Kernels may be written for what a constant holds, a failure names its layer, and the core doesn't see which of a
/// chain's outputs a view stands for.
bool ServesEqualLayers(const SubgraphView& subgraph, const Step& step, const Job& job, const ViewSources& views) {
    const auto isParticular = [&](const Operand& input) {
        const auto view = views.find(input.id);
        return input.constant ||
               (view != views.end() && std::ranges::count(job.outputs, view->second, &Operand::id) > 0);
    };
    return job.failures.empty() && job.slices == 1 && std::ranges::none_of(step.layers, [&](size_t layer) {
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
        workloads.push_back(WorkloadOf(target_.gpu, jobs[workloads.size()], launcher));
    }
    return workloads;
}

Step SubgraphCompiler::StepOf(Members members, std::shared_ptr<const Setting> setting) {
    Step step = members.steps[0];
    for (const Step& member : std::span(members.steps).subspan(1)) {
        std::ranges::copy(member.layers, std::back_inserter(step.layers));
    }
    step.remake = [self = shared_from_this(), members = std::move(members),
                   setting = std::move(setting)](Span<const Layer> layers) {
        return self->Remake(members, {layers.data(), layers.size()}, *setting);
    };
    return step;
}

std::vector<std::pair<SubgraphCompiler::Members, Job>>
SubgraphCompiler::WriteJobs(const SubgraphView& subgraph, std::vector<Part> parts, const ViewSources& views) const {
    const std::unordered_map<TensorId, size_t> reads = CountReads(subgraph, parts);
    std::erase_if(parts, [](const Part& part) { return part.kind == Part::Kind::View; });
    std::vector<Job> jobs; // of each part alone
    std::ranges::transform(parts, std::back_inserter(jobs), [&](const Part& part) { return WriteJob(target_, part); });

    const Gpu& gpu = *target_.gpu;
    std::vector<std::pair<Members, Job>> joined;
    for (size_t first = 0; first < parts.size();) {
        const std::span rest = std::span(parts).subspan(first);
        const size_t sliced = subgraph.fusionEnabled ? CountSlicedParts(gpu, subgraph, rest, views) : 0;
        const size_t chained = subgraph.fusionEnabled ? CountChainedJobs(gpu, std::span(jobs).subspan(first)) : 1;
        const std::span own = rest.first(sliced > 0 ? sliced : chained);

        auto& [members, job] = joined.emplace_back();
        for (size_t index = 0; index < own.size(); ++index) {
            members.steps.emplace_back(own[index].step).inputs = jobs[first + index].inputs;
        }
        if (sliced > 0) {
            members.scratchOfSlices = PrivateTensorsOf(own, reads);
            job = WriteInSlices(target_, {own.begin(), own.end()}, views, *members.scratchOfSlices);
        } else {
            job = JoinLaunches(gpu, std::span(jobs).subspan(first, chained), views);
        }
        first += own.size();
    }
    return joined;
}

Compilation SubgraphCompiler::Compile(const SubgraphView& subgraph) {
    std::vector<Part> parts = OutlineOf(target_, subgraph);
    StoreAsHalves(FindHalves(subgraph, parts), parts);
    const auto setting = std::make_shared<const Setting>(Setting{ViewSourcesOf(parts), subgraph.fusionEnabled});

    std::vector<Step> views;
    for (const Part& part : parts) {
        if (part.kind == Part::Kind::View) {
            views.push_back(StepOf({.steps = {part.step}}, setting));
        }
    }

    std::vector<Step> steps;
    std::vector<Job> jobs; // of those
    for (auto& [members, job] : WriteJobs(subgraph, std::move(parts), setting->views)) {
        Step& step = steps.emplace_back(StepOf(std::move(members), setting));
        step.inputs = job.inputs;
        step.outputs = job.outputs;
        jobs.push_back(std::move(job));
    }
    for (size_t index = 0; Workload & workload : WorkloadsOf(jobs)) {
        workload.servesEqualLayers = ServesEqualLayers(subgraph, steps[index], jobs[index], setting->views);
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

Workload SubgraphCompiler::Remake(const Members& members, std::span<const Layer> layers, const Setting& setting) {
    std::vector<Part> parts;
    std::vector<Job> jobs;
    for (const Step& member : members.steps) {
        Part& part = parts.emplace_back(Reoutline(member, layers.first(member.layers.size()), setting.fusionEnabled));
        if (part.kind == Part::Kind::View) {
            return std::move(part.step.workload);
        }
        RequireSameJoins(AreSameTensors(jobs.emplace_back(WriteJob(target_, part)).inputs, member.inputs));
        layers = layers.subspan(member.layers.size());
    }
    RequireSameJoins(members.scratchOfSlices || CountChainedJobs(*target_.gpu, jobs) == jobs.size());
    const Job job = members.scratchOfSlices
                        ? WriteInSlices(target_, std::move(parts), setting.views, *members.scratchOfSlices)
                        : JoinLaunches(*target_.gpu, jobs, setting.views);
    return std::move(WorkloadsOf({&job, 1})[0]);
}

} // namespace tenon::opencl
