#pragma once

#include "ops/Operators.hpp"
#include "rewrite/Optimize.hpp"
#include "run/Executable.hpp"
#include "sdk/Registry.hpp"
#include "system/Locks.hpp"

namespace tenon {

struct CompileOptions {
    std::vector<std::string> preferences;
    std::vector<armnn::BackendOptions> backendOptions;
    ShapeRules shapeRules;
    Precision precision = Precision::Exact;
    std::shared_ptr<armnn::ICustomAllocator> hostAllocator;

    /// Arm NN programs list backends that a machine may lack, so Optimize skips unknown ones.
    bool skipUnknownBackends = false;

    /// Ends the warning about layers that fall back to CpuRef, as in "Optimize's messages say why".
    std::string whereToSeeWhy;
};

/// A Model's options in the form that Arm NN's API gives them.
std::vector<armnn::BackendOptions> BackendOptionsOf(const ModelOptions& options);

/// What `precision` and `reduceFp32ToFp16` allow together.
Precision PrecisionOf(const ModelOptions& options);

/// One model's backends and workspaces. It takes that model's graphs to plans, for any number of threads.
class Compiler {
public:
    /// Makes the backends. Throws InvalidArgumentException if one is unknown, or if none is available.
    Compiler(const Registry& registry, const CompileOptions& options, const std::shared_ptr<ConstantPool>& constants,
             tenon::Warn warn);

    /// With CpuRef alone, a graph is rewritten no more than it must be, so that comparing with it checks the rewrites.
    Rewrites WantedRewrites() const;

    /// The first plan of a new schedule, for a rewritten graph. If a device fails, as by having no room, the other
    /// backends share out its layers. With `reserves`, the memory for a run is made too.
    std::shared_ptr<const Plan> Schedule(const Graph& graph, const SizeChoice& choice, bool reserves);

    const std::shared_ptr<WorkspacePool>& Workspaces() const { return workspaces_; }
    void Warn(const std::string& warning) const { warn_(warning); }

private:
    void WarnOfFallback(const Plan& plan) const;

    tenon::Warn warn_;
    Backends backends_;
    bool fusionEnabled_;
    std::string whereToSeeWhy_;
    std::shared_ptr<WorkspacePool> workspaces_;
    TurnLock turn_; // for backends that one thread at a time may call
};

/// The whole way from a graph without free sizes to a network that can run. Warnings are logged, and added to
/// `warnings`.
std::shared_ptr<const Executable> Compile(Graph graph, const Registry& registry, const CompileOptions& options,
                                          std::vector<std::string>& warnings);

} // namespace tenon
