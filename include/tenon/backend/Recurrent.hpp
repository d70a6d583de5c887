#pragma once

#include "Subgraph.hpp"

#include <functional>

// A Recurrent layer runs one cell over a sequence, in one direction. The product of the inputs with their weights is
// not part of it: an ordinary FullyConnected layer does that for all steps at once.
namespace tenon {

/// The gates' sums lie side by side in the order that is given here.
enum class CellKind {
    Rnn,             ///< one sum
    Gru,             ///< update, reset, candidate
    Lstm,            ///< input, output, forget, candidate
    CifgLstm,        ///< output, forget, candidate; the input gate is 1 less the forget gate
    InputForgetLstm, ///< as Lstm, but the forget gate is 1 less the input gate, whatever its own sum
};

constexpr size_t GateCount(CellKind cell) {
    constexpr size_t kCounts[] = {1, 3, 4, 3, 4}; // by CellKind
    return kCounts[static_cast<size_t>(cell)];
}

/// Those that ActivationFunction has too take alpha and beta as m_A and m_B.
enum class GateFunction {
    Sigmoid,
    TanH,
    Linear,
    ReLu,
    BoundedReLu,
    SoftReLu,
    LeakyReLu,
    Elu,
    HardSigmoid,     ///< alpha * x + beta, between 0 and 1
    ThresholdedReLu, ///< x if it is above alpha, and else 0
    Softsign,        ///< x / (1 + |x|)
};

struct GateActivation {
    GateFunction function = GateFunction::TanH;
    float alpha = 1;
    float beta = 1;
};

/// A layer has the first three and any of the others, in this order. A cell has U units, G gates and O outputs, where O
/// is U without a projection. All are Float32 or all Float64, but for the mask, and for matrices of int8 weights.
enum class RecurrentInput {
    Sums,             ///< [steps,batch,G*U]: what the inputs and the biases add to the gates
    Hidden,           ///< [batch,O]: the first state
    Weights,          ///< [G*U,O], without the rows of any CandidateWeights
    Cell,             ///< [batch,U]: an LSTM's first cell state
    Mask,             ///< Boolean [steps,batch,1]: where it is false, a step leaves the states as they are
    Bias,             ///< [G*U], added to the state's product. A GRU's reset gate scales it too
    CandidateWeights, ///< [U,U], for a GRU that resets its state before this product, and not after
    Peepholes,        ///< [G-1,U]: what the cell state adds to an LSTM's gates
    NormScales,       ///< [G,U], for an LSTM that normalizes each gate's sum
    NormBiases,       ///< [G,U]
    Projection,       ///< [O,U]
    ProjectionBias,   ///< [O]
};

/// The outputs are the hidden state after each step as [steps,batch,O], the last one, and an LSTM's last cell state.
struct TENON_API RecurrentDescriptor : armnn::DescriptorWithFields<RecurrentDescriptor> {
    CellKind cell = CellKind::Rnn;
    unsigned int inputs = 0; ///< a bit for each RecurrentInput that the layer has
    bool isReversed = false;

    GateActivation gates = {GateFunction::Sigmoid};
    GateActivation candidate; ///< an Rnn's only one
    GateActivation output;    ///< of an LSTM's cell state

    // Bounds on magnitudes; 0 for none.
    float sumClip = 0;
    float cellClip = 0;
    float projectionClip = 0;

    bool IsLstm() const { return cell != CellKind::Rnn && cell != CellKind::Gru; }
    bool Has(RecurrentInput input) const { return (inputs >> static_cast<unsigned int>(input) & 1U) != 0; }

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Cell", self.cell);
        field("Inputs", self.inputs);
        field("IsReversed", self.isReversed);
        field("GateFunction", self.gates.function);
        field("GateAlpha", self.gates.alpha);
        field("GateBeta", self.gates.beta);
        field("CandidateFunction", self.candidate.function);
        field("CandidateAlpha", self.candidate.alpha);
        field("CandidateBeta", self.candidate.beta);
        field("OutputFunction", self.output.function);
        field("OutputAlpha", self.output.alpha);
        field("OutputBeta", self.output.beta);
        field("SumClip", self.sumClip);
        field("CellClip", self.cellClip);
        field("ProjectionClip", self.projectionClip);
    }
};

/// One step of a Recurrent layer, as FullyConnected, Reduce, elementwise and movement layers.
///
/// Its inputs stand for the layer's own, slot by slot, constants too. Of the sums and the mask they are one step's
/// part. Its outputs are the next hidden state and an LSTM's next cell state.
TENON_API SubgraphView StepOf(const Layer& recurrent);

/// For a backend on the host: a workload that runs `step` for each step of the sequence. `fused` stands for some of
/// that subgraph's layers, and `create` makes a workload for any other.
TENON_API Workload RepeatStep(const std::string& prefix, const Layer& recurrent, const SubgraphView& step,
                              std::vector<Step> fused, const std::function<Workload(const Layer&)>& create);

} // namespace tenon

namespace armnn {

// clang-format off
template <typename T> constexpr const char* EnumNames<tenon::CellKind, T>[] = {
    "Rnn", "Gru", "Lstm", "CifgLstm", "InputForgetLstm"};
template <typename T> constexpr const char* EnumNames<tenon::GateFunction, T>[] = {
    "Sigmoid", "TanH", "Linear", "ReLu", "BoundedReLu", "SoftReLu", "LeakyReLu", "Elu", "HardSigmoid",
    "ThresholdedReLu", "Softsign"};
// clang-format on

} // namespace armnn
