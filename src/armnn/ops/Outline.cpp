#include "ops/Outline.hpp"

#include "graph/SizeCopies.hpp"
#include "ops/Operators.hpp"
#include "ops/Random.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>

namespace tenon {
namespace {

constexpr size_t kNoLayer = SIZE_MAX;

/// All of its free sizes, with those of its tensors' elements.
void CollectFormulas(const Layer& layer, Sizes& sizes) {
    Layer copy = layer;
    ReplaceSizes(copy, [&](Size size) { return sizes.emplace_back(size); });
}

Layer PortLayer(LayerType type, const Operand& tensor, size_t index) {
    Layer layer{.type = type, .descriptor = Share(BindingDescriptor(static_cast<int>(index))), .index = index};
    (type == LayerType::Input ? layer.outputs : layer.inputs).push_back(tensor);
    return layer;
}

/// Gives the layers' tensors the ids from 0 on, and their sizes those of another table.
void MoveInto(Graph& graph, const SizeCopies& sizes) {
    std::unordered_map<TensorId, TensorId> ids;
    for (Layer& layer : graph.layers) {
        ReplaceSizes(layer, std::cref(sizes));
        for (const Operand& input : layer.inputs) {
            ids.emplace(input.id, ids.size());
        }
        for (const Operand& output : layer.outputs) {
            ids.emplace(output.id, ids.size());
            for (const Size size : SizesOf(output)) {
                if (size.IsFree()) {
                    sizes.Table()->NoteDimension(size);
                }
            }
        }
    }
    RenameTensors(graph.layers, ids);
    graph.tensorCount = static_cast<TensorId>(ids.size());
    graph.sizes = sizes.Table();
}

class Outliner {
public:
    Outliner(Graph whole, Flow flow)
        : whole_(std::move(whole)),
          table_(*whole_.sizes),
          statements_(std::move(flow.statements)),
          endsAt_(std::move(flow.endsAt)),
          inputs_(PortLayers(whole_, LayerType::Input)),
          outputs_(PortLayers(whole_, LayerType::Output)) {
        // The last statement stands for the end of the run, and its sources for the outputs.
        Statement& end = statements_.emplace_back();
        end.layersBefore = whole_.layers.size();
        end.requirementsBefore = table_.Requirements().size();
        for (const Layer* output : outputs_) {
            end.sources.push_back(output->inputs[0]);
        }
        FindProducers();
        FindUses();
        program_.dependence = Dependence();
    }

    Graph Run() {
        ReadInputSizes();
        std::vector<size_t> places; // for each statement, that of its instruction
        for (size_t index = 0; index < statements_.size(); ++index) {
            std::vector<uint32_t> sources = AddFunctionBefore(index);
            places.push_back(program_.instructions.size());
            if (index + 1 == statements_.size()) {
                program_.results = std::move(sources);
            } else if (statements_[index].kind) {
                AddInstruction(statements_[index], std::move(sources));
            }
        }
        for (Instruction& instruction : program_.instructions) {
            if (instruction.kind == Instruction::Kind::Jump || instruction.kind == Instruction::Kind::JumpUnless) {
                instruction.place = places[instruction.place];
            }
        }
        program_.counterCount = table_.Names().size();
        return OuterGraph();
    }

private:
    struct Facts {
        size_t producer = kNoLayer;
        bool isNeeded = false;
        bool isNeededLater = false; ///< after the function that makes it
    };

    void FindProducers() {
        tensors_.resize(whole_.tensorCount);
        for (size_t index = 0; index < whole_.layers.size(); ++index) {
            const Layer& layer = whole_.layers[index];
            const bool isOfConstants =
                !IsPort(layer) && !layer.inputs.empty() && !HasFreeSizes(layer) && !IsFreshlyRandom(layer) &&
                std::ranges::all_of(layer.inputs, [&](const Operand& input) { return IsCopied(input); });
            isCopied_.push_back(isOfConstants || IsTable(layer));
            for (const Operand& output : layer.outputs) {
                tensors_[output.id].producer = layer.type == LayerType::Input ? kNoLayer : index;
            }
        }
    }

    /// Whether each function that reads it makes it itself, from constants or from sizes. Weights then stay constants.
    bool IsCopied(const Operand& tensor) const {
        const size_t producer = tensors_[tensor.id].producer;
        return tensor.constant || (producer != kNoLayer && isCopied_[producer]);
    }

    size_t FirstLayerBefore(size_t statement) const {
        return statement == 0 ? 0 : statements_[statement - 1].layersBefore;
    }

    bool IsLive(size_t index) const {
        const Layer& layer = whole_.layers[index];
        return !IsPort(layer) && !isCopied_[index] &&
               std::ranges::any_of(layer.outputs, [&](const Operand& output) { return tensors_[output.id].isNeeded; });
    }

