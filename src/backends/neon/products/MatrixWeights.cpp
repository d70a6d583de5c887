#include "neon/products/MatrixWeights.hpp"

#include <algorithm>
#include <cstring>

namespace tenon::neon {
namespace {

size_t DepthOfFilter(const Convolution& shape) { return shape.y.taps * shape.x.taps * shape.inputChannels; }

int32_t SumOfSteps(const Filter& filter, const Convolution& shape, size_t channel) {
    int32_t sum = 0;
    for (size_t index = 0; index < DepthOfFilter(shape); ++index) {
        sum += filter.Steps(channel * shape.outputStride + index * shape.inputStride);
    }
    return sum;
}

} // namespace

MatrixSteps::MatrixSteps(const MatrixKernels& kernels, const Convolution& shape) {
    const size_t values = kPlaneRowBytes / kernels.valueBytes;
    const size_t taps = shape.y.taps * shape.x.taps;
    const size_t channels = shape.inputChannels;
    const size_t depth = DepthOfFilter(shape);

    // Gathering costs about as much as a third of the steps.
    gathers = 3 * DivideUp(depth, values) <= 2 * taps * DivideUp(channels, values);
    if (gathers) {
        for (size_t first = 0; first < depth; first += values) {
            list.push_back({first, std::min(values, depth - first)});
        }
        return;
    }

    // The taps of a plane follow each other, while its rows are in the L1 cache.
    for (size_t channel = 0; channel < channels; channel += values) {
        for (size_t tap = 0; tap < taps; ++tap) {
            list.push_back({tap * channels + channel, std::min(values, channels - channel)});
        }
    }
}

MatrixPanels::MatrixPanels(const Kernels& all, const MatrixKernels& kernels, const Convolution& shape,
                           const Filter& filter)
    : steps(kernels, shape),
      zeroPoint(filter.IsQuantized() ? filter.Shortfall() : 0),
      kernels_(&kernels),
      shape_(shape),
      type_(filter.Type()) {
    bytes = PackedBytes(Count() * PanelBytes());

    // A panel is the transpose of its channels' rows. A dense layer may store the transpose of those.
    const size_t depth = DepthOfFilter(shape);
    const size_t storedBytes = depth * type_.Size();
    const size_t rowBytes = steps.list.size() * kPlaneRowBytes;
    const bool hasColumns = shape.inputStride != 1;
    AlignedVector<std::byte> transposed(hasColumns ? kSquareSide * storedBytes : 0);
    AlignedVector<std::byte> rows(kSquareSide * rowBytes);
    std::vector<float> reals;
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
            WriteRow(filter, stored + channel * storedBytes, reals, &rows[channel * rowBytes]);
        }
        std::memset(rows.data() + channels * rowBytes, 0, (kSquareSide - channels) * rowBytes);
        all.transpose({.source = rows.data(),
                       .sourceStride = static_cast<ptrdiff_t>(rowBytes),
                       .target = bytes.Data() + panel * PanelBytes(),
                       .targetStride = kSquareSide * kernels.groupBytes,
                       .rows = kSquareSide,
                       .columns = rowBytes / kernels.groupBytes,
                       .elementBytes = kernels.groupBytes});
    }
}

/// Writes one channel's weights step after step, each padded with weights that stand for 0.
void MatrixPanels::WriteRow(const Filter& filter, const std::byte* stored, std::vector<float>& reals,
                            std::byte* row) const {
    if (kernels_->valueBytes == 1) {
        const auto less = static_cast<uint8_t>(filter.Type().offset + zeroPoint);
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
        const std::byte* packed = Panel(channel / kSquareSide).data() + channel % kSquareSide * group;
        for (const MatrixSteps::Step& step : steps.list) {
            for (size_t index = 0; index < step.count; ++index) {
                const auto weight = static_cast<int>(packed[index / group * group * kSquareSide + index % group]);
                static_cast<uint8_t*>(
                    elements)[channel * shape_.outputStride + (step.first + index) * shape_.inputStride] =
                    static_cast<uint8_t>(weight + zeroPoint + type_.offset);
            }
            packed += kPanelStepBytes;
        }
    }
}

std::shared_ptr<const MatrixWeights> MatrixWeights::Of(const MatrixKernels& kernels, const StageRequest& request) {
    const Product& product = request.product;
    const ProductConstants& constants = request.constants;
    return constants.WithBias<MatrixWeights>("squares", [&](const Filter& filter) {
        const std::shared_ptr<const void> reading = constants.Read();
        const auto pack = [&] { return MatrixPanels(*product.engine.kernels, kernels, product.shape, filter); };

        // Rounded weights can't stand in for the model's own, which another layer may need exactly.
        MatrixWeights weights{.kernels = kernels,
                              .panels = kernels.valueBytes == 1 ? constants.Weights<MatrixPanels>("squares", pack)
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
            header.multipliers[lane] = filter.Multiplier(channel);
            if (filter.IsQuantized()) {
                header.integers[lane] = static_cast<int32_t>(filter.QuantizedBias(channel, weights.padding));
                continue;
            }
            header.biases[lane] = filter.RealBias(channel);
            header.integers[lane] = filter.IsHybrid() ? SumOfSteps(filter, product.shape, channel) : 0;
        }
        return weights;
    });
}

} // namespace tenon::neon
