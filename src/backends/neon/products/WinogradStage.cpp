#include "neon/Machine.hpp"
#include "neon/products/PaddingRows.hpp"
#include "neon/products/Stage.hpp"
#include "neon/products/WinogradWeights.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

// Float convolutions of 3 by 3 by Winograd's method. In F(2x2,3x3) a tile of 2 by 2 outputs takes 16 products in place
// of 36. Its transforms only add and halve, so it rounds about as little as the plain sum. In F(4x4,3x3) a tile of 4 by
// 4 takes 36 in place of 144, but rounds some ten times as much, and so is not for Precision::Exact.
namespace tenon::neon {
namespace {

/// In channels.
constexpr size_t kWidestPanel = 4 * kWidestVector / sizeof(float);

struct WinogradConstants {
    std::shared_ptr<const WinogradWeights> weights;
    std::vector<float> biases; ///< padded to whole panels
    std::unique_ptr<PaddingRows> padding;
};

size_t TilesIn(const Convolution& shape, const WinogradKernels& tile) {
    return DivideUp(shape.y.output, tile.outputs) * DivideUp(shape.x.output, tile.outputs);
}

/// For one image, on one thread.
double NanosecondsOfWinograd(const Convolution& shape, const WinogradKernels& tile, const Kernels& kernels) {
    const size_t transforms = 5 * tile.inputs / 2; // cost as much as so many more input channels
    const auto vectors = static_cast<double>(tile.values * DivideUp(shape.outputChannels, kernels.floats.lanes));
    const double products =
        vectors * static_cast<double>(TilesIn(shape, tile)) * static_cast<double>(shape.inputChannels + transforms);
    return machine::NanosecondsOfProducts(kernels, products);
}

class WinogradStage final : public Stage {
public:
    WinogradStage(const Product& product, std::shared_ptr<const WinogradConstants> constants)
        : Stage(product, static_cast<double>(product.shape.batch) *
                             NanosecondsOfWinograd(product.shape, constants->weights->tile, *product.engine.kernels)),
          kernels_(engine.kernels->floats),
          constants_(std::move(constants)),
          weights_(*constants_->weights),
          tile_(weights_.tile),
          across_(DivideUp(shape.x.output, tile_.outputs)),
          tileBytes_(RoundUp(shape.inputChannels * sizeof(float), kWidestVector)),
          padding_(constants_->padding->Get(shape.x.input * shape.inputChannels * sizeof(float))) {
        ChooseBlocks();
        tileOffsets_.resize(blockTiles_);
        for (size_t tile = 0; tile < blockTiles_; ++tile) {
            tileOffsets_[tile] = tile * tileBytes_;
        }

        // An odd count of cache lines between the values spreads them over the cache's sets.
        const auto odd = [](size_t bytes) { return RoundUp(bytes, kWidestVector) | kWidestVector; };
        inputStride_ = odd(blockTiles_ * tileBytes_);
        productStride_ = odd(blockTiles_ * weights_.WidthOf(0) * sizeof(float));
    }

    StageNeeds Needs() const override {
        return {.rowMultiple = tile_.outputs,
                .weightBytes = weights_.Bytes(),
                .threadBytes = tile_.values * (inputStride_ + productStride_)};
    }

    void Run(const TensorPack& pack) const override {
        const size_t count = shares_ * shape.batch * blocks_;
        FirstFailure failure;
        engine.scheduler->Run(sharing.threads, count, [&](size_t task, size_t thread) {
            const size_t share = task / blocks_ / shape.batch;
            const size_t block = task % blocks_;
            RunBlock(pack, {task / blocks_ % shape.batch, Border(block), Border(block + 1)},
                     weights_.panels * share / shares_, weights_.panels * (share + 1) / shares_,
                     NextWeights(task, count, thread), ScratchOf(pack, thread), failure);
        });
        failure.ThrowIfAny();
    }

    void RunBand(const TensorPack& pack, const Band& band, std::byte* scratch, FirstFailure& failure) const override {
        const size_t end = DivideUp(band.end, tile_.outputs) * across_;
        for (size_t first = band.first / tile_.outputs * across_; first < end; first += blockTiles_) {
            RunBlock(pack, {band.image, first, std::min(first + blockTiles_, end)}, 0, weights_.panels, {}, scratch,
                     failure);
        }
    }

private:
    static constexpr size_t kMostTiles = 64; // in a block

    /// A block: some tiles of one image, which count along the rows.
    struct Tiles {
        size_t image;
        size_t first;
        size_t end;
    };

    /// The part of a block that is in one row of tiles.
    struct Strip {
        size_t skipped; ///< the block's tiles before it
        size_t tiles;
        size_t y; ///< of its first output
        size_t x;
        size_t height; ///< in outputs
        size_t width;
    };

