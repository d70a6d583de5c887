#include "rewrite/FlaggedBranch.hpp"

#include "graph/Program.hpp"
#include "graph/SizeCopies.hpp"
#include "rewrite/Passes.hpp"

#include <algorithm>

namespace tenon {
namespace {

/// Follows a program's instructions with operands in place of tensors, and copies the layers of each function that is
/// called. Its functions return false where the result would not be one plain graph.
class BranchFollower {
public:
    BranchFollower(const Graph& graph, const Program& program, bool value)
        : outer_(WithExample(graph, std::nullopt)),
          program_(program),
          plain_(outer_.WithoutLayers()),
          value_(value),
          variables_(program.variableCount),
          counters_(program.counterCount) {
        for (const Layer* input : PortLayers(outer_, LayerType::Input)) {
            variables_[plain_.layers.size()] = input->outputs[0];
            plain_.layers.push_back(*input);
        }
    }

    std::optional<FlaggedBranch> Follow() {
        while (next_ < program_.instructions.size()) {
            if (!Execute(program_.instructions[next_++])) {
                return std::nullopt;
            }
        }
        if (!flagInput_ || !AddOutputs()) {
            return std::nullopt;
        }
        RemoveDeadLayers(plain_);
        return FlaggedBranch{std::move(plain_), {.input = *flagInput_, .value = value_}};
    }

private:
    bool Execute(const Instruction& instruction) {
        const std::optional<std::vector<Operand>> sources = TensorsIn(instruction.sources);
        if (!sources) {
            return false;
        }
        switch (instruction.kind) {
        case Instruction::Kind::Call:
            return Inline(program_.functions[instruction.place]);
        case Instruction::Kind::Move:
            for (size_t slot = 0; slot < sources->size(); ++slot) {
                variables_[instruction.targets[slot]] = (*sources)[slot];
            }
            return true;
        case Instruction::Kind::ReadAxis:
            if (instruction.place >= RankOf(sources->front())) {
                return false;
            }
            counters_[instruction.targets[0]] = SizesOf(sources->front())[instruction.place];
            return true;
        case Instruction::Kind::Jump:
            return JumpAhead(instruction.place);
        case Instruction::Kind::JumpUnless:
            return IsTheFlag(sources->front()) && (value_ || JumpAhead(instruction.place));
        default:
            return false;
        }
    }

    /// Nothing if a variable has none.
    std::optional<std::vector<Operand>> TensorsIn(const std::vector<uint32_t>& variables) const {
        std::vector<Operand> tensors;
        for (const uint32_t variable : variables) {
            const std::optional<Operand>& tensor = variables_[variable];
            if (!tensor) {
                return std::nullopt;
            }
            tensors.push_back(*tensor);
        }
        return tensors;
    }

    bool JumpAhead(size_t place) { return place >= std::exchange(next_, place); }

    /// The first input that is found to be a condition is the flag.
    bool IsTheFlag(const Operand& condition) {
        const auto makesIt = [&](const Layer& layer) {
            return !layer.outputs.empty() && layer.outputs[0].id == condition.id;
        };
        const auto producer = std::ranges::find_if(plain_.layers, makesIt);
        if (producer == plain_.layers.end() || condition.info.GetDataType() != DataType::Boolean) {
            return false;
        }
        if (producer->type == LayerType::Reshape || producer->type == LayerType::Cast) {
            return IsTheFlag(producer->inputs[0]);
        }
        const auto place = static_cast<size_t>(producer - plain_.layers.begin()); // the inputs come first
        flagInput_ = flagInput_.value_or(place);
        return producer->type == LayerType::Input && flagInput_ == place;
    }

