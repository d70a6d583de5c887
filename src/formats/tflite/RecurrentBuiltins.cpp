#include "formats/tflite/Builtins.hpp"
#include "ops/Recurrent.hpp"

#include <tenon/Elements.hpp>

// The operators with a state. ImportLstm.cpp has the LSTMs.
namespace tenon::tflite {
namespace {

Operand MatrixAt(Importer& in, size_t slot) { return StackedWeights(in, {in.HybridWeights(slot)}); }

/// One direction of an RNN, whose inputs are its weights, recurrent weights, bias and state.
struct Rnn {
    Activation activation;
    bool isTimeMajor = true;
    size_t firstSlot = 1;
    bool isReversed = false;
    std::optional<size_t> auxiliaryWeights = {}; ///< for more inputs that `x` ends with
};

Operand AddRnn(Importer& in, const Rnn& rnn, const Operand& x) {
    Require(RankOf(x) == 3 && x.info.GetDataType() == DataType::Float32, "the input {} must be a sequence of Float32",
            x);
    const auto swapped = [&](const Operand& y) { return rnn.isTimeMajor ? y : in.Transpose(y, {1, 0, 2}); };
    const Operand steps = swapped(x);
    Operand weights = MatrixAt(in, rnn.firstSlot);
    if (rnn.auxiliaryWeights) {
        weights = in.Concat({in.ToFloat(weights), in.ToFloat(in.HybridWeights(*rnn.auxiliaryWeights))}, 1);
    }

    RecurrentDescriptor cell;
    cell.candidate = ActivationNumbered(static_cast<uint32_t>(rnn.activation));
    cell.isReversed = rnn.isReversed;
    const size_t state = rnn.firstSlot + 3;
    const Results results = Recur(in, cell,
                                  {{RecurrentInput::Sums, in.Dense(steps, weights, in.Input(rnn.firstSlot + 2))},
                                   {RecurrentInput::Hidden, in.Variable(state, SizesOf(steps)[1])},
                                   {RecurrentInput::Weights, MatrixAt(in, rnn.firstSlot + 1)}});
    in.Update(state, results[1]);
    return swapped(results[0]);
}

void ImportRnn(Importer& in) {
    Sizes sizes = SizesOf(in.Input(0));
    sizes.insert(sizes.begin(), 1);
    const Operand result = AddRnn(in, {in.Options<RnnOptions>().activation}, in.Reshape(in.Input(0), sizes));
    in.Yield(in.Reshape(result, SizesOf(result).Part(1, 3)));
}

void ImportSequenceRnn(Importer& in) {
    const auto options = in.Options<SequenceRnnOptions>();
    in.Yield(AddRnn(in, {.activation = options.activation, .isTimeMajor = options.time_major}, in.Input(0)));
}

void ImportBidirectionalRnn(Importer& in) {
    constexpr size_t kAuxiliaryInput = 9;
    const auto options = in.Options<BidirectionalRnnOptions>();
    const bool hasAuxiliaryWeights = in.HasInput(kAuxiliaryInput + 1);
    std::vector<Operand> results;
    for (const size_t direction : {0, 1}) {
        const Rnn rnn{.activation = options.activation,
                      .isTimeMajor = options.time_major,
                      .firstSlot = 1 + 4 * direction,
                      .isReversed = direction == 1,
                      .auxiliaryWeights =
                          hasAuxiliaryWeights ? std::optional(kAuxiliaryInput + 1 + direction) : std::nullopt};
        results.push_back(AddRnn(in, rnn, SequenceOfDirection(in, direction, kAuxiliaryInput, hasAuxiliaryWeights)));
    }
    in.Yield(options.merges_outputs ? std::vector{in.Concat(results, 2)} : results);
}

/// A quantized tensor as whole numbers that count from its offset.
Operand StepsOf(Importer& in, const Operand& x, DataType type) {
    const TensorInfo info({1}, type);
    const int32_t offset = ElementType(x.info).offset;
    Require(x.info.IsQuantized() && !x.info.HasMultipleQuantizationScales(), "{} must be quantized with one scale", x);
    return offset == 0 ? in.Cast(x, info) : in.Minus(in.Cast(x, info), in.Filled({}, info, offset));
}

/// Exact sums of the products of two quantized tensors, in a quantized type.
Operand Requantized(Importer& in, const Operand& sums, const Operand& left, const Operand& right,
                    const TensorInfo& type) {
    const float multiplier =
        Multiplier(double{ElementType(left.info).scale} * ElementType(right.info).scale / ElementType(type).scale);
    const Operand steps = in.Unary(armnn::UnaryOperation::Round, in.Times(in.ToFloat(sums), in.Scalar(multiplier)));
    return in.Cast(in.Plus(steps, in.Scalar(static_cast<float>(ElementType(type).offset))), type);
}

/// Each filter has a feature of the input, which it remembers for some runs, and a weight for each of those. An output
/// is the sum of `rank` filters.
void ImportSvdf(Importer& in) {
    constexpr size_t kState = 4;
    const auto options = in.Options<SvdfOptions>();
    const Operand x = in.Input(0);
    const bool isQuantized = x.info.IsQuantized();
    const Operand timeWeights = isQuantized ? in.Input(2) : in.ToFloat(in.HybridWeights(2));
    Require(RankOf(x) == 2 && RankOf(timeWeights) == 2, "the input {} and the weights {} must have 2 dimensions", x,
            timeWeights);
    const Size batch = SizesOf(x)[0];
    const Size filters = SizesOf(timeWeights)[0];
    const Size memory = SizesOf(timeWeights)[1];
    Require((options.rank > 0) & IsEqual(filters % options.rank, 0), "{} filters don't divide by the rank {}", filters,
            options.rank);

    const Operand last = in.Reshape(in.Variable(kState, batch), {batch, filters, memory});
    const Operand features =
        isQuantized
            ? Requantized(in, in.Dense(StepsOf(in, x, DataType::Float32), StepsOf(in, in.Input(1), DataType::Float32)),
                          x, in.Input(1), last.info)
            : in.Dense(x, MatrixAt(in, 1));
    const Operand state =
        in.Concat({in.SliceAxis(last, 2, 1, memory - 1), in.Reshape(features, {batch, filters, 1})}, 2);
    in.Update(kState, in.Reshape(state, {batch, filters * memory}));

    const Operand terms =
        isQuantized ? in.Times(StepsOf(in, state, DataType::Signed32), StepsOf(in, timeWeights, DataType::Signed32))
                    : in.Times(state, timeWeights);
    Operand sums = ReduceAxes(in, armnn::ReduceOperation::Sum,
                              in.Reshape(terms, {batch, filters / options.rank, options.rank * memory}), {2}, false);
    sums = in.HasInput(3) ? in.Plus(sums, in.Input(3)) : sums;
    if (isQuantized) {
        in.Yield(Requantized(in, sums, state, timeWeights, in.OutputType())); // TFLite applies no activation here
    } else {
        in.Yield(sums, options.activation);
    }
}

constexpr Builtin kRecurrent[] = {
    {"BIDIRECTIONAL_SEQUENCE_LSTM", ImportBidirectionalLstm},
    {"BIDIRECTIONAL_SEQUENCE_RNN", ImportBidirectionalRnn},
    {"RNN", ImportRnn},
    {"SVDF", ImportSvdf},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", ImportSequenceRnn},
};

} // namespace

Operand SequenceOfDirection(Importer& in, size_t direction, size_t auxiliaryInput, bool hasAuxiliaryWeights) {
    if (hasAuxiliaryWeights) {
        return in.Concat({in.Input(0), in.Input(auxiliaryInput)}, 2);
    }
    return in.Input(direction == 1 && in.HasInput(auxiliaryInput) ? auxiliaryInput : 0);
}

std::span<const Builtin> RecurrentBuiltins() { return kRecurrent; }

} // namespace tenon::tflite
