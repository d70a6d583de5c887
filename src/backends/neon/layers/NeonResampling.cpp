#include "neon/LineKernels.hpp"
#include "neon/Machine.hpp"
#include "neon/layers/NeonIndexing.hpp"
#include "neon/layers/Patterns.hpp"

#include <algorithm>
#include <bit>

// Resizing and padding by reflection arrive as Gather layers along one axis after the other, with a product for each
// tap and their sum if they interpolate. One workload does all that for two axes, a row at a time.
namespace tenon::neon {
namespace {

/// The layers that resample one axis.
struct AxisLayers {
    std::vector<const Layer*> all;
    std::vector<const Layer*> gathers; ///< by tap; all read one tensor
    std::vector<Operand> weights;      ///< by tap; none if a gather is all there is

    const Operand& Source() const { return gathers.at(0)->inputs[0]; }
};

bool IsPlainGather(const Layer& layer) {
    return layer.type == LayerType::Gather && layer.Parameters<armnn::GatherDescriptor>().m_BatchDims == 0;
}

/// Whether broadcasting gives each of a gather's entries its own one of the weights.
bool HasWeightForEachEntry(const Layer& gather, const TensorInfo& weights) {
    const Indexing shape(gather);
    const Dims output = DimsOf(gather.Output());
    const Dims own = DimsOf(weights);
    if (ElementCount(own) != shape.count || own.size() > output.size()) {
        return false;
    }
    size_t inner = 1;
    for (size_t back = 1; back <= own.size() && own[own.size() - back] != shape.count; ++back) {
        inner *= output[output.size() - back];
    }
    return shape.count == 1 || (std::ranges::count(own, shape.count) == 1 && inner == shape.inner);
}

/// Adds a term of the sum, if it is a gather like the others times its weights.
bool TryToAddTap(AxisLayers& axis, const Writers& writers, const Operand& term) {
    const Layer* product = writers.Of(term, ElementwiseOp::Multiplication);
    const Layer* gather = product == nullptr ? nullptr : writers.Of(product->inputs[0], LayerType::Gather);
    if (gather == nullptr || !IsPlainGather(*gather) || gather->Output().GetShape() != term.info.GetShape() ||
        !HasWeightForEachEntry(*gather, product->Input(1))) {
        return false;
    }
    if (!axis.gathers.empty()) {
        const Layer& other = *axis.gathers[0];
        if (other.inputs[0].id != gather->inputs[0].id || !other.descriptor->HasSameFields(*gather->descriptor) ||
            other.Input().GetShape() != gather->Input().GetShape() ||
            other.Output().GetShape() != gather->Output().GetShape()) {
            return false;
        }
    }
    axis.all.insert(axis.all.end(), {product, gather});
    axis.gathers.insert(axis.gathers.begin(), gather);
    axis.weights.insert(axis.weights.begin(), product->inputs[1]);
    return true;
}

/// A gather, or a sum of weighted ones as (a + b) + c.
std::optional<AxisLayers> MatchAxis(const Writers& writers, const Layer& last) {
    if (IsPlainGather(last)) {
        return AxisLayers{{&last}, {&last}, {}};
    }
    if (last.type != LayerType::Addition || !IsOfFloats(last, ElementwiseOp::Addition)) {
        return std::nullopt;
    }
    AxisLayers axis;
    for (const Layer* sum = &last; axis.gathers.size() + 2 <= kMostTaps;) {
        axis.all.push_back(sum);
        if (!TryToAddTap(axis, writers, sum->inputs[1])) {
            return std::nullopt;
        }
        const Layer* earlier = writers.Of(sum->inputs[0], ElementwiseOp::Addition);
        if (earlier == nullptr) {
            return TryToAddTap(axis, writers, sum->inputs[0]) ? std::optional(axis) : std::nullopt;
        }
        sum = earlier;
    }
    return std::nullopt;
}

/// The axis that was resampled just before, if nothing else reads its result.
std::optional<AxisLayers> MatchEarlierAxis(const Writers& writers, const AxisLayers& later) {
    for (const LayerType type : {LayerType::Gather, LayerType::Addition}) {
        if (const Layer* writer = writers.Of(later.Source(), type, later.gathers.size())) {
            return MatchAxis(writers, *writer);
        }
    }
    return std::nullopt;
}

/// Where one axis finds its tables: the indices and the weights among the inputs, and the places in scratch.
class AxisTables {
public:
    /// For an axis that stays as it is.
    explicit AxisTables(size_t size) : axis_{.from = size, .to = size} {}