    template <typename Visit>
    void ForEachStrip(const Tiles& block, const Visit& visit) const {
        for (size_t tile = block.first, tiles = 0; tile < block.end; tile += tiles) {
            tiles = std::min(block.end - tile, across_ - tile % across_);
            const size_t y = tile / across_ * tile_.outputs;
            const size_t x = tile % across_ * tile_.outputs;
            visit(Strip{tile - block.first, tiles, y, x, std::min(tile_.outputs, shape.y.output - y),
                        std::min(tile_.outputs * tiles, shape.x.output - x)});
        }
    }

    std::shared_ptr<Stage> Like(const Product& product) const override {
        return std::make_shared<WinogradStage>(product, constants_);
    }

    size_t Border(size_t block) const { return TilesIn(shape, tile_) / unit_ * block / blocks_ * unit_; }

    Span<const std::byte> FirstWeights(size_t thread) const override {
        const size_t panel = weights_.panels * (shares_ * thread / sharing.threads) / shares_;
        return {weights_.WeightsOf(panel, 0),
                std::min(tile_.values * weights_.ValueBytes(panel), machine::L2Bytes() / 2)};
    }

    /// A block's inputs are to stay in the L1 cache, or in L2 beside its weights. Weights that don't stay there are
    /// read again for each block, which is then as large as may be.
    size_t TilesThatFit(bool hasManyWeights) const {
        constexpr size_t kFewestTiles = 14;
        if (weights_.Bytes() / shares_ > machine::RoomInL2()) {
            return kMostTiles;
        }
        const size_t room = hasManyWeights ? machine::L2Bytes() / 4 : machine::RoomInL1();
        return std::clamp(room / (tile_.values * tileBytes_), kFewestTiles, kMostTiles);
    }

    void ChooseBlocks() {
        // With many more weights than transformed inputs, threads take some panels each.
        const size_t inImage = TilesIn(shape, tile_);
        const bool hasManyWeights = weights_.Bytes() > machine::L2Bytes() / 2;
        const size_t inputBytesEach = shape.batch * inImage * tile_.values * tileBytes_ / sharing.threads;
        shares_ =
            hasManyWeights && weights_.Bytes() > 4 * inputBytesEach ? std::gcd(sharing.threads, weights_.panels) : 1;

        // Few blocks must be even to the tile. Many small ones are quicker as whole rows.
        const size_t fitting = TilesThatFit(hasManyWeights);
        unit_ = hasManyWeights || across_ > kMostTiles ? 1 : across_;
        blocks_ = std::min(RoundUp(DivideUp(inImage, fitting), DivideUp(sharing.threads / shares_, shape.batch)),
                           inImage / unit_);
        blockTiles_ = DivideUp(inImage / unit_, blocks_) * unit_;
    }

    /// Multiplies a block's transformed inputs by one panel, for each transformed value.
    void Multiply(const Tiles& block, size_t panel, Span<const std::byte> afterwards, std::byte* scratch) const {
        const SubnormalsAsZero mode(traits.hasDeadWeights);
        for (size_t value = 0; value < tile_.values; ++value) {
            const Span<const std::byte> next(weights_.WeightsOf(panel, value + 1), weights_.ValueBytes(panel));
            kernels_.gemm({.inputs = scratch + value * inputStride_,
                           .pixels = tileOffsets_.data(),
                           .pixelCount = block.end - block.first,
                           .steps = shape.inputChannels,
                           .weights = weights_.WeightsOf(panel, value),
                           .channels = weights_.WidthOf(panel),
                           .output = scratch + tile_.values * inputStride_ + value * productStride_,
                           .outputStride = weights_.WidthOf(panel) * sizeof(float),
                           .stage = {-INFINITY, INFINITY},
                           .ahead = value + 1 == tile_.values ? afterwards : next});
        }
    }

    void RunBlock(const TensorPack& pack, const Tiles& block, size_t firstPanel, size_t endPanel,
                  Span<const std::byte> ahead, std::byte* scratch, FirstFailure& failure) const {
        ForEachStrip(block, [&](const Strip& strip) {
            const std::byte* rows[kLargestWinogradTile + 2];
            for (size_t row = 0; row < tile_.inputs; ++row) {
                rows[row] = InputRow(pack.inputs[0], padding_.size(), {block.image, 0, 0},
                                     shape.y.Position(strip.y, row), padding_.data());
            }
            tile_.ofInputs({scratch + strip.skipped * tileBytes_, inputStride_, tileBytes_, strip.tiles,
                            shape.inputChannels, shape.x.input, shape.inputChannels * sizeof(float)},
                           rows, shape.x.Position(strip.x, 0));
        });

        for (size_t panel = firstPanel; panel < endPanel; ++panel) {
            const Span<const std::byte> nextPanel(weights_.WeightsOf(panel, tile_.values), weights_.ValueBytes(panel));
            Multiply(block, panel, panel + 1 == endPanel ? ahead : nextPanel, scratch);
            ForEachStrip(block, [&](const Strip& strip) {
                if (!WriteOutputs(pack, block.image, strip, panel, scratch)) {
                    MendStrip(pack, block.image, strip, panel, scratch);
                }
            });
        }
        if (!epilogue.IsEmpty()) {
            RunEpilogue(pack, block, firstPanel * weights_.panelWidth,
                        std::min(endPanel * weights_.panelWidth, shape.outputChannels), failure);
        }
    }

