#include "formats/import/GraphBuilder.hpp"

#include "ops/Inference.hpp"
#include "system/LimitChecks.hpp"

#include <algorithm>
#include <utility>

namespace tenon {
namespace {

std::shared_ptr<const armnn::BaseDescriptor> BindingOf(const Port& port, bool isState) {
    BindingDescriptor binding(port.bindingId);
    binding.alias = port.alias;
    binding.isState = isState;
    return Share(std::move(binding));
}

bool IsSmall(const Operand& operand) { return operand.info.GetNumElements() <= 4096; }

} // namespace

std::vector<Operand> GraphBuilder::Append(Layer layer) {
    layer.name = name_;
    layer.index = index_;
    return Keep(std::move(layer));
}

std::vector<Operand> GraphBuilder::Keep(Layer layer) {
    for (Operand& output : layer.outputs) {
        output.id = graph_.tensorCount++;
    }
    bool isFolded = false;
    try {
        ValidateLayer(layer);
        isFolded = std::ranges::all_of(layer.inputs, [](const Operand& input) { return input.constant != nullptr; }) &&
                   std::ranges::all_of(layer.outputs, IsSmall) && fold_(layer);
    } catch (const armnn::Exception& error) {
        bytes_.Fail("{}: {}", Label(layer), FaultOrRethrow(error));
    }
    if (!isFolded) {
        return graph_.layers.emplace_back(std::move(layer)).outputs;
    }
    for (Operand& output : layer.outputs) {
        output.info.SetConstant();
        graph_.layers.push_back(
            {LayerType::Constant, Share(armnn::NullDescriptor()), {}, {output}, layer.name, layer.index});
    }
    return layer.outputs;
}

Operand GraphBuilder::AddInput(const Port& port, size_t index, bool isState) {
    return Keep({LayerType::Input, BindingOf(port, isState), {}, {{0, port.info}}, port.name, index})[0];
}

void GraphBuilder::AddOutput(const Operand& tensor, const Port& port, size_t index, bool isState) {
    Keep({LayerType::Output, BindingOf(port, isState), {tensor}, {}, port.name, index});
}

uint32_t Unsigned(int64_t value, const char* what) {
    Require(std::in_range<uint32_t>(value), "{} is {}, which is out of range", what, value);
    return static_cast<uint32_t>(value);
}

std::vector<uint32_t> AllUnsigned(const std::vector<int64_t>& values, const char* what) {
    std::vector<uint32_t> numbers(values.size());
    std::ranges::transform(values, numbers.begin(), [&](int64_t value) { return Unsigned(value, what); });
    return numbers;
}

uint32_t AxisAmong(int64_t axis, size_t rank) {
    const auto count = static_cast<int64_t>(rank);
    Require(axis >= -count && axis < count, "there is no axis {} among {} dimensions", axis, rank);
    return static_cast<uint32_t>(axis < 0 ? axis + count : axis);
}

Dims FitShape(const std::vector<int64_t>& requested, size_t count) {
    Require(std::ranges::count(requested, -1) <= 1, "the new shape has more than one size of -1");
    Dims dims;
    for (const int64_t size : requested) {
        dims.push_back(size == -1 ? 1 : Unsigned(size, "a size of the new shape"));
    }
    if (const auto free = std::ranges::find(requested, -1); free != requested.end()) {
        dims[static_cast<size_t>(free - requested.begin())] = count / std::max<size_t>(ElementCount(dims), 1);
    }
    return dims;
}

Dims Squeezed(const Dims& dims, const std::vector<int64_t>& axes) {
    Dims kept;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        const bool isNamed =
            std::ranges::any_of(axes, [&](int64_t named) { return AxisAmong(named, dims.size()) == axis; });
        Require(!isNamed || dims[axis] == 1, "axis {} of {} can't be squeezed", axis, ToString(dims));
        if (!isNamed && (!axes.empty() || dims[axis] != 1)) {
            kept.push_back(dims[axis]);
        }
    }
    return kept;
}

} // namespace tenon
