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

class DepthwiseStage final : public Stage {
public:
    DepthwiseStage(const Engine& itsEngine, const FusedGroup& group, const Filter& filter)
        : Stage(itsEngine, group), padding_(shape.x.input * shape.outputChannels * input.Size()) {
        const ProductKernels& kernels = KernelsFor(*engine.kernels, group.anchor.value());
        weights_ = PackTaps(kernels, shape, filter, input.offset);
        input.StoreReal(padding_.data(), 0, 0.0F);
        RepeatPattern(padding_.data(), input.Size(), padding_.size());
        task_ = {nullptr,
                 shape.x.input,
                 shape.outputChannels,
                 shape.y.taps,
                 shape.x.taps,
                 shape.x.stride,
                 shape.x.dilation,
                 shape.x.Position(0, 0),
                 input.offset,
                 weights_.data(),
                 nullptr,
                 shape.x.output,
                 stage_};

        const auto slides = [&](const Window& window) {
            return window.taps == 3 && window.dilation == 1 && window.stride == shape.x.stride && window.stride <= 2;
        };
        if (!filter.IsQuantized() && slides(shape.y) && slides(shape.x)) {
            oneRow_ = engine.kernels->sliding[shape.x.stride - 1][0];
            twoRows_ = engine.kernels->sliding[shape.x.stride - 1][1];
        } else {
            oneRow_ = kernels.findDepthwise(task_, LaneOf(input.type) == Lane::S8);
        }

        // A tap of a vector takes a core about a quarter of a nanosecond.
        Expect(static_cast<double>(shape.batch * shape.y.output * shape.x.output *
                                   DivideUp(shape.outputChannels, kernels.lanes)) *
               static_cast<double>(shape.y.taps * shape.x.taps) / 4);
        weightBytes = weights_.size();
        threadBytes = RoundUp((shape.y.taps + 2) * sizeof(void*), kWidestVector);
        reads = shape.GroupOutputs() == 1 ? Reads::Ring : Reads::Whole;

        // With a depth multiplier, each input is first repeated for its outputs.
        const size_t count = group.anchor->Input().GetNumElements();
        if (shape.GroupOutputs() > 1) {
            repeater_.emplace(*engine.kernels, Broadcast({count, 1}, {count, shape.GroupOutputs()}), input.Size());
            sharedBytes += RoundUp(count * shape.GroupOutputs() * input.Size(), kWidestVector) + kWidestVector;
        }
    }

    void Run(const TensorPack& pack) const override {
        if (repeater_) {
            repeater_->Copy(pack.Input<std::byte>(0), 0,
                            shape.batch * shape.y.input * shape.x.input * shape.outputChannels, Repeated(pack));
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
                rows[tap] = InputRow(repeater_ ? Repeated(pack) : pack.inputs[0], padding_.size(), band,
                                     shape.y.Position(y, tap), padding_.data());
            }
            const size_t start = (band.image * shape.y.output + y) * rowElements;
            task.output = Displaced(epilogue_.Target(pack), start * input.Size());
            (count == 2 ? twoRows_ : oneRow_)(task);
            failure.Note(epilogue_.Run(pack, start, start + count * rowElements));
        }
    }

private:
    std::byte* Repeated(const TensorPack& pack) const {
        return static_cast<std::byte*>(pack.scratch) + epilogue_.ScratchBytes();
    }

    AlignedVector<std::byte> padding_; // one row
    AlignedVector<std::byte> weights_;
    DepthwiseTask task_{}; // what all rows have in common
    DepthwiseKernel oneRow_ = nullptr;
    DepthwiseKernel twoRows_ = nullptr;
    std::optional<Stretcher> repeater_;
};

} // namespace

std::unique_ptr<Stage> MakeDepthwiseStage(const Engine& engine, const FusedGroup& group, const Filter& filter) {
    return std::make_unique<DepthwiseStage>(engine, group, filter);
}

} // namespace tenon::neon
