#pragma once

#include "neon/Kernels.hpp"

// The kernels of float convolutions beside the matrix product. The rules of Kernels.hpp hold here too.
namespace tenon::neon {

/// The bits of some floats without their signs, which are in the order of their magnitudes.
struct Magnitudes {
    uint32_t smallest; ///< that isn't 0; 0 if all are
    uint32_t largest;
};

/// For each of some places, a run of floats that is a weighted sum of runs near it. It reads and writes whole vectors,
/// so both ends must be in scratch.
struct CombineTask {
    struct Addend {
        size_t offset; ///< from the place
        float factor;
    };

    const std::byte* source;
    Span<const size_t> places;
    Span<const Addend> addends;
    size_t length; ///< of a run, in floats
    std::byte* target;
    size_t targetStride; ///< from one place's run to the next's
};

/// Turns the products of Winograd tiles into outputs. Along each axis a tile has 3 or 4 products for a pair of outputs,
/// or 1 product that is its only output.
struct PairsTask {
    struct Tile {
        size_t output; ///< the offset of its first
        bool hasSecondRow;
        bool hasSecondColumn;
    };

    const std::byte* products; ///< as [row][column][tile][channel], with whole vectors of channels
    size_t productStride;
    size_t tileStride;
    Span<const Tile> tiles;
    size_t channels;
    const std::byte* biases;
    std::byte* output;
    size_t rowGap; ///< between the outputs of a pair
    size_t columnGap;
    OutputStage stage;
};

/// Returns false only if no output is NaN.
using PairsKernel = bool (*)(const PairsTask&);

/// Copies one vector of channels from each of some pixels to a plane: a padded image of whole vectors.
struct FillPlaneTask {
    const std::byte* const* rows; ///< of the image
    size_t height;
    size_t width;
    size_t offset; ///< in each row, of the first vector
    size_t pixelStride;
    size_t channels;
    std::byte* target; ///< in the plane, past its padding
    size_t rowStride;  ///< of the plane
};

/// Convolves a plane, where each lane reads only itself or the lanes of its group.
struct PlaneTask {
    /// Neighbouring outputs of a row.
    struct Strip {
        size_t input; ///< in the plane, which must have the inputs of a whole strip
        size_t output;
        size_t count;
    };

    const std::byte* plane;
    Span<const Strip> strips;
    size_t tapsY;
    size_t tapsX;
    size_t tapStrideY; ///< in the plane
    size_t tapStrideX;
    size_t inputStride;        ///< in the plane, from one output's inputs to the next's
    size_t groupInputs;        ///< that each lane sums for each tap
    const int32_t* firstLanes; ///< of each lane's group; null if each lane reads itself
    const std::byte* weights;  ///< vectors: the biases, and then [tapY][input][tapX]
    std::byte* output;
    size_t outputStride;
    size_t channels;
    OutputStage stage;
};

using PlaneKernel = void (*)(const PlaneTask&);

/// Some pixels of floats, of which many are 0, times the weights of some vectors of channels. It rounds as a GemmTask
/// with one segment does, and the fields of the same names are that one's.
struct SparseTask {
    static constexpr size_t kFewestVectors = 6;
    static constexpr size_t kMostVectors = 12;
    static constexpr size_t kMostSteps = 64;

    /// The weights of one vector of channels.
    struct Column {
        const std::byte* At(size_t step) const { return first + step * stride; }

        const std::byte* first;
        size_t stride;
    };

    const std::byte* inputs;
    const size_t* pixels;
    size_t pixelCount;
    size_t steps;
    size_t stepsAtOnce; ///< up to kMostSteps
    const std::byte* biases;
    const Column* weights;
    std::byte* scratch; ///< for the weights of `stepsAtOnce`
    size_t channels;
    std::byte* output;
    size_t outputStride;
    OutputStage stage;
};

struct ConvolutionKernels {
    /// Products of floats with 2 and with 4 lanes for each output channel, for layers whose channels would leave much
    /// of a vector empty. Their one panel has an odd count of vectors.
    std::array<ProductKernels, 2> fewChannels;

    Magnitudes (*measure)(const std::byte* floats, size_t count);

    /// For a task of floats with one segment. Sets the bit of each step in which some pixel's input isn't 0, and clears
    /// the others of DivideUp(steps, 64) words.
    void (*markLiveSteps)(const GemmTask& task, uint64_t* bits);
    size_t (*countNonzeros)(const std::byte* floats, size_t count);
    void (*multiplySparse)(const SparseTask&); ///< may be null

    void (*combine)(const CombineTask&);
    /// By a tile's products along each axis.
    PairsKernel (*findPairs)(size_t rows, size_t columns);

    void (*fillPlane)(const FillPlaneTask&);
    /// For strips of up to 7 or 8 outputs, and the taps and strides of `shape`.
    PlaneKernel (*findPlane)(const PlaneTask& shape, size_t stripWidth);
};

template <InstructionSet>
void InstallConvolutions(Kernels& kernels);

} // namespace tenon::neon
