#include "neon/Machine.hpp"
#include "neon/products/PairedFilter.hpp"
#include "neon/products/Stage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

// Float convolutions by Winograd's method for pairs of outputs, with any filter; Pairing.hpp has the algebra. A block's
// inputs are padded in scratch. For one product after the other they are then combined into its terms, and multiplied
// by its weights. Weights that are not constant are transformed at the start of each run.
namespace tenon::neon {
namespace {

/// The work of a run, in multiply-adds of whole vectors. The other steps count as what they were measured to cost.
double WorkOf(const PairedFilter& filter, const Convolution& shape, size_t lanes) {
    constexpr size_t kToStage = 3;   // a vector of inputs
    constexpr size_t kToCombine = 3; // a vector of a term, for each axis that is paired and once more
    constexpr size_t kToFinish = 8;  // a vector of a product
    constexpr size_t kToStream = 24; // a vector of weights that aren't in the L2 cache, which other work hides
    const size_t pairedAxes = (filter.y.IsPaired() ? 1 : 0) + (filter.x.IsPaired() ? 1 : 0);
    const size_t tiles = filter.y.TilesIn(shape.y.output) * filter.x.TilesIn(shape.x.output);
    const size_t vectors = filter.width / lanes;
    const size_t besideProducts = filter.Terms() * DivideUp(filter.length, lanes) * kToCombine * (1 + pairedAxes) +
                                  filter.Products() * vectors * kToFinish;
    const size_t fewestTiles = filter.Bytes() > machine::L2Bytes() / 2 ? kToStream : 8;
    const auto real = [](size_t count) { return static_cast<double>(count); };
    const double ofGroup = real(filter.Terms() * filter.length * vectors) * real(std::max(tiles, fewestTiles)) +
                           real(besideProducts) * real(tiles);
    const double staging = real(shape.y.input * shape.x.input * shape.inputChannels * kToStage) / real(lanes);
    return real(shape.batch) * (real(shape.groups) * ofGroup + staging);
}

/// The axes whose pairing takes the least work.
std::shared_ptr<const PairedFilter> ChooseFilter(const Kernels& kernels, const Convolution& shape) {
    std::shared_ptr<const PairedFilter> best;
    double least = INFINITY;
    for (const int axes : {0, 1, 2, 3}) {
        auto filter = std::make_shared<const PairedFilter>(kernels, shape, (axes & 1) != 0, (axes & 2) != 0);
        if (const double work = WorkOf(*filter, shape, kernels.floats.lanes); work < least) {
            least = work;
            best = std::move(filter);
        }
    }
    return best;
}

struct PairedWeights {
    PairedWeights(std::shared_ptr<const PairedFilter> itsFilter, const Convolution& shape, const void* stored)
        : filter(std::move(itsFilter)), count(shape.outputChannels * shape.outputStride), bytes(filter->Bytes()) {
        AlignedVector<std::byte> scratch(filter->PackingBytes());
        for (size_t group = 0; group < shape.groups; ++group) {
            for (const PairedFilter::Panel& panel : filter->panels) {
                filter->Pack(stored, group, panel, scratch.data(), bytes.Data());
            }
        }
    }

    void Unpack(void* elements) const {
        for (size_t index = 0; index < count; ++index) {
            static_cast<float*>(elements)[index] = filter->WeightAt(bytes.Data(), index);
        }
    }

    std::shared_ptr<const PairedFilter> filter;
    size_t count;
    PackedBytes bytes;
};

struct PairedConstants {
    std::shared_ptr<const PairedWeights> weights;
    std::vector<float> biases;
};

class PairedStage final : public Stage {
public:
    /// Without `constants`, the weights and any bias are inputs of each run.
    PairedStage(const Product& product, const std::shared_ptr<const PairedFilter>& filter,
                std::shared_ptr<const PairedConstants> constants)
        : Stage(product,
                machine::NanosecondsOfProducts(*product.engine.kernels,
                                               WorkOf(*filter, product.shape, product.engine.kernels->floats.lanes))),
          owner_(filter),
          filter_(*filter),
          constants_(std::move(constants)),
          kernels_(*engine.kernels),
          finish_(kernels_.convolutions->findPairs(filter_.y.products.size(), filter_.x.products.size())),
          pixelBytes_(shape.inputChannels * sizeof(float)),
          noBiases_(constants_ || shape.hasBias ? 0 : shape.outputChannels) {
        ChooseBlocks();
        ListAddends();
        LayOutBlock();
    }

