#pragma once

#include "graph/Graph.hpp"
#include "ops/Operators.hpp"
#include "run/Executable.hpp"

#include "sdk/Registry.hpp"

#include <memory>
#include <string>
#include <vector>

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

/// The whole way from a graph to a network that can run. Warnings are logged, and added to `warnings`.
std::shared_ptr<const Executable> Compile(Graph graph, const Registry& registry, const CompileOptions& options,
                                          std::vector<std::string>& warnings);

} // namespace tenon
