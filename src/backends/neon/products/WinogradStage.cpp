#include "neon/Machine.hpp"
#include "neon/products/PaddingRows.hpp"
#include "neon/products/Stage.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <span>

// Float convolutions of 3 by 3 as Winograd's F(2x2,3x3): each tile of 2 by 2 outputs takes 16 products in place of 36.
// Its transforms only add and halve, so it rounds about as little as the plain sum.
namespace tenon::neon {
namespace {

constexpr size_t kTaps = 9;
constexpr size_t kValues = 16;

/// The transformed weights: each panel of channels becomes 16, one for each transformed value.
class WinogradWeights {
public:
    WinogradWeights(const Kernels& kernels, const Convolution& shape, const void* stored)
        : panelWidth(PanelWidth(kernels.floats, shape.outputChannels)),
          panels(DivideUp(shape.outputChannels, panelWidth)),
          lanes_(kernels.floats.lanes),
          inputs_(shape.inputChannels),
          outputs_(shape.outputChannels),
          bytes_(((panels - 1) * ValueBytes(0) + ValueBytes(panels - 1)) * kValues) {
        const size_t depth = kTaps * inputs_;
        AlignedVector<std::byte> taps(depth * WidthOf(0) * sizeof(float));
        for (size_t panel = 0; panel < panels; ++panel) {
            const size_t rowBytes = WidthOf(panel) * sizeof(float);
            if (WidthOf(panel) > ChannelsOf(panel)) {
                std::ranges::fill(taps, std::byte{});
            }
            kernels.transpose(
                {.source = static_cast<const std::byte*>(stored) + panel * panelWidth * depth * sizeof(float),
                 .sourceStride = static_cast<ptrdiff_t>(depth * sizeof(float)),
                 .target = taps.data(),
                 .targetStride = rowBytes,
                 .rows = ChannelsOf(panel),
                 .columns = depth,
                 .elementBytes = sizeof(float)});
            kernels.winogradWeights(taps.data(), inputs_ * rowBytes, inputs_ * WidthOf(panel), WeightsOf(panel, 0),
                                    ValueBytes(panel));
        }
    }

    size_t Bytes() const { return bytes_.Size(); }
    size_t ChannelsOf(size_t panel) const { return std::min(panelWidth, outputs_ - panel * panelWidth); }
    size_t WidthOf(size_t panel) const { return RoundUp(ChannelsOf(panel), lanes_); }

    /// One more row than it needs keeps the 16 from falling into the same sets of the cache while they are written.
    size_t ValueBytes(size_t panel) const { return (inputs_ + 1) * WidthOf(panel) * sizeof(float); }

    std::byte* WeightsOf(size_t panel, size_t value) const {
        return bytes_.Data() + panel * kValues * ValueBytes(0) + value * ValueBytes(panel);
    }

    /// One of the layer's weights, from the transformed ones. Along each axis the outer taps are the first and the last
    /// value, and the middle tap is the difference of the other two.
    float WeightAt(size_t panel, size_t channel, size_t tapY, size_t tapX, size_t inputChannel) const {
        const auto untransform = [](size_t tap, const auto& value) {
            return tap == 1 ? value(1) - value(2) : value(tap == 0 ? 0 : 3);
        };
        const size_t place = inputChannel * WidthOf(panel) + channel;
        return untransform(tapY, [&](size_t row) {
            return untransform(tapX, [&](size_t column) {
                return reinterpret_cast<const float*>(WeightsOf(panel, 4 * row + column))[place];
            });
        });
    }

    /// The middle taps come back with the rounding that the transform has given them.
    void Unpack(void* elements) const {
        auto* next = static_cast<float*>(elements);
        for (size_t output = 0; output < outputs_; ++output) {
            for (size_t tap = 0; tap < kTaps; ++tap) {
                for (size_t input = 0; input < inputs_; ++input) {
                    *next++ = WeightAt(output / panelWidth, output % panelWidth, tap / 3, tap % 3, input);
                }
            }
        }
    }

