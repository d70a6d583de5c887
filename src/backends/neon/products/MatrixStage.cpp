#include "neon/products/MatrixStage.hpp"

#include "neon/Machine.hpp"
#include "neon/NarrowKernels.hpp"
#include "neon/products/MatrixInputs.hpp"
#include "neon/products/Roofline.hpp"

#include <tenon/backend/Elementwise.hpp>

#include <algorithm>
#include <cfloat>
#include <cmath>

// Convolution2d and FullyConnected with MatrixKernels. The output is cut into blocks of pixels, and the panels into
// shares. A task multiplies one block by one share, and a thread stages a block's inputs when it comes to it.
namespace tenon::neon {
namespace {

/// What a stage does besides its sums, which is the same for all sizes.
struct MatrixExtras {
    /// Floats become bytes with a scale for each row of a dense layer, or for each image.
    enum class Scales { None, ForRows, ForImages };

    Scales scales = Scales::None;

    /// If the fused layers only add a tensor and clamp, the kernel does that. This is the tensor's slot, or 0.
    size_t addendSlot = 0;
    Clamp clampAfterAdding = {};
};

MatrixExtras ExtrasOf(const FusedGroup& group, bool quantizes) {
    const Layer& anchor = group.anchor.value();
    MatrixExtras extras;
    if (quantizes) {
        using enum MatrixExtras::Scales;
        extras.scales = anchor.type == LayerType::FullyConnected ? ForRows : ForImages;
    }

    const std::vector<Layer>& layers = group.expression;
    if (layers.empty() || layers.size() > 2 || layers[0].type != LayerType::Addition || group.outputs.size() != 1 ||
        group.outputs[0].id != layers.back().outputs[0].id || group.inputs.size() != anchor.inputs.size() + 1) {
        return extras;
    }
    const auto isLikeResult = [&](const Operand& tensor) {
        return tensor.info.GetDataType() == DataType::Float32 &&
               tensor.info.GetNumElements() == anchor.Output().GetNumElements();
    };
    const std::optional<Clamp> clamp = layers.size() == 2 ? AsClamp(layers[1]) : Clamp();
    const bool isPlainSum = layers[0].inputs[0].id != layers[0].inputs[1].id &&
                            std::ranges::all_of(layers[0].inputs, isLikeResult) && isLikeResult(group.outputs[0]) &&
                            (layers.size() == 1 || layers[1].inputs[0].id == layers[0].outputs[0].id);
    if (clamp && isPlainSum && group.clamp.lowest == -INFINITY && group.clamp.highest == INFINITY) {
        extras.addendSlot = anchor.inputs.size();
        extras.clampAfterAdding = *clamp;
    }
    return extras;
}

bool ReadsOwnPixel(const Convolution& shape) {
    const auto isSingle = [](const Window& window) {
        return window.taps == 1 && window.stride == 1 && window.input == window.output;
    };
    return isSingle(shape.y) && isSingle(shape.x);
}

/// Where each output depends on its own pixel, the pixels that have one scale are one long row.
Convolution InLongRows(Convolution shape, const MatrixExtras& extras) {
    if (ReadsOwnPixel(shape)) {
        const size_t images = extras.scales == MatrixExtras::Scales::ForImages ? shape.batch : 1;
        const size_t pixels = shape.batch / images * shape.y.input * shape.x.input;
        shape.batch = images;
        shape.y = {};
        shape.x = {pixels, pixels};
    }
    return shape;
}

double NanosecondsOfSquares(const Product& product, const MatrixWeights& weights) {
    constexpr double kStepOnTiles = 35; // nanoseconds for a square on a Sapphire Rapids, mostly to load its tiles
    const MatrixKernels& kernels = weights.kernels;
    const size_t vectors = DivideUp(product.shape.outputChannels, kernels.lanes);
    constexpr size_t kStepsOfRow = kPlaneRowBytes / sizeof(float);
    const double rowOfVector =
        kernels.hasTiles ? kStepOnTiles / (2 * kSquareSide) : kStepsOfRow / machine::kVectorProductsPerNanosecond;
    const auto steps = static_cast<double>(weights.panels->steps.list.size());
    return static_cast<double>(product.Pixels()) * static_cast<double>(vectors) *
               (steps * rowOfVector + 3 * machine::kNanosecondsPerOutputVector) +
           static_cast<double>(weights.panels->bytes.Size()) / machine::kCopiedBytesPerNanosecond;
}

/// The range of some floats and 0, in unsigned bytes. Its scale is NaN if one is not finite.
Quantization SpanningQuantization(const Kernels& kernels, const std::byte* floats, size_t count) {
    const RealRange range = kernels.bytes->findRange(reinterpret_cast<const float*>(floats), count);
    const float scale = range.highest / UINT8_MAX - range.lowest / UINT8_MAX;
    if (!std::isfinite(scale)) {
        return {NAN, 0};
    }
    const float normal = std::max(scale, FLT_MIN);
    return {normal, static_cast<int32_t>(std::nearbyint(-range.lowest / normal))};
}

/// How a stage's work is cut into tasks.
struct MatrixCuts {
    MatrixCuts(const Convolution& grid, const MatrixWeights& weights, size_t elementBytes, const Sharing& sharing) {
        const size_t pixels = grid.batch * grid.y.output * grid.x.output;
        const size_t weightBytes = weights.panels->bytes.Size();
        const size_t inputsEach = std::min(grid.y.stride, grid.y.taps) * std::min(grid.x.stride, grid.x.taps);
        ChooseShares(pixels, pixels * inputsEach * grid.inputChannels * elementBytes, *weights.panels, sharing.threads);

        // Each block reads its share of the weights. If that stays in the L2 cache, a block may be small.
        const MatrixSteps& steps = weights.panels->steps;
        const size_t planes =
            steps.gathers ? steps.list.size() : steps.list.size() / (grid.y.taps * grid.x.taps) * inputsEach;
        const bool areWeightsCached = weightBytes / shares <= machine::L2Bytes() / 4;
        const bool hasHalo = !steps.gathers && grid.y.taps > 1;
        const size_t room = !areWeightsCached ? machine::L2Bytes() * 5 / 8 : machine::L1Bytes() / 2;
        const size_t fewest = hasHalo ? 16 * kSquareSide : 3 * kSquareSide;
        const size_t most = areWeightsCached && !hasHalo ? 8 * kSquareSide : 32 * kSquareSide;
        size_t count = DivideUp(pixels, std::clamp(room / (planes * kPlaneRowBytes), fewest, most));
        count = RoundUp(count, sharing.threads / shares);

        const size_t inImage = DivideUp(count, grid.batch);
        height = DivideUp(grid.y.output, inImage);
        width = grid.x.output;
        if (inImage >= 2 * grid.y.output) {
            width = std::min(RoundUp(DivideUp(width, inImage / grid.y.output), kSquareSide / 2), width);
        }
    }

