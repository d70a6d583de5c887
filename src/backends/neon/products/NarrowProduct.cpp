#include "neon/products/NarrowProduct.hpp"

#include "neon/Machine.hpp"
#include "neon/products/Epilogue.hpp"
#include "neon/products/NarrowPanels.hpp"
#include "neon/products/Roofline.hpp"
#include "neon/threads/FirstFailure.hpp"

#include <tenon/backend/NarrowProducts.hpp>

#include <algorithm>
#include <cstring>

// Rows are cut into bands, and panels into shares. A task multiplies one band by one share, and a thread stages a
// band's inputs when it comes to it. So threads wait for each other once, and a single row is shared out by its
// weights.
namespace tenon::neon {
namespace {

/// For the widest panel.
constexpr float kNoBiases[64] = {};

/// What the kernels multiply the weights by.
enum class Factors {
    Floats,
    Bytes,       ///< an IntegerDense's own
    TensorBytes, ///< quantized with one scale for the whole input
    BlockBytes,  ///< quantized with a scale for each block of each row
};

/// Starts to load what will be needed soon. With one row, each wait for memory is a stall of the weights' stream.
void Fetch(const void* start, size_t bytes) {
    for (size_t offset = 0; offset < bytes; offset += kLineBytes) {
        __builtin_prefetch(static_cast<const std::byte*>(start) + offset, 0, 2);
    }
}

/// What DynamicQuantize chooses.
Quantization QuantizationOf(const ByteKernels& kernels, const float* values, size_t count) {
    const RealRange bounds = kernels.findRange(values, count);
    const float range = bounds.highest - bounds.lowest;
    const float scale = range == 0 ? 1 : range / UINT8_MAX;
    return {scale, static_cast<int32_t>(Truncate(std::nearbyint(-bounds.lowest / scale), RangeOf(DataType::UInt8)))};
}

Factors FactorsOf(const Layer& layer, Precision allowed) {
    if (layer.type == LayerType::IntegerDense) {
        return layer.Parameters<IntegerDenseDescriptor>().quantizesInput ? Factors::TensorBytes : Factors::Bytes;
    }
    if (layer.type != LayerType::BlockDense) {
        return Factors::Floats;
    }
    const bool mayRound =
        std::min(allowed, layer.precision) != Precision::Exact && BlockMatrix(layer).blockSize <= kLongestByteBlock;
    return mayRound || layer.Parameters<BlockDenseDescriptor>().quantizesInput ? Factors::BlockBytes : Factors::Floats;
}

bool HasNarrowBias(const Layer& layer) {
    if (layer.type == LayerType::IntegerDense) {
        return layer.Parameters<IntegerDenseDescriptor>().hasBias;
    }
    return layer.type == LayerType::BlockDense ? layer.Parameters<BlockDenseDescriptor>().hasBias
                                               : layer.inputs.size() > 2;
}

/// How many of a layer's inputs, from 1 on, are kept in another form. Only an input's zero point is not.
size_t PackedInputCount(const Layer& layer) {
    const bool readsZeroPoint =
        layer.type == LayerType::IntegerDense && !layer.Parameters<IntegerDenseDescriptor>().quantizesInput;
    return layer.inputs.size() - (readsZeroPoint ? 2 : 1);
}

/// All of a product that doesn't depend on a free size. Lists have an entry for each channel of each panel.
struct NarrowConstants {
    NarrowConstants(const Kernels& kernels, const WeightStore& store, Precision allowed, const Layer& layer)
        : factors(FactorsOf(layer, allowed)),
          isNarrow(IsNarrowProduct(store, layer)),
          panels(NarrowPanels::Of(kernels, store, layer)) {
        const auto readReals = [&](const Operand& constant, std::vector<float>& reals) {
            const std::shared_ptr<const void> elements = store.Read(constant);
            const ElementType type(constant.info);
            reals.resize(panels->Count() * panels->width);
            for (size_t channel = 0; channel < panels->channels; ++channel) {
                reals[channel] = type.LoadReal<float>(elements.get(), channel);
            }
        };
        if (HasNarrowBias(layer)) {
            readReals(layer.inputs.back(), biases);
        }
        if (factors == Factors::TensorBytes) {
            readReals(layer.inputs[3], weightScales);
        }
        if (layer.type == LayerType::IntegerDense) {
            TakeZeroPoints(ElementType(layer.Input(2)), store.Read(layer.inputs[2]).get());
        }
    }

