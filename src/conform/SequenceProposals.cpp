#include "conform/CaseBuilder.hpp"
#include "graph/Graph.hpp"

#include <tenon/Elements.hpp>
#include <tenon/backend/Fourier.hpp>
#include <tenon/backend/Recurrent.hpp>

#include <algorithm>
#include <map>

// Random Recurrent and Dft layers.
namespace tenon::conform {
namespace {

/// They are small enough that a cell's rounding errors die out.
Array SmallReals(CaseBuilder& b, const Dims& dims, DataType type, double largest) {
    std::vector<float> values(ElementCount(dims));
    std::ranges::generate(values, [&] { return static_cast<float>(b.dice.Real(-largest, largest)); });
    return Array::FromReals({ShapeOf(dims), type}, values);
}

RecurrentDescriptor AnyCell(CaseBuilder& b) {
    RecurrentDescriptor d;
    d.cell = static_cast<CellKind>(b.dice.Below(armnn::EnumCount<CellKind>()));
    d.isReversed = b.dice.OneIn(3);
    d.gates = b.dice.OneIn(4) ? GateActivation{GateFunction::HardSigmoid, 0.2F, 0.5F} : d.gates;
    d.candidate.function = b.dice.Pick({GateFunction::TanH, GateFunction::TanH, GateFunction::Softsign});
    d.sumClip = b.dice.Pick({0.0F, 0.0F, 1.5F});
    d.cellClip = b.dice.Pick({0.0F, 0.75F});
    return d;
}

/// The input gives the steps, the batch and the units.
std::optional<Layer> ProposeRecurrent(CaseBuilder& b, LayerType type, const Operand& input) {
    using enum RecurrentInput;
    const DataType stored = input.info.GetDataType();
    const Dims dims = DimsOf(input.info);
    if (!IsFloatType(stored) || ElementCount(dims) == 0) {
        return std::nullopt;
    }
    RecurrentDescriptor d = AnyCell(b);
    const size_t gates = GateCount(d.cell);
    const size_t units = dims[2];
    const bool projects = d.IsLstm() && b.dice.OneIn(3);
    const bool resetsFirst = d.cell == CellKind::Gru && b.dice.OneIn(2);
    const size_t outputs = projects ? b.Size(9) : units;
    const auto varying = [&](const Dims& shape) { return b.NewInput(SmallReals(b, shape, stored, 1)); };
    const auto weights = [&](const Dims& shape) {
        return b.NewConstant(SmallReals(b, shape, stored, 1 / std::sqrt(static_cast<double>(shape.back()))));
    };

    std::map<RecurrentInput, Operand> inputs = {{Sums, varying({dims[0], dims[1], gates * units})},
                                                {Hidden, varying({dims[1], outputs})},
                                                {Weights, weights({(resetsFirst ? 2 : gates) * units, outputs})}};
    if (b.dice.OneIn(3)) {
        inputs[Mask] = b.NewInput(TensorInfo(ShapeOf({dims[0], dims[1], 1}), DataType::Boolean));
    }
    if (resetsFirst) {
        inputs[CandidateWeights] = weights({units, units});
    } else if (b.dice.OneIn(2)) {
        inputs[Bias] = weights({gates * units});
    }
    if (d.IsLstm()) {
        inputs[Cell] = varying({dims[1], units});
    }
    if (d.IsLstm() && b.dice.OneIn(3)) {
        inputs[Peepholes] = weights({gates - 1, units});
    }
    if (d.IsLstm() && units > 4 && b.dice.OneIn(3)) { // a norm of fewer magnifies every rounding
        inputs[NormScales] = weights({gates, units});
        inputs[NormBiases] = weights({gates, units});
    }
    if (projects) {
        inputs[Projection] = weights({outputs, units});
    }

    std::vector<Operand> operands;
    for (const auto& [kind, operand] : inputs) {
        d.inputs |= 1U << static_cast<unsigned int>(kind);
        operands.push_back(operand);
    }
    return b.Propose(type, Share(d), operands, {});
}

/// The input gives the lines and the length.
std::optional<Layer> ProposeDft(CaseBuilder& b, LayerType type, const Operand& input) {
    const Dims dims = DimsOf(input.info);
    DftDescriptor descriptor;
    descriptor.isInverse = b.dice.OneIn(3);
    descriptor.isOneSided = b.dice.OneIn(2);
    const Dims signal = {dims[0], dims[1] * b.dice.Pick<size_t>({1, 4, 6}), b.dice.Between(1, 2)};
    return b.Propose(type, Share(descriptor), {b.NewInput(b.Info(signal, input.info.GetDataType()))}, {});
}

constexpr Recipe kSequenceRecipes[] = {{LayerType::Recurrent, ProposeRecurrent, 3}, {LayerType::Dft, ProposeDft, 2}};

} // namespace

std::span<const Recipe> SequenceRecipes() { return kSequenceRecipes; }

} // namespace tenon::conform
