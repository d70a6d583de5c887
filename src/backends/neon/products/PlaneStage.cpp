#include "neon/ConvolutionKernels.hpp"
#include "neon/Machine.hpp"
#include "neon/products/Stage.hpp"

#include <algorithm>
#include <cstring>

// Depthwise convolutions of floats with many taps, and grouped ones of which a vector holds several groups. For a block
// of outputs, one vector of channels after the other is copied to a padded plane in scratch, and convolved from there.
namespace tenon::neon {
namespace {

/// The output channels that one vector computes, and the input channels that it reads.
struct ChannelVector {
    size_t firstOutput;
    size_t outputs;
    size_t firstInput;
    size_t inputs;
};

size_t GroupsInVector(const Convolution& shape, size_t lanes) {
    return lanes / std::max(shape.GroupInputs(), shape.GroupOutputs());
}

/// Each has whole groups, or a part of one group's outputs.
std::vector<ChannelVector> CutIntoVectors(const Convolution& shape, size_t lanes) {
    const size_t atOnce = std::max<size_t>(GroupsInVector(shape, lanes), 1);
    std::vector<ChannelVector> vectors;
    for (size_t group = 0; group < shape.groups; group += atOnce) {
        const size_t groups = std::min(atOnce, shape.groups - group);
        const size_t end = (group + groups) * shape.GroupOutputs();
        for (size_t first = group * shape.GroupOutputs(); first < end; first += lanes) {
            vectors.push_back(
                {first, std::min(lanes, end - first), group * shape.GroupInputs(), groups * shape.GroupInputs()});
        }
    }
    return vectors;
}

size_t FloatsOfVector(const Convolution& shape, size_t lanes) {
    return (1 + shape.y.taps * shape.x.taps * shape.GroupInputs()) * lanes;
}

/// Writes a vector's weights as PlaneTask describes them. `biases` may be null.
void PackVector(const Convolution& shape, size_t lanes, const ChannelVector& vector, const float* weights,
                const float* biases, float* target) {
    std::fill_n(target, FloatsOfVector(shape, lanes), 0.0F);
    if (biases != nullptr) {
        std::copy_n(biases + vector.firstOutput, vector.outputs, target);
    }
    for (size_t tapY = 0; tapY < shape.y.taps; ++tapY) {
        for (size_t input = 0; input < shape.GroupInputs(); ++input) {
            for (size_t tapX = 0; tapX < shape.x.taps; ++tapX) {
                target += lanes;
                for (size_t lane = 0; lane < vector.outputs; ++lane) {
                    target[lane] = weights[shape.WeightIndex(vector.firstOutput + lane, tapY, tapX, input)];
                }
            }
        }
    }
}

using PlaneWeights = AlignedVector<float>;

class PlaneStage final : public Stage {
public:
    /// Without `weights`, those and any bias are inputs of each run.
    PlaneStage(const Product& product, std::shared_ptr<const PlaneWeights> weights)
        : Stage(product, NanosecondsOf(product)),
          kernels_(*engine.kernels->convolutions),
          weights_(std::move(weights)),
          lanes_(engine.kernels->floats.lanes),
          vectorBytes_(lanes_ * sizeof(float)),
          vectors_(CutIntoVectors(shape, lanes_)),
          stripWidth_(RoundUp(shape.x.output, 7) < RoundUp(shape.x.output, 8) ? 7 : 8) {
        ChooseBlocks();
        if (shape.GroupInputs() > 1 || shape.GroupOutputs() > 1) {
            firstLanes_.resize(lanes_);
            for (size_t lane = 0; lane < vectors_[0].outputs; ++lane) {
                firstLanes_[lane] = static_cast<int32_t>(lane / shape.GroupOutputs() * shape.GroupInputs());
            }
        }
        task_.tapsY = shape.y.taps;
        task_.tapsX = shape.x.taps;
        task_.tapStrideX = shape.x.dilation * vectorBytes_;
        task_.inputStride = shape.x.stride * vectorBytes_;
        task_.groupInputs = shape.GroupInputs();
        task_.firstLanes = firstLanes_.empty() ? nullptr : firstLanes_.data();
        task_.outputStride = shape.outputChannels * sizeof(float);
        task_.stage = outputStage;
        convolve_ = kernels_.findPlane(task_, stripWidth_);
    }