    /// Threads form a grid of pixels by shares, in which each reads the fewest bytes and all have about as much to do.
    void ChooseShares(size_t pixels, size_t inputBytes, const MatrixPanels& panels, size_t threads) {
        // In bytes of weights, which are fetched ahead. Inputs are waited for, from the cores that have just written
        // them, and cost 3 to 10 times as much on a Xeon with AMX.
        constexpr double kCostOfInput = 8;
        constexpr double kBytesForStep = 400;
        double least = INFINITY;
        for (size_t candidate = 1; candidate <= std::min(threads, panels.Count()); ++candidate) {
            const size_t parts = threads / candidate;
            const auto panelsEach = static_cast<double>(DivideUp(panels.Count(), candidate));
            const double squares = panelsEach * static_cast<double>(DivideUp(DivideUp(pixels, parts), 16)) / 2;
            const double cost = static_cast<double>(DivideUp(inputBytes, parts)) * kCostOfInput +
                                panelsEach * static_cast<double>(panels.PanelBytes()) +
                                squares * static_cast<double>(panels.steps.list.size()) * kBytesForStep;
            if (cost < least) {
                least = cost;
                shares = candidate;
            }
        }
    }

    size_t shares = 1;
    size_t height = 1; ///< of a block
    size_t width = 1;
};

class MatrixStage final : public Stage {
public:
    MatrixStage(const Product& product, const std::shared_ptr<const MatrixWeights>& weights, const MatrixExtras& extras)
        : Stage(product, NanosecondsOfSquares(product, *weights)),
          weights_(weights),
          panels_(*weights->panels),
          extras_(extras),
          grid_(InLongRows(shape, extras)),
          cuts_(grid_, *weights, input.Size(), sharing),
          inputs_(*weights, grid_, input, cuts_.height, cuts_.width) {
        for (size_t image = 0; image < grid_.batch; ++image) {
            ForEachBlock({image, 0, 0, grid_.y.output, grid_.x.output},
                         [&](const PixelBlock& block) { blocks_.push_back(block); });
        }
        for (size_t row = 0; panels_.zeroPoint != 0 && row < inputs_.pixels.size(); ++row) {
            rowOffsets_.push_back(row * kPlaneRowBytes);
        }
    }

