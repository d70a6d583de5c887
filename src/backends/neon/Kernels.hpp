#pragma once

#include <tenon/Span.hpp>
#include <tenon/backend/ElementwiseTable.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

// The border between planning, which is plain C++, and the vector code in kernels/, which is compiled once for each
// instruction set. Only plain data crosses it. Strides and offsets count bytes unless they say otherwise.
namespace tenon::neon {

/// What a vector's lanes hold.
enum class Lane { U8, S8, S16, S32, S64, F16, F32, F64, U16, U32 };

constexpr size_t SizeOf(Lane lane) {
    constexpr size_t kSizes[] = {1, 1, 2, 4, 8, 2, 4, 8, 2, 4};
    return kSizes[static_cast<size_t>(lane)];
}

/// The widest vector, in bytes. Kernels that write scratch may write this far past its end.
constexpr size_t kWidestVector = 64;

/// How a sum becomes an output.
struct OutputStage {
    // Real numbers for a float output, and steps from the offset for a quantized one.
    float lowest = 0;
    float highest = 0;
    int32_t offset = 0;
    bool isSigned = false; ///< of bytes
};

/// GemmTask's defaults: a header for sums that start from 0, and the offset of a pixel's only segment.
alignas(kWidestVector) inline constexpr std::byte kZeroHeader[16 * kWidestVector] = {};
inline constexpr size_t kOnlySegment[] = {0};

/// Some pixels times one panel of weights.
struct GemmTask {
    const std::byte* inputs;
    const size_t* pixels; ///< where in those each pixel's start
    size_t pixelCount;
    const int32_t* corrections = nullptr; ///< added to each pixel's sums; may be null

    /// A pixel's inputs are `segmentCount` contiguous runs of `steps` times ProductKernels::group values.
    const size_t* segmentOffsets = kOnlySegment;
    size_t segmentCount = 1;
    size_t steps;
    /// For each segment, its first step in the weights. If it is null, they follow each other.
    const size_t* firstSteps = nullptr;
    /// The values of each segment's last step that are past its end. Their weights are 0.
    size_t spareValues = 0;

    /// Each channel's bias and then, for quantized weights, each channel's multiplier.
    const std::byte* header = kZeroHeader;
    /// As [segment][step][channel][group]. Here and in the header, channels are padded to whole vectors.
    const std::byte* weights = nullptr;
    size_t channels = 0; ///< up to ProductKernels::panelVectors of vectors or, for a single pixel, rowVectors

    std::byte* output = nullptr;
    size_t outputStride = 0;
    OutputStage stage = {};

    /// What is needed next. As much of it as there is time for is fetched into the L2 cache.
    Span<const std::byte> ahead = {};
};

/// One row of a depthwise convolution's output or, for a sliding kernel, two.
struct DepthwiseTask {
    const std::byte* const* rows; ///< the inputs of each vertical tap, and then those that only a second row needs
    size_t width;
    size_t channels;
    size_t tapsY;
    size_t tapsX;
    size_t strideX;
    size_t dilationX;
    size_t left; ///< the column of the first output's first tap, wrapped around if it is in the padding
    int32_t paddingValue;
    /// For each vector of channels: the biases; for quantized outputs, the multipliers; then each tap's weights. A
    /// quantized weight is made by ProductKernels::depthwiseWeightMask.
    const std::byte* weights;
    std::byte* output;
    size_t outputWidth;
    OutputStage stage;
};

/// One row of a depthwise convolution of bytes, from quads: each has an element of four input rows, and fills a lane.
struct DotDepthwiseTask {
    /// Four vectors of outputs, which recur along the row with the same weights.
    struct Pattern {
        std::array<size_t, 4> quads; ///< where each vector's start
        size_t output;
        size_t repeats;
        size_t count;     ///< of outputs in each repeat
        size_t lastCount; ///< and in the last
    };

