#include "conform/CaseBuilder.hpp"

#include <tenon/Elements.hpp>
#include <tenon/backend/Transformer.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

// Random layers of Transformer.hpp.
namespace tenon::conform {
namespace {

/// An input or a constant, whose elements are `next(index)`.
template <typename Next>
Operand TensorOfValues(CaseBuilder& b, const Dims& dims, DataType type, Next next) {
    Array array({ShapeOf(dims), type});
    for (size_t index = 0; index < array.Count(); ++index) {
        ElementType(type).StoreReal(array.Data(), index, static_cast<double>(next(index)));
    }
    return b.dice.OneIn(3) ? b.NewConstant(array) : b.NewInput(std::move(array));
}

Operand SmallReals(CaseBuilder& b, const Dims& dims, DataType type) {
    return TensorOfValues(b, dims, type, [&](size_t /*index*/) { return b.dice.Real(-1, 1); });
}

size_t ItselfOrOne(CaseBuilder& b, size_t size) { return b.dice.OneIn(3) ? 1 : size; }

std::optional<Layer> ProposeLayerNorm(CaseBuilder& b, LayerType type, const Operand& input) {
    const Dims dims = DimsOf(input.info);
    if (dims.empty()) {
        return std::nullopt;
    }
    LayerNormDescriptor descriptor;
    descriptor.epsilon = b.dice.Pick({0.1F, 1.0F}); // or else a line of close values would magnify their rounding
    descriptor.isRms = b.dice.OneIn(2);
    descriptor.hasBias = b.dice.OneIn(2);
    std::vector<Operand> inputs = {input};
    while (inputs.size() < (descriptor.hasBias ? 3 : 2)) {
        inputs.push_back(SmallReals(b, {dims.back()}, input.info.GetDataType()));
    }
    return b.Propose(type, Share(descriptor), inputs, input.info);
}

std::optional<Layer> ProposeRotary(CaseBuilder& b, LayerType type, const Operand& input) {
    const Dims dims = DimsOf(input.info);
    if (dims[3] < 2) {
        return std::nullopt;
    }
    const size_t pairs = b.dice.OneIn(2) ? dims[3] / 2 : b.dice.Between(1, dims[3] / 2);
    RotaryDescriptor descriptor;
    descriptor.width = static_cast<unsigned int>(2 * pairs);
    descriptor.isInterleaved = b.dice.OneIn(2);
    const Dims table = {ItselfOrOne(b, dims[0]), ItselfOrOne(b, dims[1]), ItselfOrOne(b, dims[2]),
                        pairs * b.dice.Between(1, 2)};
    const DataType stored = input.info.GetDataType();
    return b.Propose(type, Share(descriptor), {input, SmallReals(b, table, stored), SmallReals(b, table, stored)},
                     input.info);
}

std::optional<Layer> ProposeCacheUpdate(CaseBuilder& b, LayerType type, const Operand& input) {
    Dims dims = DimsOf(input.info);
    const size_t axis = b.dice.Between(1, 3);
    const size_t length = dims[axis] + b.dice.Below(4);
    dims[axis] = b.dice.Between(1, length);
    CacheUpdateDescriptor descriptor;
    descriptor.axis = static_cast<unsigned int>(axis);
    descriptor.length = static_cast<unsigned int>(length);
    descriptor.clearsRest = b.dice.OneIn(2);
    const Operand starts = TensorOfValues(b, {dims[0]}, DataType::Signed32,
                                          [&](size_t /*index*/) { return b.dice.Below(length - dims[axis] + 1); });
    return b.Propose(type, Share(descriptor), {input, b.NewInput(b.Info(dims, input.info.GetDataType())), starts},
                     input.info);
}

/// Runs of hidden keys are long now and then, so that a kernel has whole blocks to skip.
Operand RandomMask(CaseBuilder& b, const Dims& dims, DataType type) {
    const bool isBoolean = b.dice.OneIn(2);
    const bool hasBias = b.dice.OneIn(2);
    const double hidden = b.dice.Pick({-std::numeric_limits<double>::infinity(), -3e38});
    const auto run = b.dice.Pick<size_t>({1, 5, 150});
    const size_t phase = b.dice.Below(2);
    return TensorOfValues(b, dims, isBoolean ? DataType::Boolean : type, [&](size_t index) {
        const bool isHidden = run == 1 ? b.dice.OneIn(3) : index % dims[3] / run % 2 == phase;
        if (isBoolean) {
            return isHidden ? 0.0 : 1.0;
        }
        const double shown = hasBias ? b.dice.Real(-2, 2) : 0;
        return isHidden ? hidden : shown;
    });
}

AttentionDescriptor RandomAttention(Dice& dice) {
    AttentionDescriptor d;
    d.softcap = dice.OneIn(4) ? 1.5F : 0;
    d.lookBack = dice.OneIn(4) ? dice.Pick({0, 3, 70}) : AttentionDescriptor::kUnlimited;
    d.lookAhead = dice.OneIn(2) ? dice.Pick({0, 0, 2}) : AttentionDescriptor::kUnlimited;
    for (bool* flag : {&d.zeroesEmptyRows, &d.hasPast, &d.hasMask}) {
        *flag = dice.OneIn(2);
    }
    d.hasCounts = dice.OneIn(3);
    d.hasSinks = dice.OneIn(4);
    for (unsigned int* axis :
         {&d.queryTokenAxis, &d.keyTokenAxis, &d.valueTokenAxis, &d.pastTokenAxis, &d.outputTokenAxis}) {
        *axis = static_cast<unsigned int>(dice.Below(3));
    }
    return d;
}

/// The input is the queries.
std::optional<Layer> ProposeAttention(CaseBuilder& b, LayerType type, const Operand& input) {
    AttentionDescriptor d = RandomAttention(b.dice);
    const Dims dims = DimsOf(input.info);
    const size_t batch = dims[d.queryTokenAxis == 0 ? 1 : 0];
    const size_t heads = dims[d.queryTokenAxis == 2 ? 1 : 2];
    size_t keyHeads = b.dice.OneIn(2) ? heads : b.dice.Between(1, heads);
    while (heads % keyHeads != 0) {
        --keyHeads;
    }
    d.scale = 0.5F / std::sqrt(static_cast<float>(dims[3]));

    // Many keys are for few queries, to keep the case quick.
    const size_t mostKeys = std::clamp<size_t>(100000 / ElementCount(dims), 4, 1200);
    const auto tokens = [&] { return b.dice.OneIn(2) ? b.Size(mostKeys) : b.dice.Between(1, mostKeys); };
    const size_t keys = tokens();
    const size_t past = d.hasPast ? tokens() : 0;
    const size_t valueDepth = b.dice.OneIn(2) ? dims[3] : b.Size(130);
    const DataType stored = input.info.GetDataType();
    std::vector<Operand> inputs = {input};
    const auto addHeads = [&](size_t count, size_t depth, unsigned int tokenAxis) {
        Dims own = {b.dice.OneIn(8) ? 1 : batch, keyHeads, depth};
        own.insert(own.begin() + tokenAxis, count);
        inputs.push_back(SmallReals(b, own, stored));
    };
    addHeads(keys, dims[3], d.keyTokenAxis);
    addHeads(keys, valueDepth, d.valueTokenAxis);
    if (d.hasPast) {
        addHeads(past, dims[3], d.pastTokenAxis);
        addHeads(past, valueDepth, d.pastTokenAxis);
    }
    if (d.hasMask) {
        const Dims mask = {ItselfOrOne(b, batch), ItselfOrOne(b, heads), ItselfOrOne(b, dims[d.queryTokenAxis]),
                           b.dice.OneIn(8) ? 1 : past + keys};
        inputs.push_back(RandomMask(b, mask, stored));
    }
    if (d.hasCounts) {
        inputs.push_back(TensorOfValues(b, {ItselfOrOne(b, batch)}, DataType::Signed32,
                                        [&](size_t /*index*/) { return b.dice.Below((d.hasPast ? past : keys) + 2); }));
    }
    if (d.hasSinks) {
        inputs.push_back(SmallReals(b, {heads}, stored));
    }
    return b.Propose(type, Share(d), inputs, input.info);
}

constexpr Recipe kTransformerRecipes[] = {
    {LayerType::LayerNorm, ProposeLayerNorm},
    {LayerType::Rotary, ProposeRotary, 4},
    {LayerType::CacheUpdate, ProposeCacheUpdate, 4},
    {LayerType::Attention, ProposeAttention, 4},
};

} // namespace

std::span<const Recipe> TransformerRecipes() { return kTransformerRecipes; }

} // namespace tenon::conform