    StageNeeds Needs() const override {
        const bool scalesImages = extras_.scales == Scales::ForImages;
        return {.reads = ReadsOwnPixel(shape) && !scalesImages ? StageNeeds::Reads::SameRows : StageNeeds::Reads::Whole,
                .weightBytes = panels_.bytes.Size(),
                .sharedBytes = scalesImages ? RoundUp(shape.batch * sizeof(Quantization), kWidestVector) : 0,
                .threadBytes =
                    inputs_.ScratchBytes() + RoundUp(inputs_.pixels.size() * sizeof(Quantization), kWidestVector)};
    }

    void Run(const TensorPack& pack) const override {
        const size_t imageValues = shape.y.input * shape.x.input * shape.inputChannels;
        for (size_t image = 0; extras_.scales == Scales::ForImages && image < shape.batch; ++image) {
            ScalesOfImages(pack)[image] = SpanningQuantization(
                *engine.kernels, pack.Input<std::byte>(0) + image * imageValues * sizeof(float), imageValues);
        }

        std::array<size_t, Scheduler::kMostThreads> stagedBlocks; // by thread
        std::fill_n(stagedBlocks.begin(), sharing.threads, SIZE_MAX);
        FirstFailure failure;
        engine.scheduler->Run(sharing.threads, Tasks(), [&](size_t task, size_t thread) {
            const size_t block = task % blocks_.size();
            const size_t share = task / blocks_.size();
            std::byte* scratch = ScratchOf(pack, thread);
            if (std::exchange(stagedBlocks[thread], block) != block) {
                StageBlock(pack, blocks_[block], scratch);
            }
            Part part{.block = blocks_[block],
                      .firstPanel = FirstPanelOf(share),
                      .endPanel = FirstPanelOf(share + 1),
                      .nextWeights = NextWeights(task, Tasks(), thread)};
            if (task + 1 != Scheduler::FirstTask(Tasks(), sharing.threads, thread + 1) && block + 1 < blocks_.size()) {
                part.nextInputs = InputsOf(pack, blocks_[block + 1]);
            }
            Multiply(pack, part, scratch, failure);
        });
        failure.ThrowIfAny();
    }

    void RunBand(const TensorPack& pack, const Band& band, std::byte* scratch, FirstFailure& failure) const override {
        const size_t rows = band.end - band.first;
        const size_t width = shape.x.output;
        ForEachBlock(ReadsOwnPixel(shape)
                         ? PixelBlock{0, 0, (band.image * shape.y.output + band.first) * width, 1, rows * width}
                         : PixelBlock{band.image, band.first, 0, rows, width},
                     [&](const PixelBlock& block) {
                         StageBlock(pack, block, scratch);
                         Multiply(pack, {block, 0, panels_.Count()}, scratch, failure);
                     });
    }

private:
    using Scales = MatrixExtras::Scales;

    /// One task.
    struct Part {
        PixelBlock block;
        size_t firstPanel;
        size_t endPanel;
        Span<const std::byte> nextWeights = {};
        Span<const std::byte> nextInputs = {};
    };

