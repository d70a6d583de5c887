#pragma once

#include "ops/Builder.hpp"
#include "ops/Outline.hpp"

#include <map>

namespace tenon {

using OperandList = std::vector<Operand>;

/// How deep a file's branches, loops and calls may lie within each other.
constexpr size_t kDeepestNesting = 24;

/// The Builder of a file's reader, which also takes branches, loops and sizes that come from data.
///
/// All layers go into one list, in the order in which they run, so that a branch reads the tensors, constants and sizes
/// around it as they are. Statements say what happens between the layers, and Finish cuts the list there.
class FlowBuilder : public Builder {
public:
    /// The results of one turn of a loop.
    struct Turn {
        Operand goesOn;
        OperandList carried;        ///< for the next turn
        OperandList collected = {}; ///< each is stacked along a new first axis
    };

    // These add the layers of a branch or a turn, and may be called more than once. They give nothing if their results
    // are not all tensors.
    using Branch = std::function<std::optional<OperandList>()>;
    using Body = std::function<std::optional<Turn>(const OperandList& carried)>;

    FlowBuilder(Graph& graph, const Folding& folding) : Builder(graph, folding), whole_(graph) {}

    Operand Known(const Operand& x) override;

    /// Whether a condition holds, by Size::Number. The graph then serves only runs in which that is so.
    bool Decide(const Operand& condition);

    /// The results of the branch that the run takes. A branch that can't be built fails the runs that take it.
    ///
    /// It adds nothing and gives nothing if the condition is constant, or if the graph itself depends on it, as where
    /// the results' ranks differ. The caller must then Decide.
    std::optional<OperandList> TryToBranch(const Operand& condition, const Branch& ifSo, const Branch& otherwise);

    /// Takes turns while `goesOn` holds, and gives the carried tensors and then the collected ones.
    ///
    /// It adds nothing and gives nothing if the graph itself would differ from turn to turn. The caller must then
    /// unroll the loop, by Decide.
    std::optional<OperandList> TryToLoop(const Operand& goesOn, const OperandList& carried, const Body& body);

    /// Calls `build`, and returns true. If that needs data that the example lacks, the graph ends there, and it returns
    /// false: the caller then adds outputs as the file declares them. Such a graph runs only to find those data.
    bool BuildAsFarAsKnown(const std::function<void()>& build);

    /// To be called last. If there is any statement, the graph becomes that of a Program.
    void Finish();

private:
    class Attempt;
    class Scope;

    /// A shape without the sizes that are to be read from its tensor.
    using PartialShape = std::vector<std::optional<Size>>;

    size_t AddStatement(std::optional<Instruction::Kind> kind, OperandList sources = {},
                        std::vector<uint32_t> targets = {});
    size_t AddLabel() { return AddStatement(std::nullopt); }
    std::string PlaceLabel() const;
    Size NewSize(std::string name, IntegerRange range);
    Operand AsCondition(const Operand& x);

    /// A tensor that statements write. It gets a new size for each that is left out.
    Operand Variable(TensorId id, const TensorInfo& type, const PartialShape& sizes);

    std::optional<OperandList> AddBranches(const Operand& condition, const Branch& ifSo, const Branch& otherwise);

    /// Gives the statement that moves its results, or a Fail if it can't be built and `mayFail`.
    std::optional<size_t> AddBranch(const Branch& branch, bool mayFail);

    /// Builds it for carried tensors of these shapes. If a turn changes others of their sizes too, it leaves those out
    /// of the shapes and gives nothing.
    std::optional<OperandList> AddLoop(const Operand& goesOn, const OperandList& carried, const Body& body,
                                       std::vector<PartialShape>& shapes);
    Operand Stacked(TensorId list, const Operand& entry, size_t outerNames);

    Graph& whole_;
    Flow flow_;
    size_t depth_ = 0;
    std::map<TensorId, Operand> known_; // what Known has given
};

} // namespace tenon
