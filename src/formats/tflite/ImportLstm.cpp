#include "formats/tflite/Builtins.hpp"
#include "ops/Operators.hpp"

#include <tenon/Elements.hpp>

// The inputs are the sequence, 17 kinds of weights, the two states, and 4 kinds of weights for normalization.
namespace tenon::tflite {
namespace {

// Slots of inputs. Where there is one for each gate, it is the first of four.
constexpr size_t kInputWeights = 1;
constexpr size_t kGateBiases = 12;
constexpr size_t kProjectionWeights = 16;
constexpr size_t kProjectionBias = 17;
constexpr size_t kOutputState = 18;
constexpr size_t kCellState = 19;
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

/// `x` has three dimensions.
template <typename Table>
Operand Recur(Importer& in, const Table& options, const Operand& x, bool isTimeMajor) {
    armnn::LstmDescriptor descriptor;
    descriptor.m_ActivationFunc = static_cast<uint32_t>(options.activation);
    descriptor.m_ClippingThresCell = options.cell_clip;
    descriptor.m_ClippingThresProj = options.projection_clip;
    descriptor.m_TimeMajor = isTimeMajor;
    descriptor.m_CifgEnabled = !in.HasInput(kInputWeights);
    descriptor.m_PeepholeEnabled = in.HasInput(11);
    descriptor.m_ProjectionEnabled = in.HasInput(kProjectionWeights);
    descriptor.m_LayerNormEnabled = in.HasInput(kNormWeights + 1);

    Require(RankOf(x) == 3, "the input {} must have 3 dimensions", x);
    const Size batch = SizesOf(x)[isTimeMajor ? 1 : 0];
    Layer layer{LayerType::UnidirectionalSequenceLstm,
                Share(descriptor),
                {x, in.Variable(kOutputState, batch), in.Variable(kCellState, batch)}};
    layer.outputs = {{0, layer.Input(1)}, {0, layer.Input(2)}, {0, in.OutputType()}};
    for (const LstmConstant& constant : LstmConstants(descriptor)) {
        const bool isLeftOut =
            constant.member == &armnn::LstmInputParams::m_ProjectionBias && !in.HasInput(SlotOf(constant));
        layer.inputs.push_back(isLeftOut ? in.Filled({layer.Input(1).GetShape()[1]}, {}, 0)
                                         : RealsAt(in, SlotOf(constant)));
    }
    const std::vector<Operand> results = in.Append(std::move(layer));
    in.Update(kOutputState, results[0]);
    in.Update(kCellState, results[1]);
    return results[2];
}

} // namespace

void ImportSequenceLstm(Importer& in) {
    const auto options = in.Options<SequenceLstmOptions>();
    Require(!options.diagonal_recurrence, "diagonal recurrent weights are not supported");
    in.Yield(Recur(in, options, in.Input(0), options.time_major));
}

void ImportLstm(Importer& in) {
    const auto options = in.Options<LstmOptions>();
    Require(!options.is_basic_kernel, "the basic kernel, with 5 inputs, is not supported");
    Sizes dims = SizesOf(in.Input(0));
    dims.insert(dims.begin(), 1);
    const Operand result = Recur(in, options, in.Reshape(in.Input(0), dims), true);
    in.Yield(in.Reshape(result, Squeezed(SizesOf(result), {0})));
}

} // namespace tenon::tflite
