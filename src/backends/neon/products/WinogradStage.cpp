#include "neon/products/Panels.hpp"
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

constexpr size_t kValues = 16;

/// Threads share a wide layer by its panels, so that each reads only some of the weights. It gets at least eight.
size_t PanelWidth(const ProductKernels& kernels, size_t channels) {
    const size_t widest = kernels.lanes * kernels.panelVectors;
    return channels >= 256 ? std::min<size_t>(widest, 32) : widest;
}

class WinogradStage final : public Stage {
public:
    WinogradStage(const Engine& itsEngine, const FusedGroup& group, const Filter& filter)
        : Stage(itsEngine, group),
          kernels_(engine.kernels->floats),
          panelWidth_(PanelWidth(kernels_, shape.outputChannels)),
          panels_(DivideUp(shape.outputChannels, panelWidth_)),
          across_(DivideUp(shape.x.output, 2)),
          down_(DivideUp(shape.y.output, 2)),
          tileBytes_(RoundUp(shape.inputChannels * sizeof(float), kWidestVector)),
          padding_(shape.x.input * shape.inputChannels * sizeof(float)) {
        Pack(filter);
        rowMultiple = 2;
        weightBytes = weights_.Size();
        const size_t tiles = shape.batch * down_ * across_;
        Expect(static_cast<double>(tiles * kValues * DivideUp(shape.outputChannels, kernels_.lanes)) *
               static_cast<double>(shape.inputChannels + 10) / 6.5);

        ChooseBlocks(tiles);
        for (size_t tile = 0; tile < blockTiles_; ++tile) {
            tileOffsets_.push_back(tile * tileBytes_);
        }

        // An odd count of cache lines between the values spreads them over the cache's sets.
        const auto odd = [](size_t bytes) { return RoundUp(bytes, kWidestVector) | kWidestVector; };
        inputStride_ = odd(tileOffsets_.size() * tileBytes_);
        productStride_ = odd(tileOffsets_.size() * WidthOf(0) * sizeof(float));
        threadBytes = kValues * (inputStride_ + productStride_);
    }

    void Run(const TensorPack& pack) const override {
        const size_t count = shares_ * shape.batch * blocks_;
        FirstFailure failure;
        engine.scheduler->Run(threads, count, [&](size_t task, size_t thread) {
            const size_t share = task / blocks_ / shape.batch;
            const size_t block = task % blocks_;
            RunBlock(pack, {task / blocks_ % shape.batch, Border(block), Border(block + 1)}, panels_ * share / shares_,
                     panels_ * (share + 1) / shares_,
                     IsLastOfThread(task, count, thread) ? nextWeights_[thread] : Span<const std::byte>(),
                     ScratchOf(pack, thread), failure);
        });
        failure.ThrowIfAny();
    }

