#include "model/LoadedModel.hpp"

#include "model/Interpreter.hpp"
#include "model/NamingFile.hpp"
#include "model/Wording.hpp"
#include "system/Log.hpp"

#include <algorithm>

namespace tenon {

LoadedModel::LoadedModel(ModelSource source, const ModelOptions& options)
    : origin(source.origin),
      metadata(source.metadata),
      files(source.Files()),
      signatures(source.signatures),
      signature(source.signature),
      sizes(source),
      wording_(options.wording),
      constants_(source.constants),
      compiler_(MakeCompiler(options)),
      graphs_(std::move(source), sizes, compiler_->WantedRewrites(), options.layerBackends) {}

std::shared_ptr<Compiler> LoadedModel::MakeCompiler(const ModelOptions& options) {
    CompileOptions translated;
    translated.preferences = options.backends;
    translated.precision = PrecisionOf(options);
    translated.backendOptions = BackendOptionsOf(options);
    translated.whereToSeeWhy = WhereToSeeLayers(wording_, origin) + " says why";
    return std::make_shared<Compiler>(Registry(options.backendPaths), translated, constants_,
                                      [this](const std::string& text) { WarnOnce(text); });
}

void LoadedModel::WarnOnce(const std::string& warning) {
    constexpr size_t kMostWarnings = 256;
    std::unique_lock lock(ShortLockOf(this));
    if (warned_.size() < kMostWarnings && warned_.insert(warning).second) {
        lock.unlock();
        Log(armnn::LogSeverity::Warning, warning);
    }
}

LoadedModel::Attempt LoadedModel::PlanWith(const PartialChoice& given) {
    std::vector<SizeChoice> guesses = sizes.Guesses(given);
    if (std::ranges::count(given, std::optional<int64_t>()) == 0) {
        return {guesses[0], PlanFor(guesses[0], true)};
    }

    std::vector<std::string> faults;
    for (SizeChoice& guess : guesses) {
        if (const Graph* graph = graphs_.General()) {
            MeetRequirements(*graph->sizes, given, guess);
        }
        try {
            return {guess, PlanFor(guess)};
        } catch (const armnn::Exception& error) {
            // A fault that is the same for all guesses has nothing to do with them.
            faults.emplace_back(error.what());
            const bool namesSizes = dynamic_cast<const SizeFault*>(&error) != nullptr;
            if (!namesSizes && std::ranges::count(faults, faults[0]) == std::ssize(guesses)) {
                throw;
            }
        }
    }
    if (graphs_.GeneralFault()) {
        std::rethrow_exception(graphs_.GeneralFault());
    }
    const char* how = HowToGiveSizes(wording_);
    return {guesses[0], nullptr, fmt::format("{}\n{}", faults[0], sizes.AskFor(given, how))};
}

std::shared_ptr<const Plan> LoadedModel::PlanFor(const SizeChoice& choice, bool reserves, GrowingPlans* growing) {
    if (std::shared_ptr<const Plan> known = (growing != nullptr ? growing->plans : plans_).Find(choice)) {
        return known;
    }
    return NamingFile(origin, [&] { return MakingRoom([&] { return MakePlan(choice, reserves, growing); }); });
}

std::shared_ptr<const Plan> LoadedModel::MakePlan(const SizeChoice& choice, bool reserves, GrowingPlans* growing) {
    PlanCache& plans = growing != nullptr ? growing->plans : plans_;
    if (std::shared_ptr<const Plan> plan = plans.Derive(choice)) {
        return plan;
    }

    const size_t memoryBefore = MemoryInUse();
    const std::shared_ptr<const Graph> graph = growing != nullptr ? growing->graph : graphs_.For(choice);
    graph->sizes->CheckRequirements(graph->sizes->Evaluate(choice));
    std::shared_ptr<const Plan> plan = PlanGraph(compiler_, *graph, choice, reserves);

    // After the load, what a schedule adds to the counted memory is mostly constants that only its sizes need.
    const size_t added = isLoaded_ ? std::max(MemoryInUse(), memoryBefore) - memoryBefore : 0;
    plans.AddFirst(choice, plan, added);
    return plan;
}

GrowingPlans* LoadedModel::GrowingPlansFor(const std::vector<TiedPorts>& ties) {
    const Graph* general = graphs_.General();
    if (general == nullptr) {
        return nullptr;
    }
    const std::scoped_lock turn(growingTurn_);
    if (const auto known = growing_.find(ties); known != growing_.end()) {
        return known->second.get();
    }
    auto growing = std::make_unique<GrowingPlans>(MakeGrowingGraph(*general, ties, compiler_->WantedRewrites()));
    return growing_.emplace(ties, std::move(growing)).first->second.get();
}

void LoadedModel::FinishLoading(bool keepsGraph) {
    isLoaded_ = true;
    const Graph* general = graphs_.General();
    const bool hasCache = general != nullptr && HasLayer(*general, LayerType::CacheUpdate); // for GrowingPlansFor
    const bool needsOnlyItsPlan = sizes.Count() == 0 && !keepsGraph && !hasCache;
    if (needsOnlyItsPlan) {
        graphs_.Release();
    }
    constants_->Memory().DetachFiles();
    if (needsOnlyItsPlan) {
        constants_->Memory().ForgetReplaced();
    }
}

} // namespace tenon
