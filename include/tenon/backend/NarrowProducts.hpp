#pragma once

#include "Layer.hpp"

// Layers whose weights are integers of 4 or 8 bits, with scales and zero points as operands of their own. A backend
// that has no row for one of them gets it in parts, with its weights as floats.
//
// All inputs of IntegerDense and BlockDense from 1 on count as weights, so a backend that plans incrementally reads
// them under WeightStore::Read.
//
// DynamicQuantize has no parameters. From a Float32 tensor x it gives bytes (UInt8, of x's shape), a scale (a Float32
// scalar) and a zero point (a UInt8 scalar). Each operation rounds to fp32, halves round to even, and bytes saturate:
//
//     range = max(x, 0) - min(x, 0)
//     scale = range == 0 ? 1 : range / 255
//     zero  = round(-min(x, 0) / scale)
//     bytes = round(x / scale) + zero
//
// A NaN in x makes the scale NaN. A byte that would be NaN is 0.
namespace tenon {

/// An IntegerDense layer multiplies rows of bytes by a matrix of bytes. Its sums are exact, modulo 2^32:
///
///     sums[row][channel] = sum of (x[row][k] - zero) * (weights[k][channel] - weightZeros[channel])
///
/// | Input | Without quantizesInput           | With it                              |
/// | 0     | x: UInt8 or Int8, [..., depth]   | Float32, [..., depth]                |
/// | 1     | weights: UInt8 or Int8, [depth, channels]                               |
/// | 2     | weightZeros: of the weights' type, [channels]                           |
/// | 3     | zero: one element of x's type    | weightScales: Float32, [channels]    |
/// | 4     |                                  | with hasBias: Float32, [channels]    |
///
/// The output is [..., channels]. Without quantizesInput it is the sums, as Signed32. With it, the whole input first
/// becomes x, a scale and a zero as in DynamicQuantize, and the output is the Float32
/// `float(sums) * (scale * weightScales) + bias`.
struct TENON_API IntegerDenseDescriptor : armnn::DescriptorWithFields<IntegerDenseDescriptor> {
    bool quantizesInput = false;
    bool hasBias = false; ///< only with quantizesInput

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("QuantizesInput", self.quantizesInput);
        field("HasBias", self.hasBias);
    }
};

/// A matrix of [channels, depth] whose rows are quantized in blocks. It is inputs 1 to 3 of a layer:
///
/// | 1 | levels: UInt8, [channels, blocks, bytes of a block]. Of two 4-bit levels in a byte, the first is the low half
/// | | 2 | scales: Float32, [channels, blocks] | | 3 | with hasZeroPoints: UInt8, [channels, blocks], one in each byte.
/// Without them, all are 2^(bits-1)             |
///
/// An element is `(level - zero point) * scale`. A block's size is a multiple of 8. The last block of a row is stored
/// whole, and its levels past `depth` mean nothing.
struct BlockFormat {
    unsigned int bits = 4; ///< or 8
    unsigned int depth = 0;
    bool hasZeroPoints = false;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Bits", self.bits);
        field("Depth", self.depth);
        field("HasZeroPoints", self.hasZeroPoints);
    }
};

/// A BlockDense layer multiplies input 0, a Float32 [..., depth], by the transpose of a matrix of blocks. The output is
/// a Float32 [..., channels].
struct TENON_API BlockDenseDescriptor : armnn::DescriptorWithFields<BlockDenseDescriptor> {
    BlockFormat format;
    bool hasBias = false; ///< as the last input, a Float32 [channels]

    /// Each block of each input row is first rounded to int8, so that the products can be of integers:
    ///
    ///     scale = max(largest magnitude in the block / 127, 2^-126)
    ///     x     = round(x / scale) * scale
    bool quantizesInput = false;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        BlockFormat::Fields(self.format, field);
        field("HasBias", self.hasBias);
        field("QuantizesInput", self.quantizesInput);
    }
};

/// A BlockGather layer picks rows from a matrix of blocks. Input 0 is the indices, Signed32 or Signed64 and of any
/// shape, and the output is a Float32 [..., depth]. An index that is out of range fails the run.
struct TENON_API BlockGatherDescriptor : armnn::DescriptorWithFields<BlockGatherDescriptor> {
    BlockFormat format;
    bool negativeFromEnd = true; ///< an index below 0 counts from the last row

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        BlockFormat::Fields(self.format, field);
        field("NegativeFromEnd", self.negativeFromEnd);
    }
};

/// The sizes of the matrix that a BlockDense or a BlockGather layer reads. Making one checks them.
struct TENON_API BlockMatrix : BlockFormat {
    explicit BlockMatrix(const Layer& layer);

    size_t channels = 0;
    size_t blocks = 0; ///< in a row
    size_t blockSize = 0;
};

} // namespace tenon
