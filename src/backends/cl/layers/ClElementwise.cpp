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
    const Extent count = CountOf(layer.outputs[0]);
    const size_t width = std::gcd(count.factor, WidestFor(layer.outputs));
    KernelWriter writer(target, job);
    writer.Define("COUNT", count);
    writer.Define("ANCHOR(index)", IsFloatType(type.type) ? Literal(fill) : Literal(type.LoadInteger(&stored, 0)));
    writer.WriteFinish(Alone(layer), width, KernelWriter::Anchor::Stored);
    std::move(writer).Add(kElementwiseCl, fmt::format("Fill {}", TensorKey(layer.outputs[0])),
                          PlainWorkSizes(count.value / width));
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

/// The widest vectors that a copy can move at this plan's sizes.
size_t WidthOfCopy(const Layer& layer, const StridedCopy& copy) {
    if (copy.sourceStrides.back() != 1 || copy.targetStrides.back() != 1) {
        return 1;
    }
    size_t width = std::gcd(copy.sizes.back(), WidestFor(layer.outputs));
    width = std::gcd(width, std::gcd(copy.sourceOffset, copy.targetOffset));
    for (size_t axis = 0; axis + 1 < copy.sizes.size(); ++axis) {
        width = std::gcd(width, std::gcd(copy.sourceStrides[axis], copy.targetStrides[axis]));
    }
    return width;
}

bool MovesLastAxis(const Layer& layer) {
    if (layer.type != LayerType::Transpose && layer.type != LayerType::Permute) {
        return false;
    }
    const Dims targets = TargetAxes(layer);
    return targets.back() != targets.size() - 1;
}

/// How many axes a layer's copies can have, and how wide their vectors can be, whatever its free sizes are.
struct CopyBounds {
    size_t rank;
    size_t width;
};

CopyBounds BoundsOfCopies(const Layer& layer, const Operand& input) {
    const Extents from = ExtentsOf(input);
    const Extents to = ExtentsOf(layer.outputs[0]);
    if (layer.type == LayerType::Reshape || layer.type == LayerType::ScatterNd || from.empty() || to.empty()) {
        return {.rank = 1, .width = ProductOf(from).factor};
    }

    // A Tile has an axis for the repeats beside each one of its input.
    const auto counts = [](const Extent& size) { return !size.IsAlways(1); };
    auto rank = static_cast<size_t>(std::ranges::count_if(to, counts));
    if (layer.type == LayerType::Tile) {
        rank += static_cast<size_t>(std::ranges::count_if(from, counts));
    }
    const bool keepsRows = !MovesLastAxis(layer) && from.size() == to.size();
    return {.rank = std::max<size_t>(rank, 1), .width = keepsRows ? std::gcd(from.back().factor, to.back().factor) : 1};
}

} // namespace

void WriteCopy(const Target& target, const Layer& layer, const StridedCopy& copy, Job& job) {
    const Operand& input = layer.inputs[copy.input];
    size_t width = WidthOfCopy(layer, copy);
    size_t rank = copy.sizes.size();

    // Which axes have merged depends on the sizes. So with free ones, all numbers of the most axes are arguments.
    const bool isFree = input.HasFreeSize() || layer.outputs[0].HasFreeSize();
    if (isFree) {
        const CopyBounds bounds = BoundsOfCopies(layer, input);
        width = std::gcd(width, bounds.width);
        rank = std::max(rank, bounds.rank);
    }

    KernelWriter writer(target, job);
    const auto numbersOf = [&](const Dims& values) {
        Extents numbers(rank - values.size(), Extent::Of(1, isFree));
        for (const size_t value : values) {
            numbers.push_back(Extent::Of(value, isFree));
        }
        return writer.Numbers(numbers);
    };
    const std::vector<std::string> sizes = numbersOf(copy.sizes);
    const auto definePlace = [&](const char* macro, size_t offset, const Dims& strides) {
        // Where a slice starts may derive from a free size even if its shape is fixed.
        const std::string start = writer.Number(Extent::Of(offset, isFree || layer.type == LayerType::StridedSlice));
        writer.Define(macro, fmt::format("{} + {}", start, OffsetText(sizes, numbersOf(strides), "index")));
    };
    const size_t count = ElementCount(copy.sizes);
    writer.Define("COUNT", Extent::Of(count, isFree));
    definePlace("SOURCE(index)", copy.sourceOffset, copy.sourceStrides);
    definePlace("TARGET(index)", copy.targetOffset, copy.targetStrides);
    writer.Read("input", input, width);
    writer.WriteFinish(CopyGroup(layer, input), width, KernelWriter::Anchor::Stored);
    std::move(writer).Add(kCopyCl, fmt::format("{} {}", NameOf(layer.type), TensorKey(input)),
                          PlainWorkSizes(count / width));
}

void WriteElementwise(const Target& target, const FusedGroup& group, Job& job) {
    const Extent count = CountOf(group.outputs[0]);
    const size_t width =
        KernelWriter::WidthOf(group, count, std::min(WidestFor(group.inputs), WidestFor(group.outputs)));
    KernelWriter writer(target, job);
    writer.Define("COUNT", count);
    writer.Define("ANCHOR(index)", "0");
    writer.WriteFinish(group, width);
    std::move(writer).Add(kElementwiseCl, fmt::format("{} {}", job.name, TensorKey(group.outputs[0])),
                          PlainWorkSizes(count.value / width));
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
