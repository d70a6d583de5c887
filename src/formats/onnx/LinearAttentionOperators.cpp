#include "formats/onnx/AttentionParts.hpp"

// Linear attention, and the convolution that comes before it. Each carries a state of a fixed size in place of a cache.
namespace tenon::onnx {
namespace {

using armnn::ActivationFunction;

/// Depthwise, along the last axis of [batch, channels, length]. The state is the inputs that the next call still needs.
Operand ImportCausalConvWithState(Importer& in) {
    const Operand x = in.Input();
    const Sizes sizes = SizesOf(x);
    const Sizes filter = SizesOf(in.Input(1));
    Require(sizes.size() == 3 && filter.size() == 3
                ? IsEqual(filter[0], sizes[1]) & IsEqual(filter[1], 1) & (filter[2] >= 1)
                : Condition(false),
            "the input {} must be [batch, channels, length], and the weights {} [channels, 1, taps]", sizes, filter);
    const int64_t dilation = Unsigned(in.Int("dilation", 1), "the dilation");
    Require(dilation > 0, "the dilation is 0");
    const int64_t taps = filter[2].Number();
    const Size history = CountOf(Sizes{taps - 1, dilation});

    const std::optional<Operand> past = in.Optional(3);
    Require(past ? AreEqual(SizesOf(*past), {sizes[0], sizes[1], history}) : Condition(true),
            "the past state must be [{},{},{}]", sizes[0], sizes[1], history);
    const Operand padded = past ? in.Concat({*past, x}, 2) : in.PadAxis(x, 2, history, 0);
    in.SetOutputs(1, {in.SliceAxis(padded, 2, sizes[2], history)});

    // Filters are short, and with the channels first a sum of shifted inputs spares two transposes.
    const auto term = [&](int64_t tap) {
        return in.Times(in.SliceAxis(padded, 2, tap * dilation, sizes[2]),
                        in.Reshape(in.SliceAxis(in.Input(1), 2, tap, 1), {sizes[1], 1}));
    };
    Operand sum = term(0);
    for (int64_t tap = 1; tap < taps; ++tap) {
        sum = in.Plus(sum, term(tap));
    }
    if (const std::optional<Operand> bias = in.Optional(2)) {
        sum = in.Plus(sum, in.Reshape(*bias, {sizes[1], 1}));
    }
    const bool isPlain = in.Choice("activation", {"none", "silu", "swish"}) == "none";
    return isPlain ? sum : in.Times(sum, in.Activate(ActivationFunction::Sigmoid, sum));
}

/// LinearAttention's inputs, each as [batch, tokens, heads of the state, rows, columns], so that one token's broadcast
/// over the state, which is [batch, heads, key depth, value depth].
struct Recurrence {
    Operand queries;                    ///< a row for each query head of the group
    Operand keys;                       ///< a row
    Operand values;                     ///< a row
    std::optional<Operand> decays = {}; ///< a column, or one number
    std::optional<Operand> rates = {};
};

Recurrence ReadRecurrence(Importer& in) {
    const size_t queryHeads = HeadCount(in, "q_num_heads");
    const size_t keyHeads = HeadCount(in, "kv_num_heads");
    const size_t stated = Unsigned(in.Int("v_num_heads", 0), "v_num_heads");
    const size_t heads = stated > 0 ? stated : keyHeads;
    Require(stated > 0 ? queryHeads == keyHeads && heads % keyHeads == 0 : queryHeads % keyHeads == 0,
            "{} query heads, {} key heads and {} value heads don't form groups", queryHeads, keyHeads, heads);

    const Heads keys = SplitHeads(in, in.Input(1), keyHeads);
    const Size batch = keys.Batch();
    const Size tokens = keys.Tokens();
    const auto forEachState = [&](const Operand& x, size_t rows) {
        const Operand grouped = in.Reshape(x, {batch, tokens, keyHeads, 1, rows, keys.Depth()});
        return in.Reshape(in.BroadcastTo(grouped, {batch, tokens, keyHeads, heads / keyHeads, rows, keys.Depth()}),
                          {batch, tokens, heads, rows, keys.Depth()});
    };
    const Heads values = SplitHeads(in, in.Input(2), heads);
    Recurrence recurrence{.queries = forEachState(in.Input(), queryHeads / keyHeads),
                          .keys = forEachState(keys.tensor, 1),
                          .values = in.Reshape(values.tensor, {batch, tokens, heads, 1, values.Depth()})};

    const std::string rule = in.Choice("update_rule", {"gated_delta", "linear", "gated", "delta"});
    if (rule.starts_with("gated")) {
        const Heads logarithms = SplitHeads(in, in.Input(4), heads);
        recurrence.decays = in.Unary(armnn::UnaryOperation::Exp,
                                     in.Reshape(logarithms.tensor, {batch, tokens, heads, logarithms.Depth(), 1}));
    }
    if (rule.ends_with("delta")) {
        const Heads rates = SplitHeads(in, in.Input(5), 1);
        recurrence.rates = in.Reshape(rates.tensor, {batch, tokens, rates.Depth(), 1, 1});
    }
    return recurrence;
}

/// The state after one more token, and that token's output. `pick` takes the token out of an input.
std::pair<Operand, Operand> TakeInToken(Importer& in, const Recurrence& recurrence, Operand state,
                                        const std::function<Operand(const Operand&)>& pick) {
    const Operand key = pick(recurrence.keys);
    Operand update = pick(recurrence.values);
    if (recurrence.decays) {
        state = in.Times(state, pick(*recurrence.decays));
    }
    if (recurrence.rates) {
        update = in.Times(in.Minus(update, MultiplyMatrices(in, key, state)), pick(*recurrence.rates));
    }
    Sizes column = SizesOf(key);
    std::swap(column[2], column[3]);
    state = in.Plus(state, in.Times(in.Reshape(key, column), update));
    return {state, MultiplyMatrices(in, pick(recurrence.queries), state)};
}

Operand ImportLinearAttention(Importer& in) {
    in.Ignore("chunk_size");
    const Recurrence recurrence = ReadRecurrence(in);
    const Sizes queries = SizesOf(recurrence.queries);
    const Size batch = queries[0];
    const Size tokens = queries[1];
    const Sizes ofState = {batch, queries[2], queries[4], SizesOf(recurrence.values)[4]};
    const std::optional<Operand> past = in.Optional(3);
    Require(past ? AreEqual(SizesOf(*past), ofState) : Condition(true), "the past state must be {}", ofState);
    const Operand first = past ? *past : in.Filled(ofState, recurrence.queries.info, 0);

    // A loop of the program, so that one graph serves all lengths.
    const bool keepsStates = in.OutputCount() > 2;
    const auto isLeft = [&](const Operand& token) {
        return Compare(in, armnn::ComparisonOperation::Less, token, in.Long(tokens));
    };
    const auto turn = [&](const OperandList& carried) {
        const auto [state, output] = TakeInToken(in, recurrence, carried[1], [&](const Operand& x) {
            return in.Add(LayerType::Gather, armnn::GatherDescriptor(1), {x, carried[0]});
        });
        const Operand next = in.Plus(carried[0], in.Long(1));
        return std::optional(
            Importer::Turn{.goesOn = isLeft(next),
                           .carried = {next, in.Reshape(state, ofState)},
                           .collected = keepsStates ? OperandList{output, state} : OperandList{output}});
    };
    const std::optional<OperandList> results = in.TryToLoop(isLeft(in.Long(0)), {in.Long(0), first}, turn);
    Require(results.has_value(), "the sizes of its inputs differ from token to token");

    const auto batchFirst = [&](size_t result, Size rows) {
        const Operand stacked = in.Reshape(results.value()[result], {tokens, batch, ofState[1], rows, ofState[3]});
        return in.Transpose(stacked, {1, 0, 2, 3, 4});
    };
    in.SetOutputs(1, {results.value()[1]});
    if (keepsStates) {
        in.SetOutputs(2, {batchFirst(3, ofState[2])});
    }
    const Operand output = in.Reshape(batchFirst(2, queries[3]), {batch, tokens, queries[2] * queries[3] * ofState[3]});
    return in.Times(output, in.Scalar(ScaleOfScores(in, queries[4])));
}

constexpr Operator kLinearAttention[] = {
    {"CausalConvWithState", ImportCausalConvWithState},
    {"LinearAttention", ImportLinearAttention},
};

} // namespace

std::span<const Operator> LinearAttentionOperators() { return kLinearAttention; }

} // namespace tenon::onnx
