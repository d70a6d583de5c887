#include "formats/onnx/Operators.hpp"
#include "ops/ShapeArithmetic.hpp"

#include <algorithm>

// Branches and loops. Where they can't be left to the run, as with a sequence that grows, they are decided now.
namespace tenon::onnx {
namespace {

using armnn::ComparisonOperation;

const GraphProto& Subgraph(Importer& in, const std::string& name) {
    const AttributeProto* attribute = in.Attribute(name, AttributeProto::GRAPH);
    Require(attribute != nullptr, "the attribute '{}' is missing", name);
    return attribute->g();
}

/// Nothing unless all are tensors.
std::optional<OperandList> TensorsOf(std::span<const Value> values) {
    OperandList tensors;
    for (const Value& value : values) {
        if (value.kind != Value::Kind::Tensor) {
            return std::nullopt;
        }
        tensors.push_back(value.Tensor());
    }
    return tensors;
}

/// The same kinds of values, of other tensors.
Values WithTensors(Values values, std::span<const Operand> tensors) {
    values.resize(tensors.size());
    for (size_t slot = 0; slot < values.size(); ++slot) {
        values[slot].tensors = {tensors[slot]};
    }
    return values;
}

Operand Truth(Importer& in) { return in.Integers({}, {1}, DataType::Boolean); }

bool IsSurelyTrue(Importer& in, const Operand& x) { return x.constant && in.Decide(x); }

Operand ImportIf(Importer& in) {
    const GraphProto& ifSo = Subgraph(in, "then_branch");
    const GraphProto& otherwise = Subgraph(in, "else_branch");
    Values values;
    const auto branch = [&](const GraphProto& graph) {
        return [&] { return TensorsOf(values = in.Inline(graph, {})); };
    };
    if (const std::optional<OperandList> results = in.TryToBranch(in.Input(), branch(ifSo), branch(otherwise))) {
        return in.Yield(WithTensors(values, *results));
    }
    return in.Yield(in.Inline(in.Decide(in.Input()) ? ifSo : otherwise, {}));
}

/// What Loop and Scan have in common.
class CountedLoop {
public:
    /// Adds one turn. It returns whether to go on, the carried values, and then the collected ones.
    using Body = std::function<Values(const Operand& turn, const Values& carried)>;

    CountedLoop(Importer& in, std::optional<Operand> limit, Body body)
        : in_(in), limit_(std::move(limit)), body_(std::move(body)) {}

    /// The carried values, and then the collected ones.
    Values Run(const Operand& goesOn, const Values& carried) {
        const Operand first = in_.Long(0);
        const Operand starts = WithinLimit(goesOn, first);
        std::optional<OperandList> tensors = TensorsOf(carried);
        if (!tensors) {
            return Unrolled(starts, carried);
        }
        tensors->insert(tensors->begin(), first);

        Values last;
        const std::optional<OperandList> results = in_.TryToLoop(starts, *tensors, [&](const OperandList& now) {
            last = TakeTurn(now[0], WithTensors(carried, std::span(now).subspan(1)));
            return TurnOf(now[0], last, carried.size());
        });
        if (!results) {
            return Unrolled(starts, carried);
        }
        Values values = WithTensors({last.begin() + 1, last.end()}, std::span(*results).subspan(1));
        if (limit_ && IsSurelyTrue(in_, goesOn) && IsSurelyTrue(in_, last[0].Tensor())) {
            SetCount(std::span(values).subspan(carried.size()));
        }
        return values;
    }

private:
    Operand WithinLimit(const Operand& goesOn, const Operand& turn) {
        Operand holds = in_.Reshape(goesOn, {});
        if (!limit_) {
            return holds;
        }
        const Operand isWithin = Compare(in_, ComparisonOperation::Less, turn, in_.Reshape(*limit_, {}));
        return IsSurelyTrue(in_, holds) ? isWithin : Both(in_, holds, isWithin);
    }

