#include "neon/Machine.hpp"
#include "neon/products/PaddingRows.hpp"
#include "neon/products/Panels.hpp"
#include "neon/products/Stage.hpp"

#include <cstring>

namespace tenon::neon {
namespace {

/// The weights as DepthwiseTask describes them.
AlignedVector<std::byte> PackTaps(const ProductKernels& kernels, const Convolution& shape, const Filter& filter,
                                  int32_t zero) {
    const size_t vectorBytes = kernels.lanes * kernels.sumBytes;
    const size_t headerVectors = HeaderVectors(filter);
    const size_t taps = shape.y.taps * shape.x.taps;
    AlignedVector<std::byte> bytes(DivideUp(shape.outputChannels, kernels.lanes) * (headerVectors + taps) *
                                   vectorBytes);
    for (size_t channel = 0; channel < shape.outputChannels; ++channel) {
        std::byte* lane = &bytes[channel / kernels.lanes * (headerVectors + taps) * vectorBytes +
                                 channel % kernels.lanes * kernels.sumBytes];
        WriteHeader(kernels, filter, channel, zero, lane, vectorBytes);
        for (size_t tap = 0; tap < taps; ++tap) {
            const size_t index = shape.WeightIndex(channel, 0, tap, 0);
            const auto write = [&](auto weight) {
                std::memcpy(lane + (headerVectors + tap) * vectorBytes, &weight, sizeof(weight));
            };
            if (!filter.IsQuantized()) {
                write(filter.Real(index));
            } else if (kernels.sumBytes == sizeof(double)) {
                write(static_cast<double>(filter.Steps(index)));
            } else {
                write(static_cast<uint32_t>(filter.Steps(index)) & kernels.depthwiseWeightMask);
            }
        }
    }
    return bytes;
}

struct PackedTaps {
    AlignedVector<std::byte> bytes;
    std::unique_ptr<PaddingRows> padding;
};

class DepthwiseStage final : public Stage {
public:
    DepthwiseStage(const Product& product, const ProductKernels& kernels, std::shared_ptr<const PackedTaps> weights)
        : Stage(product, NanosecondsOf(product, kernels)),
          kernels_(kernels),
          padding_(weights->padding->Get(shape.x.input * shape.outputChannels * input.Size())),
          weights_(std::move(weights)),
          task_{.rows = nullptr,
                .width = shape.x.input,
                .channels = shape.outputChannels,
                .tapsY = shape.y.taps,
                .tapsX = shape.x.taps,
                .strideX = shape.x.stride,
                .dilationX = shape.x.dilation,
                .left = shape.x.Position(0, 0),
                .paddingValue = input.offset,
                .weights = weights_->bytes.data(),
                .output = nullptr,
                .outputWidth = shape.x.output,
                .stage = outputStage} {
        const auto slides = [&](const Window& window) {
            return window.taps == 3 && window.dilation == 1 && window.stride == shape.x.stride && window.stride <= 2;
        };
        if (!input.IsQuantized() && slides(shape.y) && slides(shape.x)) {
            oneRow_ = engine.kernels->sliding[shape.x.stride - 1][0];
            twoRows_ = engine.kernels->sliding[shape.x.stride - 1][1];
        } else {
            oneRow_ = kernels.findDepthwise(task_, LaneOf(input.type) == Lane::S8);
        }

        // With a depth multiplier, each input is first repeated for its outputs.
        if (shape.GroupOutputs() > 1) {
            const size_t count = InputPixels() * shape.inputChannels;
            repeater_.emplace(*engine.kernels, Broadcast({count, 1}, {count, shape.GroupOutputs()}), input.Size());
        }
    }

    StageNeeds Needs() const override {
        const size_t repeatedBytes = RoundUp(InputPixels() * shape.outputChannels * input.Size(), kWidestVector);
        return {.reads = repeater_ ? StageNeeds::Reads::Whole : StageNeeds::Reads::Ring,
                .weightBytes = weights_->bytes.size(),
                .sharedBytes = repeater_ ? repeatedBytes + kWidestVector : 0,
                .threadBytes = RoundUp((shape.y.taps + 2) * sizeof(void*), kWidestVector)};
    }

    void Run(const TensorPack& pack) const override {
        if (repeater_) {
            repeater_->Copy(pack.Input<std::byte>(0), 0, InputPixels() * shape.outputChannels, SharedScratch(pack));
        }
        Stage::Run(pack);
    }

    void RunBand(const TensorPack& pack, const Band& band, std::byte* scratch, FirstFailure& failure) const override {
        auto* rows = reinterpret_cast<const std::byte**>(scratch);
        DepthwiseTask task = task_;
        task.rows = rows;
        const size_t rowElements = shape.x.output * shape.outputChannels;
        for (size_t y = band.first, count = 0; y < band.end; y += count) {
            count = twoRows_ != nullptr && y + 1 < band.end ? 2 : 1;
            for (size_t tap = 0; tap < shape.y.taps + (count - 1) * shape.y.stride; ++tap) {
                rows[tap] = InputRow(repeater_ ? SharedScratch(pack) : pack.inputs[0], padding_.size(), band,
                                     shape.y.Position(y, tap), padding_.data());
            }
            const size_t start = (band.image * shape.y.output + y) * rowElements;
            task.output = Displaced(epilogue.Target(pack), start * input.Size());
            {
                const SubnormalsAsZero mode(traits.hasDeadWeights);
                (count == 2 ? twoRows_ : oneRow_)(task);
            }
            failure.Note(epilogue.Run(pack, start, start + count * rowElements));
        }
    }

private:
    static double NanosecondsOf(const Product& product, const ProductKernels& kernels) {
        constexpr double kProductsPerTap = 1.6; // with its share of the loads and the store
        const Convolution& shape = product.shape;
        const size_t vectors = product.Pixels() * DivideUp(shape.outputChannels, kernels.lanes);
        return machine::NanosecondsOfProducts(*product.engine.kernels,
                                              static_cast<double>(vectors) *
                                                  static_cast<double>(shape.y.taps * shape.x.taps) * kProductsPerTap);
    }

    std::shared_ptr<Stage> Like(const Product& product) const override {
        return std::make_shared<DepthwiseStage>(product, kernels_, weights_);
    }

    size_t InputPixels() const { return shape.batch * shape.y.input * shape.x.input; }

    const ProductKernels& kernels_;
    Span<const std::byte> padding_; // one row
    std::shared_ptr<const PackedTaps> weights_;
    DepthwiseTask task_; // what all rows have in common
    DepthwiseKernel oneRow_ = nullptr;
    DepthwiseKernel twoRows_ = nullptr;
    std::optional<Broadcaster> repeater_;
};

} // namespace

std::shared_ptr<Stage> MakeDepthwiseStage(const StageRequest& request) {
    const Product& product = request.product;
    const Kernels& all = *product.engine.kernels;
    const ProductKernels& kernels =
        product.input.type == DataType::QSymmS16 ? all.wide : KernelsFor(all, request.layer);
    auto weights = request.constants.WithBias<PackedTaps>("taps", [&](const Filter& filter) {
        const std::shared_ptr<const void> reading = request.constants.Read();
        return PackedTaps{PackTaps(kernels, product.shape, filter, product.input.offset),
                          std::make_unique<PaddingRows>(product.input)};
    });
    return std::make_shared<DepthwiseStage>(product, kernels, std::move(weights));
}

} // namespace tenon::neon
