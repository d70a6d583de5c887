#include "neon/products/MatrixStage.hpp"

#include "neon/Machine.hpp"
#include "neon/NarrowKernels.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace tenon::neon {
namespace {

/// Where each output depends on its own pixel, the pixels that have one scale are one long row.
Convolution InLongRows(Convolution shape, MatrixStage::Scales scales) {
    if (ReadsOwnPixel(shape)) {
        const size_t images = scales == MatrixStage::Scales::ForImages ? shape.batch : 1;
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
    const MatrixSteps& steps = weights.panels->steps;
    const double productsOfVector = kernels.valueBytes == sizeof(float) ? 2 : 1; // split floats take each step twice
    const double rowOfVector =
        kernels.hasTiles ? static_cast<double>(steps.list.size()) * productsOfVector * kStepOnTiles / (2 * kSquareSide)
                         : machine::NanosecondsOfProducts(*product.engine.kernels,
                                                          static_cast<double>(steps.multipliedBytes) / sizeof(float));
    return static_cast<double>(product.Pixels()) * static_cast<double>(vectors) *
               (rowOfVector +
                machine::NanosecondsOfProducts(*product.engine.kernels, 3 * machine::kProductsPerOutputVector)) +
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

} // namespace

MatrixStage::MatrixStage(const Product& product, const Recipe& itsRecipe)
    : Stage(product, NanosecondsOfSquares(product, *itsRecipe.weights)),
      recipe(itsRecipe),
      panels_(*recipe.weights->panels),
      grid_(InLongRows(shape, recipe.scales)),
      cuts_(grid_, panels_, recipe.inPlanes.input ? recipe.weights->kernels.valueBytes : input.Size(),
            recipe.inPlanes.input, sharing.threads),
      inputs_(*recipe.weights, grid_, input, recipe.inPlanes.input, cuts_.height, cuts_.width),
      common_(CommonTask()) {
    for (size_t image = 0; image < grid_.batch; ++image) {
        ForEachBlockOf({image, 0, 0, grid_.y.output, grid_.x.output}, cuts_.height, cuts_.width,
                       [&](const Block& block) { blocks_.push_back(block); });
    }
}

StageNeeds MatrixStage::Needs() const {
    const bool scalesImages = recipe.scales == Scales::ForImages;
    const size_t terms = std::max(cuts_.height * (cuts_.width + inputs_.gap), inputs_.steps.size());
    const bool takesBands = ReadsOwnPixel(shape) && !scalesImages && !recipe.inPlanes.input;
    return {.reads = takesBands ? StageNeeds::Reads::SameRows : StageNeeds::Reads::Whole,
            .weightBytes = panels_.bytes.Size(),
            .sharedBytes = scalesImages ? RoundUp(shape.batch * sizeof(Quantization), kWidestVector) : 0,
            .threadBytes = inputs_.ScratchBytes() + RoundUp(terms * sizeof(Quantization), kWidestVector)};
}

void MatrixStage::Run(const TensorPack& pack) const {
    const size_t imageValues = shape.y.input * shape.x.input * shape.inputChannels;
    for (size_t image = 0; recipe.scales == Scales::ForImages && image < shape.batch; ++image) {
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

void MatrixStage::RunBand(const TensorPack& pack, const Band& band, std::byte* scratch, FirstFailure& failure) const {
    const size_t rows = band.end - band.first;
    const size_t width = shape.x.output;
    const Block area = ReadsOwnPixel(shape) ? Block{0, 0, PixelIndex(band.image, band.first, 0), 1, rows * width}
                                            : Block{band.image, band.first, 0, rows, width};
    ForEachBlockOf(area, cuts_.height, cuts_.width, [&](const Block& block) {
        StageBlock(pack, block, scratch);
        Multiply(pack, {block, 0, panels_.Count()}, scratch, failure);
    });
}

std::shared_ptr<Stage> MatrixStage::Like(const Product& product) const {
    if (ReadsOwnPixel(product.shape) != ReadsOwnPixel(shape)) {
        throw armnn::UnimplementedException("its rows would be read in another way");
    }
    return std::make_shared<MatrixStage>(product, recipe);
}

Span<const std::byte> MatrixStage::FirstWeights(size_t thread) const {
    const size_t share = Scheduler::FirstTask(Tasks(), sharing.threads, thread) / blocks_.size();
    return share < cuts_.shares ? panels_.Panel(FirstPanelOf(share)) : Span<const std::byte>();
}

Span<const std::byte> MatrixStage::InputsOf(const TensorPack& pack, const Block& block) const {
    const size_t pixelBytes = grid_.inputChannels * input.Size();
    const size_t first = (block.image * grid_.y.input + block.top * grid_.y.stride) * grid_.x.input + block.left;
    const size_t bytes = block.height * grid_.y.stride * block.width * grid_.x.stride * pixelBytes;
    if (recipe.inPlanes.input || grid_.y.stride > grid_.y.taps || bytes > machine::L2Bytes() / 4) {
        return {};
    }
    return {Displaced(pack.Input<std::byte>(0), first * pixelBytes), bytes};
}

Quantization* MatrixStage::ScalesOfImages(const TensorPack& pack) const {
    return reinterpret_cast<Quantization*>(SharedScratch(pack));
}

const Quantization* MatrixStage::ScalesOf(const TensorPack& pack, const Block& block, std::byte* scratch) const {
    if (recipe.scales == Scales::None) {
        return nullptr;
    }
    return recipe.scales == Scales::ForRows ? RowTerms<Quantization>(scratch) : ScalesOfImages(pack) + block.image;
}

MatrixLayout MatrixStage::LayoutOf(bool isInPlanes) const {
    if (isInPlanes) {
        return {.pixelStride = kPlaneRowBytes, .planeStride = Pixels() * kPlaneRowBytes, .isInPlanes = true};
    }
    return {.pixelStride = shape.outputChannels * input.Size()};
}

MatrixTask MatrixStage::CommonTask() const {
    const MatrixFusion& fusion = recipe.fusion;
    MatrixTask task{};
    task.steps = inputs_.steps;
    task.width = cuts_.width;
    task.gap = inputs_.gap;
    task.rowOffsets = inputs_.rowOffsets.data();
    task.liveGroups = panels_.steps.liveGroups.data();
    task.streamsInputs = cuts_.streamsInputs;
    task.outputLayout = LayoutOf(recipe.inPlanes.output);
    task.stage = fusion.stage;
    task.activation = fusion.activation;
    task.activationParameters = fusion.activationParameters;
    task.addendLayout = LayoutOf(recipe.inPlanes.addend);
    task.byteAddition = fusion.byteAddition;
    task.quantizationStep = ScaleStep();

    // Bytes in planes are unsigned.
    if (recipe.inPlanes.output && std::exchange(task.stage.isSigned, false)) {
        task.stage.offset += 0x80;
    }
    if (recipe.inPlanes.addend && std::exchange(task.byteAddition.isAddendSigned, false)) {
        task.byteAddition.addend.offset += 0x80;
    }
    return task;
}

void MatrixStage::StageBlock(const TensorPack& pack, const Block& block, std::byte* scratch) const {
    const auto* images = pack.Input<std::byte>(0);
    const size_t depth = shape.inputChannels;
    for (size_t row = 0; recipe.scales == Scales::ForRows && row < block.width; ++row) {
        RowTerms<Quantization>(scratch)[row] =
            SpanningQuantization(*engine.kernels, Displaced(images, (block.left + row) * depth * sizeof(float)), depth);
    }
    inputs_.Stage(images, block, ScalesOf(pack, block, scratch), ScaleStep(), scratch);
    if (panels_.zeroPoint != 0) {
        engine.kernels->quantized.sumInputs({.inputs = inputs_.FirstRowOf(images, block, scratch),
                                             .pixels = inputs_.rowOffsets.data(),
                                             .pixelCount = inputs_.RowsOf(block),
                                             .segmentOffsets = inputs_.steps.data(),
                                             .segmentCount = inputs_.steps.size(),
                                             .steps = 0},
                                            kPlaneRowBytes, panels_.zeroPoint, RowTerms<int32_t>(scratch));
    }
}

void MatrixStage::Multiply(const TensorPack& pack, const Part& part, std::byte* scratch, FirstFailure& failure) const {
    const Block& block = part.block;
    const size_t channels = shape.outputChannels;
    const size_t pixels = block.height * block.width;
    const size_t firstPixel = (block.image * grid_.y.output + block.top) * grid_.x.output + block.left;
    const bool hasProgram = !recipe.fusion.takesAll;

    MatrixTask task = common_;
    task.inputs = inputs_.FirstRowOf(pack.Input<std::byte>(0), block, scratch);
    task.rows = inputs_.RowsOf(block);
    task.endsFlush = inputs_.IsAtTheEnd(block);
    task.output = Displaced(hasProgram ? epilogue.Target(pack) : pack.Output<std::byte>(0),
                            firstPixel * task.outputLayout.pixelStride);
    if (recipe.fusion.addendSlot != 0) {
        task.addend =
            Displaced(pack.Input<std::byte>(recipe.fusion.addendSlot), firstPixel * task.addendLayout.pixelStride);
    }
    task.nonzeroGroups = recipe.skipsZeros ? RowTerms<uint32_t>(scratch) : nullptr;
    task.corrections = panels_.zeroPoint != 0 ? RowTerms<int32_t>(scratch) : nullptr;
    task.quantizations = ScalesOf(pack, block, scratch);

    // A fused program is to find the outputs in the L2 cache, in pieces of rows that are worth a call.
    constexpr size_t kFewestPanels = 16;
    const size_t cachedPanels = machine::L2Bytes() / 4 / (pixels * kSquareSide * input.Size());
    const size_t panelsAtOnce = hasProgram ? std::max(cachedPanels, kFewestPanels) : panels_.Count();
    for (size_t panel = part.firstPanel; panel < part.endPanel; panel += panelsAtOnce) {
        const size_t endPanel = std::min(panel + panelsAtOnce, part.endPanel);
        const bool isLast = endPanel == part.endPanel;
        task.weights = panels_.Panel(panel).data();
        task.headers = &recipe.weights->headers[panel];
        task.firstChannel = panel * kSquareSide;
        task.channels = std::min(endPanel * kSquareSide, channels) - task.firstChannel;
        task.nextWeights = isLast ? part.nextWeights : panels_.Panel(endPanel);
        task.nextInputs = isLast ? part.nextInputs : Span<const std::byte>();
        recipe.weights->kernels.multiply(task);

        const size_t together = task.channels == channels ? pixels : 1;
        for (size_t pixel = 0; hasProgram && pixel < pixels; pixel += together) {
            const size_t first = (firstPixel + pixel) * channels + task.firstChannel;
            failure.Note(epilogue.Run(pack, first, first + (together - 1) * channels + task.channels));
        }
    }
}

} // namespace tenon::neon
