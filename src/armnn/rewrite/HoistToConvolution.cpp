#include "rewrite/HoistToConvolution.hpp"

#include "ops/Operators.hpp"

#include <tenon/backend/Elementwise.hpp>

#include <algorithm>
#include <ranges>

namespace tenon {
namespace {

/// Whether a layer only moves whole pixels of so many channels, so that each element stays in its channel.
bool MovesWholePixels(const Layer& layer, Size channels) {
    if ((layer.type != LayerType::Reshape && layer.type != LayerType::StridedSlice && !MovesAxes(layer)) ||
        !KeepsType(layer) || RankOf(layer.inputs[0]) == 0) {
        return false;
    }
    const Size last = SizesOf(layer.inputs[0]).back();
    if (last.IsFree() || last % channels != 0) {
        return false;
    }
    if (layer.type == LayerType::StridedSlice) {
        const auto& slice = layer.Parameters<armnn::StridedSliceDescriptor>();
        return slice.m_ShrinkAxisMask == 0 && slice.m_NewAxisMask == 0 && SizesOf(layer.outputs[0]).back() == last &&
               std::ranges::all_of(slice.m_Stride, [](int step) { return step == 1; });
    }
    return layer.type == LayerType::Reshape || SourceAxesOf(layer).back() + 1 == RankOf(layer.inputs[0]);
}

} // namespace

std::optional<Operand> HoistToConvolution(Rewriter& r, const Layer& layer) {
    const auto varying = std::ranges::find(layer.inputs, nullptr, &Operand::constant);
    if (varying == layer.inputs.end() || RankOf(*varying) == 0 || !IsFloatType(layer.Output().GetDataType())) {
        return std::nullopt;
    }
    const Size channels = SizesOf(*varying).back();
    if (channels.IsFree() || channels == 0) {
        return std::nullopt;
    }

    std::vector<const Layer*> copies; // from the last one back
    const Operand* source = &*varying;
    for (; r.IsReadOnce(*source) && MovesWholePixels(r.Producer(*source), channels);
         source = copies.back()->inputs.data()) {
        copies.push_back(&r.Producer(*source));
    }
    const auto isForChannels = [&](const Operand& input) {
        return &input == &*varying ||
               (input.constant &&
                (CountOf(input) == 1 || (CountOf(input) == channels && SizesOf(input).back() == channels)));
    };
    const bool onlyReshapes =
        std::ranges::all_of(copies, [](const Layer* copy) { return copy->type == LayerType::Reshape; });
    if (onlyReshapes || r.Producer(*source).type != LayerType::Convolution2d || !r.IsReadOnce(*source) ||
        !AsElementwise(layer) || !varying->info.IsTypeSpaceMatch(layer.Output()) ||
        !std::ranges::all_of(layer.inputs, isForChannels)) {
        return std::nullopt;
    }

    const Size outputs = SizesOf(*source).back();
    std::vector<Operand> inputs;
    for (const Operand& input : layer.inputs) {
        if (&input == &*varying) {
            inputs.push_back(*source);
        } else if (CountOf(input) == 1) {
            inputs.push_back(r.Reshape(input, {1}));
        } else {
            inputs.push_back(
                r.Reshape(r.BroadcastTo(r.Reshape(input, {1, channels}), {outputs / channels, channels}), {outputs}));
        }
    }
    Operand result = r.Again(layer, inputs);
    for (const Layer* copy : std::views::reverse(copies)) {
        result = r.Again(*copy, {result});
    }
    return result;
}

} // namespace tenon