    /// A panel's first.
    std::byte* OutputAt(const TensorPack& pack, size_t image, size_t y, size_t x, size_t panel) const {
        return Displaced(epilogue.Target(pack),
                         (OutputIndex(image, y, x) + panel * weights_.panelWidth) * sizeof(float));
    }

    /// From a panel's products. Returns whether all sums were finite.
    bool WriteOutputs(const TensorPack& pack, size_t image, const Strip& strip, size_t panel,
                      std::byte* scratch) const {
        std::byte* rows[kLargestWinogradTile] = {};
        for (size_t row = 0; row < strip.height; ++row) {
            rows[row] = OutputAt(pack, image, strip.y + row, strip.x, panel);
        }
        const size_t productBytes = weights_.WidthOf(panel) * sizeof(float);
        return tile_.toOutputs(
            {.transformed = scratch + tile_.values * inputStride_ + strip.skipped * productBytes,
             .valueStride = productStride_,
             .tileStride = productBytes,
             .tiles = strip.tiles,
             .channels = weights_.ChannelsOf(panel),
             .width = strip.width,
             .pixelStride = OutputPixelBytes()},
            rows, reinterpret_cast<const std::byte*>(&constants_->biases[panel * weights_.panelWidth]), outputStage);
    }

    /// The transforms subtract an infinite input from itself, which leaves NaN. Those of a large tile also spread it to
    /// outputs whose filters don't reach it. So the tiles with such sums get their outputs from the plain sum.
    void MendStrip(const TensorPack& pack, size_t image, const Strip& strip, size_t panel, std::byte* scratch) const {
        for (size_t index = 0; index < strip.tiles; ++index) {
            const size_t left = strip.x + index * tile_.outputs;
            const Strip one{
                strip.skipped + index, 1, strip.y, left, strip.height, std::min(tile_.outputs, shape.x.output - left)};
            if (!WriteOutputs(pack, image, one, panel, scratch)) {
                ForEachBlockOf({image, one.y, one.x, one.height, one.width}, 1, 1,
                               [&](const Block& pixel) { MendPixel(pack, pixel, panel); });
            }
        }
    }

    void MendPixel(const TensorPack& pack, const Block& pixel, size_t panel) const {
        std::array<float, kWidestPanel> room{};
        const std::span sums(room.data(), weights_.ChannelsOf(panel));
        std::copy_n(&constants_->biases[panel * weights_.panelWidth], sums.size(), sums.begin());

        // Inputs that are not finite decide the outputs alone. Without any, a small tile's outputs are right as they
        // are.
        if (!AddProducts(pack, pixel, panel, /*ofFinite=*/false, sums)) {
            if (&tile_ == engine.kernels->smallWinograd) {
                return;
            }
            AddProducts(pack, pixel, panel, /*ofFinite=*/true, sums);
        }
        std::ranges::transform(
            sums, reinterpret_cast<float*>(OutputAt(pack, pixel.image, pixel.top, pixel.left, panel)), [&](float sum) {
                return std::min(std::max(sum, outputStage.lowest), outputStage.highest); // NaN passes
            });
    }

    /// Adds those of a pixel's finite inputs, or of its others. Returns whether it has any.
    bool AddProducts(const TensorPack& pack, const Block& pixel, size_t panel, bool ofFinite,
                     std::span<float> sums) const {
        bool hasAny = false;
        for (size_t tap = 0; tap < WinogradWeights::kTaps; ++tap) {
            const auto* row =
                reinterpret_cast<const float*>(InputRow(pack.inputs[0], padding_.size(), {pixel.image, 0, 0},
                                                        shape.y.Position(pixel.top, tap / 3), padding_.data()));
            const size_t column = shape.x.Position(pixel.left, tap % 3);
            for (size_t channel = 0; column < shape.x.input && channel < shape.inputChannels; ++channel) {
                const float value = row[column * shape.inputChannels + channel];
                if (std::isfinite(value) != ofFinite) {
                    continue;
                }
                hasAny = true;
                for (size_t lane = 0; lane < sums.size(); ++lane) {
                    sums[lane] += value * weights_.WeightAt(panel, lane, tap, channel);
                }
                if (std::ranges::all_of(sums, [](float sum) { return std::isnan(sum); })) {
                    return true;
                }
            }
        }
        return hasAny;
    }

