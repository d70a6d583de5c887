#pragma once

#include "model/Compiler.hpp"
#include "model/ModelGraphs.hpp"
#include "model/PlanCache.hpp"
#include "rewrite/GrowingPorts.hpp"

#include <set>

namespace tenon {

/// How some tied tensors grow, and plans that give only their new entries. Those share the model's weights.
struct GrowingPlans : GrowingGraph {
    explicit GrowingPlans(GrowingGraph growing) : GrowingGraph(std::move(growing)) {}

    PlanCache plans;
};

/// All that lasts as long as a model does: its graph, backends, weights, workspaces and latest plans. Every Model that
/// WithShapes gives shares one, and any number of threads may use it.
class LoadedModel {
public:
    LoadedModel(ModelSource source, const ModelOptions& options);

    /// A choice of sizes and its plan or, if no guess at the sizes that are not given will do, why not.
    struct Attempt {
        SizeChoice choice;
        std::shared_ptr<const Plan> plan;
        std::string failure = {};
    };

    /// Throws if the model can't run with the sizes that are given, whatever the others are.
    Attempt PlanWith(const PartialChoice& given);

    /// Throws InvalidArgumentException or ParseException if the model can't run with these sizes.
    std::shared_ptr<const Plan> PlanFor(const SizeChoice& choice, bool reserves = false,
                                        GrowingPlans* growing = nullptr);

    /// They last as long as the model. Null unless it has one graph for all sizes.
    GrowingPlans* GrowingPlansFor(const std::vector<TiedPorts>& ties);

    /// Ends the load, after the first plan. From then on the model needs no file.
    void FinishLoading(bool keepsGraph);

    /// As Model::ToBytes.
    std::string ToBytes() const { return graphs_.ToBytes(); }

    /// Calls `work`. If that reaches the limit on memory, it drops all that can be made again, and calls it once more.
    template <typename Work>
    auto MakingRoom(Work work) {
        try {
            return work();
        } catch (const MemoryLimitException&) {
            plans_.Clear();
            Workspaces()->DropIdle();
        }
        return work();
    }

    const std::shared_ptr<WorkspacePool>& Workspaces() const { return compiler_->Workspaces(); }

    const std::string origin;
    const ModelMetadata metadata;
    const std::vector<std::string> files;
    const std::vector<std::string> signatures;
    const std::string signature;
    const InputSizes sizes;

private:
    std::shared_ptr<const Plan> MakePlan(const SizeChoice& choice, bool reserves, GrowingPlans* growing);
    std::shared_ptr<Compiler> MakeCompiler(const ModelOptions& options);
    void WarnOnce(const std::string& warning);

    Wording wording_;
    std::set<std::string> warned_;
    std::shared_ptr<ConstantPool> constants_;
    std::shared_ptr<Compiler> compiler_;
    ModelGraphs graphs_;
    PlanCache plans_;
    TurnLock growingTurn_;
    std::map<std::vector<TiedPorts>, std::unique_ptr<GrowingPlans>> growing_;
    bool isLoaded_ = false;
};

} // namespace tenon
