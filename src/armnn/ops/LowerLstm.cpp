#include "ops/Inference.hpp"
#include "ops/Lowerings.hpp"
#include "ops/Operators.hpp"
#include "ops/Recurrent.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>
#include <map>

// Arm NN's LSTMs as a Recurrent layer. They are computed in floats whatever their tensors' types.
namespace tenon {
namespace {

using namespace armnn;

/// In the order of TFLite's inputs.
#define TENON_LSTM_CONSTANT(name) \
    LstmConstant { #name, &LstmInputParams::m_##name, &LstmInputParamsInfo::m_##name }
constexpr LstmConstant kLstmConstants[] = {
    TENON_LSTM_CONSTANT(InputToInputWeights),     TENON_LSTM_CONSTANT(InputToForgetWeights),
    TENON_LSTM_CONSTANT(InputToCellWeights),      TENON_LSTM_CONSTANT(InputToOutputWeights),
    TENON_LSTM_CONSTANT(RecurrentToInputWeights), TENON_LSTM_CONSTANT(RecurrentToForgetWeights),
    TENON_LSTM_CONSTANT(RecurrentToCellWeights),  TENON_LSTM_CONSTANT(RecurrentToOutputWeights),
    TENON_LSTM_CONSTANT(CellToInputWeights),      TENON_LSTM_CONSTANT(CellToForgetWeights),
    TENON_LSTM_CONSTANT(CellToOutputWeights),     TENON_LSTM_CONSTANT(InputGateBias),
    TENON_LSTM_CONSTANT(ForgetGateBias),          TENON_LSTM_CONSTANT(CellBias),
    TENON_LSTM_CONSTANT(OutputGateBias),          TENON_LSTM_CONSTANT(ProjectionWeights),
    TENON_LSTM_CONSTANT(ProjectionBias),          TENON_LSTM_CONSTANT(InputLayerNormWeights),
    TENON_LSTM_CONSTANT(ForgetLayerNormWeights),  TENON_LSTM_CONSTANT(CellLayerNormWeights),
    TENON_LSTM_CONSTANT(OutputLayerNormWeights)};
#undef TENON_LSTM_CONSTANT

/// An LSTM's constants by their names in LstmInputParams, and joined as a Recurrent layer takes them.
class LstmWeights {
public:
    LstmWeights(Builder& b, const Layer& layer) : b_(b), gates_{"Input", "Output", "Forget", "Cell"} {
        const auto& descriptor = layer.Parameters<LstmDescriptor>();
        if (descriptor.m_CifgEnabled) {
            gates_.erase(gates_.begin());
        }
        size_t slot = 3;
        for (const LstmConstant& constant : LstmConstants(descriptor)) {
            // An integer bias has a scale, though its type has none.
            const Operand& given = layer.inputs[slot++];
            const bool isScaled = IsIntegerType(given.info.GetDataType());
            Require(!isScaled || given.info.GetQuantizationScale() > 0, "{} is {}, and needs a scale", constant.name,
                    given);
            constants_[constant.name] =
                isScaled ? b.Times(b.ToFloat(given), b.Scalar(given.info.GetQuantizationScale())) : given;
        }
    }

    Operand Named(const std::string& name) const { return constants_.at(name); }

    Operand Matrices(const std::string& prefix) const {
        Results parts;
        for (const std::string& gate : gates_) {
            parts.push_back(Named(prefix + gate + "Weights"));
        }
        return StackedWeights(b_, parts);
    }

    /// A row for each gate that has such a vector.
    Operand Vectors(const std::string& prefix, const std::string& suffix) const {
        Results rows;
        for (const std::string& gate : gates_) {
            const auto found =
                constants_.find(prefix + gate + (gate != "Cell" && suffix == "Bias" ? "GateBias" : suffix));
            if (found != constants_.end()) {
                rows.push_back(b_.Reshape(b_.ToFloat(found->second), {1, CountOf(found->second)}));
            }
        }
        return b_.Concat(rows, 0);
    }

private:
    Builder& b_;
    std::vector<std::string> gates_;
    std::map<std::string, Operand> constants_;
};

/// `x` is [steps, batch, inputs].
RecurrentInputs InputsOfLstm(Builder& b, const Layer& layer, const Operand& x) {
    using enum RecurrentInput;
    const auto& d = layer.Parameters<LstmDescriptor>();
    const LstmWeights weights(b, layer);
    const Operand biases = weights.Vectors("", "Bias");
    const std::optional<Operand> bias =
        d.m_LayerNormEnabled ? std::nullopt : std::optional(b.Reshape(biases, {CountOf(biases)}));
    RecurrentInputs inputs = {{Sums, b.Dense(b.ToFloat(x), weights.Matrices("InputTo"), bias)},
                              {Hidden, b.ToFloat(layer.inputs[1])},
                              {Weights, weights.Matrices("RecurrentTo")},
                              {Cell, b.ToFloat(layer.inputs[2])}};
    if (d.m_PeepholeEnabled) {
        inputs[Peepholes] = weights.Vectors("CellTo", "Weights");
    }
    if (d.m_LayerNormEnabled) {
        inputs[NormScales] = weights.Vectors("", "LayerNormWeights");
        inputs[NormBiases] = biases;
    }
    if (d.m_ProjectionEnabled) {
        const Operand projectionBias = b.ToFloat(weights.Named("ProjectionBias"));
        inputs[Projection] = StackedWeights(b, {weights.Named("ProjectionWeights")});
        inputs[ProjectionBias] = b.Widened(b.Reshape(projectionBias, {CountOf(projectionBias)}), x);
    }
    return inputs;
}

} // namespace

std::vector<LstmConstant> LstmConstants(const LstmDescriptor& descriptor) {
    std::vector<LstmConstant> needed;
    for (LstmConstant constant : kLstmConstants) {
        const std::string_view name = constant.name;
        const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
        const bool isOfInputGate = has("ToInput") || name == "InputGateBias" || name == "InputLayerNormWeights";
        constant.place = static_cast<size_t>(std::ranges::find(kLstmConstants, constant.member, &LstmConstant::member) -
                                             kLstmConstants);
        if ((!isOfInputGate || !descriptor.m_CifgEnabled) && (!has("CellTo") || descriptor.m_PeepholeEnabled) &&
            (!has("Projection") || descriptor.m_ProjectionEnabled) &&
            (!has("LayerNorm") || descriptor.m_LayerNormEnabled)) {
            needed.push_back(constant);
        }
    }
    return needed;
}

Results LowerLstm(Builder& b, const Layer& layer) {
    const auto& d = layer.Parameters<LstmDescriptor>();
    const Operand& x = layer.inputs[0];
    const Sizes in = SizesOf(x);
    const bool isSequence = layer.type == LayerType::UnidirectionalSequenceLstm;
    Require(in.size() == (isSequence ? 3 : 2), "the input {} must have {} dimensions", in, isSequence ? 3 : 2);
    RequireFloatOrQuantized(layer.Input());

    RecurrentDescriptor cell;
    cell.cell = d.m_CifgEnabled ? CellKind::CifgLstm : CellKind::Lstm;
    cell.candidate = cell.output = ActivationNumbered(d.m_ActivationFunc);
    cell.cellClip = d.m_ClippingThresCell;
    cell.projectionClip = d.m_ClippingThresProj;
    const auto swapped = [&](const Operand& y) { return d.m_TimeMajor ? y : b.Transpose(y, {1, 0, 2}); };
    const RecurrentInputs inputs = InputsOfLstm(b, layer, isSequence ? swapped(x) : b.Reshape(x, {1, in[0], in[1]}));
    if (isSequence) {
        const Results results = Recur(b, cell, inputs);
        return {results[1], results[2], swapped(results[0])};
    }
    const Operand scratch = b.Filled(SizesOf(inputs.at(RecurrentInput::Sums)).Part(1, 3), {}, 0);
    const Results states = RecurOnce(b, cell, inputs);
    return {scratch, states[0], states[1], states[0]};
}

} // namespace tenon
