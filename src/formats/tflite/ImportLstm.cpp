#include "formats/tflite/Builtins.hpp"
#include "ops/Operators.hpp"

#include <tenon/Elements.hpp>

// The inputs are the sequence, 17 kinds of weights, the two states, and 4 kinds of weights for normalization.
namespace tenon::tflite {
namespace {

// Slots of inputs. Where there is one for each gate, it is the first of four.
constexpr size_t kInputWeights = 1;
constexpr size_t kOutputPeephole = 11;
constexpr size_t kGateBiases = 12;
constexpr size_t kProjectionWeights = 16;
constexpr size_t kProjectionBias = 17;
constexpr size_t kOutputState = 18; // the cell state follows
constexpr size_t kNormWeights = 20;

size_t SlotOf(const LstmConstant& constant) { return constant.place + (constant.place + 1 < kOutputState ? 1 : 3); }

/// What a step of an integer bias is worth. TFLite adds the bias to a sum of products, whatever scale the file gives
/// it.
float BiasScale(const Importer& in, size_t slot) {
    if (slot == kProjectionBias) {
        constexpr size_t kHiddenState = 4;
        const float hidden = in.IntermediateScale(kHiddenState);
        return hidden > 0 ? hidden * in.InputScale(kProjectionWeights) : in.InputScale(slot);
    }
    const size_t gate = slot - kGateBiases;
    if (in.HasInput(kNormWeights + gate)) {
        constexpr float kNormalizedStep = 0x1p-10F;
        return kNormalizedStep * in.InputScale(kNormWeights + gate);
    }
    return in.InputScale(0) * in.InputScale(kInputWeights + gate);
}

/// Weights or a bias, of floats or of a quantized type.
Operand RealsAt(Importer& in, size_t slot) {
    const bool isOfFloats = IsFloatType(in.Input(0).info.GetDataType());
    Operand given = isOfFloats ? in.HybridWeights(slot) : in.Input(slot);
    if (!IsIntegerType(given.info.GetDataType())) {
        return given;
    }
    const bool isBias = slot == kProjectionBias || (slot >= kGateBiases && slot < kProjectionWeights);
    const float scale = isBias && !isOfFloats ? BiasScale(in, slot) : in.InputScale(slot);
    Require(scale > 0, "input {} is of integers, and the file doesn't give their scale", slot);
    return in.Times(in.ToFloat(given), in.Scalar(scale));
}

/// Where one LSTM's inputs are. A bidirectional operator has two, without weights for normalization.
struct LstmSlots {
    size_t shift = 0; ///< of the weights and biases
    size_t outputState = kOutputState;
    bool mayNormalize = true;
    std::optional<size_t> auxiliaryWeights = {}; ///< the first of four, for more inputs that `x` ends with
};

Operand ConstantAt(Importer& in, const LstmConstant& constant, const LstmSlots& slots, Size outputs) {
    const size_t slot = SlotOf(constant);
    if (slot == kProjectionBias && !in.HasInput(slot + slots.shift)) {
        return in.Filled({outputs}, {}, 0);
    }
    Operand own = RealsAt(in, slot + slots.shift);
    if (!slots.auxiliaryWeights || slot >= kInputWeights + 4) {
        return own;
    }
    return in.Concat({in.ToFloat(own), in.ToFloat(RealsAt(in, *slots.auxiliaryWeights + slot - kInputWeights))}, 1);
}

/// `x` has three dimensions.
template <typename Table>
Operand AddLstm(Importer& in, const Table& options, const Operand& x, bool isTimeMajor, const LstmSlots& slots = {}) {
    armnn::LstmDescriptor descriptor;
    descriptor.m_ActivationFunc = static_cast<uint32_t>(options.activation);
    descriptor.m_ClippingThresCell = options.cell_clip;
    descriptor.m_ClippingThresProj = options.projection_clip;
    descriptor.m_TimeMajor = isTimeMajor;
    descriptor.m_CifgEnabled = !in.HasInput(kInputWeights + slots.shift);
    descriptor.m_PeepholeEnabled = in.HasInput(kOutputPeephole + slots.shift);
    descriptor.m_ProjectionEnabled = in.HasInput(kProjectionWeights + slots.shift);
    descriptor.m_LayerNormEnabled = slots.mayNormalize && in.HasInput(kNormWeights + 1);

    Require(RankOf(x) == 3, "the input {} must have 3 dimensions", x);
    const Size batch = SizesOf(x)[isTimeMajor ? 1 : 0];
    Layer layer{LayerType::UnidirectionalSequenceLstm,
                Share(descriptor),
                {x, in.Variable(slots.outputState, batch), in.Variable(slots.outputState + 1, batch)}};
    layer.outputs = {{0, layer.Input(1)}, {0, layer.Input(2)}, {0, in.OutputType()}};
    for (Operand& output : layer.outputs) {
        output.info.SetShape(armnn::TensorShape(armnn::Dimensionality::NotSpecified));
    }
    const Size outputs = SizesOf(layer.inputs[1])[AxisOf(-1, layer.inputs[1])];
    for (const LstmConstant& constant : LstmConstants(descriptor)) {
        layer.inputs.push_back(ConstantAt(in, constant, slots, outputs));
    }
    const std::vector<Operand> results = in.Append(std::move(layer));
    in.Update(slots.outputState, results[0]);
    in.Update(slots.outputState + 1, results[1]);
    return results[2];
}

} // namespace

void ImportSequenceLstm(Importer& in) {
    const auto options = in.Options<SequenceLstmOptions>();
    Require(!options.diagonal_recurrence, "diagonal recurrent weights are not supported");
    in.Yield(AddLstm(in, options, in.Input(0), options.time_major));
}

void ImportLstm(Importer& in) {
    const auto options = in.Options<LstmOptions>();
    Require(!options.is_basic_kernel, "the basic kernel, with 5 inputs, is not supported");
    Sizes dims = SizesOf(in.Input(0));
    dims.insert(dims.begin(), 1);
    const Operand result = AddLstm(in, options, in.Reshape(in.Input(0), dims), true);
    in.Yield(in.Reshape(result, Squeezed(SizesOf(result), {0})));
}

/// The inputs are the sequence, 17 kinds of weights for each direction, the four states, an auxiliary sequence, and its
/// four weights for each direction.
void ImportBidirectionalLstm(Importer& in) {
    constexpr size_t kStates = 35;
    constexpr size_t kAuxiliaryInput = 39;
    const auto options = in.Options<BidirectionalLstmOptions>();
    Require(IsFloatType(in.Input(0).info.GetDataType()), "the input is {}, but must be of floats", in.Input(0));
    const bool hasAuxiliaryWeights = in.HasInput(kAuxiliaryInput + 2);
    const auto reversed = [&](const Operand& x) {
        return in.Add(LayerType::ReverseV2, armnn::NullDescriptor(),
                      {x, in.Integers({1}, {options.time_major ? 0 : 1})});
    };
    std::vector<Operand> results;
    for (const size_t direction : {0, 1}) {
        const LstmSlots slots{.shift = direction * kProjectionBias,
                              .outputState = kStates + 2 * direction,
                              .mayNormalize = false,
                              .auxiliaryWeights = hasAuxiliaryWeights
                                                      ? std::optional(kAuxiliaryInput + 1 + 4 * direction)
                                                      : std::nullopt};
        const Operand x = SequenceOfDirection(in, direction, kAuxiliaryInput, hasAuxiliaryWeights);
        const Operand y = AddLstm(in, options, direction == 0 ? x : reversed(x), options.time_major, slots);
        results.push_back(direction == 0 ? y : reversed(y));
    }
    in.Yield(options.merges_outputs ? std::vector{in.Concat(results, 2)} : results);
}

} // namespace tenon::tflite
