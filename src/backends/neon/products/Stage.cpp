#include "neon/products/Stage.hpp"

#include "neon/NeonWorkloads.hpp"
#include "neon/products/Floor.hpp"

#include <algorithm>

namespace tenon::neon {

Stage::Stage(Engine itsEngine, const FusedGroup& group)
    : engine(std::move(itsEngine)),
      shape(group.anchor.value()),
      input(group.anchor->Input()),
      epilogue_(*engine.kernels, group),
      stage_(StageOf(ElementType(group.anchor->Output()), group.clamp)) {
    sharedBytes = epilogue_.ScratchBytes();
}

void Stage::Expect(double time) {
    nanoseconds = time + epilogue_.Nanoseconds() *
                             static_cast<double>(shape.batch * shape.y.output * shape.x.output * shape.outputChannels);
    threads = engine.scheduler->Engage(nanoseconds, Scheduler::kLeastEachOfRows);
    tasksEach = Scheduler::TasksEach(nanoseconds, threads);
    nextWeights_.resize(threads);
}

void Stage::Precede(const Stage& next) {
    for (size_t thread = 0; thread < std::min(threads, next.threads); ++thread) {
        nextWeights_[thread] = next.FirstWeights(thread);
    }
}

void Stage::Run(const TensorPack& pack) const {
    // Kernels take two rows at a time.
    const size_t pairs = DivideUp(shape.y.output, 2);
    const size_t parts = std::min(DivideUp(threads * tasksEach, shape.batch), pairs);
    FirstFailure failure;
    engine.scheduler->Run(threads, shape.batch * parts, [&](size_t task, size_t thread) {
        const size_t part = task % parts;
        RunBand(pack,
                {task / parts, DivideUp(pairs * part, parts) * 2,
                 std::min(DivideUp(pairs * (part + 1), parts) * 2, shape.y.output)},
                ScratchOf(pack, thread), failure);
    });
    failure.ThrowIfAny();
}

Objection CheckProduct(const Layer& layer) {
    if (Objection objection = CheckFilter(layer)) {
        return objection;
    }
    if (layer.Input().GetDataType() != DataType::QSymmS16) {
        return std::nullopt;
    }

    // Each product is below 2^24, and doubles count exactly up to 2^53.
    const Filter filter(layer);
    const size_t channels = Convolution(layer).outputChannels;
    const size_t terms = layer.Input(1).GetNumElements() / channels;
    for (size_t channel = 0; channel < channels; ++channel) {
        if (terms > (1 << 27) || std::abs(filter.QuantizedBias(channel, 0)) > int64_t{1} << 52) {
            return "sums in 53 bits, which these weights and this bias could overflow";
        }
    }
    return std::nullopt;
}

std::shared_ptr<Stage> MakeStage(const Engine& engine, const FusedGroup& group) {
    const Layer& layer = group.anchor.value();
    const Filter filter(layer);
    // A depthwise convolution of one channel is an ordinary one.
    const bool isDepthwise = layer.type == LayerType::DepthwiseConvolution2d && Convolution(layer).groups > 1;
    const auto makeSpecial = filter.IsHybrid() ? MakeDigitStage : MakeWinogradStage;
    std::shared_ptr<Stage> stage = (isDepthwise ? MakeQuadStage : makeSpecial)(engine, group, filter);
    if (!stage) {
        stage = (isDepthwise ? MakeDepthwiseStage : MakeGemmStage)(engine, group, filter);
    }
    ReleasePages(layer.inputs[1]);
    return stage;
}

Workload WorkloadOf(const std::shared_ptr<const Stage>& stage, const FusedGroup& group) {
    return {.name = WorkloadName("Neon", group),
            .run = [stage](const TensorPack& pack) { stage->Run(pack); },
            .scratchBytes = stage->ScratchBytes(),
            .packedInputs = stage->shape.hasBias ? std::vector<size_t>{1, 2} : std::vector<size_t>{1},
            .floor = FloorOf(stage->engine, group.anchor.value())};
}

} // namespace tenon::neon
