#pragma once

#include "cl/KernelLibrary.hpp"
#include "cl/fusion/JoinLaunches.hpp"
#include "cl/fusion/Outline.hpp"

#include <tenon/backend/WorkloadFactory.hpp>

namespace tenon::opencl {

/// Makes the steps of one model's subgraphs. Any number of threads may use it.
class SubgraphCompiler : public std::enable_shared_from_this<SubgraphCompiler> {
public:
    SubgraphCompiler(const Target& target, ProgramCache cache, Tuner tuner);

    Compilation Compile(const SubgraphView& subgraph);

private:
    /// What a subgraph's steps need in common to be remade.
    struct Setting {
        ViewSources views;
        bool fusionEnabled;
    };

    /// The step that stands for the steps of some parts, with no workload yet but a view's.
    Step StepOf(std::vector<Step> members, std::shared_ptr<const Setting> setting);

    /// One for each job.
    std::vector<Workload> WorkloadsOf(std::span<const Job> jobs);

    /// The part that takes the place of a first one at other free sizes. Throws if its layers are no longer one part.
    Part Reoutline(const Step& first, std::span<const Layer> layers, bool fusionEnabled) const;

    /// The workload for such a step at other free sizes. `layers` are those of each member in turn.
    Workload Remake(std::span<const Step> members, std::span<const Layer> layers, const Setting& setting);

    Target target_;
    WorkloadFactory factory_;
    KernelLibrary library_;
};

} // namespace tenon::opencl
