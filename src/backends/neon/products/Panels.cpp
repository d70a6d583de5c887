#include "neon/products/Panels.hpp"

#include "neon/products/Stage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>

namespace tenon::neon {
namespace {

/// Copies `count` weights that are `stride` apart, as the kernel's type.
template <typename Weight>
void CopyWeights(const Filter& filter, size_t first, size_t stride, size_t count, int32_t zeroPoint, std::byte* bytes) {
    auto* target = reinterpret_cast<Weight*>(bytes);
    const auto copy = [&](const auto* source, int32_t less) {
        for (size_t index = 0; index < count; ++index) {
            target[index] = static_cast<Weight>(source[first + index * stride] - less);
        }
    };
    if constexpr (std::is_same_v<Weight, float>) {
        for (size_t index = 0; index < count; ++index) {
            target[index] = filter.Real(first + index * stride);
        }
    } else if (filter.Type().type == DataType::QAsymmU8) {
        copy(static_cast<const uint8_t*>(filter.Data()), filter.Type().offset + zeroPoint);
    } else {
        copy(static_cast<const int8_t*>(filter.Data()), filter.Type().offset + zeroPoint);
    }
}

} // namespace

const ProductKernels& KernelsFor(const Kernels& kernels, const Layer& layer) {
    if (!layer.Input().IsQuantized()) {
        return layer.Input(1).IsQuantized() ? kernels.hybrid : kernels.floats;
    }
    return layer.Input().GetDataType() == DataType::QSymmS16 ? kernels.shorts : kernels.quantized;
}

void WriteHeader(const ProductLayout& layout, const Filter& filter, size_t channel, int32_t zero, std::byte* lane,
                 size_t apart) {
    const auto write = [&](auto bias, auto multiplier) {
        std::memcpy(lane, &bias, sizeof(bias));
        if (HeaderVectors(filter) == 2) {
            std::memcpy(lane + apart, &multiplier, sizeof(multiplier));
        }
    };
    if (!filter.IsQuantized()) {
        write(filter.RealBias(channel), filter.Multiplier(channel));
    } else if (layout.sumBytes == sizeof(double)) {
        write(static_cast<double>(filter.QuantizedBias(channel, zero)), double{filter.Multiplier(channel)});
    } else {
        write(static_cast<int32_t>(filter.QuantizedBias(channel, zero)), filter.Multiplier(channel));
    }
}

Panels::Panels(const Kernels& kernels, const ProductLayout& layout, const Convolution& shape, const Filter& filter,
               const PanelShape& panelShape)
    : segmentTaps(shape.groups == 1 && shape.x.dilation == 1 ? Reach(shape.x, panelShape.mergedPixels) : 1),
      segmentLength(segmentTaps * shape.GroupInputs()),
      steps(DivideUp(segmentLength, layout.group)),
      zeroPoint(layout.valueBytes == 1 ? filter.Shortfall() : 0),
      layout_(layout),
      shape_(shape),
      type_(filter.Type()) {
    CutIntoPanels(panelShape);

    // A panel is the transpose of its channels' rows, which are mostly the layer's own. A dense layer may also store
    // the transpose itself.
    const size_t stepBytes = layout.group * layout.weightBytes;
    const size_t allSteps = Segments() * steps;
    const size_t rowBytes = allSteps * stepBytes;
    const bool hasKernelsType = panelShape.mergedPixels == 1 && type_.Size() == layout.weightBytes &&
                                type_.type != DataType::QAsymmU8 && type_.offset == 0;
    const bool hasRows =
        hasKernelsType && shape.inputStride == 1 && shape.outputStride * layout.weightBytes == rowBytes;
    const bool hasColumns = hasKernelsType && layout.group == 1 && shape.inputStride == shape.outputChannels &&
                            shape.outputStride == 1 && allSteps == shape.inputChannels;
    const auto* stored = static_cast<const std::byte*>(filter.Data());
    AlignedVector<std::byte> rows(hasRows || hasColumns ? 0 : list[0].channels * rowBytes);
    for (const Panel& panel : list) {
        std::byte* target = bytes.Data() + panel.offset;
        if (WidthOf(panel) > panel.channels) {
            std::memset(target, 0, WidthOf(panel) * rowBytes);
        }
        if (hasColumns) {
            kernels.copyRows({.source = stored + panel.firstChannel * stepBytes,
                              .sourceStride = static_cast<ptrdiff_t>(shape.outputChannels * stepBytes),
                              .picks = nullptr,
                              .target = target,
                              .targetStride = WidthOf(panel) * stepBytes,
                              .rows = allSteps,
                              .rowBytes = panel.channels * stepBytes});
            continue;
        }
        for (size_t lane = 0; !hasRows && lane < panel.channels; ++lane) {
            WriteRow(filter, panel.firstChannel + lane, &rows[lane * rowBytes]);
        }
        const std::byte* source = hasRows ? stored + panel.firstChannel * rowBytes : rows.data();
        if (stepBytes > sizeof(uint64_t)) { // the widest element of a transpose
            for (size_t index = 0; index < panel.channels * allSteps; ++index) {
                std::memcpy(target + (index % allSteps * WidthOf(panel) + index / allSteps) * stepBytes,
                            source + index * stepBytes, stepBytes);
            }
            continue;
        }
        kernels.transpose({.source = source,
                           .sourceStride = static_cast<ptrdiff_t>(rowBytes),
                           .target = target,
                           .targetStride = WidthOf(panel) * stepBytes,
                           .rows = panel.channels,
                           .columns = allSteps,
                           .elementBytes = stepBytes});
    }
}

/// Vectors are shared out evenly, since a narrow panel is slower for each of its channels.
void Panels::CutIntoPanels(const PanelShape& panelShape) {
    const size_t rowBytes = Segments() * steps * layout_.group * layout_.weightBytes;
    const size_t channels = panelShape.mergedPixels * shape_.GroupOutputs();
    const size_t vectors = DivideUp(channels, layout_.lanes);
    const size_t count = DivideUp(vectors, panelShape.vectors);
    size_t size = 0;
    size_t lanes = 0;
    for (size_t group = 0; group < shape_.groups; ++group) {
        for (size_t panel = 0; panel < count; ++panel) {
            const size_t begin = DivideUp(vectors * panel, count) * layout_.lanes;
            const size_t end = DivideUp(vectors * (panel + 1), count) * layout_.lanes;
            list.push_back({.group = group,
                            .firstChannel = group * channels + begin,
                            .channels = std::min(end, channels) - begin,
                            .offset = size,
                            .lanesBefore = lanes});
            size += RoundUp((end - begin) * rowBytes, layout_.lanes * layout_.sumBytes);
            lanes += end - begin;
        }
    }
    bytes = PackedBytes(size);
}

Panels::Run Panels::RunOf(size_t channel, size_t segment) const {
    const size_t taps = std::min(segmentTaps, shape_.x.taps);
    const size_t inputs = shape_.GroupInputs();
    return {.first = shape_.WeightIndex(channel, 0, segment * taps, 0),
            .stride = inputs == 1 ? shape_.tapStride : shape_.inputStride,
            .count = taps * inputs};
}

/// Writes one channel's weights in a row, each segment padded with zeros to whole steps.
void Panels::WriteRow(const Filter& filter, size_t channel, std::byte* row) const {
    const auto copyIntegers = layout_.weightBytes == 1 ? CopyWeights<int8_t> : CopyWeights<int16_t>;
    const auto copy = layout_.weightBytes == sizeof(float) ? CopyWeights<float> : copyIntegers;
    const size_t segmentBytes = steps * layout_.group * layout_.weightBytes;
    const size_t shift = channel / shape_.outputChannels * shape_.x.stride * shape_.GroupInputs(); // of a merged pixel
    std::memset(row, 0, Segments() * segmentBytes);
    for (size_t segment = 0; segment < Segments(); ++segment) {
        std::byte* target = row + segment * segmentBytes;
        std::memset(target, -zeroPoint, segmentLength);
        const Run run = RunOf(channel % shape_.outputChannels, segment);
        copy(filter, run.first, run.stride, run.count, zeroPoint, target + shift * layout_.weightBytes);
    }
}

void Panels::Unpack(void* elements) const {
    const auto restore = [&](const std::byte* weights, size_t from, size_t to) {
        if (layout_.weightBytes == sizeof(float)) {
            type_.StoreReal(elements, to, reinterpret_cast<const float*>(weights)[from]);
            return;
        }
        const int weight = layout_.weightBytes == 1 ? int{reinterpret_cast<const int8_t*>(weights)[from]}
                                                    : reinterpret_cast<const int16_t*>(weights)[from];
        static_cast<uint8_t*>(elements)[to] = static_cast<uint8_t>(weight + zeroPoint + type_.offset);
    };

    const size_t group = layout_.group;
    for (const Panel& panel : list) {
        const size_t end = std::min(panel.firstChannel + panel.channels, shape_.outputChannels);
        for (size_t channel = panel.firstChannel; channel < end; ++channel) {
            for (size_t segment = 0; segment < Segments(); ++segment) {
                const Run run = RunOf(channel, segment);
                for (size_t index = 0; index < run.count; ++index) {
                    const size_t step = segment * steps + index / group;
                    restore(bytes.Data() + panel.offset,
                            (step * WidthOf(panel) + channel - panel.firstChannel) * group + index % group,
                            run.first + index * run.stride);
                }
            }
        }
    }
}

PanelsWithHeaders::PanelsWithHeaders(const Kernels& kernels, const ProductLayout& layout,
                                     const ProductConstants& constants, const Convolution& shape, const Filter& filter,
                                     const PanelShape& panelShape, int32_t zero)
    : bytesOfLane_(HeaderVectors(filter) * layout.sumBytes) {
    const std::string name =
        fmt::format("panels {} {} {} {} {} {} {}", layout.lanes, layout.group, layout.valueBytes, layout.weightBytes,
                    layout.sumBytes, panelShape.vectors, panelShape.mergedPixels);
    panels_ = constants.Weights<Panels>(name, [&] { return Panels(kernels, layout, shape, filter, panelShape); });

    const Panels::Panel& last = panels_->list.back();
    headers_.resize((last.lanesBefore + RoundUp(last.channels, layout.lanes)) * bytesOfLane_);
    for (const Panels::Panel& panel : panels_->list) {
        std::byte* header = &headers_[panel.lanesBefore * bytesOfLane_];
        for (size_t lane = 0; lane < panel.channels; ++lane) {
            WriteHeader(layout, filter, (panel.firstChannel + lane) % shape.outputChannels, zero,
                        header + lane * layout.sumBytes, RoundUp(panel.channels, layout.lanes) * layout.sumBytes);
        }
    }
}

} // namespace tenon::neon
