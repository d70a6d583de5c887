#include "formats/onnx/Operators.hpp"

#include <algorithm>

namespace tenon::onnx {
namespace {

using namespace armnn;

/// One direction of an RNN, a GRU or an LSTM. Its states are [batch, size].
class Cell {
public:
    /// `defaults` are the operator's activations.
    Cell(Importer& itsIn, size_t direction, size_t directions, size_t gates, const std::vector<std::string>& defaults)
        : in(itsIn), direction_(direction), directions_(directions), clip_(in.Real("clip", 0)) {
        const Dims dims = DimsOf(in.Input(2));
        Require(dims.size() == 3 && dims[0] == directions && dims[1] == gates * dims[2],
                "the recurrent weights can't be {}", ToString(dims));
        size = dims[2];
        in.Expect("hidden_size", static_cast<int64_t>(size));
        recurrent = in.Reshape(Own(in.Input(2)), {dims[1], size});
        const Operand biases = in.Reshape(
            Own(in.Optional(3).value_or(in.Filled({directions, 2 * dims[1]}, recurrent.info, 0))), {2 * dims[1]});
        inputBias = in.SliceAxis(biases, 0, 0, dims[1]);
        recurrentBias = in.SliceAxis(biases, 0, dims[1], dims[1]);

        const AttributeProto* named = in.Attribute("activations", AttributeProto::STRINGS);
        Require(named == nullptr || std::cmp_greater_equal(named->strings_size(), directions * defaults.size()),
                "there are too few activations");
        for (size_t index = 0; index < defaults.size(); ++index) {
            static const std::map<std::string, ActivationFunction> functions = {
                {"Relu", ActivationFunction::ReLu},
                {"Sigmoid", ActivationFunction::Sigmoid},
                {"Tanh", ActivationFunction::TanH}};
            const std::string& name = named == nullptr
                                          ? defaults[index]
                                          : named->strings(static_cast<int>(direction * defaults.size() + index));
            Require(functions.contains(name), "the activation '{}' is not supported", Printable(name));
            activations_.push_back(functions.at(name));
        }
    }

    /// This direction's part of an input.
    Operand Own(const Operand& x) const {
        Require(RankOf(x) == 0 ? Condition(false) : IsEqual(SizesOf(x)[0], directions_),
                "{} must have a part for each direction", x);
        return in.SliceAxis(x, 0, direction_, 1);
    }

    Operand Gate(const Operand& x, size_t first, size_t count = 1) const {
        return in.SliceAxis(x, RankOf(x) - 1, first * size, count * size);
    }

    Operand Activate(size_t which, const Operand& x, bool isClipped = true) const {
        const Operand clipped =
            isClipped && clip_ > 0 ? in.Activate({ActivationFunction::BoundedReLu, clip_, -clip_}, x) : x;
        return in.Activate({activations_[which], 1, 1}, clipped);
    }

    Importer& in;
    size_t size;
    Operand recurrent;
    Operand inputBias;
    Operand recurrentBias;

private:
    size_t direction_;
    size_t directions_;
    float clip_;
    std::vector<ActivationFunction> activations_;
};

using States = std::vector<Operand>;

// A kind of cell gives the next states from the last, and from the step's input times the weights.

struct Rnn : Cell {
    static constexpr size_t kStates = 1;

    Rnn(Importer& itsIn, size_t direction, size_t directions) : Cell(itsIn, direction, directions, 1, {"Tanh"}) {}

    States Step(const Operand& projected, const States& last) const {
        return {Activate(0, in.Plus(in.Dense(last[0], recurrent, recurrentBias), projected))};
    }
};

/// Its gates are update, reset and hidden.
struct Gru : Cell {
    static constexpr size_t kStates = 1;

    Gru(Importer& itsIn, size_t direction, size_t directions)
        : Cell(itsIn, direction, directions, 3, {"Sigmoid", "Tanh"}) {
        for (const auto& [first, count] : {std::pair<size_t, size_t>(0, 2), {2, 1}}) {
            parts.emplace_back(in.SliceAxis(recurrent, 0, first * size, count * size),
                               Gate(recurrentBias, first, count));
        }
    }

    States Step(const Operand& projected, const States& last) const {
        const auto times = [&](const Operand& x, size_t part) {
            return in.Dense(x, parts[part].first, parts[part].second);
        };
        const Operand opening = Gate(projected, 0, 2);
        const Operand gates = Activate(0, in.Plus(times(last[0], 0), opening));
        const Operand update = Gate(gates, 0);
        const Operand reset = Gate(gates, 1);
        const Operand fresh = Gate(projected, 2);
        const Operand recalled =
            in.Flag("linear_before_reset") ? in.Times(times(last[0], 1), reset) : times(in.Times(last[0], reset), 1);
        const Operand hidden = Activate(1, in.Plus(recalled, fresh));
        return {in.Plus(hidden, in.Times(update, in.Minus(last[0], hidden)))};
    }

    std::vector<std::pair<Operand, Operand>> parts; // weights and biases: of the first two gates, and of the third
};

/// Its gates are input, output, forget and cell.
struct Lstm : Cell {
    static constexpr size_t kStates = 2;

