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

    /// The parts that one step stands for.
    struct Members {
        std::vector<Step> steps;

        /// Set if they run in slices: the tensors that no other step reads.
        std::optional<std::set<TensorId>> scratchOfSlices = std::nullopt;
    };

    /// A job for each chain, for the parts that run in slices, and for each other part that is no view.
    std::vector<std::pair<Members, Job>> WriteJobs(const SubgraphView& subgraph, std::vector<Part> parts,
                                                   const ViewSources& views) const;

    /// It has no workload yet, unless it is a view.
    Step StepOf(Members members, std::shared_ptr<const Setting> setting);

    /// One for each job.
    std::vector<Workload> WorkloadsOf(std::span<const Job> jobs);

    /// The part that takes the place of a first one at other free sizes. Throws if its layers are no longer one part.
    Part Reoutline(const Step& first, std::span<const Layer> layers, bool fusionEnabled) const;

    /// The workload for such a step at other free sizes. `layers` are those of each member in turn.
    Workload Remake(const Members& members, std::span<const Layer> layers, const Setting& setting);

    Target target_;
    WorkloadFactory factory_;
    KernelLibrary library_;
};

} // namespace tenon::opencl
