#include "graph/Graph.hpp"
#include "ops/Inference.hpp"
#include "ops/Operators.hpp"

#include <tenon/backend/Elementwise.hpp>
#include <tenon/backend/Fusion.hpp>

#include <algorithm>
#include <unordered_map>

namespace tenon {
namespace {

/// Each size, and whether it is free. So layers are grouped alike whatever values the free sizes have.
using Space = std::vector<std::pair<size_t, bool>>;

/// Leading dimensions that always have the size 1 change nothing in a broadcast.
Space SpaceOf(const Operand& tensor) {
    const Dims dims = DimsOf(tensor.info);
    Space space;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        if (!space.empty() || dims[axis] != 1 || tensor.IsFree(axis)) {
            space.emplace_back(dims[axis], tensor.IsFree(axis));
        }
    }
    return space;
}

/// Who writes and who reads a subgraph's tensors.
struct Uses {
    explicit Uses(const SubgraphView& subgraph) : reads(subgraph.CountReads()) {
        for (size_t index = 0; index < subgraph.layers.size(); ++index) {
            for (const Operand& output : subgraph.layers[index].outputs) {
                writers.emplace(output.id, index);
            }
        }
    }

    std::unordered_map<TensorId, size_t> writers;
    std::unordered_map<TensorId, size_t> reads;
};

struct Group {
    std::optional<size_t> anchor;
    std::vector<size_t> expression;
    Space space;
    bool canGrow = false;
    bool isRead = false; ///< by a layer outside it, so it can't run any later
};

/// Walks the layers in order. A group that nothing has read yet can wait for a later layer, and a layer whose other
/// inputs are ready can join an earlier group. Neither can make a cycle.
class Grouper {
public:
    Grouper(const SubgraphView& subgraph, const Uses& uses, const FusionRules& rules)
        : layers_(subgraph.layers), uses_(uses), rules_(rules), groups_(layers_.size()), groupOf_(layers_.size()) {}

    std::vector<Group> Run() && {
        for (size_t index = 0; index < layers_.size(); ++index) {
            Add(index);
        }
        return std::move(groups_);
    }

private:
    void Add(size_t index) {
        const Layer& layer = layers_[index];
        Group& group = groups_[index];
        groupOf_[index] = index;
        if (AsElementwise(layer)) {
            group.expression = {index};
        } else if (rules_.isAnchor && rules_.isAnchor(layer)) {
            group.anchor = index;
        }
        group.canGrow = group.anchor || !group.expression.empty();
        if (group.canGrow) {
            group.space = SpaceOf(layer.outputs[0]);
        }

        if (!group.expression.empty()) {
            for (const size_t source : SourcesOf(layer)) {
                if (!groups_[source].isRead && CanMerge(source, index, layer)) {
                    Merge(source, index);
                }
            }
            const std::vector<size_t> sources = SourcesOf(layer);
            const bool isAlone = !group.anchor && group.expression.size() == 1;
            if (isAlone && !sources.empty() && CanMerge(sources[0], index, layer)) {
                Merge(index, sources[0]);
            }
        }
        for (const size_t source : SourcesOf(layer)) {
            groups_[source].isRead |= source != groupOf_[index];
        }
    }

    /// The groups that a layer reads from, the one that runs last first.
    std::vector<size_t> SourcesOf(const Layer& layer) const {
        std::vector<size_t> sources;
        for (const Operand& input : layer.inputs) {
            if (const auto writer = uses_.writers.find(input.id); writer != uses_.writers.end()) {
                sources.push_back(groupOf_[writer->second]);
            }
        }
        // A group's index is its position.
        std::ranges::sort(sources, std::greater());
        sources.erase(std::unique(sources.begin(), sources.end()), sources.end());
        return sources;
    }

    bool CanMerge(size_t source, size_t target, const Layer& reader) const {
        const Group& from = groups_[source];
        const Group& into = groups_[target];
        const bool readsItWhole = std::ranges::all_of(reader.inputs, [&](const Operand& input) {
            const auto writer = uses_.writers.find(input.id);
            return writer == uses_.writers.end() || groupOf_[writer->second] != source || SpaceOf(input) == from.space;
        });
        return from.canGrow && from.space == into.space && readsItWhole && !(from.anchor && into.anchor) &&
               from.expression.size() + into.expression.size() <= rules_.maxExpression;
    }

