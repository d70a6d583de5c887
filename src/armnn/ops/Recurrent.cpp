#include "ops/Recurrent.hpp"

#include "ops/Idioms.hpp"

#include <algorithm>
#include <bit>

// The one definition of a cell's step, from which inference, the lowering and the host's workloads all follow.
namespace tenon {
namespace {

constexpr unsigned int kRecurrentInputKinds = static_cast<unsigned int>(RecurrentInput::ProjectionBias) + 1;

RecurrentInputs NamedInputs(const RecurrentDescriptor& descriptor, const std::vector<Operand>& operands) {
    RecurrentInputs named;
    for (unsigned int kind = 0; kind < kRecurrentInputKinds; ++kind) {
        if (descriptor.Has(static_cast<RecurrentInput>(kind))) {
            const Operand& operand = operands.at(named.size());
            named.emplace(static_cast<RecurrentInput>(kind), operand);
        }
    }
    return named;
}

unsigned int BitsOf(const RecurrentInputs& inputs) {
    unsigned int bits = 0;
    for (const auto& [kind, operand] : inputs) {
        bits |= 1U << static_cast<unsigned int>(kind);
    }
    return bits;
}

bool VariesByStep(RecurrentInput input) { return input == RecurrentInput::Sums || input == RecurrentInput::Mask; }

/// Builds one step. The sums and the mask among its inputs are that step's, without their first dimension.
class CellStep {
public:
    CellStep(Builder& b, const RecurrentDescriptor& descriptor, const RecurrentInputs& inputs)
        : b_(b),
          d_(descriptor),
          inputs_(inputs),
          gates_(GateCount(d_.cell)),
          units_(SizesOf(inputs.at(RecurrentInput::Sums))[1] / gates_) {}

    /// The next hidden state, and an LSTM's next cell state.
    Results Build() {
        using enum RecurrentInput;
        Results next;
        if (d_.IsLstm()) {
            next = Lstm();
        } else {
            next = {d_.cell == CellKind::Gru ? Gru() : Squash(d_.candidate, b_.Plus(Recalled(), Input(Sums)))};
        }
        for (size_t state = 0; d_.Has(Mask) && state < next.size(); ++state) {
            next[state] = Choose(b_, Input(Mask), next[state], Input(state == 0 ? Hidden : Cell));
        }
        return next;
    }

private:
    const Operand& Input(RecurrentInput input) const { return inputs_.at(input); }
    std::optional<Operand> Optional(RecurrentInput input) const {
        return d_.Has(input) ? std::optional(Input(input)) : std::nullopt;
    }

    Operand Gates(const Operand& sums, size_t first, size_t count = 1) {
        return b_.SliceAxis(sums, 1, first * units_, count * units_);
    }
    Operand RowOf(RecurrentInput matrix, size_t gate) { return b_.SliceAxis(Input(matrix), 0, gate, 1); }

    Operand Recalled() {
        return b_.Dense(Input(RecurrentInput::Hidden), Input(RecurrentInput::Weights), Optional(RecurrentInput::Bias));
    }

    Operand Affine(const Operand& x, float slope, float term) {
        return b_.Activate({armnn::ActivationFunction::Linear, slope, term}, x);
    }

    Operand Clipped(const Operand& x, float bound) {
        return bound > 0 ? b_.Activate({armnn::ActivationFunction::BoundedReLu, bound, -bound}, x) : x;
    }

    Operand Activate(const GateActivation& activation, const Operand& x) {
        using enum armnn::ActivationFunction;
        const auto [function, alpha, beta] = activation;
        switch (function) {
        case GateFunction::HardSigmoid:
            return b_.Activate({BoundedReLu, 1, 0}, Affine(x, alpha, beta));
        case GateFunction::ThresholdedReLu:
            return Choose(b_, Compare(b_, armnn::ComparisonOperation::Greater, x, b_.Filled({}, x.info, alpha)), x,
                          b_.Filled({}, x.info, 0));
        case GateFunction::Softsign:
            return b_.Over(x, Affine(b_.Activate(Abs, x), 1, 1));
        default:
            constexpr armnn::ActivationFunction kSame[] = {Sigmoid,     TanH,     Linear,    ReLu,
                                                           BoundedReLu, SoftReLu, LeakyReLu, Elu};
            return b_.Activate({kSame[static_cast<size_t>(function)], alpha, beta}, x);
        }
    }

    Operand Squash(const GateActivation& activation, const Operand& sum) {
        return Activate(activation, Clipped(sum, d_.sumClip));
    }