    void TakeZeroPoints(const ElementType& type, const void* elements) {
        weightZeros.resize(panels->Count() * panels->width);
        weightTotals.resize(panels->Count() * panels->width);
        for (size_t channel = 0; channel < panels->channels; ++channel) {
            const int64_t zero = type.LoadInteger(elements, channel) + panels->shift;
            weightZeros[channel] = static_cast<int32_t>(zero);
            weightTotals[channel] =
                static_cast<int32_t>(panels->totals[channel] - zero * static_cast<int64_t>(panels->layout.depth));
        }
    }

    Factors factors;
    std::shared_ptr<const bool> isNarrow; ///< held, so that a later schedule needn't look at the weights
    std::shared_ptr<const NarrowPanels> panels;
    std::vector<float> biases; ///< empty if there are none

    // IntegerTerms describes these.
    std::vector<int32_t> weightZeros;
    std::vector<int32_t> weightTotals;
    std::vector<float> weightScales;
};

class NarrowProduct {
public:
    /// `earlier` is the epilogue of the same layers with other free sizes, or null.
    NarrowProduct(Engine engine, std::shared_ptr<const NarrowConstants> constants, const FusedGroup& group,
                  const Epilogue* earlier)
        : engine_(std::move(engine)),
          constants_(std::move(constants)),
          panels_(*constants_->panels),
          factors_(constants_->factors),
          epilogue_(*engine_.kernels, group, earlier),
          stage_(StageOf({}, group.clamp)),
          input_(group.anchor.value().Input().GetDataType()),
          rows_(group.anchor.value().Output().GetNumElements() / panels_.channels),
          stagedRowBytes_(RoundUp(StagedRowBytes(), kWidestVector)) {
        ShareOut();
        sumsBytes_ = kWidenedBytes + DivideUp(rows_, bands_) * panels_.width * sizeof(float);
        threadBytes_ = RoundUp(sumsBytes_, kWidestVector) + DivideUp(rows_, bands_) * stagedRowBytes_;
    }

    std::shared_ptr<const NarrowProduct> Resized(const FusedGroup& group) const {
        return std::make_shared<const NarrowProduct>(engine_, constants_, group, &epilogue_);
    }

    size_t ScratchBytes() const { return epilogue_.ScratchBytes() + threads_ * threadBytes_; }

    std::function<double()> Roofline() const {
        const Kernels& all = *engine_.kernels;
        return RooflineOf(factors_ == Factors::Floats ? all.floats : all.quantized, Products());
    }

    void Run(const TensorPack& pack) const {
        const Quantization quantization = QuantizationOfInput(pack);
        std::array<size_t, Scheduler::kMostThreads> stagedBands; // by thread
        std::fill_n(stagedBands.begin(), threads_, SIZE_MAX);
        FirstFailure failure;
        engine_.scheduler->Run(threads_, bands_ * shares_, [&](size_t task, size_t thread) {
            const size_t band = task / shares_;
            const size_t share = task % shares_;
            std::byte* scratch =
                static_cast<std::byte*>(pack.scratch) + epilogue_.ScratchBytes() + thread * threadBytes_;
            const Part part{.firstRow = rows_ * band / bands_,
                            .endRow = rows_ * (band + 1) / bands_,
                            .firstPanel = panels_.Count() * share / shares_,
                            .endPanel = panels_.Count() * (share + 1) / shares_,
                            .sums = scratch,
                            .staged = scratch + RoundUp(sumsBytes_, kWidestVector)};
            if (stagedRowBytes_ > 0 && stagedBands[thread] != band) {
                stagedBands[thread] = band;
                Fetch(panels_.Panel(part.firstPanel), std::min(kFetchDistance, panels_.Bytes() / panels_.Count()));
                StageInputs(pack, part, quantization);
            }
            Multiply(pack, part, quantization);
            RunEpilogue(pack, part, failure);
        });
        failure.ThrowIfAny();
    }

private:
    /// One task, with its thread's scratch.
    struct Part {
        size_t firstRow;
        size_t endRow;
        size_t firstPanel;
        size_t endPanel;
        std::byte* sums;
        std::byte* staged;
    };