    void RunBand(const TensorPack& pack, const Band& band, std::byte* scratch, FirstFailure& failure) const override {
        const size_t end = DivideUp(band.end, 2) * across_;
        for (size_t first = band.first / 2 * across_; first < end; first += blockTiles_) {
            RunBlock(pack, {band.image, first, std::min(first + blockTiles_, end)}, 0, panels_, {}, scratch, failure);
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

    size_t Border(size_t block) const { return down_ * across_ / unit_ * block / blocks_ * unit_; }
    size_t ChannelsOf(size_t panel) const { return std::min(panelWidth_, shape.outputChannels - panel * panelWidth_); }
    size_t WidthOf(size_t panel) const { return RoundUp(ChannelsOf(panel), kernels_.lanes); }
    size_t ValueBytes(size_t panel) const { return (shape.inputChannels + 1) * WidthOf(panel) * sizeof(float); }
    std::byte* WeightsOf(size_t panel, size_t value) const {
        return weights_.Data() + panel * kValues * ValueBytes(0) + value * ValueBytes(panel);
    }

    Span<const std::byte> FirstWeights(size_t thread) const override {
        constexpr size_t kMostBytes = 512 << 10;
        const size_t panel = panels_ * (shares_ * thread / threads) / shares_;
        return {WeightsOf(panel, 0), std::min(kValues * ValueBytes(panel), kMostBytes)};
    }

    void ChooseBlocks(size_t tiles) {
        // With many weights, threads take some panels each.
        const bool isHeavy = weightBytes > (512 << 10);
        shares_ = isHeavy && weightBytes > 4 * tiles * kValues * tileBytes_ / threads ? std::gcd(threads, panels_) : 1;

        // A block's inputs are to stay in the L1 cache, in L2 beside its weights, or in L2 while its weights pass
        // through.
        const size_t roomInL2 = weightBytes / shares_ <= (600 << 10) ? 256 << 10 : 800 << 10;
        const size_t fitting = std::clamp<size_t>((isHeavy ? roomInL2 : 24 << 10) / (kValues * tileBytes_), 14, 64);
        // Few blocks must be even to the tile. Many small ones are quicker as whole rows.
        unit_ = isHeavy ? 1 : across_;
        const size_t inImage = down_ * across_;
        blocks_ =
            std::min(RoundUp(DivideUp(inImage, fitting), DivideUp(threads / shares_, shape.batch)), inImage / unit_);
        blockTiles_ = DivideUp(inImage / unit_, blocks_) * unit_;
    }

    /// Each panel becomes 16, with biases of 0.
    void Pack(const Filter& filter) {
        weights_ = PackedBytes(((panels_ - 1) * ValueBytes(0) + ValueBytes(panels_ - 1)) * kValues);
        biases_.resize(panels_ * panelWidth_);
        for (size_t channel = 0; channel < shape.outputChannels; ++channel) {
            biases_[channel] = filter.RealBias(channel);
        }

        const size_t depth = 9 * shape.inputChannels;
        AlignedVector<std::byte> taps(depth * WidthOf(0) * sizeof(float));
        for (size_t panel = 0; panel < panels_; ++panel) {
            const size_t rowBytes = WidthOf(panel) * sizeof(float);
            std::memset(taps.data(), 0, WidthOf(panel) == ChannelsOf(panel) ? 0 : taps.size());
            engine.kernels->transpose(
                {static_cast<const std::byte*>(filter.Data()) + panel * panelWidth_ * depth * sizeof(float),
                 static_cast<ptrdiff_t>(depth * sizeof(float)), taps.data(), rowBytes, ChannelsOf(panel), depth,
                 sizeof(float)});
            engine.kernels->winogradWeights(taps.data(), shape.inputChannels * rowBytes,
                                            shape.inputChannels * WidthOf(panel), WeightsOf(panel, 0) + rowBytes,
                                            ValueBytes(panel));
            for (size_t value = 0; value < kValues; ++value) {
                std::memset(WeightsOf(panel, value), 0, rowBytes);
            }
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
            const size_t productBytes = WidthOf(panel) * sizeof(float);
            for (size_t value = 0; value < kValues; ++value) {
                constexpr size_t kOneSegment = 0;
                kernels_.gemm({scratch + value * inputStride_,
                               tileOffsets_.data(),
                               block.end - block.first,
                               nullptr,
                               &kOneSegment,
                               1,
                               shape.inputChannels,
                               WeightsOf(panel, value),
                               WidthOf(panel),
                               products + value * productStride_,
                               productBytes,
                               {-INFINITY, INFINITY},
                               panel + 1 == endPanel && value + 1 == kValues
                                   ? ahead
                                   : Span<const std::byte>(WeightsOf(panel, value + 1), ValueBytes(panel))});
            }
            ForEachStrip(block, [&](const Strip& strip) {
                const auto rowAt = [&](size_t y) {
                    return Displaced(epilogue_.Target(pack),
                                     (OutputIndex(block.image, y, strip.x) + panel * panelWidth_) * sizeof(float));
                };
                std::byte* const rows[] = {rowAt(strip.y), strip.height == 2 ? rowAt(strip.y + 1) : nullptr};
                const bool mayHaveNan = engine.kernels->fromWinograd(
                    {products + strip.skipped * productBytes, productStride_, productBytes, strip.tiles,
                     ChannelsOf(panel), strip.width, shape.outputChannels * sizeof(float)},
                    rows, reinterpret_cast<const std::byte*>(&biases_[panel * panelWidth_]), stage_);
                for (size_t pixel = 0; mayHaveNan && pixel < strip.height * strip.width; ++pixel) {
                    const size_t y = pixel / strip.width;
                    const size_t x = pixel % strip.width;
                    RestoreInfinities(pack, block.image, strip.y + y, strip.x + x, panel,
                                      reinterpret_cast<float*>(rows[y]) + x * shape.outputChannels);
                }
            });
        }
        if (!epilogue_.IsEmpty()) {
            RunEpilogue(pack, block, firstPanel * panelWidth_, std::min(endPanel * panelWidth_, shape.outputChannels),
                        failure);
        }
    }

    /// One of the layer's weights, from the transformed ones. Along each axis the outer taps are the first and the last
    /// value, and the middle tap is the difference of the other two.
    float WeightAt(size_t panel, size_t channel, size_t tapY, size_t tapX, size_t inputChannel) const {
        const auto untransform = [](size_t tap, const auto& value) {
            return tap == 1 ? value(1) - value(2) : value(tap == 0 ? 0 : 3);
        };
        const size_t place = (inputChannel + 1) * WidthOf(panel) + channel; // the first row is the biases'
        return untransform(tapY, [&](size_t row) {
            return untransform(tapX, [&](size_t column) {
                return reinterpret_cast<const float*>(WeightsOf(panel, 4 * row + column))[place];
            });
        });
    }

    /// The transforms subtract an infinite input from itself, which leaves NaN. For a pixel that has such inputs, they
    /// alone decide the outputs, so this sums just their products.
    void RestoreInfinities(const TensorPack& pack, size_t image, size_t y, size_t x, size_t panel,
                           float* outputs) const {
        const std::span sums(outputs, ChannelsOf(panel));
        bool isFirst = true;
        for (size_t tap = 0; tap < 9; ++tap) {
            const auto* row = reinterpret_cast<const float*>(InputRow(pack.inputs[0], padding_.size(), {image, 0, 0},
                                                                      shape.y.Position(y, tap / 3), padding_.data()));
            const size_t column = shape.x.Position(x, tap % 3);
            for (size_t channel = 0; column < shape.x.input && channel < shape.inputChannels; ++channel) {
                const float value = row[column * shape.inputChannels + channel];
                if (std::isfinite(value)) {
                    continue;
                }
                for (size_t output = 0; output < sums.size(); ++output) {
                    const float product = value * WeightAt(panel, output, tap / 3, tap % 3, channel);
                    sums[output] = isFirst ? product : sums[output] + product;
                }
                isFirst = false;
                if (std::ranges::all_of(sums, [](float sum) { return std::isnan(sum); })) {
                    return;
                }
            }
        }
        for (float& sum : sums) {
            sum = std::min(std::max(sum, stage_.lowest), stage_.highest); // NaN passes through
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
                    failure.Note(epilogue_.Run(pack, OutputIndex(block.image, y, x) + firstChannel,
                                               OutputIndex(block.image, y, x + pixels - 1) + endChannel));
                }
            }
        });
    }

    const ProductKernels& kernels_;
    size_t panelWidth_;
    size_t panels_;
    size_t across_; // tiles
    size_t down_;
    size_t tileBytes_;                 // of one transformed value
    AlignedVector<std::byte> padding_; // one row
    PackedBytes weights_;
    std::vector<float> biases_;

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

std::unique_ptr<Stage> MakeWinogradStage(const Engine& engine, const FusedGroup& group, const Filter& filter) {
    const Layer& layer = group.anchor.value();
    const Convolution shape(layer);
    const auto isPlain = [](const Window& window) {
        return window.taps == 3 && window.stride == 1 && window.dilation == 1;
    };
    // With few channels the transforms cost more than they save, and with few tiles reading the larger weights does.
    const bool pays = shape.inputChannels >= 16 && shape.outputChannels >= 16 &&
                      DivideUp(shape.y.output, 2) * DivideUp(shape.x.output, 2) >= 16;
    const bool suits = layer.type == LayerType::Convolution2d && layer.Input(1).GetDataType() == DataType::Float32 &&
                       shape.groups == 1 && isPlain(shape.y) && isPlain(shape.x);
    return suits && pays ? std::make_unique<WinogradStage>(engine, group, filter) : nullptr;
}

} // namespace tenon::neon