    std::shared_ptr<Stage> Like(const Product& product) const override {
        if (ReadsOwnPixel(product.shape) != ReadsOwnPixel(shape)) {
            throw armnn::UnimplementedException("its rows would be read in another way");
        }
        return std::make_shared<MatrixStage>(product, weights_, extras_);
    }

    size_t Tasks() const { return blocks_.size() * cuts_.shares; }
    size_t FirstPanelOf(size_t share) const { return panels_.Count() * share / cuts_.shares; }

    Span<const std::byte> FirstWeights(size_t thread) const override {
        const size_t share = Scheduler::FirstTask(Tasks(), sharing.threads, thread) / blocks_.size();
        return share < cuts_.shares ? panels_.Panel(FirstPanelOf(share)) : Span<const std::byte>();
    }

    template <typename Visit>
    void ForEachBlock(const PixelBlock& area, const Visit& visit) const {
        for (size_t y = 0; y < area.height; y += cuts_.height) {
            for (size_t x = 0; x < area.width; x += cuts_.width) {
                visit(PixelBlock{area.image, area.top + y, area.left + x, std::min(cuts_.height, area.height - y),
                                 std::min(cuts_.width, area.width - x)});
            }
        }
    }

    /// About what a block reads, if that is contiguous and the L2 cache has room for it.
    Span<const std::byte> InputsOf(const TensorPack& pack, const PixelBlock& block) const {
        const size_t pixelBytes = grid_.inputChannels * input.Size();
        const size_t first = (block.image * grid_.y.input + block.top * grid_.y.stride) * grid_.x.input + block.left;
        const size_t bytes = block.height * grid_.y.stride * block.width * grid_.x.stride * pixelBytes;
        if (grid_.y.stride > grid_.y.taps || bytes > machine::L2Bytes() / 4) {
            return {};
        }
        return {Displaced(pack.Input<std::byte>(0), first * pixelBytes), bytes};
    }

    Quantization* ScalesOfImages(const TensorPack& pack) const {
        return reinterpret_cast<Quantization*>(static_cast<std::byte*>(pack.scratch) + epilogue.ScratchBytes());
    }

    /// After the planes, a thread's scratch has each row's scale or its correction.
    template <typename T>
    T* RowTerms(std::byte* scratch) const {
        return reinterpret_cast<T*>(scratch + inputs_.ScratchBytes());
    }

    size_t ScaleStep() const { return extras_.scales == Scales::ForRows ? 1 : 0; }

    const Quantization* ScalesOf(const TensorPack& pack, const PixelBlock& block, std::byte* scratch) const {
        if (extras_.scales == Scales::None) {
            return nullptr;
        }
        return extras_.scales == Scales::ForRows ? RowTerms<Quantization>(scratch) : ScalesOfImages(pack) + block.image;
    }

    void StageBlock(const TensorPack& pack, const PixelBlock& block, std::byte* scratch) const {
        const auto* images = pack.Input<std::byte>(0);
        const size_t depth = shape.inputChannels;
        for (size_t row = 0; extras_.scales == Scales::ForRows && row < block.width; ++row) {
            RowTerms<Quantization>(scratch)[row] = SpanningQuantization(
                *engine.kernels, Displaced(images, (block.left + row) * depth * sizeof(float)), depth);
        }
        inputs_.Stage(images, block, ScalesOf(pack, block, scratch), ScaleStep(), scratch);
        if (panels_.zeroPoint != 0) {
            engine.kernels->quantized.sumInputs({.inputs = scratch,
                                                 .pixels = rowOffsets_.data(),
                                                 .pixelCount = inputs_.RowsOf(block),
                                                 .segmentOffsets = inputs_.steps.data(),
                                                 .segmentCount = inputs_.steps.size(),
                                                 .steps = 0},
                                                kPlaneRowBytes, panels_.zeroPoint, RowTerms<int32_t>(scratch));
        }
    }

