#include "cl/codegen/KernelWriter.hpp"

#include "cl/codegen/ClText.hpp"
#include "cl/codegen/LaneText.hpp"

#include <tenon/backend/Broadcast.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <span>

namespace tenon::opencl {
namespace {

std::span<const Operand> SidesOf(const FusedGroup& group) {
    return std::span(group.inputs).subspan(group.anchor ? group.anchor->inputs.size() : 0);
}

Broadcast BroadcastOf(const Operand& side, const FusedGroup& group) {
    Dims space = DimsOf(group.outputs[0].info);
    space.insert(space.begin(), armnn::MaxNumOfTensorDimensions - space.size(), 1); // the layers' ranks may differ
    return {DimsOf(side.info), space};
}

/// An 8-bit operation's result for each byte, or each pair with input 0 as the high one.
Array TableOf(const Elementwise& operation) {
    const size_t count = operation.inputs.size() == 1 ? 1 << 8 : 1 << 16;
    std::vector<uint8_t> high(count);
    std::vector<uint8_t> low(count);
    for (size_t index = 0; index < count; ++index) {
        high[index] = static_cast<uint8_t>(index >> 8);
        low[index] = static_cast<uint8_t>(index);
    }
    Array table({ShapeOf({count}), PlainType(operation.output.type)});
    EvaluateElementwise(operation, {operation.inputs.size() == 1 ? low.data() : high.data(), low.data()}, table.Data(),
                        count);
    return table;
}

} // namespace

/// The function behind FINISH: it loads vectors, works lane by lane, and stores vectors.
class KernelWriter::FinishText {
public:
    FinishText(KernelWriter& writer, const FusedGroup& group, size_t width)
        : writer_(writer), group_(group), width_(width) {}

    std::string Write(Anchor anchor) {
        const std::string anchorType =
            group_.anchor && anchor == Anchor::Stored ? RegisterType(group_.anchor->Output().GetDataType()) : "float";
        if (group_.anchor) {
            const Operand& result = group_.anchor->outputs[0];
            Spread("anchors", anchorType, "anchor");
            values_[result.id] = anchor == Anchor::Stored ? "anchors[lane]"
                                                          : lane_.Round(ElementType(result.info), "anchors[lane]",
                                                                        group_.clamp.lowest, group_.clamp.highest);
        }
        std::ranges::for_each(SidesOf(group_), [&](const Operand& side) { Load(side); });
        std::ranges::for_each(group_.expression, [&](const Layer& layer) { Compute(layer); });
        std::ranges::for_each(group_.outputs, [&](const Operand& output) { Store(output); });
        return fmt::format("void JOIN(NAME, _finish)(PARAMETERS, uint index, {} anchor) {{\n    {}\n    UNROLLED for "
                           "(uint lane = 0; lane < {}; ++lane) {{\n        {}\n    }}\n    {}\n}}\n",
                           VectorOf(anchorType, width_), fmt::join(before_, "\n    "), width_,
                           fmt::join(lane_.lines, "\n        "), fmt::join(after_, "\n    "));
    }

private:
    void Spread(const std::string& array, const std::string& type, const std::string& vector) {
        before_.push_back(fmt::format("{} {}[{}];", type, array, width_));
        before_.push_back(SpreadText(width_, vector, array) + ";");
    }

    void Load(const Operand& side) {
        const Broadcast broadcast = BroadcastOf(side, group_);
        const bool isSameForAllLanes = broadcast.strides.back() == 0;
        const std::string name = fmt::format("in{}", writer_.job_.inputs.size());
        const char* type = RegisterType(side.info.GetDataType());
        writer_.Read(name, side, isSameForAllLanes ? 1 : width_);
        const std::string loaded =
            fmt::format("LOAD_{}({})", name, OffsetText(broadcast.sizes, broadcast.strides, "index"));
        if (isSameForAllLanes) {
            before_.push_back(fmt::format("const {} {}Value = {};", type, name, loaded));
        } else {
            Spread(name + "Values", type, loaded);
        }
        values_[side.id] = name + (isSameForAllLanes ? "Value" : "Values[lane]");
    }

    void Compute(const Layer& layer) {
        const Elementwise operation = AsElementwise(layer).value();
        std::vector<std::string> inputs(layer.inputs.size());
        std::ranges::transform(layer.inputs, inputs.begin(),
                               [&](const Operand& input) { return values_.at(input.id); });
        std::string& result = values_[layer.outputs[0].id];
        lane_.lines.push_back("// " + OperationName(layer));

        if (IsQuantized8BitType(operation.output.type) &&
            IsApproximate(operation.op, writer_.target_.gpu->dividesExactly) && operation.domain == Domain::Float32) {
            const std::string name = fmt::format("table{}", writer_.job_.inputs.size());
            writer_.Read(name, TableOf(operation), 1);
            result =
                lane_.Let("int", fmt::format("LOAD_{}({}({} & 255))", name,
                                             inputs.size() == 1 ? "" : fmt::format("({} & 255) << 8 | ", inputs[0]),
                                             inputs.back()));
            return;
        }
        result =
            lane_.Compute(operation, writer_.target_.Allows(layer, Precision::Fast), inputs,
                          CanDivideByZero(operation) ? writer_.Failure(layer, "an integer is divided by zero") : "");
    }

