#include "ops/Inference.hpp"
#include "ops/Lowerings.hpp"
#include "ops/Operators.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>
#include <map>

// QLstm and QuantizedLstm are one step of an Lstm in floats. What is theirs is the units of their biases, and that
// their states saturate where their types do.
namespace tenon {
namespace {

using LstmTensors = std::map<std::string, Operand>; // by the names of LstmInputParams' members

/// What 1 means in an integer bias. The layers define that, whatever scale the bias itself has.
float UnitOfBias(const Layer& layer, const std::string& name, const LstmTensors& tensors) {
    const auto scaleOf = [&](const std::string& other) { return tensors.at(other).info.GetQuantizationScale(); };
    if (name == "ProjectionBias") {
        return layer.Parameters<armnn::QLstmDescriptor>().m_HiddenStateScale * scaleOf("ProjectionWeights");
    }
    const std::string gate = name.substr(0, std::min(name.find("Gate"), name.find("Bias")));
    if (tensors.contains(gate + "LayerNormWeights")) {
        constexpr float kStepsOfNormalizedOne = 1024;
        return scaleOf(gate + "LayerNormWeights") / kStepsOfNormalizedOne;
    }
    return layer.Input().GetQuantizationScale() * scaleOf("InputTo" + gate + "Weights");
}

LstmTensors WithRealBiases(Builder& b, const Layer& layer, const armnn::LstmDescriptor& descriptor) {
    LstmTensors tensors;
    size_t slot = ConnectedInputCount(layer);
    for (const LstmConstant& constant : LstmConstants(descriptor)) {
        const Operand& tensor = tensors[constant.name] = layer.inputs[slot++];
        Require(!tensor.info.HasMultipleQuantizationScales(), "{} must have one scale", constant.name);
    }
    for (auto& [name, tensor] : tensors) {
        if (name.ends_with("Bias") && IsIntegerType(tensor.info.GetDataType())) {
            tensor = b.Times(b.ToFloat(tensor), b.Scalar(UnitOfBias(layer, name, tensors)));
        }
    }
    return tensors;
}

/// Arm NN runs a QuantizedLstm as the Compute Library and NNAPI do: each gate multiplies the row [input, last output]
/// by the matrix [recurrent weights, input weights]. The two orders differ, so a weight's name doesn't say what it
/// meets.
void RegroupWeights(Builder& b, LstmTensors& tensors) {
    for (const std::string gate : {"Input", "Forget", "Cell", "Output"}) {
        Operand& ofInput = tensors.at("InputTo" + gate + "Weights");
        Operand& ofOutput = tensors.at("RecurrentTo" + gate + "Weights");
        Require(RankOf(ofInput) == 2 && RankOf(ofOutput) == 2, "the weights must have 2 dimensions");
        const auto inputs = SizesOf(ofInput)[1];
        const auto outputs = SizesOf(ofOutput)[1];
        const Operand joined = b.Concat({b.ToFloat(ofOutput), b.ToFloat(ofInput)}, 1);
        ofInput = b.SliceAxis(joined, 1, 0, inputs);
        ofOutput = b.SliceAxis(joined, 1, inputs, outputs);
    }
}

Operand ProjectHiddenState(Builder& b, Operand hidden, const armnn::QLstmDescriptor& descriptor,
                           const LstmTensors& tensors) {
    const auto clip = [&](const Operand& x, float lowest, float highest) {
        return b.Activate({armnn::ActivationFunction::BoundedReLu, highest, lowest}, x);
    };
    if (const float scale = descriptor.m_HiddenStateScale; scale > 0) {
        const auto zero = static_cast<float>(descriptor.m_HiddenStateZeroPoint);
        hidden = clip(hidden, (INT8_MIN - zero) * scale, (INT8_MAX - zero) * scale);
    }
    const Operand output =
        b.Dense(hidden, b.ToFloat(tensors.at("ProjectionWeights")), b.ToFloat(tensors.at("ProjectionBias")));
    const float bound = descriptor.m_ProjectionClip;
    return bound > 0 ? clip(output, -bound, bound) : output;
}

} // namespace

armnn::LstmDescriptor AsLstmDescriptor(LayerType type, const armnn::BaseDescriptor& descriptor) {
    if (type != LayerType::QLstm && type != LayerType::QuantizedLstm) {
        return dynamic_cast<const armnn::LstmDescriptor&>(descriptor);
    }
    constexpr uint32_t kTanH = 4;
    armnn::LstmDescriptor lstm;
    lstm.m_ActivationFunc = kTanH;
    lstm.m_CifgEnabled = false;
    if (const auto* given = dynamic_cast<const armnn::QLstmDescriptor*>(&descriptor)) {
        lstm.m_ClippingThresCell = given->m_CellClip;
        lstm.m_CifgEnabled = given->m_CifgEnabled;
        lstm.m_PeepholeEnabled = given->m_PeepholeEnabled;
        lstm.m_ProjectionEnabled = given->m_ProjectionEnabled;
        lstm.m_LayerNormEnabled = given->m_LayerNormEnabled;
    }
    return lstm;
}

Results LowerQuantizedLstm(Builder& b, const Layer& layer) {
    const bool isQLstm = layer.type == LayerType::QLstm;
    const Operand& lastOutput = layer.inputs[isQLstm ? 1 : 2];
    const Operand& lastCell = layer.inputs[isQLstm ? 2 : 1];
    armnn::LstmDescriptor descriptor = AsLstmDescriptor(layer.type, *layer.descriptor);
    LstmTensors tensors = WithRealBiases(b, layer, descriptor);
    if (!isQLstm) {
        RegroupWeights(b, tensors);
    }

    if (lastCell.info.IsQuantized()) {
        const auto steps = static_cast<float>(RangeOf(lastCell.info.GetDataType()).highest + 1);
        const float largest = steps * lastCell.info.GetQuantizationScale();
        float& bound = descriptor.m_ClippingThresCell;
        bound = bound > 0 ? std::min(bound, largest) : largest;
    }
    const bool projects = std::exchange(descriptor.m_ProjectionEnabled, false);
    Layer lstm{
        .type = LayerType::Lstm, .descriptor = Share(descriptor), .inputs = {layer.inputs[0], lastOutput, lastCell}};
    for (const LstmConstant& constant : LstmConstants(descriptor)) {
        lstm.inputs.push_back(tensors.at(constant.name));
    }
    const Results step = LowerLstm(b, lstm); // scratch, output, cell state and output
    const Operand output =
        projects ? ProjectHiddenState(b, step[1], layer.Parameters<armnn::QLstmDescriptor>(), tensors) : step[1];

    // A state whose type is not declared keeps the one that it had.
    const auto result = [&](size_t slot, const Operand& value, const Operand& last) {
        return b.As(value, IsSet(layer.Output(slot)) ? layer.Output(slot) : last.info);
    };
    if (isQLstm) {
        return {result(0, output, lastOutput), result(1, step[2], lastCell), result(2, output, lastOutput)};
    }
    return {result(0, step[2], lastCell), result(1, output, lastOutput)};
}

} // namespace tenon
