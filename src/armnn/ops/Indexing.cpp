#include "graph/Graph.hpp"
#include "ops/Inference.hpp"
#include "ops/Lowerings.hpp"

#include <tenon/backend/Indexing.hpp>

#include <algorithm>

// Gather, GatherNd and ScatterNd.
namespace tenon {
namespace {

/// The dimensions of what is picked or put: those before the indexed axes, those of the entries, and those after.
struct Picked {
    explicit Picked(const Layer& layer) {
        const Sizes data = SizesOf(layer.inputs[0]);
        const Sizes indices = SizesOf(layer.inputs[1]);
        const DataType type = layer.Input(1).GetDataType();
        Require(type == DataType::Signed32 || type == DataType::Signed64,
                "the indices are {}, but must be Signed32 or Signed64", NameOf(type));
        size_t first = 0;
        size_t depth = 1;
        if (layer.type == LayerType::Gather) {
            const auto& descriptor = layer.Parameters<armnn::GatherDescriptor>();
            first = AxisOf(descriptor.m_Axis, layer.inputs[0]);
            batchRank = descriptor.m_BatchDims;
            Require(batchRank > std::min(first, indices.size())
                        ? Condition(false)
                        : AreEqual(data.Part(0, batchRank), indices.Part(0, batchRank)),
                    "{} and {} must start with the same {} batch dimensions", data, indices, batchRank);
            entries = indices.Part(batchRank, indices.size());
        } else {
            Require(!indices.empty() && std::cmp_less_equal(indices.back().Number(), data.size()),
                    "the indices {} must end in a size up to the rank of {}", indices, data);
            depth = static_cast<size_t>(indices.back().Number());
            entries = indices.Part(0, indices.size() - 1);
        }
        before = data.Part(0, first);
        limits = data.Part(first, first + depth);
        after = data.Part(first + depth, data.size());
    }

    Sizes All() const {
        Sizes sizes = before;
        sizes.Append(entries);
        sizes.Append(after);
        return sizes;
    }

    size_t batchRank = 0;
    Sizes before;
    Sizes entries;
    Sizes limits;
    Sizes after;
};

Operand OfSameScale(const Layer& layer, const Sizes& sizes) {
    Operand output = OutputOfInputType(layer, sizes);
    Require(ElementType(output.info).scale == ElementType(layer.Input()).scale &&
                ElementType(output.info).offset == ElementType(layer.Input()).offset,
            "the output must have the input's scale and offset");
    return output;
}

/// The layer that joins `count` updates to what is there. Nothing if they replace it.
std::optional<Layer> JoinOfUpdates(const Layer& scatter, size_t count) {
    using enum armnn::BinaryOperation;
    constexpr armnn::BinaryOperation kJoins[] = {Add, Add, Sub, Maximum, Minimum, Mul}; // by ScatterNdFunction
    const auto function = scatter.Parameters<armnn::ScatterNdDescriptor>().m_Function;
    if (function == armnn::ScatterNdFunction::Update) {
        return std::nullopt;
    }
    TensorInfo run = scatter.Input();
    run.SetShape(ShapeOf({count}));
    const armnn::ElementwiseBinaryDescriptor descriptor(kJoins[static_cast<size_t>(function)],
                                                        IsIntegerType(run.GetDataType()) ? ConvertPolicy::Wrap
                                                                                         : ConvertPolicy::Saturate);
    Layer layer{LayerType::ElementwiseBinary, Share(descriptor), {{0, run}, {1, run}}, {{2, run}}};
    ValidateLayer(layer);
    return layer;
}

} // namespace

Indexing::Indexing(const Layer& layer) : hasLongIndices(layer.Input(1).GetDataType() == DataType::Signed64) {
    const Picked picked(layer);
    const auto countOf = [](const Sizes& sizes) { return static_cast<size_t>(CountOf(sizes).Number()); };
    batches = countOf(picked.before.Part(0, picked.batchRank));
    outer = countOf(picked.before.Part(picked.batchRank, picked.before.size()));
    limits = picked.limits.Numbers();
    count = countOf(picked.entries);
    inner = countOf(picked.after);
    negativeFromEnd = layer.type == LayerType::Gather && layer.Parameters<armnn::GatherDescriptor>().m_NegativeFromEnd;
}

size_t Indexing::Resolve(const void* indices, size_t entry) const {
    size_t run = 0;
    for (size_t axis = 0; axis < limits.size(); ++axis) {
        const size_t place = entry * limits.size() + axis;
        const int64_t given =
            hasLongIndices ? static_cast<const int64_t*>(indices)[place] : static_cast<const int32_t*>(indices)[place];
        const size_t index = static_cast<size_t>(given) + (given < 0 && negativeFromEnd ? limits[axis] : 0);
        if (index >= limits[axis]) {
            throw armnn::RuntimeException(
                fmt::format("the index {} is out of range for a size of {}", given, limits[axis]));
        }
        run = run * limits[axis] + index;
    }
    return run;
}

void Indexing::ResolveAll(const void* indices, uint32_t* runs) const {
    const size_t entries = batches * count;
    if (limits.size() == 1 && !hasLongIndices) {
        // Most are their own answer.
        const Span<const uint32_t> given(static_cast<const uint32_t*>(indices), entries);
        uint32_t largest = 0;
        for (const uint32_t index : given) {
            largest = std::max(largest, index);
        }
        if (largest < std::min<size_t>(limits[0], INT32_MAX)) {
            std::copy(given.begin(), given.end(), runs);
            return;
        }
    }
    for (size_t entry = 0; entry < entries; ++entry) {
        runs[entry] = static_cast<uint32_t>(Resolve(indices, entry));
    }
}

bool Indexing::AreInRange(const void* indices) const {
    try {
        for (size_t entry = 0; entry < batches * count; ++entry) {
            Resolve(indices, entry);
        }
    } catch (const armnn::RuntimeException&) {
        return false;
    }
    return true;
}

std::optional<Layer> ScatterOperation(const Layer& scatter) { return JoinOfUpdates(scatter, Indexing(scatter).inner); }

std::vector<Operand> InferGather(const Layer& layer) { return {OfSameScale(layer, Picked(layer).All())}; }

std::vector<Operand> InferScatter(const Layer& layer) {
    const auto& descriptor = layer.Parameters<armnn::ScatterNdDescriptor>();
    RequireKnown(descriptor.m_Function, "the function");
    Require(!descriptor.m_AxisEnabled, "scattering along an axis is not implemented");
    if (!descriptor.m_InputEnabled) {
        return InferByLowering(layer);
    }
    const Sizes updates = Picked(layer).All();
    Require(AreEqualButForOnes(updates, SizesOf(layer.inputs[2])) & layer.Input(2).IsTypeSpaceMatch(layer.Input()),
            "the updates are {}, but must be {} with the input's type and scale", layer.inputs[2], updates);
    JoinOfUpdates(layer, 1);
    return {OfSameScale(layer, SizesOf(layer.inputs[0]))};
}

} // namespace tenon
