#include "KernelFiles.hpp"
#include "cl/codegen/ClText.hpp"
#include "cl/layers/ClJobs.hpp"

#include <tenon/Elements.hpp>
#include <tenon/backend/Movement.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

// Kernels in which each work-item has one vector of elements: expressions without an anchor, and data movement.
namespace tenon::opencl {
namespace {

/// A GPU reaches its bandwidth with 16 bytes for each work-item.
size_t WidestFor(const std::vector<Operand>& operands) {
    size_t size = 2;
    for (const Operand& operand : operands) {
        size = std::max<size_t>(size, GetDataTypeSize(operand.info.GetDataType()));
    }
    return 16 / size;
}

void WriteFill(const Target& target, const Layer& layer, float fill, Job& job) {
    const ElementType type(layer.Output());
    int64_t stored = 0;
    type.StoreReal(&stored, 0, fill);
    const size_t count = layer.Output().GetNumElements();
    const size_t width = std::gcd(count, WidestFor(layer.outputs));
    KernelWriter writer(target, job);
    writer.Define("COUNT", count);
    writer.Define("ANCHOR(index)", IsFloatType(type.type) ? Literal(fill) : Literal(type.LoadInteger(&stored, 0)));
    writer.WriteFinish(Alone(layer), width, KernelWriter::Anchor::Stored);
    std::move(writer).Add(kElementwiseCl, fmt::format("Fill {}", ToString(layer.Output())),
                          PlainWorkSizes(count / width));
}

/// The input stands in for an anchor's result, and a conversion follows if the output's type or scale is another.
FusedGroup CopyGroup(const Layer& layer, const Operand& input) {
    FusedGroup group{Layer{.outputs = {{layer.outputs[0].id, input.info}}}, {}, {}, {}, layer.outputs};
    if (!input.info.IsTypeSpaceMatch(layer.Output())) {
        group.anchor->outputs = {input};
        group.expression = {{LayerType::Quantize, nullptr, {input}, layer.outputs}};
    }
    return group;
}

} // namespace

void WriteCopy(const Target& target, const Layer& layer, const StridedCopy& copy, Job& job) {
    size_t width = copy.sourceStrides.back() == 1 && copy.targetStrides.back() == 1
                       ? std::gcd(copy.sizes.back(), WidestFor(layer.outputs))
                       : 1;
    width = std::gcd(width, std::gcd(copy.sourceOffset, copy.targetOffset));
    for (size_t axis = 0; axis + 1 < copy.sizes.size(); ++axis) {
        width = std::gcd(width, std::gcd(copy.sourceStrides[axis], copy.targetStrides[axis]));
    }

    const size_t count = ElementCount(copy.sizes);
    const Operand& input = layer.inputs[copy.input];
    KernelWriter writer(target, job);
    writer.Define("COUNT", count);
    writer.Define("SOURCE(index)",
                  fmt::format("{}u + {}", copy.sourceOffset, OffsetText(copy.sizes, copy.sourceStrides, "index")));
    writer.Define("TARGET(index)",
                  fmt::format("{}u + {}", copy.targetOffset, OffsetText(copy.sizes, copy.targetStrides, "index")));
    writer.Read("input", input, width);
    writer.WriteFinish(CopyGroup(layer, input), width, KernelWriter::Anchor::Stored);
    std::move(writer).Add(kCopyCl, fmt::format("{} {}", NameOf(layer.type), ToString(input.info)),
                          PlainWorkSizes(count / width));
}

void WriteElementwise(const Target& target, const FusedGroup& group, Job& job) {
    const size_t count = group.outputs[0].info.GetNumElements();
    const size_t width =
        KernelWriter::WidthOf(group, count, std::min(WidestFor(group.inputs), WidestFor(group.outputs)));
    KernelWriter writer(target, job);
    writer.Define("COUNT", count);
    writer.Define("ANCHOR(index)", "0");
    writer.WriteFinish(group, width);
    std::move(writer).Add(kElementwiseCl, fmt::format("{} {}", job.name, ToString(group.outputs[0].info)),
                          PlainWorkSizes(count / width));
}

void WriteMovement(const Target& target, const FusedGroup& group, Job& job) {
    const Layer& layer = group.anchor.value();
    const Movement movement(layer);
    if (movement.fill) {
        WriteFill(target, layer, *movement.fill, job);
    }
    for (const StridedCopy& copy : movement.copies) {
        WriteCopy(target, layer, copy, job);
    }
}

} // namespace tenon::opencl
