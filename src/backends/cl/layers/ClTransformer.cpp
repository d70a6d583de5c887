#include "KernelFiles.hpp"
#include "cl/layers/ClJobs.hpp"

#include <tenon/backend/Transformer.hpp>

#include <fmt/core.h>

// Rotary and CacheUpdate.
namespace tenon::opencl {
namespace {

/// A tensor with one element for each of its lines along the last axis.
Operand LinesOf(Operand tensor) {
    Dims dims = DimsOf(tensor.info);
    dims.back() = 1;
    tensor.info.SetShape(ShapeOf(dims));
    return tensor;
}

} // namespace

void WriteRotary(const Target& target, const FusedGroup& group, Job& job) {
    const Layer& layer = group.anchor.value();
    const auto& descriptor = layer.Parameters<RotaryDescriptor>();
    const Operand& x = layer.inputs[0];
    const Extent count = CountOf(x);

    KernelWriter writer(target, job);
    writer.Define("COUNT", count);
    writer.Define("LENGTH", ExtentsOf(x).back());
    writer.Define("TURNING", descriptor.width);
    writer.Define("ENTRIES", ExtentsOf(layer.inputs[1]).back());
    writer.DefineFlag("IS_INTERLEAVED", descriptor.isInterleaved);
    writer.Define("TABLE_LINE(index)", writer.Offset(BroadcastView(LinesOf(layer.inputs[1]), LinesOf(x))));
    writer.Read("input", x, 1);
    writer.Read("cosines", layer.inputs[1], 1);
    writer.Read("sines", layer.inputs[2], 1);
    writer.WriteFinish(group, 1);
    std::move(writer).Add(kRotaryCl, fmt::format("Rotary {}", TensorKey(x)), PlainWorkSizes(count.value));
}

void WriteCacheUpdate(const Target& target, const FusedGroup& group, Job& job) {
    const Layer& layer = group.anchor.value();
    const auto& descriptor = layer.Parameters<CacheUpdateDescriptor>();
    const size_t axis = descriptor.axis;
    const Extents sizes = ExtentsOf(layer.outputs[0]);
    const Extent count = ProductOf(sizes);
    const Extent inner = ProductOf(std::span(sizes).subspan(axis + 1));
    const size_t width = KernelWriter::WidthOf(group, inner, 4);

    KernelWriter writer(target, job);
    writer.Define("COUNT", count);
    writer.Define("MIDDLE", ProductOf(std::span(sizes).subspan(1, axis - 1)));
    writer.Define("LENGTH", sizes[axis]);
    writer.Define("INNER", inner);
    writer.Define("CACHED", ExtentsOf(layer.inputs[0])[axis]);
    writer.Define("ENTRIES", ExtentsOf(layer.inputs[1])[axis]);
    writer.DefineFlag("CLEARS_REST", descriptor.clearsRest);
    writer.Define("OUT_OF_RANGE",
                  writer.Failure(layer, "an index is out of range: the entries don't fit in the cache"));
    writer.Read("cache", layer.inputs[0], width);
    writer.Read("entries", layer.inputs[1], width);
    writer.Read("starts", layer.inputs[2], 1);
    writer.WriteFinish(group, width,
                       IsFloatType(layer.Output().GetDataType()) ? KernelWriter::Anchor::Sums
                                                                 : KernelWriter::Anchor::Stored);
    std::move(writer).Add(kCacheUpdateCl, fmt::format("CacheUpdate {}", TensorKey(layer.outputs[0])),
                          PlainWorkSizes(count.value / width));
}

} // namespace tenon::opencl
