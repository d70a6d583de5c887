#include "formats/onnx/Operators.hpp"
#include "ops/Recurrent.hpp"

#include <algorithm>
#include <cctype>

namespace tenon::onnx {
namespace {

// The slots of inputs.
constexpr size_t kInputWeights = 1;
constexpr size_t kStateWeights = 2;
constexpr size_t kBiases = 3;
constexpr size_t kLengths = 4;
constexpr size_t kFirstHidden = 5;
constexpr size_t kFirstCell = 6;
constexpr size_t kPeepholes = 7;
constexpr size_t kFirstScale = 8; // then its zero point, and the same for the state's weights

struct NamedActivation {
    std::string_view name;
    GateActivation usual;
    size_t parameters; ///< how many of alpha and beta it takes
};

constexpr NamedActivation kNamedActivations[] = {
    {"affine", {GateFunction::Linear, 1, 0}, 2},
    {"elu", {GateFunction::Elu}, 1},
    {"hardsigmoid", {GateFunction::HardSigmoid, 0.2F, 0.5F}, 2},
    {"leakyrelu", {GateFunction::LeakyReLu, 0.01F}, 1},
    {"relu", {GateFunction::ReLu}, 0},
    {"scaledtanh", {GateFunction::TanH}, 2},
    {"sigmoid", {GateFunction::Sigmoid}, 0},
    {"softplus", {GateFunction::SoftReLu}, 0},
    {"softsign", {GateFunction::Softsign}, 0},
    {"tanh", {GateFunction::TanH}, 0},
    {"thresholdedrelu", {GateFunction::ThresholdedReLu}, 1},
};

/// Those that the node names, if any. Each that takes an alpha or a beta takes the next of that list.
std::vector<GateActivation> NamedActivations(Importer& in) {
    const AttributeProto* names = in.Attribute("activations", AttributeProto::STRINGS);
    const AttributeProto* lists[] = {in.Attribute("activation_alpha", AttributeProto::FLOATS),
                                     in.Attribute("activation_beta", AttributeProto::FLOATS)};
    int taken[] = {0, 0};
    std::vector<GateActivation> activations;
    for (int index = 0; names != nullptr && index < names->strings_size(); ++index) {
        std::string name = names->strings(index);
        std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
        const auto* found = std::ranges::find(kNamedActivations, name, &NamedActivation::name);
        Require(found != std::end(kNamedActivations), "the activation '{}' is unknown",
                Printable(names->strings(index)));
        GateActivation& activation = activations.emplace_back(found->usual);
        for (size_t which = 0; which < found->parameters; ++which) {
            if (lists[which] != nullptr && taken[which] < lists[which]->floats_size()) {
                (which == 0 ? activation.alpha : activation.beta) = lists[which]->floats(taken[which]++);
            }
        }
    }
    return activations;
}

/// An RNN, a GRU or an LSTM node, as a Recurrent layer for each direction.
class RecurrentNode {
public:
    RecurrentNode(Importer& in, CellKind cell, bool hasQuantizedWeights)
        : in_(in),
          cell_(cell),
          hasQuantizedWeights_(hasQuantizedWeights),
          isBatchFirst_(in.Flag("layout")),
          order_(in.Choice("direction", {"forward", "reverse", "bidirectional"})),
          directions_(order_ == "bidirectional" ? 2 : 1),
          x_(TimeFirst(in.Input())),
          batch_(SizesOf(x_)[1]) {
        if (const std::optional<Operand> lengths = in.Optional(kLengths)) {
            lengths_ = in.Reshape(in.Convert(*lengths, DataType::Signed32), {batch_, 1});
        }
    }

    Operand Import() {
        std::vector<Results> parts; // of each output
        for (size_t direction = 0; direction < directions_; ++direction) {
            const Results results = AddDirection(direction);
            parts.resize(results.size());
            for (size_t slot = 0; slot < results.size(); ++slot) {
                Sizes sizes = SizesOf(results[slot]);
                sizes.insert(sizes.end() - 2, 1);
                parts[slot].push_back(in_.Reshape(results[slot], sizes));
            }
        }
        for (size_t slot = 1; slot < parts.size(); ++slot) {
            in_.SetOutputs(slot, {TimeFirst(in_.Concat(parts[slot], 0))});
        }
        const Operand sequence = in_.Concat(parts[0], 1);
        return isBatchFirst_ ? in_.Transpose(sequence, {2, 0, 1, 3}) : sequence;
    }

private:
    /// It is its own inverse.
    Operand TimeFirst(const Operand& x) const {
        Require(RankOf(x) == 3, "{} must have 3 dimensions", x);
        return isBatchFirst_ ? in_.Transpose(x, {1, 0, 2}) : x;
    }

