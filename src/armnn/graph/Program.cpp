#include "graph/Program.hpp"

#include <algorithm>
#include <set>

namespace tenon {
namespace {

bool AreBelow(const std::vector<uint32_t>& indices, size_t count) {
    return std::ranges::all_of(indices, [&](uint32_t index) { return index < count; });
}

bool IsSound(const Function& function, const Program& program) {
    const auto hasPorts = [&](LayerType type, const std::vector<uint32_t>& variables) {
        return PortLayers(function.graph, type).size() == variables.size() &&
               PublicPorts(function.graph, type).size() == variables.size() &&
               AreBelow(variables, program.variableCount);
    };
    // A call writes its outputs while it reads its inputs, so no variable may be both, or be two outputs.
    const std::set<uint32_t> written(function.outputs.begin(), function.outputs.end());
    const auto isWritten = [&](uint32_t variable) { return written.contains(variable); };
    return written.size() == function.outputs.size() && std::ranges::none_of(function.inputs, isWritten) &&
           hasPorts(LayerType::Input, function.inputs) && hasPorts(LayerType::Output, function.outputs) &&
           function.counters.size() == function.graph.sizes->Names().size() &&
           AreBelow(function.counters, program.counterCount) && ProgramOf(function.graph) == nullptr;
}

bool IsSound(const Instruction& instruction, const Program& program) {
    const size_t sources = instruction.sources.size();
    const size_t targets = instruction.targets.size();
    if (!AreBelow(instruction.sources, program.variableCount)) {
        return false;
    }
    switch (instruction.kind) {
    case Instruction::Kind::Call:
        return instruction.place < program.functions.size();
    case Instruction::Kind::Move:
        return sources == targets && AreBelow(instruction.targets, program.variableCount);
    case Instruction::Kind::Append:
        return sources == 1 && targets == 1 && AreBelow(instruction.targets, program.variableCount) &&
               instruction.sources != instruction.targets;
    case Instruction::Kind::ReadElements:
        return sources == 1 && AreBelow(instruction.targets, program.counterCount);
    case Instruction::Kind::ReadAxis:
        return sources == 1 && targets == 1 && AreBelow(instruction.targets, program.counterCount);
    case Instruction::Kind::Jump:
        return instruction.place <= program.instructions.size();
    case Instruction::Kind::JumpUnless:
        return sources == 1 && instruction.place <= program.instructions.size();
    case Instruction::Kind::Fail:
        return true;
    }
    return false;
}

bool JoinsPorts(const Graph& graph, const Layer& layer) {
    const std::vector<const Layer*> inputs = PortLayers(graph, LayerType::Input);
    const std::vector<const Layer*> outputs = PortLayers(graph, LayerType::Output);
    const auto tensorOf = [](const Layer* port) { return TensorOfPort(*port).id; };
    return graph.layers.size() == inputs.size() + 1 + outputs.size() &&
           std::ranges::equal(inputs, layer.inputs, {}, tensorOf, &Operand::id) &&
           std::ranges::equal(outputs, layer.outputs, {}, tensorOf, &Operand::id);
}

} // namespace

std::shared_ptr<const Program> ProgramOf(const Graph& graph) {
    const auto layer = std::ranges::find(graph.layers, LayerType::ControlFlow, &Layer::type);
    return layer == graph.layers.end() ? nullptr : layer->Parameters<ControlFlowDescriptor>().program;
}

void ForEachPlainGraph(Graph& graph, const std::function<void(Graph&)>& change) {
    const auto layer = std::ranges::find(graph.layers, LayerType::ControlFlow, &Layer::type);
    if (layer == graph.layers.end()) {
        change(graph);
        return;
    }

    // The old program goes first, so that a constant which is replaced can be freed.
    ControlFlowDescriptor descriptor = layer->Parameters<ControlFlowDescriptor>();
    const auto program = std::make_shared<Program>(*descriptor.program);
    descriptor.program = program;
    layer->descriptor = Share(std::move(descriptor));
    for (Function& function : program->functions) {
        function.graph = WithExample(std::move(function.graph), std::nullopt);
        function.graph.constants = graph.constants;
        if (!function.graph.layers.empty()) { // one may only check sizes
            change(function.graph);
        }
    }
}

void CheckProgram(const Graph& graph) {
    const Layer& layer = *std::ranges::find(graph.layers, LayerType::ControlFlow, &Layer::type);
    if (!JoinsPorts(graph, layer)) {
        throw armnn::GraphValidationException(
            WithOrigin(graph.origin, "a network with branches, loops or sizes that come from data runs only as it was "
                                     "read: it takes no more layers, and not the option Debug"));
    }
    const Program& program = *layer.Parameters<ControlFlowDescriptor>().program;
    const auto isSound = [&](const auto& part) { return IsSound(part, program); };
    if (layer.inputs.size() > program.variableCount || program.results.size() != layer.outputs.size() ||
        !AreBelow(program.results, program.variableCount) || !std::ranges::all_of(program.functions, isSound) ||
        !std::ranges::all_of(program.instructions, isSound)) {
        throw armnn::GraphValidationException(WithOrigin(graph.origin, "the model's control flow is damaged"));
    }
}

} // namespace tenon
