#pragma once

#include "graph/Graph.hpp"

#include <functional>

// A model with branches, loops or sizes that come from data is a *program*: plain graphs, and a list of instructions
// that calls them. Passes and backends see one plain graph at a time.
//
// A run of a program has *variables*, which each hold a tensor, and *counters*, which each hold a free size.
namespace tenon {

/// One stretch of a model in which nothing is decided.
struct Function {
    Graph graph; ///< with a table of sizes of its own

    std::vector<uint32_t> inputs = {}; ///< a variable for each port
    std::vector<uint32_t> outputs = {};
    std::vector<uint32_t> counters = {}; ///< one for each name of its table
};

struct Instruction {
    enum class Kind {
        Call,         ///< runs the function `place`
        Move,         ///< gives all target variables their sources' tensors at once
        Append,       ///< adds the source to the target as one more entry of its first axis
        ReadElements, ///< sets the target counters to the source's elements
        ReadAxis,     ///< sets the target counter to the size of the source's axis `place`
        Jump,         ///< goes on at the instruction `place`
        JumpUnless,   ///< the same, if the Boolean source is false
        Fail,         ///< ends the run with the message `text`
    };

    Kind kind{};
    std::vector<uint32_t> sources = {};
    std::vector<uint32_t> targets = {};
    size_t place = 0;
    std::string text = {};

    /// Whether the sizes that it reads go on the choice of sizes, for which the model's assumptions are then checked.
    bool extendsChoice = false;
};

struct Program {
    std::vector<Function> functions;
    std::vector<Instruction> instructions;

    /// The first variables are the inputs.
    size_t variableCount = 0;
    size_t counterCount = 0;
    std::vector<uint32_t> results; ///< a variable for each output

    /// If the graph itself depends on data, as it does on an axis that is an input: what does. The program then serves
    /// only some values, and the model is read again for others.
    std::string dependence;
};

/// The only layer of a program's graph besides the ports. Its outputs' shapes are declared.
struct ControlFlowDescriptor : armnn::DescriptorWithFields<ControlFlowDescriptor> {
    unsigned int inputs = 0;
    unsigned int outputs = 0;
    std::shared_ptr<const Program> program;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Inputs", self.inputs);
        field("Outputs", self.outputs);
    }
};

/// Null for a plain graph.
std::shared_ptr<const Program> ProgramOf(const Graph& graph);

/// Calls `change` on a plain graph, or on each function of a program. Other copies of the graph stay as they are.
void ForEachPlainGraph(Graph& graph, const std::function<void(Graph&)>& change);

/// Throws GraphValidationException unless a resolved graph's program is safe to run: each index is in range, and its
/// layer joins the graph's inputs to its outputs.
void CheckProgram(const Graph& graph);

} // namespace tenon