    /// One direction's part of an input.
    Operand PartOf(const Operand& x, size_t direction) const {
        const Sizes sizes = SizesOf(x);
        Require(sizes.empty() ? Condition(false) : IsEqual(sizes[0], directions_),
                "{} must have a part for each direction", x);
        return in_.Reshape(in_.SliceAxis(x, 0, direction, 1), sizes.Part(1, sizes.size()));
    }

    /// As [gates * units, inputs].
    Operand MatrixOf(size_t slot, size_t direction) const {
        const Operand all = in_.Input(slot);
        Require(RankOf(all) == 3, "the weights {} must have 3 dimensions", all);
        const Operand own = PartOf(all, direction);
        return hasQuantizedWeights_ ? Dequantized(slot, own, direction) : own;
    }

    /// DynamicQuantizeLSTM stores a matrix transposed, with one scale and zero point or with those of each output.
    Operand Dequantized(size_t slot, const Operand& stored, size_t direction) const {
        const size_t scaleSlot = kFirstScale + 2 * (slot - kInputWeights);
        const Operand all = in_.Input(slot);
        const Operand scales = in_.Input(scaleSlot);
        const Operand zeros = in_.Input(scaleSlot + 1);
        const auto elementsOf = [](const Operand& x) {
            return Array::FromBytes(x.info, x.constant.get(), x.info.GetNumBytes()).ToReals();
        };
        const Operand ownScales = PartOf(scales, direction);
        const Operand ownZeros = PartOf(zeros, direction);
        if (all.info.GetDataType() == DataType::Int8 && all.constant && scales.constant && zeros.constant &&
            std::ranges::all_of(elementsOf(zeros), [](float zero) { return zero == 0; })) {
            const Dims dims = DimsOf(all);
            const Operand bytes = in_.Rearranged(
                all, {dims[2], dims[1]}, fmt::format("matrix {} transposed", direction),
                [&](size_t index) { return (direction * dims[1] + index % dims[1]) * dims[2] + index / dims[1]; });
            const std::vector<float> list = elementsOf(scales);
            const auto each = static_cast<ptrdiff_t>(list.size() / directions_);
            const auto first = list.begin() + static_cast<ptrdiff_t>(direction) * each;
            Require(each == 1 || std::cmp_equal(each, dims[2]), "the scales {} don't suit the weights {}", scales, all);
            const TensorInfo info =
                each == 1 ? TensorInfo(bytes.info.GetShape(), DataType::QSymmS8, *first)
                          : TensorInfo(bytes.info.GetShape(), DataType::QSymmS8, std::vector(first, first + each), 0);
            return in_.Constant(info, bytes.constant);
        }
        return in_.Transpose(in_.Times(in_.Minus(in_.ToFloat(stored), in_.ToFloat(ownZeros)), ownScales), {1, 0});
    }

    RecurrentDescriptor DescriptorOf(size_t direction) const {
        RecurrentDescriptor descriptor;
        descriptor.cell = cell_;
        descriptor.isReversed = order_ == "reverse" || direction == 1;
        descriptor.sumClip = in_.Real("clip", 0);
        std::vector<GateActivation*> own = {&descriptor.gates, &descriptor.candidate, &descriptor.output};
        if (!descriptor.IsLstm()) {
            own = cell_ == CellKind::Gru ? std::vector{own[0], own[1]} : std::vector{own[1]};
        }
        const std::vector<GateActivation> named = NamedActivations(in_);
        Require(named.empty() || named.size() >= directions_ * own.size(), "there are too few activations");
        for (size_t index = 0; !named.empty() && index < own.size(); ++index) {
            *own[index] = named[direction * own.size() + index];
        }
        return descriptor;
    }