    Values TakeTurn(const Operand& turn, const Values& carried) {
        Values results = body_(turn, carried);
        Require(results.size() > carried.size(), "the body has too few outputs");
        return results;
    }

    std::optional<FlowBuilder::Turn> TurnOf(const Operand& turn, const Values& results, size_t carriedCount) {
        std::optional<OperandList> tensors = TensorsOf(results);
        if (!tensors) {
            return std::nullopt;
        }
        const Operand next = in_.Plus(turn, in_.Long(1));
        const Operand goesOn = WithinLimit(std::exchange(tensors->front(), next), next);
        const auto collected = tensors->begin() + static_cast<ptrdiff_t>(1 + carriedCount);
        return FlowBuilder::Turn{goesOn, {tensors->begin(), collected}, {collected, tensors->end()}};
    }

    /// For a loop that only its limit ends. What it collects then has a shape that is known before the run.
    void SetCount(std::span<Value> stacks) {
        const std::optional<Sizes> limit = ElementsOf(limit_.value());
        for (Value& stack : limit ? stacks : std::span<Value>()) {
            Sizes sizes = SizesOf(stack.Tensor());
            sizes[0] = Max(limit->front(), 0);
            stack.tensors = {in_.Reshape(stack.Tensor(), sizes)};
        }
    }

    Values Unrolled(Operand goesOn, Values carried) {
        Values lists(in_.OutputCount() - std::min(in_.OutputCount(), carried.size()), {Value::Kind::Sequence});
        for (int64_t turn = 0; in_.Decide(goesOn); ++turn) {
            const Values results = TakeTurn(in_.Long(turn), carried);
            goesOn = WithinLimit(results[0].Tensor(), in_.Long(turn + 1));
            std::copy_n(results.begin() + 1, carried.size(), carried.begin());
            for (size_t list = 0; list < lists.size() && 1 + carried.size() + list < results.size(); ++list) {
                const Value& entry = results[1 + carried.size() + list];
                lists[list].tensors.push_back(entry.Tensor());
                lists[list].isHalf = entry.isHalf;
            }
        }
        for (const Value& list : lists) {
            const Operand stack = list.tensors.empty() ? in_.Floats({0}, {}) : Stack(in_, list.tensors, 0);
            carried.push_back({Value::Kind::Tensor, {stack}, list.isHalf});
        }
        return carried;
    }

