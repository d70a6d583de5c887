#include "neon/products/Panels.hpp"

#include "neon/products/Stage.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>

namespace tenon::neon {
namespace {

/// Copies `count` weights that are `stride` apart, as the kernel's type.
template <typename Weight>
void CopyWeights(const Filter& filter, size_t first, size_t stride, size_t count, int32_t shortfall, std::byte* bytes) {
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
        copy(static_cast<const uint8_t*>(filter.Data()), filter.Type().offset + shortfall);
    } else {
        copy(static_cast<const int8_t*>(filter.Data()), filter.Type().offset + shortfall);
    }
}

/// Writes one channel's weights in a row, each segment padded with zeros to whole steps.
void WriteRow(const Panels& panels, const ProductLayout& layout, const Convolution& shape, const Filter& filter,
              size_t channel, std::span<std::byte> row) {
    const auto copyIntegers = layout.weightBytes == 1 ? CopyWeights<int8_t> : CopyWeights<int16_t>;
    const auto copy = layout.weightBytes == sizeof(float) ? CopyWeights<float> : copyIntegers;
    const size_t taps = std::min(panels.segmentTaps, shape.x.taps);
    const size_t inputs = shape.GroupInputs();
    const size_t shift = channel / shape.outputChannels * shape.x.stride * inputs; // of a folded output
    std::ranges::fill(row, std::byte{});
    for (size_t segment = 0; segment * taps < shape.y.taps * shape.x.taps; ++segment) {
        std::byte* target = &row[segment * panels.steps * layout.group * layout.weightBytes];
        std::memset(target, -panels.shortfall, panels.segmentLength);
        // Within a segment, a weight's place in the layer's tensor goes up evenly.
        copy(filter, shape.WeightIndex(channel % shape.outputChannels, 0, segment * taps, 0),
             inputs == 1 ? shape.tapStride : shape.inputStride, taps * inputs, panels.shortfall,
             target + shift * layout.weightBytes);
    }
}

} // namespace

PackedBytes::PackedBytes(size_t size) : bytes_(static_cast<std::byte*>(AllocateCounted(size)), Delete{size}) {
    // One call for all its pages is quicker than a fault for each. Linux before 5.14 declines, and the faults follow.
    const auto page = static_cast<size_t>(getpagesize());
    void* start = Data();
    if (std::align(page, 2 * page, start, size) != nullptr) {
        madvise(start, size, MADV_POPULATE_WRITE);
    }
}

const ProductKernels& KernelsFor(const Kernels& kernels, const Layer& layer) {
    if (!layer.Input().IsQuantized()) {
        return layer.Input(1).IsQuantized() ? kernels.hybrid : kernels.floats;
    }
    return layer.Input().GetDataType() == DataType::QSymmS16 ? kernels.wide : kernels.quantized;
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
               const Choices& choices)
    : segmentTaps(shape.groups == 1 && shape.x.dilation == 1 ? Reach(shape.x, choices.fold) : 1),
      segmentLength(segmentTaps * shape.GroupInputs()),
      steps(DivideUp(segmentLength, layout.group)),
      shortfall(layout.valueBytes == 1 ? filter.Shortfall() : 0) {
    const size_t headerBytes = HeaderVectors(filter) * layout.sumBytes;
    const size_t stepBytes = layout.group * layout.weightBytes;
    const size_t allSteps = shape.y.taps * DivideUp(shape.x.taps, segmentTaps) * steps;
    const size_t rowBytes = allSteps * stepBytes;

    // Vectors are shared out evenly, since a narrow panel is slower for each of its channels.
    const size_t channels = choices.fold * shape.GroupOutputs();
    const size_t vectors = DivideUp(channels, layout.lanes);
    const size_t count = DivideUp(vectors, choices.vectors);
    size_t size = 0;
    for (size_t group = 0; group < shape.groups; ++group) {
        for (size_t panel = 0; panel < count; ++panel) {
            const size_t begin = DivideUp(vectors * panel, count) * layout.lanes;
            const size_t end = DivideUp(vectors * (panel + 1), count) * layout.lanes;
            list.push_back({group, group * channels + begin, std::min(end, channels) - begin, size});
            size += RoundUp((end - begin) * (headerBytes + rowBytes), layout.lanes * layout.sumBytes);
        }
    }
    bytes = PackedBytes(size);

    // A panel is the transpose of its channels' rows, which are mostly the layer's own.
    const ElementType& type = filter.Type();
    const bool areAsStored = choices.fold == 1 && shape.inputStride == 1 &&
                             shape.outputStride * layout.weightBytes == rowBytes && type.Size() == layout.weightBytes &&
                             type.type != DataType::QAsymmU8 && type.offset == 0;
    AlignedVector<std::byte> rows(areAsStored ? 0 : list[0].channels * rowBytes);
    for (const Panel& panel : list) {
        const size_t width = RoundUp(panel.channels, layout.lanes);
        std::byte* header = bytes.Data() + panel.offset;
        std::memset(header, 0, width == panel.channels ? 0 : width * (headerBytes + rowBytes));
        for (size_t lane = 0; lane < panel.channels; ++lane) {
            const size_t channel = panel.firstChannel + lane;
            WriteHeader(layout, filter, channel % shape.outputChannels, choices.zero, header + lane * layout.sumBytes,
                        width * layout.sumBytes);
            if (!areAsStored) {
                WriteRow(*this, layout, shape, filter, channel, {&rows[lane * rowBytes], rowBytes});
            }
        }
        kernels.transpose(
            {areAsStored ? static_cast<const std::byte*>(filter.Data()) + panel.firstChannel * rowBytes : rows.data(),
             static_cast<ptrdiff_t>(rowBytes), header + width * headerBytes, width * stepBytes, panel.channels,
             allSteps, stepBytes});
    }
}

} // namespace tenon::neon