    size_t panelWidth;
    size_t panels;

private:
    /// Threads share a wide layer by its panels, so that each reads only some of the weights. It gets at least eight.
    static size_t PanelWidth(const ProductKernels& kernels, size_t channels) {
        const size_t widest = kernels.lanes * kernels.panelVectors;
        return channels >= 256 ? std::min<size_t>(widest, 32) : widest;
    }

    size_t lanes_;
    size_t inputs_;
    size_t outputs_;
    PackedBytes bytes_;
};

struct WinogradConstants {
    std::shared_ptr<const WinogradWeights> weights;
    std::vector<float> biases; ///< padded to whole panels
    std::unique_ptr<PaddingRows> padding;
};

size_t TilesIn(const Convolution& shape) { return DivideUp(shape.y.output, 2) * DivideUp(shape.x.output, 2); }

class WinogradStage final : public Stage {
public:
    WinogradStage(const Product& product, std::shared_ptr<const WinogradConstants> constants)
        : Stage(product, NanosecondsOf(product)),
          kernels_(engine.kernels->floats),
          constants_(std::move(constants)),
          weights_(*constants_->weights),
          across_(DivideUp(shape.x.output, 2)),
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
        return {.rowMultiple = 2,
                .weightBytes = weights_.Bytes(),
                .threadBytes = kValues * (inputStride_ + productStride_)};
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
        const size_t end = DivideUp(band.end, 2) * across_;
        for (size_t first = band.first / 2 * across_; first < end; first += blockTiles_) {
            RunBlock(pack, {band.image, first, std::min(first + blockTiles_, end)}, 0, weights_.panels, {}, scratch,
                     failure);
        }
    }

private:
    /// Some tiles of one image, which count along the rows.
    struct Block {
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
    void ForEachStrip(const Block& block, const Visit& visit) const {
        for (size_t tile = block.first, tiles = 0; tile < block.end; tile += tiles) {
            tiles = std::min(block.end - tile, across_ - tile % across_);
            const size_t y = tile / across_ * 2;
            const size_t x = tile % across_ * 2;
            visit(Strip{tile - block.first, tiles, y, x, std::min<size_t>(2, shape.y.output - y),
                        std::min(2 * tiles, shape.x.output - x)});
        }
    }

    static double NanosecondsOf(const Product& product) {
        constexpr size_t kTransforms = 10; // cost as much as so many more input channels
        const Convolution& shape = product.shape;
        const size_t vectors = DivideUp(shape.outputChannels, product.engine.kernels->floats.lanes);
        return static_cast<double>(shape.batch * TilesIn(shape) * kValues * vectors) *
               static_cast<double>(shape.inputChannels + kTransforms) / machine::kVectorProductsPerNanosecond;
    }

    std::shared_ptr<Stage> Like(const Product& product) const override {
        return std::make_shared<WinogradStage>(product, constants_);
    }

    size_t Border(size_t block) const { return TilesIn(shape) / unit_ * block / blocks_ * unit_; }

    Span<const std::byte> FirstWeights(size_t thread) const override {
        const size_t panel = weights_.panels * (shares_ * thread / sharing.threads) / shares_;
        return {weights_.WeightsOf(panel, 0), std::min(kValues * weights_.ValueBytes(panel), machine::L2Bytes() / 2)};
    }

    /// A block's inputs are to stay in the L1 cache, in L2 beside its weights, or in L2 while its weights pass through.
    size_t RoomForBlock(bool hasManyWeights) const {
        const size_t cachedWeightBytes = machine::L2Bytes() * 75 / 128;
        if (!hasManyWeights) {
            return machine::L1Bytes() * 3 / 4;
        }
        return weights_.Bytes() / shares_ <= cachedWeightBytes ? machine::L2Bytes() / 4 : machine::L2Bytes() * 25 / 32;
    }