    size_t InputRowBytes() const { return panels_.layout.depth * input_.Size(); }

    double Products() const {
        return static_cast<double>(rows_ * panels_.channels) * static_cast<double>(panels_.layout.depth);
    }

    /// 0 if the kernel reads rows where they are.
    size_t StagedRowBytes() const {
        if (factors_ != Factors::Floats) {
            return engine_.kernels->bytes->stagedRowBytes(panels_.layout);
        }
        return rows_ == 1 ? panels_.layout.blocks * panels_.layout.blockSize * sizeof(float) : 0;
    }

    void ShareOut() {
        constexpr size_t kFewestInBand = 96; // rows, to pay for reading and widening the weights once more
        constexpr size_t kMostInBand = 256;  // whose sums stay near the L1 cache
        const ProductKernels& peak = factors_ == Factors::Floats ? engine_.kernels->floats : engine_.kernels->quantized;
        const double nanoseconds = machine::NanosecondsOfProducts(
                                       *engine_.kernels, Products() / static_cast<double>(peak.lanes * peak.group)) +
                                   static_cast<double>(panels_.Bytes()) / machine::kCopiedBytesPerNanosecond +
                                   epilogue_.Nanoseconds() * static_cast<double>(rows_ * panels_.channels);
        threads_ = engine_.scheduler->Engage(nanoseconds);

        // A band's inputs are read for each panel, and are to stay in the L2 cache.
        const size_t cached = machine::L2Bytes() / 2 / (stagedRowBytes_ > 0 ? stagedRowBytes_ : InputRowBytes());
        bands_ = DivideUp(rows_, std::clamp(cached, kFewestInBand, kMostInBand));

        // With bands of their own, threads stage each row once between them, and keep to the rows that they wrote.
        const size_t fewest = factors_ == Factors::Floats ? kFewestInBand / 2 : kFewestInBand / 8;
        if (rows_ >= threads_ * fewest || panels_.Count() < threads_) {
            bands_ = std::min(RoundUp(bands_, threads_), rows_);
        }

        // A thread that then helps with another's band must fetch and stage it, which takes about as long as a panel.
        size_t mostShares = panels_.Count();
        if (bands_ >= threads_) {
            const size_t fewestPanels = factors_ == Factors::Floats ? 2 : 8;
            mostShares = std::max<size_t>(panels_.Count() / fewestPanels, 1);
        }
        const size_t tasks = threads_ * Scheduler::TasksEach(nanoseconds, threads_);
        shares_ = std::min(DivideUp(tasks, bands_), mostShares);
    }

    /// An IntegerDense's.
    Quantization QuantizationOfInput(const TensorPack& pack) const {
        if (factors_ == Factors::TensorBytes) {
            return QuantizationOf(*engine_.kernels->bytes, pack.Input<float>(0), rows_ * panels_.layout.depth);
        }
        return {.offset = factors_ == Factors::Bytes ? static_cast<int32_t>(input_.LoadInteger(pack.inputs[3], 0)) : 0};
    }

