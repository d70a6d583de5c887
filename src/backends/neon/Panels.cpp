#include "Panels.hpp"

#include <algorithm>
#include <cstring>

namespace tenon::neon {
namespace {

/// Writes one channel's weights into its lane of a panel that is `width` channels wide.
template <typename Value, typename Read>
void PackChannel(const Panels& panels, const Convolution& shape, size_t group, size_t width, std::byte* lane,
                 Read read) {
    auto* target = reinterpret_cast<Value*>(lane);
    for (size_t tap = 0; tap < shape.y.taps * shape.x.taps; tap += panels.segmentTaps) {
        // Within a segment, a weight's place in the layer's tensor goes up evenly.
        const size_t first = tap * shape.tapStride;
        for (size_t start = 0; start < panels.segmentLength; start += group, target += width * group) {
            for (size_t member = 0; member < std::min(group, panels.segmentLength - start); ++member) {
                target[member] = static_cast<Value>(read(first + (start + member) * shape.inputStride));
            }
        }
    }
}

} // namespace

const ProductKernels& KernelsFor(const Kernels& kernels, const Layer& layer) {
    if (!layer.Input().IsQuantized()) {
        return layer.Input(1).IsQuantized() ? kernels.hybrid : kernels.floats;
    }
    return layer.Input().GetDataType() == DataType::QSymmS16 ? kernels.wide : kernels.quantized;
}

void WriteHeader(const ProductKernels& kernels, const Filter& filter, size_t channel, int32_t zero, std::byte* lane,
                 size_t apart) {
    const auto write = [&](auto bias, auto multiplier) {
        std::memcpy(lane, &bias, sizeof(bias));
        if (HeaderVectors(filter) == 2) {
            std::memcpy(lane + apart, &multiplier, sizeof(multiplier));
        }
    };
    if (!filter.IsQuantized()) {
        write(filter.RealBias(channel), filter.Multiplier(channel));
    } else if (kernels.sumBytes == sizeof(double)) {
        write(static_cast<double>(filter.QuantizedBias(channel, zero)), double{filter.Multiplier(channel)});
    } else {
        write(static_cast<int32_t>(filter.QuantizedBias(channel, zero)), filter.Multiplier(channel));
    }
}

Panels::Panels(const ProductKernels& kernels, const Convolution& shape, const Filter& filter, int32_t zero)
    : segmentTaps(shape.groups == 1 && shape.x.dilation == 1 ? shape.x.taps : 1),
      segmentLength(segmentTaps * shape.GroupInputs()),
      steps(DivideUp(segmentLength, kernels.group)) {
    if (kernels.valueBytes == 1) {
        shortfall = filter.Shortfall();
    }

    // Vectors are shared out evenly, since a narrow panel is slower for each of its channels.
    const size_t headerBytes = HeaderVectors(filter) * kernels.sumBytes;
    const size_t channelBytes =
        headerBytes + shape.y.taps * shape.x.taps / segmentTaps * steps * kernels.group * kernels.weightBytes;
    const size_t vectors = DivideUp(shape.GroupOutputs(), kernels.lanes);
    const size_t count = DivideUp(vectors, kernels.panelVectors);
    size_t size = 0;
    for (size_t group = 0; group < shape.groups; ++group) {
        for (size_t panel = 0; panel < count; ++panel) {
            const size_t begin = DivideUp(vectors * panel, count) * kernels.lanes;
            const size_t end = DivideUp(vectors * (panel + 1), count) * kernels.lanes;
            list.push_back(
                {group, group * shape.GroupOutputs() + begin, std::min(end, shape.GroupOutputs()) - begin, size});
            size += (end - begin) * channelBytes;
        }
    }

    bytes.resize(size);
    for (const Panel& panel : list) {
        const size_t width = RoundUp(panel.channels, kernels.lanes);
        std::byte* header = &bytes[panel.offset];
        for (size_t lane = 0; lane < panel.channels; ++lane) {
            const size_t channel = panel.firstChannel + lane;
            const size_t start = channel * shape.outputStride;
            std::byte* weights = header + width * headerBytes + lane * kernels.group * kernels.weightBytes;
            WriteHeader(kernels, filter, channel, zero, header + lane * kernels.sumBytes, width * kernels.sumBytes);
            if (kernels.weightBytes == sizeof(float)) {
                PackChannel<float>(*this, shape, kernels.group, width, weights,
                                   [&](size_t index) { return filter.Real(start + index); });
                continue;
            }

            const auto read = [&](size_t index) { return filter.Steps(start + index) - shortfall; };
            const auto pack =
                kernels.weightBytes == 1 ? PackChannel<int8_t, decltype(read)> : PackChannel<int16_t, decltype(read)>;
            pack(*this, shape, kernels.group, width, weights, read);
        }
    }
}

} // namespace tenon::neon
