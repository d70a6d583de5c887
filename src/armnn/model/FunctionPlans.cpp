#include "model/FunctionPlans.hpp"

#include "model/NamingFile.hpp"

namespace tenon {

FunctionPlans::FunctionPlans(std::shared_ptr<const Program> itsProgram, std::shared_ptr<Compiler> compiler)
    : program(std::move(itsProgram)), compiler_(std::move(compiler)) {
    // Those without free sizes have one plan each.
    const auto sharers =
        std::ranges::count_if(program->functions, [](const Function& function) { return !function.counters.empty(); });
    for (size_t function = 0; function < program->functions.size(); ++function) {
        caches_.emplace_back(static_cast<size_t>(sharers));
    }
}

std::shared_ptr<const Plan> FunctionPlans::For(size_t function, const SizeChoice& choice) {
    if (std::shared_ptr<const Plan> known = caches_[function].Find(choice)) {
        return known;
    }
    return NamingFile(program->functions[function].graph.origin, [&] { return Make(function, choice); });
}

std::shared_ptr<const Plan> FunctionPlans::Make(size_t function, const SizeChoice& choice) {
    const Graph& graph = program->functions[function].graph;
    for (size_t name = 0; name < choice.size(); ++name) {
        const IntegerRange range = graph.sizes->RangeOfName(name);
        if (choice[name] < range.lowest || choice[name] > range.highest) {
            throw SizeFault(fmt::format("{} is {}, which is out of range", graph.sizes->Named(name), choice[name]));
        }
    }
    if (std::shared_ptr<const Plan> plan = caches_[function].Derive(choice)) {
        return plan;
    }
    graph.sizes->CheckRequirements(graph.sizes->Evaluate(choice));
    std::shared_ptr<const Plan> plan = compiler_->Schedule(graph, choice, false);
    caches_[function].AddFirst(choice, plan, 0);
    return plan;
}

} // namespace tenon
