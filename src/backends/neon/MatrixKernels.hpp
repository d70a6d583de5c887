#pragma once

#include "neon/Kernels.hpp"

// The part of the border in Kernels.hpp that serves products of staged rows: on AMX, and with the vector instructions
// that multiply bfloat16 or bytes. All take the depth in *steps* of 64 bytes, and sum *squares* of 32 rows by 32
// channels. A step's inputs are a *plane*, in which each row has its 64 bytes right after those of the row before.
namespace tenon::neon {

constexpr size_t kPlaneRowBytes = 64;
constexpr size_t kSquareSide = 32;

/// The weights of one step of one panel, which are [group of the depth][channel][MatrixKernels::groupBytes].
constexpr size_t kPanelStepBytes = kSquareSide * kPlaneRowBytes;

/// What turns the sums of a panel's channels into outputs.
struct alignas(kWidestVector) MatrixHeader {
    float biases[kSquareSide];      ///< of float outputs
    float multipliers[kSquareSide]; ///< of integer sums
    /// For quantized outputs, the bias. For floats that are quantized as they are read, the sum of the weights.
    int32_t integers[kSquareSide];
};

/// Marks a row that lies between two rows of an image. Its sums are dropped.
constexpr uint32_t kNoPixel = UINT32_MAX;

/// Some staged rows times some panels.
struct MatrixTask {
    const std::byte* inputs;  ///< readable up to a whole square of rows
    Span<const size_t> steps; ///< where each one's first row is in the inputs
    size_t rows;
    const uint32_t* pixels; ///< each row's place in the output, or kNoPixel

    const std::byte* weights; ///< panel after panel
    const MatrixHeader* headers;
    size_t channels;

    std::byte* output;
    size_t outputStride;
    OutputStage stage;
    const std::byte* addend = nullptr;    ///< floats, laid out as the output, that are added before the clamp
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
    size_t panelStride;
};

/// One kind of number on one kind of hardware.
struct MatrixKernels {
    size_t valueBytes; ///< of a staged input, and of a weight
    size_t groupBytes; ///< of one channel's weights that lie together
    bool takesSigned;  ///< whether staged bytes are int8
    bool hasTiles;     ///< it is a matrix unit, which is many times as fast as vectors
    size_t lanes;      ///< channels that cost as much as one

    void (*stage)(const StagingTask&);
    void (*gather)(const GatherTask&);
    void (*multiply)(const MatrixTask&);
    void (*packColumns)(const ColumnsTask&) = nullptr; ///< only for bfloat16 on x86
};

template <InstructionSet>
void InstallDynamicMatrices(Kernels& kernels);
template <InstructionSet>
void InstallBrainMatrices(Kernels& kernels);

} // namespace tenon::neon
