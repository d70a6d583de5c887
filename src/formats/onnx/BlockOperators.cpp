#include "formats/onnx/Operators.hpp"
#include "ops/BlockWeights.hpp"

#include <tenon/Elements.hpp>

// ONNX Runtime's operators for weights that are quantized in blocks.
namespace tenon::onnx {
namespace {

/// How a node packs its levels into bytes.
struct Packing {
    size_t rows;
    size_t depth;
    size_t blockSize;
    unsigned int bits;

    size_t BlockCount() const { return DivideUp(depth, blockSize); }
};

unsigned int BitsOfLevels(Importer& in) {
    const int64_t bits = in.Int("bits", 4);
    Require(bits == 2 || bits == 4 || bits == 8, "bits = {} is not supported, but only 2, 4 and 8", bits);
    return static_cast<unsigned int>(bits);
}

size_t SizeOfBlocks(Importer& in, std::optional<int64_t> otherwise) {
    const size_t size = Unsigned(in.Int("block_size", otherwise), "the block's size");
    Require(size > 0 && size % 8 == 0, "the block's size is {}, but must be a multiple of 8", size);
    return size;
}

/// One in each byte.
Operand LevelBytes(Importer& in, const Operand& packed, unsigned int bits) {
    return bits == 8 ? packed : in.Cast(UnpackLevels(in, packed, bits), {{1}, DataType::UInt8});
}

/// The operands may have any shape of the right size. Each row of zero points is packed as the levels are.
Blocks FromPacked(Importer& in, const Packing& packing, const Operand& levels, const Operand& scales,
                  const std::optional<Operand>& zeroPoints) {
    const Sizes perBlock = {packing.rows, packing.BlockCount()};
    Require(levels.info.GetDataType() == DataType::UInt8, "the weights are {}, but must be UInt8", levels);
    Blocks matrix{packing.bits,
                  static_cast<unsigned int>(packing.depth),
                  in.Reshape(levels, {perBlock[0], perBlock[1], packing.blockSize * packing.bits / 8}),
                  in.Reshape(scales, perBlock),
                  {}};
    if (zeroPoints) {
        Require(zeroPoints->info.GetDataType() == DataType::UInt8, "the zero points are {}, but must be UInt8",
                *zeroPoints);
        const Operand rows = in.Reshape(*zeroPoints, {packing.rows, DivideUp(packing.BlockCount() * packing.bits, 8)});
        matrix.zeroPoints = in.SliceAxis(LevelBytes(in, rows, packing.bits), 1, 0, packing.BlockCount());
    }
    if (packing.bits == 2) {
        matrix.bits = 4;
        matrix.levels = PackNibbles(in, LevelBytes(in, matrix.levels, 2));
        matrix.zeroPoints = zeroPoints ? matrix.zeroPoints : in.Filled(perBlock, {{1}, DataType::UInt8}, 2);
    }
    return matrix;
}

/// What zero points that are floats add to a product that takes them to be in the middle of the levels.
Operand ForRealZeroPoints(Importer& in, const Packing& packing, const Operand& x, const Operand& scales,
                          const Operand& zeroPoints) {
    Sizes sizes = SizesOf(x);
    const size_t blocks = packing.BlockCount();
    const Operand padded = in.PadAxis(x, sizes.size() - 1, 0, blocks * packing.blockSize - packing.depth);
    sizes.back() = blocks;
    const Operand lines = in.Reshape(padded, {CountOf(sizes), packing.blockSize});
    const Operand sums = in.Reshape(in.Reduce(armnn::ReduceOperation::Sum, lines, {1}), sizes);
    const Operand middle = in.Scalar(static_cast<float>(1U << (packing.bits - 1)));
    return in.Dense(sums, in.Times(in.Minus(middle, in.Reshape(zeroPoints, SizesOf(scales))), scales));
}

Operand ImportMatMulNBits(Importer& in) {
    constexpr int64_t kInt8Accuracy = 4; // the lower levels allow 16-bit floats, and get fp32
    in.Expect("weight_prepacked", 0);
    const Packing packing{Unsigned(in.Int("N"), "N"), Unsigned(in.Int("K"), "K"), SizeOfBlocks(in, {}),
                          BitsOfLevels(in)};
    const Operand x = in.Input();
    const Operand levels = in.Input(1);
    const std::optional<Operand> zeroPoints = in.Optional(3);
    const bool hasRealZeros = zeroPoints && IsFloatType(zeroPoints->info.GetDataType());
    const Blocks matrix = FromPacked(in, packing, levels, in.Input(2), hasRealZeros ? std::nullopt : zeroPoints);
    const Operand product =
        MultiplyByBlocks(in, x, matrix, in.Optional(5), in.Int("accuracy_level", 0) == kInt8Accuracy);
    return zeroPoints && hasRealZeros ? in.Plus(product, ForRealZeroPoints(in, packing, x, matrix.scales, *zeroPoints))
                                      : product;
}

/// What the 16 codes of bitsandbytes' FP4 or NF4 stand for, in a block whose largest magnitude is 1.
std::vector<float> RealsOfCodes(int64_t quantType) {
    Require(quantType == 0 || quantType == 1, "quant_type is {}, but must be 0 for FP4 or 1 for NF4", quantType);
    if (quantType == 1) {
        return {-1.0F,      -0.6961928F, -0.52507305F, -0.3949175F, -0.28444138F, -0.18477343F, -0.091050036F, 0.0F,
                0.0795803F, 0.1609302F,  0.2461123F,   0.33791524F, 0.44070983F,  0.562617F,    0.72295684F,   1.0F};
    }
    std::vector<float> reals;
    for (const float sign : {1.0F, -1.0F}) {
        for (const float twelfths : {0.0F, 0.0625F, 8.0F, 12.0F, 4.0F, 6.0F, 2.0F, 3.0F}) {
            reals.push_back(sign * twelfths / 12);
        }
    }
    return reals;
}

/// Its codes are not evenly spaced, so the weights become floats. Blocks run on from one row into the next.
Operand ImportMatMulBnb4(Importer& in) {
    in.Expect("training_mode", 0);
    in.Expect("transB", 1);
    const size_t rows = Unsigned(in.Int("N"), "N");
    const size_t depth = Unsigned(in.Int("K"), "K");
    const size_t blockSize = SizeOfBlocks(in, {});
    const std::vector<float> reals = RealsOfCodes(in.Int("quant_type"));
    const Operand x = in.Input();
    const Operand packed = in.Input(1);
    Require(packed.info.GetDataType() == DataType::UInt8, "the weights are {}, but must be UInt8", packed);

    std::vector<float> pairs; // for each byte, whose high half comes first
    for (const float first : reals) {
        for (const float second : reals) {
            pairs.insert(pairs.end(), {first, second});
        }
    }
    const Size count = Size(rows) * depth;
    const size_t bytes = DivideUp(Unsigned(count.Number(), "the count of weights"), 2);
    const size_t blocks = DivideUp(bytes * 2, blockSize);
    const Operand padded = in.PadAxis(in.Reshape(packed, {bytes}), 0, 0, blocks * blockSize / 2 - bytes);
    const Operand decoded = in.Gather(in.Floats({256, 2}, pairs), 0, in.Cast(padded, {{1}, DataType::Signed32}));
    const Operand scaled = in.Times(in.Reshape(decoded, {blocks, blockSize}), in.Reshape(in.Input(2), {blocks, 1}));
    const Operand weights = in.SliceAxis(in.Reshape(scaled, {blocks * blockSize}), 0, 0, count);
    return in.Dense(x, in.Reshape(weights, {rows, depth}));
}

/// A table of UInt8, whose levels are packed along the last axis.
Operand RealsOfPacked(Importer& in, const BlockedBytes& table, unsigned int bits) {
    Sizes sizes = SizesOf(table.values);
    Require(bits == 8 || table.axis + 1 == sizes.size(), "levels of {} bits must be in blocks along the last axis",
            bits);
    sizes.back() = sizes.back() * (8 / bits);
    const Operand rows = AsRowsAlong(in, table.values, table.axis);
    const Dims dims = DimsOf(rows);
    const Packing packing{dims[0], Unsigned(sizes[table.axis].Number(), "a size"), table.blockSize, bits};
    const Operand levels = in.PadAxis(rows, 1, 0, packing.BlockCount() * table.blockSize * bits / 8 - dims[1]);
    const auto alongRows = [&](const Operand& x) {
        Require(RankOf(x) == sizes.size(), "{} must have the rank of the table", x);
        return AsRowsAlong(in, x, table.axis);
    };
    const Operand scales = alongRows(table.scales);
    const std::optional<Operand> zeros = table.zeroPoints ? std::optional(alongRows(*table.zeroPoints)) : std::nullopt;
    return AllRows(in, FromPacked(in, packing, levels, scales, zeros), sizes, table.axis);
}

Operand ImportGatherBlockQuantized(Importer& in) {
    const Operand data = in.Input();
    const BlockedBytes table{data, in.Input(2), in.Optional(3), AxisAmong(in.Int("quantize_axis", 1), RankOf(data)),
                             SizeOfBlocks(in, 128)};
    const unsigned int bits = BitsOfLevels(in);
    const bool isPacked = data.info.GetDataType() == DataType::UInt8 && in.NarrowTypeOf(0) == nullptr;
    const Operand reals = isPacked ? RealsOfPacked(in, table, bits) : DequantizeBlocks(in, table);
    in.StateOutputType(in.StatedType(2));
    return in.Gather(reals, AxisAmong(in.Int("gather_axis", 0), RankOf(data)), in.Input(1));
}

constexpr Operator kBlock[] = {
    {"com.microsoft.GatherBlockQuantized", ImportGatherBlockQuantized},
    {"com.microsoft.MatMulBnb4", ImportMatMulBnb4},
    {"com.microsoft.MatMulNBits", ImportMatMulNBits},
};

} // namespace

std::span<const Operator> BlockOperators() { return kBlock; }

} // namespace tenon::onnx
