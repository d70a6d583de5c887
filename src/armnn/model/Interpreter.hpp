#pragma once

#include "model/Compiler.hpp"

namespace tenon {

/// A run has met data for which its program doesn't hold. It has changed nothing, and can start again with the plan for
/// this longer choice. It is no armnn::Exception.
class NeedsOtherProgram : public std::exception {
public:
    explicit NeedsOtherProgram(SizeChoice itsChoice) : choice(std::move(itsChoice)) {}
    const char* what() const noexcept override { return "the model must be read for other values"; }

    SizeChoice choice;
};

/// The first plan of a new schedule, for a rewritten graph of either kind. That of a program has only the ports: an
/// interpreter runs it, and keeps plans for each function. With `reserves`, the memory for a run is made too.
std::shared_ptr<const Plan> PlanGraph(const std::shared_ptr<Compiler>& compiler, const Graph& graph,
                                      const SizeChoice& choice, bool reserves);

} // namespace tenon