    Operand Gru() {
        using enum RecurrentInput;
        const Operand& hidden = Input(Hidden);
        const Operand recalled = Recalled();
        const auto gate = [&](size_t which) {
            return Squash(d_.gates, b_.Plus(Gates(recalled, which), Gates(Input(Sums), which)));
        };
        const Operand reset = gate(1);
        const Operand kept = d_.Has(CandidateWeights) ? b_.Dense(b_.Times(hidden, reset), Input(CandidateWeights))
                                                      : b_.Times(Gates(recalled, 2), reset);
        const Operand candidate = Squash(d_.candidate, b_.Plus(kept, Gates(Input(Sums), 2)));
        const Operand change = b_.Minus(hidden, candidate);
        return b_.Plus(candidate, b_.Times(gate(0), change));
    }

    Operand Normalized(const Operand& sum, size_t gate) {
        using armnn::ReduceOperation;
        if (!d_.Has(RecurrentInput::NormScales)) {
            return sum;
        }
        constexpr float kEpsilon = 1e-8F;
        const Operand centred = b_.Minus(sum, b_.Reduce(ReduceOperation::Mean, sum, {1}));
        const Operand variance = b_.Reduce(ReduceOperation::Mean, b_.Times(centred, centred), {1});
        const Operand unit = b_.Times(centred, b_.Unary(armnn::UnaryOperation::Rsqrt, Affine(variance, 1, kEpsilon)));
        const Operand scaled = b_.Times(unit, RowOf(RecurrentInput::NormScales, gate));
        return b_.Plus(scaled, RowOf(RecurrentInput::NormBiases, gate));
    }

    Results Lstm() {
        using enum RecurrentInput;
        const Operand all = b_.Plus(Recalled(), Input(Sums));
        const auto open = [&](size_t gate, const Operand& cell) {
            const Operand sum = Gates(all, gate);
            return Squash(
                d_.gates,
                Normalized(d_.Has(Peepholes) ? b_.Plus(sum, b_.Times(cell, RowOf(Peepholes, gate))) : sum, gate));
        };
        const size_t last = gates_ - 1;
        const Operand given = open(d_.cell == CellKind::CifgLstm ? last - 1 : 0, Input(Cell));
        const Operand other = d_.cell == CellKind::Lstm ? open(last - 1, Input(Cell)) : Affine(given, -1, 1);
        const Operand& inputGate = d_.cell == CellKind::CifgLstm ? other : given;
        const Operand& forgetGate = d_.cell == CellKind::CifgLstm ? given : other;

        const Operand added = b_.Times(inputGate, Squash(d_.candidate, Normalized(Gates(all, last), last)));
        const Operand cell = Clipped(b_.Plus(b_.Times(forgetGate, Input(Cell)), added), d_.cellClip);
        const Operand outputGate = open(last - 2, cell);
        const Operand hidden = b_.Times(outputGate, Activate(d_.output, cell));
        if (!d_.Has(Projection)) {
            return {hidden, cell};
        }
        return {Clipped(b_.Dense(hidden, Input(Projection), Optional(ProjectionBias)), d_.projectionClip), cell};
    }

