#include "rewrite/GroupNorm.hpp"

#include "ops/Transformer.hpp"
#include "rewrite/Patterns.hpp"

#include <numeric>

namespace tenon {
namespace {

/// The tensor before a layer that has a constant second input of this value throughout, or else the tensor itself.
const Operand& BeforeIdentity(const Rewriter& r, const Operand& x, LayerType type, float identity) {
    const Layer* layer = r.Producer(x, type);
    const bool changesNothing = layer != nullptr && r.IsReadOnce(x) && SizesOf(layer->inputs[0]) == SizesOf(x) &&
                                UniformFloatOf(r, layer->inputs[1]) == identity;
    return changesNothing ? layer->inputs[0] : x;
}

/// The axes of a Transpose from channels last to channels first.
Dims ToChannelsFirstAxes(size_t rank) {
    Dims axes(rank);
    std::iota(axes.begin() + 2, axes.end(), 1);
    axes[1] = rank - 1;
    return axes;
}

/// For each image and channel of `x`, which has its channels last, the mean of the channel's group.
Operand MeansOfGroups(Rewriter& r, const Operand& x, Size groups) {
    const Sizes sizes = SizesOf(x);
    Dims places(sizes.size() - 2);
    std::iota(places.begin(), places.end(), 1);
    const Operand ofChannels = r.Reduce(armnn::ReduceOperation::Mean, x, places);
    const Sizes grouped = {sizes[0], groups, sizes.back() / groups};
    const Operand ofGroups = r.Reduce(armnn::ReduceOperation::Mean, r.Reshape(ofChannels, grouped), {2});
    return r.Reshape(r.BroadcastTo(ofGroups, grouped), SizesOf(ofChannels));
}

} // namespace

std::optional<Operand> NormalizeGroupsWithChannelsLast(Rewriter& r, const Layer& reshape) {
    const Operand& scaled = BeforeIdentity(r, reshape.inputs[0], LayerType::Addition, 0);
    const Operand& unit = BeforeIdentity(r, scaled, LayerType::Multiplication, 1);
    const Layer* norm = r.Producer(unit, LayerType::LayerNorm);
    const Layer* grouping = norm == nullptr ? nullptr : r.Producer(norm->inputs[0], LayerType::Reshape);
    const Layer* transpose = grouping == nullptr ? nullptr : r.Producer(grouping->inputs[0], LayerType::Transpose);
    if (transpose == nullptr) {
        return std::nullopt;
    }
    const Operand& x = transpose->inputs[0];
    const Sizes lines = SizesOf(unit);
    const auto& descriptor = norm->Parameters<LayerNormDescriptor>();
    const bool isPlainNorm = !descriptor.isRms && norm->inputs.size() == 2 && r.IsReadOnce(unit) &&
                             x.info.GetDataType() == DataType::Float32 && UniformFloatOf(r, norm->inputs[1]) == 1.0F;
    if (!isPlainNorm || RankOf(x) < 3 || SourceAxesOf(*transpose) != ToChannelsFirstAxes(RankOf(x)) ||
        SizesOf(reshape.outputs[0]) != SizesOf(transpose->outputs[0]) || lines.size() != 3 ||
        lines[0] != SizesOf(x)[0] || lines[1] == 0 || SizesOf(x).back() % lines[1] != 0) {
        return std::nullopt;
    }

    const Operand means = MeansOfGroups(r, x, lines[1]);
    const Operand variances = MeansOfGroups(r, r.Binary(armnn::BinaryOperation::SqDiff, x, means), lines[1]);
    const Operand factors = r.Unary(armnn::UnaryOperation::Rsqrt, r.Plus(variances, r.Scalar(descriptor.epsilon)));
    return r.Transpose(r.Times(r.Minus(x, means), factors), SourceAxesOf(*transpose));
}

} // namespace tenon