    void Merge(size_t source, size_t target) {
        const Group from = std::exchange(groups_[source], {});
        Group& into = groups_[target];
        if (from.anchor) {
            into.anchor = from.anchor;
            groupOf_[*from.anchor] = target;
        }
        for (const size_t member : from.expression) {
            groupOf_[member] = target;
        }
        into.expression.insert(into.expression.end(), from.expression.begin(), from.expression.end());
        std::ranges::sort(into.expression);
    }

    const std::vector<Layer>& layers_;
    const Uses& uses_;
    const FusionRules& rules_;
    std::vector<Group> groups_;   // by the layer where each runs
    std::vector<size_t> groupOf_; // by layer
};

template <typename Descriptor>
bool AddPadding(Layer& convolution, const armnn::PadDescriptor& pad) {
    const auto* original = dynamic_cast<const Descriptor*>(convolution.descriptor.get());
    if (original == nullptr) {
        return false;
    }
    Descriptor padded = *original;
    const bool overflows = __builtin_add_overflow(padded.m_PadTop, pad.m_PadList[1].first, &padded.m_PadTop) ||
                           __builtin_add_overflow(padded.m_PadBottom, pad.m_PadList[1].second, &padded.m_PadBottom) ||
                           __builtin_add_overflow(padded.m_PadLeft, pad.m_PadList[2].first, &padded.m_PadLeft) ||
                           __builtin_add_overflow(padded.m_PadRight, pad.m_PadList[2].second, &padded.m_PadRight);
    if (!overflows) {
        convolution.descriptor = Share(std::move(padded));
    }
    return !overflows;
}

/// Moves a Pad that only adds zeros around the image into a convolution. Pooling treats its own padding differently.
bool AbsorbPadding(Layer& anchor, const Layer& pad) {
    if (pad.type != LayerType::Pad || pad.Output().GetShape() != anchor.Input().GetShape()) {
        return false;
    }
    const auto& descriptor = pad.Parameters<armnn::PadDescriptor>();
    const std::pair<unsigned int, unsigned int> none;
    const bool isZeroBorder = descriptor.m_PadList.size() == 4 && descriptor.m_PadList[0] == none &&
                              descriptor.m_PadList[3] == none &&
                              descriptor.m_PaddingMode == armnn::PaddingMode::Constant &&
                              descriptor.m_PadValue == static_cast<float>(ElementType(pad.Output()).offset) &&
                              pad.Input().IsTypeSpaceMatch(pad.Output()) && pad.Input().GetNumElements() > 0;
    if (!isZeroBorder || !(AddPadding<armnn::Convolution2dDescriptor>(anchor, descriptor) ||
                           AddPadding<armnn::DepthwiseConvolution2dDescriptor>(anchor, descriptor))) {
        return false;
    }
    anchor.inputs[0] = pad.inputs[0];
    return true;
}

void SetAnchor(FusedGroup& fused, Step& step, size_t index, const SubgraphView& subgraph, const Uses& uses) {
    Layer& anchor = fused.anchor.emplace(subgraph.layers[index]);
    step.layers.push_back(index);

    const TensorId input = anchor.inputs[0].id;
    const auto writer = uses.writers.find(input);
    if (writer != uses.writers.end() && uses.reads.at(input) == 1 &&
        AbsorbPadding(anchor, subgraph.layers[writer->second])) {
        step.layers.push_back(writer->second);
    }

    Operand& output = anchor.outputs[0];
    const auto reader =
        std::ranges::find(fused.expression, output.id, [](const Layer& layer) { return layer.inputs[0].id; });
    const bool takesClamp = HasWeights(anchor.type) && HoldsReals(output.info);
    if (takesClamp && reader != fused.expression.end() && uses.reads.at(output.id) == 1) {
        if (const std::optional<Clamp> clamp = AsClamp(*reader)) {
            fused.clamp = *clamp;
            output.id = reader->outputs[0].id;
            fused.expression.erase(reader);
        }
    }
}

void ListOperands(FusedGroup& fused, const Uses& uses) {
    std::vector<Operand> results;
    if (fused.anchor) {
        fused.inputs = fused.anchor->inputs;
        results = fused.anchor->outputs;
    }
    std::vector<Operand> sides;
    std::unordered_map<TensorId, size_t> readsInside;
    for (const Layer& layer : fused.expression) {
        for (const Operand& input : layer.inputs) {
            ++readsInside[input.id];
            const auto isListed = [&](const std::vector<Operand>& list) {
                return std::ranges::find(list, input.id, &Operand::id) != list.end();
            };
            if (!isListed(results) && !isListed(sides)) {
                sides.push_back(input);
            }
        }
        results.push_back(layer.outputs[0]);
    }
    fused.inputs.insert(fused.inputs.end(), sides.begin(), sides.end());
    std::ranges::copy_if(results, std::back_inserter(fused.outputs),
                         [&](const Operand& result) { return uses.reads.at(result.id) > readsInside[result.id]; });
}

const Operand& FindTensor(TensorId id, Span<const Layer> layers) {
    for (const Layer& layer : layers) {
        for (const std::vector<Operand>* operands : {&layer.outputs, &layer.inputs}) {
            if (const auto found = std::ranges::find(*operands, id, &Operand::id); found != operands->end()) {
                return *found;
            }
        }
    }
    throw armnn::InvalidArgumentException("the layers are not those of the group");
}

void TakeShapes(std::vector<Operand>& operands, Span<const Layer> layers) {
    for (Operand& operand : operands) {
        if (operand.HasFreeSize()) {
            operand.info.SetShape(FindTensor(operand.id, layers).info.GetShape());
        }
    }
}

} // namespace

