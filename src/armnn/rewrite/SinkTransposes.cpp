#include "rewrite/Rewriter.hpp"

#include <tenon/backend/Elementwise.hpp>
#include <tenon/backend/Pooling.hpp>

#include <algorithm>
#include <map>
#include <numeric>

// Throughout, axis i of a transposed tensor is axis axes[i] of its source.
namespace tenon {
namespace {

using namespace armnn;

Dims AxesOf(const Layer& transpose) {
    const PermutationVector& mappings = transpose.Parameters<TransposeDescriptor>().m_DimMappings;
    return {mappings.begin(), mappings.end()};
}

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

/// Where the axes of `target` are in the source, if a transposed tensor of `dims` is reshaped to that. Nothing if the
/// reshape joins axes that are not neighbours there.
std::optional<Dims> AxesAfterReshape(const Dims& dims, const Dims& axes, const Dims& target) {
    if (ElementCount(dims) <= 1) {
        return std::nullopt;
    }
    const Dims source = ForSource(dims, axes);
    const Dims strides = StridesOf(source);
    Dims keys; // each target axis goes where the first of its group is
    size_t next = 0;
    size_t taken = 1;
    size_t given = 1;
    size_t key = 0;
    size_t last = 0;
    for (const size_t size : target) {
        bool startsGroup = taken == given;
        for (given *= size; taken < given; taken *= dims[next++]) {
            if (dims[next] == 1) {
                continue;
            }
            if (std::exchange(startsGroup, false)) {
                key = axes[next];
            } else if (strides[last] != strides[axes[next]] * dims[next]) {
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

class Sinker {
public:
    /// A transpose that only moves axes of size 1 is a reshape. Until the end it is kept, as it tells the layout.
    explicit Sinker(bool isAtEnd) : isAtEnd_(isAtEnd) {}

    std::optional<Operand> operator()(Rewriter& r, const Layer& layer) {
        if (layer.type == LayerType::Transpose) {
            Dims moved = AxesOf(layer);
            std::erase_if(moved, [dims = DimsOf(layer.Input())](size_t axis) { return dims[axis] == 1; });
            return isAtEnd_ && std::ranges::is_sorted(moved) ? layer.inputs[0] : JoinTransposes(r, layer);
        }
        if (AsElementwise(layer) || layer.type == LayerType::Concat) {
            const std::optional<Operand> result = SinkPastAllInputs(r, layer);
            return result || layer.type == LayerType::Concat ? result : SinkReshape(r, layer);
        }
        const Layer& before = r.Producer(layer.inputs[0]);
        if (layer.type == LayerType::Reshape && before.type == LayerType::Reshape) {
            return before.inputs[0];
        }
        return before.type == LayerType::Transpose ? SinkPastFirstInput(r, layer, before.inputs[0], AxesOf(before))
                                                   : std::nullopt;
    }

private:
    Operand JoinTransposes(Rewriter& r, const Layer& layer) {
        const Operand& x = layer.inputs[0];
        Dims axes = AxesOf(layer);
        const Layer& before = r.Producer(x);
        if (before.type == LayerType::Transpose) {
            std::ranges::transform(axes, axes.begin(),
                                   [earlier = AxesOf(before)](size_t axis) { return earlier[axis]; });
            return r.Transpose(before.inputs[0], axes);
        }
        if (before.type == LayerType::Reshape && r.Producer(before.inputs[0], LayerType::Transpose) != nullptr) {
            if (const auto places = AxesAfterReshape(DimsOf(x), Inverse(axes), DimsOf(before.Input()))) {
                const Operand joined = r.Transpose(before.inputs[0], Inverse(*places));
                if (r.Producer(joined, LayerType::Transpose) == nullptr || r.IsReadOnce(x)) {
                    return joined;
                }
            }
        }
        const auto [twin, isNew] = twins_.try_emplace({x.id, axes});
        if (isNew) {
            twin->second = r.Keep(layer)[0];
        }
        return twin->second;
    }

    /// Whether it takes a pass over memory to have a tensor in the order of the source of such a transpose.
    bool CostsToUndo(const Rewriter& r, const Operand& x, const Dims& axes) const {
        const Layer* transpose = r.Producer(x, LayerType::Transpose);
        return !x.constant && (transpose == nullptr || AxesOf(*transpose) != axes) &&
               !twins_.contains({x.id, Inverse(axes)});
    }

    std::optional<Operand> SinkPastAllInputs(Rewriter& r, const Layer& layer) const {
        const size_t rank = DimsOf(layer.Output()).size();
        const size_t count = layer.Output().GetNumElements();
        const auto leader = std::ranges::find_if(layer.inputs, [&](const Operand& input) {
            return r.Producer(input, LayerType::Transpose) != nullptr && DimsOf(input).size() == rank &&
                   (layer.type == LayerType::Concat || input.info.GetNumElements() == count);
        });
        if (leader == layer.inputs.end()) {
            return std::nullopt;
        }
        const Dims axes = AxesOf(r.Producer(*leader));
        size_t balance = 0;
        size_t cost = 0;
        for (const Operand& input : layer.inputs) {
            (CostsToUndo(r, input, axes) ? cost : balance) += input.info.GetNumElements();
        }
        if (cost > balance) {
            return std::nullopt;
        }

        std::vector<Operand> inputs;
        for (const Operand& input : layer.inputs) {
            Dims dims = DimsOf(input);
            dims.insert(dims.begin(), rank - dims.size(), 1);
            inputs.push_back(r.Transpose(r.Reshape(input, dims), Inverse(axes)));
        }
        return r.Transpose(layer.type == LayerType::Concat
                               ? r.Concat(inputs, axes[layer.Parameters<OriginsDescriptor>().GetConcatAxis()])
                               : r.Again(layer, inputs),
                           axes);
    }

    /// So that an elementwise layer comes next to a product whose result was only reshaped, and can be fused with it.
    static std::optional<Operand> SinkReshape(Rewriter& r, const Layer& layer) {
        const Dims out = DimsOf(layer.Output());
        const auto leader = std::ranges::find_if(layer.inputs, [&](const Operand& input) {
            return r.Producer(input, LayerType::Reshape) != nullptr && DimsOf(input) == out;
        });
        if (leader == layer.inputs.end() || out.empty()) {
            return std::nullopt;
        }
        const Dims space = DimsOf(r.Producer(*leader).Input());
        std::vector<Operand> inputs;
        for (const Operand& input : layer.inputs) {
            const size_t count = input.info.GetNumElements();
            const bool isRow = count == 1 || (!space.empty() && count == space.back() && count == out.back() &&
                                              count == DimsOf(input).back());
            if (!isRow && count != ElementCount(out)) {
                return std::nullopt;
            }
            inputs.push_back(r.Reshape(input, count == ElementCount(out) ? space : Dims{count}));
        }
        return r.Again(layer, inputs);
    }

    static std::optional<Operand> SinkPastFirstInput(Rewriter& r, const Layer& layer, const Operand& x,
                                                     const Dims& axes) {
        const auto with = [&](const auto& descriptor) {
            std::vector<Operand> inputs = layer.inputs;
            inputs[0] = x;
            return r.Transpose(r.Add(layer.type, descriptor, inputs, layer.Output()), axes);
        };
        const Dims out = DimsOf(layer.Output());
        switch (layer.type) {
        case LayerType::Reshape: {
            const std::optional<Dims> places = AxesAfterReshape(DimsOf(layer.Input()), axes, out);
            return places ? std::optional(r.Transpose(r.Reshape(x, ForSource(out, *places)), *places)) : std::nullopt;
        }
        case LayerType::Pad: {
            PadDescriptor pad = layer.Parameters<PadDescriptor>();
            pad.m_PadList = ForSource(pad.m_PadList, axes);
            return with(pad);
        }
        case LayerType::Tile:
            return with(TileDescriptor(ForSource(layer.Parameters<TileDescriptor>().m_Multiples, axes)));
        case LayerType::StridedSlice: {
            StridedSliceDescriptor slice = layer.Parameters<StridedSliceDescriptor>();
            const bool hasMasks = slice != StridedSliceDescriptor(slice.m_Begin, slice.m_End, slice.m_Stride);
            for (const auto& [list, rest] :
                 {std::pair(&slice.m_Begin, 0), {&slice.m_End, INT32_MAX}, {&slice.m_Stride, 1}}) {
                list->resize(axes.size(), rest);
                *list = ForSource(*list, axes);
            }
            return hasMasks ? std::nullopt : std::optional(with(slice));
        }
        case LayerType::Gather: {
            GatherDescriptor gather = layer.Parameters<GatherDescriptor>();
            if (gather.m_BatchDims != 0 || gather.m_Axis < 0 || DimsOf(layer.Input(1)).size() != 1) {
                return std::nullopt;
            }
            gather.m_Axis = static_cast<int32_t>(axes[static_cast<size_t>(gather.m_Axis)]);
            return with(gather);
        }
        case LayerType::Reduce: {
            ReduceDescriptor reduce = layer.Parameters<ReduceDescriptor>();
            std::ranges::transform(reduce.m_vAxis, reduce.m_vAxis.begin(),
                                   [&](uint32_t axis) { return static_cast<uint32_t>(axes[axis]); });
            return reduce.m_KeepDims ? std::optional(with(reduce)) : std::nullopt;
        }
        case LayerType::Softmax: {
            SoftmaxDescriptor softmax = layer.Parameters<SoftmaxDescriptor>();
            softmax.m_Axis = -1;
            return axes[AxisOf(layer)] + 1 == axes.size() ? std::optional(with(softmax)) : std::nullopt;
        }
        case LayerType::ArgMinMax: {
            ArgMinMaxDescriptor search = layer.Parameters<ArgMinMaxDescriptor>();
            search.m_Axis = -1;
            if (axes[AxisOf(layer)] + 1 != axes.size()) {
                return std::nullopt;
            }
            Dims others = axes;
            std::erase(others, axes.size() - 1);
            return r.Transpose(r.Add(layer.type, search, {x}, layer.Output()), others);
        }
        default:
            return std::nullopt;
        }
    }

    bool isAtEnd_;
    std::map<std::pair<TensorId, Dims>, Operand> twins_; // the transposes so far, by their source and axes
};

} // namespace

Graph SinkTransposes(Graph graph, const Folder& fold) {
    return Rewriter::Run(Rewriter::Run(std::move(graph), fold, Sinker(false)), fold, Sinker(true));
}

} // namespace tenon
