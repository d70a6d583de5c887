#include "cl/layers/ProductWeights.hpp"

#include "cl/tuning/Tiling.hpp"

#include <tenon/backend/Filter.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace tenon::opencl {
namespace {

/// Rounds to the 11 significant bits that a matrix instruction reads of a float.
float RoundToTf32(float value) {
    constexpr uint32_t kDropped = (1U << 13) - 1;
    const uint32_t rounded = (std::bit_cast<uint32_t>(value) + kDropped / 2 + 1) & ~kDropped;
    return std::isfinite(value) ? std::bit_cast<float>(rounded) : value;
}

/// Calls `fill` with a function store(position, index) that writes the filter's weight `index` in the array's type.
template <typename Fill>
void StoreWeights(Array& packed, const Filter& filter, Fill fill) {
    const auto fillWith = [&](auto* elements, auto convert) {
        fill([elements, convert](size_t position, size_t index) { elements[position] = convert(index); });
    };
    const int32_t shift = filter.IsHybrid() ? 0 : filter.Shortfall();
    switch (packed.Info().GetDataType()) {
    case DataType::Float32:
        fillWith(static_cast<float*>(packed.Data()), [&](size_t index) { return filter.Real(index); });
        break;
    case DataType::Float16:
        fillWith(static_cast<uint16_t*>(packed.Data()),
                 [&](size_t index) { return HalfFromFloat(filter.Real(index)); });
        break;
    case DataType::Int16:
        fillWith(static_cast<int16_t*>(packed.Data()),
                 [&](size_t index) { return static_cast<int16_t>(filter.Steps(index)); });
        break;
    default:
        fillWith(static_cast<int8_t*>(packed.Data()),
                 [&](size_t index) { return static_cast<int8_t>(filter.Steps(index) - shift); });
    }
}

/// Calls `visit(channel, tap, input)` for each weight, some channels at a time. So both the layer's weights and the
/// packed ones are passed over in whole cache lines, whichever of them has its channels last.
template <typename Visit>
void ForEachWeight(const Convolution& shape, size_t firstChannel, size_t endChannel, Visit visit) {
    constexpr size_t kChannelsAtOnce = 16;
    const size_t inputs = shape.GroupInputs();
    for (size_t first = firstChannel; first < endChannel; first += kChannelsAtOnce) {
        const size_t end = std::min(first + kChannelsAtOnce, endChannel);
        for (size_t tap = 0; tap < shape.y.taps * shape.x.taps; ++tap) {
            for (size_t input = 0; input < inputs; ++input) {
                for (size_t channel = first; channel < end; ++channel) {
                    visit(channel, tap, input);
                }
            }
        }
    }
}

/// An array with an element for each channel, in which each group's are padded.
template <typename Store>
Array ByChannel(const Convolution& shape, DataType type, size_t columnMultiple, Store store) {
    const size_t outputs = shape.GroupOutputs();
    const size_t columns = RoundUp(outputs, columnMultiple);
    Array values({ShapeOf({shape.groups * columns}), type});
    for (size_t channel = 0; channel < shape.outputChannels; ++channel) {
        store(values.Data(), channel / outputs * columns + channel % outputs, channel);
    }
    return values;
}

} // namespace

template <typename Pack>
Packing ProductWeights::Describe(const std::string& layout, size_t sources, Pack pack) const {
    const Convolution shape(layer_);
    const auto constants = std::span(layer_.inputs).subspan(1, std::min(sources, layer_.inputs.size() - 1));
    return {.sources = {constants.begin(), constants.end()},
            .layout = fmt::format("{} for {} in {} groups, channels {} apart", layout, NameOf(layer_.type),
                                  shape.groups, shape.outputStride),
            .pack = [store = store_, layer = layer_, shape, pack] {
                const std::shared_ptr<const void> weights = store.Read(layer.inputs[1]);
                const std::shared_ptr<const void> bias = store.Read(layer.inputs.back());
                return pack(shape, Filter(layer));
            }};
}

std::shared_ptr<const int32_t> ProductWeights::Shift() const {
    return store_.Get<int32_t>({layer_.inputs[1]}, "shift", [&] {
        const std::shared_ptr<const void> weights = store_.Read(layer_.inputs[1]);
        return Filter(layer_).Shortfall();
    });
}

