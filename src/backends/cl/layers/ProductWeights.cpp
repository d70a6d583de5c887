#include "cl/layers/ProductWeights.hpp"

#include "cl/layers/Narrowing.hpp"

#include <tenon/backend/Filter.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace tenon::opencl {
namespace {

/// Calls `fill` with a function store(position, index) that writes the filter's weight `index` in the array's type.
template <typename Fill>
void StoreWeights(Array& packed, const Convolution& shape, const Filter& filter, Fill fill) {
    const auto fillWith = [&](auto* elements, auto convert) {
        fill([elements, convert](size_t position, size_t index) { elements[position] = convert(index); });
    };
    const auto copyFrom = [&]<typename Element>(const Element* weights) {
        fillWith(static_cast<Element*>(packed.Data()), [weights](size_t index) { return weights[index]; });
    };
    const size_t count = shape.outputChannels * shape.y.taps * shape.x.taps * shape.GroupInputs();
    const DataType from = filter.Type().type;
    const DataType to = packed.Info().GetDataType();
    if (from == DataType::Float32 && to == DataType::Float32) {
        copyFrom(static_cast<const float*>(filter.Data()));
    } else if (from == DataType::Float16 && to == DataType::Float16) {
        copyFrom(static_cast<const uint16_t*>(filter.Data()));
    } else if (from == DataType::Float32 && to == DataType::Float16) {
        AlignedVector<uint16_t> halves(count);
        NarrowToHalves({static_cast<const float*>(filter.Data()), count}, halves.data());
        copyFrom(halves.data());
    } else if (to == DataType::Float16) {
        fillWith(static_cast<uint16_t*>(packed.Data()),
                 [&](size_t index) { return HalfFromFloat(filter.Real(index)); });
    } else if (to == DataType::Float32) {
        fillWith(static_cast<float*>(packed.Data()), [&](size_t index) { return filter.Real(index); });
    } else if (to == DataType::Int16) {
        fillWith(static_cast<int16_t*>(packed.Data()),
                 [&](size_t index) { return static_cast<int16_t>(filter.Steps(index)); });
    } else {
        const int32_t shift = filter.IsHybrid() ? 0 : filter.Shortfall();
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

const char* FactorName(Factors factors) { return factors.IsTf32() ? "TF32" : NameOf(factors.type); }

/// As [channel][tap][input], with each channel padded to a multiple of so many bytes.
Array RowsOfChannels(const Convolution& shape, const Filter& filter, Factors factors, size_t multipleBytes) {
    const size_t inputs = shape.GroupInputs();
    const size_t taps = shape.y.taps * shape.x.taps;
    const size_t depth = RoundUp(taps * inputs, multipleBytes / GetDataTypeSize(factors.type));
    Array packed({ShapeOf({shape.outputChannels, depth}), factors.type});
    StoreWeights(packed, shape, filter, [&](auto store) {
        if (shape.inputStride != 1) {
            ForEachWeight(shape, 0, shape.outputChannels, [&](size_t channel, size_t tap, size_t input) {
                store(channel * depth + tap * inputs + input, shape.WeightIndex(channel, 0, tap, input));
            });
            return;
        }
        for (size_t row = 0; row < shape.outputChannels * taps; ++row) {
            const size_t position = row / taps * depth + row % taps * inputs;
            const size_t index = shape.WeightIndex(row / taps, 0, row % taps, 0);
            for (size_t input = 0; input < inputs; ++input) {
                store(position + input, index + input);
            }
        }
    });
    if (factors.IsTf32()) {
        RoundToTf32({packed.As<float>().data(), packed.Count()});
    }
    return packed;
}

using HalvesOfAPiece = std::array<uint16_t, kPieceBytes / 2>;

/// A work-item that narrows floats pairs the same word of two pieces of them.
void InterleavePieces(std::span<HalvesOfAPiece> pieces) {
    for (HalvesOfAPiece& piece : pieces) {
        piece = {piece[0], piece[4], piece[1], piece[5], piece[2], piece[6], piece[3], piece[7]};
    }
}

/// From [group][channel][turn] to [group][turn][channel], with piece p of channel c in place p ^ c % 8.
Array TurnsOfChannels(const Convolution& shape, const Array& rows) {
    constexpr size_t kPieces = kTurnBytes / kPieceBytes;
    const size_t outputs = shape.GroupOutputs();
    const size_t turns = rows.Bytes() / kTurnBytes / shape.outputChannels;
    Array packed(rows.Info());
    const auto* source = static_cast<const std::byte*>(rows.Data());
    for (size_t channel = 0; channel < shape.outputChannels; ++channel) {
        for (size_t piece = 0; piece < turns * kPieces; ++piece, source += kPieceBytes) {
            const size_t line = (channel / outputs * turns + piece / kPieces) * outputs + channel % outputs;
            const size_t place = line * kPieces + (piece ^ (channel % outputs)) % kPieces;
            std::memcpy(static_cast<std::byte*>(packed.Data()) + place * kPieceBytes, source, kPieceBytes);
        }
    }
    return packed;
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
        StoreWeights(packed, shape, filter, [&](auto store) {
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

Packing ProductWeights::ForStagedProduct(Factors factors) const {
    const auto pack = [factors](const Convolution& shape, const Filter& filter) {
        return RowsOfChannels(shape, filter, factors, kChunkBytes);
    };
    return Describe(fmt::format("rows of {}", FactorName(factors)), 1, pack);
}

Packing ProductWeights::ForWarpgroupProduct(Factors factors) const {
    const bool narrowsInput = ElementType(layer_.Input()).Size() > GetDataTypeSize(factors.type);
    const auto pack = [factors, narrowsInput](const Convolution& shape, const Filter& filter) {
        Array rows = RowsOfChannels(shape, filter, factors, kTurnBytes);
        if (narrowsInput) {
            InterleavePieces({static_cast<HalvesOfAPiece*>(rows.Data()), rows.Bytes() / kPieceBytes});
        }
        return TurnsOfChannels(shape, rows);
    };
    return Describe(fmt::format("{}turns of {}", narrowsInput ? "interleaved " : "", FactorName(factors)), 1, pack);
}

Packing ProductWeights::ForDepthwise(DataType type) const {
    const auto pack = [type](const Convolution& shape, const Filter& filter) {
        Array packed({ShapeOf({shape.y.taps, shape.x.taps, shape.outputChannels}), type});
        StoreWeights(packed, shape, filter, [count = packed.Count()](auto store) {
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

Packing SideBySide(std::vector<Packing> packings, size_t rows) {
    if (packings.size() == 1) {
        return std::move(packings[0]);
    }
    Packing joined{.sources = {}, .layout = fmt::format("{} rows", rows), .pack = nullptr};
    for (const Packing& packing : packings) {
        joined.sources.insert(joined.sources.end(), packing.sources.begin(), packing.sources.end());
        joined.layout += fmt::format("; {} from {}", packing.layout, packing.sources.size());
    }
    joined.pack = [packings = std::move(packings), rows] {
        std::vector<Array> parts;
        size_t count = 0;
        for (const Packing& packing : packings) {
            count += parts.emplace_back(packing.pack()).Count();
        }
        Array whole({ShapeOf({count}), parts[0].Info().GetDataType()});
        auto* target = static_cast<std::byte*>(whole.Data());
        for (size_t row = 0; row < rows; ++row) {
            for (const Array& part : parts) {
                const size_t bytes = part.Bytes() / rows;
                target = std::copy_n(static_cast<const std::byte*>(part.Data()) + row * bytes, bytes, target);
            }
        }
        return whole;
    };
    return joined;
}

} // namespace tenon::opencl
