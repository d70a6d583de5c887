#include "rewrite/GroupNorm.hpp"
#include "rewrite/Passes.hpp"
#include "rewrite/Rewriter.hpp"

#include <tenon/backend/Elementwise.hpp>
#include <tenon/backend/Pooling.hpp>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

// Throughout, axis i of a transposed tensor is axis axes[i] of its source.
namespace tenon {
namespace {

using namespace armnn;

/// What is listed for the axes of a transposed tensor, for those of its source.
template <typename List>
List ForSource(const List& list, const Dims& axes) {
    List moved = list;
    for (size_t axis = 0; axis < axes.size(); ++axis) {
        moved[axes[axis]] = list[axis];
    }
    return moved;
}

Dims Inverse(const Dims& axes) {
    Dims identity(axes.size());
    std::iota(identity.begin(), identity.end(), 0);
    return ForSource(identity, axes);
}

/// Whether a size is a whole number of times another, whatever the free sizes are.
bool IsMultiple(Size size, Size factor) { return size / factor * factor == size; }

/// A reshape to or from fixed sizes leaves a single free size one value, as when a batch is reshaped to [1,...].
Sizes Settled(Sizes sizes, Size count) {
    const auto isFree = [](Size size) { return size.IsFree(); };
    if (!count.IsFree() && std::ranges::count_if(sizes, isFree) == 1) {
        Size& free = *std::ranges::find_if(sizes, isFree);
        free = 1;
        free = CountOf(sizes) == 0 ? count : count / CountOf(sizes);
    }
    return sizes;
}

/// Where the axes of `target` are in the source, if a transposed tensor of `sizes` is reshaped to that. Nothing if the
/// reshape joins axes that are not neighbours there.
std::optional<Dims> AxesAfterReshape(Sizes sizes, const Dims& axes, Sizes target) {
    sizes = Settled(sizes, CountOf(target));
    target = Settled(target, CountOf(sizes));
    if ((CountOf(sizes) <= 1).IsSure() || CountOf(sizes) != CountOf(target)) {
        return std::nullopt;
    }
    const Sizes source = ForSource(sizes, axes);
    const auto areNeighbours = [&](size_t first, size_t second) {
        return first < second && CountOf(source.Part(first + 1, second)) == 1;
    };
    const auto isShort = [](Size taken, Size given) {
        return taken.IsFree() || given.IsFree() ? !IsMultiple(taken, given) : taken.Number() < given.Number();
    };

    Dims keys; // each target axis goes where the first of its group is
    size_t next = 0;
    Size taken = 1;
    Size given = 1;
    size_t key = 0;
    size_t last = 0;
    for (const Size size : target) {
        bool startsGroup = taken == given;
        for (given = given * size; next < sizes.size() && isShort(taken, given); taken = taken * sizes[next++]) {
            if (sizes[next] == 1) {
                continue;
            }
            if (std::exchange(startsGroup, false)) {
                key = axes[next];
            } else if (!areNeighbours(last, axes[next])) {
                return std::nullopt;
            }
            last = axes[next];
        }
        keys.push_back(key);
    }
    Dims order(target.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t axis) { return std::pair(keys[axis], axis); });
    return Inverse(order);
}

/// To weigh tensors against each other, with an ordinary number for each free size.
size_t WeightOf(const Operand& x) {
    constexpr size_t kOrdinarySize = 16;
    Dims dims;
    for (const Size size : SizesOf(x)) {
        dims.push_back(size.IsFree() ? kOrdinarySize : static_cast<size_t>(size.Number()));
    }
    return ElementCount(dims);
}

/// Whether an input has an element for each of its layer's output, but for free sizes that may be 1.
bool SpansOutput(const Operand& input, const Layer& layer) {
    return RankOf(input) == RankOf(layer.outputs[0]) && WeightOf(input) == WeightOf(layer.outputs[0]);
}

/// The axis along which a Concat's inputs follow each other, if they do.
std::optional<size_t> AxisOfConcat(const Layer& concat) {
    const Sizes whole = SizesOf(concat.outputs[0]);
    const size_t axis = concat.Parameters<OriginsDescriptor>().GetConcatAxis();
    const bool isAlongAxis =
        HasFreeSizes(concat) ||
        (axis < whole.size() && concat.descriptor->HasSameFields(ConcatAlong(concat.inputs, axis)));
    return isAlongAxis ? std::optional(axis) : std::nullopt;
}

/// The layer for the source of its first input, or null if it must have that transposed.
std::shared_ptr<const BaseDescriptor> DescriptorForSource(const Layer& layer, const Dims& axes) {
    const auto forSource = [&](const std::vector<unsigned int>& named) {
        std::vector<unsigned int> moved(named.size());
        std::ranges::transform(named, moved.begin(),
                               [&](unsigned int axis) { return static_cast<unsigned int>(axes[axis]); });
        return moved;
    };
    switch (layer.type) {
    case LayerType::Pad: {
        PadDescriptor pad = layer.Parameters<PadDescriptor>();
        SetMargins(pad, "PadList", ForSource(MarginsOf(pad, "PadList", pad.m_PadList), axes));
        return Share(pad);
    }
    case LayerType::Tile: {
        TileDescriptor tile = layer.Parameters<TileDescriptor>();
        SetField(tile, "Multiples", ForSource(FieldOf(tile, "Multiples", tile.m_Multiples), axes));
        return Share(tile);
    }
    case LayerType::StridedSlice: {
        StridedSliceDescriptor slice = layer.Parameters<StridedSliceDescriptor>();
        if (slice != StridedSliceDescriptor(slice.m_Begin, slice.m_End, slice.m_Stride)) {
            return nullptr; // it has masks
        }
        const auto move = [&](const char* name, const std::vector<int>& stored, int rest) {
            Sizes list = FieldOf(slice, name, stored);
            list.resize(axes.size(), rest);
            SetField(slice, name, ForSource(list, axes));
        };
        move("Begin", slice.m_Begin, 0);
        move("End", slice.m_End, INT32_MAX);
        move("Stride", slice.m_Stride, 1);
        return Share(slice);
    }
    case LayerType::Gather: {
        GatherDescriptor gather = layer.Parameters<GatherDescriptor>();
        gather.m_Axis = static_cast<int32_t>(axes[AxisOf(gather.m_Axis, layer.inputs[0])]);
        return gather.m_BatchDims == 0 && RankOf(layer.inputs[1]) == 1 ? Share(gather) : nullptr;
    }
    case LayerType::Reduce: {
        ReduceDescriptor reduce = layer.Parameters<ReduceDescriptor>();
        reduce.m_vAxis = forSource(reduce.m_vAxis);
        return reduce.m_KeepDims ? Share(reduce) : nullptr;
    }
    case LayerType::Mean: {
        const auto& mean = layer.Parameters<MeanDescriptor>();
        return mean.m_KeepDims ? Share(MeanDescriptor(forSource(mean.m_Axis), true)) : nullptr;
    }
    case LayerType::Softmax: {
        SoftmaxDescriptor softmax = layer.Parameters<SoftmaxDescriptor>();
        softmax.m_Axis = -1;
        return axes[AxisOf(layer)] + 1 == axes.size() ? Share(softmax) : nullptr;
    }
    case LayerType::BatchNormalization:
    case LayerType::BatchToSpaceNd:
    case LayerType::DepthToSpace:
    case LayerType::InstanceNormalization:
    case LayerType::L2Normalization:
    case LayerType::Normalization:
    case LayerType::Resize:
    case LayerType::SpaceToBatchNd:
    case LayerType::SpaceToDepth: {
        const FieldList fields = layer.descriptor->GetFields();
        if (axes != Dims{0, 3, 1, 2} || std::ranges::count(fields, FieldList::value_type("DataLayout", "NCHW")) == 0) {
            return nullptr;
        }
        const std::shared_ptr<BaseDescriptor> channelsLast = layer.descriptor->Clone();
        channelsLast->SetField("DataLayout", "NHWC");
        return channelsLast;
    }
    default:
        return nullptr;
    }
}

class Sinker {
public:
    /// A transpose that only moves axes of size 1 is a reshape. Until the end it is kept, as it tells the layout.
    explicit Sinker(bool isAtEnd) : isAtEnd_(isAtEnd) {}

