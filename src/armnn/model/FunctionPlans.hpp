#pragma once

#include "graph/Program.hpp"
#include "model/Compiler.hpp"
#include "model/PlanCache.hpp"

#include <deque>

namespace tenon {

/// The plans of each function of a program. Any number of threads may use it.
class FunctionPlans {
public:
    FunctionPlans(std::shared_ptr<const Program> itsProgram, std::shared_ptr<Compiler> compiler);

    /// `choice` has a value for each of the function's counters. Throws as LoadedModel::PlanFor does.
    std::shared_ptr<const Plan> For(size_t function, const SizeChoice& choice);

    WorkspacePool& Workspaces() const { return *compiler_->Workspaces(); }

    const std::shared_ptr<const Program> program;

private:
    std::shared_ptr<const Plan> Make(size_t function, const SizeChoice& choice);

    std::shared_ptr<Compiler> compiler_;
    std::deque<PlanCache> caches_;
};

} // namespace tenon
