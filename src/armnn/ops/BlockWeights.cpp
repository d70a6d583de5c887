#include "ops/BlockWeights.hpp"

#include "graph/ConstantPool.hpp"
#include "ops/IntegerProducts.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>
#include <numeric>
#include <span>

namespace tenon {
namespace {

constexpr size_t kBlockMultiple = 8;

/// The transpose that makes an axis the last.
Dims MovingLast(size_t rank, size_t axis) {
    Dims axes(rank);
    std::iota(axes.begin(), axes.end(), 0);
    std::erase(axes, axis);
    axes.push_back(axis);
    return axes;
}

/// Of a constant's bytes, or else of all that its type has.
IntegerRange RangeOfBytes(Builder& b, const Operand& x) {
    IntegerRange range = RangeOf(x.info.GetDataType());
    if (!x.constant) {
        return range;
    }
    const std::shared_ptr<const void> reading = b.Constants().Memory().Read(x);
    const uint8_t flip = range.lowest < 0 ? 0x80 : 0;
    uint8_t lowest = UINT8_MAX;
    uint8_t highest = 0;
    for (const uint8_t stored : std::span(static_cast<const uint8_t*>(reading.get()), x.info.GetNumElements())) {
        const auto distance = static_cast<uint8_t>(stored ^ flip); // from the type's lowest value
        lowest = distance < lowest ? distance : lowest;
        highest = distance > highest ? distance : highest;
    }
    return {range.lowest + lowest, range.lowest + highest};
}

/// Bytes of either kind, raised to count from 0.
Operand AsLevels(Builder& b, const Operand& x, int64_t raise) {
    if (x.info.GetDataType() == DataType::UInt8) {
        return x;
    }
    const Operand wrapped =
        b.Add(LayerType::Cast, armnn::CastDescriptor(ConvertPolicy::Wrap), {x}, {{1}, DataType::UInt8});
    return b.Plus(wrapped, b.Integers({}, {raise}, DataType::UInt8));
}

} // namespace

bool SuitBlocks(const BlockedBytes& weights) {
    const Operand& values = weights.values;
    if (!IsOfPlainBytes(values) || values.HasFreeSize() || CountOf(values) == 0 || weights.blockSize == 0) {
        return false;
    }
    Dims perBlock = DimsOf(values);
    size_t& blocks = perBlock.at(weights.axis);
    blocks = DivideUp(blocks, weights.blockSize);
    const auto matches = [&](const Operand& x, DataType type) {
        return x.info.GetDataType() == type && SizesOf(x) == Sizes(perBlock);
    };
    return (blocks == 1 || weights.blockSize % kBlockMultiple == 0) && matches(weights.scales, DataType::Float32) &&
           (!weights.zeroPoints || matches(*weights.zeroPoints, values.info.GetDataType()));
}

bool FitNibbles(Builder& b, const Operand& bytes) {
    const IntegerRange range = RangeOfBytes(b, bytes);
    const int64_t lowest = RangeOf(bytes.info.GetDataType()).lowest / 16;
    return range.lowest >= lowest && range.highest < lowest + 16;
}

Blocks ToBlocks(Builder& b, const BlockedBytes& weights) {
    Require(SuitBlocks(weights), "the weights {} and their scales {} are not bytes in blocks of {}", weights.values,
            weights.scales, weights.blockSize);
    const IntegerRange zeros = weights.zeroPoints ? RangeOfBytes(b, *weights.zeroPoints) : IntegerRange{0, 0};
    const bool isSigned = weights.values.info.GetDataType() == DataType::Int8;
    const bool fitNibbles =
        FitNibbles(b, weights.values) && (!weights.zeroPoints || FitNibbles(b, *weights.zeroPoints));
    const unsigned int bits = fitNibbles ? 4 : 8;
    const int64_t middle = int64_t{1} << (bits - 1);
    const int64_t raise = isSigned ? middle : 0;

    const Operand scales = AsRowsAlong(b, weights.scales, weights.axis);
    const Dims perBlock = DimsOf(scales);
    const size_t depth = DimsOf(weights.values)[weights.axis];
    const size_t blockSize = perBlock[1] == 1 ? RoundUp(depth, kBlockMultiple) : weights.blockSize;
    const Operand rows = AsLevels(b, AsRowsAlong(b, weights.values, weights.axis), raise);
    const Operand levels =
        b.Reshape(b.PadAxis(rows, 1, 0, perBlock[1] * blockSize - depth), {perBlock[0], perBlock[1], blockSize});

    Blocks matrix{bits, static_cast<unsigned int>(depth), fitNibbles ? PackNibbles(b, levels) : levels, scales, {}};
    if (zeros.lowest != zeros.highest || zeros.lowest + raise != middle) {
        matrix.zeroPoints = weights.zeroPoints ? AsLevels(b, AsRowsAlong(b, *weights.zeroPoints, weights.axis), raise)
                                               : b.Filled(perBlock, {{1}, DataType::UInt8}, 0);
    }
    return matrix;
}

Operand DequantizeBlocks(Builder& b, const BlockedBytes& weights) {
    return AllRows(b, ToBlocks(b, weights), SizesOf(weights.values), weights.axis);
}

Operand AllRows(Builder& b, const Blocks& matrix, const Sizes& sizes, size_t axis) {
    const Dims axes = MovingLast(sizes.size(), axis);
    Sizes moved;
    Dims back(axes.size());
    for (size_t place = 0; place < axes.size(); ++place) {
        moved.push_back(sizes[axes[place]]);
        back[axes[place]] = place;
    }
    return b.Transpose(b.Reshape(GatherFromBlocks(b, matrix, b.Counting(SizesOf(matrix.scales).at(0))), moved), back);
}

Operand PackNibbles(Builder& b, const Operand& levels) {
    const size_t last = RankOf(levels) - 1;
    const Size pairs = SizesOf(levels)[last] / 2;
    const Operand high = b.Times(b.SliceAxis(levels, last, 1, pairs, 2), b.Integers({}, {16}, DataType::UInt8));
    return b.Plus(b.SliceAxis(levels, last, 0, pairs, 2), high);
}

Operand AsRowsAlong(Builder& b, const Operand& x, size_t axis) {
    const auto [before, length, after] = AroundAxis(SizesOf(x), axis);
    return b.Reshape(b.Transpose(x, MovingLast(RankOf(x), axis)), {before * after, length});
}

} // namespace tenon