    /// Takes the next of the inputs and of the scratch.
    AxisTables(const AxisLayers& layers, std::vector<Operand>& inputs, size_t& scratchBytes)
        : firstInput_(inputs.size()), scratchOffset_(scratchBytes), hasWeights_(!layers.weights.empty()) {
        for (const Layer* gather : layers.gathers) {
            taps_.emplace_back(*gather);
            inputs.push_back(gather->inputs[1]);
        }
        inputs.insert(inputs.end(), layers.weights.begin(), layers.weights.end());
        axis_ = {.from = taps_[0].limits[0], .to = taps_[0].count, .taps = taps_.size()};
        scratchBytes += RoundUp(axis_.taps * axis_.to * sizeof(uint32_t), kWidestVector);
    }

    /// Without its tables.
    const ResampledAxis& Shape() const { return axis_; }
    bool HasWeights() const { return hasWeights_; }

    /// Throws if an index is out of range. The result points into `weights`.
    ResampledAxis Resolve(const Kernels& kernels, const TensorPack& pack, const float* (&weights)[kMostTaps]) const {
        auto* places = static_cast<uint32_t*>(pack.scratch) + scratchOffset_ / sizeof(uint32_t);
        for (size_t tap = 0; tap < axis_.taps; ++tap) {
            ResolvePlaces(kernels, taps_[tap], pack.inputs[firstInput_ + tap], places + tap * axis_.to);
            weights[tap] = hasWeights_ ? pack.Input<float>(firstInput_ + axis_.taps + tap) : nullptr;
        }
        ResampledAxis axis = axis_;
        axis.places = places;
        axis.weights = hasWeights_ ? weights : nullptr;
        return axis;
    }

private:
    ResampledAxis axis_;
    std::vector<Indexing> taps_;
    size_t firstInput_ = 0;
    size_t scratchOffset_ = 0;
    bool hasWeights_ = false;
};

/// Copies images with their channels last to `target`, with their channels first.
void PutChannelsFirst(const Kernels& kernels, const TensorInfo& images, const std::byte* source, std::byte* target) {
    const armnn::TensorShape& shape = images.GetShape();
    const size_t pixels = size_t{shape[1]} * shape[2];
    const size_t elementBytes = ElementType(images).Size();
    for (size_t image = 0; image < shape[0]; ++image) {
        const size_t offset = image * pixels * shape[3] * elementBytes;
        kernels.transpose({.source = source + offset,
                           .sourceStride = static_cast<ptrdiff_t>(shape[3] * elementBytes),
                           .target = target + offset,
                           .targetStride = pixels * elementBytes,
                           .rows = pixels,
                           .columns = shape[3],
                           .elementBytes = elementBytes});
    }
}

/// One of the axes may be null. If it `transposes`, the source has its channels last and the output has them first.
Pattern ResamplingOf(const Engine& engine, const Operand& source, const AxisLayers* downLayers,
                     const AxisLayers* acrossLayers, const TensorInfo& output, bool transposes = false) {
    Pattern pattern{.layers = {}, .inputs = {source}, .workload = {}};
    // The scratch has any transposed source, the tables, and each thread's own part.
    size_t sharedBytes = transposes ? RoundUp(source.info.GetNumBytes(), kWidestVector) : 0;
    size_t pixelBytes = 0;
    const auto tablesOf = [&](const AxisLayers* layers) {
        if (layers == nullptr) {
            return AxisTables(1);
        }
        pattern.layers.insert(pattern.layers.end(), layers->all.begin(), layers->all.end());
        pixelBytes = (transposes ? 1 : Indexing(*layers->gathers[0]).inner) * ElementType(output).Size();
        return AxisTables(*layers, pattern.inputs, sharedBytes);
    };
    const AxisTables down = tablesOf(downLayers);
    const AxisTables across = tablesOf(acrossLayers); // the later call sets the pixel

    const size_t rowBytes = across.Shape().to * pixelBytes;
    const size_t rowStride = RoundUp(rowBytes, kWidestVector);
    const size_t slots = std::bit_ceil(down.Shape().taps);
    const size_t cachedRows = down.HasWeights() && acrossLayers != nullptr ? slots + down.Shape().taps : 0;
    const size_t startBytes = RoundUp(across.Shape().to * sizeof(uint32_t), kWidestVector);
    const size_t threadBytes = startBytes + cachedRows * rowStride;
    const double movedBytes = static_cast<double>(output.GetNumBytes()) *
                              static_cast<double>(std::max(down.Shape().taps, across.Shape().taps));
    const Split rows(output.GetNumBytes() / rowBytes,
                     engine.scheduler->Engage(movedBytes / machine::kCopiedBytesPerNanosecond));

    const auto run = [=, images = source.info](const TensorPack& pack) {
        const auto* input = pack.Input<std::byte>(0);
        if (transposes) {
            PutChannelsFirst(*engine.kernels, images, input, static_cast<std::byte*>(pack.scratch));
            input = static_cast<const std::byte*>(pack.scratch);
        }
        const float* weights[2][kMostTaps];
        const ResampledAxis downAxis = down.Resolve(*engine.kernels, pack, weights[0]);
        const ResampledAxis acrossAxis = across.Resolve(*engine.kernels, pack, weights[1]);
        engine.scheduler->Run(rows.threads, rows.tasks, [&](size_t task, size_t thread) {
            std::byte* scratch = static_cast<std::byte*>(pack.scratch) + sharedBytes + thread * threadBytes;
            engine.kernels->resample({.input = input,
                                      .inputEnd = input + images.GetNumBytes(),
                                      .output = pack.Output<std::byte>(0),
                                      .down = downAxis,
                                      .across = acrossAxis,
                                      .pixelBytes = pixelBytes,
                                      .firstRow = rows.Begin(task),
                                      .endRow = rows.End(task),
                                      .starts = reinterpret_cast<uint32_t*>(scratch),
                                      .rows = scratch + startBytes,
                                      .rowStride = rowStride,
                                      .slots = slots});
        });
    };
    pattern.workload = {.name = std::string("NeonResample") + armnn::NameOf(output.GetDataType()),
                        .run = run,
                        .scratchBytes = sharedBytes + rows.threads * threadBytes};
    return pattern;
}

} // namespace

std::optional<Pattern> MatchEnlargingToPlanes(const Engine& engine, const Writers& writers, const Layer& last) {
    const Layer* sum =
        IsTransposeOfFloats(&last, {0, 3, 1, 2}) ? writers.Of(last.inputs[0], LayerType::Addition) : nullptr;
    const std::optional<AxisLayers> down = sum == nullptr ? std::nullopt : MatchAxis(writers, *sum);
    const std::optional<AxisLayers> across = down ? MatchEarlierAxis(writers, *down) : std::nullopt;
    if (!down || !across) {
        return std::nullopt;
    }
    const Dims from = DimsOf(across->Source().info);
    const Dims to = DimsOf(last.Input());
    const Indexing rows(*down->gathers[0]);
    const Indexing columns(*across->gathers[0]);
    const bool resizesImages = from.size() == 4 && from[0] == to[0] && from[3] == to[3] && columns.inner == to[3] &&
                               columns.count == to[2] && columns.limits[0] == from[2] && rows.count == to[1] &&
                               rows.limits[0] == from[1] && rows.inner == to[2] * to[3];
    constexpr size_t kLeastGrowth = 4;
    if (!resizesImages || ElementCount(to) / kLeastGrowth < ElementCount(from)) {
        return std::nullopt;
    }
    Pattern pattern = ResamplingOf(engine, across->Source(), &*down, &*across, last.Output(), /*transposes=*/true);
    pattern.layers.push_back(&last);
    return pattern;
}

std::optional<Pattern> MatchResampling(const Engine& engine, const Writers& writers, const Layer& last) {
    const std::optional<AxisLayers> later = MatchAxis(writers, last);
    if (!later) {
        return std::nullopt;
    }
    const Indexing second(*later->gathers[0]);
    const std::optional<AxisLayers> earlier = MatchEarlierAxis(writers, *later);
    if (earlier) {
        const Indexing first(*earlier->gathers[0]);
        if (second.inner == first.count * first.inner) {
            return ResamplingOf(engine, earlier->Source(), &*later, &*earlier, last.Output());
        }
        // Without weights, the order changes nothing.
        if (first.inner == second.limits[0] * second.inner && earlier->weights.empty()) {
            return ResamplingOf(engine, earlier->Source(), &*earlier, &*later, last.Output());
        }
    }
    const bool hasWeights = !later->weights.empty();
    if (hasWeights && second.inner > 1) {
        return ResamplingOf(engine, later->Source(), &*later, nullptr, last.Output());
    }
    // Single words are picked by shuffles, whose planning pays if several rows share it.
    const bool picksWords = second.outer > 1 && second.inner == 1 && ElementType(last.Output()).Size() == sizeof(float);
    if (hasWeights || picksWords) {
        return ResamplingOf(engine, later->Source(), nullptr, &*later, last.Output());
    }
    return std::nullopt;
}

} // namespace tenon::neon