    const std::byte* quads;
    Span<const size_t> terms; ///< each dot product's offset in the quads
    Span<const Pattern> patterns;
    size_t quadStep; ///< from one repeat to the next
    size_t outputStep;
    /// For each pattern, four vectors each of: the biases, the multipliers, and each term's weights.
    const std::byte* weights;
    std::byte* output;
    OutputStage stage;
};

/// For instruction sets with a dot product of bytes; else null.
struct DotDepthwiseKernels {
    bool takesSigned;
    /// Makes `count` quads. `flips` changes the bytes' top bits.
    void (*interleave)(const std::byte* const* rows, size_t count, bool flips, std::byte* quads);
    void (*convolve)(const DotDepthwiseTask&);
};

using DepthwiseKernel = void (*)(const DepthwiseTask&);

/// How a product's kernel takes its numbers.
struct ProductLayout {
    size_t lanes;        ///< channels in a vector
    size_t panelVectors; ///< the most vectors in a panel
    size_t group;        ///< values that a lane multiplies and adds at once
    size_t valueBytes;   ///< of an input as gemm reads it: a float, an int16 or a byte
    size_t weightBytes;  ///< likewise of a weight, which is a float or a signed integer
    bool takesSigned;    ///< whether inputs of a byte are int8
    size_t sumBytes;     ///< of a lane, and so of a bias and of a multiplier
};

/// Convolutions of one kind of number.
struct ProductKernels : ProductLayout {
    /// The most vectors in a panel for a single pixel, which needs more to have enough sums in flight.
    size_t rowVectors;
    void (*gemm)(const GemmTask&);
    /// The same on a matrix unit, or null. It declines a task that would fill too little of a tile.
    bool (*tryGemmOnTiles)(const GemmTask&);
    /// Multiplies in registers alone, so many times over, and returns how many products that was.
    size_t (*spin)(size_t rounds);

    /// Turns quantized inputs into gemm's values: bytes of the other signedness, or wider ones that count from
    /// `offset`.
    void (*prepare)(const std::byte* source, std::byte* target, size_t count, bool isSigned, int32_t offset);

    /// For bytes: sets each pixel's correction to `factor` times the sum of its inputs.
    void (*sumInputs)(const GemmTask& task, size_t segmentLength, int32_t factor, int32_t* corrections);