Packing ProductWeights::ForDirectProduct(DataType word) const {
    const auto pack = [word](const Convolution& shape, const Filter& filter) {
        const size_t inWord = word == DataType::Signed32 ? 4 : 1;
        const size_t words = DivideUp(shape.GroupInputs(), inWord);
        const size_t taps = shape.y.taps * shape.x.taps;
        const size_t outputs = shape.GroupOutputs();
        const size_t columns = RoundUp(outputs, 4);
        Array packed({ShapeOf({shape.groups * taps * words * columns}), word});
        StoreWeights(packed, filter, [&](auto store) {
            for (size_t group = 0; group < shape.groups; ++group) {
                const size_t first = group * outputs;
                ForEachWeight(shape, first, first + outputs, [&](size_t channel, size_t tap, size_t input) {
                    const size_t place = ((group * taps + tap) * words + input / inWord) * columns + channel - first;
                    store(place * inWord + input % inWord, shape.WeightIndex(channel, 0, tap, input));
                });
            }
        });
        return packed;
    };
    return Describe(fmt::format("words of {}", NameOf(word)), 1, pack);
}

Packing ProductWeights::ForStagedProduct(DataType factor, bool roundsToTf32) const {
    const auto pack = [factor, roundsToTf32](const Convolution& shape, const Filter& filter) {
        const size_t inputs = shape.GroupInputs();
        const size_t depth = RoundUp(shape.y.taps * shape.x.taps * inputs, kChunkBytes / GetDataTypeSize(factor));
        Array packed({ShapeOf({shape.outputChannels, depth}), factor});
        StoreWeights(packed, filter, [&](auto store) {
            const auto copy = [&](size_t channel, size_t tap, size_t input) {
                store(channel * depth + tap * inputs + input, shape.WeightIndex(channel, 0, tap, input));
            };
            if (shape.inputStride != 1) {
                ForEachWeight(shape, 0, shape.outputChannels, copy);
                return;
            }
            for (size_t channel = 0; channel < shape.outputChannels; ++channel) {
                ForEachWeight(shape, channel, channel + 1, copy);
            }
        });
        if (roundsToTf32) {
            std::ranges::transform(packed.As<float>(), packed.As<float>().begin(), RoundToTf32);
        }
        return packed;
    };
    return Describe(fmt::format("rows of {}", roundsToTf32 ? "TF32" : NameOf(factor)), 1, pack);
}

Packing ProductWeights::ForDepthwise(DataType type) const {
    const auto pack = [type](const Convolution& shape, const Filter& filter) {
        Array packed({ShapeOf({shape.y.taps, shape.x.taps, shape.outputChannels}), type});
        StoreWeights(packed, filter, [count = packed.Count()](auto store) {
            for (size_t index = 0; index < count; ++index) {
                store(index, index);
            }
        });
        return packed;
    };
    return Describe(fmt::format("taps of {}", NameOf(type)), 1, pack);
}

Packing ProductWeights::Bias(DataType type, size_t columnMultiple, int32_t zero) const {
    const auto pack = [type, columnMultiple, zero](const Convolution& shape, const Filter& filter) {
        return ByChannel(shape, type, columnMultiple, [&](void* bias, size_t column, size_t channel) {
            if (filter.IsQuantized()) {
                ElementType(type).StoreInteger(bias, column, filter.QuantizedBias(channel, zero), ConvertPolicy::Wrap);
            } else {
                static_cast<float*>(bias)[column] = filter.RealBias(channel);
            }
        });
    };
    return Describe(fmt::format("bias of {} by {}, for the zero {} and the scale {:a}", NameOf(type), columnMultiple,
                                zero, ElementType(layer_.Input()).scale),
                    2, pack);
}

Packing ProductWeights::Multipliers(size_t columnMultiple) const {
    const auto pack = [columnMultiple](const Convolution& shape, const Filter& filter) {
        return ByChannel(shape, DataType::Float32, columnMultiple,
                         [&](void* multipliers, size_t column, size_t channel) {
                             static_cast<float*>(multipliers)[column] = filter.Multiplier(channel);
                         });
    };
    return Describe(fmt::format("multipliers by {}, from {} {:a} to {:a}", columnMultiple,
                                NameOf(layer_.Input().GetDataType()), ElementType(layer_.Input()).scale,
                                ElementType(layer_.Output()).scale),
                    1, pack);
}

} // namespace tenon::opencl
