#include "KernelFiles.hpp"
#include "cl/codegen/ClText.hpp"
#include "cl/codegen/LaneText.hpp"
#include "cl/layers/ClJobs.hpp"

#include <tenon/backend/Indexing.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

// Gather, GatherNd and ScatterNd.
namespace tenon::opencl {
namespace {

/// The elements that one index names.
Extent InnerOf(const Layer& layer, const Indexing& shape) {
    const Operand& data = layer.inputs[0];
    Extent inner = Extent::Of(shape.inner, data.HasFreeSize());
    if (data.HasFreeSize()) {
        inner.factor = std::gcd(shape.inner, ExtentsOf(data).back().factor);
    }
    return inner;
}

void DefineIndexing(KernelWriter& writer, const Layer& layer, const Indexing& shape) {
    const auto ofData = [&](size_t size) { return Extent::Of(size, layer.inputs[0].HasFreeSize()); };
    Extents limits;
    std::ranges::transform(shape.limits, std::back_inserter(limits), ofData);

    writer.DefineFlag("IS_SCATTER", layer.type == LayerType::ScatterNd);
    writer.Define("LIMITS", limits.empty() ? "1" : fmt::format("{}", fmt::join(writer.Numbers(limits), ", ")));
    writer.Define("DEPTH", limits.size());
    writer.Define("RUNS", ProductOf(limits));
    writer.Define("OUTER", ofData(shape.outer));
    writer.Define("ENTRIES", Extent::Of(shape.count, layer.inputs[1].HasFreeSize()));
    writer.Define("INNER", InnerOf(layer, shape));
    writer.DefineFlag("NEGATIVE_FROM_END", shape.negativeFromEnd);
    writer.Define("OUT_OF_RANGE", writer.Failure(layer, fmt::format("an index is out of range for the sizes {}",
                                                                    ToString(shape.limits))));
    writer.Read("indices", layer.inputs[1], 1);
}

} // namespace

void WriteGather(const Target& target, const FusedGroup& group, Job& job) {
    const Layer& layer = group.anchor.value();
    const Indexing shape(layer);
    const Extent count = CountOf(layer.outputs[0]);
    const size_t width = KernelWriter::WidthOf(group, InnerOf(layer, shape), 4);

    KernelWriter writer(target, job);
    DefineIndexing(writer, layer, shape);
    writer.Define("COUNT", count);
    writer.Read("input", layer.inputs[0], width);
    writer.WriteFinish(group, width, KernelWriter::Anchor::Stored);
    std::move(writer).Add(kIndexingCl,
                          fmt::format("Gather {} to {}", TensorKey(layer.inputs[0]), TensorKey(layer.outputs[0])),
                          PlainWorkSizes(count.value / width));
}

void WriteScatter(const Target& target, const Layer& layer, Job& job) {
    WriteCopy(target, layer,
              {.input = 0, .sizes = {layer.Input().GetNumElements()}, .sourceStrides = {1}, .targetStrides = {1}}, job);

    const Indexing shape(layer);
    const DataType type = layer.Output().GetDataType();
    LaneText lane;
    std::string value = lane.Let(RegisterType(type), "update");
    if (const std::optional<Layer> join = ScatterOperation(layer)) {
        const std::string old =
            lane.Let(RegisterType(type), LoadText(type, 1, fmt::format("AT({}, out0)", StoredType(type)), "place"));
        value = lane.Compute(AsElementwise(*join).value(), false, {old, value}, "");
    }

    KernelWriter writer(target, job);
    DefineIndexing(writer, layer, shape);
    writer.Define("APPLY(place, update)", fmt::format("{} FINISH(place, {})", fmt::join(lane.lines, " "), value));
    writer.Read("updates", layer.inputs[2], 1);
    writer.WriteFinish(Alone(layer), 1, KernelWriter::Anchor::Stored);
    std::move(writer).Add(kIndexingCl, fmt::format("Scatter {}", TensorKey(layer.inputs[2])),
                          PlainWorkSizes(shape.inner));
}

} // namespace tenon::opencl