    void ChooseBlocks() {
        // With many more weights than transformed inputs, threads take some panels each.
        const size_t inImage = TilesIn(shape);
        const bool hasManyWeights = weights_.Bytes() > machine::L2Bytes() / 2;
        const size_t inputBytesEach = shape.batch * inImage * kValues * tileBytes_ / sharing.threads;
        shares_ =
            hasManyWeights && weights_.Bytes() > 4 * inputBytesEach ? std::gcd(sharing.threads, weights_.panels) : 1;

        // Few blocks must be even to the tile. Many small ones are quicker as whole rows.
        constexpr size_t kFewestTiles = 14;
        constexpr size_t kMostTiles = 64;
        const size_t fitting =
            std::clamp(RoomForBlock(hasManyWeights) / (kValues * tileBytes_), kFewestTiles, kMostTiles);
        unit_ = hasManyWeights ? 1 : across_;
        blocks_ = std::min(RoundUp(DivideUp(inImage, fitting), DivideUp(sharing.threads / shares_, shape.batch)),
                           inImage / unit_);
        blockTiles_ = DivideUp(inImage / unit_, blocks_) * unit_;
    }

    /// Multiplies a block's transformed inputs by one panel, for each transformed value.
    void Multiply(const Block& block, size_t panel, Span<const std::byte> afterwards, std::byte* scratch) const {
        const SubnormalsAsZero mode(traits.hasDeadWeights);
        for (size_t value = 0; value < kValues; ++value) {
            const Span<const std::byte> next(weights_.WeightsOf(panel, value + 1), weights_.ValueBytes(panel));
            kernels_.gemm({.inputs = scratch + value * inputStride_,
                           .pixels = tileOffsets_.data(),
                           .pixelCount = block.end - block.first,
                           .steps = shape.inputChannels,
                           .weights = weights_.WeightsOf(panel, value),
                           .channels = weights_.WidthOf(panel),
                           .output = scratch + kValues * inputStride_ + value * productStride_,
                           .outputStride = weights_.WidthOf(panel) * sizeof(float),
                           .stage = {-INFINITY, INFINITY},
                           .ahead = value + 1 == kValues ? afterwards : next});
        }
    }

    void RunBlock(const TensorPack& pack, const Block& block, size_t firstPanel, size_t endPanel,
                  Span<const std::byte> ahead, std::byte* scratch, FirstFailure& failure) const {
        ForEachStrip(block, [&](const Strip& strip) {
            const std::byte* rows[4];
            for (size_t row = 0; row < 4; ++row) {
                rows[row] = InputRow(pack.inputs[0], padding_.size(), {block.image, 0, 0},
                                     shape.y.Position(strip.y, row), padding_.data());
            }
            engine.kernels->toWinograd({scratch + strip.skipped * tileBytes_, inputStride_, tileBytes_, strip.tiles,
                                        shape.inputChannels, shape.x.input, shape.inputChannels * sizeof(float)},
                                       rows, shape.x.Position(strip.x, 0));
        });

        std::byte* products = scratch + kValues * inputStride_;
        for (size_t panel = firstPanel; panel < endPanel; ++panel) {
            const size_t productBytes = weights_.WidthOf(panel) * sizeof(float);
            const Span<const std::byte> nextPanel(weights_.WeightsOf(panel, kValues), weights_.ValueBytes(panel));
            Multiply(block, panel, panel + 1 == endPanel ? ahead : nextPanel, scratch);
            ForEachStrip(block, [&](const Strip& strip) {
                const auto rowAt = [&](size_t y) {
                    return Displaced(epilogue.Target(pack),
                                     (OutputIndex(block.image, y, strip.x) + panel * weights_.panelWidth) *
                                         sizeof(float));
                };
                std::byte* const rows[] = {rowAt(strip.y), strip.height == 2 ? rowAt(strip.y + 1) : nullptr};
                const bool mayHaveNan = engine.kernels->fromWinograd(
                    {products + strip.skipped * productBytes, productStride_, productBytes, strip.tiles,
                     weights_.ChannelsOf(panel), strip.width, shape.outputChannels * sizeof(float)},
                    rows, reinterpret_cast<const std::byte*>(&constants_->biases[panel * weights_.panelWidth]),
                    outputStage);
                for (size_t pixel = 0; mayHaveNan && pixel < strip.height * strip.width; ++pixel) {
                    const size_t y = pixel / strip.width;
                    const size_t x = pixel % strip.width;
                    RestoreInfinities(pack, block.image, strip.y + y, strip.x + x, panel,
                                      reinterpret_cast<float*>(rows[y]) + x * shape.outputChannels);
                }
            });
        }
        if (!epilogue.IsEmpty()) {
            RunEpilogue(pack, block, firstPanel * weights_.panelWidth,
                        std::min(endPanel * weights_.panelWidth, shape.outputChannels), failure);
        }
    }

