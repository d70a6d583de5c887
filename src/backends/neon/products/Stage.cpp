#include "neon/products/Stage.hpp"

#include "neon/Machine.hpp"
#include "neon/NeonWorkloads.hpp"
#include "neon/products/Roofline.hpp"

#include <algorithm>

namespace tenon::neon {
namespace {

Sharing ShareOut(const Product& product, double kernelNanoseconds) {
    const auto outputs = static_cast<double>(product.Pixels() * product.shape.outputChannels);
    const double toMove = product.placement.MovesOutput()
                              ? static_cast<double>(product.input.Size()) / machine::kCopiedBytesPerNanosecond
                              : 0;
    const double nanoseconds = kernelNanoseconds + (product.epilogue.Nanoseconds() + toMove) * outputs;
    const size_t threads = product.engine.scheduler->Engage(nanoseconds, Scheduler::kLeastEachOfRows);
    return {nanoseconds, threads, Scheduler::TasksEach(nanoseconds, threads)};
}

/// CheckFilterShape for any weights.
Objection CheckSizes(const Layer& layer) {
    if (!HasGivenWeights(layer)) {
        return CheckFilterShape(layer);
    }
    const Convolution shape(layer);
    constexpr size_t kSpareOutputs = 8; // which fill up the last tile
    const size_t columns = Reach(shape.x, shape.x.output + kSpareOutputs);
    const size_t pixelBytes = std::max(shape.inputChannels * sizeof(float), kWidestVector);
    if (ElementCount({Reach(shape.y, shape.y.output + 1), columns, pixelBytes}) > kMaxTensorBytes) {
        return "would need too much memory for the padded input";
    }
    return std::nullopt;
}

} // namespace

bool HasGivenWeights(const Layer& layer) {
    const auto isFloat = [](const Operand& operand) { return operand.info.GetDataType() == DataType::Float32; };
    return layer.type != LayerType::FullyConnected && !layer.inputs[1].constant &&
           std::ranges::all_of(layer.inputs, isFloat);
}

Product::Product(Engine itsEngine, const FusedGroup& group)
    : engine(std::move(itsEngine)),
      shape(group.anchor.value()),
      input(group.anchor->Input()),
      outputStage(StageOf(ElementType(group.anchor->Output()), group.clamp)),
      epilogue(*engine.kernels, group),
      placement(shape, input.Size()) {}

Product::Product(const Product& earlier, const FusedGroup& group)
    : engine(earlier.engine),
      shape(group.anchor.value()),
      input(earlier.input),
      outputStage(earlier.outputStage),
      epilogue(*engine.kernels, group, &earlier.epilogue),
      placement(shape, input.Size()),
      traits(earlier.traits) {}

FreeAxes::FreeAxes(const Layer& layer)
    : any(layer.inputs[0].HasFreeSize() || layer.outputs[0].HasFreeSize()),
      height(layer.type == LayerType::FullyConnected ? any : layer.inputs[0].IsFree(1) || layer.outputs[0].IsFree(1)),
      width(layer.type != LayerType::FullyConnected && (layer.inputs[0].IsFree(2) || layer.outputs[0].IsFree(2))) {}

Convolution WithUsualSizes(const StageRequest& request) {
    Convolution shape = request.product.shape;
    const FreeAxes free(request.layer);
    const bool isLine = (!free.height && shape.y.output == 1) || (!free.width && shape.x.output == 1);
    for (const auto& [window, isFree] : {std::pair(&shape.y, free.height), {&shape.x, free.width}}) {
        if (isFree) {
            window->output = isLine ? 512 : 32;
            window->input = window->output * window->stride;
            window->padBefore = window->Extent() / 2;
        }
    }
    shape.batch = 1;
    return shape;
}

Stage::Stage(const Product& product, double nanoseconds) : Product(product), sharing(ShareOut(product, nanoseconds)) {}

std::shared_ptr<Stage> Stage::Resized(const FusedGroup& group, Span<const Layer> layers) const {
    if (const Objection objection = CheckSizes(group.anchor.value())) {
        throw armnn::UnimplementedException(*objection);
    }
    Product product(*this, group);
    if (placement.MovesInput() || placement.MovesOutput()) {
        product.placement.TakeOver(layers, group.anchor.value().type);
    }
    std::shared_ptr<Stage> resized = Like(product);
    resized->nextWeights_ = nextWeights_;
    return resized;
}

std::shared_ptr<Stage> Stage::Placed(const Placement& other) const {
    Product product = *this;
    product.placement = other;
    std::shared_ptr<Stage> placed = Like(product);
    placed->isNarrow = isNarrow;
    return placed;
}

bool Stage::TransposesQuickly(size_t pixels) const {
    // The kernel fills whole vectors, with a pixel's channels or with pixels of up to four.
    const size_t lanes = engine.kernels->floats.lanes * sizeof(float) / input.Size();
    return pixels >= lanes && (shape.inputChannels >= lanes || shape.inputChannels <= 4);
}

void Stage::BlockOutputs::Finish(size_t firstPixel, size_t count, FirstFailure& failure) const {
    const size_t channels = stage_.shape.outputChannels;
    failure.Note(stage_.epilogue.Run(pack_, firstPixel * channels, (firstPixel + count) * channels));
    if (stage_.placement.MovesOutput()) {
        stage_.placement.Write(*stage_.engine.kernels,
                               Displaced(pack_.Output<std::byte>(0), firstPixel * stage_.OutputPixelBytes()),
                               firstPixel, count, tensor_);
    }
}

void Stage::BlockOutputs::Finish(const Block& block, FirstFailure& failure) const {
    const size_t rows = block.width == stage_.shape.x.output ? block.height : 1; // that are contiguous
    for (size_t y = block.top; y < block.top + block.height; y += rows) {
        Finish(stage_.PixelIndex(block.image, y, block.left), rows * block.width, failure);
    }
}

void Stage::Precede(const Stage& next) {
    nextWeights_.resize(std::min(sharing.threads, next.sharing.threads));
    for (size_t thread = 0; thread < nextWeights_.size(); ++thread) {
        nextWeights_[thread] = next.FirstWeights(thread);
    }
}

size_t Stage::LayOutScratch(size_t leastStride) {
    threadsOffset_ = SharedBytes();
    threadStride_ = std::max(Needs().threadBytes, leastStride);
    return threadsOffset_ + sharing.threads * threadStride_;
}

void Stage::Run(const TensorPack& pack) const {
    // Kernels take two rows at a time.
    const size_t pairs = DivideUp(shape.y.output, 2);
    const size_t parts = std::min(DivideUp(sharing.threads * sharing.tasksEach, shape.batch), pairs);
    FirstFailure failure;
    engine.scheduler->Run(sharing.threads, shape.batch * parts, [&](size_t task, size_t thread) {
        const size_t part = task % parts;
        const Band band{.image = task / parts,
                        .first = DivideUp(pairs * part, parts) * 2,
                        .end = std::min(DivideUp(pairs * (part + 1), parts) * 2, shape.y.output)};
        RunBand(pack, band, ScratchOf(pack, thread), failure);
    });
    failure.ThrowIfAny();
}

Objection CheckProduct(const WeightStore& store, const Layer& layer) {
    if (HasGivenWeights(layer)) {
        return CheckSizes(layer);
    }
    if (Objection objection = CheckStoredFilter(store, layer)) {
        return objection;
    }
    if (layer.Input().GetDataType() != DataType::QSymmS16) {
        return std::nullopt;
    }

    // Each product is below 2^24, and doubles count exactly up to 2^53.
    const QuantizedProduct product(layer);
    const size_t channels = Convolution(layer).outputChannels;
    const size_t terms = layer.Input(1).GetNumElements() / channels;
    for (size_t channel = 0; channel < channels; ++channel) {
        const int64_t bias = layer.inputs.size() > 2 ? product.Bias(layer.inputs[2].constant.get(), channel) : 0;
        if (terms > (1 << 27) || std::abs(bias) > int64_t{1} << 52) {
            return "sums in 53 bits, which these weights and this bias could overflow";
        }
    }
    return std::nullopt;
}

std::shared_ptr<Stage> MakeStage(const Engine& engine, const WeightStore& store, Precision allowed,
                                 const FusedGroup& group) {
    const Layer& layer = group.anchor.value();
    Product product(engine, group);
    product.traits = WeightTraits(*engine.kernels, store, layer);
    const ProductConstants constants(store, layer);
    const StageRequest request{layer, product, constants, std::min(allowed, layer.precision)};

    std::shared_ptr<Stage> stage = MakePlaneStage(request);
    if (stage || HasGivenWeights(layer)) {
        return stage ? stage : MakePairedStage(request);
    }
    if (layer.type == LayerType::DepthwiseConvolution2d && product.shape.groups > 1) {
        stage = MakeDotDepthwiseStage(request);
        stage = stage ? stage : MakeDepthwiseStage(request);
    } else {
        stage = constants.AreHybrid() ? MakeFixedPointStage(request) : MakeWinogradStage(request);
        stage = stage ? stage : MakePairedStage(request);
        stage = stage ? stage : MakeGemmStage(request);
    }
    return stage;
}

Workload DescribeWorkload(const Engine& engine, const FusedGroup& group) {
    const Layer& layer = group.anchor.value();
    Workload workload{.name = WorkloadName("Neon", group), .floor = RooflineOf(engine, layer)};
    for (size_t input = 1; !HasGivenWeights(layer) && input < layer.inputs.size(); ++input) {
        workload.packedInputs.push_back(input);
    }
    return workload;
}

void RunAlone(const std::shared_ptr<Stage>& stage, size_t leastStride, Workload& workload) {
    workload.scratchBytes = stage->LayOutScratch(leastStride);
    workload.run = [stage](const TensorPack& pack) { stage->Run(pack); };
}

} // namespace tenon::neon