    void StageInputs(const TensorPack& pack, const Part& part, Quantization quantization) const {
        const ByteKernels& kernels = *engine_.kernels->bytes;
        const NarrowLayout& layout = panels_.layout;
        for (size_t row = part.firstRow; row < part.endRow; ++row) {
            const std::byte* inputs = pack.Input<std::byte>(0) + row * InputRowBytes();
            std::byte* staged = part.staged + (row - part.firstRow) * stagedRowBytes_;
            switch (factors_) {
            case Factors::Floats:
                std::memcpy(staged, inputs, InputRowBytes());
                std::memset(staged + InputRowBytes(), 0, stagedRowBytes_ - InputRowBytes());
                break;
            case Factors::Bytes:
                kernels.stageBytes(layout, inputs, input_.type == DataType::Int8, staged);
                break;
            case Factors::TensorBytes:
                kernels.stageFloats(layout, reinterpret_cast<const float*>(inputs), quantization, staged);
                break;
            case Factors::BlockBytes:
                kernels.stageBlocks(layout, reinterpret_cast<const float*>(inputs), staged);
                break;
            }
        }
    }

    IntegerTerms TermsFrom(size_t channel, Quantization quantization) const {
        const NarrowConstants& constants = *constants_;
        return {.inputZero = quantization.offset - (input_.type == DataType::Int8 ? 0 : 128),
                .weightZeros = &constants.weightZeros[channel],
                .weightTotals = &constants.weightTotals[channel],
                .inputScale = quantization.scale,
                .weightScales = factors_ == Factors::TensorBytes ? &constants.weightScales[channel] : nullptr};
    }

    void Multiply(const TensorPack& pack, const Part& part, Quantization quantization) const {
        const Kernels& kernels = *engine_.kernels;
        const bool isStaged = stagedRowBytes_ > 0;
        for (size_t panel = part.firstPanel; panel < part.endPanel; ++panel) {
            const size_t channel = panel * panels_.width;
            const float* biases = constants_->biases.empty() ? kNoBiases : &constants_->biases[channel];
            Fetch(biases, panels_.width * sizeof(float));
            const NarrowTask task{
                .layout = &panels_.layout,
                .panel = panels_.Panel(panel),
                .inputs = isStaged ? part.staged : pack.Input<std::byte>(0) + part.firstRow * InputRowBytes(),
                .inputStride = isStaged ? stagedRowBytes_ : InputRowBytes(),
                .rows = part.endRow - part.firstRow,
                .scratch = part.sums,
                .biases = biases,
                .channels = std::min(panels_.width, panels_.channels - channel),
                .output = epilogue_.Target(pack) + (part.firstRow * panels_.channels + channel) * sizeof(float),
                .outputStride = panels_.channels * sizeof(float),
                .stage = stage_};
            if (factors_ == Factors::Floats) {
                (isStaged ? kernels.widening->multiplyRow : kernels.widening->multiplyRows)(task);
            } else if (factors_ == Factors::BlockBytes) {
                kernels.bytes->multiplyBlocks(task);
            } else if (kernels.trySumOnTiles != nullptr && kernels.trySumOnTiles(task)) {
                kernels.bytes->storeIntegerSums(task, TermsFrom(channel, quantization), 0, task.rows);
            } else {
                kernels.bytes->multiplyIntegers(task, TermsFrom(channel, quantization));
            }
        }
    }

    void RunEpilogue(const TensorPack& pack, const Part& part, FirstFailure& failure) const {
        const size_t channels = panels_.channels;
        if (shares_ == 1 || epilogue_.IsEmpty()) {
            failure.Note(epilogue_.Run(pack, part.firstRow * channels, part.endRow * channels));
            return;
        }
        const size_t first = part.firstPanel * panels_.width;
        const size_t end = std::min(part.endPanel * panels_.width, channels);
        for (size_t row = part.firstRow; row < part.endRow; ++row) {
            failure.Note(epilogue_.Run(pack, row * channels + first, row * channels + end));
        }
    }

    Engine engine_;
    std::shared_ptr<const NarrowConstants> constants_;
    const NarrowPanels& panels_;
    Factors factors_;
    Epilogue epilogue_;
    OutputStage stage_;
    ElementType input_;
    size_t rows_;
    size_t stagedRowBytes_;

