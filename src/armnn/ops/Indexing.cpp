#include "graph/Graph.hpp"
#include "ops/Inference.hpp"
#include "ops/Lowerings.hpp"

#include <tenon/backend/Indexing.hpp>

#include <algorithm>

// Gather, GatherNd and ScatterNd.
namespace tenon {
namespace {

Dims Part(const Dims& dims, size_t begin, size_t end) {
    return {dims.begin() + static_cast<ptrdiff_t>(begin), dims.begin() + static_cast<ptrdiff_t>(end)};
}

/// The dimensions of what is picked or put: those before the indexed axes, those of the entries, and those after.
struct Picked {
    explicit Picked(const Layer& layer) {
        const Dims data = DimsOf(layer.Input());
        const Dims indices = DimsOf(layer.Input(1));
        const DataType type = layer.Input(1).GetDataType();
        Require(type == DataType::Signed32 || type == DataType::Signed64,
                "the indices are {}, but must be Signed32 or Signed64", NameOf(type));
        size_t first = 0;
        size_t depth = 1;
        if (layer.type == LayerType::Gather) {
            const auto& descriptor = layer.Parameters<armnn::GatherDescriptor>();
            first = AxisOf(descriptor.m_Axis, layer.Input());
            batchRank = descriptor.m_BatchDims;
            Require(
                batchRank <= std::min(first, indices.size()) && Part(data, 0, batchRank) == Part(indices, 0, batchRank),
                "{} and {} must start with the same {} batch dimensions", ToString(data), ToString(indices), batchRank);
            entries = Part(indices, batchRank, indices.size());
        } else {
            Require(!indices.empty() && indices.back() <= data.size(),
                    "the indices {} must end in a size up to the rank of {}", ToString(indices), ToString(data));
            depth = indices.back();
            entries = Part(indices, 0, indices.size() - 1);
        }
        before = Part(data, 0, first);
        limits = Part(data, first, first + depth);
        after = Part(data, first + depth, data.size());
    }

    Dims All() const {
        Dims dims = before;
        dims.insert(dims.end(), entries.begin(), entries.end());
        dims.insert(dims.end(), after.begin(), after.end());
        return dims;
    }

    size_t batchRank = 0;
    Dims before;
    Dims entries;
    Dims limits;
    Dims after;
};

TensorInfo OfSameScale(const Layer& layer, const Dims& dims) {
    TensorInfo info = OutputOfInputType(layer, dims);
    Require(ElementType(info).scale == ElementType(layer.Input()).scale &&
                ElementType(info).offset == ElementType(layer.Input()).offset,
            "the output must have the input's scale and offset");
    return info;
}

} // namespace

Indexing::Indexing(const Layer& layer) : hasLongIndices(layer.Input(1).GetDataType() == DataType::Signed64) {
    const Picked picked(layer);
    batches = ElementCount(Part(picked.before, 0, picked.batchRank));
    outer = ElementCount(Part(picked.before, picked.batchRank, picked.before.size()));
    limits = picked.limits;
    count = ElementCount(picked.entries);
    inner = ElementCount(picked.after);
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

std::optional<Layer> ScatterOperation(const Layer& scatter) {
    using enum armnn::BinaryOperation;
    constexpr armnn::BinaryOperation kJoins[] = {Add, Add, Sub, Maximum, Minimum, Mul}; // by ScatterNdFunction
    const auto function = scatter.Parameters<armnn::ScatterNdDescriptor>().m_Function;
    if (function == armnn::ScatterNdFunction::Update) {
        return std::nullopt;
    }
    TensorInfo run = scatter.Input();
    run.SetShape(ShapeOf({Indexing(scatter).inner}));
    const armnn::ElementwiseBinaryDescriptor descriptor(kJoins[static_cast<size_t>(function)],
                                                        IsIntegerType(run.GetDataType()) ? ConvertPolicy::Wrap
                                                                                         : ConvertPolicy::Saturate);
    Layer layer{LayerType::ElementwiseBinary, Share(descriptor), {{0, run}, {1, run}}, {{2, run}}};
    ValidateLayer(layer);
    return layer;
}

std::vector<TensorInfo> InferGather(const Layer& layer) { return {OfSameScale(layer, Picked(layer).All())}; }

std::vector<TensorInfo> InferScatter(const Layer& layer) {
    const auto& descriptor = layer.Parameters<armnn::ScatterNdDescriptor>();
    RequireKnown(descriptor.m_Function, "the function");
    Require(!descriptor.m_AxisEnabled, "scattering along an axis is not implemented");
    if (!descriptor.m_InputEnabled) {
        return InferByLowering(layer);
    }
    const Dims updates = Picked(layer).All();
    Require(SameButForOnes(ShapeOf(updates), layer.Input(2).GetShape()) &&
                layer.Input(2).IsTypeSpaceMatch(layer.Input()),
            "the updates are {}, but must be {} with the input's type and scale", ToString(layer.Input(2)),
            ToString(updates));
    ScatterOperation(layer);
    return {OfSameScale(layer, DimsOf(layer.Input()))};
}

} // namespace tenon
