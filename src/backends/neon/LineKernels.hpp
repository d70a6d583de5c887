#pragma once

#include "neon/Kernels.hpp"

#include <tenon/backend/Window.hpp>

// The part of the border in Kernels.hpp for kernels that go through a tensor line by line, in whatever layout it has.
namespace tenon::neon {

/// A Gather's indices, to be checked and counted from the start.
struct IndexTask {
    const std::byte* indices; ///< as [entry][axis]
    bool areLong;
    bool negativeFromEnd;
    const size_t* limits; ///< of each axis
    size_t axes;
    size_t entries;
    uint32_t* places; ///< for each entry's place among all of those axes
};

constexpr size_t kMostTaps = 32;

/// How one axis is resampled: each output is the sum of `taps` weighted inputs, which are added in order.
struct ResampledAxis {
    size_t from = 1;
    size_t to = 1;
    size_t taps = 0;                       ///< 0 if the axis stays as it is
    const uint32_t* places = nullptr;      ///< as [tap][output]
    const float* const* weights = nullptr; ///< by tap and output; null if the only tap is copied
};

/// Some rows of images that are resampled along their rows, and then down their columns.
struct ResampleTask {
    const std::byte* input; ///< as [image][down.from][across.from][pixelBytes]
    const std::byte* inputEnd;
    std::byte* output;
    ResampledAxis down;
    ResampledAxis across;
    size_t pixelBytes;
    size_t firstRow; ///< of the output, counted through all images
    size_t endRow;

    uint32_t* starts; ///< scratch for across.to numbers
    /// Scratch for `slots` + down.taps rows of the output, if both axes change and `down` has weights.
    std::byte* rows;
    size_t rowStride;
    size_t slots; ///< the power of two from down.taps up
};

/// Some rows of a pooling of floats, which is done down the columns and then along the rows. No window lies in the
/// padding alone, and there is one channel unless x.stride is 1.
struct PoolRowsTask {
    const float* input; ///< as [image][y.input][x.input][channels]
    float* output;
    Window y;
    Window x;
    size_t channels;
    /// An average is its sum times one of each: for its row, and for its place in that. Both are null for a maximum.
    const float* rowShares;
    const float* shares;
    size_t firstRow; ///< of the output, counted through all images
    size_t endRow;

    float* lines;      ///< scratch for `lineCount` rows of the input
    size_t lineLength; ///< with all padding that a window reaches, and two of the widest vectors more
    size_t lineCount;
};

/// The places of the highest or the lowest values in each column of a matrix.
struct ArgColumnsTask {
    const std::byte* values;
    size_t rows;
    size_t rowStride;
    size_t columns;
    uint32_t* places;
};

/// Running sums down each column of a matrix or, if its rows have one element, along that contiguous line.
struct RunningSumTask {
    const std::byte* input;
    std::byte* output;
    size_t rows;
    size_t rowStride;
    size_t columns;
    bool isReversed;
};

/// One row of floats times some columns of a matrix, which is read where it is.
struct RowProductTask {
    const float* row;
    const float* matrix;
    size_t depth;
    size_t matrixStride; ///< in floats
    size_t columns;
    float* output;
};

} // namespace tenon::neon