    StageNeeds Needs() const override {
        return {.rowMultiple = filter_.y.Period(),
                .weightBytes = filter_.Bytes(),
                .sharedBytes = constants_ ? 0 : RoundUp(filter_.Bytes(), kWidestVector),
                .threadBytes = std::max(at_.end, constants_ ? 0 : RoundUp(filter_.PackingBytes(), kWidestVector)),
                .canMoveInput = TransposesQuickly(std::min(shape.x.input, Reach(shape.x, blockWidth_))),
                .canMoveOutput = true};
    }

    void Run(const TensorPack& pack) const override {
        const size_t panels = filter_.panels.size();
        engine.scheduler->Run(sharing.threads, constants_ ? 0 : shape.groups * panels, [&](size_t task, size_t thread) {
            filter_.Pack(pack.inputs[1], task / panels, filter_.panels[task % panels], ScratchOf(pack, thread),
                         SharedScratch(pack));
        });

        const size_t down = DivideUp(shape.y.output, blockHeight_);
        const size_t across = DivideUp(shape.x.output, blockWidth_);
        const size_t count = shape.batch * down * across;
        FirstFailure failure;
        engine.scheduler->Run(sharing.threads, count, [&](size_t task, size_t thread) {
            const Band band{task / across / down, task / across % down * blockHeight_, shape.y.output};
            RunBlock(pack, BlockAt(band, task % across * blockWidth_), NextWeights(task, count, thread),
                     ScratchOf(pack, thread), failure);
        });
        failure.ThrowIfAny();
    }

    void RunBand(const TensorPack& pack, const Band& band, std::byte* scratch, FirstFailure& failure) const override {
        ForEachBlockOf({band.image, band.first, 0, band.end - band.first, shape.x.output}, blockHeight_, blockWidth_,
                       [&](const Block& block) { RunBlock(pack, block, {}, scratch, failure); });
    }

private:
    /// Where things are in a thread's scratch. It starts with the tiles' places in the staged inputs.
    struct ScratchOffsets {
        size_t tiles;
        size_t staged;
        size_t terms;
        size_t products;
        size_t outputs;
        size_t end;
    };

    std::shared_ptr<Stage> Like(const Product& product) const override {
        return std::make_shared<PairedStage>(product, constants_ ? owner_ : ChooseFilter(kernels_, product.shape),
                                             constants_);
    }

    Span<const std::byte> FirstWeights(size_t /*thread*/) const override {
        return constants_ ? Span<const std::byte>(constants_->weights->bytes.Data(),
                                                  std::min(filter_.Bytes(), machine::L2Bytes() / 4))
                          : Span<const std::byte>();
    }

    /// Blocks start with a period along each axis.
    Block BlockAt(const Band& rest, size_t left) const {
        return {rest.image, rest.first, left, std::min(blockHeight_, rest.end - rest.first),
                std::min(blockWidth_, shape.x.output - left)};
    }

    size_t OutputIndex(size_t image, size_t y, size_t x) const {
        return PixelIndex(image, y, x) * shape.outputChannels;
    }

    /// Each block reads all weights, so it has more tiles if those come from beyond the L2 cache.
    void ChooseBlocks() {
        const size_t across = filter_.x.TilesIn(shape.x.output);
        const size_t inImage = filter_.y.TilesIn(shape.y.output) * across;
        const size_t wanted = filter_.Bytes() > machine::L2Bytes() / 2 ? 96 : 48;
        const size_t count = RoundUp(DivideUp(inImage, wanted), DivideUp(sharing.threads, shape.batch));
        const size_t periodsDown = DivideUp(shape.y.output, filter_.y.Period());
        const size_t periodsAcross = DivideUp(shape.x.output, filter_.x.Period());
        blockHeight_ = DivideUp(periodsDown, count) * filter_.y.Period();
        blockWidth_ = DivideUp(periodsAcross, std::max<size_t>(count / periodsDown, 1)) * filter_.x.Period();
        rowBytes_ = Reach(shape.x, blockWidth_) * pixelBytes_;
    }

    void ListAddends() {
        for (size_t product = 0; product < filter_.Products(); ++product) {
            for (const PairedFilter::Term& term : filter_.TermsOf(product)) {
                firstAddends_.push_back(addends_.size());
                for (const Pairing::Addend& row : term.row->inputs) {
                    for (const Pairing::Addend& column : term.column->inputs) {
                        addends_.push_back(
                            {row.index * rowBytes_ + column.index * pixelBytes_, row.factor * column.factor});
                    }
                }
            }
        }
        firstAddends_.push_back(addends_.size());
    }