    DepthwiseKernel (*findDepthwise)(const DepthwiseTask& shape, bool isSigned);
    uint32_t depthwiseWeightMask; ///< the bits of its int32 lane that a weight keeps
};

/// A row of floats as whole numbers of one unit, each of four signed digits of 8 bits or, without a dot product of
/// bytes, two of 16. Their products with int8 weights are exact, and so are the numbers themselves, but for those below
/// 2^-6 of the largest. An output that their rounding could move by more than 2^-17 of itself is summed again in
/// floats, as are all if an input isn't finite.
struct FixedPointRow {
    const std::byte* floats; ///< padded with zeros to whole vectors
    const std::byte* digits; ///< as [step][digit][group], from the lowest digit up
    float unit;
    float error;                   ///< the most that rounding adds to a sum of inputs times int8 weights
    std::array<int32_t, 4> starts; ///< of each digit's sums
};

/// A FixedPointRow times one panel. The fields are GemmTask's.
struct FixedPointTask {
    size_t steps;
    const std::byte* header;
    const std::byte* weights;
    size_t channels;
    std::byte* output;
    OutputStage stage;
};

/// Null for plain NEON, which has no dot product.
struct FixedPointKernels {
    ProductLayout layout;
    /// `floats` and `digits` each have room for the inputs, in whole vectors.
    FixedPointRow (*split)(const std::byte* inputs, size_t count, std::byte* floats, std::byte* digits);
    void (*multiply)(const FixedPointRow&, const FixedPointTask&);
};

/// One output pixel of a pooling or a mean: for each channel, a reduction over `rows` by `columns` inputs.
struct PoolTask {
    const std::byte* input;
    size_t rows;
    size_t rowStride;
    size_t columns;
    size_t columnStride;
    size_t channels;
    int32_t inputOffset;
    float multiplier;
    std::byte* output;
    OutputStage stage;
    size_t pixels; ///< neighbouring outputs, whose inputs are `inputStep` apart
    size_t inputStep;
};

enum class PoolKind {
    Sum,
    Max,
    MaxOfSameScale, ///< needs no requantizing
    Min,            ///< only of floats
};

using PoolKernel = void (*)(const PoolTask&);

struct Quantization {
    float scale = 1;
    int32_t offset = 0;
};

struct MapParameters {
    float alpha = 0;
    float beta = 0;
    std::array<Quantization, 2> inputs = {};
    Quantization output = {};
    bool isSigned = false;          ///< for kernels that take both kinds of byte
    const uint8_t* table = nullptr; ///< by a byte's unsigned value
    bool streams = false;           ///< the output may be written past the cache
};

/// Elementwise kernels work on whole blocks of this many elements, which are whole vectors of any lane.
constexpr size_t kBlock = 64;

/// Computes `count` elements, a multiple of kBlock, from contiguous inputs. Buffers need no alignment, and the output
/// may be an input of the same width. Returns false if an integer was divided by zero.
using MapKernel = bool (*)(const MapParameters&, const std::byte* const* inputs, std::byte* output, size_t count);

/// Operators that cost less than storing their result, so that two in a row are one kernel.
constexpr ElementwiseOp kPairedOps[] = {ElementwiseOp::Addition, ElementwiseOp::Subtraction,
                                        ElementwiseOp::Multiplication};

/// How a conversion treats what its target can't hold exactly.
enum class Rounding {
    Nearest, ///< and saturates; to and from integers, with the parameters' quantization
    Wrap,
    Truncate, ///< and saturates
};

struct Conversion {
    Lane from;
    Lane to;
    Rounding rounding;
    MapKernel kernel;
};

struct TransposeTask {
    const std::byte* source;
    ptrdiff_t sourceStride;
    std::byte* target;
    size_t targetStride;
    size_t rows; ///< of the source
    size_t columns;
    size_t elementBytes;
    const size_t* rowOffsets = nullptr; ///< of each of the source's rows, in place of `sourceStride`
};

/// Copies rows that are evenly apart or, if there are `picks`, the rows of those numbers.
struct RowsTask {
    const std::byte* source;
    ptrdiff_t sourceStride;
    const uint32_t* picks;
    std::byte* target;
    size_t targetStride;
    size_t rows;
    size_t rowBytes;
};

/// Some points of one image of floats, each interpolated from the four pixels around it. Those outside count as 0.
struct SampleTask {
    const std::byte* image; ///< as [height][width][channels]
    size_t height;
    size_t width;
    size_t channels;
    const std::byte* rows; ///< each point's place, as a float
    const std::byte* columns;
    size_t points;
    std::byte* output; ///< as [point][channels]
};

/// The place of the highest or the lowest of `count` values.
using ArgKernel = size_t (*)(const std::byte* values, size_t count);

struct ConvolutionKernels;
struct WinogradKernels;
struct TransformerKernels;
struct WideningKernels;
struct ByteKernels;
struct NarrowTask;
struct MatrixKernels;

struct FourierPass;
struct SelectionKernels;

struct IndexTask;
struct ResampleTask;
struct PoolRowsTask;
struct ArgColumnsTask;
struct RunningSumTask;
struct RowProductTask;

/// All the kernels of one instruction set.
struct Kernels {
    ProductKernels floats;
    ProductKernels hybrid; ///< floats by int8 weights; no depthwise
    ProductKernels quantized;
    ProductKernels compact; ///< `quantized` for a single pixel, on x86 always with int8 weights
    ProductKernels shorts;  ///< 16-bit inputs, summed exactly; no depthwise
    ProductKernels wide;    ///< their depthwise kernel alone, which sums in doubles
    const ConvolutionKernels* convolutions;

    // In NarrowKernels.hpp.
    const WideningKernels* widening;
    const ByteKernels* bytes;
    /// Null without a matrix unit. Unless it declines, it leaves all of an IntegerDense's sums in the task's scratch.
    bool (*trySumOnTiles)(const NarrowTask&);

    // In MatrixKernels.hpp. Each is null without the instructions for it.
    const MatrixKernels* brainMatrices;   ///< floats, rounded to bfloat16
    const MatrixKernels* splitMatrices;   ///< floats, each as the sum of two bfloat16
    const MatrixKernels* halfMatrices;    ///< floats, rounded to Float16, as are short runs of their sums
    const MatrixKernels* byteMatrices;    ///< quantized layers of 8 bits
    const MatrixKernels* dynamicMatrices; ///< floats, quantized as they are read, by int8 weights

    FixedPointKernels fixedPoint;
    DotDepthwiseKernels dotDepthwise;
    /// For floats and 3 by 3 taps without dilation, by the stride less 1 and the rows less 1.
    DepthwiseKernel sliding[2][2];
    const WinogradKernels* smallWinograd; ///< F(2x2,3x3)
    const WinogradKernels* largeWinograd; ///< F(4x4,3x3)

    /// For F32, S16, S8 and U8.
    PoolKernel (*findPool)(Lane lane, PoolKind reduction);
    ArgKernel (*findArg)(Lane lane, bool wantsMax);
    void (*softmax)(const float* input, float* output, size_t lines, size_t length, float beta);
    void (*logSoftmax)(const float* input, float* output, size_t lines, size_t length, float beta);
    void (*fourierPass)(const FourierPass&);
    const SelectionKernels* selection;
    const TransformerKernels* transformer;

