#include "neon/Machine.hpp"
#include "neon/products/Panels.hpp"
#include "neon/products/Stage.hpp"

#include <algorithm>

// A dense layer of one row of floats, with int8 weights. Each weight is used once, so making a float of it would cost
// more than its product. The inputs become integers instead: see FixedPointRow.
namespace tenon::neon {
namespace {

class FixedPointStage final : public Stage {
public:
    FixedPointStage(const Product& product, const std::shared_ptr<const PanelsWithHeaders>& weights)
        : Stage(product, NanosecondsOf(product, *weights)),
          kernels_(engine.kernels->fixedPoint),
          weights_(weights),
          panels_(*weights),
          rowBytes_(RoundUp(shape.inputChannels * sizeof(float), kWidestVector)) {}

    StageNeeds Needs() const override { return {.weightBytes = panels_->bytes.Size(), .threadBytes = 2 * rowBytes_}; }

    void Run(const TensorPack& pack) const override {
        const size_t count = panels_->list.size();
        const size_t shares = std::min(sharing.threads, count);
        FirstFailure failure;
        engine.scheduler->Run(sharing.threads, shares, [&](size_t share, size_t thread) {
            RunPanels(pack, count * share / shares, count * (share + 1) / shares, ScratchOf(pack, thread), failure);
        });
        failure.ThrowIfAny();
    }

    void RunBand(const TensorPack& pack, const Band& /*band*/, std::byte* scratch,
                 FirstFailure& failure) const override {
        RunPanels(pack, 0, panels_->list.size(), scratch, failure);
    }

private:
    static double NanosecondsOf(const Product& product, const PanelsWithHeaders& weights) {
        constexpr size_t kDigits = 4; // by each of which a vector of weights is multiplied
        const ProductLayout& layout = product.engine.kernels->fixedPoint.layout;
        const auto vectors = static_cast<double>(DivideUp(weights->bytes.Size(), layout.lanes * layout.group));
        return machine::NanosecondsOfProducts(*product.engine.kernels, kDigits * vectors);
    }

    std::shared_ptr<Stage> Like(const Product& product) const override {
        return std::make_shared<FixedPointStage>(product, weights_);
    }

    void RunPanels(const TensorPack& pack, size_t first, size_t end, std::byte* scratch, FirstFailure& failure) const {
        const FixedPointRow row =
            kernels_.split(pack.Input<std::byte>(0), shape.inputChannels, scratch, scratch + rowBytes_);
        for (size_t index = first; index < end; ++index) {
            const Panels::Panel& panel = panels_->list[index];
            kernels_.multiply(row, {.steps = panels_->steps,
                                    .header = panels_.HeaderOf(panel),
                                    .weights = panels_->bytes.Data() + panel.offset,
                                    .channels = panel.channels,
                                    .output = epilogue.Target(pack) + panel.firstChannel * sizeof(float),
                                    .stage = outputStage});
        }
        const Panels::Panel& last = panels_->list[end - 1];
        failure.Note(epilogue.Run(pack, panels_->list[first].firstChannel, last.firstChannel + last.channels));
    }

    const FixedPointKernels& kernels_;
    std::shared_ptr<const PanelsWithHeaders> weights_;
    const PanelsWithHeaders& panels_;
    size_t rowBytes_;
};

} // namespace

std::shared_ptr<Stage> MakeFixedPointStage(const StageRequest& request) {
    const Convolution& shape = request.product.shape;
    const Kernels& kernels = *request.product.engine.kernels;
    const auto isSingle = [](const Window& window) {
        return window.input == 1 && window.taps == 1 && window.output == 1 && window.padBefore == 0;
    };

    // With few weights, splitting the inputs costs more than it saves. With many inputs, a sum of bytes could pass 32
    // bits.
    const bool pays = shape.inputChannels >= 32 && shape.outputChannels >= 32;
    const bool suits = kernels.fixedPoint.split != nullptr && !FreeAxes(request.layer).any && shape.batch == 1 &&
                       shape.groups == 1 && isSingle(shape.y) && isSingle(shape.x) && shape.inputChannels <= 1 << 16;
    if (!suits || !pays) {
        return nullptr;
    }
    const ProductLayout& layout = kernels.fixedPoint.layout;
    const auto weights = request.constants.WithBias<PanelsWithHeaders>("for digits", [&](const Filter& filter) {
        return PanelsWithHeaders(kernels, layout, request.constants, shape, filter, {layout.panelVectors}, 0);
    });
    return std::make_shared<FixedPointStage>(request.product, weights);
}

} // namespace tenon::neon