    void Store(const Operand& output) {
        std::vector<Operand>& outputs = writer_.job_.outputs;
        const auto port = static_cast<size_t>(std::ranges::find(outputs, output.id, &Operand::id) - outputs.begin());
        if (port == outputs.size()) {
            outputs.push_back(output);
        }
        const DataType type = output.info.GetDataType();
        const std::string name = fmt::format("out{}", port);
        writer_.AddParameter("global char*", name, {Argument::Kind::Output, port}, group_.anchor.has_value());
        before_.push_back(fmt::format("{} {}Values[{}];", RegisterType(type), name, width_));
        lane_.lines.push_back(fmt::format("{}Values[lane] = {};", name, values_.at(output.id)));
        after_.push_back(StoreText(type, width_, fmt::format("AT({}, {})", StoredType(type), name), "index",
                                   GatherText(width_, name + "Values")) +
                         ";");
    }

    KernelWriter& writer_;
    const FusedGroup& group_;
    size_t width_;
    LaneText lane_;
    std::map<TensorId, std::string> values_;
    std::vector<std::string> before_;
    std::vector<std::string> after_;
};

void KernelWriter::Define(const std::string& macro, const std::string& text) { macros_.emplace_back(macro, text); }

void KernelWriter::DefineWindows(const Window& y, const Window& x) {
    for (const auto& [axis, window] : {std::pair("_Y", y), std::pair("_X", x)}) {
        const std::pair<std::string, size_t> fields[] = {{"INPUT", window.input},       {"OUTPUT", window.output},
                                                         {"TAPS", window.taps},         {"STRIDE", window.stride},
                                                         {"DILATION", window.dilation}, {"PAD", window.padBefore},
                                                         {"PAD_AFTER", window.padAfter}};
        for (const auto& [name, value] : fields) {
            Define(name + axis, fmt::format("{}u", value));
        }
    }
}

void KernelWriter::AddParameter(const std::string& declaration, const std::string& name, Argument argument,
                                bool isRestricted) {
    // Functions get `restrict` from the kernel that they are inlined in. Oclgrind can't run one that has its own.
    const std::string rest = fmt::format("{0}, ulong {0}At", name);
    declarations_.push_back(fmt::format("{} {}", declaration, rest));
    kernelDeclarations_.push_back(fmt::format("{} {}{}", declaration, isRestricted ? "restrict " : "", rest));
    names_.push_back(fmt::format("{0}, {0}At", name));
    arguments_.push_back(argument);
}

void KernelWriter::Read(const std::string& name, const Operand& operand, size_t width, DataType as) {
    AddParameter("global const char*", name, {Argument::Kind::Input, job_.inputs.size()});
    job_.inputs.push_back(operand);
    Define(fmt::format("LOAD_{}(index)", name),
           LoadText(as, width, fmt::format("AT(const {}, {})", StoredType(as), name), "index"));
    if (name == "input") {
        Define("SPREAD_input(loaded, array)",
               SpreadText(width, fmt::format("({})(loaded)", VectorOf(RegisterType(as), width)), "array"));
    }
}

void KernelWriter::Read(const std::string& name, Array constant, size_t width) {
    const auto kept = std::make_shared<const Array>(std::move(constant));
    Read(name, {0, kept->Info(), {kept, kept->Data()}}, width);
}

std::string KernelWriter::Failure(const Layer& layer, const std::string& reason) {
    if (std::ranges::count(arguments_, Argument::Kind::Status, &Argument::kind) == 0) {
        AddParameter("global uint*", "status", {Argument::Kind::Status});
    }
    job_.failures.emplace_back(Label(layer), reason);
    return fmt::format("FAIL({})", job_.failures.size() - 1);
}

size_t KernelWriter::WidthOf(const FusedGroup& group, size_t run, size_t limit) {
    for (const Operand& side : SidesOf(group)) {
        run = std::gcd(run, BroadcastOf(side, group).sizes.back());
    }
    return std::gcd(run, limit);
}

void KernelWriter::WriteFinish(const FusedGroup& group, size_t width, Anchor anchor) {
    Define("WIDTH", width);
    finish_ = FinishText(*this, group, width).Write(anchor);
}

void KernelWriter::Add(std::string_view text, std::string shape, std::vector<WorkSize> choices) && {
    std::erase_if(choices, [&](const WorkSize& choice) { return choice.GroupSize() > target_.gpu->mostWorkItems; });
    Define("KERNEL_PARAMETERS", fmt::format("{}", fmt::join(kernelDeclarations_, ", ")));
    Define("PARAMETERS", fmt::format("{}", fmt::join(declarations_, ", ")));
    Define("ARGUMENTS", fmt::format("{}", fmt::join(names_, ", ")));
    std::string defines;
    std::string undefines;
    for (const auto& [macro, replacement] : macros_) {
        defines += fmt::format("#define {} {}\n", macro, replacement);
        undefines += fmt::format("#undef {}\n", macro.substr(0, macro.find('(')));
    }
    job_.kernels.push_back({fmt::format("{}\n{}\n{}\n{}", defines, finish_, text, undefines), std::move(arguments_),
                            std::move(choices), std::move(shape)});
}

std::vector<WorkSize> PlainWorkSizes(size_t items, const std::map<std::string, size_t>& macros) {
    std::vector<WorkSize> choices;
    for (const size_t size : {128, 256, 64, 32, 8, 1}) {
        choices.emplace_back(WorkSize{macros, DivideUp(items, size)}).macros["GROUP_SIZE"] = size;
    }
    return choices;
}

} // namespace tenon::opencl