    void LayOutBlock() {
        // An odd count of cache lines spreads rows over the cache's sets. The first product has the most terms.
        const auto odd = [](size_t bytes) { return RoundUp(bytes, kWidestVector) | kWidestVector; };
        const size_t tiles = filter_.y.TilesIn(blockHeight_) * filter_.x.TilesIn(blockWidth_);
        termStride_ = RoundUp(filter_.length, kernels_.floats.lanes) * sizeof(float);
        tileStride_ = odd(filter_.TermsOf(0).size() * termStride_);
        productStride_ = odd(tiles * filter_.width * sizeof(float));
        for (size_t tile = 0; tile < tiles; ++tile) {
            tileOffsets_.push_back(tile * tileStride_);
        }
        for (size_t term = 0; term < filter_.TermsOf(0).size(); ++term) {
            termOffsets_.push_back(term * termStride_);
        }
        at_.tiles = RoundUp(tiles * sizeof(size_t), kWidestVector);
        at_.staged = at_.tiles + RoundUp(tiles * sizeof(PairsTask::Tile), kWidestVector);
        at_.terms = at_.staged + RoundUp(Reach(shape.y, blockHeight_) * rowBytes_, kWidestVector) + kWidestVector;
        at_.products = at_.terms + tiles * tileStride_;
        at_.outputs = at_.products + filter_.Products() * productStride_;
        at_.end = at_.outputs + RoomForOutputs(PixelIndex(0, blockHeight_ - 1, blockWidth_));
    }

    /// Up to the end of the last period, since a tile without a second output reads that one's inputs all the same.
    void StageInputs(const TensorPack& pack, const Block& block, std::byte* staged) const {
        const InputRange columns(shape.x, block.left, RoundUp(block.width, filter_.x.Period()));
        const size_t rows = Reach(shape.y, RoundUp(block.height, filter_.y.Period()));
        for (size_t row = 0; row < rows; ++row, staged += rowBytes_) {
            const size_t y = shape.y.Position(block.top, 0) + row;
            if (y >= shape.y.input) {
                std::memset(staged, 0, columns.count * pixelBytes_);
                continue;
            }
            std::memset(staged, 0, columns.before * pixelBytes_);
            placement.Read(kernels_, pack.Input<std::byte>(0),
                           (block.image * shape.y.input + y) * shape.x.input + columns.firstInside, columns.inside,
                           staged + columns.before * pixelBytes_);
            std::memset(staged + (columns.before + columns.inside) * pixelBytes_, 0, columns.After() * pixelBytes_);
        }
    }

    /// Returns how many there are.
    size_t ListTiles(const Block& block, size_t* places, PairsTask::Tile* tiles) const {
        const auto next = [](const Pairing& axis, size_t output, size_t& inRun) {
            inRun = inRun + 1 == axis.gap ? 0 : inRun + 1;
            return output + 1 + (inRun == 0 ? axis.Period() - axis.gap : 0);
        };
        size_t count = 0;
        for (size_t y = 0, rowInRun = 0; y < block.height; y = next(filter_.y, y, rowInRun)) {
            for (size_t x = 0, columnInRun = 0; x < block.width; x = next(filter_.x, x, columnInRun), ++count) {
                places[count] = y * shape.y.stride * rowBytes_ + x * shape.x.stride * pixelBytes_;
                tiles[count] = {.output = OutputIndex(block.image, block.top + y, block.left + x) * sizeof(float),
                                .hasSecondRow = y + filter_.y.gap < block.height,
                                .hasSecondColumn = x + filter_.x.gap < block.width};
            }
        }
        return count;
    }