    /// The function's layers and requirements with the plain graph's sizes, and ids that are new there.
    std::optional<std::vector<Layer>> Adopt(const Function& function) {
        Sizes names;
        for (const uint32_t counter : function.counters) {
            names.push_back(counters_[counter]);
        }
        const Sizes formulas = WithNamesReplaced(*function.graph.sizes, names);
        const auto replacement = [&](Size size) { return size.IsFree() ? formulas[size.GetFormula()->index] : size; };

        for (const SizeTable::Requirement& requirement : function.graph.sizes->Requirements()) {
            if (const Size truth = replacement(requirement.truth); truth.IsFree()) {
                plain_.sizes->Require(truth, requirement.reason);
                plain_.sizes->NameLayer(nullptr);
            } else if (truth == 0) {
                return std::nullopt;
            }
        }

        // A size that became a number would have to move from the formulas into the infos and the descriptors.
        bool stayFree = true;
        std::vector<Layer> layers = function.graph.layers;
        for (Layer& layer : layers) {
            ReplaceSizes(layer, [&](Size size) {
                stayFree = stayFree && replacement(size).IsFree() == size.IsFree();
                return replacement(size);
            });
            for (std::vector<Operand>* operands : {&layer.inputs, &layer.outputs}) {
                std::ranges::for_each(*operands, [&](Operand& tensor) { tensor.id += plain_.tensorCount; });
            }
        }
        plain_.tensorCount += function.graph.tensorCount;
        return stayFree ? std::optional(std::move(layers)) : std::nullopt;
    }

    bool Inline(const Function& function) {
        const std::optional<std::vector<Operand>> arguments = TensorsIn(function.inputs);
        std::optional<std::vector<Layer>> layers = Adopt(function);
        if (!arguments || !layers) {
            return false;
        }
        Graph body = plain_.WithoutLayers();
        body.layers = std::move(*layers);

        std::unordered_map<TensorId, Operand> argumentsById;
        for (size_t port = 0; const Layer* input : PortLayers(body, LayerType::Input)) {
            const Operand& argument = (*arguments)[port++];
            if (!AreAlike(argument, input->outputs[0])) {
                return false;
            }
            argumentsById.emplace(input->outputs[0].id, argument);
        }
        for (Layer& layer : body.layers) {
            for (Operand& input : layer.inputs) {
                if (const auto argument = argumentsById.find(input.id); argument != argumentsById.end()) {
                    input = argument->second;
                }
            }
            if (!IsPort(layer)) {
                plain_.layers.push_back(layer);
            }
        }
        for (size_t port = 0; const Layer* output : PortLayers(body, LayerType::Output)) {
            variables_[function.outputs[port++]] = output->inputs[0];
        }
        return true;
    }

    bool AddOutputs() {
        const std::optional<std::vector<Operand>> results = TensorsIn(program_.results);
        if (!results) {
            return false;
        }
        for (size_t port = 0; const Layer* declared : PortLayers(outer_, LayerType::Output)) {
            Layer output = *declared;
            BindingDescriptor binding = output.Parameters<BindingDescriptor>();
            const Operand& result = (*results)[port++];
            if (binding.isSizedByRun ? !result.info.IsTypeSpaceMatch(output.Input())
                                     : !AreAlike(result, output.inputs[0])) {
                return false;
            }
            binding.isSizedByRun = false;
            output.descriptor = Share(std::move(binding));
            output.inputs = {result};
            plain_.layers.push_back(std::move(output));
        }
        return true;
    }

    static bool AreAlike(const Operand& one, const Operand& other) {
        return one.info.IsTypeSpaceMatch(other.info) && SizesOf(one) == SizesOf(other);
    }

    Graph outer_;
    const Program& program_;
    Graph plain_;
    bool value_;
    std::optional<size_t> flagInput_;

    size_t next_ = 0; // the instruction
    std::vector<std::optional<Operand>> variables_;
    Sizes counters_;
};

} // namespace

std::optional<FlaggedBranch> FindFlaggedBranch(const Graph& graph, bool value) {
    const std::shared_ptr<const Program> program = ProgramOf(graph);
    return program && program->dependence.empty() ? BranchFollower(graph, *program, value).Follow() : std::nullopt;
}

} // namespace tenon
