#pragma once

#include "neon/Kernels.hpp"

// The part of the border in Kernels.hpp that serves products of staged rows: on AMX, and with the vector instructions
// that multiply 16-bit floats or bytes. All take the depth in *steps* of 64 bytes, and sum *squares* of 32 rows by 32
// channels. A step's inputs are a *plane*, in which each row has its 64 bytes right after those of the row before.
namespace tenon::neon {

constexpr size_t kPlaneRowBytes = 64;
constexpr size_t kSquareSide = 32;

/// A panel of weights is two halves of so many channels, one after the other. Each is [step][group of the depth]
/// [channel][MatrixKernels::groupBytes], so that a tile's rows are contiguous.
constexpr size_t kHalfPanel = kSquareSide / 2;
constexpr size_t kHalfPanelStepBytes = kHalfPanel * kPlaneRowBytes;
constexpr size_t kPanelStepBytes = 2 * kHalfPanelStepBytes;

/// Where a tensor has each pixel's values. One that only matrix stages write and read can stay *in planes*, and then
/// holds what staging would make of it: 16-bit floats, or unsigned bytes.
struct MatrixLayout {
    size_t pixelStride = 0;
    size_t planeStride = kPlaneRowBytes; ///< from 64 bytes of a pixel to its next 64
    bool isInPlanes = false;

    /// Of one of a pixel's bytes.
    constexpr size_t OffsetOf(size_t byte) const { return byte / kPlaneRowBytes * planeStride + byte % kPlaneRowBytes; }
};

/// What turns the sums of a panel's channels into outputs.
struct alignas(kWidestVector) MatrixHeader {
    float biases[kSquareSide];      ///< of float outputs
    float multipliers[kSquareSide]; ///< of integer sums
    /// For quantized outputs, the bias. For floats that are quantized as they are read, the sum of the weights.
    int32_t integers[kSquareSide];
};

/// How a product's bytes are added to others, with the roundings of the two layers on their own.
struct ByteAddition {
    OutputStage productStage;
    float productScale;
    Quantization addend;
    bool isAddendSigned;
    float inverseScale; ///< of the sum
};

/// Some staged rows times some panels.
struct MatrixTask {
    const std::byte* inputs;
    Span<const size_t> steps; ///< where each one's first row is in the inputs
    size_t rows;

    // Only for tiles, whose rows follow each other.
    /// After each `width` rows of pixels come `gap` that lie between two rows of an image. Their sums are dropped.
    size_t width = 0;
    size_t gap = 0;
    /// Tiles are read whole. This moves the last one back, so that it has rows before the task's and none past them.
    bool endsFlush = false;
    /// The inputs pass through the L1 cache only once for each panel, and should not push that out.
    bool streamsInputs = false;

    // Only for vectors.
    const size_t* rowOffsets = nullptr; ///< from the first row to each one
    /// For each step, a bit for each group that is to be multiplied, and at least one. If it is null, all are.
    const uint32_t* liveGroups = nullptr;
    /// Unless it is null, groups that are 0 in all rows are skipped too, and this has room for the bits that are left.
    uint32_t* nonzeroGroups = nullptr;

    const std::byte* weights; ///< panel after panel
    const MatrixHeader* headers;
    size_t firstChannel = 0; ///< of the output, that the first panel has
    size_t channels;

    std::byte* output; ///< the first channel of pixel 0
    MatrixLayout outputLayout;
    OutputStage stage; ///< comes last

    /// For sums of floats, a function of one operand that follows the bias, or null.
    MapKernel activation = nullptr;
    MapParameters activationParameters = {};

    const std::byte* addend = nullptr; ///< a tensor with the output's shape, or null
    MatrixLayout addendLayout = {};
    ByteAddition byteAddition = {};

    const int32_t* corrections = nullptr; ///< added to each row's sums before they are requantized

    /// How floats were quantized: one for all rows or, with a step of 1, one for each.
    const Quantization* quantizations = nullptr;
    size_t quantizationStep = 0;

    // These are fetched into the L2 cache meanwhile.
    Span<const std::byte> nextWeights = {};
    Span<const std::byte> nextInputs = {};
};

/// Converts a line of pixels into rows of planes, with a plane for each 64 bytes that a pixel becomes.
struct StagingTask {
    const std::byte* source;
    size_t sourceStride;
    size_t sourcePlaneStride = 0; ///< unless it is 0, the source is in planes already, and is only copied
    size_t pixels;
    size_t values; ///< of each pixel. The rest of its last row is 0 in bfloat16, and may be any bytes
    std::byte* target;
    size_t planeStride;

    // Rows of padding, on either side of the pixels.
    size_t before = 0;
    size_t after = 0;
    uint8_t padding = 0;

    bool isSigned = false;          ///< of a source of bytes
    Quantization quantization = {}; ///< for floats that become bytes, whose offset is that of unsigned ones
};

/// Some bytes of a plane's rows, and where the first row has them in a converted image. The pieces of a row come in
/// order, and each clears the bytes after it.
struct RowPiece {
    size_t source; ///< may be read from 64 bytes before to 64 bytes after
    size_t plane;
    size_t begin;
    size_t end;
};

/// im2col for one line of pixels.
struct GatherTask {
    Span<const RowPiece> pieces;
    const std::byte* source;
    size_t sourceStride;
    size_t pixels;
    std::byte* target;
    size_t planeStride;
};

/// Rounds a matrix of floats, whose columns are the channels, into panels that are padded with zeros.
struct ColumnsTask {
    const std::byte* source;
    size_t sourceStride;
    size_t depth;
    size_t channels;
    std::byte* target;
};

struct QueryBlock;
struct KeyBlock;

/// Attention in bfloat16 takes queries, keys and values of up to this depth.
constexpr size_t kDeepestRoundedHead = 256;

/// Where attention has its factors in bfloat16.
struct RoundedFactors {
    const std::byte* queries; ///< QueryBlock::queries, after packColumns
    // Scratch, for a block's keys as planes, and for the transpose of its values.
    std::byte* keys;
    std::byte* values;
};

/// One kind of number on one kind of hardware.
struct MatrixKernels {
    size_t valueBytes; ///< of a staged input, and of a weight
    size_t groupBytes; ///< of one channel's weights that lie together
    bool takesSigned;  ///< whether staged bytes are int8
    bool hasTiles;     ///< it is a matrix unit, which is many times as fast as vectors
    bool writesPlanes; ///< whether its output and its addend may be in planes
    size_t lanes;      ///< channels that cost as much as one

    void (*stage)(const StagingTask&);
    void (*gather)(const GatherTask&);
    void (*multiply)(const MatrixTask&);

    // Only for bfloat16 on x86.
    void (*packColumns)(const ColumnsTask&) = nullptr;
    /// As TransformerKernels::attendAcross, but without a softcap.
    void (*attend)(const QueryBlock&, const KeyBlock&, const RoundedFactors&) = nullptr;
};

template <InstructionSet>
void InstallDynamicMatrices(Kernels& kernels);
template <InstructionSet>
void InstallBrainMatrices(Kernels& kernels);
void InstallHalfMatrices(Kernels& kernels);

} // namespace tenon::neon
