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

} // namespace

SubgraphCompiler::SubgraphCompiler(const Target& target, ProgramCache cache, Tuner tuner)
    : target_(target),
      factory_(MakeFactory(target.gpu, target.weights)),
      library_(target, std::move(cache), std::move(tuner)) {}

std::vector<Step> SubgraphCompiler::MakeSteps(std::vector<Part> parts) {
    std::vector<Job> jobs;
    for (const Part& part : parts) {
        if (part.kind != Part::Kind::View) {
            jobs.push_back(WriteJob(target_, part));
        }
    }
    const auto launchers = WithErrorNames([&] { return library_.Prepare(jobs); });

    std::vector<Step> steps;
    size_t job = 0;
    for (Part& part : parts) {
        Step& step = steps.emplace_back(std::move(part.step));
        if (part.kind != Part::Kind::View) {
            step.inputs = std::move(jobs[job].inputs);
            step.workload.run = [gpu = target_.gpu, launcher = launchers[job++]](const TensorPack& pack) {
                WithErrorNames([&] { RunJob(*gpu, *launcher, pack); });
            };
        }
    }
    return steps;
}

Compilation SubgraphCompiler::Compile(const SubgraphView& subgraph) {
    std::vector<Part> parts = OutlineOf(target_, subgraph);
    StoreAsHalves(FindHalves(subgraph, parts), parts);
    std::vector<Step> steps = MakeSteps(std::move(parts));
    for (Step& step : steps) {
        const Step ports{.workload = {}, .inputs = step.inputs, .outputs = step.outputs, .layers = {}};
        step.remake = [self = shared_from_this(), ports, fusionEnabled = subgraph.fusionEnabled](
                          Span<const Layer> layers) { return self->Remake(ports, layers, fusionEnabled); };
    }
    return {.steps = std::move(steps), .handedBack = {}};
}

Workload SubgraphCompiler::Remake(const Step& first, Span<const Layer> layers, bool fusionEnabled) {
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
    if (parts.size() == 1) {
        StoreAsHalves(halves, parts);
        Step step = std::move(MakeSteps(std::move(parts))[0]);
        if (AreSameTensors(step.inputs, first.inputs) && AreSameTensors(step.outputs, first.outputs)) {
            return std::move(step.workload);
        }
    }
    throw armnn::UnimplementedException("the layers are joined otherwise at these sizes");
}

} // namespace tenon::opencl