    StageNeeds Needs() const override {
        const size_t weightBytes = vectors_.size() * FloatsOfVector(shape, lanes_) * sizeof(float);
        return {.reads = placement.MovesInput() ? StageNeeds::Reads::Whole : StageNeeds::Reads::Ring,
                .weightBytes = weightBytes,
                .sharedBytes = weights_ ? 0 : RoundUp(weightBytes, kWidestVector),
                .threadBytes = outputsOffset_ + RoomForOutputs(blockHeight_ * shape.x.output),
                .canMoveInput = vectors_[0].inputs == lanes_ && TransposesQuickly(shape.x.input),
                .canMoveOutput = shape.y.output > 1};
    }

    void Run(const TensorPack& pack) const override {
        for (size_t index = 0; !weights_ && index < vectors_.size(); ++index) {
            PackVector(shape, lanes_, vectors_[index], pack.Input<float>(1),
                       shape.hasBias ? pack.Input<float>(2) : nullptr,
                       reinterpret_cast<float*>(SharedScratch(pack)) + index * FloatsOfVector(shape, lanes_));
        }
        Stage::Run(pack);
    }

    void RunBand(const TensorPack& pack, const Band& band, std::byte* scratch, FirstFailure& failure) const override {
        for (size_t top = band.first; top < band.end; top += blockHeight_) {
            const Block rows{band.image, top, 0, std::min(blockHeight_, band.end - top), shape.x.output};
            const BlockOutputs outputs(*this, pack, PixelIndex(band.image, top, 0), scratch + outputsOffset_);
            ForEachBlockOf(rows, blockHeight_, blockWidth_,
                           [&](const Block& block) { RunBlock(outputs.Pack(), band, block, scratch); });
            outputs.Finish(rows, failure);
        }
    }

private:
    static double NanosecondsOf(const Product& product) {
        constexpr size_t kToCopyAndStore = 16; // in multiply-adds
        const size_t lanes = product.engine.kernels->floats.lanes;
        const auto vectors = static_cast<double>(product.Pixels() * CutIntoVectors(product.shape, lanes).size());
        const auto each = static_cast<double>(DivideUp(FloatsOfVector(product.shape, lanes), lanes) + kToCopyAndStore);
        return machine::NanosecondsOfProducts(*product.engine.kernels, vectors * each);
    }

    std::shared_ptr<Stage> Like(const Product& product) const override {
        return std::make_shared<PlaneStage>(product, weights_);
    }

    /// A plane stays in the L2 cache, and the rows of it that one row of outputs reads stay in L1.
    void ChooseBlocks() {
        const size_t roomInL1 = machine::RoomInL1() / vectorBytes_;
        const size_t room = machine::L2Bytes() / 8 / vectorBytes_;
        const auto fitting = [](const Window& window, size_t inputs) {
            return inputs < window.Extent() ? 1 : (inputs - window.Extent()) / window.stride + 1;
        };
        const auto evenly = [](size_t count, size_t most) { return DivideUp(count, DivideUp(count, most)); };
        const size_t widest = fitting(shape.x, roomInL1 / Reach(shape.y, std::min<size_t>(shape.y.output, 2)));
        const size_t strips = evenly(DivideUp(shape.x.output, stripWidth_), std::max<size_t>(widest / stripWidth_, 1));
        blockWidth_ = strips * stripWidth_;
        const size_t tallest = std::max<size_t>(fitting(shape.y, room / Reach(shape.x, blockWidth_)), 2);
        blockHeight_ = std::min(RoundUp(evenly(shape.y.output, tallest), 2), shape.y.output);

        stripsOffset_ = RoundUp(Reach(shape.y, blockHeight_) * sizeof(void*), kWidestVector);
        planeOffset_ = stripsOffset_ + RoundUp(blockHeight_ * strips * sizeof(PlaneTask::Strip), kWidestVector);
        const size_t planeBytes = Reach(shape.y, blockHeight_) * Reach(shape.x, blockWidth_) * vectorBytes_;
        outputsOffset_ = planeOffset_ + RoundUp(planeBytes, kWidestVector);
    }

