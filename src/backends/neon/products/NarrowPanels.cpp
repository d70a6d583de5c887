#include "neon/products/NarrowPanels.hpp"

#include <tenon/backend/NarrowProducts.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

namespace tenon::neon {
namespace {

constexpr size_t kWordBytes = 4;
constexpr uint32_t kTopBitsOfBytes = 0x80808080;

template <typename T>
T ReadAt(const void* address) {
    T value;
    std::memcpy(&value, address, sizeof(T));
    return value;
}

template <typename T>
void WriteAt(void* address, T value) {
    std::memcpy(address, &value, sizeof(T));
}

template <typename T>
std::span<const T> ElementsOf(const Operand& constant) {
    return {static_cast<const T*>(constant.constant.get()), constant.info.GetNumElements()};
}

bool IsBrainFloat(float value) { return (std::bit_cast<uint32_t>(value) & 0xFFFF) == 0; }

bool IsHalf(float value) {
    return std::bit_cast<uint32_t>(FloatFromHalf(HalfFromFloat(value))) == std::bit_cast<uint32_t>(value);
}

/// The narrowest type that holds each of them exactly. Scales are a fifth of a matrix of nibbles.
Stored NarrowestFor(std::span<const float> values) {
    if (std::ranges::all_of(values, IsBrainFloat)) {
        return Stored::BrainFloats;
    }
    return std::ranges::all_of(values, IsHalf) ? Stored::Halves : Stored::Floats;
}

void WriteReal(Stored stored, std::byte* address, float value) {
    if (stored == Stored::Floats) {
        WriteAt(address, value);
    } else if (stored == Stored::Halves) {
        WriteAt(address, HalfFromFloat(value));
    } else {
        WriteAt(address, static_cast<uint16_t>(std::bit_cast<uint32_t>(value) >> 16));
    }
}

float ReadReal(Stored stored, const std::byte* address) {
    if (stored == Stored::Floats) {
        return ReadAt<float>(address);
    }
    const auto bits = ReadAt<uint16_t>(address);
    return stored == Stored::Halves ? FloatFromHalf(bits) : std::bit_cast<float>(uint32_t{bits} << 16);
}

/// The inputs that panels stand for, from input 1 on.
std::vector<Operand> PackedConstants(const Layer& layer) {
    size_t count = 1;
    if (layer.type == LayerType::BlockDense) {
        count = BlockMatrix(layer).hasZeroPoints ? 3 : 2;
    }
    const auto constants = std::span(layer.inputs).subspan(1, count);
    return {constants.begin(), constants.end()};
}

/// What the panels depend on besides those.
std::string NameOfLayout(const Layer& layer) {
    if (layer.type == LayerType::BlockDense) {
        const BlockMatrix matrix(layer);
        return fmt::format("blocks of {} bits, {} deep", matrix.bits, matrix.depth);
    }
    return layer.type == LayerType::IntegerDense ? "integers"
                                                 : fmt::format("reals {} apart", Convolution(layer).outputStride);
}

} // namespace

std::shared_ptr<const NarrowPanels> NarrowPanels::Of(const Kernels& kernels, const WeightStore& store,
                                                     const Layer& layer) {
    const std::vector<Operand> constants = PackedConstants(layer);
    std::vector<std::shared_ptr<const void>> readings;
    const auto panels = store.Get<NarrowPanels>(constants, NameOfLayout(layer), [&] {
        for (const Operand& constant : constants) {
            readings.push_back(store.Read(constant));
        }
        return NarrowPanels(kernels, layer);
    });
    for (size_t index = 0; index < constants.size(); ++index) {
        store.Replace(constants[index], [panels, index](void* elements) { panels->Unpack(index + 1, elements); });
    }
    return panels;
}

NarrowPanels::NarrowPanels(const Kernels& kernels, const Layer& layer)
    : width(kernels.widening->panelWidth), type_(layer.type), weightType_(layer.Input(1).GetDataType()) {
    if (type_ == LayerType::IntegerDense) {
        PackIntegers(layer, kernels.bytes->takesSignedWeights);
    } else if (type_ == LayerType::BlockDense) {
        PackBlocks(layer, kernels.bytes->takesSignedWeights);
    } else {
        PackReals(layer);
    }
}

void NarrowPanels::Allocate(size_t scaleBits) {
    layout.zeroPointsOffset = width * scaleBits / 8;
    layout.weightsOffset = layout.zeroPointsOffset + (layout.hasZeroPoints ? width : 0);
    blockBytes_ = layout.weightsOffset + width * layout.blockSize * BitsOf(layout.weights) / 8;
    bytes_ = PackedBytes(Count() * layout.blocks * blockBytes_);
    if (channels % width != 0 || layout.depth % layout.blockSize != 0) {
        std::memset(bytes_.Data(), 0, bytes_.Size());
    }
}

/// For panels of one block without scales.
template <typename Visit>
void NarrowPanels::ForEachWeight(Visit visit) const {
    const size_t elementBytes = BitsOf(layout.weights) / 8;
    const size_t laneBytes = layout.weights == Stored::Bytes ? kWordBytes : elementBytes;
    const size_t inLane = laneBytes / elementBytes;
    const size_t stride = channelStride_;
    for (size_t first = 0; first < channels; first += width) {
        const size_t lanes = std::min(width, channels - first);
        std::byte* panel = bytes_.Data() + first / width * blockBytes_;
        for (size_t place = 0; place < layout.depth; ++place) {
            std::byte* row = panel + place / inLane * width * laneBytes + place % inLane;
            const size_t start = place * depthStride_ + first * stride;
            for (size_t lane = 0; lane < lanes; ++lane) {
                visit(start + lane * stride, row + lane * laneBytes, first + lane);
            }
        }
    }
}

template <typename Visit>
void NarrowPanels::ForEachOfBlocks(size_t offset, size_t elementBytes, Visit visit) const {
    const size_t blocks = layout.blocks;
    for (size_t first = 0; first < channels; first += width) {
        const size_t lanes = std::min(width, channels - first);
        for (size_t block = 0; block < blocks; ++block) {
            std::byte* row = bytes_.Data() + (first / width * blocks + block) * blockBytes_ + offset;
            for (size_t lane = 0; lane < lanes; ++lane) {
                visit((first + lane) * blocks + block, row + lane * elementBytes);
            }
        }
    }
}

template <typename Visit>
void NarrowPanels::ForEachWord(Visit visit) const {
    const size_t words = layout.blockSize * BitsOf(layout.weights) / 8 / kWordBytes;
    ForEachOfBlocks(layout.weightsOffset, kWordBytes, [&, apart = width * kWordBytes](size_t block, std::byte* first) {
        for (size_t word = 0; word < words; ++word) {
            visit(block * words + word, first + word * apart);
        }
    });
}

void NarrowPanels::PackIntegers(const Layer& layer, bool asSigned) {
    const Dims dims = DimsOf(layer.Input(1));
    channels = depthStride_ = dims[1];
    layout = {.weights = Stored::Bytes, .depth = dims[0], .blockSize = RoundUp(dims[0], kNarrowStep)};
    Allocate(0);
    const bool isSigned = weightType_ == DataType::Int8;
    if (isSigned != asSigned) {
        flip_ = kTopBitsOfBytes;
        shift = isSigned ? 128 : -128;
    }

    // Weights are summed as their distances from the type's lowest value.
    const uint32_t lowest = asSigned ? static_cast<uint32_t>(INT8_MIN) : 0;
    std::vector<uint32_t> sums(channels, lowest * static_cast<uint32_t>(layout.depth));
    ForEachWeight([weights = ElementsOf<uint8_t>(layer.inputs[1]).data(), sum = sums.data(), flip = flip_,
                   toDistance = isSigned ? 0x80U : 0U](size_t index, std::byte* address, size_t channel) {
        const uint8_t weight = weights[index];
        *address = static_cast<std::byte>(weight ^ flip);
        sum[channel] += weight ^ toDistance;
    });
    totals.assign(sums.begin(), sums.end());
}

void NarrowPanels::PackBlocks(const Layer& layer, bool asSigned) {
    const BlockMatrix matrix(layer);
    const std::span<const float> scales = ElementsOf<float>(layer.inputs[2]);
    channels = matrix.channels;
    layout = {.weights = matrix.bits == 4 ? Stored::Nibbles : Stored::Bytes,
              .scales = NarrowestFor(scales),
              .hasZeroPoints = matrix.hasZeroPoints,
              .depth = matrix.depth,
              .blocks = matrix.blocks,
              .blockSize = matrix.blockSize};
    Allocate(BitsOf(layout.scales));
    flip_ = asSigned && layout.weights == Stored::Bytes ? kTopBitsOfBytes : 0;

    ForEachWord(
        [levels = ElementsOf<std::byte>(layer.inputs[1]).data(), flip = flip_](size_t index, std::byte* address) {
            WriteAt(address, ReadAt<uint32_t>(levels + index * kWordBytes) ^ flip);
        });
    ForEachOfBlocks(0, BitsOf(layout.scales) / 8,
                    [&](size_t index, std::byte* address) { WriteReal(layout.scales, address, scales[index]); });
    if (layout.hasZeroPoints) {
        const std::span<const std::byte> zeros = ElementsOf<std::byte>(layer.inputs[3]);
        ForEachOfBlocks(layout.zeroPointsOffset, 1, [&](size_t index, std::byte* address) { *address = zeros[index]; });
    }
}

void NarrowPanels::PackReals(const Layer& layer) {
    const Convolution shape(layer);
    const bool areHalves = weightType_ == DataType::Float16;
    channels = shape.outputChannels;
    channelStride_ = shape.outputStride;
    depthStride_ = shape.inputStride;
    layout = {.weights = areHalves ? Stored::Halves : Stored::BrainFloats,
              .depth = shape.inputChannels,
              .blockSize = RoundUp(shape.inputChannels, kNarrowStep)};
    Allocate(0);

    // The last two bytes of an element are all of a half, and the upper ones of a float.
    const size_t size = armnn::GetDataTypeSize(weightType_);
    ForEachWeight([upper = static_cast<const std::byte*>(layer.inputs[1].constant.get()) + size - sizeof(uint16_t),
                   size](size_t index, std::byte* address, size_t /*channel*/) {
        std::memcpy(address, upper + index * size, sizeof(uint16_t));
    });
}

void NarrowPanels::Unpack(size_t slot, void* elements) const {
    auto* bytes = static_cast<std::byte*>(elements);
    if (type_ != LayerType::BlockDense) {
        ForEachWeight([&](size_t index, const std::byte* address, size_t /*channel*/) {
            if (layout.weights == Stored::Bytes) {
                bytes[index] = *address ^ static_cast<std::byte>(flip_);
            } else if (layout.weights == Stored::Halves) {
                std::memcpy(bytes + index * sizeof(uint16_t), address, sizeof(uint16_t));
            } else {
                WriteAt(bytes + index * sizeof(float), ReadReal(layout.weights, address));
            }
        });
    } else if (slot == 1) {
        ForEachWord([&](size_t index, const std::byte* address) {
            WriteAt(bytes + index * kWordBytes, ReadAt<uint32_t>(address) ^ flip_);
        });
    } else if (slot == 2) {
        ForEachOfBlocks(0, BitsOf(layout.scales) / 8, [&](size_t index, const std::byte* address) {
            WriteAt(bytes + index * sizeof(float), ReadReal(layout.scales, address));
        });
    } else {
        ForEachOfBlocks(layout.zeroPointsOffset, 1,
                        [&](size_t index, const std::byte* address) { bytes[index] = *address; });
    }
}

std::shared_ptr<const bool> HoldsBrainFloats(const WeightStore& store, const Operand& constant) {
    return store.Get<bool>({constant}, "holds bfloat16", [&] {
        const std::shared_ptr<const void> reading = store.Read(constant);
        return std::ranges::all_of(ElementsOf<float>(constant), IsBrainFloat);
    });
}

} // namespace tenon::neon
