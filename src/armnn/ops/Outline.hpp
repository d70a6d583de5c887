#pragma once

#include "graph/Program.hpp"

namespace tenon {

/// An Instruction while a model is read. Its variables are tensors of the one list of layers, its counters are the
/// names of that list's table, and a jump's place is a statement.
struct Statement {
    std::optional<Instruction::Kind> kind; ///< none for a label, which jumps go to
    std::vector<Operand> sources = {};
    std::vector<uint32_t> targets = {};
    size_t place = 0;
    std::string text = {};

    // How many of each were there when it was added.
    size_t layersBefore = 0;
    size_t requirementsBefore = 0;

    void AddMove(Operand source, TensorId target) {
        sources.push_back(std::move(source));
        targets.push_back(target);
    }
};

/// What happens between a graph's layers.
struct Flow {
    std::vector<Statement> statements;

    /// If the graph is not whole, the operator that needs data which its example lacks.
    std::optional<std::string> endsAt;
};

/// Makes a function of the layers between each two statements, and returns the graph of the resulting Program.
Graph Outline(Graph whole, Flow flow);

} // namespace tenon