    /// The padding is the same for each vector of channels.
    void ClearPadding(const InputRange& rows, const InputRange& columns, std::byte* plane) const {
        // Between two rows of the image, the padding after the one and before the other is one stretch.
        size_t cleared = 0;
        for (size_t row = rows.before; row < rows.before + rows.inside; ++row) {
            const size_t first = row * columns.count + columns.before;
            std::memset(plane + cleared * vectorBytes_, 0, (first - cleared) * vectorBytes_);
            cleared = first + columns.inside;
        }
        std::memset(plane + cleared * vectorBytes_, 0, (rows.count * columns.count - cleared) * vectorBytes_);
    }

    Span<const PlaneTask::Strip> ListStrips(const Block& block, size_t planeWidth, std::byte* scratch) const {
        auto* strips = reinterpret_cast<PlaneTask::Strip*>(scratch + stripsOffset_);
        size_t count = 0;
        for (size_t y = 0; y < block.height; ++y) {
            for (size_t x = 0; x < block.width; x += stripWidth_) {
                strips[count++] = {.input = (y * shape.y.stride * planeWidth + x * shape.x.stride) * vectorBytes_,
                                   .output = PixelIndex(0, y, x) * task_.outputStride,
                                   .count = std::min(stripWidth_, block.width - x)};
            }
        }
        return {strips, count};
    }

    /// Does what `fill` would, from an input with its channels first.
    void FillFromChannels(const TensorPack& pack, const FillPlaneTask& fill, size_t firstPixel,
                          size_t firstChannel) const {
        for (size_t row = 0; row < fill.height; ++row) {
            placement.ReadChannels(*engine.kernels, pack.Input<std::byte>(0),
                                   {.firstPixel = firstPixel + row * shape.x.input,
                                    .pixels = fill.width,
                                    .firstChannel = firstChannel,
                                    .channels = fill.channels,
                                    .target = fill.target + row * fill.rowStride,
                                    .pixelStride = vectorBytes_});
        }
    }

    void RunBlock(const TensorPack& pack, const Band& band, const Block& block, std::byte* scratch) const {
        const SubnormalsAsZero mode(traits.hasDeadWeights);
        const size_t pixelBytes = shape.inputChannels * sizeof(float);
        const InputRange rows(shape.y, block.top, block.height);
        const InputRange columns(shape.x, block.left, RoundUp(block.width, stripWidth_));
        std::byte* plane = scratch + planeOffset_;
        ClearPadding(rows, columns, plane);

        auto* addresses = reinterpret_cast<const std::byte**>(scratch);
        for (size_t row = 0; row < rows.inside; ++row) {
            addresses[row] =
                InputRow(pack.inputs[0], shape.x.input * pixelBytes, band, rows.firstInside + row, nullptr);
        }
        FillPlaneTask fill{.rows = addresses,
                           .height = rows.inside,
                           .width = columns.inside,
                           .offset = 0,
                           .pixelStride = pixelBytes,
                           .channels = 0,
                           .target = Displaced(plane, (rows.before * columns.count + columns.before) * vectorBytes_),
                           .rowStride = columns.count * vectorBytes_};

        PlaneTask task = task_;
        task.plane = plane;
        task.strips = ListStrips(block, columns.count, scratch);
        task.tapStrideY = shape.y.dilation * fill.rowStride;
        task.weights = weights_ ? reinterpret_cast<const std::byte*>(weights_->data()) : SharedScratch(pack);
        const size_t firstInput =
            (block.image * shape.y.input + rows.firstInside) * shape.x.input + columns.firstInside;
        const size_t firstOutput = PixelIndex(block.image, block.top, block.left) * shape.outputChannels;
        for (const ChannelVector& vector : vectors_) {
            fill.offset = columns.firstInside * pixelBytes + vector.firstInput * sizeof(float);
            fill.channels = vector.inputs;
            if (placement.MovesInput()) {
                FillFromChannels(pack, fill, firstInput, vector.firstInput);
            } else {
                kernels_.fillPlane(fill);
            }
            task.output = Displaced(epilogue.Target(pack), (firstOutput + vector.firstOutput) * sizeof(float));
            task.channels = vector.outputs;
            convolve_(task);
            task.weights += FloatsOfVector(shape, lanes_) * sizeof(float);
        }
    }

