#include "Epilogue.hpp"

#include "FirstFailure.hpp"
#include "NeonWorkloads.hpp"
#include "Panels.hpp"

#include <tenon/Array.hpp>
#include <tenon/backend/Filter.hpp>

#include <cstring>

namespace tenon::neon {
namespace {

/// The weights as DepthwiseTask describes them.
AlignedVector<std::byte> Pack(const ProductKernels& kernels, const Convolution& shape, const Filter& filter,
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

/// A tap of a vector takes a core about a quarter of a nanosecond.
double Nanoseconds(const Layer& layer, const Convolution& shape, size_t lanes) {
    const size_t pixels = layer.Output().GetNumElements() / shape.outputChannels;
    return static_cast<double>(pixels * DivideUp(shape.outputChannels, lanes)) *
           static_cast<double>(shape.y.taps * shape.x.taps) / 4;
}

class DepthwiseWorkload {
public:
    DepthwiseWorkload(const Engine& engine, const FusedGroup& group, const Layer& layer, const Filter& filter,
                      const ProductKernels& kernels)
        : scheduler_(engine.scheduler),
          shape_(layer),
          input_(layer.Input()),
          weights_(Pack(kernels, shape_, filter, input_.offset)),
          epilogue_(*engine.kernels, group),
          rows_(shape_.batch * shape_.y.output, scheduler_->Engage(Nanoseconds(layer, shape_, kernels.lanes))),
          task_{.image = nullptr,
                .height = shape_.y.input,
                .width = shape_.x.input,
                .channels = shape_.outputChannels,
                .tapsY = shape_.y.taps,
                .tapsX = shape_.x.taps,
                .strideX = shape_.x.stride,
                .dilationY = shape_.y.dilation,
                .dilationX = shape_.x.dilation,
                .top = 0,
                .left = shape_.x.Position(0, 0),
                .paddingValue = input_.offset,
                .weights = nullptr,
                .output = nullptr,
                .outputWidth = shape_.x.output,
                .stage = StageOf(ElementType(layer.Output()), group.clamp)},
          kernel_(kernels.findDepthwise(task_, LaneOf(input_.type) == Lane::S8)) {
        // With a depth multiplier, each input is first repeated for its outputs.
        const size_t count = layer.Input().GetNumElements();
        if (shape_.GroupOutputs() > 1) {
            repeater_.emplace(*engine.kernels, Broadcast({count, 1}, {count, shape_.GroupOutputs()}), input_.Size());
        }
    }

    size_t ScratchBytes() const {
        return epilogue_.ScratchBytes() +
               (repeater_ ? shape_.batch * ImageElements() * input_.Size() + kWidestVector : 0);
    }

    void operator()(const TensorPack& pack) const {
        const auto* images = pack.Input<std::byte>(0);
        if (repeater_) {
            std::byte* repeated = static_cast<std::byte*>(pack.scratch) + epilogue_.ScratchBytes();
            repeater_->Copy(images, 0, shape_.batch * ImageElements(), repeated);
            images = repeated;
        }
        const size_t rowElements = shape_.x.output * shape_.outputChannels;
        FirstFailure failure;
        scheduler_->Run(rows_.threads, rows_.tasks, [&](size_t part, size_t /*thread*/) {
            DepthwiseTask task = task_;
            task.weights = weights_.data();
            for (size_t row = rows_.Begin(part); row < rows_.End(part); ++row) {
                task.image = images + row / shape_.y.output * ImageElements() * input_.Size();
                task.top = shape_.y.Position(row % shape_.y.output, 0);
                task.output = epilogue_.Target(pack) + row * rowElements * input_.Size();
                kernel_(task);
                failure.Note(epilogue_.Run(pack, row * rowElements, (row + 1) * rowElements));
            }
        });
        failure.ThrowIfAny();
    }

private:
    size_t ImageElements() const { return shape_.y.input * shape_.x.input * shape_.outputChannels; }

    std::shared_ptr<Scheduler> scheduler_;
    Convolution shape_;
    ElementType input_;
    AlignedVector<std::byte> weights_;
    Epilogue epilogue_;
    Split rows_;
    DepthwiseTask task_; // what all rows have in common
    DepthwiseKernel kernel_;
    std::optional<Stretcher> repeater_;
};

} // namespace

Workload MakeDepthwise(const Engine& engine, const FusedGroup& group) {
    const Layer& layer = group.anchor.value();
    const Filter filter(layer);
    DepthwiseWorkload depthwise(engine, group, layer, filter, KernelsFor(*engine.kernels, layer));
    const size_t scratchBytes = depthwise.ScratchBytes();
    return {WorkloadName("Neon", group), std::move(depthwise), scratchBytes, filter.Slots()};
}

} // namespace tenon::neon
