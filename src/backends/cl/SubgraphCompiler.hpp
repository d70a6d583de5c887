#pragma once

#include "cl/KernelLibrary.hpp"
#include "cl/fusion/Outline.hpp"

#include <tenon/backend/WorkloadFactory.hpp>

namespace tenon::opencl {

/// Makes the steps of one model's subgraphs. Any number of threads may use it.
class SubgraphCompiler : public std::enable_shared_from_this<SubgraphCompiler> {
public:
    SubgraphCompiler(const Target& target, ProgramCache cache, Tuner tuner);

    Compilation Compile(const SubgraphView& subgraph);

private:
    std::vector<Step> MakeSteps(std::vector<Part> parts);

    /// The workload that takes a step's place at other free sizes. Throws if its layers are no longer one such step.
    Workload Remake(const Step& first, Span<const Layer> layers, bool fusionEnabled);

    Target target_;
    WorkloadFactory factory_;
    KernelLibrary library_;
};

} // namespace tenon::opencl