    const ConvolutionKernels& kernels_;
    std::shared_ptr<const PlaneWeights> weights_;
    size_t lanes_;
    size_t vectorBytes_;
    std::vector<ChannelVector> vectors_;
    size_t stripWidth_;
    std::vector<int32_t> firstLanes_;
    PlaneTask task_{}; // what all blocks have in common
    PlaneKernel convolve_ = nullptr;

    size_t blockHeight_ = 0;
    size_t blockWidth_ = 0;
    // A thread's scratch has the addresses of a block's input rows, its strips, its plane, and RoomForOutputs.
    size_t stripsOffset_ = 0;
    size_t planeOffset_ = 0;
    size_t outputsOffset_ = 0;
};

/// Whether copying to planes pays for a layer with constant weights.
bool PlanesPay(const StageRequest& request, size_t lanes) {
    const Convolution& shape = request.product.shape;
    const auto isDense = [](const Window& window) { return window.dilation <= 2 && window.stride <= 2; };
    const bool fillsStrips = FreeAxes(request.layer).width || shape.x.output > 4;
    if (shape.groups == 1 || !isDense(shape.y) || !isDense(shape.x) || !fillsStrips) {
        return false;
    }
    const size_t taps = shape.y.taps * shape.x.taps;
    if (request.layer.type == LayerType::Convolution2d) {
        return GroupsInVector(shape, lanes) >= 2 && taps > 1;
    }
    return taps > 9 || shape.GroupOutputs() > 1;
}

} // namespace

std::shared_ptr<Stage> MakePlaneStage(const StageRequest& request) {
    const Layer& layer = request.layer;
    const Convolution& shape = request.product.shape;
    const size_t lanes = request.product.engine.kernels->floats.lanes;
    if (HasGivenWeights(layer)) {
        const bool suits =
            layer.type == LayerType::DepthwiseConvolution2d || (shape.groups > 1 && GroupsInVector(shape, lanes) >= 2);
        return suits ? std::make_shared<PlaneStage>(request.product, nullptr) : nullptr;
    }
    if (layer.Input(1).GetDataType() != DataType::Float32 || !PlanesPay(request, lanes)) {
        return nullptr;
    }

    auto weights = request.constants.WithBias<PlaneWeights>("planes", [&](const Filter& filter) {
        const std::shared_ptr<const void> reading = request.constants.Read();
        std::vector<float> biases(shape.outputChannels);
        for (size_t channel = 0; channel < biases.size(); ++channel) {
            biases[channel] = filter.RealBias(channel);
        }
        const std::vector<ChannelVector> vectors = CutIntoVectors(shape, lanes);
        PlaneWeights packed(vectors.size() * FloatsOfVector(shape, lanes));
        for (size_t index = 0; index < vectors.size(); ++index) {
            PackVector(shape, lanes, vectors[index], static_cast<const float*>(filter.Data()), biases.data(),
                       &packed[index * FloatsOfVector(shape, lanes)]);
        }
        return packed;
    });
    return std::make_shared<PlaneStage>(request.product, std::move(weights));
}

} // namespace tenon::neon