    Builder& b_;
    const RecurrentDescriptor& d_;
    const RecurrentInputs& inputs_;
    size_t gates_;
    Size units_;
};

void CheckDescriptor(const RecurrentDescriptor& d) {
    using enum RecurrentInput;
    RequireKnown(d.cell, "the kind of cell");
    for (const GateActivation& activation : {d.gates, d.candidate, d.output}) {
        RequireKnown(activation.function, "the activation");
    }
    const bool hasLstmsOwn = d.Has(Cell) || d.Has(Peepholes) || d.Has(NormScales) || d.Has(Projection);
    Require(d.inputs >> kRecurrentInputKinds == 0 && d.Has(Sums) && d.Has(Hidden) && d.Has(Weights) &&
                (d.IsLstm() ? d.Has(Cell) : !hasLstmsOwn) && d.Has(NormScales) == d.Has(NormBiases) &&
                (d.Has(Projection) || !d.Has(ProjectionBias)) && (d.cell == CellKind::Gru || !d.Has(CandidateWeights)),
            "its inputs don't suit a cell of the kind {}", armnn::NameOf(d.cell));
}

void CheckShapes(const RecurrentDescriptor& d, const RecurrentInputs& inputs) {
    using enum RecurrentInput;
    const Sizes sums = SizesOf(inputs.at(Sums));
    const Sizes hidden = SizesOf(inputs.at(Hidden));
    Require(sums.size() == 3 && hidden.size() == 2, "the sequence {} and the state {} must have 3 and 2 dimensions",
            sums, hidden);
    const size_t gates = GateCount(d.cell);
    const Size units = sums[2] / gates;
    Require((units > 0) & (hidden[1] > 0), "the cell has no units");
    const Size rows = d.Has(CandidateWeights) ? 2 * units : sums[2];
    const std::map<RecurrentInput, Sizes> shapes = {{Sums, {sums[0], sums[1], gates * units}},
                                                    {Hidden, {sums[1], hidden[1]}},
                                                    {Weights, {rows, hidden[1]}},
                                                    {Cell, {sums[1], units}},
                                                    {Mask, {sums[0], sums[1], 1}},
                                                    {Bias, {rows}},
                                                    {CandidateWeights, {units, units}},
                                                    {Peepholes, {gates - 1, units}},
                                                    {NormScales, {gates, units}},
                                                    {NormBiases, {gates, units}},
                                                    {Projection, {hidden[1], units}},
                                                    {ProjectionBias, {hidden[1]}}};

    const DataType type = inputs.at(Sums).info.GetDataType();
    Require(type == DataType::Float32 || type == DataType::Float64,
            "the sequence is {}, but must be Float32 or Float64", NameOf(type));
    for (const auto& [kind, operand] : inputs) {
        const bool isNarrow =
            (kind == Weights || kind == CandidateWeights || kind == Projection) && operand.info.IsQuantized();
        const DataType wanted = kind == Mask ? DataType::Boolean : type;
        Require(AreEqual(SizesOf(operand), shapes.at(kind)) & (isNarrow || operand.info.GetDataType() == wanted),
                "a state or some weights are {}, but must be {}{} for a batch of {} and {} units", operand,
                NameOf(wanted), shapes.at(kind), sums[1], units);
    }
}

/// A layer's step in a graph of its own, whose first tensors are the step's inputs.
SubgraphView BuildStep(const Layer& layer) {
    const auto& descriptor = layer.Parameters<RecurrentDescriptor>();
    RecurrentInputs inputs = NamedInputs(descriptor, layer.inputs);
    Graph graph;
    SubgraphView step;
    for (auto& [kind, operand] : inputs) {
        operand.id = graph.tensorCount++;
        if (VariesByStep(kind) || kind == RecurrentInput::Hidden || kind == RecurrentInput::Cell) {
            SetSizes(operand, SizesOf(operand).Part(VariesByStep(kind) ? 1 : 0, RankOf(operand)));
            operand.constant = nullptr;
            operand.info.SetConstant(false);
        }
        step.inputs.push_back(operand);
    }
    Builder b(graph, Folding::None());
    b.StandFor(layer);
    step.outputs = CellStep(b, descriptor, inputs).Build();
    step.layers = std::move(graph.layers);
    return step;
}

} // namespace

Results Recur(Builder& b, RecurrentDescriptor descriptor, const RecurrentInputs& inputs) {
    Layer layer{.type = LayerType::Recurrent};
    descriptor.inputs = BitsOf(inputs);
    for (const auto& [kind, operand] : inputs) {
        layer.inputs.push_back(operand);
    }
    layer.descriptor = Share(std::move(descriptor));
    layer.outputs.resize(RecurrentOutputCount(layer));
    return b.Append(std::move(layer));
}

Results RecurOnce(Builder& b, RecurrentDescriptor descriptor, RecurrentInputs inputs) {
    descriptor.inputs = BitsOf(inputs);
    CheckShapes(descriptor, inputs);
    Operand& sums = inputs.at(RecurrentInput::Sums);
    sums = b.Reshape(sums, SizesOf(sums).Part(1, 3));
    return CellStep(b, descriptor, inputs).Build();
}

GateActivation ActivationNumbered(uint32_t number) {
    using enum GateFunction;
    const std::map<uint32_t, GateActivation> functions = {
        {0, {Linear, 1, 0}},      {1, {ReLu}}, {2, {BoundedReLu, 1, -1}},
        {3, {BoundedReLu, 6, 0}}, {4, {TanH}}, {6, {Sigmoid}}};
    Require(
        functions.contains(number),
        "the activation must be none, ReLu, ReLu1, ReLu6, TanH or Sigmoid, which are 0, 1, 2, 3, 4 and 6, and not {}",
        number);
    return functions.at(number);
}

Operand StackedWeights(Builder& b, const std::vector<Operand>& matrices) {
    const auto isLargeAndNarrow = [](const Operand& matrix) {
        constexpr size_t kFewest = 64 * 64; // below this, floats stay in the first caches and are faster
        const TensorInfo& info = matrix.info;
        return matrix.constant && !matrix.HasFreeSize() && RankOf(matrix) == 2 && info.GetNumElements() > kFewest &&
               info.IsQuantized() && PlainType(info.GetDataType()) == DataType::Int8 &&
               info.GetQuantizationOffset() == 0 &&
               (!info.HasMultipleQuantizationScales() || info.GetQuantizationDim() == armnn::Optional(0U));
    };
    Results parts;
    if (std::ranges::all_of(matrices, isLargeAndNarrow)) {
        std::vector<float> scales;
        for (const Operand& matrix : matrices) {
            const std::vector<float> own = matrix.info.GetQuantizationScales();
            for (size_t row = 0; row < matrix.info.GetShape()[0]; ++row) {
                scales.push_back(own[row % own.size()]);
            }
            parts.push_back(b.Constant({matrix.info.GetShape(), DataType::Int8}, matrix.constant));
        }
        if (const Operand bytes = b.Concat(parts, 0); bytes.constant) {
            return b.Constant({bytes.info.GetShape(), DataType::QSymmS8, scales, 0}, bytes.constant);
        }
    }
    parts.resize(matrices.size());
    std::ranges::transform(matrices, parts.begin(), [&](const Operand& matrix) { return b.ToFloat(matrix); });
    return b.Concat(parts, 0);
}

size_t RecurrentInputCount(const Layer& layer) { return std::popcount(layer.Parameters<RecurrentDescriptor>().inputs); }

size_t RecurrentOutputCount(const Layer& layer) { return layer.Parameters<RecurrentDescriptor>().IsLstm() ? 3 : 2; }

std::vector<Operand> InferRecurrent(const Layer& layer) {
    const auto& descriptor = layer.Parameters<RecurrentDescriptor>();
    CheckDescriptor(descriptor);
    const RecurrentInputs inputs = NamedInputs(descriptor, layer.inputs);
    CheckShapes(descriptor, inputs);

    std::vector<Operand> outputs(layer.outputs.size(), {0, {{1}, layer.Input().GetDataType()}});
    const Sizes hidden = SizesOf(inputs.at(RecurrentInput::Hidden));
    SetSizes(outputs[0], {SizesOf(layer.inputs[0])[0], hidden[0], hidden[1]});
    SetSizes(outputs[1], hidden);
    if (descriptor.IsLstm()) {
        SetSizes(outputs[2], SizesOf(inputs.at(RecurrentInput::Cell)));
    }
    const Sizes next = SizesOf(BuildStep(layer).outputs[0]); // its layers check the rest
    Require(AreEqual(next, hidden), "the state is {}, but a step gives {}", hidden, next);
    return outputs;
}

SubgraphView StepOf(const Layer& recurrent) {
    SubgraphView step = BuildStep(recurrent);
    for (Layer& layer : step.layers) {
        if (layer.type == LayerType::FullyConnected) {
            layer.inputs[0].freeAxes =
                recurrent.inputs[1].freeAxes; // so that all batches share one layout of the weights
        }
    }
    return step;
}

Results LowerRecurrent(Builder& b, const Layer& layer) {
    constexpr size_t kMostSteps = 1 << 14;
    const auto& descriptor = layer.Parameters<RecurrentDescriptor>();
    const RecurrentInputs whole = NamedInputs(descriptor, layer.inputs);
    const Sizes sizes = SizesOf(layer.outputs[0]);
    if ((sizes[0] > kMostSteps).Decide()) {
        return {};
    }

    const auto steps = static_cast<size_t>(sizes[0].Number());
    RecurrentInputs inputs = whole;
    Results sequence(steps);
    for (size_t count = 0; count < steps; ++count) {
        const size_t time = descriptor.isReversed ? steps - 1 - count : count;
        for (auto& [kind, operand] : inputs) {
            if (VariesByStep(kind)) {
                operand = b.Reshape(b.SliceAxis(whole.at(kind), 0, time, 1), SizesOf(whole.at(kind)).Part(1, 3));
            }
        }
        const Results next = CellStep(b, descriptor, inputs).Build();
        sequence[time] = inputs[RecurrentInput::Hidden] = next[0];
        if (descriptor.IsLstm()) {
            inputs[RecurrentInput::Cell] = next[1];
        }
    }
    Results results = {steps == 0 ? b.Filled(sizes, layer.Input(), 0) : b.Concat(sequence, 0),
                       inputs[RecurrentInput::Hidden]};
    if (descriptor.IsLstm()) {
        results.push_back(inputs[RecurrentInput::Cell]);
    }
    return results;
}

bool IsLongRecurrence(const Layer& layer) {
    constexpr size_t kFewSteps = 4;
    return layer.type == LayerType::Recurrent && !(SizesOf(layer.inputs[0])[0] <= kFewSteps).IsSure();
}

} // namespace tenon
