#include "formats/tflite/Builtins.hpp"

#include <algorithm>

// Operators that call other subgraphs, and those of variables.
namespace tenon::tflite {
namespace {

OperandList Joined(OperandList some, const OperandList& others) {
    some.insert(some.end(), others.begin(), others.end());
    return some;
}

/// The tensors among a subgraph's results, and then what all variables hold.
OperandList WithVariables(Importer& in, const Values& results) {
    OperandList tensors;
    std::ranges::transform(results, std::back_inserter(tensors), &Value::Tensor);
    return Joined(std::move(tensors), in.Variables().Contents());
}

void If(Importer& in) {
    const auto options = in.Options<IfOptions>();
    const Operand condition = in.Input(0);
    Values arguments = in.Arguments();
    arguments.erase(arguments.begin());

    const Resources before = in.Variables();
    const auto branch = [&](int subgraph) {
        return [&, subgraph]() -> std::optional<OperandList> {
            in.Variables() = before;
            const OperandList results = WithVariables(in, in.Inline(subgraph, arguments));
            return in.Variables().Count() == before.Count() ? std::optional(results) : std::nullopt;
        };
    };
    std::optional<OperandList> results =
        in.TryToBranch(condition, branch(options.then_subgraph), branch(options.else_subgraph));
    in.Variables() = before;
    if (!results) {
        in.YieldValues(in.Inline(in.Decide(condition) ? options.then_subgraph : options.else_subgraph, arguments));
        return;
    }
    in.Variables().TakeContents(*results);
    in.Yield(*results);
}

class WhileLoop {
public:
    explicit WhileLoop(Importer& in) : in_(in), options_(in.Options<WhileOptions>()), values_(in.Arguments()) {
        // Converters pass weights and shapes through the body unchanged. They must stay constants.
        const Subgraph& body = in.File().WithSubgraph(options_.body_subgraph).Main();
        const std::vector<int> inputs = Elements(body.inputs());
        const std::vector<int> outputs = Elements(body.outputs());
        Require(inputs.size() == values_.size() && outputs.size() == values_.size(),
                "its body must have {} inputs and as many outputs", values_.size());
        for (size_t slot = 0; slot < values_.size(); ++slot) {
            if (inputs[slot] != outputs[slot] && !values_[slot].handle) {
                changing_.push_back(slot);
            }
        }
    }

    Values Run() {
        Operand goesOn = Test(values_);
        const Resources before = in_.Variables();
        const auto body = [&](const OperandList& carried) -> std::optional<FlowBuilder::Turn> {
            in_.Variables() = before;
            const Values results = in_.Inline(options_.body_subgraph, Unpacked(carried));
            const Operand next = Test(results);
            if (in_.Variables().Count() != before.Count()) {
                return std::nullopt;
            }
            return FlowBuilder::Turn{next, Carried(results)};
        };
        const std::optional<OperandList> results = in_.TryToLoop(goesOn, Carried(values_), body);
        in_.Variables() = before;
        if (results) {
            return Unpacked(*results);
        }
        while (in_.Decide(goesOn)) {
            values_ = in_.Inline(options_.body_subgraph, values_);
            goesOn = Test(values_);
        }
        return values_;
    }

private:
    Operand Test(const Values& values) {
        const Values results = in_.Inline(options_.cond_subgraph, values);
        Require(results.size() == 1, "its condition must have one output");
        return results[0].Tensor();
    }

    OperandList Carried(const Values& values) {
        Values some;
        std::ranges::transform(changing_, std::back_inserter(some), [&](size_t slot) { return values[slot]; });
        return WithVariables(in_, some);
    }

    Values Unpacked(OperandList carried) {
        in_.Variables().TakeContents(carried);
        Values values = values_;
        for (size_t index = 0; index < changing_.size(); ++index) {
            values[changing_[index]].tensor = carried[index];
        }
        return values;
    }

    Importer& in_;
    WhileOptionsT options_;
    Values values_;
    std::vector<size_t> changing_; // slots
};

void MakeHandle(Importer& in) {
    const auto options = in.Options<VarHandleOptions>();
    const std::string name = options.container.empty() ? options.name : options.container + "/" + options.name;
    in.YieldValues({{.handle = name}});
}

std::string HandleOf(Importer& in) {
    const Values arguments = in.Arguments();
    Require(!arguments.empty() && arguments[0].handle, "input 0 is not the handle of a variable");
    return arguments[0].handle.value_or("");
}

/// LiteRT copies a variable's bytes, whatever scale its reader gives them.
void ReadVariable(Importer& in) { in.Yield(Reinterpreted(in, in.Variables().Read(HandleOf(in)), in.OutputType())); }

constexpr Builtin kControl[] = {
    {"ASSIGN_VARIABLE", [](Importer& in) { in.Variables().Assign(in, HandleOf(in), in.Input(1)); }},
    {"CALL_ONCE", [](Importer& in) { in.Initialize(in.Options<CallOnceOptions>().subgraph); }},
    {"IF", If},
    {"READ_VARIABLE", ReadVariable},
    {"STABLEHLO_COMPOSITE", [](Importer& in) { in.YieldValues(in.Inline(in.Decomposition(), in.Arguments())); }},
    {"VAR_HANDLE", MakeHandle},
    {"WHILE", [](Importer& in) { in.YieldValues(WhileLoop(in).Run()); }},
};

} // namespace

std::span<const Builtin> ControlBuiltins() { return kControl; }

} // namespace tenon::tflite
