#include "ops/BlockProducts.hpp"

#include "ops/IntegerProducts.hpp"

#include <cfloat>

namespace tenon {
namespace {

using namespace armnn;

constexpr unsigned int kBitsInByte = 8;

const BlockFormat& BlockFormatOf(const Layer& layer) {
    return layer.type == LayerType::BlockDense ? layer.Parameters<BlockDenseDescriptor>().format
                                               : layer.Parameters<BlockGatherDescriptor>().format;
}

BlockFormat BlockFormatOf(const Blocks& matrix) { return {matrix.bits, matrix.depth, matrix.zeroPoints.has_value()}; }

Results WithBlocks(const Operand& first, const Blocks& matrix) {
    Results inputs = {first, matrix.levels, matrix.scales};
    if (matrix.zeroPoints) {
        inputs.push_back(*matrix.zeroPoints);
    }
    return inputs;
}

/// The matrix as floats, [rows, depth].
Operand RealsOfBlocks(Builder& b, const Blocks& matrix) {
    const Sizes stored = SizesOf(matrix.levels);
    const Sizes perBlock = {stored[0], stored[1], 1};
    const Operand zero = matrix.zeroPoints ? b.ToFloat(b.Reshape(*matrix.zeroPoints, perBlock))
                                           : b.Scalar(static_cast<float>(1U << (matrix.bits - 1)));
    const Operand reals =
        b.Times(b.Minus(UnpackLevels(b, matrix.levels, matrix.bits), zero), b.Reshape(matrix.scales, perBlock));
    return b.SliceAxis(b.Reshape(reals, {stored[0], stored[1] * SizesOf(reals)[2]}), 1, 0, matrix.depth);
}

/// What BlockDenseDescriptor::quantizesInput makes of the input.
Operand RoundedInBlocks(Builder& b, const Operand& x, const BlockMatrix& matrix) {
    const Sizes sizes = SizesOf(x);
    const Size rows = CountOf(sizes.Part(0, sizes.size() - 1));
    const size_t stored = matrix.blocks * matrix.blockSize;
    const Operand padded = b.PadAxis(b.Reshape(x, {rows, matrix.depth}), 1, 0, stored - matrix.depth);
    const Operand blocks = b.Reshape(padded, {rows, matrix.blocks, matrix.blockSize});
    const Operand largest = b.Reduce(ReduceOperation::Max, b.Unary(UnaryOperation::Abs, blocks), {2});
    const Operand scale = b.Binary(BinaryOperation::Maximum, b.Over(largest, b.Scalar(INT8_MAX)), b.Scalar(FLT_MIN));
    const Operand rounded = b.Times(b.Unary(UnaryOperation::Round, b.Over(blocks, scale)), scale);
    return b.Reshape(b.SliceAxis(b.Reshape(rounded, {rows, stored}), 1, 0, matrix.depth), sizes);
}

} // namespace

BlockMatrix::BlockMatrix(const Layer& layer) : BlockFormat(BlockFormatOf(layer)) {
    Require(bits == 4 || bits == kBitsInByte, "the weights have {} bits, but must have 4 or 8", bits);
    const Operand& levels = layer.inputs[1];
    Require(levels.info.GetDataType() == DataType::UInt8 && RankOf(levels) == 3 && !levels.HasFreeSize() &&
                CountOf(levels) != 0,
            "the weights are {}, but must be UInt8, with 3 sizes that are fixed and not 0", levels);
    const Dims dims = DimsOf(levels);
    channels = dims[0];
    blocks = dims[1];
    blockSize = dims[2] * kBitsInByte / bits;
    Require(blockSize % 8 == 0, "a block has {} weights, which is not a multiple of 8", blockSize);
    Require(blocks == DivideUp(size_t{depth}, blockSize), "a row of {} weights is not {} blocks of {}", depth, blocks,
            blockSize);
    RequireTensor(layer.inputs[2], "the scales", DataType::Float32, {channels, blocks});
    if (hasZeroPoints) {
        RequireTensor(layer.inputs[3], "the zero points", DataType::UInt8, {channels, blocks});
    }
}

size_t BlockGatherInputs(const Layer& layer) { return BlockFormatOf(layer).hasZeroPoints ? 4 : 3; }

size_t BlockDenseInputs(const Layer& layer) {
    return BlockGatherInputs(layer) + (layer.Parameters<BlockDenseDescriptor>().hasBias ? 1 : 0);
}

std::vector<Operand> InferBlockDense(const Layer& layer) {
    const BlockMatrix matrix(layer);
    const Operand& x = layer.inputs[0];
    Sizes sizes = SizesOf(x);
    Require(x.info.GetDataType() == DataType::Float32, "the input is {}, but must be Float32", x);
    Require(sizes.empty() ? Condition(false) : IsEqual(sizes.back(), matrix.depth),
            "the input {} must end in the weights' depth of {}", sizes, matrix.depth);
    if (layer.Parameters<BlockDenseDescriptor>().hasBias) {
        RequireTensor(layer.inputs.back(), "the bias", DataType::Float32, {matrix.channels});
    }
    sizes.back() = matrix.channels;
    return {OutputOfType(layer, 0, sizes, DataType::Float32)};
}

Results LowerBlockDense(Builder& b, const Layer& layer) {
    const auto& descriptor = layer.Parameters<BlockDenseDescriptor>();
    const std::optional<Operand> bias = descriptor.hasBias ? std::optional(layer.inputs.back()) : std::nullopt;
    if (bias && !bias->constant) {
        return {b.Plus(MultiplyByBlocks(b, layer.inputs[0], BlocksOf(layer), {}, descriptor.quantizesInput), *bias)};
    }
    if (descriptor.quantizesInput) {
        return {MultiplyByBlocks(b, RoundedInBlocks(b, layer.inputs[0], BlockMatrix(layer)), BlocksOf(layer), bias)};
    }
    return {b.Dense(layer.inputs[0], RealsOfBlocks(b, BlocksOf(layer)), bias)};
}

std::vector<Operand> InferBlockGather(const Layer& layer) {
    const BlockMatrix matrix(layer);
    const DataType type = layer.Input().GetDataType();
    Require(type == DataType::Signed32 || type == DataType::Signed64,
            "the indices are {}, but must be Signed32 or Signed64", NameOf(type));
    Sizes sizes = SizesOf(layer.inputs[0]);
    sizes.emplace_back(matrix.depth);
    return {OutputOfType(layer, 0, sizes, DataType::Float32)};
}

/// Rows are picked before they are widened, so the table stays as small as it is.
Results LowerBlockGather(Builder& b, const Layer& layer) {
    GatherDescriptor rows(0);
    rows.m_NegativeFromEnd = layer.Parameters<BlockGatherDescriptor>().negativeFromEnd;
    const Operand indices = b.Reshape(layer.inputs[0], {CountOf(layer.inputs[0])});
    const auto pick = [&](const Operand& table) { return b.Add(LayerType::Gather, rows, {table, indices}); };
    Blocks matrix = BlocksOf(layer);
    matrix.levels = pick(matrix.levels);
    matrix.scales = pick(matrix.scales);
    if (matrix.zeroPoints) {
        matrix.zeroPoints = pick(*matrix.zeroPoints);
    }
    return {RealsOfBlocks(b, matrix)};
}

Blocks BlocksOf(const Layer& layer) {
    const BlockFormat& format = BlockFormatOf(layer);
    return {format.bits, format.depth, layer.inputs[1], layer.inputs[2],
            format.hasZeroPoints ? std::optional(layer.inputs[3]) : std::nullopt};
}

Operand MultiplyByBlocks(Builder& b, const Operand& x, const Blocks& matrix, const std::optional<Operand>& bias,
                         bool quantizesInput) {
    BlockDenseDescriptor descriptor;
    descriptor.format = BlockFormatOf(matrix);
    descriptor.hasBias = bias.has_value();
    descriptor.quantizesInput = quantizesInput;
    Results inputs = WithBlocks(x, matrix);
    if (bias) {
        inputs.push_back(b.Reshape(*bias, {CountOf(*bias)}));
    }
    return b.Add(LayerType::BlockDense, descriptor, inputs);
}

Operand GatherFromBlocks(Builder& b, const Blocks& matrix, const Operand& indices, bool negativeFromEnd) {
    BlockGatherDescriptor descriptor;
    descriptor.format = BlockFormatOf(matrix);
    descriptor.negativeFromEnd = negativeFromEnd;
    return b.Add(LayerType::BlockGather, descriptor, WithBlocks(indices, matrix));
}

Operand UnpackLevels(Builder& b, const Operand& bytes, unsigned int bits) {
    if (bits == kBitsInByte) {
        return b.ToFloat(bytes);
    }
    // Each copy of a byte is shifted down by its own amount, and then loses its upper bits.
    std::vector<float> shifts;
    for (unsigned int shift = 0; shift < kBitsInByte; shift += bits) {
        shifts.push_back(1.0F / static_cast<float>(1U << shift));
    }
    const auto floor = [&](const Operand& x) { return b.Add(LayerType::Floor, NullDescriptor(), {x}); };
    const auto base = static_cast<float>(1U << bits);
    const Operand column = b.ToFloat(b.Reshape(bytes, {CountOf(bytes), 1}));
    const Operand shifted = floor(b.Times(column, b.Floats({shifts.size()}, shifts)));
    const Operand upper = b.Times(floor(b.Times(shifted, b.Scalar(1 / base))), b.Scalar(base));
    Sizes sizes = SizesOf(bytes);
    sizes.back() = sizes.back() * shifts.size();
    return b.Reshape(b.Minus(shifted, upper), sizes);
}

} // namespace tenon
