#include "conform/CaseBuilder.hpp"

#include <tenon/Elements.hpp>
#include <tenon/backend/NarrowProducts.hpp>

#include <algorithm>
#include <bit>

// Random layers of NarrowProducts.hpp.
namespace tenon::conform {
namespace {

Operand RandomBytes(CaseBuilder& b, const Dims& dims, DataType type) {
    return b.NewConstant(b.dice.Fill({ShapeOf(dims), type}, false));
}

template <typename Next>
Operand GeneratedConstant(CaseBuilder& b, const Dims& dims, DataType type, Next next) {
    std::vector<float> values(ElementCount(dims));
    std::ranges::generate(values, [&] { return static_cast<float>(next()); });
    return b.NewConstant(Array::FromReals({ShapeOf(dims), type}, values));
}

Operand RandomBias(CaseBuilder& b, size_t channels) {
    return GeneratedConstant(b, {channels}, DataType::Float32, [&] { return b.dice.Real(-3, 3); });
}

/// Files often have scales that were 16-bit floats, of either kind.
Operand RandomScales(CaseBuilder& b, const Dims& dims, double largest) {
    const auto kept = b.dice.Pick<uint32_t>({0xFFFFFFFF, 0xFFFFE000, 0xFFFF0000});
    return GeneratedConstant(b, dims, DataType::Float32, [&] {
        const auto scale = static_cast<float>(b.dice.Real(0.1, 1) * (b.dice.OneIn(4) ? -largest : largest));
        return std::bit_cast<float>(std::bit_cast<uint32_t>(scale) & kept);
    });
}

/// Appends the operands of a random matrix of blocks.
BlockFormat AddRandomBlocks(CaseBuilder& b, size_t channels, size_t depth, std::vector<Operand>& inputs) {
    const BlockFormat format{b.dice.Pick({4U, 8U}), static_cast<unsigned int>(depth), b.dice.OneIn(2)};
    const auto blockSize = b.dice.Pick<size_t>({8, 16, 24, 32, 32, 64, 128});
    const size_t blocks = DivideUp(depth, blockSize);
    const size_t levels = size_t{1} << format.bits;
    inputs.push_back(RandomBytes(b, {channels, blocks, blockSize * format.bits / 8}, DataType::UInt8));
    inputs.push_back(RandomScales(b, {channels, blocks}, 1.0 / static_cast<double>(levels)));
    if (format.hasZeroPoints) {
        inputs.push_back(
            GeneratedConstant(b, {channels, blocks}, DataType::UInt8, [&] { return b.dice.Below(levels); }));
    }
    return format;
}

std::optional<Layer> ProposeDynamicQuantize(CaseBuilder& b, LayerType type, const Operand& input) {
    return b.Propose(type, Share(armnn::NullDescriptor()), {input}, {});
}

std::optional<Layer> ProposeIntegerDense(CaseBuilder& b, LayerType type, const Operand& input) {
    const Dims dims = DimsOf(input.info);
    if (dims.empty()) {
        return std::nullopt;
    }
    const size_t channels = b.Size(130);
    const DataType stored = b.dice.Pick({DataType::Int8, DataType::UInt8});
    IntegerDenseDescriptor descriptor;
    descriptor.quantizesInput = IsFloatType(input.info.GetDataType());
    descriptor.hasBias = descriptor.quantizesInput && b.dice.OneIn(2);

    std::vector<Operand> inputs = {input, RandomBytes(b, {dims.back(), channels}, stored)};
    inputs.push_back(b.dice.OneIn(2) ? RandomBytes(b, {channels}, stored)
                                     : GeneratedConstant(b, {channels}, stored, [] { return 0; }));
    inputs.push_back(descriptor.quantizesInput ? RandomScales(b, {channels}, 1.0 / 256)
                                               : b.NewOrOld(b.Info({}, input.info.GetDataType())));
    if (descriptor.hasBias) {
        inputs.push_back(RandomBias(b, channels));
    }
    return b.Propose(type, Share(descriptor), inputs, {});
}

std::optional<Layer> ProposeBlockDense(CaseBuilder& b, LayerType type, const Operand& input) {
    const Dims dims = DimsOf(input.info);
    if (dims.empty()) {
        return std::nullopt;
    }
    const size_t channels = b.Size(130);
    std::vector<Operand> inputs = {input};
    BlockDenseDescriptor descriptor;
    descriptor.format = AddRandomBlocks(b, channels, dims.back(), inputs);
    descriptor.hasBias = b.dice.OneIn(2);
    descriptor.quantizesInput = b.dice.OneIn(2);
    if (descriptor.hasBias) {
        inputs.push_back(RandomBias(b, channels));
    }
    return b.Propose(type, Share(descriptor), inputs, {});
}

/// Its table is constant and its indices must be in range, so it reads no earlier tensor.
std::optional<Layer> ProposeBlockGather(CaseBuilder& b, LayerType type, const Operand& /*input*/) {
    BlockGatherDescriptor descriptor;
    descriptor.negativeFromEnd = b.dice.OneIn(2);
    const size_t rows = b.Size(40);
    Array indices({ShapeOf(b.Shape(b.dice.Below(3))), b.dice.Pick({DataType::Signed32, DataType::Signed64})});
    for (size_t index = 0; index < indices.Count(); ++index) {
        const auto back = static_cast<int64_t>(descriptor.negativeFromEnd && b.dice.OneIn(4) ? rows : 0);
        ElementType(indices.Info())
            .StoreInteger(indices.Data(), index, static_cast<int64_t>(b.dice.Below(rows)) - back);
    }
    std::vector<Operand> inputs = {b.NewInput(std::move(indices))};
    descriptor.format = AddRandomBlocks(b, rows, b.Size(130), inputs);
    return b.Propose(type, Share(descriptor), inputs, {});
}

constexpr Recipe kNarrowRecipes[] = {
    {LayerType::DynamicQuantize, ProposeDynamicQuantize},
    {LayerType::IntegerDense, ProposeIntegerDense},
    {LayerType::BlockDense, ProposeBlockDense},
    {LayerType::BlockGather, ProposeBlockGather},
};

} // namespace

std::span<const Recipe> NarrowRecipes() { return kNarrowRecipes; }

} // namespace tenon::conform