    void FindUses() {
        for (const Statement& statement : statements_) {
            for (const Operand& source : statement.sources) {
                tensors_[source.id].isNeeded = tensors_[source.id].isNeededLater = true;
            }
        }
        for (size_t statement = statements_.size(); statement-- > 0;) {
            const size_t first = FirstLayerBefore(statement);
            for (size_t index = statements_[statement].layersBefore; index-- > first;) {
                if (!IsLive(index)) {
                    continue;
                }
                for (const Operand& input : whole_.layers[index].inputs) {
                    tensors_[input.id].isNeeded = true;
                    tensors_[input.id].isNeededLater |= tensors_[input.id].producer < first;
                }
            }
        }
    }

    std::string Dependence() const {
        if (endsAt_) {
            return *endsAt_ + " depends on values that only a run knows";
        }
        for (const SizeTable::Assumption& assumption : table_.Assumptions()) {
            if (table_.IsFromData(assumption.size)) {
                return "the model's layers depend on values that only a run knows";
            }
        }
        return "";
    }

    uint32_t VariableOf(TensorId tensor) {
        const auto [known, isNew] = variables_.emplace(tensor, program_.variableCount);
        program_.variableCount += isNew ? 1 : 0;
        return known->second;
    }

    void ReadInputSizes() {
        std::set<const Formula*> names;
        for (const Layer* input : inputs_) {
            const uint32_t variable = VariableOf(input->outputs[0].id);
            for (size_t axis = 0; const Size size : SizesOf(input->outputs[0])) {
                if (size.IsFree() && names.insert(size.GetFormula()).second) {
                    const auto counter = static_cast<uint32_t>(size.GetFormula()->constant);
                    program_.instructions.push_back({Instruction::Kind::ReadAxis, {variable}, {counter}, axis});
                }
                ++axis;
            }
        }
    }

    /// The live layers before a statement, with those that they or the statement need copies of.
    std::set<size_t> LayersBefore(size_t statement) const {
        std::set<size_t> members;
        std::vector<const std::vector<Operand>*> waiting = {&statements_[statement].sources};
        for (size_t index = FirstLayerBefore(statement); index < statements_[statement].layersBefore; ++index) {
            if (IsLive(index)) {
                members.insert(index);
                waiting.push_back(&whole_.layers[index].inputs);
            }
        }
        while (!waiting.empty()) {
            const std::vector<Operand>& operands = *waiting.back();
            waiting.pop_back();
            for (const Operand& operand : operands) {
                const size_t producer = tensors_[operand.id].producer;
                if (!operand.constant && IsCopied(operand) && members.insert(producer).second) {
                    waiting.push_back(&whole_.layers[producer].inputs);
                }
            }
        }
        return members;
    }

    std::span<const SizeTable::Requirement> RequirementsBefore(size_t statement) const {
        const size_t first = statement == 0 ? 0 : statements_[statement - 1].requirementsBefore;
        return std::span(table_.Requirements()).subspan(first, statements_[statement].requirementsBefore - first);
    }

    /// Returns the variables of the statement's sources.
    std::vector<uint32_t> AddFunctionBefore(size_t statement) {
        Function function{.graph = {.origin = whole_.origin, .constants = whole_.constants}};
        std::vector<Layer>& layers = function.graph.layers;
        const auto addOutput = [&](const Operand& tensor, uint32_t variable) {
            layers.push_back(PortLayer(LayerType::Output, tensor, function.outputs.size()));
            function.outputs.push_back(variable);
        };

        const std::set<size_t> members = LayersBefore(statement);
        std::set<TensorId> given;
        for (const size_t index : members) {
            const Layer& layer = whole_.layers[index];
            for (const Operand& input : layer.inputs) {
                if (!input.constant && !members.contains(tensors_[input.id].producer) &&
                    given.insert(input.id).second) {
                    layers.push_back(PortLayer(LayerType::Input, input, function.inputs.size()));
                    function.inputs.push_back(VariableOf(input.id));
                }
            }
            layers.push_back(layer);
            for (const Operand& output : layer.outputs) {
                if (!isCopied_[index] && tensors_[output.id].isNeededLater) {
                    addOutput(output, VariableOf(output.id));
                }
            }
        }
        std::vector<uint32_t> sources;
        for (const Operand& source : statements_[statement].sources) {
            if (IsCopied(source)) {
                addOutput(source, static_cast<uint32_t>(program_.variableCount++));
            }
            sources.push_back(IsCopied(source) ? function.outputs.back() : VariableOf(source.id));
        }

        if (!layers.empty() || !RequirementsBefore(statement).empty()) {
            AddCall(std::move(function), RequirementsBefore(statement));
        }
        return sources;
    }