    std::optional<Operand> operator()(Rewriter& r, const Layer& layer) {
        std::optional<Operand> result = Sink(r, layer);
        if (!result && !IsPort(layer)) {
            std::ranges::for_each(layer.inputs, [&](const Operand& input) { needed_.insert(input.id); });
        }
        return result;
    }

private:
    std::optional<Operand> Sink(Rewriter& r, const Layer& layer) {
        if (MovesAxes(layer) && KeepsType(layer)) {
            Dims moved = SourceAxesOf(layer);
            std::erase_if(moved, [sizes = SizesOf(layer.inputs[0])](size_t axis) { return sizes[axis] == 1; });
            return isAtEnd_ && std::ranges::is_sorted(moved) ? layer.inputs[0] : JoinTransposes(r, layer);
        }
        if (layer.type == LayerType::Concat) {
            return SinkPastAllInputs(r, layer);
        }
        if (AsElementwise(layer)) {
            const std::optional<Operand> result = SinkPastAllInputs(r, layer);
            return result ? result : SinkReshape(r, layer);
        }
        if (layer.type == LayerType::Reshape && !isAtEnd_) {
            if (std::optional<Operand> normalized = NormalizeGroupsWithChannelsLast(r, layer)) {
                return normalized;
            }
        }
        if (const Layer* reshape = r.Producer(layer.inputs[0], LayerType::Reshape)) {
            return layer.type == LayerType::Reshape ? std::optional(reshape->inputs[0]) : std::nullopt;
        }
        const Layer* transpose = r.Producer(layer.inputs[0], LayerType::Transpose);
        return transpose == nullptr ? std::nullopt
                                    : SinkPastFirstInput(r, layer, transpose->inputs[0], SourceAxesOf(*transpose));
    }