std::unordered_map<TensorId, size_t> SubgraphView::CountReads() const {
    std::unordered_map<TensorId, size_t> reads;
    for (const Layer& layer : layers) {
        for (const Operand& input : layer.inputs) {
            ++reads[input.id];
        }
    }
    for (const Operand& output : outputs) {
        ++reads[output.id];
    }
    return reads;
}

FusedGroup Alone(const Layer& layer) {
    if (AsElementwise(layer)) {
        return {std::nullopt, {}, {layer}, layer.inputs, layer.outputs};
    }
    return {layer, {}, {}, layer.inputs, layer.outputs};
}

FusedGroup Resized(const FusedGroup& group, Span<const Layer> layers) {
    FusedGroup resized = group;
    if (resized.anchor) {
        const Layer& anchor = *std::ranges::find(layers, resized.anchor->type, &Layer::type);
        resized.anchor->descriptor = anchor.descriptor;
        if (anchor.inputs[0].id != resized.anchor->inputs[0].id) {
            Layer padded = anchor;
            if (!AbsorbPadding(padded, *std::ranges::find(layers, LayerType::Pad, &Layer::type))) {
                throw armnn::UnimplementedException("the padding can no longer be the convolution's own");
            }
            resized.anchor->descriptor = padded.descriptor;
        }
        TakeShapes(resized.anchor->inputs, layers);
        TakeShapes(resized.anchor->outputs, layers);
    }
    for (Layer& layer : resized.expression) {
        TakeShapes(layer.inputs, layers);
        TakeShapes(layer.outputs, layers);
    }
    TakeShapes(resized.inputs, layers);
    TakeShapes(resized.outputs, layers);
    return resized;
}

std::string WorkloadName(const std::string& prefix, const FusedGroup& group) {
    std::string name = WorkloadName(prefix, group.anchor ? *group.anchor : group.expression[0]);
    for (size_t index = group.anchor ? 0 : 1; index < group.expression.size(); ++index) {
        name += '+';
        name += OperationName(group.expression[index]);
    }
    return name;
}

Compilation Fuse(const SubgraphView& subgraph, const FusionRules& rules) {
    Compilation compilation;
    if (!subgraph.fusionEnabled) {
        return compilation;
    }
    const Uses uses(subgraph);
    for (const Group& group : Grouper(subgraph, uses, rules).Run()) {
        FusedGroup fused;
        Step step{{}, {}, {}, group.expression};
        for (const size_t index : group.expression) {
            fused.expression.push_back(subgraph.layers[index]);
        }
        if (group.anchor) {
            SetAnchor(fused, step, *group.anchor, subgraph, uses);
        }
        if (step.layers.size() < 2) {
            continue;
        }
        ListOperands(fused, uses);
        std::ranges::sort(step.layers);
        step.workload = rules.create(fused);
        step.inputs = fused.inputs;
        step.outputs = fused.outputs;
        if (rules.remake && std::ranges::any_of(fused.inputs, &Operand::HasFreeSize)) {
            step.remake = [remake = rules.remake, first = std::move(fused)](Span<const Layer> layers) {
                return remake(Resized(first, layers));
            };
        }
        compilation.steps.push_back(std::move(step));
    }
    return compilation;
}

} // namespace tenon