    Operand FirstState(size_t slot, size_t direction, Size units) const {
        const std::optional<Operand> given = in_.Optional(slot);
        return given ? PartOf(TimeFirst(*given), direction) : in_.Filled({batch_, units}, x_.info, 0);
    }

    RecurrentInputs InputsOf(size_t direction) const {
        using enum RecurrentInput;
        const Operand weights = MatrixOf(kStateWeights, direction);
        const Size rows = SizesOf(weights)[0];
        const Size units = SizesOf(weights)[1];
        Require(in_.Attribute("hidden_size", AttributeProto::INT) == nullptr ? Condition(true)
                                                                             : IsEqual(units, in_.Int("hidden_size")),
                "hidden_size is not the {} of the weights", units);
        RecurrentInputs inputs = {{Hidden, FirstState(kFirstHidden, direction, units)}, {Weights, weights}};

        // The state's bias joins that of the input, unless a reset gate scales it.
        const bool resetsLast = cell_ == CellKind::Gru && in_.Flag("linear_before_reset");
        std::optional<Operand> bias;
        if (const std::optional<Operand> biases = in_.Optional(kBiases)) {
            const Results halves = SplitAxis(in_, in_.Reshape(PartOf(*biases, direction), {2 * rows}), 0, {rows, rows});
            bias = resetsLast ? halves[0] : in_.Plus(halves[0], halves[1]);
            if (resetsLast) {
                inputs[Bias] = halves[1];
            }
        }
        inputs[Sums] = in_.Dense(x_, MatrixOf(kInputWeights, direction), bias);

        if (cell_ == CellKind::Gru && !resetsLast) {
            inputs[Weights] = in_.SliceAxis(weights, 0, 0, 2 * units);
            inputs[CandidateWeights] = in_.SliceAxis(weights, 0, 2 * units, units);
        }
        if (cell_ != CellKind::Rnn && cell_ != CellKind::Gru) {
            inputs[Cell] = FirstState(kFirstCell, direction, units);
            if (const std::optional<Operand> peepholes = in_.Optional(kPeepholes)) {
                inputs[Peepholes] = in_.Reshape(PartOf(*peepholes, direction), {3, units});
            }
        }
        return inputs;
    }

    Results AddDirection(size_t direction) const {
        RecurrentInputs inputs = InputsOf(direction);
        if (!lengths_) {
            return Recur(in_, DescriptorOf(direction), inputs);
        }
        const auto lastsPast = [&](const Operand& time) {
            return Compare(in_, armnn::ComparisonOperation::Greater, *lengths_, time);
        };
        const Size steps = SizesOf(x_)[0];
        const Operand mask = inputs[RecurrentInput::Mask] = lastsPast(in_.Reshape(in_.Counting(steps), {steps, 1, 1}));
        Results results = Recur(in_, DescriptorOf(direction), inputs);

        // As in ONNX Runtime, an empty sequence ends with 0, and not with its first state.
        const Operand hasSteps = lastsPast(in_.Integers({}, {0}));
        for (size_t slot = 0; slot < results.size(); ++slot) {
            results[slot] = Choose(in_, slot == 0 ? mask : hasSteps, results[slot], in_.Scalar(0));
        }
        return results;
    }

    Importer& in_;
    CellKind cell_;
    bool hasQuantizedWeights_;
    bool isBatchFirst_;
    std::string order_;
    size_t directions_;
    Operand x_; // [steps, batch, inputs]
    Size batch_;
    std::optional<Operand> lengths_; // [batch, 1]
};

template <bool HasQuantizedWeights>
Operand ImportLstm(Importer& in) {
    return RecurrentNode(in, in.Flag("input_forget") ? CellKind::InputForgetLstm : CellKind::Lstm, HasQuantizedWeights)
        .Import();
}

constexpr Operator kRecurrent[] = {
    {"GRU", [](Importer& in) { return RecurrentNode(in, CellKind::Gru, false).Import(); }},
    {"LSTM", ImportLstm<false>},
    {"RNN", [](Importer& in) { return RecurrentNode(in, CellKind::Rnn, false).Import(); }},
    {"com.microsoft.DynamicQuantizeLSTM", ImportLstm<true>},
};

} // namespace

std::span<const Operator> RecurrentOperators() { return kRecurrent; }

} // namespace tenon::onnx