    Operand JoinTransposes(Rewriter& r, const Layer& layer) {
        const Operand& x = layer.inputs[0];
        Dims axes = SourceAxesOf(layer);
        if (const Layer* before = r.Producer(x, LayerType::Transpose)) {
            std::ranges::transform(axes, axes.begin(),
                                   [earlier = SourceAxesOf(*before)](size_t axis) { return earlier[axis]; });
            return r.Transpose(before->inputs[0], axes);
        }
        const Layer* reshape = r.Producer(x, LayerType::Reshape);
        if (reshape != nullptr && r.Producer(reshape->inputs[0], LayerType::Transpose) != nullptr) {
            if (const auto places = AxesAfterReshape(SizesOf(x), Inverse(axes), SizesOf(reshape->inputs[0]))) {
                const Operand joined = r.Transpose(reshape->inputs[0], Inverse(*places));
                if (r.Producer(joined, LayerType::Transpose) == nullptr || r.IsReadOnce(x)) {
                    return joined;
                }
            }
        }
        const auto [twin, isNew] = twins_.try_emplace({x.id, axes});
        if (isNew) {
            twin->second = r.AddAsItIs(layer);
        }
        return twin->second;
    }

    /// Whether it takes a pass over memory to have a tensor in the order of the source of such a transpose.
    bool CostsToUndo(const Rewriter& r, const Operand& x, const Dims& axes) const {
        const Layer* transpose = r.Producer(x, LayerType::Transpose);
        return !x.constant && (transpose == nullptr || SourceAxesOf(*transpose) != axes) &&
               !twins_.contains({x.id, Inverse(axes)});
    }

