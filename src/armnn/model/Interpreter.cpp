#include "model/Interpreter.hpp"

#include "model/Rehearsal.hpp"
#include "plan/Scheduling.hpp"
#include "run/Variables.hpp"

#include <tenon/Cancellation.hpp>

#include <algorithm>

namespace tenon {
namespace {

/// One run of a program.
class Execution {
public:
    Execution(FunctionPlans& plans, Workspace& outer)
        : plans_(plans),
          program_(*plans.program),
          outer_(outer),
          ports_(outer.CurrentPlan()),
          variables_(outer.ProgramVariables()),
          inner_(plans.Workspaces().Borrow()) {}

    void Observe(const Observer& observer, const Rehearsal& shown) {
        observer_ = &observer;
        shown_ = &shown;
    }

    void Run(const TensorPack& pack) {
        variables_.Begin(program_);
        for (uint32_t port = 0; port < pack.inputs.size(); ++port) {
            variables_.Set(port, InputInfo(ports_, port), pack.inputs[port]);
        }
        variables_.modelChoice.clear();
        for (size_t next = 0; next < program_.instructions.size();) {
            const Instruction& instruction = program_.instructions[next++];
            if (Execute(instruction)) {
                CheckCancelled();
                next = instruction.place;
            }
        }
        Deliver(pack.outputs);
    }

private:
    /// Returns whether it jumps.
    bool Execute(const Instruction& instruction) {
        switch (instruction.kind) {
        case Instruction::Kind::Call:
            Call(instruction.place);
            return false;
        case Instruction::Kind::Jump:
            return true;
        case Instruction::Kind::JumpUnless:
            return *static_cast<const uint8_t*>(variables_.Read(instruction.sources[0], 1)) == 0;
        case Instruction::Kind::Fail:
            throw armnn::InvalidArgumentException(Printable(instruction.text));
        default:
            variables_.Execute(instruction);
            if (instruction.extendsChoice) {
                CheckAssumptions(instruction.targets);
            }
            return false;
        }
    }

    void Call(size_t index) {
        const Function& function = program_.functions[index];
        SizeChoice& choice = variables_.functionChoice;
        choice.resize(function.counters.size());
        std::ranges::transform(function.counters, choice.begin(),
                               [&](uint32_t counter) { return variables_.counters[counter]; });
        const std::shared_ptr<const Plan> plan = plans_.For(index, choice);

        inner_->Prepare(*plan);
        inner_->outputsMayOverlap = false;
        for (size_t port = 0; port < function.inputs.size(); ++port) {
            const size_t bytes = plan->extents[plan->schedule->inputs[port].buffer].bytes;
            inner_->inputs[port] = variables_.Read(function.inputs[port], bytes);
        }
        for (size_t port = 0; port < function.outputs.size(); ++port) {
            inner_->outputs[port] = variables_.Write(function.outputs[port], plan->outputs[port].info, plan->serial);
        }
        if (observer_ == nullptr) {
            inner_->Run(nullptr);
            return;
        }
        const Observer translating = shown_->Translating(*observer_, index, *plan);
        inner_->Run(&translating);
    }

    void CheckAssumptions(const std::vector<uint32_t>& counters) {
        const SizeTable& table = *ports_.schedule->graph.sizes;
        SizeChoice& choice = variables_.modelChoice;
        for (size_t name = choice.size(); name < table.CallersNameCount(); ++name) {
            choice.push_back(ports_.values(table.Named(name)));
        }
        for (const uint32_t counter : counters) {
            choice.push_back(variables_.counters[counter]);
        }
        table.Evaluate(choice, variables_.modelValues);
        if (!table.AssumptionsHold(variables_.modelValues)) {
            throw NeedsOtherProgram(choice);
        }
    }

    void Deliver(Span<void* const> targets) {
        for (size_t port = 0; port < targets.size(); ++port) {
            if (port >= ports_.outputs.size() || !ports_.outputs[port].isSizedByRun) {
                const size_t bytes = OutputInfo(ports_, port).GetNumBytes();
                std::copy_n(static_cast<const std::byte*>(variables_.Read(program_.results[port], bytes)), bytes,
                            static_cast<std::byte*>(targets[port]));
            }
        }
        if (outer_.takeSizedOutputs) {
            outer_.takeSizedOutputs(variables_.Gather(program_.results));
        }
    }

    FunctionPlans& plans_;
    const Program& program_;
    Workspace& outer_;
    const Plan& ports_;
    Variables& variables_;
    WorkspacePool::Lease inner_;
    const Observer* observer_ = nullptr;
    const Rehearsal* shown_ = nullptr;
};

class Interpreter final : public Callee {
public:
    Interpreter(std::shared_ptr<const Program> program, std::shared_ptr<Compiler> compiler)
        : plans_(std::move(program), std::move(compiler)) {}

    void Run(Workspace& outer, const TensorPack& pack, const Observer* observer) override {
        Execution execution(plans_, outer);
        const std::shared_ptr<const Rehearsal> shown = observer == nullptr ? nullptr : Rehearse(outer.CurrentPlan());
        if (shown) {
            execution.Observe(*observer, *shown);
        }
        execution.Run(pack);
    }

    NetworkReport Report(const Plan& outer) override { return Rehearse(outer)->Report(); }
    std::vector<double> Floors(const Plan& outer) override { return Rehearse(outer)->Floors(); }

    std::shared_ptr<const Rehearsal> Rehearse(const Plan& outer) {
        std::unique_lock lock(ShortLockOf(this));
        std::shared_ptr<const Rehearsal> rehearsal = latest_;
        lock.unlock();
        if (!rehearsal || rehearsal->Serial() != outer.serial) {
            rehearsal = std::make_shared<const Rehearsal>(plans_, outer);
            std::shared_ptr<const Rehearsal> replaced = rehearsal; // which goes after the lock does
            const std::scoped_lock guard(ShortLockOf(this));
            latest_.swap(replaced);
        }
        return rehearsal;
    }

private:
    FunctionPlans plans_;
    std::shared_ptr<const Rehearsal> latest_;
};

} // namespace

std::shared_ptr<const Plan> PlanGraph(const std::shared_ptr<Compiler>& compiler, const Graph& graph,
                                      const SizeChoice& choice, bool reserves) {
    const std::shared_ptr<const Program> program = ProgramOf(graph);
    if (!program) {
        return compiler->Schedule(graph, choice, reserves);
    }
    CheckProgram(graph);
    const auto interpreter = std::make_shared<Interpreter>(program, compiler);
    std::shared_ptr<const Plan> plan = SchedulePorts(WithExample(graph, choice), interpreter);
    interpreter->Rehearse(*plan);
    for (const Instruction& instruction : program->instructions) {
        if (instruction.kind == Instruction::Kind::Fail) {
            compiler->Warn("one branch can't run, and so fails the runs that take it: " + Printable(instruction.text));
        }
    }
    return plan;
}

} // namespace tenon