    size_t threads_ = 1;
    size_t bands_ = 1;
    size_t shares_ = 1;
    size_t sumsBytes_ = 0; // at the start of a thread's scratch, before its staged rows
    size_t threadBytes_ = 0;
};

Workload WorkloadOf(const std::shared_ptr<const NarrowProduct>& product, const FusedGroup& group) {
    Workload workload{.name = WorkloadName("Neon", group),
                      .run = [product](const TensorPack& pack) { product->Run(pack); },
                      .scratchBytes = product->ScratchBytes(),
                      .floor = product->Roofline()};
    for (size_t slot = 1; slot <= PackedInputCount(group.anchor.value()); ++slot) {
        workload.packedInputs.push_back(slot);
    }
    return workload;
}

} // namespace

Objection CheckNarrowProduct(const Layer& layer) {
    for (size_t slot = 1; slot <= PackedInputCount(layer); ++slot) {
        if (!layer.inputs[slot].constant) {
            return "needs constant weights, with constant scales, zero points and bias";
        }
    }
    if (FactorsOf(layer, Precision::Exact) == Factors::BlockBytes && BlockMatrix(layer).blockSize > kLongestByteBlock) {
        return "sums a block in 32 bits, which one so long could overflow";
    }
    return std::nullopt;
}

std::shared_ptr<const bool> IsNarrowProduct(const WeightStore& store, const Layer& layer) {
    if (layer.type != LayerType::FullyConnected) {
        return std::make_shared<const bool>(layer.type == LayerType::IntegerDense ||
                                            layer.type == LayerType::BlockDense);
    }
    // Few weights take no memory worth saving, and few channels would leave most of a panel empty.
    constexpr size_t kFewestWeights = 16 << 10;
    constexpr size_t kFewestChannels = 48;
    const bool pays = layer.Input().GetDataType() == DataType::Float32 &&
                      layer.Input(1).GetNumElements() >= kFewestWeights &&
                      Convolution(layer).outputChannels >= kFewestChannels;
    const DataType type = layer.Input(1).GetDataType();
    return pays && type == DataType::Float32 ? HoldsBrainFloats(store, layer.inputs[1])
                                             : std::make_shared<const bool>(pays && type == DataType::Float16);
}

Step MakeNarrowProduct(const Engine& engine, const WeightStore& store, Precision allowed, const FusedGroup& group) {
    auto constants = std::make_shared<const NarrowConstants>(*engine.kernels, store, allowed, group.anchor.value());
    const auto product = std::make_shared<const NarrowProduct>(engine, std::move(constants), group, nullptr);
    Step step{WorkloadOf(product, group), {}, {}, {}};
    if (std::ranges::any_of(group.inputs, &Operand::HasFreeSize)) {
        step.remake = [product, group](Span<const Layer> layers) {
            const FusedGroup resized = Resized(group, layers);
            return WorkloadOf(product->Resized(resized), resized);
        };
    }
    return step;
}

Workload MakeDynamicQuantize(const Engine& engine, const Layer& layer) {
    constexpr double kNanosecondsEach = 0.1;
    const size_t count = layer.Input().GetNumElements();
    const Split split(count, engine.scheduler->Engage(kNanosecondsEach * static_cast<double>(count)), kBlock);
    const auto run = [engine, split](const TensorPack& pack) {
        const ByteKernels& kernels = *engine.kernels->bytes;
        const Quantization quantization = QuantizationOf(kernels, pack.Input<float>(0), split.count);
        engine.scheduler->Run(split.threads, split.tasks, [&](size_t task, size_t /*thread*/) {
            const size_t first = split.Begin(task);
            kernels.quantize(pack.Input<float>(0) + first, split.End(task) - first, quantization,
                             pack.Output<std::byte>(0) + first);
        });
        *pack.Output<float>(1) = quantization.scale;
        *pack.Output<uint8_t>(2) = static_cast<uint8_t>(quantization.offset);
    };
    return {.name = WorkloadName("Neon", layer), .run = run, .servesEqualLayers = true};
}

} // namespace tenon::neon
