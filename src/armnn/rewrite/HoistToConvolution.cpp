#include "rewrite/HoistToConvolution.hpp"

#include "ops/Operators.hpp"

#include <tenon/backend/Elementwise.hpp>

#include <algorithm>

namespace tenon {
namespace {

/// Whether a layer only moves whole pixels of so many channels, so that each element stays in its channel.
bool MovesWholePixels(const Layer& layer, Size channels) {
    const auto hasWholePixels = [&](const Operand& input) {
        return RankOf(input) > 0 && !SizesOf(input).back().IsFree() && SizesOf(input).back() % channels == 0 &&
               input.info.IsTypeSpaceMatch(layer.Output());
    };
    const bool joinsOrReshapes = layer.type == LayerType::Concat || layer.type == LayerType::Reshape;
    if ((!joinsOrReshapes && layer.type != LayerType::StridedSlice && !MovesAxes(layer)) ||
        !std::ranges::all_of(layer.inputs, hasWholePixels)) {
        return false;
    }
    if (layer.type == LayerType::StridedSlice) {
        const auto& slice = layer.Parameters<armnn::StridedSliceDescriptor>();
        return slice.m_ShrinkAxisMask == 0 && slice.m_NewAxisMask == 0 &&
               SizesOf(layer.outputs[0]).back() == SizesOf(layer.inputs[0]).back() &&
               std::ranges::all_of(slice.m_Stride, [](int step) { return step == 1; });
    }
    return joinsOrReshapes || SourceAxesOf(layer).back() + 1 == RankOf(layer.inputs[0]);
}

/// Whether a tensor is the results of convolutions, moved by at most `depth` layers in turn and read by no others.
bool IsOfConvolutions(const Rewriter& r, const Operand& x, Size channels, size_t depth) {
    const Layer& producer = r.Producer(x);
    if (!r.IsReadOnce(x) || producer.type == LayerType::Convolution2d) {
        return r.IsReadOnce(x);
    }
    return depth > 0 && MovesWholePixels(producer, channels) &&
           std::ranges::all_of(producer.inputs,
                               [&](const Operand& input) { return IsOfConvolutions(r, input, channels, depth - 1); });
}

/// Such a tensor again, with `layer` applied to each convolution's result in place of the input that is not constant.
Operand AppliedAtSources(Rewriter& r, const Operand& x, const Layer& layer, Size channels) {
    const Layer& producer = r.Producer(x);
    std::vector<Operand> inputs;
    if (producer.type != LayerType::Convolution2d) {
        for (const Operand& input : producer.inputs) {
            inputs.push_back(AppliedAtSources(r, input, layer, channels));
        }
        return r.Again(producer, inputs);
    }
    const Size outputs = SizesOf(x).back();
    for (const Operand& input : layer.inputs) {
        if (!input.constant) {
            inputs.push_back(x);
        } else if (CountOf(input) == 1) {
            inputs.push_back(r.Reshape(input, {1}));
        } else {
            inputs.push_back(
                r.Reshape(r.BroadcastTo(r.Reshape(input, {1, channels}), {outputs / channels, channels}), {outputs}));
        }
    }
    return r.Again(layer, inputs);
}

} // namespace

std::optional<Operand> HoistToConvolution(Rewriter& r, const Layer& layer) {
    const auto varying = std::ranges::find(layer.inputs, nullptr, &Operand::constant);
    if (varying == layer.inputs.end() || RankOf(*varying) == 0 || !IsFloatType(layer.Output().GetDataType()) ||
        r.Producer(*varying).type == LayerType::Convolution2d) {
        return std::nullopt;
    }
    const Size channels = SizesOf(*varying).back();
    const auto isForChannels = [&](const Operand& input) {
        return &input == &*varying ||
               (input.constant &&
                (CountOf(input) == 1 || (CountOf(input) == channels && SizesOf(input).back() == channels)));
    };
    constexpr size_t kMostMoves = 10; // the lowering has up to six, and reshapes may follow
    if (channels.IsFree() || channels == 0 || !IsOfConvolutions(r, *varying, channels, kMostMoves) ||
        !AsElementwise(layer) || !varying->info.IsTypeSpaceMatch(layer.Output()) ||
        !std::ranges::all_of(layer.inputs, isForChannels)) {
        return std::nullopt;
    }
    return AppliedAtSources(r, *varying, layer, channels);
}

} // namespace tenon
