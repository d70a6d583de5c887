#include "neon/products/MatrixWeights.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

namespace tenon::neon {
namespace {

size_t DepthOfFilter(const Convolution& shape) { return shape.y.taps * shape.x.taps * shape.inputChannels; }

/// Of a weight that is a multiple of `scale`, but for its rounding.
int32_t StepsOfFloat(float weight, float scale) {
    return static_cast<int32_t>(weight / scale + std::copysign(0.5F, weight));
}

int32_t SumOfSteps(const Filter& filter, const Convolution& shape, const std::vector<float>& scales, size_t channel) {
    int32_t sum = 0;
    for (size_t term = 0; term < DepthOfFilter(shape); ++term) {
        const size_t index = channel * shape.outputStride + term * shape.inputStride;
        sum += scales.empty() ? filter.Steps(index) : StepsOfFloat(filter.Real(index), scales[channel]);
    }
    return sum;
}

/// The scale at which the largest weight is 127 and the others are whole, or 0. Weights that are all alike have none.
float ScaleOfBytes(std::span<const float> weights) {
    float largest = 0;
    for (const float weight : weights) {
        largest = std::max(largest, std::abs(weight));
    }
    const float scale = largest / INT8_MAX;
    const auto isWhole = [&](float weight) {
        constexpr float kRounding = 1e-4F; // in steps
        return std::isfinite(weight) &&
               std::abs(weight / scale - static_cast<float>(StepsOfFloat(weight, scale))) < kRounding;
    };
    const auto isBetween = [&](float weight) { return weight != 0 && std::abs(weight) < largest; };
    return std::isnormal(scale) && std::ranges::all_of(weights, isWhole) && std::ranges::any_of(weights, isBetween)
               ? scale
               : 0;
}

} // namespace

std::vector<float> FindScalesOfBytes(const WeightStore& store, const Layer& convolution) {
    const Convolution shape(convolution);
    const size_t depth = DepthOfFilter(shape);
    const std::shared_ptr<const void> reading = store.Read(convolution.inputs[1]);
    const std::span weights(static_cast<const float*>(convolution.inputs[1].constant.get()),
                            shape.outputChannels * depth);

    std::vector<float> scales(shape.outputChannels);
    for (size_t channel = 0; channel < scales.size(); ++channel) {
        scales[channel] = ScaleOfBytes(weights.subspan(channel * depth, depth));
        if (scales[channel] == 0) {
            const float common = ScaleOfBytes(weights);
            scales.assign(common == 0 ? 0 : scales.size(), common);
            break;
        }
    }
    return scales;
}

MatrixSteps::MatrixSteps(const MatrixKernels& kernels, const Convolution& shape) {
    const size_t inRow = kPlaneRowBytes / kernels.valueBytes;
    const size_t taps = shape.y.taps * shape.x.taps;
    const size_t channels = shape.inputChannels;
    const size_t depth = DepthOfFilter(shape);

    // Gathering costs about as much as a third of the steps. Vectors skip the padding of a step, and only gain if
    // their groups are fuller, or steps are very short.
    const size_t ungathered = taps * DivideUp(channels, inRow);
    const size_t inGroup = kernels.groupBytes / kernels.valueBytes;
    gathers = kernels.hasTiles ? 3 * DivideUp(depth, inRow) <= 2 * ungathered : taps > 1 && channels < 3 * inGroup;
    for (size_t first = 0; gathers && first < depth; first += inRow) {
        list.push_back({first, std::min(inRow, depth - first)});
    }

    // The taps of a plane follow each other, while its rows are in the L1 cache.
    for (size_t channel = 0; !gathers && channel < channels; channel += inRow) {
        for (size_t tap = 0; tap < taps; ++tap) {
            list.push_back({tap * channels + channel, std::min(inRow, channels - channel)});
        }
    }

    for (const Step& step : list) {
        const size_t groups = DivideUp(kernels.hasTiles ? inRow : step.count, inGroup);
        liveGroups.push_back(static_cast<uint32_t>((uint64_t{1} << groups) - 1));
        multipliedBytes += groups * kernels.groupBytes;
    }
}

MatrixPanels::MatrixPanels(const Kernels& all, const MatrixKernels& kernels, const Convolution& shape,
                           const Filter& filter, const std::vector<float>& scales)
    : steps(kernels, shape),
      zeroPoint(filter.IsQuantized() ? filter.Shortfall() : 0),
      kernels_(&kernels),
      shape_(shape),
      type_(filter.Type()) {
    bytes = PackedBytes(Count() * PanelBytes());

    // Half a panel is the transpose of its channels' rows. A dense layer may store the transpose of those.
    const size_t depth = DepthOfFilter(shape);
    const size_t storedBytes = depth * type_.Size();
    const size_t rowBytes = steps.list.size() * kPlaneRowBytes;
    const bool hasColumns = shape.inputStride != 1;
    AlignedVector<std::byte> transposed(hasColumns ? kSquareSide * storedBytes : 0);
    AlignedVector<std::byte> rows(kSquareSide * rowBytes);
    std::vector<float> reals;
    std::vector<std::byte> narrowed(scales.empty() ? 0 : depth);
    for (size_t panel = 0; panel < Count(); ++panel) {
        const size_t channels = std::min(kSquareSide, shape.outputChannels - panel * kSquareSide);
        const std::byte* stored =
            static_cast<const std::byte*>(filter.Data()) + panel * kSquareSide * shape.outputStride * type_.Size();
        if (hasColumns) {
            all.transpose({.source = stored,
                           .sourceStride = static_cast<ptrdiff_t>(shape.inputStride * type_.Size()),
                           .target = transposed.data(),
                           .targetStride = storedBytes,
                           .rows = depth,
                           .columns = channels,
                           .elementBytes = type_.Size()});
            stored = transposed.data();
        }
        for (size_t channel = 0; channel < channels; ++channel) {
            const std::byte* own = stored + channel * storedBytes;
            for (size_t index = 0; index < narrowed.size(); ++index) {
                const float weight = reinterpret_cast<const float*>(own)[index];
                narrowed[index] = static_cast<std::byte>(StepsOfFloat(weight, scales[panel * kSquareSide + channel]));
            }
            WriteRow(narrowed.empty() ? own : narrowed.data(), reals, &rows[channel * rowBytes]);
        }
        std::memset(rows.data() + channels * rowBytes, 0, (kSquareSide - channels) * rowBytes);
        for (size_t half = 0; half < 2; ++half) {
            all.transpose({.source = rows.data() + half * kHalfPanel * rowBytes,
                           .sourceStride = static_cast<ptrdiff_t>(rowBytes),
                           .target = bytes.Data() + panel * PanelBytes() + half * PanelBytes() / 2,
                           .targetStride = kHalfPanel * kernels.groupBytes,
                           .rows = kHalfPanel,
                           .columns = rowBytes / kernels.groupBytes,
                           .elementBytes = kernels.groupBytes});
        }
    }
}

/// Writes one channel's weights step after step, each padded with weights that stand for 0.
void MatrixPanels::WriteRow(const std::byte* stored, std::vector<float>& reals, std::byte* row) const {
    if (kernels_->valueBytes == 1) {
        const auto less = static_cast<uint8_t>(type_.IsQuantized() ? type_.offset + zeroPoint : 0);
        std::memset(row, -zeroPoint, steps.list.size() * kPlaneRowBytes);
        for (const MatrixSteps::Step& step : steps.list) {
            std::transform(stored + step.first, stored + step.first + step.count, row,
                           [less](std::byte weight) { return std::byte(static_cast<uint8_t>(weight) - less); });
            row += kPlaneRowBytes;
        }
        return;
    }

    if (type_.type != DataType::Float32) {
        reals.resize(DepthOfFilter(shape_));
        for (size_t index = 0; index < reals.size(); ++index) {
            reals[index] = type_.LoadReal<float>(stored, index);
        }
        stored = reinterpret_cast<const std::byte*>(reals.data());
    }
    // The steps of a tap, or all that are gathered, are planes of one row.
    const size_t runs = steps.gathers ? 1 : shape_.y.taps * shape_.x.taps;
    const size_t values = DepthOfFilter(shape_) / runs;
    kernels_->stage({.source = stored,
                     .sourceStride = values * sizeof(float),
                     .pixels = runs,
                     .values = values,
                     .target = row,
                     .planeStride = runs * kPlaneRowBytes});
}

void MatrixPanels::Unpack(void* elements) const {
    const size_t group = kernels_->groupBytes;
    for (size_t channel = 0; channel < shape_.outputChannels; ++channel) {
        const std::byte* packed = bytes.Data() + channel / kHalfPanel * PanelBytes() / 2 + channel % kHalfPanel * group;
        for (const MatrixSteps::Step& step : steps.list) {
            for (size_t index = 0; index < step.count; ++index) {
                const auto weight = static_cast<int>(packed[index / group * group * kHalfPanel + index % group]);
                static_cast<uint8_t*>(
                    elements)[channel * shape_.outputStride + (step.first + index) * shape_.inputStride] =
                    static_cast<uint8_t>(weight + zeroPoint + type_.offset);
            }
            packed += kHalfPanelStepBytes;
        }
    }
}

std::shared_ptr<const MatrixWeights> MatrixWeights::Of(const MatrixKernels& kernels, const StageRequest& request,
                                                       const std::vector<float>& scales) {
    const Product& product = request.product;
    const ProductConstants& constants = request.constants;
    return constants.WithBias<MatrixWeights>(
        "squares of " + std::to_string(kernels.valueBytes) + " by " + std::to_string(kernels.groupBytes),
        [&](const Filter& filter) {
            const std::shared_ptr<const void> reading = constants.Read();
            const auto pack = [&] {
                return MatrixPanels(*product.engine.kernels, kernels, product.shape, filter, scales);
            };

            // Rounded weights can't stand in for the model's own, which another layer may need exactly.
            MatrixWeights weights{.kernels = kernels,
                                  .panels = filter.Type().IsQuantized()
                                                ? constants.Weights<MatrixPanels>("squares", pack)
                                                : std::make_shared<const MatrixPanels>(pack()),
                                  .headers = {},
                                  .padding = 0};
            if (filter.IsQuantized()) {
                weights.padding = static_cast<uint8_t>(product.input.offset - RangeOf(product.input.type).lowest);
            }
            weights.headers.resize(weights.panels->Count());
            for (size_t channel = 0; channel < product.shape.outputChannels; ++channel) {
                MatrixHeader& header = weights.headers[channel / kSquareSide];
                const size_t lane = channel % kSquareSide;
                header.multipliers[lane] = scales.empty() ? filter.Multiplier(channel) : scales[channel];
                if (filter.IsQuantized()) {
                    header.integers[lane] = static_cast<int32_t>(filter.QuantizedBias(channel, weights.padding));
                    continue;
                }
                header.biases[lane] = filter.RealBias(channel);
                header.integers[lane] =
                    kernels.valueBytes == 1 ? SumOfSteps(filter, product.shape, scales, channel) : 0;
            }
            return weights;
        });
}

} // namespace tenon::neon