    /// Leaves all products of a group's tiles in scratch.
    void Multiply(const std::byte* weights, size_t group, Span<const size_t> places, Span<const std::byte> afterwards,
                  std::byte* scratch) const {
        const size_t* first = firstAddends_.data();
        for (size_t product = 0; product < filter_.Products(); ++product) {
            const size_t terms = filter_.TermsOf(product).size();
            for (size_t term = 0; term < terms; ++term, ++first) {
                kernels_.convolutions->combine(
                    {.source = scratch + at_.staged + group * shape.GroupInputs() * sizeof(float),
                     .places = places,
                     .addends = {&addends_[first[0]], first[1] - first[0]},
                     .length = filter_.length,
                     .target = scratch + at_.terms + termOffsets_[term],
                     .targetStride = tileStride_});
            }
            const size_t segments = termStride_ == filter_.length * sizeof(float) ? 1 : terms;
            for (const PairedFilter::Panel& panel : filter_.panels) {
                const size_t offset = filter_.OffsetOf(group, product, panel);
                const size_t bytes = terms * filter_.length * panel.width * sizeof(float);
                const Span<const std::byte> next(weights + offset + bytes,
                                                 std::min(bytes, filter_.Bytes() - offset - bytes));
                kernels_.floats.gemm(
                    {.inputs = scratch + at_.terms,
                     .pixels = tileOffsets_.data(),
                     .pixelCount = places.size(),
                     .segmentOffsets = termOffsets_.data(),
                     .segmentCount = segments,
                     .steps = terms / segments * filter_.length,
                     .weights = weights + offset,
                     .channels = panel.width,
                     .output = scratch + at_.products + product * productStride_ + panel.first * sizeof(float),
                     .outputStride = filter_.width * sizeof(float),
                     .stage = {-INFINITY, INFINITY},
                     .ahead = next.empty() ? afterwards : next});
            }
        }
    }

    const std::byte* Weights(const TensorPack& pack) const {
        return constants_ ? constants_->weights->bytes.Data() : SharedScratch(pack);
    }

    const float* Biases(const TensorPack& pack) const {
        if (constants_) {
            return constants_->biases.data();
        }
        return shape.hasBias ? pack.Input<float>(2) : noBiases_.data();
    }

    /// Returns false only if no output is NaN.
    bool Convolve(const TensorPack& pack, const Block& block, Span<const std::byte> ahead, std::byte* scratch) const {
        const SubnormalsAsZero mode(traits.hasDeadWeights);
        auto* places = reinterpret_cast<size_t*>(scratch);
        auto* tiles = reinterpret_cast<PairsTask::Tile*>(scratch + at_.tiles);
        const size_t count = ListTiles(block, places, tiles);
        StageInputs(pack, block, scratch + at_.staged);
        bool mayHaveNan = false;
        for (size_t group = 0; group < shape.groups; ++group) {
            Multiply(Weights(pack), group, {places, count}, ahead, scratch);
            const size_t channel = group * shape.GroupOutputs();
            mayHaveNan |= finish_({.products = scratch + at_.products,
                                   .productStride = productStride_,
                                   .tileStride = filter_.width * sizeof(float),
                                   .tiles = {tiles, count},
                                   .channels = shape.GroupOutputs(),
                                   .biases = reinterpret_cast<const std::byte*>(Biases(pack) + channel),
                                   .output = Displaced(epilogue.Target(pack), channel * sizeof(float)),
                                   .rowGap = OutputIndex(0, filter_.y.gap, 0) * sizeof(float),
                                   .columnGap = OutputIndex(0, 0, filter_.x.gap) * sizeof(float),
                                   .stage = outputStage});
        }
        return mayHaveNan;
    }

    void RunBlock(const TensorPack& pack, const Block& block, Span<const std::byte> ahead, std::byte* scratch,
                  FirstFailure& failure) const {
        const BlockOutputs outputs(*this, pack, PixelIndex(block.image, block.top, block.left), scratch + at_.outputs);
        if (Convolve(outputs.Pack(), block, ahead, scratch)) {
            SumNansPlainly(outputs.Pack(), block, scratch + at_.staged);
        }
        outputs.Finish(block, failure);
    }

    /// The transforms subtract an infinity from itself, which leaves NaN where the plain sum may be infinite.
    void SumNansPlainly(const TensorPack& pack, const Block& block, const std::byte* staged) const {
        for (size_t pixel = 0; pixel < block.height * block.width; ++pixel) {
            const size_t y = pixel / block.width;
            const size_t x = pixel % block.width;
            const std::byte* window = staged + y * shape.y.stride * rowBytes_ + x * shape.x.stride * pixelBytes_;
            auto* outputs = reinterpret_cast<float*>(Displaced(
                epilogue.Target(pack), OutputIndex(block.image, block.top + y, block.left + x) * sizeof(float)));
            for (size_t channel = 0; channel < shape.outputChannels; ++channel) {
                if (std::isnan(outputs[channel])) {
                    // NaN passes through the clamp.
                    outputs[channel] =
                        std::min(std::max(PlainSum(pack, window, channel), outputStage.lowest), outputStage.highest);
                }
            }
        }
    }

