#include "formats/tflite/Builtins.hpp"
#include "ops/Operators.hpp"

// The inputs are the sequence, 17 kinds of weights, the two states, and 4 kinds of weights for normalization.
namespace tenon::tflite {
namespace {

constexpr size_t kOutputState = 18;
constexpr size_t kCellState = 19;

size_t SlotOf(const LstmConstant& constant) { return constant.place + (constant.place + 1 < kOutputState ? 1 : 3); }

/// `x` has three dimensions.
template <typename Table>
Operand Recur(Importer& in, const Table& options, const Operand& x, bool isTimeMajor) {
    armnn::LstmDescriptor descriptor;
    descriptor.m_ActivationFunc = static_cast<uint32_t>(options.activation);
    descriptor.m_ClippingThresCell = options.cell_clip;
    descriptor.m_ClippingThresProj = options.projection_clip;
    descriptor.m_TimeMajor = isTimeMajor;
    descriptor.m_CifgEnabled = !in.HasInput(1);
    descriptor.m_PeepholeEnabled = in.HasInput(11);
    descriptor.m_ProjectionEnabled = in.HasInput(16);
    descriptor.m_LayerNormEnabled = in.HasInput(21);

    Require(DimsOf(x).size() == 3, "the input {} must have 3 dimensions", ToString(x.info));
    const size_t batch = DimsOf(x)[isTimeMajor ? 1 : 0];
    Layer layer{LayerType::UnidirectionalSequenceLstm,
                Share(descriptor),
                {x, in.Variable(kOutputState, batch), in.Variable(kCellState, batch)}};
    layer.outputs = {{0, layer.Input(1)}, {0, layer.Input(2)}, {0, in.OutputType()}};
    for (const LstmConstant& constant : LstmConstants(descriptor)) {
        const bool isLeftOut =
            constant.member == &armnn::LstmInputParams::m_ProjectionBias && !in.HasInput(SlotOf(constant));
        layer.inputs.push_back(isLeftOut ? in.Filled({layer.Input(1).GetShape()[1]}, {}, 0)
                                         : in.RealInput(SlotOf(constant)));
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
    Dims dims = DimsOf(in.Input(0));
    dims.insert(dims.begin(), 1);
    const Operand result = Recur(in, options, in.Reshape(in.Input(0), dims), true);
    in.Yield(in.Reshape(result, Squeezed(DimsOf(result), {0})));
}

} // namespace tenon::tflite