    Lstm(Importer& itsIn, size_t direction, size_t directions)
        : Cell(itsIn, direction, directions, 4, {"Sigmoid", "Tanh", "Tanh"}) {
        in.Expect("input_forget", 0);
        if (const std::optional<Operand> given = in.Optional(7)) {
            peepholes = in.Reshape(Own(*given), {3 * size});
        }
    }

    States Step(const Operand& projected, const States& last) const {
        const std::vector<Operand> sums =
            SplitAxis(in, in.Plus(in.Dense(last[0], recurrent, recurrentBias), projected), 1, Sizes(4, size));
        const auto gate = [&](size_t which, const Operand& cell) {
            return Activate(0, peepholes ? in.Plus(sums[which], in.Times(Gate(*peepholes, which), cell)) : sums[which]);
        };
        const Operand kept = in.Times(gate(2, last[1]), last[1]);
        const Operand input = gate(0, last[1]);
        const Operand cell = in.Plus(kept, in.Times(input, Activate(1, sums[3])));
        const Operand output = gate(1, cell);
        return {in.Times(output, Activate(2, cell, false)), cell};
    }

    std::optional<Operand> peepholes;
};

/// Returns the outputs of all steps, as [steps, 1, batch, size], and then the last states, as [1, batch, size].
template <typename Kind>
std::vector<Operand> RunThrough(const Kind& cell, const Operand& x, States states, bool isReversed) {
    Importer& in = cell.in;
    const Sizes dims = SizesOf(x);
    const Operand weights = in.Reshape(cell.Own(in.Input(1)), {SizesOf(cell.recurrent)[0], dims[2]});
    const Operand projected = in.Dense(in.Reshape(x, {dims[0] * dims[1], dims[2]}), weights, cell.inputBias);
    const std::optional<Operand> lengths = in.Optional(4);
    const auto steps = static_cast<size_t>(dims[0].Number());
    std::vector<Operand> outputs(steps);
    for (size_t count = 0; count < steps; ++count) {
        const size_t time = isReversed ? steps - 1 - count : count;
        States next = cell.Step(in.SliceAxis(projected, 0, time * dims[1], dims[1]), states);
        outputs[time] = next[0];
        if (lengths) {
            const Operand isLive = Compare(in, ComparisonOperation::Greater, in.Reshape(*lengths, {dims[1], 1}),
                                           in.Integers({}, {static_cast<int64_t>(time)}));
            outputs[time] = Choose(in, isLive, next[0], in.Scalar(0));
            std::ranges::transform(next, states, next.begin(), [&](const Operand& now, const Operand& before) {
                return Choose(in, isLive, now, before);
            });
        }
        states = std::move(next);
    }
    std::vector<Operand> results = {in.Reshape(in.Concat(outputs, 0), {dims[0], 1, dims[1], cell.size})};
    for (Operand& state : states) {
        if (lengths) {
            // As in ONNX Runtime, an empty sequence ends with 0, and not with its first state.
            const Operand hasSteps =
                Compare(in, ComparisonOperation::Greater, in.Reshape(*lengths, {dims[1], 1}), in.Integers({}, {0}));
            state = Choose(in, hasSteps, state, in.Scalar(0));
        }
        results.push_back(in.Reshape(state, {1, dims[1], cell.size}));
    }
    return results;
}

template <typename Kind>
Operand Unrolled(Importer& in) {
    const bool isBatchFirst = in.Flag("layout");
    const auto swapped = [&](const Operand& x) {
        Require(RankOf(x) == 3, "{} must have 3 dimensions", x);
        return isBatchFirst ? in.Transpose(x, {1, 0, 2}) : x;
    };
    const Operand x = swapped(in.Input());
    const Size batch = SizesOf(x)[1];
    constexpr size_t kMostSteps = 1 << 14;
    Require((SizesOf(x)[0] > 0) & (SizesOf(x)[0] <= kMostSteps), "a sequence must have 1 to {} steps", kMostSteps);
    const std::string order = in.Choice("direction", {"forward", "reverse", "bidirectional"});
    const size_t directions = order == "bidirectional" ? 2 : 1;

    std::vector<Operand> results;
    for (size_t direction = 0; direction < directions; ++direction) {
        const Kind cell(in, direction, directions);
        States states;
        for (size_t state = 0; state < Kind::kStates; ++state) {
            const std::optional<Operand> first = in.Optional(5 + state);
            states.push_back(first ? in.Reshape(cell.Own(swapped(*first)), {batch, cell.size})
                                   : in.Filled({batch, cell.size}, x.info, 0));
        }
        std::vector<Operand> own = RunThrough(cell, x, states, order == "reverse" || direction == 1);
        for (size_t slot = 0; slot < results.size(); ++slot) {
            own[slot] = in.Concat({results[slot], own[slot]}, slot == 0 ? 1 : 0);
        }
        results = std::move(own);
    }
    std::transform(results.begin() + 1, results.end(), results.begin() + 1, swapped);
    in.SetOutputs(0, results);
    return isBatchFirst ? in.Transpose(results[0], {2, 0, 1, 3}) : results[0];
}

constexpr Operator kRecurrent[] = {
    {"GRU", Unrolled<Gru>},
    {"LSTM", Unrolled<Lstm>},
    {"RNN", Unrolled<Rnn>},
};

} // namespace

std::span<const Operator> RecurrentOperators() { return kRecurrent; }

} // namespace tenon::onnx