    float PlainSum(const TensorPack& pack, const std::byte* window, size_t channel) const {
        const size_t inputs = shape.GroupInputs();
        float sum = Biases(pack)[channel];
        for (size_t tap = 0; tap < shape.y.taps * shape.x.taps; ++tap) {
            const std::byte* pixel = window + tap / shape.x.taps * shape.y.dilation * rowBytes_ +
                                     tap % shape.x.taps * shape.x.dilation * pixelBytes_;
            const float* values = reinterpret_cast<const float*>(pixel) + channel / shape.GroupOutputs() * inputs;
            for (size_t place = 0; place < inputs && !std::isnan(sum); ++place) {
                const size_t index = shape.WeightIndex(channel, 0, tap, place);
                sum +=
                    values[place] * (constants_ ? filter_.WeightAt(Weights(pack), index) : pack.Input<float>(1)[index]);
            }
        }
        return sum;
    }

    std::shared_ptr<const PairedFilter> owner_;
    const PairedFilter& filter_;
    std::shared_ptr<const PairedConstants> constants_;
    const Kernels& kernels_;
    PairsKernel finish_;
    size_t pixelBytes_;
    std::vector<float> noBiases_;

    size_t blockHeight_ = 0;
    size_t blockWidth_ = 0;
    size_t rowBytes_ = 0; // of the staged inputs
    std::vector<CombineTask::Addend> addends_;
    std::vector<size_t> firstAddends_; // of each term, and the end
    // One product's terms are [tile][term][input].
    size_t termStride_ = 0;
    size_t tileStride_ = 0;
    std::vector<size_t> tileOffsets_;
    std::vector<size_t> termOffsets_;
    size_t productStride_ = 0;
    ScratchOffsets at_{};
};

/// In the unit of WorkOf, for the matrix product.
double WorkOfPlainSum(const Convolution& shape, size_t lanes) {
    constexpr double kToFinish = 4;                             // a vector of outputs
    const size_t taken = shape.groups == 1 ? lanes / 2 : lanes; // see ConvolutionKernels::fewChannels
    const double vectors =
        static_cast<double>(shape.groups * RoundUp(shape.GroupOutputs(), taken)) / static_cast<double>(lanes);
    const auto steps = static_cast<double>(shape.y.taps * shape.x.taps * shape.GroupInputs());
    return static_cast<double>(shape.y.output * shape.x.output) * vectors *
           (steps * ShareOfTapsMultiplied(shape) + kToFinish);
}

} // namespace

std::shared_ptr<Stage> MakePairedStage(const StageRequest& request) {
    const Layer& layer = request.layer;
    const Product& product = request.product;
    const Kernels& kernels = *product.engine.kernels;
    if (HasGivenWeights(layer)) {
        return std::make_shared<PairedStage>(product, ChooseFilter(kernels, product.shape), nullptr);
    }
    // With fewer inputs, as in a network's first layer, there is too little to multiply while the outputs are stored.
    constexpr size_t kFewestInputs = 16;
    if (layer.type != LayerType::Convolution2d || !product.traits.areFinite || product.traits.areWhole ||
        product.shape.GroupInputs() < kFewestInputs || product.shape.y.taps * product.shape.x.taps == 1) {
        return nullptr;
    }

    const Convolution usual = WithUsualSizes(request);
    const std::shared_ptr<const PairedFilter> filter = ChooseFilter(kernels, usual);
    const size_t lanes = kernels.floats.lanes;
    constexpr double kWorthMoreWeights = 0.92;
    if (filter->Products() == 1 || WorkOf(*filter, usual, lanes) > kWorthMoreWeights * WorkOfPlainSum(usual, lanes)) {
        return nullptr;
    }

    const std::string layout =
        fmt::format("pairs {} {} {}", filter->y.IsPaired(), filter->x.IsPaired(), filter->joinedTaps);
    auto constants = request.constants.WithBias<PairedConstants>(layout, [&](const Filter& stored) {
        PairedConstants packed;
        packed.weights = request.constants.Weights<PairedWeights>(
            layout, [&] { return PairedWeights(filter, usual, stored.Data()); });
        for (size_t channel = 0; channel < usual.outputChannels; ++channel) {
            packed.biases.push_back(stored.RealBias(channel));
        }
        return packed;
    });
    return std::make_shared<PairedStage>(product, filter, std::move(constants));
}

} // namespace tenon::neon