    void Multiply(const TensorPack& pack, const Part& part, std::byte* scratch, FirstFailure& failure) const {
        const PixelBlock& block = part.block;
        const size_t channels = shape.outputChannels;
        const size_t pixels = block.height * block.width;
        const size_t start = ((block.image * grid_.y.output + block.top) * grid_.x.output + block.left) * channels;
        const bool adds = extras_.addendSlot != 0;
        const bool hasProgram = !adds && !epilogue.IsEmpty();
        std::byte* target = adds ? pack.Output<std::byte>(0) : epilogue.Target(pack);

        // A fused program is to find the outputs in the L2 cache, in pieces of rows that are worth a call.
        constexpr size_t kFewestPanels = 16;
        const size_t cachedPanels = machine::L2Bytes() / 4 / (pixels * kSquareSide * input.Size());
        const size_t panelsAtOnce = hasProgram ? std::max(cachedPanels, kFewestPanels) : panels_.Count();
        for (size_t panel = part.firstPanel; panel < part.endPanel; panel += panelsAtOnce) {
            const size_t endPanel = std::min(panel + panelsAtOnce, part.endPanel);
            const size_t first = start + panel * kSquareSide;
            const size_t count = std::min(endPanel * kSquareSide, channels) - panel * kSquareSide;
            const bool isLast = endPanel == part.endPanel;
            weights_->kernels.multiply(
                {.inputs = scratch,
                 .steps = inputs_.steps,
                 .rows = inputs_.RowsOf(block),
                 .pixels = inputs_.pixels.data(),
                 .weights = panels_.Panel(panel).data(),
                 .headers = &weights_->headers[panel],
                 .channels = count,
                 .output = Displaced(target, first * input.Size()),
                 .outputStride = channels * input.Size(),
                 .stage = adds ? StageOf({}, extras_.clampAfterAdding) : outputStage,
                 .addend = adds ? pack.Input<std::byte>(extras_.addendSlot) + first * sizeof(float) : nullptr,
                 .corrections = panels_.zeroPoint != 0 ? RowTerms<int32_t>(scratch) : nullptr,
                 .quantizations = ScalesOf(pack, block, scratch),
                 .quantizationStep = ScaleStep(),
                 .nextWeights = isLast ? part.nextWeights : panels_.Panel(endPanel),
                 .nextInputs = isLast ? part.nextInputs : Span<const std::byte>()});

            const size_t together = count == channels ? pixels : 1;
            for (size_t pixel = 0; hasProgram && pixel < pixels; pixel += together) {
                failure.Note(
                    epilogue.Run(pack, first + pixel * channels, first + (pixel + together - 1) * channels + count));
            }
        }
    }