    std::optional<Operand> SinkPastAllInputs(Rewriter& r, const Layer& layer) const {
        const bool isConcat = layer.type == LayerType::Concat;
        const auto leader = std::ranges::find_if(layer.inputs, [&](const Operand& input) {
            return r.Producer(input, LayerType::Transpose) != nullptr && (isConcat || SpansOutput(input, layer));
        });
        if (leader == layer.inputs.end() || (isConcat && !AxisOfConcat(layer))) {
            return std::nullopt;
        }
        const Dims axes = SourceAxesOf(r.Producer(*leader));
        size_t balance = 0;
        size_t cost = 0;
        for (const Operand& input : layer.inputs) {
            if (CostsToUndo(r, input, axes)) {
                cost += WeightOf(input);
            } else if (!needed_.contains(input.id)) { // or its transpose runs anyway, as in a transformer's residual
                balance += WeightOf(input);
            }
        }
        // One that leaves the last axis alone will meet no convolution's that pays for a new one.
        if (cost > 0 && axes.back() + 1 == axes.size()) {
            return std::nullopt;
        }
        // A cache that grows by a few entries is far larger than its free size is taken to be.
        if (cost > balance ||
            (cost > 0 && isConcat && SizesOf(layer.outputs[0])[AxisOfConcat(layer).value()].IsFree())) {
            return std::nullopt;
        }

        std::vector<Operand> inputs;
        for (const Operand& input : layer.inputs) {
            Sizes sizes = SizesOf(input);
            sizes.insert(sizes.begin(), axes.size() - sizes.size(), 1);
            inputs.push_back(r.Transpose(r.Reshape(input, sizes), Inverse(axes)));
        }
        if (!isConcat) {
            return r.Transpose(r.Again(layer, inputs), axes);
        }
        const OriginsDescriptor origins = ConcatAlong(inputs, axes[AxisOfConcat(layer).value()]);
        return r.Transpose(r.Add(layer.type, origins, inputs, layer.Output()), axes);
    }

    /// So that an elementwise layer comes next to a product whose result was only reshaped, and can be fused with it.
    static std::optional<Operand> SinkReshape(Rewriter& r, const Layer& layer) {
        const auto leader = std::ranges::find_if(layer.inputs, [&](const Operand& input) {
            return r.Producer(input, LayerType::Reshape) != nullptr && SizesOf(input) == SizesOf(layer.outputs[0]);
        });
        if (leader == layer.inputs.end() || RankOf(*leader) == 0) {
            return std::nullopt;
        }
        const Sizes out = SizesOf(*leader);
        const Sizes space = SizesOf(r.Producer(*leader).inputs[0]);
        std::vector<Operand> inputs;
        for (const Operand& input : layer.inputs) {
            const Size count = CountOf(input);
            const bool isRow = count == 1 || (!space.empty() && count == space.back() && count == out.back() &&
                                              count == SizesOf(input).back());
            if (!isRow && count != CountOf(out)) {
                return std::nullopt;
            }
            inputs.push_back(r.Reshape(input, count == CountOf(out) ? space : Sizes{count}));
        }
        return r.Again(layer, inputs);
    }

    static std::optional<Operand> SinkPastFirstInput(Rewriter& r, const Layer& layer, const Operand& x,
                                                     const Dims& axes) {
        if (layer.type == LayerType::Reshape) {
            const Sizes out = SizesOf(layer.outputs[0]);
            const std::optional<Dims> places = AxesAfterReshape(SizesOf(layer.inputs[0]), axes, out);
            return places ? std::optional(r.Transpose(r.Reshape(x, ForSource(out, *places)), *places)) : std::nullopt;
        }
        if (layer.type == LayerType::ArgMinMax && axes[AxisOf(layer)] + 1 == axes.size()) {
            ArgMinMaxDescriptor search = layer.Parameters<ArgMinMaxDescriptor>();
            search.m_Axis = -1;
            Dims others = axes;
            std::erase(others, axes.size() - 1);
            return r.Transpose(r.Add(layer.type, search, {x}, layer.Output()), others);
        }
        const std::shared_ptr<const BaseDescriptor> descriptor = DescriptorForSource(layer, axes);
        if (!descriptor) {
            return std::nullopt;
        }
        std::vector<Operand> inputs = layer.inputs;
        inputs[0] = x;
        return r.Transpose(r.AddShared(layer.type, descriptor, inputs, layer.Output()), axes);
    }

    bool isAtEnd_;
    std::set<TensorId> needed_;                          // the tensors that layers so far read as they are
    std::map<std::pair<TensorId, Dims>, Operand> twins_; // the transposes so far, by their source and axes
};

} // namespace

void SinkTransposes(Graph& graph) {
    if (std::ranges::any_of(graph.layers, MovesAxes)) {
        Rewriter::Run(graph, Sinker(false));
    }
    Rewriter::Run(graph, Sinker(true));
}

} // namespace tenon
