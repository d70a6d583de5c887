#include "ops/Inference.hpp"
#include "ops/Lowerings.hpp"
#include "ops/Operators.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>
#include <map>

// An LSTM is unrolled over its sequence, and computed in floats whatever its tensors' types.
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

class Cell {
public:
    Cell(Builder& b, const Layer& layer)
        : b_(b),
          d_(layer.Parameters<LstmDescriptor>()),
          output_(b.ToFloat(layer.inputs[1])),
          state_(b.ToFloat(layer.inputs[2])) {
        Require(RankOf(output_) == 2 && RankOf(state_) == 2, "the states are {} and {}, but must have 2 dimensions",
                output_, state_);
        size_t slot = 3;
        for (const LstmConstant& constant : LstmConstants(d_)) {
            // An integer bias has a scale, though its type has none.
            const Operand& given = layer.inputs[slot++];
            const bool isScaled = IsIntegerType(given.info.GetDataType());
            Require(!isScaled || given.info.GetQuantizationScale() > 0, "{} is {}, and needs a scale", constant.name,
                    given);
            constants_[constant.name] =
                isScaled ? b.Times(b.ToFloat(given), b.Scalar(given.info.GetQuantizationScale())) : b.ToFloat(given);
        }
        recurrentWeights_ = Stacked("RecurrentTo", "Weights");
    }

    /// The part of all gates that doesn't depend on the state, for any number of steps at once.
    Operand Prepare(const Operand& inputs) {
        Results biases;
        for (const std::string& gate : Gates()) {
            biases.push_back(BiasOf(gate));
        }
        return b_.Dense(b_.ToFloat(inputs), Stacked("InputTo", "Weights"),
                        d_.m_LayerNormEnabled ? std::nullopt : std::optional(b_.Concat(biases, 0)));
    }

    const Operand& Step(const Operand& prepared) {
        const Operand sums = b_.Plus(b_.Dense(output_, recurrentWeights_), prepared);
        const Size units = SizesOf(state_)[1];
        Require(AreEqual(SizesOf(sums), {SizesOf(state_)[0], units * Gates().size()}),
                "the weights and the input don't suit a cell state of {}", state_);
        std::map<std::string, Operand> gates;
        for (const std::string& gate : Gates()) {
            gates.emplace(gate, b_.SliceAxis(sums, 1, gates.size() * units, units));
        }

        const Operand forget = Open("Forget", gates["Forget"]);
        const Operand input = d_.m_CifgEnabled ? b_.Minus(b_.Scalar(1), forget) : Open("Input", gates["Input"]);
        const Operand candidate = Squash(Normalized("Cell", gates["Cell"]));
        const Operand kept = b_.Times(forget, state_);
        state_ = Clipped(b_.Plus(kept, b_.Times(input, candidate)), d_.m_ClippingThresCell);
        const Operand shown = Open("Output", gates["Output"]);
        output_ = b_.Times(shown, Squash(state_));
        if (d_.m_ProjectionEnabled) {
            output_ = Clipped(b_.Dense(output_, constants_["ProjectionWeights"], constants_["ProjectionBias"]),
                              d_.m_ClippingThresProj);
        }
        return output_;
    }

    const Operand& Output() const { return output_; }
    const Operand& State() const { return state_; }

private:
    std::vector<std::string> Gates() const {
        std::vector<std::string> gates = {"Forget", "Cell", "Output"};
        if (!d_.m_CifgEnabled) {
            gates.emplace_back("Input");
        }
        return gates;
    }

    Operand Stacked(const char* prefix, const char* suffix) {
        Results parts;
        for (const std::string& gate : Gates()) {
            parts.push_back(constants_[fmt::format("{}{}{}", prefix, gate, suffix)]);
        }
        return b_.Concat(parts, 0);
    }

    Operand BiasOf(const std::string& gate) { return constants_[gate + (gate == "Cell" ? "Bias" : "GateBias")]; }

    Operand Normalized(const std::string& gate, const Operand& sum) {
        if (!d_.m_LayerNormEnabled) {
            return sum;
        }
        const Operand centred = b_.Minus(sum, b_.Reduce(ReduceOperation::Mean, sum, {1}));
        const Operand variance = b_.Reduce(ReduceOperation::Mean, b_.Times(centred, centred), {1});
        const Operand unit = b_.Times(centred, b_.Unary(UnaryOperation::Rsqrt, b_.Plus(variance, b_.Scalar(1e-8F))));
        return b_.Plus(b_.Times(unit, constants_[gate + "LayerNormWeights"]), BiasOf(gate));
    }

    Operand Open(const std::string& gate, const Operand& sum) {
        const Operand peeped = d_.m_PeepholeEnabled
                                   ? b_.Plus(sum, b_.Times(state_, constants_[fmt::format("CellTo{}Weights", gate)]))
                                   : sum;
        return b_.Activate(ActivationFunction::Sigmoid, Normalized(gate, peeped));
    }

    Operand Squash(const Operand& x) {
        const std::map<uint32_t, ActivationDescriptor> functions = {{0, {ActivationFunction::Linear, 1, 0}},
                                                                    {1, ActivationFunction::ReLu},
                                                                    {3, {ActivationFunction::BoundedReLu, 6, 0}},
                                                                    {4, {ActivationFunction::TanH, 1, 1}},
                                                                    {6, ActivationFunction::Sigmoid}};
        Require(functions.contains(d_.m_ActivationFunc), "the activation {} is none of 0, 1, 3, 4 and 6",
                d_.m_ActivationFunc);
        return b_.Activate(functions.at(d_.m_ActivationFunc), x);
    }

    Operand Clipped(const Operand& x, float bound) {
        return bound > 0 ? b_.Activate({ActivationFunction::BoundedReLu, bound, -bound}, x) : x;
    }

    Builder& b_;
    const LstmDescriptor& d_;
    Operand output_;
    Operand state_;
    std::map<std::string, Operand> constants_;
    Operand recurrentWeights_;
};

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
    constexpr size_t kMostSteps = 4096;
    const Sizes in = SizesOf(layer.inputs[0]);
    const bool isSequence = layer.type == LayerType::UnidirectionalSequenceLstm;
    Require(in.size() == (isSequence ? 3 : 2), "the input {} must have {} dimensions", in, isSequence ? 3 : 2);
    RequireFloatOrQuantized(layer.Input());
    Cell cell(b, layer);
    const Operand prepared = cell.Prepare(layer.inputs[0]);
    if (!isSequence) {
        cell.Step(prepared);
        return {b.Filled(SizesOf(prepared), {}, 0), cell.Output(), cell.State(), cell.Output()};
    }

    const size_t timeAxis = layer.Parameters<LstmDescriptor>().m_TimeMajor ? 0 : 1;
    const auto steps = static_cast<size_t>(in[timeAxis].Number());
    Require(steps > 0 && steps <= kMostSteps, "the sequence has {} steps, but must have 1 to {}", steps, kMostSteps);
    Results outputs;
    for (size_t step = 0; step < steps; ++step) {
        const Operand& output =
            cell.Step(b.Reshape(b.SliceAxis(prepared, timeAxis, step, 1), {in[1 - timeAxis], SizesOf(prepared)[2]}));
        Sizes dims = SizesOf(output);
        dims.insert(dims.begin() + static_cast<ptrdiff_t>(timeAxis), 1);
        outputs.push_back(b.Reshape(output, dims));
    }
    return {cell.Output(), cell.State(), b.Concat(outputs, timeAxis)};
}

} // namespace tenon