    std::shared_ptr<const MatrixWeights> weights_;
    const MatrixPanels& panels_;
    MatrixExtras extras_;
    Convolution grid_;
    MatrixCuts cuts_;
    MatrixInputs inputs_;
    std::vector<PixelBlock> blocks_;
    std::vector<size_t> rowOffsets_; // only for corrections
};

/// Whether the sums of a layer's floats, once they are bytes, fit in 32 bits.
bool SumsFitAsBytes(const Convolution& shape) {
    return shape.y.taps * shape.x.taps * shape.inputChannels <= INT32_MAX / (UINT8_MAX * 128);
}

/// For the types that the layer has.
const MatrixKernels* MatrixKernelsFor(const Kernels& kernels, const Layer& layer, const Convolution& shape) {
    const ElementType weights(layer.Input(1));
    if (layer.Input().IsQuantized()) {
        return ElementType(layer.Input()).Size() == 1 ? kernels.byteMatrices : nullptr;
    }
    if (!weights.IsQuantized()) {
        return kernels.brainMatrices;
    }
    const bool areSignedBytes = LaneOf(weights.type) == Lane::S8 && weights.offset == 0;
    return areSignedBytes && SumsFitAsBytes(shape) ? kernels.dynamicMatrices : nullptr;
}

/// Whether the kernels beat those that the layer would have otherwise. No free size counts, so that all plans agree.
bool MatricesPay(const MatrixKernels& kernels, const Layer& layer, const Convolution& shape, bool isNarrow) {
    const FreeAxes free(layer);
    const size_t pixels = shape.batch * shape.y.output * shape.x.output;
    const size_t depth = shape.y.taps * shape.x.taps * shape.inputChannels;
    const size_t weights = depth * shape.outputChannels;

    // A few rows only wait for their weights. Those are the same bytes here, unless floats are rounded.
    const size_t fewestRows = kernels.hasTiles ? kSquareSide / 4 : kSquareSide / 2;
    const bool mayBeOneRow = free.any ? layer.type == LayerType::FullyConnected : pixels < fewestRows;
    const bool halvesWeights = layer.Input(1).GetDataType() == DataType::Float32 && !isNarrow;
    if (mayBeOneRow && halvesWeights && weights * sizeof(float) < machine::L2Bytes() / (free.any ? 4 : 1)) {
        return false;
    }
    if (mayBeOneRow && !halvesWeights && (!free.any || isNarrow || weights < machine::L1Bytes())) {
        return false;
    }

    // The bytes of factors that the kernels multiply, with all that is padded, for each product that is needed.
    const double padded = static_cast<double>(MatrixSteps(kernels, shape).list.size() * kPlaneRowBytes) *
                          static_cast<double>(RoundUp(shape.outputChannels, kernels.lanes)) /
                          static_cast<double>(weights);
    if (kernels.hasTiles) {
        return padded <= (layer.Input().IsQuantized() ? 2.5 : 8) && depth >= 16;
    }

    // Vectors take four bytes in the time of a float, and must also make up for the staging. In bfloat16 they don't
    // beat Winograd's method, nor the skipping of dilated taps in the padding.
    const bool isWinograds = shape.y.taps == 3 && shape.x.taps == 3 && shape.x.stride == 1 && shape.inputChannels >= 16;
    const double mostPadded = isWinograds ? 1.4 : 2.3;
    return padded <= mostPadded && depth >= 64 && std::max(shape.y.dilation, shape.x.dilation) <= 2;
}

} // namespace

std::shared_ptr<Stage> MakeMatrixStage(const Engine& engine, const WeightStore& store, Precision allowed,
                                       const FusedGroup& group, bool isNarrow) {
    const Layer& layer = group.anchor.value();
    if ((layer.type != LayerType::Convolution2d && layer.type != LayerType::FullyConnected) ||
        !std::all_of(layer.inputs.begin() + 1, layer.inputs.end(),
                     [](const Operand& input) { return input.constant != nullptr; })) {
        return nullptr;
    }
    const Convolution shape(layer);
    const bool isOfFloats = !layer.Input().IsQuantized();
    if (shape.groups > 1 || shape.inputChannels == 0 ||
        (isOfFloats && std::min(allowed, layer.precision) == Precision::Exact)) {
        return nullptr;
    }
    const auto pay = [&](const MatrixKernels* kernels) {
        return kernels != nullptr && MatricesPay(*kernels, layer, shape, isNarrow);
    };

    // A matrix unit is fast enough in bfloat16, which needs no pass for the range and is more accurate.
    const MatrixKernels* dynamic = engine.kernels->dynamicMatrices;
    const bool mayHideBytes = layer.type == LayerType::Convolution2d && isOfFloats &&
                              layer.Input(1).GetDataType() == DataType::Float32 && pay(dynamic) && !dynamic->hasTiles &&
                              SumsFitAsBytes(shape);
    const std::vector<float> scales = mayHideBytes ? FindScalesOfBytes(store, layer) : std::vector<float>();
    const MatrixKernels* kernels = scales.empty() ? MatrixKernelsFor(*engine.kernels, layer, shape) : dynamic;
    if (!pay(kernels)) {
        return nullptr;
    }
    const Product product(engine, group);
    const ProductConstants constants(store, layer);
    return std::make_shared<MatrixStage>(product, MatrixWeights::Of(*kernels, {layer, product, constants}, scales),
                                         ExtrasOf(group, isOfFloats && kernels->valueBytes == 1));
}

std::function<double()> RooflineOnMatrices(const Engine& engine, const Layer& layer) {
    const size_t depth = layer.Input(1).GetNumElements() / Convolution(layer).outputChannels;
    const double products = static_cast<double>(depth) * layer.Output().GetNumElements();
    // Each kind of hardware takes as long for a product of bfloat16 as for two of bytes.
    return RooflineOf(engine.kernels->quantized, layer.Input(1).IsQuantized() ? products : 2 * products);
}

} // namespace tenon::neon
