#pragma once

#include "neon/Kernels.hpp"

// The part of Kernels.hpp's border that is about dense layers whose weights stay narrow in memory.
namespace tenon::neon {

/// How a weight or a scale is stored.
enum class Stored { Nibbles, Bytes, Halves, BrainFloats, Floats };

constexpr size_t BitsOf(Stored stored) {
    constexpr size_t kBits[] = {4, 8, 16, 16, 32};
    return kBits[static_cast<size_t>(stored)];
}

/// A block's size is a multiple of this many weights.
constexpr size_t kNarrowStep = 8;

/// The weights of WideningKernels::panelWidth channels, in the one order in which all kernels read them. A panel is a
/// run of blocks along the depth, and a block is:
///
///     [channel]               scales, if the weights are levels and not those of an IntegerDense
///     [channel]               zero points of a byte each, if there are any
///     [word][channel][4]      levels, with 8 nibbles or 4 bytes of one channel in each word; or
///     [depth][channel]        16-bit floats
///
/// Levels are unsigned, except for bytes where ByteKernels::takesSignedWeights.
struct NarrowLayout {
    Stored weights = Stored::Bytes;
    Stored scales = Stored::Floats;
    bool hasZeroPoints = false;
    size_t depth = 0;
    size_t blocks = 1;
    size_t blockSize = 0;

    // From the start of a block.
    size_t zeroPointsOffset = 0;
    size_t weightsOffset = 0;
};

/// Some rows times one panel.
struct NarrowTask {
    const NarrowLayout* layout;
    const std::byte* panel;
    const std::byte* inputs;
    size_t inputStride;
    size_t rows;
    std::byte* scratch; ///< for kWidenedBytes, and then a panel's width of floats for each row

    const float* biases; ///< as many as the panel is wide
    size_t channels;     ///< to store
    std::byte* output;
    size_t outputStride;
    OutputStage stage;
};

constexpr size_t kLineBytes = 64;

/// How far ahead kernels fetch their weights: about what memory delivers to a core while it answers one request.
constexpr size_t kFetchDistance = 8 << 10;

/// So many weights are widened at a time, and stay in the L1 cache while all rows are multiplied by them.
constexpr size_t kWidenedBytes = 24 << 10;

/// Floats times narrow weights, which become floats in registers or in scratch.
struct WideningKernels {
    size_t panelWidth;
    /// For one row, which is padded with zeros to whole blocks.
    void (*multiplyRow)(const NarrowTask&);
    void (*multiplyRows)(const NarrowTask&);
};

/// What makes an IntegerDense's outputs of the sums of bytes as the kernel reads them. Lists are for one panel.
struct IntegerTerms {
    int32_t inputZero;
    const int32_t* weightZeros;
    const int32_t* weightTotals; ///< of each channel's weights, less their zero point
    float inputScale;
    const float* weightScales; ///< null if the outputs are the sums
};

/// The least and the greatest of 0 and some floats. One is NaN if a float is.
struct RealRange {
    float lowest;
    float highest;
};

/// Products of bytes. Each row of inputs is first *staged*: as int8, in the order that the kernel reads, and with sums.
struct ByteKernels {
    bool takesSignedWeights;
    size_t (*stagedRowBytes)(const NarrowLayout&);

    RealRange (*findRange)(const float* values, size_t count);
    /// To UInt8, as DynamicQuantize does.
    void (*quantize)(const float* values, size_t count, Quantization, std::byte* bytes);

    // For IntegerDense. Unsigned bytes are staged 128 lower.
    void (*stageBytes)(const NarrowLayout&, const std::byte* row, bool isSigned, std::byte* staged);
    void (*stageFloats)(const NarrowLayout&, const float* row, Quantization, std::byte* staged);
    void (*multiplyIntegers)(const NarrowTask&, const IntegerTerms&);
    /// The end of that, for sums at the start of the scratch that are those of some rows from `first` on.
    void (*storeIntegerSums)(const NarrowTask&, const IntegerTerms&, size_t first, size_t rows);

    // For a BlockDense that quantizes its input.
    void (*stageBlocks)(const NarrowLayout&, const float* row, std::byte* staged);
    void (*multiplyBlocks)(const NarrowTask&);
};

/// The sums of a longer block could pass 32 bits.
constexpr size_t kLongestByteBlock = 1 << 16;

template <InstructionSet>
void InstallWideningProducts(Kernels& kernels);
template <InstructionSet>
void InstallByteProducts(Kernels& kernels);
void InstallAmx(Kernels& kernels);

} // namespace tenon::neon
