#include "KernelFiles.hpp"
#include "cl/codegen/ClText.hpp"
#include "cl/codegen/LaneText.hpp"
#include "cl/layers/ClJobs.hpp"

#include <tenon/backend/Indexing.hpp>

#include <fmt/format.h>

// Gather, GatherNd and ScatterNd.
namespace tenon::opencl {
namespace {

void DefineIndexing(KernelWriter& writer, const Layer& layer, const Indexing& shape) {
    writer.Define("IS_SCATTER", layer.type == LayerType::ScatterNd ? 1 : 0);
    writer.Define("LIMITS", shape.limits.empty() ? "1" : fmt::format("{}", fmt::join(shape.limits, ", ")));
    writer.Define("DEPTH", shape.limits.size());
    writer.Define("RUNS", ElementCount(shape.limits));
    writer.Define("OUTER", shape.outer);
    writer.Define("ENTRIES", shape.count);
    writer.Define("INNER", shape.inner);
    writer.Define("NEGATIVE_FROM_END", shape.negativeFromEnd ? 1 : 0);
    writer.Define("OUT_OF_RANGE", writer.Failure(layer, fmt::format("an index is out of range for the sizes {}",
                                                                    ToString(shape.limits))));
    writer.Read("indices", layer.inputs[1], 1);
}

} // namespace

void WriteGather(const Target& target, const FusedGroup& group, Job& job) {
    const Layer& layer = group.anchor.value();
    const Indexing shape(layer);
    const size_t count = layer.Output().GetNumElements();
    const size_t width = KernelWriter::WidthOf(group, shape.inner, 4);

    KernelWriter writer(target, job);
    DefineIndexing(writer, layer, shape);
    writer.Define("COUNT", count);
    writer.Read("input", layer.inputs[0], width);
    writer.WriteFinish(group, width, KernelWriter::Anchor::Stored);
    std::move(writer).Add(kIndexingCl,
                          fmt::format("Gather {} to {}", ToString(layer.Input()), ToString(layer.Output())),
                          PlainWorkSizes(count / width));
}

void WriteScatter(const Target& target, const Layer& layer, Job& job) {
    WriteCopy(target, layer, {0, {layer.Input().GetNumElements()}, {1}, {1}}, job);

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
    std::move(writer).Add(kIndexingCl, fmt::format("Scatter {}", ToString(layer.Input(2))),
                          PlainWorkSizes(shape.inner));
}

} // namespace tenon::opencl
