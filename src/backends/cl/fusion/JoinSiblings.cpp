#include "cl/fusion/Outline.hpp"

#include <tenon/backend/Convolution.hpp>

#include <algorithm>
#include <unordered_map>

namespace tenon::opencl {
namespace {

/// A dense layer of floats that waits for nothing but its input, so that it can run as early as any other reader of
/// that.
bool CanBeSibling(const Part& part) {
    // The packed weights of 8 channels are interleaved.
    constexpr size_t kChannelMultiple = 8;
    if (part.kind != Part::Kind::Group || !part.groups[0].anchor) {
        return false;
    }
    const FusedGroup& group = part.groups[0];
    const Layer& layer = group.anchor.value();
    if (layer.type != LayerType::FullyConnected || !IsFloatType(layer.Input(1).GetDataType())) {
        return false;
    }
    const Extent channels = ExtentsOf(layer.outputs[0]).back();
    return channels.factor % kChannelMultiple == 0 && KernelWriter::WidthOf(group, channels, 4) == 4 &&
           std::all_of(group.inputs.begin() + 1, group.inputs.end(),
                       [](const Operand& input) { return input.constant != nullptr; });
}

bool MultiplyAlike(const Target& target, const Layer& left, const Layer& right) {
    return std::min(left.precision, target.precision) == std::min(right.precision, target.precision) &&
           left.Input(1).GetDataType() == right.Input(1).GetDataType() &&
           Convolution(left).inputChannels == Convolution(right).inputChannels;
}

void AddSibling(Part& first, Part& later) {
    Step& step = first.step;
    first.kind = Part::Kind::Siblings;
    first.groups.push_back(later.groups[0]);
    step.workload.name += WorkloadName("&", later.groups[0]);
    step.inputs.insert(step.inputs.end(), later.step.inputs.begin() + 1, later.step.inputs.end());
    std::ranges::copy(later.step.outputs, std::back_inserter(step.outputs));
    std::ranges::copy(std::exchange(later.step.layers, {}), std::back_inserter(step.layers));
    std::ranges::sort(step.layers);
}

} // namespace

void JoinSiblings(const Target& target, std::vector<Part>& parts, size_t mostLayers) {
    // Each adds a branch to the kernel's stores.
    constexpr size_t kMostSiblings = 3;
    std::unordered_map<TensorId, Part*> firstReaders;
    for (Part& part : parts) {
        if (!CanBeSibling(part) || part.step.inputs[0].constant) {
            continue;
        }
        Part*& first = firstReaders[part.step.inputs[0].id];
        if (first != nullptr && first->groups.size() < kMostSiblings &&
            first->step.layers.size() + part.step.layers.size() <= mostLayers &&
            MultiplyAlike(target, first->groups[0].anchor.value(), part.groups[0].anchor.value())) {
            AddSibling(*first, part);
        } else {
            first = &part;
        }
    }
    std::erase_if(parts, [](const Part& part) { return part.step.layers.empty(); });
}

} // namespace tenon::opencl