    // In LineKernels.hpp.
    bool (*resolveIndices)(const IndexTask&); ///< returns false if one is out of range
    void (*resample)(const ResampleTask&);
    void (*poolRows)(const PoolRowsTask&);
    void (*argColumns)(Lane lane, bool wantsMax, const ArgColumnsTask&); ///< for F32, S32, S16, S8 and U8
    void (*runningSums)(Lane lane, const RunningSumTask&);               ///< for F32, S32 and S64
    void (*rowProduct)(const RowProductTask&);

    // A row of the elementwise table on one kind of lane, or null. A predicate writes bytes of 0 and 1.
    MapKernel (*findRealMap)(ElementwiseOp op, Lane lane);
    /// second(first(a, b), c) or, if `isReversed`, second(c, first(a, b)), on floats, for two of kPairedOps.
    MapKernel (*findPair)(ElementwiseOp first, ElementwiseOp second, bool isReversed);
    MapKernel gate;        ///< Sigmoid(a) * b, on floats
    MapKernel plainTanh;   ///< TanH on floats, where alpha and beta are 1
    MapKernel selectWords; ///< Select with a Boolean condition, between elements of four bytes
    MapKernel (*findIntegerMap)(ElementwiseOp op, Lane lane, bool wraps);

    /// input * factor + term, on floats and rounded twice. Buffers need no alignment.
    void (*scaleAndShift)(const std::byte* input, float factor, float term, std::byte* output, size_t count);

    /// A binary row from quantized bytes to bytes, in one pass through Domain::Float32, or null.
    MapKernel (*findQuantizedMap)(ElementwiseOp op);

    Span<const Conversion> conversions;
    MapKernel lookUp;     ///< 256 entries
    MapKernel lookUpPair; ///< 65,536 entries of 4 bytes each, with input 0 as the high byte of the index
    MapKernel clampBytes; ///< between the stored values alpha and beta

    /// Writes each of `count` elements `times` times, to scratch. `shuffle` is null, or says for each byte that
    /// kShuffleSource bytes become which of them it is, padded to whole vectors.
    void (*repeat)(const std::byte* source, std::byte* target, size_t count, size_t times, size_t elementBytes,
                   const uint8_t* shuffle);

    /// Writes element `column` of each source row to element `row` of each target row.
    void (*transpose)(const TransposeTask&);

    void (*sample)(const SampleTask&);

    void (*copyRows)(const RowsTask&);
    /// Makes stores that have passed the cache by visible to other threads.
    void (*endStreaming)();
};

/// `repeat` shuffles this many bytes of its source at a time.
constexpr size_t kShuffleSource = 16;

enum class InstructionSet { Sse4, Avx2, AvxVnni, Avx512, Avx512Vnni, Avx512Vbmi, Neon, NeonDot, NeonI8mm };

// Each file in kernels/ instantiates one of these for the instruction set that it is compiled for.
template <InstructionSet>
void InstallFloatProducts(Kernels& kernels);
template <InstructionSet>
void InstallQuantizedProducts(Kernels& kernels);
template <InstructionSet>
void InstallDotDepthwise(Kernels& kernels);
template <InstructionSet>
void InstallFixedPoint(Kernels& kernels);
template <InstructionSet>
void InstallWinograd(Kernels& kernels);
template <InstructionSet>
void InstallReductions(Kernels& kernels);
template <InstructionSet>
void InstallSoftmax(Kernels& kernels);
template <InstructionSet>
void InstallSelection(Kernels& kernels);
template <InstructionSet>
void InstallFourier(Kernels& kernels);
template <InstructionSet>
void InstallTransformer(Kernels& kernels);
template <InstructionSet>
void InstallRealMaps(Kernels& kernels);
template <InstructionSet>
void InstallIntegerMaps(Kernels& kernels);
template <InstructionSet>
void InstallConversions(Kernels& kernels);
template <InstructionSet>
void InstallLookups(Kernels& kernels);
template <InstructionSet>
void InstallSampling(Kernels& kernels);
template <InstructionSet>
void InstallCopies(Kernels& kernels);
template <InstructionSet>
void InstallResampling(Kernels& kernels);
template <InstructionSet>
void InstallRowPooling(Kernels& kernels);
template <InstructionSet>
void InstallRunningSums(Kernels& kernels);
template <InstructionSet>
void InstallRowProduct(Kernels& kernels);

} // namespace tenon::neon