    void AddCall(Function function, std::span<const SizeTable::Requirement> requirements) {
        Sizes wanted;
        for (const Layer& layer : function.graph.layers) {
            CollectFormulas(layer, wanted);
        }
        std::ranges::transform(requirements, std::back_inserter(wanted), &SizeTable::Requirement::truth);
        const SizeCopies sizes(table_, wanted);
        MoveInto(function.graph, sizes);
        for (const SizeTable::Requirement& requirement : requirements) {
            sizes.Require(requirement);
        }
        function.counters = sizes.Origins();
        program_.instructions.push_back({.kind = Instruction::Kind::Call, .place = program_.functions.size()});
        program_.functions.push_back(std::move(function));
    }

    void AddInstruction(const Statement& statement, std::vector<uint32_t> sources) {
        Instruction instruction{statement.kind.value(), std::move(sources), statement.targets, statement.place,
                                statement.text};
        if (instruction.kind == Instruction::Kind::ReadElements || instruction.kind == Instruction::Kind::ReadAxis) {
            instruction.extendsChoice = !program_.dependence.empty() && IsInChoice(table_.Named(statement.targets[0]));
        } else {
            std::ranges::transform(statement.targets, instruction.targets.begin(),
                                   [&](TensorId tensor) { return VariableOf(tensor); });
        }
        program_.instructions.push_back(std::move(instruction));
    }

    static bool IsInChoice(Size size) { return size.GetFormula()->choiceLength != Formula::kInNoChoice; }

    /// An output as the caller sees it, with 0 for each size that comes from data.
    Layer OuterOutput(Layer layer, TensorId id) const {
        Operand& tensor = layer.inputs[0];
        BindingDescriptor binding = layer.Parameters<BindingDescriptor>();
        binding.isSizedByRun = binding.IsPublic() && !program_.dependence.empty();
        Sizes sizes = SizesOf(tensor);
        for (Size& size : sizes) {
            if (table_.IsFromData(size)) {
                size = 0;
                binding.isSizedByRun = true;
            }
        }
        tensor = {id, tensor.info};
        tensor.info.SetConstant(false);
        SetSizes(tensor, sizes);
        layer.descriptor = Share(std::move(binding));
        return layer;
    }

    /// The sizes of the outer graph: those of a choice, those of the ports, and what is assumed and first required.
    SizeCopies OuterSizes(const Layer& call) const {
        Sizes wanted;
        for (size_t name = 0; name < table_.Names().size(); ++name) {
            const Size size = table_.Named(name);
            if (!table_.IsFromData(size) || (!program_.dependence.empty() && IsInChoice(size))) {
                wanted.push_back(size);
            }
        }
        CollectFormulas(call, wanted);
        std::ranges::transform(RequirementsBefore(0), std::back_inserter(wanted), &SizeTable::Requirement::truth);
        std::ranges::transform(table_.Assumptions(), std::back_inserter(wanted), &SizeTable::Assumption::size);

        SizeCopies sizes(table_, wanted);
        for (const SizeTable::Requirement& requirement : RequirementsBefore(0)) {
            sizes.Require(requirement);
        }
        for (const auto& [size, value] : table_.Assumptions()) {
            sizes.Table()->AddAssumption({sizes(size), value});
        }
        if (endsAt_) {
            sizes.Table()->AssumeLastIsUnknown();
        }
        return sizes;
    }

    Graph OuterGraph() {
        Graph outer{.origin = whole_.origin, .constants = whole_.constants};
        Layer call{.type = LayerType::ControlFlow, .descriptor = Share(ControlFlowDescriptor())};
        for (const Layer* input : inputs_) {
            call.inputs.push_back(outer.layers.emplace_back(*input).outputs[0]);
        }
        std::vector<Layer> outputs;
        for (const Layer* output : outputs_) {
            call.outputs.push_back(outputs.emplace_back(OuterOutput(*output, whole_.tensorCount++)).inputs[0]);
        }
        const SizeCopies sizes = OuterSizes(call);

        ControlFlowDescriptor descriptor;
        descriptor.inputs = static_cast<unsigned int>(inputs_.size());
        descriptor.outputs = static_cast<unsigned int>(outputs_.size());
        descriptor.program = std::make_shared<const Program>(std::move(program_));
        call.descriptor = Share(std::move(descriptor));
        outer.layers.push_back(std::move(call));
        std::ranges::move(outputs, std::back_inserter(outer.layers));
        MoveInto(outer, sizes);
        return outer;
    }

    Graph whole_;
    const SizeTable& table_;
    std::vector<Statement> statements_;
    std::optional<std::string> endsAt_;
    std::vector<const Layer*> inputs_;
    std::vector<const Layer*> outputs_;
    std::vector<Facts> tensors_; // by id
    std::vector<bool> isCopied_; // by layer
    std::map<TensorId, uint32_t> variables_;
    Program program_;
};

} // namespace

Graph Outline(Graph whole, Flow flow) { return Outliner(std::move(whole), std::move(flow)).Run(); }

} // namespace tenon
