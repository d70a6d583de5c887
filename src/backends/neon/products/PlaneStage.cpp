#include "neon/ConvolutionKernels.hpp"
#include "neon/Machine.hpp"
#include "neon/products/Stage.hpp"

#include <algorithm>

// Depthwise convolutions of floats with many taps, and grouped ones of which a vector holds several groups. For a block
// of outputs, one vector of channels after the other is copied to a plane in the L1 cache, and convolved from there.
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
        const size_t planeBytes = Reach(shape.y, blockHeight_) * Reach(shape.x, blockWidth_) * vectorBytes_;
        return {.reads = StageNeeds::Reads::Ring,
                .weightBytes = weightBytes,
                .sharedBytes = weights_ ? 0 : RoundUp(weightBytes, kWidestVector),
                .threadBytes = planeOffset_ + RoundUp(planeBytes, kWidestVector)};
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
        const size_t rowElements = shape.x.output * shape.outputChannels;
        for (Band rows = band; rows.first < band.end; rows.first = rows.end) {
            rows.end = std::min(rows.first + blockHeight_, band.end);
            const size_t start = (band.image * shape.y.output + rows.first) * rowElements;
            for (size_t left = 0; left < shape.x.output; left += blockWidth_) {
                RunBlock(pack, rows, left,
                         Displaced(epilogue.Target(pack), (start + left * shape.outputChannels) * sizeof(float)),
                         scratch);
            }
            failure.Note(epilogue.Run(pack, start, start + (rows.end - rows.first) * rowElements));
        }
    }

private:
    static double NanosecondsOf(const Product& product) {
        constexpr size_t kToCopyAndStore = 16; // in multiply-adds
        const size_t lanes = product.engine.kernels->floats.lanes;
        return static_cast<double>(product.Pixels() * CutIntoVectors(product.shape, lanes).size()) *
               static_cast<double>(DivideUp(FloatsOfVector(product.shape, lanes), lanes) + kToCopyAndStore) /
               machine::kVectorProductsPerNanosecond;
    }

    std::shared_ptr<Stage> Like(const Product& product) const override {
        return std::make_shared<PlaneStage>(product, weights_);
    }

    /// A plane takes two thirds of the L1 cache, and is about square unless the image is a line.
    void ChooseBlocks() {
        const size_t room = machine::L1Bytes() * 2 / 3 / vectorBytes_;
        const auto fitting = [](const Window& window, size_t inputs) {
            return inputs < window.Extent() ? 1 : (inputs - window.Extent()) / window.stride + 1;
        };
        const auto evenly = [](size_t count, size_t most) { return DivideUp(count, DivideUp(count, most)); };
        constexpr size_t kLeastHeight = 8;
        const size_t widest = fitting(shape.x, room / Reach(shape.y, std::min(shape.y.output, kLeastHeight)));
        const size_t strips = evenly(DivideUp(shape.x.output, stripWidth_), std::max<size_t>(widest / stripWidth_, 1));
        blockWidth_ = strips * stripWidth_;
        const size_t tallest = std::max<size_t>(fitting(shape.y, room / Reach(shape.x, blockWidth_)), 2);
        blockHeight_ = std::min(RoundUp(evenly(shape.y.output, tallest), 2), shape.y.output);

        stripsOffset_ = RoundUp(Reach(shape.y, blockHeight_) * sizeof(void*), kWidestVector);
        planeOffset_ = stripsOffset_ + RoundUp(blockHeight_ * strips * sizeof(PlaneTask::Strip), kWidestVector);
    }

    /// `output` is the block's first.
    void RunBlock(const TensorPack& pack, const Band& band, size_t left, std::byte* output, std::byte* scratch) const {
        const SubnormalsAsZero mode(traits.hasDeadWeights);
        const size_t pixelBytes = shape.inputChannels * sizeof(float);
        const size_t width = std::min(blockWidth_, shape.x.output - left);
        const Columns columns(shape.x, left, RoundUp(width, stripWidth_));
        auto* rows = reinterpret_cast<const std::byte**>(scratch);
        FillPlaneTask fill{.rows = rows,
                           .height = Reach(shape.y, band.end - band.first),
                           .offset = 0,
                           .pixelStride = pixelBytes,
                           .channels = 0,
                           .before = columns.before,
                           .inside = columns.inside,
                           .width = columns.count,
                           .plane = scratch + planeOffset_};
        for (size_t row = 0; row < fill.height; ++row) {
            rows[row] = InputRow(pack.inputs[0], shape.x.input * pixelBytes, band,
                                 shape.y.Position(band.first, 0) + row, nullptr);
        }

        auto* strips = reinterpret_cast<PlaneTask::Strip*>(scratch + stripsOffset_);
        size_t count = 0;
        for (size_t y = 0; y < band.end - band.first; ++y) {
            for (size_t x = 0; x < width; x += stripWidth_) {
                strips[count++] = {.input = (y * shape.y.stride * fill.width + x * shape.x.stride) * vectorBytes_,
                                   .output = (y * shape.x.output + x) * task_.outputStride,
                                   .count = std::min(stripWidth_, width - x)};
            }
        }

        PlaneTask task = task_;
        task.plane = fill.plane;
        task.strips = {strips, count};
        task.tapStrideY = shape.y.dilation * fill.width * vectorBytes_;
        task.weights = weights_ ? reinterpret_cast<const std::byte*>(weights_->data()) : SharedScratch(pack);
        const size_t weightBytes = FloatsOfVector(shape, lanes_) * sizeof(float);
        for (const ChannelVector& vector : vectors_) {
            fill.offset = columns.firstInside * pixelBytes + vector.firstInput * sizeof(float);
            fill.channels = vector.inputs;
            kernels_.fillPlane(fill);
            task.output = output + vector.firstOutput * sizeof(float);
            task.channels = vector.outputs;
            convolve_(task);
            task.weights += weightBytes;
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
    // A thread's scratch has the addresses of a block's input rows, its strips, and its plane.
    size_t stripsOffset_ = 0;
    size_t planeOffset_ = 0;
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