    /// The transforms subtract an infinite input from itself, which leaves NaN. For a pixel that has such inputs, they
    /// alone decide the outputs, so this sums just their products.
    void RestoreInfinities(const TensorPack& pack, size_t image, size_t y, size_t x, size_t panel,
                           float* outputs) const {
        const std::span sums(outputs, weights_.ChannelsOf(panel));
        bool isFirst = true;
        for (size_t tap = 0; tap < 9; ++tap) {
            const auto* row = reinterpret_cast<const float*>(InputRow(pack.inputs[0], padding_.size(), {image, 0, 0},
                                                                      shape.y.Position(y, tap / 3), padding_.data()));
            const size_t column = shape.x.Position(x, tap % 3);
            for (size_t inputChannel = 0; column < shape.x.input && inputChannel < shape.inputChannels;
                 ++inputChannel) {
                const float value = row[column * shape.inputChannels + inputChannel];
                if (std::isfinite(value)) {
                    continue;
                }
                for (size_t lane = 0; lane < sums.size(); ++lane) {
                    const float product = value * weights_.WeightAt(panel, lane, tap / 3, tap % 3, inputChannel);
                    sums[lane] = isFirst ? product : sums[lane] + product;
                }
                isFirst = false;
                if (std::ranges::all_of(sums, [](float sum) { return std::isnan(sum); })) {
                    return;
                }
            }
        }
        for (float& sum : sums) {
            sum = std::min(std::max(sum, outputStage.lowest), outputStage.highest); // NaN passes through
        }
    }

    size_t OutputIndex(size_t image, size_t y, size_t x) const {
        return ((image * shape.y.output + y) * shape.x.output + x) * shape.outputChannels;
    }

    void RunEpilogue(const TensorPack& pack, const Block& block, size_t firstChannel, size_t endChannel,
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

} // namespace

std::shared_ptr<Stage> MakeWinogradStage(const StageRequest& request) {
    const Layer& layer = request.layer;
    const Convolution& shape = request.product.shape;
    const auto isPlain = [](const Window& window) {
        return window.taps == 3 && window.stride == 1 && window.dilation == 1;
    };

    // With few channels the transforms cost more than they save, and with few tiles reading the larger weights does.
    const FreeAxes free(layer);
    const bool pays =
        shape.inputChannels >= 16 && shape.outputChannels >= 16 && (free.height || free.width || TilesIn(shape) >= 16);
    const bool suits = layer.type == LayerType::Convolution2d && layer.Input(1).GetDataType() == DataType::Float32 &&
                       !request.product.traits.areWhole && shape.groups == 1 && isPlain(shape.y) && isPlain(shape.x);
    if (!suits || !pays) {
        return nullptr;
    }

    auto constants = request.constants.WithBias<WinogradConstants>("Winograd", [&](const Filter& filter) {
        const auto weights = request.constants.Weights<WinogradWeights>(
            "F(2x2,3x3)", [&] { return WinogradWeights(*request.product.engine.kernels, shape, filter.Data()); });
        std::vector<float> biases(weights->panels * weights->panelWidth);
        for (size_t channel = 0; channel < shape.outputChannels; ++channel) {
            biases[channel] = filter.RealBias(channel);
        }
        return WinogradConstants{weights, std::move(biases), std::make_unique<PaddingRows>(request.product.input)};
    });
    return std::make_shared<WinogradStage>(request.product, std::move(constants));
}

} // namespace tenon::neon
