#include "formats/tflite/Blockwise.hpp"

#include "ops/Arguments.hpp"
#include "ops/BlockWeights.hpp"

#include <algorithm>

namespace tenon::tflite {
namespace {

/// The axis and the size of the blocks. Without a shape they are along the last axis.
std::pair<size_t, size_t> ExtentOfBlocks(const Blockwise& blocks, size_t rank) {
    Require(rank > 0, "a scalar has no blocks");
    const std::vector<int> shape = Elements(blocks.block_shape());
    if (shape.empty()) {
        return {rank - 1, Unsigned(blocks.block_size(), "the block's size")};
    }
    Require(shape.size() == rank && std::ranges::count(shape, 1) + 1 >= std::ssize(shape),
            "blocks must lie along one axis");
    const auto longest = std::ranges::max_element(shape);
    return {static_cast<size_t>(longest - shape.begin()), Unsigned(*longest, "the block's size")};
}

/// The stored numbers of one of the file's constants, in a type and a shape.
Operand BlockParameters(Builder& b, const TfLiteFile& file, int tensor, DataType type, const Dims& dims) {
    std::shared_ptr<const void> elements = file.ConstantOf(tensor);
    Require(elements != nullptr, "{} must be constant, since it belongs to blocks of weights",
            file.TensorLabel(tensor));
    return b.Reshape(b.Cast(b.Constant(file.InfoOf(tensor), std::move(elements)), {{1}, type}), dims);
}

} // namespace

Operand DequantizeBlockwise(Builder& b, const TfLiteFile& file, const Operand& values, const Blockwise& blocks) {
    Dims perBlock = DimsOf(values);
    const auto [axis, blockSize] = ExtentOfBlocks(blocks, perBlock.size());
    Require(blockSize > 0 && blockSize % 8 == 0, "a block has {} weights, which is not a multiple of 8", blockSize);
    perBlock[axis] = DivideUp(perBlock[axis], blockSize);
    BlockedBytes weights{values, BlockParameters(b, file, blocks.scales(), DataType::Float32, perBlock), std::nullopt,
                         axis, blockSize};

    // -1 means none. So does the field's default of 0, where that tensor is the model's input.
    const int zeros = blocks.zero_points();
    if (zeros > 0 || (zeros == 0 && file.ConstantOf(0) != nullptr)) {
        weights.zeroPoints = BlockParameters(b, file, zeros, values.info.GetDataType(), perBlock);
    }
    return DequantizeBlocks(b, weights);
}

} // namespace tenon::tflite
