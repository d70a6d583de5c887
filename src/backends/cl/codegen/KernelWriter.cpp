#include "cl/codegen/KernelWriter.hpp"

#include "cl/codegen/ClText.hpp"
#include "cl/codegen/ExpressionText.hpp"
#include "cl/codegen/SharedText.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>

namespace tenon::opencl {
namespace {

std::span<const Operand> SidesOf(const FusedGroup& group) {
    return std::span(group.inputs).subspan(group.anchor ? group.anchor->inputs.size() : 0);
}

} // namespace

void KernelWriter::Define(const std::string& macro, const std::string& text) { macros_.emplace_back(macro, text); }

std::string KernelWriter::Number(const Extent& number) {
    // A stride that goes backwards wraps around, as the sums that it is in do.
    const auto value = static_cast<uint32_t>(number.value);
    if (!number.isFree) {
        return fmt::format("{}u", value);
    }
    const size_t place = kernel_.numbers.size();
    kernel_.numbers.push_back(value);
    return fmt::format("numbers{}.s{}", place / kNumbersInParameter, place % kNumbersInParameter);
}

std::vector<std::string> KernelWriter::Numbers(const Extents& numbers) {
    std::vector<std::string> texts;
    texts.reserve(numbers.size());
    for (const Extent& number : numbers) {
        texts.push_back(Number(number));
    }
    return texts;
}

std::string KernelWriter::Shareable(const Extent& size) {
    return size.isFree ? Number(size) : ShareableSize(static_cast<uint32_t>(size.value));
}

std::string KernelWriter::Offset(const View& view, const std::string& index) {
    // OffsetText leaves out the terms that a 0 or a 1 makes needless.
    const auto textsOf = [&](const Extents& numbers) {
        std::vector<std::string> texts;
        for (const Extent& number : numbers) {
            texts.push_back(number.value > 1 ? Shareable(number) : Number(number));
        }
        return texts;
    };
    const std::vector<std::string> sizes = textsOf(view.sizes);
    return OffsetText(sizes, textsOf(view.strides), index);
}

std::string KernelWriter::Real(float value, bool isFree) {
    return isFree ? fmt::format("as_float({})", Number(Extent::Of(std::bit_cast<uint32_t>(value), true)))
                  : Literal(value);
}

void KernelWriter::DefineWindows(const Layer& layer, const Window& y, const Window& x, Strides strides) {
    const auto defineStep = [&](const std::string& macro, const Extent& number) {
        Define(macro, strides == Strides::Shareable ? Shareable(number) : Number(number));
    };
    const auto define = [&](const std::string& suffix, const Window& window, size_t axis) {
        const bool isInputFree = layer.inputs[0].IsFree(axis);
        const bool isOutputFree = layer.outputs[0].IsFree(axis);

        // A pooling to a fixed size adapts its window to the image, and "same" padding adapts to what a stride leaves.
        const bool isWindowFree = isInputFree && !isOutputFree;
        const bool isPaddingFree = isWindowFree || (isInputFree && window.stride > 1);
        DefineShareable("INPUT" + suffix, Extent::Of(window.input, isInputFree));
        DefineShareable("OUTPUT" + suffix, Extent::Of(window.output, isOutputFree));
        Define("TAPS" + suffix, Extent::Of(window.taps, isWindowFree));
        defineStep("STRIDE" + suffix, Extent::Of(window.stride, isWindowFree));
        Define("DILATION" + suffix, window.dilation);
        defineStep("PAD" + suffix, Extent::Of(window.padBefore, isPaddingFree));
        defineStep("PAD_AFTER" + suffix, Extent::Of(window.padAfter, isPaddingFree));
    };
    define("_Y", y, 1);
    define("_X", x, 2);
}

void KernelWriter::AddParameter(const std::string& declaration, const std::string& name, Argument argument,
                                bool isRestricted) {
    // Functions get `restrict` from the kernel that they are inlined in. Oclgrind can't run one that has its own.
    const std::string rest = fmt::format("{0}, ulong {0}At", name);
    declarations_.push_back(fmt::format("{} {}", declaration, rest));
    kernelDeclarations_.push_back(fmt::format("{} {}{}", declaration, isRestricted ? "restrict " : "", rest));
    names_.push_back(fmt::format("{0}, {0}At", name));

    // Outputs stay apart from the rest, so that the compiler knows that stores change nothing that is loaded.
    std::string buffer = name;
    if (target_.gpu->SparesRepeatedBuffers() && argument.kind != Argument::Kind::Output) {
        if (const auto earlier = latestOfKind_.find(argument.kind); earlier != latestOfKind_.end()) {
            argument.fallback = earlier->second.first;
            buffer = fmt::format("({0} != 0 ? {0} : {1}Buffer)", name, earlier->second.second);
        }
        latestOfKind_[argument.kind] = {kernel_.arguments.size(), name};
    }
    Define(name + "Buffer", buffer);
    argument.name = name;
    kernel_.arguments.push_back(std::move(argument));
}

std::span<const Layer> KernelWriter::TransposesOf(const Operand& result) const {
    const auto found = job_.transposes.find(result.id);
    return found == job_.transposes.end() ? std::span<const Layer>() : found->second;
}

std::string KernelWriter::InputParameter(const Operand& tensor) {
    const auto [known, isNew] = inputNames_.try_emplace(tensor.id, fmt::format("in{}", job_.inputs.size()));
    if (isNew) {
        AddParameter("global const char*", known->second, {Argument::Kind::Input, job_.inputs.size()});
        job_.inputs.push_back(tensor);
    }
    return known->second;
}

std::string KernelWriter::OutputParameter(const Operand& tensor, bool isRestricted) {
    const auto port =
        static_cast<size_t>(std::ranges::find(job_.outputs, tensor.id, &Operand::id) - job_.outputs.begin());
    std::string name = fmt::format("out{}", port);
    AddParameter("global char*", name, {Argument::Kind::Output, port}, isRestricted);
    return name;
}

void KernelWriter::DefineLoad(const std::string& name, DataType type, size_t width) {
    Define(fmt::format("LOAD_{}(index)", name),
           LoadText(type, width, fmt::format("AT(const {}, {})", StoredType(type), name), "index"));
}

void KernelWriter::Read(const std::string& name, const Operand& operand, size_t width, DataType as) {
    AddParameter("global const char*", name, {Argument::Kind::Input, job_.inputs.size()});
    job_.inputs.push_back(operand);
    DefineLoad(name, as, width);
    if (name == "input") {
        Define("SPREAD_input(loaded, array)",
               SpreadText(width, fmt::format("({})(loaded)", VectorOf(RegisterType(as), width)), "array"));
    }
}

void KernelWriter::ReadPacked(const std::string& name, DataType type, size_t width,
                              std::function<Packing(const WorkSize&)> packing) {
    AddParameter("global const char*", name, {Argument::Kind::Packed, kernel_.packings.size()});
    kernel_.packings.push_back(std::move(packing));
    DefineLoad(name, type, width);
}

void KernelWriter::ReadPacked(const std::string& name, DataType type, size_t width, Packing packing) {
    ReadPacked(name, type, width, [packing = std::move(packing)](const WorkSize& /*size*/) { return packing; });
}

std::string KernelWriter::Failure(const Layer& layer, const std::string& reason) {
    if (std::ranges::count(kernel_.arguments, Argument::Kind::Status, &Argument::kind) == 0) {
        AddParameter("global uint*", "status", {Argument::Kind::Status});
    }
    job_.failures.emplace_back(Label(layer), reason);
    return fmt::format("FAIL({})", job_.failures.size() - 1);
}

size_t KernelWriter::WidthOf(const FusedGroup& group, const Extent& run, size_t limit) {
    size_t width = std::gcd(run.factor, limit);
    for (const Operand& side : SidesOf(group)) {
        width = std::gcd(width, BroadcastView(side, group.outputs[0]).sizes.back().factor);
    }
    return width;
}

void KernelWriter::WriteFinish(const FusedGroup& group, size_t width, Anchor anchor) {
    Define("WIDTH", width);
    AddFinish("_finish", group, width, anchor);
}

void KernelWriter::WriteFinishSideBySide(std::span<const FusedGroup> groups, size_t width) {
    Define("WIDTH", width);
    std::string branches;
    size_t columns = 0;
    for (const FusedGroup& group : groups) {
        const std::string name = fmt::format("_finishFrom{}", columns);
        const size_t own = ExtentsOf(group.outputs[0]).back().value;
        AddFinish(name, group, width, Anchor::Sums);
        branches +=
            fmt::format("    {}if (column < {}u) JOIN(NAME, {})(ARGUMENTS, row * {}u + (column - {}u), anchor);\n",
                        columns == 0 ? "" : "else ", columns + own, name, own, columns);
        columns += own;
    }
    AddFunction(fmt::format("void JOIN(NAME, _finish)(PARAMETERS, uint index, {0} anchor) {{\n"
                            "    const uint row = index / {1}u;\n    const uint column = index % {1}u;\n{2}}}\n",
                            VectorOf("float", width), columns, branches));
}

void KernelWriter::AddFinish(const std::string& name, const FusedGroup& group, size_t width, Anchor anchor) {
    ExpressionText expression(*this, group.outputs[0], width);
    const char* type =
        group.anchor && anchor == Anchor::Stored ? RegisterType(group.anchor->Output().GetDataType()) : "float";
    if (group.anchor) {
        const Operand& result = group.anchor->outputs[0];
        std::string value = expression.Spread("anchors", type, "anchor");
        if (anchor == Anchor::Sums) {
            value = expression.Lane().Round(ElementType(result.info), value, group.clamp.lowest, group.clamp.highest);
        }
        expression.Bind(result.id, value);
    }
    for (const Layer& layer : group.expression) {
        expression.Compute(layer);
    }
    for (const Operand& output : group.outputs) {
        expression.Store(output, !group.anchor);
    }
    AddFunction(fmt::format("void JOIN(NAME, {})(PARAMETERS, uint index, {} anchor) {{\n{}}}\n", name,
                            VectorOf(type, width), expression.Text()));
}

void KernelWriter::Add(std::string_view body, std::string shape, WorkSizes workSizes) && {
    kernel_.numbers.resize(RoundUp(kernel_.numbers.size(), kNumbersInParameter));
    for (size_t index = 0; index < kernel_.numbers.size() / kNumbersInParameter; ++index) {
        names_.push_back(fmt::format("numbers{}", index));
        declarations_.push_back(fmt::format("uint{} {}", kNumbersInParameter, names_.back()));
        kernelDeclarations_.push_back(declarations_.back());
    }
    Define("KERNEL_PARAMETERS", fmt::format("{}", fmt::join(kernelDeclarations_, ", ")));
    Define("PARAMETERS", fmt::format("{} SIZE_PARAMETERS", fmt::join(declarations_, ", ")));
    Define("ARGUMENTS", fmt::format("{} SIZE_ARGUMENTS", fmt::join(names_, ", ")));
    for (const auto& [macro, replacement] : macros_) {
        kernel_.definitions += fmt::format("#define {} {}\n", macro, replacement);
        kernel_.undefinitions += fmt::format("#undef {}\n", macro.substr(0, macro.find('(')));
    }
    kernel_.definitions += functions_;
    kernel_.body = body;
    kernel_.shape = std::move(shape);
    kernel_.workSizes = std::move(workSizes);
    job_.kernels.push_back(std::move(kernel_));
}

std::vector<WorkSize> WithGroupSizes(const WorkSize& macros) {
    std::vector<WorkSize> choices;
    for (const size_t size : {128, 256, 64, 32, 8, 1}) {
        choices.emplace_back(macros)["GROUP_SIZE"] = size;
    }
    return choices;
}

WorkSizes LaneWorkSizes(const Extent& results, size_t best, size_t most) {
    const auto list = [best, most] {
        std::vector<WorkSize> choices;
        for (const size_t lanes : {best, std::min(best * 4, most), std::max<size_t>(best / 4, 1), size_t{1}}) {
            for (const WorkSize& choice : WithGroupSizes({{"LANES", lanes}})) {
                if (GroupSizeOf(choice) >= lanes && std::ranges::count(choices, choice) == 0) {
                    choices.push_back(choice);
                }
            }
        }
        return choices;
    };
    return {.list = list, .countGroups = [count = results.value](const WorkSize& size) {
                return DivideUp(count * size.at("LANES"), GroupSizeOf(size));
            }};
}

WorkSizes PlainWorkSizes(size_t items) {
    return {.list = [] { return WithGroupSizes({}); },
            .countGroups = [items](const WorkSize& size) { return DivideUp(items, GroupSizeOf(size)); },
            .asGuest = AsGuest{.macros = {}, .items = items}};
}

} // namespace tenon::opencl
