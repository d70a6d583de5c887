#include "neon/products/Panels.hpp"
#include "neon/products/Stage.hpp"

#include <algorithm>

// A dense layer of one row of floats, with int8 weights. Each weight is used once, so making a float of it would cost
// more than its product. The inputs become integers instead: see DigitRow.
namespace tenon::neon {
namespace {

class DigitStage final : public Stage {
public:
    DigitStage(const Engine& itsEngine, const FusedGroup& group, const Filter& filter)
        : Stage(itsEngine, group),
          kernels_(engine.kernels->digits),
          panels_(*engine.kernels, kernels_.layout, shape, filter, {kernels_.layout.panelVectors}),
          rowBytes_(RoundUp(shape.inputChannels * sizeof(float), kWidestVector)) {
        weightBytes = panels_.bytes.Size();
        threadBytes = 2 * rowBytes_;
        Expect(0.6 * static_cast<double>(DivideUp(weightBytes, kernels_.layout.lanes * kernels_.layout.group)));
    }

    void Run(const TensorPack& pack) const override {
        const size_t count = panels_.list.size();
        const size_t shares = std::min(threads, count);
        FirstFailure failure;
        engine.scheduler->Run(threads, shares, [&](size_t share, size_t thread) {
            RunPanels(pack, count * share / shares, count * (share + 1) / shares, ScratchOf(pack, thread), failure);
        });
        failure.ThrowIfAny();
    }

    void RunBand(const TensorPack& pack, const Band& /*band*/, std::byte* scratch,
                 FirstFailure& failure) const override {
        RunPanels(pack, 0, panels_.list.size(), scratch, failure);
    }

private:
    void RunPanels(const TensorPack& pack, size_t first, size_t end, std::byte* scratch, FirstFailure& failure) const {
        const DigitRow row =
            kernels_.split(pack.Input<std::byte>(0), shape.inputChannels, scratch, scratch + rowBytes_);
        for (size_t index = first; index < end; ++index) {
            const Panels::Panel& panel = panels_.list[index];
            kernels_.multiply(row, {panels_.steps, panels_.bytes.Data() + panel.offset, panel.channels,
                                    epilogue_.Target(pack) + panel.firstChannel * sizeof(float), stage_});
        }
        const Panels::Panel& last = panels_.list[end - 1];
        failure.Note(epilogue_.Run(pack, panels_.list[first].firstChannel, last.firstChannel + last.channels));
    }

    const DigitKernels& kernels_;
    Panels panels_;
    size_t rowBytes_;
};

} // namespace

std::unique_ptr<Stage> MakeDigitStage(const Engine& engine, const FusedGroup& group, const Filter& filter) {
    const Convolution shape(group.anchor.value());
    const auto isSingle = [](const Window& window) {
        return window.input == 1 && window.taps == 1 && window.output == 1 && window.padBefore == 0;
    };
    // With few weights, splitting the inputs costs more than it saves. With many inputs, a sum of bytes could pass 32
    // bits.
    const bool pays = shape.inputChannels >= 32 && shape.outputChannels >= 32;
    const bool suits = engine.kernels->digits.split != nullptr && filter.IsHybrid() && shape.batch == 1 &&
                       shape.groups == 1 && isSingle(shape.y) && isSingle(shape.x) && shape.inputChannels <= 1 << 16;
    return suits && pays ? std::make_unique<DigitStage>(engine, group, filter) : nullptr;
}

} // namespace tenon::neon
