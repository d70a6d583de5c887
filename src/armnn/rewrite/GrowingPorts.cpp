#include "rewrite/GrowingPorts.hpp"

#include "graph/Program.hpp"
#include "ops/Transformer.hpp"
#include "rewrite/Passes.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace tenon {
namespace {

/// The layers from a tied input to its output.
struct CachePath {
    const Layer* input;
    const Layer* widening; ///< null unless the ports are Float16
    const Layer* update;   ///< a Concat or a CacheUpdate
    const Layer* output;
    size_t axis;

    const Operand& Past() const { return update->inputs[0]; }
    const Operand& Entries() const { return update->inputs[1]; }
    const Operand* Starts() const { return update->type == LayerType::CacheUpdate ? &update->inputs[2] : nullptr; }
};

class CachePathFinder {
public:
    explicit CachePathFinder(const Graph& graph)
        : inputs_(PortLayers(graph, LayerType::Input)),
          outputs_(PortLayers(graph, LayerType::Output)),
          producers_(graph.tensorCount),
          otherReads_(graph.CountReads()) {
        for (const Layer& layer : graph.layers) {
            for (const Operand& output : layer.outputs) {
                producers_[output.id] = &layer;
            }
            if (layer.type == LayerType::Attention && layer.Parameters<AttentionDescriptor>().hasPast) {
                for (const size_t slot : {AttentionDescriptor::kPastSlot, AttentionDescriptor::kPastSlot + 1}) {
                    otherReads_[layer.inputs[slot].id] -= layer.inputs[slot].constant ? 0 : 1;
                }
            }
        }
    }

    std::optional<CachePath> Find(TiedPorts ports) const {
        const Layer* output = outputs_.at(ports.output);
        const Layer* narrowing = SoleProducer(output->inputs[0]);
        const bool isHalf = narrowing != nullptr && narrowing->type == LayerType::Cast &&
                            output->Input().GetDataType() == DataType::Float16;
        const Layer* update = isHalf ? SoleProducer(narrowing->inputs[0]) : narrowing;
        const std::optional<size_t> axis = update != nullptr ? AxisOfUpdate(*update) : std::nullopt;
        if (!axis || update->Input().GetDataType() != DataType::Float32) {
            return std::nullopt;
        }
        const Layer* widening = isHalf ? SoleProducer(update->inputs[0]) : nullptr;
        if (isHalf && (widening == nullptr || widening->type != LayerType::Cast)) {
            return std::nullopt;
        }
        const Layer* input = inputs_.at(ports.input);
        return SoleProducer((isHalf ? widening : update)->inputs[0]) == input
                   ? std::optional(CachePath{input, widening, update, output, *axis})
                   : std::nullopt;
    }

private:
    /// Null unless the tensor is read once, besides as the past of Attention layers.
    const Layer* SoleProducer(const Operand& x) const {
        return x.constant || otherReads_[x.id] != 1 ? nullptr : producers_[x.id];
    }

    static std::optional<size_t> AxisOfUpdate(const Layer& layer) {
        if (layer.type == LayerType::CacheUpdate) {
            return layer.Parameters<CacheUpdateDescriptor>().axis;
        }
        if (layer.type != LayerType::Concat || layer.inputs.size() != 2 ||
            !layer.Input(1).IsTypeSpaceMatch(layer.Input()) || !layer.Output().IsTypeSpaceMatch(layer.Input())) {
            return std::nullopt;
        }
        const size_t axis = layer.Parameters<armnn::OriginsDescriptor>().GetConcatAxis();
        const bool isAlongAxis =
            axis < RankOf(layer.outputs[0]) && layer.descriptor->HasSameFields(ConcatAlong(layer.inputs, axis));
        return isAlongAxis ? std::optional(axis) : std::nullopt;
    }

    std::vector<const Layer*> inputs_;
    std::vector<const Layer*> outputs_;
    std::vector<const Layer*> producers_; // by tensor
    std::vector<size_t> otherReads_;      // by tensor
};

/// The transpose that moves an axis to the front, or else back from there.
Dims MovingAxis(size_t axis, size_t rank, bool toFront) {
    Dims axes(rank);
    std::iota(axes.begin(), axes.end(), 0);
    const auto end = axes.begin() + static_cast<ptrdiff_t>(axis) + 1;
    std::rotate(axes.begin(), toFront ? end - 1 : axes.begin() + 1, end);
    return axes;
}

/// Ports with one index are in the order of their layers, which is about to change.
void NumberPorts(Graph& graph) {
    for (const LayerType type : {LayerType::Input, LayerType::Output}) {
        for (size_t index = 0; const Layer* port : PortLayers(graph, type)) {
            graph.layers[static_cast<size_t>(port - graph.layers.data())].index = index++;
        }
    }
}

/// Returns the past as its readers had it.
Operand AddInputOfCache(Builder& b, const CachePath& path) {
    const Sizes old = SizesOf(path.Past());
    Sizes sizes;
    for (const size_t axis : MovingAxis(path.axis, old.size(), true)) {
        sizes.push_back(old[axis]);
    }
    Port port = PortOf(*path.input);
    port.info.SetDataType(path.Past().info.GetDataType());
    b.StandFor(*path.input);
    return b.Transpose(b.AddInput(port, sizes, path.input->index), MovingAxis(path.axis, old.size(), false));
}

/// The graph must have a table of sizes that no other thread reads.
GrowingGraph GrowPlainGraph(Graph graph, std::span<const TiedPorts> ties, Rewrites rewrites) {
    GrowingGraph growing;
    for (const TiedPorts ports : ties) {
        growing.growingAxes.push_back(GrowingAxes(graph, ports));
    }
    if (rewrites == Rewrites::All && HasLayer(graph, LayerType::CacheUpdate)) {
        ReadCachesApart(graph);
    }
    growing.growths = FindGrowths(graph, ties);
    if (!growing.growths.empty()) {
        GiveOnlyNewEntries(graph, growing.growths, rewrites);
        growing.graph = std::make_shared<const Graph>(std::move(graph));
    }
    return growing;
}

} // namespace