    Importer& in_;
    std::optional<Operand> limit_;
    Body body_;
};

// As in ONNX Runtime, the body's condition counts even if the node has none.
Operand ImportLoop(Importer& in) {
    const GraphProto& body = Subgraph(in, "body");
    const std::optional<Operand> limit = in.Optional(0);
    CountedLoop loop(in, limit ? std::optional(in.Convert(*limit, DataType::Signed64)) : std::nullopt,
                     [&](const Operand& turn, const Values& carried) {
                         Values arguments = {Value::Of(turn), Value::Of(Truth(in))};
                         arguments.insert(arguments.end(), carried.begin(), carried.end());
                         return in.Inline(body, arguments);
                     });
    return in.Yield(loop.Run(in.Optional(1).value_or(Truth(in)), in.ValuesFrom(2)));
}

/// An attribute with a number for each of so many, which is 0 by default.
Numbers ForEach(Importer& in, const std::string& name, size_t count) {
    Numbers numbers = in.List(name).value_or(Numbers(count));
    Require(numbers.size() == count, "{} must have {} numbers", name, count);
    return numbers;
}

Operand MoveAxis(Importer& in, const Operand& x, size_t from, size_t to) {
    Dims axes = AxesFrom(0, RankOf(x));
    axes.erase(axes.begin() + static_cast<ptrdiff_t>(from));
    axes.insert(axes.begin() + static_cast<ptrdiff_t>(to), from);
    return in.Transpose(x, axes);
}

/// A Scan of opset 9 or later, of these states and then these inputs.
Values Scan(Importer& in, Values states, size_t scannedCount, const Numbers& directions) {
    Values scanned(states.end() - static_cast<ptrdiff_t>(scannedCount), states.end());
    states.resize(states.size() - scannedCount);
    const Numbers axes = ForEach(in, "scan_input_axes", scannedCount);
    for (size_t slot = 0; slot < scannedCount; ++slot) {
        Operand x = scanned[slot].Tensor();
        x = MoveAxis(in, x, AxisAmong(axes[slot], RankOf(x)), 0);
        scanned[slot].tensors = {directions[slot] == 0 ? x : Reversed(in, x, 0)};
        Require(IsEqual(SizesOf(x)[0], SizesOf(scanned[0].Tensor())[0]), "the inputs have different lengths");
    }

    CountedLoop loop(in, in.Long(SizesOf(scanned[0].Tensor())[0]), [&](const Operand& turn, Values arguments) {
        for (const Value& whole : scanned) {
            const Sizes sizes = SizesOf(whole.Tensor());
            const Operand entry = in.Gather(whole.Tensor(), 0, in.Reshape(turn, {1}));
            arguments.push_back({whole.kind, {in.Reshape(entry, sizes.Part(1, sizes.size()))}, whole.isHalf});
        }
        Values results = in.Inline(Subgraph(in, "body"), arguments);
        results.insert(results.begin(), Value::Of(Truth(in)));
        return results;
    });
    Values results = loop.Run(Truth(in), states);

    const size_t stackCount = results.size() - states.size();
    const Numbers stackAxes = ForEach(in, "scan_output_axes", stackCount);
    const Numbers stackDirections = ForEach(in, "scan_output_directions", stackCount);
    for (size_t slot = 0; slot < stackCount; ++slot) {
        Operand& stack = results[states.size() + slot].tensors[0];
        stack = stackDirections[slot] == 0 ? stack : Reversed(in, stack, 0);
        stack = MoveAxis(in, stack, 0, AxisAmong(stackAxes[slot], RankOf(stack)));
    }
    return results;
}

Operand ImportScan(Importer& in) {
    Require(in.Opset() >= 9, "its form with a batch, of opset 8, is not supported; onnx.version_converter upgrades it");
    const Values inputs = in.ValuesFrom(0);
    const size_t count = Unsigned(in.Int("num_scan_inputs"), "num_scan_inputs");
    Require(count > 0 && count <= inputs.size(), "it can't scan {} of {} inputs", count, inputs.size());
    return in.Yield(Scan(in, inputs, count, ForEach(in, "scan_input_directions", count)));
}

Operand ImportSequenceMap(Importer& in) {
    const GraphProto& body = Subgraph(in, "body");
    const Values inputs = in.ValuesFrom(0);
    const size_t length = in.Sequence(0).size();
    Values results(in.OutputCount(), {Value::Kind::Sequence});
    for (size_t index = 0; index < length; ++index) {
        Values arguments = inputs;
        for (Value& argument : arguments) {
            if (argument.kind == Value::Kind::Sequence) {
                Require(argument.tensors.size() == length, "the sequences have different lengths");
                argument = {Value::Kind::Tensor, {argument.tensors[index]}, argument.isHalf};
            }
        }
        const Values entries = in.Inline(body, arguments);
        for (size_t slot = 0; slot < std::min(entries.size(), results.size()); ++slot) {
            results[slot].tensors.push_back(entries[slot].Tensor());
            results[slot].isHalf = entries[slot].isHalf;
        }
    }
    return in.Yield(results);
}

constexpr Operator kControl[] = {
    {"If", ImportIf},
    {"Loop", ImportLoop},
    {"Scan", ImportScan},
    {"SequenceMap", ImportSequenceMap},
};

} // namespace

std::span<const Operator> ControlOperators() { return kControl; }

} // namespace tenon::onnx