    size_t OutputIndex(size_t image, size_t y, size_t x) const {
        return PixelIndex(image, y, x) * shape.outputChannels;
    }

    void RunEpilogue(const TensorPack& pack, const Tiles& block, size_t firstChannel, size_t endChannel,
                     FirstFailure& failure) const {
        ForEachStrip(block, [&](const Strip& strip) {
            // With all channels, a row's pixels are contiguous.
            const size_t pixels = endChannel - firstChannel == shape.outputChannels ? strip.width : 1;
            for (size_t y = strip.y; y < strip.y + strip.height; ++y) {
                for (size_t x = strip.x; x < strip.x + strip.width; x += pixels) {
                    failure.Note(epilogue.Run(pack, OutputIndex(block.image, y, x) + firstChannel,
                                              OutputIndex(block.image, y, x + pixels - 1) + endChannel));
                }
            }
        });
    }

    const ProductKernels& kernels_;
    std::shared_ptr<const WinogradConstants> constants_;
    const WinogradWeights& weights_;
    const WinogradKernels& tile_;
    size_t across_;                 // tiles
    size_t tileBytes_;              // of one transformed value
    Span<const std::byte> padding_; // one row

    size_t shares_ = 1;
    size_t blocks_ = 1; // of an image
    size_t unit_ = 1;   // tiles that stay together
    size_t blockTiles_ = 1;
    std::vector<size_t> tileOffsets_;
    // A thread's scratch has a block's transformed inputs, and then one panel's products.
    size_t inputStride_ = 0;
    size_t productStride_ = 0;
};

/// Large tiles take fewer products, but more of them are wasted at the image's edges, and their weights are larger.
const WinogradKernels& ChooseTile(const StageRequest& request) {
    const Kernels& kernels = *request.product.engine.kernels;
    if (request.precision == Precision::Exact || !request.product.traits.areFinite) {
        return *kernels.smallWinograd;
    }
    const Convolution usual = WithUsualSizes(request);
    const auto nanoseconds = [&](const WinogradKernels& tile) {
        // The first weights are fetched ahead, and the products hide about half of the time that the others take.
        const size_t weightBytes = tile.values * usual.inputChannels * usual.outputChannels * sizeof(float);
        const size_t awaitedBytes = (weightBytes - std::min(weightBytes, machine::L2Bytes() / 2)) / 2;
        return NanosecondsOfWinograd(usual, tile, kernels) +
               static_cast<double>(awaitedBytes) / machine::kCopiedBytesPerNanosecond;
    };
    constexpr double kWorthMoreWeights = 0.9;
    return nanoseconds(*kernels.largeWinograd) < kWorthMoreWeights * nanoseconds(*kernels.smallWinograd)
               ? *kernels.largeWinograd
               : *kernels.smallWinograd;
}

} // namespace

std::shared_ptr<Stage> MakeWinogradStage(const StageRequest& request) {
    const Layer& layer = request.layer;
    const Convolution& shape = request.product.shape;
    const auto isPlain = [](const Window& window) {
        return window.taps == 3 && window.stride == 1 && window.dilation == 1;
    };

    // With few channels the transforms cost more than they save, and with few tiles reading the larger weights does.
    const Kernels& kernels = *request.product.engine.kernels;
    const FreeAxes free(layer);
    const bool pays = shape.inputChannels >= 16 && shape.outputChannels >= 16 &&
                      (free.height || free.width || TilesIn(shape, *kernels.smallWinograd) >= 16);
    const bool suits = layer.type == LayerType::Convolution2d && layer.Input(1).GetDataType() == DataType::Float32 &&
                       !request.product.traits.areWhole && shape.groups == 1 && isPlain(shape.y) && isPlain(shape.x);
    if (!suits || !pays) {
        return nullptr;
    }

    const WinogradKernels& tile = ChooseTile(request);
    const std::string layout = fmt::format("F({0}x{0},3x3)", tile.outputs);
    auto constants = request.constants.WithBias<WinogradConstants>(layout, [&](const Filter& filter) {
        const auto weights = request.constants.Weights<WinogradWeights>(
            layout, [&] { return WinogradWeights(kernels, tile, shape, filter.Data()); });
        std::vector<float> biases(weights->panels * weights->panelWidth);
        for (size_t channel = 0; channel < shape.outputChannels; ++channel) {
            biases[channel] = filter.RealBias(channel);
        }
        return WinogradConstants{weights, std::move(biases), std::make_unique<PaddingRows>(request.product.input)};
    });
    return std::make_shared<WinogradStage>(request.product, std::move(constants));
}

} // namespace tenon::neon