Dims GrowingAxes(const Graph& graph, TiedPorts ports) {
    const Sizes before = SizesOf(TensorOfPort(*PortLayers(graph, LayerType::Input).at(ports.input)));
    const Sizes after = SizesOf(TensorOfPort(*PortLayers(graph, LayerType::Output).at(ports.output)));
    Dims axes;
    for (size_t axis = 0; axis < std::min(before.size(), after.size()); ++axis) {
        if (before[axis].IsFree() && after[axis].IsFree() && after[axis] != before[axis] &&
            (after[axis] >= before[axis]).IsSure()) {
            axes.push_back(axis);
        }
    }
    return axes;
}

std::vector<Growth> FindGrowths(const Graph& graph, std::span<const TiedPorts> ties) {
    const CachePathFinder finder(graph);
    std::vector<Growth> growths;
    std::vector<TensorId> starts;
    for (const TiedPorts ports : ties) {
        const std::optional<CachePath> path = finder.Find(ports);
        if (!path) {
            continue;
        }
        Growth& growth = growths.emplace_back(Growth{.ports = ports,
                                                     .axis = path->axis,
                                                     .type = path->Past().info.GetDataType(),
                                                     .length = SizesOf(path->update->outputs[0])[path->axis]});
        if (const Operand* own = path->Starts()) {
            growth.starts = static_cast<size_t>(std::ranges::find(starts, own->id) - starts.begin());
            if (growth.starts == starts.size()) {
                starts.push_back(own->id);
            }
        }
    }
    return growths;
}

void GiveOnlyNewEntries(Graph& graph, std::span<const Growth> growths, Rewrites rewrites) {
    NumberPorts(graph);
    const CachePathFinder finder(graph);
    std::vector<CachePath> paths;
    std::set<const Layer*> replaced;
    for (const Growth& growth : growths) {
        const CachePath& path = paths.emplace_back(finder.Find(growth.ports).value());
        replaced.insert({path.input, path.widening, path.output});
    }

    Graph grown = graph.WithoutLayers();
    Builder b(grown, Folding::None());
    std::unordered_map<TensorId, TensorId> pastIds;
    for (const CachePath& path : paths) {
        pastIds.emplace(AddInputOfCache(b, path).id, path.Past().id);
    }
    RenameTensors(grown.layers, pastIds);
    std::ranges::copy_if(graph.layers, std::back_inserter(grown.layers),
                         [&](const Layer& layer) { return !replaced.contains(&layer); });

    const size_t firstFurther = PortLayers(graph, LayerType::Output).back()->index + 1;
    size_t further = 0;
    for (size_t index = 0; index < paths.size(); ++index) {
        const CachePath& path = paths[index];
        b.StandFor(*path.update);
        b.AddOutput(b.Transpose(path.Entries(), MovingAxis(path.axis, RankOf(path.Entries()), true)),
                    PortOf(*path.output), path.output->index);
        if (growths[index].starts == further) {
            b.AddOutput(*path.Starts(), {.name = "starts", .info = {}}, firstFurther + further++);
        }
    }

    graph = std::move(grown);
    RemoveDeadLayers(graph);
    if (rewrites == Rewrites::All) {
        FindTransformerLayers(graph); // whose Attention layers take in the transposes of the pasts
        SinkTransposes(graph);
    }
}

GrowingGraph MakeGrowingGraph(const Graph& graph, std::span<const TiedPorts> ties, Rewrites rewrites) {
    if (ProgramOf(graph) == nullptr) {
        return GrowPlainGraph(WithExample(graph, std::nullopt), ties, rewrites);
    }
    for (const bool value : {true, false}) {
        if (std::optional<FlaggedBranch> branch = FindFlaggedBranch(graph, value)) {
            GrowingGraph growing = GrowPlainGraph(std::move(branch->graph), ties, rewrites);
            if (growing.graph) {
                growing.flag = branch->flag;
                return growing;
            }
        }
    }
    return {.growingAxes = std::vector<Dims>(ties.size())};
}

} // namespace tenon
